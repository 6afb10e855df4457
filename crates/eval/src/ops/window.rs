//! A window that slides over a padded and dilated tensor.

use smalti_ir::{Attr, Context, Result, ensure};

use super::shapes::Padding;
use crate::limits::element_count;
use crate::offsets::{Shape, index_at, strides, sums};
use crate::tensor::Tensor;

/// The attributes of a window, each with an entry for every dimension that it slides along.
#[derive(Default)]
pub(super) struct WindowAttrs<'a> {
    pub strides: Option<&'a [i64]>,
    /// The low and the high padding of each dimension in turn.
    pub padding: Option<Vec<i128>>,
    pub base_dilations: Option<&'a [i64]>,
    pub window_dilations: Option<&'a [i64]>,
}

/// The entries of a `padding` attribute.
pub(super) fn padding_of(cx: &Context, attr: Option<Attr>) -> Result<Option<Vec<i128>>> {
    attr.map(|attr| Ok(Tensor::from_attr(cx, attr)?.ints())).transpose()
}

/// The window along one dimension of the operand.
struct Slide {
    size: usize,
    stride: i128,
    dilation: i128,
    /// The dilation of the operand is interior padding.
    padding: Padding,
    operand_size: usize,
    operand_stride: usize,
}

pub(super) struct Window {
    slides: Vec<Slide>,
    /// How many positions the window takes along each of its dimensions.
    pub positions: Shape,
}

impl Window {
    /// A window of `sizes` along `dims` of a tensor of `shape`.
    pub fn new(shape: &[usize], dims: &[usize], sizes: &[usize], attrs: &WindowAttrs<'_>) -> Result<Self> {
        element_count(sizes)?;
        let operand_strides = strides(shape);
        let mut window = Self { slides: Vec::new(), positions: Shape::new() };
        for (index, (&dim, &size)) in dims.iter().zip(sizes).enumerate() {
            // An empty list stands for the default, as a missing one does.
            let entry = |list: Option<&[i64]>| list.and_then(|list| list.get(index)).map_or(1, |&entry| entry.into());
            let edge = |side: usize| attrs.padding.as_ref().and_then(|edges| edges.get(2 * index + side).copied());
            let padding = Padding {
                low: edge(0).unwrap_or(0),
                high: edge(1).unwrap_or(0),
                interior: entry(attrs.base_dilations) - 1,
            };
            let stride: i128 = entry(attrs.strides);
            let dilation: i128 = entry(attrs.window_dilations);
            ensure!(stride > 0 && dilation > 0 && padding.interior >= 0, "strides and dilations must be positive");

            let extent = if size == 0 { 0 } else { (size as i128 - 1) * dilation + 1 };
            let padded = padding.padded_size(shape[dim]);
            let positions = if padded <= 0 || padded < extent { 0 } else { (padded - extent) / stride + 1 };
            window.positions.push(positions.try_into().unwrap_or(usize::MAX));
            window.slides.push(Slide {
                size,
                stride,
                dilation,
                padding,
                operand_size: shape[dim],
                operand_stride: operand_strides[dim],
            });
        }
        element_count(&window.positions)?;
        Ok(window)
    }

    /// For each position in row-major order, the offsets of what the window covers there. Padding is `OUTSIDE`.
    pub fn covered(&self) -> impl Iterator<Item = Vec<usize>> {
        (0..self.positions.iter().product()).map(|position| {
            let index = index_at(&self.positions, position);
            sums(self.slides.iter().zip(index).map(|(slide, position)| slide.table(position)))
        })
    }
}

impl Slide {
    fn table(&self, position: usize) -> Vec<usize> {
        let indices = (0..self.size as i128).map(|tap| position as i128 * self.stride + tap * self.dilation);
        indices.map(|index| self.padding.source(index, self.operand_size, self.operand_stride)).collect()
    }
}

//! Windows that slide over a tensor, as in convolutions and pooling.

use smallvec::SmallVec;
use smalti_ir::{Attr, Context, DYNAMIC, Result, ensure};

use crate::constants::dense_ints;
use crate::dim::{Dim, one_per_dimension};

/// The low and the high padding of each dimension, one after the other.
pub(super) type Padding = SmallVec<[i64; 8]>;

/// Every list but `sizes` may be empty, for its default in each dimension.
#[derive(Default)]
pub(super) struct Window<'a> {
    pub sizes: &'a [i64],
    pub strides: &'a [i64],
    pub padding: &'a [i64],
    pub base_dilations: &'a [i64],
    pub window_dilations: &'a [i64],
}

/// Reads the `padding` attribute of a window with `rank` dimensions.
pub(super) fn read_padding(cx: &Context, padding: Option<Attr>, rank: usize) -> Result<Padding> {
    let Some(padding) = padding else { return Ok(Padding::new()) };
    let shape = padding.ty(cx).and_then(|ty| ty.shape(cx)).unwrap_or_default();
    ensure!(shape == [rank as i64, 2] || shape == [0, 2], "padding must have the shape [{rank}, 2], not {shape:?}");
    Ok(dense_ints(cx, padding).into_iter().flatten().collect())
}

impl Window<'_> {
    pub fn verify(&self) -> Result<()> {
        let sizes = self.sizes;
        ensure!(sizes.iter().all(|&size| size > 0 || size == DYNAMIC), "a window cannot have the sizes {sizes:?}");
        let lists = [
            ("strides", self.strides),
            ("input dilation", self.base_dilations),
            ("window dilation", self.window_dilations),
        ];
        for (what, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            one_per_dimension(what, list.len(), sizes.len())?;
            ensure!(list.iter().all(|&step| step > 0), "{what} must be positive, not {list:?}");
        }
        Ok(())
    }

    /// How many places a verified window has along its dimension `axis`, over `base`.
    pub fn places(&self, axis: usize, base: Dim) -> Result<Dim> {
        if self.sizes[axis] == DYNAMIC {
            return Ok(Dim::Unknown);
        }
        let step = |list: &[i64]| i128::from(list.get(axis).copied().unwrap_or(1));
        let dilate = |size: i64, list| if size == 0 { 0 } else { (i128::from(size) - 1) * step(list) + 1 };
        let padding: i128 = self.padding.iter().skip(2 * axis).take(2).map(|&edge| i128::from(edge)).sum();
        base.map(|size| {
            let room = dilate(size, self.base_dilations) + padding - dilate(self.sizes[axis], self.window_dilations);
            if room < 0 { Some(0) } else { i64::try_from(room / step(self.strides) + 1).ok() }
        })
    }
}

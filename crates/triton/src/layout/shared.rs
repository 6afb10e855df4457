//! Layouts of buffers in shared memory.

use smalti_ir::{Attr, AttrKind, Context, Result, Type, bail, ensure, error, limits};

use super::distributed::{check_fits, listed_attr, listed_bases};
use super::{Extents, Span, apply};
use crate::ttg::{PaddedSharedAttr, PartitionedSharedAttr, RotatingSharedAttr, SharedLinearAttr, SwizzledSharedAttr};

/// Where each element of a tensor lies in shared memory. Offsets count elements.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Shared {
    /// The shape of the tensor.
    #[doc(hidden)]
    pub extents: Extents,
    /// For each bit of an index, the bits of the offset that it flips, before padding.
    #[doc(hidden)]
    pub offsets: Vec<u32>,
    /// After each so many elements, so many are left out.
    #[doc(hidden)]
    pub padding: Vec<(u32, u32)>,
}

impl Shared {
    /// What a swizzled, rotating, padded, linear or partitioned shared `layout` makes of `shape`.
    pub fn new(cx: &Context, layout: Attr, shape: &[i64]) -> Result<Self> {
        let extents = Extents::new(shape)?;
        check_fits(cx, layout, shape)?;
        if let Some(partitioned) = PartitionedSharedAttr::cast(cx, layout) {
            return Self::partitioned(cx, partitioned, extents);
        }
        if let Some(swizzle) = SwizzledSharedAttr::cast(cx, layout) {
            let vec = swizzle.vec(cx);
            let per_phase = swizzle.per_phase(cx);
            let phases = swizzle.max_phase(cx);
            return Self::swizzled(extents, swizzle.order(cx), |row| vec * (row / per_phase % phases));
        }
        if let Some(swizzle) = RotatingSharedAttr::cast(cx, layout) {
            let vec = swizzle.vec(cx);
            let per_phase = swizzle.per_phase(cx);
            let phases = swizzle.max_phase(cx);
            let column = |row: i64| vec * ((row / per_phase % phases) ^ (row / per_phase / phases % phases));
            return Self::swizzled(extents, swizzle.order(cx), column);
        }
        let padding = match (PaddedSharedAttr::cast(cx, layout), SharedLinearAttr::cast(cx, layout)) {
            (Some(padded), _) => padded
                .intervals(cx)
                .iter()
                .zip(padded.paddings(cx))
                .map(|(&every, &gap)| (every as u32, gap as u32))
                .collect(),
            (_, Some(_)) => Vec::new(),
            _ => bail!("{} is not a supported layout of shared memory", layout.brief(cx)),
        };
        let elements: Vec<u32> = listed_bases(cx, layout, "offset").iter().map(|basis| extents.index(basis)).collect();
        Ok(Self { padding, ..Self::from_elements(extents, &elements)? })
    }

    /// The pieces along one axis are dealt to the partitions in turn. The partitions follow each other in memory.
    fn partitioned(cx: &Context, layout: PartitionedSharedAttr, extents: Extents) -> Result<Self> {
        let partitions = layout.num_partitions(cx);
        let axis = layout.partition_dim(cx) as usize;
        let pieces = partitions.saturating_mul(layout.num_groups(cx));
        let mut shape = extents.sizes().to_vec();
        let fits = pieces.count_ones() == 1 && shape.get(axis).is_some_and(|&size| (1..=size).contains(&pieces));
        ensure!(fits, "the shape {shape:?} cannot be cut into {pieces} pieces along the axis {axis}");
        shape[axis] /= pieces;
        let piece = limits::with_stack(|| Self::new(cx, layout.partition_layout(cx), &shape))?;

        let mut elements: Vec<u32> =
            piece.elements().into_iter().map(|index| extents.index(&piece.extents.coordinates(index))).collect();
        let mut between_pieces: Vec<u32> = extents.steps(axis).skip(shape[axis].ilog2() as usize).collect();
        between_pieces.rotate_left(partitions.ilog2() as usize);
        elements.extend(between_pieces);
        Ok(Self { padding: piece.padding, ..Self::from_elements(extents, &elements)? })
    }

    /// `column` tells which column comes first in the rows 1, 2, 4 and so on.
    fn swizzled(extents: Extents, order: &[i64], column: impl Fn(i64) -> i64) -> Result<Self> {
        let mut elements = Vec::new();
        for (position, &axis) in order.iter().enumerate() {
            for (bit, step) in extents.steps(axis as usize).enumerate() {
                // A step to another row also changes the column.
                let mut swizzle = vec![0; order.len()];
                if position == 1 {
                    swizzle[order[0] as usize] = column(1 << bit);
                }
                elements.push(step ^ extents.index(&swizzle));
            }
        }
        Self::from_elements(extents, &elements)
    }

    /// The layout in which the offsets 1, 2, 4 and so on hold these elements.
    #[doc(hidden)]
    pub fn from_elements(extents: Extents, elements: &[u32]) -> Result<Self> {
        let span = Span::of(elements);
        let offsets: Option<_> =
            (0..extents.bits()).map(|bit| span.solve(1 << bit).map(|parts| parts as u32)).collect();
        let offsets = offsets.ok_or_else(|| error!("the layout does not cover the shape {:?}", extents.sizes()))?;
        Ok(Self { extents, offsets, padding: Vec::new() })
    }

    /// The elements at the offsets 1, 2, 4 and so on, as far as there are such.
    #[doc(hidden)]
    pub fn elements(&self) -> Vec<u32> {
        let span = Span::of(&self.offsets);
        (0..self.extents.bits()).map_while(|bit| span.solve(1 << bit).map(|parts| parts as u32)).collect()
    }

    /// The `#ttg.shared_linear` attribute of this layout, or `#ttg.padded_shared` if it has padding.
    pub fn to_attr(&self, cx: &Context) -> Attr {
        let elements = cx.array(&listed_attr(cx, &self.extents, &self.elements()));
        if self.padding.is_empty() {
            let params = [Some(elements), None, Some(cx.i64_attr(16))];
            return cx.intern_attr(AttrKind::Dialect { def: SharedLinearAttr::def(), params: &params });
        }
        let (intervals, gaps): (Vec<i64>, Vec<i64>) =
            self.padding.iter().map(|&(every, gap)| (i64::from(every), i64::from(gap))).unzip();
        let [intervals, gaps] = [intervals, gaps].map(|numbers| cx.int_array(Type::I64, &numbers));
        let params = [intervals, gaps, elements, cx.array(&[]), cx.i64_attr(self.extents.sizes().len() as i64)];
        cx.intern_attr(AttrKind::Dialect { def: PaddedSharedAttr::def(), params: &params.map(Some) })
    }

    /// The same memory, as the tensor whose axis `i` is the axis `order[i]` of this one.
    #[doc(hidden)]
    pub fn transposed(&self, order: &[i64]) -> Self {
        let mut offsets = self.offsets.clone();
        for (bit, &offset) in self.offsets.iter().enumerate() {
            offsets[self.extents.transpose_index(1 << bit, order).ilog2() as usize] = offset;
        }
        Self { extents: self.extents.transposed(order), offsets, padding: self.padding.clone() }
    }

    /// The offset of the element at `index`, before padding.
    pub fn offset(&self, index: u32) -> u32 {
        apply(&self.offsets, index)
    }

    /// `offset` with the padding before it.
    #[doc(hidden)]
    pub fn padded(&self, offset: u32) -> u64 {
        let gaps = self.padding.iter().map(|&(every, gap)| u64::from(offset / every) * u64::from(gap));
        u64::from(offset) + gaps.sum::<u64>()
    }

    /// How many elements the buffer has room for.
    pub fn size(&self) -> u64 {
        let bits = u32::BITS - self.offsets.iter().fold(0, |all, offset| all | offset).leading_zeros();
        self.padded(1 << bits.min(31))
    }
}

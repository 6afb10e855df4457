//! Shorter ways to make the attributes, and what can be asked of them beyond their parameters.

use smalti_ir::{Context, Name, Result, ensure};

use super::{
    AxisRefAttr, DimensionShardingAttr, ManualAxesAttr, MeshAttr, MeshAxisAttr, OpKind, Reduction, SubAxisInfoAttr,
    TensorShardingAttr,
};
use crate::model::{MeshRef, TensorSharding, axis};

impl OpKind {
    pub(crate) fn is_collective(self) -> bool {
        matches!(
            self,
            Self::AllGather
                | Self::AllReduce
                | Self::AllSlice
                | Self::AllToAll
                | Self::CollectivePermute
                | Self::ReduceScatter
                | Self::ReplicatedToUnreduced
                | Self::ShardedToUnreduced
        )
    }
}

impl MeshAxisAttr {
    /// `"name"=size`
    pub fn named(cx: &Context, name: &str, size: i64) -> Result<Self> {
        Self::new(cx, name, size)
    }
}

impl MeshAttr {
    /// The mesh with these axes, from major to minor, and its devices in their natural order.
    pub fn with_axes(cx: &Context, axes: &[(&str, i64)]) -> Result<Self> {
        let axes = axes.iter().map(|&(name, size)| MeshAxisAttr::named(cx, name, size));
        Self::new(cx, &axes.collect::<Result<Vec<_>>>()?, &[])
    }

    /// The mesh that is just the device `id`.
    pub fn single_device(cx: &Context, id: i64) -> Result<Self> {
        Self::new(cx, &[], &[id])
    }

    /// This mesh with its devices in another order. The natural order is stored as no ids.
    pub fn with_device_ids(self, cx: &Context, ids: &[i64]) -> Result<Self> {
        let axes: Vec<_> = self.axes(cx).iter().collect();
        Self::new(cx, &axes, ids)
    }

    pub(super) fn is_natural_order(self, cx: &Context, ids: &[i64]) -> bool {
        !self.axes(cx).is_empty() && ids.iter().copied().eq(0..self.device_count(cx))
    }

    /// The product of the sizes of the axes, up to `i64::MAX`.
    pub fn device_count(self, cx: &Context) -> i64 {
        self.axes(cx).iter().fold(1, |count, axis| count.saturating_mul(axis.size(cx)))
    }

    /// The size of the axis called `name`.
    pub fn axis_size(self, cx: &Context, name: &str) -> Option<i64> {
        self.axes(cx).iter().find(|axis| axis.name(cx).as_str(cx) == name).map(|axis| axis.size(cx))
    }

    /// Whether this stands for a mesh that is yet to be chosen.
    pub fn is_empty(self, cx: &Context) -> bool {
        self.axes(cx).is_empty() && self.device_ids(cx).is_empty()
    }

    /// The id of the device, if this mesh stands for a single one.
    pub fn single_device_id(self, cx: &Context) -> Option<i64> {
        if self.axes(cx).is_empty() { self.device_ids(cx).first().copied() } else { None }
    }
}

impl AxisRefAttr {
    /// `"name"`
    pub fn named(cx: &Context, name: &str) -> Self {
        Self::new_unchecked(cx, cx.intern(name), None)
    }

    /// `"name":(pre_size)size`
    pub fn sub_axis(cx: &Context, name: &str, pre_size: i64, size: i64) -> Result<Self> {
        Self::new(cx, cx.intern(name), Some(SubAxisInfoAttr::new(cx, pre_size, size)?))
    }

    /// How many devices lie along this axis, if `mesh` has it.
    pub fn size(self, cx: &Context, mesh: MeshAttr) -> Option<i64> {
        MeshRef::inline(mesh).resolve(cx, [self]).ok().map(|axes| axis::piece_count(&axes))
    }

    /// Whether the two have a part of an axis in common.
    pub fn overlaps(self, cx: &Context, other: Self) -> bool {
        let span = |axis: Self| match axis.sub_axis_info(cx) {
            Some(part) => part.pre_size(cx)..part.pre_size(cx).saturating_mul(part.size(cx)),
            None => 1..i64::MAX,
        };
        self.name(cx) == other.name(cx) && span(self).start < span(other).end && span(other).start < span(self).end
    }

    /// `"x"` or `"x":(1)2`, for messages and reports.
    pub fn text(self, cx: &Context) -> String {
        let part = self.sub_axis_info(cx).map(|part| format!(":({}){}", part.pre_size(cx), part.size(cx)));
        format!("\"{}\"{}", self.name(cx).as_str(cx), part.unwrap_or_default())
    }
}

impl DimensionShardingAttr {
    /// `{axes}`: cut by exactly these axes.
    pub fn closed(cx: &Context, axes: &[AxisRefAttr]) -> Result<Self> {
        Self::new(cx, axes, true, None)
    }

    /// `{axes, ?}`: cut by these axes, and by any that propagation adds.
    pub fn open(cx: &Context, axes: &[AxisRefAttr]) -> Result<Self> {
        Self::new(cx, axes, false, None)
    }

    /// `{}`: never cut.
    pub fn replicated(cx: &Context) -> Self {
        Self::new_unchecked(cx, &[], true, None)
    }
}

impl TensorShardingAttr {
    /// The name of the mesh, unless the sharding holds its mesh inline.
    pub fn mesh_name(self, cx: &Context) -> Option<Name> {
        self.mesh_or_ref(cx).as_flat_symbol(cx)
    }

    /// The number of dimensions.
    pub fn rank(self, cx: &Context) -> usize {
        self.dim_shardings(cx).len()
    }

    /// The axes that cut the tensor, dimension by dimension.
    pub fn sharded_axes(self, cx: &Context) -> impl Iterator<Item = AxisRefAttr> {
        self.dim_shardings(cx).iter().flat_map(move |dim| dim.axes(cx))
    }

    /// The sharded, the replicated and then the unreduced axes.
    pub fn axis_refs(self, cx: &Context) -> impl Iterator<Item = AxisRefAttr> {
        self.sharded_axes(cx).chain(self.replicated_axes(cx)).chain(self.unreduced_axes(cx))
    }

    /// The shape of each device's piece of a tensor of `shape`. A size that its axes do not divide is rounded up, as
    /// the piece is padded; a dynamic one stays dynamic.
    pub fn local_shape(self, cx: &Context, mesh: MeshAttr, shape: &[i64]) -> Result<Vec<i64>> {
        if mesh.single_device_id(cx).is_some() {
            return Ok(shape.to_vec());
        }
        ensure!(
            self.rank(cx) == shape.len(),
            "the sharding has rank {}, but the shape has {}",
            self.rank(cx),
            shape.len()
        );
        let sharding = TensorSharding::decode(cx, self, MeshRef::inline(mesh))?;
        let piece = |(&size, dim): (&i64, &crate::model::DimSharding)| match u64::try_from(size) {
            Ok(size) => size.div_ceil(dim.piece_count().unsigned_abs()) as i64,
            Err(_) => size,
        };
        Ok(shape.iter().zip(&sharding.dims).map(piece).collect())
    }

    /// Whether devices hold partial results along any axis.
    pub(crate) fn is_unreduced(self, cx: &Context) -> bool {
        !self.unreduced_axes(cx).is_empty()
    }

    /// `[{}, {}, ...]` of this rank, on this mesh.
    pub(crate) fn to_replicated(self, cx: &Context) -> Self {
        self.fully_replicated(cx, self.rank(cx))
    }

    /// `[{?}, {?}, ...]` of this rank, on this mesh.
    pub(crate) fn to_open(self, cx: &Context) -> Self {
        self.fully_open(cx, self.rank(cx))
    }

    /// `[{}, {}, ...]` of any rank, on this mesh.
    pub(crate) fn fully_replicated(self, cx: &Context, rank: usize) -> Self {
        self.without_axes(cx, rank, true)
    }

    /// `[{?}, {?}, ...]` of any rank, on this mesh.
    pub(crate) fn fully_open(self, cx: &Context, rank: usize) -> Self {
        self.without_axes(cx, rank, false)
    }

    fn without_axes(self, cx: &Context, rank: usize, closed: bool) -> Self {
        let dims = vec![DimensionShardingAttr::new_unchecked(cx, &[], closed, None); rank];
        Self::new_unchecked(cx, self.mesh_or_ref(cx), &dims, &[], &[], Reduction::Sum)
    }
}

impl ManualAxesAttr {
    /// The whole axes with these names.
    pub fn named(cx: &Context, names: &[&str]) -> Result<Self> {
        Self::new(cx, &names.iter().map(|name| AxisRefAttr::named(cx, name)).collect::<Vec<_>>())
    }
}

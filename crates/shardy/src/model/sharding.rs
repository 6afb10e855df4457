//! A tensor's sharding, resolved against its mesh.

use smallvec::SmallVec;
use smalti_ir::{Context, Result, ensure};

use super::MeshRef;
use super::axis::{self, Axes, Axis};
use crate::dialect::{DimensionShardingAttr, Reduction, TensorShardingAttr};

/// How one dimension is sharded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DimSharding {
    pub axes: Axes,
    /// Whether propagation may not add axes.
    pub closed: bool,
    pub priority: Option<i64>,
}

impl DimSharding {
    /// `{axes}`
    pub fn closed(axes: Axes) -> Self {
        Self { axes, closed: true, priority: None }
    }

    /// `{axes, ?}`
    pub fn open(axes: Axes) -> Self {
        Self { axes, closed: false, priority: None }
    }

    pub fn piece_count(&self) -> i64 {
        axis::piece_count(&self.axes)
    }

    /// A closed dimension without axes has nothing to propagate, so a priority is not valid on it.
    pub(crate) fn drop_priority_if_replicated(&mut self) {
        if self.closed && self.axes.is_empty() {
            self.priority = None;
        }
    }
}

/// What a [`TensorShardingAttr`] says, with its axes as numbers.
///
/// No part of the mesh occurs twice among `dims`, `replicated` and `unreduced`, which [`check`](Self::check) tests.
/// Along the axes that occur nowhere the tensor is replicated too, but propagation may still shard it along those.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorSharding {
    pub mesh: MeshRef,
    pub dims: Vec<DimSharding>,
    /// The axes that propagation may not use for this tensor.
    pub replicated: Axes,
    /// The axes along which devices hold partial results, which `reduction` combines.
    pub unreduced: Axes,
    pub reduction: Reduction,
}

impl TensorSharding {
    pub fn new(mesh: MeshRef, dims: Vec<DimSharding>) -> Self {
        Self { mesh, dims, replicated: Axes::new(), unreduced: Axes::new(), reduction: Reduction::Sum }
    }

    /// `[{}, {}, ...]`
    pub fn fully_replicated(mesh: MeshRef, rank: usize) -> Self {
        Self::new(mesh, vec![DimSharding::closed(Axes::new()); rank])
    }

    /// `[{?}, {?}, ...]`
    pub fn fully_open(mesh: MeshRef, rank: usize) -> Self {
        Self::new(mesh, vec![DimSharding::open(Axes::new()); rank])
    }

    pub fn decode(cx: &Context, attr: TensorShardingAttr, mesh: MeshRef) -> Result<Self> {
        let decode_dim = |dim: DimensionShardingAttr| {
            let axes = mesh.resolve(cx, dim.axes(cx))?;
            Ok(DimSharding { axes, closed: dim.is_closed(cx), priority: dim.priority(cx) })
        };
        Ok(Self {
            mesh,
            dims: attr.dim_shardings(cx).iter().map(decode_dim).collect::<Result<_>>()?,
            replicated: mesh.resolve(cx, attr.replicated_axes(cx))?,
            unreduced: mesh.resolve(cx, attr.unreduced_axes(cx))?,
            reduction: attr.reduction_op(cx),
        })
    }

    pub fn encode(&self, cx: &Context) -> TensorShardingAttr {
        let encode_dim = |dim: &DimSharding| {
            DimensionShardingAttr::new_unchecked(cx, &self.mesh.axis_refs(cx, &dim.axes), dim.closed, dim.priority)
        };
        let dims: SmallVec<[_; 4]> = self.dims.iter().map(encode_dim).collect();
        let replicated = self.mesh.axis_refs(cx, &self.replicated);
        let unreduced = self.mesh.axis_refs(cx, &self.unreduced);
        // Without unreduced axes the reduction means nothing, and must not tell two attributes apart.
        let reduction = if unreduced.is_empty() { Reduction::Sum } else { self.reduction };
        TensorShardingAttr::new_unchecked(cx, self.mesh.reference, &dims, &replicated, &unreduced, reduction)
    }

    /// Checks that no part of the mesh is used twice, and that each list is in its one normal form.
    pub fn check(&self, cx: &Context) -> Result<()> {
        for (position, dim) in self.dims.iter().enumerate() {
            let Some(priority) = dim.priority else { continue };
            ensure!(priority >= 0, "dimension {position} has a negative priority");
            ensure!(
                !dim.closed || !dim.axes.is_empty(),
                "dimension {position} is closed and empty, so it takes no priority"
            );
        }
        ensure!(self.replicated.is_sorted(), "the replicated axes must be in the order of the mesh");
        ensure!(self.unreduced.is_sorted(), "the unreduced axes must be in the order of the mesh");
        self.mesh.check_lists(cx, self.axis_lists())
    }

    fn axis_lists(&self) -> impl Iterator<Item = &[Axis]> {
        self.dims.iter().map(|dim| &dim.axes[..]).chain([&self.replicated[..], &self.unreduced])
    }

    /// The axes that shard some dimension.
    pub fn sharded_axes(&self) -> impl Iterator<Item = Axis> {
        self.dims.iter().flat_map(|dim| dim.axes.iter().copied())
    }

    pub fn axes_per_dim(&self) -> Vec<Axes> {
        self.dims.iter().map(|dim| dim.axes.clone()).collect()
    }

    /// Every axis that the sharding names.
    pub fn all_axes(&self) -> Axes {
        self.axis_lists().flatten().copied().collect()
    }

    /// Whether every device has a tensor of the whole shape, which may still be a partial result.
    pub fn is_unsharded(&self) -> bool {
        self.dims.iter().all(|dim| dim.axes.is_empty())
    }

    /// Whether every device holds all of the tensor.
    pub fn is_replicated(&self) -> bool {
        self.is_unsharded() && self.unreduced.is_empty()
    }

    /// Whether both cut a tensor into the same pieces on the same devices.
    pub fn is_sharded_like(&self, other: &Self) -> bool {
        if self.is_unsharded() && other.is_unsharded() {
            return true;
        }
        self.mesh == other.mesh && self.dims.iter().map(|dim| &dim.axes).eq(other.dims.iter().map(|dim| &dim.axes))
    }

    /// Whether every device holds the same data under both. A tensor without a sharding is replicated.
    pub fn equivalent(first: Option<&Self>, second: Option<&Self>) -> bool {
        if first.is_none_or(Self::is_replicated) && second.is_none_or(Self::is_replicated) {
            return true;
        }
        let (Some(first), Some(second)) = (first, second) else { return false };
        first.mesh == second.mesh && first.is_sharded_like(second) && first.unreduced == second.unreduced
    }

    /// The sharding as propagation sees it at priority 0.
    ///
    /// A dimension of a later priority is closed and empty, so that it neither gives axes nor takes any. Its axes count
    /// as replicated, so that no other dimension takes them in the meantime.
    pub fn without_later_priorities(&self) -> Self {
        let mut early = self.clone();
        for dim in &mut early.dims {
            if dim.priority.is_some_and(|priority| priority > 0) {
                early.replicated.append(&mut dim.axes);
                dim.closed = true;
            }
            dim.priority = None;
        }
        early.replicated.sort_unstable();
        early
    }

    /// Undoes [`Self::without_later_priorities`] for the dimensions of `original` that have `priority`.
    pub fn with_priority_restored(&self, original: &Self, priority: i64) -> Self {
        let mut restored = self.clone();
        for (dim, annotated) in restored.dims.iter_mut().zip(&original.dims) {
            if annotated.priority == Some(priority) {
                *dim = DimSharding { priority: None, ..annotated.clone() };
                restored.replicated.retain(|axis| !annotated.axes.contains(axis));
            }
        }
        restored
    }

    /// The sharding as the body of a manual computation sees it, which is along the free axes only.
    pub fn without_manual_axes(&self, manual: &[Axis]) -> Self {
        let mut inner = self.clone();
        for dim in &mut inner.dims {
            dim.axes = axis::difference(&dim.axes, manual);
        }
        inner.replicated = axis::difference(&inner.replicated, manual);
        inner.unreduced = axis::difference(&inner.unreduced, manual);
        inner
    }

    /// Undoes [`Self::without_manual_axes`]: puts the manual axes of `outer` back in front of the free ones.
    pub fn with_manual_axes_of(&self, outer: &Self, manual: &[Axis]) -> Self {
        let mut whole = Self { mesh: self.mesh, ..outer.clone() };
        for (dim, free) in whole.dims.iter_mut().zip(&self.dims) {
            let mut axes = axis::intersection(&dim.axes, manual);
            axis::append(&mut axes, free.axes.iter().copied());
            *dim = DimSharding { axes, ..*free };
        }
        whole
    }
}

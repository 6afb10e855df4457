//! A tensor's sharding, resolved against its mesh.

use smallvec::SmallVec;
use smalti_ir::{Context, Result, ensure};

use super::MeshRef;
use super::axis::{self, Axes, Axis};
use crate::dialect::{DimensionShardingAttr, Reduction, TensorShardingAttr};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dim {
    pub axes: Axes,
    pub closed: bool,
    pub priority: Option<i64>,
}

impl Dim {
    pub fn unsharded(closed: bool) -> Self {
        Self { axes: Axes::new(), closed, priority: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub mesh: MeshRef,
    pub dims: Vec<Dim>,
    pub replicated: Axes,
    pub unreduced: Axes,
    pub reduction: Reduction,
}

impl Layout {
    pub fn unsharded(mesh: MeshRef, rank: usize, closed: bool) -> Self {
        let dims = vec![Dim::unsharded(closed); rank];
        Self { mesh, dims, replicated: Axes::new(), unreduced: Axes::new(), reduction: Reduction::Sum }
    }

    pub fn decode(cx: &Context, sharding: TensorShardingAttr, mesh: MeshRef) -> Result<Self> {
        let dim = |dim: DimensionShardingAttr| {
            Ok(Dim { axes: mesh.resolve(cx, dim.axes(cx))?, closed: dim.is_closed(cx), priority: dim.priority(cx) })
        };
        Ok(Self {
            mesh,
            dims: sharding.dim_shardings(cx).iter().map(dim).collect::<Result<_>>()?,
            replicated: mesh.resolve(cx, sharding.replicated_axes(cx))?,
            unreduced: mesh.resolve(cx, sharding.unreduced_axes(cx))?,
            reduction: sharding.reduction_op(cx),
        })
    }

    pub fn encode(&self, cx: &Context) -> TensorShardingAttr {
        let refs = |axes: &[Axis]| self.mesh.axis_refs(cx, axes);
        let dim = |dim: &Dim| DimensionShardingAttr::new_unchecked(cx, &refs(&dim.axes), dim.closed, dim.priority);
        let dims: SmallVec<[_; 4]> = self.dims.iter().map(dim).collect();
        let reduction = if self.unreduced.is_empty() { Reduction::Sum } else { self.reduction };
        let (replicated, unreduced) = (refs(&self.replicated), refs(&self.unreduced));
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
        self.mesh.check_lists(cx, self.lists())
    }

    fn lists(&self) -> impl Iterator<Item = &[Axis]> {
        self.dims.iter().map(|dim| &dim.axes[..]).chain([&self.replicated[..], &self.unreduced])
    }

    /// The axes that cut the tensor.
    pub fn sharded_axes(&self) -> impl Iterator<Item = Axis> {
        self.dims.iter().flat_map(|dim| dim.axes.iter().copied())
    }

    pub fn axes_per_dim(&self) -> Vec<Axes> {
        self.dims.iter().map(|dim| dim.axes.clone()).collect()
    }

    /// Every axis that the layout says anything about.
    pub fn all_axes(&self) -> Axes {
        self.lists().flatten().copied().collect()
    }

    pub fn is_unsharded(&self) -> bool {
        self.sharded_axes().next().is_none()
    }

    /// Whether every device holds all of the tensor.
    pub fn is_replicated(&self) -> bool {
        self.is_unsharded() && self.unreduced.is_empty()
    }

    /// Whether both cut a tensor into the same pieces on the same devices.
    pub fn cuts_like(&self, other: &Self) -> bool {
        (self.is_unsharded() && other.is_unsharded())
            || (self.mesh == other.mesh
                && self.dims.iter().map(|dim| &dim.axes).eq(other.dims.iter().map(|dim| &dim.axes)))
    }

    /// Whether every device holds the same data under both. Having no layout is being replicated.
    pub fn equivalent(first: Option<&Self>, second: Option<&Self>) -> bool {
        match (first.filter(|layout| !layout.is_replicated()), second.filter(|layout| !layout.is_replicated())) {
            (Some(first), Some(second)) => {
                first.mesh == second.mesh && first.cuts_like(second) && first.unreduced == second.unreduced
            }
            (first, second) => first.is_none() && second.is_none(),
        }
    }

    /// Closes the dimensions that must wait for their priority, and keeps their axes free by calling them replicated.
    pub fn held_back(&self) -> Self {
        let mut held = self.clone();
        for dim in &mut held.dims {
            if dim.priority.take().is_some_and(|priority| priority > 0) {
                held.replicated.extend(std::mem::replace(dim, Dim::unsharded(true)).axes);
            }
        }
        held.replicated.sort_unstable();
        held
    }

    /// Gives back the dimensions of `original` that were [held back](Self::held_back) until `priority`.
    pub fn released(&self, original: &Self, priority: i64) -> Self {
        let mut layout = self.clone();
        for (dim, wanted) in layout.dims.iter_mut().zip(&original.dims) {
            if wanted.priority == Some(priority) {
                *dim = Dim { priority: None, ..wanted.clone() };
                layout.replicated.retain(|axis| !wanted.axes.contains(axis));
            }
        }
        layout
    }

    /// The layout as the body of a manual computation sees it.
    pub fn without(&self, manual: &[Axis]) -> Self {
        let mut inner = self.clone();
        let lists = inner.dims.iter_mut().map(|dim| &mut dim.axes).chain([&mut inner.replicated, &mut inner.unreduced]);
        lists.for_each(|axes| *axes = axis::difference(axes, manual));
        inner
    }

    /// Undoes [`without`](Self::without): puts the manual axes of `outer` back in front of the free ones.
    pub fn within(&self, outer: &Self, manual: &[Axis]) -> Self {
        let mut whole = Self { mesh: self.mesh, ..outer.clone() };
        for (dim, free) in whole.dims.iter_mut().zip(&self.dims) {
            let mut axes = axis::intersection(&dim.axes, manual);
            axis::append(&mut axes, free.axes.iter().copied());
            *dim = Dim { axes, ..*free };
        }
        whole
    }
}

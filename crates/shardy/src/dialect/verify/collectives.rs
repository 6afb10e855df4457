//! Checks that each collective turns the sharding of its operand into the one that it declares.

use smalti_ir::{Context, Ir, Op, Result, Verifier, bail, ensure, error};

use super::annotations::check_sharding;
use crate::dialect::{
    AllGatherOp, AllReduceOp, AllSliceOp, AllToAllOp, AllToAllParamListAttr, AxisRefListAttr, ListOfAxisRefListsAttr,
    OpKind, ReduceScatterOp, Reduction, ReplicatedToUnreducedOp, ShardedToUnreducedOp,
};
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes, Axis};
use crate::shardings::{resolved_sharding, sharding_of};
use crate::unreduced::{Allowed, check_transition};

pub fn collective_shardings(v: &Verifier<'_>, op: Op) -> Result<()> {
    let Some(declared) = sharding_of(v, op.results(v)[0]) else { return Ok(()) };
    let kind = OpKind::of(v, op);
    let takes_unsharded = matches!(kind, Some(OpKind::AllSlice | OpKind::AllReduce | OpKind::ReduceScatter));
    ensure!(takes_unsharded || sharding_of(v, op.operands(v)[0]).is_some(), "the operand has no sharding");
    check_sharding(v, op, declared, Some(op.results(v)[0].ty(v)))?;
    // A fault in the operand's sharding is reported where that is written.
    let Ok(Some(Change { from, to, .. })) = Change::of(v, op) else { return Ok(()) };
    let may_move = kind == Some(OpKind::CollectivePermute)
        || (kind == Some(OpKind::AllSlice) && TensorSharding::equivalent(Some(&from), None));
    ensure!(may_move || from.mesh.attr == to.mesh.attr, "the operand lies on another mesh");
    Ok(())
}

pub fn collective(v: &Verifier<'_>, op: Op) -> Result<()> {
    let Some(change) = Change::of(v, op)? else { return Ok(()) };
    ensure!(
        change.from.dims.len() == change.to.dims.len(),
        "the shardings of the operand and the result differ in rank"
    );
    if let Some(op) = op.cast::<AllGatherOp>(v) {
        change.gathers(&change.per_dim(op.gathering_axes(v))?)
    } else if let Some(op) = op.cast::<AllSliceOp>(v) {
        change.slices(&change.per_dim(op.slicing_axes(v))?)
    } else if let Some(op) = op.cast::<AllToAllOp>(v) {
        change.moves(op.params(v))
    } else if let Some(op) = op.cast::<AllReduceOp>(v) {
        change.sums(&change.set(op.reduction_axes(v))?)?;
        change.reduces_by(op.reduction_op(v))
    } else if let Some(op) = op.cast::<ReduceScatterOp>(v) {
        change.reduces_by(op.reduction_op(v))?;
        change.slices(&change.per_dim(op.reduce_scatter_axes(v))?)
    } else if let Some(op) = op.cast::<ShardedToUnreducedOp>(v) {
        let lists = change.per_dim(op.axes(v))?;
        change.gathers(&lists)?;
        change.leaves_unreduced(lists.into_iter().flatten())
    } else if let Some(op) = op.cast::<ReplicatedToUnreducedOp>(v) {
        change.unreduces_replicated(change.set(op.axes(v))?)
    } else {
        change.permutes()
    }
}

struct Change<'a> {
    cx: &'a Context,
    from: TensorSharding,
    to: TensorSharding,
}

impl<'a> Change<'a> {
    fn of(ir: &'a Ir, op: Op) -> Result<Option<Self>> {
        let Some(to) = resolved_sharding(ir, op, op.results(ir)[0])? else { return Ok(None) };
        let from = resolved_sharding(ir, op, op.operands(ir)[0])?;
        Ok(Some(Self { cx: ir, from: from.unwrap_or_else(|| TensorSharding::fully_open(to.mesh, to.dims.len())), to }))
    }

    fn text(&self, axes: &[Axis]) -> String {
        self.to.mesh.text(self.cx, axes)
    }

    fn per_dim(&self, attr: ListOfAxisRefListsAttr) -> Result<Vec<Axes>> {
        let cx = self.cx;
        let mesh = self.to.mesh;
        let lists = mesh.resolve_lists(cx, attr)?;
        mesh.check_lists(cx, lists.iter().map(|list| &list[..]))?;
        ensure!(
            lists.len() == self.to.dims.len(),
            "there are {} lists of axes for {} dimensions",
            lists.len(),
            self.to.dims.len()
        );
        Ok(lists)
    }

    fn set(&self, attr: AxisRefListAttr) -> Result<Axes> {
        let axes = self.to.mesh.resolve(self.cx, attr.axes(self.cx))?;
        ensure!(axes.is_sorted(), "the axes {} must be in the order of the mesh", self.text(&axes));
        self.to.mesh.check_lists(self.cx, [&axes[..]])?;
        Ok(axes)
    }

    /// Checks that dimension `dim` loses the minor axes `removed` and gains `added`.
    fn changes_dim(&self, dim: usize, removed: &[Axis], added: &[Axis]) -> Result<()> {
        let old = &self.from.dims[dim].axes;
        let new = &self.to.dims[dim].axes;
        let Some(mut expected) = axis::strip_suffix(old, removed) else {
            bail!(
                "dimension {dim} of the operand has {}, which does not end with {}",
                self.text(old),
                self.text(removed)
            );
        };
        axis::append(&mut expected, added.iter().copied());
        ensure!(
            expected == *new,
            "dimension {dim} of the result should have {}, not {}",
            self.text(&expected),
            self.text(new)
        );
        Ok(())
    }

    fn gathers(&self, lists: &[Axes]) -> Result<()> {
        lists.iter().enumerate().try_for_each(|(dim, removed)| self.changes_dim(dim, removed, &[]))
    }

    fn slices(&self, lists: &[Axes]) -> Result<()> {
        lists.iter().enumerate().try_for_each(|(dim, axes)| self.changes_dim(dim, &[], axes))
    }

    fn moves(&self, attr: AllToAllParamListAttr) -> Result<()> {
        let cx = self.cx;
        let rank = self.to.dims.len();
        let moves = attr.moves(cx);
        ensure!(!moves.is_empty(), "an all-to-all must move some axes");
        ensure!(
            moves.iter().is_sorted_by_key(|step| step.src_dim(cx)),
            "the moves must be sorted by their source dimension"
        );
        let mut removed = vec![Axes::new(); rank];
        let mut added = vec![Axes::new(); rank];
        let mut touched = vec![false; rank];
        for step in moves {
            let axes = self.to.mesh.resolve(cx, step.axes(cx))?;
            for (dim, lists) in [(step.src_dim(cx), &mut removed), (step.tgt_dim(cx), &mut added)] {
                let index = usize::try_from(dim).ok().filter(|&index| index < rank);
                let index = index.ok_or_else(|| error!("dimension {dim} is out of range for rank {rank}"))?;
                ensure!(!std::mem::replace(&mut touched[index], true), "dimension {dim} is named twice");
                lists[index].clone_from(&axes);
            }
        }
        self.to.mesh.check_lists(cx, removed.iter().map(|list| &list[..]))?;
        (0..rank).try_for_each(|dim| self.changes_dim(dim, &removed[dim], &added[dim]))
    }

    fn permutes(&self) -> Result<()> {
        let old = self.from.mesh;
        let new = self.to.mesh;
        ensure!(old.attr.axes(self.cx).iter().eq(new.attr.axes(self.cx)), "the operand's mesh has other axes");
        ensure!(old == new || old.attr != new.attr, "the operand has the same mesh under another name");
        for (dim, (old, new)) in self.from.dims.iter().zip(&self.to.dims).enumerate() {
            let old = axis::piece_count(&old.axes);
            let new = axis::piece_count(&new.axes);
            ensure!(old == new, "dimension {dim} has {old} pieces in the operand, but {new} in the result");
        }
        Ok(())
    }

    fn sums(&self, axes: &[Axis]) -> Result<()> {
        ensure!(self.from.is_sharded_like(&self.to), "the result must be sharded like the operand");
        let settled: Axes = self.from.sharded_axes().chain(self.from.replicated.iter().copied()).collect();
        ensure!(!axis::any_overlap(axes, &settled), "the operand is sharded or replicated along {}", self.text(axes));
        ensure!(
            !axis::any_overlap(axes, &self.to.unreduced),
            "the result is still unreduced along {}",
            self.text(axes)
        );
        Ok(())
    }

    fn reduces_by(&self, reduction: Reduction) -> Result<()> {
        let from = std::slice::from_ref(&self.from);
        let to = std::slice::from_ref(&self.to);
        check_transition(self.cx, from, to, Allowed { gained: None, lost: Some(reduction) })
    }

    fn unreduces_replicated(&self, axes: Axes) -> Result<()> {
        ensure!(self.from.dims == self.to.dims, "the result must have the dimension shardings of the operand");
        ensure!(!axes.is_empty(), "there must be an axis to make unreduced");
        let used: Axes = self.from.sharded_axes().chain(self.from.unreduced.iter().copied()).collect();
        ensure!(!axis::any_overlap(&axes, &used), "the operand is not replicated along {}", self.text(&axes));
        self.leaves_unreduced(axes)
    }

    fn leaves_unreduced(&self, axes: impl IntoIterator<Item = Axis>) -> Result<()> {
        let continues = self.from.unreduced.is_empty() || self.from.reduction == self.to.reduction;
        ensure!(continues, "the operand is an unreduced {}, so the result must be too", self.from.reduction.keyword());
        let expected = axis::canonical_set(self.from.unreduced.iter().copied().chain(axes));
        ensure!(expected == self.to.unreduced, "the result should be unreduced along {}", self.text(&expected));
        Ok(())
    }
}

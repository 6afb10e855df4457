//! Removes collectives that do nothing, and fuses those that can be one.

use smalti_ir::{Ir, Op, Place, Result, Type, Value};
use smalti_passes::rewrite::{Outcome, Rewriter};
use smalti_stablehlo::stablehlo::{BroadcastInDimOp, IotaOp};

use super::{bypass_if, replace_if};
use crate::dialect::{
    AllGatherOp, AllReduceOp, AllSliceOp, AllToAllOp, AllToAllParamListAttr, AxisRefListAttr, ListOfAxisRefListsAttr,
    ReduceScatterOp, ReplicatedToUnreducedOp, ShardedToUnreducedOp,
};
use crate::edit;
use crate::model::axis::{self, Axes};
use crate::model::{DimSharding, TensorSharding};
use crate::shardings::{self, decode, mesh_ref, set_sharding, sharding_of};

fn input(ir: &Ir, op: Op) -> Value {
    op.operands(ir)[0]
}

pub(super) fn drop_if_no_axes(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let is_empty = |list: AxisRefListAttr| list.axes(rw).is_empty();
    let no_axes = op.properties(rw).iter().flatten().any(|&attr| match ListOfAxisRefListsAttr::cast(rw, attr) {
        Some(lists) => lists.lists(rw).iter().all(is_empty),
        None => AxisRefListAttr::cast(rw, attr).is_some_and(is_empty),
    });
    bypass_if(rw, no_axes, op)
}

pub(super) fn drop_if_unused(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let unused = op.is_unused(rw);
    bypass_if(rw, unused, op)
}

pub(super) fn drop_idle_permute(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let idle = shardings::equivalent(rw, op, sharding_of(rw, input(rw, op)), sharding_of(rw, op.results(rw)[0]))?;
    bypass_if(rw, idle, op)
}

pub(super) fn cancel_gather(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some((slice, gather)) = op.cast::<AllSliceOp>(rw).zip(input(rw, op).producer::<AllGatherOp>(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    // On another mesh, axes of the same name give the pieces to other devices.
    let is_same_mesh =
        mesh_ref(rw, op, slice.out_sharding(rw))?.attr == mesh_ref(rw, op, gather.out_sharding(rw))?.attr;
    let cancels = is_same_mesh && slice.slicing_axes(rw) == gather.gathering_axes(rw);
    let source = gather.tensor(rw);
    replace_if(rw, cancels, op, source)
}

/// Reducing what was just made unreduced gives the value back, or gathers it if it was sharded.
pub(super) fn cancel_unreduction(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some(reduce) = op.cast::<AllReduceOp>(rw) else { return Ok(Outcome::Unchanged) };
    if let Some(unreduce) = input(rw, op).producer::<ReplicatedToUnreducedOp>(rw) {
        let cancels = unreduce.axes(rw) == reduce.reduction_axes(rw);
        let source = unreduce.tensor(rw);
        return replace_if(rw, cancels, op, source);
    }
    let Some(padded) = input(rw, op).producer::<ShardedToUnreducedOp>(rw) else { return Ok(Outcome::Unchanged) };
    let mesh = mesh_ref(rw, op, reduce.out_sharding(rw))?;
    let axes = axis::canonical_set(mesh.resolve_lists(rw, padded.axes(rw))?.into_iter().flatten());
    if mesh.list_attr(rw, &axes) != reduce.reduction_axes(rw) {
        return Ok(Outcome::Unchanged);
    }
    let attrs = [("gathering_axes", padded.axes(rw).into()), ("out_sharding", reduce.out_sharding(rw).into())];
    let source = padded.tensor(rw);
    edit::replace_with::<AllGatherOp>(rw, op, source, &attrs)?;
    Ok(Outcome::Changed)
}

pub(super) fn fuse_all_to_alls(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let (Some(inner), Some(outer)) = (input(rw, op).producer::<AllToAllOp>(rw), op.cast::<AllToAllOp>(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    if inner.result(rw).single_use(rw).is_none() {
        return Ok(Outcome::Unchanged);
    }
    // One all-to-all can name each dimension only once.
    let mut moves: Vec<_> = inner.params(rw).moves(rw).iter().chain(outer.params(rw).moves(rw)).collect();
    let dims: hashbrown::HashSet<i64> = moves.iter().flat_map(|step| [step.src_dim(rw), step.tgt_dim(rw)]).collect();
    if dims.len() < 2 * moves.len() {
        return Ok(Outcome::Unchanged);
    }
    moves.sort_by_key(|step| step.src_dim(rw));
    let attrs = [
        ("params", AllToAllParamListAttr::new_unchecked(rw, &moves).into()),
        ("out_sharding", outer.out_sharding(rw).into()),
    ];
    let source = inner.tensor(rw);
    let loc = rw.fused_loc(&[op.loc(rw), inner.loc(rw)], None);
    let fused = edit::replace_with::<AllToAllOp>(rw, op, source, &attrs)?;
    rw.set_loc(fused, loc);
    Ok(Outcome::Changed)
}

/// An iota can be made in any sharding for free.
pub(super) fn absorb_into_iota(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let from_iota = input(rw, op).producer::<IotaOp>(rw).is_some();
    absorb_if(rw, op, from_iota)
}

/// So can a broadcast, along the dimensions that it adds.
pub(super) fn absorb_into_broadcast(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let pair = op.cast::<AllGatherOp>(rw).zip(input(rw, op).producer::<BroadcastInDimOp>(rw));
    let only_new_dims = pair.is_some_and(|(gather, broadcast)| {
        let gathered = |&dim: &i64| {
            gather.gathering_axes(rw).lists(rw).get(dim as usize).is_some_and(|list| !list.axes(rw).is_empty())
        };
        !broadcast.broadcast_dimensions(rw).iter().any(gathered)
    });
    absorb_if(rw, op, only_new_dims)
}

/// If `condition` holds, lets the op that makes the operand of `op` make it in the sharding of the result.
fn absorb_if(rw: &mut Rewriter<'_>, op: Op, condition: bool) -> Result<Outcome> {
    let value = input(rw, op);
    if !condition || value.single_use(rw).is_none() {
        return Ok(Outcome::Unchanged);
    }
    let Some(sharding) = sharding_of(rw, op.results(rw)[0]) else { return Ok(Outcome::Unchanged) };
    set_sharding(rw, value, sharding)?;
    rw.replace(op, &[value])?;
    Ok(Outcome::Changed)
}

/// An all-reduce whose users all slice along its axes, before any others, is a reduce-scatter.
pub(super) fn fuse_into_reduce_scatter(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some((slice, reduce)) = op.cast::<AllSliceOp>(rw).zip(input(rw, op).producer::<AllReduceOp>(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    let reduced = decode(rw, op, reduce.out_sharding(rw))?;
    let sliced = decode(rw, op, slice.out_sharding(rw))?;
    let users: Vec<Op> = reduce.users(rw).collect();
    let is_alike = |user: &Op| {
        let alike = user.cast::<AllSliceOp>(rw).is_some_and(|user| user.slicing_axes(rw) == slice.slicing_axes(rw));
        alike && (*user == op || op.is_before(rw, *user))
    };
    if reduced.mesh.attr != sliced.mesh.attr || !users.iter().all(is_alike) {
        return Ok(Outcome::Unchanged);
    }
    let mesh = reduced.mesh;
    let lists = mesh.resolve_lists(rw, slice.slicing_axes(rw))?;
    let Some((scattered, rest)) = split_slicing(&mesh.resolve(rw, reduce.reduction_axes(rw).axes(rw))?, &lists) else {
        return Ok(Outcome::Unchanged);
    };
    let mut sharding = TensorSharding { mesh, dims: Vec::new(), ..sliced.clone() };
    let shape = input(rw, op).ty(rw).shape(rw).unwrap_or_default();
    for (((old, new), more), &size) in reduced.dims.iter().zip(&sliced.dims).zip(&scattered).zip(shape) {
        let mut dim = DimSharding::closed(old.axes.clone());
        axis::append(&mut dim.axes, more.iter().copied());
        // Slicing further is free only if both steps pad the dimension to the same size.
        let padded = |axes: &Axes| size.unsigned_abs().checked_next_multiple_of(axis::piece_count(axes).unsigned_abs());
        if size > 0 && dim.piece_count() > 1 && padded(&dim.axes) != padded(&new.axes) {
            return Ok(Outcome::Unchanged);
        }
        sharding.dims.push(dim);
    }

    let reduction = rw.wrapping_int(Type::I32, sharding.reduction.value());
    let attrs = [
        ("reduce_scatter_axes", mesh.lists_attr(rw, &scattered).into()),
        ("reduction_op", reduce.attr(rw, "reduction_op").unwrap_or(reduction)),
        ("out_sharding", sharding.encode(rw).into()),
    ];
    let source = reduce.tensor(rw);
    let reduce_loc = reduce.loc(rw);
    let slice_loc = op.loc(rw);
    let mut last = edit::unary::<ReduceScatterOp>(rw, Place::Before(op), reduce_loc, source, &attrs)?;
    if rest.iter().any(|axes| !axes.is_empty()) {
        let attrs =
            [("slicing_axes", mesh.lists_attr(rw, &rest).into()), ("out_sharding", slice.out_sharding(rw).into())];
        let value = last.results(rw)[0];
        last = edit::unary::<AllSliceOp>(rw, Place::Before(op), slice_loc, value, &attrs)?;
    }
    let value = last.results(rw)[0];
    for user in users {
        rw.replace(user, &[value])?;
    }
    rw.erase(reduce)?;
    Ok(Outcome::Changed)
}

/// Splits each list into a prefix of `reduced` axes and the rest, if those prefixes use up all of `reduced`.
fn split_slicing(reduced: &Axes, lists: &[Axes]) -> Option<(Vec<Axes>, Vec<Axes>)> {
    let is_reduced = |axis| reduced.iter().any(|outer| outer.contains(axis));
    let prefix = |list: &Axes| axis::admitted_prefix(list, |axis, _| is_reduced(axis).then_some(axis));
    let prefixes: Vec<Axes> = lists.iter().map(prefix).collect();
    let rests = lists.iter().zip(&prefixes).map(|(list, prefix)| axis::remainder(list, prefix)).collect();
    let used: Axes = prefixes.iter().flatten().copied().collect();
    let has_all = reduced.iter().all(|outer| used.iter().any(|&axis| outer.contains(axis)));
    (has_all && axis::piece_count(&used) == axis::piece_count(reduced)).then_some((prefixes, rests))
}

//! Keeping the ops valid under transforms that know no shardings.

use smalti_ir::interfaces::Repair;
use smalti_ir::{Ir, Op, Result};
use smalti_passes::transforms::AcceptsCallee;

use super::{
    AllGatherOp, AllReduceOp, AllSliceOp, AllToAllOp, AxisRefAttr, ManualComputationOp, ReduceScatterOp, Reduction,
    ReplicatedToUnreducedOp, ShardedToUnreducedOp, ShardingConstraintOp,
};
use crate::edit;
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes, Axis};
use crate::shardings::{distinct, resolved_sharding, sharding_of};

/// Inside a manual computation no op may name a manual axis. The verifier does not follow calls, so a callee might.
pub static ONLY_FREE_AXES: AcceptsCallee = AcceptsCallee(|ir, host, callee| {
    let manual_axes =
        |op: Op| op.cast::<ManualComputationOp>(ir).into_iter().flat_map(|op| op.manual_axes(ir).axes(ir));
    let is_free = |axis: AxisRefAttr| manual_axes(host).all(|manual| !manual.overlaps(ir, axis));
    let mut shardings = callee.children(ir).flat_map(|op| distinct(ir, op));
    shardings.all(|sharding| sharding.axis_refs(ir).all(is_free)) && callee.walk(ir).flat_map(manual_axes).all(is_free)
});

/// An unreduced operand is reduced first, as it was on its way into an argument that had no sharding.
pub static RESHARDING: Repair = Repair(|ir, op| {
    let operand = resolved_sharding(ir, op, op.operands(ir)[0])?;
    let Some(mut reduced) = operand.filter(|sharding| !sharding.unreduced.is_empty()) else { return Ok(()) };
    reduced.unreduced.clear();
    reduced.reduction = Reduction::Sum;
    reshard_operand(ir, op, &reduced)
});

/// An edge that no longer follows the owner of its value, or shares it, still demands its sharding.
pub static EDGE: Repair = Repair(|ir, edge| match sharding_of(ir, edge.results(ir)[0]) {
    Some(sharding) => {
        let input = edge.operands(ir)[0];
        edit::replace_with::<ShardingConstraintOp>(ir, edge, input, &[("sharding", sharding.into())]).map(drop)
    }
    None => edit::bypass(ir, edge),
});

/// The operand is resharded to what the collective expects, as the call or the constant that is gone had it.
pub static COLLECTIVE: Repair = Repair(|ir, op| {
    let Some(result) = resolved_sharding(ir, op, op.results(ir)[0])? else { return Ok(()) };
    let expected = operand_sharding(ir, op, result)?;
    reshard_operand(ir, op, &expected)
});

fn reshard_operand(ir: &mut Ir, op: Op, sharding: &TensorSharding) -> Result<()> {
    let operand = op.operands(ir)[0];
    let sharding = sharding.encode(ir);
    if sharding_of(ir, operand) == Some(sharding) {
        // The fault is not the operand's.
        return Ok(());
    }
    edit::reshard_operand(ir, op, 0, sharding)
}

/// Undoes what the collective does to the sharding, starting from that of its result. A permute keeps it.
fn operand_sharding(ir: &Ir, op: Op, mut sharding: TensorSharding) -> Result<TensorSharding> {
    let mesh = sharding.mesh;
    // Axes that the operand needs may be listed here.
    sharding.replicated.clear();
    if let Some(gather) = op.cast::<AllGatherOp>(ir) {
        ungather(&mut sharding, &mesh.resolve_lists(ir, gather.gathering_axes(ir))?);
    } else if let Some(slice) = op.cast::<AllSliceOp>(ir) {
        unslice(&mut sharding, &mesh.resolve_lists(ir, slice.slicing_axes(ir))?);
    } else if let Some(exchange) = op.cast::<AllToAllOp>(ir) {
        for step in exchange.params(ir).moves(ir) {
            let axes = mesh.resolve(ir, step.axes(ir))?;
            let only_in = |wanted: i64| -> Vec<Axes> {
                (0..sharding.dims.len() as i64)
                    .map(|dim| if dim == wanted { axes.clone() } else { Axes::new() })
                    .collect()
            };
            let gained = only_in(step.tgt_dim(ir));
            let lost = only_in(step.src_dim(ir));
            unslice(&mut sharding, &gained);
            ungather(&mut sharding, &lost);
        }
    } else if let Some(reduce) = op.cast::<AllReduceOp>(ir) {
        let reduced = mesh.resolve(ir, reduce.reduction_axes(ir).axes(ir))?;
        keep_unreduced(ir, op, &mut sharding, &reduced)?;
    } else if let Some(scatter) = op.cast::<ReduceScatterOp>(ir) {
        let lists = mesh.resolve_lists(ir, scatter.reduce_scatter_axes(ir))?;
        unslice(&mut sharding, &lists);
        keep_unreduced(ir, op, &mut sharding, &lists.into_iter().flatten().collect::<Axes>())?;
    } else if let Some(unreduce) = op.cast::<ShardedToUnreducedOp>(ir) {
        let lists = mesh.resolve_lists(ir, unreduce.axes(ir))?;
        ungather(&mut sharding, &lists);
        sharding.unreduced = axis::difference(&sharding.unreduced, &lists.into_iter().flatten().collect::<Axes>());
    } else if let Some(unreduce) = op.cast::<ReplicatedToUnreducedOp>(ir) {
        let axes = mesh.resolve(ir, unreduce.axes(ir).axes(ir))?;
        sharding.unreduced = axis::difference(&sharding.unreduced, &axes);
    }
    if sharding.unreduced.is_empty() {
        sharding.reduction = Reduction::Sum;
    }
    for dim in &mut sharding.dims {
        // A closed dimension without axes cannot have a priority.
        dim.priority = None;
    }
    Ok(sharding)
}

fn ungather(sharding: &mut TensorSharding, gathered: &[Axes]) {
    for (dim, axes) in sharding.dims.iter_mut().zip(gathered) {
        axis::append(&mut dim.axes, axes.iter().copied());
    }
}

fn unslice(sharding: &mut TensorSharding, sliced: &[Axes]) {
    for (dim, axes) in sharding.dims.iter_mut().zip(sliced) {
        if let Some(major) = axis::strip_suffix(&dim.axes, axes) {
            dim.axes = major;
        }
    }
}

/// The reshard must leave the partial results along `reduced` to the collective, or they would be combined twice.
fn keep_unreduced(ir: &Ir, op: Op, sharding: &mut TensorSharding, reduced: &[Axis]) -> Result<()> {
    let Some(now) = resolved_sharding(ir, op, op.operands(ir)[0])? else { return Ok(()) };
    let pending = axis::intersection(&now.unreduced, reduced);
    if now.mesh.attr == sharding.mesh.attr && !pending.is_empty() {
        sharding.unreduced = axis::canonical_set(sharding.unreduced.iter().copied().chain(pending));
        sharding.reduction = now.reduction;
    }
    Ok(())
}

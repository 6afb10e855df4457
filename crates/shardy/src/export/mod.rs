//! The passes that remove the scaffolding of propagation, and make its result fit for a partitioner.

mod boundaries;
mod constants;
mod edges;
mod functions;
mod reshards;
mod unreduced;

pub(crate) use boundaries::{even_out_boundaries, even_out_outer_boundaries, remove_boundary_sub_axes};
pub(crate) use constants::merge_constants;
pub(crate) use edges::{sink_data_flow_edges, sink_function_edges};
pub(crate) use functions::{copy_returned_shardings, reshard_call_results, unflatten_calls};
pub(crate) use reshards::{ReshardOptions, insert_reshards, reshard_around};
use smalti_ir::{Ir, Op, OpView, Result};
pub(crate) use unreduced::verify_unreduced_axes;

use crate::dialect::{OpShardingRuleAttr, PropagationBarrierOp, ReshardOp, ShardingConstraintOp, ShardingGroupOp};
use crate::rules::RULE;
use crate::{edit, shardings};

pub(crate) fn remove_groups(ir: &mut Ir, root: Op) -> Result<()> {
    edit::all::<ShardingGroupOp>(ir, root).into_iter().try_for_each(|op| ir.erase(op))
}

pub(crate) fn remove_barriers(ir: &mut Ir, root: Op) -> Result<()> {
    edit::all::<PropagationBarrierOp>(ir, root).into_iter().try_for_each(|op| edit::bypass(ir, *op))
}

pub(crate) fn constraints_to_reshards(ir: &mut Ir, root: Op) -> Result<()> {
    for op in edit::all::<ShardingConstraintOp>(ir, root) {
        ir.rename_op(op, ReshardOp::def());
    }
    Ok(())
}

/// Once nothing propagates any more, every axis that a sharding does not use is replicated.
pub(crate) fn close_shardings(ir: &mut Ir, root: Op) -> Result<()> {
    shardings::map_all(ir, root, |mut layout| {
        layout.dims.iter_mut().for_each(|dim| dim.closed = true);
        layout.replicated.clear();
        layout
    })
}

/// Removes all rules but custom ones.
pub(crate) fn drop_rules(ir: &mut Ir, root: Op) -> Result<()> {
    let is_derived = |op: &Op| {
        let rule = op.discardable_attrs(ir).get(ir, RULE).and_then(|rule| OpShardingRuleAttr::cast(ir, rule));
        rule.is_some_and(|rule| !rule.is_custom_rule(ir))
    };
    for op in root.walk(ir).filter(is_derived).collect::<Vec<_>>() {
        ir.remove_attr(op, RULE);
    }
    Ok(())
}

pub(crate) fn remove_debug_info(ir: &mut Ir, root: Op) -> Result<()> {
    use crate::propagation::debug::{ARGUMENT_EDGES, ARGUMENT_ORIGINS, EDGES, ORIGINS, RESULT_EDGES, RESULT_ORIGINS};
    edit::remove_everywhere(ir, root, &[ORIGINS, ARGUMENT_ORIGINS, RESULT_ORIGINS, EDGES, ARGUMENT_EDGES, RESULT_EDGES])
}

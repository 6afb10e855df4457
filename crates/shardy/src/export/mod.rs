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
pub(crate) use reshards::{Location, ReshardOptions, insert_reshards, reshard_around};
use smalti_ir::{Ir, Op, OpView, Result};
pub(crate) use unreduced::verify_unreduced_axes;

use crate::dialect::{OpShardingRuleAttr, PropagationBarrierOp, ReshardOp, ShardingConstraintOp, ShardingGroupOp};
use crate::rules::RULE;
use crate::{edit, shardings};

pub(crate) fn remove_groups(ir: &mut Ir, root: Op) -> Result<()> {
    for op in edit::all::<ShardingGroupOp>(ir, root) {
        ir.erase(op)?;
    }
    Ok(())
}

pub(crate) fn remove_barriers(ir: &mut Ir, root: Op) -> Result<()> {
    for op in edit::all::<PropagationBarrierOp>(ir, root) {
        edit::bypass(ir, *op)?;
    }
    Ok(())
}

pub(crate) fn constraints_to_reshards(ir: &mut Ir, root: Op) -> Result<()> {
    for op in edit::all::<ShardingConstraintOp>(ir, root) {
        ir.rename_op(op, ReshardOp::def());
    }
    Ok(())
}

/// Once nothing propagates any more, every axis that a sharding does not use is replicated.
pub(crate) fn close_shardings(ir: &mut Ir, root: Op) -> Result<()> {
    shardings::map_all(ir, root, |mut sharding| {
        for dim in &mut sharding.dims {
            dim.closed = true;
        }
        sharding.replicated.clear();
        sharding
    })
}

/// Removes all rules but custom ones.
pub(crate) fn drop_rules(ir: &mut Ir, root: Op) -> Result<()> {
    edit::map_discardable_attrs(ir, root, |ir, attrs| {
        let rule = attrs.get(ir, RULE).and_then(|rule| OpShardingRuleAttr::cast(ir, rule));
        if rule.is_some_and(|rule| !rule.is_custom_rule(ir)) { attrs.with(ir, RULE, None) } else { attrs }
    });
    Ok(())
}

pub(crate) fn remove_debug_info(ir: &mut Ir, root: Op) -> Result<()> {
    use crate::propagation::debug::{ARGUMENT_EDGES, ARGUMENT_ORIGINS, EDGES, ORIGINS, RESULT_EDGES, RESULT_ORIGINS};
    edit::remove_everywhere(ir, root, &[ORIGINS, ARGUMENT_ORIGINS, RESULT_ORIGINS, EDGES, ARGUMENT_EDGES, RESULT_EDGES])
}

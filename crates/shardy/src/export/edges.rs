//! Moves the shardings of edge ops to the values that they follow, and erases the ops.

use smalti_ir::{Attr, Ir, Op, OpView, Result};

use crate::dataflow::{self, DataFlowOp};
use crate::dialect::{DataFlowEdgeOp, FuncDataFlowEdgeOp};
use crate::edit;
use crate::propagation::debug::{self, DebugOptions};
use crate::shardings::{ShardingAttrs, ShardingList, ShardingUpdates, sharding_of};

pub(crate) fn sink_data_flow_edges(ir: &mut Ir, root: Op, debug: DebugOptions) -> Result<()> {
    if !DataFlowOp::may_be_in(ir) && !ir.may_contain(DataFlowEdgeOp::def()) {
        return Ok(());
    }
    // The walk comes to an op before the edges that follow it or stand in its body, so those are read before they go.
    let is_concerned = |&op: &Op| op.is::<DataFlowEdgeOp>(ir) || DataFlowOp::of(ir, op).is_some();
    for op in root.walk(ir).filter(is_concerned).collect::<Vec<_>>() {
        let Some(kind) = DataFlowOp::of(ir, op) else {
            edit::bypass(ir, op)?;
            continue;
        };
        let [argument_edges, result_edges] = [kind.owning_arguments(ir, op), op.results(ir)]
            .map(|owners| owners.iter().map(|&owner| dataflow::edge_op(ir, owner)).collect::<Vec<_>>());
        copy_from_edges(ir, ShardingList::Arguments(op), &argument_edges, debug)?;
        copy_from_edges(ir, ShardingList::Results(op), &result_edges, debug)?;
    }
    Ok(())
}

/// `edges` has for each value of `list` its edge op, if it has one.
fn copy_from_edges(
    ir: &mut Ir,
    list: ShardingList,
    edges: &[Option<DataFlowEdgeOp>],
    debug: DebugOptions,
) -> Result<()> {
    let shardings: ShardingAttrs = edges.iter().map(|&edge| edge?.sharding(ir)).collect();
    list.write(ir, &shardings)?;

    let (origins_name, edges_name) = match list {
        ShardingList::Arguments(_) => (debug::ARGUMENT_ORIGINS, debug::ARGUMENT_EDGES),
        _ => (debug::RESULT_ORIGINS, debug::RESULT_EDGES),
    };
    if debug.origins {
        let origins = edges.iter().flatten().map(|edge| edge.attr(ir, debug::ORIGINS).unwrap_or(Attr::EMPTY_DICT));
        ir.set_attr(list.op(), origins_name, ir.array(&origins.collect::<Vec<_>>()));
    }
    if debug.edges {
        let steps = edges.iter().flatten().filter_map(|edge| edge.attr(ir, debug::EDGES));
        ir.set_attr(list.op(), edges_name, ir.array(&steps.collect::<Vec<_>>()));
    }
    Ok(())
}

pub(crate) fn sink_function_edges(ir: &mut Ir, root: Op) -> Result<()> {
    let mut updates = ShardingUpdates::default();
    for edge in edit::all::<FuncDataFlowEdgeOp>(ir, root) {
        let value = edge.operand(ir);
        // The edge has the say, so if it has no sharding, that of the value is emptied.
        let sharding = sharding_of(ir, edge.result(ir)).or_else(|| Some(sharding_of(ir, value)?.to_open(ir)));
        if let Some(sharding) = sharding
            && let Some((list, index)) = ShardingList::containing(ir, value)
        {
            updates.set(list, index, sharding);
        }
        edit::bypass(ir, *edge)?;
    }
    updates.apply(ir)
}

//! Adds the ops that hold a sharding for values which pass between regions or functions.

use smalti_ir::{Attr, Ir, Loc, Op, OpView, Place, Result, Value};
use smalti_std::func::CallOp;

use crate::dataflow::{DataFlowOp, body_arguments};
use crate::dialect::{DataFlowEdgeOp, FuncDataFlowEdgeOp};
use crate::shardings::{ShardingList, sharding_of};
use crate::{calls, edit};

fn shardable(ir: &Ir, values: &[Value]) -> Vec<Value> {
    values.iter().copied().filter(|value| value.ty(ir).has_static_shape(ir)).collect()
}

/// Refuses to give `value` a second edge op.
fn check_has_none<Edge: OpView>(ir: &Ir, value: Value) -> Result<()> {
    match value.users(ir).find(|user| user.is::<Edge>(ir)) {
        Some(edge) => Err(edge.error(ir, "the program already has edge ops, so it was imported before")),
        None => Ok(()),
    }
}

pub(crate) fn add_data_flow_edges(ir: &mut Ir, module: Op) -> Result<()> {
    if !DataFlowOp::may_be_in(ir) {
        return Ok(());
    }
    let carriers: Vec<_> = module.walk_post_order(ir).filter_map(|op| Some((op, DataFlowOp::of(ir, op)?))).collect();
    for (op, kind) in carriers {
        for owners in [shardable(ir, kind.owning_arguments(ir, op)), shardable(ir, op.results(ir))] {
            for owner in owners.into_iter().rev() {
                check_has_none::<DataFlowEdgeOp>(ir, owner)?;
                let sharding = sharding_of(ir, owner).map(|sharding| ("sharding", Attr::from(sharding)));
                edit::interpose::<DataFlowEdgeOp>(
                    ir,
                    Place::after_value(ir, owner),
                    owner.loc(ir),
                    owner,
                    sharding.as_slice(),
                )?;
            }
        }
    }
    Ok(())
}

pub(crate) fn add_function_edges(ir: &mut Ir, module: Op) -> Result<()> {
    let entries = calls::entry_functions(ir, module);
    for function in calls::functions(ir, module).filter(|function| !entries.contains(function)).collect::<Vec<_>>() {
        add_edges(ir, shardable(ir, body_arguments(ir, function)), function.loc(ir))?;
    }
    for call in edit::all::<CallOp>(ir, module) {
        add_edges(ir, shardable(ir, call.results(ir)), call.loc(ir))?;
    }
    Ok(())
}

fn add_edges(ir: &mut Ir, values: Vec<Value>, loc: Loc) -> Result<()> {
    let mut last = None;
    for value in values {
        check_has_none::<FuncDataFlowEdgeOp>(ir, value)?;
        let place = last.map_or_else(|| Place::after_value(ir, value), Place::After);
        let edge = edit::interpose::<FuncDataFlowEdgeOp>(ir, place, loc, value, &[])?;
        ShardingList::Results(edge).write(ir, &[sharding_of(ir, value)])?;
        last = Some(edge);
    }
    Ok(())
}

//! The form in which JAX 0.6 exports a sharded program: sdy's ops are custom calls, and its attributes are text.
//!
//! A manual computation is three ops. The first is missing if it has no operands, and the last if it has no results:
//!
//! ```text
//! %local = stablehlo.custom_call @xla.sdy.GlobalToLocalShape(%x)
//! %piece = call @xla.sdy.manual_computation_body(%local)
//! %whole = stablehlo.custom_call @xla.sdy.LocalToGlobalShape(%piece)
//! ```

use smalti_ir::{Attr, Ir, Mapping, Op, OpState, OpView, Place, Result, Type, Value, bail, error};
use smalti_std::func::CallOp;

use super::frontend::{FRONTEND, restore_from_frontend_attrs, take};
use crate::calls::Callees;
use crate::dialect::{
    ManualComputationOp, PropagationBarrierOp, ReturnOp, ShardingConstraintOp, ShardingGroupOp, ShardingPerValueAttr,
};
use crate::edit;
use crate::rules::custom_call_target;
use crate::shardings::SHARDING;

/// Gives a module whose shardings are in `xla.sdy.*` attributes and custom calls the ops and attributes of sdy. Any
/// other module stays as it is.
pub fn import_from_xla(ir: &mut Ir, module: impl Into<Op>) -> Result<()> {
    let module = module.into();
    let frontend = module.attr(ir, FRONTEND).and_then(|attrs| attrs.as_dict(ir));
    if frontend.is_none_or(|attrs| attrs.get(ir, "xla.sdy.meshes").is_none()) {
        return Ok(());
    }
    ir.verify(module)?;
    restore_from_frontend_attrs(ir, module)?;
    for op in module.walk(ir).collect::<Vec<_>>() {
        import_custom_call(ir, op).map_err(|error| op.blame(ir, error))?;
    }
    import_manual_computations(ir, module)?;
    ir.verify(module)
}

/// Some builds of XLA put `local_` before each name.
fn calls(ir: &Ir, op: Op, target: &str) -> bool {
    custom_call_target(ir, op).is_some_and(|own| own.strip_prefix("local_").unwrap_or(own) == target)
}

/// The attribute that the first of `ops` to have one holds as text under `key`.
fn frontend_attr(ir: &Ir, ops: &[Op], key: &str) -> Result<Option<Attr>> {
    for op in ops {
        if let Some(attr) = take(ir, &mut op.discardable_attrs(ir), key)? {
            return Ok(Some(attr));
        }
    }
    Ok(None)
}

fn required_attr(ir: &Ir, ops: &[Op], key: &str) -> Result<Attr> {
    frontend_attr(ir, ops, key)?.ok_or_else(|| error!("{key} is missing"))
}

fn import_custom_call(ir: &mut Ir, op: Op) -> Result<()> {
    let &[input] = op.operands(ir) else { return Ok(()) };
    if calls(ir, op, "Sharding") {
        let shardings = op.attr(ir, SHARDING).and_then(|list| ShardingPerValueAttr::cast(ir, list));
        if let Some(sharding) = shardings.and_then(|list| list.shardings(ir).get(0)) {
            edit::replace_with::<ShardingConstraintOp>(ir, op, input, &[("sharding", sharding.into())])?;
        }
    } else if calls(ir, op, "xla.sdy.PropagationBarrier") {
        let direction = required_attr(ir, &[op], "xla.sdy.allowed_direction")?;
        edit::replace_with::<PropagationBarrierOp>(ir, op, input, &[("allowed_direction", direction)])?;
    } else if calls(ir, op, "xla.sdy.ShardingGroup") {
        let mut state = OpState::of::<ShardingGroupOp>(op.loc(ir));
        state.operands.push(input);
        state.set_attr(ir, "group_id", required_attr(ir, &[op], "xla.sdy.sharding_group_id")?);
        let group = ir.create_op(state)?;
        ir.insert(group, Place::Before(op))?;
        ir.replace(op, &vec![input; op.results(ir).len()])?;
    }
    Ok(())
}

fn import_manual_computations(ir: &mut Ir, module: Op) -> Result<()> {
    let is_body = |ir: &Ir, call: CallOp| call.callee(ir).as_str(ir).contains("manual_computation_body");
    let callees = Callees::new(ir, module);
    let mut bodies = Vec::new();
    // Callees come first, so that a body is copied with its own manual computations in place.
    for call in callees.bottom_up(ir)?.into_iter().flat_map(|caller| caller.calls) {
        if is_body(ir, call.op) {
            import_manual_computation(ir, *call.op, call.callee)?;
            bodies.push(call.callee);
        }
    }
    for body in bodies {
        if ir.contains(body) {
            ir.erase(body)?;
        }
    }
    Ok(())
}

fn import_manual_computation(ir: &mut Ir, call: Op, body: Op) -> Result<()> {
    let entry = call.operands(ir).first().and_then(|operand| operand.defining_op(ir));
    let entry = entry.filter(|&op| calls(ir, op, "xla.sdy.GlobalToLocalShape"));
    let exit = call.users(ir).find(|&op| calls(ir, op, "xla.sdy.LocalToGlobalShape"));
    if entry.is_none() && exit.is_none() && call.is_unused(ir) && call.operands(ir).is_empty() {
        // Nothing says over which axes it runs, and nothing needs it.
        return ir.erase(call);
    }
    let mut state = describe(ir, entry, call, exit).map_err(|error| call.blame(ir, error))?;

    let region = ir.create_region();
    ir.clone_region_into(body.regions(ir)[0], region, &mut Mapping::new())?;
    let end = region.ops(ir).next_back();
    if let Some(end) = end {
        ir.rename_op(end, ReturnOp::def());
    }
    state.regions.push(region);
    let computation = ir.create_op(state)?;
    ir.insert(computation, Place::Before(call))?;

    if let Some(exit) = exit {
        let results: Vec<Value> = computation.results(ir).to_vec();
        ir.replace(exit, &results)?;
    }
    ir.erase(call)?;
    match entry {
        Some(entry) if entry.is_unused(ir) => ir.erase(entry),
        _ => Ok(()),
    }
}

/// The manual computation that the three ops stand for, without its body.
fn describe(ir: &Ir, entry: Option<Op>, call: Op, exit: Option<Op>) -> Result<OpState> {
    let is_chained = entry.map_or(&[][..], |entry| entry.results(ir)) == call.operands(ir)
        && exit.map_or(&[][..], |exit| exit.operands(ir)) == call.results(ir);
    if !is_chained {
        bail!("the body of a manual computation must be called between GlobalToLocalShape and LocalToGlobalShape");
    }
    let mut state = OpState::of::<ManualComputationOp>(call.loc(ir));
    state.operands.extend(entry.iter().flat_map(|entry| entry.operands(ir)).copied());
    state.result_types.extend(exit.iter().flat_map(|exit| exit.result_types(ir)).collect::<Vec<Type>>());

    // Which of the ops has an attribute differs between releases.
    let ops: Vec<Op> = [entry, Some(call), exit].into_iter().flatten().collect();
    state.set_attr(ir, "manual_axes", required_attr(ir, &ops, "xla.sdy.manual_axes")?);
    for name in ["in_shardings", "out_shardings"] {
        let shardings = frontend_attr(ir, &ops, &format!("xla.sdy.{name}"))?;
        state.set_attr(ir, name, shardings.unwrap_or(ShardingPerValueAttr::new_unchecked(ir, &[]).into()));
    }
    Ok(state)
}

//! The checks of the ops, and of the attributes that this dialect puts on others.

mod annotations;
mod collectives;
mod computations;

pub(super) use annotations::{argument_attr, op_attr, result_attr};
pub(super) use collectives::{collective, collective_shardings};
pub(super) use computations::{manual_computation, manual_nesting, named_computation, named_computation_results};
use smalti_ir::{Function, Ir, Op, Result, Types, Verifier, ensure};
use smalti_std::func::CallOp;

use super::{ConstantOp, DataFlowEdgeOp, FuncDataFlowEdgeOp, OpKind, PropagationBarrierOp, PropagationDirection};
use crate::dataflow::{self, DataFlowOp};
use crate::shardings::{decode, sharding_of};
use crate::unreduced::{Allowed, check_transition};

pub(super) fn resharding(v: &Verifier<'_>, op: Op) -> Result<()> {
    let input = op.operands(v)[0];
    let result = op.results(v)[0];
    let Some(to) = sharding_of(v, result) else { return Ok(()) };
    annotations::check_sharding(v, op, to, Some(result.ty(v)))?;
    match sharding_of(v, input) {
        Some(from) if from.is_unreduced(v) || to.is_unreduced(v) => {
            let allowed = Allowed { gained: Some(to.reduction_op(v)), lost: Some(from.reduction_op(v)) };
            check_transition(v, &[decode(v, op, from)?], &[decode(v, op, to)?], allowed)
        }
        _ => Ok(()),
    }
}

pub(super) fn barrier(ir: &Ir, op: PropagationBarrierOp) -> Result<()> {
    ensure!(
        op.allowed_direction(ir) != PropagationDirection::Both,
        "a barrier that allows BOTH directions stops nothing"
    );
    Ok(())
}

pub(super) fn constant_type(ir: &Ir, op: ConstantOp) -> Result<Types> {
    Ok(op.value(ir).ty(ir).into_iter().collect())
}

fn check_edge(ir: &Ir, edge: Op) -> Result<()> {
    let input = edge.operands(ir)[0];
    ensure!(input.ty(ir).has_static_shape(ir), "an edge needs a static shape, not {}", input.ty(ir).display(ir));
    ensure!(input.single_use(ir).is_some(), "an edge must be the only user of its operand");
    Ok(())
}

pub(super) fn data_flow_edge(v: &Verifier<'_>, op: DataFlowEdgeOp) -> Result<()> {
    check_edge(v, *op)?;
    if let Some(producer) = op.input(v).defining_op(v).filter(|&producer| OpKind::of(v, producer).is_some()) {
        ensure!(DataFlowOp::of(v, producer).is_some(), "an edge cannot follow '{}'", producer.name(v));
    }
    let Some(sharding) = op.sharding(v) else { return Ok(()) };
    annotations::check_sharding(v, *op, sharding, Some(op.input(v).ty(v)))
}

pub(super) fn func_data_flow_edge(ir: &Ir, op: FuncDataFlowEdgeOp) -> Result<()> {
    check_edge(ir, *op)?;
    let owner = dataflow::owning_op(ir, op.operand(ir));
    let fits = owner.is_some_and(|owner| owner.is::<CallOp>(ir) || Function::of(ir, owner).is_some());
    ensure!(fits, "the operand must be an argument of a function or a result of a call");
    Ok(())
}

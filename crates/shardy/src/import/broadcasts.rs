//! Turns a broadcast that repeats nothing into a reshape, as XLA does before it propagates.
//!
//! Shardings cross a broadcast only in the last rounds of propagation, and a reshape in the first. JAX writes such a
//! broadcast for each value that a scan stacks, so the difference decides how the stack is sharded.

use smalti_ir::{Builder, Ir, Op, Place, Result};
use smalti_stablehlo::stablehlo::{self as hlo, BroadcastInDimOp};

use crate::edit;

pub(crate) fn reshape_unit_broadcasts(ir: &mut Ir, module: Op) -> Result<()> {
    for op in edit::all::<BroadcastInDimOp>(ir, module) {
        if !only_adds_unit_dims(ir, op) {
            continue;
        }
        let input = op.operand(ir);
        let ty = op.results(ir)[0].ty(ir);
        let loc = op.loc(ir);
        let b = &mut Builder::at(ir, Place::Before(*op)).with_loc(loc);
        let reshape = hlo::ReshapeOp::builder(b, input).result_types(&[ty]).build()?;
        ir.set_discardable_attrs(reshape, op.discardable_attrs(ir));
        ir.replace(op, &[reshape.results(ir)[0]])?;
    }
    Ok(())
}

fn only_adds_unit_dims(ir: &Ir, op: BroadcastInDimOp) -> bool {
    let from = op.operand(ir).ty(ir);
    let to = op.results(ir)[0].ty(ir);
    let Some(count) = from.element_count(ir) else { return false };
    count > 0
        && to.element_count(ir) == Some(count)
        && from.element(ir) == to.element(ir)
        && op.broadcast_dimensions(ir).is_sorted()
}

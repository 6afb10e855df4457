//! Lifting the conversions of dot operands, and the casts after them, out of the loops in which they do not change.

use smalti_ir::{Ir, Op, Place, Result, Traits, effects};
use smalti_triton::ttg;

use crate::kind::Kind;
use crate::prepare::forbids_hoisting;
use crate::tensors::{earlier_ops, is_dot_operand, is_inside};

pub fn hoist_conversions(ir: &mut Ir, root: Op) -> Result<()> {
    let is_candidate = |op: &Op| {
        let is_cast = op.has(ir, Traits::ELEMENTWISE) && effects::is_pure(ir, *op);
        (is_cast || op.is::<ttg::ConvertLayoutOp>(ir)) && op.results(ir).iter().any(|&value| is_dot_operand(ir, value))
    };
    // In program order, a conversion has left the loop by the time the cast after it is looked at.
    let candidates: Vec<Op> = root.walk(ir).filter(is_candidate).collect();
    for op in candidates {
        while let Some(owner) = op.parent_op(ir).filter(|&owner| Kind::of(ir, owner).is_loop()) {
            if forbids_hoisting(ir, owner) || op.operands(ir).iter().any(|&value| is_inside(ir, value, owner)) {
                break;
            }
            ir.insert(op, Place::Before(start_of_prologue(ir, owner, op)))?;
        }
    }
    Ok(())
}

/// The first buffer of `loop_op` that comes after the operands of `user`, or the loop itself. A conversion that stands
/// before the buffers can have their memory.
fn start_of_prologue(ir: &Ir, loop_op: Op, user: Op) -> Op {
    let is_needed = |op: Op| user.operands(ir).iter().any(|value| value.defining_op(ir) == Some(op));
    let passed = earlier_ops(ir, loop_op).take_while(|&op| !is_needed(op) && op.regions(ir).is_empty());
    passed.filter(|op| op.is::<ttg::LocalAllocOp>(ir)).last().unwrap_or(loop_op)
}

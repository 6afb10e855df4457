//! Orders the computations of a block so that few values are alive at once.
//!
//! The lowering finishes one op for all elements before it starts the next, so whole tensors are alive between them.
//! Here each computation waits until an op that keeps its place needs it, and then follows its own operands, depth
//! first. An element thus goes all its way before the next one starts. LLVM's scheduler starts from this order.

use hashbrown::HashSet;
use smalti_ir::{Block, Ir, Op, Place, Result, limits};

use super::interleave::{intrinsic, is_matrix, only_computes};

pub fn sink_computations(ir: &mut Ir, block: Block) -> Result<()> {
    let mut waiting = HashSet::new();
    // All that has started to wait since the last barrier, in order.
    let mut stretch = Vec::new();
    for op in block.ops(ir).collect::<Vec<_>>() {
        if only_computes(ir, op) && !is_matrix(ir, op) {
            waiting.insert(op);
            stretch.push(op);
        } else if op.next(ir).is_none() || intrinsic(ir, op).contains("barrier") {
            // Nothing passes a barrier, since the phases of a loop are cut on purpose.
            stretch.retain(|root| waiting.contains(root) && root.users(ir).all(|user| !waiting.contains(&user)));
            for root in stretch.drain(..) {
                place(ir, root, op, &mut waiting)?;
            }
            debug_assert!(waiting.is_empty(), "each waiting op leads to a root");
        } else {
            place_operands(ir, op, op, &mut waiting)?;
        }
    }
    Ok(())
}

fn place_operands(ir: &mut Ir, op: Op, end: Op, waiting: &mut HashSet<Op>) -> Result<()> {
    for index in 0..op.operands(ir).len() {
        if let Some(producer) = op.operands(ir)[index].defining_op(ir).filter(|producer| waiting.contains(producer)) {
            limits::with_stack(|| place(ir, producer, end, waiting))?;
        }
    }
    Ok(())
}

/// Moves `op` before `end`, behind the waiting ops that it needs.
fn place(ir: &mut Ir, op: Op, end: Op, waiting: &mut HashSet<Op>) -> Result<()> {
    waiting.remove(&op);
    place_operands(ir, op, end, waiting)?;
    ir.insert(op, Place::Before(end))
}

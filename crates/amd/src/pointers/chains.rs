//! Collapsing a long chain of `tt.addptr`, as unrolling leaves it, into one step for each distinct offset.
//!
//! ```text
//! p + a + b + a + b + … + a + b    =>    p + 500 * a + 500 * b
//! ```
//!
//! LLVM's code generator takes quadratic time in the number of uses of one register. The products are of 64 bits, as
//! the addresses are, so the result is the same whatever wraps around.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_std::arith;
use smalti_triton::tt::{self, AddPtrOp};

use crate::analysis::alignment::has_hints;
use crate::edit::{before, resize};
use crate::tensors::{all, result};

/// Shorter chains cost LLVM nothing to speak of.
const LONG_CHAIN: usize = 64;

pub fn collapse_long_chains(ir: &mut Ir, root: Op) -> Result<()> {
    let is_last = |&op: &AddPtrOp| !is_inner(ir, op);
    let chains: Vec<Vec<AddPtrOp>> =
        all(ir, root).into_iter().filter(is_last).map(|last| chain_ending_in(ir, last)).collect();
    for chain in chains.iter().filter(|chain| chain.len() >= LONG_CHAIN) {
        collapse(ir, chain)?;
    }
    Ok(())
}

/// Whether only the next step of a chain, in the same block, sees the result of `op`.
fn is_inner(ir: &Ir, op: AddPtrOp) -> bool {
    let Some(next) = result(ir, op).single_use(ir).map(|used| used.op) else { return false };
    next.is::<AddPtrOp>(ir) && next.parent_block(ir) == op.parent_block(ir) && !has_hints(ir, *op)
}

/// The steps, from the first.
fn chain_ending_in(ir: &Ir, last: AddPtrOp) -> Vec<AddPtrOp> {
    let previous = |op: &AddPtrOp| op.ptr(ir).producer::<AddPtrOp>(ir).filter(|&previous| is_inner(ir, previous));
    let mut chain: Vec<AddPtrOp> = std::iter::successors(Some(last), previous).collect();
    chain.reverse();
    chain
}

fn collapse(ir: &mut Ir, chain: &[AddPtrOp]) -> Result<()> {
    // The last step stays as it is, with its hints.
    let Some((&last, inner)) = chain.split_last() else { return Ok(()) };
    let offsets: Vec<Value> = inner.iter().map(|op| op.offset(ir)).collect();
    let mut counts: HashMap<Value, i64> = HashMap::new();
    for &offset in &offsets {
        *counts.entry(offset).or_default() += 1;
    }

    let mut pointer = chain[0].ptr(ir);
    let b = &mut before(ir, last);
    for mut offset in offsets {
        let Some(count) = counts.remove(&offset) else { continue };
        if count > 1 {
            let wide = resize(b, offset, Type::I64)?;
            let ty = wide.ty(b);
            let factor = arith::constant_of(b, count, ty)?;
            offset = arith::muli(b, wide, factor)?;
        }
        pointer = tt::addptr(b, pointer, offset)?;
    }
    ir.set_operand(last, 0, pointer);
    for &op in inner.iter().rev() {
        ir.erase(op)?;
    }
    Ok(())
}

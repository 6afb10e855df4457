//! Whether a loop of several dots has registers to spare on RDNA, where a thread has 256.
//!
//! Such a loop, as in attention, holds its sums, the result of one dot for the next, and the operands that it does not
//! change. A tile that is loaded ahead and then spilled goes back to global memory, which is worse than loading it
//! late.

use hashbrown::HashSet;
use smalti_ir::{Ir, Op, Value};
use smalti_std::scf;

use crate::Arch;
use crate::tensors::{is_dot, is_inside, result, words_per_thread};

const REGISTERS: u32 = 256;

/// Whether `for_op` has so many registers in use that nothing should be loaded ahead.
pub fn is_full(ir: &Ir, for_op: scf::ForOp, arch: Arch) -> bool {
    let dots: Vec<Op> = for_op.children(ir).filter(|&op| is_dot(ir, op)).collect();
    if arch.is_cdna() || dots.len() < 2 {
        return false;
    }
    let words = |value: Value| words_per_thread(ir, value);
    let carried: u32 = for_op.results(ir).iter().map(|&value| words(value)).sum();
    let is_carried = |dot: Op| dot.users(ir).all(|user| user.is::<scf::YieldOp>(ir));
    let passed_on = dots.iter().filter(|&&dot| !is_carried(dot)).map(|&dot| words(result(ir, dot))).max();
    let operands = dots.iter().flat_map(|dot| &dot.operands(ir)[..2]).copied();
    let invariants: HashSet<Value> = operands.filter(|&operand| !is_inside(ir, operand, *for_op)).collect();
    carried + passed_on.unwrap_or(0) + invariants.into_iter().map(words).sum::<u32>() >= REGISTERS
}

//! Putting a barrier between any two accesses that could race.
//!
//! Each kind of race has a forward data-flow analysis, whose state is the set of accesses that may have happened since the
//! last barrier. An access that races with one of those gets a barrier before it, which empties the set:
//!
//! ```text
//! local_store a         {write a}
//! local_load b          {write a, read b}
//! barrier               {}                     added
//! local_load a          {read a}
//! ```
//!
//! Where paths join the sets are united, and a loop is visited until its set grows no more. A barrier that is added only
//! makes later sets smaller, so what was decided before stays right.

mod global;
mod shared;
mod widen;

use std::collections::BTreeSet;

pub use shared::{local_barrier, touches_lds};
use smalti_ir::{Block, Ir, Op, Result, limits};
pub use widen::ORDERS_GLOBAL;

use crate::analysis::writes::Provenance;
use crate::kind::Kind;
use crate::target::Workgroup;

/// Needs the offsets of [`allocate`](crate::lds::allocate).
pub fn insert_barriers(ir: &mut Ir, function: Op) -> Result<()> {
    let Some(body) = function.regions(ir)[0].entry(ir) else { return Ok(()) };
    let has_other_warps = Workgroup::around(ir, function)?.warps > 1;
    // A barrier for global memory also serves shared memory, so those come first.
    if has_other_warps {
        let mut provenance = Provenance::new();
        let mut step = |pending: &mut _, ir: &mut Ir, op| global::step(pending, ir, op, &mut provenance);
        through_block(&mut BTreeSet::new(), ir, body, &mut step)?;
    }
    through_block(&mut BTreeSet::new(), ir, body, &mut shared::step)?;
    if has_other_warps {
        through_block(&mut BTreeSet::new(), ir, body, &mut widen::step)?;
    }
    Ok(())
}

/// Takes the accesses since the last barrier past one op that is no loop or conditional, and adds a barrier if needed.
type Step<'a, T> = dyn FnMut(&mut BTreeSet<T>, &mut Ir, Op) -> Result<()> + 'a;

fn through_block<T: Ord + Copy>(
    pending: &mut BTreeSet<T>,
    ir: &mut Ir,
    block: Block,
    step: &mut Step<'_, T>,
) -> Result<()> {
    let ops: Vec<Op> = block.ops(ir).collect();
    for op in ops {
        limits::with_stack(|| through_op(pending, ir, op, step))?;
    }
    Ok(())
}

fn through_op<T: Ord + Copy>(pending: &mut BTreeSet<T>, ir: &mut Ir, op: Op, step: &mut Step<'_, T>) -> Result<()> {
    let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
    match Kind::of(ir, op) {
        Kind::If => {
            // Without an `else`, control may pass by with the set as it is.
            let before = if blocks.len() == 2 { std::mem::take(pending) } else { pending.clone() };
            for block in blocks {
                let mut inside = before.clone();
                through_block(&mut inside, ir, block, step)?;
                pending.extend(inside);
            }
            Ok(())
        }
        // `pending` collects the sets at the start of the loop and at the end of each block, wherever it may be left.
        Kind::For | Kind::While => loop {
            let old_size = pending.len();
            let mut inside = pending.clone();
            for &block in &blocks {
                through_block(&mut inside, ir, block, step)?;
                pending.extend(&inside);
            }
            if pending.len() == old_size {
                return Ok(());
            }
        },
        _ => step(pending, ir, op),
    }
}

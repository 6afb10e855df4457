//! Putting a barrier between any two accesses that could race.

mod global;
mod shared;
mod widen;

use std::collections::BTreeSet;

pub use shared::{local_barrier, touches_lds};
use smalti_ir::{Block, Ir, Op, Result, limits};
pub use widen::ORDERS_GLOBAL;

use crate::target::Workgroup;

/// Takes the accesses since the last barrier past one op that has no loop or branch, and adds a barrier before it if needed.
type Step<T> = fn(&mut BTreeSet<T>, &mut Ir, Op) -> Result<()>;

fn through_block<T: Ord + Copy>(pending: &mut BTreeSet<T>, ir: &mut Ir, block: Block, step: Step<T>) -> Result<()> {
    block
        .ops(ir)
        .collect::<Vec<_>>()
        .into_iter()
        .try_for_each(|op| limits::with_stack(|| through(pending, ir, op, step)))
}

fn through<T: Ord + Copy>(pending: &mut BTreeSet<T>, ir: &mut Ir, op: Op, step: Step<T>) -> Result<()> {
    let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
    match op.name(ir) {
        "scf.if" => {
            let before = if blocks.len() == 2 { std::mem::take(pending) } else { pending.clone() };
            for block in blocks {
                let mut inside = before.clone();
                through_block(&mut inside, ir, block, step)?;
                pending.extend(inside);
            }
            Ok(())
        }
        "scf.for" | "scf.while" => loop {
            let (known, mut inside) = (pending.len(), pending.clone());
            for &block in &blocks {
                through_block(&mut inside, ir, block, step)?;
                pending.extend(&inside);
            }
            if pending.len() == known {
                return Ok(());
            }
        },
        _ => step(pending, ir, op),
    }
}

/// Needs the offsets of [`allocate`](crate::lds::allocate).
pub fn insert_barriers(ir: &mut Ir, function: Op) -> Result<()> {
    let Some(body) = function.regions(ir)[0].entry(ir) else { return Ok(()) };
    let has_other_warps = Workgroup::around(ir, function)?.warps > 1;
    if has_other_warps {
        through_block(&mut BTreeSet::new(), ir, body, global::step)?;
    }
    through_block(&mut BTreeSet::new(), ir, body, shared::step)?;
    if has_other_warps {
        through_block(&mut BTreeSet::new(), ir, body, widen::step)?;
    }
    Ok(())
}

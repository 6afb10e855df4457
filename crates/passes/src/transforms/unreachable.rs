//! Erasing blocks that no path leads to.

use hashbrown::HashSet;
use smalti_ir::dominance::reverse_post_order;
use smalti_ir::{Block, Ir, Region, Result};

use crate::rewrite::Outcome;

/// Erases the unreachable blocks of `root` and of all regions in it.
pub fn erase_unreachable_blocks(ir: &mut Ir, root: Region) -> Result<Outcome> {
    let (mut pending, mut dead) = (vec![root], Vec::new());
    while let Some(region) = pending.pop() {
        let reachable: Option<HashSet<Block>> =
            region.single_block(ir).is_none().then(|| reverse_post_order(ir, region).into_iter().collect());
        for block in region.blocks(ir) {
            match reachable.as_ref().is_none_or(|reachable| reachable.contains(&block)) {
                true => pending.extend(block.ops(ir).flat_map(|op| op.regions(ir))),
                false => dead.push(block),
            }
        }
    }
    if !dead.is_empty() {
        ir.erase_all(&[], &dead)?;
    }
    Ok((!dead.is_empty()).into())
}

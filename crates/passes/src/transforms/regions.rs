//! Simplifying the blocks of regions.

use hashbrown::{HashMap, HashSet};
use smalti_ir::dominance::reverse_post_order;
use smalti_ir::interfaces::Branch;
use smalti_ir::{Block, Ir, Op, Region, Result, Use, Value};

use super::liveness::{Links, erase_dead};
use crate::equivalence::Correspondence;
use crate::flow::branch_links;
use crate::rewrite::Outcome;

/// `root` and the regions in it that have several blocks, outer ones first.
fn regions_with_branches(ir: &Ir, root: Region) -> Vec<Region> {
    let nested = root.walk(ir).flat_map(|op| op.regions(ir)).copied();
    std::iter::once(root).chain(nested).filter(|region| region.blocks(ir).nth(1).is_some()).collect()
}

fn for_each_with_branches(
    ir: &mut Ir,
    root: Region,
    change: fn(&mut Ir, Region) -> Result<Outcome>,
) -> Result<Outcome> {
    let mut changed = false;
    for region in regions_with_branches(ir, root) {
        changed |= ir.contains(region) && change(ir, region)? == Outcome::Changed;
    }
    Ok(changed.into())
}

/// Erases the unreachable blocks of `root` and of all regions in it.
#[doc(hidden)]
pub fn erase_unreachable_blocks(ir: &mut Ir, root: Region) -> Result<Outcome> {
    for_each_with_branches(ir, root, erase_own_unreachable_blocks)
}

pub(super) fn erase_own_unreachable_blocks(ir: &mut Ir, region: Region) -> Result<Outcome> {
    let reachable: HashSet<Block> = reverse_post_order(ir, region).into_iter().collect();
    let dead: Vec<Block> = region.blocks(ir).filter(|block| !reachable.contains(block)).collect();
    ir.erase_all(&[], &dead)?;
    Ok((!dead.is_empty()).into())
}

/// Erases unreachable blocks, dead ops and dead block arguments in `root`. With `merges_blocks` it also merges blocks
/// that are equal, and replaces arguments that always get one value.
#[doc(hidden)]
pub fn simplify_regions(ir: &mut Ir, root: Region, merges_blocks: bool) -> Result<Outcome> {
    let revision = ir.revision();
    _ = erase_unreachable_blocks(ir, root)?;
    if merges_blocks {
        while for_each_with_branches(ir, root, merge_equal_blocks)? == Outcome::Changed {}
        _ = for_each_with_branches(ir, root, replace_redundant_arguments)?;
    }
    let mut links = Links::default();
    links.add_branches(ir, root);
    _ = erase_dead(ir, root, &links)?;
    Ok((ir.revision() != revision).into())
}

fn ends(ir: &Ir, region: Region) -> impl Iterator<Item = Op> {
    region.blocks(ir).filter_map(|block| block.last_op(ir))
}

fn merge_equal_blocks(ir: &mut Ir, region: Region) -> Result<Outcome> {
    let is_self_contained = |block: &Block| {
        let values = block.arguments(ir).iter().chain(block.ops(ir).flat_map(|op| op.results(ir)));
        values.flat_map(|value| value.users(ir)).all(|user| block.ancestor_of(ir, user).is_some())
    };
    // Only blocks with the same successors and kinds of op are compared.
    let mut kept = HashMap::<_, Vec<Block>>::new();
    let mut replacements = HashMap::new();
    for block in region.blocks(ir).skip(1).filter(is_self_contained) {
        let alike =
            kept.entry((block.successors(ir), block.ops(ir).map(|op| op.op_name(ir)).collect::<Vec<_>>())).or_default();
        match alike.iter().find(|&&earlier| Correspondence::default().blocks(ir, earlier, block)) {
            Some(&earlier) => _ = replacements.insert(block, earlier),
            None => alike.push(block),
        }
    }
    drop(kept);
    let enters_merged = |end: &Op| end.successors(ir).iter().any(|block| replacements.contains_key(block));
    for end in ends(ir, region).filter(enters_merged).collect::<Vec<_>>() {
        let successors: Vec<Block> =
            end.successors(ir).iter().map(|block| *replacements.get(block).unwrap_or(block)).collect();
        ir.set_successors(end, &successors);
    }
    let merged: Vec<Block> = region.blocks(ir).filter(|block| replacements.contains_key(block)).collect();
    ir.erase_all(&[], &merged)?;
    Ok((!merged.is_empty()).into())
}

/// Replaces each block argument to which all branches hand the same value.
fn replace_redundant_arguments(ir: &mut Ir, region: Region) -> Result<Outcome> {
    if ends(ir, region).any(|end| !end.successors(ir).is_empty() && end.interface::<Branch>(ir).is_none()) {
        return Ok(Outcome::Unchanged);
    }
    let mut sources: HashMap<Value, Vec<Use>> = HashMap::new();
    for end in ends(ir, region) {
        for (source, argument) in (0..end.successors(ir).len()).flat_map(|index| branch_links(ir, end, index)) {
            sources.entry(argument).or_default().push(source);
        }
    }
    let revision = ir.revision();
    for argument in region.blocks(ir).flat_map(|block| block.arguments(ir)).copied().collect::<Vec<_>>() {
        let mut given = sources.get(&argument).into_iter().flatten().map(|source| source.op.operands(ir)[source.index]);
        if let Some(only) = given.next().filter(|&first| given.all(|other| other == first)) {
            ir.replace_all_uses(argument, only);
        }
    }
    Ok((ir.revision() != revision).into())
}

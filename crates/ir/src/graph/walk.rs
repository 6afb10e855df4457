//! Visiting nested ops. The walks follow the links, so they need no stack and nesting has no limit.
//!
//! Passes walk a whole program many times, so the steps work on bare indices, of which only the first is checked.

use super::{Ir, Op, Region, linked};

/// The first op in `block` or the blocks after it.
#[inline]
fn first_from(ir: &Ir, mut block: u32) -> Option<u32> {
    loop {
        let data = &ir.blocks[linked(block)?];
        if let Some(op) = linked(data.first_op) {
            return Some(op);
        }
        block = data.next;
    }
}

#[inline]
fn first_in(ir: &Ir, regions: &[Region]) -> Option<u32> {
    regions.iter().find_map(|region| first_from(ir, ir.regions[region.index].first_block))
}

#[inline]
fn first_child(ir: &Ir, op: u32) -> Option<u32> {
    first_in(ir, &ir.region_lists[ir.ops[op].regions])
}

/// Where a walk goes when it has finished with an op.
enum After {
    /// To the next op that has the same parent op.
    Sibling(u32),
    Parent(u32),
}

#[inline]
fn after(ir: &Ir, op: u32) -> Option<After> {
    let data = &ir.ops[op];
    if let Some(next) = linked(data.next) {
        return Some(After::Sibling(next));
    }
    let block = &ir.blocks[linked(data.parent)?];
    if let Some(next) = first_from(ir, block.next) {
        return Some(After::Sibling(next));
    }
    let parent = linked(ir.regions[linked(block.parent)?].parent)?;
    let regions = &ir.region_lists[ir.ops[parent].regions];
    let position = regions.iter().position(|region| region.index == block.parent)?;
    Some(first_in(ir, &regions[position + 1..]).map_or(After::Parent(parent), After::Sibling))
}

#[inline]
fn innermost_first(ir: &Ir, mut op: u32) -> u32 {
    while let Some(child) = first_child(ir, op) {
        op = child;
    }
    op
}

/// An op and all ops in it, each before those inside it.
#[derive(Clone)]
pub struct PreOrder<'a> {
    ir: &'a Ir,
    root: Op,
    last: Option<u32>,
    enters_last: bool,
}

impl PreOrder<'_> {
    /// Leaves out the ops inside the one that was returned last.
    pub fn skip_regions(&mut self) {
        self.enters_last = false;
    }

    /// The op after `last`, where that is not simply its neighbour.
    fn across_regions(&self, mut last: u32) -> Option<u32> {
        if self.enters_last
            && let Some(child) = first_child(self.ir, last)
        {
            return Some(child);
        }
        while last != self.root.index {
            match after(self.ir, last)? {
                After::Sibling(next) => return Some(next),
                After::Parent(parent) => last = parent,
            }
        }
        None
    }
}

impl Iterator for PreOrder<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        let next = match self.last {
            None => self.root.checked(ir),
            Some(last) => match linked(ir.ops[last].next) {
                Some(neighbour) if ir.ops[last].regions.len == 0 && last != self.root.index => neighbour,
                _ => self.across_regions(last)?,
            },
        };
        self.last = Some(next);
        self.enters_last = true;
        Some(ir.op_at(next))
    }
}

/// An op and all ops in it, each after those inside it.
#[derive(Clone)]
pub struct PostOrder<'a> {
    ir: &'a Ir,
    root: Op,
    next: Option<u32>,
}

impl PostOrder<'_> {
    /// The op after `last`, where that is not simply its neighbour.
    fn across_regions(&self, last: u32) -> Option<u32> {
        Some(match after(self.ir, last)? {
            After::Sibling(sibling) => innermost_first(self.ir, sibling),
            After::Parent(parent) => parent,
        })
    }
}

impl Iterator for PostOrder<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        let op = self.next.take()?;
        if op != self.root.index {
            self.next = match linked(ir.ops[op].next) {
                Some(neighbour) if ir.ops[neighbour].regions.len == 0 => Some(neighbour),
                _ => self.across_regions(op),
            };
        }
        Some(ir.op_at(op))
    }
}

impl Op {
    /// This op and all ops in it, each before those inside it. To change the IR on the way, collect them first.
    pub fn walk(self, ir: &Ir) -> PreOrder<'_> {
        PreOrder { ir, root: self, last: None, enters_last: true }
    }

    /// This op and all ops in it, each after those inside it.
    pub fn walk_post_order(self, ir: &Ir) -> PostOrder<'_> {
        PostOrder { ir, root: self, next: Some(innermost_first(ir, self.checked(ir))) }
    }

    /// The ops directly in this op's regions.
    pub fn children(self, ir: &Ir) -> impl DoubleEndedIterator<Item = Op> {
        self.regions(ir).iter().flat_map(|region| region.ops(ir))
    }
}

impl Region {
    /// All ops in this region at any depth, each before those inside it.
    pub fn walk(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.ops(ir).flat_map(|op| op.walk(ir))
    }
}

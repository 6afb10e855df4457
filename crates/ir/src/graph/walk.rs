//! Visiting nested ops. The walks follow the links, so they need no stack and nesting has no limit.

use super::{Block, Ir, NIL, Op, Region};

/// The first op in `block` or the blocks after it.
fn first_from(ir: &Ir, block: Option<Block>) -> Option<Op> {
    std::iter::successors(block, |block| block.next(ir)).find_map(|block| block.first_op(ir))
}

fn first_in(ir: &Ir, regions: &[Region]) -> Option<Op> {
    regions.iter().find_map(|region| first_from(ir, region.entry(ir)))
}

/// The next op that has the same parent op.
fn next_sibling(ir: &Ir, op: Op) -> Option<Op> {
    op.next(ir).or_else(|| {
        let block = op.parent_block(ir)?;
        first_from(ir, block.next(ir)).or_else(|| {
            let region = block.parent_region(ir)?;
            let regions = region.parent_op(ir)?.regions(ir);
            first_in(ir, &regions[regions.iter().position(|&other| other == region)? + 1..])
        })
    })
}

fn innermost_first(ir: &Ir, mut op: Op) -> Op {
    while let Some(child) = first_in(ir, op.regions(ir)) {
        op = child;
    }
    op
}

/// An op and all ops in it, each before those inside it.
#[derive(Clone)]
pub struct PreOrder<'a> {
    ir: &'a Ir,
    root: Op,
    last: Option<Op>,
    enters_last: bool,
}

impl PreOrder<'_> {
    /// Leaves out the ops inside the one that was returned last.
    pub fn skip_regions(&mut self) {
        self.enters_last = false;
    }

    /// The op after `last`, where that is not simply its neighbour.
    fn across_regions(&self, last: Op) -> Option<Op> {
        let ir = self.ir;
        self.enters_last.then(|| first_in(ir, last.regions(ir))).flatten().or_else(|| {
            let outward = std::iter::successors(Some(last), |op| op.parent_op(ir));
            outward.take_while(|&op| op != self.root).find_map(|op| next_sibling(ir, op))
        })
    }
}

impl Iterator for PreOrder<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let next = match self.last.map(|last| (last, last.data(self.ir))) {
            None => self.root,
            Some((last, data)) if data.regions.len == 0 && data.next != NIL && last != self.root => {
                self.ir.op_at(data.next)
            }
            Some((last, _)) => self.across_regions(last)?,
        };
        (self.last, self.enters_last) = (Some(next), true);
        Some(next)
    }
}

/// An op and all ops in it, each after those inside it.
#[derive(Clone)]
pub struct PostOrder<'a> {
    ir: &'a Ir,
    root: Op,
    next: Option<Op>,
}

impl Iterator for PostOrder<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        let op = self.next.take()?;
        self.next = match op.next(ir) {
            _ if op == self.root => None,
            Some(next) if next.data(ir).regions.len == 0 => Some(next),
            _ => next_sibling(ir, op).map(|next| innermost_first(ir, next)).or_else(|| op.parent_op(ir)),
        };
        Some(op)
    }
}

impl Op {
    /// This op and all ops in it, each before those inside it. To change the IR on the way, collect them first.
    pub fn walk(self, ir: &Ir) -> PreOrder<'_> {
        PreOrder { ir, root: self, last: None, enters_last: true }
    }

    /// This op and all ops in it, each after those inside it.
    pub fn walk_post_order(self, ir: &Ir) -> PostOrder<'_> {
        PostOrder { ir, root: self, next: Some(innermost_first(ir, self)) }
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

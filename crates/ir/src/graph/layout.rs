//! The order of ops in blocks and of blocks in regions.

use super::{Block, Change, Ir, NIL, Op, Region, Value, linked};
use crate::{Result, ensure, error};

/// The distance between the order numbers of ops that were appended.
const STRIDE: u64 = 1 << 24;

/// A place for an op.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    /// Directly before this op.
    Before(Op),
    /// Directly after this op.
    After(Op),
    /// First in this block.
    Start(Block),
    /// Last in this block.
    End(Block),
}

impl Place {
    /// The first place at which `value` is defined.
    pub fn after_value(ir: &Ir, value: Value) -> Place {
        match value.definition(ir) {
            super::Definition::Result(op, _) => Place::After(op),
            super::Definition::Argument(block, _) => Place::Start(block),
        }
    }

    /// The block, and the op that would follow.
    #[inline(always)]
    pub fn resolve(self, ir: &Ir) -> Result<(Block, Option<Op>)> {
        match self {
            Self::Before(op) | Self::After(op) => {
                ir.check(&[op])?;
                let block = op.parent_block(ir).ok_or_else(|| error!("'{}' is in no block", op.name(ir)))?;
                Ok((block, if self == Self::Before(op) { Some(op) } else { op.next(ir) }))
            }
            Self::Start(block) | Self::End(block) => {
                ir.check(&[block])?;
                Ok((block, if self == Self::Start(block) { block.first_op(ir) } else { None }))
            }
        }
    }
}

impl Ir {
    /// Puts `op` at `place`, taking it out of the block that it is in.
    #[inline]
    pub fn insert(&mut self, op: impl Into<Op>, place: Place) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        let (block, next) = place.resolve(self)?;
        if next == Some(op) {
            return Ok(());
        }
        let holds_place = |op: Op| block.parent_op(self).is_some_and(|parent| op.is_ancestor_of(self, parent));
        ensure!(op.regions(self).is_empty() || !holds_place(op), "'{}' cannot be put inside itself", op.name(self));
        self.unlink_op(op.index);
        self.link_op(op.index, block.index, next.map_or(NIL, |next| next.index));
        Ok(())
    }

    /// Takes `op` out of its block. It keeps its operands and uses.
    #[track_caller]
    pub fn detach(&mut self, op: impl Into<Op>) {
        self.unlink_op(op.into().checked(self));
    }

    #[inline(always)]
    pub(super) fn link_op(&mut self, op: u32, block: u32, next: u32) {
        let prev = match linked(next) {
            Some(next) => std::mem::replace(&mut self.ops[next].prev, op),
            None => std::mem::replace(&mut self.blocks[block].last_op, op),
        };
        match linked(prev) {
            Some(prev) => self.ops[prev].next = op,
            None => self.blocks[block].first_op = op,
        }
        let data = &mut self.ops[op];
        (data.parent, data.prev, data.next) = (block, prev, next);
        if next == NIL {
            self.ops[op].order = linked(prev).map_or(0, |prev| self.ops[prev].order) + STRIDE;
        } else {
            self.assign_order(op);
        }
        self.record(|ir| Change::Inserted(ir.op_at(op)));
    }

    #[inline]
    pub(super) fn unlink_op(&mut self, op: u32) {
        let data = &mut self.ops[op];
        let block = data.parent;
        let prev = data.prev;
        let next = data.next;
        if block == NIL {
            return;
        }
        (data.parent, data.prev, data.next) = (NIL, NIL, NIL);
        self.revision += 1;
        match linked(prev) {
            Some(prev) => self.ops[prev].next = next,
            None => self.blocks[block].first_op = next,
        }
        match linked(next) {
            Some(next) => self.ops[next].prev = prev,
            None => self.blocks[block].last_op = prev,
        }
    }

    /// Numbers a newly linked op. Where there is no gap, it spreads out the shortest run of followers whose
    /// numbers span more than the square of its length, which costs O(log n) per insertion over time.
    fn assign_order(&mut self, op: u32) {
        let low = linked(self.ops[op].prev).map_or(0, |prev| self.ops[prev].order);
        let mut parts = 2;
        let mut end = self.ops[op].next;
        while end != NIL && self.ops[end].order - low < parts * (parts - 1) {
            (parts, end) = (parts + 1, self.ops[end].next);
        }
        let step = linked(end).map_or(STRIDE, |end| (self.ops[end].order - low) / parts);
        let mut current = op;
        let mut order = low;
        while current != end {
            order += step;
            self.ops[current].order = order;
            current = self.ops[current].next;
        }
    }

    /// Puts `block` into `region`, before the block `before` or at the end, taking it out of the region that it is in.
    pub fn insert_block(&mut self, block: Block, region: Region, before: Option<Block>) -> Result<()> {
        self.check(&[block])?;
        self.check(&[region])?;
        self.check(before.as_slice())?;
        ensure!(before.is_none_or(|next| next.parent_region(self) == Some(region)), "that block is in another region");
        let holds_region = region.parent_op(self).is_some_and(|op| block.ancestor_of(self, op).is_some());
        ensure!(!holds_region, "a block cannot be put inside itself");
        if before != Some(block) {
            self.unlink_block(block.index);
            self.link_block(block.index, region.index, before.map_or(NIL, |next| next.index));
        }
        Ok(())
    }

    pub(super) fn link_block(&mut self, block: u32, region: u32, next: u32) {
        self.revision += 1;
        let prev = match linked(next) {
            Some(next) => std::mem::replace(&mut self.blocks[next].prev, block),
            None => std::mem::replace(&mut self.regions[region].last_block, block),
        };
        match linked(prev) {
            Some(prev) => self.blocks[prev].next = block,
            None => self.regions[region].first_block = block,
        }
        let data = &mut self.blocks[block];
        (data.parent, data.prev, data.next) = (region, prev, next);
    }

    pub(super) fn unlink_block(&mut self, block: u32) {
        let data = &mut self.blocks[block];
        let region = data.parent;
        let prev = data.prev;
        let next = data.next;
        if region == NIL {
            return;
        }
        (data.parent, data.prev, data.next) = (NIL, NIL, NIL);
        self.revision += 1;
        match linked(prev) {
            Some(prev) => self.blocks[prev].next = next,
            None => self.regions[region].first_block = next,
        }
        match linked(next) {
            Some(next) => self.blocks[next].prev = prev,
            None => self.regions[region].last_block = prev,
        }
    }

    /// Moves all blocks of `from` into `to`, before the block `before` or at the end.
    pub fn move_blocks(&mut self, from: Region, to: Region, before: Option<Block>) -> Result<()> {
        self.check(&[from, to])?;
        ensure!(!from.is_ancestor_of(self, to), "a region cannot be moved into itself");
        while let Some(block) = from.entry(self) {
            self.insert_block(block, to, before)?;
        }
        Ok(())
    }

    /// Moves `op` and all that follows it into a new block, directly after the one that it was in.
    pub fn split_block_before(&mut self, op: impl Into<Op>) -> Result<Block> {
        let (old, first) = Place::Before(op.into()).resolve(self)?;
        let new = self.create_block();
        if let Some(region) = old.parent_region(self) {
            self.link_block(new.index, region.index, self.blocks[old.index].next);
        }
        self.relink_ops(first, new, None);
        Ok(new)
    }

    /// Moves the ops of `block` to `place`, replaces its arguments by `arguments`, and erases it.
    pub fn inline_block(&mut self, block: Block, place: Place, arguments: &[Value]) -> Result<()> {
        self.check(&[block])?;
        self.check(arguments)?;
        let (target, next) = place.resolve(self)?;
        let is_inside = target.parent_op(self).is_some_and(|op| block.ancestor_of(self, op).is_some());
        ensure!(target != block && !is_inside, "a block cannot be inlined into itself");
        ensure!(block.branch_count(self) == 0, "a block that is branched to cannot be inlined");
        let old = block.arguments(self).to_vec();
        ensure!(old.len() == arguments.len(), "the block takes {} arguments, not {}", old.len(), arguments.len());
        let is_own = |value: &Value| value.defining_op(self).is_none() && value.parent_block(self) == Some(block);
        ensure!(!arguments.iter().any(is_own), "a block's arguments cannot replace themselves");
        for (old, &new) in old.into_iter().zip(arguments) {
            self.replace_all_uses(old, new);
        }
        self.relink_ops(block.first_op(self), target, next);
        self.erase_block(block)
    }

    /// Moves `first` and its followers before `next` in another block.
    fn relink_ops(&mut self, mut first: Option<Op>, block: Block, next: Option<Op>) {
        while let Some(op) = first {
            first = op.next(self);
            self.unlink_op(op.index);
            self.link_op(op.index, block.index, next.map_or(NIL, |next| next.index));
        }
    }
}

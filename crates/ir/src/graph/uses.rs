//! Values and their use-lists. A new use goes to the head of the list, as in MLIR, whose passes and
//! bytecode depend on that order.

use super::{Block, Change, Ir, NIL, Op, OpView, Region, Span, UseLink, Value, linked};
use crate::{Loc, Result, Type, ensure};

/// What defines a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    /// The result of an op, at this position.
    Result(Op, usize),
    /// The argument of a block, at this position.
    Argument(Block, usize),
}

/// One use of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Use {
    /// The op that uses it.
    pub op: Op,
    /// The position among that op's operands.
    pub index: usize,
}

/// The uses of a value, the newest first.
#[derive(Clone)]
pub struct Uses<'a> {
    ir: &'a Ir,
    slot: u32,
}

impl Iterator for Uses<'_> {
    type Item = Use;

    #[inline]
    fn next(&mut self) -> Option<Use> {
        let slot = linked(self.slot)?;
        self.slot = self.ir.links[slot as usize].next;
        Some(self.ir.use_at(slot))
    }
}

impl Value {
    /// The type.
    #[inline]
    pub fn ty(self, ir: &Ir) -> Type {
        self.data(ir).ty
    }

    /// What defines the value.
    #[inline]
    pub fn definition(self, ir: &Ir) -> Definition {
        let data = self.data(ir);
        match data.argument_loc {
            Some(_) => Definition::Argument(ir.block_at(data.owner), data.position as usize),
            None => Definition::Result(ir.op_at(data.owner), data.position as usize),
        }
    }

    /// The position among the results of its op, or the arguments of its block.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        self.data(ir).position as usize
    }

    /// The op whose result this is.
    #[inline]
    pub fn defining_op(self, ir: &Ir) -> Option<Op> {
        let data = self.data(ir);
        data.argument_loc.is_none().then(|| ir.op_at(data.owner))
    }

    /// The op whose result this is, if it is a `V`.
    #[inline]
    pub fn producer<V: OpView>(self, ir: &Ir) -> Option<V> {
        self.defining_op(ir)?.cast(ir)
    }

    /// The block in which the value is defined.
    #[inline]
    pub fn parent_block(self, ir: &Ir) -> Option<Block> {
        match self.definition(ir) {
            Definition::Result(op, _) => op.parent_block(ir),
            Definition::Argument(block, _) => Some(block),
        }
    }

    /// The region in which the value is defined.
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.parent_block(ir)?.parent_region(ir)
    }

    /// The location of the argument, or of the op whose result this is.
    pub fn loc(self, ir: &Ir) -> Loc {
        let data = self.data(ir);
        data.argument_loc.unwrap_or_else(|| ir.ops[data.owner].loc)
    }

    /// The uses, the newest first.
    #[inline]
    pub fn uses(self, ir: &Ir) -> Uses<'_> {
        Uses { ir, slot: self.data(ir).first_use }
    }

    /// The op of each use.
    #[inline]
    pub fn users(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        self.uses(ir).map(|used| used.op)
    }

    /// Whether nothing uses the value.
    #[inline]
    pub fn is_unused(self, ir: &Ir) -> bool {
        self.data(ir).first_use == NIL
    }

    /// The only use, if there is exactly one.
    #[inline]
    pub fn single_use(self, ir: &Ir) -> Option<Use> {
        let mut uses = self.uses(ir);
        uses.next().filter(|_| uses.slot == NIL)
    }
}

impl Op {
    /// Whether each operand is an argument of this op's block, or a result of an earlier op in it.
    #[inline]
    pub(crate) fn uses_only_earlier_values(self, ir: &Ir) -> bool {
        let user = self.data(ir);
        let is_earlier = |operand: &Value| {
            let value = &ir.values[operand.index];
            if value.argument_loc.is_some() {
                return value.owner == user.parent;
            }
            let producer = &ir.ops[value.owner];
            producer.parent == user.parent && producer.order < user.order
        };
        user.parent != NIL && ir.operands[user.operands].iter().all(is_earlier)
    }
}

impl Ir {
    #[inline]
    fn use_at(&self, slot: u32) -> Use {
        let op = self.links[slot as usize].op;
        Use { op: self.op_at(op), index: (slot - self.ops[op].operands.start) as usize }
    }

    #[inline(always)]
    fn link_use(&mut self, slot: u32, op: u32) {
        let value = self.operands.items[slot as usize].index;
        let next = std::mem::replace(&mut self.values[value].first_use, slot);
        self.links[slot as usize] = UseLink { op, prev: NIL, next };
        if next != NIL {
            self.links[next as usize].prev = slot;
        }
    }

    #[inline]
    fn unlink_use(&mut self, slot: u32) {
        let UseLink { prev, next, .. } = self.links[slot as usize];
        match linked(prev) {
            Some(prev) => self.links[prev as usize].next = next,
            None => self.values[self.operands.items[slot as usize].index].first_use = next,
        }
        if next != NIL {
            self.links[next as usize].prev = prev;
        }
    }

    fn redirect_use(&mut self, slot: u32, value: Value) {
        let op = self.links[slot as usize].op;
        self.unlink_use(slot);
        self.operands.items[slot as usize] = value;
        self.link_use(slot, op);
        self.record(|ir| Change::Modified(ir.op_at(op)));
    }

    /// Gives operands to an op that has none.
    #[inline(always)]
    pub(super) fn attach_operands(&mut self, op: u32, operands: &[Value]) {
        let span = self.operands.alloc(operands);
        self.link_operands(op, span);
    }

    /// The same for a list that is in the pool already.
    #[inline(always)]
    pub(super) fn link_operands(&mut self, op: u32, span: Span) {
        if self.links.len() < self.operands.items.len() {
            self.links.resize(self.operands.items.len() + 1024, UseLink { op: NIL, prev: NIL, next: NIL });
        }
        self.ops[op].operands = span;
        for slot in span.range() {
            self.link_use(slot as u32, op);
        }
    }

    pub(super) fn detach_operands(&mut self, op: u32) {
        let span = std::mem::take(&mut self.ops[op].operands);
        for slot in span.range() {
            self.unlink_use(slot as u32);
        }
        self.operands.free(span);
    }

    /// Makes `value` the operand at `index`. The use becomes its newest, even if it was that operand before.
    ///
    /// # Panics
    /// If the op has no such operand.
    #[track_caller]
    pub fn set_operand(&mut self, op: impl Into<Op>, index: usize, value: Value) {
        let span = op.into().data(self).operands;
        value.checked(self);
        assert!(index < span.len as usize, "the op has {} operands, so none at index {index}", span.len);
        self.redirect_use(span.start + index as u32, value);
    }

    /// Replaces all operands. Segment sizes stay as they are; [`set_group`](Self::set_group) keeps them right.
    #[track_caller]
    pub fn set_operands(&mut self, op: impl Into<Op>, operands: &[Value]) {
        let op: Op = op.into();
        let index = op.checked(self);
        for value in operands.iter() {
            value.checked(self);
        }
        self.detach_operands(index);
        self.attach_operands(index, operands);
        self.record(|_| Change::Modified(op));
    }

    /// Makes every use of `old` a use of `new`. They arrive in reverse order, ahead of its other uses.
    #[track_caller]
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        self.replace_uses_if(old, new, |_, _| true);
    }

    /// Like [`replace_all_uses`](Self::replace_all_uses), but `except` keeps `old`.
    #[track_caller]
    pub fn replace_all_uses_except(&mut self, old: Value, new: Value, except: impl Into<Op>) {
        let except = except.into();
        self.replace_uses_if(old, new, |_, used| used.op != except);
    }

    /// Like [`replace_all_uses`](Self::replace_all_uses), for the uses that `chosen` accepts.
    #[track_caller]
    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut chosen: impl FnMut(&Ir, Use) -> bool) {
        new.checked(self);
        let mut next = old.data(self).first_use;
        while let Some(slot) = linked(next).filter(|_| old != new) {
            next = self.links[slot as usize].next;
            if chosen(self, self.use_at(slot)) {
                self.redirect_use(slot, new);
            }
        }
    }

    /// Reorders the uses of `value`: the one at position `i` moves to position `order[i]`.
    ///
    /// Fails unless `order` is a permutation of the positions.
    #[doc(hidden)]
    pub fn shuffle_uses(&mut self, value: Value, order: &[usize]) -> Result<()> {
        self.check(&[value])?;
        let slots =
            std::iter::successors(linked(value.data(self).first_use), |&slot| linked(self.links[slot as usize].next));
        let count = slots.clone().count();
        ensure!(order.len() == count, "the value has {count} uses, but the order has {} entries", order.len());
        let mut sorted = vec![NIL; count];
        for (slot, &position) in slots.zip(order) {
            ensure!(sorted.get(position) == Some(&NIL), "the order of the uses is not a permutation");
            sorted[position] = slot;
        }
        self.values[value.index].first_use = NIL;
        for &slot in sorted.iter().rev() {
            self.link_use(slot, self.links[slot as usize].op);
        }
        Ok(())
    }
}

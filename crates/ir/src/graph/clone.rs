//! Copying ops and regions.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Block, Ir, NIL, Op, OpData, Region, Value};
use crate::{Attr, Loc, Result, Types, ensure};

/// What stands for which value and block in a copy.
#[derive(Clone, Default, Debug)]
pub struct Mapping {
    values: HashMap<Value, Value>,
    blocks: HashMap<Block, Block>,
}

impl Mapping {
    /// A mapping in which everything stands for itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes copies use `new` where the original uses `old`.
    pub fn map(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    /// Maps values pairwise.
    pub fn map_all(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// What stands for `value`, if it is mapped.
    pub fn get(&self, value: Value) -> Option<Value> {
        self.values.get(&value).copied()
    }

    /// What stands for `value`: itself, unless it is mapped.
    pub fn value(&self, value: Value) -> Value {
        self.get(value).unwrap_or(value)
    }

    /// What stands for `block`: itself, unless it was copied.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Forgets everything, and keeps the memory.
    pub fn clear(&mut self) {
        self.values.clear();
        self.blocks.clear();
    }
}

impl Ir {
    /// Copies `op` and everything in it. The copy is in no block.
    #[track_caller]
    pub fn clone_op(&mut self, op: impl Into<Op>) -> Op {
        self.clone_op_with(op, &mut Mapping::new())
    }

    /// Like [`clone_op`](Self::clone_op), with operands replaced through `mapping`, which learns what was copied.
    #[track_caller]
    pub fn clone_op_with(&mut self, op: impl Into<Op>, mapping: &mut Mapping) -> Op {
        let op: Op = op.into();
        let copy = self.copy_shell(op);
        self.copy_links(op, copy, mapping);
        if !op.regions(self).is_empty() {
            let regions = op.regions(self).iter().copied().zip(copy.regions(self).iter().copied()).collect();
            self.copy_regions(regions, mapping);
        }
        mapping.map_all(op.results(self), copy.results(self));
        copy
    }

    /// Puts a copy of `op`, without its regions and successors, into `block` before `next` or at the end. The copy has
    /// the location `loc`, and what `map` gives for each operand.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn insert_copy(
        &mut self,
        op: Op,
        loc: Loc,
        map: impl Fn(Value) -> Value,
        block: Block,
        next: Option<Op>,
    ) -> Op {
        let block = block.checked(self);
        assert!(next.is_none_or(|next| next.data(self).parent == block), "the next op is in another block");
        let &OpData { operands, results, properties, attributes, .. } = op.data(self);
        let copy = self.alloc_op(op.op_name(self), loc, &[], attributes);
        self.ops[copy].properties = self.properties.duplicate(properties);

        // Each list starts as a duplicate of the original's, and is then overwritten in place.
        let operands = self.operands.duplicate(operands);
        for slot in operands.range() {
            let value = map(self.operands.items[slot]);
            value.checked(self);
            self.operands.items[slot] = value;
        }
        self.link_operands(copy, operands);

        let results = self.results.duplicate(results);
        for (position, slot) in results.range().enumerate() {
            let ty = self.values[self.results.items[slot].index].ty;
            self.results.items[slot] = self.alloc_value(ty, copy, position, None);
        }
        self.ops[copy].results = results;

        self.link_op(copy, block, next.map_or(NIL, |next| next.index));
        self.op_at(copy)
    }

    /// Copies the blocks of `from` to the end of `to`.
    pub fn clone_region_into(&mut self, from: Region, to: Region, mapping: &mut Mapping) -> Result<()> {
        self.check(&[from, to])?;
        ensure!(!from.is_ancestor_of(self, to), "a region cannot be copied into itself");
        self.copy_regions(vec![(from, to)], mapping);
        Ok(())
    }

    /// The op without operands and successors, and with empty regions.
    #[track_caller]
    fn copy_shell(&mut self, op: Op) -> Op {
        let properties: SmallVec<[Option<Attr>; 8]> = op.properties(self).into();
        let types: Types = op.result_types(self).collect();
        let regions: SmallVec<[Region; 2]> = (0..op.regions(self).len()).map(|_| self.create_region()).collect();
        let copy = self.alloc_op(op.op_name(self), op.loc(self), &properties, op.discardable_attrs(self));
        if let Some(origin) = op.origin(self) {
            self.set_origin(self.op_at(copy), origin);
        }
        self.attach_results(copy, &types);
        self.attach_regions(copy, &regions);
        self.op_at(copy)
    }

    #[track_caller]
    fn copy_links(&mut self, op: Op, copy: Op, mapping: &Mapping) {
        let operands: SmallVec<[Value; 4]> = op.operands(self).iter().map(|&value| mapping.value(value)).collect();
        let successors: SmallVec<[Block; 2]> = op.successors(self).iter().map(|&block| mapping.block(block)).collect();
        for value in &operands {
            value.checked(self);
        }
        for block in &successors {
            block.checked(self);
        }
        self.attach_operands(copy.index, &operands);
        self.attach_successors(copy.index, &successors);
    }

    /// Operands are linked only once all values of a region exist, since a use may come first, and in program
    /// order, so that the copy's use-lists are those that parsing it would give.
    fn copy_regions(&mut self, regions: Vec<(Region, Region)>, mapping: &mut Mapping) {
        enum Task {
            Fill(Region, Region),
            Link(Op, Op),
        }
        let mut tasks: Vec<Task> = regions.into_iter().rev().map(|(from, to)| Task::Fill(from, to)).collect();
        while let Some(task) = tasks.pop() {
            let first_new = tasks.len();
            match task {
                Task::Fill(from, to) => {
                    self.copy_shells(from, to, mapping, |op, copy| tasks.push(Task::Link(op, copy)))
                }
                Task::Link(op, copy) => {
                    self.copy_links(op, copy, mapping);
                    tasks.extend(
                        op.regions(self).iter().zip(copy.regions(self)).map(|(&from, &to)| Task::Fill(from, to)),
                    );
                }
            }
            tasks[first_new..].reverse();
        }
    }

    fn copy_shells(&mut self, from: Region, to: Region, mapping: &mut Mapping, mut copied: impl FnMut(Op, Op)) {
        let mut next_block = from.entry(self);
        while let Some(block) = next_block {
            next_block = block.next(self);
            let new_block = self.create_block();
            self.link_block(new_block.index, to.index, NIL);
            mapping.blocks.insert(block, new_block);
            for argument in block.arguments(self).to_vec() {
                mapping.map(argument, self.add_argument(new_block, argument.ty(self), argument.loc(self)));
            }
            let mut next_op = block.first_op(self);
            while let Some(op) = next_op {
                next_op = op.next(self);
                let copy = self.copy_shell(op);
                self.link_op(copy.index, new_block.index, NIL);
                mapping.map_all(op.results(self), copy.results(self));
                copied(op, copy);
            }
        }
    }
}

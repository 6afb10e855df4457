//! Erasing. What is still used from outside is refused, so no link ever dangles.

use hashbrown::{HashMap, HashSet};

use super::{Block, Change, Ir, Op, Region, Value};
use crate::{Result, ensure, error};

/// Everything inside some ops and blocks.
#[derive(Default)]
struct Contents {
    ops: Vec<Op>,
    blocks: Vec<Block>,
}

impl Contents {
    fn of(ir: &Ir, ops: &[Op], blocks: &[Block]) -> Self {
        let mut contents = Self { ops: ops.to_vec(), blocks: blocks.to_vec() };
        let mut next_op = 0;
        let mut next_block = 0;
        loop {
            if let Some(&op) = contents.ops.get(next_op) {
                contents.blocks.extend(op.regions(ir).iter().flat_map(|region| region.blocks(ir)));
                next_op += 1;
            } else if let Some(&block) = contents.blocks.get(next_block) {
                contents.ops.extend(block.ops(ir));
                next_block += 1;
            } else {
                return contents;
            }
        }
    }

    fn check_unused_outside(&self, ir: &Ir) -> Result<()> {
        let inside: HashSet<Op> = self.ops.iter().copied().collect();
        ensure!(inside.len() == self.ops.len(), "an op cannot be erased twice");
        let results = self.ops.iter().flat_map(|op| op.results(ir));
        let values = results.chain(self.blocks.iter().flat_map(|block| block.arguments(ir)));
        if let Some(user) = values.flat_map(|value| value.users(ir)).find(|user| !inside.contains(user)) {
            return Err(still_used(ir, user));
        }
        let mut branches: HashMap<Block, usize> = HashMap::new();
        for &target in self.ops.iter().flat_map(|op| op.successors(ir)) {
            *branches.entry(target).or_default() += 1;
        }
        let only_inner = |block: &Block| block.branch_count(ir) == branches.get(block).copied().unwrap_or(0);
        ensure!(self.blocks.iter().all(only_inner), "a block that is still branched to cannot be erased");
        let distinct_blocks: HashSet<Block> = self.blocks.iter().copied().collect();
        ensure!(distinct_blocks.len() == self.blocks.len(), "a block cannot be erased twice");
        Ok(())
    }
}

fn still_used(ir: &Ir, user: Op) -> crate::Error {
    error!("cannot erase a value that '{}' still uses", user.name(ir)).at(user.position(ir))
}

impl Ir {
    /// Erases `op` and everything in it. Fails, and changes nothing, if something outside still uses any of it.
    pub fn erase(&mut self, op: impl Into<Op>) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        if !(op.regions(self).is_empty() && op.is_unused(self)) {
            return self.erase_all(&[op], &[]);
        }
        self.release_op(op);
        self.unlink_op(op.index);
        self.free_op(op);
        Ok(())
    }

    /// Erases `block` and everything in it, as [`erase`](Self::erase) does an op.
    pub fn erase_block(&mut self, block: Block) -> Result<()> {
        self.erase_all(&[], &[block])
    }

    /// Erases every block of `region`.
    pub fn clear_region(&mut self, region: Region) -> Result<()> {
        self.check(&[region])?;
        let blocks: Vec<Block> = region.blocks(self).collect();
        self.erase_all(&[], &blocks)
    }

    /// Erases a region that no op holds.
    pub fn erase_region(&mut self, region: Region) -> Result<()> {
        self.check(&[region])?;
        ensure!(region.parent_op(self).is_none(), "a region cannot be erased from its op");
        self.clear_region(region)?;
        self.regions.free(region.index);
        Ok(())
    }

    /// Erases ops and blocks that may use each other. None may lie inside another.
    #[doc(hidden)]
    pub fn erase_all(&mut self, ops: &[Op], blocks: &[Block]) -> Result<()> {
        self.check(ops)?;
        self.check(blocks)?;
        let contents = Contents::of(self, ops, blocks);
        contents.check_unused_outside(self)?;
        for op in ops.iter() {
            self.unlink_op(op.index);
        }
        for block in blocks.iter() {
            self.unlink_block(block.index);
        }
        for &op in contents.ops.iter() {
            self.release_op(op);
        }
        for &op in contents.ops.iter() {
            self.free_op(op);
        }
        for block in contents.blocks {
            for argument in std::mem::take(&mut self.blocks[block.index].arguments) {
                self.values.free(argument.index);
            }
            self.blocks.free(block.index);
        }
        Ok(())
    }

    /// Makes the users of `op` use `values` instead, and erases it.
    pub fn replace(&mut self, op: impl Into<Op>, values: &[Value]) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        self.check(values)?;
        let count = op.results(self).len();
        ensure!(
            count == values.len(),
            "'{}' has {count} results, but {} values replace them",
            op.name(self),
            values.len()
        );
        let is_own = |value: &Value| match value.defining_op(self) {
            Some(owner) => owner == op || !op.regions(self).is_empty() && op.is_ancestor_of(self, owner),
            None => value
                .parent_block(self)
                .and_then(|block| block.parent_op(self))
                .is_some_and(|owner| op.is_ancestor_of(self, owner)),
        };
        ensure!(!values.iter().any(is_own), "'{}' cannot be replaced by values that it defines", op.name(self));
        for (index, &new) in values.iter().enumerate() {
            self.replace_all_uses(op.results(self)[index], new);
        }
        self.erase(op)
    }

    /// Erases the arguments of `block` for whose position `chosen` is true. Fails if one is still used.
    pub fn erase_arguments(&mut self, block: Block, chosen: impl Fn(usize) -> bool) -> Result<()> {
        self.check(&[block])?;
        self.blocks[block.index].arguments = self.free_chosen(block.arguments(self).to_vec(), chosen)?;
        Ok(())
    }

    /// Erases the results of `op` for whose position `chosen` is true. Fails if one is still used.
    pub fn erase_results(&mut self, op: impl Into<Op>, chosen: impl Fn(usize) -> bool) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        let kept = self.free_chosen(op.results(self).to_vec(), chosen)?;
        self.results.free(self.ops[op.index].results);
        self.ops[op.index].results = self.results.alloc(&kept);
        self.record(|_| Change::Modified(op));
        Ok(())
    }

    /// Frees the chosen values, and renumbers and returns the others.
    fn free_chosen(&mut self, values: Vec<Value>, chosen: impl Fn(usize) -> bool) -> Result<Vec<Value>> {
        let (doomed, kept): (Vec<Value>, Vec<Value>) =
            values.into_iter().partition(|value| chosen(value.position(self)));
        if let Some(user) = doomed.iter().find_map(|value| value.users(self).next()) {
            return Err(still_used(self, user));
        }
        self.revision += 1;
        for value in doomed.iter() {
            self.values.free(value.index);
        }
        for (position, value) in kept.iter().enumerate() {
            self.values[value.index].position = position as u32;
        }
        Ok(kept)
    }

    /// Drops the op's hold on values and blocks.
    fn release_op(&mut self, op: Op) {
        self.revision += 1;
        if let Some(journal) = &mut self.journal {
            journal.extend(self.operands[self.ops[op.index].operands].iter().copied().map(Change::Released));
        }
        self.detach_operands(op.index);
        self.detach_successors(op.index);
    }

    fn free_op(&mut self, op: Op) {
        let data = &self.ops[op.index];
        for result in self.results[data.results].iter() {
            self.values.free(result.index);
        }
        for region in self.region_lists[data.regions].iter() {
            self.regions.free(region.index);
        }
        self.results.free(data.results);
        self.region_lists.free(data.regions);
        self.properties.free(data.properties);
        self.ops.free(op.index);
        if let Some(origin) = self.origins.get_mut(op.index()) {
            *origin = None;
        }
    }
}

//! The rules that hold for every op: terminators, branches, and which values it may use.

use super::Verifier;
use crate::def::Traits;
use crate::{Block, Definition, Error, Op, Result, Value, bail, ensure, error};

impl Verifier<'_> {
    #[inline]
    pub(super) fn check_structure(&self, op: Op, root: Op) -> Result<()> {
        let is_last = op.next(self).is_none();
        ensure!(is_last || !op.has(self, Traits::TERMINATOR), "must be the last op of its block");
        for successor in op.successors(self) {
            ensure!(is_last, "branches, so it must be the last op of its block");
            ensure!(successor.parent_region(self) == op.parent_region(self), "branches to a block of another region");
        }
        if op != root {
            self.check_operands_available(op)?;
        }
        for (index, region) in op.regions(self).iter().enumerate() {
            let is_entered_once = region.entry(self).is_none_or(|entry| entry.branch_count(self) == 0);
            ensure!(is_entered_once, "nothing may branch to the first block of region #{index}");
            region.blocks(self).try_for_each(|block| self.check_block_end(op, block))?;
        }
        Ok(())
    }

    fn check_block_end(&self, owner: Op, block: Block) -> Result<()> {
        let may_be = |op: Op, traits| op.has(self, traits) || !op.def(self).is_registered();
        if may_be(owner, Traits::NO_TERMINATOR) && block.is_entry(self) && block.next(self).is_none() {
            return Ok(());
        }
        match block.last_op(self) {
            Some(last) if may_be(last, Traits::TERMINATOR) => Ok(()),
            Some(last) => Err(last.error(self, "is last in a block that must end with a terminator")),
            None => bail!("one of its blocks is empty, but must end with a terminator"),
        }
    }

    #[inline]
    pub(crate) fn check_operands_available(&self, op: Op) -> Result<()> {
        if op.uses_only_earlier_values(self) { Ok(()) } else { self.check_each_operand(op) }
    }

    fn check_each_operand(&self, op: Op) -> Result<()> {
        for (index, &operand) in op.operands(self).iter().enumerate() {
            let is_plainly_available = match operand.definition(self) {
                Definition::Result(producer, _) => producer.is_before(self, op),
                Definition::Argument(owner, _) => Some(owner) == op.parent_block(self),
            };
            if !is_plainly_available {
                self.check_distant_operand(op, index, operand)?;
            }
        }
        Ok(())
    }

    fn check_distant_operand(&self, op: Op, index: usize, operand: Value) -> Result<()> {
        let with_definition = |error: Error| match operand.defining_op(self) {
            Some(producer) => error.with_note(producer.note(self, "it is defined here")),
            None => error,
        };
        let home = operand.parent_region(self);
        let encloses =
            |region| std::iter::once(op).chain(op.ancestors(self)).any(|it| it.parent_region(self) == region);
        if let Some(owner) = home.and_then(|region| region.parent_op(self))
            && !encloses(home)
        {
            return Err(with_definition(error!(
                "operand #{index} is defined in a region of '{}', and cannot be used outside that region",
                owner.name(self)
            )));
        }
        for inner in std::iter::once(op).chain(op.ancestors(self)).take_while(|inner| inner.parent_region(self) != home)
        {
            if let Some(owner) = inner.parent_op(self).filter(|owner| owner.has(self, Traits::ISOLATED)) {
                return Err(with_definition(error!(
                    "operand #{index} comes from outside '{}', which is isolated",
                    owner.name(self)
                )));
            }
        }
        // Order means nothing in a block that never runs.
        let never_runs = || op.parent_block(self).is_some_and(|block| !self.dominance.is_reachable(self, block));
        if self.dominance.is_available(self, operand, op) || never_runs() {
            return Ok(());
        }
        Err(with_definition(error!("operand #{index} is not defined on every path to this use")))
    }
}

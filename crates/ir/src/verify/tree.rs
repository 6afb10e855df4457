//! The order in which the verifier goes over an op and all that is in it.
//!
//! An op is *entered*, then the ops in it are checked, and then it is *left*, for the checks that rely on valid regions.
//! References to symbols wait until their table is left. An op whose [`Signature`] has passed before gets only the checks
//! that the signature does not decide: those of its location, its place, and the attributes of other dialects.

use super::Verifier;
use crate::def::Traits;
use crate::graph::{Combiner, HooksAreLocal, Signature, SignatureCache};
use crate::{Op, Result, symbols};

pub(super) fn check(verifier: &Verifier<'_>, root: Op) -> Result<()> {
    let steps = vec![Step::Enter(root)];
    Walk { verifier, root, steps, symbol_users: Vec::new(), passed: SignatureCache::default(), scope: 0 }.run()
}

enum Step {
    Enter(Op),
    /// Enters the op, and then the rest of its block.
    EnterFrom(Op),
    Leave {
        op: Op,
        /// How many users of symbols were waiting when the op was entered.
        outer_users: usize,
    },
}

struct Walk<'v, 'a> {
    verifier: &'v Verifier<'a>,
    root: Op,
    /// What is left to do, the next step last.
    steps: Vec<Step>,
    symbol_users: Vec<Op>,
    /// The signatures that passed, each with the scope in which it did.
    passed: SignatureCache<u32>,
    /// Changes whenever the nearest symbol table does.
    scope: u32,
}

impl Walk<'_, '_> {
    fn run(mut self) -> Result<()> {
        let ir = self.verifier.ir;
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Enter(op) => self.enter(op).map_err(|error| op.blame(ir, error))?,
                Step::EnterFrom(first) => self.enter_from(first)?,
                Step::Leave { op, outer_users } => {
                    self.leave(op).map_err(|error| op.blame(ir, error))?;
                    if op.has(ir, Traits::SYMBOL_TABLE) {
                        self.scope += 1;
                        self.check_symbol_users(outer_users)?;
                    }
                }
            }
        }
        // Outside any table, a reference has nothing to be checked against yet.
        if symbols::nearest_table(ir, self.root).is_some() { self.check_symbol_users(0) } else { Ok(()) }
    }

    /// Checks the ops from `first` on, up to one that needs further steps.
    fn enter_from(&mut self, first: Op) -> Result<()> {
        let ir = self.verifier.ir;
        let mut next = Some(first);
        while let Some(op) = next {
            next = op.next(ir);
            let blame = |error| op.blame(ir, error);
            if self.is_like_one_that_passed(op) {
                self.check_repeated(op).map_err(blame)?;
            } else if op.regions(ir).is_empty() {
                self.enter(op).map_err(blame)?;
            } else {
                self.steps.extend(next.map(Step::EnterFrom));
                return self.enter(op).map_err(blame);
            }
        }
        Ok(())
    }

    #[inline]
    fn is_like_one_that_passed(&self, op: Op) -> bool {
        Signature::of(self.verifier.ir, op).is_some_and(|signature| self.passed.get(&signature) == Some(&self.scope))
    }

    #[inline]
    fn check_repeated(&mut self, op: Op) -> Result<()> {
        let verifier = self.verifier;
        let ir = verifier.ir;
        let mut valid = verifier.valid.borrow_mut();
        valid.check_loc(ir, op.loc(ir))?;
        if !op.regions(ir).is_empty()
            && let Some(Combiner { arguments, applied, terminator }) = Combiner::of(ir, op)
        {
            for loc in [arguments[0].loc(ir), arguments[1].loc(ir), applied.loc(ir), terminator.loc(ir)] {
                valid.check_loc(ir, loc)?;
            }
        }
        drop(valid);
        verifier.check_dialect_attrs(op)?;
        // Its signature rules out all else that can be wrong with its place.
        let is_well_placed = !op.has(ir, Traits::TERMINATOR) && op.uses_only_earlier_values(ir);
        if is_well_placed && op.def(ir).verify_symbols.is_empty() { Ok(()) } else { self.check_place(op) }
    }

    fn check_place(&mut self, op: Op) -> Result<()> {
        if !op.def(self.verifier).verify_symbols.is_empty() {
            self.symbol_users.push(op);
        }
        self.verifier.check_structure(op, self.root)
    }

    fn enter(&mut self, op: Op) -> Result<()> {
        let ir = self.verifier.ir;
        self.verifier.enter(op)?;
        self.check_place(op)?;
        if op.regions(ir).is_empty() {
            return self.leave(op);
        }
        self.steps.push(Step::Leave { op, outer_users: self.symbol_users.len() });
        if op.has(ir, Traits::SYMBOL_TABLE) {
            self.scope += 1;
            // Functions come after their other siblings, such as the meshes that they name.
            let mut children: Vec<Op> = op.children(ir).collect();
            children.sort_by_key(|child| child.has(ir, Traits::ISOLATED));
            self.steps.extend(children.into_iter().rev().map(Step::Enter));
        } else {
            let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir)).rev();
            self.steps.extend(blocks.filter_map(|block| block.first_op(ir)).map(Step::EnterFrom));
        }
        Ok(())
    }

    fn leave(&mut self, op: Op) -> Result<()> {
        let ir = self.verifier.ir;
        self.verifier.leave(op)?;
        if op != self.root
            && op.def(ir).dialect.interface::<HooksAreLocal>().is_some()
            && let Some(signature) = Signature::of(ir, op)
        {
            self.passed.insert(signature, self.scope);
        }
        Ok(())
    }

    /// Checks the waiting references from the one at `first` on.
    fn check_symbol_users(&mut self, first: usize) -> Result<()> {
        let ir = self.verifier.ir;
        for op in self.symbol_users.drain(first..) {
            self.verifier.run(op.def(ir).verify_symbols, op).map_err(|error| op.blame(ir, error))?;
        }
        Ok(())
    }
}

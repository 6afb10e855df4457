//! Which neighbours in a tensor are consecutive, aligned or equal. That decides how wide an access can be.
//!
//! For each axis of each value the analysis finds three powers of two, an [`AxisInfo`]:
//!
//! | Elements | Contiguity | Divisibility | Constancy |
//! |---|--:|--:|--:|
//! | `8 9 10 11 20 21 22 23` | 4 | 4 | 1 |
//! | `6 6 2 2 4 4 0 0` | 1 | 2 | 2 |
//!
//! It is an optimistic forward data-flow analysis. [`transfer`] gives the facts of an op's results from those of its
//! operands. What a loop carries starts with the facts of its initial value, and loses facts until the body preserves
//! the rest. So at the end the facts of every value that a loop or a branch hands on along a [link](links) hold for each
//! of that link's sources, and by induction for every iteration.
//!
//! The module `checker` tests all facts against concrete values.

mod facts;
mod hints;
mod transfer;

pub use facts::{AxisInfo, Facts};
use hashbrown::HashMap;
pub use hints::has_hints;
use smallvec::{SmallVec, smallvec};
use smalti_ir::{Ir, Op, Value};
use smalti_std::{scf, ub};

use super::links::{self, Link};
use super::ranges::Ranges;

/// What the analysis takes for granted about integers of 32 bits or more.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Assumption {
    /// They are offsets, which do not overflow and are divided only by positive numbers. For addresses and masks.
    Offsets,
    /// Only the steps of `program_id * constant + range` do not overflow. For any value.
    ProgramIndex,
}

/// The facts about all values of a function or module.
pub struct Alignment {
    known: HashMap<Value, Facts>,
    assumption: Assumption,
}

/// A value, and the op whose result or region argument it is.
#[derive(Clone, Copy)]
struct Definition {
    op: Op,
    value: Value,
}

impl Alignment {
    pub fn of_addresses(ir: &Ir, root: Op) -> Self {
        Self::new(ir, root, Assumption::Offsets)
    }

    pub fn new(ir: &Ir, root: Op, assumption: Assumption) -> Self {
        let mut alignment = Self { known: HashMap::new(), assumption };
        let ranges = Ranges::new(ir, root);
        let definitions = in_order_of_definition(ir, root);
        while alignment.sweep(ir, &definitions, &ranges) {}

        // A value that starts as poison and then depends on itself has not been reached, and neither have its users.
        // Links that they feed have so far taken no notice of them.
        let mut must_resume = false;
        for Definition { op, value } in &definitions {
            if !op.regions(ir).is_empty() && !alignment.known.contains_key(value) {
                alignment.known.insert(*value, Facts::unknown(ir, *value));
                must_resume = true;
            }
        }
        while must_resume && alignment.sweep(ir, &definitions, &ranges) {}

        alignment
    }

    pub fn of(&self, ir: &Ir, value: Value) -> Facts {
        self.known.get(&value).cloned().unwrap_or_else(|| Facts::unknown(ir, value))
    }

    /// Visits each value once, and tells whether any has changed.
    fn sweep(&mut self, ir: &Ir, definitions: &[Definition], ranges: &Ranges) -> bool {
        let mut has_changed = false;
        for &Definition { op, value } in definitions {
            let Some(mut facts) = self.infer(ir, op, value) else { continue };
            facts.is_non_negative |= ranges.of(ir, value).low >= 0;
            hints::apply(ir, op, value, &mut facts);
            let old = self.known.get(&value);
            // Every cycle passes through an op with regions. Its values only lose facts, so the sweeps come to an end.
            if let Some(old) = old
                && !op.regions(ir).is_empty()
            {
                facts = old.join(ir, value, &facts);
            }
            debug_assert!(facts.fits(ir, value), "{facts:?}");
            if old != Some(&facts) {
                self.known.insert(value, facts);
                has_changed = true;
            }
        }
        has_changed
    }

    /// `None` while what `value` depends on has not been reached.
    fn infer(&self, ir: &Ir, op: Op, value: Value) -> Option<Facts> {
        if op.regions(ir).is_empty() {
            let operands: SmallVec<[&Facts; 3]> =
                op.operands(ir).iter().map(|value| self.known.get(value)).collect::<Option<_>>()?;
            return Some(transfer::facts_of_result(ir, op, value, &operands, self.assumption));
        }
        if let Some(link) = links::behind(ir, value) {
            return self.infer_link(ir, &link, value);
        }
        let Some(for_op) = op.cast::<scf::ForOp>(ir) else { return Some(Facts::unknown(ir, value)) };
        // This is the induction variable, which is the lower bound plus a multiple of the step.
        let first = self.known.get(&for_op.lower_bound(ir))?;
        let step = self.known.get(&for_op.step(ir))?;
        let divisibility = first.common_divisor(1).min(step.common_divisor(1));
        // An unsigned loop may count past the largest signed number.
        let stays_signed = !for_op.unsigned_cmp(ir) || self.assumption == Assumption::Offsets;
        Some(Facts {
            axes: smallvec![AxisInfo::scattered(divisibility, 1)],
            is_non_negative: first.is_non_negative && stays_signed,
        })
    }

    fn infer_link(&self, ir: &Ir, link: &Link, value: Value) -> Option<Facts> {
        // Poison may stand for any value, so it takes on the facts of the other sources.
        let mut sources = link.sources(ir).filter(|source| source.producer::<ub::PoisonOp>(ir).is_none()).peekable();
        if sources.peek().is_none() {
            return Some(Facts::unknown(ir, value));
        }
        sources.filter_map(|source| self.known.get(&source).cloned()).reduce(|a, b| a.join(ir, value, &b))
    }
}

/// The arguments of an op's regions come before all that is in it, and its results after.
fn in_order_of_definition(ir: &Ir, root: Op) -> Vec<Definition> {
    let results = |op: Op| op.results(ir).iter().map(move |&value| Definition { op, value });
    let mut definitions = Vec::new();
    // The op that was visited last, and those around it.
    let mut open: Vec<Op> = Vec::new();
    for op in root.walk(ir) {
        while let Some(closed) = open.pop_if(|last| op.parent_op(ir) != Some(*last)) {
            definitions.extend(results(closed));
        }
        let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
        definitions.extend(blocks.flat_map(|block| block.arguments(ir)).map(|&value| Definition { op, value }));
        open.push(op);
    }
    definitions.extend(open.into_iter().rev().flat_map(results));
    definitions
}

//! The least and the greatest value that each integer can have: interval analysis, in one pass over the program.
//!
//! ```text
//! %i = tt.make_range {start = 0, end = 64}      0 to 63
//! %j = arith.muli %i, 4                         0 to 252
//! %k = arith.muli %j, %unknown                  any i32, since the product may wrap around
//! ```
//!
//! Bounds are computed without overflow, in `i128`. A result whose bounds do not fit its type may have wrapped around,
//! and gets the whole range of the type. So does all that a loop carries, which is why one pass is enough.
//!
//! `tl.assume` narrows a range only in its own block and in those nested in it, since elsewhere it may not have run.
//! The module `checker` tests all ranges against concrete values.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Block, Ir, Op, Value};
use smalti_std::arith::{AndiOp, CmpiOp, IntPredicate};
use smalti_std::scf;
use smalti_triton::tt;

use super::links;
use crate::kind::Kind;
use crate::tensors::{constant_int, element};

/// An assumption is taken apart into at most so many conditions.
const MOST_CONDITIONS: usize = 64;

/// Signed bounds on every element, both included. An `i1` is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn new(low: i128, high: i128) -> Self {
        debug_assert!(low <= high, "a range is not empty");
        Self { low, high }
    }

    pub fn exactly(number: i128) -> Self {
        Self::new(number, number)
    }

    fn of_type(ir: &Ir, value: Value) -> Self {
        match bits(ir, value).clamp(1, 64) {
            1 => Self::new(0, 1),
            bits => Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        }
    }

    fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn contains(self, other: Self) -> bool {
        self.hull(other) == self
    }

    /// The range of `function`, which must be monotonic in each argument so that its extremes lie at the corners.
    pub fn combine(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let edge = |a: i128| Self::exactly(function(a, other.low)).hull(Self::exactly(function(a, other.high)));
        edge(self.low).hull(edge(self.high))
    }

    fn is_less_than(self, other: Self) -> Option<bool> {
        if self.high < other.low {
            Some(true)
        } else if self.low >= other.high {
            Some(false)
        } else {
            None
        }
    }

    fn is_equal_to(self, other: Self) -> Option<bool> {
        if self.high < other.low || other.high < self.low {
            Some(false)
        } else if self == other && self.low == self.high {
            Some(true)
        } else {
            None
        }
    }
}

fn bits(ir: &Ir, value: Value) -> u32 {
    element(ir, value).as_integer(ir).map_or(64, |(bits, _)| bits)
}

/// Whether the range of `value` bounds it as signed ops read it. To those, an `i1` that is set is -1.
fn has_signed_range(ir: &Ir, value: Value) -> bool {
    (2..=64).contains(&bits(ir, value))
}

/// That a value stands in the relation `predicate` to `bound`, wherever `block` runs.
struct Assumed {
    predicate: IntPredicate,
    bound: Value,
    block: Block,
}

/// The predicate for the operands the other way round.
fn mirrored(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    match predicate {
        Slt => Sgt,
        Sgt => Slt,
        Sle => Sge,
        Sge => Sle,
        Ult => Ugt,
        Ugt => Ult,
        Ule => Uge,
        Uge => Ule,
        symmetric => symmetric,
    }
}

/// The ranges of the values of a function or module.
pub struct Ranges {
    known: HashMap<Value, Range>,
    assumed: HashMap<Value, Vec<Assumed>>,
}

impl Ranges {
    pub fn new(ir: &Ir, root: Op) -> Self {
        let mut ranges = Self { known: HashMap::new(), assumed: HashMap::new() };
        for op in root.walk(ir).filter(|&op| Kind::of(ir, op) == Kind::Assume) {
            if let Some(block) = op.parent_block(ir) {
                ranges.assume(ir, op.operands(ir)[0], block);
            }
        }
        for op in root.walk(ir) {
            ranges.visit(ir, op);
        }
        ranges
    }

    /// The range of `value` wherever it is used.
    pub fn of(&self, ir: &Ir, value: Value) -> Range {
        self.refined(ir, value, |block| value.parent_block(ir) == Some(block))
    }

    /// The range of `value` where `user` runs.
    pub fn at(&self, ir: &Ir, value: Value, user: Op) -> Range {
        self.refined(ir, value, |block| block.ancestor_of(ir, user).is_some())
    }

    /// What `compare` gives for every element, if that is certain.
    pub fn decide(&self, ir: &Ir, compare: CmpiOp) -> Option<bool> {
        use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let predicate = compare.predicate(ir);
        let a = self.at(ir, compare.lhs(ir), *compare);
        let b = self.at(ir, compare.rhs(ir), *compare);
        let reads_negative_as_large = matches!(predicate, Ult | Ule | Ugt | Uge) && a.hull(b).low < 0;
        if !has_signed_range(ir, compare.lhs(ir)) || reads_negative_as_large {
            return None;
        }
        match predicate {
            Eq => a.is_equal_to(b),
            Ne => a.is_equal_to(b).map(|is_equal| !is_equal),
            Slt | Ult => a.is_less_than(b),
            Sgt | Ugt => b.is_less_than(a),
            Sge | Uge => a.is_less_than(b).map(|is_less| !is_less),
            Sle | Ule => b.is_less_than(a).map(|is_greater| !is_greater),
            _ => None,
        }
    }

    /// Records the comparisons that `condition` is the conjunction of.
    fn assume(&mut self, ir: &Ir, condition: Value, block: Block) {
        let mut pending = vec![condition];
        for _ in 0..MOST_CONDITIONS {
            let Some(condition) = pending.pop() else { break };
            if let Some(both) = condition.producer::<AndiOp>(ir) {
                pending.extend(both.operands(ir));
            } else if let Some(compare) = condition.producer::<CmpiOp>(ir)
                && has_signed_range(ir, compare.lhs(ir))
            {
                let predicate = compare.predicate(ir);
                let lhs = compare.lhs(ir);
                let rhs = compare.rhs(ir);
                self.assumed.entry(lhs).or_default().push(Assumed { predicate, bound: rhs, block });
                self.assumed.entry(rhs).or_default().push(Assumed {
                    predicate: mirrored(predicate),
                    bound: lhs,
                    block,
                });
            }
        }
    }

    fn visit(&mut self, ir: &Ir, op: Op) {
        if let Some(for_op) = op.cast::<scf::ForOp>(ir) {
            if !for_op.unsigned_cmp(ir) {
                let first = self.at(ir, for_op.lower_bound(ir), op).low;
                let last = self.at(ir, for_op.upper_bound(ir), op).high - 1;
                self.known.insert(for_op.induction_variable(ir), Range::new(first, first.max(last)));
            }
        } else if let Some(owner) = links::owner(ir, op) {
            // This runs again at the end of each arm of a conditional. After the last, all sources are known.
            if owner != op && !Kind::of(ir, owner).is_loop() {
                for link in links::of(ir, owner) {
                    let range = link.sources(ir).map(|source| self.of(ir, source)).reduce(Range::hull);
                    self.known.extend(range.map(|range| (link.outputs[0], range)));
                }
            }
        } else if let &[value] = op.results(ir)
            && let Some(range) = self.transfer(ir, op)
            && Range::of_type(ir, value).contains(range)
        {
            self.known.insert(value, range);
        }
    }

    fn unrefined(&self, ir: &Ir, value: Value) -> Range {
        match constant_int(ir, value) {
            Some(number) if has_signed_range(ir, value) => Range::exactly(number.into()),
            _ => self.known.get(&value).copied().unwrap_or_else(|| Range::of_type(ir, value)),
        }
    }

    /// The range of `value` under the assumptions of the blocks that are sure to run.
    fn refined(&self, ir: &Ir, value: Value, is_sure_to_run: impl Fn(Block) -> bool) -> Range {
        let Range { mut low, mut high } = self.unrefined(ir, value);
        for assumed in self.assumed.get(&value).into_iter().flatten().filter(|it| is_sure_to_run(it.block)) {
            let bound = self.unrefined(ir, assumed.bound);
            match assumed.predicate {
                IntPredicate::Eq => {
                    low = low.max(bound.low);
                    high = high.min(bound.high);
                }
                IntPredicate::Sgt => low = low.max(bound.low + 1),
                IntPredicate::Sge => low = low.max(bound.low),
                IntPredicate::Slt => high = high.min(bound.high - 1),
                IntPredicate::Sle => high = high.min(bound.high),
                IntPredicate::Ult | IntPredicate::Ule if bound.low >= 0 => {
                    low = low.max(0);
                    high = high.min(bound.high);
                }
                _ => {}
            }
        }
        // Assumptions that contradict each other tell nothing.
        if low <= high { Range::new(low, high) } else { Range::of_type(ir, value) }
    }

    /// The range of the only result of `op`, if integers did not wrap around.
    fn transfer(&self, ir: &Ir, op: Op) -> Option<Range> {
        if let Some(range) = op.cast::<tt::MakeRangeOp>(ir) {
            let start = i128::from(range.start(ir));
            return Some(Range::new(start, start.max(i128::from(range.end(ir)) - 1)));
        }
        let kind = Kind::of(ir, op);
        let reads_signs =
            matches!(kind, Kind::Extsi | Kind::Minsi | Kind::Maxsi | Kind::Shrsi | Kind::Divsi | Kind::Remsi);
        if reads_signs && !has_signed_range(ir, op.operands(ir)[0]) {
            return None;
        }
        let operands: SmallVec<[Range; 3]> = op.operands(ir).iter().map(|&value| self.at(ir, value, op)).collect();
        let is_shift = |by: Range| by.low >= 0 && by.high < 63;
        Some(match (kind, &operands[..]) {
            (Kind::GetProgramId, _) => Range::new(0, i128::from(i32::MAX) - 1),
            (Kind::GetNumPrograms, _) => Range::new(1, i32::MAX.into()),
            (_, &[a]) if kind.is_rearrangement() => a,
            (Kind::Unsplat | Kind::Trunci | Kind::Extsi, &[a]) => a,
            (Kind::Extui, &[a]) if a.low >= 0 => a,
            (Kind::Extui, _) => Range::new(0, 2 * Range::of_type(ir, op.operands(ir)[0]).high + 1),
            (Kind::Select, &[_, a, b]) => a.hull(b),
            (Kind::Addi, &[a, b]) => a.combine(b, |a, b| a + b),
            (Kind::Subi, &[a, b]) => a.combine(b, |a, b| a - b),
            (Kind::Muli, &[a, b]) => a.combine(b, |a, b| a * b),
            (Kind::Minsi, &[a, b]) => a.combine(b, i128::min),
            (Kind::Maxsi, &[a, b]) => a.combine(b, i128::max),
            (Kind::Shli, &[a, b]) if is_shift(b) => a.combine(b, |a, b| a << b),
            (Kind::Shrsi, &[a, b]) if is_shift(b) => a.combine(b, |a, b| a >> b),
            (Kind::Shrui, &[a, b]) if is_shift(b) && a.low >= 0 => a.combine(b, |a, b| a >> b),
            (Kind::Divsi, &[a, b]) if b.low > 0 => a.combine(b, |a, b| a / b),
            (Kind::Divui, &[a, b]) if b.low > 0 && a.low >= 0 => a.combine(b, |a, b| a / b),
            (Kind::Remsi, &[a, b]) => {
                // A remainder has the sign of the dividend, and is smaller than either operand.
                let largest = (b.high.max(-b.low) - 1).max(0);
                Range::new(a.low.clamp(-largest, 0), a.high.clamp(0, largest))
            }
            (Kind::Remui, &[_, b]) if b.low > 0 => Range::new(0, b.high - 1),
            (Kind::Andi, _) => {
                let masks = operands.iter().filter(|range| range.low >= 0);
                Range::new(0, masks.map(|mask| mask.high).min()?)
            }
            _ => return None,
        })
    }
}

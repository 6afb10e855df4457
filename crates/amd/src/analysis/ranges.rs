//! The least and the greatest value that each integer can have.

use hashbrown::HashMap;
use smalti_ir::{Block, Ir, Op, Value};
use smalti_std::arith::{AndiOp, CmpiOp, IntPredicate};

use super::links;
use crate::tensors::{constant_int, element, int_attr};

/// Signed bounds on every element, both included. A condition is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    fn around(values: impl IntoIterator<Item = i128>) -> Self {
        values.into_iter().map(|value| Self::new(value, value)).reduce(Self::or).unwrap_or(Self::new(0, 0))
    }

    fn or(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    fn corners(self, other: Self, combine: impl Fn(i128, i128) -> i128) -> Self {
        Self::around([self.low, self.high].into_iter().flat_map(|a| [combine(a, other.low), combine(a, other.high)]))
    }

    fn of_type(ir: &Ir, value: Value) -> Self {
        match element(ir, value).as_integer(ir).map_or(64, |(bits, _)| bits.clamp(1, 64)) {
            1 => Self::new(0, 1),
            bits => Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        }
    }
}

/// The ranges of the values of a function or module.
pub struct Ranges {
    known: HashMap<Value, Range>,
    /// What `llvm.intr.assume` promises about a value: that it stands in a relation to another, in a block.
    assumed: HashMap<Value, Vec<(IntPredicate, Value, Block)>>,
}

fn mirrored(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let pairs = [(Slt, Sgt), (Sle, Sge), (Ult, Ugt), (Ule, Uge)];
    let other =
        |&(a, b): &(IntPredicate, IntPredicate)| (a == predicate).then_some(b).or((b == predicate).then_some(a));
    pairs.iter().find_map(other).unwrap_or(predicate)
}

impl Ranges {
    pub fn new(ir: &Ir, root: Op) -> Self {
        let mut ranges = Self { known: HashMap::new(), assumed: HashMap::new() };
        for assume in root.walk(ir).filter(|op| op.name(ir) == "llvm.intr.assume") {
            assume.parent_block(ir).inspect(|&block| ranges.assume(ir, assume.operands(ir)[0], block));
        }
        for op in root.walk(ir) {
            if let ("scf.for", &[first, end, ..]) = (op.name(ir), op.operands(ir)) {
                let (first, end) = (ranges.at(ir, first, op), ranges.at(ir, end, op));
                if op.attr(ir, "unsignedCmp").is_none() {
                    ranges
                        .known
                        .insert(op.regions(ir)[0].arguments(ir)[0], Range::new(first.low, first.low.max(end.high - 1)));
                }
            } else if let Some(owner) =
                op.parent_op(ir).filter(|owner| owner.name(ir) == "scf.if" && op.next(ir).is_none())
            {
                for link in links::of(ir, owner) {
                    let range = link.sources(ir).map(|source| ranges.of(ir, source)).reduce(Range::or);
                    ranges.known.extend(range.map(|range| (link.outputs[0], range)));
                }
            } else if let &[value] = op.results(ir) {
                let whole = Range::of_type(ir, value);
                let range = ranges.transfer(ir, op).filter(|range| whole.or(*range) == whole);
                ranges.known.extend(range.map(|range| (value, range)));
            }
        }
        ranges
    }

    fn assume(&mut self, ir: &Ir, condition: Value, block: Block) {
        let mut pending = vec![condition];
        for _ in 0..64 {
            let Some(condition) = pending.pop() else { break };
            if let Some(both) = condition.producer::<AndiOp>(ir) {
                pending.extend(both.operands(ir));
            } else if let Some(compare) = condition.producer::<CmpiOp>(ir) {
                let (predicate, lhs, rhs) = (compare.predicate(ir), compare.lhs(ir), compare.rhs(ir));
                self.assumed.entry(lhs).or_default().push((predicate, rhs, block));
                self.assumed.entry(rhs).or_default().push((mirrored(predicate), lhs, block));
            }
        }
    }

    fn unrefined(&self, ir: &Ir, value: Value) -> Range {
        let constant = constant_int(ir, value).filter(|_| Range::of_type(ir, value).low < 0);
        let constant = constant.map(|number| Range::around([number.into()]));
        constant.or_else(|| self.known.get(&value).copied()).unwrap_or_else(|| Range::of_type(ir, value))
    }

    fn refined(&self, ir: &Ir, value: Value, holds_in: impl Fn(Block) -> bool) -> Range {
        let Range { mut low, mut high } = self.unrefined(ir, value);
        for &(predicate, bound, _) in self.assumed.get(&value).into_iter().flatten().filter(|fact| holds_in(fact.2)) {
            let bound = self.unrefined(ir, bound);
            match predicate {
                IntPredicate::Eq => (low, high) = (low.max(bound.low), high.min(bound.high)),
                IntPredicate::Sgt => low = low.max(bound.low + 1),
                IntPredicate::Sge => low = low.max(bound.low),
                IntPredicate::Slt => high = high.min(bound.high - 1),
                IntPredicate::Sle => high = high.min(bound.high),
                IntPredicate::Ult | IntPredicate::Ule if bound.low >= 0 => {
                    (low, high) = (low.max(0), high.min(bound.high))
                }
                _ => {}
            }
        }
        if low <= high { Range::new(low, high) } else { Range::of_type(ir, value) }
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
        let (lhs, rhs, predicate) = (compare.lhs(ir), compare.rhs(ir), compare.predicate(ir));
        let (a, b) = (self.at(ir, lhs, *compare), self.at(ir, rhs, *compare));
        let is_unsigned = matches!(predicate, Ult | Ule | Ugt | Uge);
        if Range::of_type(ir, lhs).low == 0 || is_unsigned && a.or(b).low < 0 {
            return None;
        }
        let less = |a: Range, b: Range| (a.high < b.low).then_some(true).or((a.low >= b.high).then_some(false));
        let equal =
            || (a.high < b.low || b.high < a.low).then_some(false).or((a == b && a.low == a.high).then_some(true));
        match predicate {
            Eq => equal(),
            Ne => equal().map(|is_equal| !is_equal),
            Slt | Ult => less(a, b),
            Sgt | Ugt => less(b, a),
            Sge | Uge => less(a, b).map(|is_less| !is_less),
            Sle | Ule => less(b, a).map(|is_greater| !is_greater),
            _ => None,
        }
    }

    fn transfer(&self, ir: &Ir, op: Op) -> Option<Range> {
        let number = |name| int_attr(ir, op, name).map(i128::from);
        let operands: smallvec::SmallVec<[Range; 3]> =
            op.operands(ir).iter().map(|&value| self.at(ir, value, op)).collect();
        let is_shift = |by: Range| by.low >= 0 && by.high < 63;
        Some(match (op.name(ir), &operands[..]) {
            ("tt.make_range", _) => Range::new(number("start")?, number("end")? - 1),
            ("tt.get_program_id", _) => Range::new(0, i128::from(i32::MAX) - 1),
            ("tt.get_num_programs", _) => Range::new(1, i32::MAX.into()),
            ("tt.splat" | "tt.unsplat" | "tt.broadcast" | "tt.expand_dims" | "tt.reshape" | "tt.trans", &[a])
            | ("ttg.convert_layout" | "arith.trunci", &[a]) => a,
            ("arith.extsi", &[a]) if Range::of_type(ir, op.operands(ir)[0]).low < 0 => a,
            ("arith.extui", &[a]) if a.low >= 0 => a,
            ("arith.extui", _) => Range::new(0, 2 * Range::of_type(ir, op.operands(ir)[0]).high + 1),
            ("arith.select", &[_, a, b]) => a.or(b),
            ("arith.addi", &[a, b]) => a.corners(b, |a, b| a + b),
            ("arith.subi", &[a, b]) => a.corners(b, |a, b| a - b),
            ("arith.muli", &[a, b]) => a.corners(b, |a, b| a * b),
            ("arith.minsi", &[a, b]) => a.corners(b, i128::min),
            ("arith.maxsi", &[a, b]) => a.corners(b, i128::max),
            ("arith.shli", &[a, b]) if is_shift(b) => a.corners(b, |a, b| a << b),
            ("arith.shrsi", &[a, b]) if is_shift(b) => a.corners(b, |a, b| a >> b),
            ("arith.shrui", &[a, b]) if is_shift(b) && a.low >= 0 => a.corners(b, |a, b| a >> b),
            ("arith.divsi", &[a, b]) if b.low > 0 => a.corners(b, |a, b| a / b),
            ("arith.divui", &[a, b]) if b.low > 0 && a.low >= 0 => a.corners(b, |a, b| a / b),
            ("arith.remsi", &[a, b]) => {
                let most = (b.high.max(-b.low) - 1).max(0);
                Range::new(a.low.clamp(-most, 0), a.high.clamp(0, most))
            }
            ("arith.remui", &[_, b]) if b.low > 0 => Range::new(0, b.high - 1),
            ("arith.andi", _) => {
                Range::new(0, operands.iter().filter(|range| range.low >= 0).map(|range| range.high).min()?)
            }
            _ => return None,
        })
    }
}

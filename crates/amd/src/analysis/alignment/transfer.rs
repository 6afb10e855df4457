//! The transfer functions: the facts about an op's result, from those about its operands.

use smallvec::SmallVec;
use smalti_ir::{Ir, Op, Traits, Value, effects};
use smalti_std::arith::{CmpiOp, IntPredicate};
use smalti_triton::tt;

use super::Assumption;
use super::facts::{AxisInfo, Facts, divisibility_of, sizes, unit};
use crate::kind::Kind;
use crate::tensors::{constant_int, element, is_tensor, may_reorder, shape, uniform_constant};

type Axes = SmallVec<[AxisInfo; 3]>;

/// Integers of so many bits are wide enough for the [`Assumption`] to cover them.
const WIDE_BITS: u32 = 32;

pub fn facts_of_result(ir: &Ir, op: Op, value: Value, operands: &[&Facts], assumption: Assumption) -> Facts {
    let transfer = Transfer { ir, op, kind: Kind::of(ir, op), value, unit: unit(ir, value), operands, assumption };
    Facts { axes: transfer.axes(), is_non_negative: transfer.is_non_negative() }
}

/// One result of an op without regions.
struct Transfer<'a> {
    ir: &'a Ir,
    op: Op,
    kind: Kind,
    value: Value,
    unit: u32,
    operands: &'a [&'a Facts],
    assumption: Assumption,
}

impl Transfer<'_> {
    fn operand(&self, index: usize) -> Value {
        self.op.operands(self.ir)[index]
    }

    fn bits(&self, value: Value) -> u32 {
        element(self.ir, value).bit_width(self.ir).unwrap_or(1)
    }

    /// `info` gets each axis and its size.
    fn each_axis(&self, info: impl Fn(usize, u32) -> AxisInfo) -> Axes {
        sizes(self.ir, self.value).into_iter().enumerate().map(|(axis, size)| info(axis, size)).collect()
    }

    fn axes(&self) -> Axes {
        let Self { ir, op, value, unit, .. } = *self;
        if let Some(range) = op.cast::<tt::MakeRangeOp>(ir) {
            let divisibility = divisibility_of(range.start(ir));
            return self.each_axis(|_, size| AxisInfo { contiguity: size, divisibility, constancy: 1 });
        }
        if let Some(trans) = op.cast::<tt::TransOp>(ir) {
            return trans.order(ir).iter().map(|&axis| self.operands[0].along(axis as usize)).collect();
        }
        match (self.kind, self.operands) {
            (Kind::Constant, _) if uniform_constant(ir, value).is_some() => {
                let divisibility = constant_int(ir, value).map_or(1, divisibility_of);
                self.each_axis(|_, size| AxisInfo::scattered(divisibility, size))
            }
            (Kind::Splat | Kind::Unsplat, [source]) => {
                self.each_axis(|_, size| AxisInfo::scattered(source.common_divisor(unit), size))
            }
            (Kind::ConvertLayout | Kind::InThreadTranspose, [source]) => source.axes.clone(),
            (Kind::Broadcast, [source]) => self.each_axis(|axis, size| match shape(ir, self.operand(0)).get(axis) {
                Some(1) => AxisInfo::scattered(source.common_divisor(unit), size),
                _ => source.along(axis),
            }),
            (Kind::ExpandDims | Kind::Reshape, [source]) if !may_reorder(ir, op) => self.reshaped(source),
            _ if self.is_function_of_each_element() => self.each_axis(|axis, size| self.elementwise_along(axis, size)),
            _ => Facts::unknown(ir, value).axes,
        }
    }

    /// Whether equal elements of the operands give equal elements of the result.
    fn is_function_of_each_element(&self) -> bool {
        match self.kind {
            Kind::Load | Kind::BufferLoad | Kind::Select => true,
            // It may treat the elements of one call in different ways.
            Kind::ElementwiseInlineAsm => false,
            _ => self.op.has(self.ir, Traits::ELEMENTWISE) && effects::is_effect_free(self.ir, self.op),
        }
    }

    /// An axis keeps the facts of the old axis that has the same stride in row-major order, as far as it is long.
    fn reshaped(&self, source: &Facts) -> Axes {
        let old_sizes = sizes(self.ir, self.operand(0));
        let new_sizes = sizes(self.ir, self.value);
        let stride_bits = |sizes: &[u32], axis: usize| sizes[axis + 1..].iter().map(|size| size.ilog2()).sum::<u32>();
        self.each_axis(|axis, size| {
            let has_same_stride =
                |&old: &usize| old_sizes[old] > 1 && stride_bits(&old_sizes, old) == stride_bits(&new_sizes, axis);
            match (0..old_sizes.len()).find(has_same_stride) {
                Some(old) if size > 1 => {
                    let kept = source.along(old).cut(size, self.unit);
                    AxisInfo { constancy: kept.constancy.min(size), ..kept }
                }
                _ => AxisInfo::scattered(source.common_divisor(self.unit), 1),
            }
        })
    }

    fn elementwise_along(&self, axis: usize, size: u32) -> AxisInfo {
        let mut operands = Axes::new();
        for (facts, &operand) in self.operands.iter().zip(self.op.operands(self.ir)) {
            // A scalar, such as the condition of a select, stands for all elements.
            let spread = AxisInfo::scattered(facts.along(0).divisibility, size);
            operands.push(if is_tensor(self.ir, operand) { facts.along(axis) } else { spread });
        }
        // Division rounds towards zero, so the quotients of -4 to -1 by 4 differ although the group is aligned.
        if matches!(self.kind, Kind::Divsi | Kind::Remsi) && !self.operands[0].is_non_negative {
            operands[0] = operands[0].cut(1, 1);
        }
        self.elementwise(&operands)
    }

    fn elementwise(&self, operands: &[AxisInfo]) -> AxisInfo {
        let scattered = AxisInfo::scattered;
        let constancy = operands.iter().map(|info| info.constancy).min().unwrap_or(1);
        let right_constant = || constant_int(self.ir, self.operand(1));
        let shift_factor = || right_constant().filter(|bits| (0..30).contains(bits)).map(|bits| 1u32 << bits);
        match (self.kind, operands) {
            (Kind::Addi, &[a, b]) => sum(a, b, 1),
            // The offset is widened with its sign first.
            (Kind::AddPtr, &[pointer, offset]) => match self.bits(self.operand(1)) {
                64.. => sum(pointer, offset, self.unit),
                bits => sum(pointer, self.widened(offset, bits), self.unit),
            },
            (Kind::Subi, &[a, b]) => {
                let contiguity = a.contiguity.min(b.constancy);
                let divisibility = a.cut(contiguity, 1).divisibility.min(b.common_divisor());
                // Where both count up, their difference stays the same.
                AxisInfo { contiguity, divisibility, constancy: constancy.max(a.contiguity.min(b.contiguity)) }
            }
            (Kind::Muli, &[a, _]) if right_constant() == Some(1) => a,
            (Kind::Muli, &[a, b]) => scattered(a.common_divisor().saturating_mul(b.common_divisor()), constancy),
            (Kind::Shli, &[a, _]) => {
                scattered(a.common_divisor().saturating_mul(shift_factor().unwrap_or(1)), constancy)
            }
            (Kind::Shrui | Kind::Shrsi, &[a, _]) => match shift_factor() {
                Some(factor) => {
                    let same_high_bits = a.contiguity.min(a.divisibility).min(factor);
                    scattered(a.common_divisor() / factor, constancy.max(same_high_bits))
                }
                None => scattered(1, constancy),
            },
            (Kind::Divui | Kind::Divsi, &[a, b]) => {
                let divisor = right_constant().and_then(|divisor| u32::try_from(divisor).ok());
                let divisibility = match divisor {
                    Some(divisor) if divisor.is_power_of_two() => a.common_divisor() / divisor,
                    _ => 1,
                };
                scattered(divisibility, constancy.max(a.unsplit_by(b)))
            }
            (Kind::Remui | Kind::Remsi, &[a, b]) => {
                let contiguity = a.unsplit_by(b);
                AxisInfo {
                    contiguity,
                    divisibility: a.cut(contiguity, 1).divisibility.min(b.common_divisor()),
                    constancy,
                }
            }
            (Kind::Andi, &[a, b]) => {
                // A mask that ends in n ones leaves an aligned group of 2^n contiguous.
                let kept_group = right_constant().map_or(1, |mask| divisibility_of(!mask));
                if kept_group > 1 && a.contiguity > 1 {
                    a.cut(a.divisibility.min(kept_group), 1)
                } else {
                    scattered(a.common_divisor().max(b.common_divisor()), constancy)
                }
            }
            (Kind::Ori | Kind::Xori | Kind::Minsi | Kind::Maxsi | Kind::Minui | Kind::Maxui, &[a, b]) => {
                scattered(a.common_divisor().min(b.common_divisor()), constancy)
            }
            (Kind::Cmpi, &[a, b]) => scattered(1, constancy.max(self.same_outcome(a, b))),
            (Kind::Select, &[condition, a, b]) => a.join_in_groups(b, condition.constancy, self.unit),
            (Kind::Extsi, &[a]) => self.widened(a, self.bits(self.operand(0))),
            (Kind::Extui, &[a]) => short_of_wrapping(a, self.bits(self.operand(0))),
            (Kind::Trunci, &[a]) if self.bits(self.value) >= WIDE_BITS => a,
            (Kind::Trunci, &[a]) => short_of_wrapping(a, self.bits(self.value)),
            (Kind::Bitcast | Kind::IntToPtr | Kind::PtrToInt, &[a]) => {
                let old_unit = unit(self.ir, self.operand(0));
                if old_unit == self.unit { a } else { a.cut(1, old_unit) }
            }
            _ => scattered(self.unit, constancy),
        }
    }

    /// The length of the groups in which a comparison of a contiguous and a constant operand has one outcome.
    fn same_outcome(&self, lhs: AxisInfo, rhs: AxisInfo) -> u32 {
        use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        // `x < bound` changes between two groups, but `x <= bound` changes after the first element of one.
        match self.op.cast::<CmpiOp>(self.ir).map(|compare| compare.predicate(self.ir)) {
            Some(Slt | Sge | Ult | Uge) => lhs.unsplit_by(rhs),
            Some(Sgt | Sle | Ugt | Ule) => rhs.unsplit_by(lhs),
            _ => 1,
        }
    }

    /// `narrow`, of so many `bits`, after its sign is extended. A group that has wrapped around falls apart then.
    fn widened(&self, narrow: AxisInfo, bits: u32) -> AxisInfo {
        let cannot_wrap = bits >= WIDE_BITS && self.assumption == Assumption::Offsets;
        if cannot_wrap { narrow } else { short_of_wrapping(narrow, bits) }
    }

    fn is_non_negative(&self) -> bool {
        if self.bits(self.value) < WIDE_BITS {
            return false;
        }
        let operand = |index: usize| self.operands[index].is_non_negative;
        let takes = |kind: Kind| {
            let mut producers = self.op.operands(self.ir).iter().filter_map(|value| value.defining_op(self.ir));
            producers.any(|producer| Kind::of(self.ir, producer) == kind)
        };
        let is_offset = self.assumption == Assumption::Offsets;
        match self.kind {
            // These could overflow, or have a negative divisor, but for the assumption.
            Kind::Addi => operand(0) && operand(1) && (is_offset || takes(Kind::MakeRange)),
            Kind::Muli => operand(0) && operand(1) && (is_offset || takes(Kind::GetProgramId) && takes(Kind::Constant)),
            Kind::Shli | Kind::Trunci => operand(0) && is_offset,
            Kind::Divsi => operand(0) && (is_offset || operand(1)),

            Kind::Minsi => operand(0) && operand(1),
            Kind::Maxsi | Kind::Andi => operand(0) || operand(1),
            Kind::Select => operand(1) && operand(2),
            // The range of an `i1` is 0 to 1, although with a sign its 1 is -1.
            Kind::Extsi => operand(0) && self.bits(self.operand(0)) > 1,
            Kind::Remsi | Kind::Shrsi => operand(0),
            kind => kind.is_rearrangement() && operand(0),
        }
    }
}

/// A sum counts up where one term does and the other is constant. `offset` counts in steps of `unit`.
fn sum(base: AxisInfo, offset: AxisInfo, unit: u32) -> AxisInfo {
    let contiguity = base.contiguity.min(offset.constancy).max(base.constancy.min(offset.contiguity));
    let offset_divisibility = offset.cut(contiguity, 1).divisibility.saturating_mul(unit);
    let divisibility = base.cut(contiguity, unit).divisibility.min(offset_divisibility);
    AxisInfo { contiguity, divisibility, constancy: base.constancy.min(offset.constancy) }
}

/// Keeps only the contiguous groups that are aligned, and so cannot lie across a point where so many `bits` wrap
/// around.
fn short_of_wrapping(info: AxisInfo, bits: u32) -> AxisInfo {
    let half_of_range = 1 << bits.saturating_sub(1).min(30);
    info.cut(info.divisibility.min(half_of_range), 1)
}

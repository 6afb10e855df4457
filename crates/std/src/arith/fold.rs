//! What the folders of the elementwise ops work with, and the folders of `arith.select` and the comparisons.

use std::cmp::Ordering;

use num_bigint::BigInt;
use rustc_apfloat::Float;
use smalti_ir::{Attr, FloatFormat, Ir, Op, Type, Value};
use smalti_passes::rewrite::{Fold, Folded};

use super::int::{Int, element_width, map_constants, map_numbers, splat};
use super::{CmpfOp, CmpiOp, FastMath, FastMathAttr, FloatPredicate, IntPredicate, OpKind, RoundingMode, float};
use crate::ub;

/// An op with the constants among its operands.
#[derive(Clone, Copy)]
pub(crate) struct Folding<'a> {
    pub ir: &'a Ir,
    pub op: Op,
    pub constants: &'a [Option<Attr>],
}

impl Folding<'_> {
    pub fn operand(self, index: usize) -> Value {
        self.op.operands(self.ir)[index]
    }

    /// The type of the first result.
    pub fn ty(self) -> Type {
        self.op.results(self.ir)[0].ty(self.ir)
    }

    /// The format of the first operand's elements.
    pub fn format(self) -> Option<FloatFormat> {
        self.operand(0).ty(self.ir).element(self.ir).as_float(self.ir)
    }

    /// The one number in an operand.
    pub fn number(self, index: usize) -> Option<Int> {
        Int::of_splat(self.ir, self.constants[index]?)
    }

    pub fn is_poison(self, index: usize) -> bool {
        self.constants[index].is_some_and(|constant| ub::is_poison(self.ir, constant))
    }

    /// The result whose elements all have these bits.
    pub fn splat(self, bits: impl Into<BigInt>) -> Option<Folded> {
        splat(self.ir, self.ty(), bits).map(Folded::from)
    }

    /// The result computed element by element, or poison if an operand is.
    pub fn map(self, compute: &dyn Fn(&[Int]) -> Option<BigInt>) -> Option<Folded> {
        map_constants(self.ir, self.ty(), self.constants, compute).map(Folded::from)
    }

    /// Like [`map`](Self::map), for ops that leave poison alone.
    pub fn map_numbers(self, compute: &dyn Fn(&[Int]) -> Option<BigInt>) -> Option<Folded> {
        map_numbers(self.ir, self.ty(), self.constants, compute).map(Folded::from)
    }
}

/// The op that defines `value`, if it is of this kind.
pub(super) fn made_by(ir: &Ir, value: Value, kind: OpKind) -> Option<Op> {
    value.defining_op(ir).filter(|&op| OpKind::of(ir, op) == Some(kind))
}

/// The operands of the op that defines `value`, if it is of this kind.
pub(super) fn parts<const N: usize>(ir: &Ir, value: Value, kind: OpKind) -> Option<[Value; N]> {
    made_by(ir, value, kind)?.operands(ir).try_into().ok()
}

pub(crate) fn fastmath(ir: &Ir, op: Op) -> FastMath {
    let attr = op.attr(ir, "fastmath").and_then(|attr| FastMathAttr::cast(ir, attr));
    attr.map_or(FastMath::NONE, |attr| attr.value(ir))
}

pub(crate) fn rounding(ir: &Ir, op: Op) -> RoundingMode {
    let mode = op.attr(ir, "roundingmode").and_then(|attr| RoundingMode::from_value(attr.as_int(ir)?));
    mode.unwrap_or(RoundingMode::ToNearestEven)
}

impl IntPredicate {
    /// Whether it reads its operands as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// Whether it holds for operands in this order.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Slt | Self::Ult => order.is_lt(),
            Self::Sle | Self::Ule => order.is_le(),
            Self::Sgt | Self::Ugt => order.is_gt(),
            Self::Sge | Self::Uge => order.is_ge(),
        }
    }

    /// The predicate that holds for just the orders that `holds` accepts, unless that is all or none.
    pub(super) fn with_orders(is_signed: bool, holds: impl Fn(Ordering) -> bool) -> Option<Self> {
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        let ordered = match is_signed {
            true => [Self::Slt, Self::Sle, Self::Sgt, Self::Sge],
            false => [Self::Ult, Self::Ule, Self::Ugt, Self::Uge],
        };
        let mut candidates = [Self::Eq, Self::Ne].into_iter().chain(ordered);
        candidates.find(|candidate| orders.iter().all(|&order| candidate.holds(order) == holds(order)))
    }

    /// The predicate with the opposite answer.
    #[must_use]
    pub fn negated(self) -> Self {
        Self::with_orders(self.is_signed(), |order| !self.holds(order)).unwrap_or(self)
    }

    /// The predicate with the same answer for swapped operands.
    #[must_use]
    pub fn swapped(self) -> Self {
        Self::with_orders(self.is_signed(), |order| self.holds(order.reverse())).unwrap_or(self)
    }
}

impl FloatPredicate {
    /// Whether it holds for operands in this order, which is `None` if one is a NaN.
    pub fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else { return self.value() >= Self::Ueq.value() };
        match self {
            Self::False | Self::Uno => false,
            Self::Oeq | Self::Ueq => order.is_eq(),
            Self::Ogt | Self::Ugt => order.is_gt(),
            Self::Oge | Self::Uge => order.is_ge(),
            Self::Olt | Self::Ult => order.is_lt(),
            Self::Ole | Self::Ule => order.is_le(),
            Self::One | Self::Une => order.is_ne(),
            Self::Ord | Self::True => true,
        }
    }
}

pub(super) static CMPI: Fold = Fold(|ir, op, constants| {
    let Some(cmpi) = op.cast::<CmpiOp>(ir) else { return Folded::No };
    let predicate = cmpi.predicate(ir);
    let lhs = cmpi.lhs(ir);
    let rhs = cmpi.rhs(ir);
    if let [Some(_), None] = constants {
        ir.set_operands(op, &[rhs, lhs]);
        cmpi.set(ir, CmpiOp::PREDICATE, predicate.swapped());
        return Folded::InPlace;
    }
    compare_ints(Folding { ir, op, constants }, predicate).into()
});

fn compare_ints(f: Folding<'_>, predicate: IntPredicate) -> Option<Folded> {
    let ir = f.ir;
    let lhs = f.operand(0);
    if lhs == f.operand(1) {
        return f.splat(predicate.holds(Ordering::Equal));
    }
    if let Some(rhs) = f.number(1) {
        let is_truth_test = predicate == IntPredicate::Ne && rhs.is_zero();
        let narrow = parts(ir, lhs, OpKind::Extsi).or_else(|| parts(ir, lhs, OpKind::Extui));
        if let Some([flag]) = narrow.filter(|[flag]| is_truth_test && element_width(ir, flag.ty(ir)) == 1) {
            return Some(flag.into());
        }
        if rhs.width() == 1 && (is_truth_test || predicate == IntPredicate::Eq && rhs.is_one()) {
            return Some(lhs.into());
        }
    }
    let is_signed = predicate.is_signed();
    f.map_numbers(&|x| Some(predicate.holds(x[0].read(is_signed).cmp(&x[1].read(is_signed))).into()))
}

pub(super) static CMPF: Fold = Fold(|ir, op, constants| compare_floats(Folding { ir, op, constants }).into());

fn compare_floats(f: Folding<'_>) -> Option<Folded> {
    let predicate = f.op.cast::<CmpfOp>(f.ir)?.predicate(f.ir);
    let format = f.format()?;
    let [lhs, rhs] = [0, 1].map(|index| f.number(index).map(|number| float::widen(format, &number)));
    if f.ty() != Type::I1 {
        return None;
    }
    if [lhs, rhs].into_iter().flatten().any(Float::is_nan) {
        return f.splat(predicate.holds(None));
    }
    f.splat(predicate.holds(lhs?.partial_cmp(&rhs?)))
}

pub(super) static SELECT: Fold = Fold(|ir, op, constants| select(Folding { ir, op, constants }).into());

fn select(f: Folding<'_>) -> Option<Folded> {
    let ir = f.ir;
    let [condition, yes, no] = [0, 1, 2].map(|index| f.operand(index));
    if yes == no {
        return Some(yes.into());
    }
    if let Some(known) = f.number(0) {
        return Some(if known.is_zero() { no } else { yes }.into());
    }
    if f.is_poison(1) || f.is_poison(2) {
        return Some(if f.is_poison(1) { no } else { yes }.into());
    }
    if f.constants[1..] == [Some(Attr::TRUE), Some(Attr::FALSE)] {
        return Some(condition.into());
    }
    if let Some(cmpi) = condition.producer::<CmpiOp>(ir).filter(|cmpi| {
        let compared = cmpi.operands(ir);
        compared == [yes, no] || compared == [no, yes]
    }) {
        match cmpi.predicate(ir) {
            IntPredicate::Eq => return Some(no.into()),
            IntPredicate::Ne => return Some(yes.into()),
            _ => {}
        }
    }
    f.map_numbers(&|x| Some(x[if x[0].is_zero() { 2 } else { 1 }].unsigned().clone()))
}

//! The canonical forms of the arith ops. Each pattern gives the value that replaces its op, if it applies.

use std::cmp::Ordering;

use num_bigint::BigInt;
use rustc_apfloat::Float;
use smalti_ir::{Attr, Builder, Ir, Op, OpState, Type, Value};
use smalti_passes::rewrite::constant_value;

use super::fold::{made_by, parts};
use super::fold_int::{compute, overflow};
use super::int::{Int, element_width, splat};
use super::{CmpfOp, CmpiOp, ExtuiOp, IntPredicate, OpKind, Overflow, OverflowAttr, float};
use crate::rewrite::canonical;

canonical! {
    ADD_OR_SUB: merge_constant_terms, subtract_negated, cancel_minuend;
    MUL: merge_constant_operands;
    BITWISE: merge_constant_operands, negate_comparison, narrow_bitwise;
    ADDF: subtract_negated_float;
    SUBF: negate_instead;
    MULF_OR_DIVF: cancel_negations;
    CMPI: compare_narrow;
    CMPF: compare_as_integers;
}

use OpKind::*;

pub(super) fn build(b: &mut Builder<'_>, kind: OpKind, operands: &[Value], ty: Type) -> Option<Value> {
    build_with(b, kind, operands, ty, &[])
}

/// Builds an op with those of these attributes that are present.
pub(crate) fn build_with(
    b: &mut Builder<'_>,
    kind: OpKind,
    operands: &[Value],
    ty: Type,
    attrs: &[(&str, Option<Attr>)],
) -> Option<Value> {
    let mut state = OpState::new(kind.def(), b.current_loc());
    state.operands.extend_from_slice(operands);
    state.result_types.push(ty);
    for &(name, value) in attrs {
        if let Some(value) = value {
            state.set_attr(b, name, value);
        }
    }
    b.create(state).ok().map(|op| op.results(b)[0])
}

pub(super) fn number(b: &mut Builder<'_>, ty: Type, bits: impl Into<BigInt>) -> Option<Value> {
    let value = splat(b, ty, bits)?;
    super::constant(b, value).ok()
}

/// The kind, the operands and the result type of an op.
pub(super) fn view<const N: usize>(ir: &Ir, op: Op) -> Option<(OpKind, [Value; N], Type)> {
    Some((OpKind::of(ir, op)?, op.operands(ir).try_into().ok()?, op.results(ir)[0].ty(ir)))
}

/// The overflow flags that both ops have, less those that the exact value of a merged constant breaks. `exact` gives
/// that value for the signed and for the unsigned reading.
pub(super) fn shared_flags(
    ir: &Ir,
    [first, second]: [Op; 2],
    exact: &dyn Fn(bool) -> BigInt,
) -> [(&'static str, Option<Attr>); 1] {
    let width = element_width(ir, first.results(ir)[0].ty(ir));
    let is_kept = |&(flag, is_signed): &(Overflow, bool)| {
        let fits = Int::wrapping(exact(is_signed), width).read(is_signed) == exact(is_signed);
        fits && overflow(ir, first).contains(flag) && overflow(ir, second).contains(flag)
    };
    let kept = [(Overflow::NSW, true), (Overflow::NUW, false)].into_iter().filter(is_kept);
    let flags = kept.fold(Overflow::NONE, |flags, (flag, _)| flags | flag);
    [("overflowFlags", first.attr(ir, "overflowFlags").map(|_| OverflowAttr::new_unchecked(ir, flags).into()))]
}

/// The constant that `value` is, if it is a scalar one.
fn scalar(ir: &Ir, value: Value) -> Option<Int> {
    Int::of_value(ir, value).filter(|_| !value.ty(ir).is_shaped(ir))
}

/// A sum or difference of a variable and a constant.
struct Linear {
    variable: Value,
    constant: Int,
    subtracts_variable: bool,
    subtracts_constant: bool,
}

impl Linear {
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        let (kind @ (Addi | Subi), [lhs, rhs], _) = view(ir, op)? else { return None };
        let subtracts = kind == Subi;
        Some(match scalar(ir, rhs) {
            Some(constant) => {
                Self { variable: lhs, constant, subtracts_variable: false, subtracts_constant: subtracts }
            }
            None => {
                let constant = scalar(ir, lhs).filter(|_| subtracts)?;
                Self { variable: rhs, constant, subtracts_variable: true, subtracts_constant: false }
            }
        })
    }

    /// What it adds to the variable.
    fn term(&self, is_signed: bool) -> BigInt {
        self.constant.read(is_signed) * if self.subtracts_constant { -1 } else { 1 }
    }
}

/// `(x + 1) - 3` is `x + -2`.
fn merge_constant_terms(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let outer = Linear::of(b, op)?;
    let ty = op.results(b)[0].ty(b);
    let source = outer.variable.defining_op(b)?;
    let inner = Linear::of(b, source)?;
    let subtracts = outer.subtracts_constant && inner.subtracts_constant;
    let exact = |is_signed| {
        let sum: BigInt = outer.term(is_signed) + inner.term(is_signed) * if outer.subtracts_variable { -1 } else { 1 };
        if subtracts { -sum } else { sum }
    };
    let flags = shared_flags(b, [op, source], &exact);
    let constant = number(b, ty, exact(true))?;
    match outer.subtracts_variable != inner.subtracts_variable {
        true => build_with(b, Subi, &[constant, inner.variable], ty, &flags),
        false => build_with(b, if subtracts { Subi } else { Addi }, &[inner.variable, constant], ty, &flags),
    }
}

/// `x + y * -1` is `x - y`.
fn subtract_negated(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (Addi, [lhs, rhs], ty) = view(b, op)? else { return None };
    let operands = [(lhs, rhs), (rhs, lhs)].into_iter().find_map(|(kept, product)| {
        let [negated, factor] = parts(b, product, Muli)?;
        Int::of_value(b, factor)?.is_all_ones().then_some([kept, negated])
    })?;
    build(b, Subi, &operands, ty)
}

/// `(x - y) - x` is `0 - y`.
fn cancel_minuend(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (Subi, [lhs, rhs], ty) = view(b, op)? else { return None };
    let [_, subtrahend] = parts(b, lhs, Subi).filter(|&[minuend, _]| minuend == rhs)?;
    let flags = shared_flags(b, [op, lhs.defining_op(b)?], &|_| BigInt::ZERO);
    let zero = number(b, ty, 0)?;
    build_with(b, Subi, &[zero, subtrahend], ty, &flags)
}

/// `(x * 2) * 3` is `x * 6`, and alike for the bitwise ops.
fn merge_constant_operands(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (kind, [lhs, outer], ty) = view(b, op)?;
    let [variable, inner] = parts(b, lhs, kind)?;
    let inner = scalar(b, inner)?;
    let outer = scalar(b, outer)?;
    let merged = compute(kind, &inner, &outer)?;
    let flags = shared_flags(b, [op, lhs.defining_op(b)?], &|is_signed| inner.read(is_signed) * outer.read(is_signed));
    let merged = number(b, ty, merged)?;
    build_with(b, kind, &[variable, merged], ty, &flags)
}

/// `!(x < y)` is `x >= y`.
fn negate_comparison(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (Xori, [lhs, rhs], _) = view(b, op)? else { return None };
    let cmpi = lhs.producer::<CmpiOp>(b).filter(|_| constant_value(b, rhs) == Some(Attr::TRUE))?;
    let predicate = cmpi.predicate(b).negated();
    let lhs = cmpi.lhs(b);
    let rhs = cmpi.rhs(b);
    super::cmpi(b, predicate, lhs, rhs).ok()
}

/// The kind of cast that widened both values from one type, and what it widened.
pub(super) fn widened_alike(ir: &Ir, values: [Value; 2]) -> Option<(OpKind, [Value; 2])> {
    [Extui, Extsi, Extf].into_iter().find_map(|cast| {
        let [lhs] = parts(ir, values[0], cast)?;
        let [rhs] = parts(ir, values[1], cast)?;
        (lhs.ty(ir) == rhs.ty(ir)).then_some((cast, [lhs, rhs]))
    })
}

/// A bitwise op on two widened values is done before widening.
fn narrow_bitwise(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (kind, operands, ty) = view(b, op)?;
    let (cast, narrow) = widened_alike(b, operands)?;
    let signs_clear = operands.map(|wide| wide.producer::<ExtuiOp>(b).is_some_and(|cast| cast.non_neg(b)));
    let sign_is_clear = if kind == Andi { signs_clear.contains(&true) } else { !signs_clear.contains(&false) };
    let narrow_type = narrow[0].ty(b);
    let result = build(b, kind, &narrow, narrow_type)?;
    build_with(b, cast, &[result], ty, &[("nonNeg", sign_is_clear.then_some(Attr::UNIT))])
}

/// Two widened values are equal if they were before.
fn compare_narrow(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let predicate = op.cast::<CmpiOp>(b)?.predicate(b);
    let (_, [lhs, rhs]) = widened_alike(b, view(b, op)?.1)?;
    matches!(predicate, IntPredicate::Eq | IntPredicate::Ne).then(|| super::cmpi(b, predicate, lhs, rhs).ok())?
}

fn float_attrs(ir: &Ir, op: Op) -> [(&'static str, Option<Attr>); 2] {
    ["fastmath", "roundingmode"].map(|name| (name, op.attr(ir, name)))
}

/// `x + -y` is `x - y`.
fn subtract_negated_float(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (_, [lhs, rhs], ty) = view(b, op)?;
    let difference = |(kept, negation)| parts(b, negation, Negf).map(|[negated]| [kept, negated]);
    let operands = [(rhs, lhs), (lhs, rhs)].into_iter().find_map(difference)?;
    let attrs = float_attrs(b, op);
    build_with(b, Subf, &operands, ty, &attrs)
}

/// `-0.0 - x` is `-x`.
fn negate_instead(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (_, [lhs, rhs], ty) = view(b, op)?;
    let minuend = float::widen(ty.element(b).as_float(b)?, &Int::of_value(b, lhs)?);
    let [flags, (_, mode)] = float_attrs(b, op);
    (minuend.is_neg_zero() && mode.is_none()).then(|| build_with(b, Negf, &[rhs], ty, &[flags]))?
}

/// `-x * -y` is `x * y`, and alike for a quotient.
fn cancel_negations(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (kind, [lhs, rhs], ty) = view(b, op)?;
    let [lhs] = parts(b, lhs, Negf)?;
    let [rhs] = parts(b, rhs, Negf)?;
    let attrs = float_attrs(b, op);
    attrs[1].1.is_none().then(|| build_with(b, kind, &[lhs, rhs], ty, &attrs))?
}

/// An integer that was converted to a float is compared with a constant as an integer.
fn compare_as_integers(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let predicate = op.cast::<CmpfOp>(b)?.predicate(b);
    let (_, [lhs, rhs], _) = view(b, op)?;
    let is_signed = made_by(b, lhs, Sitofp).is_some();
    let [integer] = parts(b, lhs, if is_signed { Sitofp } else { Uitofp })?;
    let format = rhs.ty(b).as_float(b)?;
    let ty = integer.ty(b);
    let bound = float::widen(format, &Int::of_value(b, rhs)?);
    let width = element_width(b, ty);
    let value_bits = i64::from(width) - i64::from(is_signed);
    let precision = i64::from(format.precision());
    // Near the bound, or on its way to infinity, the conversion must not round.
    let may_round = match bound.is_infinite() {
        true => (1 << (format.exponent_bits() - 1)) - 1 < value_bits,
        false => (precision..=value_bits).contains(&bound.ilogb().into()),
    };
    if bound.is_nan() || i64::from(width) > precision && may_round {
        return None;
    }
    let holds = |order| predicate.holds(Some(order));
    let [least, greatest] =
        [false, true].map(|is_greatest| Int::extreme(width, is_signed, is_greatest).read(is_signed));
    let whole = float::to_integer(bound);
    let rest = bound.partial_cmp(&bound.round_to_integral(rustc_apfloat::Round::TowardZero).value)?;
    let Some(whole) =
        whole.filter(|whole| ((&least, Ordering::Equal)..=(&greatest, Ordering::Equal)).contains(&(whole, rest)))
    else {
        return number(b, Type::I1, holds(if bound.is_negative() { Ordering::Greater } else { Ordering::Less }));
    };
    match IntPredicate::with_orders(is_signed, |order| holds(order.then(rest.reverse()))) {
        Some(predicate) => {
            let whole = number(b, ty, whole)?;
            super::cmpi(b, predicate, integer, whole).ok()
        }
        None => number(b, Type::I1, holds(Ordering::Less)),
    }
}

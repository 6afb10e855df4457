//! The canonical forms of the casts, of `arith.select`, and of the ops with two results.

use smalti_ir::{Builder, Op, Result, Type, Value};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, pattern};

use super::OpKind::*;
use super::canonical::{build, build_with, number, view, widened_alike};
use super::fold::parts;
use super::int::{Int, element_width};
use super::{CmpiOp, IntPredicate};
use crate::rewrite::canonical;

canonical! {
    CAST: merge_casts, shift_unsigned, narrow_extremum;
    SELECT: skip_same_condition, swap_branches, select_as_cast, select_as_extremum;
}

/// Two casts in a row are one, where the first loses nothing that the second keeps.
fn merge_casts(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (outer_kind, [middle], ty) = view(b, op)?;
    let inner = middle.defining_op(b)?;
    let (inner_kind, [source], _) = view(b, inner)?;
    let kind = match (inner_kind, outer_kind) {
        (Extui, Extsi) => Extui,
        (Extui | Extsi, Trunci) if element_width(b, ty) > element_width(b, source.ty(b)) => inner_kind,
        (Sitofp | Uitofp, Truncf) if op.attr(b, "roundingmode").is_none() => inner_kind,
        (Extui, Uitofp | Sitofp) => Uitofp,
        (Extsi, Sitofp | IndexCast) | (Extui, IndexCastui) | (Bitcast, Bitcast) => outer_kind,
        _ => return None,
    };
    let sign_is_clear = inner.attr(b, "nonNeg");
    build_with(b, kind, &[source], ty, &[("nonNeg", sign_is_clear)])
}

/// A shift need not copy the sign into bits that are then cut off.
fn shift_unsigned(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (Trunci, [shifted], ty) = view(b, op)? else { return None };
    let [source, amount] = parts(b, shifted, Shrsi)?;
    let wide = shifted.ty(b);
    if *Int::of_value(b, amount)?.unsigned() != (element_width(b, wide) - element_width(b, ty)).into() {
        return None;
    }
    let exact = shifted.defining_op(b)?.attr(b, "isExact");
    let shifted = build_with(b, Shrui, &[source, amount], wide, &[("isExact", exact)])?;
    build(b, Trunci, &[shifted], ty)
}

/// The greater or lesser of two widened values, narrowed again, is found without widening.
fn narrow_extremum(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (Trunci | Truncf, [wide], ty) = view(b, op)? else { return None };
    let extremum = wide.defining_op(b).filter(|_| wide.single_use(b).is_some())?;
    let (kind, operands, _) = view(b, extremum)?;
    let (cast, narrow) = widened_alike(b, operands)?;
    let keeps_order = matches!(
        (cast, kind),
        (Extsi, Maxsi | Minsi)
            | (Extui, Maxui | Minui)
            | (Extf, Maximumf | Minimumf | Maxnumf | Minnumf | Maximumnumf | Minimumnumf)
    );
    let flags = extremum.attr(b, "fastmath");
    (keeps_order && narrow[0].ty(b) == ty).then(|| build_with(b, kind, &narrow, ty, &[("fastmath", flags)]))?
}

/// A branch that selects by the same condition is known.
fn skip_same_condition(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (_, mut operands, ty) = view::<3>(b, op)?;
    let known = |index: usize| {
        let inner: [Value; 3] = parts(b, operands[index], Select)?;
        (inner[0] == operands[0]).then(|| (index, inner[index]))
    };
    let (index, value) = known(2).or_else(|| known(1))?;
    operands[index] = value;
    build(b, Select, &operands, ty)
}

/// `!c ? x : y` is `c ? y : x`.
fn swap_branches(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (_, [negation, yes, no], ty) = view(b, op)?;
    let [condition, mask] = parts(b, negation, Xori)?;
    Int::of_value(b, mask)?.is_one().then(|| build(b, Select, &[condition, no, yes], ty))?
}

/// A choice between 1 and 0 is the condition, or its negation, widened.
fn select_as_cast(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (_, [condition, yes, no], ty) = view(b, op)?;
    ty.as_integer(b)?;
    let yes = Int::of_value(b, yes)?;
    let no = Int::of_value(b, no)?;
    let flag = match (yes.is_one() && no.is_zero(), yes.is_zero() && no.is_one()) {
        (true, _) => condition,
        (_, true) => number(b, Type::I1, 1).and_then(|one| build(b, Xori, &[condition, one], Type::I1))?,
        _ => return None,
    };
    if ty == Type::I1 { Some(flag) } else { build(b, Extui, &[flag], ty) }
}

/// `x < y ? x : y` is the lesser of the two.
fn select_as_extremum(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (_, [condition, yes, no], ty) = view(b, op)?;
    let cmpi = condition.producer::<CmpiOp>(b)?;
    let predicate = cmpi.predicate(b);
    let compared = [cmpi.lhs(b), cmpi.rhs(b)];
    if matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) || compared != [yes, no] && compared != [no, yes] {
        return None;
    }
    let takes_lesser = predicate.holds(std::cmp::Ordering::Less) == (compared[0] == yes);
    let kinds = if predicate.is_signed() { [Maxsi, Minsi] } else { [Maxui, Minui] };
    build(b, kinds[usize::from(takes_lesser)], &compared, ty)
}

pub(super) static EXTENDED: Canonical = Canonical(&[pattern!(simplify_extended)]);

/// The op is a plain one if its second result is unused; a signed product with 1 has the sign as its high half.
fn simplify_extended(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some((kind, [lhs, rhs], ty)) = view(rw, op) else { return Ok(Outcome::Unchanged) };
    let b = &mut rw.before(op);
    let results = if op.results(b)[1].is_unused(b) {
        let plain = match kind {
            AdduiExtended => Addi,
            SubuiExtended => Subi,
            _ => Muli,
        };
        build(b, plain, &[lhs, rhs], ty).map(|low| [low, lhs])
    } else if kind == MulsiExtended
        && ty.element(b) != Type::INDEX
        && Int::of_value(b, rhs).is_some_and(|rhs| rhs.signed() == 1.into())
    {
        let is_negative = number(b, ty, 0).and_then(|zero| super::cmpi(b, IntPredicate::Slt, lhs, zero).ok());
        is_negative.and_then(|is_negative| build(b, Extsi, &[is_negative], ty)).map(|high| [lhs, high])
    } else {
        None
    };
    results.map_or(Ok(Outcome::Unchanged), |results| rw.replace(op, &results).map(|()| Outcome::Changed))
}

//! The folders of the casts.

use smalti_ir::{FloatFormat, Ir, Op, Value};
use smalti_passes::rewrite::{Fold, Folded};

use super::fold::{Folding, fastmath, made_by};
use super::hooks::cast_types;
use super::int::{Int, element_width};
use super::{FastMath, OpKind, float};

pub(super) static CAST: Fold = Fold(|ir, op, constants| {
    let Some(kind) = OpKind::of(ir, op) else { return Folded::No };
    let (from, to) = cast_types(ir, op);
    if from == to {
        return op.operands(ir)[0].into();
    }
    match skip_inner_cast(ir, op, kind) {
        Some(source) if source.ty(ir) == to => source.into(),
        Some(source) => {
            keep_shared_flags(ir, op, kind);
            ir.set_operand(op, 0, source);
            Folded::InPlace
        }
        None => compute(Folding { ir, op, constants }, kind).into(),
    }
});

/// An op that takes the place of two casts may promise only what both did.
fn keep_shared_flags(ir: &mut Ir, op: Op, kind: OpKind) {
    let Some(inner) = made_by(ir, op.operands(ir)[0], kind) else { return };
    if kind == OpKind::Extui {
        let slot = super::ExtuiOp::NON_NEG.slot();
        ir.set_property(op, slot, inner.properties(ir)[slot]);
    } else if kind == OpKind::Trunci {
        let [(_, flags)] = super::canonical::shared_flags(ir, [op, inner], &|_| 0.into());
        ir.set_property(op, super::TrunciOp::OVERFLOW_FLAGS.slot(), flags);
    }
}

/// Whether widening keeps every value of `narrow`. It makes a signalling NaN quiet, in the formats that have one.
fn holds(wide: FloatFormat, narrow: FloatFormat) -> bool {
    !narrow.has_infinity() && wide.exponent_bits() >= narrow.exponent_bits() && wide.precision() >= narrow.precision()
}

/// The value that `op` could cast directly, where its operand is a cast too.
fn skip_inner_cast(ir: &Ir, op: Op, kind: OpKind) -> Option<Value> {
    use OpKind::*;
    let inner = op.operands(ir)[0].defining_op(ir)?;
    let (inner_kind, &[source]) = (OpKind::of(ir, inner)?, inner.operands(ir)) else { return None };
    let (middle, to) = cast_types(ir, op);
    let from = source.ty(ir);
    let width = |ty| element_width(ir, ty);
    let format = |ty: smalti_ir::Type| ty.element(ir).as_float(ir);
    let may_contract = |op| fastmath(ir, op).contains(FastMath::CONTRACT);
    let can_skip = match (inner_kind, kind) {
        (Extui, Extui) | (Extsi, Extsi) | (Trunci, Trunci) => true,
        (Extui | Extsi, Trunci) => width(from) >= width(to),
        (IndexCast, IndexCast) | (IndexCastui, IndexCastui) => from == to && width(middle) >= width(from),
        (Truncf, Extf) => from == to && may_contract(op) && may_contract(inner),
        (Extf, Truncf) => {
            holds(format(middle)?, format(from)?)
                && (from == to || width(from) > width(to) && op.attr(ir, "roundingmode").is_none())
        }
        _ => false,
    };
    can_skip.then_some(source)
}

fn compute(f: Folding<'_>, kind: OpKind) -> Option<Folded> {
    use OpKind::*;
    let ir = f.ir;
    let width = element_width(f.ir, f.ty());
    let from = f.format();
    let to = f.ty().element(ir).as_float(ir);
    let is_signed = matches!(kind, Extsi | IndexCast | Sitofp | Fptosi);
    match kind {
        Bitcast if f.ty().is_shaped(ir) => f.map_numbers(&|x| Some(x[0].read(false))),
        Extui | Extsi | Trunci | IndexCast | IndexCastui | Bitcast => f.map(&|x| Some(x[0].read(is_signed))),
        Uitofp | Sitofp => f.map(&|x| float::from_integer(to?, &x[0].read(is_signed))),
        Fptoui | Fptosi => f.map(&|x| {
            let whole = float::to_integer(float::widen(from?, &x[0]))?;
            (Int::wrapping(whole.clone(), width).read(is_signed) == whole).then_some(whole)
        }),
        Extf | Truncf | Convertf => f.map(&|x| float::narrow_exactly(to?, float::widen(from?, &x[0]))),
        _ => None,
    }
}

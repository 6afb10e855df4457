//! Checks, syntax and names of the arith ops that their definitions cannot say as data.

use smalti_ir::effects::Speculation;
use smalti_ir::text::{Namer, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, ensure};
use smalti_passes::rewrite::constant_value;

use super::int::Int;
use super::{MuliOp, Overflow, OverflowAttr, SelectOp};

pub fn no_overflow(cx: &Context) -> Attr {
    OverflowAttr::new_unchecked(cx, Overflow::NONE).into()
}

fn divisor(ir: &Ir, op: Op) -> Option<Int> {
    Int::of_value(ir, *op.operands(ir).get(1)?)
}

pub static IF_DIVISOR_NONZERO: Speculation = Speculation(|ir, op| divisor(ir, op).is_some_and(|by| !by.is_zero()));

pub static IF_DIVISOR_SAFE: Speculation =
    Speculation(|ir, op| divisor(ir, op).is_some_and(|by| !by.is_zero() && !by.is_all_ones()));

/// A multiple of `vector.vscale` is named as `%c4_vscale`.
pub fn name_scaled(ir: &Ir, op: MuliOp, namer: &mut Namer) {
    let (&[left, right], &[result]) = (op.operands(ir), op.results(ir)) else { return };
    if result.ty(ir) != Type::INDEX {
        return;
    }
    for (scale, factor) in [(left, right), (right, left)] {
        if scale.defining_op(ir).is_some_and(|source| source.name(ir) == "vector.vscale")
            && let Some(factor) = constant_value(ir, factor).and_then(|factor| factor.as_int(ir))
        {
            return namer.name(result, &format!("c{factor}_vscale"));
        }
    }
}

/// The result's type, after the condition's unless that is `i1`.
pub fn parse_select_types(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let first = p.ty()?;
    let (condition, result) = if p.eat(Tok::Comma) { (first, p.ty()?) } else { (Type::I1, first) };
    args.push_type(0, condition);
    args.push_type(1, result);
    Ok(())
}

pub fn print_select_types(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    p.types(args.types(0).filter(|&condition| condition != Type::I1).chain(args.types(1)));
}

pub fn verify_select(ir: &Ir, op: SelectOp) -> Result<()> {
    let condition = op.condition(ir).ty(ir);
    let wanted = op.result(ir).ty(ir).with_element(ir, Type::I1);
    ensure!(
        condition == Type::I1 || condition == wanted,
        "the condition must be i1 or have the shape of the result, but is {}",
        condition.display(ir)
    );
    Ok(())
}

/// The types that a cast goes from and to.
pub(super) fn cast_types(ir: &Ir, op: Op) -> (Type, Type) {
    (op.operands(ir)[0].ty(ir), op.results(ir)[0].ty(ir))
}

pub fn verify_cast_shape(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = cast_types(ir, op);
    let fits = match from.is_tensor(ir) || to.is_tensor(ir) {
        true => from.with_element(ir, to.element(ir)) == to,
        false => from.has_compatible_shape(ir, to),
    };
    ensure!(fits, "{} and {} must differ only in their element type", from.display(ir), to.display(ir));
    Ok(())
}

fn verify_elements(ir: &Ir, op: Op, relation: &str, holds: impl Fn(Type, Type) -> bool) -> Result<()> {
    let (from, to) = cast_types(ir, op);
    let from = from.element(ir);
    let to = to.element(ir);
    ensure!(holds(from, to), "cannot cast {} to {}: {relation}", from.display(ir), to.display(ir));
    Ok(())
}

pub fn verify_widening(ir: &Ir, op: Op) -> Result<()> {
    verify_elements(ir, op, "the result must be wider", |from, to| from.bit_width(ir) < to.bit_width(ir))
}

pub fn verify_narrowing(ir: &Ir, op: Op) -> Result<()> {
    verify_elements(ir, op, "the result must be narrower", |from, to| from.bit_width(ir) > to.bit_width(ir))
}

pub fn verify_same_width(ir: &Ir, op: Op) -> Result<()> {
    verify_elements(ir, op, "the widths must be equal", |from, to| from.bit_width(ir) == to.bit_width(ir))
}

pub fn verify_convertf(ir: &Ir, op: Op) -> Result<()> {
    verify_same_width(ir, op)?;
    verify_elements(ir, op, "the types must differ", |from, to| from != to)
}

pub fn verify_index_cast(ir: &Ir, op: Op) -> Result<()> {
    verify_elements(ir, op, "exactly one must be index", |from, to| (from == Type::INDEX) != (to == Type::INDEX))
}

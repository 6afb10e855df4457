//! What the definitions of the complex dialect cannot say as data.

use smalti_ir::text::{Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, Value, ensure, error};
use smalti_passes::rewrite::{Fold, Folded};

use super::{BitcastOp, ConstantOp, NumberAttr, OpKind};

pub fn part_type(cx: &Context, ty: Type) -> Result<Type> {
    ty.as_complex(cx).ok_or_else(|| error!("{} is no complex type", ty.display(cx)))
}

/// Reads `:f32 1.0, 2.0`.
pub fn parse_number(p: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let part = p.colon_type()?;
    ensure!(part.as_float(p).is_some(), "the parts must be floats, not {}", part.display(p));
    params[0] = Some(p.attr_of_type(Some(part))?);
    p.expect(Tok::Comma)?;
    params[1] = Some(p.attr_of_type(Some(part))?);
    params[2] = Some(p.type_attr(p.complex(part)));
    Ok(())
}

pub fn print_number(p: &mut Printer<'_>, params: &[Option<Attr>]) {
    p.write(":");
    p.types(params[0].and_then(|real| real.ty(p.cx())));
    p.write(" ");
    p.list(params[..2].iter().flatten(), |p, &part| p.attr_without_type(part));
}

pub fn are_parts_of(cx: &Context, parts: &[Attr], ty: Type) -> bool {
    let is_part = |part: &Attr| part.number_bytes(cx).is_some() && part.ty(cx) == ty.as_complex(cx);
    parts.len() == 2 && parts.iter().all(is_part)
}

fn check_parts(cx: &Context, parts: &[Attr], ty: Type) -> Result<()> {
    ensure!(are_parts_of(cx, parts, ty), "the value must be the two parts of a {}", ty.display(cx));
    Ok(())
}

pub fn verify_number(cx: &Context, number: NumberAttr) -> Result<()> {
    check_parts(cx, &[number.real(cx), number.imag(cx)], number.self_type(cx))
}

pub fn verify_constant(ir: &Ir, op: ConstantOp) -> Result<()> {
    check_parts(ir, op.value(ir), op.complex(ir).ty(ir))
}

pub fn verify_bitcast(ir: &Ir, op: BitcastOp) -> Result<()> {
    let types = [op.operand(ir).ty(ir), op.result(ir).ty(ir)];
    let [from, to] = types.map(|ty| ty.bit_width(ir).filter(|_| ty != Type::INDEX));
    let crosses = types[0].as_complex(ir).is_some() != types[1].as_complex(ir).is_some();
    let fits = types[0] == types[1] || crosses && from.is_some() && from == to;
    ensure!(fits, "one side must be a complex number, and the other an integer or float of as many bits");
    Ok(())
}

pub static FOLD: Fold = Fold(|ir, op, constants| fold(ir, op, constants).into());

fn fold(ir: &Ir, op: Op, constants: &[Option<Attr>]) -> Option<Folded> {
    use OpKind::*;
    let kind = OpKind::of(ir, op)?;
    let lhs = op.operands(ir)[0];
    let rhs = *op.operands(ir).last()?;
    let made =
        |value: Value, kind| Some(value.defining_op(ir).filter(|&op| OpKind::of(ir, op) == Some(kind))?.operands(ir));
    let parts = |index: usize| constants[index]?.as_array(ir);
    let rhs_is = |real: f64| {
        parts(1).is_some_and(|parts| parts.iter().map(|part| part.as_float(ir)).eq([Some(real), Some(0.0)]))
    };
    let undo = |sum, term, kind| made(sum, kind).filter(|terms| terms[1] == term).map(|terms| terms[0]);
    let value = match kind {
        Re | Im => {
            let index = usize::from(kind == Im);
            return parts(0).map(|parts| parts[index].into()).or_else(|| Some(made(lhs, Create)?[index].into()));
        }
        Create => made(lhs, Re).filter(|&whole| made(rhs, Im) == Some(whole))?[0],
        Bitcast if lhs.ty(ir) == op.results(ir)[0].ty(ir) => lhs,
        Neg | Conj => made(lhs, kind)?[0],
        Add | Sub if rhs_is(0.0) => lhs,
        Mul if rhs_is(1.0) => lhs,
        Add => undo(lhs, rhs, Sub).or_else(|| undo(rhs, lhs, Sub))?,
        Sub => undo(lhs, rhs, Add)?,
        _ => return None,
    };
    Some(value.into())
}

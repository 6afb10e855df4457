//! The syntax and type rule of `stablehlo.constant`, for any op with one result and an attribute `value`.

use smalti_ir::text::{Namer, Parser, Printer, Tok};
use smalti_ir::{Context, Ir, Op, OpState, Result, Type};

use crate::quantized::storage;

/// The elements of a quantized constant are written as the integers that store them.
pub fn is_stored_as(cx: &Context, written: &[Type], declared: &[Type]) -> bool {
    let (&[written], &[declared]) = (written, declared) else { return false };
    written == declared || written == declared.with_element(cx, storage(cx, declared.element(cx)))
}

/// Reads the value alone. Where its type is not the result's, the generic form follows the op's name.
pub fn parse_constant(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    if p.peek() == Tok::LParen {
        return p.generic_op_body(state);
    }
    p.attr_dict(state)?;
    let start = p.offset();
    let value = p.attr()?;
    let ty = value.ty(p.cx()).filter(|_| value.is_elements(p.cx()));
    state.result_types.push(ty.ok_or_else(|| p.error_at(start, "expected elements, such as dense<...>"))?);
    state.set_attr(p.cx(), "value", value);
    Ok(())
}

/// Writes what [`parse_constant`] reads.
pub fn print_constant(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    let Some(value) = op.attr(ir, "value").filter(|value| value.ty(ir) == op.result_types(ir).next()) else {
        return p.generic_op_body(op);
    };
    p.attr_dict(op, &["value"]);
    p.write(" ");
    p.attr(value);
}

pub(crate) fn name_constant(ir: &Ir, op: Op, namer: &mut Namer) {
    for &result in op.results(ir) {
        namer.name(result, if result.ty(ir).element(ir).as_integer(ir).is_some() { "c" } else { "cst" });
    }
}

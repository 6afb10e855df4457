//! The text of LLVM's attributes, where a format cannot say it.

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Result, Type, error};

use super::DiExpressionAttr;

pub fn is_integer(cx: &Context, attr: Attr) -> bool {
    attr.as_big_int(cx).is_some()
}

pub fn empty_expression(cx: &Context) -> Attr {
    DiExpressionAttr::new_unchecked(cx, None).into()
}

/// `i32, 0, 8`.
pub fn parse_range(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let ty = parser.ty()?;
    let (width, _) = ty.as_integer(parser).ok_or_else(|| error!("a range needs an integer type"))?;
    params[0] = Some(parser.i64_attr(width.into()));
    for bound in &mut params[1..] {
        parser.expect(Tok::Comma)?;
        *bound = Some(parser.attr_of_type(Some(parser.int_type(width)))?);
    }
    Ok(())
}

pub fn print_range(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let cx = printer.cx();
    printer.write("i");
    printer.list(params.iter().filter_map(|param| param.as_ref()?.as_big_int(cx)), |printer, number| {
        write!(printer, "{number}")
    });
}

/// The numbers and DWARF names after an opcode, if there are any.
pub fn parse_arguments(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let argument = |parser: &mut Parser<'_>| match parser.optional_keyword() {
        Some(name) => Ok(parser.cx().string(name)),
        None => parser.attr_of_type(Some(Type::UI64)),
    };
    let arguments: Vec<Attr> =
        if parser.peek() == Tok::LParen { parser.collect(Delimiter::Paren, argument)? } else { Vec::new() };
    params[0] = Some(parser.array(&arguments));
    Ok(())
}

pub fn print_arguments(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let cx = printer.cx();
    let Some(arguments @ [_, ..]) = params[0].and_then(|list| list.as_array(cx)) else { return };
    printer.write("(");
    printer.list(arguments, |printer, &argument| match argument.as_str(cx) {
        Some(name) => printer.write(name),
        None => printer.attr_without_type(argument),
    });
    printer.write(")");
}

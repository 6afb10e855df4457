//! The text of LLVM's attributes, where a format cannot say it.

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Result, Type, error};

use super::{DiExpressionAttr, DwarfEncoding, DwarfOp};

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

/// `DW_OP_deref`, or `DW_OP_plus_uconst(4)`.
pub fn parse_step(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let opcode = parser.enum_value(DwarfOp::def())?;
    params[0] = Some(parser.i64_attr(opcode));
    if parser.peek() == Tok::LParen {
        let arguments: Vec<i64> = parser.collect(Delimiter::Paren, |parser| match parser.peek() {
            Tok::Word => parser.enum_value(DwarfEncoding::def()),
            _ => parser.attr_of_type(Some(Type::I64))?.as_int(parser).ok_or_else(|| error!("expected an integer")),
        })?;
        params[1] = Some(parser.int_array(Type::I64, &arguments));
    }
    Ok(())
}

pub fn print_step(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let cx = printer.cx();
    let opcode = params[0].and_then(|opcode| opcode.as_int(cx)).unwrap_or_default();
    printer.enum_value(DwarfOp::def(), opcode);
    let Some(arguments @ [_, ..]) = params[1].and_then(|list| list.as_int_array(cx, Type::I64)) else { return };
    printer.write("(");
    printer.list(arguments.iter().enumerate(), |printer, (index, &argument)| {
        let is_encoding = opcode == DwarfOp::DwOpLlvmConvert.value() && index == 1 && argument != 0;
        match DwarfEncoding::from_value(argument).filter(|_| is_encoding) {
            Some(encoding) => printer.write(encoding.keyword()),
            None => printer.int(argument as u64),
        }
    });
    printer.write(")");
}

//! The parts of the dialect's text that a format cannot describe.

use smalti_ir::text::{Delimiter, Parser, Printer, RegionStyle, Tok};
use smalti_ir::{
    Attr, AttrKind, Context, DYNAMIC, FloatFormat, Ir, Name, Op, OpState, Result, Shape, Type, Types, ensure,
};

use super::{FunctionType, StringAttr, TypeAttr};
use crate::Version;
use crate::convert::{Freezer, Thawer};

pub(super) fn is_integer(cx: &Context, attr: Attr) -> bool {
    attr.as_int(cx).is_some()
}

pub(super) fn is_float(cx: &Context, attr: Attr) -> bool {
    attr.as_float(cx).is_some()
}

pub(super) fn is_dense(cx: &Context, attr: Attr) -> bool {
    matches!(attr.kind(cx), AttrKind::Dense { .. })
}

pub(super) fn is_shape(cx: &Context, attr: Attr) -> bool {
    attr.as_int_array(cx, Type::I64).is_some_and(|sizes| sizes.iter().all(|&size| size >= 0 || size == DYNAMIC))
}

pub(super) fn is_paired(cx: &Context, attr: Attr) -> bool {
    attr.as_array(cx).is_some_and(|items| items.len().is_multiple_of(2))
}

fn items(cx: &Context, slot: Option<Attr>) -> &[Attr] {
    slot.and_then(|items| items.as_array(cx)).unwrap_or_default()
}

fn ints(cx: &Context, slot: Option<Attr>) -> &[i64] {
    slot.and_then(|ints| ints.as_int_array(cx, Type::I64)).unwrap_or_default()
}

/// `a, b`, or `()` for no types.
pub(super) fn parse_types(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let types = if p.eat(Tok::LParen) { p.expect(Tok::RParen).map(|()| Types::new()) } else { p.types() }?;
    slots[0] = Some(p.array(&types.iter().map(|&ty| p.type_attr(ty)).collect::<Vec<_>>()));
    Ok(())
}

pub(super) fn print_types(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    match items(p.cx(), slots[0]) {
        [] => p.write("()"),
        types => p.list(types.iter().copied(), Printer::attr),
    }
}

/// `2x?xelement`
pub(super) fn parse_shaped(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let shape = p.dimensions(true, true)?;
    let element = p.ty()?;
    slots.copy_from_slice(&[p.int_array(Type::I64, &shape), p.type_attr(element)].map(Some));
    Ok(())
}

pub(super) fn print_shaped(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    for &size in ints(p.cx(), slots[0]) {
        p.int_or_dynamic(size);
        p.write("x");
    }
    p.list(slots[1], Printer::attr);
}

/// `[?, 16]`
pub(super) fn parse_bounds(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let bounds: Shape =
        p.collect(Delimiter::Square, |p| if p.eat(Tok::Question) { Ok(DYNAMIC) } else { p.integer() })?;
    slots[0] = Some(p.int_array(Type::I64, &bounds));
    Ok(())
}

pub(super) fn print_bounds(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    p.write("[");
    p.list(ints(p.cx(), slots[0]).iter().copied(), Printer::int_or_dynamic);
    p.write("]");
}

/// `1.0 : !vhlo.f32_v1`
pub(super) fn parse_float(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let cx = p.cx();
    let start = p.offset();
    p.float(FloatFormat::F128)?;
    let ty = Thawer::new(cx).ty(p.colon_type()?)?;
    let end = p.offset();
    p.seek(start);
    slots[0] = Some(p.attr_of_type(Some(ty))?);
    p.seek(end);
    Ok(())
}

pub(super) fn print_float(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    let cx = p.cx();
    let Some((value, ty)) = slots[0].and_then(|value| Some((value, value.ty(cx)?))) else { return };
    p.attr_without_type(value);
    p.write(" : ");
    p.ty(Freezer::new(cx, Version::CURRENT).ty(ty).unwrap_or(ty));
}

/// `[a, b]`, where a builtin number keeps its type.
pub(super) fn parse_items(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    p.attr().map(|items| slots[0] = Some(items))
}

pub(super) fn print_items(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    p.write("[");
    p.list(items(p.cx(), slots[0]).iter().copied(), Printer::attr);
    p.write("]");
}

/// `{key = value}`
pub(super) fn parse_pairs(p: &mut Parser<'_>, slots: &mut [Option<Attr>]) -> Result<()> {
    let pairs: Vec<[Attr; 2]> = p.collect(Delimiter::Brace, |p| {
        let key = p.attr()?;
        p.expect(Tok::Equal)?;
        Ok([key, p.attr()?])
    })?;
    slots[0] = Some(p.array(pairs.as_flattened()));
    Ok(())
}

pub(super) fn print_pairs(p: &mut Printer<'_>, slots: &[Option<Attr>]) {
    p.write("{");
    p.list(items(p.cx(), slots[0]).chunks(2), |p, pair| p.join(" = ", pair.iter().copied(), Printer::attr));
    p.write("}");
}

/// `@name(%argument: type) -> (types) {...} {attributes}`
pub(super) fn parse_func(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = p.cx();
    let name = p.symbol_name()?;
    let arguments: Vec<_> = p.collect(Delimiter::Paren, Parser::argument)?;
    p.expect(Tok::Arrow)?;
    let inputs: Types = arguments.iter().map(|argument| argument.ty).collect();
    let ty = FunctionType::new(cx, &inputs, &p.result_types()?)?;
    state.set_attr(cx, "sym_name", StringAttr::new(cx, name)?);
    state.set_attr(cx, "function_type", TypeAttr::new(cx, ty.into())?);
    state.regions.push(p.region(&arguments)?);
    p.attr_dict(state)
}

fn name_and_type(ir: &Ir, func: Op) -> Option<(Name, FunctionType)> {
    let name = StringAttr::cast(ir, func.attr(ir, "sym_name")?)?.value(ir);
    Some((name, FunctionType::cast(ir, TypeAttr::cast(ir, func.attr(ir, "function_type")?)?.value(ir))?))
}

pub(super) fn verify_func(ir: &Ir, func: Op) -> Result<()> {
    ensure!(name_and_type(ir, func).is_some(), "needs a #vhlo.string_v1 for a name, and a !vhlo.func_v1 for a type");
    Ok(())
}

/// The text gives the types of the inputs only with the arguments of the body, which a declaration does not have.
pub(super) fn lacks_arguments(ir: &Ir, func: Op) -> bool {
    let (Some((_, ty)), &[body]) = (name_and_type(ir, func), func.regions(ir)) else { return true };
    !ir.types_of(body.arguments(ir)).eq(ty.inputs(ir).iter())
}

pub(super) fn print_func(p: &mut Printer<'_>, func: Op) {
    let ir = p.ir();
    let (Some((name, ty)), &[body]) = (name_and_type(ir, func), func.regions(ir)) else { return };
    p.write(" ");
    p.symbol_name(name);
    p.write("(");
    p.list(body.arguments(ir).iter().copied(), Printer::argument);
    p.write(") -> (");
    p.types(ty.results(ir).iter());
    p.write(") ");
    let mut style = RegionStyle::BODY;
    style.empty_block = true;
    p.region(body, style);
    p.attr_dict(func, &["sym_name", "function_type"]);
}

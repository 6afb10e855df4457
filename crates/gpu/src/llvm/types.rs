//! The text of LLVM's types, and questions about them.

use smalti_ir::text::{Delimiter, Parser, Printer, Tok};
use smalti_ir::{Attr, Context, FloatFormat, Result, Signedness, Type, TypeKind, ensure, error};

use super::{ArrayType, DIALECT, FunctionType, LabelType, MetadataType, PointerType, StructType, VoidType};

/// The pointer type of an address space.
pub fn pointer(cx: &Context, address_space: u32) -> Type {
    PointerType::new_unchecked(cx, address_space.into()).into()
}

/// The struct type with these fields, which has no name and is not packed.
pub fn struct_of(cx: &Context, fields: &[Type]) -> Result<Type> {
    StructType::new(cx, None, Some(fields), false, false).map(Type::from)
}

/// The type of the part of a struct or array at `index`.
pub fn part_type(cx: &Context, container: Type, index: i64) -> Option<Type> {
    match ArrayType::cast(cx, container) {
        Some(array) => (0..array.count(cx)).contains(&index).then(|| array.element(cx)),
        None => StructType::cast(cx, container)?.fields(cx)?.iter().nth(usize::try_from(index).ok()?),
    }
}

/// Whether LLVM has this type, judged without its parts.
pub fn is_compatible(cx: &Context, ty: Type) -> bool {
    use FloatFormat::{BF16, F16, F32, F64, F80, F128};
    match ty.kind(cx) {
        TypeKind::Integer { signedness, .. } => signedness == Signedness::Signless,
        TypeKind::Float(format) => matches!(format, BF16 | F16 | F32 | F64 | F80 | F128),
        TypeKind::Vector { shape, .. } => shape.len() == 1,
        TypeKind::Dialect { def, .. } => *def.dialect == DIALECT,
        kind => kind == TypeKind::Token,
    }
}

fn is_input(cx: &Context, ty: Type) -> bool {
    VoidType::cast(cx, ty).is_none() && FunctionType::cast(cx, ty).is_none()
}

fn is_storable(cx: &Context, ty: Type) -> bool {
    LabelType::cast(cx, ty).is_none() && MetadataType::cast(cx, ty).is_none()
}

pub fn is_field(cx: &Context, ty: Type) -> bool {
    is_input(cx, ty) && is_storable(cx, ty) && !is_token(cx, ty)
}

pub fn is_token(cx: &Context, ty: Type) -> bool {
    ty.kind(cx) == TypeKind::Token
}

pub fn token(cx: &Context, _: Type) -> Result<Type> {
    Ok(cx.intern_type(TypeKind::Token))
}

pub fn generic_pointer(cx: &Context, _: Type) -> Result<Type> {
    Ok(pointer(cx, 0))
}

/// `i1`, or a vector of as many as `ty` has elements.
pub fn booleans(cx: &Context, ty: Type) -> Result<Type> {
    Ok(if ty.is_shaped(cx) { ty.with_element(cx, Type::I1) } else { Type::I1 })
}

pub fn element(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.element(cx))
}

pub fn with_flag(cx: &Context, ty: Type) -> Result<Type> {
    struct_of(cx, &[ty, Type::I1])
}

pub fn verify_struct(cx: &Context, ty: StructType) -> Result<()> {
    match ty.fields(cx) {
        Some(_) => ensure!(!ty.opaque(cx), "an opaque struct has no fields"),
        None => {
            ensure!(ty.name(cx).is_some() && !ty.packed(cx), "a struct without fields has a name, and is not packed")
        }
    }
    let wrong = ty.fields(cx).and_then(|fields| fields.iter().find(|&field| !is_field(cx, field)));
    wrong.map_or(Ok(()), |field| Err(error!("a struct cannot hold {}", field.display(cx))))
}

pub fn verify_function(cx: &Context, ty: FunctionType) -> Result<()> {
    let result = ty.result(cx);
    let can_return = is_storable(cx, result) && FunctionType::cast(cx, result).is_none();
    ensure!(can_return, "a function cannot return {}", result.display(cx));
    let wrong = ty.inputs(cx).iter().find(|&input| !is_input(cx, input));
    wrong.map_or(Ok(()), |input| Err(error!("a function cannot take {}", input.display(cx))))
}

/// Reads a type inside another, where those of LLVM need no prefix.
fn parse_inner(parser: &mut Parser<'_>) -> Result<Attr> {
    let ty = match parser.peek_keyword().and_then(|word| DIALECT.ty(word)) {
        Some(def) => {
            parser.advance();
            parser.type_body(def)?
        }
        None => parser.ty()?,
    };
    Ok(parser.type_attr(ty))
}

fn print_inner(printer: &mut Printer<'_>, attr: Attr) {
    let cx = printer.cx();
    match attr.as_type(cx).map(|ty| ty.kind(cx)) {
        // MLIR keeps the prefix of this one type.
        Some(TypeKind::Dialect { def, params }) if *def.dialect == DIALECT && def != super::PpcFp128Type::def() => {
            printer.write(def.mnemonic);
            printer.bare_params(def, params);
        }
        _ => printer.attr(attr),
    }
}

fn items(cx: &Context, array: Option<Attr>) -> &[Attr] {
    array.and_then(|array| array.as_array(cx)).unwrap_or_default()
}

pub fn parse_times(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    // As in a shape, the `x` may touch what follows it.
    if !parser.spelling().starts_with(b"x") {
        return Err(parser.expected("'x'"));
    }
    parser.seek(parser.offset() + 1);
    params[0] = Some(parse_inner(parser)?);
    Ok(())
}

pub fn print_times(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    printer.write("x ");
    for &element in params.iter().flatten() {
        print_inner(printer, element);
    }
}

pub fn parse_struct(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    if parser.peek() == Tok::String {
        params[0] = Some(parser.name()?.into());
        if !parser.eat(Tok::Comma) {
            return Ok(());
        }
        if parser.eat_keyword("opaque") {
            params[3] = Some(Attr::UNIT);
            return Ok(());
        }
    }
    params[2] = parser.eat_keyword("packed").then_some(Attr::UNIT);
    let fields: Vec<Attr> = parser.collect(Delimiter::Paren, parse_inner)?;
    params[1] = Some(parser.array(&fields));
    Ok(())
}

pub fn print_struct(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let &[name, fields, packed, opaque] = params else { return };
    if let Some(name) = name {
        printer.attr(name);
        match (opaque, fields) {
            (Some(_), _) => return printer.write(", opaque"),
            (_, None) => return,
            _ => printer.write(", "),
        }
    }
    printer.write(if packed.is_some() { "packed (" } else { "(" });
    printer.list(items(printer.cx(), fields).iter().copied(), print_inner);
    printer.write(")");
}

pub fn parse_function(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    params[0] = Some(parse_inner(parser)?);
    let mut inputs = Vec::new();
    parser.list(Delimiter::Paren, |parser| {
        if params[2].is_some() {
            return Err(parser.error("'...' must be the last argument"));
        }
        match parser.eat(Tok::Ellipsis) {
            true => params[2] = Some(Attr::UNIT),
            false => inputs.push(parse_inner(parser)?),
        }
        Ok(())
    })?;
    params[1] = Some(parser.array(&inputs));
    Ok(())
}

pub fn print_function(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let &[Some(result), inputs, is_variadic] = params else { return };
    let inputs = items(printer.cx(), inputs);
    print_inner(printer, result);
    printer.write(" (");
    printer.list(inputs.iter().copied(), print_inner);
    if is_variadic.is_some() {
        printer.write(if inputs.is_empty() { "..." } else { ", ..." });
    }
    printer.write(")");
}

pub fn parse_target(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    params[0] = Some(parser.name()?.into());
    let mut types = Vec::new();
    let mut numbers = Vec::new();
    while parser.eat(Tok::Comma) {
        match parser.peek() == Tok::Integer || !numbers.is_empty() {
            true => numbers.push(parser.integer()?),
            false => types.push(parse_inner(parser)?),
        }
    }
    params[1] = Some(parser.array(&types));
    params[2] = Some(parser.int_array(Type::I64, &numbers));
    Ok(())
}

pub fn print_target(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let (cx, &[Some(name), types, Some(numbers)]) = (printer.cx(), params) else { return };
    printer.list([name].iter().chain(items(cx, types)), |printer, &attr| printer.attr(attr));
    for number in numbers.as_int_array(cx, Type::I64).unwrap_or_default() {
        write!(printer, ", {number}");
    }
}

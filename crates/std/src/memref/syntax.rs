//! The custom forms that a format cannot describe.

use smalti_ir::text::{Delimiter, Namer, Parser, Printer, RegionStyle, Tok};
use smalti_ir::{Attr, Ir, Op, OpState, Result, Type, Value};

use super::ExtractStridedMetadataOp;
use super::verify::dma_parts;

pub fn name_metadata(ir: &Ir, op: ExtractStridedMetadataOp, namer: &mut Namer) {
    namer.name(op.base_buffer(ir), "base_buffer");
    namer.name(op.offset(ir), "offset");
    if let ([size, ..], [stride, ..]) = (op.sizes(ir), op.strides(ir)) {
        namer.name(*size, "sizes");
        namer.name(*stride, "strides");
    }
}

pub fn parse_alloca_scope(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    state.result_types = parser.optional_arrow_types()?;
    let body = parser.region(&[])?;
    parser.complete_region(state, body)?;
    state.regions.push(body);
    parser.attr_dict(state)
}

pub fn print_alloca_scope(printer: &mut Printer<'_>, op: Op) {
    printer.write(" ");
    crate::scope::print_results_and_body(printer, op);
}

pub fn parse_global_value(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    let start = parser.offset();
    let ty = parser.ty()?;
    let Some(shape) = ty.shape(parser.cx()).filter(|_| ty.has_static_shape(parser)) else {
        return Err(parser.error_at(start, "a global must be a memref with a static shape"));
    };
    attrs[0] = Some(parser.type_attr(ty));
    if parser.eat(Tok::Equal) {
        let tensor = parser.tensor(shape, ty.element(parser));
        attrs[1] =
            Some(if parser.eat_keyword("uninitialized") { Attr::UNIT } else { parser.attr_of_type(Some(tensor))? });
    }
    Ok(())
}

pub fn print_global_value(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    if let Some(ty) = attrs[0] {
        printer.attr(ty);
    }
    match attrs[1] {
        Some(Attr::UNIT) => printer.write(" = uninitialized"),
        Some(value) => {
            printer.write(" = ");
            printer.attr_without_type(value);
        }
        None => {}
    }
}

/// Reads one of two keywords, and tells whether it is the second.
fn either(parser: &mut Parser<'_>, no: &str, yes: &str) -> Result<Attr> {
    match () {
        () if parser.eat_keyword(no) => Ok(Attr::FALSE),
        () if parser.eat_keyword(yes) => Ok(Attr::TRUE),
        () => Err(parser.expected(format_args!("'{no}' or '{yes}'"))),
    }
}

pub fn parse_prefetch_hints(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    attrs[0] = Some(either(parser, "read", "write")?);
    parser.expect(Tok::Comma)?;
    parser.expect_keyword("locality")?;
    parser.expect(Tok::Less)?;
    attrs[1] = Some(parser.attr_of_type(Some(Type::I32))?);
    parser.expect(Tok::Greater)?;
    parser.expect(Tok::Comma)?;
    attrs[2] = Some(either(parser, "instr", "data")?);
    Ok(())
}

pub fn print_prefetch_hints(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    let access = if attrs[0] == Some(Attr::TRUE) { "write" } else { "read" };
    let locality = attrs[1].and_then(|locality| locality.as_int(printer)).unwrap_or(0);
    write!(printer, "{access}, locality<{locality}>, {}", if attrs[2] == Some(Attr::TRUE) { "data" } else { "instr" });
}

pub fn parse_bare_map(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    let map = parser.affine_map()?;
    attrs[0] = Some(parser.cx().affine_map(&map));
    Ok(())
}

pub fn print_bare_map(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    if let Some(map) = attrs[0].and_then(|map| map.as_affine_map(printer.cx())) {
        write!(printer, "{map}");
    }
}

/// Writes `%buffer[%i, %j]`.
fn print_indexed(printer: &mut Printer<'_>, values: &[Value]) {
    printer.value(values[0]);
    printer.write("[");
    printer.values(&values[1..]);
    printer.write("]");
}

pub fn parse_generic_atomic(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let memref = parser.operand()?;
    let indices = parser.operands(Delimiter::Square)?;
    let ty = parser.colon_type()?;
    state.operands.push(parser.resolve(memref, ty)?);
    parser.resolve_all(&indices, &vec![Type::INDEX; indices.len()], &mut state.operands)?;
    state.result_types.push(ty.element(parser));
    state.regions.push(parser.region(&[])?);
    parser.attr_dict(state)
}

pub fn print_generic_atomic(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    printer.write(" ");
    print_indexed(printer, op.operands(ir));
    printer.write(" : ");
    printer.types(op.operand_types(ir).take(1));
    printer.write(" ");
    printer.region(op.regions(ir)[0], RegionStyle::WITH_ARGUMENTS);
    printer.attr_dict(op, &[]);
}

pub fn parse_dma_start(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let mut operands = Vec::new();
    let mut buffers = Vec::new();
    parser.list(Delimiter::None, |parser| {
        operands.push(parser.operand()?);
        if parser.peek() == Tok::LSquare {
            buffers.push(operands.len() - 1);
            operands.extend(parser.operands(Delimiter::Square)?);
        }
        Ok(())
    })?;
    parser.attr_dict(state)?;
    parser.expect(Tok::Colon)?;
    let start = parser.offset();
    let buffer_types = parser.types()?;
    if buffers.len() != 3 || buffer_types.len() != 3 {
        return Err(parser.error_at(start, "there must be three buffers with indices, and their three types"));
    }
    let mut types = vec![Type::INDEX; operands.len()];
    for (position, ty) in buffers.into_iter().zip(buffer_types) {
        types[position] = ty;
    }
    parser.resolve_all(&operands, &types, &mut state.operands)
}

pub fn print_dma_start(printer: &mut Printer<'_>, op: Op) {
    let ir = printer.ir();
    let Some([source, target, count, tag, stride]) = dma_parts(ir, op) else { return };
    printer.write(" ");
    printer.list([source, target, count, tag, stride].into_iter().filter(|part| !part.is_empty()), |printer, part| {
        if part[0].ty(ir) == Type::INDEX { printer.values(part) } else { print_indexed(printer, part) }
    });
    printer.attr_dict(op, &[]);
    printer.write(" : ");
    printer.types([source, target, tag].map(|part| part[0].ty(ir)));
}

//! The custom forms that a format cannot describe.

use smalti_ir::text::{Argument, Delimiter, Namer, ParseArgs, Parser, PrintArgs, Printer, RegionStyle, Tok};
use smalti_ir::{Attr, Dict, Function, Ir, Op, OpState, Result, Type, Value, symbols};

use super::verify::attributions;
use super::{
    AsyncTokenType, DimensionAttr, FuncOp, ObjectFormat, Reduction, ReductionAttr, SelectObjectAttr,
    WarpExecuteOnLane0Op,
};

pub const WORKGROUP_COUNT: &str = "workgroup_attributions";
const ATTRIBUTIONS: [(&str, &str); 2] = [("workgroup", "workgroup_attrib_attrs"), ("private", "private_attrib_attrs")];

pub fn name_by_axis(ir: &Ir, op: Op, namer: &mut Namer) {
    if let Some(axis) = op.attr(ir, "dimension").and_then(|axis| DimensionAttr::cast(ir, axis)) {
        namer.name(
            op.results(ir)[0],
            &format!("{}_{}", op.name(ir).trim_start_matches("gpu."), axis.value(ir).keyword()),
        );
    }
}

pub fn parse_dependencies(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    if parser.eat_keyword("async") {
        args.push_type(0, AsyncTokenType::new_unchecked(parser).into());
    }
    if parser.peek() == Tok::LSquare {
        for operand in parser.operands(Delimiter::Square)? {
            args.push_operand(1, operand);
        }
    }
    Ok(())
}

pub fn print_dependencies(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    write_dependencies(printer, args.types(0).len() > 0, args.operands(1));
}

pub fn write_dependencies(printer: &mut Printer<'_>, is_async: bool, tokens: &[Value]) {
    printer.write(if is_async { "async" } else { "" });
    if !tokens.is_empty() {
        printer.write(if is_async { " [" } else { "[" });
        printer.values(tokens);
        printer.write("]");
    }
}

pub fn parse_handler(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    attrs[0] = Some(SelectObjectAttr::new_unchecked(parser, None).into());
    if parser.eat(Tok::Less) {
        attrs[0] = Some(parser.attr()?);
        parser.expect(Tok::Greater)?;
    }
    Ok(())
}

/// The parser fills in the usual handler.
pub fn lacks_handler(ir: &Ir, op: Op) -> bool {
    op.attr(ir, "offloadingHandler").is_none()
}

pub fn print_handler(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    if let Some(handler) = attrs[0].filter(|&handler| handler != SelectObjectAttr::new_unchecked(printer, None).into())
    {
        printer.write("<");
        printer.attr(handler);
        printer.write(">");
    }
}

pub fn parse_code(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    let mut format = ObjectFormat::Fatbin;
    if let Some(keyword) = parser.peek_keyword() {
        format = ObjectFormat::from_keyword(keyword).ok_or_else(|| parser.expected("the format of an object"))?;
        parser.advance();
        parser.expect(Tok::Equal)?;
    }
    attrs[0] = Some(parser.wrapping_int(Type::I32, format.value()));
    attrs[1] = Some(parser.name()?.into());
    Ok(())
}

pub fn print_code(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    let format = attrs[0].and_then(|format| ObjectFormat::from_value(format.as_int(printer)?));
    if let Some(format) = format.filter(|&format| format != ObjectFormat::Fatbin) {
        write!(printer, "{} = ", format.keyword());
    }
    if let Some(code) = attrs[1] {
        printer.attr(code);
    }
}

pub fn parse_map_text(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    attrs[0] = Some(parser.cx().string(parser.affine_map()?.to_string()));
    Ok(())
}

pub fn print_map_text(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    printer.write(attrs[0].and_then(|map| map.as_str(printer.cx())).unwrap_or_default());
}

pub fn parse_matrix_shape(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    let shape = parser.dimensions(false, true)?;
    let element = parser.ty()?;
    attrs.copy_from_slice(&[Some(parser.int_array(Type::I64, &shape)), Some(parser.type_attr(element))]);
    Ok(())
}

pub fn print_matrix_shape(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    for size in attrs[0].and_then(|shape| shape.as_int_array(printer.cx(), Type::I64)).unwrap_or_default() {
        write!(printer, "{size}x");
    }
    if let Some(element) = attrs[1] {
        printer.attr(element);
    }
}

pub fn parse_reduction(parser: &mut Parser<'_>, attrs: &mut [Option<Attr>]) -> Result<()> {
    if let Some(keyword) = parser.peek_keyword() {
        let reduction = Reduction::from_keyword(keyword).ok_or_else(|| parser.expected("a reduction such as 'add'"))?;
        attrs[0] = Some(ReductionAttr::new_unchecked(parser, reduction).into());
        parser.advance();
    }
    Ok(())
}

pub fn print_reduction(printer: &mut Printer<'_>, attrs: &[Option<Attr>]) {
    if let Some(reduction) = attrs[0] {
        printer.write(" ");
        printer.bare_enum(reduction);
    }
}

/// Reads `workgroup(%a : type) private(%b : type)` into `arguments`. Only a function keeps attributes for them.
pub fn parse_attributions(
    parser: &mut Parser<'_>,
    state: &mut OpState,
    arguments: &mut Vec<Argument>,
    with_attrs: bool,
) -> Result<()> {
    for (keyword, attrs_name) in ATTRIBUTIONS {
        if !parser.eat_keyword(keyword) {
            continue;
        }
        let list: Vec<Argument> = parser.collect(Delimiter::Paren, |parser| {
            if with_attrs { parser.argument_with_attrs() } else { parser.argument() }
        })?;
        if list.iter().any(|argument| !argument.attrs.is_empty()) {
            let dicts: Vec<Attr> = list.iter().map(|argument| argument.attrs.into()).collect();
            state.set_attr(parser, attrs_name, parser.array(&dicts));
        }
        if keyword == "workgroup" && !list.is_empty() {
            state.set_attr(parser, WORKGROUP_COUNT, parser.i64_attr(list.len() as i64));
        }
        arguments.extend(list);
    }
    Ok(())
}

pub fn print_attributions(printer: &mut Printer<'_>, op: Op, skipped: usize) {
    let ir = printer.ir();
    let lists = ATTRIBUTIONS.into_iter().zip(attributions(ir, op, skipped).unwrap_or_default());
    for ((keyword, attrs_name), buffers) in lists.filter(|(_, buffers)| !buffers.is_empty()) {
        let dicts = op.attr(ir, attrs_name).and_then(|dicts| dicts.as_array(ir)).unwrap_or_default();
        write!(printer, " {keyword}(");
        printer.list(buffers.iter().enumerate(), |printer, (index, &buffer)| {
            print_typed(printer, buffer);
            printer.optional_dict(dicts.get(index).and_then(|dict| dict.as_dict(ir)).unwrap_or(Dict::EMPTY));
        });
        printer.write(")");
    }
}

/// Writes `%value : type`.
pub fn print_typed(printer: &mut Printer<'_>, value: Value) {
    printer.value(value);
    printer.write(" : ");
    printer.ty(value.ty(printer.ir()));
}

pub fn parse_func(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let name = parser.symbol_name()?;
    let start = parser.offset();
    let mut signature = parser.signature(false)?;
    if signature.arguments.len() != signature.inputs.len() {
        return Err(parser.error_at(start, "the arguments of a gpu.func need names"));
    }
    state.set_attr(parser, symbols::NAME, name);
    state.set_attr(parser, "function_type", parser.type_attr(signature.function_type(parser)));
    signature.store_attrs(parser, state);
    parse_attributions(parser, state, &mut signature.arguments, true)?;
    if parser.eat_keyword("kernel") {
        state.set_attr(parser, "kernel", Attr::UNIT);
    }
    parser.attr_dict_with_keyword(state)?;
    state.regions.push(parser.region(&signature.arguments)?);
    Ok(())
}

/// Whether the parser would arrive at other attributes for the attributions that follow `skipped` arguments.
pub fn misstates_attributions(ir: &Ir, op: Op, skipped: usize) -> bool {
    let mut lists = ATTRIBUTIONS.into_iter().zip(attributions(ir, op, skipped).unwrap_or_default());
    let has_odd_dicts = lists.any(|((_, attrs_name), buffers)| {
        let dicts = op.attr(ir, attrs_name).and_then(|dicts| dicts.as_array(ir)).unwrap_or_default();
        !dicts.is_empty() && dicts.len() != buffers.len()
    });
    has_odd_dicts || op.attr(ir, WORKGROUP_COUNT).and_then(|count| count.as_int(ir)) == Some(0)
}

pub fn func_hides_something(ir: &Ir, op: FuncOp) -> bool {
    let inputs = Function::of(ir, op).map_or(0, |function| function.inputs(ir).len());
    // The keyword `kernel` stands for this older attribute too, but not for a value of it.
    misstates_attributions(ir, *op, inputs) || op.attr(ir, "gpu.kernel").is_some_and(|value| value != Attr::UNIT)
}

pub fn print_func(printer: &mut Printer<'_>, op: FuncOp) {
    let ir = printer.ir();
    let Some(function) = Function::of(ir, op) else { return };
    printer.write(" ");
    printer.symbol_name(function.name(ir));
    printer.signature(function, function.inputs(ir), false, function.outputs(ir));
    print_attributions(printer, *op, function.inputs(ir).len());
    printer.write(if super::is_kernel(ir, *op) { " kernel" } else { "" });
    let [(_, shared), (_, private)] = ATTRIBUTIONS;
    let shown = [
        symbols::NAME,
        "function_type",
        "arg_attrs",
        "res_attrs",
        "kernel",
        "gpu.kernel",
        WORKGROUP_COUNT,
        shared,
        private,
    ];
    printer.function_attrs(*op, &shown);
    printer.function_body(function);
}

pub fn parse_on_lane_0(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let lane = parser.operands(Delimiter::Paren)?;
    parser.resolve_all(&lane, &[Type::INDEX], &mut state.operands)?;
    parser.expect(Tok::LSquare)?;
    let size = parser.integer()?;
    state.set_attr(parser, "warp_size", parser.i64_attr(size));
    parser.expect(Tok::RSquare)?;
    if parser.eat_keyword("args") {
        parser.expect(Tok::LParen)?;
        let operands = parser.operands(Delimiter::None)?;
        parser.expect(Tok::Colon)?;
        let types = parser.types()?;
        parser.resolve_all(&operands, &types, &mut state.operands)?;
        parser.expect(Tok::RParen)?;
    }
    state.result_types = parser.optional_arrow_types()?;
    let body = parser.region(&[])?;
    parser.complete_region(state, body)?;
    state.regions.push(body);
    parser.attr_dict(state)
}

pub fn print_on_lane_0(printer: &mut Printer<'_>, op: WarpExecuteOnLane0Op) {
    let ir = printer.ir();
    printer.write("(");
    printer.value(op.laneid(ir));
    write!(printer, ")[{}]", op.warp_size(ir));
    if !op.args(ir).is_empty() {
        printer.write(" args(");
        printer.values(op.args(ir));
        printer.write(" : ");
        printer.types(ir.types_of(op.args(ir)));
        printer.write(")");
    }
    let has_results = op.result_types(ir).len() > 0;
    if has_results {
        printer.write(" -> (");
        printer.types(op.result_types(ir));
        printer.write(")");
    }
    printer.write(" ");
    printer.region(op.warp_region(ir), RegionStyle { terminators: has_results, ..RegionStyle::WITH_ARGUMENTS });
    printer.attr_dict(*op, &["warp_size"]);
}

//! The custom forms of the sequential ops.

use smalti_ir::text::{Argument, Delimiter, Operand, Parser, Printer, RegionStyle, Tok};
use smalti_ir::{Attr, OpState, Region, Result, Type, Value, ensure};

use super::{ExecuteRegionOp, ForOp, IfOp, IndexSwitchOp, WhileOp};

/// Reads a word that stands for a unit attribute, if it is next.
pub fn parse_flag(parser: &mut Parser<'_>, state: &mut OpState, keyword: &str, name: &str) {
    if parser.eat_keyword(keyword) {
        state.set_attr(parser, name, Attr::UNIT);
    }
}

/// Reads `(%argument = %value, ...)`.
pub fn parse_assignments(parser: &mut Parser<'_>) -> Result<(Vec<Argument>, Vec<Operand>)> {
    parser.collect(Delimiter::Paren, |parser| {
        Ok((parser.untyped_argument()?, parser.expect(Tok::Equal).and_then(|()| parser.operand())?))
    })
}

pub fn print_assignments(printer: &mut Printer<'_>, opening: &str, arguments: &[Value], values: &[Value]) {
    if !values.is_empty() {
        printer.write(opening);
        printer.list(arguments.iter().zip(values), |printer, (&argument, &value)| {
            printer.value(argument);
            printer.write(" = ");
            printer.value(value);
        });
        printer.write(")");
    }
}

/// Reads a region whose arguments have these types, and whose terminator may be left out.
pub fn parse_body(
    parser: &mut Parser<'_>,
    state: &mut OpState,
    arguments: &mut [Argument],
    types: impl IntoIterator<Item = Type>,
) -> Result<()> {
    for (argument, ty) in arguments.iter_mut().zip(types) {
        argument.ty = ty;
    }
    let region = parser.region(arguments)?;
    state.regions.push(region);
    parser.complete_region(state, region)
}

pub fn print_body(printer: &mut Printer<'_>, opening: &str, region: Region, terminators: bool) {
    printer.write(opening);
    printer.region(region, RegionStyle { terminators, ..RegionStyle::BODY });
}

/// Writes ` -> (types)`, with the parentheses even around one.
pub fn print_result_list(printer: &mut Printer<'_>, results: &[Value]) {
    if !results.is_empty() {
        printer.write(" -> (");
        printer.types(printer.ir().types_of(results));
        printer.write(")");
    }
}

pub fn parse_execute_region(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    state.result_types = parser.optional_arrow_types()?;
    parse_flag(parser, state, "no_inline", "no_inline");
    state.regions.push(parser.region(&[])?);
    parser.attr_dict(state)
}

pub fn print_execute_region(printer: &mut Printer<'_>, op: ExecuteRegionOp) {
    let ir = printer.ir();
    printer.optional_arrow_types(op.result_types(ir));
    print_body(printer, if op.no_inline(ir) { " no_inline " } else { " " }, op.region(ir), true);
    printer.attr_dict(*op, &["no_inline"]);
}

pub fn parse_if(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let condition = parser.operand()?;
    state.operands.push(parser.resolve(condition, Type::I1)?);
    state.result_types = parser.optional_arrow_types()?;
    parse_body(parser, state, &mut [], [])?;
    if parser.eat_keyword("else") {
        parse_body(parser, state, &mut [], [])?;
    }
    parser.attr_dict(state)
}

pub fn print_if(printer: &mut Printer<'_>, op: IfOp) {
    let ir = printer.ir();
    let yields = !op.results(ir).is_empty();
    printer.write(" ");
    printer.value(op.condition(ir));
    print_result_list(printer, op.results(ir));
    print_body(printer, " ", op.then_region(ir), yields);
    if !op.else_region(ir).is_empty(ir) {
        print_body(printer, " else ", op.else_region(ir), yields);
    }
    printer.attr_dict(*op, &[]);
}

pub fn parse_index_switch(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let selector = parser.operand()?;
    state.operands.push(parser.resolve(selector, Type::INDEX)?);
    parser.attr_dict(state)?;
    if parser.eat(Tok::Arrow) {
        state.result_types = parser.types()?;
    }
    let mut cases = Vec::new();
    while parser.eat_keyword("case") {
        cases.push(parser.integer()?);
        state.regions.push(parser.region(&[])?);
    }
    state.set_attr(parser, "cases", parser.int_array(Type::I64, &cases));
    parser.expect_keyword("default")?;
    parse_body(parser, state, &mut [], [])?;
    state.regions.rotate_right(1);
    Ok(())
}

pub fn print_index_switch(printer: &mut Printer<'_>, op: IndexSwitchOp) {
    let ir = printer.ir();
    printer.write(" ");
    printer.value(op.arg(ir));
    printer.attr_dict(*op, &["cases"]);
    if !op.results(ir).is_empty() {
        printer.write(" -> ");
        printer.types(op.result_types(ir));
    }
    printer.write(" ");
    for (case, &region) in op.cases(ir).iter().zip(op.case_regions(ir)) {
        printer.newline();
        print_body(printer, &format!("case {case} "), region, true);
    }
    printer.newline();
    let is_plain = super::end_of(ir, op.default_region(ir))
        .is_some_and(|end| end.operands(ir).is_empty() && end.attrs(ir).is_empty());
    print_body(printer, "default ", op.default_region(ir), !is_plain);
}

pub fn parse_for(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    parse_flag(parser, state, "unsigned", "unsignedCmp");
    let counter = parser.untyped_argument()?;
    let lower = parser.expect(Tok::Equal).and_then(|()| parser.operand())?;
    let upper = parser.expect_keyword("to").and_then(|()| parser.operand())?;
    let step = parser.expect_keyword("step").and_then(|()| parser.operand())?;
    let (mut arguments, mut operands) = Default::default();
    if parser.eat_keyword("iter_args") {
        (arguments, operands) = parse_assignments(parser)?;
        state.result_types = parser.expect(Tok::Arrow).and_then(|()| parser.result_types())?;
    }
    ensure!(
        arguments.len() == state.result_types.len(),
        "carries {} values, but has {} result types",
        arguments.len(),
        state.result_types.len()
    );
    let counter_type = if parser.eat(Tok::Colon) { parser.ty()? } else { Type::INDEX };
    let types = [&[counter_type; 3], &state.result_types[..]].concat();
    arguments.insert(0, counter);
    parse_body(parser, state, &mut arguments, types[2..].iter().copied())?;
    parser.resolve_all(&[&[lower, upper, step], &operands[..]].concat(), &types, &mut state.operands)?;
    parser.attr_dict(state)
}

pub fn print_for(printer: &mut Printer<'_>, op: ForOp) {
    let ir = printer.ir();
    let counter = op.induction_variable(ir);
    let opening = if op.unsigned_cmp(ir) { " unsigned " } else { " " };
    for (text, value) in
        [(opening, counter), (" = ", op.lower_bound(ir)), (" to ", op.upper_bound(ir)), (" step ", op.step(ir))]
    {
        printer.write(text);
        printer.value(value);
    }
    print_assignments(printer, " iter_args(", op.iteration_arguments(ir), op.init_args(ir));
    print_result_list(printer, op.results(ir));
    if counter.ty(ir) != Type::INDEX {
        printer.write("  : ");
        printer.ty(counter.ty(ir));
    }
    print_body(printer, " ", op.region(ir), !op.results(ir).is_empty());
    printer.attr_dict(*op, &["unsignedCmp"]);
}

pub fn parse_while(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let (mut arguments, operands) =
        if parser.peek() == Tok::LParen { parse_assignments(parser)? } else { Default::default() };
    let (inputs, results) = parser.expect(Tok::Colon).and_then(|()| parser.function_type_parts())?;
    parser.resolve_all(&operands, &inputs, &mut state.operands)?;
    state.result_types = results;
    parse_body(parser, state, &mut arguments, inputs)?;
    parser.expect_keyword("do")?;
    state.regions.push(parser.region(&[])?);
    parser.attr_dict_with_keyword(state)
}

pub fn print_while(printer: &mut Printer<'_>, op: WhileOp) {
    let ir = printer.ir();
    print_assignments(printer, " (", op.before(ir).arguments(ir), op.inits(ir));
    printer.write(" : ");
    printer.function_type(op.operand_types(ir), op.result_types(ir));
    print_body(printer, " ", op.before(ir), true);
    printer.write(" do ");
    printer.region(op.after(ir), RegionStyle::WITH_ARGUMENTS);
    printer.attr_dict_with_keyword(*op, &[]);
}

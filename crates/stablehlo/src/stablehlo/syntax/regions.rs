//! The custom forms of `reduce` and `while`.

use smallvec::SmallVec;
use smalti_ir::text::{Argument, LocRef, Namer, Operand, Parser, Printer, RegionStyle, Tok};
use smalti_ir::{Ir, Op, OpName, OpState, Place, Region, Result, Type, Value};

use super::attrs::expect_label;
use crate::fields::parse_list;
use crate::stablehlo::{DIALECT, ReduceOp, ReturnOp, WhileOp};
use crate::tensor::Tensor;

/// Reads `(a SEPARATOR b)` for as long as `more` says that one follows, and returns all the `a` and then all the `b`.
fn parse_pairs<T>(
    p: &mut Parser<'_>,
    item: fn(&mut Parser<'_>) -> Result<T>,
    separator: fn(&mut Parser<'_>) -> Result<()>,
    more: fn(&mut Parser<'_>) -> bool,
) -> Result<SmallVec<[T; 4]>> {
    let mut firsts = SmallVec::new();
    let mut seconds = SmallVec::<[T; 4]>::new();
    while p.eat(Tok::LParen) {
        firsts.push(item(p)?);
        separator(p)?;
        seconds.push(item(p)?);
        p.expect(Tok::RParen)?;
        if !more(p) {
            break;
        }
    }
    firsts.append(&mut seconds);
    Ok(firsts)
}

/// Whether `applies NAME` can stand for a body of this one op.
fn can_be_applied(name: OpName) -> bool {
    name.def().dialect == &DIALECT && name.def().is_in("Symmetric")
}

/// `(%x init: %zero) applies stablehlo.add across dimensions = [0] : TYPE`, or without `applies` and then
/// `reducer(%a: TYPE, %b: TYPE) { ... }`.
pub(crate) fn parse_reduce(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let start = p.offset();
    let init = |p: &mut Parser<'_>| p.expect_keyword("init").and_then(|()| p.expect(Tok::Colon));
    let operands = parse_pairs(p, |p| p.operand(), init, |p| p.eat(Tok::Comma))?;
    let mut applied = None;
    if p.eat_keyword("applies") {
        applied = p.custom_op_name().ok().filter(|&name| can_be_applied(name));
        if applied.is_none() {
            return Err(p.error_at(start, "can only apply a commutative binary op of stablehlo"));
        }
    }
    p.expect_keyword("across")?;
    expect_label(p, "dimensions")?;
    state.properties[ReduceOp::DIMENSIONS.slot()] = Some(parse_list(p, |p| p.integer())?);
    p.attr_dict(state)?;
    p.expect(Tok::Colon)?;
    let (inputs, results) = p.function_type_parts()?;
    p.resolve_all(&operands, &inputs, &mut state.operands)?;
    state.result_types = results;
    state.loc = p.loc_at(start);

    let body = match (applied, inputs.first()) {
        (Some(_), None) => return Err(p.error_at(start, "needs at least one of its inputs")),
        (Some(name), Some(input)) => {
            let loc = p.peek_loc()?.unwrap_or(state.loc.into());
            applying_body(p, name, p.cx().tensor(&[], input.element(p.cx())), loc)?
        }
        (None, _) => {
            p.expect_keyword("reducer")?;
            let arguments = parse_pairs(p, |p| p.argument(), |p| p.expect(Tok::Comma), |_| true)?;
            p.region(&arguments)?
        }
    };
    state.regions.push(body);
    Ok(())
}

/// The body that returns the op `name` of its two arguments.
fn applying_body(p: &mut Parser<'_>, name: OpName, scalar: Type, loc: LocRef) -> Result<Region> {
    let region = p.empty_region();
    let unknown = smalti_ir::Loc::UNKNOWN;
    let block = p.ir_mut().add_block(region, &[scalar; 2], unknown);
    let mut operands: SmallVec<[Value; 4]> = block.arguments(p).into();
    for &argument in operands.iter() {
        p.assign_argument_loc(argument, loc);
    }
    let mut applied = OpState::new(name, unknown);
    applied.result_types.push(scalar);
    for mut state in [applied, OpState::of::<ReturnOp>(unknown)] {
        state.operands = operands;
        let op = p.ir_mut().create_op(state)?;
        p.ir_mut().insert(op, Place::End(block))?;
        p.assign_loc(op, loc);
        operands = op.results(p).into();
    }
    Ok(region)
}

/// Shardy notes this on every op, and works it out again where it is missing. jaxlib writes `applies` in spite of it.
const SHARDING_RULE: &str = "sdy.sharding_rule";

/// The op that is the whole body of `reduce`, if `applies` would rebuild that.
fn applied_op(ir: &Ir, reduce: ReduceOp) -> Option<Op> {
    let body = reduce.body(ir);
    let mut ops = body.ops(ir);
    let (Some(op), Some(end), None) = (ops.next(), ops.next(), ops.next()) else { return None };
    let element = Tensor::of(ir, *reduce.inputs(ir).first()?).element;
    let scalar = op.result_types(ir).next().filter(|&ty| ty.rank(ir) == Some(0) && ty.encoding(ir).is_none())?;
    let is_plain = can_be_applied(op.op_name(ir))
        && scalar.element(ir) == element
        && op.operand_types(ir).all(|ty| ty == scalar)
        && op.operands(ir) == body.arguments(ir)
        && end.operands(ir) == op.results(ir)
        && end.is::<ReturnOp>(ir)
        && op.discardable_attrs(ir).entries(ir).iter().all(|entry| entry.name.as_str(ir) == SHARDING_RULE)
        && end.discardable_attrs(ir).is_empty();
    is_plain.then_some(op)
}

pub(crate) fn print_reduce(p: &mut Printer<'_>, op: ReduceOp) {
    let ir = p.ir();
    let applied = applied_op(p.ir(), op);
    p.list(op.inputs(ir).iter().zip(op.init_values(ir)), |p, (&input, &start)| {
        p.write("(");
        p.value(input);
        p.write(" init: ");
        p.value(start);
        p.write(")");
    });
    if let Some(applied) = applied {
        p.write(" applies ");
        p.write(applied.name(ir));
    }
    p.write(" across dimensions = ");
    p.ints(op.dimensions(ir));
    p.attr_dict(*op, &["dimensions"]);
    p.write(" : ");
    p.function_type(op.operand_types(ir), op.result_types(ir));
    if applied.is_some() {
        return;
    }
    p.newline();
    p.write(" reducer");
    let arguments = op.body(ir).arguments(ir);
    let (totals, elements) = arguments.split_at(arguments.len() / 2);
    for (&total, &element) in totals.iter().zip(elements) {
        p.write("(");
        p.list([total, element], |p, argument| p.argument(argument));
        p.write(") ");
    }
    p.write(" ");
    p.region(op.body(ir), RegionStyle::BODY);
}

/// `(%i = %start) : TYPES cond { ... } do { ... }`
pub(crate) fn parse_while(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let mut names = Vec::<Operand>::new();
    let mut operands = Vec::new();
    p.expect(Tok::LParen)?;
    while p.peek() != Tok::RParen {
        names.push(p.operand()?);
        p.expect(Tok::Equal)?;
        operands.push(p.operand()?);
        if !p.eat(Tok::Comma) {
            break;
        }
    }
    p.expect(Tok::RParen)?;
    if !operands.is_empty() {
        p.expect(Tok::Colon)?;
        state.result_types = p.types()?;
    }
    p.resolve_all(&operands, &state.result_types, &mut state.operands)?;
    p.attr_dict_with_keyword(state)?;
    let arguments: Vec<Argument> =
        names.into_iter().zip(&state.result_types).map(|(name, &ty)| Argument::new(name, ty)).collect();
    for keyword in ["cond", "do"] {
        p.expect_keyword(keyword)?;
        state.regions.push(p.region(&arguments)?);
    }
    Ok(())
}

/// The custom form has one list of types for the operands, the results and the arguments of both regions.
pub(crate) fn carries_other_types(ir: &Ir, op: WhileOp) -> bool {
    let lists = [op.results(ir), op.cond(ir).arguments(ir), op.body(ir).arguments(ir)];
    lists.into_iter().any(|values| !ir.types_of(values).eq(op.operand_types(ir)))
}

pub(crate) fn print_while(p: &mut Printer<'_>, op: WhileOp) {
    let ir = p.ir();
    p.write("(");
    p.list(op.body(ir).arguments(ir).iter().zip(op.operands(ir)), |p, (&argument, &operand)| {
        p.value(argument);
        p.write(" = ");
        p.value(operand);
    });
    p.write(")");
    if !op.operands(ir).is_empty() {
        p.write(" : ");
        p.types(op.operand_types(ir));
    }
    p.attr_dict_with_keyword(*op, &[]);
    p.newline();
    p.write("cond ");
    p.region(op.cond(ir), RegionStyle::BODY);
    p.write(" do ");
    p.region(op.body(ir), RegionStyle::BODY);
}

pub(crate) fn name_loop_arguments(ir: &Ir, _: Op, region: Region, namer: &mut Namer) {
    for &argument in region.arguments(ir).iter() {
        namer.name(argument, "iterArg");
    }
}

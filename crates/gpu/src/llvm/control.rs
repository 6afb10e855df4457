//! The hooks of branches and landing pads.

use std::ops::Range;

use smalti_ir::def::Group;
use smalti_ir::interfaces::{Branch, ReturnAsBranch};
use smalti_ir::text::{Delimiter, Operand, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Block, Ir, Op, OpState, Result, Type, Types, Value, ensure, error};

use super::{ArrayType, BrOp, FuncOp, LandingpadOp, OpKind, SwitchOp};

pub static RETURN_AS_BRANCH: ReturnAsBranch = ReturnAsBranch(|b, block, values| {
    let mut state = OpState::of::<BrOp>(b.current_loc());
    (state.operands, state.successors) = (values.into(), [block][..].into());
    b.create(state).map(drop)
});

pub static BRANCH: Branch =
    Branch { operands: |ir, op, index| passed(ir, op, index).unwrap_or_default(), set_operands, choose };

/// The group of operands for a successor. Where successors share it, also the attribute that splits it, and which part.
fn group_for(ir: &Ir, op: Op, successor: usize) -> (u8, Option<(&'static str, usize)>) {
    match (OpKind::of(ir, op), successor) {
        (Some(OpKind::Br), _) => (0, None),
        (Some(OpKind::Switch), 1..) => (2, Some(("case_operand_segments", successor - 1))),
        (Some(OpKind::Indirectbr), _) => (1, Some(("indbr_operand_segments", successor))),
        _ => (successor as u8 + 1, None),
    }
}

pub fn sizes<'a>(ir: &'a Ir, op: Op, name: &str) -> &'a [i64] {
    op.attr(ir, name).and_then(|sizes| sizes.as_int_array(ir, Type::I32)).unwrap_or_default()
}

/// Cuts `values` into runs of these sizes, as far as they reach.
pub fn runs<'a>(mut values: &'a [Value], sizes: &'a [i64]) -> impl Iterator<Item = &'a [Value]> {
    sizes.iter().map_while(move |&size| values.split_off(..usize::try_from(size).ok()?))
}

pub fn check_runs(ir: &Ir, op: Op, values: &[Value], name: &str) -> Result<()> {
    let sizes = sizes(ir, op, name);
    let adds_up = sizes.iter().all(|&size| size >= 0) && sizes.iter().sum::<i64>() == values.len() as i64;
    ensure!(adds_up, "'{name}' must add up to its {} operands", values.len());
    Ok(())
}

fn passed(ir: &Ir, op: Op, successor: usize) -> Option<Range<usize>> {
    let (group, split) = group_for(ir, op, successor);
    let whole = op.group_range(ir, Group::Operand(group))?;
    let Some((name, part)) = split else { return Some(whole) };
    let sizes = sizes(ir, op, name).get(..=part)?;
    let end = usize::try_from(sizes.iter().sum::<i64>()).ok().filter(|&end| end <= whole.len())?;
    Some(whole.start + end.checked_sub(usize::try_from(sizes[part]).ok()?)?..whole.start + end)
}

fn set_operands(ir: &mut Ir, op: Op, successor: usize, values: &[Value]) -> Result<()> {
    let (group, split) = group_for(ir, op, successor);
    let Some((name, part)) = split else { return ir.set_group(op, group, values) };
    let mut parts: Vec<&[Value]> = runs(op.group(ir, Group::Operand(group)), sizes(ir, op, name)).collect();
    *parts.get_mut(part).ok_or_else(|| error!("there is no successor #{successor}"))? = values;
    let (sizes, all): (Vec<i64>, _) = (parts.iter().map(|part| part.len() as i64).collect(), parts.concat());
    let sizes = ir.int_array(Type::I32, &sizes);
    ir.set_attr(op, name, sizes);
    ir.set_group(op, group, &all)
}

fn choose(_: &Ir, _: Op, _: &[Option<Attr>]) -> Option<usize> {
    None
}

pub fn verify_branch(ir: &Ir, op: Op) -> Result<()> {
    let successors = op.successors(ir);
    if let (group, Some((name, part))) = group_for(ir, op, successors.len()) {
        ensure!(sizes(ir, op, name).len() == part, "'{name}' must have {part} entries");
        check_runs(ir, op, op.group(ir, Group::Operand(group)), name)?;
    }
    for (index, block) in successors.iter().enumerate() {
        let values = &op.operands(ir)[passed(ir, op, index).unwrap_or_default()];
        ensure!(
            ir.types_of(values).eq(block.argument_types(ir)),
            "the operands for successor #{index} do not match its arguments"
        );
    }
    let weights = sizes(ir, op, "branch_weights").len();
    ensure!(weights == 0 || weights == successors.len(), "has {weights} weights for {} successors", successors.len());
    Ok(())
}

pub fn verify_switch(ir: &Ir, op: SwitchOp) -> Result<()> {
    let cases = op.successors(ir).len() - 1;
    let ty = op.value(ir).ty(ir);
    let matches = op
        .case_values(ir)
        .and_then(|values| values.ty(ir))
        .map_or(cases == 0, |values| values.element(ir) == ty && values.element_count(ir) == Some(cases as i64));
    ensure!(matches, "'case_values' must be {cases} values of {}", ty.display(ir));
    Ok(())
}

/// Reads `(%a, %b : i32, f32)`, or nothing.
pub fn parse_typed_operands(parser: &mut Parser<'_>) -> Result<(Vec<Operand>, Types)> {
    if !parser.eat(Tok::LParen) || parser.eat(Tok::RParen) {
        return Ok(Default::default());
    }
    let operands = parser.operands(Delimiter::None)?.to_vec();
    parser.expect(Tok::Colon)?;
    let types = parser.types()?;
    ensure!(operands.len() == types.len(), "there are {} operands but {} types", operands.len(), types.len());
    parser.expect(Tok::RParen).map(|()| (operands, types))
}

pub fn print_typed_operands(printer: &mut Printer<'_>, values: &[Value]) {
    printer.write("(");
    if !values.is_empty() {
        printer.values(values);
        printer.write(" : ");
        printer.types(printer.ir().types_of(values));
    }
    printer.write(")");
}

pub fn print_target(printer: &mut Printer<'_>, block: Block, values: &[Value]) {
    printer.successor(block);
    if !values.is_empty() {
        print_typed_operands(printer, values);
    }
}

/// The targets of an indirect branch, or with two more arguments those of a switch and their values.
pub fn parse_cases(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let value_type = (args.count() > 4).then(|| args.types(5).first().copied()).flatten();
    let mut values = Vec::new();
    let mut sizes = Vec::new();
    parser.list(Delimiter::Square, |parser| {
        if value_type.is_some() {
            values.push(parser.integer()?);
            parser.expect(Tok::Colon)?;
        }
        args.push_successor(0, parser.successor()?);
        let (operands, types) = parse_typed_operands(parser)?;
        sizes.push(operands.len());
        for operand in operands {
            args.push_operand(1, operand);
        }
        for ty in types {
            args.push_type(2, ty);
        }
        Ok(())
    })?;
    args.set_attr(3, parser.segment_sizes(sizes));
    if let Some(ty) = value_type.filter(|_| !values.is_empty()) {
        ensure!(ty.as_integer(parser).is_some(), "can switch only on an integer");
        args.set_attr(4, parser.dense_ints(parser.vector(&[values.len() as i64], ty), &values)?);
    }
    Ok(())
}

/// The parser reads each case as an `i64`, and makes them a vector.
pub fn has_odd_cases(ir: &Ir, op: SwitchOp) -> bool {
    let Some(values) = op.case_values(ir) else { return false };
    let list = ir.vector(&[op.case_destinations(ir).len() as i64], op.value(ir).ty(ir));
    let Some(dense) = values.as_dense(ir).filter(|dense| dense.ty() == list) else { return true };
    let fits = |index| {
        dense.get(ir, index).and_then(|case| case.as_big_int(ir)).is_some_and(|case| i64::try_from(case).is_ok())
    };
    !(0..dense.len()).all(fits)
}

pub fn print_cases(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    let cx = printer.cx();
    let is_switch = args.count() > 4;
    let sizes = args.attr(3).and_then(|sizes| sizes.as_int_array(cx, Type::I32)).unwrap_or_default();
    let values = is_switch.then(|| args.attr(4)?.as_dense(cx)).flatten();
    printer.write("[");
    for (index, (&block, operands)) in args.successors(0).iter().zip(runs(args.operands(1), sizes)).enumerate() {
        printer.write(if index > 0 { "," } else { "" });
        printer.newline();
        if let Some(value) = values.and_then(|values| values.get(cx, index as u64)?.as_big_int(cx)) {
            write!(printer, "  {value}: ");
        }
        print_target(printer, block, operands);
    }
    printer.newline();
    printer.write("]");
}

pub fn parse_landing_pad(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    if parser.eat_keyword("cleanup") {
        state.set_attr(parser, "cleanup", Attr::UNIT);
    }
    while parser.eat(Tok::LParen) {
        if !parser.eat_keyword("filter") {
            parser.expect_keyword("catch")?;
        }
        let operand = parser.operand()?;
        let ty = parser.colon_type()?;
        state.operands.push(parser.resolve(operand, ty)?);
        parser.expect(Tok::RParen)?;
    }
    parser.attr_dict(state)?;
    state.result_types.push(parser.colon_type()?);
    Ok(())
}

pub fn print_landing_pad(printer: &mut Printer<'_>, op: LandingpadOp) {
    let ir = printer.ir();
    printer.write(if op.cleanup(ir) { " cleanup " } else { " " });
    for &clause in op.clauses(ir) {
        printer.write(if ArrayType::cast(ir, clause.ty(ir)).is_some() { "(filter " } else { "(catch " });
        printer.value(clause);
        printer.write(" : ");
        printer.ty(clause.ty(ir));
        printer.write(") ");
    }
    printer.attr_dict(*op, &["cleanup"]);
    printer.write(": ");
    printer.ty(op.res(ir).ty(ir));
}

pub fn verify_landing_pad(ir: &Ir, op: LandingpadOp) -> Result<()> {
    let has_personality = op.enclosing::<FuncOp>(ir).is_none_or(|function| function.personality(ir).is_some());
    ensure!(has_personality, "must be in a function with a 'personality'");
    ensure!(op.cleanup(ir) || !op.clauses(ir).is_empty(), "needs a clause, or 'cleanup'");
    Ok(())
}

//! `cf.switch`, whose cases each have their own operands.

use std::ops::Range;

use smalti_ir::def::Group;
use smalti_ir::interfaces::Branch;
use smalti_ir::text::{Delimiter, Operand, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Block, Builder, Context, Ir, Op, OpView, Result, Type, Types, Value, ensure};

use super::SwitchOp;

/// One case of a switch.
#[derive(Clone, Debug)]
pub struct Case {
    /// The integer that selects it, of the flag's type.
    pub value: Attr,
    /// Where it goes.
    pub destination: Block,
    /// The arguments that it gives that block.
    pub operands: Vec<Value>,
}

fn case_values(cx: &Context, flag_type: Type, values: &[Attr]) -> Result<Option<Attr>> {
    (!values.is_empty()).then(|| cx.dense_from_attrs(cx.vector(&[values.len() as i64], flag_type), values)).transpose()
}

/// Builds `cf.switch`.
#[track_caller]
pub fn switch(
    builder: &mut Builder<'_>,
    flag: Value,
    default: Block,
    default_operands: &[Value],
    cases: &[Case],
) -> Result<SwitchOp> {
    builder.check(&[flag])?;
    let values = case_values(builder, flag.ty(builder), &cases.iter().map(|case| case.value).collect::<Vec<_>>())?;
    let operands: Vec<Value> = cases.iter().flat_map(|case| case.operands.iter().copied()).collect();
    let (sizes, destinations): (Vec<i64>, Vec<Block>) =
        cases.iter().map(|case| (case.operands.len() as i64, case.destination)).unzip();
    SwitchOp::builder(builder, flag, default_operands, &operands, &sizes, default, &destinations)
        .with_raw(SwitchOp::CASE_VALUES, values)
        .build()
}

impl SwitchOp {
    /// The cases, without the default.
    pub fn cases(self, ir: &Ir) -> Vec<Case> {
        let values = self.case_values(ir).and_then(|values| values.as_dense(ir));
        let mut rest = self.case_operands(ir);
        let case = |(index, (&destination, &size)): (usize, (&Block, &i64))| {
            Some(Case {
                value: values?.get(ir, index as u64)?,
                destination,
                operands: rest.split_off(..size as usize)?.to_vec(),
            })
        };
        self.case_destinations(ir).iter().zip(self.case_operand_segments(ir)).enumerate().map_while(case).collect()
    }
}

fn positions(ir: &Ir, op: Op, successor: usize) -> Range<usize> {
    let group = |index| op.group_range(ir, Group::Operand(index)).unwrap_or(0..0);
    let Some(case) = successor.checked_sub(1) else { return group(1) };
    let sizes = SwitchOp::wrap(op).case_operand_segments(ir);
    let start = group(2).start + sizes[..case].iter().sum::<i64>() as usize;
    start..start + sizes[case] as usize
}

fn set_operands(ir: &mut Ir, op: Op, successor: usize, values: &[Value]) -> Result<()> {
    let Some(case) = successor.checked_sub(1) else { return ir.set_group(op, 1, values) };
    let old = positions(ir, op, successor);
    let switch = SwitchOp::wrap(op);
    let first = op.operands(ir).len() - switch.case_operands(ir).len();
    let operands = [&op.operands(ir)[first..old.start], values, &op.operands(ir)[old.end..]].concat();
    let mut sizes = switch.case_operand_segments(ir).to_vec();
    sizes[case] = values.len() as i64;
    op.set(ir, SwitchOp::CASE_OPERAND_SEGMENTS, &sizes);
    ir.set_group(op, 2, &operands)
}

fn choose(ir: &Ir, op: Op, constants: &[Option<Attr>]) -> Option<usize> {
    let cases = SwitchOp::wrap(op).cases(ir);
    let is_integer = |flag: &Attr| flag.ty(ir) == Some(op.operands(ir)[0].ty(ir));
    let flag = constants[0].filter(is_integer);
    (flag.is_some() || cases.is_empty())
        .then(|| cases.iter().position(|case| Some(case.value) == flag).map_or(0, |case| case + 1))
}

pub static BRANCH: Branch = Branch { operands: positions, set_operands, choose };

pub fn verify(ir: &Ir, op: SwitchOp) -> Result<()> {
    let sizes = op.case_operand_segments(ir);
    let count = op.case_destinations(ir).len();
    let is_split =
        sizes.iter().all(|&size| size >= 0) && sizes.iter().sum::<i64>() == op.case_operands(ir).len() as i64;
    ensure!(
        is_split && sizes.len() == count,
        "'case_operand_segments' must split the case operands among the {count} cases"
    );
    let Some(values) = op.case_values(ir) else {
        ensure!(count == 0, "its cases need 'case_values'");
        return Ok(());
    };
    let ty = values.ty(ir).filter(|_| values.as_dense(ir).is_some()).unwrap_or(Type::NONE);
    let flag_type = op.flag(ir).ty(ir);
    ensure!(
        ty.element(ir) == flag_type,
        "its case values must be dense elements of the flag's type {}",
        flag_type.display(ir)
    );
    ensure!(
        ty.element_count(ir) == Some(count as i64),
        "it must have as many case values as its {count} case destinations"
    );
    Ok(())
}

/// Reads `^block(operands : types)` into the hook's arguments from `first` on, and returns the number of operands.
fn parse_target(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>, first: usize) -> Result<usize> {
    args.push_successor(first, parser.successor()?);
    if !parser.eat(Tok::LParen) {
        return Ok(0);
    }
    let operands: Vec<Operand> = parser.collect(Delimiter::None, Parser::operand)?;
    let types: Types = parser.expect(Tok::Colon).and_then(|()| parser.types())?;
    ensure!(operands.len() == types.len(), "there are {} operands but {} types for them", operands.len(), types.len());
    for &operand in operands.iter() {
        args.push_operand(first + 1, operand);
    }
    for ty in types {
        args.push_type(first + 2, ty);
    }
    parser.expect(Tok::RParen).map(|()| operands.len())
}

pub fn parse_cases(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let flag_type = args.types(0).first().copied().filter(|ty| ty.as_integer(parser).is_some());
    let flag_type = flag_type.ok_or_else(|| parser.error("the flag must be an integer"))?;
    parser.expect_keyword("default")?;
    parser.expect(Tok::Colon)?;
    parse_target(parser, args, 1)?;
    let mut values = Vec::new();
    let mut sizes = Vec::new();
    while parser.eat(Tok::Comma) {
        // A number that does not fit its type wraps around, but one of a wide type may not fit an `i64`.
        let width = flag_type.bit_width(parser);
        values.push(match width > Some(64) || (width == Some(64) && parser.peek() == Tok::Integer) {
            true => parser.attr_of_type(Some(flag_type))?,
            false => parser.cx().wrapping_int(flag_type, parser.integer()?),
        });
        parser.expect(Tok::Colon)?;
        sizes.push(parse_target(parser, args, 5)?);
    }
    if let Some(values) = case_values(parser, flag_type, &values)? {
        args.set_attr(4, values);
    }
    args.set_attr(8, parser.segment_sizes(sizes));
    Ok(())
}

fn print_target(printer: &mut Printer<'_>, destination: Block, operands: &[Value]) {
    printer.successor(destination);
    if !operands.is_empty() {
        printer.write("(");
        printer.values(operands);
        printer.write(" : ");
        printer.types(printer.ir().types_of(operands));
        printer.write(")");
    }
}

/// The parser makes the case values a vector.
pub fn has_other_list_type(ir: &Ir, op: SwitchOp) -> bool {
    let list = ir.vector(&[op.case_destinations(ir).len() as i64], op.flag(ir).ty(ir));
    op.case_values(ir).is_some_and(|values| values.ty(ir) != Some(list))
}

pub fn print_cases(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    let ir = printer.ir();
    let op = SwitchOp::wrap(args.op);
    printer.write("  default: ");
    print_target(printer, op.default_destination(ir), op.default_operands(ir));
    for case in op.cases(ir) {
        printer.write(",");
        printer.newline();
        printer.write("  ");
        match case.value.as_bool() {
            Some(bit) => printer.int(-i64::from(bit)),
            None => printer.attr_without_type(case.value),
        }
        printer.write(": ");
        print_target(printer, case.destination, &case.operands);
    }
    if op.case_values(ir).is_some() {
        printer.newline();
    }
}

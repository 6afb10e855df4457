//! `ttg.warp_specialize`, whose text shows the regions of the op that it holds as its own.

use smalti_ir::text::{Delimiter, Parser, Printer, RegionStyle, Tok};
use smalti_ir::{Ir, Op, OpState, Place, Result, Type, ensure, error};

use super::{WarpSpecializeOp, WarpSpecializePartitionsOp, WarpYieldOp};

const WARP_COUNTS: &str = "partitionNumWarps";

fn holder(ir: &Ir, op: Op) -> Option<Op> {
    op.regions(ir).get(1)?.ops(ir).next().filter(|holder| holder.is::<WarpSpecializePartitionsOp>(ir))
}

pub fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let captures = parser.operands(Delimiter::Paren)?;
    parser.attr_dict_with_keyword(state)?;
    parser.expect_keyword("default")?;
    state.regions.push(parser.region(&[])?);
    let mut partitions = OpState::of::<WarpSpecializePartitionsOp>(state.loc);
    let mut counts = Vec::new();
    while parser.eat_keyword(&format!("partition{}", counts.len())) {
        let arguments: Vec<_> = parser.collect(Delimiter::Paren, Parser::argument)?;
        parser.expect_keyword("num_warps")?;
        parser.expect(Tok::LParen)?;
        counts.push(parser.integer()?);
        parser.expect(Tok::RParen)?;
        partitions.regions.push(parser.region(&arguments)?);
    }
    parser.expect(Tok::Colon)?;
    let (inputs, results) = parser.function_type_parts()?;
    parser.resolve_all(&captures, &inputs, &mut partitions.operands)?;
    state.result_types = results;
    state.set_attr(parser, WARP_COUNTS, parser.int_array(Type::I32, &counts));

    let region = parser.empty_region();
    let ir = parser.ir_mut();
    let block = ir.add_block(region, &[], state.loc);
    let holder = ir.create_op(partitions)?;
    state.regions.push(region);
    ir.insert(holder, Place::End(block))
}

/// The text has no room for anything of the second region but the partitions and their operands.
pub fn hides_something(ir: &Ir, op: Op) -> bool {
    let region = op.regions(ir)[1];
    let is_bare = region.single_block(ir).is_some() && region.arguments(ir).is_empty();
    !is_bare || holder(ir, op).is_none_or(|holder| !holder.discardable_attrs(ir).is_empty())
}

pub fn print(printer: &mut Printer<'_>, op: WarpSpecializeOp) {
    let ir = printer.ir();
    let Some(holder) = holder(ir, *op) else { return printer.generic_op_body(*op) };
    printer.write("(");
    printer.values(holder.operands(ir));
    printer.write(")");
    printer.attr_dict_with_keyword(*op, &[WARP_COUNTS]);
    printer.newline();
    printer.write("default ");
    printer.region(op.regions(ir)[0], RegionStyle::WITH_ARGUMENTS);
    for (index, (&region, count)) in holder.regions(ir).iter().zip(op.partition_num_warps(ir)).enumerate() {
        printer.newline();
        write!(printer, "partition{index}(");
        printer.list(region.arguments(ir), |printer, &argument| printer.argument(argument));
        write!(printer, ") num_warps({count}) ");
        printer.region(region, RegionStyle::BODY);
    }
    printer.write(" : ");
    printer.function_type(holder.operand_types(ir), op.result_types(ir));
}

pub fn verify(ir: &Ir, op: WarpSpecializeOp) -> Result<()> {
    let holder = holder(ir, *op).ok_or_else(|| error!("the second region must hold only the partitions"))?;
    let counts = op.partition_num_warps(ir);
    let partitions = holder.regions(ir);
    ensure!(counts.len() == partitions.len(), "each of the {} partitions needs a number of warps", partitions.len());
    ensure!(counts.iter().all(|&count| count > 0 && count.count_ones() == 1), "numbers of warps must be powers of two");
    let takes_captures = |region: &smalti_ir::Region| ir.types_of(region.arguments(ir)).eq(holder.operand_types(ir));
    ensure!(partitions.iter().all(takes_captures), "the arguments of each partition must have the operands' types");
    let mut ends = op.regions(ir)[0].ops(ir).filter(|end| end.is::<WarpYieldOp>(ir));
    ensure!(ends.all(|end| end.operand_types(ir).eq(op.result_types(ir))), "the default region must yield the results");
    Ok(())
}

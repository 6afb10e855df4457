//! `shape.assuming` and `shape.reduce`.

use smalti_ir::interfaces::{RegionFlow, Transfer, Transfers};
use smalti_ir::text::{Delimiter, Parser, Printer, RegionStyle};
use smalti_ir::{Attr, Ir, Op, OpState, Place, Result, Type, Types, ensure};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, constant_value, pattern};

use super::hooks::is_shape;
use super::{AssumingOp, ReduceOp, SizeType};

/// Reads the result types, the region and the attributes.
fn parse_body(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    state.result_types = p.optional_arrow_types()?;
    let region = p.region(&[])?;
    p.complete_region(state, region)?;
    state.regions.push(region);
    p.attr_dict(state)
}

pub fn parse_assuming(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let witness = p.operand()?;
    let ty = super::WitnessType::new_unchecked(p).into();
    state.operands.push(p.resolve(witness, ty)?);
    parse_body(p, state)
}

pub fn print_assuming(p: &mut Printer<'_>, op: Op) {
    p.write(" ");
    p.values(op.operands(p.ir()));
    crate::scope::print_results_and_body(p, op);
}

pub fn parse_reduce(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let operands = p.operands(Delimiter::Paren)?;
    let shape = p.colon_type()?;
    parse_body(p, state)?;
    let types: Types = [shape].iter().chain(&state.result_types).copied().collect();
    p.resolve_all(&operands, &types, &mut state.operands)
}

/// The text gives the types of the initial values only as those of the results.
pub fn starts_with_other_types(ir: &Ir, op: ReduceOp) -> bool {
    !ir.types_of(op.init_vals(ir)).eq(op.result_types(ir))
}

pub fn print_reduce(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    p.write("(");
    p.values(op.operands(ir));
    p.write(") : ");
    p.types(op.operand_types(ir).take(1));
    p.optional_arrow_types(op.result_types(ir));
    p.write(" ");
    p.region(op.regions(ir)[0], RegionStyle::WITH_ARGUMENTS);
    p.attr_dict(op, &[]);
}

pub fn verify_reduce(ir: &Ir, op: ReduceOp) -> Result<()> {
    let size = if is_shape(ir, op.shape(ir).ty(ir)) { SizeType::new_unchecked(ir).into() } else { Type::INDEX };
    let wanted = [Type::INDEX, size].into_iter().chain(ir.types_of(op.init_vals(ir)));
    let fits = ir.types_of(op.region(ir).arguments(ir)).eq(wanted);
    ensure!(fits, "the region must take an index, a size of type {}, and the carried values", size.display(ir));
    Ok(())
}

pub fn verify_yielded(ir: &Ir, op: Op) -> Result<()> {
    let yielded = op.regions(ir)[0].ops(ir).next_back().map(|end| end.operands(ir)).unwrap_or_default();
    crate::check::types_match(ir, ("the yielded values", yielded), ("the results", op.results(ir)))
}

pub static ASSUMING_FLOW: RegionFlow = RegionFlow(|ir, op, from, _| {
    let (target, count) = if from == op { (Some(op.regions(ir)[0]), 0) } else { (None, from.operands(ir).len()) };
    Transfers::from_iter([Transfer { target, operands: 0..count, first_input: 0 }])
});

pub static ASSUMING: Canonical = Canonical(&[pattern!(drop_unused_results), pattern!(inline_if_passed)]);

fn drop_unused_results(rw: &mut Rewriter<'_>, op: AssumingOp) -> Result<Outcome> {
    let is_unused: Vec<bool> = op.results(rw).iter().map(|result| result.is_unused(rw)).collect();
    let Some(end) = op.do_region(rw).ops(rw).next_back().filter(|_| is_unused.contains(&true)) else {
        return Ok(Outcome::Unchanged);
    };
    let kept: Vec<_> =
        end.operands(rw).iter().zip(&is_unused).filter(|(_, gone)| !**gone).map(|(&kept, _)| kept).collect();
    rw.set_operands(end, &kept);
    rw.erase_results(op, |index| is_unused[index])?;
    Ok(Outcome::Changed)
}

fn inline_if_passed(rw: &mut Rewriter<'_>, op: AssumingOp) -> Result<Outcome> {
    let body = op.do_region(rw).entry(rw).filter(|_| constant_value(rw, op.witness(rw)) == Some(Attr::TRUE));
    let Some((body, end)) = body.and_then(|body| Some((body, body.terminator(rw)?))) else {
        return Ok(Outcome::Unchanged);
    };
    let results = end.operands(rw).to_vec();
    rw.erase(end)?;
    rw.inline_block(body, Place::Before(*op), &[])?;
    rw.replace(op, &results)?;
    Ok(Outcome::Changed)
}

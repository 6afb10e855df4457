//! Canonical forms of the sequential ops.

use smalti_ir::{Attr, Block, Ir, Op, OpView, Place, Region, Result, Type, Value};
use smalti_passes::rewrite::{
    Canonical, Fold, Folded, Outcome, Pattern, Rewriter, constant_value, erase_unused_inputs, inline_only_path,
    pattern, replace_repeated_inputs, replace_unchanging_inputs,
};

use super::join::{join_with_nested, join_with_previous};
use super::{ConditionOp, ExecuteRegionOp, ForOp, IfOp, WhileOp, boolean, end_of, yielded};
use crate::arith;

const UNCHANGING: Pattern = pattern!(replace_unchanging_inputs);
const REPEATED: Pattern = pattern!(replace_repeated_inputs);
const UNUSED: Pattern = pattern!(erase_unused_inputs);
const INLINE: Pattern = pattern!(inline_known_path);

pub static BY_FLOW: Canonical = Canonical(&[UNCHANGING, REPEATED, UNUSED, INLINE]);
pub static EXECUTE_REGION: Canonical = Canonical(&[pattern!(inline_blocks), UNCHANGING, REPEATED, UNUSED, INLINE]);
pub static WHILE: Canonical = Canonical(&[pattern!(condition_holds_in_body), UNCHANGING, REPEATED, UNUSED, INLINE]);
pub static IF: Canonical = Canonical(&[
    pattern!(join_with_previous),
    pattern!(join_with_nested),
    pattern!(condition_is_known_inside),
    pattern!(select_outer_values),
    pattern!(drop_empty_else),
    pattern!(yield_of_condition),
    UNCHANGING,
    REPEATED,
    UNUSED,
    INLINE,
]);

/// `if (c xor true) a else b` is `if c b else a`.
pub static SWAP_BRANCHES: Fold = Fold(|ir, op, _| {
    let &[then, otherwise] = op.regions(ir) else { return Folded::No };
    match (negation_of(ir, op.operands(ir)[0]), then.entry(ir), otherwise.entry(ir)) {
        (Some(condition), Some(first), Some(second)) => {
            let swapped = ir.insert_block(first, otherwise, None).and_then(|()| ir.insert_block(second, then, None));
            swapped.map(|()| ir.set_operand(op, 0, condition)).map_or(Folded::No, |()| Folded::InPlace)
        }
        _ => Folded::No,
    }
});

fn is_true(ir: &Ir, value: Value) -> Option<bool> {
    constant_value(ir, value).and_then(Attr::as_bool)
}

/// The `c` of `c xor true`.
pub(super) fn negation_of(ir: &Ir, value: Value) -> Option<Value> {
    let xor = value.producer::<arith::XoriOp>(ir)?;
    (is_true(ir, xor.operands(ir)[1]) == Some(true)).then(|| xor.operands(ir)[0])
}

fn inline_known_path(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    if op.attr(rewriter, "no_inline").is_some() {
        return Ok(Outcome::Unchanged);
    }
    let counter = op.cast::<ForOp>(rewriter).map(|op| op.lower_bound(rewriter));
    inline_only_path(rewriter, op, counter.as_slice())
}

/// Splices the blocks of the region into a function's body, or that of another such op.
fn inline_blocks(rewriter: &mut Rewriter<'_>, op: ExecuteRegionOp) -> Result<Outcome> {
    let takes_blocks =
        |parent: Op| parent.has(rewriter, smalti_ir::Traits::FUNCTION) || parent.is::<ExecuteRegionOp>(rewriter);
    let blocks: Vec<Block> = op.region(rewriter).blocks(rewriter).collect();
    let (Some(before), Some(outer), true) =
        (op.parent_block(rewriter), op.parent_region(rewriter), op.parent_op(rewriter).is_some_and(takes_blocks))
    else {
        return Ok(Outcome::Unchanged);
    };
    if op.no_inline(rewriter) || blocks.len() == 1 {
        return Ok(Outcome::Unchanged);
    }
    let after = rewriter.split_block_before(op)?;
    crate::cf::br(&mut rewriter.at(Place::End(before), op), &[], blocks[0])?;
    for block in blocks {
        rewriter.insert_block(block, outer, Some(after))?;
        if let Some(end) = block.last_op(rewriter).filter(|end| end.is::<super::YieldOp>(rewriter)) {
            let values = end.operands(rewriter).to_vec();
            crate::cf::br(&mut rewriter.before(end), &values, after)?;
            rewriter.erase(end)?;
        }
    }
    let types = op.result_types(rewriter).collect::<Vec<Type>>();
    let loc = op.loc(rewriter);
    let results: Vec<Value> = types.into_iter().map(|ty| rewriter.add_argument(after, ty, loc)).collect();
    rewriter.replace(op, &results).map(|()| Outcome::Changed)
}

fn condition_holds_in_body(rewriter: &mut Rewriter<'_>, op: WhileOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let Some(test) = end_of(ir, op.before(ir)).map(ConditionOp::wrap) else { return Ok(Outcome::Unchanged) };
    let copies = test
        .args(ir)
        .iter()
        .zip(op.after(ir).arguments(ir))
        .filter(|(given, argument)| **given == test.condition(ir) && !argument.is_unused(ir));
    let copies: Vec<Value> = copies.map(|(_, &argument)| argument).collect();
    for &argument in &copies {
        let known = boolean(&mut rewriter.before(op), true)?;
        rewriter.replace_all_uses(argument, known);
    }
    Ok((!copies.is_empty()).into())
}

fn is_inside(ir: &Ir, region: Region, inner: Option<Region>) -> bool {
    inner.is_some_and(|inner| region.is_ancestor_of(ir, inner))
}

fn condition_is_known_inside(rewriter: &mut Rewriter<'_>, op: IfOp) -> Result<Outcome> {
    let condition = op.condition(rewriter);
    let revision = rewriter.revision();
    for (region, truth) in [(op.then_region(rewriter), true), (op.else_region(rewriter), false)] {
        let is_there = |ir: &Ir, user: Op| is_inside(ir, region, user.parent_region(ir));
        // Either list answers, so the search ends with the shorter one.
        let is_used = condition
            .users(rewriter)
            .zip(region.walk(rewriter))
            .any(|(user, inner)| is_there(rewriter, user) || inner.operands(rewriter).contains(&condition));
        if is_used && constant_value(rewriter, condition).is_none() {
            let known = boolean(&mut rewriter.before(op), truth)?;
            rewriter.replace_uses_if(condition, known, |ir, used| is_there(ir, used.op));
        }
    }
    Ok((rewriter.revision() != revision).into())
}

/// Each used result, with what the two branches yield for it.
fn choices(ir: &Ir, op: IfOp) -> Vec<[Value; 3]> {
    let pairs = yielded(ir, op.then_region(ir)).iter().zip(yielded(ir, op.else_region(ir)));
    op.results(ir)
        .iter()
        .zip(pairs)
        .filter(|(result, _)| !result.is_unused(ir))
        .map(|(&result, (&first, &second))| [result, first, second])
        .collect()
}

fn select_outer_values(rewriter: &mut Rewriter<'_>, op: IfOp) -> Result<Outcome> {
    let condition = op.condition(rewriter);
    let revision = rewriter.revision();
    for [result, first, second] in choices(rewriter, op) {
        let is_inner =
            |value: Value| value.parent_region(rewriter).and_then(|region| region.parent_op(rewriter)) == Some(*op);
        if !is_inner(first) && !is_inner(second) {
            let chosen = if first == second {
                first
            } else {
                arith::select(&mut rewriter.before(op), condition, first, second)?
            };
            rewriter.replace_all_uses(result, chosen);
        }
    }
    Ok((rewriter.revision() != revision).into())
}

fn yield_of_condition(rewriter: &mut Rewriter<'_>, op: IfOp) -> Result<Outcome> {
    let condition = op.condition(rewriter);
    let revision = rewriter.revision();
    for [result, first, second] in choices(rewriter, op) {
        let value = match (is_true(rewriter, first), is_true(rewriter, second)) {
            (Some(true), Some(false)) => condition,
            (Some(false), Some(true)) => boolean(&mut rewriter.before(op), true)
                .and_then(|one| arith::xori(&mut rewriter.before(op), condition, one))?,
            _ => continue,
        };
        rewriter.replace_all_uses(result, value);
    }
    Ok((rewriter.revision() != revision).into())
}

pub(super) fn only_yields(ir: &Ir, region: Region) -> bool {
    region.ops(ir).nth(1).is_none()
}

fn drop_empty_else(rewriter: &mut Rewriter<'_>, op: IfOp) -> Result<Outcome> {
    let otherwise = op.else_region(rewriter);
    if !op.results(rewriter).is_empty() || otherwise.is_empty(rewriter) || !only_yields(rewriter, otherwise) {
        return Ok(Outcome::Unchanged);
    }
    rewriter.clear_region(otherwise).map(|()| Outcome::Changed)
}

//! Canonical forms of the sequential ops.

use smalti_ir::{Attr, Block, Ir, Op, OpState, OpView, Place, Region, Result, Type, Value};
use smalti_passes::rewrite::{
    Canonical, Fold, Folded, Outcome, Pattern, Rewriter, constant_value, erase_unused_inputs, inline_only_path,
    pattern, replace_repeated_inputs, replace_unchanging_inputs,
};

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
fn negation_of(ir: &Ir, value: Value) -> Option<Value> {
    let xor = value.defining_op(ir).filter(|op| op.name(ir) == "arith.xori")?;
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
    let (types, loc) = (op.result_types(rewriter).collect::<Vec<Type>>(), op.loc(rewriter));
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
    let (condition, revision) = (op.condition(rewriter), rewriter.revision());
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
    let (condition, revision) = (op.condition(rewriter), rewriter.revision());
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
    let (condition, revision) = (op.condition(rewriter), rewriter.revision());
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

fn only_yields(ir: &Ir, region: Region) -> bool {
    region.ops(ir).nth(1).is_none()
}

fn drop_empty_else(rewriter: &mut Rewriter<'_>, op: IfOp) -> Result<Outcome> {
    let otherwise = op.else_region(rewriter);
    if !op.results(rewriter).is_empty() || otherwise.is_empty(rewriter) || !only_yields(rewriter, otherwise) {
        return Ok(Outcome::Unchanged);
    }
    rewriter.clear_region(otherwise).map(|()| Outcome::Changed)
}

/// Makes an `scf.if` before `at` whose branches are the given regions, one after the other, and yield all they do.
fn build_joined(
    rewriter: &mut Rewriter<'_>,
    at: IfOp,
    condition: Value,
    types: &[Type],
    branches: [&[Region]; 2],
) -> Result<Op> {
    let mut state = OpState::of::<IfOp>(at.loc(rewriter));
    (state.operands, state.result_types) = ([condition][..].into(), types.into());
    let joined = rewriter.before(at).create(state)?;
    for (index, parts) in branches.into_iter().enumerate() {
        let blocks: Vec<Block> = parts.iter().filter_map(|part| part.entry(rewriter)).collect();
        let Some((&first, rest)) = blocks.split_first() else { continue };
        let target = joined.regions(rewriter)[index];
        rewriter.insert_block(first, target, None)?;
        for &block in rest {
            let (Some(end), Some(next_end)) = (first.last_op(rewriter), block.last_op(rewriter)) else { continue };
            let values = [end.operands(rewriter), next_end.operands(rewriter)].concat();
            rewriter.erase(end)?;
            rewriter.set_operands(next_end, &values);
            rewriter.inline_block(block, Place::End(first), &[])?;
        }
    }
    Ok(joined)
}

/// Two neighbours on one condition, or on a condition and its negation, become one.
fn join_with_previous(rewriter: &mut Rewriter<'_>, second: IfOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let Some(first) = second.previous(ir).and_then(|op| op.cast::<IfOp>(ir)) else { return Ok(Outcome::Unchanged) };
    let (condition, other) = (first.condition(ir), second.condition(ir));
    let is_negated = negation_of(ir, other) == Some(condition) || negation_of(ir, condition) == Some(other);
    if condition != other && !is_negated {
        return Ok(Outcome::Unchanged);
    }
    let branches = [0, 1].map(|index| [first.regions(ir)[index], second.regions(ir)[index ^ usize::from(is_negated)]]);
    let (results, types) =
        (first.results(ir).to_vec(), first.result_types(ir).chain(second.result_types(ir)).collect::<Vec<Type>>());
    for [earlier, later] in branches {
        for (&result, value) in results.iter().zip(yielded(rewriter, earlier).to_vec()) {
            rewriter.replace_uses_if(result, value, |ir, used| is_inside(ir, later, used.op.parent_region(ir)));
        }
    }
    let joined = build_joined(rewriter, second, condition, &types, [&branches[0], &branches[1]])?;
    let values = joined.results(rewriter).to_vec();
    rewriter.replace(second, &values[results.len()..])?;
    rewriter.replace(first, &values[..results.len()]).map(|()| Outcome::Changed)
}

/// `if a { if b { x } }` becomes `if a and b { x }`, where both yield the same otherwise.
fn join_with_nested(rewriter: &mut Rewriter<'_>, outer: IfOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let (then, otherwise) = (outer.then_region(ir), outer.else_region(ir));
    let inner = then.ops(ir).next().filter(|_| then.ops(ir).nth(2).is_none()).and_then(|op| op.cast::<IfOp>(ir));
    let Some(inner) = inner.filter(|inner| only_yields(ir, otherwise) && only_yields(ir, inner.else_region(ir))) else {
        return Ok(Outcome::Unchanged);
    };
    let (mut values, mut selected) = (yielded(ir, then).to_vec(), Vec::new());
    for (index, (value, &fallback)) in values.iter_mut().zip(yielded(ir, otherwise)).enumerate() {
        if value.defining_op(ir) != Some(*inner) {
            selected.push((index, *value, fallback));
        } else if yielded(ir, inner.else_region(ir))[value.position(ir)] == fallback {
            *value = yielded(ir, inner.then_region(ir))[value.position(ir)];
        } else {
            return Ok(Outcome::Unchanged);
        }
    }
    let (conditions, body, types) = (
        [outer, inner].map(|op| op.condition(ir)),
        inner.then_region(ir),
        outer.result_types(ir).collect::<Vec<Type>>(),
    );
    end_of(ir, body).into_iter().for_each(|end| rewriter.set_operands(end, &values));
    let both = arith::andi(&mut rewriter.before(outer), conditions[0], conditions[1])?;
    let joined = build_joined(
        rewriter,
        outer,
        both,
        &types,
        [&[body], if types.is_empty() { &[] } else { std::slice::from_ref(&otherwise) }],
    )?;
    let mut results = joined.results(rewriter).to_vec();
    for (index, first, second) in selected {
        results[index] = arith::select(&mut rewriter.before(joined), conditions[0], first, second)?;
    }
    rewriter.replace(outer, &results).map(|()| Outcome::Changed)
}

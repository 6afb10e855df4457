//! Making one `scf.if` of neighbours, or of one inside another.

use std::collections::HashSet;

use smalti_ir::{Block, Ir, Op, OpState, Place, Region, Result, Type, Value};
use smalti_passes::rewrite::{Outcome, Rewriter};

use super::canonical::{negation_of, only_yields};
use super::{IfOp, end_of, yielded};
use crate::arith;

/// From this many neighbours on, all are joined at once. MLIR joins two at a time, which gives other patterns a turn in
/// between but builds the growing op again for each.
const LONG_RUN: usize = 16;

/// An `scf.if`, with the region that runs if the condition of the joined op holds, and the one that runs otherwise.
struct Neighbour {
    op: IfOp,
    branches: [Region; 2],
}

impl Neighbour {
    /// `op`, if it is an `scf.if` on `condition` or on its negation.
    fn on(ir: &Ir, op: Op, condition: Value) -> Option<Self> {
        let op = op.cast::<IfOp>(ir)?;
        let own = op.condition(ir);
        if own == condition {
            return Some(Self { op, branches: [op.then_region(ir), op.else_region(ir)] });
        }
        let is_negated = negation_of(ir, own) == Some(condition) || negation_of(ir, condition) == Some(own);
        is_negated.then(|| Self { op, branches: [op.else_region(ir), op.then_region(ir)] })
    }
}

/// Neighbours on one condition, or on a condition and its negation, become one.
pub(super) fn join_with_previous(rewriter: &mut Rewriter<'_>, second: IfOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let Some(first) = second.previous(ir).and_then(|op| op.cast::<IfOp>(ir)) else { return Ok(Outcome::Unchanged) };
    let condition = first.condition(ir);
    let neighbour = |op: Op| Neighbour::on(ir, op, condition);
    let mut run: Vec<Neighbour> = std::iter::successors(Some(*first), |op| op.next(ir)).map_while(neighbour).collect();
    if run.len() < 2 {
        return Ok(Outcome::Unchanged);
    }
    // A driver that goes upwards meets a run at its end.
    let mut earlier: Vec<Neighbour> = std::iter::successors(first.previous(ir), |op| op.previous(ir))
        .map_while(|op| neighbour(op).filter(|found| found.op.condition(ir) == condition))
        .collect();
    if earlier.len() + run.len() < LONG_RUN {
        run.truncate(2);
    } else {
        earlier.reverse();
        run.splice(0..0, earlier);
    }
    join(rewriter, condition, &run).map(|()| Outcome::Changed)
}

fn join(rewriter: &mut Rewriter<'_>, condition: Value, run: &[Neighbour]) -> Result<()> {
    let branches = [0, 1].map(|side| run.iter().map(|neighbour| neighbour.branches[side]).collect::<Vec<Region>>());
    for regions in &branches {
        // On one side, a later op sees what an earlier one yields there, and not its result.
        let side: HashSet<Region> = regions.iter().copied().collect();
        let is_on_side = |ir: &Ir, user: Op| {
            let mut around = std::iter::successors(user.parent_region(ir), |region| region.parent_region(ir));
            around.any(|region| side.contains(&region))
        };
        for (neighbour, &region) in run.iter().zip(regions) {
            let results = neighbour.op.results(rewriter).to_vec();
            for (result, value) in results.into_iter().zip(yielded(rewriter, region).to_vec()) {
                rewriter.replace_uses_if(result, value, |ir, used| is_on_side(ir, used.op));
            }
        }
    }
    let types: Vec<Type> = run.iter().flat_map(|neighbour| neighbour.op.result_types(rewriter)).collect();
    let last = run[run.len() - 1].op;
    let joined = build_joined(rewriter, last, condition, &types, [&branches[0], &branches[1]])?;
    let mut values = joined.results(rewriter).to_vec();
    for neighbour in run.iter().rev() {
        let own = values.split_off(values.len() - neighbour.op.results(rewriter).len());
        rewriter.replace(neighbour.op, &own)?;
    }
    Ok(())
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
    state.operands.push(condition);
    state.result_types = types.into();
    let joined = rewriter.before(at).create(state)?;
    for (index, parts) in branches.into_iter().enumerate() {
        let blocks: Vec<Block> = parts.iter().filter_map(|part| part.entry(rewriter)).collect();
        let ends: Vec<Op> = blocks.iter().filter_map(|block| block.last_op(rewriter)).collect();
        let (Some((&first, rest)), Some((&last_end, earlier_ends))) = (blocks.split_first(), ends.split_last()) else {
            continue;
        };
        let target = joined.regions(rewriter)[index];
        rewriter.insert_block(first, target, None)?;
        if rest.is_empty() {
            continue;
        }
        let values: Vec<Value> = ends.iter().flat_map(|end| end.operands(rewriter)).copied().collect();
        for &end in earlier_ends {
            rewriter.erase(end)?;
        }
        rewriter.set_operands(last_end, &values);
        for &block in rest {
            rewriter.inline_block(block, Place::End(first), &[])?;
        }
    }
    Ok(joined)
}

/// `if a { if b { x } }` becomes `if a and b { x }`, where both yield the same otherwise.
pub(super) fn join_with_nested(rewriter: &mut Rewriter<'_>, outer: IfOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let then = outer.then_region(ir);
    let otherwise = outer.else_region(ir);
    let Some(inner) = then.ops(ir).next().and_then(|op| op.cast::<IfOp>(ir)) else { return Ok(Outcome::Unchanged) };
    if then.ops(ir).nth(2).is_some() || !only_yields(ir, otherwise) || !only_yields(ir, inner.else_region(ir)) {
        return Ok(Outcome::Unchanged);
    }
    let mut values = yielded(ir, then).to_vec();
    // The results that do not come from the inner op depend on the outer condition alone.
    let mut selected = Vec::new();
    for (index, (value, &fallback)) in values.iter_mut().zip(yielded(ir, otherwise)).enumerate() {
        if value.defining_op(ir) != Some(*inner) {
            selected.push((index, *value, fallback));
        } else if yielded(ir, inner.else_region(ir))[value.position(ir)] == fallback {
            *value = yielded(ir, inner.then_region(ir))[value.position(ir)];
        } else {
            return Ok(Outcome::Unchanged);
        }
    }
    let conditions = [outer, inner].map(|op| op.condition(ir));
    let body = inner.then_region(ir);
    let types: Vec<Type> = outer.result_types(ir).collect();
    if let Some(end) = end_of(ir, body) {
        rewriter.set_operands(end, &values);
    }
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

//! Passes that only move ops: `loop-invariant-code-motion`, `control-flow-sink` and `topological-sort`.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use hashbrown::HashMap;
use smalti_ir::dominance::has_ordered_ops;
use smalti_ir::interfaces::{Loop, RegionFlow};
use smalti_ir::{Block, Ir, Op, Place, Region, Result, Traits, Value, effects};

use crate::PassDef;

/// Moves pure ops whose operands come from outside a loop to before it.
pub static LOOP_INVARIANT_CODE_MOTION: PassDef = PassDef::new(
    "loop-invariant-code-motion",
    "Move ops that give the same in every iteration out of loops",
    |pass, root| {
        let loops: Vec<Op> =
            root.walk_post_order(pass).filter(|&op| op != root && op.interface::<Loop>(pass).is_some()).collect();
        loops.into_iter().try_for_each(|op| hoist_invariants(pass, op))
    },
);

/// Moves ops without effects into the only branch that uses them.
pub static CONTROL_FLOW_SINK: PassDef =
    PassDef::new("control-flow-sink", "Move ops into the conditional region that alone uses them", |pass, root| {
        let runs_regions_once =
            |op: &Op| op.interface::<RegionFlow>(pass).is_some() && op.interface::<Loop>(pass).is_none();
        let regions: Vec<Region> =
            root.walk_post_order(pass).filter(runs_regions_once).flat_map(|op| op.regions(pass)).copied().collect();
        regions.into_iter().try_for_each(|region| sink_into(pass, region))
    });

/// Orders the ops of graph regions so that definitions come before uses, as far as cycles allow.
pub static TOPOLOGICAL_SORT: PassDef =
    PassDef::new("topological-sort", "Order the ops of graph regions so that definitions come first", |pass, root| {
        let graphs = root.walk(pass).filter(|op| op.def(pass).is_registered()).flat_map(|op| op.regions(pass));
        let blocks: Vec<Block> =
            graphs.filter(|&&region| !has_ordered_ops(pass, region)).filter_map(|region| region.entry(pass)).collect();
        blocks.into_iter().try_for_each(|block| sort_topologically(pass, block))
    });

/// The values that `op` and the ops in it use and that are defined outside it.
fn free_values(ir: &Ir, op: Op) -> impl Iterator<Item = Value> {
    let is_free = move |value: &Value| op.regions(ir).is_empty() || !is_defined_in(ir, *value, op);
    op.walk(ir).flat_map(|inner| inner.operands(ir)).copied().filter(is_free)
}

fn is_defined_in(ir: &Ir, value: Value, op: Op) -> bool {
    value.parent_block(ir).and_then(|block| block.parent_op(ir)).is_some_and(|owner| op.is_ancestor_of(ir, owner))
}

/// Moves the invariant ops of the loop `op` to before it.
#[doc(hidden)]
pub fn hoist_invariants(ir: &mut Ir, op: Op) -> Result<()> {
    for region in op.interface::<Loop>(ir).map(|body| body.0(ir, op).to_vec()).unwrap_or_default() {
        let mut pending: VecDeque<Op> = region.ops(ir).collect();
        while let Some(inner) = pending.pop_front() {
            let may_move = inner.parent_region(ir) == Some(region)
                && !inner.has(ir, Traits::TERMINATOR)
                && effects::is_pure(ir, inner);
            if may_move && free_values(ir, inner).all(|value| !is_defined_in(ir, value, op)) {
                ir.insert(inner, Place::Before(op))?;
                pending.extend(inner.users(ir).filter(|user| user.parent_region(ir) == Some(region)));
            }
        }
    }
    Ok(())
}

fn sink_into(ir: &mut Ir, region: Region) -> Result<()> {
    let Some(entry) = region.entry(ir) else { return Ok(()) };
    let is_inside = |ir: &Ir, op: Op| op.parent_region(ir).is_some_and(|own| region.is_ancestor_of(ir, own));
    let mut pending: Vec<Op> = region.ops(ir).flat_map(|op| op.walk_post_order(ir)).collect();
    while let Some(user) = pending.pop() {
        for operand in user.operands(ir).to_vec() {
            let Some(op) = operand.defining_op(ir).filter(|&op| !is_inside(ir, op)) else { continue };
            if effects::is_effect_free(ir, op) && op.users(ir).all(|user| is_inside(ir, user)) {
                ir.insert(op, Place::Start(entry))?;
                pending.push(op);
            }
        }
    }
    Ok(())
}

/// Orders the ops of `block` as repeated sweeps would that each take every op whose operands are ready. A sweep that
/// finds none takes the first op that is left.
#[doc(hidden)]
pub fn sort_topologically(ir: &mut Ir, block: Block) -> Result<()> {
    let terminator = block.terminator(ir);
    let ops: Vec<Op> = block.ops(ir).filter(|&op| Some(op) != terminator).collect();
    let positions: HashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    let (mut waiting_for, mut users) = (vec![0usize; ops.len()], vec![Vec::new(); ops.len()]);
    for (user, &op) in ops.iter().enumerate() {
        for &producer in free_values(ir, op)
            .filter_map(|value| positions.get(&value.defining_op(ir)?))
            .filter(|&&producer| producer != user)
        {
            waiting_for[user] += 1;
            users[producer].push(user);
        }
    }
    let mut ready: BinaryHeap<_> =
        (0..ops.len()).filter(|&op| waiting_for[op] == 0).map(|op| Reverse((0usize, op))).collect();
    let (mut is_placed, mut first_left) = (vec![false; ops.len()], 0);
    while let Some(left) = (first_left..ops.len()).find(|&op| !is_placed[op]) {
        first_left = left;
        let Reverse((sweep, op)) = ready.pop().unwrap_or(Reverse((0, left)));
        if std::mem::replace(&mut is_placed[op], true) {
            continue;
        }
        ir.insert(ops[op], terminator.map_or(Place::End(block), Place::Before))?;
        for &user in &users[op] {
            waiting_for[user] -= 1;
            if waiting_for[user] == 0 {
                ready.push(Reverse((sweep + usize::from(user < op), user)));
            }
        }
    }
    Ok(())
}

//! Passes that only move ops: `loop-invariant-code-motion` and `topological-sort`.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use hashbrown::HashMap;
use smalti_ir::dominance::has_ordered_ops;
use smalti_ir::interfaces::Loop;
use smalti_ir::{Block, Ir, Op, Place, Result, Traits, Value, effects};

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

/// Orders the ops of `block` as repeated sweeps would that each take every op whose operands are ready. A sweep that
/// finds none takes the first op that is left.
///
/// This is Kahn's algorithm, in which the ready ops are ordered by their sweep and then by their position. An op that
/// becomes ready behind the one just taken is met in the same sweep, and one before it in the next.
#[doc(hidden)]
pub fn sort_topologically(ir: &mut Ir, block: Block) -> Result<()> {
    let terminator = block.terminator(ir);
    let ops: Vec<Op> = block.ops(ir).filter(|&op| Some(op) != terminator).collect();
    let positions: HashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    let mut unplaced_operands = vec![0usize; ops.len()];
    let mut users = vec![Vec::new(); ops.len()];
    for (user, &op) in ops.iter().enumerate() {
        for &producer in free_values(ir, op).filter_map(|value| positions.get(&value.defining_op(ir)?)) {
            if producer != user {
                unplaced_operands[user] += 1;
                users[producer].push(user);
            }
        }
    }

    let mut ready: BinaryHeap<Reverse<(usize, usize)>> =
        (0..ops.len()).filter(|&op| unplaced_operands[op] == 0).map(|op| Reverse((0, op))).collect();
    let mut is_placed = vec![false; ops.len()];
    let mut first_unplaced = 0;
    while let Some(first) = (first_unplaced..ops.len()).find(|&op| !is_placed[op]) {
        first_unplaced = first;
        // If no op is ready, the rest is a cycle.
        let Reverse((sweep, op)) = ready.pop().unwrap_or(Reverse((0, first)));
        if std::mem::replace(&mut is_placed[op], true) {
            continue;
        }
        ir.insert(ops[op], terminator.map_or(Place::End(block), Place::Before))?;
        for &user in &users[op] {
            unplaced_operands[user] -= 1;
            if unplaced_operands[user] == 0 {
                ready.push(Reverse((sweep + usize::from(user < op), user)));
            }
        }
    }
    Ok(())
}

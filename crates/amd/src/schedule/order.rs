//! Moving ops within their blocks: loads up, to hide their latency, and operands of dots down, to spare registers.
//!
//! No op leaves its block, and none passes an op that may write what it reads.

use hashbrown::HashSet;
use smalti_ir::{Ir, Op, Place, Result, Value, effects};
use smalti_std::scf;
use smalti_triton::ttg;

use super::hints::fence_scheduler;
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::writes::is_synchronizing;
use crate::edit::after;
use crate::kind::Kind;
use crate::tensors::{all, earlier_ops, element, is_dot, is_dot_operand, is_tensor, later_ops, result};

pub fn reorder_instructions(ir: &mut Ir, root: Op) -> Result<()> {
    let matching = |ir: &Ir, test: fn(&Ir, Op) -> bool| root.walk(ir).filter(|&op| test(ir, op)).collect::<Vec<_>>();
    for op in matching(ir, ends_a_buffer) {
        hoist_past_computations(ir, op)?;
    }
    for op in matching(ir, gives_dot_operand) {
        sink_to_first_user(ir, op)?;
    }
    let loads = matching(ir, is_load_in_loop);
    for &load in &loads {
        hoist_load(ir, load)?;
    }
    for for_op in all::<scf::ForOp>(ir, root) {
        if for_op.walk(ir).any(|op| is_dot(ir, op)) {
            sink_indices(ir, *for_op)?;
        }
    }
    pin_prefetches(ir, &loads)
}

fn is_load(ir: &Ir, op: Op) -> bool {
    Access::of(ir, op).is_some_and(|access| access.kind == AccessKind::Load)
}

fn is_load_in_loop(ir: &Ir, op: Op) -> bool {
    is_load(ir, op) && op.parent_op(ir).is_some_and(|owner| owner.is::<scf::ForOp>(ir))
}

fn gives_dot_operand(ir: &Ir, op: Op) -> bool {
    matches!(Kind::of(ir, op), Kind::LocalLoad | Kind::ConvertLayout) && is_dot_operand(ir, result(ir, op))
}

/// Whether `op` frees a buffer, or waits for the last copies to it.
fn ends_a_buffer(ir: &Ir, op: Op) -> bool {
    let frees = |op: Op| op.is::<ttg::LocalDeallocOp>(ir);
    frees(op) || op.is::<ttg::AsyncWaitOp>(ir) && op.next(ir).is_some_and(frees)
}

/// Moves the end of a buffer's life up, so that conversions can have its memory.
fn hoist_past_computations(ir: &mut Ir, op: Op) -> Result<()> {
    let is_needed = |other: Op| op.operands(ir).iter().any(|value| value.defining_op(ir) == Some(other));
    let is_passed = |other: Op| !is_needed(other) && other.regions(ir).is_empty() && effects::is_pure(ir, other);
    let Some(stop) = earlier_ops(ir, op).find(|&other| !is_passed(other)) else { return Ok(()) };
    ir.insert(op, Place::After(stop))
}

/// Moves `op` down to its first user, or to the first op that may change shared memory.
fn sink_to_first_user(ir: &mut Ir, op: Op) -> Result<()> {
    let Some(block) = op.parent_block(ir) else { return Ok(()) };
    let users: HashSet<Op> = op.users(ir).filter_map(|user| block.ancestor_of(ir, user)).collect();
    let is_passed = |other: Op| {
        let only_reads = other.is::<ttg::LocalLoadOp>(ir) || is_load(ir, other) || effects::is_effect_free(ir, other);
        only_reads && !users.contains(&other) && other.next(ir).is_some()
    };
    let Some(stop) = later_ops(ir, op).find(|&other| !is_passed(other)) else { return Ok(()) };
    ir.insert(op, Place::Before(stop))
}

/// Moves `load`, with what it needs, up to the last op that it should not or must not pass.
fn hoist_load(ir: &mut Ir, load: Op) -> Result<()> {
    let Some(block) = load.parent_block(ir) else { return Ok(()) };
    let mut place = Place::Start(block);
    let mut needed: HashSet<Value> = load.operands(ir).iter().copied().collect();
    let mut moving = vec![load];
    for op in earlier_ops(ir, load) {
        let is_needed = op.results(ir).iter().any(|value| needed.contains(value));
        let must_not_pass = Access::of(ir, op).is_some() || !op.regions(ir).is_empty() || is_synchronizing(ir, op);
        // Past a dot or the store of an earlier tile, this one would take registers for longer than it needs to.
        let should_not_pass = is_dot(ir, op) || op.is::<ttg::LocalStoreOp>(ir);
        if must_not_pass || should_not_pass || is_needed && !effects::is_effect_free(ir, op) {
            place = Place::After(op);
            break;
        }
        if is_needed {
            needed.extend(op.operands(ir));
            moving.push(op);
        }
    }
    for op in moving.into_iter().rev() {
        ir.insert(op, place)?;
        place = Place::After(op);
    }
    Ok(())
}

/// Moves the indices and masks that only the code after `for_op` needs there, so that they take no registers in it.
fn sink_indices(ir: &mut Ir, for_op: Op) -> Result<()> {
    let Some(block) = for_op.parent_block(ir) else { return Ok(()) };
    // From the nearest, so that the users of each op have moved before it is looked at.
    let earlier: Vec<Op> = earlier_ops(ir, for_op).collect();
    for op in earlier {
        let &[value] = op.results(ir) else { continue };
        let is_index = is_tensor(ir, value) && element(ir, value).as_float(ir).is_none();
        let may_use_lds = ttg::OpKind::of(ir, op).is_some();
        let is_cheap = op.regions(ir).is_empty() && effects::is_pure(ir, op) && !may_use_lds && !is_dot(ir, op);
        let is_after_loop =
            |user: Op| block.ancestor_of(ir, user).is_some_and(|op| op != for_op && for_op.is_before(ir, op));
        if is_index && is_cheap && op.users(ir).all(is_after_loop) {
            ir.insert(op, Place::After(for_op))?;
        }
    }
    Ok(())
}

/// LLVM would move a load that no one needs soon back down, to spare its registers. A fence after each series of such
/// loads keeps them where they are.
fn pin_prefetches(ir: &mut Ir, loads: &[Op]) -> Result<()> {
    let prefetches: HashSet<Op> =
        loads.iter().copied().filter(|&load| is_for_later_iteration(ir, result(ir, load))).collect();
    for &load in loads.iter().filter(|load| prefetches.contains(*load)) {
        let next = later_ops(ir, load).find(|&op| is_dot(ir, op) || !effects::is_pure(ir, op));
        if next.is_some_and(|next| !prefetches.contains(&next)) {
            fence_scheduler(&mut after(ir, load))?;
        }
    }
    Ok(())
}

fn is_for_later_iteration(ir: &Ir, loaded: Value) -> bool {
    loaded.users(ir).all(|user| match Kind::of(ir, user) {
        Kind::Trans => is_for_later_iteration(ir, result(ir, user)),
        kind => matches!(kind, Kind::LocalStore | Kind::Yield),
    })
}

//! Moving ops within their blocks: loads up, to hide their latency, and operands of dots down, to spare registers.

use hashbrown::HashSet;
use smalti_ir::{Ir, Op, Place, Result, Value, effects};
use smalti_std::scf;
use smalti_triton::ttg;

use super::hints::fence_scheduler;
use crate::analysis::access::{Access, Kind, may_change};
use crate::tensors::{after, all, element, is_dot, is_tensor, layout, result};

/// Moves `load`, with what it needs, up to the last op that it should not or must not pass.
fn raise(ir: &mut Ir, load: Access) -> Result<()> {
    let (mut needed, mut moving) = (load.op.operands(ir).iter().copied().collect::<HashSet<_>>(), vec![load.op]);
    let mut top = load.op;
    while let Some(op) = top.previous(ir) {
        let is_needed = op.results(ir).iter().any(|value| needed.contains(value));
        // Past a dot or the store of an earlier tile, this one would take registers for longer than it needs to.
        let is_fixed = is_dot(ir, op)
            || op.is::<ttg::LocalStoreOp>(ir)
            || !op.regions(ir).is_empty()
            || Access::of(ir, op).is_some();
        if is_fixed || may_change(ir, op, load.pointer) || is_needed && !effects::is_effect_free(ir, op) {
            break;
        }
        if is_needed {
            needed.extend(op.operands(ir));
            moving.push(op);
        }
        top = op;
    }
    let mut place = match (top.previous(ir), top.parent_block(ir)) {
        (Some(fixed), _) => Place::After(fixed),
        (None, Some(block)) => Place::Start(block),
        (None, None) => return Ok(()),
    };
    for &op in moving.iter().rev() {
        ir.insert(op, place)?;
        place = Place::After(op);
    }
    Ok(())
}

/// Moves `op` down to its first user, or to the first op that may change shared memory.
fn lower(ir: &mut Ir, op: Op) -> Result<()> {
    let Some(block) = op.parent_block(ir) else { return Ok(()) };
    let users: HashSet<Op> = op.users(ir).filter_map(|user| block.ancestor_of(ir, user)).collect();
    let is_harmless = |other: Op| {
        let reads =
            other.is::<ttg::LocalLoadOp>(ir) || Access::of(ir, other).is_some_and(|access| access.kind == Kind::Load);
        other.next(ir).is_some() && (reads || effects::is_effect_free(ir, other))
    };
    let mut later = std::iter::successors(op.next(ir), |other| other.next(ir));
    later
        .find(|other| users.contains(other) || !is_harmless(*other))
        .map_or(Ok(()), |stop| ir.insert(op, Place::Before(stop)))
}

/// Moves the end of a buffer's life up, and the wait before it, so that conversions can have its memory.
fn raise_past_computations(ir: &mut Ir, op: Op) -> Result<()> {
    let is_needed = |other: Op| op.operands(ir).iter().any(|value| value.defining_op(ir) == Some(other));
    let mut earlier = std::iter::successors(op.previous(ir), |other| other.previous(ir));
    let stop = earlier.find(|&other| is_needed(other) || !other.regions(ir).is_empty() || !effects::is_pure(ir, other));
    stop.map_or(Ok(()), |stop| ir.insert(op, Place::After(stop)))
}

pub fn reorder_instructions(ir: &mut Ir, root: Op) -> Result<()> {
    let is_last_wait =
        |op: Op| op.is::<ttg::AsyncWaitOp>(ir) && op.next(ir).is_some_and(|next| next.is::<ttg::LocalDeallocOp>(ir));
    let ends: Vec<Op> = root.walk(ir).filter(|&op| op.is::<ttg::LocalDeallocOp>(ir) || is_last_wait(op)).collect();
    ends.into_iter().try_for_each(|op| raise_past_computations(ir, op))?;

    let is_operand = |op: &Op| {
        let is_transfer = op.is::<ttg::LocalLoadOp>(ir) || op.is::<ttg::ConvertLayoutOp>(ir);
        is_transfer && layout(ir, result(ir, *op)).is_some_and(|layout| ttg::DotOperandAttr::cast(ir, layout).is_some())
    };
    let operands: Vec<Op> = root.walk(ir).filter(is_operand).collect();
    operands.into_iter().try_for_each(|op| lower(ir, op))?;
    let is_in_loop = |load: &Access| {
        load.kind == Kind::Load && load.op.parent_op(ir).is_some_and(|owner| owner.name(ir) == "scf.for")
    };
    let loads: Vec<Access> = Access::inside(ir, root).into_iter().filter(is_in_loop).collect();
    loads.iter().try_for_each(|&load| raise(ir, load))?;

    for for_op in all::<scf::ForOp>(ir, root) {
        if for_op.walk(ir).any(|op| is_dot(ir, op)) {
            sink_indices(ir, *for_op)?;
        }
    }

    // LLVM would move a load that no one needs soon back down, to spare its registers.
    let ahead: Vec<Op> =
        loads.iter().map(|load| load.op).filter(|&load| is_for_later_trip(ir, result(ir, load))).collect();
    for &load in &ahead {
        let mut later = std::iter::successors(load.next(ir), |op| op.next(ir));
        let next = later.find(|&op| is_dot(ir, op) || !effects::is_pure(ir, op));
        if next.is_some_and(|next| !ahead.contains(&next)) {
            fence_scheduler(&mut after(ir, load))?;
        }
    }
    Ok(())
}

/// Moves the indices and masks that only the code behind `for_op` needs there, so that they take no registers in it.
fn sink_indices(ir: &mut Ir, for_op: Op) -> Result<()> {
    let earlier: Vec<Op> = std::iter::successors(for_op.previous(ir), |op| op.previous(ir)).collect();
    let is_behind = |ir: &Ir, user: Op| {
        let mut owners = std::iter::once(user).chain(user.ancestors(ir));
        owners
            .find(|op| op.parent_op(ir) == for_op.parent_op(ir))
            .is_some_and(|op| op != for_op && for_op.is_before(ir, op))
    };
    for op in earlier {
        let &[value] = op.results(ir) else { continue };
        let is_index = is_tensor(ir, value) && element(ir, value).as_float(ir).is_none();
        let is_cheap = op.regions(ir).is_empty()
            && effects::is_pure(ir, op)
            && !op.name(ir).starts_with("ttg.")
            && !is_dot(ir, op);
        if is_index && is_cheap && op.users(ir).all(|user| is_behind(ir, user)) {
            ir.insert(op, Place::After(for_op))?;
        }
    }
    Ok(())
}

fn is_for_later_trip(ir: &Ir, loaded: Value) -> bool {
    loaded.users(ir).all(|user| match user.name(ir) {
        "tt.trans" => is_for_later_trip(ir, result(ir, user)),
        name => matches!(name, "ttg.local_store" | "scf.yield"),
    })
}

//! Folders and canonical forms.

use smalti_ir::{Attr, Ir, Op, Place, Result, Type, Value};
use smalti_passes::rewrite::{Canonical, Fold, Folded, Outcome, Rewriter, constant_value, pattern};
use smalti_std::arith;

use super::launch::{BLOCKS, THREADS};
use super::{BarrierOp, DimensionAttr, FuncOp, LaunchOp, OpKind, SubgroupBroadcastOp, SubgroupReduceOp, WaitOp};

pub static LAUNCH: Canonical = Canonical(&[pattern!(only_id_is_zero)]);
pub static BARRIER: Canonical = Canonical(&[pattern!(merge_barriers)]);
pub static WAIT: Canonical = Canonical(&[pattern!(drop_finished_dependencies), pattern!(erase_idle_wait)]);

fn constant(ir: &Ir, value: Value) -> Option<i64> {
    constant_value(ir, value)?.as_int(ir)
}

/// Along an axis of extent 1, the id is 0.
fn only_id_is_zero(rw: &mut Rewriter<'_>, op: LaunchOp) -> Result<Outcome> {
    let Some(body) = op.body(rw).entry(rw) else { return Ok(Outcome::Unchanged) };
    let axes = [BLOCKS, THREADS]
        .into_iter()
        .flat_map(|level| body.arguments(rw)[level.ids..].iter().zip(level.extents(rw, op)));
    let ids: Vec<Value> =
        axes.filter(|&(id, &extent)| !id.is_unused(rw) && constant(rw, extent) == Some(1)).map(|(&id, _)| id).collect();
    if !ids.is_empty() {
        let zero = arith::constant_index(&mut rw.at(Place::Start(body), op), 0)?;
        for &id in ids.iter() {
            rw.replace_all_uses(id, zero);
        }
    }
    Ok((!ids.is_empty()).into())
}

/// Two barriers in a row are one that fences what either does.
fn merge_barriers(rw: &mut Rewriter<'_>, op: BarrierOp) -> Result<Outcome> {
    let is_alike = |next: &BarrierOp| next.scope(rw) == op.scope(rw) && next.operands(rw) == op.operands(rw);
    let Some(next) = op.next(rw).and_then(|next| next.cast(rw)).filter(is_alike) else { return Ok(Outcome::Unchanged) };
    let spaces = |barrier: BarrierOp| barrier.get(rw, BarrierOp::ADDRESS_SPACES)?.as_array(rw);
    let Some((own, other)) = spaces(op).zip(spaces(next)) else {
        rw.remove_attr(op, "address_spaces");
        return rw.erase(next).map(|()| Outcome::Changed);
    };
    let both: Vec<Attr> = own.iter().chain(other.iter().filter(|space| !own.contains(space))).copied().collect();
    let both = rw.array(&both);
    rw.set_attr(op, "address_spaces", both);
    rw.erase(next).map(|()| Outcome::Changed)
}

fn drop_finished_dependencies(rw: &mut Rewriter<'_>, op: WaitOp) -> Result<Outcome> {
    let is_pending = |token: &Value| token.producer::<WaitOp>(rw).is_none_or(|wait| !wait.operands(rw).is_empty());
    let pending: Vec<Value> = op.operands(rw).iter().copied().filter(is_pending).collect();
    let is_shorter = pending.len() < op.operands(rw).len();
    if is_shorter {
        rw.set_operands(op, &pending);
    }
    Ok(is_shorter.into())
}

fn erase_idle_wait(rw: &mut Rewriter<'_>, op: WaitOp) -> Result<Outcome> {
    match (op.operands(rw), op.async_token(rw)) {
        (&[only], Some(_)) => rw.replace(op, &[only])?,
        (_, Some(token)) if token.is_unused(rw) => rw.erase(op)?,
        ([], None) => rw.erase(op)?,
        _ => return Ok(Outcome::Unchanged),
    }
    Ok(Outcome::Changed)
}

/// All threads get to an op in the first block of a launch.
pub static MARK_UNIFORM: Fold = Fold(|ir, op, _| {
    let in_launch = op.parent_op(ir).is_some_and(|parent| parent.is::<LaunchOp>(ir));
    if !in_launch || op.attr(ir, "uniform").is_some() || !op.parent_block(ir).is_some_and(|block| block.is_entry(ir)) {
        return Folded::No;
    }
    ir.set_attr(op, "uniform", Attr::UNIT);
    Folded::InPlace
});

pub static SUBGROUP_REDUCE: Fold = Fold(|ir, op, constants| match op.cast::<SubgroupReduceOp>(ir) {
    Some(reduce) if reduce.cluster_size(ir) == Some(1) => reduce.value(ir).into(),
    _ => MARK_UNIFORM.0(ir, op, constants),
});

pub static BROADCAST: Fold =
    Fold(|ir, op, _| op.operands(ir)[0].producer::<SubgroupBroadcastOp>(ir).map(|inner| inner.result(ir)).into());

pub static KNOWN_EXTENT: Fold =
    Fold(|ir, op, _| known_extent(ir, op).map(|extent| ir.wrapping_int(Type::INDEX, extent)).into());

/// The extent that `op` asks for, if the launch or the function around it states it.
fn known_extent(ir: &Ir, op: Op) -> Option<i64> {
    let axis = DimensionAttr::cast(ir, op.attr(ir, "dimension")?)?.value(ir).value() as usize;
    let name = Some("gpu.known_block_size").filter(|_| OpKind::of(ir, op) == Some(OpKind::BlockDim))?;
    let launched = op.enclosing::<LaunchOp>(ir).and_then(|launch| constant(ir, THREADS.extents(ir, launch)[axis]));
    let stated = |outer: Op| outer.attr(ir, if outer.is::<FuncOp>(ir) { &name["gpu.".len()..] } else { name });
    launched.or_else(|| op.ancestors(ir).find_map(stated)?.as_int_array(ir, Type::I32)?.get(axis).copied())
}

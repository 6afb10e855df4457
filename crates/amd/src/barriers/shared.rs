//! Barriers in shared memory.

use std::collections::BTreeSet;

use smalti_ir::{Builder, Ir, Op, Result};
use smalti_triton::ttg;

use crate::analysis::access::{Access, Kind};
use crate::lds::{OFFSET, allocations_behind, own_bytes};
use crate::tensors::{before, int_attr};

/// Waits for all threads, and for what they have done in shared memory.
pub fn local_barrier(b: &mut Builder<'_>) -> Result<()> {
    ttg::barrier(b, ttg::Fence::LOCAL).map(drop)
}

/// What an op does to shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Touch {
    Read,
    Write,
    /// It writes its scratch, passes a barrier, and reads it.
    Exchange,
    /// It starts a write that counts from the next `Arrive` on.
    Send,
    Arrive,
    Barrier,
}

fn touch(ir: &Ir, op: Op) -> Option<Touch> {
    Some(match op.name(ir) {
        "ttg.local_load" | "ttg.local_gather" => Touch::Read,
        "ttg.local_store" | "ttg.local_scatter" => Touch::Write,
        "ttg.local_alloc" => return (!op.operands(ir).is_empty()).then_some(Touch::Write),
        "ttg.async_wait" | "amdg.async_wait" => Touch::Arrive,
        "ttg.barrier" | "ttg.local_barrier" | "gpu.barrier" => Touch::Barrier,
        _ if Access::of(ir, op).is_some_and(|access| access.kind == Kind::Copy) => Touch::Send,
        _ => return own_bytes(ir, op).is_ok_and(|bytes| bytes > 0).then_some(Touch::Exchange),
    })
}

pub fn touches_lds(ir: &Ir, op: Op) -> bool {
    touch(ir, op).is_some()
}

pub fn has_barrier(ir: &Ir, op: Op) -> bool {
    matches!(touch(ir, op), Some(Touch::Barrier | Touch::Exchange))
}

fn bytes_touched(ir: &Ir, op: Op) -> Result<Vec<(u64, u64)>> {
    let mut owners: Vec<Op> = op.operands(ir).iter().flat_map(|&value| allocations_behind(ir, value)).collect();
    owners.push(op);
    let placed = owners.into_iter().filter_map(|owner| Some((owner, int_attr(ir, owner, OFFSET)? as u64)));
    placed.map(|(owner, offset)| Ok((offset, offset.saturating_add(own_bytes(ir, owner)?)))).collect()
}

/// `pending` has the ranges of bytes that were touched since the last barrier, and whether they were written.
pub fn step(pending: &mut BTreeSet<(u64, u64, bool)>, ir: &mut Ir, op: Op) -> Result<()> {
    let Some(touch) = touch(ir, op) else { return Ok(()) };
    let ranges = bytes_touched(ir, op)?;
    let races = |&(start, end, was_written): &(u64, u64, bool)| {
        (was_written || touch != Touch::Read) && ranges.iter().any(|range| range.0 < end && start < range.1)
    };
    if pending.iter().any(races) {
        local_barrier(&mut before(ir, op))?;
        pending.clear();
    }
    match touch {
        Touch::Barrier | Touch::Exchange => pending.clear(),
        Touch::Arrive => _ = pending.insert((0, u64::MAX, true)),
        _ => {}
    }
    if touch != Touch::Send {
        pending.extend(ranges.into_iter().map(|(start, end)| (start, end, touch == Touch::Write)));
    }
    Ok(())
}

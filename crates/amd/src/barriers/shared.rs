//! Barriers in shared memory. Two accesses race if their bytes overlap and one of them writes.

use std::collections::BTreeSet;

use smalti_ir::{Builder, Ir, Op, Result};
use smalti_triton::ttg;

use crate::edit::before;
use crate::kind::Kind;
use crate::lds::{OFFSET, allocations_behind, own_bytes};
use crate::tensors::int_attr;

/// Waits for all threads, and for what they have done in shared memory.
pub fn local_barrier(b: &mut Builder<'_>) -> Result<()> {
    ttg::barrier(b, ttg::Fence::LOCAL).map(drop)
}

/// What an op does to shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Read,
    Write,
    /// It writes its scratch, passes a barrier of its own, and reads the scratch.
    Exchange,
    /// It starts a write, which counts from the next `WaitForCopies` on.
    StartCopy,
    WaitForCopies,
    Barrier,
}

impl Effect {
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        match Kind::of(ir, op) {
            Kind::LocalLoad | Kind::LocalGather => Some(Self::Read),
            Kind::LocalStore | Kind::LocalScatter => Some(Self::Write),
            Kind::LocalAlloc => (!op.operands(ir).is_empty()).then_some(Self::Write),
            Kind::AsyncCopyGlobalToLocal | Kind::BufferLoadToLocal => Some(Self::StartCopy),
            Kind::AsyncWait | Kind::AmdgAsyncWait => Some(Self::WaitForCopies),
            Kind::Barrier | Kind::LocalBarrier | Kind::GpuBarrier => Some(Self::Barrier),
            _ => own_bytes(ir, op).is_ok_and(|bytes| bytes > 0).then_some(Self::Exchange),
        }
    }
}

pub fn touches_lds(ir: &Ir, op: Op) -> bool {
    Effect::of(ir, op).is_some()
}

pub fn has_barrier(ir: &Ir, op: Op) -> bool {
    matches!(Effect::of(ir, op), Some(Effect::Barrier | Effect::Exchange))
}

/// An access to the bytes from `start` up to `end`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LdsAccess {
    start: u64,
    end: u64,
    is_write: bool,
}

impl LdsAccess {
    const WRITE_ANYWHERE: Self = Self { start: 0, end: u64::MAX, is_write: true };

    fn races_with(self, other: Self) -> bool {
        (self.is_write || other.is_write) && self.start < other.end && other.start < self.end
    }
}

/// The accesses of `op` to its own memory and to the buffers that it takes. A view counts as its whole buffer.
fn accesses(ir: &Ir, op: Op, is_write: bool) -> Result<Vec<LdsAccess>> {
    let buffers = op.operands(ir).iter().flat_map(|&value| allocations_behind(ir, value));
    let mut accesses = Vec::new();
    for owner in buffers.chain([op]) {
        if let Some(offset) = int_attr(ir, owner, OFFSET) {
            let start = offset as u64;
            accesses.push(LdsAccess { start, end: start.saturating_add(own_bytes(ir, owner)?), is_write });
        }
    }
    Ok(accesses)
}

pub fn step(pending: &mut BTreeSet<LdsAccess>, ir: &mut Ir, op: Op) -> Result<()> {
    let Some(effect) = Effect::of(ir, op) else { return Ok(()) };
    let own = accesses(ir, op, effect != Effect::Read)?;
    if own.iter().any(|access| pending.iter().any(|&earlier| access.races_with(earlier))) {
        local_barrier(&mut before(ir, op))?;
        pending.clear();
    }
    match effect {
        Effect::Read | Effect::Write => pending.extend(own),
        Effect::Exchange => *pending = own.into_iter().map(|access| LdsAccess { is_write: false, ..access }).collect(),
        Effect::StartCopy => {}
        // Which copies have arrived is not known here.
        Effect::WaitForCopies => pending.extend([LdsAccess::WRITE_ANYWHERE]),
        Effect::Barrier => pending.clear(),
    }
    Ok(())
}

//! Putting a barrier between any two accesses to shared memory that could race.

use std::collections::BTreeSet;

use smalti_ir::{Block, Builder, Ir, Op, Result, limits};
use smalti_triton::ttg;

use super::allocate::{OFFSET, own_bytes};
use super::buffers::allocations_behind;
use crate::analysis::access::{Access, Kind};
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
        "ttg.local_load" => Touch::Read,
        "ttg.local_store" => Touch::Write,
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

/// The ranges of bytes that were read, or written, since the last barrier.
#[derive(Clone, Default, PartialEq)]
struct Pending(BTreeSet<(u64, u64, bool)>);

fn bytes_touched(ir: &Ir, op: Op) -> Result<Vec<(u64, u64)>> {
    let mut owners: Vec<Op> = op.operands(ir).iter().flat_map(|&value| allocations_behind(ir, value)).collect();
    owners.push(op);
    let placed = owners.into_iter().filter_map(|owner| Some((owner, int_attr(ir, owner, OFFSET)? as u64)));
    placed.map(|(owner, offset)| Ok((offset, offset.saturating_add(own_bytes(ir, owner)?)))).collect()
}

impl Pending {
    fn through_block(mut self, ir: &mut Ir, block: Block) -> Result<Self> {
        for op in block.ops(ir).collect::<Vec<_>>() {
            self = limits::with_stack(|| self.through(ir, op))?;
        }
        Ok(self)
    }

    fn through(mut self, ir: &mut Ir, op: Op) -> Result<Self> {
        let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
        match op.name(ir) {
            "scf.if" => {
                let mut merged = if blocks.len() == 2 { Self::default() } else { self.clone() };
                for block in blocks {
                    merged.0.extend(self.clone().through_block(ir, block)?.0);
                }
                Ok(merged)
            }
            "scf.for" | "scf.while" => loop {
                let (known, mut state) = (self.0.len(), self.clone());
                for &block in &blocks {
                    state = state.through_block(ir, block)?;
                    self.0.extend(&state.0);
                }
                if self.0.len() == known {
                    return Ok(self);
                }
            },
            _ => touch(ir, op).map_or(Ok(()), |touch| self.step(ir, op, touch)).map(|()| self),
        }
    }

    fn step(&mut self, ir: &mut Ir, op: Op, touch: Touch) -> Result<()> {
        let ranges = bytes_touched(ir, op)?;
        let races = |&(start, end, was_written): &(u64, u64, bool)| {
            (was_written || touch != Touch::Read) && ranges.iter().any(|range| range.0 < end && start < range.1)
        };
        if self.0.iter().any(races) {
            local_barrier(&mut before(ir, op))?;
            self.0.clear();
        }
        match touch {
            Touch::Barrier | Touch::Exchange => self.0.clear(),
            Touch::Arrive => _ = self.0.insert((0, u64::MAX, true)),
            _ => {}
        }
        if touch != Touch::Send {
            self.0.extend(ranges.into_iter().map(|(start, end)| (start, end, touch == Touch::Write)));
        }
        Ok(())
    }
}

/// Needs the offsets of [`allocate`](super::allocate).
pub fn insert_barriers(ir: &mut Ir, function: Op) -> Result<()> {
    function.regions(ir)[0].entry(ir).map_or(Ok(()), |body| Pending::default().through_block(ir, body).map(drop))
}

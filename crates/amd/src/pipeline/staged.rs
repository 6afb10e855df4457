//! Tiles that pass through registers on their way to shared memory.
//!
//! ```text
//! slot = load(0)                    the prologue
//! for i {
//!   next = load(i + 1)
//!   dot(read slot)
//!   slot = next
//! }
//! ```
//!
//! At the start of iteration `i`, the [ring](super::ring) has the tiles `i` to `i + slots - 1`, and a queue in
//! registers has the rest up to `i + distance - 1`. At its end the oldest tile in registers goes to the slot that it
//! has read. [Barriers](crate::barriers) are added later.

use smalti_ir::{Builder, Ir, Result, Value};
use smalti_triton::layout::{Distributed, Shared};

use super::TileLoads;
use super::ring::{Ring, constant, group_by_tile, relative_order, slot_counter};
use super::slice::{Carried, Slice};
use crate::Arch;
use crate::edit::before;
use crate::layouts::Feed;
use crate::tensors::{bytes, element, result};

pub struct StagedTiles {
    pub arch: Arch,
    pub distance: i64,
    pub slots: i64,
    /// Whether operands leave shared memory one iteration early.
    pub reads_early: bool,
}

impl StagedTiles {
    pub fn build(&self, ir: &mut Ir, slice: &Slice, feeds: Vec<Feed>, loads: &mut TileLoads) -> Result<()> {
        debug_assert!((1..=self.distance).contains(&self.slots), "the prologue fills every slot");
        let for_op = slice.for_op;
        let end = slice.terminator(ir);
        // The layout of a tile suits one reader, so only equal operands share it.
        let is_same_operand = |a: &Feed, b: &Feed| {
            result(ir, a.conversion).ty(ir) == result(ir, b.conversion).ty(ir) && relative_order(ir, a, b).is_sorted()
        };
        let mut rings = Vec::new();
        for feeds in group_by_tile(feeds, is_same_operand) {
            rings.push(self.ring(&mut before(ir, for_op), feeds)?);
        }

        let prologue = slice.emit_prologue(ir, self.distance)?;
        let (stored, queued) = prologue.iterations.split_at(self.slots as usize);
        for (index, values) in (0..).zip(stored) {
            let b = &mut before(ir, for_op);
            let slot = constant(b, index)?;
            for ring in &rings {
                ring.store(b, ring.tile(b, values), slot)?;
            }
        }

        // With a queue, the oldest tile is stored before the newest is loaded, which can then have its registers.
        let slot = slot_counter(ir, slice, 0, self.slots)?;
        let mut queues = Vec::new();
        for ring in &rings {
            let queue: Vec<Carried> = queued.iter().map(|values| slice.carry(ir, ring.tile(ir, values))).collect();
            if let Some(oldest) = queue.first() {
                ring.store(&mut before(ir, end), oldest.current, slot)?;
            }
            queues.push(queue);
        }
        let ahead = slice.emit_ahead(ir, &prologue, if queued.is_empty() { None } else { Some(end) })?;
        for (ring, queue) in rings.iter().zip(queues) {
            let mut newer = ring.tile(ir, &ahead.values);
            if queue.is_empty() {
                ring.store(&mut before(ir, end), newer, slot)?;
            }
            for older in queue.into_iter().rev() {
                older.set_next(ir, newer);
                newer = older.current;
            }
            loads.replaced.push(ring.load().op);
            loads.in_prologue.push(ring.load_in(ir, &prologue.iterations[0]).op);
            loads.ahead.push(ring.load_in(ir, &ahead.values).op);
        }

        let next_slot = slot_counter(ir, slice, 1, self.slots)?;
        for ring in &rings {
            ring.free_after(ir, *for_op)?;
            if self.reads_early {
                read_early(ir, slice, ring, next_slot)?;
            } else {
                ring.read_in_place(ir, slot)?;
            }
        }
        Ok(())
    }

    fn ring(&self, b: &mut Builder<'_>, feeds: Vec<Feed>) -> Result<Ring> {
        let tile = feeds[0].conversion.src(b);
        let writer = Distributed::of_type(b, tile.ty(b))?;
        let reader = Distributed::of_type(b, result(b, feeds[0].conversion).ty(b))?;
        let layout = Shared::between(self.arch.banks(), &writer, &reader, bytes(b, element(b, tile)))?;
        Ring::new(b, feeds, layout, self.slots)
    }
}

/// Has the loop carry the operand of `ring`, and read the next one from `next_slot` at the end of each iteration.
fn read_early(ir: &mut Ir, slice: &Slice, ring: &Ring, next_slot: Value) -> Result<()> {
    let b = &mut before(ir, slice.for_op);
    let first_slot = constant(b, 0)?;
    let first = ring.read(b, &ring.feeds[0], first_slot)?;
    let end = slice.terminator(ir);
    let next = ring.read(&mut before(ir, end), &ring.feeds[0], next_slot)?;
    let operand = slice.carry(ir, first);
    operand.set_next(ir, next);
    for feed in &ring.feeds {
        ir.replace(feed.conversion, &[operand.current])?;
    }
    Ok(())
}

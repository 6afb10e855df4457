//! Tiles that go straight from global to shared memory, by asynchronous copies.
//!
//! ```text
//! copy tile 0 to slot 0             the prologue
//! for i {
//!   wait for tile i; barrier
//!   if i + 1 < n { copy tile i + 1 to the other slot }
//!   dot(read tile i)
//! }
//! wait for all copies
//! ```
//!
//! The [ring](super::ring) has `distance + 1` slots, so a copy goes to the slot that the iteration before has read. The
//! one barrier does two jobs: all warps' parts of tile `i` have arrived, and no warp still reads the slot that is
//! filled next. The copies of one iteration form a group, and groups complete in order.

use smalti_ir::{Builder, Ir, Op, Result, Type, Value};
use smalti_std::{arith, scf};
use smalti_triton::layout::{Distributed, Shared};
use smalti_triton::ttg;

use super::TileLoads;
use super::ring::{Ring, constant, group_by_tile, relative_order, slot_counter};
use super::slice::{Prologue, Slice};
use crate::Arch;
use crate::analysis::access::{Access, Vector, has_write};
use crate::analysis::alignment::Alignment;
use crate::barriers::local_barrier;
use crate::edit::{after, before};
use crate::layouts::Feed;
use crate::tensors::{bytes, is_zero, result, shape, total_bytes};

/// The widest vector that a lane can copy, along an axis of the operand.
fn widest_vector(ir: &Ir, alignment: &Alignment, feed: &Feed) -> Vector {
    let along = |axis: usize| Vector { axis, width: feed.load.width(ir, alignment, feed.loaded_axis(ir, axis)) };
    let vectors = (0..shape(ir, feed.load.addresses()).len()).map(along);
    vectors.max_by_key(|vector| vector.width).unwrap_or(Vector { axis: 0, width: 1 })
}

/// Whether the tile can go straight to shared memory, with the GPU's widest copies.
pub fn can_be_copied(ir: &Ir, alignment: &Alignment, feed: &Feed, arch: Arch) -> bool {
    let Some(&lane_bytes) = arch.copy_bytes().first() else { return false };
    let load = feed.load;
    let element_bytes = bytes(ir, load.element(ir));
    // Where the mask is off, a copy writes zeros.
    let fills_with_zeros = load.other.is_none_or(|other| is_zero(ir, other));
    let fills_a_lane =
        element_bytes <= lane_bytes && widest_vector(ir, alignment, feed).width * element_bytes >= lane_bytes;
    let fills_a_warp = total_bytes(ir, result(ir, load.op)) >= i64::from(lane_bytes * arch.warp_size());
    load.offsets.is_none() && fills_with_zeros && fills_a_lane && fills_a_warp
}

pub struct CopiedTiles<'a> {
    pub arch: Arch,
    pub alignment: &'a Alignment,
    pub distance: i64,
    /// Whether the first tile passes through registers all the same, where it can wait for the buffer.
    pub loads_first_tile: bool,
}

impl CopiedTiles<'_> {
    fn slots(&self) -> i64 {
        self.distance + 1
    }

    pub fn build(&self, ir: &mut Ir, slice: &Slice, feeds: Vec<Feed>, loads: &mut TileLoads) -> Result<()> {
        let for_op = slice.for_op;
        let mut rings = Vec::new();
        for feeds in group_by_tile(feeds, |_, _| true) {
            rings.push(self.ring(&mut before(ir, for_op), feeds)?);
        }
        let prologue = slice.emit_prologue(ir, self.distance)?;
        self.fill(&mut before(ir, for_op), &rings, &prologue, loads)?;

        let first_op = slice.first_op(ir);
        let after_copies = last_store_before_loads(ir, for_op, &rings).and_then(|store| store.next(ir));
        let after_copies = after_copies.unwrap_or(first_op);
        let ahead = slice.emit_ahead(ir, &prologue, Some(after_copies))?;
        let slot = slot_counter(ir, slice, 0, self.slots())?;
        let later_slot = slot_counter(ir, slice, self.distance, self.slots())?;
        // Under this branch the iteration is sure to happen, so the load's own mask is enough.
        let later_load = |ir: &Ir, ring: &Ring| {
            let mask = ring.load().mask.map(|mask| ahead.values.value(mask));
            Access { mask, ..ring.load_in(ir, &ahead.values) }
        };
        scf::when(&mut before(ir, after_copies), ahead.happens, |b| copy_group(b, &rings, later_slot, later_load))?;

        let after_condition = ahead.happens.defining_op(ir).and_then(|op| op.next(ir)).unwrap_or(first_op);
        self.wait_for_tile(&mut before(ir, after_condition), ahead.happens)?;

        // A loop of no iterations has started copies all the same.
        let last_wait = wait(&mut after(ir, for_op), 0)?;
        for ring in &rings {
            loads.replaced.push(ring.load().op);
            loads.ahead.push(ring.load_in(ir, &ahead.values).op);
            ring.read_in_place(ir, slot)?;
            ring.free_after(ir, last_wait)?;
        }
        Ok(())
    }

    fn ring(&self, b: &mut Builder<'_>, feeds: Vec<Feed>) -> Result<Ring> {
        let reader = |feed: &Feed| {
            let own = Distributed::of_type(b, result(b, feed.conversion).ty(b))?;
            Ok(own.transposed(&relative_order(b, feed, &feeds[0])))
        };
        let readers = feeds.iter().map(reader).collect::<Result<Vec<_>>>()?;
        let warp_bytes = self.arch.copy_bytes()[0] * self.arch.warp_size();
        let axis = widest_vector(b, self.alignment, &feeds[0]).axis;
        let element_bytes = bytes(b, feeds[0].load.element(b));
        let layout = Shared::for_copy(self.arch.banks(), &readers, axis, element_bytes, warp_bytes)?;
        Ring::new(b, feeds, layout, self.slots())
    }

    /// Sends the tiles of the prologue to their slots.
    fn fill(&self, b: &mut Builder<'_>, rings: &[Ring], prologue: &Prologue, loads: &mut TileLoads) -> Result<()> {
        for (index, values) in (0..).zip(&prologue.iterations) {
            let slot = constant(b, index)?;
            if index == 0 && self.loads_first_tile {
                for ring in rings {
                    ring.store(b, ring.tile(b, values), slot)?;
                    loads.in_prologue.push(ring.load_in(b, values).op);
                }
            } else {
                copy_group(b, rings, slot, |ir, ring| ring.load_in(ir, values))?;
            }
        }
        Ok(())
    }

    /// Waits for this iteration's tile. `has_later_copy` tells whether this iteration starts a copy of its own.
    fn wait_for_tile(&self, b: &mut Builder<'_>, has_later_copy: Value) -> Result<()> {
        wait(b, self.distance - 1)?;
        if self.distance > 1 {
            // Once no more copies start, fewer groups than that are newer than this iteration's.
            let always = arith::constant_of(b, true, Type::I1)?;
            let is_draining = arith::xori(b, has_later_copy, always)?;
            scf::when(b, is_draining, |b| wait(b, 0).map(drop))?;
        }
        local_barrier(b)
    }
}

/// The copies start no earlier than this, so that they see the stores that the loads did.
fn last_store_before_loads(ir: &Ir, for_op: scf::ForOp, rings: &[Ring]) -> Option<Op> {
    let mut from_last_load = for_op.children(ir).rev().skip_while(|&op| rings.iter().all(|ring| ring.load().op != op));
    from_last_load.find(|&op| has_write(ir, op))
}

/// Starts one group with a copy to `slot` of each ring, in place of its `load`.
fn copy_group(b: &mut Builder<'_>, rings: &[Ring], slot: Value, load: impl Fn(&Ir, &Ring) -> Access) -> Result<()> {
    let mut tokens = Vec::new();
    for ring in rings {
        tokens.push(ring.copy(b, load(b, ring), slot)?);
    }
    ttg::AsyncCommitGroupOp::builder(b, &tokens).build().map(drop)
}

/// Waits until at most the newest `groups` are under way.
fn wait(b: &mut Builder<'_>, groups: i64) -> Result<Op> {
    ttg::AsyncWaitOp::builder(b, &[], groups).build().map(Op::from)
}

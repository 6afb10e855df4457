//! Operands of dots that reach them through a ring of tiles in shared memory. Tile `t` lies in the slot `t mod slots`.
//!
//! | Way | A trip of the loop |
//! |---|---|
//! | [`Stages`] | Loads a later tile, reads and multiplies this one, and then stores the later one in its place |
//! | [`Copies`] | Waits for this tile, starts to copy a later one into the slot of the last trip, and reads and multiplies |

use smalti_ir::{Attr, Builder, Ir, Mapping, Op, Result, Type, Value};
use smalti_std::arith;
use smalti_triton::layout::{Distributed, Shared};
use smalti_triton::{tt, ttg};

use super::prefetch::Prefetch;
use crate::Arch;
use crate::analysis::access::Access;
use crate::analysis::axes::Axes;
use crate::analysis::links;
use crate::layouts::Feed;
use crate::tensors::{after, before, bytes, count, element, is_zero, result, shape};

/// The loads that streams have made and replaced.
#[derive(Default)]
pub struct Fetches {
    /// Those of the loop as it was, which nothing needs any more.
    pub replaced: Vec<Op>,
    /// Those before the loop that bring the first tiles to registers.
    pub first: Vec<Op>,
    /// Those in the loop for a later trip.
    pub ahead: Vec<Op>,
}

/// The ring of one operand.
struct Stream {
    feed: Feed,
    buffer: Value,
    slot_type: Type,
}

impl Stream {
    fn new(b: &mut Builder<'_>, feed: Feed, layout: &Shared, slots: i64) -> Result<Self> {
        let (shape, element) = (layout.extents.sizes(), element(b, feed.conversion.src(b)));
        let (layout, space): (Attr, Attr) = (layout.to_attr(b), ttg::SharedMemoryAttr::new(b)?.into());
        let memory =
            |shape: &[i64]| ttg::MemDescType::new(b, shape, element, layout, space, true, shape).map(Type::from);
        let (buffer_type, slot_type) = (memory(&[&[slots], shape].concat())?, memory(shape)?);
        let buffer = ttg::LocalAllocOp::builder(b, None).result_types(&[buffer_type]).value()?;
        Ok(Self { feed, buffer, slot_type })
    }

    fn slot(&self, b: &mut Builder<'_>, slot: Value) -> Result<Value> {
        ttg::memdesc_index(b, self.slot_type, self.buffer, slot)
    }

    /// `value`, which has the shape of the load, in the shape of the operand.
    fn transposed(&self, b: &mut Builder<'_>, value: Value) -> Result<Value> {
        self.feed.transposes.iter().try_fold(value, |value, trans| {
            let (ty, order) = (result(b, *trans).ty(b).with_element(b, element(b, value)), trans.order(b).to_vec());
            tt::trans(b, ty, value, &order)
        })
    }

    /// What the load gives in the trip that `fetched` is of.
    fn tile(&self, ir: &Ir, fetched: &Mapping) -> Value {
        fetched.value(result(ir, self.feed.load.op))
    }

    fn load_in(&self, ir: &Ir, fetched: &Mapping) -> Op {
        self.tile(ir, fetched).defining_op(ir).unwrap_or(self.feed.load.op)
    }

    fn store(&self, b: &mut Builder<'_>, tile: Value, slot: Value) -> Result<()> {
        let (tile, slot) = (self.transposed(b, tile)?, self.slot(b, slot)?);
        ttg::local_store(b, tile, slot).map(drop)
    }

    /// Starts a copy of what the load would give in the trip that `fetched` is of.
    fn copy(&self, b: &mut Builder<'_>, fetched: &Mapping, slot: Value) -> Result<Value> {
        let load = Access::of(b, self.load_in(b, fetched)).unwrap_or(self.feed.load);
        let mask = load.mask.map(|mask| self.transposed(b, mask)).transpose()?;
        let (pointers, slot) = (self.transposed(b, load.pointer)?, self.slot(b, slot)?);
        let policy = load.op.attr(b, "cachePolicy");
        let copy = ttg::AsyncCopyGlobalToLocalOp::builder(b, pointers, slot, mask, None);
        copy.with_raw(ttg::AsyncCopyGlobalToLocalOp::CACHE_POLICY, policy).value()
    }

    fn read(&self, b: &mut Builder<'_>, slot: Value) -> Result<Value> {
        let (ty, slot) = (result(b, self.feed.conversion).ty(b), self.slot(b, slot)?);
        ttg::LocalLoadOp::builder(b, slot, None).result_types(&[ty]).value()
    }

    /// Gives the dot `operand` in place of what it had, and frees the buffer behind `last`.
    fn finish(&self, ir: &mut Ir, operand: Value, last: Op, fetches: &mut Fetches) -> Result<()> {
        fetches.replaced.push(self.feed.load.op);
        ttg::local_dealloc(&mut after(ir, last), self.buffer)?;
        ir.replace(self.feed.conversion, &[operand])
    }
}

fn number(b: &mut Builder<'_>, value: i64) -> Result<Value> {
    arith::constant_of(b, value, Type::I32)
}

/// The slot of the tile that is `ahead` trips ahead.
fn slot_counter(ir: &mut Ir, prefetch: &Prefetch, ahead: i64, slots: i64) -> Result<Value> {
    let first = number(&mut before(ir, prefetch.for_op), ahead % slots)?;
    if slots == 1 {
        return Ok(first);
    }
    let (slot, next_input) = prefetch.carry(ir, first);
    let end = prefetch.end(ir);
    let b = &mut before(ir, end);
    let (zero, one) = (number(b, 0)?, number(b, 1)?);
    let next = if slots == 2 {
        arith::xori(b, slot, one)?
    } else {
        let (next, slots) = (arith::addi(b, slot, one)?, number(b, slots)?);
        let wraps = arith::cmpi(b, arith::IntPredicate::Eq, next, slots)?;
        arith::select(b, wraps, zero, next)?
    };
    links::set_input(ir, next_input, next);
    Ok(slot)
}

/// Tiles that pass through registers on their way to shared memory.
pub struct Stages {
    pub arch: Arch,
    /// By how many trips the loads run ahead. The tiles that have no slot yet wait in registers.
    pub distance: i64,
    pub slots: i64,
    /// Whether operands leave shared memory one trip early.
    pub reads_early: bool,
}

impl Stages {
    pub fn build(&self, ir: &mut Ir, prefetch: &Prefetch, feeds: Vec<Feed>, fetches: &mut Fetches) -> Result<()> {
        let (for_op, end) = (prefetch.for_op, prefetch.end(ir));
        let streams =
            feeds.into_iter().map(|feed| self.stream(&mut before(ir, for_op), feed)).collect::<Result<Vec<_>>>()?;
        let (first_trips, state) = prefetch.before_loop(ir, self.distance)?;
        let (stored, waiting) = first_trips.split_at(self.slots as usize);
        for (index, trip) in (0..).zip(stored) {
            let b = &mut before(ir, for_op);
            let slot = number(b, index)?;
            streams.iter().try_for_each(|stream| stream.store(b, stream.tile(b, trip), slot))?;
        }

        // The oldest tile in registers goes to the slot that this trip has read, and only then is the newest loaded.
        let slot = slot_counter(ir, prefetch, 0, self.slots)?;
        let mut queues = Vec::new();
        for stream in &streams {
            let queue: Vec<_> = waiting.iter().map(|trip| prefetch.carry(ir, stream.tile(ir, trip))).collect();
            if let Some(&(oldest, _)) = queue.first() {
                stream.store(&mut before(ir, end), oldest, slot)?;
            }
            queues.push(queue);
        }
        let ahead = prefetch.in_loop(ir, state, self.distance, waiting.first().map(|_| end))?;
        for (stream, queue) in streams.iter().zip(queues) {
            let mut tile = stream.tile(ir, &ahead);
            if queue.is_empty() {
                stream.store(&mut before(ir, end), tile, slot)?;
            }
            for (older, next_input) in queue.into_iter().rev() {
                links::set_input(ir, next_input, std::mem::replace(&mut tile, older));
            }
            fetches.first.push(stream.load_in(ir, &first_trips[0]));
            fetches.ahead.push(stream.load_in(ir, &ahead));
        }

        let next_slot = slot_counter(ir, prefetch, 1, self.slots)?;
        for stream in &streams {
            let operand = if self.reads_early {
                let b = &mut before(ir, for_op);
                let first = number(b, 0).and_then(|slot| stream.read(b, slot))?;
                let next = stream.read(&mut before(ir, end), next_slot)?;
                let (operand, next_input) = prefetch.carry(ir, first);
                links::set_input(ir, next_input, next);
                operand
            } else {
                stream.read(&mut before(ir, stream.feed.conversion), slot)?
            };
            stream.finish(ir, operand, *for_op, fetches)?;
        }
        Ok(())
    }

    fn stream(&self, b: &mut Builder<'_>, feed: Feed) -> Result<Stream> {
        let (tile, operand) = (feed.conversion.src(b), result(b, feed.conversion));
        let (writer, reader) = (Distributed::of_type(b, tile.ty(b))?, Distributed::of_type(b, operand.ty(b))?);
        let layout = Shared::between(self.arch.banks(), &writer, &reader, bytes(b, element(b, tile)))?;
        Stream::new(b, feed, &layout, self.slots)
    }
}

/// The axis of the operand along which a lane can copy the most, and how many bytes that is.
fn widest_axis(ir: &Ir, axes: &Axes, feed: &Feed) -> (usize, u32) {
    let size = bytes(ir, feed.load.element(ir));
    let rank = shape(ir, feed.load.addresses()).len();
    let widths = (0..rank).map(|axis| (axis, size * feed.load.width(ir, axes, feed.loaded_axis(ir, axis))));
    widths.max_by_key(|&(_, bytes)| bytes).unwrap_or((0, size))
}

/// Whether the tile can go straight to shared memory, with the GPU's widest copies.
pub fn can_be_copied(ir: &Ir, axes: &Axes, feed: &Feed, arch: Arch) -> bool {
    let Some(&lane_bytes) = arch.copy_bytes().first() else { return false };
    let load = feed.load;
    let size = bytes(ir, load.element(ir));
    load.offsets.is_none()
        && load.other.is_none_or(|other| is_zero(ir, other))
        && size <= lane_bytes
        && widest_axis(ir, axes, feed).1 >= lane_bytes
        && count(ir, load.addresses()) * i64::from(size) >= i64::from(lane_bytes * arch.warp_size())
}

/// Tiles that go straight from global to shared memory.
pub struct Copies {
    pub arch: Arch,
    /// By how many trips the copies run ahead. There is one more slot.
    pub distance: i64,
    /// Whether the copies start no earlier in a trip than the loads did, so that they see the same stores.
    pub follow_stores: bool,
    /// Whether the first tile passes through registers all the same, where it can wait for the buffer.
    pub loads_first_tile: bool,
}

impl Copies {
    pub fn build(
        &self,
        ir: &mut Ir,
        axes: &Axes,
        prefetch: &Prefetch,
        feeds: Vec<Feed>,
        fetches: &mut Fetches,
    ) -> Result<()> {
        let (for_op, slots) = (prefetch.for_op, self.distance + 1);
        let streams = feeds
            .into_iter()
            .map(|feed| self.stream(&mut before(ir, for_op), axes, feed))
            .collect::<Result<Vec<_>>>()?;
        let (first_trips, state) = prefetch.before_loop(ir, self.distance)?;
        for (index, trip) in (0..).zip(&first_trips) {
            let b = &mut before(ir, for_op);
            let slot = number(b, index)?;
            if index == 0 && self.loads_first_tile {
                streams.iter().try_for_each(|stream| stream.store(b, stream.tile(b, trip), slot))?;
                fetches.first.extend(streams.iter().map(|stream| stream.load_in(b, trip)));
            } else {
                copy_all(b, &streams, trip, slot)?;
            }
        }

        let start = prefetch.start(ir);
        let mut loads = for_op.children(ir).filter(|&op| streams.iter().any(|stream| stream.feed.load.op == op));
        let last_load = loads.next_back().filter(|_| self.follow_stores);
        drop(loads);
        let is_store = |op: Op| super::overlap::is_write(ir, op);
        let last_store = last_load
            .and_then(|load| for_op.children(ir).take_while(|&op| op != load).filter(|&op| is_store(op)).last());
        let spot = last_store.and_then(|store| store.next(ir)).unwrap_or(start);

        wait(&mut before(ir, start), self.distance - 1)?;
        let ahead = prefetch.in_loop(ir, state, self.distance, Some(spot))?;
        let (slot, later_slot) =
            (slot_counter(ir, prefetch, 0, slots)?, slot_counter(ir, prefetch, self.distance, slots)?);
        copy_all(&mut before(ir, spot), &streams, &ahead, later_slot)?;

        // Even the copies past the end of the loop write their slots.
        let last_wait = wait(&mut after(ir, for_op), 0)?;
        for stream in &streams {
            fetches.ahead.push(stream.load_in(ir, &ahead));
            let operand = stream.read(&mut before(ir, stream.feed.conversion), slot)?;
            stream.finish(ir, operand, last_wait, fetches)?;
        }
        Ok(())
    }

    fn stream(&self, b: &mut Builder<'_>, axes: &Axes, feed: Feed) -> Result<Stream> {
        let reader = Distributed::of_type(b, result(b, feed.conversion).ty(b))?;
        let chunk_bytes = self.arch.copy_bytes()[0] * self.arch.warp_size();
        let (axis, _) = widest_axis(b, axes, &feed);
        let layout = Shared::for_copy(self.arch.banks(), &reader, axis, bytes(b, feed.load.element(b)), chunk_bytes)?;
        Stream::new(b, feed, &layout, self.distance + 1)
    }
}

fn copy_all(b: &mut Builder<'_>, streams: &[Stream], fetched: &Mapping, slot: Value) -> Result<()> {
    let tokens = streams.iter().map(|stream| stream.copy(b, fetched, slot)).collect::<Result<Vec<_>>>()?;
    ttg::AsyncCommitGroupOp::builder(b, &tokens).build().map(drop)
}

fn wait(b: &mut Builder<'_>, groups_left: i64) -> Result<Op> {
    ttg::AsyncWaitOp::builder(b, &[], groups_left).build().map(Op::from)
}

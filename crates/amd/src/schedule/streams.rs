//! Operands of dots that reach them through a ring of tiles in shared memory. Tile `t` lies in the slot `t mod slots`.
//!
//! | Way | A trip of the loop |
//! |---|---|
//! | [`Stages`] | Loads a later tile, reads and multiplies this one, and then stores the later one in its place |
//! | [`Copies`] | Waits for this tile, starts to copy a later one into the slot of the last trip, and reads and multiplies |

use smalti_ir::{Attr, Builder, Ir, Mapping, Op, Result, Type, Value};
use smalti_std::{arith, scf};
use smalti_triton::layout::{Distributed, Shared};
use smalti_triton::{tt, ttg};

use super::overlap::is_write;
use super::prefetch::Prefetch;
use crate::Arch;
use crate::analysis::access::Access;
use crate::analysis::axes::Axes;
use crate::analysis::links;
use crate::barriers::local_barrier;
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

/// The ring of one load.
struct Stream {
    /// A tile has the shape of this operand.
    feed: Feed,
    /// Further operands that are read from the same tile, as it is or transposed.
    sharers: Vec<Feed>,
    layout: Shared,
    buffer: Value,
    slot_type: Type,
}

impl Stream {
    fn new(b: &mut Builder<'_>, mut sharers: Vec<Feed>, layout: Shared, slots: i64) -> Result<Self> {
        let feed = sharers.remove(0);
        let (shape, element) = (layout.extents.sizes(), element(b, feed.conversion.src(b)));
        let buffer_type = memory_type(b, &[&[slots], shape].concat(), element, &layout)?;
        let slot_type = memory_type(b, shape, element, &layout)?;
        let buffer = ttg::LocalAllocOp::builder(b, None).result_types(&[buffer_type]).value()?;
        Ok(Self { feed, sharers, layout, buffer, slot_type })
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
    fn copy(&self, b: &mut Builder<'_>, fetched: &Mapping, slot: Value, may_be_past_end: bool) -> Result<Value> {
        let load = Access::of(b, self.load_in(b, fetched)).unwrap_or(self.feed.load);
        let mask = if may_be_past_end { load.mask } else { self.feed.load.mask.map(|mask| fetched.value(mask)) };
        let mask = mask.map(|mask| self.transposed(b, mask)).transpose()?;
        let (pointers, slot) = (self.transposed(b, load.pointer)?, self.slot(b, slot)?);
        let policy = load.op.attr(b, "cachePolicy");
        let copy = ttg::AsyncCopyGlobalToLocalOp::builder(b, pointers, slot, mask, None);
        copy.with_raw(ttg::AsyncCopyGlobalToLocalOp::CACHE_POLICY, policy).value()
    }

    fn feeds(&self) -> impl Iterator<Item = &Feed> {
        std::iter::once(&self.feed).chain(&self.sharers)
    }

    fn read(&self, b: &mut Builder<'_>, feed: &Feed, slot: Value) -> Result<Value> {
        let (ty, mut tile) = (result(b, feed.conversion).ty(b), self.slot(b, slot)?);
        let order = relative_order(b, &self.feed, feed);
        if !order.is_sorted() {
            let layout = self.layout.transposed(&order);
            let view = memory_type(b, layout.extents.sizes(), ty.element(b), &layout)?;
            tile = ttg::MemdescTransOp::builder(b, tile, &order).result_types(&[view]).value()?;
        }
        ttg::LocalLoadOp::builder(b, tile, None).result_types(&[ty]).value()
    }

    /// Has each operand read from `slot` where it was converted.
    fn read_in_place(&self, ir: &mut Ir, slot: Value) -> Result<()> {
        for feed in self.feeds() {
            let operand = self.read(&mut before(ir, feed.conversion), feed, slot)?;
            ir.replace(feed.conversion, &[operand])?;
        }
        Ok(())
    }

    fn free_behind(&self, ir: &mut Ir, last: Op) -> Result<()> {
        ttg::local_dealloc(&mut after(ir, last), self.buffer).map(drop)
    }
}

fn memory_type(ir: &Ir, shape: &[i64], element: Type, layout: &Shared) -> Result<Type> {
    let space: Attr = ttg::SharedMemoryAttr::new(ir)?.into();
    ttg::MemDescType::new(ir, shape, element, layout.to_attr(ir), space, true, shape).map(Type::from)
}

/// The transposition that turns the operand `from` into `to`, which has the same load.
fn relative_order(ir: &Ir, from: &Feed, to: &Feed) -> Vec<i64> {
    let rank = shape(ir, from.load.addresses()).len();
    let in_from = |axis: usize| (0..rank).position(|own| from.loaded_axis(ir, own) == to.loaded_axis(ir, axis));
    (0..rank).map(|axis| in_from(axis).unwrap_or(axis) as i64).collect()
}

/// `feeds` in groups that come from one load and `can_share` a tile with the first.
fn grouped(feeds: Vec<Feed>, can_share: impl Fn(&Feed, &Feed) -> bool) -> Vec<Vec<Feed>> {
    let mut groups: Vec<Vec<Feed>> = Vec::new();
    for feed in feeds {
        match groups.iter_mut().find(|group| group[0].load.op == feed.load.op && can_share(&group[0], &feed)) {
            Some(group) => group.push(feed),
            None => groups.push(vec![feed]),
        }
    }
    groups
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
        let is_same_operand = |a: &Feed, b: &Feed| {
            result(ir, a.conversion).ty(ir) == result(ir, b.conversion).ty(ir) && relative_order(ir, a, b).is_sorted()
        };
        let groups = grouped(feeds, is_same_operand).into_iter();
        let streams = groups.map(|feeds| self.stream(&mut before(ir, for_op), feeds)).collect::<Result<Vec<_>>>()?;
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
        let (ahead, _) = prefetch.in_loop(ir, state, self.distance, waiting.first().map(|_| end))?;
        for (stream, queue) in streams.iter().zip(queues) {
            let mut tile = stream.tile(ir, &ahead);
            if queue.is_empty() {
                stream.store(&mut before(ir, end), tile, slot)?;
            }
            for (older, next_input) in queue.into_iter().rev() {
                links::set_input(ir, next_input, std::mem::replace(&mut tile, older));
            }
            fetches.replaced.push(stream.feed.load.op);
            fetches.first.push(stream.load_in(ir, &first_trips[0]));
            fetches.ahead.push(stream.load_in(ir, &ahead));
        }

        let next_slot = slot_counter(ir, prefetch, 1, self.slots)?;
        for stream in &streams {
            stream.free_behind(ir, *for_op)?;
            if !self.reads_early {
                stream.read_in_place(ir, slot)?;
                continue;
            }
            let b = &mut before(ir, for_op);
            let first = number(b, 0).and_then(|slot| stream.read(b, &stream.feed, slot))?;
            let next = stream.read(&mut before(ir, end), &stream.feed, next_slot)?;
            let (operand, next_input) = prefetch.carry(ir, first);
            links::set_input(ir, next_input, next);
            stream.feeds().try_for_each(|feed| ir.replace(feed.conversion, &[operand]))?;
        }
        Ok(())
    }

    fn stream(&self, b: &mut Builder<'_>, feeds: Vec<Feed>) -> Result<Stream> {
        let (tile, operand) = (feeds[0].conversion.src(b), result(b, feeds[0].conversion));
        let (writer, reader) = (Distributed::of_type(b, tile.ty(b))?, Distributed::of_type(b, operand.ty(b))?);
        let layout = Shared::between(self.arch.banks(), &writer, &reader, bytes(b, element(b, tile)))?;
        Stream::new(b, feeds, layout, self.slots)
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
        let groups = grouped(feeds, |_, _| true).into_iter();
        let streams =
            groups.map(|feeds| self.stream(&mut before(ir, for_op), axes, feeds)).collect::<Result<Vec<_>>>()?;
        let (first_trips, state) = prefetch.before_loop(ir, self.distance)?;
        for (index, trip) in (0..).zip(&first_trips) {
            let b = &mut before(ir, for_op);
            let slot = number(b, index)?;
            if index == 0 && self.loads_first_tile {
                streams.iter().try_for_each(|stream| stream.store(b, stream.tile(b, trip), slot))?;
                fetches.first.extend(streams.iter().map(|stream| stream.load_in(b, trip)));
            } else {
                copy_all(b, &streams, trip, slot, true)?;
            }
        }

        let start = prefetch.start(ir);
        let spot = self.last_store_before_loads(ir, for_op, &streams).and_then(|store| store.next(ir)).unwrap_or(start);
        let (ahead, happens) = prefetch.in_loop(ir, state, self.distance, Some(spot))?;
        let slot = slot_counter(ir, prefetch, 0, slots)?;
        let later_slot = slot_counter(ir, prefetch, self.distance, slots)?;
        scf::when(&mut before(ir, spot), happens, |b| copy_all(b, &streams, &ahead, later_slot, false))?;

        // Once no more copies start, fewer than usual are newer than this trip's.
        let behind_condition = happens.defining_op(ir).and_then(|op| op.next(ir)).unwrap_or(start);
        let b = &mut before(ir, behind_condition);
        wait(b, self.distance - 1)?;
        if self.distance > 1 {
            let always = arith::constant_of(b, true, Type::I1)?;
            let is_draining = arith::xori(b, happens, always)?;
            scf::when(b, is_draining, |b| wait(b, 0).map(drop))?;
        }
        local_barrier(b)?;

        // A loop of no trips has started copies all the same.
        let last_wait = wait(&mut after(ir, for_op), 0)?;
        for stream in &streams {
            fetches.replaced.push(stream.feed.load.op);
            fetches.ahead.push(stream.load_in(ir, &ahead));
            stream.read_in_place(ir, slot)?;
            stream.free_behind(ir, last_wait)?;
        }
        Ok(())
    }

    /// The copies start no earlier than this, so that they see the stores that the loads did.
    fn last_store_before_loads(&self, ir: &Ir, for_op: scf::ForOp, streams: &[Stream]) -> Option<Op> {
        let from_last_load = for_op.children(ir).rev().skip_while(|&op| streams.iter().all(|it| it.feed.load.op != op));
        from_last_load.into_iter().find(|&op| is_write(ir, op))
    }

    fn stream(&self, b: &mut Builder<'_>, axes: &Axes, feeds: Vec<Feed>) -> Result<Stream> {
        let reader = |feed: &Feed| {
            let own = Distributed::of_type(b, result(b, feed.conversion).ty(b))?;
            Ok(own.transposed(&relative_order(b, feed, &feeds[0])))
        };
        let readers = feeds.iter().map(reader).collect::<Result<Vec<_>>>()?;
        let chunk_bytes = self.arch.copy_bytes()[0] * self.arch.warp_size();
        let (axis, _) = widest_axis(b, axes, &feeds[0]);
        let layout =
            Shared::for_copy(self.arch.banks(), &readers, axis, bytes(b, feeds[0].load.element(b)), chunk_bytes)?;
        Stream::new(b, feeds, layout, self.distance + 1)
    }
}

fn copy_all(
    b: &mut Builder<'_>,
    streams: &[Stream],
    fetched: &Mapping,
    slot: Value,
    may_be_past_end: bool,
) -> Result<()> {
    let tokens =
        streams.iter().map(|stream| stream.copy(b, fetched, slot, may_be_past_end)).collect::<Result<Vec<_>>>()?;
    ttg::AsyncCommitGroupOp::builder(b, &tokens).build().map(drop)
}

fn wait(b: &mut Builder<'_>, groups_left: i64) -> Result<Op> {
    ttg::AsyncWaitOp::builder(b, &[], groups_left).build().map(Op::from)
}

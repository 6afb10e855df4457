//! Loading the tiles of later trips while a loop multiplies those of this one.
//!
//! Tile `t` lies in slot `t mod slots` of a buffer in shared memory. Loads past the end of the loop are masked off,
//! so the loop needs no copy of its last trips.

use std::collections::VecDeque;

use smalti_ir::{Attr, Builder, Ir, Mapping, Op, Place, Result, Type, Value, ensure};
use smalti_std::{arith, scf};
use smalti_triton::layout::{Distributed, Shared};
use smalti_triton::{tt, ttg};

use super::overlap;
use super::prefetch::{Prefetch, Trip};
use crate::analysis::access::Access;
use crate::analysis::axes::Axes;
use crate::analysis::links;
use crate::analysis::ranges::Ranges;
use crate::layouts::Feed;
use crate::prepare::prune;
use crate::tensors::{self, after, all, before, bytes, element, result};

/// The attribute by which a loop asks for its own number of stages.
pub const STAGES: &str = "tt.num_stages";
const MOST_STAGES: i64 = 16;

#[derive(Clone, Copy)]
pub struct PipelineOptions {
    /// One more than the number of trips by which loads run ahead.
    pub stages: i64,
    /// A limit on `stages`, and on what loops ask for.
    pub most_stages: i64,
    /// For how many of those trips a tile stays in registers before it goes to shared memory.
    pub global_prefetch: i64,
    /// Whether operands leave shared memory one trip early.
    pub local_prefetch: bool,
    /// Whether tiles go to shared memory without passing through registers.
    pub async_copy: bool,
}

/// The buffer of one operand.
struct Stream {
    feed: Feed,
    buffer: Value,
    slot_type: Type,
}

impl Stream {
    fn new(b: &mut Builder<'_>, feed: Feed, slots: i64, axes: Option<&Axes>) -> Result<Self> {
        let (tile, operand) = (feed.conversion.src(b), result(b, feed.conversion));
        let (writer, reader) = (Distributed::of_type(b, tile.ty(b))?, Distributed::of_type(b, operand.ty(b))?);
        let (shape, element) = (writer.extents.sizes(), element(b, tile));
        let layout = match axes {
            Some(axes) => {
                let facts = axes.of(b, feed.load.addresses());
                let loaded_axis =
                    |axis: usize| feed.transposes.iter().rev().fold(axis, |axis, trans| trans.order(b)[axis] as usize);
                let fastest = (0..shape.len()).max_by_key(|&axis| facts.along(loaded_axis(axis)).run).unwrap_or(0);
                Shared::unswizzled_for(&reader, fastest, bytes(b, element))?
            }
            None => Shared::between(&writer, &reader, bytes(b, element))?,
        };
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

    fn tile(&self, ir: &Ir, fetched: &Mapping) -> Value {
        fetched.value(result(ir, self.feed.load.op))
    }

    fn store(&self, b: &mut Builder<'_>, tile: Value, slot: Value) -> Result<()> {
        let (tile, slot) = (self.transposed(b, tile)?, self.slot(b, slot)?);
        ttg::local_store(b, tile, slot).map(drop)
    }

    /// Starts a copy of what the load `tile` would give.
    fn copy(&self, b: &mut Builder<'_>, tile: Value, slot: Value) -> Result<Value> {
        let load = tile.defining_op(b).and_then(|op| Access::of(b, op)).unwrap_or(self.feed.load);
        let [mask, other] =
            [load.mask, load.other].map(|value| value.map(|value| self.transposed(b, value)).transpose());
        let (pointers, slot) = (self.transposed(b, load.pointer)?, self.slot(b, slot)?);
        let policy = load.op.attr(b, "cachePolicy");
        let copy = ttg::AsyncCopyGlobalToLocalOp::builder(b, pointers, slot, mask?, other?);
        copy.with_raw(ttg::AsyncCopyGlobalToLocalOp::CACHE_POLICY, policy).value()
    }

    fn read(&self, b: &mut Builder<'_>, slot: Value) -> Result<Value> {
        let (ty, slot) = (result(b, self.feed.conversion).ty(b), self.slot(b, slot)?);
        ttg::LocalLoadOp::builder(b, slot, None).result_types(&[ty]).value()
    }
}

fn number(b: &mut Builder<'_>, value: i64) -> Result<Value> {
    arith::constant_of(b, value, Type::I32)
}

fn wait(b: &mut Builder<'_>, groups_left: i64) -> Result<()> {
    ttg::AsyncWaitOp::builder(b, &[], groups_left).build().map(drop)
}

struct Pipeline {
    for_op: scf::ForOp,
    end: Op,
    prefetch: Prefetch,
    streams: Vec<Stream>,
    /// By how many trips loads run ahead.
    distance: i64,
    slots: i64,
    is_async: bool,
    counts_from_zero_up: bool,
}

impl Pipeline {
    fn start(&self, ir: &Ir) -> Op {
        self.for_op.children(ir).next().unwrap_or(self.end)
    }

    /// Makes the loop carry a value that starts as `first`, and returns its name in the body with the way to set the next.
    fn carry(&self, ir: &mut Ir, first: Value) -> (Value, smalti_ir::Use) {
        let link = links::carry(ir, *self.for_op, first);
        (link.outputs[0], link.inputs[1])
    }

    /// The slot of the tile that is `first` trips ahead.
    fn slot_counter(&self, ir: &mut Ir, first: i64) -> Result<Value> {
        let first = number(&mut before(ir, self.for_op), first % self.slots)?;
        if self.slots == 1 {
            return Ok(first);
        }
        let (slot, next_input) = self.carry(ir, first);
        let b = &mut before(ir, self.end);
        let (zero, one, slots) = (number(b, 0)?, number(b, 1)?, number(b, self.slots)?);
        let next = arith::addi(b, slot, one)?;
        let wraps = arith::cmpi(b, arith::IntPredicate::Eq, next, slots)?;
        let next = arith::select(b, wraps, zero, next)?;
        links::set_input(ir, next_input, next);
        Ok(slot)
    }

    fn copy_all(&self, b: &mut Builder<'_>, fetched: &Mapping, slot: Value) -> Result<()> {
        let tokens = self
            .streams
            .iter()
            .map(|stream| stream.copy(b, stream.tile(b, fetched), slot))
            .collect::<Result<Vec<_>>>()?;
        ttg::AsyncCommitGroupOp::builder(b, &tokens).build().map(drop)
    }

    /// Loads the first tiles, and returns the state of the prefetch with the tiles that stay in registers.
    fn fill(&self, ir: &mut Ir) -> Result<(Vec<Value>, VecDeque<Vec<Value>>)> {
        let mut state: Vec<Value> = self.prefetch.carried.iter().filter_map(|link| link.sources(ir).next()).collect();
        let b = &mut before(ir, self.for_op);
        let (first, mut tiles) = (Trip::first(b, self.for_op)?, VecDeque::<Vec<Value>>::new());
        for index in 0..self.distance {
            let trip = first.later(b, self.for_op, index)?;
            let fetched = self.prefetch.run(b, trip, &mut state, |_, _| {})?;
            if self.is_async {
                number(b, index).and_then(|slot| self.copy_all(b, &fetched, slot))?;
            } else {
                tiles.push_back(self.streams.iter().map(|stream| stream.tile(b, &fetched)).collect());
            }
        }
        for index in 0..self.slots.min(tiles.len() as i64) {
            let slot = number(b, index)?;
            self.streams
                .iter()
                .zip(tiles.pop_front().unwrap_or_default())
                .try_for_each(|(stream, tile)| stream.store(b, tile, slot))?;
        }
        Ok((state, tiles))
    }

    /// Loads the tiles that are `distance` trips ahead, before the op `spot` or else where the loads stand.
    fn fetch_ahead(&self, ir: &mut Ir, state: Vec<Value>, spot: Option<Op>, slot: Value) -> Result<Mapping> {
        let (mut state, next_inputs): (Vec<_>, Vec<_>) = state.into_iter().map(|first| self.carry(ir, first)).unzip();
        let (start, counter) = (self.start(ir), self.for_op.induction_variable(ir));
        let b = &mut before(ir, start);
        let mut trip = Trip { counter, happens: None }.later(b, self.for_op, self.distance)?;
        if self.counts_from_zero_up {
            // Only past the end of the loop does this change anything, and LLVM then divides more cheaply.
            let ty = counter.ty(b);
            let no_sign = arith::constant_of(b, i64::MAX >> (64 - ty.bit_width(b).unwrap_or(64).clamp(1, 64)), ty)?;
            trip.counter = arith::andi(b, trip.counter, no_sign)?;
        }
        let place = |b: &mut Builder<'_>, op: Op| b.move_to(Place::Before(spot.unwrap_or(op)));
        let fetched = self.prefetch.run(b, trip, &mut state, place)?;
        if self.is_async {
            wait(b, self.distance - 1)?;
            self.copy_all(b, &fetched, slot)?;
        }
        next_inputs.into_iter().zip(state).for_each(|(input, next)| links::set_input(ir, input, next));
        Ok(fetched)
    }

    fn build(&self, ir: &mut Ir, reads_early: bool) -> Result<()> {
        let (state, queue) = self.fill(ir)?;
        let slot = self.slot_counter(ir, 0)?;
        let other_slot = self.slot_counter(ir, if self.is_async { self.distance } else { 1 })?;
        // The oldest tile in registers goes to the slot that this trip has read, and only then does the newest take its place.
        let queue: Vec<Vec<_>> =
            queue.iter().map(|tiles| tiles.iter().map(|&tile| self.carry(ir, tile)).collect()).collect();
        for (stream, &(tile, _)) in self.streams.iter().zip(queue.first().into_iter().flatten()) {
            stream.store(&mut before(ir, self.end), tile, slot)?;
        }
        let spot = if self.is_async { Some(self.start(ir)) } else { queue.first().map(|_| self.end) };
        let fetched = self.fetch_ahead(ir, state, spot, other_slot)?;
        for (index, stream) in self.streams.iter().enumerate().filter(|_| !self.is_async) {
            let mut tile = stream.tile(ir, &fetched);
            for &(older, next_input) in queue.iter().rev().map(|tiles| &tiles[index]) {
                links::set_input(ir, next_input, std::mem::replace(&mut tile, older));
            }
            if queue.is_empty() {
                stream.store(&mut before(ir, self.end), tile, slot)?;
            }
        }
        let mut operands = Vec::new();
        for stream in &self.streams {
            operands.push(if reads_early {
                let b = &mut before(ir, self.for_op);
                let first = number(b, 0).and_then(|slot| stream.read(b, slot))?;
                let (next, (operand, next_input)) =
                    (stream.read(&mut before(ir, self.end), other_slot)?, self.carry(ir, first));
                links::set_input(ir, next_input, next);
                operand
            } else {
                stream.read(&mut before(ir, stream.feed.conversion), slot)?
            });
        }
        let b = &mut after(ir, self.for_op);
        if self.is_async {
            wait(b, 0)?;
        }
        self.streams.iter().try_for_each(|stream| ttg::local_dealloc(b, stream.buffer).map(drop))?;
        self.streams
            .iter()
            .zip(operands)
            .try_for_each(|(stream, operand)| ir.replace(stream.feed.conversion, &[operand]))
    }
}

pub fn stream_pipeline(ir: &mut Ir, root: Op, options: PipelineOptions) -> Result<()> {
    ensure!(
        (0..=MOST_STAGES).contains(&options.stages),
        "the number of stages must be 0 to {MOST_STAGES}, not {}",
        options.stages
    );
    ensure!(options.global_prefetch >= 0, "the global prefetch cannot be negative");
    for for_op in all::<scf::ForOp>(ir, root) {
        let stages =
            tensors::int_attr(ir, *for_op, STAGES).unwrap_or(options.stages).min(options.most_stages).min(MOST_STAGES);
        let is_innermost = for_op.walk(ir).skip(1).all(|op| !matches!(op.name(ir), "scf.for" | "scf.while"));
        if stages > 1 && is_innermost {
            pipeline_loop(ir, root, for_op, PipelineOptions { stages, ..options })
                .map_err(|error| for_op.blame(ir, error))?;
        }
    }
    prune(ir, root)
}

fn pipeline_loop(ir: &mut Ir, root: Op, for_op: scf::ForOp, mut options: PipelineOptions) -> Result<()> {
    let mut feeds = Feed::inside(ir, *for_op);
    let writes = !feeds.is_empty() && overlap::writes_global_memory(ir, for_op);
    if writes {
        if !overlap::triton_pipelines(ir, for_op, options.stages) {
            return Ok(());
        }
        let axes = Axes::new(ir, root);
        feeds.retain(|feed| overlap::triton_prefetches(ir, &axes, feed.load));
        // Copies would start at the top of the loop, before its stores.
        options = PipelineOptions { stages: 2, async_copy: false, ..options };
    }
    let mut prefetch = Prefetch::new(for_op, !writes);
    let is_in_body = |op: Op| op.parent_op(ir) == Some(*for_op);
    let ways: Vec<Op> =
        feeds.iter().flat_map(|feed| feed.transposes.iter().map(|trans| **trans).chain([*feed.conversion])).collect();
    // A load that something else needs too would be made twice.
    let only_feeds = |op: Op| op.users(ir).all(|user| ways.contains(&user) && is_in_body(user));
    feeds.retain(|feed| {
        let is_private = only_feeds(feed.load.op) && feed.transposes.iter().all(|trans| only_feeds(**trans));
        is_in_body(feed.load.op) && is_private && prefetch.add(ir, feed.load.op)
    });
    let Some(end) = for_op.children(ir).next_back().filter(|_| !feeds.is_empty()) else { return Ok(()) };

    let (distance, is_async) =
        (options.stages - 1, options.async_copy && feeds.iter().all(|feed| feed.load.offsets.is_none()));
    let slots = if is_async { distance + 1 } else { (distance - options.global_prefetch).max(1) };
    let counts_from_zero_up =
        !for_op.unsigned_cmp(ir) && Ranges::new(ir, root).at(ir, for_op.lower_bound(ir), *for_op).low >= 0;
    let axes = is_async.then(|| Axes::new(ir, root));
    let b = &mut before(ir, for_op);
    let streams = feeds.into_iter().map(|feed| Stream::new(b, feed, slots, axes.as_ref())).collect::<Result<_>>()?;
    Pipeline { for_op, end, prefetch, streams, distance, slots, is_async, counts_from_zero_up }
        .build(ir, options.local_prefetch && !is_async)
}

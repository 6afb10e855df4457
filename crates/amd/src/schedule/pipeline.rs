//! Software pipelining: which loads of a loop run ahead, and how far.
//!
//! A load takes one of three ways. An operand of a dot is [copied](super::streams) straight to shared memory if the GPU
//! and its addresses allow, and else [staged](super::streams) there through registers. Any other load is
//! [held](super::held) in registers. Loads past the end of the loop are masked off, so no loop needs a copy of its last
//! trips.
//!
//! A loop that asks to be flattened keeps its inner loop, which is cheaper than one loop with branches. It gets what
//! flattening is for: the inner loop's first loads run one trip ahead, beside the end of the trip before.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Error, Ir, Op, Result, Value, ensure};
use smalti_std::scf;

use super::prefetch::Prefetch;
use super::streams::{self, Fetches};
use super::{held, overlap, pressure};
use crate::analysis::access::{Access, Kind};
use crate::analysis::axes::Axes;
use crate::analysis::ranges::Ranges;
use crate::layouts::Feed;
use crate::prepare::prune;
use crate::tensors::{all, count, int_attr, is_dot, is_inside, is_tensor, result, words_per_thread};
use crate::{Arch, lds};

/// The attributes of `tl.range`.
pub const STAGES: &str = "tt.num_stages";
const FLATTEN: &str = "tt.flatten";
const WARP_SPECIALIZE: &str = "tt.warp_specialize";

const MOST_STAGES: i64 = 16;
/// The registers of a thread that loads may be held in, if the loop asks for stages and if it does not.
const WORDS_IF_ASKED: u32 = 192;
const WORDS_UNASKED: u32 = 24;
/// Up to so many workgroups on a compute unit, one more is worth the barriers of a conversion in each iteration.
const FEW_WORKGROUPS: u32 = 4;

#[derive(Clone, Copy)]
pub struct PipelineOptions {
    pub arch: Arch,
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

/// A loop, and what is known about it before it changes.
struct Pipeliner<'a> {
    for_op: scf::ForOp,
    options: PipelineOptions,
    axes: &'a Axes,
    counts_from_zero_up: bool,
    /// Whether it writes global memory; see [`overlap`].
    writes: bool,
    asks_for_stages: bool,
}

/// Gives a warning for each hint of a loop that cannot be followed.
pub fn stream_pipeline(ir: &mut Ir, root: Op, options: PipelineOptions) -> Result<Vec<Error>> {
    let stages = options.stages;
    ensure!((0..=MOST_STAGES).contains(&stages), "the number of stages must be 0 to {MOST_STAGES}, not {stages}");
    ensure!(options.global_prefetch >= 0, "the global prefetch cannot be negative");
    let loops = all::<scf::ForOp>(ir, root);
    if loops.is_empty() {
        return Ok(Vec::new());
    }
    let (axes, ranges) = (Axes::new(ir, root), Ranges::new(ir, root));
    let pipeliner = |for_op: scf::ForOp| {
        let asked = int_attr(ir, *for_op, STAGES);
        let stages = asked.unwrap_or(stages).min(options.most_stages).min(MOST_STAGES);
        Pipeliner {
            for_op,
            options: PipelineOptions { stages, ..options },
            axes: &axes,
            counts_from_zero_up: !for_op.unsigned_cmp(ir) && ranges.at(ir, for_op.lower_bound(ir), *for_op).low >= 0,
            writes: overlap::is_write(ir, *for_op),
            asks_for_stages: asked.is_some(),
        }
    };
    let pipeliners: Vec<Pipeliner<'_>> = loops.into_iter().map(pipeliner).collect();

    let mut warnings = Vec::new();
    // For each loop: the loads that fill the pipelines of the loops in it.
    let mut first_loads: HashMap<Op, Vec<Op>> = HashMap::new();
    for pipeliner in pipeliners.iter().rev() {
        let for_op = *pipeliner.for_op;
        let mut refusals = Vec::new();
        let fetches = pipeliner.run(ir, &mut refusals).map_err(|error| for_op.blame(ir, error))?;
        if for_op.attr(ir, FLATTEN).is_some() {
            pipeliner.flatten(ir, &first_loads.remove(&for_op).unwrap_or_default(), &mut refusals)?;
        }
        if for_op.attr(ir, WARP_SPECIALIZE).is_some() {
            refusals.push("warp_specialize is not followed: all warps of an AMD GPU run the same code".to_owned());
        }
        first_loads.entry(for_op.parent_op(ir).unwrap_or(root)).or_default().extend(fetches.first);
        warnings.splice(0..0, refusals.into_iter().map(|refusal| for_op.note(ir, refusal)));
    }
    prune(ir, root).map(|()| warnings)
}

fn is_loop(ir: &Ir, op: Op) -> bool {
    matches!(op.name(ir), "scf.for" | "scf.while")
}

impl Pipeliner<'_> {
    fn prefetch(&self) -> Prefetch {
        Prefetch::new(self.for_op, !self.writes, self.counts_from_zero_up)
    }

    /// Adds to `refusals` why the loop does not get the stages that it asks for.
    fn run(&self, ir: &mut Ir, refusals: &mut Vec<String>) -> Result<Fetches> {
        let asked = int_attr(ir, *self.for_op, STAGES).unwrap_or(0);
        let mut refuse = |reason: &str| refusals.extend((asked > 1).then(|| format!("num_stages={asked} {reason}")));
        if self.options.stages <= 1 {
            return Ok(Fetches::default());
        }
        if self.for_op.walk(ir).skip(1).any(|op| is_loop(ir, op)) {
            refuse("is not followed: only an innermost loop is pipelined");
            return Ok(Fetches::default());
        }
        if !self.asks_for_stages && pressure::is_full(ir, self.for_op, self.options.arch) {
            return Ok(Fetches::default());
        }
        if self.writes && !overlap::triton_pipelines(ir, self.for_op, self.options.stages) {
            refuse("is not followed: this loop's loads might miss its stores");
            return Ok(Fetches::default());
        }

        let has_dots = self.for_op.walk(ir).any(|op| is_dot(ir, op));
        let is_limited = self.writes && (has_dots || overlap::has_indirect_loads(ir, self.for_op));
        let distance = if is_limited { 1 } else { self.options.stages - 1 };
        let distance = scf::trip_count(ir, self.for_op)
            .map_or(distance, |trips| distance.min(trips.min(MOST_STAGES as u64) as i64 - 1).max(1));
        let (fetches, spared_words) = self.stream_operands(ir, distance)?;
        let holds_any = match (self.asks_for_stages, has_dots && !self.writes) {
            (true, _) => self.hold_loads(ir, &fetches, if has_dots { 1 } else { distance }, WORDS_IF_ASKED)?,
            (false, true) => self.hold_loads(ir, &fetches, 1, WORDS_UNASKED + spared_words)?,
            (false, false) => false,
        };
        if !holds_any && fetches.replaced.is_empty() {
            refuse(
                "is not followed: no load can run ahead, as each depends on the loop's results or stores, or is too large",
            );
        } else if is_limited && asked > 2 {
            refuse("is followed only up to 2: further ahead, this loop's loads might miss its stores");
        } else if asked > MOST_STAGES {
            refuse(&format!("is followed only up to {MOST_STAGES}"));
        }
        Ok(fetches)
    }

    /// Passes the operands of dots through buffers in shared memory. Also gives the registers of an operand that had
    /// better wait in those.
    fn stream_operands(&self, ir: &mut Ir, distance: i64) -> Result<(Fetches, u32)> {
        let mut feeds = Feed::inside(ir, *self.for_op);
        let ways: Vec<Op> = feeds.iter().flat_map(Feed::ops).collect();
        let is_in_body = |op: Op| op.parent_op(ir) == Some(*self.for_op);
        // A load that something else needs too would be made twice.
        let only_feeds = |op: Op| op.users(ir).all(|user| ways.contains(&user) && is_in_body(user));
        feeds.retain(|feed| {
            let is_private = only_feeds(feed.load.op) && feed.transposes.iter().all(|trans| only_feeds(**trans));
            // A layout of shared memory cannot tell the rank of a single element.
            let is_tile = count(ir, feed.load.addresses()) > 1;
            is_in_body(feed.load.op) && is_private && is_tile && self.may_miss_stores(ir, feed.load)
        });

        let can_be_copied =
            |feed: &Feed| self.options.async_copy && streams::can_be_copied(ir, self.axes, feed, self.options.arch);
        let (mut copied, mut staged): (Vec<Feed>, Vec<Feed>) = feeds.into_iter().partition(can_be_copied);
        let mut spared_words = 0;
        if copied.is_empty() && distance == 1 && staged.len() > 1 && self.scratch_costs_a_workgroup(ir, &staged)? {
            // Without a buffer of its own, the tile shares memory with the scratch.
            spared_words = words_per_thread(ir, staged.remove(0).conversion.src(ir));
        }
        let (mut copying, mut staging) = (self.prefetch(), self.prefetch());
        copied.retain(|feed| copying.add(ir, feed.load.op));
        staged.retain(|feed| staging.add(ir, feed.load.op));

        let mut fetches = Fetches::default();
        if !copied.is_empty() {
            let is_flattened = self.for_op.parent_op(ir).is_some_and(|outer| outer.attr(ir, FLATTEN).is_some());
            let copies = streams::Copies { arch: self.options.arch, distance, loads_first_tile: is_flattened };
            copies.build(ir, self.axes, &copying, copied, &mut fetches)?;
        }
        if !staged.is_empty() {
            let PipelineOptions { arch, global_prefetch, local_prefetch, .. } = self.options;
            let slots = (distance - global_prefetch).max(1);
            streams::Stages { arch, distance, slots, reads_early: local_prefetch }.build(
                ir,
                &staging,
                staged,
                &mut fetches,
            )?;
        }
        Ok((fetches, spared_words))
    }

    /// Whether fewer workgroups fit with the scratch of the loop's other ops beside one buffer for each of `feeds`.
    fn scratch_costs_a_workgroup(&self, ir: &Ir, feeds: &[Feed]) -> Result<bool> {
        let tile_bytes = |feed: &Feed| {
            let tile = feed.conversion.src(ir);
            count(ir, tile) as u64 * u64::from(lds::stored_bytes(ir, tile))
        };
        let buffers: u64 = feeds.iter().map(tile_bytes).sum();
        let mut scratch = 0;
        for op in self.for_op.walk(ir).filter(|&op| feeds.iter().all(|feed| *feed.conversion != op)) {
            scratch = scratch.max(lds::own_bytes(ir, op)?);
        }
        let workgroups = |bytes: u64| self.options.arch.workgroups_by_lds(bytes.try_into().unwrap_or(u32::MAX));
        let without_first = buffers - tile_bytes(&feeds[0]) + scratch.max(tile_bytes(&feeds[0]));
        Ok(workgroups(buffers + scratch) < workgroups(without_first).min(FEW_WORKGROUPS))
    }

    /// Whether `load` may run ahead of the stores that the loop has.
    fn may_miss_stores(&self, ir: &Ir, load: Access) -> bool {
        !self.writes || overlap::triton_prefetches(ir, self.axes, load)
    }

    /// Runs the loads ahead that feed no buffer, from the smallest, as far as they fit into `words`. Tells whether any do.
    fn hold_loads(&self, ir: &mut Ir, fetches: &Fetches, distance: i64, mut words: u32) -> Result<bool> {
        let is_streamed = |op: Op| fetches.replaced.contains(&op) || fetches.ahead.contains(&op);
        let accesses = self.for_op.children(ir).filter(|&op| !is_streamed(op)).filter_map(|op| Access::of(ir, op));
        let is_candidate = |load: &Access| {
            load.kind == Kind::Load
                && is_tensor(ir, result(ir, load.op))
                && self.may_miss_stores(ir, *load)
                && is_needed(ir, result(ir, load.op), self.for_op, &fetches.replaced)
        };
        let mut loads: Vec<Op> = accesses.filter(is_candidate).map(|load| load.op).collect();
        let cost = |load: Op| words_per_thread(ir, result(ir, load)) * distance as u32;
        loads.sort_by_key(|&load| cost(load));

        let mut prefetch = self.prefetch();
        loads.retain(|&load| {
            let is_held = cost(load) <= words && prefetch.add(ir, load);
            words -= if is_held { cost(load) } else { 0 };
            is_held
        });
        // A register cannot be handed on while its load is under way, so a longer queue moves up before its next load.
        let spot = (distance > 1).then(|| prefetch.end(ir));
        held::hold(ir, &prefetch, &loads, distance, spot).map(|()| !loads.is_empty())
    }

    /// Starts the `first_loads` of an inner loop as soon as that has ended in the trip before.
    fn flatten(&self, ir: &mut Ir, first_loads: &[Op], refusals: &mut Vec<String>) -> Result<()> {
        let mut prefetch = self.prefetch();
        let loads: Vec<Op> = first_loads.iter().copied().filter(|&load| prefetch.add(ir, load)).collect();
        let inner: Vec<Op> = self.for_op.children(ir).filter(|&op| is_loop(ir, op)).collect();
        match inner[..] {
            [only] if !loads.is_empty() => return held::hold(ir, &prefetch, &loads, 1, only.next(ir)),
            [_] => refusals
                .push("flatten is not followed: no load of the inner loop can run a trip of this one ahead".to_owned()),
            _ => {
                refusals.push("flatten is not followed: it needs exactly one loop directly inside this one".to_owned())
            }
        }
        Ok(())
    }
}

/// Whether anything but the `replaced` loads depends on `value`.
fn is_needed(ir: &Ir, value: Value, for_op: scf::ForOp, replaced: &[Op]) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        for user in value.users(ir).filter(|user| !replaced.contains(user) && seen.insert(*user)) {
            let only_computes = smalti_ir::effects::is_effect_free(ir, user) && !user.results(ir).is_empty();
            if !only_computes || !user.results(ir).iter().all(|&result| is_inside(ir, result, *for_op)) {
                return true;
            }
            pending.extend(user.results(ir));
        }
    }
    false
}

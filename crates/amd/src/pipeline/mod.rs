//! Software pipelining: running the loads of a loop some iterations ahead of their uses.
//!
//! ```text
//!                                          next = load(0)                         the prologue
//! for i in 0..n { use(load(i)) }    =>     for i in 0..n {
//!                                            now = next
//!                                            next = load(i + 1) if i + 1 < n
//!                                            use(now)
//!                                          }
//! ```
//!
//! The *distance* is the number of iterations by which loads run ahead, one less than the stages. Loads past the end of
//! the loop are masked off, so there is no epilogue. A [`Slice`] of the body computes the addresses for the later
//! iteration. This file decides which loads run ahead, how far, and where their results wait:
//!
//! | Load | Waits in |
//! |---|---|
//! | An operand of a dot, if the GPU and its addresses allow | Shared memory, to which it is [`copied`] directly |
//! | Any other operand of a dot | Shared memory, after it is [`staged`] in registers |
//! | Any other | [`registers`] |
//!
//! Every use gets the value that it got before, because a load runs ahead only if the loop does not write through the
//! kernel argument that its address comes from. Two arguments may still be the same memory. There a load runs ahead only
//! as far as it would in Triton, so that a kernel which is right with Triton stays right; [`overlap`] has those rules.
//!
//! A loop that asks to be flattened keeps its inner loop, which is cheaper than one loop with branches. It gets what
//! flattening is for: the loads of the inner loop's prologue run one iteration of the outer loop ahead.

mod copied;
mod iteration;
mod overlap;
mod pressure;
mod registers;
mod ring;
mod slice;
mod staged;

use copied::CopiedTiles;
use hashbrown::{HashMap, HashSet};
use slice::Slice;
use smalti_ir::{Error, Ir, Op, Result, Value, effects, ensure};
use smalti_std::scf;
use staged::StagedTiles;

use crate::analysis::access::{Access, AccessKind, has_write};
use crate::analysis::alignment::Alignment;
use crate::analysis::ranges::Ranges;
use crate::kind::Kind;
use crate::layouts::Feed;
use crate::prepare::prune;
use crate::tensors::{all, count, int_attr, is_dot, is_inside, is_tensor, result, total_bytes, words_per_thread};
use crate::{Arch, lds};

/// The attributes of `tl.range`.
pub const STAGES: &str = "tt.num_stages";
const FLATTEN: &str = "tt.flatten";
const WARP_SPECIALIZE: &str = "tt.warp_specialize";

pub const MOST_STAGES: i64 = 16;
/// The 32-bit registers of a thread, or *words*, that loads may wait in, if the loop asks for stages and if it does not.
const WORDS_IF_REQUESTED: u32 = 192;
const WORDS_BY_DEFAULT: u32 = 24;
/// Up to so many workgroups on a compute unit, one more is worth the barriers of a conversion in each iteration.
const FEW_WORKGROUPS: u32 = 4;

#[derive(Clone, Copy)]
pub struct PipelineOptions {
    pub arch: Arch,
    /// The stages of a loop that does not ask for its own.
    pub stages: i64,
    /// A limit on `stages`, and on what loops ask for.
    pub most_stages: i64,
    /// For how many iterations a tile stays in registers before it goes to shared memory.
    pub global_prefetch: i64,
    /// Whether operands leave shared memory one iteration early.
    pub local_prefetch: bool,
    /// Whether tiles go to shared memory without passing through registers.
    pub async_copy: bool,
}

/// Gives a warning for each hint of a loop that cannot be followed.
pub fn pipeline_loops(ir: &mut Ir, root: Op, options: PipelineOptions) -> Result<Vec<Error>> {
    let stages = options.stages;
    ensure!((0..=MOST_STAGES).contains(&stages), "the number of stages must be 0 to {MOST_STAGES}, not {stages}");
    ensure!(options.global_prefetch >= 0, "the global prefetch cannot be negative");
    let loops = all::<scf::ForOp>(ir, root);
    if loops.is_empty() {
        return Ok(Vec::new());
    }
    let alignment = Alignment::of_addresses(ir, root);
    let ranges = Ranges::new(ir, root);
    let pipeliners: Vec<Pipeliner<'_>> =
        loops.into_iter().map(|for_op| Pipeliner::new(ir, for_op, options, &alignment, &ranges)).collect();

    let mut warnings = Vec::new();
    // For each op, the loads in the prologues of the loops directly in it. Inner loops come first.
    let mut prologue_loads: HashMap<Op, Vec<Op>> = HashMap::new();
    for mut pipeliner in pipeliners.into_iter().rev() {
        let for_op = *pipeliner.for_op;
        pipeliner.run(ir).map_err(|error| for_op.blame(ir, error))?;
        if for_op.attr(ir, FLATTEN).is_some() {
            pipeliner.flatten(ir, prologue_loads.remove(&for_op).unwrap_or_default())?;
        }
        if for_op.attr(ir, WARP_SPECIALIZE).is_some() {
            pipeliner.warn("warp_specialize is not followed: all warps of an AMD GPU run the same code");
        }
        prologue_loads.entry(for_op.parent_op(ir).unwrap_or(root)).or_default().extend(pipeliner.tiles.in_prologue);
        warnings.splice(0..0, pipeliner.warnings.into_iter().map(|warning| for_op.note(ir, warning)));
    }
    prune(ir, root)?;
    Ok(warnings)
}

/// The loads of the tiles that wait in shared memory.
#[derive(Default)]
struct TileLoads {
    /// Those of the loop as it was, which nothing needs any more.
    replaced: Vec<Op>,
    /// Those that bring the tiles of the first iteration to registers.
    in_prologue: Vec<Op>,
    /// Those in the loop for a later iteration.
    ahead: Vec<Op>,
}

/// A loop, and what is known about it before any loop changes.
struct Pipeliner<'a> {
    for_op: scf::ForOp,
    options: PipelineOptions,
    alignment: &'a Alignment,
    /// The stages that the loop itself asks for, and those that it may have.
    requested_stages: Option<i64>,
    stages: i64,
    has_non_negative_counter: bool,
    /// Whether it writes global memory; see [`overlap`].
    writes: bool,
    tiles: TileLoads,
    warnings: Vec<String>,
}

impl<'a> Pipeliner<'a> {
    fn new(ir: &Ir, for_op: scf::ForOp, options: PipelineOptions, alignment: &'a Alignment, ranges: &Ranges) -> Self {
        let requested_stages = int_attr(ir, *for_op, STAGES);
        let starts_non_negative = ranges.at(ir, for_op.lower_bound(ir), *for_op).low >= 0;
        Self {
            for_op,
            options,
            alignment,
            requested_stages,
            stages: requested_stages.unwrap_or(options.stages).min(options.most_stages).min(MOST_STAGES),
            has_non_negative_counter: starts_non_negative && !for_op.unsigned_cmp(ir),
            writes: has_write(ir, *for_op),
            tiles: TileLoads::default(),
            warnings: Vec::new(),
        }
    }

    fn warn(&mut self, warning: &str) {
        self.warnings.push(warning.to_owned());
    }

    /// If the loop asks for several stages, says why it does not get them.
    fn warn_about_stages(&mut self, reason: &str) {
        if let Some(stages @ 2..) = self.requested_stages {
            self.warn(&format!("num_stages={stages} {reason}"));
        }
    }

    fn empty_slice(&self, ir: &Ir) -> Slice {
        let mut slice = Slice::new(ir, self.for_op);
        slice.takes_indirect_loads = !self.writes;
        slice.has_non_negative_counter = self.has_non_negative_counter;
        slice
    }

    fn run(&mut self, ir: &mut Ir) -> Result<()> {
        if !self.should_pipeline(ir) {
            return Ok(());
        }
        let has_dots = self.for_op.walk(ir).any(|op| is_dot(ir, op));
        let is_limited_by_stores = self.writes && (has_dots || overlap::has_indirect_loads(ir, self.for_op));
        let mut distance = if is_limited_by_stores { 1 } else { self.stages - 1 };
        if let Some(iterations) = scf::trip_count(ir, self.for_op) {
            // Nothing lies further ahead than the last iteration.
            distance = distance.min(iterations.min(MOST_STAGES as u64) as i64 - 1).max(1);
        }

        let extra_words = self.prefetch_to_lds(ir, distance)?;
        // Without a request, other loads run ahead only beside a dot, whose time hides theirs.
        let words = match self.requested_stages {
            Some(_) => Some(WORDS_IF_REQUESTED),
            None if has_dots && !self.writes => Some(WORDS_BY_DEFAULT + extra_words),
            None => None,
        };
        let mut has_prefetched = !self.tiles.replaced.is_empty();
        if let Some(words) = words {
            // Beside dots, registers are too scarce for more than one iteration.
            has_prefetched |= self.prefetch_to_registers(ir, if has_dots { 1 } else { distance }, words)?;
        }

        let requested_stages = self.requested_stages.unwrap_or(0);
        if !has_prefetched {
            self.warn_about_stages(
                "is not followed: no load can run ahead, as each depends on the loop's results or stores, or is too large",
            );
        } else if is_limited_by_stores && requested_stages > 2 {
            self.warn_about_stages("is followed only up to 2: further ahead, this loop's loads might miss its stores");
        } else if requested_stages > MOST_STAGES {
            self.warn_about_stages(&format!("is followed only up to {MOST_STAGES}"));
        }
        Ok(())
    }

    fn should_pipeline(&mut self, ir: &Ir) -> bool {
        if self.stages <= 1 {
            return false;
        }
        if self.for_op.walk(ir).skip(1).any(|op| Kind::of(ir, op).is_loop()) {
            self.warn_about_stages("is not followed: only an innermost loop is pipelined");
            return false;
        }
        if self.requested_stages.is_none() && pressure::is_full(ir, self.for_op, self.options.arch) {
            return false;
        }
        if self.writes && !overlap::triton_pipelines(ir, self.for_op, self.stages) {
            self.warn_about_stages("is not followed: this loop's loads might miss its stores");
            return false;
        }
        true
    }

    /// Whether `load` may run ahead of the stores that the loop has.
    fn may_pass_stores(&self, ir: &Ir, load: Access) -> bool {
        !self.writes || overlap::triton_prefetches(ir, self.alignment, load)
    }

    /// The operands of dots whose loads could give way to reads of shared memory.
    fn replaceable_feeds(&self, ir: &Ir) -> Vec<Feed> {
        let mut feeds = Feed::inside(ir, *self.for_op);
        let feed_ops: HashSet<Op> = feeds.iter().flat_map(Feed::ops).collect();
        let is_in_body = |op: Op| op.parent_op(ir) == Some(*self.for_op);
        let only_feeds = |op: Op| op.users(ir).all(|user| feed_ops.contains(&user) && is_in_body(user));
        feeds.retain(|feed| {
            // A load that something else needs too would be made twice.
            let is_private = only_feeds(feed.load.op) && feed.transposes.iter().all(|trans| only_feeds(**trans));
            // A layout of shared memory cannot tell the rank of a single element.
            let is_tile = count(ir, feed.load.addresses()) > 1;
            is_in_body(feed.load.op) && is_private && is_tile && self.may_pass_stores(ir, feed.load)
        });
        feeds
    }

    /// Passes the operands of dots through shared memory. If one had better wait in registers, gives the words that it
    /// needs there, and else zero.
    fn prefetch_to_lds(&mut self, ir: &mut Ir, distance: i64) -> Result<u32> {
        let PipelineOptions { arch, global_prefetch, local_prefetch, async_copy, .. } = self.options;
        let can_be_copied = |feed: &Feed| async_copy && copied::can_be_copied(ir, self.alignment, feed, arch);
        let (mut copied, mut staged): (Vec<Feed>, Vec<Feed>) =
            self.replaceable_feeds(ir).into_iter().partition(can_be_copied);
        let mut extra_words = 0;
        if copied.is_empty() && distance == 1 && staged.len() > 1 && self.first_buffer_costs_a_workgroup(ir, &staged)? {
            let unbuffered = staged.remove(0);
            extra_words = words_per_thread(ir, unbuffered.conversion.src(ir));
        }

        let mut copied_slice = self.empty_slice(ir);
        let mut staged_slice = self.empty_slice(ir);
        copied.retain(|feed| copied_slice.add(ir, feed.load.op));
        staged.retain(|feed| staged_slice.add(ir, feed.load.op));
        if !copied.is_empty() {
            // Flattening can move a load to before the end of the last inner loop, but not a copy into its buffer.
            let loads_first_tile = self.for_op.parent_op(ir).is_some_and(|outer| outer.attr(ir, FLATTEN).is_some());
            let tiles = CopiedTiles { arch, alignment: self.alignment, distance, loads_first_tile };
            tiles.build(ir, &copied_slice, copied, &mut self.tiles)?;
        }
        if !staged.is_empty() {
            let slots = (distance - global_prefetch).max(1);
            let tiles = StagedTiles { arch, distance, slots, reads_early: local_prefetch };
            tiles.build(ir, &staged_slice, staged, &mut self.tiles)?;
        }
        Ok(extra_words)
    }

    /// Whether more workgroups fit if the first of `feeds` gets no buffer. Its conversion then shares memory with the
    /// scratch of the loop's other ops.
    fn first_buffer_costs_a_workgroup(&self, ir: &Ir, feeds: &[Feed]) -> Result<bool> {
        let tile_bytes = |feed: &Feed| total_bytes(ir, feed.conversion.src(ir)) as u64;
        let first = tile_bytes(&feeds[0]);
        let others: u64 = feeds[1..].iter().map(tile_bytes).sum();
        let mut scratch = 0;
        for op in self.for_op.walk(ir).filter(|&op| feeds.iter().all(|feed| *feed.conversion != op)) {
            scratch = scratch.max(lds::own_bytes(ir, op)?);
        }
        let workgroups = |bytes: u64| self.options.arch.workgroups_by_lds(bytes.try_into().unwrap_or(u32::MAX));
        let with_buffer = workgroups(others + first + scratch);
        let without_buffer = workgroups(others + first.max(scratch));
        Ok(with_buffer < without_buffer.min(FEW_WORKGROUPS))
    }

    /// Runs the other loads ahead, from the smallest, as far as they fit into `words`. Tells whether any do.
    fn prefetch_to_registers(&self, ir: &mut Ir, distance: i64, mut words: u32) -> Result<bool> {
        let is_candidate = |&op: &Op| {
            let Some(load) = Access::of(ir, op).filter(|access| access.kind == AccessKind::Load) else { return false };
            let is_of_tile = self.tiles.replaced.contains(&op) || self.tiles.ahead.contains(&op);
            let loaded = result(ir, op);
            !is_of_tile && is_tensor(ir, loaded) && self.may_pass_stores(ir, load) && self.is_still_needed(ir, loaded)
        };
        let mut candidates: Vec<Op> = self.for_op.children(ir).filter(is_candidate).collect();
        let cost = |load: Op| words_per_thread(ir, result(ir, load)) * distance as u32;
        candidates.sort_by_key(|&load| cost(load));

        let mut slice = self.empty_slice(ir);
        let mut loads = Vec::new();
        for load in candidates {
            if cost(load) <= words && slice.add(ir, load) {
                words -= cost(load);
                loads.push(load);
            }
        }
        if loads.is_empty() {
            return Ok(false);
        }
        // A register cannot be handed on while its load is under way, so a longer queue moves up before its next load.
        let before = (distance > 1).then(|| slice.terminator(ir));
        registers::prefetch(ir, &slice, &loads, distance, before)?;
        Ok(true)
    }

    /// Whether anything but the replaced loads depends on `value`.
    fn is_still_needed(&self, ir: &Ir, value: Value) -> bool {
        let mut seen: HashSet<Op> = self.tiles.replaced.iter().copied().collect();
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            for user in value.users(ir).filter(|&user| seen.insert(user)) {
                let results = user.results(ir);
                let only_computes = effects::is_effect_free(ir, user) && !results.is_empty();
                if !only_computes || !is_inside(ir, results[0], *self.for_op) {
                    return true;
                }
                pending.extend(results);
            }
        }
        false
    }

    /// Starts the `loads` of an inner loop's prologue as soon as that loop has ended in the iteration before.
    fn flatten(&mut self, ir: &mut Ir, mut loads: Vec<Op>) -> Result<()> {
        let inner_loops: Vec<Op> = self.for_op.children(ir).filter(|&op| Kind::of(ir, op).is_loop()).collect();
        let [inner] = inner_loops[..] else {
            self.warn("flatten is not followed: it needs exactly one loop directly inside this one");
            return Ok(());
        };
        let mut slice = self.empty_slice(ir);
        loads.retain(|&load| slice.add(ir, load));
        if loads.is_empty() {
            self.warn("flatten is not followed: no load of the inner loop can run an iteration of this one ahead");
            return Ok(());
        }
        registers::prefetch(ir, &slice, &loads, 1, inner.next(ir))
    }
}

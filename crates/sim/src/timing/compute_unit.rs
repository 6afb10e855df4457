//! Replays traces on one compute unit, as a discrete-event simulation.
//!
//! Every wave is an event at the time at which it next wants to issue. The earliest event is taken first, and of those
//! at one time, that of the highest priority and then of the oldest workgroup. If the wave's instruction needs
//! something that is busy, the wave stalls, and its event moves to the time at which that is free. Otherwise the
//! instruction books its unit, and the times at which its results arrive are then known. Take two waves on one SIMD of
//! CDNA:
//!
//! ```text
//! time 0    wave 0 issues v_exp_f32, and books the vector unit until 16
//! time 0    wave 4 wants v_add_f32, and stalls until 16
//! time 16   wave 0 issues s_add_u32 to the scalar unit, and wave 4 its v_add_f32
//! ```
//!
//! So a unit needs no queue, only the time at which it is free again. That is right because time never goes back. Each
//! wave has exactly one event, unless it waits at a barrier or has ended.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::hardware::{Hardware, SIMDS};
use super::lds_pipe::LdsPipe;
use super::memory_pipe::{MemoryPipe, Request};
use super::profile::{Stall, Unit};
use super::tally::Tally;
use super::trace::Access;
use super::{Barrier, Direction, Trace, Work};
use crate::isa::{Code, Counter};

/// What stays the same in all replays of a launch.
pub struct Model<'a> {
    pub hardware: &'a Hardware,
    pub code: &'a Code,
    pub sample: &'a [Vec<Trace>],
    /// For each instruction; see [`super::reuse`].
    pub shares_from_memory: Vec<f64>,
}

/// Which workgroups a compute unit runs. They are numbered from 0, and replay the traces of the sample in turn.
pub struct Schedule {
    /// How many run at once.
    pub resident: usize,
    /// Those whose cycles count. The replay ends with the last of them.
    pub measured: std::ops::Range<usize>,
    /// Whether a new workgroup takes the place of each that ends.
    pub refills: bool,
    /// How many compute units share the memory.
    pub busy_units: u64,
}

/// What the measured workgroups took.
pub struct Outcome {
    /// When the last one ended.
    pub end: u64,
    /// The sum of the cycles for which each held its slot.
    pub lifetimes: u64,
    pub tally: Tally,
}

impl Model<'_> {
    pub fn replay(&self, schedule: &Schedule) -> Outcome {
        let mut unit = ComputeUnit {
            model: self,
            schedule,
            events: BinaryHeap::new(),
            waves: Vec::new(),
            slots: Vec::new(),
            started: 0,
            next_launch: 0,
            measured_left: schedule.measured.len(),
            simds: Default::default(),
            lds: LdsPipe::default(),
            memory: MemoryPipe::new(self.hardware, schedule.busy_units),
            outcome: Outcome { end: 0, lifetimes: 0, tally: Tally::new(self.code.instructions.len()) },
            unmeasured: Tally::new(self.code.instructions.len()),
        };
        for slot in 0..schedule.resident {
            unit.start_workgroup(slot, 0);
        }
        let mut now = 0;
        while unit.measured_left > 0
            && let Some(Reverse(event)) = unit.events.pop()
        {
            debug_assert!(event.time >= now, "an event lies in the past");
            now = event.time;
            unit.advance(event.wave, now);
        }
        unit.outcome
    }
}

/// Events are ordered by their fields, from the first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    time: u64,
    priority: Reverse<u8>,
    workgroup: usize,
    wave: usize,
}

/// When each unit of a SIMD is free.
#[derive(Default)]
struct Simd {
    scalar: u64,
    vector: u64,
    matrix: u64,
}

/// The workgroup in one slot of the compute unit.
#[derive(Default)]
struct Workgroup {
    number: usize,
    started_at: u64,
    running_waves: usize,
    /// How often its waves have signalled a barrier, all together.
    signals: usize,
    /// The waves at a barrier, and since when.
    waiting: Vec<(usize, u64)>,
}

struct Wave<'a> {
    trace: &'a Trace,
    slot: usize,
    /// The next step and the next access of the trace.
    step: usize,
    access: usize,
    priority: u8,
    barriers_passed: usize,
    /// For each counter, the instructions that may still be outstanding, from the oldest.
    outstanding: [VecDeque<Outstanding>; 4],
    /// When each vector register has its value. CDNA's wait states already cover that, so there this is empty.
    ready_at: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Outstanding {
    done_at: u64,
    instruction: u32,
}

/// Why a wave cannot issue before some time, and the instruction that is to blame.
struct Obstacle {
    until: u64,
    cause: Stall,
    instruction: u32,
}

struct ComputeUnit<'a> {
    model: &'a Model<'a>,
    schedule: &'a Schedule,
    events: BinaryHeap<Reverse<Event>>,
    /// The wave with the index `i` runs on the SIMD `i % SIMDS`.
    waves: Vec<Wave<'a>>,
    slots: Vec<Workgroup>,
    started: usize,
    /// The earliest time at which a further workgroup can start.
    next_launch: u64,
    measured_left: usize,
    simds: [Simd; SIMDS],
    lds: LdsPipe,
    memory: MemoryPipe<'a>,
    outcome: Outcome,
    unmeasured: Tally,
}

impl<'a> Wave<'a> {
    /// What the next instruction asks of memory, if anything.
    fn next_access(&self) -> Option<&'a Access> {
        self.trace.accesses.get(self.access).filter(|access| access.step == self.step)
    }

    /// The last to finish of the instructions for which `waits` wait.
    fn awaited(&self, waits: &[(Counter, u64)]) -> Option<Obstacle> {
        let awaited = waits.iter().flat_map(|&(counter, count)| {
            let queue = &self.outstanding[counter as usize];
            let cause = if counter == Counter::Lds { Stall::LdsLatency } else { Stall::MemoryLatency };
            let oldest = queue.iter().take(queue.len().saturating_sub(count as usize));
            oldest.map(move |&Outstanding { done_at, instruction }| Obstacle { until: done_at, cause, instruction })
        });
        awaited.max_by_key(|obstacle| obstacle.until)
    }

    /// Adds the instruction that is being issued to `counter`.
    fn count(&mut self, counter: Counter, now: u64, done_at: u64) {
        let queue = &mut self.outstanding[counter as usize];
        while queue.front().is_some_and(|oldest| oldest.done_at <= now) {
            queue.pop_front();
        }
        queue.push_back(Outstanding { done_at, instruction: self.trace.steps[self.step] });
    }
}

impl<'a> ComputeUnit<'a> {
    fn start_workgroup(&mut self, slot: usize, now: u64) {
        let Model { sample, code, hardware, .. } = *self.model;
        let traces = &sample[self.started % sample.len()];
        let workgroup =
            Workgroup { number: self.started, started_at: now, running_waves: traces.len(), ..Workgroup::default() };
        put(&mut self.slots, slot, workgroup);
        self.started += 1;
        let start = now.max(self.next_launch);
        self.next_launch = start + traces.len() as u64 * hardware.cycles.wave_launch;

        let tracked_registers = if code.arch().is_rdna() { code.vector_registers } else { 0 };
        for (index, trace) in (slot * traces.len()..).zip(traces) {
            let wave = Wave {
                trace,
                slot,
                step: 0,
                access: 0,
                priority: 0,
                barriers_passed: 0,
                outstanding: Default::default(),
                ready_at: vec![0; tracked_registers],
            };
            put(&mut self.waves, index, wave);
            self.wake(index, start + hardware.cycles.dispatch);
        }
    }

    /// Gives a wave its next event.
    fn wake(&mut self, wave: usize, time: u64) {
        let Wave { priority, slot, .. } = self.waves[wave];
        self.events.push(Reverse(Event {
            time,
            priority: Reverse(priority),
            workgroup: self.slots[slot].number,
            wave,
        }));
    }

    fn tally(&mut self, wave: usize) -> &mut Tally {
        let is_measured = self.schedule.measured.contains(&self.slots[self.waves[wave].slot].number);
        if is_measured { &mut self.outcome.tally } else { &mut self.unmeasured }
    }

    /// Handles the event of a wave.
    fn advance(&mut self, wave: usize, now: u64) {
        let Wave { trace, step, .. } = self.waves[wave];
        let Some(&instruction) = trace.steps.get(step) else { return self.end_wave(wave, now) };
        match self.obstacle(wave, instruction).filter(|obstacle| obstacle.until > now) {
            Some(Obstacle { until, cause, instruction }) => {
                self.tally(wave).stall(instruction, cause, until - now);
                self.wake(wave, until);
            }
            None => self.issue(wave, instruction, now),
        }
    }

    /// What `instruction` has to wait for. Its time may be past already.
    fn obstacle(&self, index: usize, instruction: u32) -> Option<Obstacle> {
        let wave = &self.waves[index];
        let simd = &self.simds[index % SIMDS];
        let operands_at = || {
            let reads = self.model.code.instructions[instruction as usize].registers.reads.iter();
            let times = reads.filter_map(|span| wave.ready_at.get(span.vectors()?)).flatten();
            times.copied().max().unwrap_or(0)
        };
        let (until, cause) = match &self.model.code.instructions[instruction as usize].work {
            Work::Wait(waits) => return wave.awaited(waits),
            Work::Scalar | Work::ScalarLoad => (simd.scalar, Stall::Issue),
            Work::Vector { beside_matrix: false, .. } | Work::Matrix { .. } if simd.matrix > simd.vector => {
                (simd.matrix, Stall::MatrixCore)
            }
            Work::Vector { .. } | Work::Matrix { .. } => (simd.vector.max(operands_at()), Stall::Issue),
            Work::Memory if wave.next_access()?.global.is_some() => (self.memory.accepts_at(), Stall::MemoryQueue),
            Work::Memory => (self.lds.accepts_at(index % SIMDS), Stall::LdsQueue),
            Work::Idle(_) | Work::Barrier(_) | Work::SetPriority(_) => return None,
        };
        Some(Obstacle { until, cause, instruction })
    }

    fn issue(&mut self, index: usize, instruction: u32, now: u64) {
        let Model { code, hardware, .. } = *self.model;
        let work = &code.instructions[instruction as usize].work;
        let interval = hardware.cycles.issue;
        let Wave { trace, step, .. } = self.waves[index];
        // The cycles until this wave can issue again. Its unit may be busy for longer.
        let jumps = trace.steps.get(step + 1).is_some_and(|&next| next != instruction + 1);
        let mut cycles = if jumps { hardware.cycles.taken_branch } else { interval };
        match *work {
            Work::Idle(intervals) => cycles = interval * u64::from(intervals),
            Work::Scalar => self.book(index, Unit::Scalar, now, interval),
            Work::ScalarLoad => {
                self.book(index, Unit::Scalar, now, interval);
                let is_data = self.waves[index].next_access().is_some();
                let latency = if is_data { hardware.cycles.cache_miss / 2 } else { hardware.cycles.scalar_cache_hit };
                self.waves[index].count(Counter::Scalar, now, now + latency);
            }
            Work::Vector { cycles: busy, .. } => {
                cycles = busy.into();
                self.book(index, Unit::Vector, now, cycles);
            }
            Work::Matrix { cycles: busy, exclusive } => {
                self.book(index, Unit::Matrix, now, busy.into());
                self.book(index, Unit::Vector, now, exclusive.into());
            }
            Work::Memory => self.access_memory(index, instruction, now),
            Work::SetPriority(priority) => self.waves[index].priority = priority,
            Work::Wait(_) | Work::Barrier(_) => {}
        }
        self.tally(index).issue(instruction, cycles);

        let wave = &mut self.waves[index];
        if let Work::Vector { .. } = work {
            // The latency counts from the last issue slot that the instruction takes.
            let ready_at = now + cycles - interval + hardware.cycles.vector_latency;
            let writes = &code.instructions[instruction as usize].registers.writes;
            for registers in writes.iter().filter_map(|span| span.vectors()) {
                wave.ready_at.get_mut(registers).unwrap_or_default().fill(ready_at);
            }
        }
        wave.access += usize::from(wave.next_access().is_some());
        wave.step += 1;
        match *work {
            Work::Barrier(barrier) => self.reach_barrier(index, barrier, now + cycles),
            _ => self.wake(index, now + cycles),
        }
    }

    /// Keeps a unit of the wave's SIMD busy.
    fn book(&mut self, wave: usize, unit: Unit, now: u64, cycles: u64) {
        let simd = &mut self.simds[wave % SIMDS];
        let free_at = match unit {
            Unit::Scalar => &mut simd.scalar,
            Unit::Matrix => &mut simd.matrix,
            _ => &mut simd.vector,
        };
        *free_at = now + cycles;
        self.tally(wave).occupy(unit, cycles as f64 / SIMDS as f64);
    }

    fn access_memory(&mut self, index: usize, instruction: u32, now: u64) {
        let Model { code, hardware, shares_from_memory, .. } = self.model;
        let wave = &self.waves[index];
        let trace = wave.trace;
        let workgroup = self.slots[wave.slot].number;
        // What only flushes a cache has no access.
        let Some(access) = wave.next_access() else { return };
        // A workgroup processor of RDNA has two of each: 32 banks, and an L1 cache.
        let shared = |cycles: u32| u64::from(if code.arch().is_rdna() { cycles.div_ceil(2) } else { cycles });

        let bank_cycles = access.banks.map_or(0, |banks| shared(banks.actual));
        self.tally(index).occupy(Unit::Lds, bank_cycles as f64);
        self.tally(index).access(instruction, access);
        let Some(global) = &access.global else {
            // A write sends its address over the bus too.
            let lane_bytes = access.bytes.max(4) + if access.direction == Direction::Write { 4 } else { 0 };
            let bytes = u64::from(lane_bytes) * code.arch().wave_size() as u64;
            let served = self.lds.serve(now, index % SIMDS, bank_cycles, bytes);
            return self.waves[index].count(Counter::Lds, now, served + hardware.cycles.lds_latency);
        };

        self.lds.occupy_banks(now, bank_cycles);
        let request = Request {
            direction: access.direction,
            lookups: shared(global.lookups),
            sectors: &trace.sectors[global.sectors.clone()],
            workgroup,
            share_from_memory: shares_from_memory[instruction as usize],
        };
        let response = self.memory.serve(now, &request);
        self.tally(index).occupy(Unit::FirstCache, request.lookups as f64);
        self.tally(index).occupy(Unit::SecondCache, response.port_cycles);
        self.tally(index).occupy(Unit::Memory, response.memory_cycles);
        let has_result =
            code.instructions[instruction as usize].registers.writes.iter().any(|it| !it.halves().is_empty());
        let counter = if code.arch().is_rdna() && !has_result { Counter::Store } else { Counter::Load };
        self.waves[index].count(counter, now, response.done_at);
    }

    /// The wave reaches a barrier, or one half of a split barrier.
    fn reach_barrier(&mut self, index: usize, Barrier { signals, waits }: Barrier, now: u64) {
        let waves = self.model.sample[0].len();
        let workgroup = &mut self.slots[self.waves[index].slot];
        workgroup.signals += usize::from(signals);
        if waits {
            workgroup.waiting.push((index, now));
        }
        // No wave signals a barrier before it has passed the one before, so this many have had all their signals.
        let opened = workgroup.signals / waves;
        let may_pass = |&mut (wave, _): &mut (usize, u64)| self.waves[wave].barriers_passed < opened;
        let passing: Vec<_> = workgroup.waiting.extract_if(.., may_pass).collect();
        if !waits {
            self.wake(index, now);
        }

        let passes_at = now + self.model.hardware.cycles.barrier;
        for (wave, since) in passing {
            self.waves[wave].barriers_passed += 1;
            let barrier = self.waves[wave].trace.steps[self.waves[wave].step - 1];
            self.tally(wave).stall(barrier, Stall::Barrier, passes_at.saturating_sub(since));
            self.wake(wave, passes_at.max(since));
        }
    }

    /// A wave keeps its registers until its stores are done.
    fn end_wave(&mut self, index: usize, now: u64) {
        let stores = self.waves[index].awaited(&[(Counter::Load, 0), (Counter::Store, 0)]);
        if let Some(Obstacle { until, cause, instruction }) = stores.filter(|stores| stores.until > now) {
            self.tally(index).stall(instruction, cause, until - now);
            return self.wake(index, until);
        }
        let slot = self.waves[index].slot;
        let workgroup = &mut self.slots[slot];
        workgroup.running_waves -= 1;
        if workgroup.running_waves > 0 {
            return;
        }
        if self.schedule.measured.contains(&workgroup.number) {
            self.measured_left -= 1;
            self.outcome.lifetimes += now - workgroup.started_at;
            self.outcome.end = now;
        }
        if self.schedule.refills {
            self.start_workgroup(slot, now);
        }
    }
}

/// Replaces the item at `index`, or appends it there.
fn put<T>(items: &mut Vec<T>, index: usize, item: T) {
    match items.get_mut(index) {
        Some(old) => *old = item,
        None => items.push(item),
    }
}

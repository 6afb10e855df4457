//! Replays traces on one compute unit.
//!
//! Every wave is an event at the time at which it next wants to issue. The earliest event is taken first, and of those at
//! one time, that of the highest priority and then of the oldest workgroup. If the wave's instruction needs something that
//! is busy, the wave stalls, and its event moves to the time at which that is free. Otherwise the instruction books its
//! unit, and the times at which its results arrive are then known.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::hardware::{Hardware, SIMDS};
use super::lds_pipe::LdsPipe;
use super::memory_pipe::{MemoryPipe, Request};
use super::profile::{Stall, Tally, Unit};
use super::trace::Access;
use super::{Direction, Trace, Work};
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
    /// The sum of the cycles for which each held its place.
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
            places: Vec::new(),
            started: 0,
            next_launch: 0,
            measured_left: schedule.measured.len(),
            simds: Default::default(),
            lds: LdsPipe::default(),
            memory: MemoryPipe::new(self.hardware, schedule.busy_units),
            outcome: Outcome { end: 0, lifetimes: 0, tally: Tally::new(self.code.instructions.len()) },
            unmeasured: Tally::new(self.code.instructions.len()),
        };
        (0..schedule.resident).for_each(|place| unit.start_workgroup(place, 0));
        while unit.measured_left > 0
            && let Some(Reverse(event)) = unit.events.pop()
        {
            unit.advance(event.wave, event.time);
        }
        unit.outcome
    }
}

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

/// The workgroup in one place of the compute unit.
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
    place: usize,
    /// The next step and the next access of the trace.
    step: usize,
    access: usize,
    priority: u8,
    barriers_passed: usize,
    /// For each counter, the instructions under way: when each is done, and its index.
    under_way: [VecDeque<(u64, u32)>; 4],
    /// When each vector register has its value. CDNA's wait states already cover that, so there this is empty.
    ready_at: Vec<u64>,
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
    places: Vec<Workgroup>,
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
    fn next_access(&self) -> Option<&'a Access> {
        self.trace.accesses.get(self.access).filter(|access| access.step == self.step)
    }

    /// The last to finish of the instructions for which `waits` wait.
    fn awaited(&self, waits: &[(Counter, u64)]) -> Option<Obstacle> {
        let awaited = waits.iter().flat_map(|&(counter, count)| {
            let queue = &self.under_way[counter as usize];
            let cause = if counter == Counter::Lds { Stall::LdsLatency } else { Stall::MemoryLatency };
            let oldest = queue.iter().take(queue.len().saturating_sub(count as usize));
            oldest.map(move |&(until, instruction)| Obstacle { until, cause, instruction })
        });
        awaited.max_by_key(|obstacle| obstacle.until)
    }

    fn count(&mut self, counter: Counter, now: u64, done_at: u64) {
        let queue = &mut self.under_way[counter as usize];
        while queue.front().is_some_and(|&(done_at, _)| done_at <= now) {
            queue.pop_front();
        }
        queue.push_back((done_at, self.trace.steps[self.step]));
    }
}

impl<'a> ComputeUnit<'a> {
    fn start_workgroup(&mut self, place: usize, now: u64) {
        let Model { sample, code, hardware, .. } = *self.model;
        let traces = &sample[self.started % sample.len()];
        let workgroup =
            Workgroup { number: self.started, started_at: now, running_waves: traces.len(), ..Workgroup::default() };
        put(&mut self.places, place, workgroup);
        self.started += 1;
        let start = now.max(self.next_launch);
        self.next_launch = start + traces.len() as u64 * hardware.cycles.wave_launch;

        let tracked_registers = if code.arch().is_rdna() { code.vector_registers } else { 0 };
        for (index, trace) in (place * traces.len()..).zip(traces) {
            let wave = Wave {
                trace,
                place,
                step: 0,
                access: 0,
                priority: 0,
                barriers_passed: 0,
                under_way: Default::default(),
                ready_at: vec![0; tracked_registers],
            };
            put(&mut self.waves, index, wave);
            self.wake(index, start + hardware.cycles.dispatch);
        }
    }

    fn wake(&mut self, wave: usize, time: u64) {
        let Wave { priority, place, .. } = self.waves[wave];
        self.events.push(Reverse(Event {
            time,
            priority: Reverse(priority),
            workgroup: self.places[place].number,
            wave,
        }));
    }

    fn tally(&mut self, wave: usize) -> &mut Tally {
        let is_measured = self.schedule.measured.contains(&self.places[self.waves[wave].place].number);
        if is_measured { &mut self.outcome.tally } else { &mut self.unmeasured }
    }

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
            Work::Idle(_) | Work::Barrier { .. } | Work::SetPriority(_) => return None,
        };
        Some(Obstacle { until, cause, instruction })
    }

    fn issue(&mut self, index: usize, instruction: u32, now: u64) {
        let Model { code, hardware, .. } = *self.model;
        let work = &code.instructions[instruction as usize].work;
        let turn = hardware.cycles.issue;
        let Wave { trace, step, .. } = self.waves[index];
        let jumps = trace.steps.get(step + 1).is_some_and(|&next| next != instruction + 1);
        let mut cycles = if jumps { hardware.cycles.taken_branch } else { turn };
        match *work {
            Work::Idle(turns) => cycles = turn * u64::from(turns),
            Work::Scalar => self.book(index, Unit::Scalar, now, turn),
            Work::ScalarLoad => {
                self.book(index, Unit::Scalar, now, turn);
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
            Work::Wait(_) | Work::Barrier { .. } => {}
        }
        self.tally(index).issue(instruction, cycles);

        let wave = &mut self.waves[index];
        if let Work::Vector { .. } = work {
            for registers in
                code.instructions[instruction as usize].registers.writes.iter().filter_map(|it| it.vectors())
            {
                let results = wave.ready_at.get_mut(registers).unwrap_or_default();
                results.fill(now + cycles - turn + hardware.cycles.vector_latency);
            }
        }
        wave.access += usize::from(wave.next_access().is_some());
        wave.step += 1;
        match *work {
            Work::Barrier { signals, waits } => self.meet(index, signals, waits, now + cycles),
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
        let (trace, workgroup) = (wave.trace, self.places[wave.place].number);
        // What only flushes a cache has no access.
        let Some(access) = wave.next_access() else { return };
        // A workgroup processor of RDNA has two of each: 32 banks, and a first cache.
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
    fn meet(&mut self, index: usize, signals: bool, waits: bool, now: u64) {
        let waves = self.model.sample[0].len();
        let workgroup = &mut self.places[self.waves[index].place];
        workgroup.signals += usize::from(signals);
        if waits {
            workgroup.waiting.push((index, now));
        }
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
        let place = self.waves[index].place;
        let workgroup = &mut self.places[place];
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
            self.start_workgroup(place, now);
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

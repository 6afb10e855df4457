//! The wait counters, and the check that a wave waits for its memory instructions.
//!
//! An instruction adds one to a counter when it is issued, and takes it back when it is done. `s_waitcnt vmcnt(2)`
//! waits until that counter is at most 2. Instructions of one kind complete in order, so all but the last two are then
//! known to be done. Scalar loads complete in any order, and only a wait for 0 says anything of them.
//!
//! The check is a scoreboard. The instructions of each counter are numbered from 1 as they are issued, and a wait moves
//! up the number to which all have completed. A register remembers the last instruction that fills it, and must not be
//! used while that has a higher number.
//!
//! ```text
//!                                   issued   completed
//! global_load_dword v1, ...         1        0           v1 has number 1
//! global_load_dword v2, ...         2        0           v2 has number 2
//! s_waitcnt vmcnt(1)                2        1           v1 can be used, and v2 cannot
//! ```
//!
//! Only a wait or a full counter completes an instruction. That is the worst case, so code that passes here is right
//! however long memory takes.

use std::collections::VecDeque;
use std::ops::Range;

use smalti_ir::{Error, Result, error};

use super::Listing;
use super::decoder::Instruction;
use super::registers::{RegisterName, Span};
use super::wave::register;
use crate::machine::{Machine, SourceMap, Status};

/// The kinds of instruction that finish in order among themselves.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Counter {
    /// Loads from global and private memory. On CDNA, stores too.
    #[default]
    Load,
    /// On RDNA, stores, and atomics with no result.
    Store,
    Lds,
    /// Scalar loads, which have no order.
    Scalar,
}

/// No counter goes higher. The hardware holds back an instruction until the oldest is done.
const MAX_OUTSTANDING: u64 = 63;

/// One execution of a memory instruction. The default is one that has always been complete.
#[derive(Clone, Copy, Default)]
struct Issue {
    counter: Counter,
    /// Its place among those of the counter, from 1.
    number: u64,
    pc: u32,
}

/// What an instruction does besides filling registers, as far as that matters before it is done.
pub enum Effect {
    None,
    ReadsLds(Vec<Range<usize>>),
    WritesLds,
    /// A load from global memory straight to LDS, which LDS knows of.
    LoadsToLds,
    /// A store to global memory. If other waves of the workgroup may not see it yet, it has its addresses.
    Stores(Option<Vec<Range<u64>>>),
    /// It writes a cache back, for a release.
    WritesBack,
}

struct Outstanding {
    issue: Issue,
    effect: Effect,
    /// Whether the wave has reached a barrier since.
    has_crossed_barrier: bool,
}

#[derive(Default)]
struct Queue {
    /// The number of the last instruction that was issued, and of the last that is known to have completed.
    issued: u64,
    completed: u64,
    /// Those between that have an effect, from the oldest.
    outstanding: VecDeque<Outstanding>,
}

pub struct Counters {
    queues: [Queue; 4],
    /// For each half of a register, the last instruction that fills it.
    scoreboard: Vec<Issue>,
}

impl Counter {
    fn what(self) -> &'static str {
        match self {
            Self::Load | Self::Store => "the load from memory",
            Self::Lds => "the LDS instruction",
            Self::Scalar => "the scalar load",
        }
    }
}

impl Counters {
    pub fn new(vector_registers: usize) -> Self {
        Self {
            queues: Default::default(),
            scoreboard: vec![Issue::default(); 2 * (register::COUNT + vector_registers)],
        }
    }

    /// Fails if `instruction` uses a register that has yet to be filled.
    #[inline]
    pub fn check(&self, instruction: &Instruction, wave: &Status, listing: &Listing) -> Result<()> {
        let completed = self.queues.each_ref().map(|queue| queue.completed);
        let is_pending = |issue: &Issue| issue.number > completed[issue.counter as usize];
        let registers = &instruction.registers;
        for half in registers.reads.iter().flat_map(|span| span.halves()) {
            if is_pending(&self.scoreboard[half]) {
                return Err(self.unwaited("reads", half, wave, listing));
            }
        }
        for half in registers.writes.iter().flat_map(|span| span.halves()) {
            let issue = &self.scoreboard[half];
            // A later load of the same kind may overwrite the register, since it also completes later.
            if is_pending(issue) && registers.returns_on != Some(issue.counter) {
                return Err(self.unwaited("overwrites", half, wave, listing));
            }
        }
        Ok(())
    }

    #[cold]
    fn unwaited(&self, verb: &str, half: usize, wave: &Status, listing: &Listing) -> Error {
        let Issue { counter, pc, .. } = self.scoreboard[half];
        let name = RegisterName(half / 2);
        error!(
            "missing wait: wave {} {verb} {name} before it has waited for {} that fills it",
            wave.index,
            counter.what()
        )
        .with_note(listing.note("the register is filled here", pc))
    }

    /// Counts the instruction that runs, which fills the registers `filled`.
    pub fn issue(&mut self, counter: Counter, filled: Span, effect: Effect, wave: &Status, machine: &mut Machine<'_>) {
        let queue = &mut self.queues[counter as usize];
        queue.issued += 1;
        let issue = Issue { counter, number: queue.issued, pc: wave.pc };
        self.scoreboard[filled.halves()].fill(issue);
        if !matches!(effect, Effect::None) {
            queue.outstanding.push_back(Outstanding { issue, effect, has_crossed_barrier: false });
        }
        self.wait(counter, MAX_OUTSTANDING, wave, machine);
    }

    /// Waits until `counter` is at most `count`.
    pub fn wait(&mut self, counter: Counter, count: u64, wave: &Status, machine: &mut Machine<'_>) {
        if counter == Counter::Scalar && count > 0 {
            return;
        }
        let queue = &mut self.queues[counter as usize];
        queue.completed = queue.completed.max(queue.issued.saturating_sub(count));
        debug_assert!(queue.completed <= queue.issued && queue.issued - queue.completed <= count);
        let finished = queue.outstanding.partition_point(|outstanding| outstanding.issue.number <= queue.completed);
        for done in queue.outstanding.drain(..finished) {
            match done.effect {
                Effect::ReadsLds(ranges) if done.has_crossed_barrier => {
                    for range in &ranges {
                        machine.lds.finish_read(wave, range);
                    }
                }
                Effect::Stores(Some(_)) if done.has_crossed_barrier => machine.outstanding_stores.finish_oldest(wave),
                Effect::LoadsToLds => machine.lds.finish_oldest_direct_load(wave),
                _ => {}
            }
        }
    }

    /// A barrier orders only what is done. A write to LDS that is not is a fault at once. For the rest, it is a fault
    /// when another wave touches the same bytes.
    pub fn reach_barrier(&mut self, wave: &Status, machine: &mut Machine<'_>, listing: &Listing) -> Result<()> {
        let all = self.queues.iter_mut().flat_map(|queue| &mut queue.outstanding);
        for Outstanding { issue, effect, has_crossed_barrier } in
            all.filter(|outstanding| !outstanding.has_crossed_barrier)
        {
            *has_crossed_barrier = true;
            match effect {
                Effect::WritesLds => {
                    return Err(error!(
                        "missing wait: wave {} reaches a barrier while its write to LDS is under way",
                        wave.index
                    )
                    .with_note(listing.note("the write is here", issue.pc)));
                }
                Effect::ReadsLds(ranges) => {
                    for range in ranges {
                        machine.lds.read_crosses_barrier(wave, range);
                    }
                }
                Effect::Stores(Some(ranges)) => machine.outstanding_stores.add(wave, std::mem::take(ranges), issue.pc),
                _ => {}
            }
        }
        Ok(())
    }

    /// A store or an atomic that follows the write-back of a cache is a release, and must not overtake it.
    pub fn check_write_backs(&self, wave: &Status, listing: &Listing) -> Result<()> {
        self.check_done("the write-back of the cache", |effect| matches!(effect, Effect::WritesBack), wave, listing)
    }

    /// For a release that is known to be one.
    pub fn check_release(&self, wave: &Status, listing: &Listing) -> Result<()> {
        self.check_done("a store", |effect| matches!(effect, Effect::Stores(_)), wave, listing)
    }

    fn check_done(&self, what: &str, is_meant: fn(&Effect) -> bool, wave: &Status, listing: &Listing) -> Result<()> {
        let mut all = self.queues.iter().flat_map(|queue| &queue.outstanding);
        let Some(overtaken) = all.find(|outstanding| is_meant(&outstanding.effect)) else { return Ok(()) };
        let error = error!("missing wait: a release of wave {} can overtake {what}", wave.index);
        Err(error.with_note(listing.note("that is here", overtaken.issue.pc)))
    }
}

//! The counters by which a wave waits for its memory instructions.
//!
//! An instruction adds one to a counter, and takes it back when it is done. `s_waitcnt vmcnt(2)` waits until that counter
//! is at most 2. Those of one kind finish in order, so all but the last two are then known to be done. Scalar loads finish
//! in any order, and only a wait for 0 says anything of them.
//!
//! Here each instruction draws a [`Ticket`], and a wait calls the tickets up to some number. A register that is to be
//! filled holds its ticket. The simulator assumes the worst: nothing is done until a wait says so.

use std::collections::VecDeque;
use std::ops::Range;

use smalti_ir::{Error, Result, error};

use super::Listing;
use super::decoder::{Instruction, RegisterName, Span};
use super::wave::register;
use crate::machine::{Machine, Places, Status};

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
const MAX_UNDER_WAY: u64 = 63;

#[derive(Clone, Copy, Default)]
struct Ticket {
    counter: Counter,
    /// From 1.
    number: u64,
    line: u32,
}

/// What an instruction does besides filling registers, as far as that matters before it is done.
pub enum Effect {
    None,
    ReadsLds(Vec<Range<usize>>),
    WritesLds,
    /// A load from global memory straight to LDS, which [`Lds`](crate::machine::Lds) knows of.
    Transfers,
    /// A store to global memory. If other waves of the workgroup may not see it yet, it has its addresses.
    Stores(Option<Vec<Range<u64>>>),
    /// It writes a cache back, for a release.
    WritesBack,
}

struct UnderWay {
    ticket: Ticket,
    effect: Effect,
    /// Whether the wave has reached a barrier since.
    is_late: bool,
}

#[derive(Default)]
struct Queue {
    drawn: u64,
    called: u64,
    /// Those with an effect, from the oldest.
    under_way: VecDeque<UnderWay>,
}

pub struct Counters {
    queues: [Queue; 4],
    /// For each half of a register, the last instruction that fills it.
    tickets: Vec<Ticket>,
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
        Self { queues: Default::default(), tickets: vec![Ticket::default(); 2 * (register::COUNT + vector_registers)] }
    }

    /// Fails if `instruction` uses a register that has yet to be filled.
    #[inline]
    pub fn check(&self, instruction: &Instruction, wave: &Status, listing: &Listing) -> Result<()> {
        let called = self.queues.each_ref().map(|queue| queue.called);
        let is_pending = |ticket: &Ticket| ticket.number > called[ticket.counter as usize];
        let registers = &instruction.registers;
        for half in registers.reads.iter().flat_map(|span| span.halves()) {
            if is_pending(&self.tickets[half]) {
                return Err(self.unwaited("reads", half, wave, listing));
            }
        }
        for half in registers.writes.iter().flat_map(|span| span.halves()) {
            let ticket = &self.tickets[half];
            if is_pending(ticket) && registers.filled_by != Some(ticket.counter) {
                return Err(self.unwaited("overwrites", half, wave, listing));
            }
        }
        Ok(())
    }

    #[cold]
    fn unwaited(&self, verb: &str, half: usize, wave: &Status, listing: &Listing) -> Error {
        let Ticket { counter, line, .. } = self.tickets[half];
        let name = RegisterName(half / 2);
        error!(
            "missing wait: wave {} {verb} {name} before it has waited for {} that fills it",
            wave.index,
            counter.what()
        )
        .with_note(listing.note("the register is filled here", line))
    }

    /// Counts the instruction that runs, which fills the registers `filled`.
    pub fn issue(&mut self, counter: Counter, filled: Span, effect: Effect, wave: &Status, machine: &mut Machine<'_>) {
        let queue = &mut self.queues[counter as usize];
        queue.drawn += 1;
        let ticket = Ticket { counter, number: queue.drawn, line: wave.line };
        self.tickets[filled.halves()].fill(ticket);
        if !matches!(effect, Effect::None) {
            queue.under_way.push_back(UnderWay { ticket, effect, is_late: false });
        }
        self.wait(counter, MAX_UNDER_WAY, wave, machine);
    }

    /// Waits until `counter` is at most `count`.
    pub fn wait(&mut self, counter: Counter, count: u64, wave: &Status, machine: &mut Machine<'_>) {
        if counter == Counter::Scalar && count > 0 {
            return;
        }
        let queue = &mut self.queues[counter as usize];
        queue.called = queue.called.max(queue.drawn.saturating_sub(count));
        let finished = queue.under_way.partition_point(|under_way| under_way.ticket.number <= queue.called);
        for done in queue.under_way.drain(..finished) {
            match done.effect {
                Effect::ReadsLds(ranges) if done.is_late => {
                    ranges.into_iter().for_each(|range| machine.lds.finish_read(wave, range));
                }
                Effect::Stores(Some(_)) if done.is_late => machine.late_stores.finish_oldest(wave),
                Effect::Transfers => machine.lds.finish_oldest_transfer(wave),
                _ => {}
            }
        }
    }

    /// A barrier orders only what is done. A write to LDS that is not is a fault at once. For the rest, it is a fault when
    /// another wave touches the same bytes.
    pub fn reach_barrier(&mut self, wave: &Status, machine: &mut Machine<'_>, listing: &Listing) -> Result<()> {
        let all = self.queues.iter_mut().flat_map(|queue| &mut queue.under_way);
        for UnderWay { ticket, effect, is_late } in all.filter(|under_way| !under_way.is_late) {
            *is_late = true;
            match effect {
                Effect::WritesLds => {
                    return Err(error!(
                        "missing wait: wave {} reaches a barrier while its write to LDS is under way",
                        wave.index
                    )
                    .with_note(listing.note("the write is here", ticket.line)));
                }
                Effect::ReadsLds(ranges) => ranges.iter().for_each(|range| machine.lds.delay_read(wave, range.clone())),
                Effect::Stores(Some(ranges)) => machine.late_stores.add(wave, std::mem::take(ranges), ticket.line),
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
        let mut all = self.queues.iter().flat_map(|queue| &queue.under_way);
        let Some(overtaken) = all.find(|under_way| is_meant(&under_way.effect)) else { return Ok(()) };
        let error = error!("missing wait: a release of wave {} can overtake {what}", wave.index);
        Err(error.with_note(listing.note("that is here", overtaken.ticket.line)))
    }
}

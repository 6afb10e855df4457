//! Loads and stores.

use std::ops::Range;

use smalti_ir::Result;

use super::address::Addresses;
use super::width::MAX_BYTES;
use super::{Address, Width};
use crate::isa::Listing;
use crate::isa::counters::{Counter, Effect};
use crate::isa::decoder::{Decoder, Run};
use crate::isa::registers::{Half, Span};
use crate::isa::wave::{Wave, register};
use crate::lanes::lanes_of;
use crate::machine::space;
use crate::machine::{AccessKind, Machine, Pointer};
use crate::timing::Direction;

/// Some instructions for LDS move two values. Each has its offset from the address, and its first register.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: u64,
    pub first: usize,
}

/// The bytes that the lanes of an instruction touch in one memory.
#[derive(Default)]
pub struct Footprint {
    pub space: u32,
    pub ranges: Vec<Range<u64>>,
}

impl Footprint {
    fn new(address: &Address) -> Self {
        Self { space: address.space(), ranges: Vec::with_capacity(64) }
    }

    #[inline]
    fn add(&mut self, Pointer { space, address }: Pointer, bytes: usize) {
        if space != self.space {
            // A flat instruction counts for the memory of its last lane.
            *self = Self { space, ranges: Vec::new() };
        }
        match self.ranges.last_mut() {
            Some(last) if last.end == address => last.end += bytes as u64,
            _ => self.ranges.push(address..address + bytes as u64),
        }
    }

    fn in_lds(self) -> Vec<Range<usize>> {
        self.ranges.into_iter().map(|range| range.start as usize..range.end as usize).collect()
    }
}

/// If an access is to the word in which a buffer ends, how many of its bytes are in the buffer.
///
/// The hardware has no atomics on less than a word, so LLVM makes them of loads and atomics on all of it.
pub fn part_of_last_word(machine: &Machine<'_>, Pointer { space, address }: Pointer, size: usize) -> Option<usize> {
    let is_word = space == space::GLOBAL && size == 4 && address % 4 == 0;
    is_word.then(|| machine.global.room(address)).filter(|room| (1..4).contains(room))
}

/// What one lane loads. The bytes that a resource drops are zero.
#[inline]
fn read_lane(
    wave: &Wave,
    machine: &mut Machine<'_>,
    addresses: &Addresses,
    lane: usize,
    offset: u64,
    size: usize,
    footprint: &mut Footprint,
) -> Result<[u8; MAX_BYTES]> {
    let mut bytes = [0; MAX_BYTES];
    let size = addresses.inside(lane, size);
    if size > 0 {
        let pointer = addresses.of(lane, offset);
        match machine.bytes(&wave.status, lane, pointer, size, AccessKind::Read) {
            Ok(loaded) => bytes[..size].copy_from_slice(loaded),
            Err(error) => {
                let size = part_of_last_word(machine, pointer, size).ok_or(error)?;
                bytes[..size].copy_from_slice(machine.bytes(&wave.status, lane, pointer, size, AccessKind::Read)?);
            }
        }
        footprint.add(pointer, size);
    }
    Ok(bytes)
}

/// Counts a load that has touched `footprint`, and fills the registers `filled`.
fn issue_load(
    wave: &mut Wave,
    machine: &mut Machine<'_>,
    listing: &Listing,
    footprint: Footprint,
    filled: Span,
) -> Result<()> {
    if footprint.space == space::LDS {
        wave.counters.issue(Counter::Lds, filled, Effect::ReadsLds(footprint.in_lds()), &wave.status, machine);
        return Ok(());
    }
    if footprint.space == space::GLOBAL {
        machine.outstanding_stores.check_load(&wave.status, &footprint.ranges, listing)?;
    }
    wave.counters.issue(Counter::Load, filled, Effect::None, &wave.status, machine);
    Ok(())
}

impl Decoder<'_> {
    /// The parts fill neighbouring registers.
    pub(super) fn load(&mut self, address: Address, width: Width, parts: Vec<Part>) -> Run {
        // CDNA protects whole registers with ECC, so it cannot keep a half.
        let keeps = self.arch.is_rdna();
        let filled = match width.half {
            Some(half) if keeps => Span::of_half(parts[0].first, half),
            _ => Span::of_vectors(parts[0].first, parts.len() * width.registers()),
        };
        self.write_on_return(filled, address.space());
        Box::new(move |wave, machine, listing| {
            let addresses = address.resolve(wave)?;
            addresses.record(wave, Direction::Read, width.bytes, parts.iter().map(|part| part.offset));
            let mut footprint = Footprint::new(&address);
            for &Part { offset, first } in &parts {
                for lane in lanes_of(wave.active()) {
                    let bytes = read_lane(wave, machine, &addresses, lane, offset, width.bytes, &mut footprint)?;
                    width.fill(&mut wave.vectors[first..], lane, &bytes, keeps);
                }
            }
            issue_load(wave, machine, listing, footprint, filled)
        })
    }

    /// Lists registers as written with what comes back from the memory `space`.
    pub(super) fn write_on_return(&mut self, filled: Span, space: u32) {
        self.registers.writes.push(filled);
        self.registers.returns_on = Some(if space == space::LDS { Counter::Lds } else { Counter::Load });
    }

    pub(super) fn store(&mut self, address: Address, width: Width, parts: Vec<Part>) -> Run {
        for part in &parts {
            let shift = width.half.map_or(0, Half::shift);
            self.registers.reads.push(self.span_of_field(part.first, shift, 8 * width.bytes as u32));
        }
        let counter = self.counter_of_stores();
        let is_wgp_mode = self.object.descriptor.is_wgp_mode;
        Box::new(move |wave, machine, listing| {
            let addresses = address.resolve(wave)?;
            addresses.record(wave, Direction::Write, width.bytes, parts.iter().map(|part| part.offset));
            let mut footprint = Footprint::new(&address);
            for &Part { offset, first } in &parts {
                machine.start_write();
                for lane in lanes_of(wave.active()) {
                    let data = &width.gather(&wave.vectors[first..], lane)[..addresses.inside(lane, width.bytes)];
                    if !data.is_empty() {
                        let pointer = addresses.of(lane, offset);
                        machine.store(&wave.status, lane, pointer, data)?;
                        footprint.add(pointer, data.len());
                    }
                }
            }
            let (counter, effect) = match footprint.space {
                space::LDS if footprint.ranges.is_empty() => (Counter::Lds, Effect::None),
                space::LDS => (Counter::Lds, Effect::WritesLds),
                space::GLOBAL if !footprint.ranges.is_empty() => {
                    wave.counters.check_write_backs(&wave.status, listing)?;
                    (counter, Effect::Stores(is_wgp_mode.then_some(footprint.ranges)))
                }
                _ => (counter, Effect::None),
            };
            wave.counters.issue(counter, Span::default(), effect, &wave.status, machine);
            Ok(())
        })
    }

    pub(super) fn counter_of_stores(&self) -> Counter {
        if self.arch.is_rdna() { Counter::Store } else { Counter::Load }
    }

    /// Writes the lanes' data to LDS, one after another from M0 on, each padded to 4 or 16 bytes.
    pub(super) fn load_to_lds(&mut self, address: Address, width: Width) -> Run {
        let base = self.read_scalars(register::M0, 1);
        let size = width.bytes.max(4);
        Box::new(move |wave, machine, _| {
            let addresses = address.resolve(wave)?;
            addresses.record(wave, Direction::Read, width.bytes, std::iter::once(0));
            if let Some(trace) = &mut wave.trace {
                trace.also_in_lds(size);
            }
            let start = (base.get(wave) as u32).wrapping_add(address.offset as u32);
            let mut loaded = Footprint::new(&address);
            let mut written = Footprint::default();
            machine.start_write();
            for lane in lanes_of(wave.active()) {
                let mut bytes = read_lane(wave, machine, &addresses, lane, 0, width.bytes, &mut loaded)?;
                if width.bytes < 4 {
                    let word = width.extend(&bytes);
                    bytes[..4].copy_from_slice(&word.to_le_bytes());
                }
                let pointer =
                    Pointer { space: space::LDS, address: u64::from(start) + (lane * size.next_power_of_two()) as u64 };
                machine.store(&wave.status, lane, pointer, &bytes[..size])?;
                written.add(pointer, size);
            }
            // In machine code, no wait is implicit.
            let is_async = true;
            machine.lds.start_direct_load(&wave.status, written.in_lds(), is_async);
            wave.counters.issue(Counter::Load, Span::default(), Effect::LoadsToLds, &wave.status, machine);
            Ok(())
        })
    }
}

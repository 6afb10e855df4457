//! LDS, with a record for each byte of who last wrote and read it.
//!
//! Two accesses of different waves are ordered if a barrier lies between them. Otherwise they race, unless both only
//! read, both are atomic, or the write changes nothing.

use std::collections::VecDeque;

use smalti_ir::{Error, Result, error};

use super::{GARBAGE, Wave};
use crate::text::Source;

/// How an instruction uses memory.
#[derive(Clone, Copy)]
pub enum Use<'d> {
    Read,
    /// It is going to write these bytes.
    Write(&'d [u8]),
    /// It reads or changes the bytes atomically.
    Update,
}

impl Use<'_> {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write(_) => "writes",
            Self::Update => "atomically updates",
        }
    }
}

/// The time of a load to LDS that its wave has not waited for: no barrier comes after it.
const IN_FLIGHT: u32 = u32::MAX;

/// The latest accesses of one kind to a byte.
#[derive(Clone, Copy, Default)]
struct Accesses {
    /// A bit for each wave that made one.
    waves: u32,
    /// How many barriers they had reached.
    time: u32,
    line: u32,
}

#[derive(Clone, Copy, Default)]
struct Record {
    writes: Accesses,
    reads: Accesses,
    /// The serial number of the write; 0 for an atomic one.
    serial: u32,
}

/// One instruction that loads from global memory straight to LDS.
struct Transfer {
    ranges: Vec<std::ops::Range<usize>>,
    /// Whether only an explicit wait completes it. For the others, LLVM also waits at a fence.
    is_async: bool,
    /// How many marks the wave had set before it.
    marks: u64,
}

/// The loads to LDS of one wave that may still be under way.
#[derive(Default)]
struct Queue {
    transfers: VecDeque<Transfer>,
    marks: u64,
}

pub struct Lds<'a> {
    bytes: Vec<u8>,
    records: Vec<Record>,
    /// The end of what was touched, so that a small kernel need not clear it all.
    used: usize,
    queues: [Queue; 32],
    source: &'a Source,
}

impl Accesses {
    /// The waves whose accesses no barrier separates from what `wave` does now.
    #[inline]
    fn unordered(self, wave: &Wave) -> u32 {
        if self.time >= wave.barriers_passed { self.waves } else { 0 }
    }

    #[inline]
    fn add(&mut self, wave: &Wave, keeps_others: bool) {
        let others = if keeps_others && self.time == wave.barriers_reached { self.waves } else { 0 };
        *self = Self { waves: others | 1 << wave.index, time: wave.barriers_reached, line: wave.line };
    }
}

impl<'a> Lds<'a> {
    pub fn new(size: u32, source: &'a Source) -> Self {
        let size = size as usize;
        Self {
            bytes: vec![GARBAGE as u8; size],
            records: vec![Record::default(); size],
            used: 0,
            queues: Default::default(),
            source,
        }
    }

    pub fn clear(&mut self) {
        self.records[..std::mem::take(&mut self.used)].fill(Record::default());
        self.queues = Default::default();
    }

    pub fn bytes(&mut self, wave: &Wave, address: u64, size: usize, how: Use<'_>, serial: u32) -> Result<&mut [u8]> {
        let (range, total) = (address as usize..address as usize + size, self.bytes.len());
        if range.end > total {
            return Err(error!(
                "out of bounds: {} {size} bytes at offset {} of LDS, which has {total} bytes",
                how.verb(),
                address as i32
            ));
        }
        self.used = self.used.max(range.end);
        for (index, byte) in range.clone().enumerate() {
            if self.records[byte].writes.time == IN_FLIGHT {
                self.meet_transfer(wave, byte, how, index)?;
            }
            match how {
                Use::Read => self.read(wave, byte),
                Use::Write(data) => self.write(wave, byte, data[index], serial),
                Use::Update => self.update(wave, byte),
            }?;
        }
        Ok(&mut self.bytes[range])
    }

    #[inline]
    fn read(&mut self, wave: &Wave, byte: usize) -> Result<()> {
        let Record { writes, serial, .. } = self.records[byte];
        // What a wave wrote itself it may read, even if others write the same.
        let (writers, own) = (writes.unordered(wave), 1 << wave.index);
        if writes.waves == 0 {
            return Err(unwritten(Use::Read, byte));
        } else if writers & !own != 0 && (writers & own == 0 || serial == 0) {
            return Err(self.race(wave, Use::Read, byte, writes, "writes"));
        }
        self.records[byte].reads.add(wave, true);
        Ok(())
    }

    #[inline]
    fn write(&mut self, wave: &Wave, byte: usize, value: u8, serial: u32) -> Result<()> {
        let record = self.records[byte];
        let is_same = record.writes.waves != 0 && self.bytes[byte] == value && record.serial != 0;
        if !is_same {
            if record.serial == serial && record.writes.waves != 0 {
                return Err(error!(
                    "LDS race: two lanes of wave {} write different values to byte {byte} of LDS",
                    wave.index
                ));
            }
            self.check_alone(wave, Use::Write(&[]), byte, record.writes, "writes")?;
            self.check_alone(wave, Use::Write(&[]), byte, record.reads, "reads")?;
        }
        self.records[byte].writes.add(wave, is_same);
        self.records[byte].serial = serial;
        Ok(())
    }

    fn update(&mut self, wave: &Wave, byte: usize) -> Result<()> {
        let record = self.records[byte];
        if record.writes.waves == 0 {
            return Err(unwritten(Use::Update, byte));
        } else if record.serial != 0 {
            self.check_alone(wave, Use::Update, byte, record.writes, "writes")?;
        }
        self.check_alone(wave, Use::Update, byte, record.reads, "reads")?;
        self.records[byte].writes.add(wave, true);
        self.records[byte].serial = 0;
        Ok(())
    }

    #[inline]
    fn check_alone(&self, wave: &Wave, how: Use<'_>, byte: usize, earlier: Accesses, verb: &str) -> Result<()> {
        if earlier.unordered(wave) & !(1 << wave.index) == 0 {
            Ok(())
        } else {
            Err(self.race(wave, how, byte, earlier, verb))
        }
    }

    #[cold]
    fn race(&self, wave: &Wave, how: Use<'_>, byte: usize, earlier: Accesses, verb: &str) -> Error {
        let other = (earlier.waves & !(1 << wave.index)).ilog2();
        error!(
            "LDS race: wave {} {} byte {byte} of LDS, which wave {other} {verb} with no barrier between",
            wave.index,
            how.verb()
        )
        .with_note(self.source.note("the other access is here", earlier.line))
    }

    /// An access to a byte to which a load is under way.
    #[cold]
    fn meet_transfer(&mut self, wave: &Wave, byte: usize, how: Use<'_>, index: usize) -> Result<()> {
        let writes = self.records[byte].writes;
        if writes.waves == 1 << wave.index && matches!(how, Use::Read) {
            // LLVM makes a wave wait for its own loads.
            self.complete(wave, |transfer, _| !transfer.is_async);
        }
        let is_repeat = matches!(how, Use::Write(data) if data[index] == self.bytes[byte]);
        if is_repeat || self.records[byte].writes.time != IN_FLIGHT {
            return Ok(());
        }
        let loader = writes.waves.ilog2();
        Err(error!(
            "LDS race: wave {} {} byte {byte} of LDS before wave {loader} has waited for its load to there",
            wave.index,
            how.verb()
        )
        .with_note(self.source.note("the load is here", writes.line)))
    }

    /// Notes that these ranges, which the wave has just written, get their bytes only when it has waited for them.
    pub fn start_transfer(&mut self, wave: &Wave, ranges: Vec<std::ops::Range<usize>>, is_async: bool) {
        ranges.iter().cloned().flatten().for_each(|byte| self.records[byte].writes.time = IN_FLIGHT);
        let queue = &mut self.queues[wave.index];
        queue.transfers.push_back(Transfer { ranges, is_async, marks: queue.marks });
    }

    /// Completes the transfers that are `chosen`, given each with the number of later ones.
    fn complete(&mut self, wave: &Wave, chosen: impl Fn(&Transfer, usize) -> bool) {
        let transfers = &mut self.queues[wave.index].transfers;
        let mut later = transfers.len();
        transfers.retain(|transfer| {
            later -= 1;
            let is_done = chosen(transfer, later);
            for byte in transfer.ranges.iter().filter(|_| is_done).cloned().flatten() {
                self.records[byte].writes.time = wave.barriers_reached;
            }
            !is_done
        });
    }

    /// Waits until at most `count` transfers are under way.
    pub fn wait_for_count(&mut self, wave: &Wave, count: usize) {
        self.complete(wave, |_, later| later >= count);
    }

    pub fn set_mark(&mut self, wave: &Wave) {
        self.queues[wave.index].marks += 1;
    }

    /// Waits for the transfers before all marks but the last `count`.
    pub fn wait_for_mark(&mut self, wave: &Wave, count: u64) {
        let reached = self.queues[wave.index].marks.saturating_sub(count);
        self.complete(wave, |transfer, _| transfer.marks < reached);
    }

    pub fn release(&mut self, wave: &Wave) {
        self.complete(wave, |transfer, _| !transfer.is_async);
    }
}

#[cold]
fn unwritten(how: Use<'_>, byte: usize) -> Error {
    error!("unwritten LDS: {} byte {byte} of LDS, which nothing has written yet", how.verb())
}

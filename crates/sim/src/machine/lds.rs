//! LDS, with a record of who last wrote and read each byte.
//!
//! Two accesses of different waves are ordered if a barrier lies between them. Otherwise they race, unless both only
//! read, both are atomic, or the write changes nothing.
//!
//! Neighbouring bytes share a record for as long as every access takes all of them or none. Such a run is a *granule*.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use smalti_ir::{Error, Result, error};

use super::{GARBAGE, Places, Status};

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

/// A workgroup starts with granules of 16 bytes, the widest access.
const COARSEST: u32 = 4;

/// The latest accesses of one kind to a granule.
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
    /// A bit for each wave that has gone through a barrier with a read under way, and has not waited for it since.
    late_readers: u32,
    /// The serial number of the write; 0 for an atomic one.
    serial: u32,
}

/// One instruction that loads from global memory straight to LDS.
struct Transfer {
    ranges: Vec<Range<usize>>,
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

pub struct Lds {
    bytes: Vec<u8>,
    /// One for each granule, up to the last that was touched.
    records: Vec<Record>,
    /// The logarithm of the bytes of a granule.
    grain: u32,
    queues: [Queue; 32],
    places: Arc<dyn Places>,
}

impl Accesses {
    /// The waves whose accesses no barrier separates from what `wave` does now.
    #[inline]
    fn unordered(self, wave: &Status) -> u32 {
        if self.time >= wave.barriers_passed { self.waves } else { 0 }
    }

    #[inline]
    fn add(&mut self, wave: &Status, keeps_others: bool) {
        let others = if keeps_others && self.time == wave.barriers_reached { self.waves } else { 0 };
        *self = Self { waves: others | 1 << wave.index, time: wave.barriers_reached, line: wave.line };
    }
}

impl Lds {
    pub fn new(size: u32, places: Arc<dyn Places>) -> Self {
        let size = size as usize;
        Self {
            bytes: vec![GARBAGE as u8; size],
            records: Vec::new(),
            grain: COARSEST,
            queues: Default::default(),
            places,
        }
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.grain = COARSEST;
        self.queues = Default::default();
    }

    pub fn bytes(&mut self, wave: &Status, address: u64, size: usize, how: Use<'_>, serial: u32) -> Result<&mut [u8]> {
        let (range, total) = (address as usize..address as usize + size, self.bytes.len());
        if range.end > total {
            return Err(error!(
                "out of bounds: {} {size} bytes at offset {} of LDS, which has {total} bytes",
                how.verb(),
                address as i32
            ));
        }
        self.make_records(&range);
        for granule in self.granules(&range) {
            let changes_nothing = matches!(how, Use::Write(data) if {
                let own = granule << self.grain..(granule + 1) << self.grain;
                data[own.start - range.start..].iter().zip(&self.bytes[own]).all(|(new, old)| new == old)
            });
            if self.records[granule].writes.time == IN_FLIGHT && !changes_nothing {
                self.meet_transfer(wave, granule, how)?;
            }
            match how {
                Use::Read => self.read(wave, granule),
                Use::Write(_) => self.write(wave, granule, changes_nothing, serial),
                Use::Update => self.update(wave, granule),
            }?;
        }
        Ok(&mut self.bytes[range])
    }

    /// Makes `bytes` whole granules that have records.
    #[inline]
    fn make_records(&mut self, bytes: &Range<usize>) {
        let grain = (bytes.start | bytes.end).trailing_zeros();
        if grain < self.grain {
            let parts = 1 << (self.grain - grain);
            self.records = self.records.iter().flat_map(|&record| std::iter::repeat_n(record, parts)).collect();
            self.grain = grain;
        }
        if self.records.len() < bytes.end >> self.grain {
            self.records.resize(bytes.end >> self.grain, Record::default());
        }
    }

    fn granules(&self, bytes: &Range<usize>) -> Range<usize> {
        bytes.start >> self.grain..bytes.end >> self.grain
    }

    fn records_of(&mut self, bytes: &Range<usize>) -> &mut [Record] {
        let granules = self.granules(bytes);
        &mut self.records[granules]
    }

    #[inline]
    fn read(&mut self, wave: &Status, granule: usize) -> Result<()> {
        let Record { writes, serial, .. } = self.records[granule];
        // What a wave wrote itself it may read, even if others write the same.
        let (writers, own) = (writes.unordered(wave), 1 << wave.index);
        if writes.waves == 0 {
            return Err(unwritten(Use::Read, granule << self.grain));
        } else if writers & !own != 0 && (writers & own == 0 || serial == 0) {
            return Err(self.race(wave, Use::Read, granule, writes, "writes"));
        }
        self.records[granule].reads.add(wave, true);
        Ok(())
    }

    #[inline]
    fn write(&mut self, wave: &Status, granule: usize, changes_nothing: bool, serial: u32) -> Result<()> {
        let record = self.records[granule];
        let is_same = record.writes.waves != 0 && changes_nothing && record.serial != 0;
        if !is_same {
            if record.serial == serial && record.writes.waves != 0 {
                let byte = granule << self.grain;
                return Err(error!(
                    "LDS race: two lanes of wave {} write different values to byte {byte} of LDS",
                    wave.index
                ));
            }
            self.check_alone(wave, Use::Write(&[]), granule, record.writes, "writes")?;
            self.check_alone(wave, Use::Write(&[]), granule, record.reads, "reads")?;
            if record.late_readers & !(1 << wave.index) != 0 {
                return Err(self.overtaken_read(wave, granule));
            }
        }
        self.records[granule].writes.add(wave, is_same);
        self.records[granule].serial = serial;
        Ok(())
    }

    fn update(&mut self, wave: &Status, granule: usize) -> Result<()> {
        let record = self.records[granule];
        if record.writes.waves == 0 {
            return Err(unwritten(Use::Update, granule << self.grain));
        } else if record.serial != 0 {
            self.check_alone(wave, Use::Update, granule, record.writes, "writes")?;
        }
        self.check_alone(wave, Use::Update, granule, record.reads, "reads")?;
        self.records[granule].writes.add(wave, true);
        self.records[granule].serial = 0;
        Ok(())
    }

    #[inline]
    fn check_alone(&self, wave: &Status, how: Use<'_>, granule: usize, earlier: Accesses, verb: &str) -> Result<()> {
        if earlier.unordered(wave) & !(1 << wave.index) == 0 {
            Ok(())
        } else {
            Err(self.race(wave, how, granule, earlier, verb))
        }
    }

    #[cold]
    fn race(&self, wave: &Status, how: Use<'_>, granule: usize, earlier: Accesses, verb: &str) -> Error {
        let byte = granule << self.grain;
        let other = (earlier.waves & !(1 << wave.index)).ilog2();
        error!(
            "LDS race: wave {} {} byte {byte} of LDS, which wave {other} {verb} with no barrier between",
            wave.index,
            how.verb()
        )
        .with_note(self.places.note("the other access is here", earlier.line))
    }

    #[cold]
    fn overtaken_read(&self, wave: &Status, granule: usize) -> Error {
        let Record { late_readers, reads, .. } = self.records[granule];
        let byte = granule << self.grain;
        let reader = (late_readers & !(1 << wave.index)).ilog2();
        error!(
            "LDS race: wave {} writes byte {byte} of LDS before wave {reader} has waited for its read of it",
            wave.index
        )
        .with_note(self.places.note("the read is here", reads.line))
    }

    /// Notes that `wave` takes its read of `bytes` through a barrier, which so does not order it.
    pub fn delay_read(&mut self, wave: &Status, bytes: Range<usize>) {
        for record in self.records_of(&bytes) {
            record.late_readers |= 1 << wave.index;
        }
    }

    /// Notes that `wave` has waited for a read that it had delayed. Only the next barrier orders it.
    pub fn finish_read(&mut self, wave: &Status, bytes: Range<usize>) {
        for record in self.records_of(&bytes) {
            record.late_readers &= !(1 << wave.index);
            record.reads.add(&Status { line: record.reads.line, ..*wave }, true);
        }
    }

    /// An access to a granule to which a load is under way.
    #[cold]
    fn meet_transfer(&mut self, wave: &Status, granule: usize, how: Use<'_>) -> Result<()> {
        let writes = self.records[granule].writes;
        if writes.waves == 1 << wave.index && matches!(how, Use::Read) {
            // LLVM makes a wave wait for its own loads.
            self.complete(wave, |transfer, _| !transfer.is_async);
        }
        if self.records[granule].writes.time != IN_FLIGHT {
            return Ok(());
        }
        let byte = granule << self.grain;
        let loader = writes.waves.ilog2();
        Err(error!(
            "LDS race: wave {} {} byte {byte} of LDS before wave {loader} has waited for its load to there",
            wave.index,
            how.verb()
        )
        .with_note(self.places.note("the load is here", writes.line)))
    }

    /// Notes that these ranges, which the wave has just written, get their bytes only when it has waited for them.
    pub fn start_transfer(&mut self, wave: &Status, ranges: Vec<Range<usize>>, is_async: bool) {
        self.set_write_time(&ranges, IN_FLIGHT);
        let queue = &mut self.queues[wave.index];
        queue.transfers.push_back(Transfer { ranges, is_async, marks: queue.marks });
    }

    /// Completes the transfers that are `chosen`, given each with the number of later ones.
    fn complete(&mut self, wave: &Status, chosen: impl Fn(&Transfer, usize) -> bool) {
        let mut transfers = std::mem::take(&mut self.queues[wave.index].transfers);
        let mut later = transfers.len();
        transfers.retain(|transfer| {
            later -= 1;
            let is_done = chosen(transfer, later);
            if is_done {
                self.set_write_time(&transfer.ranges, wave.barriers_reached);
            }
            !is_done
        });
        self.queues[wave.index].transfers = transfers;
    }

    fn set_write_time(&mut self, ranges: &[Range<usize>], time: u32) {
        for range in ranges {
            self.records_of(range).iter_mut().for_each(|record| record.writes.time = time);
        }
    }

    /// Waits until at most `count` transfers are under way.
    pub fn wait_for_count(&mut self, wave: &Status, count: usize) {
        self.complete(wave, |_, later| later >= count);
    }

    pub fn finish_oldest_transfer(&mut self, wave: &Status) {
        self.wait_for_count(wave, self.queues[wave.index].transfers.len().saturating_sub(1));
    }

    pub fn set_mark(&mut self, wave: &Status) {
        self.queues[wave.index].marks += 1;
    }

    /// Waits for the transfers before all marks but the last `count`.
    pub fn wait_for_mark(&mut self, wave: &Status, count: u64) {
        let reached = self.queues[wave.index].marks.saturating_sub(count);
        self.complete(wave, |transfer, _| transfer.marks < reached);
    }

    pub fn release(&mut self, wave: &Status) {
        self.complete(wave, |transfer, _| !transfer.is_async);
    }
}

#[cold]
fn unwritten(how: Use<'_>, byte: usize) -> Error {
    error!("unwritten LDS: {} byte {byte} of LDS, which nothing has written yet", how.verb())
}

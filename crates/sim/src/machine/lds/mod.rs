//! LDS, and the detection of races in it.
//!
//! The detector works by happens-before. Only barriers order the waves of a workgroup, so a wave's clock is one number.
//! An access is stamped with its *epoch*, the number of barriers that its wave has reached. It happens before all that
//! another wave does after passing more barriers than that. Two accesses of different waves to one byte race if neither
//! happens before the other, unless both read, both are atomic, or the later one writes what is there already.
//!
//! ```text
//! wave 0:  write x (epoch 0)   barrier   read y (epoch 1)
//! wave 1:                      barrier   read x: has passed 1 barrier, more than 0, so this is ordered
//!                                        write y: has passed 1, which is not more than 1, so this is a race
//! ```
//!
//! Whether two accesses race does not depend on which of them the simulator runs first, so one schedule is enough.
//!
//! Each byte has a [`Shadow`] with the waves that wrote it and those that read it, in the latest epoch that had any.
//! Older accesses can be forgotten, because a whole barrier orders them before all that is still to come. Neighbouring
//! bytes share a shadow for as long as every access takes all of them or none. They then form a *granule*.
//!
//! An access that is outstanding at a barrier is not ordered by it. That concerns reads, which are marked in the
//! shadow, and [loads straight to LDS](direct_loads). For a plain write it is a fault at once, which the wait counters
//! report.

mod direct_loads;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use direct_loads::Queue;
use smalti_ir::{Error, Result, bail, error};

use super::{AccessKind, SourceMap, Status, UNINITIALIZED};

/// The epoch of a load to LDS that its wave has not waited for. No barrier orders it.
const OUTSTANDING: u32 = u32::MAX;

/// A workgroup starts with granules of 16 bytes, the widest access.
const MAX_GRANULE_LOG2: u32 = 4;

/// The writes, or the reads, of a granule in the latest epoch that had any.
#[derive(Clone, Copy, Default)]
struct Accesses {
    /// A bit for each wave that made one.
    waves: u32,
    epoch: u32,
    /// The instruction that made the last.
    pc: u32,
}

/// What made the writes that a shadow has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Writers {
    #[default]
    Nothing,
    /// Stores, all of the same value.
    Stores,
    Atomics,
    /// A store, and then atomics of the same wave. The store still races with the atomics of other waves.
    StoreAndAtomics,
}

/// What the detector remembers of a granule.
#[derive(Clone, Copy, Default)]
struct Shadow {
    writes: Accesses,
    reads: Accesses,
    /// A bit for each wave that has reached a barrier with a read outstanding, and has not waited for it since.
    outstanding_readers: u32,
    writers: Writers,
    /// Which execution of a store wrote last.
    store_id: u32,
}

pub struct Lds {
    bytes: Vec<u8>,
    /// One for each granule, up to the last that was touched.
    shadows: Vec<Shadow>,
    /// A granule has 2 to this power of bytes.
    granule_log2: u32,
    /// The outstanding loads to LDS of each wave.
    queues: [Queue; 32],
    source_map: Arc<dyn SourceMap>,
}

fn bit_of(wave: &Status) -> u32 {
    1 << wave.index
}

impl Accesses {
    /// The waves whose accesses no barrier separates from what `wave` does now. It may be among them.
    #[inline]
    fn unordered(self, wave: &Status) -> u32 {
        if self.epoch >= wave.barriers_passed { self.waves } else { 0 }
    }

    #[inline]
    fn race_with(self, wave: &Status) -> bool {
        self.unordered(wave) & !bit_of(wave) != 0
    }

    /// Makes the access of `wave` the only one.
    #[inline]
    fn replace(&mut self, wave: &Status) {
        *self = Self { waves: bit_of(wave), epoch: wave.barriers_reached, pc: wave.pc };
    }

    /// Adds the access of `wave` to those of the same epoch.
    #[inline]
    fn add(&mut self, wave: &Status) {
        let others = if self.epoch == wave.barriers_reached { self.waves } else { 0 };
        self.replace(wave);
        self.waves |= others;
    }
}

impl Lds {
    pub fn new(size: u32, source_map: Arc<dyn SourceMap>) -> Self {
        Self {
            bytes: vec![UNINITIALIZED as u8; size as usize],
            shadows: Vec::new(),
            granule_log2: MAX_GRANULE_LOG2,
            queues: Default::default(),
            source_map,
        }
    }

    /// Makes ready for another workgroup. The bytes stay, since none can be read before it is written again.
    pub fn clear(&mut self) {
        self.shadows.clear();
        self.granule_log2 = MAX_GRANULE_LOG2;
        self.queues = Default::default();
    }

    /// Checks and records the access of one lane, and gives its bytes. The lanes of one store have the same `store_id`.
    pub fn bytes(
        &mut self,
        wave: &Status,
        address: u64,
        size: usize,
        kind: AccessKind<'_>,
        store_id: u32,
    ) -> Result<&mut [u8]> {
        let range = address as usize..address as usize + size;
        let total = self.bytes.len();
        if range.end > total {
            // An address that has wrapped around is easier to understand as a negative one.
            let offset = address as i32;
            bail!("out of bounds: {} {size} bytes at offset {offset} of LDS, which has {total} bytes", kind.verb());
        }
        self.make_shadows(&range);
        for granule in self.granules(&range) {
            let changes_nothing = match kind {
                AccessKind::Write(data) => self.holds(granule, &data[self.first_byte(granule) - range.start..]),
                _ => false,
            };
            if self.shadows[granule].writes.epoch == OUTSTANDING && !changes_nothing {
                self.check_direct_load(wave, granule, kind)?;
            }
            match kind {
                AccessKind::Read => self.read(wave, granule)?,
                AccessKind::Write(_) => self.write(wave, granule, changes_nothing, store_id)?,
                AccessKind::Atomic => self.update(wave, granule)?,
            }
        }
        Ok(&mut self.bytes[range])
    }

    /// Splits all granules until `bytes` are whole ones, and gives each of those a shadow.
    #[inline]
    fn make_shadows(&mut self, bytes: &Range<usize>) {
        let alignment_log2 = (bytes.start | bytes.end).trailing_zeros();
        if alignment_log2 < self.granule_log2 {
            let parts = 1 << (self.granule_log2 - alignment_log2);
            self.shadows = self.shadows.iter().flat_map(|&shadow| std::iter::repeat_n(shadow, parts)).collect();
            self.granule_log2 = alignment_log2;
        }
        let needed = bytes.end >> self.granule_log2;
        if self.shadows.len() < needed {
            self.shadows.resize(needed, Shadow::default());
        }
    }

    #[inline]
    fn granules(&self, bytes: &Range<usize>) -> Range<usize> {
        debug_assert!((bytes.start | bytes.end).trailing_zeros() >= self.granule_log2, "a granule is cut");
        bytes.start >> self.granule_log2..bytes.end >> self.granule_log2
    }

    #[inline]
    fn first_byte(&self, granule: usize) -> usize {
        granule << self.granule_log2
    }

    /// Whether `data` starts with the bytes that `granule` has.
    #[inline]
    fn holds(&self, granule: usize, data: &[u8]) -> bool {
        let old = &self.bytes[self.first_byte(granule)..self.first_byte(granule + 1)];
        old.iter().zip(data).all(|(old, new)| old == new)
    }

    fn shadows_of(&mut self, bytes: &Range<usize>) -> &mut [Shadow] {
        let granules = self.granules(bytes);
        &mut self.shadows[granules]
    }

    #[inline]
    fn read(&mut self, wave: &Status, granule: usize) -> Result<()> {
        let Shadow { writes, writers, .. } = self.shadows[granule];
        if writers == Writers::Nothing {
            return Err(self.unwritten(AccessKind::Read, granule));
        }
        // What a wave has stored itself it may read, even if others store the same.
        let has_stored_the_same = writers == Writers::Stores && writes.waves & bit_of(wave) != 0;
        if writes.race_with(wave) && !has_stored_the_same {
            return Err(self.race(wave, AccessKind::Read, granule, writes, "writes"));
        }
        self.shadows[granule].reads.add(wave);
        Ok(())
    }

    #[inline]
    fn write(&mut self, wave: &Status, granule: usize, changes_nothing: bool, store_id: u32) -> Result<()> {
        let shadow = &self.shadows[granule];
        if shadow.writers == Writers::Stores && changes_nothing {
            // The value is the same in either order. Waves that each hold a copy of a tensor do this all the time.
            self.shadows[granule].writes.add(wave);
        } else {
            if shadow.writers == Writers::Stores && shadow.store_id == store_id {
                let byte = self.first_byte(granule);
                bail!("LDS race: two lanes of wave {} write different values to byte {byte} of LDS", wave.index);
            }
            let kind = AccessKind::Write(&[]);
            if shadow.writes.race_with(wave) {
                return Err(self.race(wave, kind, granule, shadow.writes, "writes"));
            }
            self.check_readers(wave, kind, granule)?;
            self.shadows[granule].writes.replace(wave);
        }
        let shadow = &mut self.shadows[granule];
        shadow.writers = Writers::Stores;
        shadow.store_id = store_id;
        Ok(())
    }

    fn update(&mut self, wave: &Status, granule: usize) -> Result<()> {
        let Shadow { writes, writers, .. } = self.shadows[granule];
        if writers == Writers::Nothing {
            return Err(self.unwritten(AccessKind::Atomic, granule));
        }
        let has_store = writers != Writers::Atomics;
        if has_store && writes.race_with(wave) {
            return Err(self.race(wave, AccessKind::Atomic, granule, writes, "writes"));
        }
        self.check_readers(wave, AccessKind::Atomic, granule)?;

        let shadow = &mut self.shadows[granule];
        if has_store && writes.epoch == wave.barriers_reached {
            // The store is this wave's own, and stays the access that a race is reported with.
            shadow.writers = Writers::StoreAndAtomics;
        } else {
            shadow.writers = Writers::Atomics;
            shadow.writes.add(wave);
        }
        Ok(())
    }

    /// Fails if another wave may still be reading the granule that `wave` changes.
    #[inline]
    fn check_readers(&self, wave: &Status, kind: AccessKind<'_>, granule: usize) -> Result<()> {
        let shadow = &self.shadows[granule];
        if shadow.reads.race_with(wave) {
            return Err(self.race(wave, kind, granule, shadow.reads, "reads"));
        }
        if shadow.outstanding_readers & !bit_of(wave) != 0 {
            return Err(self.overtaken_read(wave, kind, granule));
        }
        Ok(())
    }

    /// Notes that `wave` reaches a barrier while its read of `bytes` is outstanding.
    pub fn read_crosses_barrier(&mut self, wave: &Status, bytes: &Range<usize>) {
        for shadow in self.shadows_of(bytes) {
            shadow.outstanding_readers |= bit_of(wave);
        }
    }

    /// Notes that `wave` has waited for such a read, which then counts as one of the present epoch.
    pub fn finish_read(&mut self, wave: &Status, bytes: &Range<usize>) {
        for shadow in self.shadows_of(bytes) {
            shadow.outstanding_readers &= !bit_of(wave);
            // A race is reported with the read, and not with the wait.
            shadow.reads.add(&Status { pc: shadow.reads.pc, ..*wave });
        }
    }

    #[cold]
    fn unwritten(&self, kind: AccessKind<'_>, granule: usize) -> Error {
        let byte = self.first_byte(granule);
        error!("unwritten LDS: {} byte {byte} of LDS, which nothing has written yet", kind.verb())
    }

    #[cold]
    fn race(&self, wave: &Status, kind: AccessKind<'_>, granule: usize, earlier: Accesses, verb: &str) -> Error {
        let byte = self.first_byte(granule);
        let other = (earlier.waves & !bit_of(wave)).ilog2();
        error!(
            "LDS race: wave {} {} byte {byte} of LDS, which wave {other} {verb} with no barrier between",
            wave.index,
            kind.verb()
        )
        .with_note(self.source_map.note("the other access is here", earlier.pc))
    }

    #[cold]
    fn overtaken_read(&self, wave: &Status, kind: AccessKind<'_>, granule: usize) -> Error {
        let Shadow { outstanding_readers, reads, .. } = self.shadows[granule];
        let byte = self.first_byte(granule);
        let reader = (outstanding_readers & !bit_of(wave)).ilog2();
        error!(
            "LDS race: wave {} {} byte {byte} of LDS before wave {reader} has waited for its read of it",
            wave.index,
            kind.verb()
        )
        .with_note(self.source_map.note("the read is here", reads.pc))
    }
}

//! Loads from global memory straight to LDS.
//!
//! The simulator writes their bytes at once, but stamps them with the epoch [`OUTSTANDING`], which races with every
//! access. When the wave waits for the load, the stamp becomes the epoch of that wait. So the wave itself may then use
//! the bytes, and the others may after the next barrier.
//!
//! Machine code waits by its counters alone. In LLVM IR some waits are still implicit: LLVM inserts one before a fence,
//! and before the wave reads the bytes itself, unless the load is `async`. Those are waited for by *marks*.

use std::collections::VecDeque;
use std::ops::Range;

use smalti_ir::{Result, error};

use super::{Lds, OUTSTANDING, bit_of};
use crate::machine::{AccessKind, Status};

/// One instruction that is outstanding.
struct DirectLoad {
    /// The bytes of LDS that it writes.
    ranges: Vec<Range<usize>>,
    /// Whether only an explicit wait completes it.
    is_async: bool,
    /// How many marks the wave had set before it.
    marks: u64,
}

/// The outstanding loads of one wave, from the oldest.
#[derive(Default)]
pub struct Queue {
    loads: VecDeque<DirectLoad>,
    marks: u64,
}

impl Lds {
    /// Notes that `ranges`, which the wave has just written, get their bytes only when it has waited for them.
    pub fn start_direct_load(&mut self, wave: &Status, ranges: Vec<Range<usize>>, is_async: bool) {
        self.set_write_epoch(&ranges, OUTSTANDING);
        let queue = &mut self.queues[wave.index];
        queue.loads.push_back(DirectLoad { ranges, is_async, marks: queue.marks });
    }

    pub fn finish_oldest_direct_load(&mut self, wave: &Status) {
        if let Some(load) = self.queues[wave.index].loads.pop_front() {
            self.set_write_epoch(&load.ranges, wave.barriers_reached);
        }
    }

    /// Waits until at most `count` loads are outstanding.
    pub fn wait_for_count(&mut self, wave: &Status, count: usize) {
        while self.queues[wave.index].loads.len() > count {
            self.finish_oldest_direct_load(wave);
        }
    }

    pub fn set_mark(&mut self, wave: &Status) {
        self.queues[wave.index].marks += 1;
    }

    /// Waits for the loads before all marks but the last `count`.
    pub fn wait_for_mark(&mut self, wave: &Status, count: u64) {
        let reached = self.queues[wave.index].marks.saturating_sub(count);
        while self.queues[wave.index].loads.front().is_some_and(|load| load.marks < reached) {
            self.finish_oldest_direct_load(wave);
        }
    }

    /// The wait that LLVM inserts by itself, for all loads that are not `async`.
    pub fn wait_implicitly(&mut self, wave: &Status) {
        for load in std::mem::take(&mut self.queues[wave.index].loads) {
            if load.is_async {
                self.queues[wave.index].loads.push_back(load);
            } else {
                self.set_write_epoch(&load.ranges, wave.barriers_reached);
            }
        }
    }

    /// Checks an access to a granule to which a load is outstanding. Only an implicit wait can save it.
    #[cold]
    pub(super) fn check_direct_load(&mut self, wave: &Status, granule: usize, kind: AccessKind<'_>) -> Result<()> {
        let writes = self.shadows[granule].writes;
        if writes.waves == bit_of(wave) && matches!(kind, AccessKind::Read) {
            self.wait_implicitly(wave);
        }
        if self.shadows[granule].writes.epoch != OUTSTANDING {
            return Ok(());
        }
        let byte = self.first_byte(granule);
        let loader = writes.waves.ilog2();
        let error = error!(
            "LDS race: wave {} {} byte {byte} of LDS before wave {loader} has waited for its load to there",
            wave.index,
            kind.verb()
        );
        Err(error.with_note(self.source_map.note("the load is here", writes.pc)))
    }

    fn set_write_epoch(&mut self, ranges: &[Range<usize>], epoch: u32) {
        for range in ranges {
            for shadow in self.shadows_of(range) {
                shadow.writes.epoch = epoch;
            }
        }
    }
}

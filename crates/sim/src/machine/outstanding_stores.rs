//! Stores to global memory that were still outstanding when their wave reached a barrier.
//!
//! A workgroup of RDNA in WGP mode spans two compute units, each with its own cache. A barrier there orders only the
//! stores that their wave has waited for. Another wave that loads the bytes of any other store may get the old value.
//! Such a store is kept here until its wave has waited for it, and a further barrier has followed that wait.

use std::ops::Range;

use smalti_ir::{Result, error};

use super::{SourceMap, Status, overlap};

struct Store {
    wave: usize,
    pc: u32,
    ranges: Vec<Range<u64>>,
    hull: Range<u64>,
    /// How many barriers the wave had reached when it waited at last. The next one orders the store.
    finished_at: Option<u32>,
}

#[derive(Default)]
pub struct OutstandingStores(Vec<Store>);

/// From the first byte of `ranges` to the last.
fn hull(ranges: &[Range<u64>]) -> Range<u64> {
    let start = ranges.iter().map(|range| range.start).min();
    let end = ranges.iter().map(|range| range.end).max();
    start.unwrap_or(0)..end.unwrap_or(0)
}

impl Store {
    fn is_ordered_for(&self, wave: &Status) -> bool {
        self.finished_at.is_some_and(|barriers| barriers < wave.barriers_passed)
    }

    fn touches(&self, range: &Range<u64>) -> bool {
        self.ranges.iter().any(|own| overlap(own, range))
    }
}

impl OutstandingStores {
    pub fn add(&mut self, wave: &Status, ranges: Vec<Range<u64>>, pc: u32) {
        self.0.retain(|store| !store.is_ordered_for(wave));
        self.0.push(Store { wave: wave.index, pc, hull: hull(&ranges), ranges, finished_at: None });
    }

    /// Notes that `wave` has waited for one more of its stores here.
    pub fn finish_oldest(&mut self, wave: &Status) {
        if let Some(store) = self.0.iter_mut().find(|store| store.wave == wave.index && store.finished_at.is_none()) {
            store.finished_at = Some(wave.barriers_reached);
        }
    }

    /// Fails if `wave` loads what only another wave has stored, and too late.
    pub fn check_load(&self, wave: &Status, loaded: &[Range<u64>], source_map: &dyn SourceMap) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        // Most loads are of other buffers, which comparing the hulls shows.
        let hull = hull(loaded);
        let near = self.0.iter().filter(|store| overlap(&store.hull, &hull) && !store.is_ordered_for(wave));
        let (own, others): (Vec<_>, Vec<_>) = near.partition(|store| store.wave == wave.index);
        for range in loaded {
            // What a wave has stored itself it may load, even if others store there too.
            if let Some(store) = others.iter().find(|store| store.touches(range))
                && !own.iter().any(|store| store.touches(range))
            {
                let message = format!(
                    "missing wait: wave {} loads what wave {} has stored and not waited for before the barrier",
                    wave.index, store.wave
                );
                return Err(error!("{message}").with_note(source_map.note("the store is here", store.pc)));
            }
        }
        Ok(())
    }
}

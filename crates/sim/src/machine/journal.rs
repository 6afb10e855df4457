//! What a workgroup does to global memory while it runs on speculation, and whether that still holds afterwards.

use std::ops::Range;

use hashbrown::HashMap;
use smalti_ir::{Result, ensure};

use super::{Regions, Use};

/// A workgroup whose journal would be longer runs alone.
const MAX_ENTRIES: usize = 1 << 22;
const MAX_WRITTEN_BYTES: usize = 1 << 26;

/// A set of bytes has a mask for each line of this many.
const LINE_BYTES: u64 = 64;

#[derive(Default)]
pub struct Journal {
    /// For each region, whether it was read while no workgroup had written to it. Such reads are not listed.
    has_unlisted_reads: Vec<bool>,
    reads: Vec<Range<u64>>,
    writes: Vec<Range<u64>>,
    /// The bytes of all writes, one after another.
    written: Vec<u8>,
    /// For each region, from the first address that was written to the last.
    spans: Vec<Range<u64>>,
}

/// The lanes of an instruction mostly touch neighbouring bytes, which then take one entry.
fn append(ranges: &mut Vec<Range<u64>>, range: Range<u64>) -> Result<()> {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
    ensure!(ranges.len() <= MAX_ENTRIES, "the journal is full");
    Ok(())
}

impl Journal {
    pub fn new(regions: usize) -> Self {
        Self { has_unlisted_reads: vec![false; regions], spans: vec![0..0; regions], ..Self::default() }
    }

    /// Fails if the workgroup may be reading its own write, which memory does not have yet.
    #[inline]
    pub fn read(&mut self, region: usize, range: Range<u64>, is_region_written: bool) -> Result<()> {
        let span = &self.spans[region];
        if range.start < span.end && span.start < range.end {
            let recent = self.writes.iter().take(4096);
            let is_apart = recent.clone().all(|write| write.end <= range.start || range.end <= write.start);
            ensure!(is_apart && recent.len() == self.writes.len(), "the workgroup reads what it has written");
        }
        if is_region_written {
            return append(&mut self.reads, range);
        }
        self.has_unlisted_reads[region] = true;
        Ok(())
    }

    /// Gives the place for the bytes.
    #[inline]
    pub fn write(&mut self, region: usize, range: Range<u64>) -> Result<&mut [u8]> {
        let span = &mut self.spans[region];
        *span = if span.is_empty() { range.clone() } else { span.start.min(range.start)..span.end.max(range.end) };
        let start = self.written.len();
        ensure!(start <= MAX_WRITTEN_BYTES, "the journal is full");
        self.written.resize(start + (range.end - range.start) as usize, 0);
        append(&mut self.writes, range)?;
        Ok(&mut self.written[start..])
    }
}

/// Each line that `range` touches, with the mask of its bytes there.
fn lines(range: &Range<u64>) -> impl Iterator<Item = (u64, u64)> + use<> {
    let Range { start, end } = *range;
    (start / LINE_BYTES..end.div_ceil(LINE_BYTES)).map(move |line| {
        let below = |address: u64| crate::float::mask(address.saturating_sub(line * LINE_BYTES).min(LINE_BYTES) as u32);
        (line, below(end) & !below(start))
    })
}

/// What the workgroups of a batch have written so far.
#[derive(Default)]
pub struct Batch {
    lines: HashMap<u64, u64>,
    regions: Vec<usize>,
}

impl Batch {
    /// Whether all that the workgroup of `journal` has read is still what it was.
    pub fn admits(&self, journal: &Journal) -> bool {
        let is_written = |(line, mask): (u64, u64)| self.lines.get(&line).is_some_and(|written| written & mask != 0);
        !self.regions.iter().any(|&region| journal.has_unlisted_reads[region])
            && !journal.reads.iter().flat_map(lines).any(is_written)
    }

    pub fn commit(&mut self, journal: &Journal, regions: &mut Regions<'_>) -> Result<()> {
        let mut global = regions.exclusive();
        let mut rest = &journal.written[..];
        for write in &journal.writes {
            let (data, later) = rest.split_at((write.end - write.start) as usize);
            global.bytes(write.start, data.len(), Use::Write(data))?.copy_from_slice(data);
            rest = later;
            for (line, mask) in lines(write) {
                *self.lines.entry(line).or_default() |= mask;
            }
        }
        for (region, span) in journal.spans.iter().enumerate() {
            if !span.is_empty() && !self.regions.contains(&region) {
                self.regions.push(region);
            }
        }
        Ok(())
    }
}

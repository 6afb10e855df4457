//! The read set and the write log of a workgroup that runs on speculation, and the check whether it can be committed.
//!
//! Most reads are of inputs, to which nothing ever writes. A read is therefore listed only if the launch has written to
//! its region before the batch. Otherwise the journal notes just the region, and any write to that is a conflict.

use std::ops::Range;

use hashbrown::HashMap;
use smalti_ir::{Result, ensure};

use super::{AccessKind, Regions, overlap};
use crate::bits::mask;

/// A workgroup whose journal would be longer runs alone.
const MAX_ENTRIES: usize = 1 << 22;
const MAX_WRITTEN_BYTES: usize = 1 << 26;

/// A read among the workgroup's own writes is compared with each of them only if there are no more than this.
const MAX_SEARCHED_WRITES: usize = 4096;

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
        if overlap(&self.spans[region], &range) {
            let is_apart =
                self.writes.len() <= MAX_SEARCHED_WRITES && !self.writes.iter().any(|write| overlap(write, &range));
            ensure!(is_apart, "the workgroup reads what it has written");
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
        let below = |address: u64| mask(address.saturating_sub(line * LINE_BYTES).min(LINE_BYTES) as u32);
        (line, below(end) & !below(start))
    })
}

/// What the workgroups of a batch have written so far.
#[derive(Default)]
pub struct Batch {
    /// The mask of the written bytes in each line.
    lines: HashMap<u64, u64>,
    /// The regions that those lie in.
    regions: Vec<usize>,
}

impl Batch {
    /// Whether all that the workgroup of `journal` has read is still what it was.
    pub fn admits(&self, journal: &Journal) -> bool {
        let is_written = |(line, mask): (u64, u64)| self.lines.get(&line).is_some_and(|written| written & mask != 0);
        !self.regions.iter().any(|&region| journal.has_unlisted_reads[region])
            && !journal.reads.iter().flat_map(lines).any(is_written)
    }

    /// Applies the writes of `journal` to the real memory.
    pub fn commit(&mut self, journal: &Journal, regions: &mut Regions<'_>) -> Result<()> {
        let mut global = regions.exclusive();
        let mut rest = &journal.written[..];
        for write in &journal.writes {
            let (data, later) = rest.split_at((write.end - write.start) as usize);
            global.bytes(write.start, data.len(), AccessKind::Write(data))?.copy_from_slice(data);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a workgroup that reads the bytes `read` of a buffer can be committed after one that writes 60..70.
    fn is_admitted(read: Range<u64>, was_written_before: bool) -> bool {
        let mut bytes = [0; 256];
        let mut regions = Regions::default();
        let start = regions.add("buffer".to_owned(), &mut bytes, false).unwrap();
        let mut writer = Journal::new(1);
        writer.write(0, start + 60..start + 70).unwrap().fill(1);
        let mut reader = Journal::new(1);
        reader.read(0, start + read.start..start + read.end, was_written_before).unwrap();

        let mut batch = Batch::default();
        batch.commit(&writer, &mut regions).unwrap();
        assert_eq!(bytes[59..71], [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0]);
        batch.admits(&reader)
    }

    #[test]
    fn listed_reads_conflict_by_the_byte() {
        assert_eq!([0..60, 0..61, 69..70, 70..256].map(|read| is_admitted(read, true)), [true, false, false, true]);
    }

    #[test]
    fn unlisted_reads_conflict_with_any_write_to_their_region() {
        assert!(!is_admitted(200..204, false));
    }

    #[test]
    fn a_workgroup_cannot_read_its_own_write() {
        let mut journal = Journal::new(1);
        journal.write(0, 0..4).unwrap();
        journal.write(0, 8..12).unwrap();
        assert!(journal.read(0, 4..8, false).is_ok());
        assert!(journal.read(0, 7..9, false).is_err());
    }
}

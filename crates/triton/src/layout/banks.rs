//! Choosing a layout of shared memory that threads reach with wide accesses and without bank conflicts.
//!
//! Shared memory is rows of banks. It serves a wave in fixed groups of lanes, each of which could fill one row. A group
//! has a conflict if two of its lanes ask for different rows of one bank. The lanes of a group span a space of indices,
//! so a layout is free of conflicts if no move between rows alone lies in that space.
//!
//! Say that lanes read a column of a matrix whose rows each fill the banks. In row-major order they all meet in one
//! bank. If the move to the next row of banks is `row ^ column` in place of `row`, then no combination of such moves
//! stays in the column, and each lane has a bank of its own. That is a swizzle.

use smalti_ir::Result;

use super::{Distributed, Shared, Span, apply};

/// The most that one thread moves at once.
const ACCESS_BYTES: u32 = 16;
const BANK_BYTES: u32 = 4;
/// One word of each of 32 banks.
const ROW_BYTES: u32 = 128;
/// What a lane gets from a transposing read.
const TRANSPOSING_BYTES: u32 = 8;
/// An access takes about as long as so many vector instructions.
const REPACKS_PER_ACCESS: u32 = 2;
/// A copy from global memory should take whole lines of the cache.
const CACHE_LINE_BYTES: u32 = 128;

/// How the shared memory of a GPU serves a wave.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Banks {
    /// 32 banks, and groups of consecutive lanes.
    Plain,
    /// AMD's 32 banks. A read of 16 bytes takes the lanes 0 to 3 with 20 to 23.
    Amd,
    /// Reads of 8 bytes or more have 64 banks, and one of 16 takes the lanes 0 to 3, 12 to 15 and 20 to 27. Reads can
    /// transpose.
    Gfx950,
}

/// Whether an access reads or writes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[doc(hidden)]
pub enum Direction {
    /// From shared memory to registers.
    Read,
    /// From registers to shared memory.
    Write,
}

/// The lanes that are served together.
struct Group {
    /// The indices that they span.
    bases: Vec<u32>,
    row_bytes: u32,
}

impl Banks {
    /// The first group of `layout`, if each lane moves `bytes`.
    fn group(self, layout: &Distributed, direction: Direction, bytes: u32) -> Group {
        let is_read = direction == Direction::Read;
        let row_bytes = if self == Self::Gfx950 && is_read && bytes >= 8 { 2 * ROW_BYTES } else { ROW_BYTES };
        let lanes: Vec<u32> = match (self, is_read && bytes == ACCESS_BYTES) {
            (Self::Amd, true) => vec![1, 2, 20],
            (Self::Gfx950, true) => vec![1, 2, 12, 20],
            _ => (0..(row_bytes / bytes.max(BANK_BYTES)).ilog2()).map(|bit| 1 << bit).collect(),
        };
        Group { bases: lanes.into_iter().map(|lane| apply(&layout.lane, lane)).collect(), row_bytes }
    }

    /// The layout whose addresses a transposing read takes to fill `reader`, and how many of its first register bases
    /// must lie side by side in memory.
    ///
    /// Each 16 lanes read a block, and each lane gets a column of it. For 16 bits, the bases of the lanes `a b c d` and
    /// of the registers `x y` become those of the registers `a b` and of the lanes `c d x y`.
    fn before_transposition(self, reader: &Distributed, element_bytes: u32) -> Option<(Distributed, usize)> {
        let bits = (TRANSPOSING_BYTES / element_bytes).max(1).ilog2() as usize;
        if self != Self::Gfx950 || element_bytes > 2 || reader.register.len() < bits || reader.lane.len() != 6 {
            return None;
        }
        let mut source = reader.clone();
        source.register[..bits].copy_from_slice(&reader.lane[..bits]);
        source.lane = [&reader.lane[bits..4], &reader.register[..bits], &reader.lane[4..]].concat();
        source.register[..bits].iter().all(|basis| basis.is_power_of_two()).then_some((source, bits))
    }
}

/// The places of the two sides in the arrays that have something for each.
const WRITER: usize = 0;
const READER: usize = 1;

/// A layout of shared memory in the making: its lowest offsets, and the groups that it must serve.
struct Plan {
    vector: Vec<u32>,
    /// That of the writer, and that of the reader.
    groups: [Group; 2],
    /// The cost for both sides, in accesses.
    accesses: u32,
}

impl Plan {
    /// `widths` says how many bases of `vector` each of the `sides` moves at once.
    fn new(banks: Banks, sides: [&Distributed; 2], vector: Vec<u32>, widths: [usize; 2], element_bytes: u32) -> Self {
        let groups = [(WRITER, Direction::Write), (READER, Direction::Read)]
            .map(|(side, direction)| banks.group(sides[side], direction, element_bytes << widths[side]));
        let accesses = [WRITER, READER].map(|side| sides[side].register_count() >> widths[side]).iter().sum::<u32>();
        // Elements that share a word in memory but not in registers take one more instruction for each word.
        let repacks =
            |side: usize| element_bytes < BANK_BYTES && widths[side] > 0 && sides[side].register[0] != vector[0];
        let words = |side: usize| sides[side].register_count() * element_bytes / BANK_BYTES;
        let accesses = accesses + (0..2).filter(|&side| repacks(side)).map(words).sum::<u32>() / REPACKS_PER_ACCESS;
        Self { vector, groups, accesses }
    }

    /// Only one side can be wider than what both share. A transposing read is a third way.
    fn cheapest(banks: Banks, writer: &Distributed, reader: &Distributed, element_bytes: u32) -> Self {
        let most = (ACCESS_BYTES / element_bytes).max(1).ilog2() as usize;
        let [written, read] = [writer, reader]
            .map(|side| side.register.iter().copied().filter(|basis| basis.is_power_of_two()).collect::<Vec<_>>());
        let extended = |start: &[u32], own: &[u32]| -> Vec<u32> {
            let more = own.iter().filter(|basis| !start.contains(basis));
            start.iter().chain(more).copied().take(most).collect()
        };
        let common: Vec<u32> = read.iter().copied().filter(|basis| written.contains(basis)).take(most).collect();

        let for_reader = extended(&common, &read);
        let for_writer = extended(&common, &written);
        let wide_read = [common.len(), for_reader.len()];
        let wide_write = [for_writer.len(), common.len()];
        let mut best = Self::new(banks, [writer, reader], for_reader, wide_read, element_bytes);
        let mut others = vec![Self::new(banks, [writer, reader], for_writer, wide_write, element_bytes)];
        if let Some((source, bits)) = banks.before_transposition(reader, element_bytes)
            && source.register[..bits].iter().all(|basis| written.contains(basis))
        {
            let vector = extended(&source.register[..bits], &written);
            let widths = [vector.len(), bits];
            others.push(Self::new(banks, [writer, &source], vector, widths, element_bytes));
        }
        for other in others {
            if other.accesses < best.accesses {
                best = other;
            }
        }
        best
    }
}

impl Shared {
    /// The register bases of `layout` that step through the offsets 1, 2, 4 and so on: what a thread moves at once.
    #[doc(hidden)]
    pub fn vector_bases(&self, layout: &Distributed, element_bytes: u32) -> Vec<u32> {
        let unpadded = self.padding.iter().flat_map(|&(every, gap)| [every, gap]);
        let most = unpadded.fold((ACCESS_BYTES / element_bytes).max(1), u32::min);
        let offsets: Vec<u32> = layout.levels().concat().iter().map(|&basis| self.offset(basis)).collect();
        let step = |bit: u32| {
            let basis = layout.register.iter().find(|&&basis| self.offset(basis) == 1 << bit)?;
            (offsets.iter().filter(|&offset| offset >> bit & 1 == 1).count() == 1).then_some(*basis)
        };
        (0..most.ilog2()).map_while(step).collect()
    }

    /// If transposing reads can fill `reader`, the layout whose addresses they take, and the bases that each one moves.
    /// The registers of both layouts have the same numbers.
    #[doc(hidden)]
    pub fn transposing_reads(
        &self,
        banks: Banks,
        reader: &Distributed,
        element_bytes: u32,
    ) -> Option<(Distributed, Vec<u32>)> {
        let (source, bits) = banks.before_transposition(reader, element_bytes)?;
        let vector = source.register[..bits].to_vec();
        self.vector_bases(&source, element_bytes).starts_with(&vector).then_some((source, vector))
    }

    /// The lanes that are served first, with the widest accesses that this layout allows `layout`.
    fn first_group(&self, banks: Banks, direction: Direction, layout: &Distributed, element_bytes: u32) -> Group {
        if direction == Direction::Read
            && let Some((source, _)) = self.transposing_reads(banks, layout, element_bytes)
        {
            return banks.group(&source, direction, TRANSPOSING_BYTES);
        }
        banks.group(layout, direction, element_bytes << self.vector_bases(layout, element_bytes).len())
    }

    /// How many cycles the worst access of `layout` takes where one would do.
    #[doc(hidden)]
    pub fn conflict_ways(&self, banks: Banks, direction: Direction, layout: &Distributed, element_bytes: u32) -> u32 {
        let Group { bases, row_bytes } = self.first_group(banks, direction, layout, element_bytes);
        let byte = |lane| self.padded(self.offset(apply(&bases, lane))) * u64::from(element_bytes);
        let bank_and_word =
            |byte: u64| (byte % u64::from(row_bytes) / u64::from(BANK_BYTES), byte / u64::from(BANK_BYTES));
        let mut words: Vec<_> = (0..1 << bases.len()).map(byte).map(bank_and_word).collect();
        words.sort_unstable();
        words.dedup();
        words.chunk_by(|a, b| a.0 == b.0).map(|bank| bank.len() as u32).max().unwrap_or(1)
    }

    /// A layout through which elements pass quickly from the registers of `writer` to those of `reader`.
    ///
    /// From the lowest, its offsets step through the vector, the rest of a row of banks, and the rows. The moves
    /// between rows are chosen first, greedily, from outside what the lanes of either side span. The rest of a row is
    /// then whatever completes the basis.
    pub fn between(banks: Banks, writer: &Distributed, reader: &Distributed, element_bytes: u32) -> Result<Self> {
        let Plan { vector, groups, .. } = Plan::cheapest(banks, writer, reader, element_bytes);
        let bits = reader.extents.bits() as usize;
        let units = || (0..bits).map(|bit| 1u32 << bit).filter(|unit| !vector.contains(unit));
        let pairs = || {
            units().flat_map(|first| units().filter(move |&second| second < first).map(move |second| first | second))
        };

        // The moves between rows, from the highest offset down. The writer's rows may be shorter, and so one more.
        let wanted =
            groups.each_ref().map(|group| bits.saturating_sub((group.row_bytes / element_bytes).ilog2() as usize));
        let mut spans = groups.each_ref().map(|group| Span::of(vector.iter().chain(&group.bases)));
        let mut rows = Vec::new();
        let mut add_rows = |rows: &mut Vec<u32>, sides: &[usize], count: usize| {
            for candidate in units().rev().chain(pairs()) {
                if rows.len() < count && sides.iter().all(|&side| !spans[side].contains(candidate)) {
                    for span in spans.iter_mut() {
                        span.insert(candidate);
                    }
                    rows.push(candidate);
                }
            }
        };
        add_rows(&mut rows, &[WRITER, READER], wanted[READER]);
        // A row follows the writer, so that Triton can slice it; but where conflicts remain, the reader is spared.
        let first = if rows.len() < wanted[READER] { READER } else { WRITER };
        add_rows(&mut rows, &[first], wanted[first]);

        let mut span = Span::of(vector.iter().chain(&rows));
        let mut row: Vec<u32> = units().collect();
        row.sort_by_key(|unit| (!groups[first].bases.contains(unit), !groups[1 - first].bases.contains(unit)));
        row.retain(|&unit| span.insert(unit));
        rows.reverse();
        Self::from_elements(reader.extents.clone(), &[vector, row, rows].concat())
    }

    /// A layout for `readers` that a copy from global memory can fill, whose addresses run along `axis`.
    ///
    /// One instruction of such a copy fills a *chunk* of `chunk_bytes`, lane after lane, so it cannot swizzle.
    /// Conflicts are avoided by a gap after each chunk, and by the choice of which elements share one. This tries the
    /// ways to deal the bits that a group of lanes spans to the places that decide the bank.
    #[doc(hidden)]
    pub fn for_copy(
        banks: Banks,
        readers: &[Distributed],
        axis: usize,
        element_bytes: u32,
        chunk_bytes: u32,
    ) -> Result<Self> {
        let reader = &readers[0];
        let ways = |layout: &Self| -> u32 {
            readers.iter().map(|reader| layout.conflict_ways(banks, Direction::Read, reader, element_bytes)).sum()
        };
        let bits = reader.extents.bits() as usize;
        let place_of = |bytes: u32| ((bytes / element_bytes).ilog2() as usize).min(bits);
        let line: Vec<u32> = reader.extents.steps(axis).take(place_of(CACHE_LINE_BYTES)).collect();
        // The other bits of an index, with the rest of `axis` first.
        let mut free = Vec::new();
        for unit in reader.extents.steps(axis).chain((0..bits).map(|bit| 1 << bit)) {
            if !line.contains(&unit) && !free.contains(&unit) {
                free.push(unit);
            }
        }

        let plain = Self::from_elements(reader.extents.clone(), &[&line[..], &free].concat())?;
        let group = plain.first_group(banks, Direction::Read, reader, element_bytes);
        let spanned = group.bases.iter().fold(0, |all, basis| all | basis);
        let (deciding, others): (Vec<u32>, Vec<u32>) = free.iter().partition(|&unit| unit & spanned != 0);
        // First the rest of a row of banks, then the number of the chunk, and last what has no effect on the bank.
        let end_of_row = place_of(group.row_bytes).min(place_of(chunk_bytes));
        let places: Vec<usize> = (line.len()..end_of_row)
            .chain(place_of(chunk_bytes)..bits)
            .chain(end_of_row..place_of(chunk_bytes))
            .collect();

        let mut fewest_ways = ways(&plain);
        let mut best = plain;
        for gap_bytes in [16, 32, 64, 128] {
            for order in permutations(&deciding) {
                let has_no_conflict = fewest_ways as usize == readers.len();
                if has_no_conflict {
                    return Ok(best);
                }
                let mut elements = [&line[..], &free].concat();
                for (&place, &unit) in places.iter().zip(order.iter().chain(&others)) {
                    elements[place] = unit;
                }
                let padding = vec![(chunk_bytes / element_bytes, gap_bytes / element_bytes)];
                let candidate = Self { padding, ..Self::from_elements(reader.extents.clone(), &elements)? };
                let ways = ways(&candidate);
                if ways < fewest_ways {
                    fewest_ways = ways;
                    best = candidate;
                }
            }
        }
        Ok(best)
    }
}

/// All orders of `items`, from the one that they have.
fn permutations(items: &[u32]) -> Vec<Vec<u32>> {
    if items.len() <= 1 {
        return vec![items.to_vec()];
    }
    let starting_with = |index: usize| {
        let rest = [&items[..index], &items[index + 1..]].concat();
        permutations(&rest).into_iter().map(move |rest| [&items[index..=index], &rest].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}

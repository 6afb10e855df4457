//! Choosing a layout of shared memory that threads reach with wide accesses and without bank conflicts.

use smalti_ir::Result;

use super::{Distributed, Shared, Span};

/// The most that one thread moves at once.
const ACCESS_BYTES: u32 = 16;
const BANK_BYTES: u32 = 4;
/// One word of each bank.
const ROW_BYTES: u32 = 128;

/// The bases of the lanes that shared memory serves together when each moves `bytes`.
fn lanes_served_together(layout: &Distributed, bytes: u32) -> &[u32] {
    &layout.lane[..layout.lane.len().min((ROW_BYTES / bytes.max(BANK_BYTES)).ilog2() as usize)]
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

    /// How many cycles the worst access of `layout` takes where one would do, in a model of 32 banks of 4 bytes.
    #[doc(hidden)]
    pub fn conflict_ways(&self, layout: &Distributed, element_bytes: u32) -> u32 {
        let lanes = lanes_served_together(layout, element_bytes << self.vector_bases(layout, element_bytes).len());
        let word = |lane| {
            self.padded(self.offset(super::apply(lanes, lane))) * u64::from(element_bytes) / u64::from(BANK_BYTES)
        };
        let mut words: Vec<u64> = (0..1 << lanes.len()).map(word).collect();
        words.sort_unstable();
        words.dedup();
        let banks = u64::from(ROW_BYTES / BANK_BYTES);
        (0..banks).map(|bank| words.iter().filter(|&word| word % banks == bank).count() as u32).max().unwrap_or(1)
    }

    /// A layout through which elements pass quickly from the registers of `writer` to those of `reader`.
    #[doc(hidden)]
    pub fn between(writer: &Distributed, reader: &Distributed, element_bytes: u32) -> Result<Self> {
        let (vector, widths) = widest_vector([writer, reader], element_bytes);
        let units = || (0..reader.extents.bits()).map(|bit| 1u32 << bit).filter(|unit| !vector.contains(unit));
        let row_bits = ((ROW_BYTES / element_bytes).ilog2().min(reader.extents.bits()) as usize).max(vector.len());

        // Lanes that are served together must not differ by a move between rows alone.
        let served = [(writer, widths[0]), (reader, widths[1])]
            .map(|(layout, width)| lanes_served_together(layout, element_bytes << width));
        let mut spans = served.map(|lanes| Span::of(vector.iter().chain(lanes)));
        let pairs =
            units().flat_map(|first| units().filter(move |&second| second < first).map(move |second| first | second));
        let (mut rows, wanted) = (Vec::new(), reader.extents.bits() as usize - row_bits);
        for candidate in units().rev().chain(pairs) {
            if rows.len() < wanted && spans.iter().all(|span| !span.contains(candidate)) {
                spans.iter_mut().for_each(|span| _ = span.insert(candidate));
                rows.push(candidate);
            }
        }
        let mut span = Span::of(vector.iter().chain(&rows));
        // Rows follow the writer, so that Triton can slice them; but where conflicts remain, the reader is spared.
        let first = usize::from(rows.len() < wanted);
        let mut rest: Vec<u32> = units().collect();
        rest.sort_by_key(|unit| (!served[first].contains(unit), !served[1 - first].contains(unit)));
        rest.retain(|&unit| span.insert(unit));
        rows.reverse();
        Self::from_elements(reader.extents.clone(), &[vector, rest, rows].concat())
    }

    /// A layout with no swizzle that `reader` reads without conflicts, and whose rows follow `axis` as far as they can.
    /// A copy that bypasses registers can fill it.
    #[doc(hidden)]
    pub fn unswizzled_for(reader: &Distributed, axis: usize, element_bytes: u32) -> Result<Self> {
        let steps = reader.extents.steps(axis);
        let vector = steps.clone().take((ACCESS_BYTES / element_bytes).max(1).ilog2() as usize);
        let served =
            lanes_served_together(reader, element_bytes * reader.run_length(axis).min(ACCESS_BYTES / element_bytes));
        let all =
            vector.chain(served.iter().copied()).chain(steps).chain((0..reader.extents.bits()).map(|bit| 1 << bit));
        let mut span = Span::default();
        let elements: Vec<u32> = all.filter(|&unit| unit.is_power_of_two() && span.insert(unit)).collect();
        Self::from_elements(reader.extents.clone(), &elements)
    }
}

/// The bases of the lowest offsets, and how many of them each side has in registers.
fn widest_vector(sides: [&Distributed; 2], element_bytes: u32) -> (Vec<u32>, [usize; 2]) {
    let most = (ACCESS_BYTES / element_bytes).max(1).ilog2() as usize;
    let [written, read] =
        sides.map(|side| side.register.iter().copied().filter(|basis| basis.is_power_of_two()).collect::<Vec<_>>());
    let common: Vec<u32> = read.iter().copied().filter(|basis| written.contains(basis)).take(most).collect();
    let extended = |own: &[u32]| -> Vec<u32> {
        let more = own.iter().filter(|basis| !common.contains(basis));
        common.iter().chain(more).copied().take(most).collect()
    };
    // Only one side can be wider than what both share.
    let options = [(extended(&read), 1), (extended(&written), 0)].map(|(vector, side)| {
        let mut widths = [common.len(); 2];
        widths[side] = vector.len();
        (vector, widths)
    });
    let accesses =
        |widths: &[usize; 2]| (sides[0].register_count() >> widths[0]) + (sides[1].register_count() >> widths[1]);
    let [for_reader, for_writer] = options;
    if accesses(&for_writer.1) < accesses(&for_reader.1) { for_writer } else { for_reader }
}

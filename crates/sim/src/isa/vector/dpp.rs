//! DPP, a modifier that takes the first operand of an instruction from another lane.

use smalti_ir::Result;

use crate::isa::decoder::Decoder;
use crate::isa::hazards::Unit;
use crate::lanes::{dpp_enables, dpp_source, lanes_of};
use crate::machine::Lanes;

#[derive(Clone)]
pub struct Dpp {
    /// The lane that each lane reads, if there is one.
    sources: [Option<u8>; 64],
    /// The lanes of the rows and banks that the instruction is for.
    chosen: u64,
    /// Whether a lane that has nothing to read gets zero. Otherwise it keeps its old result.
    reads_zero: bool,
    reads_inactive: bool,
}

impl Dpp {
    fn source(&self, lane: usize, active: u64) -> Option<usize> {
        self.sources[lane].map(usize::from).filter(|source| self.reads_inactive || active >> source & 1 == 1)
    }

    pub fn permute(&self, values: &Lanes, active: u64) -> Lanes {
        std::array::from_fn(|lane| self.source(lane, active).map_or(0, |source| values[source]))
    }

    pub fn written_lanes(&self, active: u64) -> u64 {
        let written =
            lanes_of(active & self.chosen).filter(|&lane| self.reads_zero || self.source(lane, active).is_some());
        written.fold(0, |lanes, lane| lanes | 1 << lane)
    }
}

impl Decoder<'_> {
    /// Takes the modifiers of DPP, if the instruction has them. The last word of the encoding has their values.
    pub(super) fn dpp(&mut self) -> Result<Option<Dpp>> {
        let word = self.words.last().map_or(0, |&word| word as usize);
        let mut dpp = Dpp { sources: [None; 64], chosen: u64::MAX, reads_zero: true, reads_inactive: false };
        if self.flag("dpp8") {
            // Each of eight neighbouring lanes has three bits, which name the one of them that it reads.
            dpp.sources = std::array::from_fn(|lane| Some((lane & !7 | word >> (8 + 3 * (lane % 8)) & 7) as u8));
        } else if self.flag("row_mask") {
            for (lane, source) in dpp.sources.iter_mut().enumerate() {
                *source = dpp_source(self.arch, word >> 8 & 0x1FF, lane)?.map(|source| source as u8);
            }
            let row_mask = (word >> 28) as u64;
            let bank_mask = (word >> 24 & 15) as u64;
            let chosen = (0..64).filter(|&lane| dpp_enables(row_mask, bank_mask, lane));
            dpp.chosen = chosen.fold(0, |lanes, lane| lanes | 1 << lane);
            dpp.reads_zero = self.flag("bound_ctrl");
            let is_control =
                |word: &str| ["quad_perm", "row_", "wave_", "bank_mask"].iter().any(|start| word.starts_with(start));
            self.statement.modifiers.retain(|word| !is_control(word));
        } else {
            return Ok(None);
        }
        dpp.reads_inactive = self.flag("fi");
        self.unit = Unit::Dpp;
        Ok(Some(dpp))
    }
}

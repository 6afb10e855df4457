//! How many cycles the banks of LDS need for one instruction.
//!
//! LDS serves a wave in fixed groups of lanes, each of which could fill all banks once. A bank gives one word in a
//! cycle, to any number of lanes. So a group takes as many cycles as the most different words that it asks of one bank.

use super::Direction;
use crate::arch::Arch;

/// The group of each four lanes in a read of 128 bits. The second half of a wave has as many groups again.
const WIDE_READ_GROUPS_OF_32_BANKS: [usize; 8] = [0, 1, 2, 3, 1, 0, 3, 2];
const WIDE_READ_GROUPS_OF_64_BANKS: [usize; 8] = [0, 1, 1, 0, 1, 0, 0, 1];

/// The cycles of an access, and those that it would take without conflicts.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct BankCycles {
    pub actual: u32,
    pub ideal: u32,
}

/// How the banks serve one kind of instruction.
#[derive(Clone, Copy)]
pub struct Banks {
    count: usize,
    words_per_lane: usize,
    wide_read_groups: Option<[usize; 8]>,
}

/// A word that a lane asks for. Requests sort by their fields, from the first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    group: usize,
    bank: usize,
    word: usize,
}

impl Banks {
    /// For an instruction that moves `bytes` for each lane. One with two addresses `is_pair`.
    pub fn new(arch: Arch, direction: Direction, bytes: usize, is_pair: bool) -> Self {
        let is_read = direction == Direction::Read;
        // Only the wide reads of gfx950 use all of its 64 banks.
        let count = if arch == Arch::Gfx950 && is_read && bytes >= 8 && !is_pair { 64 } else { 32 };
        let words_per_lane = bytes.div_ceil(4).next_power_of_two();
        let groups = if count == 64 { WIDE_READ_GROUPS_OF_64_BANKS } else { WIDE_READ_GROUPS_OF_32_BANKS };
        Self { count, words_per_lane, wide_read_groups: (is_read && words_per_lane == 4).then_some(groups) }
    }

    fn group_of(self, lane: usize) -> usize {
        match self.wide_read_groups {
            Some(groups) => groups[lane % 32 / 4] + lane / 32 * 4,
            None => lane / (self.count / self.words_per_lane),
        }
    }

    /// `lanes` has the address of each active lane.
    pub fn cycles(self, lanes: impl Iterator<Item = (usize, u64)>) -> BankCycles {
        let mut requests = Vec::with_capacity(64 * self.words_per_lane);
        let mut is_aligned = true;
        for (lane, address) in lanes {
            let first = address as usize / 4;
            is_aligned &= first.is_multiple_of(self.words_per_lane);
            let words = first..first + self.words_per_lane;
            requests.extend(words.map(|word| Request { group: self.group_of(lane), bank: word % self.count, word }));
        }
        let active_lanes = requests.len() / self.words_per_lane;
        // Lanes of one group that ask for the same word get it by broadcast.
        requests.sort_unstable();
        requests.dedup();

        let mut cycles = BankCycles::default();
        for group in requests.chunk_by(|a, b| a.group == b.group) {
            let fullest_bank = group.chunk_by(|a, b| a.bank == b.bank).map(<[_]>::len).max();
            cycles.actual += fullest_bank.unwrap_or(0) as u32;
            cycles.ideal += 1;
        }
        if !is_aligned {
            // The hardware then serves one lane at a time.
            cycles.actual = active_lanes as u32;
        }
        cycles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles(arch: Arch, direction: Direction, bytes: usize, address: impl Fn(u64) -> u64) -> (u32, u32) {
        let cycles = Banks::new(arch, direction, bytes, false).cycles((0..64).map(|lane| (lane, address(lane as u64))));
        (cycles.actual, cycles.ideal)
    }

    #[test]
    fn neighbours_and_equal_addresses_have_no_conflict() {
        assert_eq!(cycles(Arch::Gfx942, Direction::Read, 4, |lane| 4 * lane), (2, 2));
        assert_eq!(cycles(Arch::Gfx942, Direction::Read, 4, |_| 0), (2, 2));
        assert_eq!(cycles(Arch::Gfx942, Direction::Read, 16, |lane| 16 * lane), (8, 8));
        assert_eq!(cycles(Arch::Gfx950, Direction::Read, 16, |lane| 16 * lane), (4, 4));
        assert_eq!(cycles(Arch::Gfx950, Direction::Write, 16, |lane| 16 * lane), (8, 8));
    }

    #[test]
    fn a_column_lies_in_one_bank() {
        assert_eq!(cycles(Arch::Gfx942, Direction::Read, 4, |lane| 128 * lane), (64, 2));
    }

    #[test]
    fn rows_of_128_bytes_conflict_four_ways_on_gfx950() {
        // The operand of an MFMA of 16x16x32, without a swizzle.
        assert_eq!(cycles(Arch::Gfx950, Direction::Read, 16, |lane| 128 * (lane % 16) + 16 * (lane / 16)), (16, 4));
    }

    #[test]
    fn a_misaligned_read_serves_one_lane_at_a_time() {
        assert_eq!(cycles(Arch::Gfx950, Direction::Read, 16, |lane| 4 + 16 * lane), (64, 4));
    }
}

//! Bank conflicts of plain loads and stores.

use std::collections::{BTreeMap, BTreeSet};

use smalti_ir::{Result, ensure};

use super::{RegisterMap, SharedMap};

const BANKS: i64 = 32;
const WORD: i64 = 4;
/// The most bytes that one thread moves at once.
const WIDEST: i64 = 16;

/// What it takes a warpgroup to move a whole array between registers and shared memory.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub struct BankUse {
    /// The bytes that each thread moves with one instruction.
    pub bytes_per_access: i64,
    /// The cycles that the banks would need with no conflict.
    pub ideal_cycles: i64,
    /// The further cycles that conflicts cost.
    pub conflicts: i64,
    /// The most different words that are asked of one bank at once; 1 means no conflict.
    pub worst_ways: i64,
}

/// Counts the conflicts when each thread moves its registers one after the other, each with the widest instruction
/// that its elements' places allow. A warp is served in groups of lanes that together ask for 128 bytes.
pub fn bank_use(registers: &RegisterMap, shared: &SharedMap) -> Result<BankUse> {
    ensure!(registers.shape() == shared.shape(), "the two layouts are on arrays of different shapes");
    let (bits, length) = (shared.element_bits, registers.vector_length());
    let mut vectors: BTreeMap<(i64, i64, i64), Vec<i64>> = BTreeMap::new();
    for (holder, byte) in registers.holders().zip(shared.byte_offsets()) {
        vectors.entry((holder.warp, holder.lane, holder.register)).or_insert_with(|| vec![0; length as usize])
            [holder.vector_index as usize] = byte;
    }
    let is_one_access = |bytes: &[i64]| {
        let width = (bytes.len() as i64 * bits / 8).max(1);
        bytes[0] % width == 0 && (0..).zip(bytes).all(|(index, &byte)| byte == bytes[0] + index * bits / 8)
    };
    let fits = |&count: &i64| {
        length % count == 0 && vectors.values().all(|bytes| bytes.chunks(count as usize).all(is_one_access))
    };
    let count = std::iter::successors(Some(WIDEST * 8 / bits), |count| Some(count / 2))
        .take_while(|&count| count > 1)
        .find(fits)
        .unwrap_or(1);
    let bytes_per_access = (count * bits / 8).max(1);
    let (words_per_lane, replicas) = ((bytes_per_access / WORD).max(1), registers.replica_offsets());

    // The words that each cycle asks for: by warp, register, part of the register, and group of lanes.
    let mut cycles: BTreeMap<[i64; 4], BTreeSet<i64>> = BTreeMap::new();
    for (&(warp, lane, register), bytes) in &vectors {
        for ((part, first), (more_warps, more_lanes)) in (0..)
            .zip(bytes.iter().step_by(count as usize))
            .flat_map(|access| replicas.iter().map(move |&replica| (access, replica)))
        {
            let group = (lane + more_lanes) * words_per_lane / BANKS;
            cycles
                .entry([warp + more_warps, register, part, group])
                .or_default()
                .extend((first / WORD..).take(words_per_lane as usize));
        }
    }
    let ways = |words: &BTreeSet<i64>| {
        (0..BANKS).map(|bank| words.iter().filter(|&word| word % BANKS == bank).count() as i64).max().unwrap_or(1)
    };
    Ok(cycles.values().map(ways).fold(BankUse { bytes_per_access, ..BankUse::default() }, |sum, ways| BankUse {
        ideal_cycles: sum.ideal_cycles + 1,
        conflicts: sum.conflicts + ways - 1,
        worst_ways: sum.worst_ways.max(ways),
        ..sum
    }))
}

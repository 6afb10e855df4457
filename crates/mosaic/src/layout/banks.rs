//! Bank conflicts of loads and stores.

use std::collections::{BTreeMap, BTreeSet};

use ::serde::Serialize;
use smalti_ir::{Result, ensure};

use super::shared::PIECE;
use super::transfer::{self, Memory};
use super::{RegisterLayout, RegisterMap, SharedMap};

pub(super) const BANKS: i64 = 32;
pub(super) const WORD: i64 = 4;
/// The most bytes that one thread moves at once.
const WIDEST: i64 = 16;

/// The order and the instructions in which registers move.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Pattern {
    /// All lanes move the same register at once.
    #[default]
    Plain,
    /// Half of the lanes take their registers in a rotated order, which avoids conflicts.
    Staggered,
    /// By `ldmatrix.trans` or `stmatrix.trans`.
    Transposing,
}

/// What it takes a warpgroup to move a whole array between registers and shared memory.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug, Serialize)]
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
    /// How the registers move.
    pub pattern: Pattern,
}

impl BankUse {
    /// Adds a cycle, `times` over, in which these `words` are asked for.
    pub(crate) fn count_cycles(&mut self, times: i64, words: impl IntoIterator<Item = i64>) {
        let mut words: Vec<i64> = words.into_iter().collect();
        words.sort_unstable();
        words.dedup();
        let mut per_bank = [0; BANKS as usize];
        for word in words {
            per_bank[word.rem_euclid(BANKS) as usize] += 1;
        }
        let ways = per_bank.into_iter().fold(1, i64::max);
        self.ideal_cycles += times;
        self.conflicts += times * (ways - 1);
        self.worst_ways = self.worst_ways.max(ways);
    }
}

/// Counts the conflicts of the transfer that JAX makes by default. Where it finds none, each thread moves its registers
/// one after the other, each with the widest instruction that its elements' places allow.
///
/// A warp is served in groups of lanes that together ask for 128 bytes.
pub fn bank_use(registers: &RegisterMap, shared: &SharedMap) -> Result<BankUse> {
    ensure!(registers.shape() == shared.shape(), "the two layouts are on arrays of different shapes");
    Ok(optimized(registers, shared).unwrap_or_else(|| register_by_register(registers, shared)))
}

fn optimized(registers: &RegisterMap, shared: &SharedMap) -> Option<BankUse> {
    let (RegisterLayout::Tiled(layout), [] | [_]) = (&registers.layout, &shared.tiling.tiles[..]) else { return None };
    let shape = shared.shape();
    let strides: Vec<i64> = (1..=shape.len()).map(|dim| shape[dim..].iter().product()).collect();
    let tile = shared.tiling.tiles.first().map_or(&[][..], Vec::as_slice);
    let memory = Memory::new(shape, &strides, tile, shared.pieces_per_row * PIECE, shared.element_bits).ok()?;
    transfer::plan(layout, &memory, true, true).ok()
}

fn register_by_register(registers: &RegisterMap, shared: &SharedMap) -> BankUse {
    let bits = shared.element_bits;
    let length = registers.vector_length();
    // The bytes at which the elements of each register lie, by warp, lane and register.
    let mut vectors: BTreeMap<(i64, i64, i64), Vec<i64>> = BTreeMap::new();
    for (holder, byte) in registers.holders().zip(shared.byte_offsets()) {
        let key = (holder.warp, holder.lane, holder.register);
        let vector = vectors.entry(key).or_insert_with(|| vec![0; length as usize]);
        vector[holder.vector_index as usize] = byte;
    }

    // The most elements that every thread can move with one aligned access.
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
    let words_per_lane = (bytes_per_access / WORD).max(1);
    let replicas = registers.replica_offsets();

    // The words that each cycle asks for: by warp, register, part of the register, and group of lanes.
    let mut cycles: BTreeMap<[i64; 4], BTreeSet<i64>> = BTreeMap::new();
    for (&(warp, lane, register), bytes) in &vectors {
        for (part, first) in (0..).zip(bytes.iter().step_by(count as usize)) {
            for &(more_warps, more_lanes) in &replicas {
                let group = (lane + more_lanes) * words_per_lane / BANKS;
                let words = (first / WORD..).take(words_per_lane as usize);
                cycles.entry([warp + more_warps, register, part, group]).or_default().extend(words);
            }
        }
    }
    let mut total = BankUse { bytes_per_access, ..BankUse::default() };
    for words in cycles.into_values() {
        total.count_cycles(1, words);
    }
    total
}

//! Conversions inside a warp. [`Shuffle`] says how they work.

use smalti_gpu::llvm::{self, OpKind as Llvm};
use smalti_ir::{Result, Type, Value, error};
use smalti_triton::layout::{Distributed, Span, apply};

use super::Lowering;
use super::threads::lane_value;
use crate::Arch;
use crate::lds::{Move, Shuffle, Swap};

/// The bit of a register's number for each of `bases`.
fn register_bits(layout: &Distributed, bases: &[u32]) -> Vec<u32> {
    bases.iter().filter_map(|basis| layout.register.iter().position(|own| own == basis)).map(|at| 1 << at).collect()
}

impl Lowering<'_> {
    pub fn shuffle(&mut self, source: &[Value], Move { from, to }: &Move, shuffle: &Shuffle) -> Result<Vec<Value>> {
        // Each word stands at the register of its first element.
        let packed_bits = register_bits(from, &shuffle.packed);
        let is_first = |register: u32| packed_bits.iter().all(|bit| register & bit == 0);
        let firsts: Vec<u32> = (0..from.register_count()).filter(|&register| is_first(register)).collect();
        let mut words = source.to_vec();
        for &first in &firsts {
            let parts = (0..1 << packed_bits.len()).map(|part| source[(first | apply(&packed_bits, part)) as usize]);
            words[first as usize] = self.e.pack_stored(parts);
        }

        for &Swap { register_bit, lane_bit } in &shuffle.swaps {
            for &low in firsts.iter().filter(|&first| first >> register_bit & 1 == 0) {
                let low = low as usize;
                let high = low | 1 << register_bit;
                [words[low], words[high]] = self.swap_with_lane([words[low], words[high]], lane_bit);
            }
        }

        // For each index: the bits of the register, and above them those of the lane, that hold it.
        let swapped = &shuffle.swapped;
        let holders = Span::of(swapped.register.iter().chain(&swapped.lane));
        let holder = |index: u32| holders.solve(index).ok_or_else(|| error!("an element would change its warp"));
        let lane_of = |holder: u64| (holder >> swapped.register.len()) as u32;
        // Where lanes hold copies, each reads the copy that is nearest to itself.
        let mut lane_bases = Vec::new();
        for (bit, &basis) in to.lane.iter().enumerate() {
            lane_bases.push(lane_of(holder(basis)?) | u32::from(swapped.lane[bit] == 0) << bit);
        }
        for (new, old) in to.warp.iter().zip(&swapped.warp) {
            lane_bases.push(lane_of(holder(new ^ old)?));
        }
        let is_own_lane = swapped.lane == to.lane && swapped.warp == to.warp;
        let source_lane = self.per_thread(&lane_bases).value;

        let element_type = self.e.ty(source[0]);
        let mut elements = Vec::new();
        for register in 0..to.register_count() {
            let holder = holder(to.element(register))?;
            let old = holder as u32 & (swapped.register_count() - 1);
            let part: usize = (0..).zip(&packed_bits).map(|(at, bit)| usize::from(old & bit != 0) << at).sum();
            let mut word = words[packed_bits.iter().fold(old, |first, bit| first & !bit) as usize];
            if !is_own_lane {
                let lane = self.e.with(Llvm::Xor, source_lane, lane_of(holder));
                word = lane_value(&mut self.e, word, lane);
            }
            elements.push(self.e.unpack_stored(word, element_type)[part]);
        }
        Ok(elements)
    }

    /// The lanes without `bit` give their `high` for the `low` of the lanes with it.
    pub fn swap_with_lane(&mut self, [low, high]: [Value; 2], bit: usize) -> [Value; 2] {
        let ty = self.e.ty(low);
        if self.options.arch == Arch::Gfx950 && bit >= 4 && self.e.bits_of(ty) == 32 {
            let pair = llvm::struct_of(self.ir(), &[Type::I32; 2]).expect("a struct can hold two integers");
            let [low, high] = [low, high].map(|value| self.e.bitcast(value, Type::I32));
            let unset = self.e.bool(false);
            let both =
                self.e.intrinsic(&format!("llvm.amdgcn.permlane{}.swap", 1 << bit), &[low, high, unset, unset], pair);
            return [0, 1].map(|index| {
                let word = self.e.extract_value(both, &[index]);
                self.e.bitcast(word, ty)
            });
        }
        let is_low = self.lacks_bits(1 << bit);
        let given = self.e.select(is_low, high, low);
        let taken = self.across(given, bit, 0);
        [self.e.select(is_low, low, taken), self.e.select(is_low, taken, high)]
    }
}

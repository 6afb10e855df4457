//! Converting a layout inside each warp, without shared memory.
//!
//! A lane can read one register of any other lane, but all lanes must name the same register. So first, each bit of an
//! index that is to go from the registers to the lanes is *swapped* with a bit of the lanes: two lanes that differ in
//! it trade half of their registers. After that, the register that a lane needs no longer depends on the lane, and one
//! permutation of the lanes for each register does the rest.

use smalti_triton::layout::{Distributed, Span};

use super::Move;

/// A swap takes three selects and an exchange for two words.
const INSTRUCTIONS_OF_SWAP: u32 = 2;
/// So few instructions take less time than a round trip through shared memory with its barriers.
const ALWAYS_CHEAPER: u32 = 16;

/// A bit of a register's number that trades places with a bit of a lane's number.
pub struct Swap {
    pub register_bit: usize,
    pub lane_bit: usize,
}

/// How a [`Move`] is made inside each warp.
pub struct Shuffle {
    /// The register bases that both layouts have, and whose elements travel in one word.
    pub packed: Vec<u32>,
    /// In order.
    pub swaps: Vec<Swap>,
    /// The layout after the swaps.
    pub swapped: Distributed,
}

impl Shuffle {
    /// `None` if elements change their warp, or if shared memory is cheaper.
    pub fn of(Move { from, to }: &Move, element_bytes: u32) -> Option<Self> {
        let is_plain = |layout: &Distributed| {
            let mut span = Span::default();
            layout
                .levels()
                .concat()
                .into_iter()
                .all(|basis| basis == 0 || basis.is_power_of_two() && span.insert(basis))
        };
        let keeps_its_warp = |(&old, new): (&u32, &u32)| old == *new || old == 0 && from.lane.contains(new);
        if !is_plain(from) || !is_plain(to) || !from.warp.iter().zip(&to.warp).all(keeps_its_warp) {
            return None;
        }

        let mut swapped = from.clone();
        let mut swaps = Vec::new();
        for (wanted_at, basis) in to.lane.iter().enumerate() {
            let Some(register) = swapped.register.iter().position(|own| own == basis) else { continue };
            // The lane bit that makes room must be one that the result wants in registers, or one that only makes
            // copies.
            let can_leave = |&lane: &usize| swapped.lane[lane] == 0 || to.register.contains(&swapped.lane[lane]);
            let lane = std::iter::once(wanted_at).chain(0..swapped.lane.len()).find(can_leave)?;
            std::mem::swap(&mut swapped.register[register], &mut swapped.lane[lane]);
            swaps.push(Swap { register_bit: register, lane_bit: lane });
        }

        debug_assert!(
            to.lane.iter().all(|basis| !swapped.register.contains(basis) || *basis == 0),
            "no register depends on the lane"
        );

        let per_word = (4 / element_bytes).max(1).ilog2() as usize;
        let packed: Vec<u32> =
            to.register.iter().copied().filter(|it| from.register.contains(it)).take(per_word).collect();
        let words = |layout: &Distributed| (layout.register_count() >> packed.len()) * element_bytes.div_ceil(4);
        let permutes = swapped.lane != to.lane || swapped.warp != to.warp;
        let instructions = INSTRUCTIONS_OF_SWAP * swaps.len() as u32 * words(from) + u32::from(permutes) * words(to);
        let full_words = (to.register_count() * element_bytes).div_ceil(4);
        let is_cheaper = instructions <= ALWAYS_CHEAPER.max(INSTRUCTIONS_OF_SWAP * full_words);
        is_cheaper.then_some(Self { packed, swaps, swapped })
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use smalti_ir::{Context, Result};
    use smalti_triton::layout::apply;
    use smalti_triton::ttg::BlockedAttr;

    use super::*;

    /// A conversion of 512 elements on two warps of 64, which deals the bits below the warp's out anew.
    fn random_move(cx: &Context, rng: &mut Rng) -> Result<Move> {
        let from = Distributed::new(cx, BlockedAttr::new(cx, &[4], &[64], &[2], &[0], None)?.into(), &[512])?;
        let mut bases = [&from.register[..], &from.lane].concat();
        rng.shuffle(&mut bases);
        let mut to = from.clone();
        to.lane = bases.split_off(2);
        to.register = bases;
        Ok(Move { from, to })
    }

    #[test]
    fn after_the_swaps_all_lanes_find_each_element_in_the_same_register() -> Result<()> {
        let cx = crate::testing::context();
        let mut swap_count = 0;
        for seed in 0..100 {
            let moved = random_move(&cx, &mut Rng::with_seed(seed))?;
            // With two swaps, shared memory may be cheaper.
            let Some(shuffle) = Shuffle::of(&moved, 2) else { continue };
            swap_count += shuffle.swaps.len();
            let element = |layout: &Distributed, lane, register| apply(&layout.lane, lane) ^ layout.element(register);
            let mut held: Vec<[u32; 4]> =
                (0..64).map(|lane| [0, 1, 2, 3].map(|register| element(&moved.from, lane, register))).collect();
            for &Swap { register_bit, lane_bit } in &shuffle.swaps {
                let before = held.clone();
                for (lane, register) in (0..64).flat_map(|lane| (0..4).map(move |register| (lane, register))) {
                    if lane >> lane_bit & 1 != register >> register_bit & 1 {
                        held[lane][register] = before[lane ^ 1 << lane_bit][register ^ 1 << register_bit];
                    }
                }
            }
            for register in 0..4 {
                let source_register = |lane: u32| {
                    let wanted = element(&moved.to, lane, register);
                    held.iter().find_map(|registers| registers.iter().position(|&own| own == wanted)).unwrap()
                };
                assert!((0..64).all(|lane| source_register(lane) == source_register(0)), "seed {seed}");
            }
        }
        assert!(swap_count >= 20, "only {swap_count} swaps were checked");
        Ok(())
    }

    #[test]
    fn an_element_that_changes_its_warp_is_not_shuffled() -> Result<()> {
        let mut moved = random_move(&crate::testing::context(), &mut Rng::with_seed(0))?;
        std::mem::swap(&mut moved.to.lane[0], &mut moved.to.warp[0]);
        assert!(Shuffle::of(&moved, 2).is_none());
        Ok(())
    }
}

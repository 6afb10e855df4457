//! Packing allocations into one memory, so that those that are alive together do not overlap.
//!
//! This is first fit by decreasing size: each allocation takes the lowest offset at which it clears all earlier ones
//! that it conflicts with. Buffers come before scratch, which lives for one op and fills the gaps.
//!
//! ```text
//! offset 0    |-- buffer a --|  |- scratch -|
//! offset 64        |------- buffer b -------|          time runs to the right
//! ```

use std::cmp::Reverse;
use std::ops::Range;

/// Below this, shared memory does not limit how many workgroups run at once.
pub const SMALL_BYTES: u64 = 4 << 10;

pub struct Allocation {
    pub bytes: u64,
    /// The positions, in program order, of the ops during which it is alive.
    pub lifetime: Range<usize>,
    /// For scratch, how many ops before it have any.
    pub scratch_index: Option<usize>,
}

/// Which allocations do not share memory although they could. An op that reuses the memory of the last needs a further
/// barrier.
#[derive(Clone, Copy, Debug)]
pub enum KeepApart {
    /// The scratch of each op and that of the next.
    Neighbours,
    /// All that are small.
    Small,
    Nothing,
}

impl Allocation {
    fn conflicts_with(&self, other: &Self, apart: KeepApart) -> bool {
        let is_kept_apart = match apart {
            KeepApart::Neighbours => {
                self.scratch_index.zip(other.scratch_index).is_some_and(|(a, b)| a.abs_diff(b) == 1)
            }
            KeepApart::Small => self.bytes.max(other.bytes) <= SMALL_BYTES,
            KeepApart::Nothing => false,
        };
        is_kept_apart || self.lifetime.start < other.lifetime.end && other.lifetime.start < self.lifetime.end
    }
}

/// The bytes of each allocation.
pub struct Packing(pub Vec<Range<u64>>);

impl Packing {
    pub fn new(allocations: &[Allocation], apart: KeepApart) -> Self {
        let mut order: Vec<usize> = (0..allocations.len()).collect();
        order.sort_by_key(|&index| {
            let Allocation { bytes, lifetime, .. } = &allocations[index];
            (lifetime.len() <= 1, Reverse(*bytes), lifetime.start)
        });

        let mut ranges = vec![0..0; allocations.len()];
        for (placed, &index) in order.iter().enumerate() {
            let own = &allocations[index];
            let conflicts = order[..placed].iter().filter(|&&other| own.conflicts_with(&allocations[other], apart));
            let mut taken: Vec<Range<u64>> = conflicts.map(|&other| ranges[other].clone()).collect();
            taken.sort_by_key(|range| range.start);
            let mut start = 0;
            for range in &taken {
                if start + own.bytes > range.start {
                    start = start.max(range.end);
                }
            }
            debug_assert!(taken.iter().all(|range| range.end <= start || start + own.bytes <= range.start));
            ranges[index] = start..start + own.bytes;
        }
        Self(ranges)
    }

    pub fn total_bytes(&self) -> u64 {
        self.0.iter().map(|range| range.end).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_allocations(rng: &mut fastrand::Rng) -> Vec<Allocation> {
        let mut scratch_indices = 0..;
        let allocation = |start: usize| {
            let is_scratch = rng.bool();
            let lifetime = start..start + if is_scratch { 1 } else { rng.usize(1..8) };
            let scratch_index = if is_scratch { scratch_indices.next() } else { None };
            Allocation { bytes: 16 * rng.u64(1..600), lifetime, scratch_index }
        };
        (0..12).map(allocation).collect()
    }

    #[test]
    fn no_byte_has_two_owners_at_once() {
        for seed in 0..300 {
            let allocations = random_allocations(&mut fastrand::Rng::with_seed(seed));
            for apart in [KeepApart::Neighbours, KeepApart::Small, KeepApart::Nothing] {
                let packing = Packing::new(&allocations, apart);
                for time in 0..20 {
                    let alive = allocations.iter().zip(&packing.0).filter(|(it, _)| it.lifetime.contains(&time));
                    let mut alive: Vec<(&Allocation, &Range<u64>)> = alive.collect();
                    alive.sort_by_key(|(_, range)| range.start);
                    assert!(
                        alive.iter().all(|(it, range)| range.end - range.start == it.bytes && range.start % 16 == 0)
                    );
                    assert!(alive.windows(2).all(|pair| pair[0].1.end <= pair[1].1.start), "seed {seed}, {apart:?}");
                }
            }
        }
    }

    #[test]
    fn scratch_alternates_between_two_places_only_if_neighbours_are_kept_apart() {
        let scratch = |index: usize| Allocation { bytes: 64, lifetime: index..index + 1, scratch_index: Some(index) };
        let allocations = [0, 1, 2].map(scratch);
        assert_eq!(Packing::new(&allocations, KeepApart::Nothing).total_bytes(), 64);
        assert_eq!(Packing::new(&allocations, KeepApart::Neighbours).0, [0..64, 64..128, 0..64]);
        assert_eq!(Packing::new(&allocations, KeepApart::Small).total_bytes(), 192);
    }
}

//! How much of its traffic an instruction takes from memory, and not from the caches that all workgroups share.
//!
//! Those caches are taken to be so large that each byte comes from memory once. Instructions whose addresses overlap
//! are taken to use one buffer. The launch then needs at most the whole extent of that buffer, and at most what the
//! sampled workgroups need, scaled up to all. That amount is spread over the first touch of each sector by each
//! workgroup.
//!
//! If 100 workgroups each read the whole of one matrix, the share is thus 1%. If each reads its own rows, it is 100%.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use super::Trace;

/// For each of the `instructions`, the share of the sectors that it touches for which it goes to memory.
pub fn shares_from_memory(sample: &[Vec<Trace>], workgroups: u64, instructions: usize) -> Vec<f64> {
    let buffers = Buffers::of(sample);
    // For each buffer, the sectors that any sampled workgroup touches, and the sum of how many each touches.
    let mut of_any_workgroup = vec![HashSet::new(); buffers.extents.len()];
    let mut requested = vec![0; buffers.extents.len()];
    // For each instruction, how many sectors it touches, and for how many it is the first of its workgroup to do so.
    let mut touches = vec![0; instructions];
    let mut first_touches = vec![0; instructions];
    for waves in sample {
        let mut of_this_workgroup = HashSet::new();
        for (instruction, sectors) in global_accesses(waves) {
            let buffer = buffers.of_instruction[&instruction];
            of_any_workgroup[buffer].extend(sectors.iter().copied());
            let new = sectors.iter().filter(|&&sector| of_this_workgroup.insert(sector)).count();
            requested[buffer] += new;
            first_touches[instruction as usize] += new;
            touches[instruction as usize] += sectors.len();
        }
    }

    let scale = workgroups as f64 / sample.len() as f64;
    let mut shares = vec![0.0; instructions];
    for (&instruction, &buffer) in &buffers.of_instruction {
        let Extent { first, last } = buffers.extents[buffer];
        let needed = (scale * of_any_workgroup[buffer].len() as f64).min((last - first + 1) as f64);
        let instruction = instruction as usize;
        let share_of_first_touches = first_touches[instruction] as f64 / touches[instruction] as f64;
        shares[instruction] = share_of_first_touches * needed / (scale * requested[buffer] as f64);
    }
    shares
}

/// The instruction and the sectors of each access that touches any.
fn global_accesses(waves: &[Trace]) -> impl Iterator<Item = (u32, &[u64])> {
    let all = waves.iter().flat_map(|trace| {
        trace.accesses.iter().filter_map(|access| {
            Some((trace.steps[access.step], &trace.sectors[access.global.as_ref()?.sectors.clone()]))
        })
    });
    all.filter(|(_, sectors)| !sectors.is_empty())
}

/// The numbers of the first and the last of some sectors.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    first: u64,
    last: u64,
}

/// The buffers, as far as they can be told from the addresses alone.
struct Buffers {
    extents: Vec<Extent>,
    of_instruction: BTreeMap<u32, usize>,
}

impl Buffers {
    fn of(sample: &[Vec<Trace>]) -> Self {
        let mut by_instruction: BTreeMap<u32, Extent> = BTreeMap::new();
        for (instruction, sectors) in sample.iter().flat_map(|waves| global_accesses(waves)) {
            debug_assert!(sectors.is_sorted());
            let extent = by_instruction.entry(instruction).or_insert(Extent { first: u64::MAX, last: 0 });
            extent.first = extent.first.min(sectors[0]);
            extent.last = extent.last.max(sectors[sectors.len() - 1]);
        }

        // Merge the intervals that overlap, in the order of their starts.
        let mut sorted: Vec<_> = by_instruction.into_iter().collect();
        sorted.sort_by_key(|&(_, extent)| extent);
        let mut buffers = Self { extents: Vec::new(), of_instruction: BTreeMap::new() };
        for (instruction, extent) in sorted {
            match buffers.extents.last_mut() {
                Some(open) if extent.first <= open.last => open.last = open.last.max(extent.last),
                _ => buffers.extents.push(extent),
            }
            buffers.of_instruction.insert(instruction, buffers.extents.len() - 1);
        }
        buffers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Arch;
    use crate::timing::Direction;

    /// A wave whose instructions each read one word.
    fn reading(addresses: &[u64]) -> Vec<Trace> {
        let mut trace = Trace::new(Arch::Gfx942);
        for (instruction, &address) in (0..).zip(addresses) {
            trace.step(instruction);
            trace.in_global(Direction::Read, 4, &[(0, address)]);
        }
        vec![trace]
    }

    #[test]
    fn only_the_first_touch_of_the_launch_goes_to_memory() {
        // Each workgroup reads a word that all share, then one of its own, and then that again.
        let sample = [0, 1, 2, 3].map(|group| reading(&[0, 4096 + 64 * group, 4096 + 64 * group]));
        assert_eq!(shares_from_memory(&sample, 4, 3), [0.25, 1.0, 0.0]);
    }
}

//! How much of its traffic an instruction takes from memory, and not from the caches that all workgroups share.
//!
//! Those caches are taken to be so large that each byte comes from memory once. Instructions whose addresses overlap are
//! taken to use one buffer. The launch then needs at most the whole extent of that buffer, and at most what the sampled
//! workgroups need, scaled up to all.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use super::Trace;

/// For each of the `instructions`, the share of the sectors that it touches for which it goes to memory.
pub fn shares_from_memory(sample: &[Vec<Trace>], workgroups: u64, instructions: usize) -> Vec<f64> {
    let buffers = Buffers::of(sample);
    let mut of_any_workgroup = vec![HashSet::new(); buffers.extents.len()];
    // The sectors that a workgroup touches for the first time, by buffer and by instruction, and all by instruction.
    let mut requested = vec![0; buffers.extents.len()];
    let mut first_touches = vec![0; instructions];
    let mut touches = vec![0; instructions];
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
        let (first, last) = buffers.extents[buffer];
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

struct Buffers {
    /// The first and the last sector of each.
    extents: Vec<(u64, u64)>,
    of_instruction: BTreeMap<u32, usize>,
}

impl Buffers {
    fn of(sample: &[Vec<Trace>]) -> Self {
        let mut reaches: BTreeMap<u32, (u64, u64)> = BTreeMap::new();
        for (instruction, sectors) in sample.iter().flat_map(|waves| global_accesses(waves)) {
            let (first, last) = reaches.entry(instruction).or_insert((u64::MAX, 0));
            *first = sectors[0].min(*first);
            *last = sectors[sectors.len() - 1].max(*last);
        }
        let mut reaches: Vec<_> = reaches.into_iter().collect();
        reaches.sort_by_key(|&(_, reach)| reach);

        let mut buffers = Self { extents: Vec::new(), of_instruction: BTreeMap::new() };
        for (instruction, (first, last)) in reaches {
            match buffers.extents.last_mut() {
                Some((_, end)) if first <= *end => *end = last.max(*end),
                _ => buffers.extents.push((first, last)),
            }
            buffers.of_instruction.insert(instruction, buffers.extents.len() - 1);
        }
        buffers
    }
}

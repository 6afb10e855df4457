//! What the waves of a few workgroups did, as far as it decides their time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::banks::{BankCycles, Banks};
use super::hardware::{CACHE_LINE, SECTOR};
use crate::Launch;
use crate::arch::Arch;

/// How many workgroups of a launch are traced.
const SAMPLE_SIZE: u64 = 16;

/// Where private memory is taken to lie. Each wave has 4 GiB from there on.
const PRIVATE_MEMORY: u64 = 1 << 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// The instructions that one wave ran.
pub struct Trace {
    arch: Arch,
    /// Their indices in the listing.
    pub(super) steps: Vec<u32>,
    pub(super) accesses: Vec<Access>,
    /// The numbers of the sectors of global memory that the accesses touch.
    pub(super) sectors: Vec<u64>,
}

/// What one instruction asks of memory. A load to LDS has both parts.
pub(super) struct Access {
    pub step: usize,
    pub direction: Direction,
    /// The bytes of a lane.
    pub bytes: u32,
    pub banks: Option<BankCycles>,
    pub global: Option<GlobalAccess>,
}

pub(super) struct GlobalAccess {
    /// The cycles for which the L1 cache looks up lines, and those of a coalesced access of the same width.
    pub lookups: u32,
    pub ideal_lookups: u32,
    pub sectors: Range<usize>,
}

impl Trace {
    pub fn new(arch: Arch) -> Self {
        Self { arch, steps: Vec::new(), accesses: Vec::new(), sectors: Vec::new() }
    }

    /// Starts the instruction with this index.
    #[inline]
    pub fn step(&mut self, instruction: u32) {
        self.steps.push(instruction);
    }

    /// The access of the instruction that runs.
    fn access(&mut self, direction: Direction, bytes: usize) -> &mut Access {
        let step = self.steps.len() - 1;
        if self.accesses.last().is_none_or(|last| last.step != step) {
            self.accesses.push(Access { step, direction, bytes: 0, banks: None, global: None });
        }
        let last = self.accesses.len() - 1;
        self.accesses[last].bytes += bytes as u32;
        &mut self.accesses[last]
    }

    /// Each of `lanes` moves `bytes` at its address in LDS.
    /// An instruction with two addresses `is_pair`, and calls twice.
    pub fn in_lds(&mut self, direction: Direction, bytes: usize, is_pair: bool, lanes: &[(usize, u64)]) {
        let cycles = Banks::new(self.arch, direction, bytes, is_pair).cycles(lanes.iter().copied());
        let sum = self.access(direction, bytes).banks.get_or_insert_default();
        sum.actual += cycles.actual;
        sum.ideal += cycles.ideal;
    }

    /// The lanes exchange a word through LDS without touching a bank.
    pub fn through_crossbar(&mut self) {
        let cycles = self.arch.wave_size() as u32 / 32;
        self.access(Direction::Read, 4).banks = Some(BankCycles { actual: cycles, ideal: cycles });
    }

    /// Each of `lanes` moves `bytes` at its address in global memory.
    ///
    /// The cache takes 16 lanes at once if they have a word or less, and else 4. It looks up one line in a cycle.
    pub fn in_global(&mut self, direction: Direction, bytes: usize, lanes: &[(usize, u64)]) {
        let lanes_at_once = if bytes <= 4 { 16 } else { 4 };
        let ideal_lookups = (self.arch.wave_size() / lanes_at_once) as u32;
        let mut lookups = ideal_lookups;
        for group in lanes.chunk_by(|a, b| a.0 / lanes_at_once == b.0 / lanes_at_once) {
            // The first line of each group is among the ideal look-ups.
            lookups += distinct(group.iter().map(|&(_, address)| address / CACHE_LINE)).len() as u32 - 1;
        }
        let ends = lanes.iter().flat_map(|&(_, address)| [address, address.saturating_add(bytes as u64 - 1)]);
        let first = self.sectors.len();
        self.sectors.extend(distinct(ends.map(|address| address / SECTOR)));
        let sectors = first..self.sectors.len();
        self.access(direction, bytes).global = Some(GlobalAccess { lookups, ideal_lookups, sectors });
    }

    /// Each of `lanes` moves `bytes` at its address in its private memory, which interleaves the lanes word by word.
    pub fn in_private(&mut self, direction: Direction, bytes: usize, wave: usize, lanes: &[(usize, u64)]) {
        let start = PRIVATE_MEMORY + ((wave as u64) << 32);
        let wave_size = self.arch.wave_size() as u64;
        let interleaved = |&(lane, address): &(usize, u64)| (lane, start + address * wave_size + (lane * bytes) as u64);
        self.in_global(direction, bytes, &lanes.iter().map(interleaved).collect::<Vec<_>>());
    }

    /// Adds the write to LDS of a load that goes straight there.
    pub fn also_in_lds(&mut self, bytes: usize) {
        let cycles = (bytes * self.arch.wave_size()).div_ceil(128) as u32;
        self.access(Direction::Read, 0).banks = Some(BankCycles { actual: cycles, ideal: cycles });
    }
}

fn distinct(numbers: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut numbers: Vec<u64> = numbers.collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// The traces of a launch's sample of workgroups.
pub struct Recording {
    /// The ids of the workgroups, in the order of the launch.
    pub sample: Vec<[u32; 3]>,
    /// By the index in the sample, and that of the wave.
    traces: Mutex<BTreeMap<(usize, usize), Trace>>,
}

impl Recording {
    /// Takes the first and the last workgroup, and others in between at steps of the golden ratio. Equal steps could
    /// keep hitting one column of the grid.
    pub fn new(launch: &Launch) -> Self {
        let count = launch.workgroups();
        let scattered = |index: u64| ((index as f64 * 0.618_033_988_749_895).fract() * count as f64) as u64;
        let numbers = if count <= SAMPLE_SIZE {
            (0..count).collect()
        } else {
            distinct((0..SAMPLE_SIZE - 1).map(scattered).chain([count - 1]))
        };
        Self {
            sample: numbers.into_iter().map(|number| launch.workgroup_id(number)).collect(),
            traces: Mutex::default(),
        }
    }

    /// Where a workgroup stands in the sample, if it does.
    pub fn index_of(&self, group: [u32; 3]) -> Option<usize> {
        self.sample.iter().position(|&sampled| sampled == group)
    }

    /// A workgroup that runs again replaces its traces.
    pub fn keep(&self, workgroup: usize, wave: usize, trace: Trace) {
        self.traces.lock().unwrap_or_else(PoisonError::into_inner).insert((workgroup, wave), trace);
    }

    /// The traces of each workgroup's waves.
    pub(super) fn into_workgroups(self) -> Vec<Vec<Trace>> {
        let mut workgroups: Vec<Vec<Trace>> = self.sample.iter().map(|_| Vec::new()).collect();
        for ((workgroup, _), trace) in self.traces.into_inner().unwrap_or_else(PoisonError::into_inner) {
            workgroups[workgroup].push(trace);
        }
        workgroups
    }
}

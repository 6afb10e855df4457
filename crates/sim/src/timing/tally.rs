//! Counts where the cycles of a replay go.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::trace::Access;
use super::{InstructionCost, LineCost, Stall, Unit};
use crate::isa::Code;

/// The sums over the measured workgroups of a replay.
pub struct Tally {
    busy: [f64; UNITS.len()],
    instructions: Vec<Sums>,
}

/// Both lists are in the order of the variants, whose numbers index the sums.
const UNITS: [Unit; 7] =
    [Unit::Matrix, Unit::Vector, Unit::Scalar, Unit::Lds, Unit::FirstCache, Unit::SecondCache, Unit::Memory];

const STALLS: [Stall; 7] = [
    Stall::MemoryLatency,
    Stall::MemoryQueue,
    Stall::LdsLatency,
    Stall::LdsQueue,
    Stall::Barrier,
    Stall::MatrixCore,
    Stall::Issue,
];

/// The sums for one instruction, or for one line.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: u64,
    issue_cycles: u64,
    stalls: [u64; STALLS.len()],
    bank_cycles: Ratio,
    lookups: Ratio,
}

/// What something has cost, and what it would at best.
#[derive(Clone, Copy, Default)]
struct Ratio {
    actual: u64,
    ideal: u64,
}

impl Ratio {
    fn add(&mut self, actual: impl Into<u64>, ideal: impl Into<u64>) {
        self.actual += actual.into();
        self.ideal += ideal.into();
    }

    fn value(self) -> Option<f64> {
        (self.ideal > 0).then(|| self.actual as f64 / self.ideal as f64)
    }
}

impl Sums {
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.issue_cycles += other.issue_cycles;
        for (sum, cycles) in self.stalls.iter_mut().zip(other.stalls) {
            *sum += cycles;
        }
        self.bank_cycles.add(other.bank_cycles.actual, other.bank_cycles.ideal);
        self.lookups.add(other.lookups.actual, other.lookups.ideal);
    }

    fn cycles(&self) -> u64 {
        self.issue_cycles + self.stalls.iter().sum::<u64>()
    }
}

impl Tally {
    pub fn new(instructions: usize) -> Self {
        Self { busy: Default::default(), instructions: vec![Sums::default(); instructions] }
    }

    pub fn issue(&mut self, instruction: u32, cycles: u64) {
        self.instructions[instruction as usize].count += 1;
        self.instructions[instruction as usize].issue_cycles += cycles;
    }

    pub fn stall(&mut self, instruction: u32, cause: Stall, cycles: u64) {
        self.instructions[instruction as usize].stalls[cause as usize] += cycles;
    }

    pub fn occupy(&mut self, unit: Unit, cycles: f64) {
        self.busy[unit as usize] += cycles;
    }

    pub(super) fn access(&mut self, instruction: u32, access: &Access) {
        let sums = &mut self.instructions[instruction as usize];
        match (&access.global, access.banks) {
            (Some(global), _) => sums.lookups.add(global.lookups, global.ideal_lookups),
            (None, Some(banks)) => sums.bank_cycles.add(banks.actual, banks.ideal),
            (None, None) => {}
        }
    }

    /// The cycles for which each unit has been busy.
    pub fn busy_cycles(&self) -> impl Iterator<Item = (Unit, f64)> {
        UNITS.into_iter().zip(self.busy)
    }

    pub fn commonest_stall(&self) -> Stall {
        let total = |&cause: &Stall| self.instructions.iter().map(|sums| sums.stalls[cause as usize]).sum::<u64>();
        STALLS.into_iter().max_by_key(total).unwrap_or(Stall::Issue)
    }

    /// The costs by source line and by instruction, for one of the `waves` that were measured.
    pub fn costs(&self, code: &Code, waves: f64) -> (Vec<LineCost>, Vec<InstructionCost>) {
        let mut by_line: BTreeMap<(String, u32), Sums> = BTreeMap::new();
        let mut instructions = Vec::new();
        let listed = code.listing.instructions.iter().zip(code.listing.positions());
        for (sums, (instruction, position)) in self.instructions.iter().zip(listed).filter(|(sums, _)| sums.count > 0) {
            by_line.entry(position.map(|it| (it.file, it.line)).unwrap_or_default()).or_default().add(sums);
            instructions.push(InstructionCost {
                address: instruction.address,
                text: instruction.text.clone(),
                count: sums.count as f64 / waves,
                cycles: sums.cycles() as f64 / waves,
            });
        }

        let mut by_line: Vec<_> = by_line.into_iter().collect();
        by_line.sort_by_key(|(_, sums)| Reverse(sums.cycles()));
        let line_cost = |((file, line), sums): ((String, u32), Sums)| {
            let stalls = STALLS.into_iter().zip(sums.stalls).filter(|&(_, cycles)| cycles > 0);
            LineCost {
                file,
                line,
                instructions: sums.count as f64 / waves,
                cycles: sums.cycles() as f64 / waves,
                stalls: stalls.map(|(cause, cycles)| (cause, cycles as f64 / waves)).collect(),
                bank_conflicts: sums.bank_cycles.value(),
                uncoalesced: sums.lookups.value(),
            }
        };
        (by_line.into_iter().map(line_cost).collect(), instructions)
    }
}

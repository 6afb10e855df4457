//! The model's answer: how long a launch takes, what bounds it, and where its waves spend their cycles.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use smalti_ir::{Result, ensure};

use super::compute_unit::{Model, Schedule};
use super::hardware::{Hardware, SIMDS};
use super::trace::Access;
use super::{Recording, reuse};
use crate::Launch;
use crate::isa::Code;

/// A unit that is busy for this share of the time bounds the kernel.
const SATURATED: f64 = 0.7;

/// The estimated time of a launch. Its `Display` is the report of `smalti run --profile`.
///
/// All but `cycles` and `seconds` describe a GPU that has enough such workgroups to keep it full.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The GPU that stands for the architecture, such as `MI300X`.
    pub product: &'static str,
    /// The cycles of this launch.
    pub cycles: u64,
    /// Its time at the peak clock, without the host's work for a launch.
    pub seconds: f64,
    /// Its workgroups.
    pub workgroups: u64,
    /// How many compute units they are dealt to. On RDNA these are workgroup processors.
    pub compute_units: u64,
    /// The cycles that a compute unit needs for each further workgroup.
    pub cycles_per_workgroup: f64,
    /// How many workgroups a compute unit holds at once.
    pub resident_workgroups: u32,
    /// How many waves that gives each SIMD.
    pub waves_per_simd: f64,
    /// What limits the kernel.
    pub bound: Bound,
    /// The share of the time for which each unit is busy.
    pub busy: BTreeMap<Unit, f64>,
    /// The source lines, from that with the most cycles.
    pub lines: Vec<LineCost>,
    /// The instructions that ran, in the order of the code.
    pub instructions: Vec<InstructionCost>,
}

/// A part of the GPU that has a limited throughput.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unit {
    /// The matrix cores.
    Matrix,
    /// The vector units, which also issue the matrix instructions.
    Vector,
    /// The scalar unit.
    Scalar,
    /// The banks of LDS.
    Lds,
    /// The look-ups of the compute unit's own cache.
    FirstCache,
    /// The port to the cache that the compute units share.
    SecondCache,
    /// The GPU's memory.
    Memory,
}

/// Why a wave does not issue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stall {
    /// It waits for a load or a store of global memory.
    MemoryLatency,
    /// The queue for global memory is full.
    MemoryQueue,
    /// It waits for an instruction of LDS.
    LdsLatency,
    /// The queue for LDS is full.
    LdsQueue,
    /// It waits for the other waves at a barrier.
    Barrier,
    /// The matrix core is busy.
    MatrixCore,
    /// The vector or scalar unit is busy, or an operand is not computed yet.
    Issue,
}

/// The cycles lost for each cause.
pub type Stalls = BTreeMap<Stall, f64>;

/// What limits a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// This unit is busy for most of the time.
    Throughput(Unit),
    /// No unit is, and this is the commonest reason why waves stall.
    Latency(Stall),
}

/// The cost of a line of the kernel's source. Cycles are those of an average wave.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LineCost {
    /// The source file. It is empty for code without a line.
    pub file: String,
    /// The line in it, from 1.
    pub line: u32,
    /// How many instructions run.
    pub instructions: f64,
    /// The cycles that they take to issue, and those lost in stalls.
    pub cycles: f64,
    /// A wait counts for the line whose load or store it waits for.
    pub stalls: Stalls,
    /// How many times longer the banks of LDS take than without conflicts, if the line uses them.
    pub bank_conflicts: Option<f64>,
    /// How many times more cache lines are looked up than for coalesced accesses, if the line has any.
    pub uncoalesced: Option<f64>,
}

/// The cost of one instruction, for an average wave.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstructionCost {
    /// Its address in the code object.
    pub address: u64,
    /// Its assembly.
    pub text: String,
    /// How often it runs.
    pub count: f64,
    /// The cycles that it takes to issue, and those lost in stalls.
    pub cycles: f64,
}

/// The sums over the measured workgroups of a replay.
pub(super) struct Tally {
    busy: [f64; UNITS.len()],
    instructions: Vec<Sums>,
}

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

#[derive(Clone, Copy, Default)]
struct Sums {
    count: u64,
    issue_cycles: u64,
    stalls: [u64; STALLS.len()],
    bank_cycles: Ratio,
    lookups: Ratio,
}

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
        self.stalls.iter_mut().zip(other.stalls).for_each(|(sum, cycles)| *sum += cycles);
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

    pub fn access(&mut self, instruction: u32, access: &Access) {
        let sums = &mut self.instructions[instruction as usize];
        match (&access.global, access.banks) {
            (Some(global), _) => sums.lookups.add(global.lookups, global.ideal_lookups),
            (None, Some(banks)) => sums.bank_cycles.add(banks.actual, banks.ideal),
            (None, None) => {}
        }
    }

    fn commonest_stall(&self) -> Stall {
        let total = |&cause: &Stall| self.instructions.iter().map(|sums| sums.stalls[cause as usize]).sum::<u64>();
        STALLS.into_iter().max_by_key(total).unwrap_or(Stall::Issue)
    }

    /// The costs by source line and by instruction, for one of the `waves` that were measured.
    fn costs(&self, code: &Code, waves: f64) -> (Vec<LineCost>, Vec<InstructionCost>) {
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

impl Profile {
    /// Replays the `recording` of a `launch` of `code`.
    pub(crate) fn new(code: &Code, launch: &Launch, recording: Recording) -> Result<Self> {
        let workgroups = launch.workgroups();
        ensure!(workgroups > 0, "the grid has no workgroup whose time could be estimated");
        let mut sample = recording.into_workgroups();
        // A launch that fits the GPU at once ends with its longest workgroups.
        sample.sort_by_key(|waves| Reverse(waves.iter().map(|trace| trace.steps.len()).sum::<usize>()));

        let hardware = &Hardware::of(code.arch());
        let descriptor = &code.object.descriptor;
        let waves = sample[0].len();
        let lds_bytes = descriptor.lds_bytes + launch.lds_bytes;
        let resident = hardware.resident_workgroups(waves as u32, descriptor.allocated_registers, lds_bytes) as usize;
        let shares_from_memory = reuse::shares_from_memory(&sample, workgroups, code.instructions.len());
        let model = Model { hardware, code, sample: &sample, shares_from_memory };

        // The first workgroups start together on an empty unit, and are not measured. By Little's law, the others then
        // follow each other at their mean lifetime divided by the number of places.
        let measured = (2 * resident).next_multiple_of(sample.len());
        let busy_units = hardware.compute_units;
        let full =
            model.replay(&Schedule { resident, measured: resident..resident + measured, refills: true, busy_units });
        let busy_cycles = full.lifetimes as f64 / resident as f64;
        let cycles_per_workgroup = busy_cycles / measured as f64;
        let cycles = launch_cycles(&model, workgroups, resident as u64, cycles_per_workgroup);

        let busy: BTreeMap<Unit, f64> =
            UNITS.into_iter().map(|unit| (unit, (full.tally.busy[unit as usize] / busy_cycles).min(1.0))).collect();
        let bound = match busy.iter().rev().max_by(|a, b| a.1.total_cmp(b.1)) {
            Some((&unit, &share)) if share >= SATURATED => Bound::Throughput(unit),
            _ => Bound::Latency(full.tally.commonest_stall()),
        };
        let (lines, instructions) = full.tally.costs(code, (measured * waves) as f64);
        Ok(Self {
            product: hardware.product,
            cycles,
            seconds: cycles as f64 / (1e9 * hardware.gigahertz),
            workgroups,
            compute_units: hardware.compute_units,
            cycles_per_workgroup,
            resident_workgroups: resident as u32,
            waves_per_simd: (resident * waves) as f64 / SIMDS as f64,
            bound,
            busy,
            lines,
            instructions,
        })
    }
}

/// The busiest compute unit runs some full rounds of workgroups at the steady pace, and then a last one by itself.
fn launch_cycles(model: &Model<'_>, workgroups: u64, resident: u64, cycles_per_workgroup: f64) -> u64 {
    let units = model.hardware.compute_units;
    let earlier_rounds = (workgroups - 1) / (units * resident);
    let left = workgroups - earlier_rounds * units * resident;
    let in_last_round = left.div_ceil(units) as usize;
    let schedule =
        Schedule { resident: in_last_round, measured: 0..in_last_round, refills: false, busy_units: left.min(units) };
    ((earlier_rounds * resident) as f64 * cycles_per_workgroup) as u64 + model.replay(&schedule).end
}

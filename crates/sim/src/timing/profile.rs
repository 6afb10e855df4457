//! The model's answer: how long a launch takes, what bounds it, and where its waves spend their cycles.

use std::collections::BTreeMap;

use serde::Serialize;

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

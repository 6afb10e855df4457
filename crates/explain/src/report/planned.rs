//! What a search for the best sharding has found.

use serde::Serialize;
pub use smalti_plan::{Parallelism, Storage};

use super::{MachineSummary, ShardReport};

/// The fastest sharding that fits. `Display` gives it as Python to paste, with all else in comments.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlanReport {
    /// What it is for.
    pub machine: MachineSummary,
    /// The most that the estimated peak of a device may be.
    pub max_memory: u64,
    /// If this is false, nothing fits, and the rest is about what needs the least memory.
    pub fits: bool,
    /// The answer, and then the runners-up.
    pub candidates: Vec<Candidate>,
    /// The program as it is, if it has annotations for as many devices.
    pub as_annotated: Option<Candidate>,
    /// The sharding of an argument or result is that of the first pattern that matches its name. If none does, it is
    /// free.
    pub shardings: Vec<Pattern>,
    /// Where propagation would go astray.
    pub constraints: Vec<Constraint>,
    /// The lines of the program's own constraints, which must go.
    pub dropped: Vec<String>,
    /// The mesh, the shardings and the constraints as Python.
    pub python: String,
    /// If nothing fits, how many devices would do, of twice as many and so on.
    pub enough_devices: Option<i64>,
    /// How many candidates were solved.
    pub tried: usize,
    /// The report on the answer.
    pub report: ShardReport,
}

/// A mesh, with the best shardings that were found for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its axes, from major to minor.
    pub axes: Vec<PlannedAxis>,
    /// Whether the shardings are the program's own.
    pub keeps_annotations: bool,
    /// The seconds of a step.
    pub step: f64,
    /// The bytes of a device at its peak.
    pub peak: u64,
    /// Whether its time is as near to the answer's as the model errs.
    pub is_tie: bool,
}

/// An axis of a [`Candidate`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlannedAxis {
    /// Its name.
    pub name: String,
    /// Its size.
    pub size: i64,
    /// What it cuts, unless the program's own annotations say that.
    pub parallelism: Option<Parallelism>,
    /// What else it cuts of the weights and their state.
    pub storage: Option<Storage>,
}

/// The sharding of some arguments and results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pattern {
    /// Their name, in which `*` stands for any text.
    pub pattern: String,
    /// Such as `P('fsdp', None)`.
    pub spec: String,
    /// Where they are, if that is not the memory of the device.
    pub memory_kind: Option<String>,
}

/// A `with_sharding_constraint` to put around an expression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Constraint {
    /// Its file.
    pub file: String,
    /// The lines in which it begins and ends.
    pub lines: [u32; 2],
    /// The column of its first byte, from 0, and that after its last.
    pub columns: [u32; 2],
    /// If its function has several callers, the lines of the calls that are meant, from the innermost.
    pub callers: Vec<String>,
    /// The shape of its value.
    pub shape: Vec<i64>,
    /// Such as `P('fsdp', None)`.
    pub spec: String,
}

impl PlanReport {
    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has no map, so nothing in it can fail") + "\n"
    }
}

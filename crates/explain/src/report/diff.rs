//! What has changed between two reports.

use serde::{Deserialize, Serialize};

use super::Mesh;

/// How a report differs from an earlier one. The lists have only what has changed, the largest change first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The meshes of the earlier report.
    pub meshes: Vec<Mesh>,
    /// All traffic.
    pub traffic: Change,
    /// The peak of a device's memory.
    pub peak: Change,
    /// What a device keeps on its host.
    pub host: Change,
    /// The time of a step, if both reports have one.
    pub step: Option<TimeChange>,
    /// The traffic along each set of axes.
    pub axes: Vec<Change>,
    /// The traffic of each weight, scope or line.
    pub groups: Vec<Change>,
    /// The peak by role.
    pub roles: Vec<Change>,
    /// The arguments and results with another shape, sharding or place, in the order of the program.
    pub tensors: Vec<TensorChange>,
    /// The warnings that only the later report has.
    pub new_warnings: Vec<WarningSummary>,
    /// The warnings that only the earlier report has.
    pub gone_warnings: Vec<WarningSummary>,
}

/// A time in two reports, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimeChange {
    /// In the earlier report.
    pub before: f64,
    /// In the later report.
    pub after: f64,
}

/// A size in two reports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What it is the size of.
    pub name: String,
    /// In the earlier report.
    pub before: u64,
    /// In the later report.
    pub after: u64,
}

/// An argument or result in two reports, as `f32[16,32] P('data')`. A report that lacks it has `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TensorChange {
    /// Its name.
    pub name: String,
    /// In the earlier report.
    pub before: Option<String>,
    /// In the later report.
    pub after: Option<String>,
}

/// What a [`Warning`](crate::Warning) is known by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WarningSummary {
    /// The name of its kind.
    pub kind: String,
    /// Its sentence.
    pub message: String,
    /// Its lines.
    pub locations: Vec<String>,
}

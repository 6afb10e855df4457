//! How long a step takes on a machine. All times are predictions, in seconds.

use serde::Serialize;

use super::Phase;

/// The time of one run of a program.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Time {
    /// What it runs on.
    pub machine: MachineSummary,
    /// The sum of `compute` and `exposed`.
    pub step: f64,
    /// That of the kernels.
    pub compute: f64,
    /// That of the collectives, and of the copies to and from the host.
    pub communication: f64,
    /// The part of that which does not hide behind compute.
    pub exposed: f64,
    /// The share of the step that its products, recomputed ones too, would take at the peak of the matrix units.
    pub utilisation: f64,
    /// What most of the step goes to.
    pub bound: Resource,
    /// Whether the estimated peak is within the memory of a device.
    pub fits: bool,
    /// What the step goes to, the most first. The exposed times add up to it.
    pub resources: Vec<ResourceTime>,
    /// One for each of [`ShardReport::axes`](crate::ShardReport::axes).
    pub axes: Vec<RowTime>,
    /// One for each of [`ShardReport::groups`](crate::ShardReport::groups).
    pub groups: Vec<RowTime>,
    /// One for each of [`ShardReport::collectives`](crate::ShardReport::collectives).
    pub collectives: Vec<RowTime>,
    /// The compute of each line, the most first.
    pub kernels: Vec<KernelTime>,
    /// The step in equal parts, with all the runs of an op side by side.
    #[serde(skip)]
    pub timeline: Vec<Moment>,
}

/// Chips of one kind, in slices or nodes of one shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MachineSummary {
    /// The name of the chip.
    pub chip: String,
    /// The devices in all.
    pub devices: i64,
    /// The slices or nodes.
    pub slices: i64,
    /// The chips along each side of a slice. A node has one side.
    pub topology: Vec<i64>,
    /// The bytes of memory of a device.
    pub memory: u64,
    /// All that in words.
    pub description: String,
}

/// What can hold a step up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// Kernels that wait for the matrix units.
    Matrix,
    /// Kernels that wait for the device's memory.
    Memory,
    /// Kernels that are so small that starting them takes the longest.
    Latency,
    /// Collectives.
    Communication,
    /// Copies to and from the host.
    Host,
}

/// A time, and how much of it makes the step longer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RowTime {
    /// The whole time.
    pub seconds: f64,
    /// The part that does not hide behind compute.
    pub exposed: f64,
}

/// The time that goes to one resource.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceTime {
    /// That resource.
    pub resource: Resource,
    /// That time.
    #[serde(flatten)]
    pub time: RowTime,
}

/// The kernels of one line. A kernel of several ops counts for the last.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelTime {
    /// That line, as `file.py:line`.
    pub location: Option<String>,
    /// What JAX calls the op of the slowest.
    pub op: String,
    /// What holds that one up.
    pub bound: Resource,
    /// All of them.
    pub seconds: f64,
    /// Those of [`Phase::Forward`].
    pub forward: f64,
    /// Those of [`Phase::Recomputed`].
    pub recomputed: f64,
    /// Those of [`Phase::Backward`].
    pub backward: f64,
}

/// A part of a [`Time::timeline`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Moment {
    /// The share of it in which the matrix units hold the device up.
    pub matrix: f64,
    /// The share in which other kernels run. For the rest, the device waits for communication.
    pub other: f64,
    /// The share in which it communicates behind those kernels.
    pub hidden: f64,
    /// The line that most of it goes to.
    pub location: Option<String>,
    /// The part of a train step which that line is in.
    pub phase: Phase,
}

//! What a report says. It is plain data, which outlives the IR. All sizes are in bytes.
//!
//! The JSON is derived from these types. Keys may be added, but none is renamed or changes its meaning.

mod diff;
mod memory;
mod planned;
mod tensors;
mod time;
mod traffic;
mod warnings;

use serde::Serialize;

pub use self::diff::*;
pub use self::memory::*;
pub use self::planned::*;
pub use self::tensors::*;
pub use self::time::*;
pub use self::traffic::*;
pub use self::warnings::*;

/// How a program lies on its devices, and what that costs. `Display` gives the report as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ShardReport {
    /// The name of the module, such as `jit_train_step`.
    pub name: String,
    /// The meshes that have axes.
    pub meshes: Vec<Mesh>,
    pub(crate) traffic: u64,
    /// The traffic along each axis, or set of axes, the most costly first.
    pub axes: Vec<AxisTraffic>,
    /// What the names of `groups` are.
    pub by: GroupBy,
    /// The traffic of each weight, scope or line. The rows of a name are together, and costly names come first.
    pub groups: Vec<Group>,
    /// What XLA's partitioner inserts, and what the program has. Those of a line are together, and costly lines come
    /// first.
    pub collectives: Vec<Collective>,
    /// What each device holds.
    pub memory: Memory,
    /// How long a step takes on [`ShardOptions::hardware`](crate::ShardOptions::hardware).
    pub time: Option<Time>,
    /// What may be a mistake, the most costly first.
    pub warnings: Vec<Warning>,
    /// Those of `main`, or else of each public function.
    pub arguments: Vec<Tensor>,
    /// Likewise.
    pub results: Vec<Tensor>,
    /// The answers to [`ShardOptions::why`](crate::ShardOptions::why).
    #[serde(rename = "why")]
    pub explanations: Vec<Explanation>,
    /// What the report lacks or assumes.
    pub notes: Vec<String>,
    /// What has changed since [`ShardOptions::before`](crate::ShardOptions::before).
    pub diff: Option<Diff>,
}

impl ShardReport {
    /// The bytes of all collectives on one device, in one run of the program.
    pub fn traffic(&self) -> u64 {
        self.traffic
    }

    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has no map, so nothing in it can fail") + "\n"
    }
}

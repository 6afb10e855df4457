//! Works out what XLA makes of a sharded program: the sharding of every tensor, the collectives, and the memory.
//!
//! A [`Problem`] is read from the IR once. [`Problem::solve`] is a pure function from a [`Choice`] of mesh sizes and
//! annotations to a [`Plan`], and is quick enough to be called thousands of times. A [`Clock`] tells how long a plan
//! takes on a [`Machine`], and [`search`] looks for the choice with the shortest time.

mod collective;
mod compile;
mod findings;
mod history;
mod ids;
mod mesh;
mod partition;
mod plan;
mod problem;
mod program;
mod propagate;
mod search;
mod sharding;
mod source;
mod time;

pub use collective::{Collective, CollectiveKind, Purpose};
pub use compile::{Buffer, Donation, Memory, Role, Step, StepKind};
pub use findings::{Finding, FindingKind};
pub use history::{History, Origin};
pub use mesh::{AxisId, AxisRef, DimSpec, Mesh, MeshAxis, MeshId, Meshes, Spec, axis_id};
pub use plan::{Choice, Plan};
pub use problem::weights::Relation;
pub use problem::{Opacity, Problem, Runs};
pub use program::import::{entries, port_names};
pub use program::{Backend, Element, NodeId, Port, PortId, Shape};
pub use search::{Answer, AxisUse, Constraint, Finalist, Goal, Outcome, Parallelism, Progress, Score, Storage, search};
pub use sharding::{Sharding, ShardingId};
pub use smalti_shardy::pure::axis::{Axes, Axis};
pub use source::{Call, Frame, Phase, Source};
pub use time::{
    Activity, Bound, Chip, Clock, Cost, Efficiency, Fabric, Hardware, Latency, Machine, Overlap, Span, Timing,
};

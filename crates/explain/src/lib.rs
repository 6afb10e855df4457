//! Reports on how a program is sharded and what that costs, and pictures of layouts.
//!
//! [`shard`] makes a [`ShardReport`], which is plain data and shows itself as text, JSON or a page. All its numbers
//! come from a plan of `smalti-plan`; this crate names and words them. [`plan`] searches the best sharding, and makes a
//! [`PlanReport`].

mod bytes;
#[doc(hidden)]
pub mod columns;
mod compare;
mod describe;
#[doc(hidden)]
pub mod grid;
mod names;
mod options;
mod partition_spec;
mod planning;
mod report;
mod show;

pub use bytes::{parse_bytes, readable as readable_bytes};
pub use compare::Baseline;
pub use describe::{shard, shard_with};
pub use options::ShardOptions;
pub use planning::{PlanOptions, Planned, plan, plan_with_progress};
pub use report::*;
pub use show::time::duration as readable_duration;
pub use smalti_plan::{Chip, Cost, Fabric, Hardware, Progress};

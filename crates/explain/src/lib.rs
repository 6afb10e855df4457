//! Reports on how a program is sharded, and what that costs.

mod bytes;
mod report;
mod table;
mod text;

pub use report::{FunctionReport, MeshReport, ShardReport, TensorReport, Total, shard};

//! Shardy for smalti: the sdy dialect, which says how tensors are spread over a mesh of devices, and the passes that
//! work out the sharding of every tensor from the few that a program states.
//!
//! [`propagate`] does the whole job and tells where each axis came from. [`sharding_of`], [`result_sharding`],
//! [`mesh_of`] and [`local_type`] read the outcome. [`Partitioner`] goes on to collectives and the per-device program.
//!
//! A *piece* of a tensor is the shard that one device holds.

mod calls;
mod canonical;
mod dataflow;
pub mod dialect;
mod edit;
mod export;
mod import;
mod manual;
mod model;
mod partition;
mod passes;
mod propagation;
mod replica_groups;
mod rules;
mod shardings;
mod unreduced;

/// The pure parts of propagation, on which `smalti-plan` builds its solver.
#[doc(hidden)]
pub mod pure {
    pub use crate::model::{DimSharding, MeshRef, Projection, Rule, TensorSharding, axis};
    pub use crate::propagation::factors::{Direction, Directions, Policy};
    pub use crate::propagation::op_priorities::{OpClass, Round};
    pub use crate::propagation::steps::{StepId, Steps};
    pub use crate::propagation::table::{ShardingTable, TensorShardingId};
    pub use crate::rules::{RuleId, Rules, Shapes, broadcast, contraction, reduce, reshape, reverse, transpose};
    pub use crate::rules::{chlo_rule, padding, update_slice};
}

pub use calls::entry_functions;
pub use dialect::*;
pub use import::import_from_xla;
pub use model::{Factor, FactorKind};
pub use passes::{PASSES, Partitioner, has_rule, propagate};
pub use propagation::{Carrier, Hop, Origin, Propagation, Site, Tensor};
#[doc(hidden)]
pub use replica_groups::list_replica_groups;
pub use rules::RULE as SHARDING_RULE;
pub use shardings::{SHARDING, local_type, mesh_of, result_sharding, set_result_sharding, set_sharding, sharding_of};

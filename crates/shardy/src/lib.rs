//! Shardy for smalti: the sdy dialect, which says how tensors are spread over a mesh of devices, and the passes that
//! work out the sharding of every tensor from the few that a program states.
//!
//! [`propagate`] does the whole job and tells where each axis came from. [`sharding_of`], [`result_sharding`],
//! [`mesh_of`] and [`local_type`] read the outcome. [`Partitioner`] goes on to collectives and the per-device program.

mod calls;
mod canonical;
mod dataflow;
pub mod dialect;
mod edit;
mod export;
mod groups;
mod import;
mod manual;
mod model;
mod partition;
mod passes;
mod propagation;
mod rules;
mod shardings;
mod unreduced;

/// The pure parts of propagation, on which `smalti-plan` builds its solver.
#[doc(hidden)]
pub mod pure {
    pub use crate::model::{Dim, Layout, MeshRef, Projection, Rule, axis};
    pub use crate::propagation::schedule::{Class, Round};
    pub use crate::propagation::spread::{Flow, Policy};
    pub use crate::propagation::steps::{LayoutId, Layouts, StepId, Steps};
    pub use crate::rules::{RuleId, Rules, Shapes, broadcast, contraction, reduce, reshape, reverse, transpose};
    pub use crate::rules::{chlo_rule, padding, update_slice};
}

pub use calls::entry_functions;
pub use dialect::*;
#[doc(hidden)]
pub use groups::list_replica_groups;
pub use import::import_from_xla;
pub use model::{Factor, FactorKind};
pub use passes::{PASSES, Partitioner, has_rule, propagate};
pub use propagation::{Carrier, Hop, Origin, Propagation, Site, Tensor};
pub use rules::RULE as SHARDING_RULE;
pub use shardings::{SHARDING, local_type, mesh_of, result_sharding, set_result_sharding, set_sharding, sharding_of};

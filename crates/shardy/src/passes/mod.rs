//! The passes and pipelines under Shardy's names, with their options.

mod export_pipeline;
mod import_export;
mod partition;
mod partitioner;
mod pipelines;
mod propagation;

pub use partitioner::{Partitioner, has_rule};
pub use pipelines::propagate;
use smalti_passes::PassDef;

/// Every pass and pipeline of this crate.
pub static PASSES: &[&PassDef] = &[
    &import_export::ADD_DATA_FLOW_EDGES,
    &import_export::ADD_FUNC_DATA_FLOW_EDGES,
    &propagation::AGGRESSIVE_PROPAGATE,
    &propagation::APPLY_SHARDING_CONSTRAINTS,
    &propagation::BASIC_PROPAGATE,
    &import_export::CLOSE_SHARDINGS,
    &import_export::CONSTANT_MERGER,
    &import_export::CONSTANT_SPLITTER,
    &import_export::CONSTRAINT_TO_RESHARD,
    &import_export::DROP_SHARDING_RULES,
    &import_export::FLATTEN_CALL_GRAPH,
    &import_export::FUNC_TO_CALL,
    &import_export::GROUP_IMPORT,
    &pipelines::IMPORT_PIPELINE,
    &import_export::INSERT_CALL_RESHARDS,
    &import_export::INSERT_EXPLICIT_RESHARDS,
    &import_export::LIFT_INLINED_MESHES,
    &import_export::MANUAL_AXES_CLEANUP,
    &propagation::OP_PRIORITY_PROPAGATE,
    &propagation::POPULATE_RULES,
    &import_export::PRE_ORDER_FUNCS,
    &pipelines::PROPAGATION_PIPELINE,
    &import_export::REMOVE_BARRIERS,
    &import_export::REMOVE_GROUPS,
    &import_export::REMOVE_SIZE_ONE_AXES,
    &import_export::REMOVE_SUB_AXES,
    &import_export::SINK_DATA_FLOW_EDGES,
    &import_export::SINK_FUNC_DATA_FLOW_EDGES,
    &import_export::TO_FUNC_RESULTS,
    &import_export::UNFLATTEN_CALL_GRAPH,
    &import_export::UPDATE_NON_DIVISIBLE,
    &propagation::USER_PRIORITY_PROPAGATE,
    &import_export::VERIFY_UNREDUCED_AXES,
    &import_export::EXPLICIT_BATCHING,
    &import_export::IMPORT_FRONTEND_ATTRS,
    &import_export::REMOVE_DEBUG_INFO,
    &partition::BIND_OPAQUE_OPS,
    &partition::DROP_SHARDINGS,
    &export_pipeline::EXPORT_PIPELINE,
    &partition::INLINE_MESHES,
    &partition::LEAVE_MATMUL_COLLECTIVES,
    &partition::OPTIMIZE,
    &partition::PAD,
    &partition::PER_OP,
    &partition::RESOLVE_PERMUTATIONS,
    &partition::RESOLVE_SINGLE_DEVICE,
    &partition::TO_COLLECTIVES,
    &partition::TO_LOCAL,
];

const MODULE: &str = "builtin.module";
const FUNCTION: &str = "func.func";

//! The passes that prepare a program for propagation.

mod batching;
mod broadcasts;
mod constants;
mod constraints;
mod edges;
mod frontend;
mod functions;
mod groups;
mod meshes;
mod xla_form;

pub(crate) use batching::make_batching_explicit;
pub(crate) use broadcasts::reshape_unit_broadcasts;
pub(crate) use constants::split_constants;
pub(crate) use constraints::apply_constraints;
pub(crate) use edges::{add_data_flow_edges, add_function_edges};
pub(crate) use frontend::restore_from_frontend_attrs;
pub(crate) use functions::{copy_result_shardings_to_calls, flatten_calls, order_callers_first};
pub(crate) use groups::merge_groups;
pub(crate) use meshes::{complete_manual_axes, lift_meshes, remove_size_one_axes};
pub use xla_form::import_from_xla;

//! From a program whose ops agree on their shardings to the one that each device runs.
//!
//! The input is a program after [`insert_reshards`](crate::export::insert_reshards), in which the tensors of each op
//! have the same axes along each factor. Four stages follow, and each leaves a program that computes the same:
//!
//! | Stage | Afterwards |
//! |---|---|
//! | [`halo`] | No op needs elements of another device's piece |
//! | [`collectives`], along a [`route`] | No reshard is left, so only collectives move data |
//! | [`padding`] | All axes divide their dimensions |
//! | [`local`] | Each tensor has the shape of its piece, and the collectives are StableHLO's |
//!
//! [`indexing`], [`early_slices`], [`unit_dims`], [`repeats`] and the direct exchanges in [`halo`] only save traffic.
//! Shardy has no such passes, so only the [`Partitioner`](crate::Partitioner) runs them.

mod collectives;
pub(crate) mod devices;
mod early_slices;
mod emit;
pub(crate) mod halo;
mod indexing;
pub(crate) mod local;
mod meshes;
mod opaque;
mod optimize;
mod originals;
mod padding;
mod per_op;
mod repeats;
mod route;
mod runtime;
mod single_device;
mod unit_dims;

pub(crate) use collectives::{leave_matmul_collectives, reshards_to_collectives};
pub(crate) use early_slices::slice_before_reshards;
pub(crate) use emit::is_zero;
pub(crate) use indexing::keep_indexed_operands_sharded;
pub(crate) use meshes::{drop_shardings, inline_meshes, program_mesh};
pub(crate) use opaque::bind_opaque_ops;
pub(crate) use optimize::optimize_collectives;
pub(crate) use padding::pad_for_divisibility;
pub(crate) use per_op::partition_ops;
pub(crate) use repeats::merge_repeated_collectives;
pub(crate) use single_device::guard_single_device_ops;
pub(crate) use unit_dims::reduce_unit_dims;

//! From a program whose ops agree on their shardings to the one that each device runs.
//!
//! [`halo`] settles the ops that need their neighbours' elements. [`collectives`] turns reshards into collectives, along
//! a [`route`]. [`padding`] makes all pieces equal, and [`local`] writes the program for one piece.

mod collectives;
mod devices;
mod emit;
pub(crate) mod halo;
pub(crate) mod local;
mod meshes;
mod opaque;
mod optimize;
mod originals;
mod padding;
mod per_op;
mod route;
mod single_device;

pub(crate) use collectives::{leave_matmul_collectives, reshards_to_collectives};
pub(crate) use meshes::{drop_shardings, inline_meshes, program_mesh};
pub(crate) use opaque::bind_opaque_ops;
pub(crate) use optimize::optimize_collectives;
pub(crate) use padding::{is_zero, pad_for_divisibility};
pub(crate) use per_op::partition_ops;
pub(crate) use single_device::guard_single_device_ops;

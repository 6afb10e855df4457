//! Compiles and runs StableHLO programs with XLA, through a PJRT plugin.
//!
//! A [`Plugin`] is a shared library for one kind of device, and gives a [`Client`] for the devices of this machine. That
//! compiles a module to an [`Executable`], whose arguments and results are [`Array`]s: whole tensors that lie on the
//! devices in pieces, as their shardings say.

mod array;
mod client;
mod executable;
mod older;
mod options;
mod plugin;
mod program;
mod sys;

pub use array::Array;
pub use client::{Client, Device};
pub use executable::Executable;
pub use plugin::{PLUGIN_VARIABLE, Plugin};
pub use sys::{MemoryUse, Setting};

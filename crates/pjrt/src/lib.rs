//! Compiles and runs StableHLO programs with XLA, through a PJRT plugin.
//!
//! A [`Plugin`] is a shared library for one kind of device, and gives a [`Client`] for the devices of this machine.
//! That compiles a module to an [`Executable`], whose arguments and results are [`Array`]s: whole tensors that lie on
//! the devices in pieces, as their shardings say. A [`Job`] joins the devices of several processes, and a [`Topology`]
//! compiles for devices that are absent.

mod array;
mod client;
mod coordinator;
mod executable;
mod job;
mod layout;
mod options;
mod per_device;
mod plugin;
mod program;
mod sys;
mod topology;

pub use array::{Array, Piece};
pub use client::Client;
pub use executable::Executable;
pub use job::{COORDINATOR_VARIABLE, Job, KeyValueStore, PROCESS_VARIABLE};
pub use plugin::{PLUGIN_VARIABLE, Plugin};
pub use sys::{Device, MemoryUse, Setting};
pub use topology::Topology;

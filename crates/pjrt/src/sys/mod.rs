//! The C interface of a plugin, behind handles that own what they point to.
//!
//! Each handle keeps alive whatever it was made from, and is destroyed when it is dropped. No plugin is ever unloaded,
//! since its threads may outlive its clients. PJRT's objects may be used from any thread.

#![allow(unsafe_code)]

mod api;
mod calls;
mod descriptions;
mod handles;
mod settings;
mod store;
mod topology;

pub use api::Api;
pub use descriptions::{Device, MemoryUse};
pub use handles::{Buffer, Client, Executable, HostPiece};
pub use settings::Setting;
pub use topology::Topology;

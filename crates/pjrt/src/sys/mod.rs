//! The C interface of a plugin, behind handles that own what they point to.
//!
//! Each handle keeps alive whatever it was made from, and is destroyed when it is dropped. No plugin is ever unloaded,
//! since its threads may outlive its clients. PJRT's objects may be used from any thread.

#![allow(unsafe_code)]

mod api;
mod calls;
mod handles;
mod settings;

pub use api::Api;
pub use handles::{Buffer, Client, Executable, HostPiece, MemoryUse};
pub use settings::Setting;

//! StableHLO's portable artifacts: bytecode that other releases of XLA, older and newer, can read.
//!
//! An artifact holds the program in the [`vhlo`] dialect, whose ops never change. Ops of other dialects, such as
//! Shardy's, travel alongside as they are.

#![warn(missing_docs)]

mod artifact;
mod convert;
mod version;
pub mod vhlo;

pub use artifact::{artifact_version, deserialize, encode, serialize};
pub use convert::{from_vhlo, to_vhlo};
pub use version::Version;

//! Mosaic GPU for smalti: the dialect in which JAX writes kernels for NVIDIA GPUs, the payload in which it ships them,
//! and its layouts as values that can be asked.

mod dialect;
mod dump;
pub mod layout;
mod serde;

pub use dialect::*;
pub use dump::{DumpOptions, is_kernel};
pub use serde::{SERDE, VERSION, deserialize, payload, serialize};

/// The passes of this crate.
pub static PASSES: &[&smalti_passes::PassDef] = &[&SERDE];

//! Mosaic GPU for smalti: the dialect in which JAX writes kernels for NVIDIA GPUs, the payload in which it ships them,
//! its layouts as values that can be asked, and their inference.

pub mod dialect;
mod dump;
mod inference;
mod kernel;
pub mod layout;
mod serde;

pub use dialect::*;
pub use dump::DumpOptions;
pub use inference::{Access, Choice, INFER_LAYOUTS, LayoutReport, Line, Relayout, infer_layouts, layout_report};
pub use kernel::{architecture, is_kernel, kernels, run_passes, shared_memory_bytes};
pub use serde::{SERDE, SERIALIZED_DIALECT, VERSION, deserialize, payload, serialize};

/// The passes of this crate.
pub static PASSES: &[&smalti_passes::PassDef] = &[&INFER_LAYOUTS, &SERDE];

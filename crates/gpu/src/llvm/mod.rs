//! The llvm dialect: LLVM's instructions, intrinsics, types and metadata.

mod attrs;
mod calls;
mod codec;
mod control;
mod fold;
mod hooks;
mod memory;
mod symbols;
mod types;

pub use types::{is_compatible, part_type, pointer, struct_of};

include!(concat!(env!("OUT_DIR"), "/llvm.rs"));

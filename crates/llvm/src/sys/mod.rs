//! All the unsafe code: LLVM's C API, and the child process in which it runs.
//!
//! Outside that child nothing of LLVM runs but its loading, so a fork never copies one of its locks while it is held,
//! and nothing needs freeing. A [`Session`] exists only in the child.

mod api;
mod child;
mod disassembler;
mod session;

pub use api::Api;
pub use child::isolated;
pub use disassembler::Disassembler;
pub use session::{FileKind, Global, Linkage, ModuleRef, Session};

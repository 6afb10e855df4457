//! All the unsafe code of the worker: LLVM's C API, and the settings of the process.
//!
//! Why the calls are sound: every reference came from LLVM and has the kind that the function takes, and every string
//! is terminated or comes with its length. A [`Context`] frees its modules, which borrow it. Whatever else frees part
//! of a module takes it by `&mut`, which ends the handles of its globals.

mod api;
mod context;
mod disassembler;
mod global;
mod module;
mod process;
mod text;

pub use api::Api;
pub use context::Context;
pub use disassembler::Disassembler;
pub use global::{Global, Linkage};
pub use module::Module;
pub use process::{exit_with, prepare_process};

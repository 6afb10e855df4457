//! LLVM and lld for smalti: optimises LLVM IR, and makes code objects for AMD's GPUs and [PTX](cuda) for NVIDIA's.
//!
//! [`compile`] takes a kernel all the way. [`Module`] has the single steps.
//!
//! LLVM ends its process on many kinds of bad input, so it is never loaded into the caller's. It runs in a worker, a
//! small program that this crate embeds and starts when it is first needed. Whatever happens there comes back as an
//! error.

mod assemble;
mod compile;
pub mod cuda;
mod disassemble;
mod find;
mod link;
mod module;
mod newer_assembly;
mod newer_text;
mod process;
mod protocol;
mod resources;
mod steps;
#[allow(unsafe_code)]
mod sys;
mod target;
mod target_id;
mod worker;

pub use assemble::{assemble_amdgcn, assemble_file};
pub use compile::{Artifacts, Options, compile};
pub use disassemble::disassemble;
pub use find::{device_library, in_python_packages, lld_path, llvm_path, llvm_version};
pub use link::{link_hsaco, link_with_lld};
pub use module::Module;
pub use newer_assembly::target_of_assembly;
pub use protocol::{Disassembled, Function, TARGET_TRIPLE};
pub use resources::Resources;
pub use target::{CALLING_CONV_AMDGPU_KERNEL, Target};
pub use target_id::TargetId;

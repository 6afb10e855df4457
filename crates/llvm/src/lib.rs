//! LLVM and lld for smalti: optimises LLVM IR, and makes code objects for AMD's GPUs.
//!
//! [`compile`] takes a kernel all the way. [`Module`] has the single steps.
//!
//! LLVM is found and loaded when it is first needed. It ends its process on many kinds of bad input, so it only ever
//! runs in a forked child: whatever happens there comes back as an error.

mod assemble;
mod compile;
mod disassemble;
mod find;
mod link;
mod module;
mod newer_text;
mod resources;
mod steps;
#[allow(unsafe_code)]
mod sys;
mod target;
mod target_id;

pub use assemble::{assemble_amdgcn, assemble_file};
pub use compile::{Artifacts, Options, compile};
pub use disassemble::{Disassembled, disassemble};
pub use find::{device_library, lld_path, llvm_path, llvm_version};
pub use link::{link_hsaco, link_with_lld};
pub use module::{Function, Module};
pub use resources::Resources;
pub use target::{CALLING_CONV_AMDGPU_KERNEL, TARGET_TRIPLE, Target};
pub use target_id::TargetId;

//! LLVM, lld and NVIDIA's tools. LLVM runs in a worker process, so that none of its failures ends the caller.
//!
//! ```
//! use smalti::toolchain;
//!
//! let end_of_program = 0xBF81_0000_u32.to_le_bytes();
//! let instructions = toolchain::disassemble(&end_of_program, 0, "gfx942")?;
//! assert_eq!(instructions[0].text.trim(), "s_endpgm");
//! # Ok::<(), smalti::Error>(())
//! ```

// Finding the tools
pub use smalti_llvm::{device_library, lld_path, llvm_path, llvm_version};

// From LLVM IR to a code object
pub use smalti_llvm::{
    Artifacts, CALLING_CONV_AMDGPU_KERNEL, Function, Module, Options, Resources, TARGET_TRIPLE, Target, TargetId,
    compile, cuda,
};

// Assembly and machine code
pub use smalti_llvm::{
    Disassembled, assemble_amdgcn, assemble_file, disassemble, link_hsaco, link_with_lld, target_of_assembly,
};

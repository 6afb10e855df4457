//! Compiles Triton kernels for AMD GPUs. Any output past TritonGPU IR needs [LLVM](crate::toolchain).
//!
//! ```
//! use smalti::amd::{self, Arch, Options, Output};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "tt.func public @count(%out: !tt.ptr<i32>) {
//!        %numbers = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
//!        %base = tt.splat %out : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>>
//!        %places = tt.addptr %base, %numbers : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
//!        tt.store %places, %numbers : tensor<64x!tt.ptr<i32>>
//!        tt.return
//!      }",
//! )?;
//! let kernel = amd::compile(&mut ir, module, &Options::new(Arch::Gfx942), &[Output::Hsaco])?;
//! assert_eq!(kernel.name, "count");
//! assert!(kernel.hsaco.unwrap().starts_with(b"\x7fELF"));
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_amd::{Arch, Kernel, Options, Output, Parameter, SchedHint, compile};

// The steps one by one
pub use smalti_amd::{load_dialects, passes, to_llvm_ir, translate_to_asm, waits};

//! Compiles a lowered Mosaic GPU kernel to PTX, and with ptxas to a cubin.
//!
//! ```
//! use smalti::nvidia::{self, Arch, Options};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @fill(%out: !llvm.ptr) {
//!        %one = arith.constant 1 : index
//!        gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
//!                   threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
//!          %seven = arith.constant 7 : i32
//!          llvm.store %seven, %out : i32, !llvm.ptr
//!          gpu.terminator
//!        }
//!        return
//!      }",
//! )?;
//! let kernel = nvidia::compile(&mut ir, module, &Options::new("sm_90a".parse::<Arch>()?), &[])?;
//! assert!(kernel.ptx.contains(".target sm_90a"));
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_nvidia::{Arch, Kernel, Options, Output, Resources, compile};

//! A simulator that runs the LLVM IR of a kernel for an AMD GPU on the CPU.
//!
//! It follows LLVM's language reference and AMD's ISA, and knows nothing of how the IR was made. It reports an
//! access out of bounds, a read of unwritten LDS, a race in LDS or a divergent barrier with the kernel's source line.
//!
//! ```
//! use smalti_sim::{Argument, Kernel, Launch};
//!
//! let text = "
//! define amdgpu_kernel void @count(ptr addrspace(1) %out) {
//!   %lane = call i32 @llvm.amdgcn.workitem.id.x()
//!   %byte = trunc i32 %lane to i8
//!   %place = getelementptr i8, ptr addrspace(1) %out, i32 %lane
//!   store i8 %byte, ptr addrspace(1) %place
//!   ret void
//! }";
//! let kernel = Kernel::parse(text, "count.ll", "gfx942")?;
//! let (mut out, mut printed) = ([0u8; 4], String::new());
//! kernel.run(&Launch::new([1, 1, 1], 4, 0), &mut [Argument::Buffer(&mut out)], &mut printed)?;
//! assert_eq!(out, [0, 1, 2, 3]);
//! # Ok::<(), smalti_ir::Error>(())
//! ```

mod arch;
mod case;
mod decode;
mod float;
mod intrinsics;
mod kernel;
mod machine;
mod text;

pub use case::{Array, Case, Check, check_elements, check_multiple};
pub use kernel::{Argument, Kernel, Launch};

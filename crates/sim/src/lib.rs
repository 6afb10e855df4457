//! A simulator that runs a kernel for an AMD GPU on the CPU, from its machine code or its LLVM IR.
//!
//! It follows AMD's ISA and LLVM's language reference, and knows nothing of how the kernel was made. It reports an
//! access out of bounds, a race in LDS, a divergent barrier or a missing wait with the kernel's source line. For
//! machine code it also [estimates the time](Kernel::profile).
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
//!
//! # How the crate is laid out
//!
//! Two front ends decode each instruction once, into a closure that executes it for a whole wave: `isa` for machine
//! code, and `llvm_ir` for LLVM IR. Both run on `machine`, which has the memories with their checks, and schedules
//! workgroups and waves. What an instruction computes is written once for both, in `arithmetic`, `atomics`, `float`,
//! `lanes` and `matrices`. `timing` is the cycle model, and `case` reads a `launch.json`.

mod arch;
mod argument;
mod arithmetic;
mod atomics;
mod bits;
mod case;
mod float;

mod isa;
mod kernel;
mod lanes;
mod llvm_ir;
mod machine;
mod matrices;

mod timing;

pub use argument::{Argument, Memory};
pub use case::{Array, Case, Check, check_alignment, check_elements, check_multiple};
pub use kernel::{Extent, Kernel, Launch};
pub use timing::{Bound, InstructionCost, LineCost, Profile, Stall, Stalls, Unit};

//! Runs a kernel for an AMD GPU on the CPU, from its machine code or its LLVM IR.
//!
//! The simulator reports an access out of bounds, a race in LDS, a divergent barrier or a missing wait with the kernel's
//! source line. For machine code it also [estimates the time](Kernel::profile).
//!
//! ```
//! use smalti::amd::{self, Arch, Options, Output};
//! use smalti::sim::Argument;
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
//! let compiled = amd::compile(&mut ir, module, &Options::new(Arch::Gfx942), &[Output::Hsaco])?;
//! let (kernel, launch) = smalti::simulated(&compiled, [1, 1, 1])?;
//! let mut printed = String::new();
//!
//! let mut out = [0u8; 4 * 64];
//! kernel.run(&launch, &mut [Argument::Buffer(&mut out)], &mut printed)?;
//! assert_eq!(out[4 * 63], 63);
//! assert!(kernel.run(&launch, &mut [Argument::Buffer(&mut out[..100])], &mut printed).is_err());
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_sim::{Argument, Extent, Kernel, Launch, Memory};

// Launches as `launch.json` describes them
pub use smalti_sim::{Array, Case, Check, check_alignment, check_elements, check_multiple};

// Profiles
pub use smalti_sim::{Bound, InstructionCost, LineCost, Profile, Stall, Stalls, Unit};

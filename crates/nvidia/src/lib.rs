//! Compiles a Mosaic GPU kernel that JAX has lowered, for NVIDIA's GPUs.
//!
//! The body of the kernel's `gpu.launch` becomes a function of the llvm dialect, LLVM makes PTX of that, and NVIDIA's
//! ptxas makes a cubin. The function has the parameters that JAX's host code passes, so the code can stand in for
//! JAX's.

mod arch;
mod compile;
mod launch;
mod lower;
mod sass;

pub use arch::Arch;
pub use compile::{Kernel, Options, Output, compile};
pub use smalti_llvm::cuda::Resources;

//! MLIR's dialects for LLVM and for the GPUs of NVIDIA and AMD.

#[doc(hidden)]
pub mod emit;
pub mod gpu;
#[doc(hidden)]
pub mod llir;
pub mod llvm;
pub mod nvgpu;
pub mod nvvm;
pub mod rocdl;

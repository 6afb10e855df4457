//! MLIR's dialects for LLVM and for the GPUs of NVIDIA and AMD.

pub mod gpu;
pub mod llvm;
pub mod nvgpu;
pub mod nvvm;
pub mod rocdl;

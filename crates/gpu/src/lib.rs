//! MLIR's dialects for LLVM and NVIDIA GPUs.

pub mod gpu;
pub mod llvm;
pub mod nvgpu;
pub mod nvvm;

//! MLIR's dialects for LLVM and NVIDIA GPUs.

pub mod gpu;

//! Reads, builds, checks, transforms and writes the MLIR of JAX, XLA and Triton.

pub mod engine;
pub mod jax_ext;
mod read;
mod registry;
#[cfg(feature = "amd")]
mod simulate;

pub use read::{Unwrapped, read, read_verbatim, unwrap_input};
pub use registry::{Registry, context, pass_registry};
#[cfg(feature = "amd")]
pub use simulate::simulated;
#[cfg(feature = "amd")]
pub use smalti_amd as amd;
pub use smalti_bytecode as bytecode;
pub use smalti_eval as eval;
pub use smalti_explain as explain;
pub use smalti_explain::{plan, shard};
pub use smalti_exports as exports;
#[cfg(feature = "gpu")]
pub use smalti_gpu::{gpu, llvm, nvgpu, nvvm, rocdl};
pub use smalti_ir as ir;
pub use smalti_ir::{Attr, Block, Builder, Context, Error, Ir, Loc, Op, Region, Result, Type, Value, builtin};
#[cfg(any(feature = "amd", feature = "nvidia"))]
pub use smalti_llvm as toolchain;
#[cfg(feature = "mosaic")]
pub use smalti_mosaic as mosaic_gpu;
pub use smalti_npy as npy;
#[cfg(feature = "nvidia")]
pub use smalti_nvidia as nvidia;
pub use smalti_passes as passes;
#[cfg(feature = "pjrt")]
pub use smalti_pjrt as pjrt;
pub use smalti_shardy as sdy;
#[cfg(feature = "amd")]
pub use smalti_sim as sim;
pub use smalti_stablehlo::{chlo, quant, stablehlo};
pub use smalti_std::{arith, cf, complex, func, math, memref, scf, shape, tensor, ub, vector};
#[cfg(feature = "triton")]
pub use smalti_triton as triton;
#[cfg(feature = "triton")]
pub use smalti_triton::{amdg, tt, ttg};
pub use smalti_vhlo as portable;

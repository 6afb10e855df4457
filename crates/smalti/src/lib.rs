//! Reads, builds, checks, transforms and writes the MLIR of JAX, XLA and Triton.
//!
//! | To | Use |
//! |---|---|
//! | Read a file of text or bytecode | [`read()`] |
//! | Build a program | [`Ir::module`], [`func`] and [`stablehlo`] |
//! | Change one | [`ir`] and [`passes`] |
//! | Shard one, or see what its sharding costs | [`sdy`], [`shard()`] and [`plan()`] |
//! | Run one | [`engine`] and [`eval`] |
//! | Write one for XLA | [`portable`] and [`bytecode`] |
//! | Compile and check a kernel | `amd`, `sim`, `mosaic_gpu` and `nvidia`, which are behind features |
//!
//! Each of those modules starts with an example. This one builds a program, and reads its text back:
//!
//! ```
//! use smalti::ir::ParseOptions;
//! use smalti::{Ir, Type, func, stablehlo};
//!
//! let mut ir = Ir::new(&smalti::context());
//! let matrix = ir.tensor(&[128, 128], Type::F32);
//! let module = ir.module(|b| {
//!     func::define(b, "main", [matrix, matrix], |b, [x, w]| {
//!         let y = stablehlo::dot(b, x, w)?;
//!         Ok([stablehlo::tanh(b, y)?])
//!     })
//! })?;
//! let text = ir.display(module).to_string();
//!
//! let copy = smalti::read(&mut ir, text.as_bytes(), &ParseOptions::file("model.mlir"))?;
//! assert_eq!(ir.display(copy).to_string(), text);
//! # Ok::<(), smalti::Error>(())
//! ```
//!
//! The names that the manual shows are the promised API: a program that uses them builds against later releases, or
//! finds its upgrade step in `CHANGELOG.md`.

#[cfg(feature = "amd")]
pub mod amd;
pub mod bytecode;
pub mod engine;
pub mod eval;
pub mod explain;
pub mod exports;
pub mod ir;
pub mod jax_ext;
#[cfg(feature = "mosaic")]
pub mod mosaic_gpu;
pub mod npy;
#[cfg(feature = "nvidia")]
pub mod nvidia;
pub mod passes;
#[cfg(feature = "pjrt")]
pub mod pjrt;
pub mod portable;
mod read;
mod registry;
pub mod sdy;
#[cfg(feature = "amd")]
pub mod sim;
#[cfg(feature = "amd")]
mod simulate;
#[cfg(any(feature = "amd", feature = "nvidia"))]
pub mod toolchain;
#[cfg(feature = "triton")]
pub mod triton;

pub use explain::{plan, shard};
pub use ir::{Attr, Block, Builder, Context, Error, ErrorKind, Ir, Loc, Op, Region, Result, Type, Value, builtin};
pub use read::{Unwrapped, read, read_verbatim, unwrap_input};
pub use registry::{Registry, context, pass_registry};
#[cfg(feature = "amd")]
pub use simulate::simulated;

// The dialects that are nothing but ops, types and attributes, each with its builders
#[cfg(feature = "gpu")]
pub use smalti_gpu::{gpu, llvm, nvgpu, nvvm, rocdl};
pub use smalti_stablehlo::{chlo, quant, stablehlo};
pub use smalti_std::{arith, cf, complex, func, math, memref, scf, shape, tensor, ub, vector};
#[cfg(feature = "triton")]
pub use triton::{amdg, tt, ttg};

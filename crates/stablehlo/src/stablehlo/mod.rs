//! The `stablehlo` dialect: the ops in which JAX and other frameworks hand programs to XLA.

mod attrs;
mod build;
mod calls;
mod codec;
mod collectives;
#[doc(hidden)]
pub mod constant_hooks;
mod control;
mod convolution;
mod effects;
mod elementwise;
mod folds;
mod indexing;
mod linalg;
mod reductions;
mod shapes;
mod slicing;
mod sources;
mod syntax;
mod transfers;
mod window;

pub use build::*;

include!(concat!(env!("OUT_DIR"), "/stablehlo.rs"));

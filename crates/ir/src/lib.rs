//! The IR core of smalti: types, attributes, ops, the verifier and MLIR's text.
//!
//! It knows no dialect but `builtin`. Others are tables, which [`def`] describes.

// Generated code names this crate as other crates do.
extern crate self as smalti_ir;

pub mod affine;
mod attrs;
mod builder;
pub mod builtin;
mod context;
pub mod def;
pub mod dominance;
pub mod effects;
mod error;
pub mod float;
pub mod function;
mod graph;
mod id;
pub mod interfaces;
mod intern;
pub mod interrupt;
pub mod kinds;
pub mod limits;
mod loc;
mod replace;
mod resources;
#[doc(hidden)]
pub mod rules;
mod shared_data;
pub mod symbols;
pub mod text;
mod types;
mod verify;
mod views;

pub use attrs::*;
pub use builder::{Builder, OpBuilder};
pub use context::{Context, MultiThreadedExecution};
pub use def::Traits;
pub use error::{Error, ErrorKind, GpuResource, Position, Result, Shortage, printable};
pub use float::FloatFormat;
pub use function::Function;
pub use graph::*;
pub use loc::*;
pub use replace::Replacer;
pub use resources::*;
pub use shared_data::Bytes;
pub use text::{ParseOptions, PrintOptions};
pub use types::*;
pub use verify::Verifier;

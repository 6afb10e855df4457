//! MLIR's standard dialects for smalti.

pub mod arith;
pub mod cf;
mod check;
pub mod complex;
mod elements;
pub mod func;
pub mod math;
pub mod memref;
mod names;
mod passes;
mod rewrite;
pub mod scf;
mod scope;
pub mod shape;
pub mod slices;
pub mod tensor;
pub mod ub;
pub mod vector;

use smalti_ir::interfaces::Inlinable;

pub use self::passes::PASSES;

static INLINABLE: Inlinable = Inlinable::ALWAYS;

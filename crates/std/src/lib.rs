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
mod rewrite;
pub mod scf;
mod scope;
pub mod shape;
pub mod slices;
pub mod tensor;
pub mod ub;
pub mod vector;

use smalti_ir::interfaces::Inlinable;

static INLINABLE: Inlinable = Inlinable::ALWAYS;

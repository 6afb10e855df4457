//! MLIR's standard dialects for smalti.

pub mod arith;
pub mod cf;
mod check;
pub mod func;
pub mod math;
mod rewrite;
pub mod scf;
pub mod ub;

use smalti_ir::interfaces::Inlinable;

static INLINABLE: Inlinable = Inlinable::ALWAYS;
pub mod memref;
pub mod slices;

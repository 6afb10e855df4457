//! MLIR's standard dialects for smalti.

pub mod arith;
pub mod func;
pub mod math;
pub mod ub;

use smalti_ir::interfaces::Inlinable;

static INLINABLE: Inlinable = Inlinable::ALWAYS;

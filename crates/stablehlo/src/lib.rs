//! The StableHLO and CHLO dialects, and the quantized types that they compute with.

pub mod chlo;
pub mod quant;
pub mod stablehlo;

mod body;
mod compat;
mod constants;
mod contraction;
mod dim;
mod fields;
mod quantized;
mod tensor;

use smalti_ir::interfaces::Inlinable;

static INLINABLE: Inlinable = Inlinable::ALWAYS;

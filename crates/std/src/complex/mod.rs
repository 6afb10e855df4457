//! The complex dialect: arithmetic on complex numbers.

mod hooks;

use smalti_passes::rewrite::Materialize;

use crate::arith::{self, FastMathAttr};

include!(concat!(env!("OUT_DIR"), "/complex.rs"));

/// Builds `complex.constant` for a pair of parts, and other constants as [`arith::CONSTANTS`] does.
#[doc(hidden)]
pub static CONSTANTS: Materialize = Materialize(|b, value, ty| match value.as_array(b).map(<[_]>::to_vec) {
    Some(parts) if hooks::are_parts_of(b, &parts, ty) => constant(b, ty, &parts).ok(),
    _ => arith::CONSTANTS.0(b, value, ty),
});

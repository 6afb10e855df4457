//! The math dialect: mathematical functions of floats and integers.

mod fold;

use crate::arith::{FastMathAttr, RoundingMode};

include!(concat!(env!("OUT_DIR"), "/math.rs"));

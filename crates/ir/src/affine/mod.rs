//! Affine expressions, maps and integer sets, as plain values.

mod expr;
mod map;
mod print;
mod simplify;
mod stable;
#[cfg(test)]
mod tests;

pub use expr::{AffineBinary, AffineExpr, AffineOp};
pub use map::{AffineConstraint, AffineMap, IntegerSet};

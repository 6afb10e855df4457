//! The expression tree and what can be asked of it.

use std::sync::Arc;

/// An affine expression over dimensions and symbols.
///
/// Build one with `+`, `-`, `*`, `%`, [`floor_div`](Self::floor_div) and [`ceil_div`](Self::ceil_div),
/// which simplify as MLIR does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// `d0`, `d1` and so on.
    Dim(u32),
    /// `s0`, `s1` and so on.
    Symbol(u32),
    /// An integer.
    Constant(i64),
    /// An operator with its two sides.
    Binary(Arc<AffineBinary>),
}

/// The operator of an [`AffineBinary`]. Subtraction is the addition of a product with -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// `mod`, which is never negative.
    Mod,
    /// `floordiv`
    FloorDiv,
    /// `ceildiv`
    CeilDiv,
}

/// `lhs op rhs`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct AffineBinary {
    /// The operator.
    pub op: AffineOp,
    /// Its left side.
    pub lhs: AffineExpr,
    /// Its right side.
    pub rhs: AffineExpr,
    depth: u32,
    has_dims: bool,
}

impl AffineOp {
    /// The result on two integers, or `None` on overflow, division by zero, or a modulus below one.
    pub fn apply(self, lhs: i64, rhs: i64) -> Option<i64> {
        let inexact = || lhs % rhs != 0;
        match self {
            Self::Add => lhs.checked_add(rhs),
            Self::Mul => lhs.checked_mul(rhs),
            Self::Mod => (rhs > 0).then(|| lhs.rem_euclid(rhs)),
            Self::FloorDiv => Some(lhs.checked_div(rhs)? - i64::from(inexact() && (lhs < 0) != (rhs < 0))),
            Self::CeilDiv => Some(lhs.checked_div(rhs)? + i64::from(inexact() && (lhs < 0) == (rhs < 0))),
        }
    }
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::Constant(value)
    }
}

impl AffineExpr {
    /// The deepest nesting of operators that is read from text.
    pub const MAX_DEPTH: u32 = 400;

    pub(super) fn unsimplified(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        let depth = lhs.depth().max(rhs.depth()) + 1;
        let has_dims = lhs.has_dims() || rhs.has_dims();
        Self::Binary(Arc::new(AffineBinary { op, lhs, rhs, depth, has_dims }))
    }

    /// How deep its operators nest.
    pub fn depth(&self) -> u32 {
        if let Self::Binary(binary) = self { binary.depth } else { 0 }
    }

    /// Whether any dimension occurs in it.
    pub fn has_dims(&self) -> bool {
        match self {
            Self::Dim(_) => true,
            Self::Symbol(_) | Self::Constant(_) => false,
            Self::Binary(binary) => binary.has_dims,
        }
    }

    /// Its value, if it is a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let Self::Constant(value) = *self { Some(value) } else { None }
    }

    /// Its position, if it is a dimension.
    pub fn as_dim(&self) -> Option<u32> {
        if let Self::Dim(position) = *self { Some(position) } else { None }
    }

    /// Its two sides, if its operator is `op`.
    pub fn sides(&self, op: AffineOp) -> Option<(&Self, &Self)> {
        match self {
            Self::Binary(binary) if binary.op == op => Some((&binary.lhs, &binary.rhs)),
            _ => None,
        }
    }

    /// `(e, c)`, if it is `e op c` for a constant `c`.
    pub fn with_constant(&self, op: AffineOp) -> Option<(&Self, i64)> {
        let (lhs, rhs) = self.sides(op)?;
        Some((lhs, rhs.as_constant()?))
    }

    /// Whether `test` holds for any dimension, symbol or constant in it.
    pub fn any_leaf(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Binary(binary) => binary.lhs.any_leaf(test) || binary.rhs.any_leaf(test),
            leaf => test(leaf),
        }
    }

    /// Whether it only multiplies and divides by constants.
    pub fn is_pure_affine(&self) -> bool {
        let Self::Binary(binary) = self else { return true };
        let AffineBinary { op, lhs, rhs, .. } = &**binary;
        (*op == AffineOp::Add || rhs.as_constant().is_some()) && lhs.is_pure_affine() && rhs.is_pure_affine()
    }

    /// Puts `dims` and `symbols` in place of its own, and simplifies. Positions past their ends stay.
    pub fn substitute(&self, dims: &[Self], symbols: &[Self]) -> Self {
        match self {
            Self::Dim(position) => dims.get(*position as usize).unwrap_or(self).clone(),
            Self::Symbol(position) => symbols.get(*position as usize).unwrap_or(self).clone(),
            Self::Constant(_) => self.clone(),
            Self::Binary(binary) => {
                Self::binary(binary.op, binary.lhs.substitute(dims, symbols), binary.rhs.substitute(dims, symbols))
            }
        }
    }

    /// Its value at a point, or `None` if a position is missing or an operator has no result.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            Self::Dim(position) => dims.get(*position as usize).copied(),
            Self::Symbol(position) => symbols.get(*position as usize).copied(),
            Self::Constant(value) => Some(*value),
            Self::Binary(binary) => {
                binary.op.apply(binary.lhs.evaluate(dims, symbols)?, binary.rhs.evaluate(dims, symbols)?)
            }
        }
    }

    /// The largest number that is known to divide it; 0 for zero.
    pub fn known_divisor(&self) -> u64 {
        let binary = match self {
            Self::Dim(_) | Self::Symbol(_) => return 1,
            Self::Constant(value) => return value.unsigned_abs(),
            Self::Binary(binary) => binary,
        };
        let left = binary.lhs.known_divisor();
        match binary.op {
            AffineOp::Add | AffineOp::Mod => gcd(left, binary.rhs.known_divisor()),
            AffineOp::Mul => left.checked_mul(binary.rhs.known_divisor()).unwrap_or(1),
            AffineOp::FloorDiv | AffineOp::CeilDiv => match binary.rhs.as_constant().map(i64::unsigned_abs) {
                Some(divisor @ 1..) if left.is_multiple_of(divisor) => left / divisor,
                _ => 1,
            },
        }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

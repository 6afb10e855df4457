//! The operators on affine expressions. Each simplifies exactly as far as MLIR does, since that shows in print.

use std::ops::{Add, Mul, Neg, Rem, Sub};

use super::AffineExpr::{self, Constant, Dim, Symbol};
use super::AffineOp;

impl AffineExpr {
    /// `lhs op rhs`, simplified.
    pub fn binary(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        let simplified = match (op, &lhs, &rhs) {
            (_, Constant(left), Constant(right)) => op.apply(*left, *right).map(Constant),
            (AffineOp::Add, ..) => simplify_sum(&lhs, &rhs),
            (AffineOp::Mul, ..) => simplify_product(&lhs, &rhs),
            (AffineOp::Mod, ..) if lhs == rhs => Some(Constant(0)),
            (AffineOp::FloorDiv | AffineOp::CeilDiv, ..) if lhs == rhs => Some(Constant(1)),
            (AffineOp::Mod, _, Constant(modulus @ 1..)) => simplify_remainder(&lhs, *modulus),
            (AffineOp::FloorDiv | AffineOp::CeilDiv, _, Constant(divisor)) => simplify_quotient(op, &lhs, *divisor),
            _ => None,
        };
        simplified.unwrap_or_else(|| match (op, &lhs, &rhs) {
            (AffineOp::Add | AffineOp::Mul, Dim(left), Dim(right))
            | (AffineOp::Add | AffineOp::Mul, Symbol(left), Symbol(right))
                if left > right =>
            {
                Self::unsimplified(op, rhs, lhs)
            }
            _ => Self::unsimplified(op, lhs, rhs),
        })
    }

    /// The quotient, rounded down.
    pub fn floor_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::FloorDiv, self, divisor.into())
    }

    /// The quotient, rounded up.
    pub fn ceil_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::CeilDiv, self, divisor.into())
    }

    fn is_multiple_of(&self, factor: i64) -> bool {
        self.known_divisor().is_multiple_of(factor.unsigned_abs())
    }
}

/// Constants go to the right of everything else, and symbols to the right of dimensions.
fn belong_swapped(lhs: &AffineExpr, rhs: &AffineExpr) -> bool {
    matches!(lhs, Constant(_)) || !lhs.has_dims() && rhs.has_dims()
}

fn simplify_sum(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    if belong_swapped(lhs, rhs) {
        return Some(rhs.clone() + lhs.clone());
    }
    let offset = lhs.with_constant(AffineOp::Add);
    match (offset, rhs) {
        (_, Constant(0)) => return Some(lhs.clone()),
        (Some((base, first)), Constant(second)) => return Some(base.clone() + first.checked_add(*second)?),
        _ => {}
    }
    let [(left, left_count), (right, right_count)] =
        [lhs, rhs].map(|side| side.with_constant(AffineOp::Mul).unwrap_or((side, 1)));
    if left == right {
        return Some(left.clone() * left_count.checked_add(right_count)?);
    }
    match offset {
        Some((base, constant)) => Some(base.clone() + rhs.clone() + constant),
        None => sum_as_remainder(lhs, rhs),
    }
}

/// `e - (e floordiv q) * q` is `e mod q`.
fn sum_as_remainder(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let (scaled, factor) = rhs.sides(AffineOp::Mul)?;
    if let (Some((quotient, multiplier)), Constant(-1)) = (scaled.sides(AffineOp::Mul), factor) {
        return (quotient.sides(AffineOp::FloorDiv)? == (lhs, multiplier)).then(|| lhs.clone() % multiplier.clone());
    }
    let (dividend, divisor) = scaled.sides(AffineOp::FloorDiv)?;
    if let Constant(modulus @ 1..) = *divisor
        && dividend == lhs
        && *factor == Constant(-modulus)
    {
        return Some(lhs.clone() % modulus);
    }
    let (earlier, last) = lhs.sides(AffineOp::Add)?;
    Some(earlier.clone() + simplify_sum(last, rhs)?)
}

fn simplify_product(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    if lhs.has_dims() && rhs.has_dims() {
        return None;
    }
    if belong_swapped(lhs, rhs) {
        return Some(rhs.clone() * lhs.clone());
    }
    match (lhs.with_constant(AffineOp::Mul), rhs) {
        (_, Constant(1)) => Some(lhs.clone()),
        (_, Constant(0)) => Some(Constant(0)),
        (Some((base, first)), Constant(second)) => Some(base.clone() * first.checked_mul(*second)?),
        (Some((base, constant)), _) => Some(base.clone() * rhs.clone() * constant),
        (None, _) => None,
    }
}

fn simplify_quotient(op: AffineOp, dividend: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if divisor == 1 {
        return Some(dividend.clone());
    }
    if let Some((base, factor)) = dividend.with_constant(AffineOp::Mul)
        && factor.checked_rem(divisor) == Some(0)
    {
        return Some(base.clone() * (factor / divisor));
    }
    let (left, right) = dividend.sides(AffineOp::Add).filter(|_| op == AffineOp::FloorDiv && divisor != 0)?;
    (left.is_multiple_of(divisor) || right.is_multiple_of(divisor))
        .then(|| left.clone().floor_div(divisor) + right.clone().floor_div(divisor))
}

fn simplify_remainder(dividend: &AffineExpr, modulus: i64) -> Option<AffineExpr> {
    if dividend.is_multiple_of(modulus) {
        return Some(Constant(0));
    }
    let same_remainder = match dividend.sides(AffineOp::Add) {
        Some((left, right)) if left.is_multiple_of(modulus) => right,
        Some((left, right)) if right.is_multiple_of(modulus) => left,
        _ => dividend.with_constant(AffineOp::Mod).filter(|&(_, inner)| inner > 0 && inner % modulus == 0)?.0,
    };
    Some(same_remainder.clone() % modulus)
}

impl<T: Into<Self>> Add<T> for AffineExpr {
    type Output = Self;

    fn add(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, rhs.into())
    }
}

impl<T: Into<Self>> Sub<T> for AffineExpr {
    type Output = Self;

    fn sub(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, -rhs.into())
    }
}

impl<T: Into<Self>> Mul<T> for AffineExpr {
    type Output = Self;

    fn mul(self, rhs: T) -> Self {
        Self::binary(AffineOp::Mul, self, rhs.into())
    }
}

impl<T: Into<Self>> Rem<T> for AffineExpr {
    type Output = Self;

    fn rem(self, rhs: T) -> Self {
        Self::binary(AffineOp::Mod, self, rhs.into())
    }
}

impl Neg for AffineExpr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

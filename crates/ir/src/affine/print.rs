//! Affine expressions, maps and sets in MLIR's text.

use std::fmt::{self, Display, Formatter};

use super::{AffineBinary, AffineConstraint, AffineExpr, AffineMap, AffineOp, IntegerSet};

/// An expression that is in parentheses unless it is a single term.
struct Grouped<'a>(&'a AffineExpr);

impl Display for Grouped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            AffineExpr::Binary(binary) => write!(f, "({binary})"),
            leaf => leaf.fmt(f),
        }
    }
}

impl Display for AffineExpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dim(position) => write!(f, "d{position}"),
            Self::Symbol(position) => write!(f, "s{position}"),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Binary(binary) => binary.fmt(f),
        }
    }
}

impl Display for AffineBinary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let operator = match self.op {
            AffineOp::Add => return write_sum(&self.lhs, &self.rhs, f),
            AffineOp::Mul if self.rhs.as_constant() == Some(-1) => return write!(f, "-{}", Grouped(&self.lhs)),
            AffineOp::Mul => "*",
            AffineOp::Mod => "mod",
            AffineOp::FloorDiv => "floordiv",
            AffineOp::CeilDiv => "ceildiv",
        };
        write!(f, "{} {operator} {}", Grouped(&self.lhs), Grouped(&self.rhs))
    }
}

/// Adding something negative reads as a subtraction.
fn write_sum(lhs: &AffineExpr, rhs: &AffineExpr, f: &mut Formatter<'_>) -> fmt::Result {
    lhs.fmt(f)?;
    match (rhs.with_constant(AffineOp::Mul), rhs.as_constant()) {
        (Some((term, -1)), _) if term.sides(AffineOp::Add).is_some() => write!(f, " - ({term})"),
        (Some((term, -1)), _) => write!(f, " - {term}"),
        // The least number has no positive counterpart.
        (Some((_, i64::MIN)), _) | (_, Some(i64::MIN)) => write!(f, " + {rhs}"),
        (Some((term, factor @ ..0)), _) => write!(f, " - {} * {}", Grouped(term), factor.unsigned_abs()),
        (_, Some(constant @ ..0)) => write!(f, " - {}", constant.unsigned_abs()),
        _ => write!(f, " + {rhs}"),
    }
}

fn write_list(
    f: &mut Formatter<'_>,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = impl Display>,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}

fn write_inputs(f: &mut Formatter<'_>, dims: u32, symbols: u32) -> fmt::Result {
    write_list(f, ["(", ")"], (0..dims).map(AffineExpr::Dim))?;
    if symbols > 0 {
        write_list(f, ["[", "]"], (0..symbols).map(AffineExpr::Symbol))?;
    }
    Ok(())
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_inputs(f, self.dim_count(), self.symbol_count())?;
        write_list(f, [" -> (", ")"], self.results())
    }
}

impl Display for AffineConstraint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} 0", self.expr, if self.is_equality { "==" } else { ">=" })
    }
}

impl Display for IntegerSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_inputs(f, self.dim_count(), self.symbol_count())?;
        write_list(f, [" : (", ")"], self.constraints())
    }
}

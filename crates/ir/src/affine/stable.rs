//! The form of an expression that its text reads back as.
//!
//! The operators simplify one step at a time, and text does not show how a sum is grouped. So reading the text of an
//! expression can give a simpler one: `d0 + (d1 + 1) + 2` is printed as `d0 + d1 + 1 + 2`, and that is read as
//! `d0 + d1 + 3`. Maps and sets hold only expressions that a further reading leaves as they are.

use super::{AffineExpr, AffineOp};
use crate::{Result, bail, ensure};

/// A reading mostly finishes what the last one left, and nesting makes that take a few more.
const MOST_READINGS: usize = 64;

impl AffineExpr {
    /// The expression after as many readings as change it.
    pub(super) fn stable(mut self) -> Self {
        for _ in 0..MOST_READINGS {
            match self.read_back() {
                Some(next) if next != self => self = next,
                _ => break,
            }
        }
        self
    }

    /// Refuses an expression of a map or set that its text would not give back.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(read) = self.read_back() else {
            bail!("an affine expression is deeper than the limit of {} operators", Self::MAX_DEPTH);
        };
        self.check_affine()?;
        ensure!(read == *self, "the affine expression {self} changes each time that it is simplified");
        Ok(())
    }

    fn check_affine(&self) -> Result<()> {
        let Self::Binary(binary) = self else { return Ok(()) };
        let is_affine = match binary.op {
            AffineOp::Add => true,
            AffineOp::Mul => !binary.lhs.has_dims() || !binary.rhs.has_dims(),
            AffineOp::Mod | AffineOp::FloorDiv | AffineOp::CeilDiv => !binary.rhs.has_dims(),
        };
        ensure!(is_affine, "{self} is not affine: it multiplies or divides by a dimension");
        binary.lhs.check_affine()?;
        binary.rhs.check_affine()
    }

    /// What the parser makes of this expression's text. `None` if that is too deep.
    fn read_back(&self) -> Option<Self> {
        let Self::Binary(binary) = self else { return Some(self.clone()) };
        if self.depth() > Self::MAX_DEPTH {
            return None;
        }
        let lhs = binary.lhs.read_back()?;
        match binary.op {
            AffineOp::Add => add_back(lhs, &binary.rhs),
            op => within_depth(Self::binary(op, lhs, binary.rhs.read_back()?)),
        }
    }
}

/// What the parser makes of `sum + rhs`, which `write_sum` prints as a difference if `rhs` is negative.
fn add_back(sum: AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    if let Some((first, last)) = rhs.sides(AffineOp::Add) {
        return add_back(add_first(sum, first)?, last);
    }
    within_depth(match (rhs.with_constant(AffineOp::Mul), rhs.as_constant()) {
        (Some((term, -1)), _) => sum - term.read_back()?,
        (Some((term, factor @ ..0)), _) if factor != i64::MIN => sum - term.read_back()? * -factor,
        _ => sum + rhs.read_back()?,
    })
}

/// Like [`add_back`], for the left side of a sum on the right. Its first term follows a plus whatever its sign.
fn add_first(sum: AffineExpr, terms: &AffineExpr) -> Option<AffineExpr> {
    match terms.sides(AffineOp::Add) {
        Some((first, last)) => add_back(add_first(sum, first)?, last),
        None => within_depth(sum + terms.read_back()?),
    }
}

fn within_depth(expr: AffineExpr) -> Option<AffineExpr> {
    (expr.depth() <= AffineExpr::MAX_DEPTH).then_some(expr)
}

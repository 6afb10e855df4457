//! The rule of a reshape: the common refinement of two factorisations of the element count.
//!
//! Two cursors go through the shapes from the major end. While they have consumed equally many elements, the greatest
//! common divisor of what is left of their dimensions is a factor of both. For 8 x 4 to 2 x 16 that gives
//! `([ij, k])->([i, jk]) {i=2, j=4, k=4}`. Where there is no common divisor, the cursors part, and each takes factors
//! of its own, which cannot be sharded, until they have consumed equally many again.

use super::shapes::Shapes;
use crate::model::axis::gcd;
use crate::model::{Factor, Rule};

/// Consumes a shape from its major end.
struct Cursor<'a> {
    tensor: usize,
    shape: &'a [i64],
    dim: usize,
    /// The product of all that was consumed, and of what was consumed of the current dimension.
    total: i64,
    within: i64,
}

impl<'a> Cursor<'a> {
    fn new(tensor: usize, shape: &'a [i64]) -> Self {
        Self { tensor, shape, dim: 0, total: 1, within: 1 }
    }

    /// What is left of the current dimension.
    fn left(&self) -> Option<i64> {
        self.shape.get(self.dim).map(|size| size / self.within)
    }

    /// Consumes `size` of the current dimension, and returns the place that this was.
    fn take(&mut self, size: i64) -> (usize, usize) {
        let place = (self.tensor, self.dim);
        self.total *= size;
        self.within *= size;
        if self.left() == Some(1) {
            self.dim += 1;
            self.within = 1;
        }
        place
    }

    /// Consumes a factor that the other shape does not have.
    fn take_alone(&mut self, rule: &mut Rule, size: i64) {
        rule.add(Factor::replicated(size), [self.take(size)]);
    }

    /// Consumes as little as gives a chance of meeting the cursor that is ahead.
    fn catch_up(&mut self, rule: &mut Rule, ahead: &Cursor<'_>) -> Option<()> {
        let left = self.left()?;
        let gap = ahead.total / self.total;
        let common = gcd(left, ahead.left().unwrap_or(1));
        let size = if ahead.total % self.total == 0 && left % gap == 0 {
            gap
        } else if left > common {
            // What is then left may be a factor of both.
            left / common
        } else {
            left
        };
        self.take_alone(rule, size);
        Some(())
    }
}

/// There is no rule for an empty tensor, which any shape fits.
pub fn reshape(shapes: &Shapes<'_>) -> Option<Rule> {
    for shape in &shapes.all {
        let element_count = shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size));
        if element_count.is_none() || shape.iter().any(|&size| size <= 0) {
            return None;
        }
    }
    let mut rule = shapes.rule();
    let mut from = Cursor::new(0, shapes.operand(0));
    let mut to = Cursor::new(1, shapes.result(0));
    loop {
        match (from.left(), to.left()) {
            (None, None) => return Some(rule),
            (Some(1), _) => from.take_alone(&mut rule, 1),
            (_, Some(1)) => to.take_alone(&mut rule, 1),
            _ if from.total < to.total => from.catch_up(&mut rule, &to)?,
            _ if to.total < from.total => to.catch_up(&mut rule, &from)?,
            (old, new) => match gcd(old?, new?) {
                // The shapes part ways here. Pieces still line up, but their borders move.
                1 => rule.add(Factor::permutation(old?), [from.take(old?), to.take(new?)]),
                common => rule.add(Factor::new(common), [from.take(common), to.take(common)]),
            },
        }
    }
}

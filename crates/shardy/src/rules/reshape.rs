//! The rule of a reshape: the common refinement of two factorisations of the element count.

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
            (self.dim, self.within) = (self.dim + 1, 1);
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
        let size = match () {
            () if ahead.total % self.total == 0 && left % gap == 0 => gap,
            () if left > common => left / common,
            () => left,
        };
        self.take_alone(rule, size);
        Some(())
    }
}

/// There is no rule for an empty tensor, which any shape fits.
pub fn reshape(shapes: &Shapes<'_>) -> Option<Rule> {
    for shape in &shapes.all {
        shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size > 0))?;
    }
    let mut rule = shapes.rule();
    let (mut from, mut to) = (Cursor::new(0, shapes.operand(0)), Cursor::new(1, shapes.result(0)));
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

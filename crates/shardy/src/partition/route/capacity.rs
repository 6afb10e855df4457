//! Fills a dimension with axes, up to a number of pieces.

use crate::model::axis::{Axes, Axis};

/// Whether the smaller of two sizes can take the place of a part of the larger.
pub(super) fn one_divides_other(first: i64, second: i64) -> bool {
    first % second == 0 || second % first == 0
}

/// By what factor the number of pieces of a dimension may still grow.
#[derive(Clone, Copy)]
pub(super) struct Capacity(pub i64);

/// An axis that a [`Capacity`] has taken, or the major part of one.
pub(super) struct Taken {
    pub part: Axis,
    pub rest: Option<Axis>,
}

impl Capacity {
    pub const NONE: Self = Self(1);

    /// Takes all of `axis`, or else a part that uses the capacity up.
    pub fn take(&mut self, axis: Axis) -> Option<Taken> {
        if self.0 <= 1 || !one_divides_other(axis.size(), self.0) {
            return None;
        }
        let size = axis.size().min(self.0);
        self.0 /= size;
        Some(Taken { part: axis.major(size), rest: axis.minor(size) })
    }

    /// Takes axes off the front of `list`, until one does not fit.
    pub fn take_prefix(&mut self, list: &mut Axes) -> Axes {
        let mut prefix = Axes::new();
        while let Some(Taken { part, rest }) = list.first().and_then(|&axis| self.take(axis)) {
            prefix.push(part);
            list.remove(0);
            list.insert_many(0, rest);
        }
        prefix
    }

    /// Takes all axes out of `pool` that fit, in their order. What is left of a split one is the first for the next
    /// time.
    pub fn take_any(&mut self, pool: &mut Axes) -> Axes {
        let mut taken = Axes::new();
        for axis in std::mem::take(pool) {
            match self.take(axis) {
                Some(Taken { part, rest }) => {
                    taken.push(part);
                    pool.insert_many(0, rest);
                }
                None => pool.push(axis),
            }
        }
        taken
    }
}

//! The arithmetic of dimensions whose size may be dynamic, with or without a bound.

use std::fmt;

use smallvec::{SmallVec, smallvec};
use smalti_ir::{DYNAMIC, Error, Result, bail, ensure, error};

/// What is known about the size of one dimension.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Dim {
    Static(i64),
    AtMost(i64),
    Unknown,
}

pub(crate) type Dims = SmallVec<[Dim; 6]>;

impl Dim {
    /// From the entries of a shape and of its bounds.
    pub fn new(size: i64, bound: i64) -> Self {
        match (size, bound) {
            (DYNAMIC, DYNAMIC) => Self::Unknown,
            (DYNAMIC, bound) => Self::AtMost(bound),
            (size, _) => Self::Static(size),
        }
    }

    pub fn unbounded(size: i64) -> Self {
        Self::new(size, DYNAMIC)
    }

    /// Its entry in a shape.
    pub fn size(self) -> i64 {
        if let Self::Static(size) = self { size } else { DYNAMIC }
    }

    /// Its entry in a list of bounds.
    pub fn bound(self) -> i64 {
        if let Self::AtMost(bound) = self { bound } else { DYNAMIC }
    }

    /// The largest size that it can have.
    pub fn limit(self) -> Option<i64> {
        match self {
            Self::Static(limit) | Self::AtMost(limit) => Some(limit),
            Self::Unknown => None,
        }
    }

    /// Applies a monotonic function to the size or the bound; `None` stands for an overflow.
    pub fn map(self, change: impl FnOnce(i64) -> Option<i64>) -> Result<Self> {
        Ok(match self {
            Self::Static(size) => Self::Static(change(size).ok_or_else(overflow)?),
            Self::AtMost(bound) => Self::AtMost(change(bound).ok_or_else(overflow)?),
            Self::Unknown => Self::Unknown,
        })
    }

    /// What is known of a dimension that both describe, or `None` if they contradict each other.
    pub fn meet(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => Some(known),
            (Self::Static(a), Self::Static(b)) => (a == b).then_some(self),
            (Self::AtMost(a), Self::AtMost(b)) => Some(Self::AtMost(a.min(b))),
            (Self::Static(size), Self::AtMost(bound)) | (Self::AtMost(bound), Self::Static(size)) => {
                (size <= bound).then_some(Self::Static(size))
            }
        }
    }

    /// What is known of a dimension that either describes, or `None` for two different static sizes.
    pub fn join(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Static(a), Self::Static(b)) => (a == b).then_some(self),
            _ => Some(self.limit().zip(other.limit()).map_or(Self::Unknown, |(a, b)| Self::AtMost(a.max(b)))),
        }
    }

    /// Both laid end to end.
    pub fn plus(self, other: Self) -> Result<Self> {
        match (self, other) {
            (_, Self::Unknown) | (Self::Unknown, _) => Ok(Self::Unknown),
            (any, Self::Static(size)) | (Self::Static(size), any) => any.map(|own| own.checked_add(size)),
            (_, Self::AtMost(bound)) => self.map(|own| own.checked_add(bound)),
        }
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Static(size) => write!(f, "{size}"),
            Self::AtMost(bound) => write!(f, "at most {bound}"),
            Self::Unknown => f.write_str("?"),
        }
    }
}

pub(crate) fn overflow() -> Error {
    error!("a size overflows 64 bits")
}

/// Whether two entries of shapes could be equal at run time.
pub(crate) fn sizes_agree(a: i64, b: i64) -> bool {
    a == b || a == DYNAMIC || b == DYNAMIC
}

pub(crate) fn shapes_agree(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| sizes_agree(a, b))
}

/// The number of elements of a shape, if it is static. It wraps, so that huge shapes can still be compared.
pub(crate) fn volume(shape: &[i64]) -> Option<i64> {
    shape.iter().try_fold(1i64, |count, &size| (size != DYNAMIC).then(|| count.wrapping_mul(size)))
}

/// Checks that `dimension`, named `what`, counts one of `rank` dimensions.
pub(crate) fn axis(what: &str, dimension: i64, rank: usize) -> Result<usize> {
    match usize::try_from(dimension) {
        Ok(axis) if axis < rank => Ok(axis),
        _ => bail!("{what} names dimension {dimension}, which is out of range for rank {rank}"),
    }
}

/// Checks that the list `what` has an entry for each of `rank` dimensions.
pub(crate) fn one_per_dimension(what: &str, count: usize, rank: usize) -> Result<()> {
    ensure!(count == rank, "{what} must have length {rank}, one for each dimension, but has length {count}");
    Ok(())
}

pub(crate) fn ascending(what: &str, dimensions: &[i64]) -> Result<()> {
    ensure!(dimensions.is_sorted(), "{what} must be in ascending order, but is {dimensions:?}");
    Ok(())
}

/// The dimensions of one tensor, each of which attributes may give one role.
#[derive(Clone)]
pub(crate) struct Roles(SmallVec<[bool; 16]>);

impl Roles {
    pub fn new(rank: usize) -> Self {
        Self(smallvec![false; rank])
    }

    /// Gives `dimensions` the role `what`. Afterwards they are safe to use as indices.
    pub fn assign(mut self, what: &str, dimensions: &[i64]) -> Result<Self> {
        for &dimension in dimensions {
            let axis = axis(what, dimension, self.0.len())?;
            ensure!(!self.0[axis], "{what} names dimension {dimension}, which is already in use");
            self.0[axis] = true;
        }
        Ok(self)
    }

    pub fn is_assigned(&self, axis: usize) -> bool {
        self.0[axis]
    }

    /// The dimensions that have no role, in order.
    pub fn rest(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.0.len()).filter(|&axis| !self.0[axis])
    }
}

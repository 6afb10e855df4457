//! Which piece of a tensor each device holds.

use smallvec::SmallVec;
use smalti_shardy::pure::TensorSharding;
use smalti_shardy::pure::axis::{self, Axes, Axis};

use crate::ids::ids;
use crate::program::{Dims, Shape, count};

ids! {
    /// A sharding of a plan.
    ShardingId;
}

/// The axes that cut each dimension of a tensor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sharding {
    /// For each dimension, from major to minor.
    pub dims: Vec<Axes>,
    /// The axes along which devices hold partial sums.
    pub unreduced: Axes,
}

impl Sharding {
    pub(crate) fn new(dims: impl IntoIterator<Item = Axes>) -> Self {
        Self { dims: dims.into_iter().collect(), unreduced: Axes::new() }
    }

    pub(crate) fn replicated(rank: usize) -> Self {
        Self::new(std::iter::repeat_n(Axes::new(), rank))
    }

    pub(crate) fn of(sharding: &TensorSharding) -> Self {
        Self { dims: sharding.axes_per_dim(), unreduced: sharding.unreduced.clone() }
    }

    /// Whether no axis cuts the tensor.
    pub fn is_whole(&self) -> bool {
        self.dims.iter().all(Axes::is_empty)
    }

    /// All axes that cut the tensor.
    pub fn axes(&self) -> impl Iterator<Item = Axis> + Clone + '_ {
        self.dims.iter().flatten().copied()
    }

    /// Into how many pieces each dimension is cut.
    pub fn pieces(&self) -> SmallVec<[i64; 6]> {
        self.dims.iter().map(|axes| axis::piece_count(axes)).collect()
    }

    /// Into how many pieces the tensor is cut.
    pub fn piece_count(&self) -> i64 {
        self.axes().fold(1, |count, axis| count.saturating_mul(axis.size()))
    }

    /// The sizes of a piece. One that the axes do not divide is rounded up.
    pub fn local_dims(&self, dims: &[i64]) -> Dims {
        let local = |(&size, axes): (&i64, &Axes)| ceil_div(size, axis::piece_count(axes));
        dims.iter().zip(&self.dims).map(local).collect()
    }

    /// The size of a piece.
    pub fn local_bytes(&self, shape: &Shape) -> u64 {
        shape.element.bytes(count(&self.local_dims(&shape.dims)))
    }

    /// This sharding with no axes on the dimensions `whole`.
    pub(crate) fn keeping_whole(&self, whole: impl IntoIterator<Item = usize>) -> Self {
        let mut sharding = self.clone();
        for dim in whole {
            sharding.dims[dim].clear();
        }
        sharding
    }

    /// This sharding with `axes` added to the largest dimension that they then divide, and of equal ones the first.
    pub(crate) fn with_axes_where_they_fit(&self, axes: &[Axis], sizes: &[i64]) -> Option<Self> {
        let pieces = |dim: usize| axis::piece_count(&self.dims[dim]).saturating_mul(axis::piece_count(axes));
        let dim = (0..sizes.len()).rev().filter(|&dim| sizes[dim] % pieces(dim) == 0).max_by_key(|&dim| sizes[dim])?;
        let mut sharding = self.clone();
        sharding.dims[dim] = joined(&self.dims[dim], axes);
        Some(sharding)
    }
}

pub(crate) fn ceil_div(size: i64, pieces: i64) -> i64 {
    size.div_euclid(pieces) + i64::from(size.rem_euclid(pieces) != 0)
}

/// The two lists as one.
pub(crate) fn joined(major: &[Axis], minor: &[Axis]) -> Axes {
    let mut all = Axes::from(major);
    axis::append(&mut all, minor.iter().copied());
    all
}

/// Takes axes of `pieces` devices in all out of `pool`, from its front.
pub(crate) fn take(pool: &mut Axes, mut pieces: i64) -> Axes {
    let mut taken = Axes::new();
    let mut left = Axes::new();
    for &axis in pool.iter() {
        let size = axis::gcd(pieces, axis.size());
        if size > 1 {
            axis::append(&mut taken, [axis.major(size)]);
            pieces /= size;
        }
        left.extend(axis.minor(size));
    }
    *pool = left;
    taken
}

/// `axes`, with as much of `spare` as there is in the place of what is in `group`.
pub(crate) fn replaced(axes: &[Axis], group: &[Axis], spare: &mut Axes) -> Axes {
    let mut new = Axes::new();
    for &own in axes {
        let kept = axis::difference(&[own], group);
        let substitutes = take(spare, own.size() / axis::piece_count(&kept));
        axis::append(&mut new, substitutes.into_iter().chain(kept));
    }
    new
}

//! Mesh axes, their parts, and lists of them.
//!
//! An axis of size 12 can be read as a number written in mixed radix, such as 2 x 3 x 2. A sub-axis is a run of those
//! digits, so it is the interval `start..end` on a multiplicative scale: `"x":(2)3` is `2..6`. Everything here is
//! interval arithmetic on that scale.
//!
//! Two sub-axes can stand in one sharding only if one such reading has both. `"x":(1)2` and `"x":(3)2` of 6 devices do
//! not overlap as intervals, but the first is a digit of 2 x 3 and the second of 3 x 2, so they are not independent.
//!
//! A list of axes shards a dimension into *pieces*, or shards, one for each combination of their digits. A list is in
//! normal form if no two neighbours in it are consecutive parts of one axis, which [`append`] maintains.

use std::cmp::Ordering;

use smallvec::SmallVec;

/// A mesh axis or a part of one, resolved against its mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The position of the axis in its mesh.
    pub index: u32,
    /// The product of the sizes of the more major parts.
    start: i64,
    /// That times the size of this part.
    end: i64,
    /// The size of the whole axis.
    whole: i64,
}

/// Axes from major to minor.
pub type Axes = SmallVec<[Axis; 2]>;

impl Axis {
    pub fn whole(index: u32, size: i64) -> Self {
        Self { index, start: 1, end: size, whole: size }
    }

    /// The part of this axis that has `size` and follows parts whose sizes multiply to `pre_size`. It need not fit.
    pub fn checked_part(self, pre_size: i64, size: i64) -> Option<Self> {
        if pre_size < 1 || size <= 1 {
            return None;
        }
        Some(self.span(pre_size, pre_size.checked_mul(size)?))
    }

    /// Whether this is a part of its axis, and less than all of it.
    pub fn is_proper_part(self) -> bool {
        self.whole % self.end == 0 && !self.is_whole()
    }

    fn span(self, start: i64, end: i64) -> Self {
        Self { start, end, ..self }
    }

    pub fn size(self) -> i64 {
        self.end / self.start
    }

    pub fn pre_size(self) -> i64 {
        self.start
    }

    /// The size of the parts that are more minor.
    pub fn post_size(self) -> i64 {
        self.whole / self.end
    }

    /// The whole axis that this is a part of.
    pub fn widened(self) -> Self {
        self.span(1, self.whole)
    }

    pub fn is_whole(self) -> bool {
        self.start == 1 && self.end == self.whole
    }

    /// The major part of this axis that has `size`, a divisor of its own.
    pub fn major(self, size: i64) -> Self {
        debug_assert!(self.size() % size == 0);
        self.span(self.start, self.start * size)
    }

    /// What [`major`](Self::major) leaves.
    pub fn minor(self, major_size: i64) -> Option<Self> {
        (major_size < self.size()).then(|| self.span(self.start * major_size, self.end))
    }

    pub fn contains(self, other: Self) -> bool {
        self.index == other.index && self.start <= other.start && other.end <= self.end
    }

    pub fn starts_with(self, other: Self) -> bool {
        self.contains(other) && self.start == other.start
    }

    pub fn ends_with(self, other: Self) -> bool {
        self.contains(other) && self.end == other.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        // An axis of size 1 is an empty interval, yet it may be used only once.
        self == other || (self.index == other.index && self.start < other.end && other.start < self.end)
    }

    /// Whether one factorisation of the axis has both parts as runs of digits.
    pub fn aligns_with(self, other: Self) -> bool {
        if self.index != other.index {
            return true;
        }
        let mut boundaries = [self.start, self.end, other.start, other.end];
        boundaries.sort_unstable();
        boundaries.windows(2).all(|pair| pair[1] % pair[0] == 0)
    }

    /// The part of this axis that is more major than `other`; all of it if they do not meet.
    pub fn before(self, other: Self) -> Option<Self> {
        self.part_beside(other, self.start, other.start)
    }

    /// The part of this axis that is more minor than `other`; all of it if they do not meet.
    pub fn after(self, other: Self) -> Option<Self> {
        self.part_beside(other, other.end, self.end)
    }

    /// The part `start..end`, which is what an overlap with `other` leaves. Nothing is left beside a misaligned part.
    fn part_beside(self, other: Self, start: i64, end: i64) -> Option<Self> {
        if !self.aligns_with(other) {
            None
        } else if !self.overlaps(other) {
            Some(self)
        } else {
            (start < end).then(|| self.span(start, end))
        }
    }

    /// The largest major part of this axis that can be used beside all of `taken`.
    pub fn avoiding(self, taken: impl IntoIterator<Item = Self>) -> Option<Self> {
        taken.into_iter().try_fold(self, Self::before)
    }

    /// One axis for this one followed by `next`, if they are neighbouring parts.
    pub fn joined(self, next: Self) -> Option<Self> {
        (self.index == next.index && self.end == next.start && !self.is_whole())
            .then(|| self.span(self.start, next.end))
    }
}

/// The order of the mesh; parts of one axis go from major to minor.
impl Ord for Axis {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.index, self.start, self.end, self.whole).cmp(&(other.index, other.start, other.end, other.whole))
    }
}

impl PartialOrd for Axis {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Into how many pieces `axes` cut a dimension.
pub fn piece_count(axes: &[Axis]) -> i64 {
    axes.iter().fold(1, |count, axis| count.saturating_mul(axis.size()))
}

/// Whether, in a dimension of `size`, the pieces of one count are made of whole pieces of the other.
///
/// Padding can spoil that: 5 elements in 2 pieces are `012 34_`, but in 4 pieces they are `01 23 4_ __`.
pub fn pieces_nest(size: i64, first: i64, second: i64) -> bool {
    let padded = |pieces: i64| size.unsigned_abs().checked_next_multiple_of(pieces.unsigned_abs());
    first == 1 || second == 1 || size < 0 || padded(first) == padded(second)
}

/// Appends `more`, joining neighbouring parts of an axis.
pub fn append(axes: &mut Axes, more: impl IntoIterator<Item = Axis>) {
    for axis in more {
        if let Some(last) = axes.last_mut()
            && let Some(joined) = last.joined(axis)
        {
            *last = joined;
        } else {
            axes.push(axis);
        }
    }
}

/// `axes` in normal form.
pub fn joined(axes: impl IntoIterator<Item = Axis>) -> Axes {
    let mut list = Axes::new();
    append(&mut list, axes);
    list
}

/// Splits each of `axes` wherever one of `others` begins or ends inside it.
///
/// Once two lists are split like each other, any two of their axes that align are either equal or disjoint.
pub fn split_like(axes: &mut Axes, others: &[Axis]) {
    for &other in others {
        let mut parts = Axes::new();
        for &axis in axes.iter() {
            if axis.overlaps(other) && axis.aligns_with(other) {
                parts.extend(axis.before(other));
                parts.extend(intersection(&[axis], &[other]));
                parts.extend(axis.after(other));
            } else {
                parts.push(axis);
            }
        }
        *axes = parts;
    }
}

/// The canonical form of a set of axes: in mesh order, with neighbouring parts joined.
pub fn canonical_set(axes: impl IntoIterator<Item = Axis>) -> Axes {
    let mut sorted: Axes = axes.into_iter().collect();
    sorted.sort_unstable();
    joined(sorted)
}

/// Whether `axes` begins with `prefix`, whose last axis may be a major part of its counterpart.
pub fn starts_with(axes: &[Axis], prefix: &[Axis]) -> bool {
    let Some((&last, leading)) = prefix.split_last() else { return true };
    axes.starts_with(leading) && axes.get(leading.len()).is_some_and(|axis| axis.starts_with(last))
}

/// Whether `axes` begins with `prefix` and goes on.
pub fn extends(axes: &[Axis], prefix: &[Axis]) -> bool {
    axes != prefix && starts_with(axes, prefix)
}

/// The longest list that both begin with.
pub fn common_prefix(first: &[Axis], second: &[Axis]) -> Axes {
    let mut prefix = Axes::new();
    for (&one, &other) in first.iter().zip(second) {
        if one.starts_with(other) {
            prefix.push(other);
        } else if other.starts_with(one) {
            prefix.push(one);
        }
        if one != other {
            break;
        }
    }
    prefix
}

/// What follows `prefix` in `axes`, which begins with it.
pub fn remainder(axes: &[Axis], prefix: &[Axis]) -> Axes {
    debug_assert!(starts_with(axes, prefix));
    // The prefix may end inside an axis.
    let split = prefix.last().and_then(|&last| axes[prefix.len() - 1].after(last));
    split.into_iter().chain(axes[prefix.len()..].iter().copied()).collect()
}

/// What precedes `suffix` in `axes`, if `axes` ends with it.
pub fn strip_suffix(axes: &[Axis], suffix: &[Axis]) -> Option<Axes> {
    let mut rest = Axes::from_slice(axes);
    for &axis in suffix.iter().rev() {
        let last = rest.pop().filter(|last| last.ends_with(axis))?;
        rest.extend(last.before(axis));
    }
    Some(rest)
}

/// The longest prefix of `axes` that `admit` lets through. It gets each axis and the piece count of those before it,
/// and answers with the major part that may stay; the prefix ends at the first axis that does not stay whole.
pub fn admitted_prefix(axes: &[Axis], mut admit: impl FnMut(Axis, i64) -> Option<Axis>) -> Axes {
    let mut prefix = Axes::new();
    for &axis in axes {
        let admitted = admit(axis, piece_count(&prefix));
        prefix.extend(admitted);
        if admitted != Some(axis) {
            break;
        }
    }
    prefix
}

/// The longest prefix of `axes` that can be used beside `taken`.
pub fn prefix_avoiding(axes: &[Axis], taken: &[Axis]) -> Axes {
    admitted_prefix(axes, |axis, _| axis.avoiding(taken.iter().copied()))
}

/// The parts of `axes` that no axis of `removed` covers, in the order of `axes`.
pub fn difference(axes: &[Axis], removed: &[Axis]) -> Axes {
    let mut left = Axes::new();
    for &axis in axes {
        let mut rest = Some(axis);
        while let Some(part) = rest {
            // The most major hole comes first, so that what lies before it is final.
            let Some(hole) = removed.iter().copied().filter(|other| other.overlaps(part)).min() else {
                left.push(part);
                break;
            };
            left.extend(part.before(hole));
            rest = part.after(hole);
        }
    }
    left
}

/// The parts of `axes` that `kept` covers, in the order of `axes`.
pub fn intersection(axes: &[Axis], kept: &[Axis]) -> Axes {
    difference(axes, &difference(axes, kept))
}

pub fn any_overlap(first: &[Axis], second: &[Axis]) -> bool {
    first.iter().any(|a| second.iter().any(|&b| a.overlaps(b)))
}

/// Whether one sharding can have both lists: no axes overlap, and parts of one axis come from one factorisation of it.
pub fn can_coexist(first: &[Axis], second: &[Axis]) -> bool {
    first.iter().all(|a| second.iter().all(|&b| !a.overlaps(b) && a.aligns_with(b)))
}

/// For each axis of a tensor whose dimensions have these sizes and axes, how many elements apart in row-major order the
/// pieces of two neighbours along it begin. Tensors without padding have the same pieces just if these are equal.
pub fn strides<'a>(dims: impl DoubleEndedIterator<Item = (i64, &'a [Axis])>) -> Option<Vec<(i64, Axis)>> {
    let mut all = Vec::new();
    let mut row = 1i64;
    for (size, axes) in dims.rev() {
        let piece = size.unsigned_abs().div_ceil(piece_count(axes).unsigned_abs()) as i64;
        let mut stride = row.checked_mul(piece)?;
        for &axis in axes.iter().rev() {
            all.push((stride, axis));
            stride = stride.checked_mul(axis.size())?;
        }
        row = row.checked_mul(size)?;
    }
    all.sort_by_key(|&(stride, _)| stride);
    // Two parts of an axis that follow each other act as one, even if they cut different dimensions.
    let mut merged: Vec<(i64, Axis)> = Vec::new();
    for (stride, axis) in all {
        if let Some((minor_stride, minor)) = merged.last_mut()
            && minor_stride.checked_mul(minor.size()) == Some(stride)
            && let Some(joined) = axis.joined(*minor)
        {
            *minor = joined;
        } else {
            merged.push((stride, axis));
        }
    }
    Some(merged)
}

pub fn gcd(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{digits, random_dims, random_mesh};

    /// Runs `check` on pairs of lists whose axes all align, where a list is just a list of prime [`digits`].
    fn for_random_lists(mut check: impl FnMut(&Axes, &Axes)) {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mesh = random_mesh(random);
            let first = random_dims(random, &mesh, 1).remove(0);
            let second = random_dims(random, &mesh, 1).remove(0);
            check(&first, &second);
        }
    }

    #[test]
    fn difference_and_intersection_filter_the_digits() {
        for_random_lists(|first, second| {
            let (inside, outside): (Vec<Axis>, Vec<Axis>) =
                digits(first).into_iter().partition(|digit| digits(second).contains(digit));
            assert_eq!(digits(&intersection(first, second)), inside);
            assert_eq!(digits(&difference(first, second)), outside);
            assert_eq!(any_overlap(first, second), !inside.is_empty());
            assert_eq!(can_coexist(first, second), inside.is_empty());
        });
    }

    #[test]
    fn prefixes_are_those_of_the_digits() {
        for_random_lists(|first, second| {
            let shared = digits(first).into_iter().zip(digits(second)).take_while(|(a, b)| a == b).count();
            let prefix = common_prefix(first, second);
            assert_eq!(digits(&prefix), digits(first)[..shared]);
            assert_eq!(starts_with(first, second), shared == digits(second).len());

            let rest = remainder(first, &prefix);
            assert_eq!(digits(&rest), digits(first)[shared..]);
            assert_eq!(strip_suffix(first, &rest), Some(prefix));

            let free = digits(first).into_iter().take_while(|digit| !digits(second).contains(digit));
            assert_eq!(prefix_avoiding(first, second), joined(free));
        });
    }

    #[test]
    fn lists_that_are_split_alike_have_equal_or_disjoint_axes() {
        for_random_lists(|first, second| {
            let mut first_parts = first.clone();
            let mut second_parts = second.clone();
            split_like(&mut first_parts, second);
            split_like(&mut second_parts, first);
            assert!(first_parts.iter().all(|&a| second_parts.iter().all(|&b| a == b || !a.overlaps(b))));
            assert_eq!(joined(first_parts), *first);
        });
    }

    #[test]
    fn a_reshape_that_splits_an_axis_keeps_its_stride() {
        let whole = strides([(48, &[x(1, 24)][..])].into_iter());
        let split = strides([(4, &[x(1, 4)][..]), (12, &[x(4, 6)][..])].into_iter());
        assert_eq!(whole, Some(vec![(2, x(1, 24))]));
        assert_eq!(split, whole);
    }

    fn x(pre_size: i64, size: i64) -> Axis {
        Axis::whole(0, 24).checked_part(pre_size, size).unwrap()
    }

    #[test]
    fn a_part_must_divide_its_axis() {
        let axis = Axis::whole(0, 24);
        assert_eq!(axis.checked_part(2, 3).map(Axis::size), Some(3));
        for (pre_size, size) in [(5, 2), (0, 2), (2, 1), (1, 24), (i64::MAX, 2), (-2, -2)] {
            assert!(!axis.checked_part(pre_size, size).is_some_and(Axis::is_proper_part));
        }
    }

    #[test]
    fn parts_of_different_factorisations_exclude_each_other() {
        assert_eq!(x(1, 2).before(x(3, 2)), None);
        assert_eq!(x(1, 2).before(x(4, 2)), Some(x(1, 2)));
        assert_eq!(x(1, 8).before(x(4, 2)), Some(x(1, 4)));
    }

    #[test]
    fn neighbouring_parts_join_up_to_the_whole_axis() {
        assert_eq!(canonical_set([x(4, 6), x(1, 2), x(2, 2)])[..], [Axis::whole(0, 24)]);
    }

    #[test]
    fn difference_keeps_both_sides_of_a_hole() {
        assert_eq!(difference(&[x(1, 24)], &[x(2, 2)])[..], [x(1, 2), x(4, 6)]);
    }

    #[test]
    fn an_axis_of_size_one_overlaps_itself() {
        let unit = Axis::whole(1, 1);
        assert!(difference(&[unit], &[unit]).is_empty());
    }

    #[test]
    fn a_prefix_may_end_inside_an_axis() {
        let y = Axis::whole(1, 2);
        assert!(extends(&[y, x(1, 4)], &[y, x(1, 2)]));
        assert!(!starts_with(&[x(1, 4), y], &[x(1, 2), y]));
        assert_eq!(remainder(&[x(1, 4), y], &[x(1, 2)])[..], [x(2, 2), y]);
        assert_eq!(strip_suffix(&[x(1, 4), y], &[x(2, 2), y]).unwrap()[..], [x(1, 2)]);
    }
}

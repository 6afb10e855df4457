//! Where the elements of one tensor come from in another.
//!
//! An element's *offset* is its place in row-major order. Most ops that move elements treat each dimension by itself,
//! so the offset of a source element is a sum with one term for each dimension of the result. A *table* lists that term
//! for each index along one dimension, and [`sums`] adds the tables up in every combination.
//!
//! The transpose of a 2×3 tensor has the tables `[0, 1, 2]` and `[0, 3]`, whose sums are `[0, 3, 1, 4, 2, 5]`.

use smallvec::SmallVec;

/// The sizes of a tensor's dimensions, or an index into it.
pub(crate) type Shape = SmallVec<[usize; 6]>;

/// Stands in a table for padding, which comes from no element. A sum with such a term is `OUTSIDE` too.
pub(crate) const OUTSIDE: usize = usize::MAX;

/// How far apart the neighbours along each dimension are.
pub(crate) fn strides(shape: &[usize]) -> Shape {
    let mut strides = Shape::from_elem(1, shape.len());
    for dim in (1..shape.len()).rev() {
        strides[dim - 1] = strides[dim] * shape[dim];
    }
    strides
}

/// The table of `count` indices that are `stride` apart.
pub(crate) fn table(count: usize, stride: usize) -> Vec<usize> {
    (0..count).map(|index| index * stride).collect()
}

/// The sums of one entry from each table, with the last table changing fastest.
pub(crate) fn sums(tables: impl IntoIterator<Item = Vec<usize>>) -> Vec<usize> {
    let mut sums = vec![0usize];
    for table in tables {
        let mut longer = Vec::with_capacity(sums.len() * table.len());
        for sum in sums {
            longer.extend(table.iter().map(|&term| sum.saturating_add(term)));
        }
        sums = longer;
    }
    sums
}

/// The offsets of the elements whose index is zero in all dimensions but `dims`, in the order of `dims`.
pub(crate) fn along(shape: &[usize], dims: &[usize]) -> Vec<usize> {
    let strides = strides(shape);
    sums(dims.iter().map(|&dim| table(shape[dim], strides[dim])))
}

/// The offsets of the box of `sizes` that begins at `start`.
pub(crate) fn of_box(shape: &[usize], start: &[usize], sizes: &[usize]) -> Vec<usize> {
    let strides = strides(shape);
    let table = |dim: usize| (0..sizes[dim]).map(|index| (start[dim] + index) * strides[dim]).collect();
    sums((0..shape.len()).map(table))
}

/// The index of the element at `offset`.
pub(crate) fn index_at(shape: &[usize], mut offset: usize) -> Shape {
    let mut index = Shape::from_slice(shape);
    for place in index.iter_mut().rev() {
        let size = *place;
        *place = offset % size;
        offset /= size;
    }
    index
}

/// The dimensions below `rank` that are in none of the lists.
pub(crate) fn other_dims(rank: usize, lists: &[&[usize]]) -> Shape {
    (0..rank).filter(|dim| !lists.iter().any(|list| list.contains(dim))).collect()
}

/// The entries of `shape` at `dims`.
pub(crate) fn sizes_at(shape: &[usize], dims: &[usize]) -> Shape {
    dims.iter().map(|&dim| shape[dim]).collect()
}

/// The dimensions or sizes in an attribute, which the verifier has found not to be negative.
pub(crate) fn unsigned(values: &[i64]) -> Shape {
    values.iter().map(|&value| value as usize).collect()
}

//! Vectors of bits, and shapes whose indices are such vectors.

use smalti_ir::{Result, ensure};

/// Triton's own limit on the elements of a tensor is 2^20; buffers hold a few such.
const MOST_BITS: u32 = 24;

/// The exclusive or of the bases that the bits of `number` choose.
#[doc(hidden)]
pub fn apply(bases: &[u32], number: u32) -> u32 {
    (0..u32::BITS).zip(bases).filter(|(bit, _)| number >> bit & 1 == 1).fold(0, |sum, (_, basis)| sum ^ basis)
}

/// All that can be made from some vectors by exclusive or.
///
/// This is Gaussian elimination. The rows have distinct top bits, so a vector is in the span exactly if taking each row
/// that clears a bit of it, from the largest, leaves 0.
#[derive(Clone, Default, Debug)]
#[doc(hidden)]
pub struct Span {
    /// The largest first.
    rows: Vec<Row>,
    inserted: u32,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    vector: u32,
    /// One bit for each inserted vector that has gone into it.
    parts: u64,
}

impl Span {
    /// The span of `vectors`.
    pub fn of<'a>(vectors: impl IntoIterator<Item = &'a u32>) -> Self {
        let mut span = Self::default();
        for &vector in vectors {
            span.insert(vector);
        }
        span
    }

    /// What is left of `vector` without the rows, and the parts that were taken out.
    fn reduce(&self, vector: u32) -> Row {
        let mut rest = Row { vector, parts: 0 };
        for row in &self.rows {
            let clears_its_top_bit = rest.vector ^ row.vector < rest.vector;
            if clears_its_top_bit {
                rest = Row { vector: rest.vector ^ row.vector, parts: rest.parts ^ row.parts };
            }
        }
        rest
    }

    /// Adds `vector`, and tells whether the span grew.
    pub fn insert(&mut self, vector: u32) -> bool {
        let mut rest = self.reduce(vector);
        rest.parts |= 1u64.checked_shl(self.inserted).unwrap_or(0);
        self.inserted += 1;
        if rest.vector == 0 {
            return false;
        }
        debug_assert!(
            self.rows.iter().all(|row| row.vector.ilog2() != rest.vector.ilog2()),
            "the top bits are distinct"
        );
        let place = self.rows.partition_point(|row| row.vector > rest.vector);
        self.rows.insert(place, rest);
        true
    }

    /// Whether `vector` is in the span.
    pub fn contains(&self, vector: u32) -> bool {
        self.reduce(vector).vector == 0
    }

    /// Which of the first 64 inserted vectors make `vector`, as one bit for each.
    pub fn solve(&self, vector: u32) -> Option<u64> {
        let rest = self.reduce(vector);
        (rest.vector == 0).then_some(rest.parts)
    }

    /// The number of independent vectors.
    pub fn dimension(&self) -> u32 {
        self.rows.len() as u32
    }
}

/// A shape whose sizes are powers of two.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[doc(hidden)]
pub struct Extents(Vec<i64>);

impl Extents {
    /// Fails unless each size is a power of two.
    pub fn new(shape: &[i64]) -> Result<Self> {
        let fits = shape.iter().all(|&size| size > 0 && size.count_ones() == 1);
        ensure!(fits, "each size of a tensor with a layout must be a power of two, but the shape is {shape:?}");
        let bits: u64 = shape.iter().map(|size| u64::from(size.ilog2())).sum();
        ensure!(bits <= MOST_BITS.into(), "the shape {shape:?} has more than 2^{MOST_BITS} elements");
        Ok(Self(shape.to_vec()))
    }

    /// The sizes.
    pub fn sizes(&self) -> &[i64] {
        &self.0
    }

    /// The number of bits of an index.
    pub fn bits(&self) -> u32 {
        self.0.iter().map(|size| size.ilog2()).sum()
    }

    /// The position of the lowest bit of `axis` in an index.
    pub fn shift(&self, axis: usize) -> u32 {
        self.0[axis + 1..].iter().map(|size| size.ilog2()).sum()
    }

    /// The bits of an index that belong to `axis`.
    pub fn mask(&self, axis: usize) -> u32 {
        (self.0[axis] as u32 - 1) << self.shift(axis)
    }

    /// The indices of the steps 1, 2, 4 and so on along `axis`.
    pub fn steps(&self, axis: usize) -> impl Iterator<Item = u32> + Clone + use<> {
        let shift = self.shift(axis);
        (shift..shift + self.0[axis].ilog2()).map(|bit| 1 << bit)
    }

    /// The coordinate of `index` along `axis`.
    pub fn coordinate(&self, index: u32, axis: usize) -> u32 {
        (index & self.mask(axis)) >> self.shift(axis)
    }

    /// All coordinates of `index`.
    pub fn coordinates(&self, index: u32) -> Vec<i64> {
        (0..self.0.len()).map(|axis| self.coordinate(index, axis).into()).collect()
    }

    /// The index of these coordinates, each of which wraps around at its size.
    pub fn index(&self, coordinates: &[i64]) -> u32 {
        let parts = self.0.iter().zip(coordinates);
        parts.fold(0, |index, (&size, &coordinate)| index * size as u32 + (coordinate & (size - 1)) as u32)
    }

    /// The shape whose axis `i` is the axis `order[i]` of this one.
    pub fn transposed(&self, order: &[i64]) -> Self {
        Self(order.iter().map(|&axis| self.0[axis as usize]).collect())
    }

    /// Where the element at `index` is after [`transposed`](Self::transposed).
    pub fn transpose_index(&self, index: u32, order: &[i64]) -> u32 {
        let append = |moved: u32, axis: usize| moved * self.0[axis] as u32 + self.coordinate(index, axis);
        order.iter().map(|&axis| axis as usize).fold(0, append)
    }
}

//! What the analysis knows about one value.

use smallvec::{SmallVec, smallvec};
use smalti_ir::{Ir, Value};
use smalti_triton::tt;

use crate::tensors::{bytes, shape};

/// The divisibility of 0, and the most that is ever claimed.
const MAX_DIVISIBILITY: u32 = 1 << 30;

/// The largest power of two that divides `number`.
pub fn divisibility_of(number: i64) -> u32 {
    1 << number.trailing_zeros().min(MAX_DIVISIBILITY.ilog2())
}

/// The size of each axis of `value`. A scalar has one axis.
pub fn sizes(ir: &Ir, value: Value) -> SmallVec<[u32; 3]> {
    let shape = shape(ir, value);
    if shape.is_empty() { smallvec![1] } else { shape.iter().map(|&size| divisibility_of(size)).collect() }
}

/// The difference between consecutive elements: 1 for integers, and the bytes of the pointee for pointers.
pub fn unit(ir: &Ir, value: Value) -> u32 {
    // A pointee of any other size is refused by the lowering.
    tt::pointee(ir, value.ty(ir)).map_or(1, |pointee| bytes(ir, pointee).next_power_of_two())
}

/// Three powers of two. Contiguity and constancy each cut the axis into groups, whose indices start at a multiple of
/// their length.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct AxisInfo {
    /// The elements of each group of this length count up by one [`unit()`], wrapping around as their type does.
    pub contiguity: u32,
    /// It divides the first element of each contiguous group; for pointers, in bytes.
    pub divisibility: u32,
    /// The elements of each group of this length are equal.
    pub constancy: u32,
}

impl AxisInfo {
    /// For elements that do not count up, so that `divisibility` holds for each.
    pub fn scattered(divisibility: u32, constancy: u32) -> Self {
        Self { contiguity: 1, divisibility: divisibility.clamp(1, MAX_DIVISIBILITY), constancy }
    }

    /// The same facts about groups of at most `contiguity`. A group that starts inside an old one is less aligned.
    pub fn cut(self, contiguity: u32, unit: u32) -> Self {
        if contiguity >= self.contiguity {
            return self;
        }
        Self { contiguity, divisibility: self.divisibility.min(contiguity.saturating_mul(unit)), ..self }
    }

    /// What divides every element of a tensor of integers.
    pub fn common_divisor(self) -> u32 {
        self.cut(1, 1).divisibility
    }

    /// The length of the contiguous groups in which `bound` is constant, and which no multiple of it splits.
    ///
    /// A group of `n` that starts at a multiple of `n` lies between two neighbouring multiples of `n`. So if `n`
    /// divides `bound`, the whole group compares alike with `bound`, and has one quotient by it.
    pub fn unsplit_by(self, bound: Self) -> u32 {
        self.contiguity.min(self.divisibility).min(bound.common_divisor()).min(bound.constancy)
    }

    /// What holds if each group of `length` elements is taken from `self` or from `other`.
    pub fn join_in_groups(self, other: Self, length: u32, unit: u32) -> Self {
        let contiguity = self.contiguity.min(other.contiguity).min(length);
        let divisibility = self.cut(contiguity, unit).divisibility.min(other.cut(contiguity, unit).divisibility);
        Self { contiguity, divisibility, constancy: self.constancy.min(other.constancy).min(length) }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Facts {
    pub(super) axes: SmallVec<[AxisInfo; 3]>,
    /// No element is negative, under the [assumption](super::Assumption) of the analysis.
    pub(in crate::analysis) is_non_negative: bool,
}

impl Facts {
    /// What holds for any value of this type: a pointer is aligned to its pointee.
    pub(super) fn unknown(ir: &Ir, value: Value) -> Self {
        let axes = smallvec![AxisInfo::scattered(unit(ir, value), 1); sizes(ir, value).len()];
        Self { axes, is_non_negative: false }
    }

    pub fn along(&self, axis: usize) -> AxisInfo {
        self.axes.get(axis).copied().unwrap_or(AxisInfo::scattered(1, 1))
    }

    /// Whether all numbers are powers of two, and no group is longer than its axis.
    pub(super) fn fits(&self, ir: &Ir, value: Value) -> bool {
        self.axes.iter().zip(sizes(ir, value)).all(|(info, size)| {
            let numbers = [info.contiguity, info.divisibility, info.constancy];
            numbers.iter().all(|number| number.is_power_of_two()) && info.contiguity.max(info.constancy) <= size
        })
    }

    /// What divides every element.
    pub(super) fn common_divisor(&self, unit: u32) -> u32 {
        self.axes.iter().map(|axis| axis.cut(1, unit).divisibility).max().unwrap_or(1)
    }

    /// What holds for `value` if either `self` or `other` does.
    pub(super) fn join(&self, ir: &Ir, value: Value, other: &Self) -> Self {
        let unit = unit(ir, value);
        let axes = self.axes.iter().zip(&other.axes).map(|(a, &b)| a.join_in_groups(b, u32::MAX, unit)).collect();
        Self { axes, is_non_negative: self.is_non_negative && other.is_non_negative }
    }
}

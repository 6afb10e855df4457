//! What a buffer should hold after the run, and how it compares.

use std::fmt;

use smalti_ir::{Result, ensure};

use super::element::Element;
use super::{Array, Buffer};

/// How a buffer compares with what was expected of it.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The buffer's file.
    pub file: String,
    /// Its elements.
    pub count: usize,
    /// How many are NaN, or farther from the expected value than `atol + rtol * |expected|`.
    pub wrong: usize,
    /// The first of those: its flat index in C order, its value and the expected value.
    pub first_wrong: Option<(usize, f64, f64)>,
    /// The greatest distance from an expected value.
    pub greatest_error: f64,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, count, wrong, greatest_error, .. } = self;
        match self.first_wrong {
            Some((index, value, expected)) => {
                write!(
                    f,
                    "{file}: {wrong} of {count} elements are wrong; the first, at {index}, is {value} and not {expected}"
                )
            }
            None if *greatest_error == 0.0 => write!(f, "{file}: all {count} elements are exactly as expected"),
            None => write!(f, "{file}: all {count} elements are as expected, off by {greatest_error:.1e} at most"),
        }
    }
}

/// An element is right within `absolute + relative * |expected|`.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

#[derive(Clone, Debug)]
pub struct Expectation {
    /// The index of the buffer among those of the case.
    pub buffer: usize,
    /// The type as which the buffer is read.
    actual: Element,
    expected: Array,
    tolerance: Tolerance,
}

impl Expectation {
    /// Expects `wanted` of the buffer `given`, which is number `buffer` and holds `actual`.
    pub fn new(buffer: usize, given: &Buffer, actual: Element, wanted: Buffer, tolerance: Tolerance) -> Result<Self> {
        let mut expected = wanted.array;
        let count = expected.values().len();
        let given_count = given.array.values().len();
        ensure!(count == given_count, "{} has {count} elements, but {} has {given_count}", wanted.name, given.name);

        // NumPy saves most types of ml_dtypes without their name. It is enough to give it on one side.
        let actual = actual.or(expected.element);
        expected.element = expected.element.or(actual);
        let compares_bits = actual == expected.element && tolerance.relative == 0.0 && tolerance.absolute == 0.0;
        for (element, name) in [(actual, &given.name), (expected.element, &wanted.name)] {
            ensure!(
                compares_bits || !matches!(element, Element::Bits(_)),
                r#"{name} does not record the type of its elements: add it, as in "dtype": "bf16""#
            );
        }
        Ok(Self { buffer, actual, expected, tolerance })
    }

    /// Compares by index, however the two files lay out their elements.
    pub fn compare(&self, buffer: &Buffer) -> Check {
        let actual_bytes = buffer.array.in_c_order();
        let expected_bytes = self.expected.in_c_order();
        let element = self.expected.element;
        let pairs = actual_bytes.chunks_exact(self.actual.size()).zip(expected_bytes.chunks_exact(element.size()));

        let file = buffer.name.clone();
        let mut check = Check { file, count: pairs.len(), wrong: 0, first_wrong: None, greatest_error: 0.0 };
        for (index, (actual, wanted)) in pairs.enumerate() {
            let value = self.actual.value(actual);
            let expected = element.value(wanted);
            let distance = match (self.actual.integer(actual), element.integer(wanted)) {
                (Some(value), Some(expected)) => value.abs_diff(expected) as f64,
                // Equal infinities have no difference.
                _ if value == expected => 0.0,
                _ => (value - expected).abs(),
            };
            check.greatest_error = check.greatest_error.max(distance);

            let allowed = self.tolerance.absolute + self.tolerance.relative * expected.abs();
            let is_right = distance == 0.0 || (distance.is_finite() && distance <= allowed);
            if !is_right {
                check.wrong += 1;
                check.first_wrong.get_or_insert((index, value, expected));
            }
        }
        check
    }
}

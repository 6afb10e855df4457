//! Arrays in NumPy's `.npy` files, with an element type that is known only at run time.
//!
//! ```
//! use smalti_npy::{Array, DType, Kind};
//!
//! let array = Array { dtype: DType::new(Kind::Int, 2), shape: vec![2], bytes: vec![1, 0, 2, 0] };
//! let file = smalti_npy::write(&array);
//! assert_eq!(smalti_npy::read(&file)?, array);
//! # Ok::<(), smalti_ir::Error>(())
//! ```

mod dtype;
mod file;

pub use dtype::{DType, Kind};
pub use file::{Order, read, read_as_stored, write, write_as_stored};
use ndarray::ArrayViewD;

/// An array of numbers.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Array {
    /// The type of the elements.
    pub dtype: DType,
    /// The size of each dimension. A scalar has none.
    pub shape: Vec<usize>,
    /// The elements, little-endian and in C order: the last index changes fastest.
    pub bytes: Vec<u8>,
}

impl Array {
    /// The array with its dimensions reversed.
    ///
    /// # Panics
    ///
    /// If `bytes` does not have the length that `dtype` and `shape` give.
    #[must_use]
    pub fn transposed(&self) -> Self {
        let shape = self.shape.iter().rev().copied().collect();
        if self.bytes.is_empty() {
            return Self { dtype: self.dtype, shape, bytes: Vec::new() };
        }
        // The bytes of an element are one more dimension, which stays last.
        let rank = self.shape.len();
        let shape_in_bytes = [&self.shape[..], &[self.dtype.size]].concat();
        let axes: Vec<usize> = (0..rank).rev().chain([rank]).collect();
        let view = ArrayViewD::from_shape(shape_in_bytes, &self.bytes).expect("the bytes should fill the shape");
        let bytes = view.permuted_axes(axes).iter().copied().collect();
        Self { dtype: self.dtype, shape, bytes }
    }
}

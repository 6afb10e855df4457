//! NumPy's `.npy` files.
//!
//! ```
//! use smalti::npy::{self, Array, DType, Kind};
//!
//! let array = Array { dtype: DType { kind: Kind::Float, size: 4 }, shape: vec![1], bytes: 1.5f32.to_le_bytes().into() };
//! assert_eq!(npy::read(&npy::write(&array))?, array);
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_npy::{Array, DType, Kind, Order, read, read_as_stored, write, write_as_stored};

//! Shared memory (LDS): who needs how much, and where it lies.

mod allocate;
mod budget;
mod buffers;
mod packing;
mod rounds;
mod scratch;
mod shuffle;

pub use allocate::{OFFSET, allocate, bytes_needed, own_bytes};
pub use buffers::{allocations_behind, view_layout};
pub use rounds::{fit_conversions, rounds_of};
pub use scratch::{AxisBit, Level, Move, axis_bits, scratch_sizes, stored_bytes};
pub use shuffle::{Shuffle, Swap};

//! Shared memory (LDS): who needs how much, and where it lies.

mod allocate;
mod buffers;
mod scratch;
mod shuffle;

pub use allocate::{OFFSET, allocate, bytes_needed, fit_conversions, own_bytes};
pub use buffers::{allocations_behind, view_layout};
pub use scratch::{Move, ROUNDS, axis_bits, scratch_sizes, stored_bytes};
pub use shuffle::Shuffle;

//! Shared memory (LDS): who needs how much, where it lies, and which barriers guard it.

mod allocate;
mod barriers;
mod buffers;
mod scratch;

pub use allocate::{OFFSET, allocate, bytes_needed, fit_conversions};
pub use barriers::{insert_barriers, local_barrier, touches_lds};
pub use buffers::view_layout;
pub use scratch::{Move, ROUNDS, axis_bits, scratch_sizes, stored_bytes};

//! Every layout as a linear map over GF(2).
//!
//! All sizes are powers of two, so the row-major index of an element is a string of bits. A layout names, for each bit
//! of a register's, lane's or warp's number, or of an offset in shared memory, the index bits that it flips: its basis.

mod banks;
mod bits;
mod distributed;
mod matrix;
mod shared;
mod tile;

pub use banks::{Banks, Direction};
pub use bits::{Extents, Span, apply};
pub use distributed::{Distributed, Holder};
pub use shared::Shared;

//! Every layout as a linear map over GF(2).
//!
//! All sizes are powers of two, so the row-major index of an element is a string of bits. A layout names, for each bit
//! of a register's, lane's or warp's number, or of an offset in shared memory, the index bits that it flips: its basis.
//!
//! For 8 elements on 4 lanes, the register basis `[1]` and the lane bases `[2, 4]` give lane `l` the elements `2l` and
//! `2l + 1`. A basis of 0 makes copies. Converting between two layouts is then solving linear equations, which [`Span`]
//! does.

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

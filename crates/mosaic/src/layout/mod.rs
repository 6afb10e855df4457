//! Layouts as values that can be asked: which thread and register hold an element, which byte of shared memory does,
//! and how many bank conflicts come of moving an array between the two.

mod banks;
mod registers;
mod shared;
mod tiling;

pub use banks::{BankUse, bank_use};
pub use registers::{Holder, RegisterLayout, RegisterMap, ThreadDim, TiledLayout};
pub use shared::{SharedLayout, SharedMap};

/// The warps of a warpgroup.
pub const WARPS: i64 = 4;
/// The lanes of a warp.
pub const LANES: i64 = 32;

//! Layouts as values that can be asked: which thread and register hold an element, which byte of shared memory does,
//! and how many bank conflicts come of moving an array between the two.

mod banks;
mod digits;
mod named;
mod registers;
mod shared;
pub(crate) mod tiling;
pub(crate) mod transfer;

pub use banks::{BankUse, Pattern, bank_use};
pub use registers::{Holder, RegisterLayout, RegisterMap, ThreadDim, TiledLayout};
pub use shared::{SharedLayout, SharedMap};

/// The warps of a warpgroup.
pub const WARPS: i64 = 4;
/// The lanes of a warp.
pub const LANES: i64 = 32;

/// The greatest common divisor, which is positive unless both are 0.
pub(crate) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

//! The address spaces, with the numbers that LLVM gives them.

use super::{LDS_APERTURE, PRIVATE_APERTURE};

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const LDS: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const PRIVATE: u32 = 5;
pub const CONSTANT_32_BIT: u32 = 6;
pub const RESOURCE: u32 = 8;

/// An address, and the space that it is in.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: u32,
    pub address: u64,
}

impl Pointer {
    /// What a flat address points to. All that lies in neither aperture is global memory.
    #[inline]
    pub fn from_flat(address: u64) -> Self {
        match address & !u64::from(u32::MAX) {
            LDS_APERTURE => Self { space: LDS, address: address - LDS_APERTURE },
            PRIVATE_APERTURE => Self { space: PRIVATE, address: address - PRIVATE_APERTURE },
            _ => Self { space: GLOBAL, address },
        }
    }
}

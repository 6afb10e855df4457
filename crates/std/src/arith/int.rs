//! Integers of any width, as the folders compute with them.

use num_bigint::{BigInt, Sign};
use num_traits::{One, Zero};
use smalti_ir::{Attr, Context, Scalar};

/// The bits of an integer of some width, which may be read as signed or as unsigned.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Int {
    /// The unsigned reading.
    bits: BigInt,
    width: u32,
}

impl Int {
    /// The low `width` bits of `value`.
    pub fn wrapping(value: impl Into<BigInt>, width: u32) -> Self {
        let value: BigInt = value.into();
        let fits = value.sign() != Sign::Minus && value.bits() <= width.into();
        Self { bits: if fits { value } else { value & ((BigInt::one() << width) - 1) }, width }
    }

    pub fn from_bytes(bytes: &[u8], width: u32) -> Self {
        Self::wrapping(BigInt::from_bytes_le(Sign::Plus, bytes), width)
    }

    /// The integer that `attr` is, or that all its elements are.
    pub fn of_splat(cx: &Context, attr: Attr) -> Option<Self> {
        let number = attr.as_dense(cx).map_or(Some(attr), |dense| dense.splat_value(cx))?;
        Some(Self::wrapping(number.as_big_int(cx)?, Scalar::of(cx, number.ty(cx)?)?.width()))
    }

    pub fn is_zero(&self) -> bool {
        self.bits.is_zero()
    }

    pub fn is_all_ones(&self) -> bool {
        self.bits.magnitude().count_ones() == u64::from(self.width)
    }
}

//! The Rust types that dense elements can be made from and read as.

use super::Scalar;
use crate::{FloatFormat, Signedness};

/// A Rust number that has the same bits as an MLIR one. A signless integer goes with `iN` and with `uN`.
pub trait DenseElement: Copy {
    /// Whether a value of this type has the bits of `scalar`.
    fn represents(scalar: Scalar) -> bool;

    /// Appends its little-endian bytes.
    fn write(self, out: &mut Vec<u8>);

    /// The value of these little-endian bytes, of which there are as many as [`write`](Self::write) appends.
    fn read(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($number:ty: $scalar:pat,)*) => {$(
        impl DenseElement for $number {
            fn represents(scalar: Scalar) -> bool {
                matches!(scalar, $scalar)
            }

            #[inline]
            fn write(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().unwrap_or_default())
            }
        }
    )*};
}

numbers! {
    i8: Scalar::Int { width: 8, signedness: Signedness::Signless | Signedness::Signed },
    i16: Scalar::Int { width: 16, signedness: Signedness::Signless | Signedness::Signed },
    i32: Scalar::Int { width: 32, signedness: Signedness::Signless | Signedness::Signed },
    i64: Scalar::Int { width: 64, signedness: Signedness::Signless | Signedness::Signed },
    u8: Scalar::Int { width: 8, signedness: Signedness::Signless | Signedness::Unsigned },
    u16: Scalar::Int { width: 16, signedness: Signedness::Signless | Signedness::Unsigned },
    u32: Scalar::Int { width: 32, signedness: Signedness::Signless | Signedness::Unsigned },
    u64: Scalar::Int { width: 64, signedness: Signedness::Signless | Signedness::Unsigned },
    f32: Scalar::Float(FloatFormat::F32),
    f64: Scalar::Float(FloatFormat::F64),
}

impl DenseElement for bool {
    fn represents(scalar: Scalar) -> bool {
        scalar.width() == 1
    }

    fn write(self, out: &mut Vec<u8>) {
        out.push(self.into());
    }

    fn read(bytes: &[u8]) -> Self {
        bytes != [0]
    }
}

//! The floating-point formats of MLIR, with values held as their bits.

mod convert;
mod decimal;
#[cfg(test)]
mod tests;

use convert::Number;

/// A floating-point format. A value of one is its bits, in the low end of a `u128`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatFormat {
    /// 4 bits; finite values only.
    F4E2M1FN,
    /// 6 bits; finite values only.
    F6E2M3FN,
    /// 6 bits; finite values only.
    F6E3M2FN,
    /// 8 bits, laid out as IEEE 754 does.
    F8E3M4,
    /// 8 bits, laid out as IEEE 754 does.
    F8E4M3,
    /// 8 bits; no infinities.
    F8E4M3FN,
    /// 8 bits; no infinities and no negative zero.
    F8E4M3FNUZ,
    /// As [`Self::F8E4M3FNUZ`], with an exponent bias of 11.
    F8E4M3B11FNUZ,
    /// 8 bits, laid out as IEEE 754 does.
    F8E5M2,
    /// 8 bits; no infinities and no negative zero.
    F8E5M2FNUZ,
    /// 8 bits; no sign and no infinities.
    F8E5M3FNU,
    /// 8 bits; powers of two only, so no zero.
    F8E8M0FNU,
    /// The upper half of an `f32`.
    BF16,
    /// IEEE 754 half precision.
    F16,
    /// 19 bits: the range of `f32` with the precision of `f16`.
    TF32,
    /// IEEE 754 single precision.
    F32,
    /// IEEE 754 double precision.
    F64,
    /// x87 extended precision.
    F80,
    /// IEEE 754 quadruple precision.
    F128,
}

/// The kind of number that a bit pattern stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatClass {
    /// Zero of either sign.
    Zero,
    /// Any other finite number.
    Finite,
    /// Infinity of either sign.
    Infinite,
    /// Not a number.
    Nan,
}

/// Which bit patterns are not finite numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// The largest magnitude is NaN.
    NanAtTop,
    /// The pattern of negative zero is NaN.
    NanAtNegativeZero,
    None,
}

#[derive(Clone, Copy)]
struct Layout {
    name: &'static str,
    signed: bool,
    exponent_bits: u32,
    /// Not counting the leading bit.
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

const fn signed(name: &'static str, exponent_bits: u32, fraction_bits: u32, bias: i32, specials: Specials) -> Layout {
    Layout { name, signed: true, exponent_bits, fraction_bits, bias, specials }
}

/// In the order of [`FloatFormat::ALL`].
const LAYOUTS: [Layout; FloatFormat::ALL.len()] = [
    signed("f4E2M1FN", 2, 1, 1, Specials::None),
    signed("f6E2M3FN", 2, 3, 1, Specials::None),
    signed("f6E3M2FN", 3, 2, 3, Specials::None),
    signed("f8E3M4", 3, 4, 3, Specials::Ieee),
    signed("f8E4M3", 4, 3, 7, Specials::Ieee),
    signed("f8E4M3FN", 4, 3, 7, Specials::NanAtTop),
    signed("f8E4M3FNUZ", 4, 3, 8, Specials::NanAtNegativeZero),
    signed("f8E4M3B11FNUZ", 4, 3, 11, Specials::NanAtNegativeZero),
    signed("f8E5M2", 5, 2, 15, Specials::Ieee),
    signed("f8E5M2FNUZ", 5, 2, 16, Specials::NanAtNegativeZero),
    Layout { signed: false, ..signed("f8E5M3FNU", 5, 3, 15, Specials::NanAtTop) },
    Layout { signed: false, ..signed("f8E8M0FNU", 8, 0, 127, Specials::NanAtTop) },
    signed("bf16", 8, 7, 127, Specials::Ieee),
    signed("f16", 5, 10, 15, Specials::Ieee),
    signed("tf32", 8, 10, 127, Specials::Ieee),
    signed("f32", 8, 23, 127, Specials::Ieee),
    signed("f64", 11, 52, 1023, Specials::Ieee),
    signed("f80", 15, 63, 16383, Specials::Ieee),
    signed("f128", 15, 112, 16383, Specials::Ieee),
];

impl FloatFormat {
    /// Every format, in the order of its discriminant.
    pub const ALL: &[FloatFormat] = &[
        Self::F4E2M1FN,
        Self::F6E2M3FN,
        Self::F6E3M2FN,
        Self::F8E3M4,
        Self::F8E4M3,
        Self::F8E4M3FN,
        Self::F8E4M3FNUZ,
        Self::F8E4M3B11FNUZ,
        Self::F8E5M2,
        Self::F8E5M2FNUZ,
        Self::F8E5M3FNU,
        Self::F8E8M0FNU,
        Self::BF16,
        Self::F16,
        Self::TF32,
        Self::F32,
        Self::F64,
        Self::F80,
        Self::F128,
    ];

    const fn layout(self) -> &'static Layout {
        &LAYOUTS[self as usize]
    }

    /// The name of the type in MLIR's text, such as `f8E4M3FN`.
    pub const fn name(self) -> &'static str {
        self.layout().name
    }

    /// The format that MLIR's text calls `name`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().rev().copied().find(|format| format.name().as_bytes() == name)
    }

    /// The number of bits in a value.
    pub const fn width(self) -> u32 {
        let layout = self.layout();
        let stores_leading_bit = matches!(self, Self::F80);
        layout.signed as u32 + layout.exponent_bits + stores_leading_bit as u32 + layout.fraction_bits
    }

    /// The number of bits in the exponent.
    pub const fn exponent_bits(self) -> u32 {
        self.layout().exponent_bits
    }

    /// The number of significant bits, the leading one included.
    pub const fn precision(self) -> u32 {
        self.layout().fraction_bits + 1
    }

    /// Whether the format has negative values.
    pub const fn is_signed(self) -> bool {
        self.layout().signed
    }

    /// Whether the format has infinities.
    pub const fn has_infinity(self) -> bool {
        matches!(self.layout().specials, Specials::Ieee)
    }

    /// Whether the format has a NaN.
    pub const fn has_nan(self) -> bool {
        !matches!(self.layout().specials, Specials::None)
    }

    /// Whether `bits` fits in the format's width.
    pub const fn holds(self, bits: u128) -> bool {
        u128::BITS - bits.leading_zeros() <= self.width()
    }

    /// What kind of number `bits` is.
    pub fn classify(self, bits: u128) -> FloatClass {
        match self.decode(bits).1 {
            Number::Finite { significand: 0, .. } => FloatClass::Zero,
            Number::Finite { .. } => FloatClass::Finite,
            Number::Infinite => FloatClass::Infinite,
            Number::Nan { .. } => FloatClass::Nan,
        }
    }

    /// Whether the sign of `bits` is negative, as that of `-0.0` is.
    pub fn is_negative(self, bits: u128) -> bool {
        self.decode(bits).0
    }

    /// The value with the other sign. A value that has no such twin stays as it is.
    pub fn negate(self, bits: u128) -> u128 {
        let (negative, number) = self.decode(bits);
        self.encode(!negative, number)
    }

    /// The value of `target` nearest to `bits`, with ties going to even.
    ///
    /// What is too large becomes infinity; failing that NaN; failing that the largest value.
    /// A format with no sign takes the magnitude.
    pub fn convert(self, bits: u128, target: FloatFormat) -> u128 {
        if self == target {
            return bits;
        }
        let (negative, number) = self.decode(bits);
        target.encode(negative, number)
    }

    /// The `f64` nearest to `bits`: exact for all formats but `f80` and `f128`.
    pub fn to_f64(self, bits: u128) -> f64 {
        f64::from_bits(self.convert(bits, Self::F64) as u64)
    }

    /// The bits nearest to `value`, by the rules of [`Self::convert`].
    pub fn from_f64(self, value: f64) -> u128 {
        Self::F64.convert(value.to_bits().into(), self)
    }

    /// The bits nearest to the integer with this sign and magnitude, by the rules of [`Self::convert`].
    pub fn from_integer(self, negative: bool, magnitude: u128) -> u128 {
        self.encode(negative, Number::Finite { significand: magnitude, exponent: 0 })
    }
}

impl std::fmt::Display for FloatFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

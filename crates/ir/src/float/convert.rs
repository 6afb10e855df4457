//! Takes a format's bits apart into an exact number, and rounds an exact number back into bits.

use super::{FloatFormat, Layout, Specials};

/// A magnitude, apart from any format.
#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    /// `significand * 2^exponent`.
    Finite {
        significand: u128,
        exponent: i32,
    },
    Infinite,
    /// The payload starts at the top bit, so that it lines up between formats.
    Nan {
        payload: u128,
    },
}

const QUIET: u128 = 1 << 127;
/// x87 stores the leading bit that other formats imply.
const X87_LEADING_BIT: u128 = 1 << 63;

const fn low_bits(count: u32) -> u128 {
    (1 << count) - 1
}

impl FloatFormat {
    /// Whether `bits` is negative, and its magnitude.
    pub(super) fn decode(self, bits: u128) -> (bool, Number) {
        if self != Self::F80 {
            return self.layout().decode(bits);
        }
        let sign_and_exponent = bits >> 64;
        let fraction = bits & low_bits(63);
        let implied = match (sign_and_exponent & 0x7FFF != 0, bits & X87_LEADING_BIT != 0) {
            (true, false) => return (bits >> 79 & 1 == 1, Number::Nan { payload: QUIET }),
            (false, true) => sign_and_exponent | 1,
            _ => sign_and_exponent,
        };
        self.layout().decode(implied << 63 | fraction)
    }

    /// The bits nearest to a number.
    pub(super) fn encode(self, negative: bool, number: Number) -> u128 {
        let bits = self.layout().encode(negative, number);
        if self != Self::F80 {
            return bits;
        }
        let sign_and_exponent = bits >> 63;
        let leading_bit = if sign_and_exponent & 0x7FFF == 0 { 0 } else { X87_LEADING_BIT };
        sign_and_exponent << 64 | leading_bit | bits & low_bits(63)
    }
}

impl Layout {
    fn magnitude_bits(&self) -> u32 {
        self.exponent_bits + self.fraction_bits
    }

    /// The exponent field of the smallest normal number. With no fraction there is no room for subnormals or zero.
    fn lowest_normal_field(&self) -> i32 {
        i32::from(self.fraction_bits > 0)
    }

    fn largest_finite(&self) -> u128 {
        let top = low_bits(self.magnitude_bits());
        match self.specials {
            Specials::Ieee => top - (1 << self.fraction_bits),
            Specials::NanAtTop => top - 1,
            Specials::NanAtNegativeZero | Specials::None => top,
        }
    }

    fn decode(&self, bits: u128) -> (bool, Number) {
        let negative = self.signed && bits >> self.magnitude_bits() & 1 == 1;
        let magnitude = bits & low_bits(self.magnitude_bits());
        let fraction = magnitude & low_bits(self.fraction_bits);
        if self.specials == Specials::NanAtNegativeZero && negative && magnitude == 0 {
            return (false, Number::Nan { payload: QUIET });
        }
        let number = match self.specials {
            _ if magnitude <= self.largest_finite() => {
                let field = (magnitude >> self.fraction_bits) as i32;
                let is_normal = field >= self.lowest_normal_field();
                Number::Finite {
                    significand: u128::from(is_normal) << self.fraction_bits | fraction,
                    exponent: field.max(self.lowest_normal_field()) - self.bias - self.fraction_bits as i32,
                }
            }
            Specials::Ieee if fraction == 0 => Number::Infinite,
            Specials::Ieee => Number::Nan { payload: fraction << (u128::BITS - self.fraction_bits) },
            _ => Number::Nan { payload: QUIET },
        };
        (negative, number)
    }

    fn encode(&self, negative: bool, number: Number) -> u128 {
        let sign_bit = 1 << self.magnitude_bits();
        let beyond_finite = self.largest_finite() + 1;
        let magnitude = match number {
            Number::Finite { significand, exponent } => self.round(significand, exponent).min(beyond_finite),
            Number::Nan { payload } if self.specials == Specials::Ieee => {
                beyond_finite | (payload | QUIET) >> (u128::BITS - self.fraction_bits)
            }
            Number::Infinite | Number::Nan { .. } => beyond_finite,
        };
        let magnitude = match self.specials {
            Specials::NanAtNegativeZero if magnitude == 0 || magnitude == sign_bit => return magnitude,
            Specials::None => magnitude.min(self.largest_finite()),
            _ => magnitude,
        };
        if negative && self.signed { sign_bit | magnitude } else { magnitude }
    }

    /// The exponent and fraction fields nearest to `significand * 2^exponent`; above the finite range if too large.
    fn round(&self, significand: u128, exponent: i32) -> u128 {
        if significand == 0 {
            return 0;
        }
        let field = (significand.ilog2() as i32 + exponent + self.bias).max(self.lowest_normal_field());
        if field >> self.exponent_bits != 0 {
            return u128::MAX;
        }
        let last_place = field - self.bias - self.fraction_bits as i32;
        let rounded = match u32::try_from(last_place - exponent) {
            Ok(excess) => shift_right_to_even(significand, excess),
            Err(_) => significand << (exponent - last_place),
        };
        // The leading bit adds one to the exponent field, and so does a carry out of the fraction.
        (((field as u128) << self.fraction_bits) + rounded).saturating_sub(1 << self.fraction_bits)
    }
}

fn shift_right_to_even(value: u128, count: u32) -> u128 {
    if count == 0 {
        return value;
    }
    let Some(half) = 1u128.checked_shl(count - 1) else { return 0 };
    let kept = value >> (count - 1) >> 1;
    let dropped = value & (half | (half - 1));
    kept + u128::from(dropped > half || dropped == half && kept & 1 == 1)
}

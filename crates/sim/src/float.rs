//! The float formats, from f64 down to four bits.
//!
//! Every value of each format is also an `f64`. So an instruction decodes its operands, computes in `f64`, and encodes
//! the result. For `+`, `-`, `*`, `/` and the square root, that second rounding does no harm, because `f64` has more
//! than twice the digits of the other formats.
//!
//! A format is a sign, an exponent and a fraction. Without the sign, its encodings are in the order of their values, so
//! adding 1 to the bits gives the next value away from zero. The rounding here relies on that.

use crate::bits::mask;

/// Which encodings are not numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Specials {
    /// Those with the greatest exponent are infinities and NaNs.
    Ieee,
    /// The greatest magnitude is NaN.
    FiniteWithNan,
    /// "Finite, with NaN and an unsigned zero": what would be -0 is NaN, and the bias is greater by one.
    Fnuz,
    /// There are none.
    AllFinite,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Format {
    /// The widths of the two fields, in bits.
    exponent: u32,
    pub fraction: u32,
    specials: Specials,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
}

/// `power` must be the exponent of a normal `f64`.
#[inline]
pub fn power_of_two(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

/// The same as [`Format::decode_narrow`], in a form that the compiler can vectorize.
#[inline]
fn decode_f16(bits: u16) -> f64 {
    let magnitude = u32::from(bits & 0x7FFF);
    let as_f32 = match magnitude {
        // A denormal counts units of 2^-24.
        ..0x400 => (magnitude as i32 as f32 / (1 << 24) as f32).to_bits(),
        // Infinity or NaN, which keeps its payload.
        0x7C00.. => magnitude << 13 | 0xFF << 23,
        // The fields move into place, and the exponent gets its new bias.
        _ => (magnitude << 13) + ((127 - 15) << 23),
    };
    f32::from_bits(as_f32 | u32::from(bits & 0x8000) << 16).into()
}

impl Format {
    pub const F64: Self = Self::new(11, 52, Specials::Ieee);
    pub const F32: Self = Self::new(8, 23, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, Specials::Ieee);
    pub const E5M2: Self = Self::new(5, 2, Specials::Ieee);
    pub const E4M3: Self = Self::new(4, 3, Specials::FiniteWithNan);
    pub const E5M2_FNUZ: Self = Self::new(5, 2, Specials::Fnuz);
    pub const E4M3_FNUZ: Self = Self::new(4, 3, Specials::Fnuz);
    pub const E3M2: Self = Self::new(3, 2, Specials::AllFinite);
    pub const E2M3: Self = Self::new(2, 3, Specials::AllFinite);
    pub const E2M1: Self = Self::new(2, 1, Specials::AllFinite);

    const fn new(exponent: u32, fraction: u32, specials: Specials) -> Self {
        Self { exponent, fraction, specials }
    }

    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The bits of the greatest exponent.
    pub fn top_exponent(self) -> u64 {
        mask(self.exponent) << self.fraction
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - i32::from(self.specials != Specials::Fnuz)
    }

    /// The encoding of the greatest finite value.
    fn greatest_bits(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.top_exponent() - 1,
            Specials::FiniteWithNan => self.sign_bit() - 2,
            Specials::Fnuz | Specials::AllFinite => self.sign_bit() - 1,
        }
    }

    pub fn greatest(self) -> f64 {
        self.decode(self.greatest_bits())
    }

    pub fn is_denormal(self, bits: u64) -> bool {
        bits & self.top_exponent() == 0 && bits & mask(self.fraction) != 0
    }

    /// Zero of the same sign in place of a denormal.
    #[inline]
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.top_exponent() == 0 { bits & self.sign_bit() } else { bits }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        // The width of the fraction alone tells the common formats from all others.
        match self.fraction {
            52 => f64::from_bits(bits),
            23 => f32::from_bits(bits as u32).into(),
            10 => decode_f16(bits as u16),
            7 => f32::from_bits((bits as u32) << 16).into(),
            _ => self.decode_narrow(bits),
        }
    }

    /// Decodes any format of fewer than 32 bits.
    fn decode_narrow(self, bits: u64) -> f64 {
        let is_negative = bits & self.sign_bit() != 0;
        let magnitude = bits & (self.sign_bit() - 1);
        let value = if magnitude > self.greatest_bits() {
            let is_infinite = self.specials == Specials::Ieee && magnitude == self.top_exponent();
            if is_infinite { f64::INFINITY } else { f64::NAN }
        } else if self.specials == Specials::Fnuz && is_negative && magnitude == 0 {
            f64::NAN
        } else {
            // A denormal has the exponent of the least normal number, but no implicit leading one.
            let exponent = (magnitude >> self.fraction) as i32;
            let leading_one = u64::from(exponent > 0) << self.fraction;
            let significand = leading_one | magnitude & mask(self.fraction);
            significand as i64 as f64 * power_of_two(exponent.max(1) - self.bias() - self.fraction as i32)
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to the nearest, ties to even. What is too large becomes infinite, or NaN where there is no infinity.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self.fraction {
            52 => value.to_bits(),
            23 => (value as f32).to_bits().into(),
            _ => self.encode_narrow(value),
        }
    }

    /// Encodes to any format of fewer than 32 bits.
    ///
    /// The value is scaled so that the format's last digit is worth 1, and rounded to an integer: the significand. In
    /// f16, 1.5 has the exponent 0 and becomes 1.5 * 2^10 = 0x600.
    fn encode_narrow(self, value: f64) -> u64 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        // Denormals share the least exponent. The upper limits, here and below, are beyond the range of every format.
        // They turn infinity and NaN into an ordinary overflow.
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - self.bias(), 200);
        let scaled = (value.abs() * power_of_two(self.fraction as i32 - exponent)).min(1e9);
        // The last digit of an f64 of this size is worth 1, so the addition rounds, and the low bits are the integer.
        let significand = (scaled + power_of_two(52)).to_bits() & mask(32);
        // The leading one of a normal number carries into the exponent field, which is therefore made one too small. If
        // the rounding has doubled the leading one, the same carry gives the next power of two.
        let magnitude = (((exponent + self.bias() - 1) as u64) << self.fraction) + significand;
        match self.specials {
            Specials::Fnuz if magnitude == 0 => 0,
            _ if magnitude <= self.greatest_bits() => sign | magnitude,
            Specials::Ieee => sign | self.top_exponent() | u64::from(value.is_nan()) << (self.fraction - 1),
            // All ones are NaN in the first, and the greatest value in the second.
            Specials::FiniteWithNan | Specials::AllFinite => sign | (self.sign_bit() - 1),
            Specials::Fnuz => self.sign_bit(),
        }
    }

    /// Rounds toward zero, in a format of IEEE 754.
    pub fn encode_toward_zero(self, value: f64) -> u64 {
        let nearest = self.encode(value);
        let went_outward = self.decode(nearest).abs() > value.abs();
        nearest - u64::from(went_outward)
    }

    /// Rounds in any direction, in a format of IEEE 754.
    pub fn encode_rounding(self, value: f64, rounding: Rounding) -> u64 {
        let goes_outward = match rounding {
            Rounding::Nearest => return self.encode(value),
            Rounding::Up => value > 0.0,
            Rounding::Down => value < 0.0,
            Rounding::TowardZero => false,
        };
        let inner = self.encode_toward_zero(value);
        inner + u64::from(goes_outward && self.decode(inner) != value)
    }

    /// Rounds an integer once, which going through `f64` would do twice.
    pub fn encode_integer(self, value: i128) -> u64 {
        let magnitude = value.unsigned_abs();
        let excess_bits = (128 - magnitude.leading_zeros()).saturating_sub(53);
        if excess_bits == 0 {
            return self.encode(value as i64 as f64);
        }
        if self == Self::F64 {
            return (value as f64).to_bits();
        }
        // Round to odd: the last of the 53 bits is set if any bit after it was. So no tie arises that was not there.
        let lost = magnitude & ((1 << excess_bits) - 1);
        let odd = (magnitude - lost) | u128::from(lost != 0) << excess_bits;
        self.encode((odd as f64).copysign(value as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_value_comes_back_and_ties_go_to_even() {
        let formats =
            [Format::F16, Format::BF16, Format::E5M2, Format::E4M3, Format::E5M2_FNUZ, Format::E4M3_FNUZ, Format::E2M1];
        assert_eq!(formats.map(Format::greatest)[2..], [57344.0, 448.0, 57344.0, 240.0, 6.0]);
        for format in formats {
            for bits in 0..format.greatest_bits() {
                let value = format.decode(bits);
                let next = format.decode(bits + 1);
                assert_eq!((format.encode(value), format.decode_narrow(bits)), (bits, value));
                assert_eq!(format.encode((value + next) / 2.0), bits + bits % 2);
                assert_eq!(format.encode(-next), format.sign_bit() | (bits + 1));
            }
            assert!(format == Format::E2M1 || format.decode(format.encode(f64::NAN)).is_nan());
        }
        assert_eq!(Format::F16.encode(65520.0), 0x7C00);
        assert_eq!(Format::F16.encode_toward_zero(1e9), 0x7BFF);
    }

    #[test]
    fn directed_roundings_give_the_two_neighbours() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in [Format::F32, Format::F16, Format::BF16] {
            for _ in 0..2000 {
                let value = (random.f64() - 0.5) * power_of_two(random.i32(-30..15));
                let [down, up, inward] = [Rounding::Down, Rounding::Up, Rounding::TowardZero]
                    .map(|rounding| format.encode_rounding(value, rounding));
                assert!(format.decode(down) < value && value < format.decode(up), "{value}");
                assert_eq!(down.abs_diff(up), 1, "{value}");
                assert_eq!(inward, if value > 0.0 { down } else { up }, "{value}");
            }
        }
    }

    #[test]
    fn an_integer_is_rounded_once() {
        // The last 1 is too small for an f64, and without it this would be a tie.
        let above_a_tie = (1 << 60) + (1 << 36) + 1;
        let upper_neighbour = power_of_two(60) + power_of_two(37);
        assert_eq!(Format::F32.decode(Format::F32.encode_integer(above_a_tie)), upper_neighbour);
        assert_eq!(Format::F32.decode(Format::F32.encode_integer(-above_a_tie)), -upper_neighbour);
    }
}

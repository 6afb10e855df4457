//! Float formats. Every value of each is an `f64`, so arithmetic is done there and rounded once.

/// Which encodings are not numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Specials {
    /// Those with the greatest exponent are infinities and NaNs.
    Ieee,
    /// The greatest magnitude is NaN.
    TopNan,
    /// What would be negative zero is NaN, and the bias is greater by one.
    ZeroNan,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Format {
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

/// The low `bits` bits.
#[inline]
pub fn mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// `value`, which has from 1 to 64 `bits`, as a signed number.
#[inline]
pub fn signed(value: u64, bits: u32) -> i64 {
    ((value << (64 - bits)) as i64) >> (64 - bits)
}

#[inline]
pub fn power_of_two(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

/// The same as [`Format::decode_narrow`], in a way that the processor can do for several at once.
#[inline]
fn decode_f16(bits: u16) -> f64 {
    let magnitude = u32::from(bits & 0x7FFF);
    let wide = match magnitude {
        ..0x400 => (magnitude as i32 as f32 / (1 << 24) as f32).to_bits(),
        0x7C00.. => magnitude << 13 | 0xFF << 23,
        _ => (magnitude << 13) + ((127 - 15) << 23),
    };
    f32::from_bits(wide | u32::from(bits & 0x8000) << 16).into()
}

impl Format {
    pub const F64: Self = Self::new(11, 52, Specials::Ieee);
    pub const F32: Self = Self::new(8, 23, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, Specials::Ieee);
    pub const E5M2: Self = Self::new(5, 2, Specials::Ieee);
    pub const E4M3: Self = Self::new(4, 3, Specials::TopNan);
    pub const E5M2_FNUZ: Self = Self::new(5, 2, Specials::ZeroNan);
    pub const E4M3_FNUZ: Self = Self::new(4, 3, Specials::ZeroNan);
    pub const E3M2: Self = Self::new(3, 2, Specials::None);
    pub const E2M3: Self = Self::new(2, 3, Specials::None);
    pub const E2M1: Self = Self::new(2, 1, Specials::None);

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
        (1 << (self.exponent - 1)) - i32::from(self.specials != Specials::ZeroNan)
    }

    fn greatest_bits(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.top_exponent() - 1,
            Specials::TopNan => self.sign_bit() - 2,
            Specials::ZeroNan | Specials::None => self.sign_bit() - 1,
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
        match self.fraction {
            52 => f64::from_bits(bits),
            23 => f32::from_bits(bits as u32).into(),
            10 => decode_f16(bits as u16),
            7 => f32::from_bits((bits as u32) << 16).into(),
            _ => self.decode_narrow(bits),
        }
    }

    fn decode_narrow(self, bits: u64) -> f64 {
        let (is_negative, magnitude) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let exponent = (magnitude >> self.fraction) as i32;
        let value = if magnitude > self.greatest_bits() {
            if self.specials == Specials::Ieee && magnitude == self.top_exponent() { f64::INFINITY } else { f64::NAN }
        } else if self.specials == Specials::ZeroNan && is_negative && magnitude == 0 {
            f64::NAN
        } else {
            let units = magnitude & mask(self.fraction) | u64::from(exponent > 0) << self.fraction;
            units as i64 as f64 * power_of_two(exponent.max(1) - self.bias() - self.fraction as i32)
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

    fn encode_narrow(self, value: f64) -> u64 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        let power = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - self.bias(), 200);
        // Adding 2^52 rounds to an integer.
        let units = (value.abs() * power_of_two(self.fraction as i32 - power)).min(1e9) + power_of_two(52);
        let magnitude = (((power + self.bias() - 1) as u64) << self.fraction) + (units.to_bits() & mask(32));
        match self.specials {
            Specials::ZeroNan if magnitude == 0 => 0,
            _ if magnitude <= self.greatest_bits() => sign | magnitude,
            Specials::Ieee => sign | self.top_exponent() | u64::from(value.is_nan()) << (self.fraction - 1),
            Specials::TopNan | Specials::None => sign | (self.sign_bit() - 1),
            Specials::ZeroNan => self.sign_bit(),
        }
    }

    /// Rounds toward zero, in a format of IEEE 754.
    pub fn encode_toward_zero(self, value: f64) -> u64 {
        let nearest = self.encode(value);
        nearest - u64::from(self.decode(nearest).abs() > value.abs())
    }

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
        let excess = (128 - value.unsigned_abs().leading_zeros()).saturating_sub(53);
        if excess == 0 {
            return self.encode(value as i64 as f64);
        }
        let lost = value.unsigned_abs() & ((1 << excess) - 1);
        let odd = (value.unsigned_abs() - lost) | u128::from(lost != 0) << excess;
        self.encode(if self == Self::F64 { value as f64 } else { (odd as f64).copysign(value as f64) })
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
                let (value, next) = (format.decode(bits), format.decode(bits + 1));
                assert_eq!((format.encode(value), format.decode_narrow(bits)), (bits, value));
                assert_eq!(format.encode((value + next) / 2.0), bits + bits % 2);
                assert_eq!(format.encode(-next), format.sign_bit() | (bits + 1));
            }
            assert!(format == Format::E2M1 || format.decode(format.encode(f64::NAN)).is_nan());
        }
        assert_eq!((Format::F16.encode(65520.0), Format::F16.encode_toward_zero(1e9)), (0x7C00, 0x7BFF));
        assert_eq!(
            Format::F32.encode_integer((1 << 60) + (1 << 36) + 1),
            u64::from((((1u64 << 60) + (1 << 37)) as f32).to_bits())
        );
    }
}

//! Float literals in MLIR's text.

use std::io::Write;
use std::iter::repeat_n;

use num_bigint::BigUint;
use num_traits::{ToPrimitive, Zero};

use super::FloatFormat;
use super::convert::Number;

/// The significant digits of the short form, `1.234560e+02`.
const SHORT_DIGITS: usize = 6;
/// The most zeros that the long form writes before it takes an exponent instead.
const MOST_PADDING: i32 = 3;
/// No tie between two `f128` values has this many significant digits, so later ones can only break a tie.
const DECISIVE_DIGITS: usize = 12_000;
/// Every format overflows or vanishes within this many powers of ten of one.
const DECADES: i64 = 5_000;

impl FloatFormat {
    /// The value nearest to a decimal literal such as `-1.5e3`, or `None` if `text` is not one.
    pub fn parse_decimal(self, text: &str) -> Option<u128> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        if self == Self::F32 {
            return Some(text.parse::<f32>().ok()?.to_bits().into());
        }
        let double: f64 = text.parse().ok()?;
        if self == Self::F64 {
            return Some(double.to_bits().into());
        }
        if self.precision() < f64::MANTISSA_DIGITS {
            // Rounding twice can only go wrong when the `f64` lies right on a tie.
            let below = self.from_f64(double.abs().next_down());
            if double == 0.0 || below == self.from_f64(double.abs().next_up()) {
                return Some(self.from_f64(double));
            }
        }
        Some(self.encode(double.is_sign_negative(), exact_number(unsigned)?))
    }

    /// Appends `bits` as MLIR prints it: with six digits if they read back the same, else with all
    /// that the format needs, else in hexadecimal. Returns whether it took hexadecimal.
    pub fn print(self, bits: u128, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        if let (negative, Number::Finite { significand, exponent }) = self.decode(bits) {
            out.extend(negative.then_some(b'-'));
            let unsigned_start = out.len();
            Decimal::round(significand, exponent, SHORT_DIGITS).write_short(out);
            if str::from_utf8(&out[start..]).is_ok_and(|text| self.parse_decimal(text) == Some(bits)) {
                return false;
            }
            out.truncate(unsigned_start);
            let digits = 2 + decimal_digits(self.precision().into()) as usize;
            if Decimal::round(significand, exponent, digits).write_long(digits, out) {
                return false;
            }
        }
        out.truncate(start);
        let _ = write!(out, "0x{bits:X}");
        true
    }
}

/// An unsigned literal with more bits than any format keeps, the last of them set if any were cut off.
fn exact_number(literal: &str) -> Option<Number> {
    let (mantissa, power) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).skip_while(|&digit| digit == b'0').collect();
    if digits.is_empty() {
        return Some(Number::Finite { significand: 0, exponent: 0 });
    }
    let power = power.parse().unwrap_or(if power.starts_with('-') { i64::MIN } else { i64::MAX });
    let decade = power.saturating_add(digits.len() as i64 - fraction.len() as i64).clamp(-DECADES, DECADES);
    if digits.len() > DECISIVE_DIGITS {
        let breaks_tie = digits.drain(DECISIVE_DIGITS..).any(|digit| digit != b'0');
        digits.extend(breaks_tie.then_some(b'1'));
    }

    let power = decade - digits.len() as i64;
    let scale = BigUint::from(10u8).pow(power.unsigned_abs() as u32);
    let digits = BigUint::parse_bytes(&digits, 10)?;
    let (above, below) = if power < 0 { (digits, scale) } else { (digits * scale, BigUint::from(1u8)) };
    let exponent = above.bits() as i64 - below.bits() as i64 - 120;
    let (above, below) = if exponent < 0 { (above << -exponent, below) } else { (above, below << exponent) };
    let significand = (&above / &below).to_u128()? | u128::from(!(above % below).is_zero());
    Some(Number::Finite { significand, exponent: exponent as i32 })
}

/// About how many decimal digits `bits` binary ones make, by the ratio that MLIR's digits depend on.
fn decimal_digits(bits: u64) -> u32 {
    (bits * 59 / 196) as u32
}

/// `digits * 10^exponent`, with no zero at the end of `digits`.
struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// `significand * 2^exponent` in at most `limit` digits.
    ///
    /// MLIR cuts the exact digits down to about `limit` and only then rounds half up, so
    /// this is not always the nearest decimal.
    fn round(significand: u128, exponent: i32, limit: usize) -> Self {
        if significand == 0 {
            return Self { digits: 0, exponent: 0 };
        }
        let zeros = significand.trailing_zeros();
        let mut decimal = Self::cut(significand >> zeros, exponent + zeros as i32, limit);
        let excess = (decimal.digits.ilog10() + 1).saturating_sub(limit as u32);
        if excess > 0 {
            let unit = 10u128.pow(excess);
            decimal = Self { digits: (decimal.digits + unit / 2) / unit, exponent: decimal.exponent + excess as i32 };
        }
        while decimal.digits.is_multiple_of(10) {
            decimal = Self { digits: decimal.digits / 10, exponent: decimal.exponent + 1 };
        }
        decimal
    }

    /// The leading digits of `odd * 2^exponent`: no fewer than `limit`, where it has them.
    fn cut(odd: u128, exponent: i32, limit: usize) -> Self {
        let needed_bits = (limit as u64 * 196).div_ceil(59);
        let surplus = |bits: u64| decimal_digits(bits.saturating_sub(needed_bits));
        // A negative power of two is the same power of ten, times a power of five.
        let base = if exponent < 0 { 5u128 } else { 2 };
        let power = exponent.unsigned_abs();
        let (digits, dropped) = match base.checked_pow(power).and_then(|scale| scale.checked_mul(odd)) {
            Some(exact) => {
                let dropped = surplus(u64::from(exact.ilog2()) + 1);
                (exact / 10u128.pow(dropped), dropped)
            }
            None => {
                let exact = BigUint::from(base).pow(power) * odd;
                let dropped = surplus(exact.bits());
                let digits = (exact / BigUint::from(10u8).pow(dropped)).to_u128();
                (digits.expect("at most 38 digits are kept"), dropped)
            }
        };
        Self { digits, exponent: exponent.min(0) + dropped as i32 }
    }

    fn write_short(&self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.digits as u32).as_bytes();
        let power = self.exponent + digits.len() as i32 - 1;
        out.extend([digits[0], b'.']);
        out.extend(&digits[1..]);
        out.extend(repeat_n(b'0', SHORT_DIGITS + 1 - digits.len()));
        out.extend(if power < 0 { b"e-" } else { b"e+" });
        out.extend((power.abs() < 10).then_some(b'0'));
        out.extend(itoa::Buffer::new().format(power.abs()).as_bytes());
    }

    /// Returns false, and writes nothing, if the number would come out as an integer with no point.
    fn write_long(&self, limit: usize, out: &mut Vec<u8>) -> bool {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.digits).as_bytes();
        let whole_digits = self.exponent + digits.len() as i32;
        if (0..=MOST_PADDING).contains(&self.exponent) && whole_digits as usize <= limit {
            return false;
        }
        if self.exponent >= 0 || whole_digits <= -MOST_PADDING {
            out.extend([digits[0], b'.']);
            out.extend(if digits.len() > 1 { &digits[1..] } else { b"0" });
            let _ = write!(out, "E{:+}", whole_digits - 1);
        } else {
            let (whole, fraction) = digits.split_at(whole_digits.max(0) as usize);
            out.extend(if whole.is_empty() { b"0" } else { whole });
            out.push(b'.');
            out.extend(repeat_n(b'0', (-whole_digits).max(0) as usize));
            out.extend(fraction);
        }
        true
    }
}

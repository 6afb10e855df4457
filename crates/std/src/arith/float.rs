//! Correctly rounded arithmetic in every float format.
//!
//! Every format fits in `f128`. A result is first computed there and rounded to odd, which keeps enough of the exact
//! value for the second rounding, to the narrower format, to be the same as a single one.

use num_bigint::BigInt;
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round, Status, StatusAnd};
use smalti_ir::FloatFormat;

use super::RoundingMode;
use super::int::Int;

/// The exact value of a float.
pub(crate) fn widen(format: FloatFormat, number: &Int) -> Quad {
    widen_bits(format, number.float_bits())
}

fn widen_bits(format: FloatFormat, bits: u128) -> Quad {
    Quad::from_bits(format.convert(bits, FloatFormat::F128))
}

/// The bits of `value` in `format`, if that loses nothing.
pub(crate) fn narrow_exactly(format: FloatFormat, value: Quad) -> Option<BigInt> {
    let bits = FloatFormat::F128.convert(value.to_bits(), format);
    let keeps_payload = !value.is_nan() || format.has_infinity();
    (keeps_payload && widen_bits(format, bits).bitwise_eq(value)).then(|| bits.into())
}

/// The bits that `value` rounds to, unless the format has nothing to stand for it.
pub(crate) fn narrow(format: FloatFormat, value: Quad, mode: RoundingMode) -> Option<BigInt> {
    let is_beyond = value.is_nan() && !format.has_nan() || value.is_negative() && !format.is_signed();
    if is_beyond {
        return None;
    }
    let nearest = FloatFormat::F128.convert(value.to_bits(), format);
    let magnitude = |bits| widen_bits(format, bits).abs();
    if mode == RoundingMode::ToNearestEven || !value.is_finite() || magnitude(nearest) == value.abs() {
        return Some(nearest.into());
    }
    // Neighbours in the other formats differ by one in their bits.
    if format == FloatFormat::F80 || !format.has_infinity() && nearest & 0x7F == 0 {
        return None;
    }
    let inner = if magnitude(nearest) < value.abs() { nearest } else { nearest - 1 };
    let goes_outward = match mode {
        RoundingMode::Upward => !value.is_negative(),
        RoundingMode::Downward => value.is_negative(),
        RoundingMode::TowardZero => false,
        _ => inner != nearest || (value.abs() - magnitude(inner)).value == (magnitude(inner + 1) - value.abs()).value,
    };
    let bits = inner + u128::from(goes_outward);
    (widen_bits(format, bits).is_negative() == value.is_negative()).then(|| bits.into())
}

/// The result of `compute`, rounded once to `format`.
pub(crate) fn rounded(
    format: FloatFormat,
    mode: RoundingMode,
    compute: &dyn Fn(Round) -> StatusAnd<Quad>,
) -> Option<BigInt> {
    let direct = compute(match mode {
        RoundingMode::ToNearestEven => Round::NearestTiesToEven,
        RoundingMode::Downward => Round::TowardNegative,
        RoundingMode::Upward => Round::TowardPositive,
        RoundingMode::TowardZero => Round::TowardZero,
        RoundingMode::ToNearestAway => Round::NearestTiesToAway,
    });
    if format == FloatFormat::F128 || !direct.status.contains(Status::INEXACT) {
        return narrow(format, direct.value, mode);
    }
    narrow(format, Quad::from_bits(compute(Round::TowardZero).value.to_bits() | 1), mode)
}

/// The float nearest to an integer.
pub(crate) fn from_integer(format: FloatFormat, value: &BigInt) -> Option<BigInt> {
    let excess = value.bits().saturating_sub(128);
    let drops_ones = value.trailing_zeros().is_some_and(|zeros| zeros < excess);
    let top = u128::try_from(value.magnitude() >> excess).ok()? | u128::from(drops_ones);
    rounded(format, RoundingMode::ToNearestEven, &|round| {
        let scale = |top: Quad| top.scalbn_r(excess as i32, round);
        Quad::from_u128_r(top, round).map(scale).map(|float| if *value < BigInt::ZERO { -float } else { float })
    })
}

/// The integer part of a finite float.
pub(crate) fn to_integer(value: Quad) -> Option<BigInt> {
    let excess = value.is_finite().then(|| value.ilogb().saturating_sub(120).max(0))?;
    Some(BigInt::from(value.scalbn(-excess).to_i128(128).value) << excess)
}

/// The value as an `f64`, which is exact for formats up to that one.
pub(crate) fn to_f64(format: FloatFormat, number: &Int) -> f64 {
    format.to_f64(number.float_bits())
}

/// Whether a float is too small for its format's full precision, and not zero.
pub(crate) fn is_subnormal(format: FloatFormat, number: &Int) -> bool {
    let fraction_bits = format.width() - format.exponent_bits() - u32::from(format.is_signed());
    let exponent = number.float_bits() >> fraction_bits & ((1 << format.exponent_bits()) - 1);
    exponent == 0 && fraction_bits > 0 && widen(format, number).is_finite_non_zero()
}

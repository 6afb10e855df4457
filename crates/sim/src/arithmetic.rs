//! Functions that both LLVM IR and machine code have. Those that the GPU only approximates are computed in f64.

use std::f64::consts::TAU;

use crate::bits::mask;
use crate::bits::sign_extend;
use crate::float::{Format, power_of_two};

/// The greater of two numbers, where -0 is less than +0, and NaN only if both are.
pub fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_lt()) { b } else { a }
}

pub fn minimum(a: f64, b: f64) -> f64 {
    -maximum(-a, -b)
}

/// Like [`maximum`], but NaN if either is.
pub fn maximum_or_nan(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { maximum(a, b) }
}

pub fn minimum_or_nan(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { minimum(a, b) }
}

/// `a * b + c`, rounded once to f32 if that is the `format`, and else to f64.
#[inline]
pub fn fused(format: Format, [a, b, c]: [f64; 3]) -> f64 {
    if format == Format::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) }
}

/// The middle one of three numbers, or the least if one is NaN.
pub fn median([a, b, c]: [f64; 3]) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return minimum(minimum(a, b), c);
    }
    maximum(minimum(a, b), minimum(maximum(a, b), c))
}

/// The first 1,216 bits of the fraction of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xA2F9_836E_4E44_1529, 0xFC27_57D1_F534_DDC0, 0xDB62_9599_3C43_9041, 0xFE51_63AB_DEBB_C561, 0xB724_6E3A_424D_D2E0,
    0x0649_2EEA_09D1_921C, 0xFE1D_EB1C_B129_A73E, 0xE882_35F5_2EBB_4484, 0xE99C_7026_B45F_7E41, 0x3991_D639_8353_39F4,
    0x9C84_5F8B_BDF9_283B, 0x1FF8_97FF_DE05_980F, 0xEF2F_118B_5A0A_6D1F, 0x6D36_7ECF_27CB_09B7, 0x4F46_3F66_9E5F_EA2D,
    0x7527_BAC7_EBE5_F17B, 0x3D07_39F7_8A52_92EA, 0x6BFB_5FB1_1F8D_5D08, 0x5603_3046_FC7B_6BAB,
];

/// `v_trig_preop_f64`: the segment numbered `index` of 2/π, for the Payne-Hanek reduction of the f64 `bits`.
///
/// A segment has 53 bits. For a large argument, the leading bits of 2/π only add whole turns, so they are skipped.
pub fn trig_preop(bits: u64, index: u64) -> f64 {
    let exponent = bits >> 52 & 0x7FF;
    let start = index % 32 * 53 + exponent.saturating_sub(1077);
    let word = |index: u64| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(start / 64) << 64 | word(start / 64 + 1);
    let segment = window << (start % 64) >> (128 - 53);
    // The segments for the largest arguments would underflow, so the hardware scales them up.
    let scale = if exponent >= 1968 { 128 } else { 0 };
    libm::ldexp(segment as f64, scale - 53 - start as i32)
}

/// The bit that stands for the class of a float in the mask of `v_cmp_class` and `llvm.is.fpclass`.
///
/// From bit 0 on: signalling NaN, quiet NaN, -∞, -normal, -denormal, -0, +0, +denormal, +normal, +∞.
pub fn class(format: Format, bits: u64) -> u64 {
    let value = format.decode(bits);
    if value.is_nan() {
        let is_quiet = bits >> (format.fraction - 1) & 1;
        return 1 << is_quiet;
    }
    let classes_from_zero = if value.is_infinite() {
        3
    } else if value == 0.0 {
        0
    } else if format.is_denormal(bits) {
        1
    } else {
        2
    };
    if value.is_sign_negative() { 1 << (5 - classes_from_zero) } else { 1 << (6 + classes_from_zero) }
}

/// The function of the GPU's transcendental unit that has this name. Angles are in whole turns.
pub fn transcendental(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "rcp" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsq" => |value| value.sqrt().recip(),
        "exp2" => libm::exp2,
        "log" => libm::log2,
        "sin" => |turns| libm::sin(turns.fract() * TAU),
        "cos" => |turns| libm::cos(turns.fract() * TAU),
        _ => return None,
    })
}

/// `v_perm_b32`: each byte of `selectors` picks a byte of two words, the sign of one, or a constant.
pub fn permute_bytes([high, low, selectors]: [u64; 3]) -> u64 {
    let both = high << 32 | low;
    let byte = |selector: u64| match selector {
        0..=7 => both >> (8 * selector) & 0xFF,
        8..=11 => (both >> (16 * (selector - 8) + 15) & 1) * 0xFF,
        12 => 0,
        _ => 0xFF,
    };
    (0..32).step_by(8).fold(0, |word, start| word | byte(selectors >> start & 0xFF) << start)
}

/// The number that the low `bits` of `value` stand for.
pub fn widen(value: u64, bits: u32, is_signed: bool) -> i128 {
    if is_signed { sign_extend(value, bits).into() } else { (value & mask(bits)).into() }
}

/// Saturates `value` to the range of an integer of `bits`.
pub fn clamp(value: i128, bits: u32, is_signed: bool) -> i128 {
    let greatest = i128::from(mask(bits - u32::from(is_signed)));
    value.clamp(if is_signed { !greatest } else { 0 }, greatest)
}

/// The power of two that a scale of the microscaling formats stands for. It is an exponent alone, with a bias of 127.
#[inline]
pub fn e8m0_scale(exponent: u8) -> f64 {
    if exponent == 0xFF { f64::NAN } else { power_of_two(i32::from(exponent) - 127) }
}

/// The scale of a conversion, which is given as an f32. Only its exponent counts.
pub fn conversion_scale(bits: u64) -> f64 {
    e8m0_scale((bits >> 23) as u8)
}

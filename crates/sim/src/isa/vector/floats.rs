//! Operations on floats, and conversions. They compute in f64, and the destination rounds.

use super::Operation;
use crate::arithmetic::{
    clamp, fused, maximum, maximum_or_nan, median, minimum, minimum_or_nan, transcendental, trig_preop,
};
use crate::float::{Format, power_of_two};
use crate::isa::types::{I32, Type, U32};

/// `result` and `ty` are the first and the last type in the instruction's name.
pub fn operation(stem: &str, result: Type, ty: Type) -> Option<Operation> {
    if let Some(conversion) = conversion(stem, result, ty) {
        return Some(conversion);
    }
    let format = ty.float()?;
    arithmetic(stem, format).or_else(|| choice(stem, ty)).or_else(|| division(stem, format))
}

/// `value` in `format`, but zero in place of a denormal.
fn flushed(format: Format, value: f64) -> f64 {
    format.decode(format.flush(format.encode(value)))
}

fn arithmetic(stem: &str, format: Format) -> Option<Operation> {
    let ty = Type::Float(format);
    if let Some(function) = transcendental(if stem == "exp" { "exp2" } else { stem }) {
        // On f32 these instructions know no denormals, whatever the mode.
        let flush = move |value: f64| if format == Format::F32 { flushed(Format::F32, value) } else { value };
        return Some(Operation::of_floats(ty, move |[a]| flush(function(flush(a)))));
    }
    Some(match stem {
        "add" => Operation::of_floats(ty, |[a, b]| a + b),
        "sub" => Operation::of_floats(ty, |[a, b]| a - b),
        "subrev" => Operation::of_floats(ty, |[a, b]| b - a),
        "mul" => Operation::of_floats(ty, |[a, b]| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" => Operation::of_floats(ty, move |operands| fused(format, operands)),
        // These round the product too, and know no denormals.
        "mad" | "mac" | "madak" | "madmk" => Operation::of_floats(ty, move |operands| {
            let [a, b, c] = operands.map(|value| flushed(format, value));
            flushed(format, flushed(format, a * b) + c)
        }),
        "floor" => Operation::of_floats(ty, |[a]| a.floor()),
        "ceil" => Operation::of_floats(ty, |[a]| a.ceil()),
        "trunc" => Operation::of_floats(ty, |[a]| a.trunc()),
        "rndne" => Operation::of_floats(ty, |[a]| a.round_ties_even()),
        "fract" => {
            let below_one = format.decode(format.encode(1.0) - 1);
            Operation::of_floats(ty, move |[a]| (a - a.floor()).clamp(0.0, below_one))
        }
        "frexp_mant" => Operation::of_floats(ty, |[a]| libm::frexp(a).0),
        "ldexp" => {
            let power_type = if format == Format::F16 { Type::Signed(16) } else { I32 };
            Operation::new(ty, [ty, power_type], |[a, power]| libm::ldexp(f64::from_bits(a), power as i32).to_bits())
        }
        "trig_preop" => Operation::new(ty, [ty, U32], |[bits, index]| trig_preop(bits, index).to_bits()),
        _ => return None,
    })
}

/// Operations that give one of their operands. A NaN loses in `min`, and wins in `minimum`.
fn choice(stem: &str, ty: Type) -> Option<Operation> {
    Some(match stem {
        "min" => Operation::of_floats(ty, |[a, b]| minimum(a, b)),
        "max" => Operation::of_floats(ty, |[a, b]| maximum(a, b)),
        "min3" => Operation::of_floats(ty, |[a, b, c]| minimum(minimum(a, b), c)),
        "max3" => Operation::of_floats(ty, |[a, b, c]| maximum(maximum(a, b), c)),
        "minmax" => Operation::of_floats(ty, |[a, b, c]| maximum(minimum(a, b), c)),
        "maxmin" => Operation::of_floats(ty, |[a, b, c]| minimum(maximum(a, b), c)),
        "med3" => Operation::of_floats(ty, median),
        "minimum" => Operation::of_floats(ty, |[a, b]| minimum_or_nan(a, b)),
        "maximum" => Operation::of_floats(ty, |[a, b]| maximum_or_nan(a, b)),
        "minimum3" => Operation::of_floats(ty, |[a, b, c]| minimum_or_nan(minimum_or_nan(a, b), c)),
        "maximum3" => Operation::of_floats(ty, |[a, b, c]| maximum_or_nan(maximum_or_nan(a, b), c)),
        "minimummaximum" => Operation::of_floats(ty, |[a, b, c]| maximum_or_nan(minimum_or_nan(a, b), c)),
        "maximumminimum" => Operation::of_floats(ty, |[a, b, c]| minimum_or_nan(maximum_or_nan(a, b), c)),
        _ => return None,
    })
}

/// A division refines a reciprocal with fused multiplications, between these three instructions.
///
/// The hardware scales extreme operands in `div_scale`, scales back in `div_fmas`, and settles zeros, infinities and
/// NaNs in `div_fixup`, so that the whole is IEEE's division. Here nothing is scaled. `div_fixup` keeps the refined
/// quotient of ordinary operands, and divides the others itself.
fn division(stem: &str, format: Format) -> Option<Operation> {
    let ty = Type::Float(format);
    Some(match stem {
        "div_scale" => Operation::of_floats(ty, |[a, _, _]| a).with_carry(|[]| false),
        "div_fmas" => Operation::of_floats(ty, move |operands| fused(format, operands)),
        "div_fixup" => {
            let limit = power_of_two(format.bias() / 3);
            let is_ordinary = move |value: f64| (1.0 / limit..=limit).contains(&value.abs());
            Operation::of_floats(ty, move |[quotient, divisor, dividend]| {
                let exact = dividend / divisor;
                if is_ordinary(divisor) && is_ordinary(dividend) { quotient.copysign(exact) } else { exact }
            })
        }
        _ => return None,
    })
}

fn conversion(stem: &str, to: Type, from: Type) -> Option<Operation> {
    let to_integer = move |value: f64| clamp((value as i64).into(), to.bits(), to.is_signed()) as u64;
    let float = f64::from_bits;
    Some(match (stem, to, from) {
        ("cvt", Type::Float(_), Type::Float(_)) => Operation::new(to, [from], |[a]| a),
        ("cvt", Type::Float(_), _) => Operation::new(to, [from], |[a]| (a as i64 as f64).to_bits()),
        ("cvt", ..) => Operation::new(to, [from], move |[a]| to_integer(float(a))),
        ("cvt_flr" | "cvt_floor", ..) => Operation::new(to, [from], move |[a]| to_integer(float(a).floor())),
        ("cvt_rpi" | "cvt_nearest", ..) => Operation::new(to, [from], move |[a]| to_integer((float(a) + 0.5).floor())),
        ("frexp_exp", ..) => Operation::new(to, [from], move |[a]| libm::frexp(float(a)).1 as u64),
        ("pack", _, Type::Float(format)) => {
            Operation::new(to, [Type::FloatBits(format); 2], |[low, high]| high << 16 | low)
        }
        _ => return None,
    })
}

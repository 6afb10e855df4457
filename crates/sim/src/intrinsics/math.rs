//! Functions on floats. Those that the GPU only approximates are computed in f64 and rounded.

use std::f64::consts::TAU;

use smalti_ir::{Result, bail};

use super::Call;
use crate::decode::{Decoder, Value, maximum, minimum};
use crate::float::{Format, mask, signed};
use crate::text::Type;

/// The first 1,216 bits of the fraction of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xA2F9_836E_4E44_1529, 0xFC27_57D1_F534_DDC0, 0xDB62_9599_3C43_9041, 0xFE51_63AB_DEBB_C561, 0xB724_6E3A_424D_D2E0,
    0x0649_2EEA_09D1_921C, 0xFE1D_EB1C_B129_A73E, 0xE882_35F5_2EBB_4484, 0xE99C_7026_B45F_7E41, 0x3991_D639_8353_39F4,
    0x9C84_5F8B_BDF9_283B, 0x1FF8_97FF_DE05_980F, 0xEF2F_118B_5A0A_6D1F, 0x6D36_7ECF_27CB_09B7, 0x4F46_3F66_9E5F_EA2D,
    0x7527_BAC7_EBE5_F17B, 0x3D07_39F7_8A52_92EA, 0x6BFB_5FB1_1F8D_5D08, 0x5603_3046_FC7B_6BAB,
];

/// `v_trig_preop_f64`: a run of 53 bits of 2/π, from the first that matters for reducing the argument `bits`.
fn piece_of_two_over_pi(bits: u64, index: u64) -> f64 {
    let exponent = bits >> 52 & 0x7FF;
    let start = index % 32 * 53 + exponent.saturating_sub(1077);
    let word = |index: u64| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let piece = (word(start / 64) << 64 | word(start / 64 + 1)) << (start % 64) >> (128 - 53);
    libm::ldexp(piece as f64, -53 - start as i32 + if exponent >= 1968 { 128 } else { 0 })
}

/// The bit of the class of a float: signalling and quiet NaN, and then from -∞ to +∞.
fn class(format: Format, bits: u64) -> u64 {
    let value = format.decode(bits);
    let rank = if value.is_infinite() {
        3
    } else if value == 0.0 {
        0
    } else if format.is_denormal(bits) {
        1
    } else {
        2
    };
    match value {
        _ if value.is_nan() => 1 << (bits >> (format.fraction - 1) & 1),
        _ if value.is_sign_negative() => 1 << (5 - rank),
        _ => 1 << (6 + rank),
    }
}

fn plain_function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sqrt" => f64::sqrt,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round,
        "rint" | "nearbyint" | "roundeven" => f64::round_ties_even,
        "canonicalize" | "arithmetic.fence" => |value| value,
        "exp" => libm::exp,
        "exp2" => libm::exp2,
        "exp10" => libm::exp10,
        "log" => libm::log,
        "log2" => libm::log2,
        "log10" => libm::log10,
        "sin" => libm::sin,
        "cos" => libm::cos,
        _ => return None,
    })
}

fn gpu_function(name: &str) -> Option<fn(f64) -> f64> {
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

impl Decoder<'_> {
    pub(super) fn math_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let (ty, format) = (call.ty, call.argument(0).and_then(|first| first.ty.float()));
        let Ok(format) = format else { return Ok(None) };
        let sign = format.sign_bit();
        if let Some(compute) = plain_function(call.stem) {
            return self.on_floats(call.values()?, move |[value]| compute(value)).map(Some);
        }
        let value = match call.stem {
            "fabs" => self.each(ty, call.values()?, move |[bits]| bits & !sign),
            "copysign" => self.each(ty, call.values()?, move |[bits, other]| bits & !sign | other & sign),
            "pow" | "maxnum" | "minnum" | "maximum" | "minimum" | "maximumnum" | "minimumnum" => {
                call.values().and_then(|[a, b]| self.float_binary(call.stem, a, b))
            }
            "fma" | "fmuladd" if format == Format::F32 => {
                self.on_floats(call.values()?, |[a, b, c]| (a as f32).mul_add(b as f32, c as f32).into())
            }
            "fma" | "fmuladd" => self.on_floats(call.values()?, |[a, b, c]| a.mul_add(b, c)),
            "ldexp" | "amdgcn.ldexp" | "powi" => {
                let (bits, is_power) = (call.argument(1)?.ty.narrow_bits()?, call.stem == "powi");
                self.each(ty, call.values()?, move |[value, power]| {
                    let (value, power) = (format.decode(value), signed(power, bits) as i32);
                    format.encode(if is_power { libm::pow(value, power.into()) } else { libm::ldexp(value, power) })
                })
            }
            "frexp" => {
                let parts =
                    [self.fraction_of(call.argument(0)?)?, self.exponent_of(call.argument(0)?, ty.member(1)?.0)?];
                Ok(call.result(parts.map(|part| part.rows).concat()))
            }
            "is.fpclass" => {
                let wanted = call.constant(1)?;
                self.each(ty, call.values()?, move |[bits]| (class(format, bits) & wanted != 0).into())
            }
            "fptosi.sat" | "fptoui.sat" => {
                self.float_to_integer(call.argument(0)?, ty, call.stem == "fptosi.sat", ty.narrow_bits()?)
            }
            "lround" | "llround" | "lrint" | "llrint" => {
                let round = if call.stem.ends_with("round") { f64::round } else { f64::round_ties_even };
                self.on_floats(call.values()?, move |[value]| round(value))
                    .and_then(|whole| self.cast("fptosi", &whole, ty))
            }
            _ => return Ok(None),
        };
        value.map(Some)
    }

    fn fraction_of(&mut self, value: &Value) -> Result<Value> {
        self.on_floats([value], |[value]| libm::frexp(value).0)
    }

    fn exponent_of(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        let (format, all) = (value.ty.float()?, mask(ty.narrow_bits()?));
        self.each(ty, [value], move |[bits]| libm::frexp(format.decode(bits)).1 as u64 & all)
    }

    pub(super) fn gpu_math_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let Some(name) = call.stem.strip_prefix("amdgcn.") else { return Ok(None) };
        let (ty, format) = (call.ty, call.argument(0).and_then(|first| first.ty.float()));
        if let Some(compute) = gpu_function(name) {
            // On f32 these instructions know no denormals, whatever the mode.
            let format = format?;
            let flush = move |bits| if format == Format::F32 { format.flush(bits) } else { bits };
            return self
                .each(ty, call.values()?, move |[bits]| flush(format.encode(compute(format.decode(flush(bits))))))
                .map(Some);
        }
        let value = match name {
            "fract" => {
                let below_one = format.map(|format| format.decode(format.encode(1.0) - 1))?;
                self.on_floats(call.values()?, move |[value]| (value - value.floor()).clamp(0.0, below_one))
            }
            "frexp.mant" => self.fraction_of(call.argument(0)?),
            "frexp.exp" => self.exponent_of(call.argument(0)?, ty),
            "class" => {
                let format = format?;
                self.each(ty, call.values()?, move |[bits, wanted]| (class(format, bits) & wanted != 0).into())
            }
            "fmed3" => self.on_floats(call.values()?, |[a, b, c]| match a.is_nan() || b.is_nan() || c.is_nan() {
                true => minimum(minimum(a, b), c),
                false => maximum(minimum(a, b), minimum(maximum(a, b), c)),
            }),
            "fdiv.fast" => call.values().and_then(|[a, b]| self.float_binary("fdiv", a, b)),
            "trig.preop" => self.each(ty, call.values()?, |[bits, index]| piece_of_two_over_pi(bits, index).to_bits()),
            "fdot2" | "fdot2.f32.bf16" | "fdot2c" => self.dot_of_pairs(call),
            _ => return Ok(None),
        };
        value.map(Some)
    }

    fn dot_of_pairs(&mut self, call: &Call<'_>) -> Result<Value> {
        let ([a, b, sum], to) = (call.values()?, call.ty.float()?);
        let (&[a0, a1], &[b0, b1]) = (&a.rows[..], &b.rows[..]) else { bail!("llvm.{} needs two pairs", call.name) };
        let (from, clamps) =
            (if call.name.ends_with("bf16") { Format::BF16 } else { Format::F16 }, call.constant(3) == Ok(1));
        let row = self.map([a0, a1, b0, b1, sum.row()?], move |[a0, a1, b0, b1, sum]| {
            let sum = from.decode(a0) * from.decode(b0) + from.decode(a1) * from.decode(b1) + to.decode(sum);
            to.encode(if clamps { sum.clamp(0.0, 1.0) } else { sum })
        });
        Ok(call.result(vec![row]))
    }
}

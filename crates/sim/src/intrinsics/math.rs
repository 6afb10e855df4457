//! Functions on floats. Those that the GPU only approximates are computed in f64 and rounded.

use smalti_ir::{Result, bail};

use super::Call;
use crate::arithmetic::{class, gpu_function, median, piece_of_two_over_pi};
use crate::decode::{Decoder, Value};
use crate::float::{Format, mask, signed};
use crate::text::Type;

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
            "fmed3" => self.on_floats(call.values()?, median),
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

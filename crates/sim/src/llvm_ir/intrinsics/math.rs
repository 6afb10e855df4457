//! Functions on floats. Those that the GPU only approximates are computed in f64 and rounded.

use smalti_ir::{Result, bail};

use super::Call;
use crate::arithmetic::{class, fused, median, transcendental, trig_preop};
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::float::Format;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::{Decoder, Value};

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
        let ty = call.ty;
        let Ok(format) = call.argument(0).and_then(|first| first.ty.float()) else { return Ok(None) };
        let sign = format.sign_bit();
        if let Some(compute) = plain_function(call.stem) {
            return self.on_floats(call.values()?, move |[value]| compute(value)).map(Some);
        }
        let value = match call.stem {
            "fabs" => self.elementwise(ty, call.values()?, move |[bits]| bits & !sign),
            "copysign" => self.elementwise(ty, call.values()?, move |[bits, other]| bits & !sign | other & sign),
            "pow" | "maxnum" | "minnum" | "maximum" | "minimum" | "maximumnum" | "minimumnum" => {
                let [a, b] = call.values()?;
                self.float_binary(call.stem, a, b)
            }
            "fma" | "fmuladd" => self.on_floats(call.values()?, move |operands| fused(format, operands)),
            "ldexp" | "amdgcn.ldexp" | "powi" => {
                let bits = call.argument(1)?.ty.narrow_bits()?;
                let is_power = call.stem == "powi";
                self.elementwise(ty, call.values()?, move |[value, power]| {
                    let value = format.decode(value);
                    let power = sign_extend(power, bits) as i32;
                    format.encode(if is_power { libm::pow(value, power.into()) } else { libm::ldexp(value, power) })
                })
            }
            "frexp" => {
                let parts =
                    [self.fraction_of(call.argument(0)?)?, self.exponent_of(call.argument(0)?, ty.member(1)?.0)?];
                Ok(call.result(parts.map(|part| part.leaves).concat()))
            }
            "is.fpclass" => {
                let wanted = call.constant(1)?;
                self.elementwise(ty, call.values()?, move |[bits]| (class(format, bits) & wanted != 0).into())
            }
            "fptosi.sat" | "fptoui.sat" => {
                self.float_to_integer(call.argument(0)?, ty, call.stem == "fptosi.sat", ty.narrow_bits()?)
            }
            "lround" | "llround" | "lrint" | "llrint" => {
                let round = if call.stem.ends_with("round") { f64::round } else { f64::round_ties_even };
                let whole = self.on_floats(call.values()?, move |[value]| round(value))?;
                self.cast("fptosi", &whole, ty)
            }
            _ => return Ok(None),
        };
        value.map(Some)
    }

    fn fraction_of(&mut self, value: &Value) -> Result<Value> {
        self.on_floats([value], |[value]| libm::frexp(value).0)
    }

    fn exponent_of(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        let format = value.ty.float()?;
        let all = mask(ty.narrow_bits()?);
        self.elementwise(ty, [value], move |[bits]| libm::frexp(format.decode(bits)).1 as u64 & all)
    }

    pub(super) fn gpu_math_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let Some(name) = call.stem.strip_prefix("amdgcn.") else { return Ok(None) };
        let ty = call.ty;
        let format = call.argument(0).and_then(|first| first.ty.float());
        if let Some(compute) = transcendental(name) {
            // On f32 these instructions know no denormals, whatever the mode.
            let format = format?;
            let flush = move |bits| if format == Format::F32 { format.flush(bits) } else { bits };
            return self
                .elementwise(ty, call.values()?, move |[bits]| {
                    flush(format.encode(compute(format.decode(flush(bits)))))
                })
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
                self.elementwise(ty, call.values()?, move |[bits, wanted]| (class(format, bits) & wanted != 0).into())
            }
            "fmed3" => self.on_floats(call.values()?, median),
            "fdiv.fast" => call.values().and_then(|[a, b]| self.float_binary("fdiv", a, b)),
            "trig.preop" => self.elementwise(ty, call.values()?, |[bits, index]| trig_preop(bits, index).to_bits()),
            "fdot2" | "fdot2.f32.bf16" | "fdot2c" => self.dot_of_pairs(call),
            _ => return Ok(None),
        };
        value.map(Some)
    }

    fn dot_of_pairs(&mut self, call: &Call<'_>) -> Result<Value> {
        let [a, b, sum] = call.values()?;
        let to = call.ty.float()?;
        let (&[a0, a1], &[b0, b1]) = (&a.leaves[..], &b.leaves[..]) else {
            bail!("llvm.{} needs two pairs", call.name)
        };
        let from = if call.name.ends_with("bf16") { Format::BF16 } else { Format::F16 };
        let clamps = call.constant(3) == Ok(1);
        let leaf = self.lanewise([a0, a1, b0, b1, sum.leaf()?], move |[a0, a1, b0, b1, sum]| {
            let sum = from.decode(a0) * from.decode(b0) + from.decode(a1) * from.decode(b1) + to.decode(sum);
            to.encode(if clamps { sum.clamp(0.0, 1.0) } else { sum })
        });
        Ok(call.result(vec![leaf]))
    }
}

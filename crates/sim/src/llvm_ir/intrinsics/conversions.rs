//! Conversions to and from floats of 16 bits and fewer.

use smalti_ir::{Result, bail};

use super::Call;
use crate::arch::Arch;
use crate::arithmetic::conversion_scale;
use crate::bits::mask;
use crate::float::Format;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::wave::special;
use crate::llvm_ir::{Decoder, Leaf, Value};

/// The scale of a conversion that has none: 1.0 as an f32.
const ONE: Leaf = Leaf::Constant(0x3F80_0000);

struct Conversion {
    from: Format,
    to: Format,
    is_scaled: bool,
}

impl Decoder<'_> {
    pub(super) fn conversion_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        match call.stem {
            "amdgcn.cvt.pkrtz" => {
                let [a, b] = call.values()?;
                let halves = [a.leaf()?, b.leaf()?].map(|leaf| {
                    self.lanewise([leaf], |[bits]| Format::F16.encode_toward_zero(Format::F32.decode(bits)))
                });
                return Ok(Some(call.result(halves.to_vec())));
            }
            "fptrunc.round" | "experimental.constrained.fptrunc" => {
                let value = call.argument(0)?;
                let is_toward_zero = call.constant(1)? != 0;
                let from = value.ty.float()?;
                let to = call.ty.float()?;
                let encode = if is_toward_zero { Format::encode_toward_zero } else { Format::encode };
                return self.elementwise(call.ty, [value], move |[bits]| encode(to, from.decode(bits))).map(Some);
            }
            _ => {}
        }
        let Some(name) = call.name.strip_prefix("amdgcn.cvt.") else { return Ok(None) };
        let is_scaled = name.starts_with("scalef32.");
        let name = name.trim_start_matches("scalef32.");
        let count = if name.starts_with("pk.") { 2 } else { 1 };
        let Some((to, from)) = name.trim_start_matches("pk.").split_once('.') else { return Ok(None) };
        let is_small = |name: &str| matches!(name, "fp8" | "bf8" | "fp4");
        // `sr` is stochastic rounding.
        if is_small(to) == is_small(from) || to == "sr" {
            return Ok(None);
        }
        let arch = self.arch();
        let conversion = match (arch.float_named(from), arch.float_named(to)) {
            (Some(from), Some(to)) if !is_scaled || arch == Arch::Gfx950 => Conversion { from, to, is_scaled },
            _ => bail!("{} does not have llvm.{}", arch.name(), call.name),
        };
        if is_small(from) {
            self.widen(call, conversion, count).map(Some)
        } else if count == 2 {
            self.narrow(call, conversion).map(Some)
        } else {
            Ok(None)
        }
    }

    /// The arguments are a word, perhaps a scale, and which `count` elements of the word are meant.
    fn widen(&mut self, call: &Call<'_>, conversion: Conversion, count: u32) -> Result<Value> {
        let Conversion { from, to, is_scaled } = conversion;
        let word = call.argument(0)?.leaf()?;
        let scale = if is_scaled { call.argument(1)?.leaf()? } else { ONE };
        let first = call.constant(1 + usize::from(is_scaled))? as u32 % 4 * count;
        let leaves = (first..first + count).map(|index| {
            self.lanewise([word, scale], move |[word, scale]| {
                to.encode(from.decode(word >> (index * from.bits()) & mask(from.bits())) * conversion_scale(scale))
            })
        });
        Ok(call.result(leaves.collect()))
    }

    /// Two floats replace a part of an old word, which the last argument chooses.
    fn narrow(&mut self, call: &Call<'_>, conversion: Conversion) -> Result<Value> {
        let Conversion { from, to, is_scaled } = conversion;
        // With a scale, the arguments are (old, floats..., scale, part), where the floats are two f32 or a pair of 16
        // bits. Without one they are (a, b, old, part).
        let last = call.arguments.len().max(4) - 1;
        let old = call.argument(if is_scaled { 0 } else { 2 })?;
        let scale = if is_scaled { call.argument(last - 1)?.leaf()? } else { ONE };
        let floats = &call.arguments[if is_scaled { 1..last - 1 } else { 0..2 }];
        let floats: Vec<Leaf> = floats.iter().flat_map(|value| value.leaves.clone()).collect();
        let [a, b] = floats[..] else { bail!("llvm.{} needs two floats", call.name) };

        let old = self.extract_bits(old, 0, &Type::Int(32))?.leaf()?;
        let start = call.constant(last)? as u32 % 4 * 2 * to.bits();
        let operands = [old, a, b, scale, Leaf::Register(special::FP16_OVFL)];
        let word = self.lanewise(operands, move |[old, a, b, scale, saturates]| {
            let convert = |bits: u64| {
                let mut value = from.decode(bits) / conversion_scale(scale);
                if saturates != 0 && value.is_finite() {
                    value = value.clamp(-to.greatest(), to.greatest());
                }
                to.encode(value)
            };
            let pair = convert(a) | convert(b) << to.bits();
            let kept = old & !(mask(2 * to.bits()) << start);
            (kept | pair << start) & mask(32)
        });
        self.extract_bits(&Value::scalar(Type::Int(32), word), 0, call.ty)
    }
}

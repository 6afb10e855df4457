//! Conversions to and from floats of 16 bits and fewer.

use smalti_ir::{Result, error};

use super::Call;
use crate::arch::Arch;
use crate::arithmetic::scale_of;
use crate::decode::wave::special;
use crate::decode::{Decoder, Row, Value};
use crate::float::{Format, mask};
use crate::text::Type;

const ONE: Row = Row::Constant(0x3F80_0000);

impl Decoder<'_> {
    pub(super) fn conversion_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        match call.stem {
            "amdgcn.cvt.pkrtz" => {
                let [a, b] = call.values()?;
                let halves = [a.row()?, b.row()?]
                    .map(|row| self.map([row], |[bits]| Format::F16.encode_toward_zero(Format::F32.decode(bits))));
                return Ok(Some(call.result(halves.to_vec())));
            }
            "fptrunc.round" | "experimental.constrained.fptrunc" => {
                let (value, is_toward_zero) = (call.argument(0)?, call.constant(1)? != 0);
                let (from, to) = (value.ty.float()?, call.ty.float()?);
                let encode = if is_toward_zero { Format::encode_toward_zero } else { Format::encode };
                return self.each(call.ty, [value], move |[bits]| encode(to, from.decode(bits))).map(Some);
            }
            _ => {}
        }
        let Some(name) = call.name.strip_prefix("amdgcn.cvt.") else { return Ok(None) };
        let (is_scaled, name) = name.strip_prefix("scalef32.").map_or((false, name), |name| (true, name));
        let (count, name) = name.strip_prefix("pk.").map_or((1, name), |name| (2, name));
        let (arch, is_small) = (self.arch(), |name: &str| matches!(name, "fp8" | "bf8" | "fp4"));
        let Some((to, from)) = name.split_once('.').filter(|(to, from)| is_small(to) != is_small(from) && *to != "sr")
        else {
            return Ok(None);
        };
        let format = |name| arch.float_named(name).filter(|_| !is_scaled || arch == Arch::Gfx950);
        let formats =
            format(from).zip(format(to)).ok_or_else(|| error!("{} does not have llvm.{}", arch.name(), call.name))?;
        match (is_small(from), count) {
            (true, _) => self.widen(call, formats, count, is_scaled).map(Some),
            (false, 2) => self.narrow(call, formats, is_scaled).map(Some),
            _ => Ok(None),
        }
    }

    /// The arguments are a word, perhaps a scale, and which `count` elements of the word are meant.
    fn widen(&mut self, call: &Call<'_>, (from, to): (Format, Format), count: u32, is_scaled: bool) -> Result<Value> {
        let (word, scale) = (call.argument(0)?.row()?, if is_scaled { call.argument(1)?.row()? } else { ONE });
        let first = call.constant(1 + usize::from(is_scaled))? as u32 % 4 * count;
        let rows = (first..first + count).map(|index| {
            self.map([word, scale], move |[word, scale]| {
                to.encode(from.decode(word >> (index * from.bits()) & mask(from.bits())) * scale_of(scale))
            })
        });
        Ok(call.result(rows.collect()))
    }

    /// Two floats replace a part of an old word, which the last argument chooses.
    fn narrow(&mut self, call: &Call<'_>, (from, to): (Format, Format), is_scaled: bool) -> Result<Value> {
        let last = call.arguments.len().max(4) - 1;
        let (old, floats, scale) = match is_scaled {
            true => (call.argument(0)?, 1..last - 1, call.argument(last - 1)?.row()?),
            false => (call.argument(2)?, 0..2, ONE),
        };
        let floats: Vec<Row> = call.arguments[floats].iter().flat_map(|value| value.rows.clone()).collect();
        let [a, b] = floats[..] else { return Err(error!("llvm.{} needs two floats", call.name)) };
        let (old, start) =
            (self.bits_of(old, 0, &Type::Int(32))?.row()?, call.constant(last)? as u32 % 4 * 2 * to.bits());
        let word = self.map([old, a, b, scale, Row::Register(special::CLAMPS)], move |[old, a, b, scale, clamps]| {
            let [a, b] = [a, b].map(|bits| {
                let value = from.decode(bits) / scale_of(scale);
                to.encode(if clamps != 0 && value.is_finite() {
                    value.clamp(-to.greatest(), to.greatest())
                } else {
                    value
                })
            });
            (old & !(mask(2 * to.bits()) << start) | (a | b << to.bits()) << start) & mask(32)
        });
        self.bits_of(&Value::scalar(Type::Int(32), word), 0, call.ty)
    }
}

//! Casts, and the regrouping of bits that several of them come to.

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Row, Value};
use crate::float::{mask, signed};
use crate::machine::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::text::{Leaf, Type, space};

fn aperture(space: u32) -> Option<u64> {
    match space {
        space::LDS => Some(LDS_APERTURE),
        space::PRIVATE => Some(PRIVATE_APERTURE),
        _ => None,
    }
}

impl Decoder<'_> {
    /// The value of `ty` that lies in the bits of `value` from `start` on. Bits outside `value` are zero.
    pub fn bits_of(&mut self, value: &Value, start: i64, ty: &Type) -> Result<Value> {
        let sources: Vec<(Leaf, Row)> = value.ty.leaves()?.into_iter().zip(value.rows.iter().copied()).collect();
        let rows = ty.leaves()?.into_iter().map(|leaf| {
            let (first, all) = (start + leaf.start as i64, mask(leaf.bits));
            let skipped = sources.partition_point(|(source, _)| source.start as i64 + i64::from(source.bits) <= first);
            let overlapping = sources[skipped..]
                .iter()
                .take_while(|(source, _)| (source.start as i64) < first + i64::from(leaf.bits));
            overlapping.fold(Row::Constant(0), |so_far, &(source, row)| {
                let distance = source.start as i64 - first;
                if so_far == Row::Constant(0) && distance == 0 && source.bits <= leaf.bits {
                    return row;
                }
                let (up, down) = (distance.max(0) as u32, (-distance).max(0) as u32);
                self.map([so_far, row], move |[so_far, bits]| so_far | (bits >> down << up & all))
            })
        });
        Ok(Value { ty: ty.clone(), rows: rows.collect() })
    }

    /// Cuts off or adds high bits of each element.
    fn resize(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        let (from, to) = (value.ty.scalar(), ty.scalar());
        let mut rows = Vec::new();
        for element in value.rows.chunks(from.leaf_count() as usize) {
            rows.extend(self.bits_of(&Value { ty: from.clone(), rows: element.to_vec() }, 0, to)?.rows);
        }
        Ok(Value { ty: ty.clone(), rows })
    }

    pub fn cast(&mut self, opcode: &str, value: &Value, ty: &Type) -> Result<Value> {
        let (from, to) = (value.ty.scalar_bits(), ty.scalar_bits());
        let fits = opcode == "bitcast" || value.ty.with_scalar(ty.scalar().clone()) == *ty;
        ensure!(from > 0 && to > 0 && fits, "'{opcode}' cannot go between these types");
        match opcode {
            "bitcast" => self.bits_of(value, 0, ty),
            "trunc" | "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => self.resize(value, ty),
            "sext" if to <= 64 => self.each(ty, [value], move |[bits]| signed(bits, from) as u64 & mask(to)),
            "sext" => {
                let (wide, unused) = (
                    self.resize(value, ty)?,
                    Value::scalar(Type::Int(32), Row::Constant(to.saturating_sub(from).into())),
                );
                let unused = self.resize(&unused, ty.scalar())?;
                let raised = self.integer_binary("shl", &wide, &unused)?;
                self.integer_binary("ashr", &raised, &unused)
            }
            "fptrunc" | "fpext" => {
                let (from, to) = (value.ty.float()?, ty.float()?);
                self.each(ty, [value], move |[bits]| to.encode(from.decode(bits)))
            }
            "fptosi" | "fptoui" => self.float_to_integer(value, ty, opcode == "fptosi", to.max(32)),
            "sitofp" | "uitofp" => {
                let (format, is_signed, from) = (ty.float()?, opcode == "sitofp", value.ty.narrow_bits()?);
                self.each(ty, [value], move |[bits]| {
                    format.encode_integer(if is_signed { signed(bits, from).into() } else { bits.into() })
                })
            }
            "addrspacecast" => match (aperture(value.ty.address_space()?), aperture(ty.address_space()?)) {
                (Some(aperture), None) => self.each(ty, [value], move |[offset]| aperture | offset),
                _ => self.resize(value, ty),
            },
            _ => bail!("the simulator does not have the cast '{opcode}'"),
        }
    }

    /// Rounds toward zero, clamps to the integers of `range` bits, and keeps the bits that `ty` has.
    pub fn float_to_integer(&mut self, value: &Value, ty: &Type, is_signed: bool, range: u32) -> Result<Value> {
        let (format, all) = (value.ty.float()?, mask(ty.narrow_bits()?));
        let greatest = mask(range - u32::from(is_signed));
        self.each(ty, [value], move |[bits]| match is_signed {
            true => (format.decode(bits) as i64).clamp(!greatest as i64, greatest as i64) as u64 & all,
            false => (format.decode(bits) as u64).min(greatest) & all,
        })
    }
}

//! Casts, and the regrouping of bits that several of them come to.

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Leaf, Value};
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::llvm_ir::text::{LeafLayout, Type};
use crate::machine::space;
use crate::machine::{LDS_APERTURE, PRIVATE_APERTURE};

fn aperture(space: u32) -> Option<u64> {
    match space {
        space::LDS => Some(LDS_APERTURE),
        space::PRIVATE => Some(PRIVATE_APERTURE),
        _ => None,
    }
}

impl Decoder<'_> {
    /// The value of `ty` that lies in the bits of `value` from `start` on. Bits outside `value` are zero.
    pub fn extract_bits(&mut self, value: &Value, start: i64, ty: &Type) -> Result<Value> {
        let sources: Vec<(LeafLayout, Leaf)> =
            value.ty.leaf_layouts()?.into_iter().zip(value.leaves.iter().copied()).collect();
        let mut leaves = Vec::new();
        for layout in ty.leaf_layouts()? {
            let first_bit = start + layout.start as i64;
            leaves.push(self.extract_leaf(&sources, first_bit, layout.bits));
        }
        Ok(Value { ty: ty.clone(), leaves })
    }

    /// Joins the parts of `sources`, which are in the order of their bits, that lie in the `bits` from `first_bit` on.
    fn extract_leaf(&mut self, sources: &[(LeafLayout, Leaf)], first_bit: i64, bits: u32) -> Leaf {
        let before = sources.partition_point(|(layout, _)| layout.start as i64 + i64::from(layout.bits) <= first_bit);
        let mut joined = Leaf::Constant(0);
        for &(layout, source) in &sources[before..] {
            let distance = layout.start as i64 - first_bit;
            if distance >= bits.into() {
                break;
            }
            joined = if joined == Leaf::Constant(0) && distance == 0 && layout.bits <= bits {
                // The source is in its place already, so this needs no step.
                source
            } else {
                let up = distance.max(0) as u32;
                let down = (-distance).max(0) as u32;
                let kept = mask(bits);
                self.lanewise([joined, source], move |[joined, source]| joined | (source >> down << up & kept))
            };
        }
        joined
    }

    /// Cuts off or adds high bits of each element.
    fn resize(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        let from = value.ty.scalar();
        let to = ty.scalar();
        let mut leaves = Vec::new();
        for element in value.leaves.chunks(from.leaf_count() as usize) {
            leaves.extend(self.extract_bits(&Value { ty: from.clone(), leaves: element.to_vec() }, 0, to)?.leaves);
        }
        Ok(Value { ty: ty.clone(), leaves })
    }

    pub fn cast(&mut self, opcode: &str, value: &Value, ty: &Type) -> Result<Value> {
        let from = value.ty.scalar_bits();
        let to = ty.scalar_bits();
        let fits = opcode == "bitcast" || value.ty.with_scalar(ty.scalar().clone()) == *ty;
        ensure!(from > 0 && to > 0 && fits, "'{opcode}' cannot go between these types");
        match opcode {
            "bitcast" => self.extract_bits(value, 0, ty),
            "trunc" | "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => self.resize(value, ty),
            "sext" if to <= 64 => {
                self.elementwise(ty, [value], move |[bits]| sign_extend(bits, from) as u64 & mask(to))
            }
            "sext" => {
                // Shift the sign up to the top, and arithmetically back.
                let wide = self.resize(value, ty)?;
                let added_bits = Value::scalar(Type::Int(32), Leaf::Constant(to.saturating_sub(from).into()));
                let added_bits = self.resize(&added_bits, ty.scalar())?;
                let raised = self.integer_binary("shl", &wide, &added_bits)?;
                self.integer_binary("ashr", &raised, &added_bits)
            }
            "fptrunc" | "fpext" => {
                let from = value.ty.float()?;
                let to = ty.float()?;
                self.elementwise(ty, [value], move |[bits]| to.encode(from.decode(bits)))
            }
            // Out of range these are poison. The GPU converts to at least 32 bits, saturates there, and truncates.
            "fptosi" | "fptoui" => self.float_to_integer(value, ty, opcode == "fptosi", to.max(32)),
            "sitofp" | "uitofp" => {
                let format = ty.float()?;
                let is_signed = opcode == "sitofp";
                let from = value.ty.narrow_bits()?;
                self.elementwise(ty, [value], move |[bits]| {
                    format.encode_integer(if is_signed { sign_extend(bits, from).into() } else { bits.into() })
                })
            }
            "addrspacecast" => match (aperture(value.ty.address_space()?), aperture(ty.address_space()?)) {
                (Some(aperture), None) => self.elementwise(ty, [value], move |[offset]| aperture | offset),
                _ => self.resize(value, ty),
            },
            _ => bail!("the simulator does not have the cast '{opcode}'"),
        }
    }

    /// Rounds toward zero, clamps to the integers of `range` bits, and keeps the bits that `ty` has.
    pub fn float_to_integer(&mut self, value: &Value, ty: &Type, is_signed: bool, range: u32) -> Result<Value> {
        let format = value.ty.float()?;
        let all = mask(ty.narrow_bits()?);
        let greatest = mask(range - u32::from(is_signed));
        self.elementwise(ty, [value], move |[bits]| {
            let value = format.decode(bits);
            let clamped = if is_signed {
                (value as i64).clamp(!greatest as i64, greatest as i64) as u64
            } else {
                (value as u64).min(greatest)
            };
            clamped & all
        })
    }
}

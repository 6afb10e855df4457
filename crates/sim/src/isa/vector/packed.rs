//! Binds the instructions that work on both halves of their operands, or choose between them.

use smalti_ir::Result;

use super::destination::{Rounds, Unused};
use super::operation::{lanewise, on_floats};
use super::plain::common_name;
use super::source::Field;
use super::{Assignment, Source};
use crate::arithmetic::fused;
use crate::float::{Format, Rounding};
use crate::isa::decoder::Decoder;
use crate::isa::types::{F16, F32, Type, U16, U32};

/// The modifiers of a packed instruction. Each is a list with a bit for each source, for the low and the high result.
pub struct PackedModifiers {
    chooses_high: [Option<Vec<bool>>; 2],
    negates: [Option<Vec<bool>>; 2],
}

impl PackedModifiers {
    /// Whether the source at `position` gives its high half for the result `half`.
    pub fn is_high(&self, half: usize, position: usize) -> bool {
        bit(&self.chooses_high[half], position).unwrap_or(half == 1)
    }

    pub fn negates(&self, half: usize, position: usize) -> bool {
        bit(&self.negates[half], position).unwrap_or(false)
    }
}

fn bit(list: &Option<Vec<bool>>, position: usize) -> Option<bool> {
    list.as_ref()?.get(position).copied()
}

impl Decoder<'_> {
    pub(super) fn packed_modifiers(&mut self) -> PackedModifiers {
        PackedModifiers {
            chooses_high: ["op_sel", "op_sel_hi"].map(|name| self.take_bits(name)),
            negates: ["neg_lo", "neg_hi"].map(|name| self.take_bits(name)),
        }
    }

    /// What the source at `position` gives for the result `half`.
    pub(super) fn half_source(
        &mut self,
        modifiers: &PackedModifiers,
        half: usize,
        position: usize,
        ty: Type,
    ) -> Result<Source> {
        // An instruction that names too few sources adds to its result.
        let index = (position + 1) % self.operand_count().max(1);
        let mut source = self.source_in(index, ty, Field::part(modifiers.is_high(half, position), ty.bits()))?;
        source.negates ^= modifiers.negates(half, position);
        Ok(source)
    }

    pub(super) fn packed(&mut self, name: &str) -> Result<Option<Vec<Assignment>>> {
        let nearest = Rounds::Always(Rounding::Nearest);
        let assignments = match name {
            "pk_mov_b32" => self.move_halves(),
            "swap_b32" => self.swap(U32),
            "swap_b16" => self.swap(U16),
            "fma_mix_f32" => self.mixed(F32, Field::low(32)),
            "fma_mixlo_f16" => self.mixed(F16, Field::low(16)),
            "fma_mixhi_f16" => self.mixed(F16, Field::part(1u32, 16)),
            "cvt_pkrtz_f16_f32" | "cvt_pk_rtz_f16_f32" => {
                self.convert_pair(Format::F16, Rounds::Always(Rounding::TowardZero))
            }
            "cvt_pk_f16_f32" => self.convert_pair(Format::F16, Rounds::ByMode),
            "cvt_pk_bf16_f32" => self.convert_pair(Format::BF16, nearest),
            _ => return name.strip_prefix("pk_").map_or(Ok(None), |name| self.for_each_half(name)),
        };
        assignments.map(Some)
    }

    /// The instruction `name`, once for each half.
    fn for_each_half(&mut self, name: &str) -> Result<Option<Vec<Assignment>>> {
        let name = common_name(name);
        let Some((_, operation)) = self.operation(&name)? else { return Ok(None) };
        let modifiers = self.packed_modifiers();
        let clamps = self.flag("clamp");
        let mut assignments = Vec::new();
        for half in 0..2 {
            let types = operation.sources.iter().enumerate();
            let sources =
                types.map(|(position, &ty)| self.half_source(&modifiers, half, position, ty)).collect::<Result<_>>()?;
            let mut destination = self.destination(
                0,
                operation.result,
                Field::part(half == 1, operation.result.bits()),
                Unused::Preserved,
            )?;
            destination.clamps = clamps;
            assignments.push(Assignment { sources, compute: operation.compute.clone(), destination });
        }
        Ok(Some(assignments))
    }

    fn copy(&mut self, source: Source, index: usize, ty: Type, field: Field) -> Result<Assignment> {
        Ok(Assignment {
            sources: vec![source],
            compute: lanewise(|[a]| a),
            destination: self.destination(index, ty, field, Unused::Preserved)?,
        })
    }

    /// Each half of the result is a half of one source.
    fn move_halves(&mut self) -> Result<Vec<Assignment>> {
        let modifiers = self.packed_modifiers();
        let mut assign = |position: usize| {
            let source = self.half_source(&modifiers, 0, position, U32)?;
            self.copy(source, 0, U32, Field::part(position == 1, 32))
        };
        Ok(vec![assign(0)?, assign(1)?])
    }

    fn swap(&mut self, ty: Type) -> Result<Vec<Assignment>> {
        let mut assign = |index: usize| {
            let source = self.source(1 - index, ty)?;
            self.copy(source, index, ty, Field::low(ty.bits()))
        };
        Ok(vec![assign(0)?, assign(1)?])
    }

    fn convert_pair(&mut self, to: Format, rounds: Rounds) -> Result<Vec<Assignment>> {
        let clamps = self.flag("clamp");
        let mut assign = |half: usize| {
            let source = self.source(1 + half, F32)?;
            let mut assignment = self.copy(source, 0, Type::Float(to), Field::part(half == 1, 16))?;
            assignment.destination.rounds = rounds;
            assignment.destination.clamps = clamps;
            Ok(assignment)
        };
        (0..2).map(&mut assign).collect()
    }

    /// A fused multiplication in f32, where `op_sel_hi` says which sources are f16, and `op_sel` which half those are.
    fn mixed(&mut self, result: Type, field: Field) -> Result<Vec<Assignment>> {
        let [is_high, is_narrow] = ["op_sel", "op_sel_hi"].map(|name| self.take_bits(name));
        let mut sources = Vec::new();
        for position in 0..3 {
            sources.push(match bit(&is_narrow, position) {
                Some(true) => {
                    self.source_in(position + 1, F16, Field::part(bit(&is_high, position) == Some(true), 16))?
                }
                _ => self.source(position + 1, F32)?,
            });
        }
        let mut destination = self.destination(0, result, field, Unused::Preserved)?;
        destination.clamps = self.flag("clamp");
        Ok(vec![Assignment { sources, compute: on_floats(|operands| fused(Format::F32, operands)), destination }])
    }
}

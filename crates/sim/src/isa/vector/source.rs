//! The operands that a vector instruction reads.

use smalti_ir::Result;

use super::Dpp;
use crate::bits::mask;
use crate::float::Format;
use crate::isa::decoder::{Decoder, Uniform};
use crate::isa::syntax::OperandKind;
use crate::isa::types::Type;
use crate::isa::wave::{Mode, Wave, register};
use crate::machine::Lanes;

/// Some neighbouring bits of a register, or of a pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub fn low(bits: u32) -> Self {
        Self { shift: 0, bits }
    }

    /// The part with this `index`, where all parts have `bits` bits.
    pub fn part(index: impl Into<u32>, bits: u32) -> Self {
        Self { shift: index.into() * bits, bits }
    }

    /// What SDWA calls `BYTE_2` or `WORD_1`.
    pub fn named(name: &str) -> Self {
        match name.split_once('_').map(|(unit, index)| (unit, index.parse::<u32>().unwrap_or(0))) {
            Some(("BYTE", index)) => Self::part(index, 8),
            Some((_, index)) => Self::part(index, 16),
            None => Self::low(32),
        }
    }
}

#[derive(Clone, Copy)]
enum Origin {
    /// A vector register, or with `is_pair` two.
    Vectors {
        first: usize,
        is_pair: bool,
    },
    Uniform(Uniform),
    /// Each lane has one bit of it.
    LaneMask(Uniform),
    LaneIndex,
}

#[derive(Clone)]
pub struct Source {
    origin: Origin,
    field: Field,
    /// The top bit of the field, if it is extended by its sign.
    field_sign: u64,
    ty: Type,
    pub takes_magnitude: bool,
    pub negates: bool,
    /// Whether it is the first operand after the result, which DPP takes from other lanes.
    is_first: bool,
    dpp: Option<Box<Dpp>>,
}

impl Source {
    fn new(origin: Origin, ty: Type, field: Field) -> Self {
        Self { origin, field, field_sign: 0, ty, takes_magnitude: false, negates: false, is_first: false, dpp: None }
    }

    pub fn lane_index() -> Self {
        Self::new(Origin::LaneIndex, Type::Unsigned(32), Field::low(32))
    }

    pub fn permute_if_first(&mut self, dpp: &Dpp) {
        if self.is_first {
            self.dpp = Some(Box::new(dpp.clone()));
        }
    }

    /// Gives the number that each lane has as this operand.
    pub fn read(&self, wave: &Wave, values: &mut Lanes) {
        let lanes = &mut values[..wave.size];
        match self.origin {
            Origin::Uniform(uniform) => {
                let mut value = [uniform.get(wave)];
                self.interpret(&mut value, wave.mode);
                lanes.fill(value[0]);
            }
            Origin::LaneMask(uniform) => {
                let bits = uniform.get(wave);
                for (lane, value) in lanes.iter_mut().enumerate() {
                    *value = bits >> lane & 1;
                }
            }
            Origin::LaneIndex => {
                for (lane, value) in lanes.iter_mut().enumerate() {
                    *value = lane as u64;
                }
            }
            Origin::Vectors { first, is_pair } => {
                if is_pair {
                    for (lane, value) in lanes.iter_mut().enumerate() {
                        *value = wave.get_vectors(first, 2, lane);
                    }
                } else {
                    for (value, &word) in lanes.iter_mut().zip(&wave.vectors[first]) {
                        *value = word.into();
                    }
                }
                if let Some(dpp) = &self.dpp {
                    *values = dpp.permute(values, wave.active());
                }
                self.interpret(&mut values[..wave.size], wave.mode);
            }
        }
    }

    /// Turns the bits of registers into the numbers that an operation sees.
    #[inline]
    fn interpret(&self, values: &mut [u64], mode: Mode) {
        // Each modifier becomes a mask, so that the loop has no branch and can be vectorized.
        let top_bit = 1 << (self.ty.bits() - 1);
        let kept = mask(self.ty.bits()) & !if self.takes_magnitude { top_bit } else { 0 };
        let flipped = if self.negates { top_bit } else { 0 };
        let type_sign = if self.ty.is_signed() { top_bit } else { 0 };
        let Field { shift, bits } = self.field;
        // Extends `value` from the bit `sign` on, or leaves it if that is 0.
        let extend = |value: u64, sign: u64| (value ^ sign).wrapping_sub(sign);
        for value in &mut *values {
            let field = extend(*value >> shift & mask(bits), self.field_sign);
            *value = extend(field & kept ^ flipped, type_sign);
        }

        let Type::Float(format) = self.ty else { return };
        if mode.flushes_operands(format) {
            for value in values.iter_mut() {
                *value = format.flush(*value);
            }
        }
        // A loop of its own for the usual format is much faster.
        if format == Format::F32 {
            for value in values.iter_mut() {
                *value = Format::F32.decode(*value).to_bits();
            }
        } else {
            for value in values.iter_mut() {
                *value = format.decode(*value).to_bits();
            }
        }
    }
}

impl Decoder<'_> {
    /// Reads the operand `index` from its low bits, or from the half that it names.
    pub(super) fn source(&mut self, index: usize, ty: Type) -> Result<Source> {
        self.source_in(index, ty, Field::low(ty.bits()))
    }

    /// Reads `field` of the operand `index`.
    pub(super) fn source_in(&mut self, index: usize, ty: Type, mut field: Field) -> Result<Source> {
        let operand = self.operand(index)?;
        if let Some(half) = operand.half {
            field = Field { shift: field.shift % 16 + half.shift(), bits: field.bits.min(16) };
        }
        let origin = match operand.kind {
            _ if ty == Type::Mask => Origin::LaneMask(self.uniform(index, ty)?),
            OperandKind::Vectors { .. } => {
                let registers = self.vectors(index, (field.shift + field.bits).div_ceil(32) as usize)?;
                let first = registers.start + field.shift as usize / 32;
                field.shift %= 32;
                self.registers.reads.push(self.span_of_field(first, field.shift, field.bits));
                Origin::Vectors { first, is_pair: field.bits > 32 }
            }
            _ => Origin::Uniform(self.uniform(index, ty)?),
        };
        Ok(Source {
            field_sign: u64::from(operand.extends_sign) << (field.bits - 1),
            takes_magnitude: operand.takes_magnitude,
            negates: operand.negates,
            is_first: index == self.first_source,
            ..Source::new(origin, ty, field)
        })
    }

    /// VCC, for an instruction that reads it without naming it.
    pub(super) fn implicit_condition(&mut self) -> Source {
        let vcc = self.read_scalars(register::VCC, self.mask_registers());
        Source::new(Origin::LaneMask(vcc), Type::Mask, Field::low(1))
    }
}

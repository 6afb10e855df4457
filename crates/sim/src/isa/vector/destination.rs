//! The results that a vector instruction writes.

use smalti_ir::{Result, ensure};

use super::source::Field;
use crate::arithmetic::clamp;
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::float::{Format, Rounding};
use crate::isa::decoder::{Decoder, Uniform};
use crate::isa::syntax::OperandKind;
use crate::isa::types::Type;
use crate::isa::wave::{Mode, Vgpr, Wave, register};
use crate::lanes::lanes_of;
use crate::machine::Lanes;

/// What becomes of the bits of a register that are outside the field of a result. SDWA calls this `dst_unused`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unused {
    Preserved,
    Zeroed,
    /// Those above the field copy its sign, and those below are zeroed.
    SignExtended,
}

/// How a float is rounded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounds {
    /// It is a rounded f64 already, which is only good for rounding to nearest.
    Arithmetic,
    /// It is exact, and MODE says how it is rounded.
    ByMode,
    Always(Rounding),
}

#[derive(Clone, Copy)]
enum Target {
    Vectors {
        first: usize,
        field: Field,
        unused: Unused,
    },
    /// Up to two places that get a bit for each lane.
    LaneMasks([Uniform; 2]),
    /// Every lane has computed the same, and it is written whichever are active.
    Scalar {
        first: usize,
        field: Field,
        unused: Unused,
    },
    Scc,
}

#[derive(Clone, Copy)]
pub struct Destination {
    target: Target,
    ty: Type,
    /// An integer saturates, and a float is kept from 0 to 1.
    pub clamps: bool,
    pub rounds: Rounds,
}

const NOWHERE: Uniform = Uniform::Constant(0);

impl Destination {
    fn new(target: Target, ty: Type) -> Self {
        Self { target, ty, clamps: false, rounds: Rounds::Arithmetic }
    }

    pub fn scc() -> Self {
        Self::new(Target::Scc, Type::Mask)
    }

    /// Writes the `values` of these `lanes`.
    pub fn write(&self, wave: &mut Wave, values: &mut Lanes, lanes: u64) -> Result<()> {
        self.encode(&mut values[..wave.size], wave.mode)?;
        let all = wave.all_lanes();
        match self.target {
            Target::Vectors { first, field: Field { bits: 64, .. }, .. } => {
                update(&mut wave.vectors[first], lanes, all, |lane, _| values[lane] as u32);
                update(&mut wave.vectors[first + 1], lanes, all, |lane, _| (values[lane] >> 32) as u32);
            }
            Target::Vectors { first, field: Field { bits: 32, .. }, .. } => {
                let kept = mask(self.ty.bits());
                update(&mut wave.vectors[first], lanes, all, |lane, _| (values[lane] & kept) as u32);
            }
            Target::Vectors { first, field, unused } => {
                update(&mut wave.vectors[first], lanes, all, |lane, old| insert(old, values[lane], field, unused));
            }
            Target::LaneMasks(places) => {
                let bits = values.iter().rev().fold(0, |bits, value| bits << 1 | value & 1);
                for place in places {
                    place.set(wave, bits & lanes);
                }
            }
            Target::Scalar { first, field, unused } => {
                wave.scalars[first] = insert(wave.scalars[first], values[0], field, unused)
            }
            Target::Scc => wave.scc = values[0] != 0,
        }
        Ok(())
    }

    /// Turns the numbers of an operation into bits.
    fn encode(&self, values: &mut [u64], mode: Mode) -> Result<()> {
        let Type::Float(format) = self.ty else {
            if self.clamps && self.ty.bits() < 64 {
                let saturate = |value: u64| clamp((value as i64).into(), self.ty.bits(), self.ty.is_signed()) as u64;
                for value in values.iter_mut() {
                    *value = saturate(*value);
                }
            }
            return Ok(());
        };
        let mut change = |function: &dyn Fn(f64) -> f64| {
            for value in values.iter_mut() {
                *value = function(f64::from_bits(*value)).to_bits();
            }
        };
        if self.clamps {
            change(&|value| if value > 0.0 { value.min(1.0) } else { 0.0 });
        }
        if mode.saturates() && format.bits() <= 16 {
            let greatest = format.greatest();
            change(&|value| if value.is_finite() { value.clamp(-greatest, greatest) } else { value });
        }

        let rounding = if let Rounds::Always(rounding) = self.rounds { rounding } else { mode.rounding(format) };
        if rounding == Rounding::Nearest && format == Format::F32 {
            // A loop of its own for the usual case is much faster.
            for value in values.iter_mut() {
                *value = Format::F32.encode(f64::from_bits(*value));
            }
        } else {
            // Arithmetic on 16 bits is exact in f64.
            let is_exact = self.rounds != Rounds::Arithmetic || format.bits() <= 16;
            ensure!(
                is_exact || rounding == Rounding::Nearest,
                "the simulator rounds f32 and f64 arithmetic only to nearest"
            );
            for value in values.iter_mut() {
                *value = format.encode_rounding(f64::from_bits(*value), rounding);
            }
        }
        if mode.flushes_results(format) {
            for value in values.iter_mut() {
                *value = format.flush(*value);
            }
        }
        Ok(())
    }
}

/// Gives each of `lanes` the `new` value for its index and its old value.
#[inline]
fn update(vgpr: &mut Vgpr, lanes: u64, all: u64, new: impl Fn(usize, u32) -> u32) {
    // The upper half of the register of a wave of 32 is never read, so all 64 can be written.
    if lanes == all {
        for (lane, value) in vgpr.iter_mut().enumerate() {
            *value = new(lane, *value);
        }
    } else {
        for lane in lanes_of(lanes) {
            vgpr[lane] = new(lane, vgpr[lane]);
        }
    }
}

#[inline]
fn insert(old: u32, value: u64, Field { shift, bits }: Field, unused: Unused) -> u32 {
    let placed = ((value & mask(bits)) << shift) as u32;
    match unused {
        Unused::Preserved => old & !((mask(bits) << shift) as u32) | placed,
        Unused::Zeroed => placed,
        Unused::SignExtended => (sign_extend(value, bits) << shift) as u32,
    }
}

impl Decoder<'_> {
    /// Writes `field` of the operand `index`, or of the half that it names.
    pub(super) fn destination(
        &mut self,
        index: usize,
        ty: Type,
        mut field: Field,
        unused: Unused,
    ) -> Result<Destination> {
        let operand = self.operand(index)?;
        if let Some(half) = operand.half {
            field.shift = field.shift % 16 + half.shift();
        }
        if let OperandKind::Scalars { first, count: 1 } = operand.kind {
            self.write_scalars(first, 1);
            return Ok(Destination::new(Target::Scalar { first, field, unused }, ty));
        }
        let registers = self.vectors(index, (field.shift + field.bits).div_ceil(32) as usize)?;
        let first = registers.start + field.shift as usize / 32;
        field.shift %= 32;
        self.registers.writes.push(self.span_of_field(first, field.shift, field.bits));
        Ok(Destination::new(Target::Vectors { first, field, unused }, ty))
    }

    /// Writes a bit for each lane to the operand `index`, if there is one, and perhaps to EXEC.
    pub(super) fn mask_destination(&mut self, index: Option<usize>, sets_exec: bool) -> Result<Destination> {
        let named = index.map_or(Ok(NOWHERE), |index| self.scalar_result(index))?;
        let exec = if sets_exec { self.write_scalars(register::EXEC, self.mask_registers()) } else { NOWHERE };
        Ok(Destination::new(Target::LaneMasks([named, exec]), Type::Mask))
    }
}

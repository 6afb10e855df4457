//! Binds MFMA and WMMA. What they compute is in [`crate::matrices`].

use smalti_ir::{Result, bail, ensure};

use super::decoder::{Decoder, Run, Uniform};
use super::hazards::{Matrix, Pipe, Unit};
use super::registers::Span;
use super::syntax::OperandKind;
use super::types::{I32, Type, U32};
use super::wave::{Vgpr, Wave};
use crate::bits::mask;
use crate::float::Format;
use crate::matrices::{Broadcast, Element, Factor, MIXED_FORMATS, Mma, Name, Operand};
use crate::timing::Work;

/// Elements that lie one after another in the registers of each lane.
#[derive(Clone, Copy)]
struct Packed {
    first: usize,
    element: Element,
    count: usize,
    /// The bit at which the first element starts, and the bits from one to the next.
    start: u32,
    stride: u32,
}

/// A value that may be the same in all lanes.
#[derive(Clone, Copy)]
enum VectorsOrUniform<T> {
    Vectors(T),
    Uniform(Uniform),
}

/// The operand and the byte of it that hold the exponents of a factor's scales.
#[derive(Clone, Copy)]
struct Scale {
    operand: VectorsOrUniform<usize>,
    byte: u32,
}

struct Multiplication {
    mma: Mma,
    factors: [Packed; 2],
    scales: [Option<Scale>; 2],
    addend: VectorsOrUniform<Packed>,
    result: Packed,
    clamps: bool,
}

impl Packed {
    fn new(first: usize, element: Element, count: usize) -> Self {
        Self { first, element, count, start: 0, stride: element.bits() }
    }

    fn registers(self) -> usize {
        (self.count * self.stride as usize).div_ceil(32)
    }

    /// The register and the bit at which an element starts.
    fn position(self, index: usize) -> (usize, u32) {
        let bit = self.start as usize + index * self.stride as usize;
        (self.first + bit / 32, bit as u32 % 32)
    }

    /// The first element of every lane, then the second, and so on.
    fn read(self, wave: &Wave) -> Vec<f64> {
        // Loops of their own for the usual formats are much faster.
        match self.element {
            Element::Float(Format::F32) => self.read_with(wave, |bits| Format::F32.decode(bits)),
            Element::Float(Format::F16) => self.read_with(wave, |bits| Format::F16.decode(bits)),
            Element::Float(Format::BF16) => self.read_with(wave, |bits| Format::BF16.decode(bits)),
            element if element.bits() <= 8 => {
                let table: Vec<f64> = (0..=mask(element.bits())).map(|bits| element.decode(bits)).collect();
                self.read_with(wave, |bits| table[bits as usize])
            }
            element => self.read_with(wave, |bits| element.decode(bits)),
        }
    }

    #[inline]
    fn read_with(self, wave: &Wave, decode: impl Fn(u64) -> f64) -> Vec<f64> {
        let bits = self.element.bits();
        let mut values = Vec::with_capacity(self.count * wave.size);
        for index in 0..self.count {
            let (register, shift) = self.position(index);
            let low: &Vgpr = &wave.vectors[register];
            // An f64 takes two registers, and an element of six bits may straddle them.
            let high: &Vgpr = &wave.vectors[register + usize::from(shift + bits > 32)];
            let pairs = low[..wave.size].iter().zip(high).map(|(&low, &high)| u64::from(high) << 32 | u64::from(low));
            values.extend(pairs.map(|pair| decode(pair >> shift & mask(bits))));
        }
        values
    }

    fn write(self, wave: &mut Wave, values: &[f64], clamps: bool) {
        let bits = self.element.bits();
        for (index, values) in values.chunks_exact(wave.size).enumerate() {
            let (register, shift) = self.position(index);
            if self.element == Element::Float(Format::F32) {
                for (word, &value) in wave.vectors[register].iter_mut().zip(values) {
                    *word = (value as f32).to_bits();
                }
                continue;
            }
            let kept = !((mask(bits) << shift) as u32);
            for (word, &value) in wave.vectors[register].iter_mut().zip(values) {
                *word = *word & kept | (self.element.encode(value, clamps) << shift) as u32;
            }
            if bits == 64 {
                for (word, value) in wave.vectors[register + 1].iter_mut().zip(values) {
                    *word = (value.to_bits() >> 32) as u32;
                }
            }
        }
    }
}

impl Multiplication {
    fn run(&self, wave: &mut Wave) -> Result<()> {
        let values = self.factors.map(|factor| factor.read(wave));
        let exponents = |Scale { operand, byte }| match operand {
            VectorsOrUniform::Vectors(register) => wave.vectors[register].map(|word| (word >> (8 * byte)) as u8),
            VectorsOrUniform::Uniform(uniform) => [(uniform.get(wave) >> (8 * byte)) as u8; 64],
        };
        let operands =
            [0, 1].map(|which| Operand { values: &values[which], scales: self.scales[which].map(exponents) });
        let mut sums = match self.addend {
            VectorsOrUniform::Vectors(addend) => addend.read(wave),
            VectorsOrUniform::Uniform(uniform) => {
                let element = self.result.element;
                vec![element.decode(uniform.get(wave) & mask(element.bits())); self.result.count * wave.size]
            }
        };
        // MFMA pays no heed to EXEC.
        let lanes = if self.mma.arch.is_rdna() { wave.active() } else { wave.all_lanes() };
        self.mma.accumulate(operands, &mut sums, lanes, wave.status.index)?;
        self.result.write(wave, &sums, self.clamps);
        Ok(())
    }
}

impl Decoder<'_> {
    pub(super) fn matrix(&mut self, name: &str) -> Result<Option<Run>> {
        let is_scaled = name.starts_with("mfma_scale_");
        let dotted = name.split('_').skip(1 + usize::from(is_scaled)).collect::<Vec<_>>().join(".");
        let Some(name) = Name::parse(&dotted) else { return Ok(None) };
        let Some(mma) = self.mma(&name)? else { return Ok(None) };

        let mut factors = [0, 1].map(|which| Packed::new(0, mma.factors[which].element, mma.factors[which].count));
        for (which, factor) in factors.iter_mut().enumerate() {
            factor.first = self.read_vectors(1 + which, factor.registers())?.start;
        }
        let scales = if is_scaled { self.scales()?.map(Some) } else { [None; 2] };

        let mut result = Packed::new(0, mma.sum, mma.sum_count());
        if self.arch.is_gfx11() && mma.sum.bits() == 16 {
            // Each sum takes one half of a register, and the other half is kept.
            result.stride = 32;
            result.start = 16 * u32::from(self.take_bits("op_sel").is_some_and(|bits| bits.get(2) == Some(&true)));
        }
        result.first = self.write_vectors(0, result.registers())?.start;
        let span = |packed: Packed| Span::of_vectors(packed.first, packed.registers());
        let (addend, addend_span) = if let OperandKind::Vectors { .. } = self.operand(3)?.kind {
            let addend = Packed { first: self.read_vectors(3, result.registers())?.start, ..result };
            (VectorsOrUniform::Vectors(addend), span(addend))
        } else {
            let ty = if let Element::Float(format) = mma.sum { Type::Float(format) } else { I32 };
            (VectorsOrUniform::Uniform(self.uniform(3, ty)?), Span::default())
        };

        let (pipe, passes) = timing(&mma);
        self.unit = Unit::Matrix(Matrix { pipe, passes, addend: addend_span, result: span(result) });
        self.work = Some(if self.arch.is_rdna() {
            Work::of_wmma(self.arch, mma.factors[0].element.bits())
        } else {
            Work::of_mfma(passes, pipe == Pipe::Xdl)
        });
        let multiplication = Multiplication { mma, factors, scales, addend, result, clamps: self.flag("clamp") };
        Ok(Some(Box::new(move |wave, _, _| multiplication.run(wave))))
    }

    fn mma(&mut self, name: &Name<'_>) -> Result<Option<Mma>> {
        let &Name { size, depth, types, .. } = name;
        let arch = self.arch;
        let Some(sum) = Element::named(arch, name.sum) else { return Ok(None) };
        let elements = types.map(|name| Element::named(arch, name));
        if arch.is_rdna() {
            let [Some(a), Some(b)] = elements else { return Ok(None) };
            let count = if arch.is_gfx11() { depth } else { depth / 2 };
            let factors = self.wmma_signs([a, b]).map(|element| Factor::new(element, count));
            return Ok(Some(Mma { arch, size, depth, blocks: 1, factors, broadcast: Broadcast::default(), sum }));
        }

        let mut modifier = |name: &str| self.take_number(name).map(|value| value.unwrap_or(0) as usize);
        let mut broadcast = Broadcast { cbsz: modifier("cbsz")?, abid: modifier("abid")?, blgp: modifier("blgp")? };
        // Not every name gives the number of blocks, but the size of the result does.
        let sum_count = self.vectors(0, 1)?.len() * 32 / sum.bits() as usize;
        let blocks = sum_count * 64 / (size * size);
        let factors = match elements {
            [Some(a), Some(b)] => [a, b].map(|element| Factor::new(element, depth * size * blocks / 64)),
            // Here two of the modifiers give the formats.
            _ if types[0] == "f8f6f4" => {
                let Broadcast { cbsz, blgp, .. } = std::mem::take(&mut broadcast);
                let (Some(&a), Some(&b)) = (MIXED_FORMATS.get(cbsz), MIXED_FORMATS.get(blgp)) else {
                    bail!("there is no such format of an operand")
                };
                [a, b].map(Factor::mixed)
            }
            _ => return Ok(None),
        };
        ensure!(blocks > 0, "the operands do not fit this instruction");
        let mma = Mma { arch, size, depth, blocks, factors, broadcast, sum };
        mma.check()?;
        Ok(Some(mma))
    }

    /// For integers, `neg_lo` says which factors are signed.
    fn wmma_signs(&mut self, elements: [Element; 2]) -> [Element; 2] {
        let Element::Signed(bits) = elements[0] else { return elements };
        let signs = self.take_bits("neg_lo").unwrap_or_default();
        [0, 1]
            .map(|which| if signs.get(which) == Some(&true) { Element::Signed(bits) } else { Element::Unsigned(bits) })
    }

    /// Reads the scale of A or B. `op_sel` has the low bit of the number of its byte, and `op_sel_hi` the high one.
    fn scale(&mut self, which: usize, op_sel: &[bool], op_sel_hi: &[bool]) -> Result<Scale> {
        let bit = |list: &[bool]| u32::from(list.get(which) == Some(&true));
        let operand = match self.operand(4 + which)?.kind {
            OperandKind::Vectors { .. } => VectorsOrUniform::Vectors(self.read_vectors(4 + which, 1)?.start),
            _ => VectorsOrUniform::Uniform(self.uniform(4 + which, U32)?),
        };
        Ok(Scale { operand, byte: bit(op_sel) + 2 * bit(op_sel_hi) })
    }

    fn scales(&mut self) -> Result<[Scale; 2]> {
        let op_sel = self.take_bits("op_sel").unwrap_or_default();
        let op_sel_hi = self.take_bits("op_sel_hi").unwrap_or(vec![true; 2]);
        Ok([self.scale(0, &op_sel, &op_sel_hi)?, self.scale(1, &op_sel, &op_sel_hi)?])
    }
}

/// The pipe that runs an MFMA, and its passes there.
fn timing(mma: &Mma) -> (Pipe, u8) {
    let is_first_generation = mma.arch.is_cdna1_or_2();
    let is_f32 = mma.factors[0].element == Element::Float(Format::F32);
    let pipe = match mma.sum.bits() {
        64 => Pipe::Dgemm,
        _ if is_f32 && !is_first_generation => Pipe::Sgemm,
        _ => Pipe::Xdl,
    };
    let has_wide_bytes = mma.factors.iter().any(|factor| factor.count == 32 && factor.element.bits() == 8);
    let is_slow = is_first_generation || pipe != Pipe::Xdl || mma.blocks > 1 || has_wide_bytes;
    let passes = match (mma.size, is_slow) {
        (4, _) => 2,
        (size, false) => size / 4,
        (size, true) => size / 2,
    };
    (pipe, passes as u8)
}

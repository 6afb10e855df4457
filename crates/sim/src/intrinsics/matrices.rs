//! The matrix instructions: MFMA on CDNA and WMMA on RDNA.
//!
//! Each multiplies blocks of square results. A is `size` by `depth` and B is its mirror image, so one rule says which
//! lane holds an element of either. Sums are made in f64 and rounded once.

use smalti_ir::{Result, bail, ensure, error};

use super::Call;
use crate::arch::Arch;
use crate::decode::{Decoder, Value};
use crate::float::{Format, mask, power_of_two, signed};
use crate::machine::{Register, Wave};
use crate::text::Type;

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Float(Format),
    /// An f32 of which only ten bits of the fraction count.
    Tf32,
    Signed(u32),
    Unsigned(u32),
}

/// A or B.
struct Factor {
    element: Element,
    /// A register for each element that a lane holds.
    registers: Vec<Register>,
    /// How many neighbours along K a lane holds before the next lanes get their turn.
    run: usize,
    /// The register and the byte in it that hold the exponent by which each 32 along K are scaled.
    scale: Option<(Register, u64)>,
}

/// Which lanes and registers hold the rows of the result.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    /// A lane holds runs of this many rows, and the next lanes the next run.
    InRuns(usize),
    /// As `InRuns(1)`, and both halves of the wave hold all of A and B.
    Gfx11,
}

struct Product {
    size: usize,
    depth: usize,
    blocks: usize,
    factors: [Factor; 2],
    rows: Rows,
    /// MFMA's modifiers `cbsz`, `abid` and `blgp`, which make blocks share A and lanes share B.
    sharing: [usize; 3],
    sum: Element,
    clamps: bool,
    addends: Vec<Register>,
    results: Vec<Register>,
}

impl Element {
    fn bits(self) -> u32 {
        match self {
            Self::Float(format) => format.bits(),
            Self::Tf32 => 32,
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
        }
    }

    #[inline]
    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Float(format) => format.decode(bits),
            Self::Tf32 => Format::F32.decode(bits & !mask(13)),
            Self::Signed(width) => signed(bits, width) as f64,
            Self::Unsigned(_) => bits as f64,
        }
    }

    #[inline]
    fn encode(self, value: f64, clamps: bool) -> u64 {
        match self {
            Self::Float(format) => format.encode(value),
            _ if clamps => u64::from(value as i32 as u32),
            _ => value as i64 as u64 & mask(32),
        }
    }
}

/// The lane whose B the pattern `blgp` makes `lane` use.
fn shared_lane(pattern: usize, lane: usize) -> usize {
    match pattern {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (pattern % 4),
    }
}

impl Product {
    /// One block of A or B, by K and then by its row or column.
    fn gather(&self, wave: &Wave, which: usize, block: usize) -> Vec<f64> {
        let (factor, [group_bits, chosen, pattern]) = (&self.factors[which], self.sharing);
        let block = if which == 0 { (block >> group_bits << group_bits) + chosen } else { block };
        let turns = self.depth / factor.registers.len();
        let mut values = Vec::with_capacity(self.depth * self.size);
        for k in 0..self.depth {
            let (run, within) = (k / factor.run, k % factor.run);
            let (row, first) = (
                wave.row(factor.registers[run / turns * factor.run + within]),
                self.size * (block + self.blocks * (run % turns)),
            );
            let lane = |index: usize| if which == 1 { shared_lane(pattern, first + index) } else { first + index };
            values.extend((0..self.size).map(|index| factor.element.decode(row[lane(index)])));
            if let Some((register, byte)) = factor.scale {
                let exponents =
                    wave.row(register)[self.size * (k / 32)..].iter().map(|word| (word >> (8 * byte) & 0xFF) as i32);
                for (value, exponent) in values[k * self.size..].iter_mut().zip(exponents) {
                    *value *= if exponent == 0xFF { f64::NAN } else { power_of_two(exponent - 127) };
                }
            }
        }
        values
    }

    /// The index of the register that holds a row of the result, and the lane of its first column.
    fn place(&self, wave: &Wave, block: usize, row: usize) -> (usize, usize) {
        let run = if let Rows::InRuns(run) = self.rows { run } else { 1 };
        let (runs_before, turns) = ((block * self.size + row) / run, wave.size / self.size);
        (runs_before / turns * run + row % run, runs_before % turns * self.size)
    }

    fn run(&self, wave: &mut Wave) -> Result<()> {
        ensure!(wave.active == mask(wave.size as u32), "a matrix instruction needs all lanes of wave {}", wave.index);
        let mut inputs = self.factors.iter().flat_map(|factor| &factor.registers).map(|&register| wave.row(register));
        ensure!(
            self.rows != Rows::Gfx11 || inputs.all(|row| row[..16] == row[16..]),
            "WMMA on gfx1100 needs the same A and B in both halves of wave {}",
            wave.index
        );
        for block in 0..self.blocks {
            let (a, b) = (self.gather(wave, 0, block), self.gather(wave, 1, block));
            for row in 0..self.size {
                let ((register, first), sums) = (self.place(wave, block, row), &mut [0.0; 32][..self.size]);
                sums.iter_mut()
                    .zip(&wave.row(self.addends[register])[first..])
                    .for_each(|(sum, &bits)| *sum = self.sum.decode(bits));
                for (a, b) in a.chunks_exact(self.size).zip(b.chunks_exact(self.size)) {
                    if self.sum.bits() == 64 {
                        sums.iter_mut().zip(b).for_each(|(sum, b)| *sum = a[row].mul_add(*b, *sum));
                    } else {
                        sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a[row] * b);
                    }
                }
                (first..)
                    .zip(sums)
                    .for_each(|(lane, sum)| wave.set(self.results[register], lane, self.sum.encode(*sum, self.clamps)));
            }
        }
        Ok(())
    }
}

/// The type of the sum, the size, the depth, and the types of A and B, in a name such as `f32.32x32x8bf16.1k`.
fn parse_name(name: &str) -> Option<(&str, usize, usize, [&str; 2])> {
    let (sum, rest) = name.split_once('.')?;
    let (size, rest) = rest.split_once('x')?;
    let rest = rest.strip_prefix(size)?.strip_prefix('x')?;
    let (depth, types) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let mut types = types.trim_start_matches('.').split('.');
    let a = types.next()?;
    let (size, depth) = (
        size.parse().ok().filter(|size| matches!(size, 4 | 16 | 32))?,
        depth.parse().ok().filter(|depth| (1..=128).contains(depth))?,
    );
    Some((sum, size, depth, [a, types.next().filter(|b| matches!(*b, "fp8" | "bf8")).unwrap_or(a)]))
}

impl Decoder<'_> {
    pub(super) fn matrix_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let (arch, prefixes) = (self.arch(), ["amdgcn.mfma.scale.", "amdgcn.mfma.", "amdgcn.wmma."]);
        let Some(name) = prefixes.iter().find_map(|prefix| call.name.strip_prefix(prefix)) else { return Ok(None) };
        let Some((sum, size, depth, types)) = parse_name(name) else { return Ok(None) };
        call.require(arch, arch.is_rdna() == call.name.starts_with("amdgcn.wmma"))?;
        let sum = self.element(call, sum)?;
        if arch.is_rdna() {
            self.wmma(call, sum, (size, depth), types)
        } else {
            self.mfma(call, sum, (size, depth), types)
        }
        .map(Some)
    }

    fn element(&self, call: &Call<'_>, name: &str) -> Result<Element> {
        let element = match name {
            "i32" => Some(Element::Signed(32)),
            "i8" | "iu8" => Some(Element::Signed(8)),
            "iu4" => Some(Element::Signed(4)),
            "xf32" if self.arch() == Arch::Gfx942 => Some(Element::Tf32),
            _ => self.arch().float_named(name).map(Element::Float),
        };
        element.ok_or_else(|| error!("{} does not have llvm.{}", self.arch().name(), call.name))
    }

    /// The registers of the first `count` elements of `bits` bits in `value`.
    fn unpack(&mut self, value: &Value, bits: u32, count: usize) -> Result<Vec<Register>> {
        ensure!(
            count > 0 && value.ty.stored_size() * 8 >= u64::from(bits) * count as u64,
            "an operand is too small for this instruction"
        );
        let elements = self.bits_of(value, 0, &Type::Vector(count as u32, Type::Int(bits).into()))?;
        Ok(self.registers(&elements.rows))
    }

    fn factor(&mut self, value: &Value, element: Element, count: usize) -> Result<Factor> {
        Ok(Factor { element, registers: self.unpack(value, element.bits(), count)?, run: count, scale: None })
    }

    fn mfma(
        &mut self,
        call: &Call<'_>,
        sum: Element,
        (size, depth): (usize, usize),
        types: [&str; 2],
    ) -> Result<Value> {
        let ([a, b, addend], arch) = (call.values()?, self.arch());
        let blocks = addend.rows.len() * 64 / (size * size);
        let count = depth * size * blocks / 64;
        let is_whole = blocks.is_power_of_two() && depth.is_power_of_two() && (1..=depth).contains(&count);
        ensure!(is_whole && addend.rows.len() * 64 == blocks * size * size, "the operands do not fit this instruction");
        let (factors, sharing) = if types[0] == "f8f6f4" {
            call.require(arch, arch == Arch::Gfx950 && count == 32 && blocks == 1)?;
            ([self.scaled_factor(call, 0)?, self.scaled_factor(call, 1)?], [0; 3])
        } else {
            let (first, second) = (self.element(call, types[0])?, self.element(call, types[1])?);
            let bits = first.bits() as usize * count;
            let is_old_int = first == Element::Signed(8) && blocks == 1 && bits == 32;
            let is_new_int = first == Element::Signed(8) && bits > 32;
            call.require(
                arch,
                (bits <= 64 || arch == Arch::Gfx950) && !if arch == Arch::Gfx90a { is_new_int } else { is_old_int },
            )?;
            (
                [self.factor(a, first, count)?, self.factor(b, second, count)?],
                [call.constant(3)?, call.constant(4)?, call.constant(5)?],
            )
        };
        let sharing = sharing.map(|modifier| modifier as usize);
        ensure!(
            sharing[0] <= blocks.ilog2() as usize && sharing[1] < 1 << sharing[0] && sharing[2] < 8,
            "these modifiers do not fit this instruction"
        );
        let is_double = sum.bits() == 64;
        ensure!(
            !is_double || (size == 16 && sharing == [0; 3]),
            "of the MFMAs on f64, the simulator has only the plain 16x16x4"
        );
        ensure!(is_double || addend.rows.len() % 4 == 0, "the operands do not fit this instruction");
        let (rows, addends) = (Rows::InRuns(if is_double { 1 } else { 4 }), self.registers(&addend.rows));
        let (result, results) = self.fresh_value(&addend.ty)?;
        let product = Product { size, depth, blocks, factors, rows, sharing, sum, clamps: false, addends, results };
        self.step(move |wave, _| product.run(wave));
        Ok(result)
    }

    fn scaled_factor(&mut self, call: &Call<'_>, which: usize) -> Result<Factor> {
        let formats = [Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2, Format::E2M1];
        let Some(&format) = formats.get(call.constant(3 + which)? as usize) else {
            bail!("there is no such format of an operand")
        };
        let factor = self.factor(call.argument(which)?, Element::Float(format), 32)?;
        // LLVM takes two scales that are the constant 0 for none.
        let is_scaled = [6, 8].iter().any(|&index| call.constant(index) != Ok(0));
        let scale = (self.register(call.argument(6 + 2 * which)?.row()?), call.constant(5 + 2 * which)? % 4);
        Ok(Factor { run: if format.bits() == 8 { 16 } else { 32 }, scale: is_scaled.then_some(scale), ..factor })
    }

    fn wmma(
        &mut self,
        call: &Call<'_>,
        sum: Element,
        (size, depth): (usize, usize),
        types: [&str; 2],
    ) -> Result<Value> {
        let (arch, is_integer) = (self.arch(), sum == Element::Signed(32));
        let is_gfx11 = arch == Arch::Gfx1100;
        let (count, mut factors) = (if is_gfx11 { depth } else { depth / 2 }, Vec::new());
        for (which, name) in types.into_iter().enumerate() {
            // An operand of integers comes after whether they are signed.
            let (value, element) =
                (call.argument(if is_integer { 2 * which + 1 } else { which })?, self.element(call, name)?);
            let element =
                if is_integer && call.constant(2 * which)? == 0 { Element::Unsigned(element.bits()) } else { element };
            call.require(
                arch,
                size == 16 && depth % 16 == 0 && value.ty.stored_size() * 8 == u64::from(element.bits()) * count as u64,
            )?;
            factors.push(self.factor(value, element, count)?);
        }
        let addend = call.argument(if is_integer { 4 } else { 2 })?;
        // On gfx1100 a sum of 16 bits takes one half of each register, and the other half is kept.
        let (step, half) = if is_gfx11 && sum.bits() == 16 { (2, call.constant(3)? as usize % 2) } else { (1, 0) };
        call.require(arch, addend.rows.len() == 8 * step)?;
        let (mut result, addends) =
            (addend.clone(), self.registers(&addend.rows).into_iter().skip(half).step_by(step).collect());
        let results: Vec<Register> = (0..8).map(|_| self.fresh()).collect();
        result
            .rows
            .iter_mut()
            .skip(half)
            .step_by(step)
            .zip(&results)
            .for_each(|(row, &register)| *row = crate::decode::Row::Register(register));
        let (rows, clamps) =
            (if is_gfx11 { Rows::Gfx11 } else { Rows::InRuns(8) }, is_integer && call.constant(5)? != 0);
        let Ok(factors) = factors.try_into() else { bail!("expected two factors") };
        let product = Product { size, depth, blocks: 1, factors, rows, sharing: [0; 3], sum, clamps, addends, results };
        self.step(move |wave, _| product.run(wave));
        Ok(result)
    }
}

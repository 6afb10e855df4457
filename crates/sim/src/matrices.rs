//! The matrix instructions: MFMA on CDNA and WMMA on RDNA.
//!
//! Each multiplies blocks of square results. A is `size` by `depth` and B is its mirror image, so one rule says which
//! lane holds an element of either. Sums are made in f64 and rounded once.
//!
//! Operands come here as numbers: the first element of every lane, then the second, and so on.

use smalti_ir::{Result, ensure};

use crate::arch::Arch;
use crate::float::{Format, mask, power_of_two, signed};

/// The formats of A and B in the instructions for `f8f6f4`, by their numbers.
pub const MIXED_FORMATS: [Format; 5] = [Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2, Format::E2M1];

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Float(Format),
    /// An f32 of which only ten bits of the fraction count.
    Tf32,
    Signed(u32),
    Unsigned(u32),
}

impl Element {
    /// The type that a part of an instruction's name means.
    pub fn named(arch: Arch, name: &str) -> Option<Self> {
        match name {
            "i32" => Some(Self::Signed(32)),
            "i8" | "iu8" => Some(Self::Signed(8)),
            "iu4" => Some(Self::Signed(4)),
            "xf32" if arch == Arch::Gfx942 => Some(Self::Tf32),
            _ => arch.float_named(name).map(Self::Float),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Float(format) => format.bits(),
            Self::Tf32 => 32,
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Float(format) => format.decode(bits),
            Self::Tf32 => Format::F32.decode(bits & !mask(13)),
            Self::Signed(width) => signed(bits, width) as f64,
            Self::Unsigned(_) => bits as f64,
        }
    }

    #[inline]
    pub fn encode(self, value: f64, clamps: bool) -> u64 {
        match self {
            Self::Float(format) => format.encode(value),
            _ if clamps => u64::from(value as i32 as u32),
            _ => value as i64 as u64 & mask(32),
        }
    }
}

/// The parts of a name such as `f32.32x32x8bf16.1k`.
pub struct Name<'a> {
    pub sum: &'a str,
    pub size: usize,
    pub depth: usize,
    /// The types of A and B.
    pub types: [&'a str; 2],
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (sum, rest) = name.split_once('.')?;
        let (size, rest) = rest.split_once('x')?;
        let rest = rest.strip_prefix(size)?.strip_prefix('x')?;
        let (depth, types) = rest.split_at(rest.find(|next: char| !next.is_ascii_digit())?);
        // The names in machine code may have the number of blocks, as in `4x4x4.16b.f16`.
        let mut types = types.split('.').filter(|part| part.starts_with(char::is_alphabetic));
        let a = types.next()?;
        Some(Self {
            sum,
            size: size.parse().ok().filter(|size| matches!(size, 4 | 16 | 32))?,
            depth: depth.parse().ok().filter(|depth| (1..=128).contains(depth))?,
            types: [a, types.next().filter(|b| matches!(*b, "fp8" | "bf8")).unwrap_or(a)],
        })
    }
}

/// A or B.
#[derive(Clone, Copy)]
pub struct Factor {
    pub element: Element,
    /// How many elements a lane holds.
    pub count: usize,
    /// How many neighbours along K a lane holds before the next lanes get their turn.
    run: usize,
}

impl Factor {
    pub fn new(element: Element, count: usize) -> Self {
        Self { element, count, run: count }
    }

    /// One of an instruction for `f8f6f4`.
    pub fn mixed(format: Format) -> Self {
        Self { element: Element::Float(format), count: 32, run: if format.bits() == 8 { 16 } else { 32 } }
    }
}

/// The numbers of A or B.
pub struct Operand<'a> {
    pub values: &'a [f64],
    /// For each lane, the exponent by which its 32 along K are scaled.
    pub scales: Option<[u8; 64]>,
}

pub struct Product {
    pub arch: Arch,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub factors: [Factor; 2],
    /// MFMA's modifiers `cbsz`, `abid` and `blgp`, which make blocks share A and lanes share B.
    pub sharing: [usize; 3],
    pub sum: Element,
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
    /// Fails for an MFMA that does not exist, or that the simulator lacks.
    pub fn check(&self) -> Result<()> {
        let [group_bits, chosen, pattern] = self.sharing;
        let is_whole = self.blocks.is_power_of_two() && self.depth.is_power_of_two();
        let fits = |factor: &Factor| (1..=self.depth).contains(&factor.count);
        ensure!(is_whole && self.factors.iter().all(fits), "the operands do not fit this instruction");
        let can_share = group_bits <= self.blocks.ilog2() as usize && chosen < 1 << group_bits && pattern < 8;
        ensure!(can_share, "these modifiers do not fit this instruction");
        let is_plain = self.size == 16 && self.sharing == [0; 3];
        ensure!(self.sum.bits() < 64 || is_plain, "of the MFMAs on f64, the simulator has only the plain 16x16x4");
        ensure!(self.sum_count().is_multiple_of(self.rows_in_run()), "the operands do not fit this instruction");
        Ok(())
    }

    /// How many elements of the result a lane holds.
    pub fn sum_count(&self) -> usize {
        self.blocks * self.size * self.size / self.arch.wave_size()
    }

    /// A lane holds runs of this many rows of the result, and the next lanes the next run.
    fn rows_in_run(&self) -> usize {
        match self.arch {
            arch if arch.is_gfx11() => 1,
            arch if arch.is_gfx12() => 8,
            _ if self.sum.bits() == 64 => 1,
            _ => 4,
        }
    }

    /// One block of A or B, by K and then by its row or column.
    fn gather(&self, operand: &Operand<'_>, which: usize, block: usize) -> Vec<f64> {
        let factor = self.factors[which];
        let [group_bits, chosen, pattern] = self.sharing;
        let block = if which == 0 { (block >> group_bits << group_bits) + chosen } else { block };
        let turns = self.depth / factor.count;
        let mut values = Vec::with_capacity(self.depth * self.size);
        for k in 0..self.depth {
            let run = k / factor.run;
            let lanes = &operand.values[(run / turns * factor.run + k % factor.run) * self.arch.wave_size()..];
            let first = self.size * (block + self.blocks * (run % turns));
            match (which, pattern) {
                (0, _) | (_, 0) => values.extend_from_slice(&lanes[first..first + self.size]),
                _ => values.extend((first..first + self.size).map(|lane| lanes[shared_lane(pattern, lane)])),
            }
            if let Some(scales) = &operand.scales {
                for (value, &exponent) in values[k * self.size..].iter_mut().zip(&scales[self.size * (k / 32)..]) {
                    *value *= if exponent == 0xFF { f64::NAN } else { power_of_two(i32::from(exponent) - 127) };
                }
            }
        }
        values
    }

    /// Where a row of the result starts among the sums.
    fn place(&self, block: usize, row: usize) -> usize {
        let run = self.rows_in_run();
        let runs_before = (block * self.size + row) / run;
        let turns = self.arch.wave_size() / self.size;
        (runs_before / turns * run + row % run) * self.arch.wave_size() + runs_before % turns * self.size
    }

    /// Adds the product of `operands` to `sums`. `active` are the lanes of the wave numbered `wave` that take part.
    pub fn accumulate(&self, operands: [Operand<'_>; 2], sums: &mut [f64], active: u64, wave: usize) -> Result<()> {
        ensure!(active == mask(self.arch.wave_size() as u32), "a matrix instruction needs all lanes of wave {wave}");
        if self.arch.is_gfx11() {
            let mut rows = operands.iter().flat_map(|operand| operand.values.chunks_exact(32));
            let has_equal_halves =
                |row: &[f64]| row[..16].iter().zip(&row[16..]).all(|(low, high)| low.to_bits() == high.to_bits());
            ensure!(rows.all(has_equal_halves), "WMMA on gfx1100 needs the same A and B in both halves of wave {wave}");
        }
        for block in 0..self.blocks {
            let [a, b] = [0, 1].map(|which| self.gather(&operands[which], which, block));
            for row in 0..self.size {
                let sums = &mut sums[self.place(block, row)..][..self.size];
                match (self.sum.bits(), self.size) {
                    (64, _) => add_columns::<16>(&a, &b, [row, self.size], sums, f64::mul_add),
                    (_, 4) => add_columns::<4>(&a, &b, [row, self.size], sums, |a, b, sum| sum + a * b),
                    _ => {
                        for (part, sums) in sums.chunks_exact_mut(16).enumerate() {
                            add_columns::<16>(&a, &b[16 * part..], [row, self.size], sums, |a, b, sum| sum + a * b);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// Adds to the first `WIDTH` columns of a row, which is few enough to stay in the processor's registers.
#[inline]
fn add_columns<const WIDTH: usize>(
    a: &[f64],
    b: &[f64],
    [row, size]: [usize; 2],
    sums: &mut [f64],
    add: impl Fn(f64, f64, f64) -> f64,
) {
    let mut totals = [0.0; WIDTH];
    totals.copy_from_slice(sums);
    for (a, b) in a.chunks_exact(size).zip(b.chunks(size)) {
        for (total, &b) in totals.iter_mut().zip(&b[..WIDTH]) {
            *total = add(a[row], b, *total);
        }
    }
    sums.copy_from_slice(&totals);
}

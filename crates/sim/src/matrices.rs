//! The matrix instructions: MFMA on CDNA and WMMA on RDNA.
//!
//! One instruction computes `D = A * B + C` for each of several independent *blocks*. A is M by K and B is K by N,
//! where M = N is the `size` and K the `depth`. Sums are made in f64 and rounded once.
//!
//! # Layouts
//!
//! A matrix is spread over the lanes of the wave. It comes here as numbers in *register order*: the first element of
//! every lane, then the second, and so on. So element `e` of lane `l` has the index `e * wave_size + l`.
//!
//! The lanes form *groups* of `size`. Within a group, the number of a lane is the row of A, or the column of B, C and
//! D. The other index is cut into *chunks*, which are dealt to the groups in turn. A lane holds a chunk in neighbouring
//! elements. For `v_mfma_f32_32x32x8_f16` there are two groups, and all chunks have four elements:
//!
//! | | Lanes 0 to 31 | Lanes 32 to 63 |
//! |---|---|---|
//! | K, in A and B | 0-3 | 4-7 |
//! | Rows of C and D | 0-3, 8-11, 16-19, 24-27 | 4-7, 12-15, 20-23, 28-31 |
//!
//! Each element of the registers thus stands for exactly one element of a matrix. The one exception is RDNA 3, where
//! each group has all of A and B, and the two groups must agree.

use smalti_ir::{Result, ensure};

use crate::arch::Arch;
use crate::arithmetic::e8m0_scale;
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::float::Format;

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
            Self::Signed(width) => sign_extend(bits, width) as f64,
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
    /// The length of a chunk along K.
    chunk: usize,
}

impl Factor {
    pub fn new(element: Element, count: usize) -> Self {
        Self { element, count, chunk: count }
    }

    /// One of an instruction for `f8f6f4`.
    pub fn mixed(format: Format) -> Self {
        Self { element: Element::Float(format), count: 32, chunk: if format.bits() == 8 { 16 } else { 32 } }
    }
}

/// The numbers of A or B.
pub struct Operand<'a> {
    pub values: &'a [f64],
    /// For each lane, the exponent by which its 32 along K are scaled.
    pub scales: Option<[u8; 64]>,
}

/// A matrix multiply-accumulate instruction, without its registers.
pub struct Mma {
    pub arch: Arch,
    /// M and N.
    pub size: usize,
    /// K.
    pub depth: usize,
    pub blocks: usize,
    /// A and B.
    pub factors: [Factor; 2],
    pub broadcast: Broadcast,
    /// The type of C and D.
    pub sum: Element,
}

/// The modifiers of an MFMA that make blocks share A, and lanes share B.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Broadcast {
    /// Each 2^`cbsz` neighbouring blocks use the A of one of them.
    pub cbsz: usize,
    /// The position of that block among them.
    pub abid: usize,
    /// Chooses a pattern by which lanes use the B of other lanes.
    pub blgp: usize,
}

/// The positions of A and B in pairs.
const A: usize = 0;
const B: usize = 1;

impl Broadcast {
    /// The block whose A `block` uses.
    fn block_of_a(self, block: usize) -> usize {
        (block >> self.cbsz << self.cbsz) + self.abid
    }

    /// The lane whose B `lane` uses.
    fn lane_of_b(self, lane: usize) -> usize {
        match self.blgp {
            0 => lane,
            // One half of the wave serves both.
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % 64,
            // One quarter serves all four.
            pattern => lane % 16 + 16 * (pattern % 4),
        }
    }
}

impl Mma {
    /// Fails for an MFMA that does not exist, or that the simulator lacks.
    pub fn check(&self) -> Result<()> {
        let Broadcast { cbsz, abid, blgp } = self.broadcast;
        let is_whole = self.blocks.is_power_of_two() && self.depth.is_power_of_two();
        let fits = |factor: &Factor| (1..=self.depth).contains(&factor.count);
        ensure!(is_whole && self.factors.iter().all(fits), "the operands do not fit this instruction");
        let can_share = cbsz <= self.blocks.ilog2() as usize && abid < 1 << cbsz && blgp < 8;
        ensure!(can_share, "these modifiers do not fit this instruction");
        let is_plain = self.size == 16 && self.broadcast == Broadcast::default();
        ensure!(self.sum.bits() < 64 || is_plain, "of the MFMAs on f64, the simulator has only the plain 16x16x4");
        ensure!(self.sum_count().is_multiple_of(self.rows_per_chunk()), "the operands do not fit this instruction");
        Ok(())
    }

    /// How many elements of the result a lane holds.
    pub fn sum_count(&self) -> usize {
        self.blocks * self.size * self.size / self.arch.wave_size()
    }

    /// The length of a chunk in C and D.
    fn rows_per_chunk(&self) -> usize {
        match self.arch {
            arch if arch.is_gfx11() => 1,
            arch if arch.is_gfx12() => 8,
            _ if self.sum.bits() == 64 => 1,
            _ => 4,
        }
    }

    /// The index at which the `size` elements of A or B start that `block` has for this `k`.
    fn factor_index(&self, factor: Factor, block: usize, k: usize) -> usize {
        // With several blocks, each has its own groups, and those of all blocks alternate.
        let groups_per_block = self.depth / factor.count;
        let chunk = k / factor.chunk;
        let group = chunk % groups_per_block * self.blocks + block;
        let element = chunk / groups_per_block * factor.chunk + k % factor.chunk;
        element * self.arch.wave_size() + group * self.size
    }

    /// The index at which a row of C or D starts. The blocks are dealt as if they were one tall matrix.
    fn sum_index(&self, block: usize, row: usize) -> usize {
        let groups = self.arch.wave_size() / self.size;
        let rows_per_chunk = self.rows_per_chunk();
        let chunk = (block * self.size + row) / rows_per_chunk;
        let element = chunk / groups * rows_per_chunk + row % rows_per_chunk;
        element * self.arch.wave_size() + chunk % groups * self.size
    }

    /// One block of A or B, scaled, as a dense matrix with one row for each k.
    fn gather(&self, operand: &Operand<'_>, which: usize, block: usize) -> Vec<f64> {
        let block = if which == A { self.broadcast.block_of_a(block) } else { block };
        let mut values = Vec::with_capacity(self.depth * self.size);
        for k in 0..self.depth {
            let start = self.factor_index(self.factors[which], block, k);
            if which == B && self.broadcast.blgp != 0 {
                let source = |index: usize| index / 64 * 64 + self.broadcast.lane_of_b(index % 64);
                values.extend((start..start + self.size).map(|index| operand.values[source(index)]));
            } else {
                values.extend_from_slice(&operand.values[start..start + self.size]);
            }
            if let Some(scales) = &operand.scales {
                // Each 32 elements along K share a scale, which the group with that number holds.
                for (value, &scale) in values[k * self.size..].iter_mut().zip(&scales[self.size * (k / 32)..]) {
                    *value *= e8m0_scale(scale);
                }
            }
        }
        values
    }

    /// Adds the product of `operands` to `sums`. `active` are the lanes of the wave numbered `wave` that take part.
    pub fn accumulate(&self, operands: [Operand<'_>; 2], sums: &mut [f64], active: u64, wave: usize) -> Result<()> {
        ensure!(active == mask(self.arch.wave_size() as u32), "a matrix instruction needs all lanes of wave {wave}");
        if self.arch.is_gfx11() {
            let mut rows = operands.iter().flat_map(|operand| operand.values.chunks_exact(32));
            let has_equal_halves =
                |row: &[f64]| row[..16].iter().zip(&row[16..]).all(|(low, high)| low.to_bits() == high.to_bits());
            ensure!(
                rows.all(has_equal_halves),
                "WMMA on {} needs the same A and B in both halves of wave {wave}",
                self.arch.name()
            );
        }
        for block in 0..self.blocks {
            let [a, b] = [A, B].map(|which| self.gather(&operands[which], which, block));
            for row in 0..self.size {
                let sums = &mut sums[self.sum_index(block, row)..][..self.size];
                match (self.sum.bits(), self.size) {
                    // Products of narrower types are exact in f64, so only these need a fused addition.
                    (64, _) => add_columns::<16>(&a, &b, row, self.size, sums, f64::mul_add),
                    (_, 4) => add_columns::<4>(&a, &b, row, self.size, sums, |a, b, sum| sum + a * b),
                    _ => {
                        for (part, sums) in sums.chunks_exact_mut(16).enumerate() {
                            add_columns::<16>(&a, &b[16 * part..], row, self.size, sums, |a, b, sum| sum + a * b);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// Adds to the first `WIDTH` columns of one row of the result. So few sums stay in the CPU's registers throughout.
#[inline]
fn add_columns<const WIDTH: usize>(
    a: &[f64],
    b: &[f64],
    row: usize,
    size: usize,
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

#[cfg(test)]
mod tests {
    use super::*;

    const F16: Element = Element::Float(Format::F16);

    fn mma(arch: Arch, size: usize, depth: usize, blocks: usize, factor: Factor) -> Mma {
        let sum = Element::Float(Format::F32);
        Mma { arch, size, depth, blocks, factors: [factor; 2], broadcast: Broadcast::default(), sum }
    }

    /// The element and the lane at an index of a wave of 64.
    fn element_and_lane(index: usize) -> (usize, usize) {
        (index / 64, index % 64)
    }

    #[test]
    fn chunks_are_dealt_to_the_groups_in_turn() {
        let mma = mma(Arch::Gfx942, 32, 8, 1, Factor::new(F16, 4));
        let along_k = [0, 3, 4, 7].map(|k| element_and_lane(mma.factor_index(mma.factors[A], 0, k)));
        assert_eq!(along_k, [(0, 0), (3, 0), (0, 32), (3, 32)]);
        let rows = [0, 3, 4, 8, 31].map(|row| element_and_lane(mma.sum_index(0, row)));
        assert_eq!(rows, [(0, 0), (3, 0), (0, 32), (4, 0), (15, 32)]);
    }

    #[test]
    fn each_element_of_the_registers_stands_for_one_of_a_matrix() {
        let instructions = [
            mma(Arch::Gfx942, 16, 16, 1, Factor::new(F16, 4)),
            mma(Arch::Gfx942, 32, 4, 2, Factor::new(F16, 4)),
            mma(Arch::Gfx942, 4, 4, 16, Factor::new(F16, 4)),
            mma(Arch::Gfx950, 16, 128, 1, Factor::mixed(Format::E4M3)),
            mma(Arch::Gfx950, 32, 64, 1, Factor::mixed(Format::E2M1)),
            mma(Arch::Gfx1201, 16, 16, 1, Factor::new(F16, 8)),
        ];
        for mma in instructions {
            let assert_covers = |rows: usize, per_lane: usize, start: &dyn Fn(usize, usize) -> usize| {
                let mut starts: Vec<usize> = (0..mma.blocks * rows).map(|it| start(it / rows, it % rows)).collect();
                starts.sort_unstable();
                assert_eq!(starts, (0..per_lane * mma.arch.wave_size()).step_by(mma.size).collect::<Vec<_>>());
            };
            let factor = mma.factors[A];
            assert_covers(mma.depth, factor.count, &|block, k| mma.factor_index(factor, block, k));
            assert_covers(mma.size, mma.sum_count(), &|block, row| mma.sum_index(block, row));
        }
    }
}

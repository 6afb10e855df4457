//! Adds the wait states after an MFMA that LLVM 22 leaves out where paths join.
//!
//! CDNA does not hold back an instruction that uses the result of an MFMA. So many other instructions, or `s_nop`, must
//! stand between them. LLVM searches backwards from the use, but enters each block only once, and so may measure a
//! longer path than the shortest:
//!
//! ```text
//!         v_mfma_f32_16x16x16f16 v[2:5], …
//! loop:   v_mul_f32 v4, v4, v4     ; is far from the MFMA by way of the back edge, but not from above
//!         …
//!         s_cbranch_scc1 loop
//! ```
//!
//! This follows every path forwards from each MFMA. The counts are the largest that any kind of use needs,
//! so they apply only behind the target of a branch, where LLVM's own cannot be trusted.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::effects::Effect;
use super::listing::{Instruction, Listing, number};
use crate::Arch;
use crate::target::Generation;

/// `s_nop N` gives N + 1 wait states, and at most this many.
const LONGEST_NOP: u32 = 8;

/// Vector registers of one file, `v` or `a`.
#[derive(PartialEq, Eq)]
struct Registers {
    file: char,
    numbers: RangeInclusive<u32>,
}

impl Registers {
    /// Reads an operand such as `v[2:5]`, `a3` or `-|v4| row_shr:1`.
    fn parse(operand: &str) -> Option<Self> {
        let word = operand.split_whitespace().next()?.rsplit('(').next()?.trim_matches(['-', '|', ')']);
        let file = word.chars().next().filter(|file| matches!(file, 'v' | 'a'))?;
        let numbers = word[1..].trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some(Self { file, numbers: first.parse().ok()?..=last.parse().ok()? })
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.file == other.file
            && self.numbers.start() <= other.numbers.end()
            && other.numbers.start() <= self.numbers.end()
    }
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = Option<Registers>> {
    instruction.operands().split(',').map(Registers::parse)
}

struct Mfma {
    result: Registers,
    addend: Option<Registers>,
    /// The wait states before the result can be used, and before the addend can be overwritten.
    until_written: u32,
    until_read: u32,
}

impl Mfma {
    fn of(instruction: &Instruction, arch: Arch) -> Option<Self> {
        let name = instruction.mnemonic().strip_prefix("v_mfma_")?;
        let is_doubled = matches!(arch.generation(), Generation::Cdna3 | Generation::Cdna4) && !name.ends_with("_f32");
        let is_narrow =
            |field: &str| ["2", "3", "4"].iter().any(|code| instruction.text.contains(&format!("{field}:{code}")));
        let is_deep = name.contains("f8f6f4") && !(is_narrow("cbsz") && is_narrow("blgp"));
        // How long the instruction holds the matrix core, in passes of four cycles.
        let full_passes = if name.contains("32x32") { 16 } else { 8 };
        let passes = if is_doubled && !is_deep { full_passes / 2 } else { full_passes };
        let until_written = match arch.generation() {
            _ if name.starts_with("f64") => 19,
            Generation::Cdna1 => passes + 2,
            Generation::Cdna3 | Generation::Cdna4 if !is_doubled => passes + 2,
            Generation::Cdna4 => passes + 4,
            _ => passes + 3,
        };
        let mut operands = operands(instruction);
        Some(Self { result: operands.next()??, addend: operands.nth(2)?, until_written, until_read: passes - 1 })
    }

    /// The wait states that `later` needs behind this.
    fn needed_by(&self, later: &Instruction) -> u32 {
        let is_mfma = later.mnemonic().starts_with("v_mfma_");
        let mut needed = 0;
        for (position, registers) in operands(later).enumerate() {
            let Some(registers) = registers else { continue };
            // The matrix core keeps its own results in order, and hands a sum on to the next step of a chain.
            let is_chained = is_mfma && (position == 0 || position == 3 && registers == self.result);
            if registers.overlaps(&self.result) && !is_chained {
                return self.until_written;
            }
            if position == 0 && !is_mfma && self.addend.as_ref().is_some_and(|addend| addend.overlaps(&registers)) {
                needed = self.until_read;
            }
        }
        needed
    }
}

/// How many wait states are missing before each instruction that lacks any, by its index.
pub fn missing(listing: &Listing, effects: &[Effect], arch: Arch) -> BTreeMap<usize, u32> {
    let instructions = &listing.instructions;
    let mut is_target = vec![false; instructions.len() + 1];
    for target in effects.iter().filter_map(|effect| effect.target) {
        is_target[target] = true;
    }

    let mut missing = BTreeMap::new();
    for (start, instruction) in instructions.iter().enumerate() {
        let Some(mfma) = Mfma::of(instruction, arch) else { continue };
        // An instruction, the wait states on the way to it, and whether that way has passed a target.
        let mut paths = vec![(start + 1, 0, false)];
        while let Some((index, passed, has_joined)) = paths.pop() {
            if passed >= mfma.until_written {
                continue;
            }
            let Some(later) = instructions.get(index) else { continue };
            let has_joined = has_joined || is_target[index];
            let lack = if has_joined { mfma.needed_by(later).saturating_sub(passed) } else { 0 };
            if lack > 0 {
                missing.entry(index).and_modify(|most| *most = lack.max(*most)).or_insert(lack);
            }
            let idle = if later.mnemonic() == "s_nop" { number(later.operands()).unwrap_or(0) as u32 } else { 0 };
            let passed = passed + lack + idle + 1;
            let next = (!effects[index].ends_block).then_some(index + 1);
            paths.extend(next.into_iter().chain(effects[index].target).map(|next| (next, passed, has_joined)));
        }
    }
    missing
}

/// `assembly` with all the wait states that it lacks.
pub fn padded(assembly: &str, arch: Arch) -> String {
    let listing = Listing::of_assembly(assembly);
    let missing = missing(&listing, &super::effects::of(&listing, arch), arch);
    let by_line: BTreeMap<usize, u32> =
        missing.into_iter().filter_map(|(index, lack)| Some((listing.instructions[index].line()?, lack))).collect();
    let mut padded = String::new();
    for (number, line) in (1..).zip(assembly.split_inclusive('\n')) {
        let mut lack = by_line.get(&number).copied().unwrap_or(0);
        while lack > 0 {
            let wait_states = lack.min(LONGEST_NOP);
            padded += &format!("\ts_nop {}\n", wait_states - 1);
            lack -= wait_states;
        }
        padded += line;
    }
    padded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_use_behind_a_join_gets_the_wait_states_of_its_shortest_path() {
        let code = |first: &str, nops: &str, second: &str| {
            let mfma = "v_mfma_f32_16x16x16_f16 v[2:5], v[6:7], v[6:7], v[8:11]";
            format!("{mfma}\n{first}\n.Ltop:\ns_nop 1\n{nops}{second}\ns_cbranch_scc1 .Ltop\n")
        };
        for (first, nops, second) in [
            ("s_cbranch_scc0 .Ltop", "\ts_nop 3\n", "v_mul_f32_e64 v1, -|v4|, v1"),
            ("s_nop 4", "", "v_mul_f32_e32 v1, v4, v1"),
            ("s_nop 0", "", "v_mfma_f32_16x16x16_f16 v[2:5], v[6:7], v[6:7], v[2:5]"),
            ("v_mov_b32 v1, v2", "", "v_mov_b32 v1, a2"),
        ] {
            assert_eq!(padded(&code(first, "", second), Arch::Gfx942), code(first, nops, second));
        }
    }
}

//! The text of an instruction, as LLVM's disassembler writes it.

use super::registers::Half;
use super::wave::{ACCUMULATORS, register};
use crate::machine::{LDS_APERTURE, PRIVATE_APERTURE};

/// An instruction such as `v_add_f32_e64 v1, -|v2|, 1.0 clamp`.
pub struct Statement<'a> {
    /// Without the ending that names the encoding, such as `_e64` or `_dpp`.
    pub name: &'a str,
    pub operands: Vec<Operand>,
    /// All other words, such as `clamp`, `offset:16` and `vmcnt(0)`.
    pub modifiers: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Operand {
    pub kind: OperandKind,
    pub negates: bool,
    pub takes_magnitude: bool,
    /// Whether the part that SDWA selects is extended by its sign.
    pub extends_sign: bool,
    /// The half that `.l` or `.h` names.
    pub half: Option<Half>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum OperandKind {
    Scalars {
        first: usize,
        count: usize,
    },
    Vectors {
        first: usize,
        count: usize,
    },
    /// `null` or `off`: it reads as zero, and drops what is written.
    Nothing,
    Scc,
    /// An inline constant, which the instruction's own word holds. Its bits depend on the type of the operand.
    Int(i64),
    Float(f64),
    /// Bits in a word after the instruction.
    Literal(u64),
}

impl<'a> Statement<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut words = words(text).into_iter();
        let mut name = words.next().unwrap_or_default();
        for ending in ["_dpp", "_sdwa", "_e32", "_e64"] {
            name = name.strip_suffix(ending).unwrap_or(name);
        }
        let mut statement = Self { name, operands: Vec::new(), modifiers: Vec::new() };
        for word in words {
            match Operand::parse(word) {
                Some(operand) => statement.operands.push(operand),
                None => statement.modifiers.push(word),
            }
        }
        statement
    }
}

/// Splits at the spaces and commas outside brackets.
fn words(text: &str) -> Vec<&str> {
    let mut depth = 0i32;
    let is_separator = |next: char| {
        depth += i32::from(matches!(next, '(' | '[')) - i32::from(matches!(next, ')' | ']'));
        depth == 0 && matches!(next, ' ' | '\t' | ',')
    };
    text.split(is_separator).filter(|word| !word.is_empty()).collect()
}

fn between<'a>(word: &'a str, start: &str, end: &str) -> Option<&'a str> {
    word.strip_prefix(start)?.strip_suffix(end)
}

impl Operand {
    fn parse(word: &str) -> Option<Self> {
        if let Some(kind) = OperandKind::parse(word) {
            return Some(Self { kind, negates: false, takes_magnitude: false, extends_sign: false, half: None });
        }
        if let Some(inner) = word.strip_prefix('-').or_else(|| between(word, "neg(", ")")) {
            return Some(Self { negates: true, ..Self::parse(inner)? });
        }
        if let Some(inner) = between(word, "|", "|") {
            return Some(Self { takes_magnitude: true, ..Self::parse(inner)? });
        }
        if let Some(inner) = between(word, "sext(", ")") {
            return Some(Self { extends_sign: true, ..Self::parse(inner)? });
        }
        let (inner, half) = match word.split_once('.')? {
            (inner, "l") => (inner, Half::Low),
            (inner, "h") => (inner, Half::High),
            _ => return None,
        };
        Some(Self { half: Some(half), ..Self::parse(inner)? })
    }
}

impl OperandKind {
    fn parse(word: &str) -> Option<Self> {
        let scalars = |first: usize, count: usize| Some(Self::Scalars { first, count });
        match word {
            "vcc" => return scalars(register::VCC, 2),
            "vcc_lo" => return scalars(register::VCC, 1),
            "vcc_hi" => return scalars(register::VCC_HI, 1),
            "exec" => return scalars(register::EXEC, 2),
            "exec_lo" => return scalars(register::EXEC, 1),
            "exec_hi" => return scalars(register::EXEC_HI, 1),
            "flat_scratch" => return scalars(register::FLAT_SCRATCH, 2),
            "flat_scratch_lo" => return scalars(register::FLAT_SCRATCH, 1),
            "flat_scratch_hi" => return scalars(register::FLAT_SCRATCH + 1, 1),
            "m0" => return scalars(register::M0, 1),
            "null" | "off" => return Some(Self::Nothing),
            "scc" | "src_scc" => return Some(Self::Scc),
            "src_shared_base" => return Some(Self::Literal(LDS_APERTURE)),
            "src_private_base" => return Some(Self::Literal(PRIVATE_APERTURE)),
            _ => {}
        }
        // A literal that could have been a constant of the instruction's own word.
        let word = between(word, "lit(", ")").unwrap_or(word);
        if word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) {
            return Self::number(word);
        }
        // What is left is registers, such as `v7` or `s[4:5]`.
        let (file, numbers) = word.split_at(word.find(|next: char| !next.is_ascii_lowercase())?);
        let (first, last) =
            between(numbers, "[", "]").and_then(|range| range.split_once(':')).unwrap_or((numbers, numbers));
        let first: usize = first.parse().ok()?;
        let last: usize = last.parse().ok()?;
        let count = last.checked_sub(first)? + 1;
        match file {
            "s" if last < register::VCC => scalars(first, count),
            "ttmp" if last < 16 => scalars(register::TTMP + first, count),
            "v" if last < ACCUMULATORS => Some(Self::Vectors { first, count }),
            "a" if last < ACCUMULATORS => Some(Self::Vectors { first: ACCUMULATORS + first, count }),
            _ => None,
        }
    }

    fn number(word: &str) -> Option<Self> {
        if let Some(digits) = word.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().map(Self::Literal);
        }
        if word.contains('.') {
            return word.parse().ok().map(Self::Float);
        }
        integer(word).map(Self::Int)
    }
}

/// A number in decimal or hexadecimal, with or without a sign.
pub fn integer(word: &str) -> Option<i64> {
    let (sign, magnitude) = word.strip_prefix('-').map_or((1, word), |rest| (-1, rest));
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |digits| (digits, 16));
    i64::from_str_radix(digits, radix).ok().map(|magnitude| sign * magnitude)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_are_told_from_modifiers() {
        let statement = Statement::parse("v_fma_f16_e64_dpp v1.h, -|a[2:3]|, -0.5, neg(0) quad_perm:[1,0,3,2] clamp");
        assert_eq!(statement.name, "v_fma_f16");
        assert_eq!(statement.modifiers, ["quad_perm:[1,0,3,2]", "clamp"]);
        let [result, a, b, c] = statement.operands[..] else { panic!() };
        assert_eq!((result.kind, result.half), (OperandKind::Vectors { first: 1, count: 1 }, Some(Half::High)));
        assert_eq!((a.kind, a.negates, a.takes_magnitude), (OperandKind::Vectors { first: 258, count: 2 }, true, true));
        assert_eq!((b.kind, b.negates), (OperandKind::Float(-0.5), false));
        assert_eq!((c.kind, c.negates), (OperandKind::Int(0), true));
    }
}

//! The instructions of assembly or of a code object, with the targets of their branches.

use std::fmt;

use hashbrown::HashMap;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use smalti_ir::{Position, Result, error};

use crate::Arch;

const WORD_BYTES: usize = 4;
/// A far jump computes its target in at most this many instructions before `s_setpc_b64`.
const FAR_JUMP_LENGTH: usize = 8;

#[derive(Clone, Copy)]
enum Place {
    Address(u64),
    Line(usize),
}

/// The operands of `.loc`.
#[derive(Clone, Copy)]
struct Source {
    file: u32,
    line: u32,
    column: u32,
}

pub struct Instruction {
    pub text: String,
    /// The index of the instruction to which it may jump.
    pub target: Option<usize>,
    place: Place,
    source: Option<Source>,
}

impl Instruction {
    pub fn mnemonic(&self) -> &str {
        self.text.split([' ', '\t']).next().unwrap_or_default()
    }

    pub fn operands(&self) -> &str {
        self.text[self.mnemonic().len()..].trim_start()
    }

    /// Its line, from 1, if it is of assembly.
    pub fn line(&self) -> Option<usize> {
        match self.place {
            Place::Line(line) => Some(line),
            Place::Address(_) => None,
        }
    }

    fn is_branch(&self) -> bool {
        self.text.starts_with("s_branch") || self.text.starts_with("s_cbranch")
    }

    fn last_operand(&self) -> &str {
        self.operands().rsplit(',').next().unwrap_or_default().trim()
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Address(address) => write!(f, "'{}' at {address:#x}", self.text),
            Place::Line(line) => write!(f, "'{}' on line {line} of the assembly", self.text),
        }
    }
}

#[derive(Default)]
pub struct Listing {
    pub instructions: Vec<Instruction>,
    /// The source files, by their numbers.
    files: HashMap<u32, String>,
}

/// A decimal or hexadecimal number, which may stand in `lit(…)`.
pub fn number(text: &str) -> Option<i64> {
    let text = text.trim_start_matches("lit(").trim_end_matches(')');
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

impl Listing {
    pub fn of_assembly(assembly: &str) -> Self {
        let mut listing = Self::default();
        let mut labels = HashMap::new();
        let mut source = None;
        for (index, line) in assembly.lines().enumerate() {
            let text = line.split(';').next().unwrap_or_default().trim();
            if let Some(label) = text.strip_suffix(':') {
                labels.insert(label, listing.instructions.len());
            } else if let Some(operands) = text.strip_prefix(".loc") {
                source = parse_source(operands);
            } else if let Some(operands) = text.strip_prefix(".file") {
                listing.files.extend(parse_file(operands));
            } else if text.starts_with(|first: char| first.is_ascii_lowercase()) {
                let place = Place::Line(index + 1);
                listing.instructions.push(Instruction { text: text.to_owned(), target: None, place, source });
            }
        }
        for index in 0..listing.instructions.len() {
            let instruction = &listing.instructions[index];
            let label = if instruction.is_branch() {
                Some(instruction.operands())
            } else {
                // The distance is written as `(TARGET-HERE)&MASK`.
                listing.far_jump(index).and_then(|(_, distance)| distance.trim_start_matches('(').split('-').next())
            };
            listing.instructions[index].target = label.and_then(|label| labels.get(label).copied());
        }
        listing
    }

    pub fn of_object(object: &[u8], arch: Arch) -> Result<Self> {
        let unreadable = |fault| error!("this is no code object: {fault}");
        let file = ElfFile64::<LittleEndian>::parse(object).map_err(unreadable)?;
        let section = file.section_by_name(".text").ok_or_else(|| error!("the code object has no code"))?;
        let code = without_padding(section.data().map_err(unreadable)?);

        let mut listing = Self::default();
        let mut addresses = Vec::new();
        for decoded in smalti_llvm::disassemble(code, section.address(), arch.name())? {
            let place = Place::Address(decoded.address);
            addresses.push(decoded.address);
            listing.instructions.push(Instruction { text: decoded.text, target: None, place, source: None });
        }
        for index in 0..addresses.len() {
            let instruction = &listing.instructions[index];
            // A distance counts from the end of the instruction that reads the program counter.
            let jump = if instruction.is_branch() {
                number(instruction.operands()).map(|words| (index, i64::from(words as i16) * WORD_BYTES as i64))
            } else {
                listing.far_jump(index).and_then(|(start, bytes)| Some((start, i64::from(number(bytes)? as i32))))
            };
            let address =
                jump.and_then(|(start, bytes)| addresses[start].checked_add_signed(WORD_BYTES as i64 + bytes));
            listing.instructions[index].target = address.and_then(|address| addresses.binary_search(&address).ok());
        }
        Ok(listing)
    }

    /// If a jump that is too far for a branch ends at `index`: where it reads the program counter, and what it adds.
    fn far_jump(&self, index: usize) -> Option<(usize, &str)> {
        let jump = &self.instructions[index];
        if !jump.text.starts_with("s_setpc_b64") {
            return None;
        }
        let start = (index.saturating_sub(FAR_JUMP_LENGTH)..index).rfind(|&earlier| {
            let earlier = &self.instructions[earlier];
            earlier.mnemonic() == "s_getpc_b64" && earlier.operands() == jump.operands()
        })?;
        let is_sum = |instruction: &&Instruction| matches!(instruction.mnemonic(), "s_add_u32" | "s_add_co_u32");
        let sum = self.instructions[start..index].iter().find(is_sum)?;
        Some((start, sum.last_operand()))
    }

    /// The place in the kernel's source from which `instruction` comes.
    pub fn position(&self, instruction: &Instruction) -> Option<Position> {
        let Source { file, line, column } = instruction.source?;
        Some(Position { file: self.files.get(&file)?.clone(), line, column })
    }
}

/// Up to a kilobyte of one word follows the last instruction, so that the GPU can fetch ahead.
fn without_padding(mut code: &[u8]) -> &[u8] {
    while let Some((rest, last)) = code.split_last_chunk::<WORD_BYTES>()
        && rest.ends_with(last)
    {
        code = rest;
    }
    code
}

/// Reads `FILE LINE COLUMN`. Line 0 means none.
fn parse_source(operands: &str) -> Option<Source> {
    let mut numbers = operands.split_whitespace().map(|word| word.parse().ok());
    let source = Source { file: numbers.next()??, line: numbers.next()??, column: numbers.next()?? };
    (source.line != 0).then_some(source)
}

/// Reads `NUMBER "FOLDER" "NAME"`, in which the folder may be missing or empty.
fn parse_file(operands: &str) -> Option<(u32, String)> {
    let mut parts = operands.split('"');
    let number = parts.next()?.trim().parse().ok()?;
    let path: std::path::PathBuf = parts.step_by(2).collect();
    Some((number, path.display().to_string()))
}

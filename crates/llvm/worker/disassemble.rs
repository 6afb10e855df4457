//! Decodes machine code, one instruction after another.

use crate::Result;
use crate::protocol::{Disassembled, Machine, WORD_BYTES};
use crate::sys::{Api, Disassembler};

pub fn disassemble(
    api: &'static Api,
    machine: &Machine,
    mut code: &[u8],
    mut address: u64,
) -> Result<Vec<Disassembled>> {
    let disassembler = Disassembler::new(api, machine)?;
    let mut instructions = Vec::new();
    while let Some(&word) = code.first_chunk::<WORD_BYTES>() {
        let (size, text) = match disassembler.decode(code, address) {
            Some((size, text)) => (size, without_comments(&text)),
            None => (WORD_BYTES, format!(".long {:#010x}", u32::from_le_bytes(word))),
        };
        instructions.push(Disassembled { address, size: size as u32, text });
        code = &code[size..];
        address += size as u64;
    }
    Ok(instructions)
}

/// LLVM writes `; …` after an instruction, and `/*…*/` after an operand that it finds odd.
fn without_comments(text: &str) -> String {
    let mut rest = text.split(';').next().unwrap_or_default();
    let mut plain = String::new();
    while let Some((before, comment)) = rest.split_once("/*") {
        plain.push_str(before);
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    plain.push_str(rest);
    plain.trim().to_owned()
}

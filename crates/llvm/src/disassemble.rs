//! From machine code to the text of its instructions.

use rmpv::Value;
use smalti_ir::{Result, ensure};

use crate::Target;
use crate::sys::{self, Disassembler};

/// Every instruction is a whole number of these.
const WORD_BYTES: usize = 4;

/// An instruction of machine code.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Disassembled {
    /// Where it starts.
    pub address: u64,
    /// Its bytes, with those of a literal.
    pub size: u32,
    /// LLVM's text for it, such as `v_add_f32_e32 v0, v1, v2`, without comments.
    pub text: String,
}

/// Decodes raw AMDGCN machine code that starts at `address`, for the default wave size of `arch`.
///
/// Four bytes that start no instruction give a text such as `.long 0xffffffff`, and decoding goes on after them.
pub fn disassemble(code: &[u8], address: u64, arch: &str) -> Result<Vec<Disassembled>> {
    let bytes = code.len();
    ensure!(bytes.is_multiple_of(WORD_BYTES), "machine code is words of four bytes, but this has {bytes} bytes");
    ensure!(address.checked_add(bytes as u64).is_some(), "{bytes} bytes of code do not fit at {address:#x}");
    let mut target = Target::new(arch)?;
    if target.has_half_registers() {
        target = target.with_features("+real-true16")?;
    }
    let answer = sys::isolated(&[], |session| {
        let instructions = decode_all(&Disassembler::new(session, &target)?, code, address);
        Ok(instructions
            .into_iter()
            .map(|it| Value::Array(vec![it.address.into(), it.size.into(), it.text.into()]))
            .collect())
    })?;
    let instruction = |value: &Value| Disassembled {
        address: value[0].as_u64().unwrap_or(0),
        size: value[1].as_u64().unwrap_or(0) as u32,
        text: value[2].as_str().unwrap_or_default().to_owned(),
    };
    Ok(answer.as_array().into_iter().flatten().map(instruction).collect())
}

fn decode_all(disassembler: &Disassembler, mut code: &[u8], mut address: u64) -> Vec<Disassembled> {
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
    instructions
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

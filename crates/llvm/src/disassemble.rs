//! From machine code to the text of its instructions.

use smalti_ir::{Result, ensure};

use crate::protocol::{Job, WORD_BYTES};
use crate::worker::{Needs, with_worker};
use crate::{Disassembled, Target};

/// Decodes raw AMDGCN machine code that starts at `address`, for the default wave size of `arch`.
///
/// Four bytes that start no instruction give a text such as `.long 0xffffffff`, and decoding goes on after them.
/// LLVM crashes on a few invalid operands, which makes the whole call an error.
pub fn disassemble(code: &[u8], address: u64, arch: &str) -> Result<Vec<Disassembled>> {
    let bytes = code.len();
    ensure!(bytes.is_multiple_of(WORD_BYTES), "machine code is words of four bytes, but this has {bytes} bytes");
    ensure!(address.checked_add(bytes as u64).is_some(), "{bytes} bytes of code do not fit at {address:#x}");
    let mut target = Target::new(arch)?;
    if target.has_half_registers() {
        target = target.with_features("+real-true16")?;
    }
    let job = Job::Disassemble { machine: target.machine(), code: code.to_vec(), address };
    with_worker(Needs::ANY_FLAGS, |worker| worker.ask(&job))
}

//! A safe handle over LLVM's disassembler.

use std::ptr::null_mut;

use super::api::{Api, Ref};
use super::text::{c_text, string};
use crate::protocol::Machine;
use crate::{Result, refuse};

/// No instruction has more bytes than this.
const LONGEST_INSTRUCTION: usize = 32;

/// The disassembler of one target.
pub struct Disassembler {
    api: &'static Api,
    handle: Ref,
}

impl Disassembler {
    pub fn new(api: &'static Api, machine: &Machine) -> Result<Self> {
        let triple = c_text(&machine.triple)?;
        let arch = c_text(&machine.arch)?;
        let features = c_text(&machine.features)?;
        let none = null_mut();
        // SAFETY: the strings are terminated, and the callbacks for symbols may be null.
        let handle = unsafe {
            (api.LLVMCreateDisasmCPUFeatures)(triple.as_ptr(), arch.as_ptr(), features.as_ptr(), none, 0, none, none)
        };
        if handle.is_null() {
            return refuse(format!("LLVM cannot disassemble for {}", machine.arch));
        }
        Ok(Self { api, handle })
    }

    /// The size and the text of the instruction with which `code` starts, if it starts with one.
    pub fn decode(&self, code: &[u8], address: u64) -> Option<(usize, String)> {
        // LLVM crashes on an instruction whose literal is cut off, so it always gets enough bytes.
        let mut padded = [0; LONGEST_INSTRUCTION];
        let available = code.len().min(padded.len());
        padded[..available].copy_from_slice(&code[..available]);

        let mut text = [0; 1024];
        // SAFETY: both buffers come with their lengths. LLVM only reads `padded`, and terminates `text`.
        unsafe {
            let decode = self.api.LLVMDisasmInstruction;
            let size =
                decode(self.handle, padded.as_ptr(), padded.len() as u64, address, text.as_mut_ptr(), text.len());
            (1..=available).contains(&size).then(|| (size, string(text.as_ptr())))
        }
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone.
        unsafe { (self.api.LLVMDisasmDispose)(self.handle) }
    }
}

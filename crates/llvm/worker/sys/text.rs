//! Strings on their way to and from C.

use std::ffi::{CStr, CString};

use super::api::{Api, Text};
use crate::{Result, refuse};

pub fn c_text(text: &str) -> Result<CString> {
    CString::new(text).or_else(|_| refuse(format!("'{}' holds a NUL byte", text.escape_debug())))
}

/// # Safety
/// `text` is null or terminated.
pub unsafe fn string(text: Text) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// Copies a message that LLVM has handed over, and frees it.
///
/// # Safety
/// `message` is null or such a message, and is not used again.
pub unsafe fn take_message(api: &Api, message: Text) -> String {
    unsafe {
        let copy = string(message);
        (api.LLVMDisposeMessage)(message);
        copy
    }
}

/// # Safety
/// `start` points to `length` bytes.
pub unsafe fn bytes(start: Text, length: usize) -> Vec<u8> {
    if length == 0 { Vec::new() } else { unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec() }
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

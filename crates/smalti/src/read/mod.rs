//! Reading a module from text, bytecode or a portable artifact, whichever the bytes are.

mod exported;
mod mistakes;
mod wrappers;

use smalti_ir::{Ir, Op, ParseOptions, Result};
use smalti_vhlo::Version;
pub use wrappers::{Unwrapped, unwrap_input};

/// Reads a module from MLIR's text, from bytecode, or from a portable artifact, which becomes today's StableHLO.
/// The bytes may be in any form that [`unwrap_input`] takes.
///
/// An error leaves nothing behind in `ir`.
pub fn read(ir: &mut Ir, bytes: &[u8], options: &ParseOptions<'_>) -> Result<Op> {
    let bytes = &*unwrap_input(bytes).map_err(|error| in_file(error, options))?;
    match smalti_vhlo::artifact_version(bytes) {
        Some(_) => smalti_vhlo::deserialize(ir, bytes).map_err(|error| in_file(error, options)),
        None => read_verbatim(ir, bytes, options),
    }
}

/// Like [`read`], but leaves the ops of a portable artifact in the `vhlo` dialect.
pub fn read_verbatim(ir: &mut Ir, bytes: &[u8], options: &ParseOptions<'_>) -> Result<Op> {
    let bytes = &*unwrap_input(bytes).map_err(|error| in_file(error, options))?;
    if !smalti_bytecode::is_bytecode(bytes) {
        mistakes::check_is_one_dump(bytes).map_err(|error| in_file(error, options))?;
        return ir.parse_with(bytes, options).map_err(|error| mistakes::explain(error, bytes, options.file));
    }
    let read = if options.verify { smalti_bytecode::read } else { smalti_bytecode::read_unverified };
    let is_readable = smalti_vhlo::artifact_version(bytes).map_or(Ok(()), Version::check_readable);
    is_readable.and_then(|()| read(ir, bytes)).map_err(|error| in_file(error, options))
}

/// Bytecode has no lines, so an error with no place in a source file names the file that was read.
fn in_file(error: smalti_ir::Error, options: &ParseOptions<'_>) -> smalti_ir::Error {
    if error.position().is_some() { error } else { error.about(options.file) }
}

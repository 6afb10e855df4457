//! Taking a program out of what it is packed or encoded in.

use std::borrow::Cow;
use std::io::Read;

use smalti_ir::{Result, ensure, error};

/// Deflate reaches about a thousandfold on zeros; programs reach a few tens.
const MOST_UNPACKED_BYTES: u64 = 1 << 32;
/// The place of `mlir_module_serialized` in the table of a `jax.export.Exported`.
const EXPORTED_MODULE_SLOT: usize = 30;

/// `bytes` without gzip, without a byte order mark, in UTF-8 if they were UTF-16, and without the rest of a
/// serialized `jax.export.Exported`.
pub fn unwrap_input(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(&[0x1F, 0x8B]) {
        return decode(bytes);
    }
    let mut unpacked = Vec::new();
    let outcome = flate2::read::MultiGzDecoder::new(bytes).take(MOST_UNPACKED_BYTES + 1).read_to_end(&mut unpacked);
    outcome.map_err(|fault| error!("this gzip file is damaged: {fault}"))?;
    ensure!(unpacked.len() as u64 <= MOST_UNPACKED_BYTES, "this gzip file holds more than 4 GiB: unpack it first");
    let changed = decode(&unpacked).map(|inner| (!std::ptr::eq(&*inner, &*unpacked)).then(|| inner.into_owned()))?;
    Ok(changed.unwrap_or(unpacked).into())
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let (text, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xEF, 0xBB, 0xBF, text @ ..] => return Ok(text.into()),
        [0xFF, 0xFE, text @ ..] => (text, u16::from_le_bytes),
        [0xFE, 0xFF, text @ ..] => (text, u16::from_be_bytes),
        _ => return Ok(exported_module(bytes).unwrap_or(bytes).into()),
    };
    let (units, rest) = text.as_chunks();
    let text = char::decode_utf16(units.iter().copied().map(unit))
        .collect::<Result<String, _>>()
        .ok()
        .filter(|_| rest.is_empty());
    let text = text.ok_or_else(|| error!("this starts as UTF-16, but is not valid UTF-16"))?;
    ensure!(
        !text.starts_with("ML") || !text.contains('\0'),
        "this is bytecode that a redirect has spoilt as text: write it with -o"
    );
    Ok(text.into_bytes().into())
}

/// Follows the offsets of a flatbuffer to that one field.
fn exported_module(bytes: &[u8]) -> Option<&[u8]> {
    let word = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes);
    let half = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u16::from_le_bytes).map(usize::from);
    let table = word(0).filter(|_| !smalti_bytecode::is_bytecode(bytes))? as usize;
    let slots = table.checked_add_signed(-(word(table)? as i32 as isize))?;
    let field = table + half(slots + EXPORTED_MODULE_SLOT).filter(|_| half(slots) > Some(EXPORTED_MODULE_SLOT))?;
    let vector = field.checked_add(word(field)? as usize)?;
    bytes
        .get(vector.checked_add(4)?..)?
        .get(..word(vector)? as usize)
        .filter(|module| smalti_bytecode::is_bytecode(module))
}

//! Taking a program out of what it is packed or encoded in.

use std::borrow::Cow;
use std::io::Read;

use smalti_ir::{Result, ensure, error};

use super::exported::Exported;

/// Deflate reaches about a thousandfold on zeros; programs reach a few tens.
const MOST_UNPACKED_BYTES: u64 = 1 << 32;

/// A program without what it was packed or encoded in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unwrapped<'a> {
    /// Its text in UTF-8, or its bytecode.
    pub program: Cow<'a, [u8]>,
    /// If it came in a serialized `jax.export.Exported`, the platforms that it is for.
    pub platforms: Vec<String>,
}

impl<'a> Unwrapped<'a> {
    /// Takes off gzip, a byte order mark, UTF-16, and the rest of a serialized `jax.export.Exported`.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(&[0x1F, 0x8B]) {
            return Self::from_unpacked(bytes);
        }
        let unpacked = gunzip(bytes)?;
        let Unwrapped { program, platforms } = Unwrapped::from_unpacked(&unpacked)?;
        // Most programs are all of what was unpacked, which may be too large to copy.
        let program = if std::ptr::eq(&*program, &*unpacked) { unpacked } else { program.into_owned() };
        Ok(Self { program: program.into(), platforms })
    }

    fn from_unpacked(bytes: &'a [u8]) -> Result<Self> {
        Ok(match Exported::parse(bytes) {
            Some(Exported { module, platforms }) => Self { program: module.into(), platforms },
            None => Self { program: decode(bytes)?, platforms: Vec::new() },
        })
    }
}

/// The program in `bytes`, as [`Unwrapped::new`] finds it.
pub fn unwrap_input(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    Ok(Unwrapped::new(bytes)?.program)
}

fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut unpacked = Vec::new();
    let outcome = flate2::read::MultiGzDecoder::new(bytes).take(MOST_UNPACKED_BYTES + 1).read_to_end(&mut unpacked);
    outcome.map_err(|fault| error!("this gzip file is damaged: {fault}"))?;
    ensure!(unpacked.len() as u64 <= MOST_UNPACKED_BYTES, "this gzip file holds more than 4 GiB: unpack it first");
    Ok(unpacked)
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let (text, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xEF, 0xBB, 0xBF, text @ ..] => return Ok(text.into()),
        [0xFF, 0xFE, text @ ..] => (text, u16::from_le_bytes),
        [0xFE, 0xFF, text @ ..] => (text, u16::from_be_bytes),
        _ => return Ok(bytes.into()),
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

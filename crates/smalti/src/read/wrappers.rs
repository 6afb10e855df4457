//! Taking a program out of what it is packed or encoded in.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::Encoding;
use smalti_ir::{Result, bail, ensure, error};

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

/// Text in the encoding that its byte order mark names. Anything without a mark stays as it is.
fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let Some((encoding, mark)) = Encoding::for_bom(bytes) else { return Ok(bytes.into()) };
    match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]) {
        Some(Cow::Borrowed(text)) => Ok(text.as_bytes().into()),
        Some(Cow::Owned(text)) => Ok(text.into_bytes().into()),
        None => bail!("this starts as {0}, but is not valid {0}", encoding.name()),
    }
}

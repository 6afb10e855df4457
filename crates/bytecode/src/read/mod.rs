//! Reading a file: its header and sections here, and their contents in the modules below.

mod cursor;
mod decoder;
mod ops;
mod resources;
mod tables;
mod use_order;

use std::cell::Cell;
use std::ops::Range;

pub use cursor::Cursor;
pub use decoder::Decoder;
use smalti_ir::{ErrorKind, Ir, Op, Result, bail, ensure, error};

use crate::format::{MAGIC, NEWEST_VERSION, section};
use tables::Tables;

/// Whether `bytes` start as MLIR bytecode does.
pub fn is_bytecode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// What a file says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The version of the format.
    pub version: u64,
    /// The tool that wrote the file, such as `StableHLO_v1.9.0`.
    pub producer: String,
}

impl Header {
    /// Reads the header of a file, whatever its version.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let file = File::new(bytes);
        file.report(file.read_prefix(0..bytes.len(), Self::read_from))
    }

    fn read_from(cursor: &mut Cursor<'_>) -> Result<Self> {
        ensure!(cursor.take(MAGIC.len() as u64).is_ok_and(is_bytecode), "this is not MLIR bytecode");
        Ok(Self { version: cursor.varint()?, producer: String::from_utf8_lossy(cursor.until_nul()?).into_owned() })
    }
}

/// Reads bytecode into `ir`, verifies it, and returns its module. Ops that are in no module get one.
///
/// An error about damaged data gives its byte offset. After any error, `ir` holds nothing from the file.
pub fn read(ir: &mut Ir, bytes: &[u8]) -> Result<Op> {
    let module = read_unverified(ir, bytes)?;
    ir.verify(module).map(|()| module).inspect_err(|_| _ = ir.erase(module))
}

/// As [`read`], for a caller that upgrades the ops before it verifies them.
pub fn read_unverified(ir: &mut Ir, bytes: &[u8]) -> Result<Op> {
    let cx = ir.context().clone();
    let file = File::new(bytes);
    file.report(file.read_all(0..bytes.len(), Sections::read).and_then(|sections| {
        let tables = Tables::read(&cx, &file, &sections)?;
        ops::read_module(ir, &tables, sections.get(section::IR)?)
    }))
}

/// The bytes of a file, and where reading them first went wrong.
struct File<'a> {
    bytes: &'a [u8],
    failed_at: Cell<Option<usize>>,
}

impl<'a> File<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, failed_at: Cell::new(None) }
    }

    /// Runs `read` on the start of `range`, and notes the place if it fails.
    #[inline]
    fn read_prefix<T>(&self, range: Range<usize>, read: impl FnOnce(&mut Cursor<'a>) -> Result<T>) -> Result<T> {
        let mut cursor = Cursor::new(self.bytes, range);
        read(&mut cursor).inspect_err(|_| self.failed_at.set(self.failed_at.get().or(Some(cursor.offset()))))
    }

    /// As [`read_prefix`](Self::read_prefix), but `read` must use up `range`.
    #[inline]
    fn read_all<T>(&self, range: Range<usize>, read: impl FnOnce(&mut Cursor<'a>) -> Result<T>) -> Result<T> {
        self.read_prefix(range, |cursor| {
            let value = read(cursor)?;
            ensure!(cursor.remaining() == 0, "{} bytes are left over", cursor.remaining());
            Ok(value)
        })
    }

    fn report<T>(&self, result: Result<T>) -> Result<T> {
        let offset = self.failed_at.get().unwrap_or(self.bytes.len());
        result.map_err(|error| error.about(format_args!("bytecode at byte {offset}")).of_kind(ErrorKind::Syntax))
    }
}

/// Where each section lies in the file.
struct Sections {
    version: u64,
    ranges: [Option<Range<usize>>; section::COUNT],
}

impl Sections {
    fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        let Header { version, producer } = Header::read_from(cursor)?;
        ensure!(
            version <= NEWEST_VERSION,
            "'{producer}' wrote version {version}, but the newest known is {NEWEST_VERSION}"
        );
        let mut ranges = [const { None }; section::COUNT];
        while cursor.remaining() > 0 {
            let (id, range) = cursor.section()?;
            match ranges.get_mut(usize::from(id)) {
                Some(slot @ None) => *slot = Some(range),
                Some(_) => bail!("section {id} appears twice"),
                None => bail!("{id} is not the id of a section"),
            }
        }
        Ok(Self { version, ranges })
    }

    fn optional(&self, id: u8) -> Option<Range<usize>> {
        self.ranges[usize::from(id)].clone()
    }

    fn get(&self, id: u8) -> Result<Range<usize>> {
        self.optional(id).ok_or_else(|| error!("the file ends without section {id}"))
    }
}

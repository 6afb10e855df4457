//! Writing a file. One pass finds and numbers all that ops refer to; a second writes the sections.

mod encoder;
mod listing;
mod numbering;
mod ops;
mod output;
mod tables;
mod use_order;

pub use encoder::Encoder;
pub(crate) use output::Output;
use smalti_ir::def::Dialect;
use smalti_ir::{Ir, Op, Result, ensure};

use crate::format::{MAGIC, NEWEST_VERSION, section, since};
use listing::Listing;
use numbering::Numbering;
use tables::TableWriter;

/// What a file takes for each op, with its share of locations and strings.
const USUAL_BYTES_OF_OP: usize = 32;

/// How to write bytecode.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The version of the format, up to [`NEWEST_VERSION`].
    pub version: u64,
    /// The name of the writing tool, for the header.
    pub producer: String,
    /// Writes what MLIR 22 and older can read: no versions of dialects, and text for the small floats, affine maps
    /// and layouts.
    pub for_older_readers: bool,
}

impl Default for WriteOptions {
    fn default() -> Self {
        let producer = concat!("smalti", env!("CARGO_PKG_VERSION")).to_owned();
        Self { version: NEWEST_VERSION, producer, for_older_readers: false }
    }
}

impl WriteOptions {
    /// The default options, for this version of the format.
    pub fn for_version(version: u64) -> Self {
        Self { version, ..Self::default() }
    }

    fn dialect_version(&self, dialect: &Dialect) -> u64 {
        if self.for_older_readers { 0 } else { crate::properties::dialect_version(dialect) }
    }
}

/// The bytecode of `root` and everything in it. It must have no results and use no value from outside.
pub fn write(ir: &Ir, root: impl Into<Op>, options: &WriteOptions) -> Result<Vec<u8>> {
    encode(ir, root, options).map(Encoded::into_bytes)
}

/// A file of bytecode that refers to its large constants, and holds no copy of them.
pub struct Encoded(Output);

impl Encoded {
    /// Writes the file.
    pub fn write_to(&self, writer: &mut dyn std::io::Write) -> std::io::Result<()> {
        self.0.write_to(writer)
    }

    /// The file in one piece.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

/// Like [`write()`], for a program with large constants that goes straight to a file.
pub fn encode(ir: &Ir, root: impl Into<Op>, options: &WriteOptions) -> Result<Encoded> {
    let root = root.into();
    let version = options.version;
    ensure!(version <= NEWEST_VERSION, "bytecode has the versions 0 to {NEWEST_VERSION}, and no version {version}");
    ensure!(!options.producer.contains('\0'), "the name of the producer cannot hold a NUL");
    ir.check(&[root])?;
    ir.check_contents(root)?;
    let mut numbering = Numbering::new(ir, options, ir.op_count());
    let listing = Listing::new(ir, root, &mut numbering)?;
    numbering.check_op_names()?;
    numbering.assign_numbers();
    let mut tables = TableWriter::new(ir, &numbering, options);

    let mut file = Output::with_capacity(USUAL_BYTES_OF_OP * listing.ops.len());
    file.bytes(MAGIC);
    file.varint(version);
    file.nul_terminated(options.producer.as_bytes());
    file.section(section::DIALECTS, tables.dialects_and_op_names());
    let (entry_sizes, entry_data) = tables.entries();
    file.section(section::ENTRY_SIZES, entry_sizes);
    file.section(section::ENTRY_DATA, entry_data);
    let (ops, properties) = ops::write(ir, &listing, &numbering, version)?;
    drop(listing);
    file.section(section::IR, ops);
    let (resource_sizes, resource_data) = tables.resources()?;
    file.section(section::RESOURCE_SIZES, resource_sizes);
    file.section(section::RESOURCE_DATA, resource_data);
    tables.write_strings(&mut file);
    if version >= since::PROPERTIES {
        file.section(section::PROPERTIES, properties);
    }
    Ok(Encoded(file))
}

//! The constants of the file format.

use smalti_ir::{Result, ensure};

pub(crate) const MAGIC: &[u8] = b"ML\xEFR";

/// The newest version of the format that is read and written.
pub const NEWEST_VERSION: u64 = 6;

/// The version that brought each feature.
pub(crate) mod since {
    pub const DIALECT_VERSIONS: u64 = 1;
    /// Isolated regions are sections of their own.
    pub const REGION_SECTIONS: u64 = 2;
    pub const USE_ORDERS: u64 = 3;
    pub const OPTIONAL_ARGUMENT_LOCS: u64 = 4;
    pub const OP_NAME_COUNT: u64 = 4;
    pub const PROPERTIES: u64 = 5;
    pub const NATIVE_SEGMENT_SIZES: u64 = 6;
}

/// The id of each section.
pub(crate) mod section {
    pub const STRINGS: u8 = 0;
    pub const DIALECTS: u8 = 1;
    pub const ENTRY_DATA: u8 = 2;
    pub const ENTRY_SIZES: u8 = 3;
    pub const IR: u8 = 4;
    pub const RESOURCE_DATA: u8 = 5;
    pub const RESOURCE_SIZES: u8 = 6;
    pub const DIALECT_VERSION: u8 = 7;
    pub const PROPERTIES: u8 = 8;
    pub const COUNT: usize = 9;
    /// Set in an id that is followed by an alignment and padding.
    pub const ALIGNED: u8 = 0x80;
}

/// The bits that say which parts an op has.
pub(crate) mod has {
    pub const ATTRIBUTES: u8 = 1;
    pub const RESULTS: u8 = 1 << 1;
    pub const OPERANDS: u8 = 1 << 2;
    pub const SUCCESSORS: u8 = 1 << 3;
    pub const REGIONS: u8 = 1 << 4;
    pub const USE_ORDERS: u8 = 1 << 5;
    pub const PROPERTIES: u8 = 1 << 6;
}

pub(crate) const PADDING: u8 = 0xCB;

/// The kind of a resource that is a run of bytes.
pub(crate) const BLOB_RESOURCE: u8 = 0;

/// Checks the dialect's part of an op's name, and the rest. Each op of a dialect repeats the first, so it has a limit.
pub(crate) fn check_op_name(parts: [&[u8]; 2]) -> Result<()> {
    const LONGEST: usize = 1000;
    ensure!(parts.iter().all(|part| part.len() <= LONGEST), "the name of an op is too long for bytecode");
    let is_sound = parts != [b""; 2] && parts.iter().all(|part| !part.contains(&0));
    ensure!(is_sound, "the name of an op cannot be empty or hold a NUL byte");
    Ok(())
}

//! A serialized `jax.export.Exported`, which is a flatbuffer. Two of its fields are read.

use planus::table_reader::Table;
use planus::{SliceWithStartOffset, Vector};

/// The numbers of the fields in JAX's schema.
const PLATFORMS: usize = 9;
const MLIR_MODULE_SERIALIZED: usize = 13;

/// A damaged list could repeat the whole file without end, and real names are short.
const LONGEST_PLATFORM: usize = 64;

/// The parts of an export that smalti uses.
pub struct Exported<'a> {
    pub module: &'a [u8],
    pub platforms: Vec<String>,
}

impl<'a> Exported<'a> {
    /// `None` if `bytes` are something else. The format has no magic number, but the module in it has.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        if smalti_bytecode::is_bytecode(bytes) {
            return None;
        }
        let table = Table::from_buffer(SliceWithStartOffset { buffer: bytes, offset_from_start: 0 }, 0).ok()?;
        let module: &[u8] = table.access_required(MLIR_MODULE_SERIALIZED, "Exported", "mlir_module_serialized").ok()?;
        smalti_bytecode::is_bytecode(module).then(|| Self { module, platforms: platforms(table).unwrap_or_default() })
    }
}

fn platforms(table: Table<'_>) -> Option<Vec<String>> {
    let names: Vector<'_, planus::Result<&str>> = table.access_required(PLATFORMS, "Exported", "platforms").ok()?;
    names.iter().map(|name| Some(name.ok().filter(|name| name.len() <= LONGEST_PLATFORM)?.to_owned())).collect()
}

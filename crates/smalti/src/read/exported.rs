//! A serialized `jax.export.Exported`, which is a flatbuffer. Two of its fields are read, by following their offsets.

/// The numbers of the fields in JAX's schema.
const PLATFORMS: usize = 9;
const MLIR_MODULE_SERIALIZED: usize = 13;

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
        let buffer = Buffer(bytes);
        let module = buffer.bytes(buffer.field(MLIR_MODULE_SERIALIZED)?)?;
        if !smalti_bytecode::is_bytecode(module) {
            return None;
        }
        let platforms = buffer.field(PLATFORMS).and_then(|list| buffer.strings(list));
        Some(Self { module, platforms: platforms.unwrap_or_default() })
    }
}

/// Each method takes and gives positions in the bytes, and gives `None` for one that lies outside.
#[derive(Clone, Copy)]
struct Buffer<'a>(&'a [u8]);

impl<'a> Buffer<'a> {
    fn number<const SIZE: usize>(self, at: usize) -> Option<[u8; SIZE]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    fn u16(self, at: usize) -> Option<usize> {
        self.number(at).map(u16::from_le_bytes).map(usize::from)
    }

    fn u32(self, at: usize) -> Option<usize> {
        usize::try_from(u32::from_le_bytes(self.number(at)?)).ok()
    }

    /// Where the offset at `at` points.
    fn follow(self, at: usize) -> Option<usize> {
        at.checked_add(self.u32(at)?)
    }

    /// Where the list in a field of the root table is.
    fn field(self, number: usize) -> Option<usize> {
        let table = self.follow(0)?;
        let distance_back = i32::from_le_bytes(self.number(table)?);
        let vtable = table.checked_add_signed(isize::try_from(distance_back).ok()?.checked_neg()?)?;
        // A vtable has its own size, that of the table, and then the offset of each field.
        let entry = 4 + 2 * number;
        if entry >= self.u16(vtable)? {
            return None;
        }
        let offset = self.u16(vtable + entry).filter(|&offset| offset != 0)?;
        self.follow(table + offset)
    }

    fn bytes(self, at: usize) -> Option<&'a [u8]> {
        self.0.get(at.checked_add(4)?..)?.get(..self.u32(at)?)
    }

    fn strings(self, at: usize) -> Option<Vec<String>> {
        /// A name is short, and there are few. So a damaged list cannot repeat the whole file without end.
        const LONGEST: usize = 64;
        let string = |index: usize| {
            let bytes = self.bytes(self.follow(at + 4 + 4 * index)?).filter(|bytes| bytes.len() <= LONGEST)?;
            Some(String::from_utf8_lossy(bytes).into_owned())
        };
        (0..self.u32(at)?).map(string).collect()
    }
}

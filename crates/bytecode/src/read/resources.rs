//! Reading the resource sections.

use smalti_ir::{Blob, Context, Name, Result, ensure};

use super::cursor::lookup;
use super::tables::Tables;
use super::{Cursor, Sections};
use crate::format::{BLOB_RESOURCE, section};

impl Tables<'_> {
    /// Declares the resources of the builtin dialect, and returns their names. Those of other tools are skipped.
    pub(super) fn read_resources(&self, sections: &Sections) -> Result<Vec<Name>> {
        let Some(sizes) = sections.optional(section::RESOURCE_SIZES) else { return Ok(Vec::new()) };
        let mut data = Cursor::new(self.file.bytes, sections.get(section::RESOURCE_DATA)?);
        self.file.read_all(sizes, |sizes| {
            let mut names = Vec::new();
            let mut external_groups = sizes.count()?;
            while sizes.remaining() > 0 {
                let owner = sizes.varint()?;
                let is_external = external_groups > 0;
                external_groups -= usize::from(is_external);
                let is_builtin = !is_external && lookup(&self.dialects, owner, "dialect")?.is_builtin;
                ensure!(is_external || is_builtin, "only the builtin dialect can have resources");
                for _ in 0..sizes.count()? {
                    let key = self.string(sizes.varint()?)?;
                    let range = data.skip(sizes.varint()?)?;
                    let kind = sizes.byte()?;
                    if is_external {
                        continue;
                    }
                    ensure!(kind == BLOB_RESOURCE, "a builtin resource must be a blob");
                    let name = self.cx.declare_resource(key.bytes(self.cx));
                    if !range.is_empty() {
                        self.cx.set_resource(name, self.file.read_all(range, |cursor| read_blob(self.cx, cursor))?);
                    }
                    names.push(name);
                }
            }
            Ok(names)
        })
    }
}

fn read_blob(cx: &Context, cursor: &mut Cursor<'_>) -> Result<Blob> {
    let alignment = cursor.varint()?;
    let length = cursor.varint()?;
    cursor.align(alignment)?;
    Blob::read_from(cx, cursor.take(length)?, alignment.try_into().unwrap_or(0))
}

//! Writing references to resources, and the `{-# ... #-}` section that holds their data.

use super::rank_of_appearance;
use crate::Name;
use crate::text::printer::Printer;

impl Printer<'_> {
    pub(super) fn resource_reference(&mut self, name: Name) {
        rank_of_appearance(&mut self.builtin.resources, name);
        self.in_angles("dense_resource", |printer| printer.keyword_or_string(name.bytes(printer.cx)));
    }

    pub(in crate::text) fn file_metadata(&mut self) {
        let used = self.builtin.resources.iter();
        let mut blobs: Vec<_> = used.filter_map(|(&name, &rank)| Some((rank, name, self.cx.resource(name)?))).collect();
        // Two digits for each byte and for those of the alignment, `0x`, and the quotes.
        let longest = self.options.elide_resources_above.unwrap_or(usize::MAX);
        blobs.retain(|(_, _, blob)| 2 * (blob.data().len() + 4) + 4 <= longest);
        if blobs.is_empty() {
            return;
        }
        blobs.sort_by_key(|&(rank, ..)| rank);
        self.write("\n{-#\n  dialect_resources: {\n    builtin: {\n");
        self.join(",\n", blobs, |printer, (_, name, blob)| {
            printer.write("      ");
            printer.keyword_or_string(name.bytes(printer.cx));
            printer.write(": ");
            printer.hex_string(&[&blob.alignment().to_le_bytes(), blob.data()]);
        });
        self.write("\n    }\n  }\n#-}\n");
    }
}

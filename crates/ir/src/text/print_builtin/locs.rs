//! Writing locations.

use crate::text::printer::Printer;
use crate::{FileRange, Loc, LocKind};

impl Printer<'_> {
    pub(in crate::text) fn builtin_loc(&mut self, loc: Loc) {
        match loc.kind(self.cx) {
            LocKind::Unknown => self.write("unknown"),
            LocKind::File(range) => self.file_range(range),
            LocKind::Name { name, child } => {
                self.name(name);
                if child != Loc::UNKNOWN {
                    self.write("(");
                    self.loc_body(child);
                    self.write(")");
                }
            }
            LocKind::CallSite { callee, caller } => {
                self.write("callsite(");
                self.join(" at ", [callee, caller], Self::loc_body);
                self.write(")");
            }
            LocKind::Fused { locs, metadata } => {
                match metadata {
                    Some(metadata) => self.in_angles("fused", |printer| printer.attr(metadata)),
                    None => self.write("fused"),
                }
                self.write("[");
                self.list(locs.iter().copied(), Self::loc_body);
                self.write("]");
            }
        }
    }

    fn file_range(&mut self, FileRange { file, line, column, end_line, end_column }: FileRange) {
        self.name(file);
        self.write(":");
        self.join(":", [line, column], Self::int);
        if (end_line, end_column) != (line, column) {
            self.write(" to ");
            if end_line != line {
                self.int(end_line);
            }
            self.write(":");
            self.int(end_column);
        }
    }
}

//! Writing locations.

use std::io;

use crate::text::printer::Printer;
use crate::{FileRange, Loc, LocKind, Op};

/// Locations share their parts, so without aliases each link of a chain can double the text.
const MAX_MEBIBYTES: usize = 16;

impl Printer<'_> {
    /// Writes `loc`, or `...` if it is too long.
    pub(in crate::text) fn builtin_loc(&mut self, loc: Loc) {
        let outer_start = self.builtin.loc_start;
        let start = *self.builtin.loc_start.get_or_insert(self.out.len());
        self.builtin.has_long_loc |= self.out.len() - start > MAX_MEBIBYTES << 20;
        if !self.builtin.has_long_loc {
            self.held(|printer| printer.whole_loc(loc));
        }
        self.builtin.loc_start = outer_start;
        if outer_start.is_none() && self.builtin.has_long_loc {
            self.out.truncate(start);
            self.write("...");
        }
    }

    /// Makes writing fail at `op` if a location was left out.
    #[inline]
    pub(in crate::text) fn refuse_long_loc(&mut self, op: Op) {
        if let Some(sink) = &mut self.sink
            && self.builtin.has_long_loc
            && sink.outcome.is_ok()
        {
            let message = format!("without aliases, its location is longer than the limit of {MAX_MEBIBYTES} MiB");
            sink.outcome = Err(io::Error::other(op.error(self.ir, message)));
        }
    }

    fn whole_loc(&mut self, loc: Loc) {
        let is_pretty = self.options.pretty_locations;
        match loc.kind(self.cx) {
            LocKind::Unknown if is_pretty => self.write("[unknown]"),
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
            LocKind::CallSite { callee, caller } if is_pretty => {
                let kinds = (callee.kind(self.cx), caller.kind(self.cx));
                let is_one_frame = matches!(kinds, (LocKind::Name { .. }, LocKind::File(_)));
                self.join(if is_one_frame { " at " } else { "\n at " }, [callee, caller], Self::loc_body);
            }
            LocKind::CallSite { callee, caller } => {
                self.write("callsite(");
                self.join(" at ", [callee, caller], Self::loc_body);
                self.write(")");
            }
            LocKind::Fused { locs, metadata } => {
                let word = if is_pretty { "" } else { "fused" };
                match metadata {
                    Some(metadata) => self.in_angles(word, |printer| printer.attr(metadata)),
                    None => self.write(word),
                }
                self.write("[");
                self.list(locs.iter().copied(), Self::loc_body);
                self.write("]");
            }
        }
    }

    fn file_range(&mut self, FileRange { file, line, column, end_line, end_column }: FileRange) {
        if self.options.pretty_locations {
            self.write(file.as_str(self.cx))
        } else {
            self.name(file)
        }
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

//! Writing the sections that ops refer to: dialects, op names, attributes, types, resources and strings.

use smalti_ir::{Attr, Context, Name, Result, ensure};

use super::encoder::Piece;
use super::numbering::{Body, Numbering, split_op_name};
use super::{Output, WriteOptions};
use crate::builtin;
use crate::format::{BLOB_RESOURCE, section, since};

/// Padding is the only part of a file that nothing in the program pays for.
const MOST_ALIGNMENT: u32 = 1 << 21;

pub(super) struct TableWriter<'w> {
    cx: &'w Context,
    numbering: &'w Numbering<'w>,
    options: &'w WriteOptions,
    strings: Vec<Name>,
    /// By the context's index: one more than the string's number, or 0.
    string_places: Vec<u32>,
}

impl<'w> TableWriter<'w> {
    pub fn new(cx: &'w Context, numbering: &'w Numbering<'w>, options: &'w WriteOptions) -> Self {
        Self { cx, numbering, options, strings: Vec::new(), string_places: Vec::new() }
    }

    /// The number of a string, which it gets when it is first written.
    fn string(&mut self, text: Name) -> u64 {
        let index = Attr::from(text).index();
        if index >= self.string_places.len() {
            self.string_places.resize((index + 1).next_power_of_two(), 0);
        }
        if self.string_places[index] == 0 {
            self.strings.push(text);
            self.string_places[index] = self.strings.len() as u32;
        }
        u64::from(self.string_places[index] - 1)
    }

    pub fn dialects_and_op_names(&mut self) -> Output {
        let numbering = self.numbering;
        let version = self.options.version;
        let mut out = Output::default();
        out.count(numbering.dialects.len());
        for &dialect in &numbering.dialects {
            let name = self.string(self.cx.intern(dialect));
            if version < since::DIALECT_VERSIONS {
                out.varint(name);
                continue;
            }
            let registered = str::from_utf8(dialect).ok().and_then(|name| self.cx.dialect(name));
            let dialect_version = registered.map_or(0, |dialect| self.options.dialect_version(dialect));
            out.flagged(name, dialect_version > 0);
            if dialect_version > 0 {
                let start = out.len();
                out.varint(dialect_version);
                out.wrap_in_section(section::DIALECT_VERSION, start);
            }
        }
        if version >= since::OP_NAME_COUNT {
            out.count(numbering.op_names.len());
        }
        for (dialect, names) in numbering.op_names.runs() {
            out.varint(dialect.into());
            out.count(names.len());
            for &(name, _) in names {
                let number = self.string(self.cx.intern(split_op_name(self.cx, name).1));
                if version >= since::PROPERTIES {
                    out.flagged(number, name.def().is_registered())
                } else {
                    out.varint(number)
                }
            }
        }
        out
    }

    /// The sizes of the attributes and types, and their data.
    pub fn entries(&mut self) -> (Output, Output) {
        let mut sizes = Output::default();
        let mut data = Output::default();
        let tables = [&self.numbering.attrs, &self.numbering.types];
        for table in tables.iter() {
            sizes.count(table.len());
        }
        for (dialect, bodies) in tables.iter().flat_map(|table| table.runs()) {
            sizes.varint(dialect.into());
            sizes.count(bodies.len());
            for body in bodies {
                let start = data.len();
                self.body(body, &mut data);
                sizes.flagged((data.len() - start) as u64, body.is_binary);
            }
        }
        (sizes, data)
    }

    fn body(&mut self, body: &Body, out: &mut Output) {
        let numbering = self.numbering;
        for &piece in &numbering.encoder.pieces[body.pieces.start as usize..body.pieces.end as usize] {
            match piece {
                Piece::Byte(byte) => out.byte(byte),
                Piece::Number(number) => out.varint(number.into()),
                Piece::Attr(attr) => out.varint(numbering.attr(attr)),
                Piece::PresentAttr(attr) => out.flagged(numbering.attr(attr), true),
                Piece::Type(ty) => out.varint(numbering.ty(ty)),
                Piece::String(text) => out.varint(self.string(text)),
                Piece::Resource(name) => out.varint(numbering.resource(name)),
                Piece::LargeData(attr) => out.attach(attr.large_data(self.cx).unwrap_or_default()),
                Piece::Run(index) => out.bytes(&numbering.encoder.runs[index as usize]),
            }
        }
    }

    /// The sizes of the resources, and their data. All belong to the builtin dialect.
    pub fn resources(&mut self) -> Result<(Output, Output)> {
        let numbering = self.numbering;
        let mut sizes = Output::default();
        let mut data = Output::default();
        let external_groups = 0;
        sizes.count(external_groups);
        let builtin = numbering.dialects.iter().position(|&dialect| dialect == builtin::NAME.as_bytes());
        if let Some(builtin) = builtin.filter(|_| !numbering.resources.is_empty()) {
            sizes.count(builtin);
            sizes.count(numbering.resources.len());
        }
        for &name in &numbering.resources {
            let start = data.len();
            if let Some(blob) = self.cx.resource(name) {
                let alignment = blob.alignment();
                ensure!(alignment <= MOST_ALIGNMENT, "a resource's alignment of {alignment} is above {MOST_ALIGNMENT}");
                data.varint(alignment.into());
                data.count(blob.data().len());
                data.align(alignment as usize);
                data.attach(blob.shared_data());
            }
            sizes.varint(self.string(name));
            sizes.count(data.len() - start);
            sizes.byte(BLOB_RESOURCE);
        }
        Ok((sizes, data))
    }

    /// Writes the section of all strings so far. Nothing may add one after this.
    pub fn write_strings(self, file: &mut Output) {
        let texts: Vec<_> = self.strings.iter().map(|text| text.bytes(self.cx)).collect();
        let mut sizes = Output::default();
        sizes.count(texts.len());
        for text in texts.iter().rev() {
            sizes.count(text.len() + 1);
        }
        file.byte(section::STRINGS);
        file.count(sizes.len() + texts.iter().map(|text| text.len() + 1).sum::<usize>());
        file.append(sizes);
        for text in texts.iter() {
            file.nul_terminated(text);
        }
    }
}

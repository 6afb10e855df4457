//! The tables that ops refer to by number: strings, dialects, op names, attributes, types and properties.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use smalti_ir::def::Dialect;
use smalti_ir::text::Extents;
use smalti_ir::{Attr, Context, Loc, Name, OpName, Result, Type, ensure, error, limits};

use super::cursor::lookup;
use super::{Cursor, Decoder, File, Sections};
use crate::format::{check_op_name, section, since};
use crate::properties::{Layout, dialect_version};
use crate::{Codec, builtin, codec};

/// How deeply attributes and types may refer to each other. A call stack is a chain of locations, so this is generous.
const MOST_ENTRY_DEPTH: usize = 32 * limits::MAX_NESTING;
/// The same without locations. Text allows nesting around an alias too, and this must take all that text does.
const MOST_LEVELS: usize = 4 * limits::MAX_NESTING;

pub(super) struct FileDialect {
    pub name: Name,
    pub is_builtin: bool,
    version: u64,
    codec: Option<&'static Codec>,
    registered: Option<&'static Dialect>,
}

pub(super) struct FileOp {
    pub name: OpName,
    pub layout: Layout,
    /// Whether the writer knew the op, and so stored its properties one by one.
    pub was_registered: bool,
}

#[derive(Clone, Copy)]
enum Progress<T> {
    Unread,
    Reading,
    Done(T),
}

/// An attribute or a type, which is decoded when it is first used.
struct Entry<T> {
    range: Range<usize>,
    dialect: u32,
    is_binary: bool,
    progress: Cell<Progress<T>>,
}

pub(super) struct Tables<'a> {
    pub cx: &'a Context,
    pub file: &'a File<'a>,
    pub version: u64,
    strings: Vec<(&'a [u8], Cell<Option<Name>>)>,
    pub dialects: Vec<FileDialect>,
    pub ops: Vec<FileOp>,
    attrs: Vec<Entry<Attr>>,
    /// The attributes that were read as locations, apart so that they take little cache.
    locs: Vec<Cell<Option<Loc>>>,
    types: Vec<Entry<Type>>,
    pub properties: Vec<Range<usize>>,
    pub resources: Vec<Name>,
    depth: Cell<usize>,
    extents: RefCell<Extents>,
}

impl<'a> Tables<'a> {
    pub fn read(cx: &'a Context, file: &'a File<'a>, sections: &Sections) -> Result<Self> {
        let mut tables = Self {
            cx,
            file,
            version: sections.version,
            strings: file.read_all(sections.get(section::STRINGS)?, read_strings)?,
            dialects: Vec::new(),
            ops: Vec::new(),
            attrs: Vec::new(),
            locs: Vec::new(),
            types: Vec::new(),
            properties: Vec::new(),
            resources: Vec::new(),
            depth: Cell::new(0),
            extents: RefCell::new(Extents::new(file.bytes.len(), MOST_LEVELS)),
        };
        file.read_all(sections.get(section::DIALECTS)?, |cursor| tables.read_dialects_and_ops(cursor))?;
        let mut data = Cursor::new(file.bytes, sections.get(section::ENTRY_DATA)?);
        file.read_all(sections.get(section::ENTRY_SIZES)?, |cursor| {
            let attr_count = cursor.count()?;
            let type_count = cursor.count()?;
            tables.attrs = tables.read_entries(cursor, attr_count, &mut data)?;
            tables.locs = vec![Cell::new(None); attr_count];
            tables.types = tables.read_entries(cursor, type_count, &mut data)?;
            Ok(())
        })?;
        if let Some(range) = sections.optional(section::PROPERTIES).filter(|range| !range.is_empty()) {
            tables.properties = file.read_all(range, |cursor| {
                (0..cursor.count()?).map(|_| cursor.varint().and_then(|length| cursor.skip(length))).collect()
            })?;
        }
        tables.resources = tables.read_resources(sections)?;
        Ok(tables)
    }

    fn read_dialects_and_ops(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.dialects = (0..cursor.count()?).map(|_| self.read_dialect(cursor)).collect::<Result<_>>()?;
        if self.version >= since::OP_NAME_COUNT {
            self.ops.reserve(cursor.count()?.min(1024));
        }
        while cursor.remaining() > 0 {
            let dialect = lookup(&self.dialects, cursor.varint()?, "dialect")?;
            for _ in 0..cursor.count()? {
                let (name, was_registered) =
                    if self.version >= since::PROPERTIES { cursor.flagged()? } else { (cursor.varint()?, false) };
                let name = self.op_name(dialect, self.string(name)?)?;
                self.ops.push(FileOp {
                    name,
                    layout: Layout::new(name.def(), self.version, dialect.version),
                    was_registered,
                });
            }
        }
        Ok(())
    }

    fn read_dialect(&self, cursor: &mut Cursor<'a>) -> Result<FileDialect> {
        let (name, has_version) =
            if self.version >= since::DIALECT_VERSIONS { cursor.flagged()? } else { (cursor.varint()?, false) };
        let name = self.string(name)?;
        let is_builtin = name.as_str(self.cx) == builtin::NAME;
        let registered = self.cx.dialect(name.as_str(self.cx));
        let mut version = 0;
        if has_version {
            version = self.file.read_prefix(cursor.section_of(section::DIALECT_VERSION)?, Cursor::varint)?;
            // The versions of other dialects only add codes, which are refused one by one.
            if let Some((dialect, newest @ 1..)) = registered.map(|dialect| (dialect.name, dialect_version(dialect))) {
                ensure!(
                    version <= newest,
                    "the dialect '{dialect}' has version {version}, but the newest known is {newest}"
                );
            }
        }
        Ok(FileDialect { name, is_builtin, version, codec: registered.and_then(Dialect::interface), registered })
    }

    fn op_name(&self, dialect: &FileDialect, name: Name) -> Result<OpName> {
        let parts = [dialect.name.bytes(self.cx), name.bytes(self.cx)];
        check_op_name(parts)?;
        let full_name = self.cx.intern(if parts[1].is_empty() { parts[0].to_vec() } else { parts.join(&b'.') });
        let text = full_name.as_str(self.cx);
        match dialect.registered.or_else(|| self.cx.dialect(text.split_once('.')?.0)) {
            Some(registered) => match registered.op(text) {
                Some(def) => Ok(OpName::Registered(def)),
                None if registered.interface::<smalti_ir::interfaces::UnknownOps>().is_some() => {
                    Ok(OpName::Unregistered(full_name))
                }
                None => Err(error!("unknown op '{text}'")),
            },
            None if self.cx.allows_unregistered_dialects() => Ok(OpName::Unregistered(full_name)),
            None => {
                let kind = smalti_ir::ErrorKind::UnknownDialect(text.split('.').next().unwrap_or_default().to_owned());
                Err(error!("unknown op '{text}': its dialect is not registered").of_kind(kind))
            }
        }
    }

    /// Reads the sizes of `count` entries, which come in runs of one dialect, and finds them in `data`.
    fn read_entries<T>(&self, sizes: &mut Cursor<'a>, count: usize, data: &mut Cursor<'a>) -> Result<Vec<Entry<T>>> {
        let mut entries = Vec::with_capacity(count);
        while entries.len() < count {
            let dialect = sizes.varint()?;
            let run = sizes.count()?;
            lookup(&self.dialects, dialect, "dialect")?;
            ensure!(run <= count - entries.len(), "there are more attributes or types than announced");
            for _ in 0..run {
                let (size, is_binary) = sizes.flagged()?;
                let progress = Cell::new(Progress::Unread);
                entries.push(Entry { range: data.skip(size)?, dialect: dialect as u32, is_binary, progress });
            }
        }
        Ok(entries)
    }

    #[inline]
    pub fn string(&self, number: u64) -> Result<Name> {
        let (bytes, interned) = lookup(&self.strings, number, "string")?;
        let name = interned.get().unwrap_or_else(|| self.cx.intern(bytes));
        interned.set(Some(name));
        Ok(name)
    }

    #[inline]
    pub fn attr(&self, number: u64) -> Result<Attr> {
        self.resolve(lookup(&self.attrs, number, "attribute")?)
    }

    #[inline(always)]
    pub fn loc(&self, number: u64) -> Result<Loc> {
        let known = lookup(&self.locs, number, "attribute")?;
        known.get().map_or_else(|| self.new_loc(number, known), Ok)
    }

    fn new_loc(&self, number: u64, known: &Cell<Option<Loc>>) -> Result<Loc> {
        let attr = self.attr(number)?;
        known.set(attr.as_loc(self.cx));
        known.get().ok_or_else(|| error!("expected a location, found {}", attr.brief(self.cx)))
    }

    #[inline]
    pub fn ty(&self, number: u64) -> Result<Type> {
        self.resolve(lookup(&self.types, number, "type")?)
    }

    #[inline]
    fn resolve<T: Decode>(&self, entry: &Entry<T>) -> Result<T> {
        match entry.progress.get() {
            Progress::Done(value) => Ok(value),
            Progress::Reading => Err(error!("an attribute or type contains itself")),
            Progress::Unread => self.decode_entry(entry),
        }
    }

    #[inline(never)]
    fn decode_entry<T: Decode>(&self, entry: &Entry<T>) -> Result<T> {
        let depth = self.depth.get();
        let dialect = &self.dialects[entry.dialect as usize];
        ensure!(depth < MOST_ENTRY_DEPTH, "attributes and types nest deeper than the limit of {MOST_ENTRY_DEPTH}");
        entry.progress.set(Progress::Reading);
        self.depth.set(depth + 1);
        let value = limits::with_stack(|| {
            self.decode(entry.range.clone(), |decoder| match (entry.is_binary, dialect.codec) {
                (true, _) if dialect.is_builtin => T::builtin(decoder),
                (true, Some(codec)) => T::dialect(decoder, codec),
                (true, None) => Err(error!("the dialect '{}' has no known binary form", dialect.name.as_str(self.cx))),
                (false, _) => T::parse(self.cx, decoder.until_nul()?),
            })
        })?;
        value.check(self.cx, &mut self.extents.borrow_mut())?;
        self.depth.set(depth);
        entry.progress.set(Progress::Done(value));
        Ok(value)
    }

    /// Runs `read`, which must use up `range`.
    #[inline]
    pub fn decode<T>(&self, range: Range<usize>, read: impl FnOnce(&mut Decoder<'_, 'a>) -> Result<T>) -> Result<T> {
        self.file.read_all(range, |cursor| read(&mut Decoder::new(self, cursor)))
    }
}

/// A string of the table, and its name once it was interned.
type LazyString<'a> = (&'a [u8], Cell<Option<Name>>);

/// The lengths come first, the last string's first. Each counts a NUL at the end.
fn read_strings<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<LazyString<'a>>> {
    let count = cursor.count()?;
    let mut lengths = Vec::with_capacity(count);
    for _ in 0..count {
        lengths.push(cursor.varint()?);
    }
    let mut strings = Vec::with_capacity(count);
    for &length in lengths.iter().rev() {
        let (_, text) = cursor.take(length)?.split_last().ok_or_else(|| error!("a string lacks its end"))?;
        strings.push((text, Cell::new(None)));
    }
    Ok(strings)
}

/// The three forms in which an attribute or a type can be stored.
trait Decode: Copy {
    fn builtin(decoder: &mut Decoder<'_, '_>) -> Result<Self>;
    fn dialect(decoder: &mut Decoder<'_, '_>, codec: &Codec) -> Result<Self>;
    fn parse(cx: &Context, text: &[u8]) -> Result<Self>;
    fn check(self, cx: &Context, extents: &mut Extents) -> Result<()>;
}

impl Decode for Attr {
    fn builtin(decoder: &mut Decoder<'_, '_>) -> Result<Self> {
        builtin::read_attr(decoder)
    }

    fn dialect(decoder: &mut Decoder<'_, '_>, codec: &Codec) -> Result<Self> {
        codec::read(decoder, codec.attrs)
    }

    fn parse(cx: &Context, text: &[u8]) -> Result<Self> {
        cx.parse_attr(text).map_err(|error| error!("in the text of an attribute: {}", error.message()))
    }

    fn check(self, cx: &Context, extents: &mut Extents) -> Result<()> {
        extents.check_attr(cx, self)
    }
}

impl Decode for Type {
    fn builtin(decoder: &mut Decoder<'_, '_>) -> Result<Self> {
        builtin::read_type(decoder)
    }

    fn dialect(decoder: &mut Decoder<'_, '_>, codec: &Codec) -> Result<Self> {
        codec::read(decoder, codec.types)?.as_type(decoder.cx()).ok_or_else(|| error!("this is not a type"))
    }

    fn parse(cx: &Context, text: &[u8]) -> Result<Self> {
        cx.parse_type(text).map_err(|error| error!("in the text of a type: {}", error.message()))
    }

    fn check(self, cx: &Context, extents: &mut Extents) -> Result<()> {
        extents.check_type(cx, self)
    }
}

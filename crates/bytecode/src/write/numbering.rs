//! Finds the dialects, op names, attributes and types of a file, and numbers them as MLIR does:
//! the most used first, so that they get the shortest numbers.

use std::ops::Range;

use hashbrown::HashMap;
use smalti_ir::{Attr, AttrKind, Context, Dict, Ir, Loc, Name, Op, OpName, Result, Type, TypeKind};

use super::WriteOptions;
use super::encoder::{Encoder, Piece};
use crate::format::since;
use crate::properties::Layout;
use crate::{builtin, codec};

/// An op name, attribute or type in the file.
pub(super) struct Entry<T> {
    pub item: T,
    pub dialect: u32,
    /// Where its table keeps its tally.
    index: u32,
}

/// Entries in the order in which they were found, and in the order of the file.
pub(super) struct Table<T> {
    found: Vec<Entry<T>>,
    sorted: Vec<u32>,
    /// By the index of the entry: how often it is used, and after `assign_numbers` its number.
    tallies: Vec<u32>,
}

impl<T> Table<T> {
    fn with_capacity(capacity: usize) -> Self {
        Self { found: Vec::with_capacity(capacity), sorted: Vec::new(), tallies: Vec::new() }
    }

    /// Counts `uses` more, and tells whether there was one before.
    #[inline]
    fn count(&mut self, index: usize, uses: u32) -> bool {
        self.tallies.get_mut(index).filter(|tally| **tally > 0).map(|tally| *tally += uses).is_some()
    }

    #[inline]
    fn insert(&mut self, index: usize, item: T, dialect: u32) {
        if index >= self.tallies.len() {
            self.tallies.resize((index + 1).next_power_of_two(), 0);
        }
        self.tallies[index] = 1;
        self.found.push(Entry { item, dialect, index: index as u32 });
    }

    /// Among numbers of one length in bytes, entries of one dialect come together, which makes their runs long.
    fn assign_numbers(&mut self) {
        let Self { found, tallies, sorted } = self;
        // The most used come first, and among equally used those that were found first.
        *sorted = (0..found.len() as u32).rev().collect();
        sort_by_small_key(sorted, |place| tallies[found[place as usize].index as usize]);
        sorted.reverse();

        let dialect = |place: u32| found[place as usize].dialect;
        let mut rest = &mut sorted[..];
        let mut group_size = 0u64;
        // The dialect with which a group ends goes first in the next.
        let mut first_dialect = 0;
        for bytes in 1..=8 {
            group_size = (1 << (7 * bytes)) - group_size;
            let (group, later) = rest.split_at_mut(group_size.min(rest.len() as u64) as usize);
            sort_by_small_key(group, |place| if dialect(place) == first_dialect { 0 } else { dialect(place) + 1 });
            first_dialect = group.last().copied().map_or(0, dialect);
            rest = later;
        }
        for (number, &place) in (0..).zip(&*sorted) {
            tallies[found[place as usize].index as usize] = number;
        }
    }

    #[inline]
    fn number(&self, index: usize) -> u64 {
        self.tallies[index].into()
    }

    pub fn len(&self) -> usize {
        self.found.len()
    }

    /// The entries in the order of the file, in runs of one dialect.
    pub fn runs(&self) -> impl Iterator<Item = (u32, impl ExactSizeIterator<Item = &T>)> {
        let entry = |index: &u32| &self.found[*index as usize];
        let runs = self.sorted.chunk_by(move |a, b| entry(a).dialect == entry(b).dialect);
        runs.map(move |run| (entry(&run[0]).dialect, run.iter().map(move |index| &entry(index).item)))
    }
}

/// A stable sort that is quick when most keys are small.
fn sort_by_small_key(items: &mut [u32], key: impl Fn(u32) -> u32) {
    const BUCKETS: usize = 64;
    // The last bucket takes all large keys.
    let buckets: Vec<u8> = items.iter().map(|&item| key(item).min(BUCKETS as u32 - 1) as u8).collect();
    let mut starts = [0; BUCKETS + 1];
    for &bucket in &buckets {
        starts[usize::from(bucket) + 1] += 1;
    }
    for bucket in 1..BUCKETS {
        starts[bucket] += starts[bucket - 1];
    }
    let first_large = starts[BUCKETS - 1];
    let unsorted = items.to_vec();
    for (&item, bucket) in unsorted.iter().zip(buckets) {
        let next = &mut starts[usize::from(bucket)];
        items[*next] = item;
        *next += 1;
    }
    items[first_large..].sort_by_key(|&item| key(item));
}

/// The recorded form of an attribute or type.
pub(super) struct Body {
    pub pieces: Range<u32>,
    pub is_binary: bool,
}

pub(super) struct Numbering<'c> {
    cx: &'c Context,
    options: &'c WriteOptions,
    pub encoder: Encoder<'c>,
    pub dialects: Vec<&'c [u8]>,
    dialect_numbers: HashMap<&'c [u8], u32>,
    pub op_names: Table<(OpName, Layout)>,
    op_name_places: HashMap<OpName, usize>,
    pub attrs: Table<Body>,
    pub types: Table<Body>,
    pub resources: Vec<Name>,
    resource_numbers: HashMap<Name, u32>,
    /// The pieces that have yet to be searched for references, innermost last.
    pending: Vec<Range<u32>>,
}

/// The dialect's part of an op's name, and the rest.
pub(super) fn split_op_name(cx: &Context, name: OpName) -> (&[u8], &[u8]) {
    let full = match name {
        OpName::Registered(def) => def.name.as_bytes(),
        OpName::Unregistered(name) => name.bytes(cx),
    };
    let dot = full.iter().position(|&byte| byte == b'.').filter(|dot| dot + 1 < full.len());
    dot.map_or((full, &[]), |dot| (&full[..dot], &full[dot + 1..]))
}

impl<'c> Numbering<'c> {
    /// Refuses what the reader would.
    pub fn check_op_names(&self) -> Result<()> {
        self.op_name_places
            .keys()
            .try_for_each(|&name| crate::format::check_op_name(split_op_name(self.cx, name).into()))
    }

    pub fn new(cx: &'c Context, options: &'c WriteOptions, op_count: usize) -> Self {
        Self {
            cx,
            options,
            encoder: Encoder::new(cx, !options.for_older_readers, 2 * op_count),
            dialects: Vec::new(),
            dialect_numbers: HashMap::new(),
            op_names: Table::with_capacity(0),
            op_name_places: HashMap::new(),
            attrs: Table::with_capacity(op_count),
            types: Table::with_capacity(0),
            resources: Vec::new(),
            resource_numbers: HashMap::new(),
            pending: Vec::new(),
        }
    }

    /// Ends the counting.
    pub fn assign_numbers(&mut self) {
        self.op_names.assign_numbers();
        self.attrs.assign_numbers();
        self.types.assign_numbers();
    }

    #[inline]
    pub fn count_loc(&mut self, loc: Loc) -> Result<()> {
        self.visit(Piece::Attr(loc.into()), 1)
    }

    pub fn count_type(&mut self, ty: Type) -> Result<()> {
        self.visit(Piece::Type(ty), 1)
    }

    /// Counts the name, result types and attributes of `op`, `uses` times. The first count of an op must be of 1.
    pub fn count_form(&mut self, ir: &Ir, op: Op, uses: u32) -> Result<()> {
        let place = self.visit_op_name(op.op_name(ir), uses);
        op.result_types(ir).try_for_each(|ty| self.visit(Piece::Type(ty), uses))?;
        let properties = op.properties(ir);
        let has_own_section = self.options.version >= since::PROPERTIES;
        let attributes = self.dictionary(ir, op);
        if !attributes.is_empty() {
            self.visit(Piece::Attr(attributes.into()), uses)?;
        }
        match properties {
            [Some(attr)] if !op.def(ir).is_registered() => {
                smalti_ir::ensure!(has_own_section, "its properties need version {} of bytecode", since::PROPERTIES);
                self.visit(Piece::Attr(*attr), uses)
            }
            [_, ..] if has_own_section => {
                let layout = &self.op_names.found[place].item.1;
                let references: smallvec::SmallVec<[Attr; 8]> = layout.references(properties).collect();
                references.iter().try_for_each(|&attr| self.visit(Piece::Attr(attr), uses))
            }
            _ => Ok(()),
        }
    }

    /// The attributes that go into the dictionary of `op`.
    pub fn dictionary(&self, ir: &Ir, op: Op) -> Dict {
        let holds_properties = self.options.version < since::PROPERTIES && !op.properties(ir).is_empty();
        if holds_properties { op.attrs(ir) } else { op.discardable_attrs(ir) }
    }

    fn visit_op_name(&mut self, name: OpName, uses: u32) -> usize {
        let next = self.op_names.len();
        let place = *self.op_name_places.entry(name).or_insert(next);
        if !self.op_names.count(place, uses) {
            let dialect = self.visit_dialect(split_op_name(self.cx, name).0);
            let dialect_version = self.options.dialect_version(name.def().dialect);
            self.op_names.insert(
                place,
                (name, Layout::new(name.def(), self.options.version, dialect_version)),
                dialect,
            );
        }
        place
    }

    #[inline(always)]
    fn visit_dialect(&mut self, name: &'c [u8]) -> u32 {
        // Nearly always builtin, which the module brings first.
        if self.dialects.first() == Some(&name) { 0 } else { self.visit_other_dialect(name) }
    }

    fn visit_other_dialect(&mut self, name: &'c [u8]) -> u32 {
        *self.dialect_numbers.entry(name).or_insert_with(|| {
            self.dialects.push(name);
            self.dialects.len() as u32 - 1
        })
    }

    /// Counts uses of what `piece` refers to, and then, depth first, of all that is new inside it.
    #[inline(always)]
    fn visit(&mut self, piece: Piece, uses: u32) -> Result<()> {
        if self.count_known(piece, uses) { Ok(()) } else { self.visit_new(piece) }
    }

    fn visit_new(&mut self, piece: Piece) -> Result<()> {
        self.record(piece)?;
        while let Some(pieces) = self.pending.last_mut() {
            match pieces.next() {
                Some(index) if self.count_known(self.encoder.pieces[index as usize], 1) => {}
                Some(index) => self.record(self.encoder.pieces[index as usize])?,
                None => _ = self.pending.pop(),
            }
        }
        Ok(())
    }

    /// Counts uses, and tells whether nothing else is to do: `piece` was met before, or refers to nothing.
    #[inline(always)]
    fn count_known(&mut self, piece: Piece, uses: u32) -> bool {
        match piece {
            Piece::Attr(attr) | Piece::PresentAttr(attr) => self.attrs.count(attr.index(), uses),
            Piece::Type(ty) => self.types.count(ty.index(), uses),
            Piece::Resource(name) => self.resource_numbers.contains_key(&name),
            _ => true,
        }
    }

    fn record(&mut self, piece: Piece) -> Result<()> {
        match piece {
            Piece::Attr(attr) | Piece::PresentAttr(attr) => return self.record_attr(attr),
            Piece::Type(ty) => return self.record_type(ty),
            Piece::Resource(name) => {
                self.resource_numbers.insert(name, self.resources.len() as u32);
                self.resources.push(name);
            }
            _ => {}
        }
        Ok(())
    }

    fn record_attr(&mut self, attr: Attr) -> Result<()> {
        let cx = self.cx;
        let start = self.encoder.pieces.len();
        let kind = attr.kind(cx);
        let (dialect, is_binary) = match kind {
            AttrKind::Dialect { def, params } => {
                (def.dialect.name.as_bytes(), codec::write(&mut self.encoder, def, params)?)
            }
            AttrKind::Opaque { dialect, .. } => (dialect.bytes(cx), false),
            _ => (builtin::NAME.as_bytes(), builtin::write_attr(&mut self.encoder, attr, kind)?),
        };
        let body = self.finish_body(start, is_binary, || attr.display(cx).to_string());
        let dialect = self.visit_dialect(dialect);
        self.attrs.insert(attr.index(), body, dialect);
        Ok(())
    }

    fn record_type(&mut self, ty: Type) -> Result<()> {
        let cx = self.cx;
        let start = self.encoder.pieces.len();
        let (dialect, is_binary) = match ty.kind(cx) {
            TypeKind::Dialect { def, params } => {
                (def.dialect.name.as_bytes(), codec::write(&mut self.encoder, def, params)?)
            }
            TypeKind::Opaque { dialect, .. } => (dialect.bytes(cx), false),
            _ => (builtin::NAME.as_bytes(), builtin::write_type(&mut self.encoder, ty)),
        };
        let body = self.finish_body(start, is_binary, || ty.display(cx).to_string());
        let dialect = self.visit_dialect(dialect);
        self.types.insert(ty.index(), body, dialect);
        Ok(())
    }

    fn finish_body(&mut self, start: usize, is_binary: bool, text: impl FnOnce() -> String) -> Body {
        if !is_binary {
            self.encoder.bytes(text().into_bytes());
            self.encoder.byte(0);
        }
        let pieces = start as u32..self.encoder.pieces.len() as u32;
        self.pending.push(pieces.clone());
        Body { pieces, is_binary }
    }

    #[inline]
    pub fn attr(&self, attr: impl Into<Attr>) -> u64 {
        self.attrs.number(attr.into().index())
    }

    #[inline]
    pub fn ty(&self, ty: Type) -> u64 {
        self.types.number(ty.index())
    }

    pub fn resource(&self, name: Name) -> u64 {
        self.resource_numbers[&name].into()
    }

    /// The number of an op's name, and the layout of its properties.
    pub fn op_name(&self, name: OpName) -> (u64, &Layout) {
        let place = self.op_name_places[&name];
        (self.op_names.number(place), &self.op_names.found[place].item.1)
    }
}

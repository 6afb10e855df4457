//! Finds the dialects, op names, attributes and types of a file, and numbers them as MLIR does:
//! the most used first, so that they get the shortest numbers.

use std::cmp::Reverse;
use std::ops::Range;

use hashbrown::HashMap;
use smalti_ir::{Attr, AttrKind, Context, Dict, Ir, Name, Op, OpName, Region, Result, SideTable, Type, TypeKind};

use super::encoder::{Encoder, Piece};
use super::{ValueNumbers, WriteOptions};
use crate::format::since;
use crate::properties::Layout;
use crate::{builtin, codec};

/// An op name, attribute or type in the file.
pub(super) struct Entry<T> {
    pub item: T,
    pub dialect: u32,
    uses: u32,
    number: u32,
}

/// Entries in the order in which they were found, and in the order of the file.
pub(super) struct Table<T> {
    found: Vec<Entry<T>>,
    sorted: Vec<u32>,
}

impl<T> Table<T> {
    fn new() -> Self {
        Self { found: Vec::new(), sorted: Vec::new() }
    }

    fn push(&mut self, item: T, dialect: u32) -> u32 {
        self.found.push(Entry { item, dialect, uses: 1, number: 0 });
        self.found.len() as u32 - 1
    }

    /// Among numbers of one length in bytes, entries of one dialect come together, which makes their runs long.
    fn assign_numbers(&mut self) {
        let found = &mut self.found;
        self.sorted = (0..found.len() as u32).collect();
        self.sorted.sort_by_key(|&index| Reverse(found[index as usize].uses));
        let (mut rest, mut size, mut first_dialect) = (&mut self.sorted[..], 0u64, 0);
        for bytes in 1..=8 {
            size = (1 << (7 * bytes)) - size;
            let (group, later) = rest.split_at_mut(size.min(rest.len() as u64) as usize);
            let dialect = |index: &u32| found[*index as usize].dialect;
            group.sort_by_key(|index| (dialect(index) != first_dialect, dialect(index)));
            (first_dialect, rest) = (group.last().map_or(0, dialect), later);
        }
        (0..).zip(&self.sorted).for_each(|(number, &index)| found[index as usize].number = number);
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

/// The recorded form of an attribute or type.
pub(super) struct Body {
    pub pieces: Range<usize>,
    pub is_binary: bool,
}

/// The attributes or the types of the file.
pub(super) struct Bodies {
    pub table: Table<Body>,
    /// By the context's index: one more than the place in `table`, or 0.
    places: Vec<u32>,
}

impl Bodies {
    /// Counts a use, and tells whether there was one before.
    #[inline]
    fn count_use(&mut self, index: usize) -> bool {
        let place = self.places.get(index).and_then(|place| place.checked_sub(1));
        place.map(|place| self.table.found[place as usize].uses += 1).is_some()
    }

    fn insert(&mut self, index: usize, body: Body, dialect: u32) {
        if index >= self.places.len() {
            self.places.resize((index + 1).next_power_of_two(), 0);
        }
        self.places[index] = self.table.push(body, dialect) + 1;
    }

    #[inline]
    fn number(&self, index: usize) -> u64 {
        self.table.found[self.places[index] as usize - 1].number.into()
    }
}

pub(super) struct Numbering<'c> {
    cx: &'c Context,
    options: &'c WriteOptions,
    pub encoder: Encoder<'c>,
    pub dialects: Vec<&'c [u8]>,
    dialect_numbers: HashMap<&'c [u8], u32>,
    pub op_names: Table<(OpName, Layout)>,
    op_name_places: HashMap<OpName, u32>,
    /// The place of each op's name, and the attributes that go into its dictionary.
    op_parts: SideTable<Op, (u32, Dict)>,
    pub attrs: Bodies,
    pub types: Bodies,
    pub resources: Vec<Name>,
    resource_numbers: HashMap<Name, u32>,
    /// The pieces that have yet to be searched for references, innermost last.
    pending: Vec<Range<usize>>,
}

/// The dialect's part of an op's name, and the rest.
pub(super) fn split_op_name(cx: &Context, name: OpName) -> (&[u8], &[u8]) {
    let full = match name {
        OpName::Registered(def) => def.name.as_bytes(),
        OpName::Unregistered(name) => name.bytes(cx),
    };
    full.iter().position(|&byte| byte == b'.').map_or((full, &[]), |dot| (&full[..dot], &full[dot + 1..]))
}

impl<'c> Numbering<'c> {
    /// Also numbers the blocks and values.
    pub fn new(ir: &'c Ir, root: Op, values: &mut ValueNumbers, options: &'c WriteOptions) -> Result<Self> {
        let mut numbering = Self {
            cx: ir,
            options,
            encoder: Encoder::new(ir, !options.for_older_readers),
            dialects: Vec::new(),
            dialect_numbers: HashMap::new(),
            op_names: Table::new(),
            op_name_places: HashMap::new(),
            op_parts: SideTable::default(),
            attrs: Bodies { table: Table::new(), places: Vec::new() },
            types: Bodies { table: Table::new(), places: Vec::new() },
            resources: Vec::new(),
            resource_numbers: HashMap::new(),
            pending: Vec::new(),
        };
        numbering.visit_op(ir, root)?;
        let mut regions: Vec<_> = root.regions(ir).iter().map(|&region| (region, 0)).collect();
        while let Some((region, first_value)) = regions.pop() {
            numbering.visit_region(ir, region, first_value, values, &mut regions)?;
        }
        numbering.op_names.assign_numbers();
        numbering.attrs.table.assign_numbers();
        numbering.types.table.assign_numbers();
        Ok(numbering)
    }

    /// Adds the regions directly inside to `nested`, each with the number of its first value.
    fn visit_region(
        &mut self,
        ir: &Ir,
        region: Region,
        first_value: u32,
        numbers: &mut ValueNumbers,
        nested: &mut Vec<(Region, u32)>,
    ) -> Result<()> {
        let mut next_value = first_value;
        let mut parents = Vec::new();
        for (block, place) in region.blocks(ir).zip(0..) {
            numbers.blocks[block] = place;
            for &argument in block.arguments(ir) {
                (numbers.values[argument], next_value) = (next_value, next_value + 1);
                self.visit(Piece::Attr(argument.loc(ir).into()))?;
                self.visit(Piece::Type(argument.ty(ir)))?;
            }
            for op in block.ops(ir) {
                for &result in op.results(ir) {
                    (numbers.values[result], next_value) = (next_value, next_value + 1);
                }
                self.visit_op(ir, op).map_err(|error| op.blame(ir, error))?;
                parents.extend((!op.regions(ir).is_empty()).then_some(op));
            }
        }
        numbers.value_counts[region] = next_value - first_value;
        for op in parents {
            let first_value = if numbers.is_isolated[op] { 0 } else { next_value };
            nested.extend(op.regions(ir).iter().map(|&region| (region, first_value)));
        }
        Ok(())
    }

    fn visit_op(&mut self, ir: &Ir, op: Op) -> Result<()> {
        let place = self.visit_op_name(op.op_name(ir));
        op.result_types(ir).try_for_each(|ty| self.visit(Piece::Type(ty)))?;
        let (properties, has_own_section) = (op.properties(ir), self.options.version >= since::PROPERTIES);
        let attributes = if has_own_section || properties.is_empty() { op.discardable_attrs(ir) } else { op.attrs(ir) };
        self.op_parts[op] = (place, attributes);
        if !attributes.is_empty() {
            self.visit(Piece::Attr(attributes.into()))?;
        }
        match properties {
            [Some(attr)] if !op.def(ir).is_registered() => {
                smalti_ir::ensure!(has_own_section, "its properties need version {} of bytecode", since::PROPERTIES);
                self.visit(Piece::Attr(*attr))?;
            }
            [_, ..] if has_own_section => {
                let layout = &self.op_names.found[place as usize].item.1;
                let mut references = smallvec::SmallVec::<[Attr; 8]>::new();
                layout.references(properties).for_each(|attr| references.push(attr));
                references.iter().try_for_each(|&attr| self.visit(Piece::Attr(attr)))?;
            }
            _ => {}
        }
        self.visit(Piece::Attr(op.loc(ir).into()))
    }

    fn visit_op_name(&mut self, name: OpName) -> u32 {
        if let Some(&place) = self.op_name_places.get(&name) {
            self.op_names.found[place as usize].uses += 1;
            return place;
        }
        let dialect = self.visit_dialect(split_op_name(self.cx, name).0);
        let layout = Layout::new(name.def(), self.options.version, self.options.dialect_version(name.def().dialect));
        let place = self.op_names.push((name, layout), dialect);
        self.op_name_places.insert(name, place);
        place
    }

    fn visit_dialect(&mut self, name: &'c [u8]) -> u32 {
        // Nearly always builtin, which the module brings first.
        if self.dialects.first() == Some(&name) {
            return 0;
        }
        *self.dialect_numbers.entry(name).or_insert_with(|| {
            self.dialects.push(name);
            self.dialects.len() as u32 - 1
        })
    }

    /// Counts a use of what `piece` refers to, and then, depth first, of all that is new inside it.
    #[inline(always)]
    fn visit(&mut self, piece: Piece) -> Result<()> {
        if self.count_known(piece) { Ok(()) } else { self.visit_new(piece) }
    }

    fn visit_new(&mut self, piece: Piece) -> Result<()> {
        self.record(piece)?;
        while let Some(pieces) = self.pending.last_mut() {
            match pieces.next() {
                Some(index) if self.count_known(self.encoder.pieces[index]) => {}
                Some(index) => self.record(self.encoder.pieces[index])?,
                None => _ = self.pending.pop(),
            }
        }
        Ok(())
    }

    /// Counts a use, and tells whether nothing else is to do: `piece` was met before, or refers to nothing.
    #[inline(always)]
    fn count_known(&mut self, piece: Piece) -> bool {
        match piece {
            Piece::Attr(attr) | Piece::PresentAttr(attr) => self.attrs.count_use(attr.index()),
            Piece::Type(ty) => self.types.count_use(ty.index()),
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
        let (cx, start) = (self.cx, self.encoder.pieces.len());
        let (dialect, is_binary) = match attr.kind(cx) {
            AttrKind::Dialect { def, params } => {
                (def.dialect.name.as_bytes(), codec::write(&mut self.encoder, def, params)?)
            }
            AttrKind::Opaque { dialect, .. } => (dialect.bytes(cx), false),
            _ => (builtin::NAME.as_bytes(), builtin::write_attr(&mut self.encoder, attr)?),
        };
        let (body, dialect) =
            (self.finish_body(start, is_binary, || attr.display(cx).to_string()), self.visit_dialect(dialect));
        self.attrs.insert(attr.index(), body, dialect);
        Ok(())
    }

    fn record_type(&mut self, ty: Type) -> Result<()> {
        let (cx, start) = (self.cx, self.encoder.pieces.len());
        let (dialect, is_binary) = match ty.kind(cx) {
            TypeKind::Dialect { def, params } => {
                (def.dialect.name.as_bytes(), codec::write(&mut self.encoder, def, params)?)
            }
            TypeKind::Opaque { dialect, .. } => (dialect.bytes(cx), false),
            _ => (builtin::NAME.as_bytes(), builtin::write_type(&mut self.encoder, ty)),
        };
        let (body, dialect) =
            (self.finish_body(start, is_binary, || ty.display(cx).to_string()), self.visit_dialect(dialect));
        self.types.insert(ty.index(), body, dialect);
        Ok(())
    }

    fn finish_body(&mut self, start: usize, is_binary: bool, text: impl FnOnce() -> String) -> Body {
        if !is_binary {
            self.encoder.bytes(text().into_bytes());
            self.encoder.byte(0);
        }
        let pieces = start..self.encoder.pieces.len();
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

    /// The number of the op's name, the layout of its properties, and its dictionary.
    #[inline]
    pub fn op(&self, op: Op) -> (u64, &Layout, Dict) {
        let (place, attributes) = self.op_parts[op];
        let entry = &self.op_names.found[place as usize];
        (entry.number.into(), &entry.item.1, attributes)
    }
}

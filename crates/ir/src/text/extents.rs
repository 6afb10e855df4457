//! How large types and attributes are when written out. Aliases and the tables of bytecode let a small file describe
//! one that is too deep or too large for anything to walk.

use super::aliases::{Item, children};
use crate::{Attr, AttrKind, Context, Result, Type, ensure, limits};

/// Without sharing, a file has at most one part per byte.
const PARTS_PER_BYTE: usize = 16;
const PARTS_OF_ANY_FILE: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: u32,
    /// Zero until it is measured.
    parts: u32,
}

/// Measures the types and attributes of one file, each once.
#[derive(Default)]
pub struct Extents {
    types: Vec<Extent>,
    attrs: Vec<Extent>,
    most_levels: usize,
    most_parts: usize,
}

impl Extents {
    /// For a file of this length, in which nothing may nest deeper than `most_levels`.
    pub fn new(file_bytes: usize, most_levels: usize) -> Self {
        let most_parts = file_bytes.saturating_mul(PARTS_PER_BYTE).max(PARTS_OF_ANY_FILE);
        Self { most_levels, most_parts, ..Self::default() }
    }

    /// Refuses a type that is too deep or too large.
    pub fn check_type(&mut self, cx: &Context, ty: Type) -> Result<()> {
        self.check(cx, Item::Type(ty))
    }

    /// Refuses an attribute that is too deep or too large.
    #[inline]
    pub fn check_attr(&mut self, cx: &Context, attr: Attr) -> Result<()> {
        // Strings have no parts, and locations share theirs by design.
        let is_flat = cx.0.attrs.get(attr.0).is_some_and(|stored| stored.loc().is_some() || stored.bytes().is_some());
        if is_flat { Ok(()) } else { self.check(cx, Item::Attr(attr)) }
    }

    fn check(&mut self, cx: &Context, item: Item) -> Result<()> {
        let Extent { depth, parts } = self.measure(cx, item);
        let Self { most_levels, most_parts, .. } = &*self;
        ensure!(depth as usize <= *most_levels, "nesting is deeper than the limit of {most_levels} levels");
        ensure!(parts as usize <= *most_parts, "written out, this has more than the limit of {most_parts} parts");
        Ok(())
    }

    fn entry(&mut self, item: Item) -> &mut Extent {
        let (table, index) = match item {
            Item::Type(ty) => (&mut self.types, ty.index()),
            Item::Attr(attr) => (&mut self.attrs, attr.index()),
        };
        if index >= table.len() {
            table.resize(index + 1, Extent::default());
        }
        &mut table[index]
    }

    fn measure(&mut self, cx: &Context, item: Item) -> Extent {
        let known = *self.entry(item);
        let mut extent = Extent { depth: 1, parts: 1 };
        if known.parts > 0 {
            return known;
        }
        // Call stacks and debug information share their parts by design, and are written with aliases.
        let is_shared = match item {
            Item::Attr(attr) if attr.as_loc(cx).is_some() => return extent,
            Item::Attr(attr) => matches!(attr.kind(cx), AttrKind::Dialect { def, .. } if def.alias.is_some()),
            Item::Type(_) => false,
        };
        for child in children(cx, item) {
            let inner = limits::with_stack(|| self.measure(cx, child));
            extent.depth = extent.depth.max(inner.depth + 1);
            extent.parts = extent.parts.saturating_add(if is_shared { 1 } else { inner.parts });
        }
        *self.entry(item) = extent;
        extent
    }
}

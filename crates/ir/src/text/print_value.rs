//! Writing types, attributes and locations: aliases, caches, and the choice between builtin and dialect syntax.

use super::printer::Printer;
use crate::{Attr, AttrKind, Loc, NamedAttr, Type, TypeKind, limits};

/// The text of types and attributes that were written before.
#[derive(Default)]
pub(super) struct TextCache {
    bytes: Vec<u8>,
    types: Vec<(u32, u32)>,
    attrs: hashbrown::HashMap<Attr, (u32, u32)>,
}

impl TextCache {
    /// Keeps `text` if it is short, and if it would read the same at another indentation.
    fn keep(&mut self, text: &[u8]) -> Option<(u32, u32)> {
        const LONGEST: usize = 512;
        let start = self.bytes.len();
        let end = u32::try_from(start + text.len()).ok().filter(|_| text.len() <= LONGEST && !text.contains(&b'\n'))?;
        self.bytes.extend_from_slice(text);
        Some((start as u32, end))
    }
}

/// Whether an attribute is followed by its type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum TypeSuffix {
    /// Always.
    Always,
    /// Unless it is the default for such a literal, as inside an array.
    UnlessDefault,
    /// Never.
    Never,
}

impl Printer<'_> {
    #[inline]
    fn write_cached(&mut self, (start, end): (u32, u32)) {
        self.out.extend_from_slice(&self.cache.bytes[start as usize..end as usize]);
    }

    /// Writes a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) {
        if !self.cx.0.types.may_own(ty.0) {
            // In the tables, its index stands for another type.
            return self.builtin_type(ty);
        }
        if self.aliases.is_collecting() {
            return self.aliases.visit_type(self.cx, ty);
        }
        match self.cache.types.get(ty.index()) {
            Some(&range) if range.1 > 0 => self.write_cached(range),
            _ => self.uncached_type(ty),
        }
    }

    fn uncached_type(&mut self, ty: Type) {
        let start = self.held(|printer| {
            if !printer.type_alias(ty) {
                printer.type_body(ty);
            }
        });
        if self.caches_text()
            && let Some(range) = self.cache.keep(&self.out[start..])
        {
            self.cache.types.resize(self.cache.types.len().max(ty.index() + 1), (0, 0));
            self.cache.types[ty.index()] = range;
        }
    }

    /// Printing one type or attribute would pay for a table as large as the context, and gain nothing.
    fn caches_text(&self) -> bool {
        self.names.are_assigned()
    }

    /// Writes a type, and not its alias.
    pub(super) fn type_body(&mut self, ty: Type) {
        limits::with_stack(|| match ty.kind(self.cx) {
            TypeKind::Dialect { def, params } => self.dialect_symbol(def, params),
            TypeKind::Opaque { dialect, text } => self.opaque_symbol("!", dialect, text),
            _ => self.builtin_type(ty),
        });
    }

    /// Writes `a, b`.
    #[inline]
    pub fn types(&mut self, types: impl IntoIterator<Item = Type>) {
        self.list(types, Self::ty);
    }

    /// Writes what follows an arrow: one type bare, unless it is a function type, and others in parentheses.
    pub fn result_types(&mut self, types: impl IntoIterator<Item = Type>) {
        let mut types = types.into_iter();
        match (types.next(), types.next()) {
            (Some(only), None) if only.as_function(self.cx).is_none() => self.ty(only),
            (first, second) => {
                self.write("(");
                self.types(first.into_iter().chain(second).chain(types));
                self.write(")");
            }
        }
    }

    /// Writes ` -> results`, unless there are none.
    pub fn optional_arrow_types(&mut self, types: impl IntoIterator<Item = Type>) {
        let mut types = types.into_iter().peekable();
        if types.peek().is_some() {
            self.write(" -> ");
            self.result_types(types);
        }
    }

    /// Writes `(inputs) -> results`.
    pub fn function_type(&mut self, inputs: impl IntoIterator<Item = Type>, results: impl IntoIterator<Item = Type>) {
        self.write("(");
        self.types(inputs);
        self.write(") -> ");
        self.result_types(results);
    }

    /// Writes an attribute.
    pub fn attr(&mut self, attr: impl Into<Attr>) {
        self.attr_with(attr.into(), TypeSuffix::Always);
    }

    /// Writes an attribute without the `: type` that would follow it.
    pub fn attr_without_type(&mut self, attr: impl Into<Attr>) {
        self.attr_with(attr.into(), TypeSuffix::Never);
    }

    pub(super) fn attr_with(&mut self, attr: Attr, suffix: TypeSuffix) {
        if !self.cx.0.attrs.may_own(attr.0) {
            return self.builtin_attr(attr, suffix);
        }
        if self.aliases.is_collecting() {
            return self.aliases.visit_attr(self.cx, attr);
        }
        if self.attr_alias(attr) {
            return;
        }
        if !matches!(attr.kind(self.cx), AttrKind::Dialect { .. }) || suffix == TypeSuffix::Never || !self.caches_text()
        {
            return self.attr_body(attr, suffix);
        }
        if let Some(&range) = self.cache.attrs.get(&attr) {
            return self.write_cached(range);
        }
        let start = self.held(|printer| printer.attr_body(attr, suffix));
        if let Some(range) = self.cache.keep(&self.out[start..]) {
            self.cache.attrs.insert(attr, range);
        }
    }

    /// Writes an attribute, and not its alias.
    pub(super) fn attr_body(&mut self, attr: Attr, suffix: TypeSuffix) {
        limits::with_stack(|| match attr.kind(self.cx) {
            AttrKind::Dialect { def, params } => {
                self.dialect_symbol(def, params);
                let ty = def.self_type().and_then(|slot| params[slot]?.as_type(self.cx));
                self.type_suffix(ty.unwrap_or(Type::NONE), suffix);
            }
            AttrKind::Opaque { dialect, text, ty } => {
                self.opaque_symbol("#", dialect, text);
                self.type_suffix(ty, suffix);
            }
            AttrKind::Loc(_) if self.options.pretty_locations => self.builtin_loc(Loc(attr)),
            AttrKind::Loc(_) => {
                self.write("loc(");
                self.builtin_loc(Loc(attr));
                self.write(")");
            }
            _ => self.builtin_attr(attr, suffix),
        });
    }

    fn type_suffix(&mut self, ty: Type, suffix: TypeSuffix) {
        if suffix != TypeSuffix::Never && ty != Type::NONE {
            self.write(" : ");
            self.ty(ty);
        }
    }

    /// Writes `name = value`, or the name alone for a unit.
    pub fn dict_entry(&mut self, name: impl AsRef<[u8]>, value: Attr) {
        self.keyword_or_string(name);
        if value != Attr::UNIT {
            self.write(" = ");
            self.attr(value);
        }
    }

    /// Writes `{name = value, flag}`.
    pub fn dict_entries(&mut self, entries: &[NamedAttr]) {
        self.write("{");
        self.list(entries, |printer, entry| printer.dict_entry(entry.name.bytes(printer.cx), entry.value));
        self.write("}");
    }

    /// Writes what stands inside `loc(...)`: an alias, or the location.
    pub fn loc_body(&mut self, loc: Loc) {
        if !self.attr_alias(loc.into()) {
            limits::with_stack(|| self.builtin_loc(loc));
        }
    }
}

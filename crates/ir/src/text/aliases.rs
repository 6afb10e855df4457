//! Aliases such as `#loc3` and `#map`. A dry run of the printer collects what it meets; then they are sorted by
//! depth, so that each is defined before its use, and numbered.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::print_value::TypeSuffix;
use super::printer::Printer;
use crate::def::{Form, ParamDef};
use crate::{Attr, AttrKind, Context, Ir, Loc, LocKind, Op, Type, TypeKind, limits};

#[derive(Clone, Copy)]
pub(super) enum Item {
    Type(Type),
    Attr(Attr),
}

/// What is known of a type or attribute that the dry run met.
#[derive(Clone, Copy, Default)]
struct Visit {
    is_met: bool,
    /// Whether only the trailing locations of ops use it, so that its alias may follow the module.
    is_deferred: bool,
    /// Whether it or anything in it can have an alias, once that was asked.
    holds_alias: Option<bool>,
    /// Zero if neither it nor anything in it has an alias.
    depth: u32,
    /// One more than its index in [`Aliases::named`], or zero.
    alias: u32,
}

struct Alias {
    item: Item,
    name: Cow<'static, str>,
}

#[derive(Default)]
pub(super) struct Aliases {
    is_collecting: bool,
    trailing_locs_met: u64,
    types: Vec<Visit>,
    attrs: Vec<Visit>,
    /// In the order in which they were met, and after the dry run in that of their definitions.
    named: Vec<Alias>,
    /// Their full names, such as `#loc3`, one after the other.
    text: Vec<u8>,
    /// Where each of those starts, and where the last ends.
    bounds: Vec<usize>,
}

type Children = SmallVec<[Item; 4]>;

impl Aliases {
    pub fn collecting() -> Self {
        Self { is_collecting: true, ..Self::default() }
    }

    #[inline]
    pub fn is_collecting(&self) -> bool {
        self.is_collecting
    }

    #[inline(always)]
    fn get(&self, item: Item) -> Visit {
        match item {
            Item::Type(ty) => self.types.get(ty.index()),
            Item::Attr(attr) => self.attrs.get(attr.index()),
        }
        .copied()
        .unwrap_or_default()
    }

    fn entry(&mut self, item: Item) -> &mut Visit {
        let (table, index) = match item {
            Item::Type(ty) => (&mut self.types, ty.index()),
            Item::Attr(attr) => (&mut self.attrs, attr.index()),
        };
        if index >= table.len() {
            table.resize((index + 1).next_power_of_two(), Visit::default());
        }
        &mut table[index]
    }

    pub fn has_attr(&self, attr: Attr) -> bool {
        self.get(Item::Attr(attr)).alias > 0
    }

    pub fn has_type(&self, ty: Type) -> bool {
        self.get(Item::Type(ty)).alias > 0
    }

    #[inline]
    pub fn visit_type(&mut self, cx: &Context, ty: Type) {
        self.visit(cx, Item::Type(ty), false);
    }

    #[inline]
    pub fn visit_attr(&mut self, cx: &Context, attr: Attr) {
        self.visit(cx, Item::Attr(attr), false);
    }

    #[inline]
    pub fn visit_trailing_loc(&mut self, cx: &Context, loc: Loc) {
        self.trailing_locs_met += 1;
        self.visit(cx, Item::Attr(loc.into()), true);
    }

    pub fn trailing_locs_met(&self) -> u64 {
        self.trailing_locs_met
    }

    /// Whether nothing in `op` can have an alias, so that the dry run may pass over it.
    #[inline]
    pub fn is_plain_op(&mut self, ir: &Ir, op: Op) -> bool {
        op.regions(ir).is_empty()
            && !op.operand_types(ir).any(|ty| self.holds_alias(ir, Item::Type(ty)))
            && !op.result_types(ir).any(|ty| self.holds_alias(ir, Item::Type(ty)))
            && !op.properties(ir).iter().flatten().any(|&attr| self.holds_alias(ir, Item::Attr(attr)))
            && !self.holds_alias(ir, Item::Attr(op.discardable_attrs(ir).into()))
    }

    #[inline(always)]
    fn holds_alias(&mut self, cx: &Context, item: Item) -> bool {
        self.get(item).holds_alias.unwrap_or_else(|| self.search_for_alias(cx, item))
    }

    fn search_for_alias(&mut self, cx: &Context, item: Item) -> bool {
        let found = alias_name(cx, item).is_some()
            || limits::with_stack(|| children(cx, item).into_iter().any(|child| self.holds_alias(cx, child)));
        *self.entry(item).holds_alias.insert(found)
    }

    /// Returns the item's depth.
    #[inline]
    fn visit(&mut self, cx: &Context, item: Item, is_deferred: bool) -> u32 {
        let known = self.get(item);
        if known.is_met && (is_deferred || !known.is_deferred) {
            return known.depth;
        }
        limits::with_stack(|| self.explore(cx, item, is_deferred, known))
    }

    /// Visits an item that is new, or that turns out not to be deferred after all.
    fn explore(&mut self, cx: &Context, item: Item, is_deferred: bool, known: Visit) -> u32 {
        let mut alias = known.alias;
        if !known.is_met
            && let Some(name) = alias_name(cx, item)
        {
            self.named.push(Alias { item, name });
            alias = self.named.len() as u32;
        }
        let children = children(cx, item);
        let deepest = children.iter().map(|&child| self.visit(cx, child, is_deferred)).max().unwrap_or(0);
        let depth = if deepest > 0 { deepest + 1 } else { u32::from(alias > 0) };
        *self.entry(item) = Visit { is_met: true, is_deferred, holds_alias: Some(depth > 0), depth, alias };
        depth
    }

    /// Ends the dry run, and gives each alias its full name.
    pub fn finish(&mut self) {
        self.is_collecting = false;
        let mut named = std::mem::take(&mut self.named);
        // Names are few, so the first sort mostly finds them in order, and the second compares only numbers.
        named.sort_by(|first, second| first.name.cmp(&second.name));
        named.sort_by_key(|alias| (self.get(alias.item).depth, matches!(alias.item, Item::Attr(_))));

        // Only a name that ends in a digit can equal another name with its number.
        let may_clash = named.iter().any(|alias| ends_in_digit(&alias.name));
        let mut counts = HashMap::<&str, u32>::new();
        let mut taken = HashSet::new();
        self.bounds.push(0);
        for (index, alias) in (1..).zip(&named) {
            let count = counts.entry(&alias.name).or_default();
            let start = self.text.len();
            loop {
                alias.write(*count, &mut self.text);
                *count += 1;
                if !may_clash || taken.insert(self.text[start..].to_vec()) {
                    break;
                }
                self.text.truncate(start);
            }
            self.bounds.push(self.text.len());
            self.entry(alias.item).alias = index;
        }
        drop(counts);
        self.named = named;
    }
}

fn ends_in_digit(name: &str) -> bool {
    name.ends_with(|last: char| last.is_ascii_digit())
}

impl Alias {
    /// `number` tells it from earlier aliases of its name, and is not written if it is zero.
    fn write(&self, number: u32, out: &mut Vec<u8>) {
        out.push(if matches!(self.item, Item::Type(_)) { b'!' } else { b'#' });
        out.extend_from_slice(self.name.as_bytes());
        if number > 0 {
            if ends_in_digit(&self.name) {
                out.push(b'_');
            }
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
    }
}

fn alias_name(cx: &Context, item: Item) -> Option<Cow<'static, str>> {
    const LONGEST_PLAIN_TUPLE: usize = 16;
    let from_hook = |def: &ParamDef, attr: Attr| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '$' | '_' | '-');
        def.alias?(cx, attr).filter(|name| !name.is_empty()).map(|name| name.replace(|c| !is_allowed(c), "_").into())
    };
    match item {
        Item::Type(ty) => match ty.kind(cx) {
            TypeKind::Tuple(members) if members.len() > LONGEST_PLAIN_TUPLE => Some("tuple".into()),
            TypeKind::Dialect { def, .. } if def.alias.is_some() => from_hook(def, cx.type_attr(ty)),
            _ => None,
        },
        Item::Attr(attr) => match attr.kind(cx) {
            AttrKind::Loc(_) => Some("loc".into()),
            AttrKind::AffineMap(_) => Some("map".into()),
            AttrKind::IntegerSet(_) => Some("set".into()),
            AttrKind::Distinct { value, .. } if value != Attr::UNIT => Some("distinct".into()),
            AttrKind::Dialect { def, .. } => from_hook(def, attr),
            _ => None,
        },
    }
}

pub(super) fn children(cx: &Context, item: Item) -> Children {
    let types = |types: &[Type]| types.iter().copied().map(Item::Type).collect::<Children>();
    let attrs_then = |attrs: [Option<Attr>; 2], ty: Type| {
        attrs.into_iter().flatten().map(Item::Attr).chain([Item::Type(ty)]).collect()
    };
    let loc = |loc: Loc| Item::Attr(loc.into());
    match item {
        Item::Type(ty) => match ty.kind(cx) {
            TypeKind::Tuple(members) => types(members),
            TypeKind::Function { inputs, results } => types(inputs).into_iter().chain(types(results)).collect(),
            TypeKind::Tensor { element, encoding, .. } => {
                [Item::Type(element)].into_iter().chain(encoding.map(Item::Attr)).collect()
            }
            TypeKind::MemRef { element, layout, space, .. } => attrs_then([layout, space], element),
            TypeKind::UnrankedMemRef { element, space } => attrs_then([None, space], element),
            TypeKind::Complex(element) | TypeKind::UnrankedTensor { element } | TypeKind::Vector { element, .. } => {
                types(&[element])
            }
            TypeKind::Dialect { def, params } => parameters(cx, def, params),
            _ => Children::new(),
        },
        Item::Attr(attr) => match attr.kind(cx) {
            AttrKind::Type(ty) => types(&[ty]),
            AttrKind::Array(items) => items.iter().copied().map(Item::Attr).collect(),
            AttrKind::Dict(entries) => entries.iter().map(|entry| Item::Attr(entry.value)).collect(),
            AttrKind::Distinct { value, .. } => smallvec![Item::Attr(value)],
            AttrKind::Loc(LocKind::Name { child, .. }) if child != Loc::UNKNOWN => smallvec![loc(child)],
            AttrKind::Loc(LocKind::CallSite { callee, caller }) => smallvec![loc(callee), loc(caller)],
            AttrKind::Loc(LocKind::Fused { locs, metadata }) => {
                metadata.map(Item::Attr).into_iter().chain(locs.iter().copied().map(loc)).collect()
            }
            AttrKind::Loc(_) | AttrKind::String(_) => Children::new(),
            AttrKind::Dialect { def, params } => parameters(cx, def, params),
            _ => attr.ty(cx).map(Item::Type).into_iter().collect(),
        },
    }
}

/// The attributes that only wrap a parameter here do not exist in MLIR, so they add no depth.
fn parameters(cx: &Context, def: &ParamDef, params: &[Option<Attr>]) -> Children {
    let unwrapped =
        |form: Form, attr: Attr| attr.as_type(cx).filter(|_| form == Form::Type).map_or(Item::Attr(attr), Item::Type);
    let mut items = Children::new();
    for (slot, &value) in def.params.iter().zip(params).filter(|(slot, value)| !slot.is_implied(cx, **value)) {
        match (slot.rule.form, value.and_then(|value| value.as_array(cx))) {
            (Form::List(&form), Some(list)) => items.extend(list.iter().map(|&item| unwrapped(form, item))),
            (form, _) => items.extend(value.map(|value| unwrapped(form, value))),
        }
    }
    items
}

impl Printer<'_> {
    #[inline(always)]
    fn alias(&mut self, item: Item) -> bool {
        let index = self.aliases.get(item).alias as usize;
        if index > 0 {
            let Aliases { text, bounds, .. } = &self.aliases;
            self.out.extend_from_slice(&text[bounds[index - 1]..bounds[index]]);
        }
        index > 0
    }

    /// Writes the alias of `ty`, and tells whether it has one.
    #[inline]
    pub(super) fn type_alias(&mut self, ty: Type) -> bool {
        self.alias(Item::Type(ty))
    }

    /// Writes the alias of `attr`, and tells whether it has one.
    #[inline]
    pub(super) fn attr_alias(&mut self, attr: Attr) -> bool {
        self.alias(Item::Attr(attr))
    }

    /// Writes a line for each alias that goes after the module, or for each that goes before.
    pub(super) fn alias_definitions(&mut self, deferred: bool) {
        for index in 0..self.aliases.named.len() {
            let item = self.aliases.named[index].item;
            if self.aliases.get(item).is_deferred == deferred {
                self.alias(item);
                self.write(" = ");
                match item {
                    Item::Type(ty) => self.type_body(ty),
                    Item::Attr(attr) => self.attr_body(attr, TypeSuffix::Always),
                }
                self.write("\n");
                self.flush_if_full();
            }
        }
    }
}

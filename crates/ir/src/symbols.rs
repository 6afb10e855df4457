//! Symbols: ops that are found by name, and the references to them.

use hashbrown::{HashMap, HashSet};

use crate::def::Traits;
use crate::{Attr, AttrKind, Context, Ir, Name, Op, Place, Result, error};

/// The attribute that names a symbol.
pub const NAME: &str = "sym_name";
/// The attribute that says who may refer to a symbol.
pub const VISIBILITY: &str = "sym_visibility";
pub(crate) const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];

/// The name of `op`, if it has one.
#[inline]
pub fn name(ir: &Ir, op: impl Into<Op>) -> Option<Name> {
    op.into().attr(ir, NAME)?.as_name(ir)
}

/// `public`, `private` or `nested`.
pub fn visibility(ir: &Ir, op: impl Into<Op>) -> &str {
    op.into().attr(ir, VISIBILITY).and_then(|attr| attr.as_str(ir)).unwrap_or("public")
}

/// Whether only its own symbol table may refer to `op`.
pub fn is_private(ir: &Ir, op: impl Into<Op>) -> bool {
    visibility(ir, op) == "private"
}

/// The symbol table that is `op`, or the nearest one around it.
pub fn nearest_table(ir: &Ir, op: impl Into<Op>) -> Option<Op> {
    let op: Op = op.into();
    std::iter::once(op).chain(op.ancestors(ir)).find(|op| op.has(ir, Traits::SYMBOL_TABLE))
}

/// The symbol directly in `table` that has this name.
pub fn lookup_in(ir: &Ir, table: Op, wanted: Name) -> Option<Op> {
    /// Meshes stand first, and most modules are small.
    const SEARCHED: usize = 8;
    let is_wanted = |&op: &Op| name(ir, op) == Some(wanted);
    table.children(ir).take(SEARCHED).find(is_wanted).or_else(|| {
        let mut hints = ir.symbol_hints.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let hint = hints.get(&(table, wanted)).copied();
        hint.filter(|op| ir.contains(*op) && op.parent_op(ir) == Some(table) && is_wanted(op)).or_else(|| {
            let found = table.children(ir).find(is_wanted)?;
            hints.extend(table.children(ir).rev().filter_map(|op| Some(((table, name(ir, op)?), op))));
            Some(found)
        })
    })
}

/// The symbol of this name in the nearest table at or around `from`.
pub fn lookup(ir: &Ir, from: impl Into<Op>, name: Name) -> Option<Op> {
    lookup_in(ir, nearest_table(ir, from)?, name)
}

/// The symbol that a reference such as `@outer::@inner` names, seen from `from`.
pub fn lookup_ref(ir: &Ir, from: impl Into<Op>, reference: Attr) -> Option<Op> {
    resolve(ir, from.into(), reference, |table, name| lookup_in(ir, table, name))
}

pub(crate) fn resolve(ir: &Ir, from: Op, reference: Attr, mut find: impl FnMut(Op, Name) -> Option<Op>) -> Option<Op> {
    let AttrKind::Symbol { root, nested } = reference.kind(ir) else { return None };
    let outermost = find(nearest_table(ir, from)?, root)?;
    nested.iter().try_fold(outermost, |table, &name| table.has(ir, Traits::SYMBOL_TABLE).then(|| find(table, name))?)
}

/// The symbols directly in one op, by name. It stays right as long as changes go through it.
#[derive(Clone, Debug)]
pub struct SymbolTable {
    table: Op,
    symbols: HashMap<Name, Op>,
    /// One counter for all names, as in MLIR.
    next_suffix: u32,
}

impl SymbolTable {
    /// Indexes the symbols in `table`. Of two with one name, the first counts.
    pub fn new(ir: &Ir, table: impl Into<Op>) -> Self {
        let table: Op = table.into();
        let symbols = table.children(ir).rev().filter_map(|op| Some((name(ir, op)?, op))).collect();
        Self { table, symbols, next_suffix: 0 }
    }

    /// The op that holds the symbols.
    pub fn op(&self) -> Op {
        self.table
    }

    /// The symbol of this name.
    #[inline]
    pub fn get(&self, name: Name) -> Option<Op> {
        self.symbols.get(&name).copied()
    }

    /// Adds `op`, at `place` or, if it is in no block yet, at the end. If its name is taken it gets a
    /// number, as in `name_0`. Returns the name.
    pub fn insert(&mut self, ir: &mut Ir, op: impl Into<Op>, place: Option<Place>) -> Result<Name> {
        let op: Op = op.into();
        ir.check(&[op, self.table])?;
        let wanted = name(ir, op).ok_or_else(|| op.error(ir, "has no name, so it is no symbol"))?;
        if let Some(place) = place.map(Ok).or_else(|| op.parent_block(ir).is_none().then(|| self.end(ir))) {
            ir.insert(op, place?)?;
        }
        let mut chosen = wanted;
        while *self.symbols.entry(chosen).or_insert(op) != op {
            chosen = ir.intern([wanted.bytes(ir), format!("_{}", self.next_suffix).as_bytes()].concat());
            self.next_suffix += 1;
        }
        ir.set_attr(op, NAME, chosen);
        Ok(chosen)
    }

    fn end(&self, ir: &Ir) -> Result<Place> {
        let block = self.table.regions(ir).first().and_then(|region| region.entry(ir));
        let block = block.ok_or_else(|| error!("'{}' has no block for symbols", self.table.name(ir)))?;
        Ok(block.terminator(ir).map_or(Place::End(block), Place::Before))
    }

    /// Forgets `op`, which stays where it is.
    pub fn remove(&mut self, ir: &Ir, op: impl Into<Op>) {
        let op: Op = op.into();
        if let Some(name) = name(ir, op).filter(|&name| self.get(name) == Some(op)) {
            self.symbols.remove(&name);
        }
    }

    /// Forgets and erases `op`.
    pub fn erase(&mut self, ir: &mut Ir, op: impl Into<Op>) -> Result<()> {
        let op: Op = op.into();
        ir.check(&[op])?;
        self.remove(ir, op);
        ir.erase(op)
    }
}

/// Finds the symbol references in attributes. It reports each one every time, but looks inside an attribute only once.
#[derive(Default, Debug)]
pub struct References {
    /// By the index of an attribute: its part of `found`, once it is known.
    spans: Vec<Option<(u32, u32)>>,
    found: Vec<Attr>,
}

impl References {
    /// Calls `found` with the symbol references in the attributes of `op`, nested ops aside.
    #[inline(always)]
    pub fn of_op(&mut self, ir: &Ir, op: Op, found: &mut dyn FnMut(Attr)) {
        let discardable = op.discardable_attrs(ir).into();
        for &attr in op.properties(ir).iter().flatten() {
            self.report(ir, attr, found);
        }
        self.report(ir, discardable, found);
    }

    #[inline(always)]
    fn report(&mut self, cx: &Context, attr: Attr, found: &mut dyn FnMut(Attr)) {
        let is_known_to_have_none = matches!(self.spans.get(attr.index()), Some(Some((start, end))) if start == end);
        if !is_known_to_have_none {
            self.of_attr(cx, attr).iter().copied().for_each(found);
        }
    }

    /// The distinct symbol references in `attr`.
    #[inline]
    pub fn of_attr(&mut self, cx: &Context, attr: Attr) -> &[Attr] {
        let (start, end) = self.spans.get(attr.index()).copied().flatten().unwrap_or_else(|| self.explore(cx, attr));
        &self.found[start as usize..end as usize]
    }

    fn explore(&mut self, cx: &Context, attr: Attr) -> (u32, u32) {
        let mut inside = Vec::new();
        let mut seen = HashSet::new();
        if let AttrKind::Symbol { .. } = attr.kind(cx) {
            inside.push(attr);
        }
        let visit = |part| inside.extend(self.of_attr(cx, part).iter().filter(|&&reference| seen.insert(reference)));
        crate::limits::with_stack(|| for_each_part(cx, attr, visit));
        let span = (self.found.len() as u32, (self.found.len() + inside.len()) as u32);
        self.found.extend(inside);
        if self.spans.len() <= attr.index() {
            self.spans.resize((attr.index() + 1).next_power_of_two(), None);
        }
        self.spans[attr.index()] = Some(span);
        span
    }
}

fn for_each_part(cx: &Context, attr: Attr, mut visit: impl FnMut(Attr)) {
    match attr.kind(cx) {
        AttrKind::Array(items) => items.iter().copied().for_each(visit),
        AttrKind::Dict(entries) => entries.iter().for_each(|entry| visit(entry.value)),
        AttrKind::Dialect { params, .. } => params.iter().flatten().copied().for_each(visit),
        AttrKind::Distinct { value, .. } => visit(value),
        _ => {}
    }
}

/// The ops inside `scope` whose references resolve in the same table: nested tables themselves, but not their contents.
pub fn ops_in_scope(ir: &Ir, scope: Op) -> impl Iterator<Item = Op> {
    let mut walk = scope.walk(ir);
    walk.next();
    std::iter::from_fn(move || {
        walk.next().inspect(|op| {
            if op.has(ir, Traits::SYMBOL_TABLE) {
                walk.skip_regions()
            }
        })
    })
}

/// Makes the references to `old` inside `scope` refer to `new`. The symbol itself keeps its name.
pub fn rename_uses(ir: &mut Ir, scope: impl Into<Op>, old: Name, new: Name) {
    rename_all_uses(ir, scope, |name| if name == old { new } else { name });
}

/// Like [`rename_uses`], for any number of symbols at once.
pub fn rename_all_uses(ir: &mut Ir, scope: impl Into<Op>, rename: impl Fn(Name) -> Name) {
    let mut replacer = crate::Replacer::new(|cx: &Context, attr: Attr| match attr.kind(cx) {
        AttrKind::Symbol { root, nested } => Some(cx.intern_attr(AttrKind::Symbol { root: rename(root), nested })),
        _ => None,
    });
    for op in ops_in_scope(ir, scope.into()).collect::<Vec<_>>() {
        replacer.replace_in_op(ir, op);
    }
}

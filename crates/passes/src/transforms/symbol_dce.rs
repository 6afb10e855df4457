//! `symbol-dce`

use hashbrown::{HashMap, HashSet};
use smalti_ir::symbols::{self, References, SymbolTable};
use smalti_ir::{Attr, AttrKind, Ir, Op, Result, Traits};

use crate::PassDef;

/// Erases private symbols that nothing live refers to.
pub static SYMBOL_DCE: PassDef =
    PassDef::new("symbol-dce", "Erase private symbols that nothing refers to", |pass, root| {
        erase_dead_symbols(pass, root)
    });

/// Erases the symbols in the table `root`, and in the tables inside it, that nothing outside or live can refer to.
#[doc(hidden)]
pub fn erase_dead_symbols(ir: &mut Ir, root: Op) -> Result<()> {
    if !root.has(ir, Traits::SYMBOL_TABLE) {
        return Err(root.error(ir, "is no symbol table, so symbol-dce cannot run on it"));
    }
    let is_hidden = root.parent_op(ir).is_none() || !is_symbol(ir, root) || symbols::is_private(ir, root);
    let mut liveness = Liveness {
        ir,
        live: HashSet::new(),
        pending: Vec::new(),
        tables: HashMap::new(),
        entered: HashSet::new(),
        undecided: 0,
    };
    liveness.enter_table(root, is_hidden);
    liveness.propagate();
    let Liveness { live, entered, .. } = liveness;
    let mut dead: Vec<Op> =
        entered.iter().flat_map(|table| table.children(ir)).filter(|op| !live.contains(op)).collect();
    // The order of erasing decides which slots later ops get, and must not depend on a hash.
    dead.sort_unstable_by_key(|op| op.index());
    if dead.is_empty() { Ok(()) } else { ir.erase_all(&dead, &[]) }
}

fn is_symbol(ir: &Ir, op: Op) -> bool {
    op.has(ir, Traits::SYMBOL) && symbols::name(ir, op).is_some()
}

struct Liveness<'a> {
    ir: &'a Ir,
    live: HashSet<Op>,
    /// Live ops whose references are still to be followed, and whether their table is hidden from outside.
    pending: Vec<(Op, bool)>,
    tables: HashMap<Op, SymbolTable>,
    /// The live tables.
    entered: HashSet<Op>,
    /// The symbols of those that are not marked, and the tables among all their symbols, through which a reference can
    /// reach further. While there are none, references have nothing to tell.
    undecided: usize,
}

impl Liveness<'_> {
    fn mark(&mut self, op: Op, is_hidden: bool) {
        if self.live.insert(op) {
            self.pending.push((op, is_hidden));
            let was_counted = op.parent_op(self.ir).is_some_and(|table| self.entered.contains(&table));
            self.undecided -= usize::from(was_counted && !op.has(self.ir, Traits::SYMBOL_TABLE));
        }
    }

    fn enter_table(&mut self, table: Op, is_hidden: bool) {
        let ir = self.ir;
        self.entered.insert(table);
        let is_undecided = |op: &Op| op.has(ir, Traits::SYMBOL_TABLE) || !self.live.contains(op);
        self.undecided += table.children(ir).filter(is_undecided).count();
        for op in table.children(ir) {
            let is_visible = match symbols::visibility(ir, op) {
                "public" => true,
                visibility => visibility == "nested" && !is_hidden,
            };
            if !is_symbol(ir, op) || is_visible || !op.is_unused(ir) {
                self.mark(op, is_hidden);
            }
        }
    }

    fn propagate(&mut self) {
        let ir = self.ir;
        let mut references = References::default();
        let mut followed = HashSet::new();
        // Most references repeat the one before, such as that to the mesh, and need no hashing.
        let mut last_followed = None;
        while let Some((owner, is_hidden)) = self.pending.pop() {
            let Some(table) = owner.parent_op(ir) else { continue };
            let mut walk = owner.walk(ir);
            while let Some(op) = walk.next() {
                if self.undecided > 0 {
                    references.of_op(ir, op, &mut |reference| {
                        let key = (table, reference);
                        if last_followed.replace(key) != Some(key) && followed.insert(key) {
                            self.follow(table, reference, is_hidden);
                        }
                    });
                }
                if op.has(ir, Traits::SYMBOL_TABLE) {
                    self.enter_table(op, is_hidden || !is_symbol(ir, op) || symbols::is_private(ir, op));
                    walk.skip_regions();
                }
            }
        }
    }

    /// Marks each symbol on the path of `reference`.
    fn follow(&mut self, mut table: Op, reference: Attr, is_hidden: bool) {
        let ir = self.ir;
        let AttrKind::Symbol { root, nested } = reference.kind(ir) else { return };
        for name in std::iter::once(root).chain(nested.iter().copied()) {
            let symbols = self.tables.entry(table).or_insert_with(|| SymbolTable::new(ir, table));
            let Some(symbol) = symbols.get(name).filter(|_| table.has(ir, Traits::SYMBOL_TABLE)) else { return };
            self.mark(symbol, is_hidden);
            table = symbol;
        }
    }
}

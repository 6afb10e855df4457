//! Which ops call which functions.

use hashbrown::{HashMap, HashSet};
use smalti_ir::interfaces::Call;
use smalti_ir::symbols::{self, References, SymbolTable};
use smalti_ir::{Attr, AttrKind, Function, Ir, Op, Traits};

use crate::flow::exits;

/// The calls in a tree of ops, and the functions that they reach.
#[derive(Default)]
pub(crate) struct Calls {
    /// The function with a body that each direct call calls.
    pub callees: HashMap<Op, Function>,
    /// The calls of each function, in program order.
    pub callers: HashMap<Op, Vec<Op>>,
    /// Symbols that are named by something other than the callee of a call.
    pub escaped: HashSet<Op>,
}

/// Resolves references, and indexes each table once.
#[derive(Default)]
pub(crate) struct Resolver(HashMap<Op, SymbolTable>);

impl Resolver {
    pub fn resolve(&mut self, ir: &Ir, from: Op, reference: Attr) -> Option<Op> {
        let AttrKind::Symbol { root, nested } = reference.kind(ir) else { return None };
        let table = symbols::nearest_table(ir, from.parent_op(ir)?)?;
        let mut find = |table: Op, name| self.0.entry(table).or_insert_with(|| SymbolTable::new(ir, table)).get(name);
        std::iter::once(root).chain(nested.iter().copied()).try_fold(table, &mut find)
    }

    /// The function with a body that `op` calls by name.
    pub fn callee(&mut self, ir: &Ir, op: Op) -> Option<Function> {
        let reference = (op.interface::<Call>(ir)?.callee)(ir, op)?;
        Function::of(ir, self.resolve(ir, op, reference)?).filter(|function| !function.is_declaration(ir))
    }
}

impl Calls {
    pub fn of(ir: &Ir, root: Op) -> Self {
        let mut calls = Self::default();
        let mut resolver = Resolver::default();
        let mut references = References::default();
        for op in root.walk(ir).skip(1) {
            let mut callee = resolver.callee(ir, op).filter(|callee| root.is_ancestor_of(ir, **callee));
            if let Some(callee) = callee {
                calls.callees.insert(op, callee);
                calls.callers.entry(*callee).or_default().push(op);
            }
            references.of_op(ir, op, &mut |reference| {
                let symbol = resolver.resolve(ir, op, reference);
                // The first reference to the callee is the call itself.
                if callee.take_if(|callee| Some(**callee) == symbol).is_none() {
                    calls.escaped.extend(symbol);
                }
            });
        }
        calls
    }

    /// Whether the calls of `function` that are listed here are all that can ever happen.
    pub fn knows_all_callers(&self, ir: &Ir, root: Op, function: Function) -> bool {
        *function != root && symbols::is_private(ir, function) && !self.escaped.contains(&*function)
    }
}

/// The positions of the operands that are the arguments of the call `op`.
pub(crate) fn call_arguments(ir: &Ir, op: Op) -> std::ops::Range<usize> {
    op.interface::<Call>(ir)
        .and_then(|call| op.group_range(ir, smalti_ir::def::Group::Operand(call.arguments)))
        .unwrap_or(0..0)
}

/// The ops that return from `function`.
pub(crate) fn returns(ir: &Ir, function: Function) -> impl Iterator<Item = Op> {
    exits(ir, *function).filter(|end| end.has(ir, Traits::RETURN_LIKE))
}

//! The verifier: checks ops against their definitions and against the rules that hold for all ops.

mod constraints;
mod contents;
mod structure;
mod traits;
mod tree;

use std::cell::{Cell, RefCell};
use std::ops::Deref;

pub(crate) use contents::Valid;
use hashbrown::{HashMap, HashSet};

use crate::def::{Dialect, TypeRule, VerifyHook};
use crate::dominance::Dominance;
use crate::symbols::{self, SymbolTable};
use crate::{Attr, ErrorKind, Ir, Name, Op, Result, Type, Types};

/// One run of the verifier, as hooks see it. It dereferences to the [`Ir`].
pub struct Verifier<'a> {
    ir: &'a Ir,
    /// `None` when one op is checked, where indexing a table would cost more than searching it.
    tables: Option<RefCell<HashMap<Op, SymbolTable>>>,
    seen: RefCell<HashSet<[usize; 3]>>,
    /// Constraints and types that went together lately.
    accepted_types: Vec<Cell<(usize, usize)>>,
    /// Borrowed from the `Ir` for this run.
    valid: RefCell<Valid>,
    /// The name of the last discardable attribute, with its dialect. Most are the same, such as `sdy.sharding`.
    last_owner: Cell<Option<(Name, Option<&'static Dialect>)>>,
    dominance: Dominance,
}

impl Deref for Verifier<'_> {
    type Target = Ir;

    #[inline]
    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl Drop for Verifier<'_> {
    fn drop(&mut self) {
        self.ir.swap_valid(self.valid.take());
    }
}

impl Ir {
    /// Checks `op` and everything in it, and returns the first fault. This is free if nothing has changed since
    /// it last passed.
    pub fn verify(&self, op: impl Into<Op>) -> Result<()> {
        let op: Op = op.into();
        self.check(&[op])?;
        if !self.is_verified(op) {
            tree::check(&Verifier::for_many_ops(self), op).map_err(|error| error.of_kind(ErrorKind::Invalid))?;
            self.mark_verified(op);
        }
        Ok(())
    }

    /// Those of `ops` that fail their own checks. What is inside them is not looked at.
    #[doc(hidden)]
    pub fn invalid_among(&self, ops: &[Op]) -> Vec<Op> {
        let mut verifier = Verifier::for_one_op(self);
        verifier.tables = Some(RefCell::default());
        let check = |op: Op| verifier.enter(op).and_then(|()| verifier.run(op.def(self).verify_symbols, op));
        ops.iter().copied().filter(|&op| check(op).is_err()).collect()
    }
}

/// The result types of an op that has none yet.
pub(crate) fn infer_results(ir: &Ir, op: Op) -> Result<Types> {
    let verifier = Verifier::for_one_op(ir);
    verifier.check_contents(op)?;
    verifier.check_inputs(op)?;
    verifier.infer(op)
}

impl<'a> Verifier<'a> {
    pub(crate) fn for_one_op(ir: &'a Ir) -> Self {
        Self {
            ir,
            tables: None,
            seen: RefCell::default(),
            accepted_types: Vec::new(),
            valid: RefCell::new(ir.swap_valid(Valid::default())),
            last_owner: Cell::new(None),
            dominance: Dominance::default(),
        }
    }

    fn for_many_ops(ir: &'a Ir) -> Self {
        let mut verifier = Self::for_one_op(ir);
        verifier.tables = Some(RefCell::default());
        verifier.accepted_types = vec![Cell::default(); 512];
        verifier
    }

    /// The IR, for longer than this borrow of the verifier.
    pub fn ir(&self) -> &'a Ir {
        self.ir
    }

    fn lookup_in(&self, table: Op, name: Name) -> Option<Op> {
        match &self.tables {
            Some(tables) => {
                tables.borrow_mut().entry(table).or_insert_with(|| SymbolTable::new(self.ir, table)).get(name)
            }
            None => symbols::lookup_in(self.ir, table, name),
        }
    }

    /// The symbol of this name in the nearest table at or around `from`.
    pub fn lookup(&self, from: impl Into<Op>, name: Name) -> Option<Op> {
        self.lookup_in(symbols::nearest_table(self.ir, from)?, name)
    }

    /// The symbol that a reference such as `@outer::@inner` names, seen from `from`.
    pub fn lookup_ref(&self, from: impl Into<Op>, reference: Attr) -> Option<Op> {
        symbols::resolve(self.ir, from.into(), reference, |table, name| self.lookup_in(table, name))
    }

    /// True only the first time that this run meets `key`, so that a hook can skip what it has checked.
    #[doc(hidden)]
    pub fn first_time(&self, key: [usize; 3]) -> bool {
        self.seen.borrow_mut().insert(key)
    }

    #[inline]
    fn accepts(&self, rule: &'static TypeRule, ty: Type) -> bool {
        let key = (std::ptr::from_ref(rule).addr(), ty.index());
        let place = self.accepted_types.get((key.0 / size_of::<TypeRule>() * 31 + key.1) % 512);
        if place.is_some_and(|place| place.get() == key) {
            return true;
        }
        let accepted = (rule.test)(self.ir, ty);
        place.filter(|_| accepted).inspect(|place| place.set(key));
        accepted
    }

    #[inline]
    pub(crate) fn run(&self, hooks: &[VerifyHook], op: Op) -> Result<()> {
        hooks.iter().try_for_each(|hook| hook(self, op))
    }

    /// Checks the types, attributes and locations of `op`, on which all other checks rely.
    #[inline]
    pub(crate) fn check_contents(&self, op: Op) -> Result<()> {
        self.valid.borrow_mut().check_op(self.ir, op)
    }

    /// The checks that come before those of nested ops.
    #[inline]
    pub(crate) fn enter(&self, op: Op) -> Result<()> {
        self.check_contents(op)?;
        if op.def(self).is_registered() {
            self.check_definition(op)?;
        }
        self.check_dialect_attrs(op)
    }

    fn check_definition(&self, op: Op) -> Result<()> {
        self.check_inputs(op)?;
        self.check_results(op)?;
        self.check_traits(op)?;
        self.run(op.def(self).verify, op)?;
        if op.regions(self).is_empty() { self.check_inferred(op) } else { Ok(()) }
    }

    /// The checks that come after those of nested ops.
    #[inline]
    pub(crate) fn leave(&self, op: Op) -> Result<()> {
        if !op.regions(self).is_empty() {
            self.check_region_traits(op)?;
            self.check_inferred(op)?;
        }
        self.run(op.def(self).verify_regions, op)
    }
}

//! What keeps IR alive.
//!
//! Every handle shares an [`Owner`], which claims some ops: a module, a detached op, or one that was moved.
//! A tree of ops is erased once no op in it is claimed and nothing outside uses its values.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};
use pyo3::prelude::*;
use smallvec::{SmallVec, smallvec};
use smalti::ir::Definition;
use smalti::{Ir, Op, ir};

use crate::context::{Context, State, lock};
use crate::errors::{erased, foreign};
use crate::interrupt::interruptibly;

#[derive(Default)]
pub struct Claims {
    counts: HashMap<Op, usize>,
    /// Unclaimed trees whose values another tree uses.
    borrowed: HashSet<Op>,
}

fn root_of(ir: &Ir, op: Op) -> Op {
    op.ancestors(ir).last().unwrap_or(op)
}

impl Claims {
    fn add(&mut self, op: Op) {
        *self.counts.entry(op).or_default() += 1;
    }

    pub fn release(&mut self, ir: &mut Ir, mut ops: Vec<Op>) {
        if ops.is_empty() {
            return;
        }
        for op in &ops {
            if self.counts.get_mut(op).is_some_and(|count| std::mem::replace(count, *count - 1) == 1) {
                self.counts.remove(op);
            }
        }
        if self.counts.is_empty() {
            // Erasing would keep the arenas at their largest size.
            (*ir, *self) = (Ir::new(ir.context()), Self::default());
            return;
        }
        while let Some(op) = ops.pop() {
            let Some(root) = ir.contains(op).then(|| root_of(ir, op)).filter(|&root| !self.holds(ir, root)) else {
                continue;
            };
            let lenders = self.lenders(ir, root);
            if ir.erase(root).is_ok() {
                self.borrowed.remove(&root);
                ops.extend(lenders);
            } else {
                self.borrowed.insert(root);
            }
        }
    }

    /// Whether an op in `root` is claimed. Searching from both sides ends with the shorter one.
    fn holds(&self, ir: &Ir, root: Op) -> bool {
        root.walk(ir).zip(self.counts.keys()).any(|(inner, &claimed)| {
            self.counts.contains_key(&inner) || ir.contains(claimed) && root.is_ancestor_of(ir, claimed)
        })
    }

    /// The borrowed trees whose values `root` uses.
    fn lenders(&self, ir: &Ir, root: Op) -> HashSet<Op> {
        if self.borrowed.is_empty() {
            return HashSet::new();
        }
        let definers = root.walk(ir).flat_map(|op| op.operands(ir)).filter_map(|&value| holder(ir, value));
        definers.map(|op| root_of(ir, op)).filter(|other| *other != root && self.borrowed.contains(other)).collect()
    }
}

/// The op whose result `value` is, or in whose region it is an argument.
pub fn holder(ir: &Ir, value: ir::Value) -> Option<Op> {
    match value.definition(ir) {
        Definition::Result(op, _) => Some(op),
        Definition::Argument(block, _) => block.parent_op(ir),
    }
}

pub struct Owner {
    pub context: Py<Context>,
    claimed: Mutex<SmallVec<[Op; 1]>>,
}

impl Owner {
    /// Keeps `op`, and whatever tree it comes to be in, alive as long as this owner.
    pub fn claim(&self, state: &mut State, op: Op) {
        state.claims.add(op);
        lock(&self.claimed).push(op);
    }

    /// Notes that `op`, which was reached through this owner, has moved into a tree of `other`.
    pub fn follow(self: &Arc<Self>, state: &mut State, op: Op, other: &Arc<Self>) {
        if !Arc::ptr_eq(self, other) {
            self.claim(state, op);
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.context.get().release(&lock(&self.claimed));
    }
}

/// An op that was just made and is in no block. It is claimed before the lock is given up.
pub struct Claimed(Op);

impl Claimed {
    pub fn new(state: &mut State, op: Op) -> Self {
        state.claims.add(op);
        Self(op)
    }

    pub fn into_handle(self, context: &Bound<'_, Context>) -> Handle<Op> {
        let owner = Owner { context: context.clone().unbind(), claimed: Mutex::new(smallvec![self.0]) };
        Handle { owner: Arc::new(owner), id: self.0 }
    }
}

/// An op, block, region or value, which may have been erased.
#[derive(Clone)]
pub struct Handle<H> {
    pub owner: Arc<Owner>,
    pub id: H,
}

impl<H: PartialEq> PartialEq for Handle<H> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.owner.context.is(&other.owner.context)
    }
}

/// Fails if `id` was erased.
#[inline]
pub fn alive<H: ir::Handle>(ir: &Ir, id: H) -> PyResult<H> {
    if ir.contains(id) { Ok(id) } else { Err(erased(H::NOUN)) }
}

impl<H> Handle<H> {
    #[inline]
    pub fn context(&self) -> &Context {
        self.owner.context.get()
    }

    pub fn bound_context<'a, 'py>(&'a self, py: Python<'py>) -> &'a Bound<'py, Context> {
        self.owner.context.bind(py)
    }

    /// Something that was reached from here.
    #[inline]
    pub fn to<T>(&self, id: T) -> Handle<T> {
        Handle { owner: self.owner.clone(), id }
    }
}

impl<H: ir::Handle + Send + Sync> Handle<H> {
    /// The id, if it is one of `context`.
    #[inline]
    pub fn within(&self, context: &Context) -> PyResult<H> {
        if std::ptr::eq(self.context(), context) { Ok(self.id) } else { Err(foreign(H::NOUN)) }
    }

    #[inline]
    pub fn read<T>(&self, py: Python<'_>, read: impl FnOnce(&Ir, H) -> T) -> PyResult<T> {
        self.edit(py, |state, id| Ok(read(&state.ir, id)))
    }

    /// An [`edit`](Self::edit) that cannot fail.
    pub fn change<T>(&self, py: Python<'_>, change: impl FnOnce(&mut Ir, H) -> T) -> PyResult<T> {
        self.edit(py, |state, id| Ok(change(&mut state.ir, id)))
    }

    #[inline]
    pub fn edit<T>(&self, py: Python<'_>, edit: impl FnOnce(&mut State, H) -> PyResult<T>) -> PyResult<T> {
        self.context().locked(py, |state| {
            let id = alive(&state.ir, self.id)?;
            edit(state, id)
        })
    }

    /// Like [`edit`](Self::edit), for work that may take long.
    pub fn without_gil<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut State, H) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        self.context().without_gil(py, |state| {
            let id = alive(&state.ir, self.id)?;
            work(state, id)
        })
    }

    /// Like [`without_gil`](Self::without_gil), for work whose time the size of the IR does not bound. Ctrl-C ends it.
    pub fn interruptibly<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut State, H) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T>
    where
        H: 'static,
    {
        let handle = self.clone();
        interruptibly(py, move || {
            handle.context().on_this_thread(|state| {
                let id = alive(&state.ir, handle.id)?;
                work(state, id)
            })
        })
    }
}

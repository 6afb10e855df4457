//! The context, which owns one locked `Ir`, and the registry of dialects.
//!
//! No Python code runs, and no Python object is dropped, while the lock is held.

use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};

use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyDict, PyTuple};
use smalti::ir::MultiThreadedExecution;
use smalti::ir::def::Dialect;
use smalti::jax_ext::Inliner;
use smalti::{Ir, Op, Registry, ir};

use crate::classes::ClassProperty;
use crate::errors::{contained, runtime_error, value_error};
use crate::ops::Memo;
use crate::ownership::Claims;
use crate::recent_constants::RecentConstants;
use crate::scope;

/// Every dialect and pass of this build.
pub static EVERYTHING: LazyLock<Registry> = LazyLock::new(Registry::with_everything);

/// The dialect of this name, whether or not any context has it.
pub fn known_dialect(name: &str) -> Option<&'static Dialect> {
    EVERYTHING.dialects().iter().copied().chain([&smalti::builtin::DIALECT]).find(|dialect| dialect.name == name)
}

pub fn required_dialect(name: &str) -> PyResult<&'static Dialect> {
    known_dialect(name).ok_or_else(|| value_error(format_args!("there is no dialect '{name}'")))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct State {
    pub ir: Ir,
    pub claims: Claims,
    pub inferred: Memo,
    pub inliner: Inliner,
    pub constants: RecentConstants,
}

/// Owns types, attributes, locations and ops, and knows the registered dialects.
#[pyclass(name = "_Context", module = "smalti.ir", frozen, subclass)]
pub struct Context {
    cx: ir::Context,
    state: Mutex<State>,
    /// Claims that were given up, and that wait for the lock.
    released: Mutex<Vec<Op>>,
    executions: Mutex<Vec<MultiThreadedExecution>>,
}

impl Deref for Context {
    type Target = ir::Context;

    fn deref(&self) -> &ir::Context {
        &self.cx
    }
}

impl Context {
    /// Runs a short piece of work on the IR.
    #[inline]
    pub fn locked<T>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        let mut state = self.state.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        contained(|| work(&mut state))
    }

    /// Runs a long piece of work on the IR, while other Python threads go on.
    pub fn without_gil<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut State) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| self.on_this_thread(work))
    }

    /// Runs `work` on a thread that does not hold the GIL.
    pub fn on_this_thread<T>(&self, work: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        let outcome = contained(|| work(&mut lock(&self.state)));
        self.release(&[]);
        outcome
    }

    /// Gives up claims, and frees what nothing claims any more. It never waits: if the IR is in use, a later call frees it.
    pub fn release(&self, ops: &[Op]) {
        lock(&self.released).extend_from_slice(ops);
        let mut state = match self.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return,
        };
        let State { ir, claims, .. } = &mut *state;
        claims.release(ir, std::mem::take(&mut *lock(&self.released)));
    }

    pub fn enter_execution(&self) {
        lock(&self.executions).push(self.enter_multi_threaded_execution());
    }

    pub fn exit_execution(&self) -> PyResult<()> {
        let ended = lock(&self.executions).pop();
        ended.map(drop).ok_or_else(|| runtime_error("the context is not in multi-threaded execution"))
    }
}

#[pymethods]
impl Context {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        let cx = ir::Context::new();
        let state = Mutex::new(State {
            constants: RecentConstants::default(),
            ir: Ir::new(&cx),
            claims: Claims::default(),
            inferred: Memo::default(),
            inliner: Inliner::default(),
        });
        Self { cx, state, released: Mutex::default(), executions: Mutex::default() }
    }

    #[classattr]
    fn current() -> ClassProperty {
        ClassProperty(|class| Ok(scope::current_context(class.py()).into_pyobject(class.py())?.unbind()))
    }

    fn __enter__<'py>(slf: &Bound<'py, Self>) -> Bound<'py, Self> {
        scope::enter(slf, slf, None, None);
        slf.clone()
    }

    #[pyo3(signature = (*_exception), text_signature = "($self, *exception)")]
    fn __exit__(slf: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        scope::exit(slf)
    }

    /// Whether ops, types and attributes of unknown dialects pass through unchecked.
    #[getter(allow_unregistered_dialects)]
    fn allows_unregistered(&self) -> bool {
        self.allows_unregistered_dialects()
    }

    #[setter(allow_unregistered_dialects)]
    fn allow_unregistered(&self, allow: bool) {
        self.cx.allow_unregistered_dialects(allow);
    }

    /// Lets text and bytecode use the dialects of `registry`.
    fn append_dialect_registry(&self, registry: &DialectRegistry) -> PyResult<()> {
        lock(&registry.0).load_into(self).map_err(runtime_error)
    }

    /// Whether the dialect of this name is registered.
    fn is_dialect_loaded(&self, dialect_name: &str) -> bool {
        self.dialect(dialect_name).is_some()
    }

    /// Whether a registered dialect has an op of this full name.
    fn is_registered_operation(&self, operation_name: &str) -> bool {
        self.op_def(operation_name).is_some()
    }

    fn _register(&self, dialect_name: &str) -> PyResult<()> {
        self.register(required_dialect(dialect_name)?).map_err(runtime_error)
    }

    /// The number of ops that take memory here, in all modules.
    fn _get_live_operation_count(&self, py: Python<'_>) -> PyResult<usize> {
        self.release(&[]);
        self.locked(py, |state| Ok(state.ir.op_count()))
    }
}

/// A set of dialects, for `Context.append_dialect_registry`.
#[pyclass(module = "smalti.ir", frozen)]
pub struct DialectRegistry(Mutex<Registry>);

#[pymethods]
impl DialectRegistry {
    #[new]
    fn new() -> Self {
        Self(Mutex::default())
    }

    /// Adds the dialect of this name.
    fn add(&self, dialect_name: &str) -> PyResult<()> {
        lock(&self.0).add_dialect(required_dialect(dialect_name)?);
        Ok(())
    }
}

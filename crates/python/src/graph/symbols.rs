//! Symbol tables.

use std::sync::Mutex;

use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use smalti::ir::{Traits, symbols};
use smalti::{Attr, Ir, Op};

use crate::Object;
use crate::classes::Id;
use crate::context::lock;
use crate::errors::value_error;
use crate::ops::{OpView, Operation, OperationBase};
use crate::ownership::{Handle, alive};

/// The symbols directly inside an op such as a module: those it had when the table was made, and those inserted since.
#[pyclass(module = "smalti.ir", frozen)]
pub struct SymbolTable {
    op: Handle<Op>,
    /// Locked only while the IR is.
    table: Mutex<symbols::SymbolTable>,
}

impl SymbolTable {
    fn find(&self, py: Python<'_>, name: &str) -> PyResult<Option<Op>> {
        self.op.read(py, |ir, _| lock(&self.table).get(ir.intern(name)).filter(|&op| ir.contains(op)))
    }

    fn require(&self, py: Python<'_>, name: &str) -> PyResult<Op> {
        self.find(py, name)?.ok_or_else(|| PyKeyError::new_err(format!("there is no symbol '{name}' in the table")))
    }

    fn erase_op(&self, py: Python<'_>, op: Op) -> PyResult<()> {
        self.op.change(py, |ir, table| {
            if alive(ir, op)?.parent_op(ir) != Some(table) {
                return Err(value_error("the op is not in this symbol table"));
            }
            lock(&self.table).erase(ir, op).map_err(value_error)
        })?
    }
}

fn required_attr(ir: &Ir, op: Op, name: &str) -> PyResult<Attr> {
    op.attr(ir, name).ok_or_else(|| value_error(format_args!("'{}' has no attribute '{name}'", op.name(ir))))
}

fn get_attr<'py>(py: Python<'py>, symbol: &OperationBase, name: &str) -> Object<'py> {
    let symbol = symbol.handle()?;
    symbol.read(py, |ir, op| required_attr(ir, op, name))??.wrap(symbol.bound_context(py))
}

/// Sets a string attribute of a symbol.
fn set_attr(py: Python<'_>, symbol: &OperationBase, name: &str, text: &str) -> PyResult<()> {
    symbol
        .handle()?
        .change(py, |ir, op| required_attr(ir, op, symbols::NAME).map(|_| ir.set_attr(op, name, ir.string(text))))?
}

#[pymethods]
impl SymbolTable {
    #[new]
    fn new(py: Python<'_>, operation: &OperationBase) -> PyResult<Self> {
        let op = operation.handle()?.clone();
        let table =
            op.read(py, |ir, op| op.has(ir, Traits::SYMBOL_TABLE).then(|| symbols::SymbolTable::new(ir, op)))?;
        Ok(Self { op, table: Mutex::new(table.ok_or_else(|| PyTypeError::new_err("the op is not a symbol table"))?) })
    }

    /// Adds a symbol, renamed if its name is taken, and returns its name. An op that is in no block is appended.
    fn insert<'py>(&self, py: Python<'py>, operation: &OperationBase) -> Object<'py> {
        let symbol = operation.handle()?;
        let op = symbol.within(self.op.context())?;
        let name = self.op.edit(py, |state, holder| {
            let ir = &mut state.ir;
            let mut table = lock(&self.table);
            if alive(ir, op)?.parent_op(ir).is_some_and(|parent| parent != holder) {
                return Err(value_error("the symbol is already inside another op"));
            }
            // An op that was erased behind the table's back must not keep its name taken.
            if symbols::name(ir, op).and_then(|name| table.get(name)).is_some_and(|known| !ir.contains(known)) {
                *table = symbols::SymbolTable::new(ir, holder);
            }
            let name = table.insert(ir, op, None).map_err(value_error)?;
            symbol.owner.follow(state, op, &self.op.owner);
            Ok(name)
        })?;
        Attr::from(name).wrap(self.op.bound_context(py))
    }

    /// Erases a symbol of the table.
    fn erase(&self, py: Python<'_>, operation: &OperationBase) -> PyResult<()> {
        self.erase_op(py, operation.handle()?.within(self.op.context())?)
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> Object<'py> {
        OpView::wrap(py, self.op.to(self.require(py, name)?))
    }

    fn __delitem__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.erase_op(py, self.require(py, name)?)
    }

    fn __contains__(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        Ok(self.find(py, name)?.is_some())
    }

    /// The `sym_name` of a symbol.
    #[staticmethod]
    fn get_symbol_name<'py>(py: Python<'py>, symbol: &OperationBase) -> Object<'py> {
        get_attr(py, symbol, symbols::NAME)
    }

    /// Renames a symbol, and not its uses.
    #[staticmethod]
    fn set_symbol_name(py: Python<'_>, symbol: &OperationBase, name: &str) -> PyResult<()> {
        set_attr(py, symbol, symbols::NAME, name)
    }

    /// The `sym_visibility` of a symbol, which must have one.
    #[staticmethod]
    fn get_visibility<'py>(py: Python<'py>, symbol: &OperationBase) -> Object<'py> {
        get_attr(py, symbol, symbols::VISIBILITY)
    }

    /// Makes a symbol `public`, `private` or `nested`.
    #[staticmethod]
    fn set_visibility(py: Python<'_>, symbol: &OperationBase, visibility: &str) -> PyResult<()> {
        if !["public", "private", "nested"].contains(&visibility) {
            return Err(value_error(format_args!(
                "a visibility is 'public', 'private' or 'nested', not '{visibility}'"
            )));
        }
        set_attr(py, symbol, symbols::VISIBILITY, visibility)
    }

    /// Makes the references to `old_symbol` inside `from_op` name `new_symbol`.
    #[staticmethod]
    fn replace_all_symbol_uses(
        py: Python<'_>,
        old_symbol: &str,
        new_symbol: &str,
        from_op: &OperationBase,
    ) -> PyResult<()> {
        from_op
            .handle()?
            .change(py, |ir, op| symbols::rename_uses(ir, op, ir.intern(old_symbol), ir.intern(new_symbol)))
    }

    /// Calls `callback(op, all_uses_visible)` for each symbol table in `from_op`, the inner ones first.
    #[staticmethod]
    fn walk_symbol_tables(
        from_op: &OperationBase,
        all_sym_uses_visible: bool,
        callback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let py = callback.py();
        let root = from_op.handle()?;
        let tables: Vec<(Op, bool)> = root.read(py, |ir, root| {
            let hides = |op: Op| {
                !op.has(ir, Traits::SYMBOL_TABLE) || symbols::name(ir, op).is_none() || symbols::is_private(ir, op)
            };
            let path = |op: Op| std::iter::successors(Some(op), move |&op| op.parent_op(ir).filter(|_| op != root));
            let tables = root.walk_post_order(ir).filter(|op| op.has(ir, Traits::SYMBOL_TABLE));
            tables.map(|op| (op, all_sym_uses_visible || path(op).any(hides))).collect()
        })?;
        tables
            .into_iter()
            .try_for_each(|(op, visible)| callback.call1((Operation::wrap(py, root.to(op))?, visible)).map(drop))
    }
}

//! Insertion points.

use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smalti::ir::{self, Place};
use smalti::{Ir, Op};

use super::Block;
use crate::MaybeObject;
use crate::classes::ClassProperty;
use crate::errors::{type_error, value_error};
use crate::ops::{Operation, OperationBase};
use crate::ownership::{Handle, alive};
use crate::scope;

/// The end of a block, or the place before an op. In a `with` block it is where new ops go.
#[pyclass(module = "smalti.ir", frozen)]
pub struct InsertionPoint {
    pub block: Handle<ir::Block>,
    before: Option<Op>,
}

impl InsertionPoint {
    #[inline]
    pub fn place(&self, ir: &Ir) -> PyResult<Place> {
        Ok(match self.before {
            Some(op) => Place::Before(alive(ir, op)?),
            None => Place::End(alive(ir, self.block.id)?),
        })
    }

    /// The place, unless it comes after a terminator.
    #[inline]
    pub fn open_place(&self, ir: &Ir) -> PyResult<Place> {
        match self.place(ir)? {
            Place::End(block) if block.terminator(ir).is_some() => Err(PyIndexError::new_err(
                "cannot insert an op at the end of a block that already has a terminator: \
                 InsertionPoint.at_block_terminator(block) is the place before it",
            )),
            place => Ok(place),
        }
    }

    /// The insertion point of an `ip` argument: the current one for `None`, and none for `False`.
    #[inline]
    pub fn chosen<'py>(py: Python<'py>, ip: Option<&Bound<'py, PyAny>>) -> PyResult<Option<Bound<'py, Self>>> {
        match ip.filter(|ip| !ip.is_none()) {
            None => Ok(scope::current_insertion_point(py)),
            Some(ip) if matches!(ip.extract(), Ok(false)) => Ok(None),
            Some(ip) => ip.cast().cloned().map(Some).map_err(|_| type_error("an InsertionPoint", ip)),
        }
    }

    /// The place that `find` gives near `op`.
    fn near(py: Python<'_>, op: &OperationBase, find: fn(Op) -> Place) -> PyResult<Self> {
        let op = op.handle()?;
        let (block, before) = op.read(py, |ir, op| find(op).resolve(ir))?.map_err(value_error)?;
        Ok(Self { block: op.to(block), before })
    }
}

#[pymethods]
impl InsertionPoint {
    #[new]
    #[pyo3(signature = (block=None, *, beforeOperation=None))]
    #[allow(non_snake_case, reason = "the keyword is jaxlib's")]
    fn new<'py>(block: Option<&Bound<'py, PyAny>>, beforeOperation: Option<&Bound<'py, PyAny>>) -> PyResult<Self> {
        let given = block.xor(beforeOperation).ok_or_else(|| PyTypeError::new_err("give a block or an op"))?;
        match (given.cast::<Block>(), given.cast::<OperationBase>()) {
            (Ok(block), _) => Ok(Self { block: block.get().0.clone(), before: None }),
            (_, Ok(op)) => Self::near(given.py(), op.get(), Place::Before),
            _ => Err(type_error("a Block or an op", given)),
        }
    }

    #[classattr]
    fn current() -> ClassProperty {
        ClassProperty(|class| {
            let current = scope::current_insertion_point(class.py());
            Ok(current.ok_or_else(|| value_error("No current InsertionPoint"))?.into_any().unbind())
        })
    }

    /// The place before the op that is now the first of `block`.
    #[staticmethod]
    fn at_block_begin(py: Python<'_>, block: &Block) -> PyResult<Self> {
        Ok(Self { block: block.0.clone(), before: block.0.read(py, |ir, block| block.first_op(ir))? })
    }

    /// The place before the terminator of `block`.
    #[staticmethod]
    fn at_block_terminator(py: Python<'_>, block: &Block) -> PyResult<Self> {
        let terminator = block.0.read(py, |ir, block| block.terminator(ir))?;
        Ok(Self {
            block: block.0.clone(),
            before: Some(terminator.ok_or_else(|| value_error("Block has no terminator"))?),
        })
    }

    /// The place after an op.
    #[staticmethod]
    fn after(py: Python<'_>, operation: &OperationBase) -> PyResult<Self> {
        Self::near(py, operation, Place::After)
    }

    /// Puts an op that is in no block here.
    fn insert(&self, py: Python<'_>, operation: &OperationBase) -> PyResult<()> {
        if operation.attached(py)? {
            return Err(value_error("the op is already attached to a block"));
        }
        operation.move_to(py, &self.block, |ir, _| self.open_place(ir))
    }

    /// The block.
    #[getter]
    fn block(&self) -> Block {
        Block(self.block.clone())
    }

    /// The op that follows, unless this is the end of the block.
    #[getter]
    fn ref_operation<'py>(&self, py: Python<'py>) -> MaybeObject<'py> {
        self.before.map(|op| Operation::wrap(py, self.block.to(op))).transpose()
    }

    fn __enter__<'py>(slf: &Bound<'py, Self>) -> Bound<'py, Self> {
        scope::enter(slf, slf.get().block.bound_context(slf.py()), None, Some(slf));
        slf.clone()
    }

    #[pyo3(signature = (*_exception), text_signature = "($self, *exception)")]
    fn __exit__(slf: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        scope::exit(slf)
    }
}

//! Modules.

use std::path::PathBuf;

use pyo3::prelude::*;
use smalti::builtin::ModuleOp;
use smalti::ir::{OpState, ParseOptions};
use smalti::{Ir, Op};

use super::Block;
use crate::Object;
use crate::arguments::{dump, text_bytes};
use crate::classes::hash;
use crate::context::Context;
use crate::errors::{mlir_error, value_error};
use crate::ops::Operation;
use crate::ownership::{Claimed, Handle};
use crate::scope::{MaybeContext, MaybeLocation, context_or_current, location_or_current};

/// A `builtin.module` op. Its memory is freed when nothing in it can be reached from Python any more.
#[pyclass(module = "smalti.ir", frozen, weakref)]
pub struct Module(pub Handle<Op>);

impl Module {
    /// The op that `read` makes, which it does without the GIL. An error is about `what`.
    pub fn read(
        context: &Bound<'_, Context>,
        what: &str,
        read: impl FnOnce(&mut Ir) -> smalti::Result<Op> + Send,
    ) -> PyResult<Handle<Op>> {
        let made = context
            .get()
            .without_gil(context.py(), |state| Ok(read(&mut state.ir).map(|op| Claimed::new(state, op))))?;
        Ok(made.map_err(|error| mlir_error(context, what, &error))?.into_handle(context))
    }

    fn parse_bytes(context: &Bound<'_, Context>, bytes: &[u8], file: &str) -> PyResult<Self> {
        let read = |ir: &mut Ir| smalti::read_verbatim(ir, bytes, &ParseOptions::file(file));
        Self::read(context, "Unable to parse module assembly", read).map(Self)
    }
}

#[pymethods]
impl Module {
    /// An empty module.
    #[staticmethod]
    #[pyo3(signature = (loc=None))]
    fn create<'py>(py: Python<'py>, loc: MaybeLocation<'py>) -> PyResult<Self> {
        let location = location_or_current(py, loc)?;
        let context = location.get().0.context.bind(py);
        let loc = location.get().0.id;
        let made = context.get().locked(py, |state| {
            let module = state.ir.create_op(OpState::of::<ModuleOp>(loc)).map_err(value_error)?;
            let body = state.ir.add_region(module);
            state.ir.add_block(body, &[], loc);
            Ok(Claimed::new(state, module))
        })?;
        Ok(Self(made.into_handle(context)))
    }

    /// Reads and verifies a module from text or bytecode.
    #[staticmethod]
    #[pyo3(signature = (asm, context=None))]
    fn parse<'py>(asm: &Bound<'py, PyAny>, context: MaybeContext<'py>) -> PyResult<Self> {
        Self::parse_bytes(&context_or_current(asm.py(), context)?, text_bytes(asm)?, "-")
    }

    /// Reads and verifies the module in a file.
    #[staticmethod]
    #[pyo3(name = "parseFile", signature = (path, context=None))]
    fn parse_file<'py>(py: Python<'py>, path: PathBuf, context: MaybeContext<'py>) -> PyResult<Self> {
        let bytes = py.import("pathlib")?.call_method1("Path", (&path,))?.call_method0("read_bytes")?;
        Self::parse_bytes(&context_or_current(py, context)?, text_bytes(&bytes)?, &path.to_string_lossy())
    }

    /// The context that owns it.
    #[getter]
    fn context(&self, py: Python<'_>) -> Py<Context> {
        self.0.owner.context.clone_ref(py)
    }

    /// The op.
    #[getter]
    fn operation<'py>(&self, py: Python<'py>) -> Object<'py> {
        Operation::wrap(py, self.0.clone())
    }

    /// The block that holds its ops.
    #[getter]
    fn body(&self, py: Python<'_>) -> PyResult<Block> {
        let body = self.0.read(py, |ir, op| op.regions(ir).first()?.entry(ir))?;
        Ok(Block(self.0.to(body.ok_or_else(|| value_error("the module has no block"))?)))
    }

    /// Writes its text to standard error.
    fn dump(slf: &Bound<'_, Self>) -> PyResult<()> {
        dump(slf)
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        self.0.without_gil(py, |state, op| Ok(state.ir.display(op).to_string()))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        hash(&self.0.id)
    }
}

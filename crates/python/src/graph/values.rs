//! Values and their uses.

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
use smallvec::SmallVec;
use smalti::ir::{self, Definition, PrintOptions};
use smalti::{Ir, Op};

use super::{Block, Slice};
use crate::arguments::{Items, dump, for_each};
use crate::classes::{Id, hash};
use crate::context::Context;
use crate::errors::value_error;
use crate::location::Location;
use crate::ops::{OpView, OperationBase};
use crate::ownership::{Handle, alive, holder};
use crate::types::Type;
use crate::{Object, casters};

/// The result of an op, or the argument of a block.
#[pyclass(module = "smalti.ir", frozen, subclass, generic)]
pub struct Value(pub Handle<ir::Value>);

/// The result of an op.
#[pyclass(module = "smalti.ir", frozen, subclass, extends = Value)]
pub struct OpResult;

/// The argument of a block.
#[pyclass(module = "smalti.ir", frozen, subclass, extends = Value)]
pub struct BlockArgument;

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Value>()?;
    module.add_class::<OpResult>()?;
    module.add_class::<BlockArgument>()?;
    module.add_class::<OpOperand>()?;
    module.add_class::<AsmState>()
}

/// A value with what its class depends on, which is read while the IR is locked.
#[derive(Clone, Copy)]
pub struct Variable {
    pub value: ir::Value,
    pub is_result: bool,
}

impl Variable {
    #[inline]
    pub fn of(ir: &Ir, value: ir::Value) -> Self {
        Self { value, is_result: value.defining_op(ir).is_some() }
    }

    /// The value as an object of the most exact class.
    #[inline]
    pub fn wrap<H>(self, py: Python<'_>, from: Handle<H>) -> Object<'_> {
        let base = PyClassInitializer::from(Value(Handle { owner: from.owner, id: self.value }));
        casters::cast(match self.is_result {
            true => Bound::new(py, base.add_subclass(OpResult))?.into_any(),
            false => Bound::new(py, base.add_subclass(BlockArgument))?.into_any(),
        })
    }
}

/// The value that `object` stands for: itself, or the only result of an op or in a list of results.
#[inline]
pub fn operand(context: &Context, object: &Bound<'_, PyAny>) -> PyResult<ir::Value> {
    if let Ok(result) = object.cast_exact::<OpResult>() {
        return result.as_super().get().0.within(context);
    }
    match object.cast::<Value>() {
        Ok(value) => value.get().0.within(context),
        Err(_) => only_result(context, object),
    }
}

fn only_result(context: &Context, object: &Bound<'_, PyAny>) -> PyResult<ir::Value> {
    if !object.is_instance_of::<OperationBase>() && !object.is_instance_of::<Slice>() {
        return Err(value_error(format_args!(
            "expected a Value, but got an object of type '{}'",
            object.get_type().name()?
        )));
    }
    let mut values = SmallVec::new();
    push_operands(context, object, &mut values)?;
    match values[..] {
        [only] => Ok(only),
        _ => Err(value_error(format_args!("expected one Value, but got {} results", values.len()))),
    }
}

/// Appends the values of a sequence, or the results of an op.
pub fn push_operands(
    context: &Context,
    objects: &Bound<'_, PyAny>,
    out: &mut SmallVec<[ir::Value; 4]>,
) -> PyResult<()> {
    // To rule out a subclass takes longer than to recognise a list.
    let op = if objects.is_exact_instance_of::<PyList>() { None } else { objects.cast::<OperationBase>().ok() };
    let Some(op) = op else {
        return for_each(objects, |object| operand(context, object).map(|value| out.push(value)));
    };
    let op = op.get().handle()?;
    op.within(context)?;
    op.read(objects.py(), |ir, op| out.extend_from_slice(op.results(ir)))
}

impl Value {
    fn definition(&self, py: Python<'_>) -> PyResult<Definition> {
        self.0.read(py, |ir, value| value.definition(ir))
    }

    fn cast<C>(&self, py: Python<'_>, class: C, wants_result: bool) -> PyResult<PyClassInitializer<C>>
    where
        C: pyo3::PyClass<BaseType = Self>,
    {
        if matches!(self.definition(py)?, Definition::Result(..)) != wants_result {
            return Err(value_error(format_args!("Cannot cast value to {}", <C as pyo3::PyClass>::NAME)));
        }
        Ok(PyClassInitializer::from(Self(self.0.clone())).add_subclass(class))
    }

    fn replace(&self, py: Python<'_>, with: &Self, except: &[Op]) -> PyResult<()> {
        let new = with.0.within(self.0.context())?;
        self.0.edit(py, |state, old| {
            let new = alive(&state.ir, new)?;
            state.ir.replace_uses_if(old, new, |_, used| !except.contains(&used.op));
            Ok(())
        })
    }
}

#[pymethods]
impl Value {
    #[new]
    fn new(value: &Self) -> Self {
        Self(value.0.clone())
    }

    /// The context that owns it.
    #[getter]
    fn context(&self, py: Python<'_>) -> Py<Context> {
        self.0.owner.context.clone_ref(py)
    }

    /// Its type.
    #[getter]
    fn r#type<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.0.read(py, |ir, value| value.ty(ir))?.wrap(self.0.bound_context(py))
    }

    /// Changes its type.
    fn set_type(&self, py: Python<'_>, r#type: &Type) -> PyResult<()> {
        let ty = r#type.0.within(self.0.context())?;
        self.0.change(py, |ir, value| ir.set_type(value, ty))
    }

    /// The location of the argument, or of the op whose result it is.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.0.read(py, |ir, value| value.loc(ir))?.wrap(self.0.bound_context(py))
    }

    /// The op or block that defines it.
    #[getter]
    fn owner<'py>(&self, py: Python<'py>) -> Object<'py> {
        match self.definition(py)? {
            Definition::Result(op, _) => OpView::wrap(py, self.0.to(op)),
            Definition::Argument(block, _) => Ok(Bound::new(py, Block(self.0.to(block)))?.into_any()),
        }
    }

    /// An iterator over the uses that it has now, the newest first.
    #[getter]
    fn uses<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        let uses: Vec<_> = self.0.read(py, |ir, value| value.uses(ir).collect())?;
        PyList::new(py, uses.into_iter().map(|used| OpOperand(self.0.to(used.op), used.index)))?.try_iter()
    }

    /// Makes every use of it a use of `with_`.
    fn replace_all_uses_with(&self, py: Python<'_>, with_: &Self) -> PyResult<()> {
        self.replace(py, with_, &[])
    }

    /// As `replace_all_uses_with`, but one op or a list of ops keeps it.
    fn replace_all_uses_except(&self, with_: &Self, exceptions: &Bound<'_, PyAny>) -> PyResult<()> {
        let ops = match exceptions.cast::<OperationBase>() {
            Ok(only) => smallvec::smallvec![only.clone()],
            Err(_) => exceptions.extract::<Items<Bound<'_, OperationBase>>>()?.0,
        };
        let ops = ops.iter().map(|op| op.get().handle()?.within(self.0.context()));
        self.replace(exceptions.py(), with_, &ops.collect::<PyResult<Vec<_>>>()?)
    }

    /// What the printed text calls it, such as `%0`. The first argument may be an `AsmState`.
    #[pyo3(signature = (use_local_scope=None, use_name_loc_as_prefix=false, *, state=None))]
    fn get_name<'py>(
        &self,
        py: Python<'py>,
        use_local_scope: Option<&Bound<'py, PyAny>>,
        use_name_loc_as_prefix: bool,
        state: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<String> {
        let mut options = state.or(use_local_scope).map_or(Ok(PrintOptions::default()), AsmState::options_of)?;
        options.names_from_locations = use_name_loc_as_prefix;
        let name = self.0.read(py, |ir, value| Some(ir.display(holder(ir, value)?).with(options).value_name(value)))?;
        name.ok_or_else(|| value_error("a value in a block outside any op has no name"))
    }

    /// The same value, as an object of the most exact class.
    fn maybe_downcast<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.0.read(py, Variable::of)?.wrap(py, self.0.clone())
    }

    /// Writes its text to standard error.
    fn dump(slf: &Bound<'_, Self>) -> PyResult<()> {
        dump(slf)
    }

    fn __str__(slf: &Bound<'_, Self>) -> PyResult<String> {
        let text = slf.get().0.read(slf.py(), |ir, value| match value.definition(ir) {
            Definition::Result(op, _) => ir.display(op).to_string(),
            Definition::Argument(_, at) => {
                format!("<block argument> of type '{}' at index: {at}", value.ty(ir).display(ir))
            }
        })?;
        Ok(format!("{}({text})", slf.get_type().name()?))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        hash(&self.0.id)
    }
}

#[pymethods]
impl OpResult {
    #[new]
    fn new(py: Python<'_>, value: &Value) -> PyResult<PyClassInitializer<Self>> {
        value.cast(py, Self, true)
    }

    /// Its position among the results of its op.
    #[getter]
    fn result_number(slf: &Bound<'_, Self>) -> PyResult<usize> {
        slf.as_super().get().0.read(slf.py(), |ir, value| value.position(ir))
    }
}

#[pymethods]
impl BlockArgument {
    #[new]
    fn new(py: Python<'_>, value: &Value) -> PyResult<PyClassInitializer<Self>> {
        value.cast(py, Self, false)
    }

    /// Its position among the arguments of its block.
    #[getter]
    fn arg_number(slf: &Bound<'_, Self>) -> PyResult<usize> {
        slf.as_super().get().0.read(slf.py(), |ir, value| value.position(ir))
    }

    /// Changes its location.
    fn set_location(slf: &Bound<'_, Self>, loc: &Location) -> PyResult<()> {
        let own = &slf.as_super().get().0;
        let loc = loc.0.within(own.context())?;
        own.change(slf.py(), |ir, value| ir.set_value_loc(value, loc))
    }
}

/// One use of a value.
#[pyclass(module = "smalti.ir", frozen)]
pub struct OpOperand(pub Handle<Op>, pub usize);

#[pymethods]
impl OpOperand {
    /// The op that uses the value.
    #[getter]
    fn owner<'py>(&self, py: Python<'py>) -> Object<'py> {
        OpView::wrap(py, self.0.clone())
    }

    /// The position among that op's operands.
    #[getter]
    fn operand_number(&self) -> usize {
        self.1
    }
}

/// How `Value.get_name` and `Operation.print` number values.
#[pyclass(module = "smalti.ir", frozen)]
pub struct AsmState(pub PrintOptions);

impl AsmState {
    /// The options of a state, or those for a `use_local_scope` flag.
    fn options_of(object: &Bound<'_, PyAny>) -> PyResult<PrintOptions> {
        match object.cast::<Self>() {
            Ok(state) => Ok(state.get().0),
            Err(_) => Ok(Self::new(object, object.is_truthy()?).0),
        }
    }
}

#[pymethods]
impl AsmState {
    #[new]
    #[pyo3(signature = (_root, /, use_local_scope=false), text_signature = "(root, /, use_local_scope=False)")]
    fn new(_root: &Bound<'_, PyAny>, use_local_scope: bool) -> Self {
        let mut options = PrintOptions::default();
        options.local_scope = use_local_scope;
        Self(options)
    }
}

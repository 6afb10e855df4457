//! The base of the op classes, with what their accessors are made from.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use smalti::Op;
use smalti::ir::def::{Arity, Group};

use super::{Operation, OperationBase};
use crate::classes::{Id, Imported};
use crate::errors::{position, runtime_error, type_error, value_error};
use crate::graph::{Slice, Source};
use crate::ownership::Handle;
use crate::scope::MaybeContext;
use crate::{MaybeObject, Object, attrs, casters};

static BUILD: Imported = Imported::new("smalti._generic", "build");
static BUILD_OF_CLASS: Imported = Imported::new("smalti._generic", "build_of_class");

/// An op, with the accessors of its kind. Each op of a dialect has a subclass.
#[pyclass(module = "smalti.ir", frozen, subclass, extends = OperationBase)]
pub struct OpView;

impl OpView {
    /// `op` as an object of the class that is registered for its name.
    pub fn wrap(py: Python<'_>, op: Handle<Op>) -> Object<'_> {
        let name = op.read(py, |ir, op| op.op_name(ir))?;
        Self::of_class(&casters::view_class(py, name.as_str(op.context()))?, op)
    }

    /// No `__init__` runs, since that of an op class makes a new op.
    fn of_class<'py>(class: &Bound<'py, PyAny>, op: Handle<Op>) -> Object<'py> {
        let view = class.call_method1(intern!(class.py(), "__new__"), (class,))?;
        Self::adopt(view.cast()?, op).map(|()| view)
    }

    pub fn adopt(view: &Bound<'_, Self>, op: Handle<Op>) -> PyResult<()> {
        view.as_super().get().0.set(op).map_err(|_| runtime_error("this OpView has an op already"))
    }

    fn own<'a>(slf: &'a Bound<'_, Self>) -> PyResult<&'a Handle<Op>> {
        slf.as_super().get().handle()
    }

    /// A group of the definition: a list if it is variadic, and else its value, if it has one.
    fn group<'py>(slf: &Bound<'py, Self>, group: Group) -> MaybeObject<'py> {
        let py = slf.py();
        let own = Self::own(slf)?;
        let (range, arity) = own.read(py, |ir, op| {
            let def = op.def(ir);
            let member = match group {
                Group::Operand(index) => def.operands.get(usize::from(index)),
                Group::Result(index) => def.results.get(usize::from(index)),
                _ => None,
            };
            let unfit =
                || value_error(format_args!("the values of '{}' do not fit this class's definition", op.name(ir)));
            op.group_range(ir, group).zip(member.map(|member| member.arity)).ok_or_else(unfit)
        })??;
        let source =
            own.to(if let Group::Operand(_) = group { Source::Operands(own.id) } else { Source::Results(own.id) });
        match arity {
            Arity::Many => Slice::part(py, source, range).map(Some),
            Arity::Optional if range.is_empty() => Ok(None),
            _ => Slice::item(py, &source, range.start as isize).map(Some),
        }
    }
}

fn handle_of(operation: &Bound<'_, PyAny>) -> PyResult<Handle<Op>> {
    operation.cast::<OperationBase>().map_err(|_| type_error("an Operation", operation))?.get().handle().cloned()
}

#[pymethods]
impl OpView {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> PyClassInitializer<Self> {
        PyClassInitializer::from(OperationBase::default()).add_subclass(Self)
    }

    /// Views an existing op, or makes one from its name and parts, as the classes that MLIR generates do.
    #[pyo3(signature = (*args, **kwargs))]
    fn __init__<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let named = kwargs.map(|kwargs| kwargs.get_item("operation")).transpose()?.flatten();
        let operation = match args.get_item(0).ok().or(named) {
            Some(given) if !given.is_instance_of::<PyString>() => given,
            _ => BUILD.get(slf.py())?.call(args, kwargs)?,
        };
        Self::adopt(slf, handle_of(&operation)?)
    }

    #[classattr]
    const _ODS_REGIONS: (usize, bool) = (0, true);
    #[classattr]
    const _ODS_OPERAND_SEGMENTS: Option<bool> = None;
    #[classattr]
    const _ODS_RESULT_SEGMENTS: Option<bool> = None;

    /// Makes an op of this class from `results`, `operands`, `attributes`, `successors`, `regions`, `loc` and `ip`.
    #[classmethod]
    #[pyo3(signature = (*args, **kwargs))]
    fn build_generic<'py>(
        class: &Bound<'py, PyType>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> Object<'py> {
        let args: Vec<_> = std::iter::once(class.as_any().clone()).chain(args).collect();
        let operation = BUILD_OF_CLASS.get(class.py())?.call(PyTuple::new(class.py(), args)?, kwargs)?;
        Self::of_class(class, handle_of(&operation)?)
    }

    /// Reads and verifies one op, which must be of this class.
    #[classmethod]
    #[pyo3(signature = (source, *, source_name="", context=None))]
    fn parse<'py>(
        class: &Bound<'py, PyType>,
        source: &Bound<'py, PyAny>,
        source_name: &str,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let op = handle_of(&Operation::parse(source, source_name, context)?)?;
        let wanted: String = class.getattr("OPERATION_NAME")?.extract()?;
        let found = op.read(class.py(), |ir, op| op.name(ir).to_owned())?;
        if found != wanted {
            let error = smalti::ir::error!("expected '{wanted}', but found '{found}'");
            return Err(crate::errors::mlir_error(
                op.bound_context(class.py()),
                "Unable to parse operation assembly",
                &error,
            ));
        }
        Self::of_class(class, op)
    }

    fn _operand_group<'py>(slf: &Bound<'py, Self>, index: u8) -> MaybeObject<'py> {
        Self::group(slf, Group::Operand(index))
    }

    fn _result_group<'py>(slf: &Bound<'py, Self>, index: u8) -> MaybeObject<'py> {
        Self::group(slf, Group::Result(index))
    }

    /// The region or successor at `index`, or with `rest` all from there on.
    fn _member<'py>(slf: &Bound<'py, Self>, is_region: bool, index: usize, rest: bool) -> Object<'py> {
        let own = Self::own(slf)?;
        let source = own.to(if is_region { Source::Regions(own.id) } else { Source::Successors(own.id) });
        let count =
            own.read(slf.py(), |ir, op| if is_region { op.regions(ir).len() } else { op.successors(ir).len() })?;
        match rest {
            true => Slice::part(slf.py(), source, index.min(count)..count),
            false => Slice::item(slf.py(), &source, index.min(count) as isize),
        }
    }

    /// The inherent attribute at `slot`, if it is there.
    fn _property<'py>(slf: &Bound<'py, Self>, slot: isize) -> MaybeObject<'py> {
        let own = Self::own(slf)?;
        let attr =
            own.read(slf.py(), |ir, op| position(slot, op.properties(ir).len()).map(|slot| op.properties(ir)[slot]))??;
        attr.map(|attr| attr.wrap(own.bound_context(slf.py()))).transpose()
    }

    /// Sets the inherent attribute at `slot`. `None` removes it, if it may be absent.
    fn _set_property(slf: &Bound<'_, Self>, slot: isize, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let own = Self::own(slf)?;
        let def = own.read(slf.py(), |ir, op| op.def(ir))?;
        let index = position(slot, def.attrs.len())?;
        let slot = &def.attrs[index];
        let cx = own.context();
        let attr = attrs::from_python(cx, slot, value)?
            .or_else(|| slot.default.filter(|_| !slot.optional).map(|make| make(cx)));
        if attr.is_none() && !slot.optional {
            return Err(value_error(format_args!("the attribute '{}' is mandatory, so it cannot be None", slot.name)));
        }
        own.change(slf.py(), |ir, op| match attr {
            Some(attr) => ir.set_attr(op, slot.name, attr),
            None => _ = ir.remove_attr(op, slot.name),
        })
    }
}

//! The builder functions and the `__init__` methods of op classes. Each makes its op in one native call.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use smallvec::SmallVec;
use smalti::ir::def::{Arity, OpDef};
use smalti::ir::{self, OpState};

use super::OpView;
use super::create::{Created, create};
use crate::arguments::{Items, for_each, modest};
use crate::classes::Imported;
use crate::context::Context;
use crate::errors::{type_error, value_error};
use crate::graph::{Block, InsertionPoint, Slice, Source, Variable, operand, push_operands};
use crate::scope::location_or_current;
use crate::types::Type;
use crate::{Object, attrs, tables};

static METHOD_TYPE: Imported = Imported::new("types", "MethodType");

/// What a parameter gives. A number is an index into the op's definition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Operand(usize),
    Attr(usize),
    Result(usize),
    Successor(usize),
    RegionCount,
    /// All result types, which are inferred without it.
    Results,
    Location,
    InsertionPoint,
}

/// The argument of each parameter, up to the last that may have one.
type Arguments<'py> = SmallVec<[Option<Bound<'py, PyAny>>; 8]>;

/// Makes ops of one kind. `smalti.dialects` describes its parameters.
#[pyclass(module = "smalti._native", frozen, dict)]
pub struct OpBuilder {
    def: &'static OpDef,
    /// What a message calls it.
    title: String,
    names: Vec<String>,
    /// How many parameters may be given by position, and must be given.
    required: usize,
    /// Whether it is an `__init__`, whose first argument is the view that takes the op.
    is_initializer: bool,
    /// The position of each role among the parameters, in the order in which they are applied.
    plan: Vec<(Role, usize)>,
    location: Option<usize>,
    insertion_point: Option<usize>,
    infers: bool,
}

impl OpBuilder {
    #[inline]
    fn bind<'py>(&self, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> PyResult<Arguments<'py>> {
        let mistake = |text: std::fmt::Arguments<'_>| PyTypeError::new_err(format!("{}() {text}", self.title));
        let mut arguments: Arguments<'py> = SmallVec::new();
        for argument in args.iter().skip(usize::from(self.is_initializer)) {
            arguments.push(Some(argument));
        }
        if arguments.len() > self.required {
            return Err(mistake(format_args!(
                "takes {} positional arguments, but {} were given",
                self.required,
                arguments.len()
            )));
        }
        arguments.resize_with(if kwargs.is_some() { self.names.len() } else { self.required }, || None);
        for (key, value) in kwargs.into_iter().flatten() {
            let key = key.cast::<PyString>()?.to_str()?;
            let index = self.names.iter().position(|name| name == key);
            let index = index.ok_or_else(|| mistake(format_args!("got an unexpected keyword argument '{key}'")))?;
            if arguments[index].replace(value).is_some() {
                return Err(mistake(format_args!("got multiple values for argument '{key}'")));
            }
        }
        match arguments[..self.required].iter().position(Option::is_none) {
            Some(index) => Err(mistake(format_args!("is missing the required argument '{}'", self.names[index]))),
            None => Ok(arguments),
        }
    }

    #[inline]
    fn build(&self, py: Python<'_>, arguments: &Arguments<'_>) -> PyResult<Created> {
        let given = |index: Option<usize>| arguments.get(index?)?.as_ref().filter(|argument| !argument.is_none());
        let location = given(self.location).map(|loc| loc.cast().cloned().map_err(|_| type_error("a Location", loc)));
        let location = location_or_current(py, location.transpose()?)?;
        let context = location.get().0.context.bind(py);
        let mut parts = Parts {
            cx: context.get(),
            def: self.def,
            state: OpState::new(self.def, location.get().0.id),
            sizes: [SmallVec::new(), SmallVec::new()],
            region_count: self.def.regions.iter().filter(|region| region.arity == Arity::One).count(),
            infers: self.infers,
        };
        for &(role, index) in &self.plan {
            parts.add(role, given(Some(index))).map_err(|error| self.explain(py, index, error))?;
        }
        for (slot, sizes) in [self.def.operand_segments, self.def.result_segments].into_iter().zip(&parts.sizes) {
            if let Some(slot) = slot {
                parts.state.properties[usize::from(slot)] = Some(parts.cx.int_array(ir::Type::I32, sizes));
            }
        }
        let point = InsertionPoint::chosen(py, given(self.insertion_point))?;
        create(context, &mut parts.state, parts.region_count, parts.infers, point.as_ref().map(Bound::get))
    }

    /// The same kind of exception, naming the op and the argument.
    #[cold]
    fn explain(&self, py: Python<'_>, index: usize, error: PyErr) -> PyErr {
        let class = error.get_type(py);
        if !class.module().is_ok_and(|module| module == "builtins")
            || !error.is_instance_of::<pyo3::exceptions::PyException>(py)
        {
            return error;
        }
        PyErr::from_type(class, format!("'{}', argument '{}': {}", self.def.name, self.names[index], error.value(py)))
    }
}

/// An op that is being put together from arguments.
struct Parts<'a> {
    cx: &'a Context,
    def: &'static OpDef,
    state: OpState,
    /// The size of each group of operands, and of results.
    sizes: [ir::Shape; 2],
    region_count: usize,
    infers: bool,
}

impl Parts<'_> {
    #[inline]
    fn add(&mut self, role: Role, argument: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let cx = self.cx;
        let state = &mut self.state;
        match (role, argument) {
            (Role::Operand(index), _) => {
                let before = state.operands.len();
                match (self.def.operands[index].arity, argument) {
                    (Arity::Many, Some(values)) => push_operands(cx, values, &mut state.operands)?,
                    (_, Some(value)) => state.operands.push(operand(cx, value)?),
                    (Arity::One, None) => return Err(value_error("expected a Value, but got None")),
                    (_, None) => {}
                }
                self.sizes[0].push((state.operands.len() - before) as i64);
            }
            (Role::Result(index), _) => {
                let before = state.result_types.len();
                each_of(self.def.results[index].arity, argument, |ty| push_type(cx, ty, state))?;
                self.sizes[1].push((state.result_types.len() - before) as i64);
            }
            (Role::Successor(index), _) => each_of(self.def.successors[index].arity, argument, |block| {
                let block = block.cast::<Block>().map_err(|_| type_error("a Block", block))?;
                block.get().0.within(cx).map(|block| state.successors.push(block))
            })?,
            (Role::Attr(slot), Some(value)) => {
                state.properties[slot] = attrs::from_python(cx, &self.def.attrs[slot], value)?
            }
            (Role::Attr(slot), None) if !self.def.attrs[slot].optional && self.def.attrs[slot].default.is_none() => {
                return Err(value_error("the attribute is mandatory, so it cannot be None"));
            }
            (Role::RegionCount, Some(count)) => self.region_count += modest(count.extract()?, "regions")?,
            (Role::Results, Some(types)) => {
                self.infers = false;
                for_each(types, |ty| push_type(cx, ty, state))?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn push_type(cx: &Context, ty: &Bound<'_, PyAny>, state: &mut OpState) -> PyResult<()> {
    let ty = ty.cast::<Type>().map_err(|_| type_error("a Type", ty))?;
    ty.get().0.within(cx).map(|ty| state.result_types.push(ty))
}

/// Calls `visit` with each item of the argument for a group of this arity.
fn each_of<'py>(
    arity: Arity,
    argument: Option<&Bound<'py, PyAny>>,
    mut visit: impl FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    match (arity, argument) {
        (Arity::Many, Some(items)) => for_each(items, visit),
        (_, Some(item)) => visit(item),
        (Arity::One, None) => Err(value_error("it is mandatory, so it cannot be None")),
        (_, None) => Ok(()),
    }
}

fn role(def: &OpDef, kind: &str, index: usize) -> PyResult<Role> {
    Ok(match kind {
        "operand" if index < def.operands.len() => Role::Operand(index),
        "attribute" if index < def.attrs.len() => Role::Attr(index),
        "result" if index < def.results.len() => Role::Result(index),
        "successor" if index < def.successors.len() => Role::Successor(index),
        "region" => Role::RegionCount,
        "results" => Role::Results,
        "loc" => Role::Location,
        "ip" => Role::InsertionPoint,
        _ => return Err(value_error(format_args!("'{}' has no {kind} #{index}", def.name))),
    })
}

#[pymethods]
impl OpBuilder {
    /// Each parameter is a name, a role and an index. The first `required` of them may be given by position.
    #[new]
    fn new(
        op_name: &str,
        title: String,
        parameters: Items<(String, String, usize)>,
        required: usize,
        is_initializer: bool,
    ) -> PyResult<Self> {
        let def = tables::op_def(op_name)?;
        let roles = parameters.iter().map(|(_, kind, index)| role(def, kind, *index)).collect::<PyResult<Vec<_>>>()?;
        let find = |wanted| roles.iter().position(|&role| role == wanted);
        let mut plan: Vec<(Role, usize)> = roles.iter().copied().zip(0..).collect();
        plan.retain(|(role, _)| !matches!(role, Role::Location | Role::InsertionPoint));
        plan.sort_unstable();
        Ok(Self {
            def,
            title,
            names: parameters.iter().map(|(name, ..)| name.clone()).collect(),
            required: required.min(roles.len()),
            is_initializer,
            plan,
            location: find(Role::Location),
            insertion_point: find(Role::InsertionPoint),
            infers: find(Role::Results).is_some(),
        })
    }

    /// A function returns the op's only result, or its results, or the op if it has none.
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> Object<'py> {
        let py = args.py();
        if self.is_initializer {
            let view = args.get_item(0).map_err(|_| PyTypeError::new_err("__init__() needs an OpView"))?;
            let view = view.cast::<OpView>()?;
            OpView::adopt(view, self.build(py, &self.bind(args, kwargs)?)?.op)?;
            return Ok(py.None().into_bound(py));
        }
        match self.build(py, &self.bind(args, kwargs)?)? {
            Created { op, result_count: 0, .. } => OpView::wrap(py, op),
            Created { op, result_count: 1, first_result: Some(value) } => {
                Variable { value, is_result: true }.wrap(py, op)
            }
            Created { op, result_count, .. } => Slice::part(py, op.to(Source::Results(op.id)), 0..result_count),
        }
    }

    fn __get__<'py>(
        slf: Bound<'py, Self>,
        object: Option<&Bound<'py, PyAny>>,
        _class: Option<&Bound<'py, PyAny>>,
    ) -> Object<'py> {
        match object {
            Some(object) => METHOD_TYPE.get(slf.py())?.call1((&slf, object)),
            None => Ok(slf.into_any()),
        }
    }

    /// For `inspect.signature`. It is made on demand, since `inspect` is slow to import.
    #[getter]
    fn __signature__<'py>(&self, py: Python<'py>) -> Object<'py> {
        let module = py.import("smalti.dialects._ops")?;
        module.call_method1("signature", (&self.names, self.required, self.is_initializer))
    }

    fn __repr__(&self) -> String {
        format!("<builder {} of '{}'>", self.title, self.def.name)
    }
}

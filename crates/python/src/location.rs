//! Locations.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smalti::ir::{FileRange, LocKind};
use smalti::{Attr, Loc, ir};

use crate::arguments::Items;
use crate::attrs::Attribute;
use crate::classes::{Class, ClassProperty, Id, Interned, TypeID, ids_within, optional_id, root_class, subclasses};
use crate::context::Context;
use crate::errors::value_error;
use crate::scope::{self, MaybeContext, MaybeLocation, context_or_current};
use crate::{Object, Objects};

/// Where an op came from. In a `with` block it is the location of new ops.
#[pyclass(module = "smalti.ir", frozen, subclass)]
pub struct Location(pub Interned<Loc>);

root_class!(Location(Loc));

subclasses! {
    Location, add_classes:
    /// `loc(unknown)`
    UnknownLoc(Location) = |_, loc| *loc == Loc::UNKNOWN;
    /// A point or a range in a file.
    FileLineColLoc(Location) = |cx, loc| matches!(loc.kind(cx), LocKind::File(_));
    /// A name around another location.
    NameLoc(Location) = |cx, loc| matches!(loc.kind(cx), LocKind::Name { .. });
    /// A location in a function, and that of its call.
    CallSiteLoc(Location) = |cx, loc| matches!(loc.kind(cx), LocKind::CallSite { .. });
    /// Several locations as one.
    FusedLoc(Location) = |cx, loc| matches!(loc.kind(cx), LocKind::Fused { .. });
}

impl Id for Loc {
    const NOUN: &'static str = "location";

    fn describe(&self, cx: &ir::Context) -> String {
        Attr::from(*self).brief(cx)
    }

    fn wrap<'py>(self, context: &Bound<'py, Context>) -> Object<'py> {
        match self.kind(context.get()) {
            LocKind::Unknown => UnknownLoc::make(context, self),
            LocKind::File(_) => FileLineColLoc::make(context, self),
            LocKind::Name { .. } => NameLoc::make(context, self),
            LocKind::CallSite { .. } => CallSiteLoc::make(context, self),
            LocKind::Fused { .. } => FusedLoc::make(context, self),
            _ => Location::make(context, self),
        }
    }
}

#[pymethods]
impl Location {
    #[classattr]
    fn current() -> ClassProperty {
        ClassProperty(|class| Ok(scope::current_location(class.py()).into_pyobject(class.py())?.unbind()))
    }

    #[classattr]
    fn static_typeid() -> ClassProperty {
        TypeID::of_class()
    }

    /// The id of its kind.
    #[getter]
    fn typeid(&self, py: Python<'_>) -> PyResult<TypeID> {
        Ok(TypeID::of(&self.0.wrap(py, self.0.id)?))
    }

    fn __enter__<'py>(slf: &Bound<'py, Self>) -> Bound<'py, Self> {
        scope::enter(slf, slf.get().0.context.bind(slf.py()), Some(slf), None);
        slf.clone()
    }

    #[pyo3(signature = (*_exception), text_signature = "($self, *exception)")]
    fn __exit__(slf: &Bound<'_, Self>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        scope::exit(slf)
    }

    fn __str__(&self) -> String {
        self.0.id.display(self.0.cx()).to_string()
    }

    /// The location as an attribute.
    #[getter]
    fn attr<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.0.wrap(py, Attr::from(self.0.id))
    }

    /// The location that `attribute` is.
    #[staticmethod]
    #[pyo3(signature = (attribute, context=None))]
    fn from_attr<'py>(py: Python<'py>, attribute: &Attribute, context: MaybeContext<'py>) -> Object<'py> {
        let Attribute(attribute) = attribute;
        context.map(|context| attribute.within(context.get())).transpose()?;
        let not_one = || value_error(format_args!("{} is not a location", attribute.id.brief(attribute.cx())));
        attribute.wrap(py, attribute.id.as_loc(attribute.cx()).ok_or_else(not_one)?)
    }

    /// `loc(unknown)`
    #[staticmethod]
    #[pyo3(signature = (context=None))]
    fn unknown<'py>(py: Python<'py>, context: MaybeContext<'py>) -> Object<'py> {
        UnknownLoc::make(&context_or_current(py, context)?, Loc::UNKNOWN)
    }

    /// A point, `file(filename, line, col)`, or a range, `file(filename, start_line, start_col, end_line, end_col)`.
    #[staticmethod]
    #[pyo3(signature = (filename, *args, **kwargs))]
    fn file<'py>(filename: &str, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> Object<'py> {
        let mut given: Vec<_> = args.iter().collect();
        let mut context = given.pop_if(|last| last.is_none() || last.is_instance_of::<Context>());
        let count = given.len() + usize::from(context.is_some()) + kwargs.map_or(0, |kwargs| kwargs.len());
        if let Some(kwargs) = kwargs {
            for name in ["line", "col", "start_line", "start_col", "end_line", "end_col"] {
                given.extend(kwargs.get_item(name)?);
            }
            context = context.or(kwargs.get_item("context")?);
        }
        let numbers = given.iter().map(|number| number.extract()).collect::<PyResult<Vec<u32>>>()?;
        let [line, column, end_line, end_column] = match (&numbers[..], count - usize::from(context.is_some())) {
            (&[line, column], 2) => [line, column, line, column],
            (&[line, column, end_line, end_column], 4) => [line, column, end_line, end_column],
            _ => return Err(PyTypeError::new_err("a file location takes a line and a column, or two of each")),
        };
        let context = context.filter(|context| !context.is_none()).map(Bound::cast_into).transpose()?;
        let context = context_or_current(args.py(), context)?;
        let file = context.get().intern(filename);
        FileLineColLoc::make(&context, context.get().range_loc(FileRange { file, line, column, end_line, end_column }))
    }

    /// `"name"(childLoc)`
    #[staticmethod]
    #[pyo3(signature = (name, childLoc=None, context=None))]
    #[allow(non_snake_case, reason = "the keyword is jaxlib's")]
    fn name<'py>(py: Python<'py>, name: &str, childLoc: MaybeLocation<'py>, context: MaybeContext<'py>) -> Object<'py> {
        NameLoc::get(py, name, childLoc, context)
    }

    /// `callee`, called from `frames`, of which the innermost comes first.
    #[staticmethod]
    #[pyo3(signature = (callee, frames, context=None))]
    fn callsite<'py>(
        callee: &Bound<'py, Self>,
        frames: Items<Bound<'py, Self>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let context = context.unwrap_or_else(|| callee.get().0.context.bind(callee.py()).clone());
        let cx = context.get();
        let callers =
            ids_within(cx, &frames)?.into_iter().rev().reduce(|caller, frame| cx.call_site_loc(frame, caller));
        let caller = callers.ok_or_else(|| value_error("a call site needs at least one caller frame"))?;
        CallSiteLoc::make(&context, cx.call_site_loc(callee.get().0.within(cx)?, caller))
    }

    /// Several locations as one. Unknown and repeated ones are dropped.
    #[staticmethod]
    #[pyo3(signature = (locations, metadata=None, context=None))]
    fn fused<'py>(
        py: Python<'py>,
        locations: Items<Bound<'py, Self>>,
        metadata: Option<&Bound<'py, Attribute>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let cx = context.get();
        cx.fused_loc(&ids_within(cx, &locations)?, optional_id(cx, metadata)?).wrap(&context)
    }

    /// Hands an error at this location to the context's diagnostic handlers.
    fn emit_error(slf: &Bound<'_, Self>, message: &str) -> PyResult<()> {
        slf.py().import("smalti._diagnostics")?.call_method1("emit_error", (slf, message)).map(drop)
    }
}

#[pymethods]
impl UnknownLoc {
    /// `loc(unknown)`
    #[staticmethod]
    #[pyo3(signature = (context=None))]
    fn get<'py>(py: Python<'py>, context: MaybeContext<'py>) -> Object<'py> {
        Location::unknown(py, context)
    }
}

impl FileLineColLoc {
    fn part<T>(slf: &Bound<'_, Self>, read: impl FnOnce(FileRange) -> T) -> Option<T> {
        let own = Self::interned(slf);
        own.id.file_range(own.cx()).map(read)
    }
}

#[pymethods]
impl FileLineColLoc {
    /// As `Location.file`.
    #[staticmethod]
    #[pyo3(signature = (filename, *args, **kwargs))]
    fn get<'py>(filename: &str, args: &Bound<'py, PyTuple>, kwargs: Option<&Bound<'py, PyDict>>) -> Object<'py> {
        Location::file(filename, args, kwargs)
    }

    /// The file's name.
    #[getter]
    fn filename(slf: &Bound<'_, Self>) -> Option<String> {
        Self::part(slf, |range| range.file.as_str(Self::interned(slf).cx()).to_owned())
    }

    /// The first line.
    #[getter]
    fn start_line(slf: &Bound<'_, Self>) -> Option<u32> {
        Self::part(slf, |range| range.line)
    }

    /// The first column.
    #[getter]
    fn start_col(slf: &Bound<'_, Self>) -> Option<u32> {
        Self::part(slf, |range| range.column)
    }

    /// The last line.
    #[getter]
    fn end_line(slf: &Bound<'_, Self>) -> Option<u32> {
        Self::part(slf, |range| range.end_line)
    }

    /// The last column.
    #[getter]
    fn end_col(slf: &Bound<'_, Self>) -> Option<u32> {
        Self::part(slf, |range| range.end_column)
    }
}

#[pymethods]
impl NameLoc {
    /// `"name"(child_loc)`
    #[staticmethod]
    #[pyo3(signature = (name, child_loc=None, context=None))]
    fn get<'py>(py: Python<'py>, name: &str, child_loc: MaybeLocation<'py>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let cx = context.get();
        Self::make(&context, cx.name_loc(cx.intern(name), optional_id(cx, child_loc.as_ref())?.unwrap_or(Loc::UNKNOWN)))
    }

    /// The name.
    #[getter]
    fn name_str(slf: &Bound<'_, Self>) -> String {
        let (own, LocKind::Name { name, .. }) = kind(slf) else { unreachable!("the class was checked") };
        name.as_str(own.cx()).to_owned()
    }

    /// The location inside.
    #[getter]
    fn child_loc<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let (own, LocKind::Name { child, .. }) = kind(slf) else { unreachable!("the class was checked") };
        own.wrap(slf.py(), child)
    }
}

fn kind<'a, C: Class<Id = Loc>>(object: &'a Bound<'_, C>) -> (&'a Interned<Loc>, LocKind<'a>) {
    let own = C::interned(object);
    (own, own.id.kind(own.cx()))
}

#[pymethods]
impl CallSiteLoc {
    /// As `Location.callsite`.
    #[staticmethod]
    #[pyo3(signature = (callee, frames, context=None))]
    fn get<'py>(
        callee: &Bound<'py, Location>,
        frames: Items<Bound<'py, Location>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        Location::callsite(callee, frames, context)
    }

    /// The location in the function that is called.
    #[getter]
    fn callee<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let (own, LocKind::CallSite { callee, .. }) = kind(slf) else { unreachable!("the class was checked") };
        own.wrap(slf.py(), callee)
    }

    /// The location of the call.
    #[getter]
    fn caller<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let (own, LocKind::CallSite { caller, .. }) = kind(slf) else { unreachable!("the class was checked") };
        own.wrap(slf.py(), caller)
    }
}

#[pymethods]
impl FusedLoc {
    /// As `Location.fused`, but an error if only one location would be left.
    #[staticmethod]
    #[pyo3(signature = (locations, metadata=None, context=None))]
    fn get<'py>(
        py: Python<'py>,
        locations: Items<Bound<'py, Location>>,
        metadata: Option<&Bound<'py, Attribute>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let fused = Some(Location::fused(py, locations, metadata, context)?).filter(|loc| loc.is_instance_of::<Self>());
        fused.ok_or_else(|| value_error("these locations fuse to one that is not a FusedLoc: use Location.fused"))
    }

    /// The parts.
    #[getter]
    fn locations<'py>(slf: &Bound<'py, Self>) -> Objects<'py> {
        let (own, LocKind::Fused { locs, .. }) = kind(slf) else { unreachable!("the class was checked") };
        own.wrap_all(slf.py(), locs)
    }

    /// The attribute that says why they were fused.
    #[getter]
    fn metadata<'py>(slf: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (own, LocKind::Fused { metadata, .. }) = kind(slf) else { unreachable!("the class was checked") };
        own.wrap_optional(slf.py(), metadata)
    }
}

//! Plain Python values to and from the attributes that a definition asks for.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use smallvec::SmallVec;
use smalti::Attr;
use smalti::ir::def::{AttrSlot, EnumDef, Form};
use smalti::ir::{self, AttrKind};

use super::simple::{integer, symbol};
use super::{Attribute, dense, named_attrs};
use crate::Object;
use crate::affine::AffineMap;
use crate::arguments::{Items, for_each, text_bytes};
use crate::classes::{Id, Imported};
use crate::context::Context;
use crate::errors::{type_error, value_error};
use crate::location::Location;
use crate::types::Type;

static AS_ARRAY: Imported = Imported::new("smalti._arrays", "as_array");

/// How deeply lists may nest where any attribute is allowed.
const MAX_DEPTH: usize = 32;

/// Refuses an attribute of the wrong class. Finer faults, such as its width or range, are left to the verifier.
pub fn check_kind(cx: &ir::Context, slot: &AttrSlot, attr: Attr) -> PyResult<Attr> {
    let fits = match (slot.rule.form, attr.kind(cx)) {
        (Form::Int(_) | Form::Enum(_), AttrKind::Integer { .. } | AttrKind::WideInteger { .. })
        | (Form::Float(_), AttrKind::Float { .. })
        | (Form::Array(_) | Form::List(_), AttrKind::Array(_)) => true,
        (form, _) => form.accepts(cx, attr),
    };
    let wrong = || format!("the attribute '{}' must be {}, but is {}", slot.name, slot.rule.summary, attr.brief(cx));
    if fits { Ok(attr) } else { Err(PyTypeError::new_err(wrong())) }
}

/// What `slot` holds for `value`: an attribute, or a plain value that stands for one.
pub fn from_python(context: &Context, slot: &AttrSlot, value: &Bound<'_, PyAny>) -> PyResult<Option<Attr>> {
    if slot.rule.form == Form::Unit {
        return Ok(value.is_truthy()?.then_some(Attr::UNIT));
    }
    if let Ok(attribute) = value.cast::<Attribute>() {
        return check_kind(context, slot, attribute.get().0.within(context)?).map(Some);
    }
    if value.is_none() {
        return Ok(None);
    }
    Converter { context, slot }.convert(slot.rule.form, value, 0).map(Some).map_err(|error| {
        let py = value.py();
        let text = format!("the attribute '{}' must be {}: {}", slot.name, slot.rule.summary, error.value(py));
        if error.is_instance_of::<PyTypeError>(py) { PyTypeError::new_err(text) } else { value_error(text) }
    })
}

struct Converter<'a> {
    context: &'a Context,
    slot: &'a AttrSlot,
}

impl Converter<'_> {
    fn convert(&self, form: Form, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Attr> {
        let cx = self.context;
        if depth > 0
            && let Ok(attribute) = value.cast::<Attribute>()
        {
            return attribute.get().0.within(cx);
        }
        Ok(match form {
            Form::Int(ty) => integer(cx, ty, value)?,
            Form::Float(ty) => cx.float(ty, value.extract()?),
            Form::Str | Form::SymbolName | Form::Keyword => cx.string(text_bytes(value)?),
            Form::Symbol if !value.is_instance_of::<PyString>() => symbol(cx, &value.extract::<Items<String>>()?)?,
            Form::FlatSymbol | Form::Symbol => cx.symbol(cx.intern(text_bytes(value)?)),
            Form::Type => cx.type_attr(value.cast::<Type>()?.get().0.within(cx)?),
            Form::Dict => cx.dict(&named_attrs(cx, value.cast()?)?).into(),
            Form::Loc => value.cast::<Location>()?.get().0.within(cx)?.into(),
            Form::AffineMap => cx.affine_map(&value.cast::<AffineMap>()?.get().0.within(cx)?),
            Form::Ints | Form::DenseArray(ir::Type::I64) => {
                cx.int_array(ir::Type::I64, &value.extract::<Items<i64>>()?)
            }
            Form::DenseArray(ty) => {
                let items = self.items(Form::Int(ty), value, depth)?;
                let number = |item: &Attr| item.as_int(cx).filter(|_| item.ty(cx) == Some(ty));
                let numbers = items.iter().map(number).collect::<Option<ir::Shape>>();
                cx.int_array(ty, &numbers.ok_or_else(|| type_error("a sequence of integers", value))?)
            }
            Form::Array(item) | Form::List(item) => cx.array(&self.items(*item, value, depth)?),
            Form::Enum(def) => self.case(def, value)?,
            Form::Attr(def) => {
                let [only] = def.params else { return Err(type_error("an Attribute", value)) };
                def.make_valid(cx, &mut [from_python(cx, only, value)?]).map_err(value_error)?
            }
            Form::Elements => dense::from_buffer(cx, &AS_ARRAY.get(value.py())?.call1((value,))?, true, None, None)?,
            _ => self.guess(value, depth)?,
        })
    }

    fn items(&self, form: Form, values: &Bound<'_, PyAny>, depth: usize) -> PyResult<SmallVec<[Attr; 8]>> {
        if depth > MAX_DEPTH {
            return Err(value_error(format_args!("lists nest deeper than the limit of {MAX_DEPTH} levels")));
        }
        let mut items = SmallVec::new();
        for_each(values, |value| self.convert(form, value, depth + 1).map(|item| items.push(item)))?;
        Ok(items)
    }

    fn case(&self, def: &EnumDef, value: &Bound<'_, PyAny>) -> PyResult<Attr> {
        let number = match value.cast::<PyString>() {
            Ok(keyword) => def.value(keyword.to_str()?),
            Err(_) => Some(value.extract()?).filter(|&number| def.holds(number)),
        };
        let number = number.ok_or_else(|| {
            let keywords: Vec<&str> = def.cases.iter().map(|case| case.0).collect();
            value_error(format_args!("{value} is none of {}", keywords.join(", ")))
        })?;
        Ok(self.context.wrapping_int(def.storage, number))
    }

    /// Where the definition allows several forms, the Python type chooses.
    fn guess(&self, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Attr> {
        use ir::Type as T;
        let forms: &[Form] = match () {
            () if value.is_instance_of::<PyBool>() => &[Form::Int(T::I1)],
            () if value.is_instance_of::<PyInt>() => &[Form::Int(T::I64), Form::Int(T::I32), Form::Int(T::INDEX)],
            () if value.is_instance_of::<PyFloat>() => &[Form::Float(T::F64), Form::Float(T::F32)],
            () if value.is_instance_of::<PyString>() => &[Form::Str, Form::FlatSymbol],
            () if value.is_instance_of::<Type>() => &[Form::Type],
            () if value.is_instance_of::<PyDict>() => &[Form::Dict],
            () if value.is_instance_of::<AffineMap>() => &[Form::AffineMap],
            () if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() => {
                if depth > 0 {
                    &[Form::Array(&Form::Any)]
                } else {
                    &[Form::Array(&Form::Any), Form::Ints, Form::Elements]
                }
            }
            () => &[Form::Elements],
        };
        let made = forms.iter().filter_map(|&form| self.convert(form, value, depth).ok());
        { made }
            .find(|&attr| depth > 0 || self.slot.rule.accepts(self.context, attr))
            .ok_or_else(|| type_error("an Attribute", value))
    }
}

/// The plain value of an attribute of this form, or the attribute where there is none. An enum gives its keyword.
pub fn to_python<'py>(context: &Bound<'py, Context>, form: Form, attr: Attr) -> Object<'py> {
    let py = context.py();
    let cx = context.get();
    match (form, attr.kind(cx)) {
        (Form::Unit, _) => true.into_bound_py_any(py),
        (Form::Int(ir::Type::I1), _) => attr.as_bool().into_bound_py_any(py),
        (Form::Int(_), _) => attr.as_big_int(cx).into_bound_py_any(py),
        (Form::Float(_), _) => attr.as_float(cx).into_bound_py_any(py),
        (Form::Enum(def), AttrKind::Integer { value, .. }) => def.text(value).into_bound_py_any(py),
        (Form::Str | Form::SymbolName | Form::Keyword, AttrKind::String(bytes)) => match str::from_utf8(bytes) {
            Ok(text) => text.into_bound_py_any(py),
            Err(_) => Ok(PyBytes::new(py, bytes).into_any()),
        },
        (Form::FlatSymbol, AttrKind::Symbol { root, .. }) => root.as_str(cx).into_bound_py_any(py),
        (Form::Type, AttrKind::Type(ty)) => ty.wrap(context),
        (Form::Ints | Form::DenseArray(_), AttrKind::DenseArray { values, .. }) => values.into_bound_py_any(py),
        (Form::Array(item) | Form::List(item), AttrKind::Array(items)) => {
            let items = items.iter().map(|&attr| to_python(context, *item, attr));
            items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        _ => attr.wrap(context),
    }
}

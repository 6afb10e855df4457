//! Attributes that hold one number, string, symbol, type or layout.

use num_bigint::BigInt;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt};
use smalti::arith::Number;
use smalti::ir::{self, AttrKind, DYNAMIC, Scalar};
use smalti::{Attr, Error};

use super::{Attribute, kind};
use crate::affine::{AffineMap, IntegerSet};
use crate::arguments::{Items, modest, text_bytes};
use crate::classes::{Class, optional_id, subclasses};
use crate::errors::{mlir_error, value_error};
use crate::scope::{MaybeContext, MaybeLocation, context_or_current};
use crate::types::Type;
use crate::{MaybeObject, Object};

subclasses! {
    Attribute, add_classes:
    /// `unit`
    UnitAttr(Attribute) = |_, attr| *attr == Attr::UNIT;
    /// `true` or `false`
    BoolAttr(Attribute) = |_, attr| attr.as_bool().is_some();
    /// `42 : i32`
    IntegerAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Integer { .. } | AttrKind::WideInteger { .. });
    /// `1.5 : f32`
    FloatAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Float { .. });
    /// `"text"`
    StringAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::String(_) | AttrKind::TypedString { .. });
    /// A type, as an attribute.
    TypeAttr(Attribute) = |cx, attr| attr.as_type(cx).is_some();
    /// `@outer::@inner`
    SymbolRefAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Symbol { .. });
    /// `@name`
    FlatSymbolRefAttr(Attribute) = |cx, attr| attr.as_flat_symbol(cx).is_some();
    /// `affine_map<(d0) -> (d0)>`
    AffineMapAttr(Attribute) = |cx, attr| attr.as_affine_map(cx).is_some();
    /// `affine_set<(d0) : (d0 >= 0)>`
    IntegerSetAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::IntegerSet(_));
    /// `strided<[4, 1], offset: ?>`
    StridedLayoutAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Strided { .. });
    /// An attribute of an unregistered dialect, kept as text.
    OpaqueAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Opaque { .. });
}

/// An `int`, or anything else that Python takes for an index.
#[inline]
fn whole_number(value: &Bound<'_, PyAny>) -> PyResult<Number> {
    value.extract().map(Number::Int).or_else(|_| value.extract::<BigInt>().map(Number::BigInt))
}

/// A `bool`, `int` or `float`.
#[inline]
pub fn number(value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    if let Ok(truth) = value.cast::<PyBool>() {
        return Ok(Some(Number::Bool(truth.is_true())));
    }
    if value.is_instance_of::<PyInt>() {
        return whole_number(value).map(Some);
    }
    Ok(value.cast::<PyFloat>().ok().map(|float| Number::Float(float.value())))
}

/// `value : ty`, if it fits. A signless type holds both its signed and its unsigned values.
pub fn integer(cx: &ir::Context, ty: ir::Type, value: &Bound<'_, PyAny>) -> PyResult<Attr> {
    if !matches!(Scalar::of(cx, ty), Some(Scalar::Int { .. })) {
        return Err(value_error(format_args!("{} is not an integer or index type", ty.brief(cx))));
    }
    // numpy's bool is no index.
    let number = whole_number(value).or_else(|error| value.extract().map(Number::Bool).map_err(|_: PyErr| error))?;
    number.to_attr(cx, ty).map_err(value_error)
}

#[pymethods]
impl UnitAttr {
    /// `unit`
    #[staticmethod]
    #[pyo3(signature = (context=None))]
    fn get<'py>(py: Python<'py>, context: MaybeContext<'py>) -> Object<'py> {
        Self::make(&context_or_current(py, context)?, Attr::UNIT)
    }
}

#[pymethods]
impl BoolAttr {
    /// `true` or `false`
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get<'py>(py: Python<'py>, value: bool, context: MaybeContext<'py>) -> Object<'py> {
        Self::make(&context_or_current(py, context)?, value.into())
    }

    /// The truth value.
    #[getter]
    fn value(slf: &Bound<'_, Self>) -> bool {
        Self::interned(slf).id == Attr::TRUE
    }

    fn __bool__(slf: &Bound<'_, Self>) -> bool {
        Self::value(slf)
    }
}

#[pymethods]
impl IntegerAttr {
    /// `value : type`. The value must fit; a signless type holds both its signed and its unsigned values.
    #[staticmethod]
    fn get<'py>(r#type: &Type, value: &Bound<'py, PyAny>) -> Object<'py> {
        let Type(ty) = r#type;
        Self::make(ty.context.bind(value.py()), integer(ty.cx(), ty.id, value)?)
    }

    /// The number. A signless type reads as signed.
    #[getter]
    fn value<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let (own, kind) = kind(slf);
        Ok(match kind {
            AttrKind::Integer { ty: ir::Type::I1, value } => PyInt::new(slf.py(), -value).into_any(),
            AttrKind::Integer { ty, value } if ty != ir::Type::UI64 => PyInt::new(slf.py(), value).into_any(),
            _ => own.id.as_big_int(own.cx()).into_pyobject(slf.py())?,
        })
    }

    fn __int__<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        Self::value(slf)
    }

    fn __index__<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        Self::value(slf)
    }
}

#[pymethods]
impl FloatAttr {
    /// `value : type`, rounded to the nearest.
    #[staticmethod]
    #[pyo3(signature = (r#type, value, loc=None))]
    fn get<'py>(py: Python<'py>, r#type: &Type, value: f64, loc: MaybeLocation<'py>) -> Object<'py> {
        let Type(ty) = r#type;
        let context = r#type.0.context.bind(py);
        optional_id(context.get(), loc.as_ref())?;
        if ty.id.as_float(ty.cx()).is_none() {
            let error = Error::new(format!("{} is not a floating-point type", ty.id.brief(ty.cx())));
            return Err(mlir_error(context, "Invalid attribute", &error));
        }
        Self::make(context, ty.cx().float(ty.id, value))
    }

    /// As `get`.
    #[staticmethod]
    #[pyo3(signature = (r#type, value, context=None))]
    fn get_unchecked<'py>(py: Python<'py>, r#type: &Type, value: f64, context: MaybeContext<'py>) -> Object<'py> {
        context.map(|context| r#type.0.within(context.get())).transpose()?;
        Self::get(py, r#type, value, None)
    }

    /// `value : f32`
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get_f32<'py>(py: Python<'py>, value: f64, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, context.get().float(ir::Type::F32, value))
    }

    /// `value : f64`
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get_f64<'py>(py: Python<'py>, value: f64, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, context.get().float(ir::Type::F64, value))
    }

    /// The nearest `float`.
    #[getter]
    fn value(slf: &Bound<'_, Self>) -> f64 {
        let own = Self::interned(slf);
        own.id.as_float(own.cx()).expect("the class was checked")
    }

    fn __float__(slf: &Bound<'_, Self>) -> f64 {
        Self::value(slf)
    }
}

#[pymethods]
impl StringAttr {
    /// `"value"`, from a `str` or `bytes`.
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get<'py>(value: &Bound<'py, PyAny>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(value.py(), context)?;
        Self::make(&context, context.get().string(text_bytes(value)?))
    }

    /// `"value" : type`
    #[staticmethod]
    fn get_typed<'py>(py: Python<'py>, r#type: &Type, value: &str) -> Object<'py> {
        let Type(ty) = r#type;
        Self::make(ty.context.bind(py), ty.cx().typed_string(ty.cx().intern(value), ty.id))
    }

    /// The text, which must be UTF-8.
    #[getter]
    fn value<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        Self::value_bytes(slf).call_method0(intern!(slf.py(), "decode"))
    }

    /// The bytes.
    #[getter]
    fn value_bytes<'py>(slf: &Bound<'py, Self>) -> Bound<'py, PyBytes> {
        match kind(slf) {
            (_, AttrKind::String(bytes)) => PyBytes::new(slf.py(), bytes),
            (own, AttrKind::TypedString { text, .. }) => PyBytes::new(slf.py(), text.bytes(own.cx())),
            _ => unreachable!("the class was checked"),
        }
    }
}

#[pymethods]
impl TypeAttr {
    /// The attribute that holds a type.
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get<'py>(py: Python<'py>, value: &Type, context: MaybeContext<'py>) -> Object<'py> {
        let context = context.unwrap_or_else(|| value.0.context.bind(py).clone());
        Self::make(&context, context.get().type_attr(value.0.within(context.get())?))
    }

    /// The type.
    #[getter]
    fn value<'py>(slf: &Bound<'py, Self>) -> MaybeObject<'py> {
        let own = Self::interned(slf);
        own.wrap_optional(slf.py(), own.id.as_type(own.cx()))
    }
}

pub(super) fn symbol(cx: &ir::Context, path: &[String]) -> PyResult<Attr> {
    let names: Vec<_> = path.iter().map(|name| cx.intern(name)).collect();
    let (&root, nested) = names.split_first().ok_or_else(|| value_error("a symbol reference needs a name"))?;
    Ok(cx.intern_attr(AttrKind::Symbol { root, nested }))
}

#[pymethods]
impl SymbolRefAttr {
    /// A reference through these names, of which the outermost comes first.
    #[staticmethod]
    #[pyo3(signature = (symbols, context=None))]
    fn get<'py>(py: Python<'py>, symbols: Items<String>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, symbol(context.get(), &symbols)?)
    }

    /// The names.
    #[getter]
    fn value(slf: &Bound<'_, Self>) -> Vec<String> {
        let (own, AttrKind::Symbol { root, nested }) = kind(slf) else { unreachable!("the class was checked") };
        std::iter::once(&root).chain(nested).map(|name| name.as_str(own.cx()).to_owned()).collect()
    }
}

#[pymethods]
impl FlatSymbolRefAttr {
    /// `@value`
    #[staticmethod]
    #[pyo3(signature = (value, context=None))]
    fn get<'py>(py: Python<'py>, value: &str, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, context.get().symbol(context.get().intern(value)))
    }

    /// The name.
    #[getter]
    fn value(slf: &Bound<'_, Self>) -> Option<String> {
        let own = Self::interned(slf);
        own.id.as_flat_symbol(own.cx()).map(|name| name.as_str(own.cx()).to_owned())
    }
}

#[pymethods]
impl AffineMapAttr {
    /// The attribute that holds a map.
    #[staticmethod]
    fn get<'py>(py: Python<'py>, affine_map: &AffineMap) -> Object<'py> {
        let AffineMap(map) = affine_map;
        Self::make(map.context.bind(py), map.cx().affine_map(&map.id))
    }

    /// The map.
    #[getter]
    fn value<'py>(slf: &Bound<'py, Self>) -> MaybeObject<'py> {
        let own = Self::interned(slf);
        own.wrap_optional(slf.py(), own.id.as_affine_map(own.cx()).cloned())
    }
}

#[pymethods]
impl IntegerSetAttr {
    /// The attribute that holds a set.
    #[staticmethod]
    fn get<'py>(py: Python<'py>, integer_set: &IntegerSet) -> Object<'py> {
        let IntegerSet(set) = integer_set;
        Self::make(set.context.bind(py), set.cx().integer_set(&set.id))
    }

    /// The set.
    #[getter]
    fn value<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let (own, AttrKind::IntegerSet(set)) = kind(slf) else { unreachable!("the class was checked") };
        own.wrap(slf.py(), set.clone())
    }
}

#[pymethods]
impl StridedLayoutAttr {
    /// `strided<[strides], offset: offset>`
    #[staticmethod]
    #[pyo3(signature = (offset, strides, context=None))]
    fn get<'py>(py: Python<'py>, offset: i64, strides: Items<i64>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, context.get().strided(offset, &strides))
    }

    /// The layout in which the offset and every stride are `?`.
    #[staticmethod]
    #[pyo3(signature = (rank, context=None))]
    fn get_fully_dynamic<'py>(py: Python<'py>, rank: usize, context: MaybeContext<'py>) -> Object<'py> {
        Self::get(py, DYNAMIC, Items(smallvec::smallvec![DYNAMIC; modest(rank, "dimensions")?]), context)
    }

    /// Where the first element is.
    #[getter]
    fn offset(slf: &Bound<'_, Self>) -> i64 {
        let (_, AttrKind::Strided { offset, .. }) = kind(slf) else { unreachable!("the class was checked") };
        offset
    }

    /// The stride of each dimension.
    #[getter]
    fn strides(slf: &Bound<'_, Self>) -> Vec<i64> {
        let (_, AttrKind::Strided { strides, .. }) = kind(slf) else { unreachable!("the class was checked") };
        strides.to_vec()
    }
}

#[pymethods]
impl OpaqueAttr {
    /// `#dialect_namespace<buffer> : type`
    #[staticmethod]
    #[pyo3(signature = (dialect_namespace, buffer, r#type, context=None))]
    fn get<'py>(
        dialect_namespace: &str,
        buffer: &Bound<'py, PyAny>,
        r#type: &Type,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let context = context_or_current(buffer.py(), context)?;
        let cx = context.get();
        let dialect = cx.intern(dialect_namespace);
        let text = cx.intern(text_bytes(buffer)?);
        Self::make(&context, cx.intern_attr(AttrKind::Opaque { dialect, text, ty: r#type.0.within(cx)? }))
    }

    /// The name of its dialect.
    #[getter]
    fn dialect_namespace(slf: &Bound<'_, Self>) -> String {
        let (own, AttrKind::Opaque { dialect, .. }) = kind(slf) else { unreachable!("the class was checked") };
        dialect.as_str(own.cx()).to_owned()
    }

    /// Its text.
    #[getter]
    fn data<'py>(slf: &Bound<'py, Self>) -> Bound<'py, PyBytes> {
        let (own, AttrKind::Opaque { text, .. }) = kind(slf) else { unreachable!("the class was checked") };
        PyBytes::new(slf.py(), text.bytes(own.cx()))
    }
}

//! The constant elements of tensors and vectors, to and from buffers. `smalti._arrays` knows numpy's dtypes.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple, PyType};
use smalti::Attr;
use smalti::ir::{self, AttrKind, Blob, Scalar, TypeKind};

use super::{Attribute, kind};
use crate::arguments::Items;
use crate::classes::{Class, Imported, ids_within, optional_id, subclasses};
use crate::context::Context;
use crate::errors::{position, value_error};
use crate::scope::{MaybeContext, context_or_current};
use crate::types::Type;
use crate::{MaybeObject, Object};

static UNPACK: Imported = Imported::new("smalti._arrays", "unpack");
static ELEMENT_TYPE: Imported = Imported::new("smalti._arrays", "element_type");
static TO_NUMPY: Imported = Imported::new("smalti._arrays", "to_numpy");

fn real_scalar(cx: &ir::Context, attr: Attr) -> Option<Scalar> {
    attr.as_dense(cx).filter(|dense| !dense.is_complex()).map(|dense| dense.scalar())
}

subclasses! {
    Attribute, add_own_classes:
    /// `dense<[1, 2]> : tensor<2xi32>`. `numpy.array` takes it.
    DenseElementsAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Dense { .. } | AttrKind::DenseStrings { .. });
    /// Dense elements that are integers.
    DenseIntElementsAttr(DenseElementsAttr) = |cx, attr| matches!(real_scalar(cx, *attr), Some(Scalar::Int { .. }));
    /// Dense elements that are floats.
    DenseFPElementsAttr(DenseElementsAttr) = |cx, attr| matches!(real_scalar(cx, *attr), Some(Scalar::Float(_)));
    /// `dense_resource<name> : tensor<2xi32>`
    DenseResourceElementsAttr(Attribute) = |cx, attr| matches!(attr.kind(cx), AttrKind::Resource { .. });
}

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_own_classes(module)?;
    // From Python 3.12 on, assigning this name fills the buffer slot, for which PyO3 would need unsafe code.
    let class = module.py().get_type::<DenseElementsAttr>();
    class.setattr("__buffer__", class.getattr("_buffer")?)
}

pub fn make<'py>(context: &Bound<'py, Context>, attr: Attr) -> Object<'py> {
    match real_scalar(context.get(), attr) {
        Some(Scalar::Int { .. }) => DenseIntElementsAttr::make(context, attr),
        Some(Scalar::Float(_)) => DenseFPElementsAttr::make(context, attr),
        None => DenseElementsAttr::make(context, attr),
    }
}

/// The bytes of a buffer in row-major order, and its shape.
fn unpack<'py>(array: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyBytes>, Items<i64>)> {
    UNPACK.get(array.py())?.call1((array,))?.extract()
}

/// `ty` if it is shaped, and else the tensor of this shape of it.
fn shaped(cx: &ir::Context, ty: ir::Type, shape: &[i64]) -> PyResult<ir::Type> {
    if ty.is_shaped(cx) {
        return Ok(ty);
    }
    cx.checked_type(TypeKind::Tensor { shape, element: ty, encoding: None }).map_err(value_error)
}

pub(super) fn from_buffer(
    cx: &ir::Context,
    array: &Bound<'_, PyAny>,
    signless: bool,
    ty: Option<ir::Type>,
    shape: Option<Items<i64>>,
) -> PyResult<Attr> {
    let (data, own_shape) = unpack(array)?;
    let ty = match ty {
        Some(ty) if ty.is_shaped(cx) && shape.is_some() => {
            return Err(value_error("a shape cannot be given together with a shaped type"));
        }
        Some(ty) => ty,
        None => {
            let text: String = ELEMENT_TYPE.get(array.py())?.call1((array, signless))?.extract()?;
            cx.parse_type(text).map_err(value_error)?
        }
    };
    cx.dense_from_bytes(shaped(cx, ty, &shape.unwrap_or(own_shape))?, data.as_bytes()).map_err(value_error)
}

fn from_attrs(context: &Context, attrs: &Bound<'_, PyAny>, ty: Option<ir::Type>) -> PyResult<Attr> {
    let attrs = ids_within(context, &attrs.extract::<Items<Bound<'_, Attribute>>>()?)?;
    let ty = ty.or_else(|| attrs.first()?.ty(context));
    let ty = ty.ok_or_else(|| value_error("dense elements need a type, or at least one attribute that has one"))?;
    context.dense_from_attrs(shaped(context, ty, &[attrs.len() as i64])?, &attrs).map_err(value_error)
}

impl DenseElementsAttr {
    fn element<'a>(slf: &'a Bound<'_, Self>, index: isize) -> PyResult<(&'a ir::Context, Attr)> {
        let own = Self::interned(slf);
        let index = position(index, Self::__len__(slf)?)? as u64;
        let found = own.id.as_dense(own.cx()).and_then(|dense| dense.get(own.cx(), index));
        Ok((own.cx(), found.expect("the class and the index were checked")))
    }
}

#[pymethods]
impl DenseElementsAttr {
    /// Copies a buffer, such as a numpy array, or takes a list of attributes.
    ///
    /// `type` is an element type or a shaped one, and by default follows from the buffer, whose integers are taken
    /// for signless ones unless `signless` is false. With a `shape`, a single element stands for all.
    /// After a list, the second argument is the type.
    #[classmethod]
    #[pyo3(signature = (array=None, signless=None, r#type=None, shape=None, context=None, *, attrs=None))]
    fn get<'py>(
        class: &Bound<'py, PyType>,
        array: Option<&Bound<'py, PyAny>>,
        signless: Option<&Bound<'py, PyAny>>,
        r#type: Option<&Bound<'py, Type>>,
        shape: Option<Items<i64>>,
        context: MaybeContext<'py>,
        attrs: Option<&Bound<'py, PyAny>>,
    ) -> Object<'py> {
        let source = array.or(attrs).ok_or_else(|| PyTypeError::new_err("get() needs an array or attributes"))?;
        let ty = r#type.or_else(|| signless?.cast().ok());
        let context = context.or_else(|| Some(ty?.get().0.context.bind(class.py()).clone()));
        let context = context_or_current(class.py(), context)?;
        let ty = optional_id(context.get(), ty)?;
        let attr = match source.is_instance_of::<PyList>() || source.is_instance_of::<PyTuple>() {
            true => from_attrs(context.get(), source, ty)?,
            false => from_buffer(context.get(), source, signless.map_or(Ok(true), |it| it.is_truthy())?, ty, shape)?,
        };
        class.call1((Self::make(&context, attr)?,))
    }

    /// Elements of `shaped_type` that are all `element_attr`.
    #[classmethod]
    fn get_splat<'py>(class: &Bound<'py, PyType>, shaped_type: &Type, element_attr: &Attribute) -> Object<'py> {
        let Type(ty) = shaped_type;
        let context = shaped_type.0.context.bind(class.py());
        let attr = ty.cx().dense_from_attrs(ty.id, &[element_attr.0.within(context.get())?]).map_err(value_error)?;
        class.call1((Self::make(context, attr)?,))
    }

    /// Whether one stored element stands for all.
    #[getter]
    fn is_splat(slf: &Bound<'_, Self>) -> bool {
        match kind(slf) {
            (_, AttrKind::DenseStrings { strings, .. }) => strings.len() == 1,
            (own, _) => own.id.as_dense(own.cx()).is_some_and(|dense| dense.is_splat()),
        }
    }

    /// The one value of a splat.
    fn get_splat_value<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let (own, kind) = kind(slf);
        let value = match kind {
            AttrKind::DenseStrings { strings: &[only], .. } => Some(only.into()),
            _ => own.id.as_dense(own.cx()).and_then(|dense| dense.splat_value(own.cx())),
        };
        own.wrap(slf.py(), value.ok_or_else(|| value_error("these elements are not a splat"))?)
    }

    fn __len__(slf: &Bound<'_, Self>) -> PyResult<usize> {
        let own = Self::interned(slf);
        let count = own.id.ty(own.cx()).and_then(|ty| usize::try_from(ty.element_count(own.cx())?).ok());
        count.ok_or_else(|| PyOverflowError::new_err("there are too many elements to count"))
    }

    /// The elements as a numpy array. Small floats and integers need the package ml_dtypes.
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(slf: &Bound<'py, Self>, dtype: Option<&Bound<'py, PyAny>>, copy: Option<bool>) -> Object<'py> {
        let own = Self::interned(slf);
        let cx = Self::interned(slf).cx();
        let dense = own.id.as_dense(cx).ok_or_else(|| PyTypeError::new_err("strings do not convert to an array"))?;
        let data = PyBytes::new(slf.py(), dense.bytes());
        let element = dense.ty().element(cx).display(cx).to_string();
        let shape = dense.ty().shape(cx);
        TO_NUMPY.get(slf.py())?.call1((data, element, shape, dtype, copy))
    }

    fn _buffer<'py>(slf: &Bound<'py, Self>, _flags: i32) -> Object<'py> {
        Self::__array__(slf, None, None)?.getattr("data")
    }
}

#[pymethods]
impl DenseIntElementsAttr {
    fn __getitem__<'py>(slf: &Bound<'py, Self>, index: isize) -> Object<'py> {
        let (cx, element) = DenseElementsAttr::element(slf.as_super(), index)?;
        element.as_big_int(cx).into_bound_py_any(slf.py())
    }
}

#[pymethods]
impl DenseFPElementsAttr {
    fn __getitem__(slf: &Bound<'_, Self>, index: isize) -> PyResult<Option<f64>> {
        let (cx, element) = DenseElementsAttr::element(slf.as_super(), index)?;
        Ok(element.as_float(cx))
    }
}

#[pymethods]
impl DenseResourceElementsAttr {
    /// Copies a buffer into a resource, whose name is `name` with a number added if that is taken.
    #[staticmethod]
    #[pyo3(signature = (array, name, r#type, alignment=None, is_mutable=false, context=None))]
    fn get_from_buffer<'py>(
        array: &Bound<'py, PyAny>,
        name: &str,
        r#type: &Type,
        alignment: Option<u32>,
        is_mutable: bool,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        // Nothing writes to a resource, and it is a copy.
        let _ = is_mutable;
        let context = context_or_current(array.py(), context)?;
        let cx = context.get();
        let data = unpack(array)?.0;
        let natural = || array.getattr("itemsize").and_then(|size| size.extract()).unwrap_or(1);
        let blob = Blob::new(data.as_bytes(), alignment.unwrap_or_else(natural)).map_err(value_error)?;
        let ty = r#type.0.within(cx)?;
        let name = cx.declare_resource(name);
        let attr = cx.dense_resource(ty, name).map_err(value_error)?;
        cx.set_resource(name, blob);
        Self::make(&context, attr)
    }

    /// The bytes of the resource, if it has any.
    #[getter]
    fn data<'py>(slf: &Bound<'py, Self>) -> MaybeObject<'py> {
        let (own, AttrKind::Resource { name, .. }) = kind(slf) else { unreachable!("the class was checked") };
        Ok(own.cx().resource(name).map(|blob| PyBytes::new(slf.py(), blob.data()).into_any()))
    }
}

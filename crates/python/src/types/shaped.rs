//! Tensors, vectors and memrefs.
//!
//! Each `get_unchecked` checks as `get` does, since no type that breaks its rules can exist here.

use pyo3::prelude::*;
use pyo3::types::PyList;
use smalti::ir::affine::AffineMap;
use smalti::ir::{DYNAMIC, TypeKind};
use smalti::memref::Buffer;

use super::{Type, checked, kind};
use crate::arguments::Items;
use crate::attrs::Attribute;
use crate::classes::{Class, optional_id, subclasses};
use crate::context::Context;
use crate::errors::{position, value_error};
use crate::scope::{MaybeContext, MaybeLocation};
use crate::{MaybeObject, Object, affine};

subclasses! {
    Type, add_classes:
    /// A tensor, vector or memref type.
    ShapedType(Type) = |cx, ty| ty.is_shaped(cx);
    /// `tensor<2x?xf32>`
    RankedTensorType(ShapedType) = |cx, ty| matches!(ty.kind(cx), TypeKind::Tensor { .. });
    /// `tensor<*xf32>`
    UnrankedTensorType(ShapedType) = |cx, ty| matches!(ty.kind(cx), TypeKind::UnrankedTensor { .. });
    /// `vector<2x[4]xf32>`
    VectorType(ShapedType) = |cx, ty| matches!(ty.kind(cx), TypeKind::Vector { .. });
    /// `memref<2x4xf32>`
    MemRefType(ShapedType) = |cx, ty| matches!(ty.kind(cx), TypeKind::MemRef { .. });
    /// `memref<*xf32>`
    UnrankedMemRefType(ShapedType) = |cx, ty| matches!(ty.kind(cx), TypeKind::UnrankedMemRef { .. });
}

type MaybeAttribute<'a, 'py> = Option<&'a Bound<'py, Attribute>>;

/// The context of `element`, which must be that of `loc` and `context` where they are given.
fn home<'a, 'py>(
    element: &'a Bound<'py, Type>,
    loc: MaybeLocation<'py>,
    context: MaybeContext<'py>,
) -> PyResult<&'a Bound<'py, Context>> {
    let own = &element.get().0;
    optional_id(own.context.get(), loc.as_ref())?;
    context.map(|context| own.within(context.get())).transpose()?;
    Ok(own.context.bind(element.py()))
}

impl ShapedType {
    fn sizes<'a>(slf: &'a Bound<'_, Self>) -> PyResult<&'a [i64]> {
        let own = Self::interned(slf);
        own.id.shape(own.cx()).ok_or_else(|| value_error(format_args!("{} has no rank", own.id.brief(own.cx()))))
    }
}

#[pymethods]
impl ShapedType {
    /// The type of its elements.
    #[getter]
    fn element_type<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let own = Self::interned(slf);
        own.wrap(slf.py(), own.id.element(own.cx()))
    }

    /// The size of each dimension, where `get_dynamic_size()` stands for `?`.
    #[getter]
    fn shape<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(slf.py(), Self::sizes(slf)?)
    }

    /// Whether the number of dimensions is known.
    #[getter]
    fn has_rank(slf: &Bound<'_, Self>) -> bool {
        Self::sizes(slf).is_ok()
    }

    /// The number of dimensions.
    #[getter]
    fn rank(slf: &Bound<'_, Self>) -> PyResult<usize> {
        Ok(Self::sizes(slf)?.len())
    }

    /// Whether every size is known.
    #[getter]
    fn has_static_shape(slf: &Bound<'_, Self>) -> bool {
        Self::sizes(slf).is_ok_and(|sizes| !sizes.contains(&DYNAMIC))
    }

    /// The size of one dimension.
    fn get_dim_size(slf: &Bound<'_, Self>, dim: isize) -> PyResult<i64> {
        let sizes = Self::sizes(slf)?;
        Ok(sizes[position(dim, sizes.len())?])
    }

    /// Whether the size of `dim` is `?`.
    fn is_dynamic_dim(slf: &Bound<'_, Self>, dim: isize) -> PyResult<bool> {
        Ok(Self::get_dim_size(slf, dim)? == DYNAMIC)
    }

    /// Whether the size of `dim` is known.
    fn is_static_dim(slf: &Bound<'_, Self>, dim: isize) -> PyResult<bool> {
        Ok(Self::get_dim_size(slf, dim)? != DYNAMIC)
    }

    /// The number that stands for `?` in a shape.
    #[staticmethod]
    fn get_dynamic_size() -> i64 {
        DYNAMIC
    }

    /// The number that stands for `?` in a strided layout.
    #[staticmethod]
    fn get_dynamic_stride_or_offset() -> i64 {
        DYNAMIC
    }

    /// Whether a size stands for `?`.
    #[staticmethod]
    fn is_dynamic_size(dim_size: i64) -> bool {
        dim_size == DYNAMIC
    }

    /// Whether a size is known.
    #[staticmethod]
    fn is_static_size(dim_size: i64) -> bool {
        dim_size != DYNAMIC
    }

    /// Whether a stride or offset stands for `?`.
    #[staticmethod]
    fn is_dynamic_stride_or_offset(dim_size: i64) -> bool {
        dim_size == DYNAMIC
    }

    /// Whether a stride or offset is known.
    #[staticmethod]
    fn is_static_stride_or_offset(dim_size: i64) -> bool {
        dim_size != DYNAMIC
    }
}

#[pymethods]
impl RankedTensorType {
    /// `tensor<shape x element_type, encoding>`
    #[staticmethod]
    #[pyo3(signature = (shape, element_type, encoding=None, loc=None))]
    fn get<'py>(
        shape: Items<i64>,
        element_type: &Bound<'py, Type>,
        encoding: MaybeAttribute<'_, 'py>,
        loc: MaybeLocation<'py>,
    ) -> Object<'py> {
        let context = home(element_type, loc, None)?;
        let encoding = optional_id(context.get(), encoding)?;
        checked::<Self>(context, TypeKind::Tensor { shape: &shape, element: element_type.get().0.id, encoding })
    }

    /// As `get`.
    #[staticmethod]
    #[pyo3(signature = (shape, element_type, encoding=None, context=None))]
    fn get_unchecked<'py>(
        shape: Items<i64>,
        element_type: &Bound<'py, Type>,
        encoding: MaybeAttribute<'_, 'py>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        home(element_type, None, context).and_then(|_| Self::get(shape, element_type, encoding, None))
    }

    /// The attribute after the element type, if there is one.
    #[getter]
    fn encoding<'py>(slf: &Bound<'py, Self>) -> MaybeObject<'py> {
        let own = Self::interned(slf);
        own.wrap_optional(slf.py(), own.id.encoding(own.cx()))
    }
}

#[pymethods]
impl UnrankedTensorType {
    /// `tensor<* x element_type>`
    #[staticmethod]
    #[pyo3(signature = (element_type, loc=None))]
    fn get<'py>(element_type: &Bound<'py, Type>, loc: MaybeLocation<'py>) -> Object<'py> {
        checked::<Self>(home(element_type, loc, None)?, TypeKind::UnrankedTensor { element: element_type.get().0.id })
    }

    /// As `get`.
    #[staticmethod]
    #[pyo3(signature = (element_type, context=None))]
    fn get_unchecked<'py>(element_type: &Bound<'py, Type>, context: MaybeContext<'py>) -> Object<'py> {
        home(element_type, None, context).and_then(|_| Self::get(element_type, None))
    }
}

#[pymethods]
impl VectorType {
    /// `vector<shape x element_type>`. `scalable` has a flag for each dimension; `scalable_dims` lists the scalable ones.
    #[staticmethod]
    #[pyo3(signature = (shape, element_type, *, scalable=None, scalable_dims=None, loc=None))]
    fn get<'py>(
        shape: Items<i64>,
        element_type: &Bound<'py, Type>,
        scalable: Option<Items<bool>>,
        scalable_dims: Option<Items<isize>>,
        loc: MaybeLocation<'py>,
    ) -> Object<'py> {
        let flags = match (scalable, scalable_dims) {
            (Some(_), Some(_)) => return Err(value_error("give either `scalable` or `scalable_dims`, not both")),
            (flags, None) => flags.unwrap_or_default().0,
            (None, Some(dims)) => {
                let dims = dims.iter().map(|&dim| position(dim, shape.len())).collect::<PyResult<Vec<_>>>()?;
                (0..shape.len()).map(|dim| dims.contains(&dim)).collect()
            }
        };
        let kind = TypeKind::Vector { shape: &shape, scalable: &flags, element: element_type.get().0.id };
        checked::<Self>(home(element_type, loc, None)?, kind)
    }

    /// As `get`.
    #[staticmethod]
    #[pyo3(signature = (shape, element_type, *, scalable=None, scalable_dims=None, context=None))]
    fn get_unchecked<'py>(
        shape: Items<i64>,
        element_type: &Bound<'py, Type>,
        scalable: Option<Items<bool>>,
        scalable_dims: Option<Items<isize>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        home(element_type, None, context).and_then(|_| Self::get(shape, element_type, scalable, scalable_dims, None))
    }

    /// Whether any dimension is scalable.
    #[getter]
    fn scalable(slf: &Bound<'_, Self>) -> bool {
        Self::scalable_dims(slf).contains(&true)
    }

    /// For each dimension, whether it is scalable.
    #[getter]
    fn scalable_dims(slf: &Bound<'_, Self>) -> Vec<bool> {
        let (_, TypeKind::Vector { shape, scalable, .. }) = kind(slf) else { unreachable!("the class was checked") };
        (0..shape.len()).map(|dim| scalable.get(dim) == Some(&true)).collect()
    }
}

fn buffer<'a, C: Class<Id = smalti::Type>>(object: &'a Bound<'_, C>) -> Buffer<'a> {
    let own = C::interned(object);
    Buffer::of(own.cx(), own.id)
}

#[pymethods]
impl MemRefType {
    /// `memref<shape x element_type, layout, memory_space>`
    #[staticmethod]
    #[pyo3(signature = (shape, element_type, layout=None, memory_space=None, loc=None))]
    fn get<'py>(
        shape: Items<i64>,
        element_type: &Bound<'py, Type>,
        layout: MaybeAttribute<'_, 'py>,
        memory_space: MaybeAttribute<'_, 'py>,
        loc: MaybeLocation<'py>,
    ) -> Object<'py> {
        let context = home(element_type, loc, None)?;
        let layout = optional_id(context.get(), layout)?;
        let space = optional_id(context.get(), memory_space)?;
        checked::<Self>(context, TypeKind::MemRef { shape: &shape, element: element_type.get().0.id, layout, space })
    }

    /// As `get`.
    #[staticmethod]
    #[pyo3(signature = (shape, element_type, layout=None, memory_space=None, context=None))]
    fn get_unchecked<'py>(
        shape: Items<i64>,
        element_type: &Bound<'py, Type>,
        layout: MaybeAttribute<'_, 'py>,
        memory_space: MaybeAttribute<'_, 'py>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        home(element_type, None, context).and_then(|_| Self::get(shape, element_type, layout, memory_space, None))
    }

    /// The layout, which is the identity map by default.
    #[getter]
    fn layout<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let own = Self::interned(slf);
        let buffer = buffer(slf);
        let identity = || own.cx().affine_map(&AffineMap::identity(buffer.shape.len() as u32));
        own.wrap(slf.py(), buffer.layout.unwrap_or_else(identity))
    }

    /// The layout as a map from indices.
    #[getter]
    fn affine_map<'py>(slf: &Bound<'py, Self>) -> Object<'py> {
        let own = Self::interned(slf);
        let buffer = buffer(slf);
        let map = match buffer.layout.map(|layout| layout.as_affine_map(own.cx())) {
            None => AffineMap::identity(buffer.shape.len() as u32),
            Some(Some(map)) => map.clone(),
            Some(None) => Self::get_strides_and_offset(slf).and_then(|(steps, at)| affine::linear_map(&steps, at))?,
        };
        own.wrap(slf.py(), map)
    }

    /// The stride of each dimension and the offset, if the layout is linear.
    fn get_strides_and_offset(slf: &Bound<'_, Self>) -> PyResult<(Vec<i64>, i64)> {
        let strides = buffer(slf).strides().ok_or_else(|| value_error("the layout of this memref has no strides"))?;
        Ok((strides.steps.to_vec(), strides.offset))
    }

    /// The memory space, unless it is the default.
    #[getter]
    fn memory_space<'py>(slf: &Bound<'py, Self>) -> MaybeObject<'py> {
        Self::interned(slf).wrap_optional(slf.py(), buffer(slf).space)
    }
}

#[pymethods]
impl UnrankedMemRefType {
    /// `memref<* x element_type, memory_space>`
    #[staticmethod]
    #[pyo3(signature = (element_type, memory_space, loc=None))]
    fn get<'py>(
        element_type: &Bound<'py, Type>,
        memory_space: MaybeAttribute<'_, 'py>,
        loc: MaybeLocation<'py>,
    ) -> Object<'py> {
        let context = home(element_type, loc, None)?;
        let space = optional_id(context.get(), memory_space)?;
        checked::<Self>(context, TypeKind::UnrankedMemRef { element: element_type.get().0.id, space })
    }

    /// As `get`.
    #[staticmethod]
    #[pyo3(signature = (element_type, memory_space, context=None))]
    fn get_unchecked<'py>(
        element_type: &Bound<'py, Type>,
        memory_space: MaybeAttribute<'_, 'py>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        home(element_type, None, context).and_then(|_| Self::get(element_type, memory_space, None))
    }

    /// The memory space, unless it is the default.
    #[getter]
    fn memory_space<'py>(slf: &Bound<'py, Self>) -> MaybeObject<'py> {
        Self::interned(slf).wrap_optional(slf.py(), buffer(slf).space)
    }
}

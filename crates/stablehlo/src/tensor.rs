//! Ranked tensor types taken apart, and result types put together.

use std::fmt;

use smalti_ir::{Context, DYNAMIC, Ir, Op, Result, Shape, Type, TypeKind, Types, Value, ensure};

use crate::dim::{self, Dim, Dims};
use crate::stablehlo::TypeExtensionsAttr;

/// A ranked tensor type.
#[derive(Clone, Copy)]
pub(crate) struct Tensor<'a> {
    cx: &'a Context,
    pub ty: Type,
    pub shape: &'a [i64],
    /// One per dimension, or none at all.
    bounds: &'a [i64],
    pub element: Type,
}

impl<'a> Tensor<'a> {
    #[inline]
    pub fn cast(cx: &'a Context, ty: Type) -> Option<Self> {
        let TypeKind::Tensor { shape, element, encoding } = ty.kind(cx) else { return None };
        let bounds = encoding.and_then(|encoding| TypeExtensionsAttr::cast(cx, encoding)).map(|attr| attr.bounds(cx));
        let bounds = bounds.filter(|bounds| bounds.len() == shape.len()).unwrap_or(&[]);
        Some(Self { cx, ty, shape, bounds, element })
    }

    /// The type of a value that a constraint has shown to be a ranked tensor. Any other reads as having rank 0.
    #[inline]
    pub fn of(ir: &'a Ir, value: Value) -> Self {
        let cx = ir.context();
        let ty = value.ty(ir);
        Self::cast(cx, ty).unwrap_or_else(|| Self { cx, ty, shape: &[], bounds: &[], element: ty.element(cx) })
    }

    /// The type of the first of `values`, which are named `what`. The others must agree with its shape.
    pub fn common(ir: &'a Ir, what: &str, values: &[Value]) -> Result<Self> {
        ensure!(!values.is_empty(), "needs at least one of its {what}");
        let first = Self::of(ir, values[0]);
        for &value in &values[1..] {
            let other = Self::of(ir, value);
            ensure!(first.agrees_with(other), "its {what} must have one shape, but are {first} and {other}");
        }
        Ok(first)
    }

    pub fn rank(self) -> usize {
        self.shape.len()
    }

    pub fn is_static(self) -> bool {
        !self.shape.contains(&DYNAMIC)
    }

    pub fn has_bounds(self) -> bool {
        !self.bounds.is_empty()
    }

    pub fn dim(self, axis: usize) -> Dim {
        Dim::new(self.shape[axis], self.bounds.get(axis).copied().unwrap_or(DYNAMIC))
    }

    pub fn dims(self) -> Dims {
        (0..self.rank()).map(|axis| self.dim(axis)).collect()
    }

    /// Whether the shapes could be equal at run time, bounds aside.
    pub fn agrees_with(self, other: Self) -> bool {
        dim::shapes_agree(self.shape, other.shape)
    }
}

impl fmt::Display for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty.display(self.cx).fmt(f)
    }
}

pub(crate) fn has_one_bounded_dimension(cx: &Context, ty: Type) -> bool {
    Tensor::cast(cx, ty).is_some_and(|tensor| {
        let mut dynamic = (0..tensor.rank()).map(|axis| tensor.dim(axis)).filter(|dim| !matches!(dim, Dim::Static(_)));
        matches!((dynamic.next(), dynamic.next()), (Some(Dim::AtMost(_)), None))
    })
}

/// The tensor type of these dimensions, with bounds if any has one.
pub(crate) fn tensor_type(cx: &Context, dims: &[Dim], element: Type) -> Type {
    let shape: Shape = dims.iter().map(|dim| dim.size()).collect();
    let encoding = dims.iter().any(|dim| matches!(dim, Dim::AtMost(_))).then(|| {
        let bounds: Shape = dims.iter().map(|dim| dim.bound()).collect();
        TypeExtensionsAttr::new_unchecked(cx, &bounds).into()
    });
    cx.encoded_tensor(&shape, element, encoding)
}

/// The result types that an `infer` hook answers with.
///
/// In a valid op they nearly always are those that it has already, and taking them from there spares interning.
pub(crate) struct Inferred<'a> {
    ir: &'a Ir,
    op: Op,
    types: Types,
}

impl<'a> Inferred<'a> {
    pub fn new(ir: &'a Ir, op: Op) -> Self {
        Self { ir, op, types: Types::new() }
    }

    fn declared(&self, element: Type) -> Option<Tensor<'a>> {
        let result = self.op.results(self.ir).get(self.types.len())?;
        Tensor::cast(self.ir.context(), result.ty(self.ir)).filter(|declared| declared.element == element)
    }

    /// Adds a tensor of these dimensions.
    pub fn tensor(mut self, dims: &[Dim], element: Type) -> Self {
        let declared = self.declared(element).filter(|declared| {
            declared.rank() == dims.len() && dims.iter().enumerate().all(|(axis, &dim)| declared.dim(axis) == dim)
        });
        self.types.push(declared.map_or_else(|| tensor_type(self.ir.context(), dims, element), |declared| declared.ty));
        self
    }

    /// Adds the tensor type `model`, ranked or not, with another element type.
    pub fn like(mut self, model: Type, element: Type) -> Self {
        let cx = self.ir.context();
        let declared = self.declared(element).zip(Tensor::cast(cx, model));
        self.types.push(match declared {
            Some((declared, model)) if declared.shape == model.shape && declared.bounds == model.bounds => declared.ty,
            _ => model.with_element(cx, element),
        });
        self
    }

    pub fn finish(self) -> Result<Types> {
        Ok(self.types)
    }
}

/// The answer of an `infer` hook whose op has one tensor result.
pub(crate) fn one_tensor(ir: &Ir, op: Op, dims: &[Dim], element: Type) -> Result<Types> {
    Inferred::new(ir, op).tensor(dims, element).finish()
}

/// The answer of an `infer` hook whose op has one result of a known type.
pub(crate) fn one_type(ty: Type) -> Result<Types> {
    Ok(Types::from_slice(&[ty]))
}

pub(crate) fn types_of(ir: &Ir, values: &[Value]) -> Types {
    values.iter().map(|value| value.ty(ir)).collect()
}

/// Like [`one_tensor`] for an op that leaves the element type free: `element` serves only while it has no result.
pub(crate) fn one_shape(ir: &Ir, op: Op, dims: &[Dim], element: Type) -> Result<Types> {
    let declared = op.results(ir).first().map(|result| result.ty(ir).element(ir));
    one_tensor(ir, op, dims, declared.unwrap_or(element))
}

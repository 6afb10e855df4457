//! Builders that take less than the generated ones: a shape for a type, Rust values for attributes, closures for regions.

mod collectives;
mod control;
mod reductions;

use smalti_ir::{Attr, Builder, Context, DenseElement, Result, Shape, Type, Types, Value, bail, ensure};

pub use self::collectives::*;
pub use self::control::*;
pub use self::reductions::*;
use super::{
    BitcastConvertOp, BroadcastInDimOp, ConstantOp, ConvertOp, DotDimensionNumbersAttr, DotGeneralOp, ReshapeOp,
    UniformQuantizeOp, constant_from_attr, return_,
};
use crate::dim::{Dim, Dims};
use crate::quantized::stored_width;
use crate::tensor::{Tensor, tensor_type};

/// A Rust type that has an element type of its own.
pub trait Element: DenseElement {
    /// That element type.
    const TYPE: Type;
}

macro_rules! elements {
    ($($rust:ty: $ty:ident),*) => {$(
        impl Element for $rust {
            const TYPE: Type = Type::$ty;
        }
    )*};
}

elements!(bool: I1, i8: I8, i16: I16, i32: I32, i64: I64, u8: UI8, u16: UI16, u32: UI32, u64: UI64, f32: F32, f64: F64);

/// A constant of this shape, from its elements in row-major order or from one that stands for all.
#[track_caller]
pub fn constant<T: Element>(b: &mut Builder<'_>, shape: &[i64], values: &[T]) -> Result<Value> {
    let value = b.preparing::<ConstantOp, _>(b.dense(b.tensor(shape, T::TYPE), values))?;
    constant_from_attr(b, value)
}

/// A constant of rank 0.
#[track_caller]
pub fn scalar<T: Element>(b: &mut Builder<'_>, value: T) -> Result<Value> {
    constant(b, &[], &[value])
}

/// A constant of type `ty` in which every element is `value`: rounded for floats, and exact for integers.
#[track_caller]
pub fn full(b: &mut Builder<'_>, ty: Type, value: f64) -> Result<Value> {
    let elements = b.preparing::<ConstantOp, _>(splat(b, ty, value))?;
    constant_from_attr(b, elements)
}

fn splat(cx: &Context, ty: Type, value: f64) -> Result<Attr> {
    let element = ty.element(cx);
    if element.as_integer(cx).is_some() {
        let stored = cx.dense_ints(ty, &[value as i64])?;
        let kept = cx.wrapping_int(element, value as i64).as_int(cx);
        ensure!(kept.is_some_and(|kept| kept as f64 == value), "{value} is not a value of {}", element.display(cx));
        Ok(stored)
    } else if element.as_complex(cx).is_some() {
        cx.dense_floats(ty, &[value, 0.0])
    } else {
        cx.dense_floats(ty, &[value])
    }
}

/// A table of `i64` with `N` columns, for `replica_groups`, `source_target_pairs` and `padding`.
pub fn id_table<const N: usize>(cx: &Context, rows: &[[i64; N]]) -> Attr {
    let ty = cx.tensor(&[rows.len() as i64, N as i64], Type::I64);
    cx.dense(ty, rows.as_flattened()).expect("the type is made to fit the rows")
}

fn tensor<'a>(b: &'a Builder<'_>, value: Value) -> Result<Tensor<'a>> {
    b.check(&[value])?;
    match Tensor::cast(b, value.ty(b)) {
        Some(tensor) => Ok(tensor),
        None => bail!("expected a ranked tensor, found {}", value.ty(b).display(b)),
    }
}

fn reshaped(b: &Builder<'_>, operand: Value, shape: &[i64]) -> Result<[Type; 1]> {
    ensure!(shape.iter().all(|&size| size >= 0), "the shape {shape:?} has a negative size");
    Ok([b.tensor(shape, tensor(b, operand)?.element)])
}

fn converted(b: &Builder<'_>, operand: Value, element: Type) -> Result<[Type; 1]> {
    Ok([tensor(b, operand)?.ty.with_element(b, element)])
}

/// The elements of `operand` in another shape.
#[track_caller]
pub fn reshape(b: &mut Builder<'_>, operand: Value, shape: &[i64]) -> Result<Value> {
    let types = b.preparing::<ReshapeOp, _>(reshaped(b, operand, shape))?;
    ReshapeOp::builder(b, operand).result_types(&types).value()
}

/// Repeats `operand` to fill `shape`, in which its own dimensions are `dimensions`.
#[track_caller]
pub fn broadcast_in_dim(b: &mut Builder<'_>, operand: Value, shape: &[i64], dimensions: &[i64]) -> Result<Value> {
    let types = b.preparing::<BroadcastInDimOp, _>(reshaped(b, operand, shape))?;
    BroadcastInDimOp::builder(b, operand, dimensions).result_types(&types).value()
}

/// Repeats `operand` to fill `shape`, lining up the last dimensions as NumPy does.
#[track_caller]
pub fn broadcast_to(b: &mut Builder<'_>, operand: Value, shape: &[i64]) -> Result<Value> {
    let added = tensor(b, operand).and_then(|own| match shape.len().checked_sub(own.rank()) {
        Some(added) => Ok(added),
        None => bail!("cannot broadcast {own} to {shape:?}"),
    });
    let added = b.preparing::<BroadcastInDimOp, _>(added)?;
    broadcast_in_dim(b, operand, shape, &(added as i64..shape.len() as i64).collect::<Shape>())
}

/// Converts each element to the type `element`.
#[track_caller]
pub fn convert(b: &mut Builder<'_>, operand: Value, element: Type) -> Result<Value> {
    let types = b.preparing::<ConvertOp, _>(converted(b, operand, element))?;
    ConvertOp::builder(b, operand).result_types(&types).value()
}

/// Quantizes each element to the type `element`.
#[track_caller]
pub fn uniform_quantize(b: &mut Builder<'_>, operand: Value, element: Type) -> Result<Value> {
    let types = b.preparing::<UniformQuantizeOp, _>(converted(b, operand, element))?;
    UniformQuantizeOp::builder(b, operand).result_types(&types).value()
}

/// Reads the bits of `operand` as the type `element`. A narrower type adds a last dimension, a wider one uses it up.
#[track_caller]
pub fn bitcast_convert(b: &mut Builder<'_>, operand: Value, element: Type) -> Result<Value> {
    let own = b.preparing::<BitcastConvertOp, _>(tensor(b, operand))?;
    let from = stored_width(b, own.element);
    let to = stored_width(b, element).max(1);
    let mut dims: Dims = own.dims();
    if from > to {
        dims.push(Dim::Static((from / to).into()));
    } else if from < to {
        dims.pop();
    }
    let ty = tensor_type(b, &dims, element);
    BitcastConvertOp::builder(b, operand).result_types(&[ty]).value()
}

impl DotDimensionNumbersAttr {
    /// From pairs of a dimension of `lhs` and one of `rhs`.
    pub fn from_pairs(cx: &Context, batching: &[(i64, i64)], contracting: &[(i64, i64)]) -> Self {
        let [batching, contracting]: [(Shape, Shape); 2] =
            [batching, contracting].map(|pairs| pairs.iter().copied().unzip());
        Self::new_unchecked(cx, &batching.0, &batching.1, &contracting.0, &contracting.1)
    }
}

/// A product that batches and contracts over these pairs of a dimension of `lhs` and one of `rhs`.
#[track_caller]
pub fn dot_general(
    b: &mut Builder<'_>,
    lhs: Value,
    rhs: Value,
    batching: &[(i64, i64)],
    contracting: &[(i64, i64)],
) -> Result<Value> {
    let numbers = DotDimensionNumbersAttr::from_pairs(b, batching, contracting);
    DotGeneralOp::builder(b, lhs, rhs, numbers).value()
}

/// The type of one element of each of `values`.
fn scalar_types(b: &Builder<'_>, values: &[Value]) -> Result<Types> {
    values.iter().map(|&value| Ok(b.tensor(&[], tensor(b, value)?.element))).collect()
}

/// Fills a region from a closure that gives the values to return.
#[doc(hidden)]
pub fn returning<R: AsRef<[Value]>>(
    values: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<()> {
    |b, arguments| {
        let values = values(b, arguments)?;
        // The return has no line of its own in the caller's code.
        b.use_loc(b.enclosing_op().map(|op| op.loc(b)));
        return_(b, values.as_ref()).map(drop)
    }
}

fn array<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values[index])
}

/// The largest finite number of `format`, or of f64 if that is less.
pub fn largest_finite(format: smalti_ir::FloatFormat) -> f64 {
    // It is the last pattern of bits before those that are not finite.
    let all = u128::MAX >> (128 - format.width() + u32::from(format.is_signed()));
    let top = if format.has_infinity() { format.from_f64(f64::INFINITY) } else { all };
    (0..=top).rev().take(3).map(|bits| format.to_f64(bits)).find(|value| value.is_finite()).unwrap_or(f64::MAX)
}

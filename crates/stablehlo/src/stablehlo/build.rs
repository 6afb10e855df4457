//! Builders that take less than the generated ones: a shape for a type, Rust values for attributes, closures for regions.

use smalti_ir::{Attr, Builder, Context, DenseElement, Result, Shape, Type, Types, Value, bail, ensure};

use super::{
    AllReduceOp, BitcastConvertOp, BroadcastInDimOp, ComparisonDirection, ConvertOp, DotDimensionNumbersAttr,
    DotGeneralOp, IfOp, ReduceOp, ReshapeOp, SortOp, UniformQuantizeOp, WhileOp, compare, constant_from_attr, return_,
};
use crate::dim::{Dim, Dims};
use crate::quantized::stored_width;
use crate::tensor::{Tensor, tensor_type, types_of};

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
    let value = b.dense(b.tensor(shape, T::TYPE), values)?;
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
    let element = ty.element(b);
    let elements = match element.as_integer(b) {
        Some(_) => {
            let stored = b.dense_ints(ty, &[value as i64])?;
            let kept = b.wrapping_int(element, value as i64).as_int(b);
            ensure!(kept.is_some_and(|kept| kept as f64 == value), "{value} is not a value of {}", element.display(b));
            stored
        }
        None if element.as_complex(b).is_some() => b.dense_floats(ty, &[value, 0.0])?,
        None => b.dense_floats(ty, &[value])?,
    };
    constant_from_attr(b, elements)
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
    let types = reshaped(b, operand, shape)?;
    ReshapeOp::builder(b, operand).result_types(&types).value()
}

/// Repeats `operand` to fill `shape`, in which its own dimensions are `dimensions`.
#[track_caller]
pub fn broadcast_in_dim(b: &mut Builder<'_>, operand: Value, shape: &[i64], dimensions: &[i64]) -> Result<Value> {
    let types = reshaped(b, operand, shape)?;
    BroadcastInDimOp::builder(b, operand, dimensions).result_types(&types).value()
}

/// Repeats `operand` to fill `shape`, lining up the last dimensions as NumPy does.
#[track_caller]
pub fn broadcast_to(b: &mut Builder<'_>, operand: Value, shape: &[i64]) -> Result<Value> {
    let own = tensor(b, operand)?;
    let Some(added) = shape.len().checked_sub(own.rank()) else { bail!("cannot broadcast {own} to {shape:?}") };
    broadcast_in_dim(b, operand, shape, &(added as i64..shape.len() as i64).collect::<Shape>())
}

/// Converts each element to the type `element`.
#[track_caller]
pub fn convert(b: &mut Builder<'_>, operand: Value, element: Type) -> Result<Value> {
    let types = converted(b, operand, element)?;
    ConvertOp::builder(b, operand).result_types(&types).value()
}

/// Quantizes each element to the type `element`.
#[track_caller]
pub fn uniform_quantize(b: &mut Builder<'_>, operand: Value, element: Type) -> Result<Value> {
    let types = converted(b, operand, element)?;
    UniformQuantizeOp::builder(b, operand).result_types(&types).value()
}

/// Reads the bits of `operand` as the type `element`. A narrower type adds a last dimension, a wider one uses it up.
#[track_caller]
pub fn bitcast_convert(b: &mut Builder<'_>, operand: Value, element: Type) -> Result<Value> {
    let own = tensor(b, operand)?;
    let (from, to) = (stored_width(b, own.element), stored_width(b, element).max(1));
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
fn returning<R: AsRef<[Value]>>(
    values: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<()> {
    |b, arguments| {
        let values = values(b, arguments)?;
        // The return has no line of its own in the caller's code.
        let owner = b.place().and_then(|place| place.resolve(b).ok()?.0.parent_op(b));
        b.use_loc(owner.map(|op| op.loc(b)));
        return_(b, values.as_ref()).map(drop)
    }
}

fn array<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values[index])
}

/// Folds away `dimensions` of `input`, starting from `init`. `combine` takes the total so far and an element.
#[track_caller]
pub fn reduce(
    b: &mut Builder<'_>,
    input: Value,
    init: Value,
    dimensions: &[i64],
    combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let [result] = reduce_many(b, [input], [init], dimensions, |b, [total], [next]| Ok([combine(b, total, next)?]))?;
    Ok(result)
}

/// [`reduce`] of several tensors side by side, as an argmax needs.
#[track_caller]
pub fn reduce_many<const N: usize>(
    b: &mut Builder<'_>,
    inputs: [Value; N],
    inits: [Value; N],
    dimensions: &[i64],
    combine: impl FnOnce(&mut Builder<'_>, [Value; N], [Value; N]) -> Result<[Value; N]>,
) -> Result<[Value; N]> {
    let types = scalar_types(b, &inits)?.repeat(2);
    let body = returning(|b, arguments| combine(b, array(arguments), array(&arguments[N..])));
    let op = ReduceOp::builder(b, &inputs, &inits, dimensions).region(&types, body).build()?;
    Ok(array(op.results(b)))
}

/// Combines `operand` over each of `replica_groups`; see [`id_table`].
#[track_caller]
pub fn all_reduce(
    b: &mut Builder<'_>,
    operand: Value,
    replica_groups: Attr,
    combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let types = scalar_types(b, &[operand; 2])?;
    let body = returning(|b, arguments| Ok([combine(b, arguments[0], arguments[1])?]));
    AllReduceOp::builder(b, &[operand], replica_groups).region(&types, body).value()
}

/// Sorts `inputs` stably along `dimension`, so that `direction` holds between successive elements of the first.
#[track_caller]
pub fn sort<const N: usize>(
    b: &mut Builder<'_>,
    inputs: [Value; N],
    dimension: i64,
    direction: ComparisonDirection,
) -> Result<[Value; N]> {
    ensure!(N > 0, "cannot sort no tensors");
    let (types, loc): (Types, _) =
        (scalar_types(b, &inputs)?.iter().flat_map(|&ty| [ty; 2]).collect(), b.current_loc());
    let comparator = returning(|b, arguments| {
        b.use_loc(Some(loc));
        Ok([compare(b, arguments[0], arguments[1], direction)?])
    });
    let op = SortOp::builder(b, &inputs).with(SortOp::DIMENSION, dimension).with(SortOp::IS_STABLE, true);
    let op = op.region(&types, comparator).build()?;
    Ok(array(op.results(b)))
}

/// Passes `inits` through `body` for as long as `cond` holds for them.
#[track_caller]
pub fn while_<const N: usize>(
    b: &mut Builder<'_>,
    inits: [Value; N],
    cond: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Result<Value>,
    body: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Result<[Value; N]>,
) -> Result<[Value; N]> {
    b.check(&inits)?;
    let types = types_of(b, &inits);
    let op = WhileOp::builder(b, &inits)
        .region(&types, returning(|b, carried| Ok([cond(b, array(carried))?])))
        .region(&types, returning(|b, carried| body(b, array(carried))))
        .build()?;
    Ok(array(op.results(b)))
}

/// The values of `on_true` or of `on_false`, only one of which runs.
#[track_caller]
pub fn if_<const N: usize>(
    b: &mut Builder<'_>,
    pred: Value,
    on_true: impl FnOnce(&mut Builder<'_>) -> Result<[Value; N]>,
    on_false: impl FnOnce(&mut Builder<'_>) -> Result<[Value; N]>,
) -> Result<[Value; N]> {
    let op = IfOp::builder(b, pred).region(&[], returning(|b, _| on_true(b)));
    let op = op.region(&[], returning(|b, _| on_false(b))).build()?;
    Ok(array(op.results(b)))
}

/// The largest finite number of `format`, or of f64 if that is less.
pub fn largest_finite(format: smalti_ir::FloatFormat) -> f64 {
    // It is the last pattern of bits before those that are not finite.
    let all = u128::MAX >> (128 - format.width() + u32::from(format.is_signed()));
    let top = if format.has_infinity() { format.from_f64(f64::INFINITY) } else { all };
    (0..=top).rev().take(3).map(|bits| format.to_f64(bits)).find(|value| value.is_finite()).unwrap_or(f64::MAX)
}

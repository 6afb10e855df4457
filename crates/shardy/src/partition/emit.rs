//! The StableHLO that the partitioning passes write, and what they ask about the ops that they replace.

use smalti_ir::{Attr, Builder, Ir, Mapping, Op, Place, Result, Type, Use, Value};
use smalti_stablehlo::quant::UniformType;
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection};

use crate::dialect::{ConstantOp, ShardingPerValueAttr, TensorShardingAttr};
use crate::model::TensorSharding;
use crate::model::axis::{self, Axis};
use crate::shardings::SHARDING;

/// A builder for what replaces `op`. It checks nothing, as the IR is not valid in the middle of a pass.
pub(super) fn before(ir: &mut Ir, op: Op) -> Builder<'_> {
    let loc = op.loc(ir);
    Builder::at(ir, Place::Before(op)).with_loc(loc).unchecked()
}

pub(super) fn after(ir: &mut Ir, op: Op) -> Builder<'_> {
    let loc = op.loc(ir);
    Builder::at(ir, Place::After(op)).with_loc(loc).unchecked()
}

pub(super) fn shape(ir: &Ir, value: Value) -> Vec<i64> {
    value.ty(ir).shape(ir).unwrap_or_default().to_vec()
}

pub(super) fn set_shape(ir: &mut Ir, value: Value, shape: &[i64]) {
    ir.set_type(value, value.ty(ir).with_shape(ir, shape));
}

pub(super) fn set_ints(ir: &mut Ir, op: Op, name: &str, values: &[i64]) {
    ir.set_attr(op, name, ir.int_array(Type::I64, values));
}

pub(super) fn is_constant(ir: &Ir, op: Op) -> bool {
    op.is::<ConstantOp>(ir) || op.is::<hlo::ConstantOp>(ir)
}

/// The elements of `value`, if it is a constant.
pub(super) fn constant_value(ir: &Ir, value: Value) -> Option<Attr> {
    value.defining_op(ir).filter(|&op| is_constant(ir, op))?.attr(ir, "value")
}

/// Whether `value` is a constant of all zeros.
pub(crate) fn is_zero(ir: &Ir, value: Value) -> bool {
    let dense = constant_value(ir, value).and_then(|elements| elements.as_dense(ir));
    dense.is_some_and(|dense| dense.bytes().iter().all(|&byte| byte == 0))
}

/// An entry of a window's strides or dilations, which may be left out.
pub(super) fn window_entry(list: Option<&[i64]>, index: usize) -> i64 {
    list.and_then(|list| list.get(index).copied()).unwrap_or(1)
}

/// The low and the high amount in a row of a window's padding, which may be left out.
pub(super) fn window_padding(ir: &Ir, table: Option<Attr>, index: usize) -> [i64; 2] {
    let amounts = table.and_then(|table| table.as_dense(ir)?.ints());
    let mut amounts = amounts.into_iter().flatten().skip(2 * index);
    [amounts.next().unwrap_or(0), amounts.next().unwrap_or(0)]
}

/// `list` with `value` at `index`.
pub(super) fn with<T: Clone>(list: &[T], index: usize, value: T) -> Vec<T> {
    let mut list = list.to_vec();
    list[index] = value;
    list
}

pub(super) fn ceil_div(size: i64, parts: i64) -> i64 {
    size.div_euclid(parts) + i64::from(size.rem_euclid(parts) != 0)
}

/// The least size from `size` on that `axes` divide.
pub(super) fn rounded_up(size: i64, axes: &[Axis]) -> i64 {
    let pieces = axis::piece_count(axes);
    if size < 0 { size } else { ceil_div(size, pieces).saturating_mul(pieces) }
}

/// Whether a tensor of `shape` needs no padding under `sharding`.
pub(super) fn divides(sharding: &TensorSharding, shape: &[i64]) -> bool {
    shape.iter().zip(&sharding.dims).all(|(&size, dim)| rounded_up(size, &dim.axes) == size)
}

/// Records `sharding` on the op that has just made `value`.
pub(super) fn annotate(ir: &mut Ir, value: Value, sharding: impl Into<Option<TensorShardingAttr>>) -> Value {
    if let Some((op, sharding)) = value.defining_op(ir).zip(sharding.into()) {
        ir.set_attr(op, SHARDING, ShardingPerValueAttr::new_unchecked(ir, &[sharding]));
    }
    value
}

pub(super) fn annotate_all(ir: &mut Ir, values: &[Value], sharding: impl Into<Option<TensorShardingAttr>>) {
    let sharding = sharding.into();
    for &value in values {
        annotate(ir, value, sharding);
    }
}

/// Adds a copy of `op` that has other operands.
pub(super) fn copy_with_operands(b: &mut Builder<'_>, op: Op, operands: &[Value]) -> Result<Op> {
    let copy = b.clone_op_with(op, &mut Mapping::new());
    b.set_operands(copy, operands);
    b.push(copy)?;
    Ok(copy)
}

/// Lets the users of `old` use what `make` computes from it.
pub(super) fn continue_with(
    b: &mut Builder<'_>,
    old: Value,
    make: impl FnOnce(&mut Builder<'_>) -> Result<Value>,
) -> Result<Value> {
    let uses: Vec<_> = old.uses(b).collect();
    let new = make(b)?;
    redirect(b, &uses, new);
    Ok(new)
}

/// Lets `uses` have `value`, among whose uses they keep their order.
pub(super) fn redirect(ir: &mut Ir, uses: &[Use], value: Value) {
    for source in uses.iter().rev() {
        ir.set_operand(source.op, source.index, value);
    }
}

/// A constant of `ty` whose elements are all `value`.
pub(super) fn filled(b: &mut Builder<'_>, ty: Type, value: i64) -> Result<Value> {
    if let Some(quantized) = UniformType::cast(b, ty.element(b)) {
        let real = filled(b, ty.with_element(b, quantized.expressed(b)), value)?;
        return hlo::uniform_quantize(b, real, quantized.into());
    }
    if ty.element(b).as_integer(b).is_none() {
        return hlo::full(b, ty, value as f64);
    }
    let elements = b.dense_ints(ty, &[value])?;
    hlo::constant_from_attr(b, elements)
}

pub(super) fn scalar(b: &mut Builder<'_>, element: Type, value: i64) -> Result<Value> {
    filled(b, b.tensor(&[], element), value)
}

/// A scalar zero that can stand among the elements of `value`.
pub(super) fn zero_like(b: &mut Builder<'_>, value: Value) -> Result<Value> {
    scalar(b, value.ty(b).element(b), 0)
}

pub(super) fn vector(b: &mut Builder<'_>, element: Type, values: &[i64]) -> Result<Value> {
    let elements = b.dense_ints(b.tensor(&[values.len() as i64], element), values)?;
    hlo::constant_from_attr(b, elements)
}

pub(super) fn splat(b: &mut Builder<'_>, scalar: Value, shape: &[i64]) -> Result<Value> {
    hlo::broadcast_in_dim(b, scalar, shape, &[])
}

/// Applies `op` to the scalar `value` and a constant.
pub(super) fn by_constant(
    b: &mut Builder<'_>,
    op: fn(&mut Builder<'_>, Value, Value) -> Result<Value>,
    value: Value,
    constant: i64,
) -> Result<Value> {
    let constant = filled(b, value.ty(b), constant)?;
    op(b, value, constant)
}

pub(super) fn compare_to(b: &mut Builder<'_>, value: Value, how: ComparisonDirection, bound: i64) -> Result<Value> {
    let bound = filled(b, value.ty(b), bound)?;
    hlo::compare(b, value, bound, how)
}

pub(super) fn slice_dim(b: &mut Builder<'_>, value: Value, dim: usize, start: i64, end: i64) -> Result<Value> {
    let shape = shape(b, value);
    hlo::slice(b, value, &with(&vec![0; shape.len()], dim, start), &with(&shape, dim, end), &vec![1; shape.len()])
}

/// Cuts the end off each dimension of `value`, down to `target`.
pub(super) fn trim(
    b: &mut Builder<'_>,
    value: Value,
    target: &[i64],
    sharding: Option<TensorShardingAttr>,
) -> Result<Value> {
    if shape(b, value) == target {
        return Ok(value);
    }
    let trimmed = hlo::slice(b, value, &vec![0; target.len()], target, &vec![1; target.len()])?;
    Ok(annotate(b, trimmed, sharding))
}

/// Extends each dimension of `value` to `target`, with `fill` or else with zeros.
pub(super) fn extend(
    b: &mut Builder<'_>,
    value: Value,
    target: &[i64],
    fill: Option<Value>,
    sharding: Option<TensorShardingAttr>,
) -> Result<Value> {
    let high: Vec<i64> = target.iter().zip(shape(b, value)).map(|(new, old)| new - old).collect();
    let none = vec![0; high.len()];
    if high == none {
        return Ok(value);
    }
    let fill = fill.map_or_else(|| zero_like(b, value), Ok)?;
    let padded = hlo::pad(b, value, fill, &none, &high, &none)?;
    Ok(annotate(b, padded, sharding))
}

/// The narrowest type for indices up to `bound`.
pub(super) fn index_type(bound: i64) -> Type {
    if i32::try_from(bound).is_ok() { Type::I32 } else { Type::I64 }
}

/// The narrowest type for indices into a tensor of `shape`.
pub(super) fn index_type_for(shape: &[i64]) -> Type {
    index_type(shape.iter().copied().fold(0, i64::max))
}

/// `table[index]`
pub(super) fn look_up(b: &mut Builder<'_>, element: Type, table: &[i64], index: Value) -> Result<Value> {
    let table = vector(b, element, table)?;
    let entry = hlo::dynamic_slice(b, table, &[index], &[1])?;
    hlo::reshape(b, entry, &[])
}

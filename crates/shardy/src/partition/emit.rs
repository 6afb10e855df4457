//! The StableHLO that the partitioning passes write, in the few shapes that they need it in.

use smalti_ir::{Attr, Builder, Context, Ir, Op, Place, Result, Type, Value, error};
use smalti_stablehlo::quant::UniformType;
use smalti_stablehlo::stablehlo::{self as hlo, ChannelHandleAttr, ComparisonDirection};

use super::devices::Devices;
use crate::dialect::{ShardingPerValueAttr, TensorShardingAttr};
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

/// Records `sharding` on the op that has just made `value`.
pub(super) fn annotate(ir: &mut Ir, value: Value, sharding: impl Into<Option<TensorShardingAttr>>) -> Value {
    if let Some((op, sharding)) = value.defining_op(ir).zip(sharding.into()) {
        ir.set_attr(op, SHARDING, ShardingPerValueAttr::new_unchecked(ir, &[sharding]));
    }
    value
}

/// Lets the users of `old` use what `make` computes from it.
pub(super) fn continue_with(
    b: &mut Builder<'_>,
    old: Value,
    make: impl FnOnce(&mut Builder<'_>) -> Result<Value>,
) -> Result<Value> {
    let uses: Vec<_> = old.uses(b).collect();
    let new = make(b)?;
    uses.into_iter().rev().for_each(|source| b.set_operand(source.op, source.index, new));
    Ok(new)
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

/// `table[index]`
pub(super) fn look_up(b: &mut Builder<'_>, element: Type, table: &[i64], index: Value) -> Result<Value> {
    let table = vector(b, element, table)?;
    let entry = hlo::dynamic_slice(b, table, &[index], &[1])?;
    hlo::reshape(b, entry, &[])
}

/// What the collectives of one program share: how a device learns its id, and the channels in use.
pub(crate) struct Runtime {
    replicas: bool,
    last_channel: i64,
}

impl Runtime {
    pub fn new(ir: &Ir, root: Op, replicas: bool) -> Self {
        let channel = |op: Op| Some(ChannelHandleAttr::cast(ir, op.attr(ir, "channel_handle")?)?.handle(ir));
        Self { replicas, last_channel: root.walk(ir).filter_map(channel).fold(0, i64::max) }
    }

    pub(super) fn new_channel(&mut self, cx: &Context) -> Result<Attr> {
        self.last_channel = self.last_channel.checked_add(1).ok_or_else(|| error!("no channel id is left"))?;
        Ok(ChannelHandleAttr::new(cx, self.last_channel, 1)?.into())
    }

    /// Some collectives go between partitions if they have a channel, and else between replicas.
    pub(super) fn partition_channel(&mut self, cx: &Context) -> Result<Option<Attr>> {
        (!self.replicas).then(|| self.new_channel(cx)).transpose()
    }

    pub(super) fn device_id(&self, b: &mut Builder<'_>) -> Result<Value> {
        if self.replicas { hlo::replica_id(b) } else { hlo::partition_id(b) }
    }

    /// Which piece along `axes` the running device has.
    pub(super) fn own_piece(&self, b: &mut Builder<'_>, devices: &Devices, axes: &[Axis], ty: Type) -> Result<Value> {
        let id = self.device_id(b)?;
        if !devices.is_in_order() {
            return look_up(b, ty, &devices.pieces(axes), id);
        }
        let mut piece = None;
        for &axis in axes {
            let (stride, mut digit) = (devices.stride(axis), id);
            if stride > 1 {
                digit = by_constant(b, hlo::divide, digit, stride)?;
            }
            if stride * axis.size() < devices.count() {
                digit = by_constant(b, hlo::remainder, digit, axis.size())?;
            }
            if let Some(major) = piece {
                let shifted = by_constant(b, hlo::multiply, major, axis.size())?;
                digit = hlo::add(b, shifted, digit)?;
            }
            piece = Some(digit);
        }
        match piece {
            Some(piece) => hlo::convert(b, piece, ty),
            None => scalar(b, ty, 0),
        }
    }

    /// Sends `value` from the first to the second device of each pair. A device that gets nothing has zeros.
    pub(super) fn send(&mut self, b: &mut Builder<'_>, value: Value, pairs: &[[i64; 2]]) -> Result<Value> {
        let (pairs, channel) = (hlo::id_table(b, pairs), self.partition_channel(b)?);
        let permute = hlo::CollectivePermuteOp::builder(b, value, pairs);
        channel.into_iter().fold(permute, |permute, channel| permute.attr("channel_handle", channel)).value()
    }
}

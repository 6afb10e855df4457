//! Rewrites slices and scatters, before reshards are inserted, where their rules would have the large operand gathered.

use smalti_ir::{Ir, Op, Place, Result, Value};
use smalti_stablehlo::stablehlo::{self as hlo, DynamicSliceOp, ScatterDimensionNumbersAttr, ScatterOp, SliceOp};

use super::emit::{self, annotate};
use crate::edit;
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes};
use crate::rules::{RULE, has_static_shapes, stored_rule};
use crate::shardings::{resolved_sharding, set_sharding, sharding_of};

pub(crate) fn keep_indexed_operands_sharded(ir: &mut Ir, function: Op) -> Result<()> {
    for op in edit::all::<DynamicSliceOp>(ir, function) {
        make_static(ir, op)?;
    }
    for op in edit::all::<SliceOp>(ir, function) {
        slice_before_gathering(ir, op)?;
    }
    for op in edit::all::<ScatterOp>(ir, function) {
        insert_unit_windows(ir, op)?;
    }
    Ok(())
}

/// The sharding of the first operand of `op`, if that is cut into pieces of a known size, and no custom rule has a say.
fn sharded_operand(ir: &Ir, op: Op) -> Result<Option<TensorSharding>> {
    if !has_static_shapes(ir, op) || stored_rule(ir, op).is_some_and(|rule| rule.is_custom_rule(ir)) {
        return Ok(None);
    }
    let sharding = resolved_sharding(ir, op, op.operands(ir)[0])?;
    Ok(sharding.filter(|sharding| !sharding.is_unsharded() && sharding.unreduced.is_empty()))
}

/// The value of a scalar constant that is not negative.
fn constant_index(ir: &Ir, index: Value) -> Option<i64> {
    emit::constant_value(ir, index)?.as_dense(ir)?.ints()?.next().filter(|&index| index >= 0)
}

/// With constant indices, it is known which devices have the elements of a dynamic slice.
fn make_static(ir: &mut Ir, op: DynamicSliceOp) -> Result<()> {
    if sharded_operand(ir, *op)?.is_none() {
        return Ok(());
    }
    let shape = emit::shape(ir, op.operand(ir));
    let mut starts = Vec::new();
    let mut limits = Vec::new();
    for (dim, &size) in op.slice_sizes(ir).iter().enumerate() {
        let Some(index) = constant_index(ir, op.start_indices(ir)[dim]) else { return Ok(()) };
        let start = index.min(shape[dim] - size);
        starts.push(start);
        limits.push(start + size);
    }
    let input = op.operand(ir);
    let sharding = sharding_of(ir, op.result(ir));
    let slice = hlo::slice(&mut emit::before(ir, *op), input, &starts, &limits, &vec![1; shape.len()])?;
    annotate(ir, slice, sharding);
    ir.replace(op, &[slice])
}

/// Where the result does without the axes of a dimension that is sliced, the result is gathered, and not the operand.
fn slice_before_gathering(ir: &mut Ir, op: SliceOp) -> Result<()> {
    let Some(input) = sharded_operand(ir, *op)? else { return Ok(()) };
    let result = op.result(ir);
    let output = resolved_sharding(ir, *op, result)?
        .unwrap_or_else(|| TensorSharding::fully_replicated(input.mesh, input.dims.len()));
    if output.mesh != input.mesh || !output.unreduced.is_empty() {
        return Ok(());
    }
    let input_shape = emit::shape(ir, op.operand(ir));
    let shape = emit::shape(ir, result);
    let kept: Axes = output.sharded_axes().collect();
    let loses_axes = |dim: usize| !axis::difference(&input.dims[dim].axes, &kept).is_empty();
    // Of a result that is nearly as large, the gather would cost as much, and the exchange would come on top.
    if (0..shape.len()).any(|dim| shape[dim] <= input_shape[dim] / 2 && loses_axes(dim)) {
        edit::reshard_uses(ir, Place::After(*op), result, output.encode(ir))?;
        set_sharding(ir, result, input.encode(ir))?;
    }
    Ok(())
}

/// A scatter can be shared along an inserted dimension, but not along that of a window, even if the window has one
/// element there. `vmap` makes such windows of a dynamic update.
fn insert_unit_windows(ir: &mut Ir, op: ScatterOp) -> Result<()> {
    let Some(table) = sharded_operand(ir, *op)? else { return Ok(()) };
    let numbers = op.scatter_dimension_numbers(ir);
    let update_shape = emit::shape(ir, op.updates(ir)[0]);
    let indexed = numbers.scatter_dims_to_operand_dims(ir).to_vec();
    let batching = numbers.input_batching_dims(ir).to_vec();
    let mut inserted = numbers.inserted_window_dims(ir).to_vec();
    let table_dims: Vec<i64> =
        (0..table.dims.len() as i64).filter(|dim| !inserted.contains(dim) && !batching.contains(dim)).collect();

    let mut dropped = Vec::new();
    let mut window_dims = Vec::new();
    for (&dim, table_dim) in numbers.update_window_dims(ir).iter().zip(table_dims) {
        let is_sharded = !table.dims[table_dim as usize].axes.is_empty();
        if update_shape[dim as usize] == 1 && is_sharded && indexed.contains(&table_dim) {
            dropped.push(dim as usize);
            inserted.push(table_dim);
        } else {
            window_dims.push(dim - dropped.len() as i64);
        }
    }
    if dropped.is_empty() {
        return Ok(());
    }
    inserted.sort_unstable();

    let first_update = op.inputs(ir).len() + 1;
    for (index, update) in (first_update..).zip(op.updates(ir).to_vec()) {
        let mut shape = update_shape.clone();
        let mut sharding = resolved_sharding(ir, *op, update)?;
        for &dim in dropped.iter().rev() {
            shape.remove(dim);
            if let Some(sharding) = &mut sharding {
                sharding.dims.remove(dim);
            }
        }
        let squeezed = hlo::reshape(&mut emit::before(ir, *op), update, &shape)?;
        annotate(ir, squeezed, sharding.map(|sharding| sharding.encode(ir)));
        ir.set_operand(op, index, squeezed);
    }
    let index_batching = numbers.scatter_indices_batching_dims(ir);
    let vector_dim = numbers.index_vector_dim(ir);
    let numbers =
        ScatterDimensionNumbersAttr::new(ir, &window_dims, &inserted, &batching, index_batching, &indexed, vector_dim)?;
    ir.set_attr(op, "scatter_dimension_numbers", numbers);
    ir.remove_attr(op, RULE);
    Ok(())
}

//! The rules of slices and padding.

use smalti_ir::{DYNAMIC, Ir, Result, Types, Value, ensure};

use super::{DynamicPadOp, DynamicSliceOp, DynamicUpdateSliceOp, PadOp, RealDynamicSliceOp, SliceOp};
use crate::compat::require_equal_elements;
use crate::constants::{constant_ints, shape_length};
use crate::dim::{Dim, Dims, one_per_dimension};
use crate::tensor::{Tensor, one_tensor, one_type};

pub(super) fn slice_type(ir: &Ir, op: SliceOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let starts = op.start_indices(ir);
    let limits = op.limit_indices(ir);
    let strides = op.strides(ir);
    for (what, list) in [("start_indices", starts), ("limit_indices", limits), ("strides", strides)] {
        one_per_dimension(what, list.len(), operand.rank())?;
    }
    let mut dims = operand.dims();
    for (axis, dim) in dims.iter_mut().enumerate() {
        let start = starts[axis];
        let limit = limits[axis];
        let stride = strides[axis];
        ensure!(
            0 <= start && start <= limit && dim.limit().is_none_or(|size| limit <= size),
            "{start}:{limit} is not a range within dimension {axis} of {operand}"
        );
        ensure!(stride > 0, "the stride of dimension {axis} must be positive, but is {stride}");
        *dim = Dim::Static(((limit - start) as u64).div_ceil(stride as u64) as i64);
    }
    one_tensor(ir, *op, &dims, operand.element)
}

fn verify_starts(ir: &Ir, starts: &[Value], rank: usize) -> Result<()> {
    one_per_dimension("start_indices", starts.len(), rank)?;
    starts.windows(2).try_for_each(|pair| require_equal_elements(ir, pair[0], pair[1]))
}

/// Checks that a box of static `sizes` fits into `operand`.
pub(super) fn verify_slice_sizes(operand: Tensor<'_>, sizes: &[i64]) -> Result<()> {
    one_per_dimension("slice_sizes", sizes.len(), operand.rank())?;
    for (axis, (&size, &room)) in sizes.iter().zip(operand.shape).enumerate() {
        ensure!(
            size >= 0 && (room == DYNAMIC || size <= room),
            "a slice of size {size} does not fit dimension {axis} of {operand}"
        );
    }
    Ok(())
}

pub(super) fn dynamic_slice_type(ir: &Ir, op: DynamicSliceOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let sizes = op.slice_sizes(ir);
    verify_starts(ir, op.start_indices(ir), operand.rank())?;
    verify_slice_sizes(operand, sizes)?;
    let dims: Dims = sizes.iter().map(|&size| Dim::Static(size)).collect();
    one_tensor(ir, *op, &dims, operand.element)
}

pub(super) fn updated_type(ir: &Ir, op: DynamicUpdateSliceOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let update = Tensor::of(ir, op.update(ir));
    require_equal_elements(ir, op.operand(ir), op.update(ir))?;
    verify_starts(ir, op.start_indices(ir), operand.rank())?;
    let fits = |(&size, &room): (&i64, &i64)| size == DYNAMIC || room == DYNAMIC || size <= room;
    ensure!(
        update.rank() == operand.rank() && update.shape.iter().zip(operand.shape).all(fits),
        "the update {update} does not fit into {operand}"
    );
    one_type(operand.ty)
}

pub(super) fn verify_real_dynamic_slice(ir: &Ir, op: RealDynamicSliceOp) -> Result<()> {
    one_per_dimension("start_indices", shape_length(ir, op.start_indices(ir))?, Tensor::of(ir, op.operand(ir)).rank())
}

fn padded(dim: Dim, low: i64, high: i64, interior: i64) -> Result<Dim> {
    ensure!(interior >= 0, "interior padding cannot be negative, but is {interior}");
    let padded = dim.map(|size| {
        let gaps = size.checked_sub(1)?.max(0).checked_mul(interior)?;
        size.checked_add(gaps)?.checked_add(low)?.checked_add(high)
    })?;
    ensure!(padded.limit().is_none_or(|size| size >= 0), "padding leaves a dimension of size {dim} with size {padded}");
    Ok(padded)
}

pub(super) fn pad_type(ir: &Ir, op: PadOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let low = op.edge_padding_low(ir);
    let high = op.edge_padding_high(ir);
    let interior = op.interior_padding(ir);
    for (what, list) in [("edge_padding_low", low), ("edge_padding_high", high), ("interior_padding", interior)] {
        one_per_dimension(what, list.len(), operand.rank())?;
    }
    let dims = (0..operand.rank()).map(|axis| padded(operand.dim(axis), low[axis], high[axis], interior[axis]));
    one_tensor(ir, *op, &dims.collect::<Result<Dims>>()?, operand.element)
}

pub(super) fn verify_dynamic_pad(ir: &Ir, op: DynamicPadOp) -> Result<()> {
    let operand = Tensor::of(ir, op.operand(ir));
    let result = Tensor::of(ir, op.result(ir));
    require_equal_elements(ir, op.operand(ir), op.padding_value(ir))?;
    ensure!(operand.rank() == result.rank(), "{operand} and {result} differ in rank");
    one_per_dimension("edge_padding_low", shape_length(ir, op.edge_padding_low(ir))?, operand.rank())?;

    let Some(interior) = constant_ints(ir, op.interior_padding(ir)) else { return Ok(()) };
    let edges = constant_ints(ir, op.edge_padding_low(ir)).zip(constant_ints(ir, op.edge_padding_high(ir)));
    let mut edges = edges.filter(|_| operand.is_static() && result.is_static()).map(|(low, high)| low.zip(high));
    for (axis, interior) in interior.enumerate() {
        let (dim, (low, high)) = match edges.as_mut().and_then(Iterator::next) {
            Some(edge) => (operand.dim(axis), edge),
            None => (Dim::Unknown, (0, 0)),
        };
        let expected = padded(dim, low, high, interior)?;
        ensure!(expected.meet(result.dim(axis)).is_some(), "dimension {axis} of {result} must have size {expected}");
    }
    Ok(())
}

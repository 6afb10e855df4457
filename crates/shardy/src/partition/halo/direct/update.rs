//! A dynamic update of a part of a sharded dimension. Every device has all of the update along that dimension, and
//! writes what falls into its own piece.

use smalti_ir::{Ir, Result};
use smalti_stablehlo::stablehlo::{self as hlo, DynamicUpdateSliceOp};

use super::overlay::{Placement, overlay};
use crate::edit;
use crate::model::TensorSharding;
use crate::partition::emit;
use crate::partition::halo::manual_region::ManualRegion;
use crate::partition::local::clamp_indices;
use crate::partition::runtime::Runtime;
use crate::shardings::resolved_sharding;

pub(super) fn update_slice(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: DynamicUpdateSliceOp,
    sharding: &TensorSharding,
) -> Result<()> {
    let shape = emit::shape(ir, op.operand(ir));
    let update_shape = emit::shape(ir, op.update(ir));
    let is_split = |&dim: &usize| update_shape[dim] < shape[dim] && !sharding.dims[dim].axes.is_empty();
    let split_dims: Vec<usize> = (0..shape.len()).filter(is_split).collect();
    if split_dims.is_empty() {
        return Ok(());
    }

    let mut update_sharding = sharding.clone();
    for &dim in &split_dims {
        update_sharding.dims[dim].axes.clear();
    }
    let update_attr = update_sharding.encode(ir);
    if !TensorSharding::equivalent(resolved_sharding(ir, *op, op.update(ir))?.as_ref(), Some(&update_sharding)) {
        edit::reshard_operand(ir, *op, 1, update_attr)?;
    }
    let update = op.update(ir);

    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, sharding.sharded_axes())?;
    let input = region.padded(b, op.operand(b), None)?;
    let update =
        emit::extend(b, update, &region.padded_shape(&update_sharding, &update_shape), None, Some(update_attr))?;
    let ty = emit::index_type(4 * emit::shape(b, input).into_iter().fold(0, i64::max));
    let mut others = vec![(update, Some(&update_sharding))];
    for (dim, start) in op.start_indices(b).to_vec().into_iter().enumerate() {
        // The update is kept inside the whole tensor, not inside a piece or its padding.
        let start = clamp_indices(b, start, 0, &[shape[dim] - update_shape[dim]], None)?;
        others.push((hlo::convert(b, start, ty)?, None));
    }
    let result = region.run(b, input, &others, sharding, &shape, |b, arguments| {
        let piece = arguments[0];
        let starts = &arguments[2..];
        let mut placements = Vec::new();
        for &dim in &split_dims {
            let index = runtime.own_piece(b, &region.devices, &sharding.dims[dim].axes, ty)?;
            let offset = emit::by_constant(b, hlo::multiply, index, emit::shape(b, piece)[dim])?;
            let begin = hlo::subtract(b, starts[dim], offset)?;
            let end = emit::by_constant(b, hlo::add, begin, update_shape[dim])?;
            placements.push(Placement { dim, origin: begin, begin, end });
        }
        overlay(b, piece, arguments[1], starts, &placements)
    })?;
    let result = emit::trim(b, result, &shape, Some(sharding.encode(b)))?;
    ir.replace(op, &[result])
}

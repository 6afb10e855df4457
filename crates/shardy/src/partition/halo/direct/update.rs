//! A dynamic update of a part of a sharded dimension. Every device has all of the update along that dimension, and
//! writes what falls into its own piece.

use smalti_ir::{Ir, Place, Result};
use smalti_stablehlo::stablehlo::{self as hlo, DynamicUpdateSliceOp};

use super::overlay::{Placement, overlay};
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::Layout;
use crate::partition::emit::{self, Runtime};
use crate::partition::halo::frame::Frame;
use crate::partition::local::clamp_indices;
use crate::shardings::layout_of;

pub(super) fn update_slice(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: DynamicUpdateSliceOp,
    layout: &Layout,
) -> Result<()> {
    let shape = emit::shape(ir, op.operand(ir));
    let update_shape = emit::shape(ir, op.update(ir));
    let is_split = |&dim: &usize| update_shape[dim] < shape[dim] && !layout.dims[dim].axes.is_empty();
    let split_dims: Vec<usize> = (0..shape.len()).filter(is_split).collect();
    if split_dims.is_empty() {
        return Ok(());
    }

    let mut update_layout = layout.clone();
    for &dim in &split_dims {
        update_layout.dims[dim].axes.clear();
    }
    let update_sharding = update_layout.encode(ir);
    let mut update = op.update(ir);
    if !Layout::equivalent(layout_of(ir, *op, update)?.as_ref(), Some(&update_layout)) {
        let attrs = [("sharding", update_sharding.into())];
        update = edit::unary::<ReshardOp>(ir, Place::Before(*op), op.loc(ir), update, &attrs)?.results(ir)[0];
    }

    let b = &mut emit::before(ir, *op);
    let frame = &Frame::new(b, layout, layout.sharded_axes())?;
    let input = frame.evened(b, op.operand(b), None)?;
    let update =
        emit::extend(b, update, &frame.even_shape(&update_layout, &update_shape), None, Some(update_sharding))?;
    let ty = emit::index_type(4 * emit::shape(b, input).into_iter().fold(0, i64::max));
    let mut others = vec![(update, Some(&update_layout))];
    for (dim, start) in op.start_indices(b).to_vec().into_iter().enumerate() {
        // The update is kept inside the whole tensor, not inside a piece or its padding.
        let start = clamp_indices(b, start, 0, &[shape[dim] - update_shape[dim]], None)?;
        others.push((hlo::convert(b, start, ty)?, None));
    }
    let result = frame.run(b, input, &others, (layout, &shape), |b, arguments| {
        let piece = arguments[0];
        let starts = &arguments[2..];
        let mut placements = Vec::new();
        for &dim in &split_dims {
            let index = runtime.own_piece(b, &frame.devices, &layout.dims[dim].axes, ty)?;
            let offset = emit::by_constant(b, hlo::multiply, index, emit::shape(b, piece)[dim])?;
            let begin = hlo::subtract(b, starts[dim], offset)?;
            let end = emit::by_constant(b, hlo::add, begin, update_shape[dim])?;
            placements.push(Placement { dim, origin: begin, begin, end });
        }
        overlay(b, piece, arguments[1], starts, &placements)
    })?;
    let result = emit::trim(b, result, &shape, Some(layout.encode(b)))?;
    ir.replace(op, &[result])
}

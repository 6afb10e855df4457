//! Reversals along sharded dimensions.
//!
//! Each device reverses its own piece. That is the reversed tensor on a mesh whose devices are in mirrored order, from
//! which a reshard brings it back. Padding is first moved to the front, so that it ends up at the back:
//!
//! ```text
//! a b c | d e _      the input
//! _ a b | c d e      shifted
//! b a _ | e d c      reversed, and read from the last device to the first
//! ```

use smalti_ir::{Builder, Ir, Place, Result, Value, symbols};
use smalti_stablehlo::stablehlo::{self as hlo, ReverseOp};

use super::manual_region::ManualRegion;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::TensorSharding;
use crate::model::axis::{Axes, piece_count};
use crate::partition::emit::{self, annotate};
use crate::partition::meshes::named_mesh;
use crate::partition::runtime::Runtime;
use crate::shardings::set_sharding;

pub(super) fn resolve(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ReverseOp,
    sharding: &TensorSharding,
    result_sharding: &TensorSharding,
) -> Result<()> {
    let result = op.result(ir);
    let shape = emit::shape(ir, result);
    let axes_of = |dims: &[usize]| dims.iter().flat_map(|&dim| &sharding.dims[dim].axes).copied().collect::<Axes>();
    let reversed_dims: Vec<usize> = (0..shape.len()).filter(|&dim| op.dimensions(ir).contains(&(dim as i64))).collect();
    let mirrored_axes = axes_of(&reversed_dims);
    if piece_count(&mirrored_axes) == 1 {
        return Ok(());
    }
    let Some(module) = symbols::nearest_table(ir, op) else { return Ok(()) };

    let padding = |dim: usize| emit::rounded_up(shape[dim], &sharding.dims[dim].axes) - shape[dim];
    let padded_dims: Vec<usize> = reversed_dims.into_iter().filter(|&dim| padding(dim) > 0).collect();
    let mut input = op.operand(ir);
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, axes_of(&padded_dims))?;
    if !padded_dims.is_empty() {
        input = region.padded(b, input, None)?;
        input = region.run(b, input, &[], sharding, &shape, |b, pieces| {
            padded_dims.iter().try_fold(pieces[0], |piece, &dim| shift(b, runtime, region, piece, dim, padding(dim)))
        })?;
    }

    let mirrored = sharding.mesh.attr.with_device_ids(ir, &region.devices.mirrored(&mirrored_axes))?;
    let name = sharding.mesh.reference.as_flat_symbol(ir).map_or("mesh", |name| name.as_str(ir));
    let mesh = named_mesh(ir, module, mirrored, &format!("{name}_reversed"))?;
    ir.set_operand(op, 0, input);
    ir.set_type(result, input.ty(ir));
    set_sharding(ir, result, TensorSharding { mesh, ..sharding.clone() }.encode(ir))?;

    let attrs = [("sharding", result_sharding.encode(ir).into())];
    let reshard = edit::interpose::<ReshardOp>(ir, Place::After(*op), op.loc(ir), result, &attrs)?;
    let restored = reshard.results(ir)[0];
    let b = &mut emit::after(ir, reshard);
    emit::continue_with(b, restored, |b| emit::trim(b, restored, &shape, Some(sharding.encode(b))))?;
    Ok(())
}

/// The device's piece once all elements have moved along `dim` by `amount`. The last ones are lost.
fn shift(
    b: &mut Builder<'_>,
    runtime: &mut Runtime,
    region: &ManualRegion<'_>,
    piece: Value,
    dim: usize,
    amount: i64,
) -> Result<Value> {
    let shape = emit::shape(b, piece);
    let mut from_before = |b: &mut Builder<'_>, hops| -> Result<Value> {
        if hops == 0 {
            return Ok(piece);
        }
        let pairs = region.devices.pairs(&region.sharding.dims[dim].axes, |sender| Some(sender + hops));
        let received = if pairs.is_empty() {
            let zero = emit::zero_like(b, piece)?;
            emit::splat(b, zero, &shape)?
        } else {
            runtime.send(b, piece, &pairs)?
        };
        Ok(annotate(b, received, region.inner))
    };
    let size = shape[dim];
    let hops = amount / size;
    let spill = amount % size;
    let near = from_before(b, hops)?;
    if spill == 0 {
        return Ok(near);
    }
    let far = from_before(b, hops + 1)?;
    let front = emit::slice_dim(b, far, dim, size - spill, size)?;
    let back = emit::slice_dim(b, near, dim, 0, size - spill)?;
    let joined = hlo::concatenate(b, &[front, back], dim as i64)?;
    emit::annotate_all(b, &[front, back, joined], region.inner);
    Ok(joined)
}

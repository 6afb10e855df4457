//! Ops that only put the elements of a dimension in another order: rolls and reversals.

use smalti_ir::{Builder, Ir, Place, Result, Type, Value, symbols};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection, ConcatenateOp, ReverseOp, SliceOp};

use super::manual_region::ManualRegion;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::TensorSharding;
use crate::model::axis::{Axes, piece_count};
use crate::partition::emit::{self, Runtime, annotate, ceil_div};
use crate::partition::meshes::named_mesh;
use crate::shardings::{resolved_sharding, set_sharding, sharding_of};

/// `concatenate(source[n:], source[:n])`, which moves each element `amount` further along `dim`, and the last to the front.
struct Roll {
    source: Value,
    sharding: TensorSharding,
    dim: usize,
    amount: i64,
}

impl Roll {
    fn of(ir: &Ir, op: ConcatenateOp) -> Result<Option<Self>> {
        let &[tail, head] = op.inputs(ir) else { return Ok(None) };
        let Some((tail, head)) = tail.producer::<SliceOp>(ir).zip(head.producer::<SliceOp>(ir)) else {
            return Ok(None);
        };
        let (source, dim) = (tail.operand(ir), op.dimension(ir) as usize);
        let (shape, split) = (emit::shape(ir, source), tail.start_indices(ir)[dim]);
        let zeros = vec![0; shape.len()];
        let is_range = |slice: SliceOp, start, limit| {
            slice.start_indices(ir) == emit::with(&zeros, dim, start)
                && slice.limit_indices(ir) == emit::with(&shape, dim, limit)
                && slice.strides(ir).iter().all(|&stride| stride == 1)
                && sharding_of(ir, slice.result(ir)).is_some()
        };
        let rolls = head.operand(ir) == source && is_range(tail, split, shape[dim]) && is_range(head, 0, split);
        let (Some(sharding), Some(result)) =
            (resolved_sharding(ir, *op, source)?, resolved_sharding(ir, *op, op.result(ir))?)
        else {
            return Ok(None);
        };
        let is_sharded = sharding.is_sharded_like(&result) && sharding.dims[dim].piece_count() > 1;
        Ok((rolls && is_sharded && 0 < split && split < shape[dim]).then(|| Self {
            source,
            sharding,
            dim,
            amount: shape[dim] - split,
        }))
    }
}

pub(super) fn is_roll(ir: &Ir, op: ConcatenateOp) -> Result<bool> {
    Ok(Roll::of(ir, op)?.is_some())
}

/// Whether `op` only serves rolls, and so will go with them.
pub(super) fn is_part(ir: &Ir, op: SliceOp) -> Result<bool> {
    for user in op.users(ir) {
        if user.cast(ir).map_or(Ok(None), |user| Roll::of(ir, user))?.is_none() {
            return Ok(false);
        }
    }
    Ok(!op.is_unused(ir))
}

/// Moves the elements of `value` along `dim` by `amount`, around a ring of the first `ring` pieces.
fn rotate(
    b: &mut Builder<'_>,
    (region, runtime): (&ManualRegion<'_>, &mut Runtime),
    value: Value,
    dim: usize,
    amount: i64,
    ring: i64,
) -> Result<Value> {
    let own = emit::shape(b, value)[dim];
    let (hops, spill) = (amount / own, amount % own);
    let mut parts = Vec::new();
    for (start, end, hops) in [(own - spill, own, hops + 1), (0, own - spill, hops)] {
        let mut part = value;
        if start == end {
            continue;
        } else if spill != 0 {
            part = emit::slice_dim(b, value, dim, start, end)?;
            annotate(b, part, region.inner);
        }
        if hops % ring != 0 {
            let mut pairs =
                region.devices.pairs(&region.sharding.dims[dim].axes, |it| (it < ring).then(|| (it + hops) % ring));
            pairs.sort_unstable();
            part = runtime.send(b, part, &pairs)?;
            annotate(b, part, region.inner);
        }
        parts.push(part);
    }
    let &[_, _] = &parts[..] else { return Ok(parts[0]) };
    let joined = hlo::concatenate(b, &parts, dim as i64)?;
    Ok(annotate(b, joined, region.inner))
}

/// Tells whether `op` was a roll.
pub(super) fn roll(ir: &mut Ir, runtime: &mut Runtime, op: ConcatenateOp) -> Result<bool> {
    let Some(Roll { source, sharding, dim, amount }) = Roll::of(ir, op)? else { return Ok(false) };
    let (shape, axes, slices) = (emit::shape(ir, source), &sharding.dims[dim].axes, op.inputs(ir).to_vec());
    let own = ceil_div(shape[dim], piece_count(axes));
    let ring = ceil_div(shape[dim], own);
    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, &sharding, axes.iter().copied())?;
    let input = region.padded(b, source, None)?;
    let result = region.run(b, input, &[], (&sharding, &shape), |b, pieces| {
        let shifted = rotate(b, (region, runtime), pieces[0], dim, amount, ring)?;
        let padding = ring * own - shape[dim];
        if padding == 0 {
            return Ok(shifted);
        }
        // The elements that wrap around must also get past the padding.
        let wrapped = rotate(b, (region, runtime), pieces[0], dim, amount + padding, ring)?;
        let ty = emit::index_type(own * piece_count(axes));
        let piece = runtime.own_piece(b, &region.devices, axes, ty)?;
        let start = emit::by_constant(b, hlo::multiply, piece, own)?;
        let wrapping = emit::scalar(b, ty, amount)?;
        let wrapping = hlo::subtract(b, wrapping, start)?;
        let is_wrapped = is_among_first(b, region, (&emit::shape(b, shifted), dim), wrapping, ty)?;
        let selected = hlo::select(b, is_wrapped, wrapped, shifted)?;
        Ok(annotate(b, selected, region.inner))
    })?;
    let result = emit::trim(b, result, &shape, Some(sharding.encode(b)))?;
    ir.replace(op, &[result])?;
    for slice in slices.into_iter().filter_map(|value| value.defining_op(ir)).collect::<Vec<_>>() {
        if slice.is_unused(ir) {
            ir.erase(slice)?;
        }
    }
    Ok(true)
}

fn is_among_first(
    b: &mut Builder<'_>,
    region: &ManualRegion<'_>,
    (shape, dim): (&[i64], usize),
    count: Value,
    ty: Type,
) -> Result<Value> {
    let count = emit::splat(b, count, shape)?;
    let index = hlo::iota(b, b.tensor(shape, ty), dim as i64)?;
    let is_among = hlo::compare(b, index, count, ComparisonDirection::Lt)?;
    Ok([count, index, is_among].map(|value| annotate(b, value, region.inner))[2])
}

/// Each device reverses its own piece, which leaves the result on a mesh whose devices are in mirrored order. Padding
/// is first moved to the front, so that it ends up at the back.
pub(super) fn reverse(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ReverseOp,
    sharding: &TensorSharding,
    output: &TensorSharding,
) -> Result<()> {
    let (mut input, result, shape) = (op.operand(ir), op.result(ir), emit::shape(ir, op.result(ir)));
    let dims: Vec<usize> = (0..shape.len()).filter(|&dim| op.dimensions(ir).contains(&(dim as i64))).collect();
    let axes_of =
        |dims: &[usize]| dims.iter().flat_map(|&dim| sharding.dims[dim].axes.iter().copied()).collect::<Axes>();
    let Some(module) = symbols::nearest_table(ir, op).filter(|_| piece_count(&axes_of(&dims)) > 1) else {
        return Ok(());
    };
    let padding = |dim: usize| emit::rounded_up(shape[dim], &sharding.dims[dim].axes) - shape[dim];
    let uneven: Vec<usize> = dims.iter().copied().filter(|&dim| padding(dim) > 0).collect();

    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, axes_of(&uneven))?;
    if !uneven.is_empty() {
        input = region.padded(b, input, None)?;
        input = region.run(b, input, &[], (sharding, &shape), |b, pieces| {
            uneven.iter().try_fold(pieces[0], |value, &dim| shift(b, (region, runtime), value, dim, padding(dim)))
        })?;
    }
    let mirrored = sharding.mesh.attr.with_device_ids(ir, &region.devices.mirrored(&axes_of(&dims)))?;
    let name = sharding.mesh.reference.as_flat_symbol(ir).map_or("mesh", |name| name.as_str(ir));
    let mesh = named_mesh(ir, module, mirrored, &format!("{name}_reversed"))?;
    ir.set_operand(op, 0, input);
    ir.set_type(result, input.ty(ir));
    set_sharding(ir, result, TensorSharding { mesh, ..sharding.clone() }.encode(ir))?;
    let attrs = [("sharding", output.encode(ir).into())];
    let reshard = edit::interpose::<ReshardOp>(ir, Place::After(*op), op.loc(ir), result, &attrs)?;
    let (restored, attr) = (reshard.results(ir)[0], sharding.encode(ir));
    emit::continue_with(&mut emit::after(ir, reshard), restored, |b| emit::trim(b, restored, &shape, Some(attr)))
        .map(drop)
}

/// Moves the elements of `value` along `dim` by `amount`. The last ones are lost.
fn shift(
    b: &mut Builder<'_>,
    (region, runtime): (&ManualRegion<'_>, &mut Runtime),
    value: Value,
    dim: usize,
    amount: i64,
) -> Result<Value> {
    let own = emit::shape(b, value)[dim];
    let (hops, spill) = (amount / own, amount % own);
    let mut from = |b: &mut Builder<'_>, hops| -> Result<Value> {
        let pairs = region.devices.pairs(&region.sharding.dims[dim].axes, |piece| Some(piece + hops));
        let received = match pairs.len() {
            _ if hops == 0 => return Ok(value),
            0 => emit::zero_like(b, value).and_then(|zero| emit::splat(b, zero, &emit::shape(b, value)))?,
            _ => runtime.send(b, value, &pairs)?,
        };
        Ok(annotate(b, received, region.inner))
    };
    let near = from(b, hops)?;
    if spill == 0 {
        return Ok(near);
    }
    let far = from(b, hops + 1)?;
    let parts = [emit::slice_dim(b, far, dim, own - spill, own)?, emit::slice_dim(b, near, dim, 0, own - spill)?];
    let joined = hlo::concatenate(b, &parts, dim as i64)?;
    Ok([parts[0], parts[1], joined].map(|value| annotate(b, value, region.inner))[2])
}

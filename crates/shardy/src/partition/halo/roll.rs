//! Rolls, which JAX writes as `concatenate(source[n:], source[:n])`.
//!
//! The devices form a ring. Each piece is cut in two, since a roll rarely moves by whole pieces, and the two parts go
//! to two neighbouring devices.

use smalti_ir::{Builder, Ir, Result, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection, ConcatenateOp, SliceOp};

use super::Outcome;
use super::manual_region::ManualRegion;
use crate::model::TensorSharding;
use crate::partition::emit::{self, annotate, ceil_div};
use crate::partition::runtime::Runtime;
use crate::shardings::{resolved_sharding, sharding_of};

/// Moves each element of `source` by `amount` along `dim`, which is sharded, and the last ones to the front.
struct Roll {
    source: Value,
    sharding: TensorSharding,
    dim: usize,
    size: i64,
    amount: i64,
}

impl Roll {
    fn of(ir: &Ir, op: ConcatenateOp) -> Result<Option<Self>> {
        let &[tail, head] = op.inputs(ir) else { return Ok(None) };
        let (Some(tail), Some(head)) = (tail.producer::<SliceOp>(ir), head.producer::<SliceOp>(ir)) else {
            return Ok(None);
        };
        let source = tail.operand(ir);
        let shape = emit::shape(ir, source);
        let dim = op.dimension(ir) as usize;
        let size = shape[dim];
        let split = tail.start_indices(ir)[dim];
        let is_range = |slice: SliceOp, start, limit| {
            slice.operand(ir) == source
                && slice.start_indices(ir) == emit::with(&vec![0; shape.len()], dim, start)
                && slice.limit_indices(ir) == emit::with(&shape, dim, limit)
                && slice.strides(ir).iter().all(|&stride| stride == 1)
                && sharding_of(ir, slice.result(ir)).is_some()
        };
        if !(1..size).contains(&split) || !is_range(tail, split, size) || !is_range(head, 0, split) {
            return Ok(None);
        }
        let Some(sharding) = resolved_sharding(ir, *op, source)? else { return Ok(None) };
        let Some(result) = resolved_sharding(ir, *op, op.result(ir))? else { return Ok(None) };
        if !sharding.is_sharded_like(&result) || sharding.dims[dim].piece_count() == 1 {
            return Ok(None);
        }
        Ok(Some(Self { source, sharding, dim, size, amount: size - split }))
    }

    fn piece_size(&self) -> i64 {
        ceil_div(self.size, self.sharding.dims[self.dim].piece_count())
    }

    /// The ring leaves out the devices that have only padding.
    fn ring_length(&self) -> i64 {
        ceil_div(self.size, self.piece_size())
    }

    /// The device's piece of the result, given its piece of the source.
    fn on_piece(
        &self,
        b: &mut Builder<'_>,
        runtime: &mut Runtime,
        region: &ManualRegion<'_>,
        piece: Value,
    ) -> Result<Value> {
        let rotated = self.rotate(b, runtime, region, piece, self.amount)?;
        let padding = self.ring_length() * self.piece_size() - self.size;
        if padding == 0 {
            return Ok(rotated);
        }
        // The elements that wrap around must also get past the padding. They are the first `amount` of the result.
        let wrapped = self.rotate(b, runtime, region, piece, self.amount + padding)?;
        let dim = &self.sharding.dims[self.dim];
        let ty = emit::index_type(self.piece_size() * dim.piece_count());
        let own_piece = runtime.own_piece(b, &region.devices, &dim.axes, ty)?;
        let own_start = emit::by_constant(b, hlo::multiply, own_piece, self.piece_size())?;
        let amount = emit::scalar(b, ty, self.amount)?;
        let wrapped_count = hlo::subtract(b, amount, own_start)?;

        let shape = emit::shape(b, rotated);
        let wrapped_count = emit::splat(b, wrapped_count, &shape)?;
        let positions = hlo::iota(b, b.tensor(&shape, ty), self.dim as i64)?;
        let is_wrapped = hlo::compare(b, positions, wrapped_count, ComparisonDirection::Lt)?;
        let selected = hlo::select(b, is_wrapped, wrapped, rotated)?;
        emit::annotate_all(b, &[wrapped_count, positions, is_wrapped, selected], region.inner);
        Ok(selected)
    }

    /// Moves all elements around the ring by `amount`, padding included.
    fn rotate(
        &self,
        b: &mut Builder<'_>,
        runtime: &mut Runtime,
        region: &ManualRegion<'_>,
        piece: Value,
        amount: i64,
    ) -> Result<Value> {
        let size = self.piece_size();
        let ring = self.ring_length();
        let mut send = |b: &mut Builder<'_>, part: Value, hops: i64| -> Result<Value> {
            if hops % ring == 0 {
                return Ok(part);
            }
            let axes = &self.sharding.dims[self.dim].axes;
            let mut pairs = region.devices.pairs(axes, |piece| (piece < ring).then(|| (piece + hops) % ring));
            pairs.sort_unstable();
            let received = runtime.send(b, part, &pairs)?;
            Ok(annotate(b, received, region.inner))
        };
        let hops = amount / size;
        // The last elements of each piece spill over into the next one.
        let spill = amount % size;
        if spill == 0 {
            return send(b, piece, hops);
        }
        let mut parts = Vec::new();
        for (range, hops) in [(size - spill..size, hops + 1), (0..size - spill, hops)] {
            let part = emit::slice_dim(b, piece, self.dim, range.start, range.end)?;
            annotate(b, part, region.inner);
            parts.push(send(b, part, hops)?);
        }
        let joined = hlo::concatenate(b, &parts, self.dim as i64)?;
        Ok(annotate(b, joined, region.inner))
    }
}

pub(super) fn is_roll(ir: &Ir, op: ConcatenateOp) -> Result<bool> {
    Ok(Roll::of(ir, op)?.is_some())
}

/// Whether `op` only serves rolls, and so will go with them.
pub(super) fn is_part_of_rolls(ir: &Ir, op: SliceOp) -> Result<bool> {
    for user in op.users(ir) {
        match user.cast(ir) {
            Some(user) if is_roll(ir, user)? => {}
            _ => return Ok(false),
        }
    }
    Ok(!op.is_unused(ir))
}

pub(super) fn resolve(ir: &mut Ir, runtime: &mut Runtime, op: ConcatenateOp) -> Result<Outcome> {
    let Some(roll) = Roll::of(ir, op)? else { return Ok(Outcome::Declined) };
    let sharding = &roll.sharding;
    let shape = emit::shape(ir, roll.source);
    let slices: Vec<SliceOp> = op.inputs(ir).iter().filter_map(|input| input.producer(ir)).collect();

    let b = &mut emit::before(ir, *op);
    let region = &ManualRegion::new(b, sharding, sharding.dims[roll.dim].axes.iter().copied())?;
    let input = region.padded(b, roll.source, None)?;
    let result =
        region.run(b, input, &[], sharding, &shape, |b, pieces| roll.on_piece(b, runtime, region, pieces[0]))?;
    let result = emit::trim(b, result, &shape, Some(sharding.encode(b)))?;
    ir.replace(op, &[result])?;
    for slice in slices {
        if slice.is_unused(ir) {
            ir.erase(slice)?;
        }
    }
    Ok(Outcome::Resolved)
}

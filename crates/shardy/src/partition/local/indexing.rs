//! Gathers and scatters on a sharded table: each device takes the indices that fall into its piece.

use smalti_ir::{Builder, Ir, Result, Signedness, Type, Value, bail};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection as Is, GatherOp, OpKind as Hlo, ScatterOp};

use super::collectives::{Combiner, identity};
use super::{Localizer, behind, on_leader};
use crate::dialect::TensorShardingAttr;
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes};
use crate::partition::emit::{self, annotate};
use crate::rules::accumulates;

/// Limits each component of `indices` to the range from 0 to its entry in `limits`.
pub(in crate::partition) fn clamp_indices(
    b: &mut Builder<'_>,
    indices: Value,
    vector_dim: i64,
    limits: &[i64],
    sharding: Option<TensorShardingAttr>,
) -> Result<Value> {
    let (ty, shape) = (indices.ty(b), emit::shape(b, indices));
    let largest = match ty.element(b).as_integer(b) {
        Some((width @ ..63, signedness)) => (1 << (width - u32::from(signedness != Signedness::Unsigned))) - 1,
        _ => i64::MAX,
    };
    let limits: Vec<i64> = limits.iter().map(|&limit| limit.min(largest)).collect();
    let zero = emit::filled(b, ty, 0)?;
    let limit = match limits[..] {
        [limit] => emit::filled(b, ty, limit)?,
        _ => emit::vector(b, ty.element(b), &limits)
            .and_then(|it| hlo::broadcast_in_dim(b, it, &shape, &[vector_dim]))?,
    };
    let clamped = hlo::clamp(b, zero, indices, limit)?;
    Ok([zero, limit, clamped].map(|value| annotate(b, value, sharding))[2])
}

/// Makes indices signed and wide enough to have an offset subtracted.
fn widen(b: &mut Builder<'_>, indices: Value) -> Result<Value> {
    match indices.ty(b).element(b).as_integer(b) {
        Some((..32, _)) => hlo::convert(b, indices, Type::I32),
        Some((width @ (32 | 64), Signedness::Unsigned)) => {
            let limited = emit::by_constant(b, hlo::minimum, indices, i64::MAX >> (64 - width))?;
            hlo::convert(b, limited, b.int_type(width))
        }
        _ => Ok(indices),
    }
}

/// A table, and the dimensions of it that are indexed.
struct Lookup<'a> {
    sharding: &'a TensorSharding,
    shape: Vec<i64>,
    indexed: Vec<usize>,
    vector_dim: i64,
    /// The sharded dimensions of which each lookup takes one element.
    split: Vec<usize>,
}

impl Localizer {
    /// The first index that the device holds, for each component of `indices`, and if `with_last` also the last.
    fn bounds(&self, b: &mut Builder<'_>, lookup: &Lookup<'_>, indices: Value, with_last: bool) -> Result<Vec<Value>> {
        let element = indices.ty(b).element(b);
        let mut bounds = vec![Vec::new(); 1 + usize::from(with_last)];
        for &dim in &lookup.indexed {
            let (size, is_split) = (lookup.shape[dim], lookup.split.contains(&dim));
            let first = match is_split {
                true => self.offset(b, lookup.sharding.mesh, &lookup.sharding.dims[dim].axes, size)?,
                false => emit::scalar(b, element, 0)?,
            };
            let first = if is_split { hlo::convert(b, first, element)? } else { first };
            bounds[0].push(first);
            if let Some(lasts) = bounds.get_mut(1) {
                let whole = size * lookup.sharding.dims[dim].piece_count();
                let last = if is_split {
                    emit::by_constant(b, hlo::add, first, size - 1)
                } else {
                    emit::scalar(b, element, whole - 1)
                };
                lasts.push(last?);
            }
        }
        let shape = emit::shape(b, indices);
        let replicated = TensorSharding::fully_replicated(lookup.sharding.mesh, shape.len()).encode(b);
        let spread = |components: Vec<Value>| -> Result<Value> {
            let all = match components[..] {
                [bound] => emit::splat(b, bound, &shape)?,
                _ => {
                    let parts = components.iter().map(|&it| hlo::reshape(b, it, &[1])).collect::<Result<Vec<_>>>()?;
                    let vector = hlo::concatenate(b, &parts, 0)?;
                    hlo::broadcast_in_dim(b, vector, &shape, &[lookup.vector_dim])?
                }
            };
            Ok(annotate(b, all, replicated))
        };
        bounds.into_iter().map(spread).collect()
    }

    /// Whether the device has the first piece of each of `dims`.
    fn has_first(
        &self,
        b: &mut Builder<'_>,
        lookup: &Lookup<'_>,
        dims: impl Iterator<Item = usize>,
    ) -> Result<Option<Value>> {
        let mut all = None;
        for dim in dims {
            let offset = self.offset(b, lookup.sharding.mesh, &lookup.sharding.dims[dim].axes, lookup.shape[dim])?;
            let is_first = emit::compare_to(b, offset, Is::Eq, 0)?;
            all = Some(all.map_or(Ok(is_first), |all| hlo::and(b, all, is_first))?);
        }
        Ok(all)
    }

    /// A device answers with zeros for the rows that others hold. An all-reduce follows.
    pub(super) fn gather(&mut self, b: &mut Builder<'_>, op: GatherOp) -> Result<()> {
        let Some(sharding) = &self.originals.sharding_if_sharded(b, *op, op.operand(b))? else { return Ok(()) };
        let (numbers, mut sizes) = (op.dimension_numbers(b), op.slice_sizes(b).to_vec());
        let (whole, shape) = (self.originals.shape(b, op.operand(b)), emit::shape(b, op.operand(b)));
        let mut split = Vec::new();
        for dim in (0..shape.len()).filter(|&dim| shape[dim] != whole[dim]) {
            match sizes[dim] {
                _ if numbers.operand_batching_dims(b).contains(&(dim as i64)) => {}
                size if size == whole[dim] => sizes[dim] = shape[dim],
                1 => split.push(dim),
                _ => bail!("dimension {dim} of the operand is sharded, so a slice must have all of it or one element"),
            }
        }
        let sizes = b.int_array(Type::I64, &sizes);
        b.set_attr(op, "slice_sizes", sizes);
        crate::edit::spell_out_flags(b, *op);
        let indexed = numbers.start_index_map(b).iter().map(|&dim| dim as usize).collect();
        let lookup = Lookup { sharding, shape, indexed, vector_dim: numbers.index_vector_dim(b), split };

        let mut is_held = None;
        if lookup.indexed.iter().any(|dim| lookup.split.contains(dim)) {
            let limits: Vec<i64> = lookup.indexed.iter().map(|&dim| whole[dim] - 1).collect();
            let indices = widen(b, op.start_indices(b))?;
            let indices = clamp_indices(b, indices, lookup.vector_dim, &limits, None)?;
            let bounds = self.bounds(b, &lookup, indices, true)?;
            let local = hlo::subtract(b, indices, bounds[0])?;
            b.set_operand(op, 1, local);
            let (from_first, to_last) =
                (hlo::compare(b, indices, bounds[0], Is::Ge)?, hlo::compare(b, indices, bounds[1], Is::Le)?);
            is_held = Some(hlo::and(b, from_first, to_last)?);
        }
        let unindexed = lookup.split.iter().copied().filter(|dim| !lookup.indexed.contains(dim));
        let is_held = match (is_held, self.has_first(b, &lookup, unindexed)?) {
            (Some(is_held), Some(has_first)) => {
                let has_first = emit::splat(b, has_first, &emit::shape(b, is_held))?;
                Some(hlo::and(b, is_held, has_first)?)
            }
            (is_held, has_first) => is_held.or(has_first),
        };
        let Some(is_held) = is_held else { return Ok(()) };
        let result = op.result(b);
        let masked = emit::continue_with(&mut behind(b, *op), result, |b| zero_unless(b, op, is_held))?;
        self.originals.inherit(result, masked);
        Ok(())
    }

    pub(super) fn scatter(&mut self, b: &mut Builder<'_>, op: ScatterOp) -> Result<()> {
        let (inputs, numbers) = (op.inputs(b).to_vec(), op.scatter_dimension_numbers(b));
        let table = self.originals.sharding_if_sharded(b, *op, inputs[0])?;
        let updates = self.originals.sharding_if_sharded(b, *op, op.updates(b)[0])?;
        let Some(mesh) = table.iter().chain(&updates).map(|sharding| sharding.mesh).next() else { return Ok(()) };
        let sharding =
            &table.unwrap_or_else(|| TensorSharding::fully_replicated(mesh, emit::shape(b, inputs[0]).len()));
        let batches = updates
            .iter()
            .flat_map(|it| (0..).zip(&it.dims))
            .filter(|(dim, _)| !numbers.update_window_dims(b).contains(dim));
        let batch_axes: Axes = batches.flat_map(|(_, dim)| dim.axes.iter().copied()).collect();
        let shared = axis::difference(&batch_axes, &sharding.sharded_axes().collect::<Axes>());
        let is_sharded = |dim: &usize| !sharding.dims[*dim].axes.is_empty();
        let indexed: Vec<usize> = numbers.scatter_dims_to_operand_dims(b).iter().map(|&dim| dim as usize).collect();
        let mut inserted = numbers.inserted_window_dims(b).iter().map(|&dim| dim as usize);
        if let Some(dim) = inserted.find(|dim| is_sharded(dim) && !indexed.contains(dim)) {
            bail!("dimension {dim} of the input cannot be sharded, as no index and no window refers to it");
        }
        let window = window_sizes(b, op, &self.originals.shape(b, op.updates(b)[0]));
        let whole = self.originals.shape(b, inputs[0]);
        let mut split = Vec::new();
        for dim in indexed.iter().copied().filter(is_sharded) {
            match window[dim] {
                // Such a window begins at 0 in every piece too, so its index must stay as it is.
                size if size == whole[dim] => {}
                1 => split.push(dim),
                _ => bail!("dimension {dim} of the input is sharded, so a window must have all of it or one element"),
            }
        }
        let lookup = Lookup {
            sharding,
            shape: emit::shape(b, inputs[0]),
            indexed,
            vector_dim: numbers.index_vector_dim(b),
            split,
        };

        // Devices that share a piece of the table each add their own updates, so only one may start from its contents.
        if !shared.is_empty() {
            let Some(kind) = accumulates(b, *op) else { bail!("the updates are sharded, but their order matters") };
            let blank = |b: &mut Builder<'_>, input: Value| {
                let neutral = identity(b, input.ty(b).with_shape(b, &[]), kind)?;
                emit::splat(b, neutral, &lookup.shape)
            };
            let blanks = inputs.iter().map(|&input| blank(b, input)).collect::<Result<Vec<_>>>()?;
            let test = self.leader_test(b, mesh, &shared, None)?;
            for (index, (&input, blank)) in inputs.iter().zip(blanks).enumerate() {
                let start = on_leader(b, test, input, blank)?;
                b.set_operand(op, index, start);
            }
            if !matches!(kind, Hlo::Add | Hlo::Max | Hlo::Min) {
                self.combine_results(b, *op, (mesh, &shared), Combiner::Like(op.regions(b)[0]))?;
            }
        }
        if !lookup.split.is_empty() {
            let indices = widen(b, op.scatter_indices(b))?;
            let first = self.bounds(b, &lookup, indices, false)?[0];
            let local = hlo::subtract(b, indices, first)?;
            b.set_operand(op, inputs.len(), local);
        }
        if !shared.is_empty() || !lookup.split.is_empty() {
            crate::edit::spell_out_flags(b, *op);
        }
        Ok(())
    }
}

/// The size of the window of `op` in each dimension of its input, for updates of the shape `updates`.
fn window_sizes(ir: &Ir, op: ScatterOp, updates: &[i64]) -> Vec<i64> {
    let numbers = op.scatter_dimension_numbers(ir);
    let is_left_out =
        |dim| numbers.inserted_window_dims(ir).contains(&dim) || numbers.input_batching_dims(ir).contains(&dim);
    let mut sizes = numbers.update_window_dims(ir).iter().map(|&dim| updates[dim as usize]);
    let rank = emit::shape(ir, op.inputs(ir)[0]).len() as i64;
    (0..rank).map(|dim| if is_left_out(dim) { 1 } else { sizes.next().unwrap_or(1) }).collect()
}

/// The result of `op` for the lookups all of whose components meet `condition`, and zeros for the others.
fn zero_unless(b: &mut Builder<'_>, op: GatherOp, mut condition: Value) -> Result<Value> {
    let (numbers, result) = (op.dimension_numbers(b), op.result(b));
    let (rank, shape) = (emit::shape(b, condition).len() as i64, emit::shape(b, result));
    if numbers.index_vector_dim(b) < rank {
        let yes = emit::scalar(b, Type::I1, 1)?;
        condition = hlo::reduce(b, condition, yes, &[numbers.index_vector_dim(b)], hlo::and)?;
    }
    let batch: Vec<i64> =
        (0..shape.len() as i64).filter(|dim| rank > 0 && !numbers.offset_dims(b).contains(dim)).collect();
    let condition = hlo::broadcast_in_dim(b, condition, &shape, &batch)?;
    let zeros = emit::filled(b, result.ty(b), 0)?;
    hlo::select(b, condition, result, zeros)
}

//! Gathers and scatters on a sharded table: each device takes the indices that fall into its piece.

use smalti_ir::{Builder, Ir, Result, Signedness, Type, Value, bail};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection as Is, GatherOp, OpKind as Hlo, ScatterOp};

use super::collectives::{Combiner, identity};
use super::{Group, Localizer, behind};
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
    let ty = indices.ty(b);
    let shape = emit::shape(b, indices);
    // A limit must fit the type of the indices.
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
    emit::annotate_all(b, &[zero, limit, clamped], sharding);
    Ok(clamped)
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

/// The table of a gather or scatter.
struct Lookup<'a> {
    sharding: &'a TensorSharding,
    /// That of the device's piece.
    shape: Vec<i64>,
    /// The dimension that each component of an index is for.
    indexed: Vec<usize>,
    /// The dimension of the indices that counts their components.
    vector_dim: i64,
    /// The sharded dimensions of which each lookup takes one element.
    split: Vec<usize>,
}

impl Lookup<'_> {
    /// The last index that the device holds along `dim`, given the first.
    fn last_index(&self, b: &mut Builder<'_>, dim: usize, first: Value) -> Result<Value> {
        if self.split.contains(&dim) {
            return emit::by_constant(b, hlo::add, first, self.shape[dim] - 1);
        }
        emit::filled(b, first.ty(b), self.shape[dim] * self.sharding.dims[dim].piece_count() - 1)
    }

    /// A tensor like `indices` in which every index has these scalar `components`.
    fn repeated(&self, b: &mut Builder<'_>, components: &[Value], indices: Value) -> Result<Value> {
        let shape = emit::shape(b, indices);
        let all = if let [only] = *components {
            emit::splat(b, only, &shape)?
        } else {
            let parts = components.iter().map(|&it| hlo::reshape(b, it, &[1])).collect::<Result<Vec<_>>>()?;
            let vector = hlo::concatenate(b, &parts, 0)?;
            hlo::broadcast_in_dim(b, vector, &shape, &[self.vector_dim])?
        };
        let replicated = TensorSharding::fully_replicated(self.sharding.mesh, shape.len()).encode(b);
        Ok(annotate(b, all, replicated))
    }
}

impl Localizer {
    /// The first index that the device holds along `dim`, in the element type of `indices`.
    fn first_index(&self, b: &mut Builder<'_>, lookup: &Lookup<'_>, dim: usize, indices: Value) -> Result<Value> {
        let element = indices.ty(b).element(b);
        if !lookup.split.contains(&dim) {
            return emit::scalar(b, element, 0);
        }
        let offset = self.offset(b, lookup.sharding.mesh, &lookup.sharding.dims[dim].axes, lookup.shape[dim])?;
        hlo::convert(b, offset, element)
    }

    /// Makes the indices of `op` count from the device's piece, and gives for each component whether it lies in that.
    fn localize_gather_indices(&self, b: &mut Builder<'_>, op: GatherOp, lookup: &Lookup<'_>) -> Result<Value> {
        // A gather clamps its indices to the table, and that must be the whole one.
        let whole = self.originals.shape(b, op.operand(b));
        let limits: Vec<i64> = lookup.indexed.iter().map(|&dim| whole[dim] - 1).collect();
        let indices = widen(b, op.start_indices(b))?;
        let indices = clamp_indices(b, indices, lookup.vector_dim, &limits, None)?;

        let mut firsts = Vec::new();
        let mut lasts = Vec::new();
        for &dim in &lookup.indexed {
            let first = self.first_index(b, lookup, dim, indices)?;
            firsts.push(first);
            lasts.push(lookup.last_index(b, dim, first)?);
        }
        let firsts = lookup.repeated(b, &firsts, indices)?;
        let lasts = lookup.repeated(b, &lasts, indices)?;
        let local = hlo::subtract(b, indices, firsts)?;
        b.set_operand(op, 1, local);
        let is_from_first = hlo::compare(b, indices, firsts, Is::Ge)?;
        let is_up_to_last = hlo::compare(b, indices, lasts, Is::Le)?;
        hlo::and(b, is_from_first, is_up_to_last)
    }

    /// Makes the indices of `op` count from the device's piece. A scatter skips those that then lie outside.
    fn localize_scatter_indices(&self, b: &mut Builder<'_>, op: ScatterOp, lookup: &Lookup<'_>) -> Result<()> {
        let indices = widen(b, op.scatter_indices(b))?;
        let firsts = lookup.indexed.iter().map(|&dim| self.first_index(b, lookup, dim, indices));
        let firsts = firsts.collect::<Result<Vec<_>>>()?;
        let firsts = lookup.repeated(b, &firsts, indices)?;
        let local = hlo::subtract(b, indices, firsts)?;
        let position = op.inputs(b).len();
        b.set_operand(op, position, local);
        Ok(())
    }

    /// The devices of `group` share a piece of the table and each add their own updates, so only one may start from
    /// its contents. The others start from the identity of the op that combines.
    fn start_from_one_copy(&mut self, b: &mut Builder<'_>, op: ScatterOp, group: Group<'_>) -> Result<()> {
        let Some(kind) = accumulates(b, *op) else { bail!("the updates are sharded, but their order matters") };
        let inputs = op.inputs(b).to_vec();
        let shape = emit::shape(b, inputs[0]);
        let mut identities = Vec::new();
        for input in &inputs {
            let scalar = identity(b, input.ty(b).with_shape(b, &[]), kind)?;
            identities.push(emit::splat(b, scalar, &shape)?);
        }
        let test = self.leader_test(b, group, None)?;
        for (index, (input, identity)) in inputs.into_iter().zip(identities).enumerate() {
            let start = test.select(b, input, identity)?;
            b.set_operand(op, index, start);
        }
        // For these three, an all-reduce of sdy follows already.
        if !matches!(kind, Hlo::Add | Hlo::Max | Hlo::Min) {
            self.combine_results(b, *op, group, Combiner::Like(op.regions(b)[0]))?;
        }
        Ok(())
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
        let numbers = op.dimension_numbers(b);
        let whole = self.originals.shape(b, op.operand(b));
        let shape = emit::shape(b, op.operand(b));
        let mut sizes = op.slice_sizes(b).to_vec();
        let mut split = Vec::new();
        for dim in (0..shape.len()).filter(|&dim| shape[dim] != whole[dim]) {
            match sizes[dim] {
                _ if numbers.operand_batching_dims(b).contains(&(dim as i64)) => {}
                size if size == whole[dim] => sizes[dim] = shape[dim],
                1 => split.push(dim),
                _ => bail!("dimension {dim} of the operand is sharded, so a slice must have all of it or one element"),
            }
        }
        emit::set_ints(b, *op, "slice_sizes", &sizes);
        crate::edit::spell_out_flags(b, *op);
        let indexed = numbers.start_index_map(b).iter().map(|&dim| dim as usize).collect();
        let lookup = Lookup { sharding, shape, indexed, vector_dim: numbers.index_vector_dim(b), split };

        let mut is_held = None;
        if lookup.indexed.iter().any(|dim| lookup.split.contains(dim)) {
            is_held = Some(self.localize_gather_indices(b, op, &lookup)?);
        }
        // Along a dimension without an index, every lookup takes the first element.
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
        let inputs = op.inputs(b).to_vec();
        let numbers = op.scatter_dimension_numbers(b);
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
        // Along these axes, devices have different updates for the same piece of the table.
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

        if !shared.is_empty() {
            self.start_from_one_copy(b, op, Group { mesh, axes: &shared })?;
        }
        if !lookup.split.is_empty() {
            self.localize_scatter_indices(b, op, &lookup)?;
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
    let numbers = op.dimension_numbers(b);
    let result = op.result(b);
    let shape = emit::shape(b, result);
    let rank = emit::shape(b, condition).len() as i64;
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

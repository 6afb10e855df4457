//! The ops whose attributes speak of sizes or positions, or whose pieces do not add up by themselves.

use smalti_ir::{Builder, Ir, Op, Result, Value, bail, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::collectives::Combiner;
use super::{Group, Localizer, behind};
use crate::dialect::{OpKind, Reduction};
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes, Axis, piece_count};
use crate::partition::devices::Devices;
use crate::partition::emit;
use crate::rules::has_static_shapes;
use crate::shardings::SHARDING;

impl Localizer {
    /// Adapts `op`, or returns what replaces it. Most ops are right as they are.
    pub(super) fn computation(&mut self, b: &mut Builder<'_>, op: Op, kind: Hlo) -> Result<Option<Value>> {
        let computes_with_sizes = matches!(
            kind,
            Hlo::Pad
                | Hlo::Slice
                | Hlo::DynamicSlice
                | Hlo::DynamicUpdateSlice
                | Hlo::Convolution
                | Hlo::Gather
                | Hlo::Scatter
        );
        if computes_with_sizes && !has_static_shapes(b, op) {
            bail!("this op cannot be cut into pieces while its tensors have an unknown size");
        }
        match kind {
            Hlo::Constant => return self.constant(b, op).map(Some),
            Hlo::Iota => return op.cast(b).map(|op| self.iota(b, op)).transpose(),
            Hlo::Pad => return op.cast(b).map(|op| self.pad(b, op)).transpose(),
            Hlo::Slice => return op.cast(b).map(|op| self.slice(b, op)).transpose(),
            Hlo::DynamicSlice | Hlo::DynamicUpdateSlice => self.dynamic_slice(b, op)?,
            Hlo::Concatenate => self.concatenate(b, op)?,
            Hlo::RngBitGenerator => self.random_bits(b, op)?,
            _ => {}
        }
        if let Some(op) = op.cast(b) {
            self.convolution(b, op)?;
        } else if let Some(op) = op.cast(b) {
            self.gather(b, op)?;
        } else if let Some(op) = op.cast(b) {
            self.scatter(b, op)?;
        } else if let Some(op) = op.cast(b) {
            self.reduce(b, op)?;
        }
        Ok(None)
    }

    /// The axes of each dimension of `value`.
    fn axes(&self, b: &Builder<'_>, op: Op, value: Value) -> Result<Vec<Axes>> {
        let sharding = self.originals.sharding_if_sharded(b, op, value)?;
        Ok(sharding.map_or_else(|| vec![Axes::new(); emit::shape(b, value).len()], |sharding| sharding.axes_per_dim()))
    }

    /// The axes of each dimension of the first operand, which the result must have too.
    fn common_axes(&self, b: &Builder<'_>, op: Op, operand: Value) -> Result<Vec<Axes>> {
        let from = self.axes(b, op, operand)?;
        let to = self.axes(b, op, op.results(b)[0])?;
        match from.iter().zip(&to).position(|(from, to)| from != to) {
            Some(dim) => {
                bail!("dimension {dim} is sharded differently in the operand and the result, which takes a reshard")
            }
            None => Ok(from),
        }
    }

    pub(super) fn constant(&self, b: &mut Builder<'_>, op: Op) -> Result<Value> {
        let result = op.results(b)[0];
        let Some(value) = op.attr(b, "value") else { bail!("the constant has no value") };
        let Some(sharding) = self.originals.sharding_if_sharded(b, op, result)? else {
            return hlo::constant_from_attr(b, value);
        };
        if let Some(splat) = value.as_dense(b).filter(|dense| dense.is_splat()) {
            let piece = b.dense_from_bytes(result.ty(b), splat.bytes())?;
            return hlo::constant_from_attr(b, piece);
        }
        let whole = hlo::constant_from_attr(b, value)?;
        self.own_part(b, whole, sharding.mesh, &sharding.axes_per_dim(), &emit::shape(b, result))
    }

    fn iota(&self, b: &mut Builder<'_>, op: hlo::IotaOp) -> Result<Value> {
        let result = op.output(b);
        let dim = op.iota_dimension(b) as usize;
        let ty = result.ty(b);
        let shape = emit::shape(b, result);
        let local = hlo::iota(b, ty, dim as i64)?;
        let Some(sharding) =
            self.originals.sharding_if_sharded(b, *op, result)?.filter(|it| !it.dims[dim].axes.is_empty())
        else {
            return Ok(local);
        };
        let offset = self.offset(b, sharding.mesh, &sharding.dims[dim].axes, shape[dim])?;
        let offset = hlo::convert(b, offset, ty.element(b))?;
        let offsets = emit::splat(b, offset, &shape)?;
        hlo::add(b, local, offsets)
    }

    /// If the elements of each device stay on it but shift by different amounts, each pads for the most and slices.
    fn pad(&self, b: &mut Builder<'_>, op: hlo::PadOp) -> Result<Value> {
        let input = op.operand(b);
        let fill = op.padding_value(b);
        let interior = op.interior_padding(b).to_vec();
        let lists = self.common_axes(b, *op, input)?;
        let dims: Vec<PaddedDim> = (0..lists.len()).map(|dim| PaddedDim::of(b, op, dim, &lists[dim])).collect();
        let sharding = self.originals.sharding_if_sharded(b, *op, input)?;
        let (Some(sharding), false) = (sharding, dims.iter().all(PaddedDim::is_uniform)) else {
            let low: Vec<i64> = dims.iter().map(|dim| dim.low(0)).collect();
            let high: Vec<i64> = dims.iter().map(|dim| dim.high(0)).collect();
            return hlo::pad(b, input, fill, &low, &high, &interior);
        };

        // Both amounts are linear in the number of the piece, so they are greatest at one end.
        let most_low: Vec<i64> = dims.iter().map(|dim| dim.low(0).max(dim.low(dim.last_piece)).max(0)).collect();
        let most_high: Vec<i64> = dims.iter().map(|dim| dim.high(0).max(dim.high(dim.last_piece)).max(0)).collect();
        let buffer = hlo::pad(b, input, fill, &most_low, &most_high, &interior)?;
        let ty = emit::index_type_for(&emit::shape(b, buffer));
        let id = self.runtime.device_id(b)?;
        let devices = Devices::of(b, sharding.mesh.attr)?;
        let mut starts = Vec::new();
        for ((dim, axes), most_low) in dims.iter().zip(&lists).zip(most_low) {
            let table: Vec<i64> = devices.pieces(axes).into_iter().map(|piece| most_low - dim.low(piece)).collect();
            starts.push(if dim.is_uniform() {
                emit::scalar(b, ty, table[0])?
            } else {
                emit::look_up(b, ty, &table, id)?
            });
        }
        hlo::dynamic_slice(b, buffer, &starts, &emit::shape(b, op.result(b)))
    }

    fn slice(&self, b: &mut Builder<'_>, op: hlo::SliceOp) -> Result<Value> {
        let input = op.operand(b);
        let starts = op.start_indices(b).to_vec();
        let mut limits = op.limit_indices(b).to_vec();
        let strides = op.strides(b).to_vec();
        let from = emit::shape(b, input);
        let to = emit::shape(b, op.result(b));
        for (dim, _) in self.common_axes(b, *op, input)?.iter().enumerate().filter(|(_, axes)| piece_count(axes) > 1) {
            let is_local = starts[dim] == 0 && to[dim].checked_mul(strides[dim]) == Some(from[dim]);
            ensure!(is_local, "dimension {dim} is sharded, and devices would have to exchange elements along it");
            limits[dim] = from[dim];
        }
        hlo::slice(b, input, &starts, &limits, &strides)
    }

    /// A sharded dimension is taken or replaced whole, so its start index is clamped to 0.
    fn dynamic_slice(&self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let table = op.operands(b)[0];
        let result = op.results(b)[0];
        let window = if op.is::<hlo::DynamicSliceOp>(b) { result } else { op.operands(b)[1] };
        let from = emit::shape(b, table);
        let to = emit::shape(b, window);
        let table_axes = self.common_axes(b, op, table)?;
        let window_axes = self.axes(b, op, window)?;
        for (dim, (outer, inner)) in table_axes.iter().zip(&window_axes).enumerate() {
            let is_local = outer == inner && (outer.is_empty() || from[dim] == to[dim]);
            ensure!(is_local, "dimension {dim} is sharded, and devices would have to exchange elements along it");
        }
        if window == result {
            emit::set_ints(b, op, "slice_sizes", &to);
            b.remove_attr(op, SHARDING);
        }
        Ok(())
    }

    fn concatenate(&self, b: &Builder<'_>, op: Op) -> Result<()> {
        let dim = op.cast::<hlo::ConcatenateOp>(b).map_or(0, |op| op.dimension(b) as usize);
        for &operand in op.operands(b) {
            ensure!(
                self.common_axes(b, op, operand)?[dim].is_empty(),
                "dimension {dim} is sharded, so it cannot be joined"
            );
        }
        Ok(())
    }

    fn convolution(&self, b: &mut Builder<'_>, op: hlo::ConvolutionOp) -> Result<()> {
        let dims = op.dimension_numbers(b);
        let counts = [
            ("feature_group_count", op.feature_group_count(b), op.rhs(b), dims.kernel_output_feature_dimension(b)),
            ("batch_group_count", op.batch_group_count(b), op.lhs(b), dims.input_batch_dimension(b)),
        ];
        for (name, count, operand, dim) in counts {
            let pieces = piece_count(&self.axes(b, *op, operand)?[dim as usize]).min(count);
            ensure!(count % pieces == 0, "{pieces} pieces do not divide {count} groups");
            let count = b.i64_attr(count / pieces);
            b.set_attr(op, name, count);
        }
        b.set_discardable_attrs(op, smalti_ir::Dict::default());
        Ok(())
    }

    /// Follows each result of `op` with an all-reduce.
    pub(super) fn combine_results(
        &mut self,
        b: &mut Builder<'_>,
        op: Op,
        group: Group<'_>,
        by: Combiner,
    ) -> Result<()> {
        let &[result] = op.results(b) else {
            bail!("several results can be combined only by a sum, maximum or minimum")
        };
        let axes = axis::canonical_set(group.axes.iter().copied());
        let total = emit::continue_with(&mut behind(b, op), result, |b| {
            self.all_reduce(b, result, Group { mesh: group.mesh, axes: &axes }, by)
        })?;
        self.originals.inherit(result, total);
        Ok(())
    }

    /// A reduction that no sdy collective can name is finished here.
    fn reduce(&mut self, b: &mut Builder<'_>, op: hlo::ReduceOp) -> Result<()> {
        let Some(sharding) = self.originals.sharding_if_sharded(b, *op, op.inputs(b)[0])? else { return Ok(()) };
        let results = op.results(b).to_vec();
        let body = op.regions(b)[0];
        let axes: Axes =
            op.dimensions(b).iter().flat_map(|&dim| sharding.dims[dim as usize].axes.iter().copied()).collect();
        let pending = self.originals.sharding(b, *op, results[0])?.map(|it| it.unreduced).unwrap_or_default();
        let is_finished = op.users(b).any(|user| finishes_reduction(b, user));
        let group = Group { mesh: sharding.mesh, axes: &axis::difference(&axes, &pending) };
        if group.axes.is_empty() || is_finished {
            return Ok(());
        }
        // The body of an all-reduce is one op and a return.
        if results.len() == 1 && body.ops(b).count() == 2 {
            return self.combine_results(b, *op, group, Combiner::Like(body));
        }
        self.reduce_partial_results(&mut behind(b, *op), op, &sharding)
    }

    /// Each device gathers the partial results of all, and reduces those. `sharding` is that of the inputs.
    fn reduce_partial_results(
        &mut self,
        b: &mut Builder<'_>,
        op: hlo::ReduceOp,
        sharding: &TensorSharding,
    ) -> Result<()> {
        let partials = op.results(b).to_vec();
        let uses: Vec<Vec<_>> = partials.iter().map(|partial| partial.uses(b).collect()).collect();
        let mut operands = op.operands(b).to_vec();
        let whole = self.originals.shape(b, operands[0]);
        let mut dims: Vec<usize> = op.dimensions(b).iter().map(|&dim| dim as usize).collect();
        dims.sort_unstable();
        for (operand, &partial) in operands.iter_mut().zip(&partials) {
            // A partial result gets its reduced dimensions back, with one element each, to be gathered along them.
            let mut shape = emit::shape(b, *operand);
            for &dim in &dims {
                shape[dim] = whole[dim].min(1);
            }
            *operand = hlo::reshape(b, partial, &shape)?;
            for &dim in &dims {
                let axes = &sharding.dims[dim].axes;
                if !axes.is_empty() {
                    *operand = self.all_gather(b, *operand, Group { mesh: sharding.mesh, axes }, dim)?;
                }
            }
        }
        let second = emit::copy_with_operands(b, *op, &operands)?;
        b.remove_attr(second, SHARDING);
        for ((partial, total), uses) in partials.into_iter().zip(second.results(b).to_vec()).zip(uses) {
            self.originals.inherit(partial, total);
            emit::redirect(b, &uses, total);
        }
        Ok(())
    }

    /// Each piece is drawn from a state of its own, and the first one's is passed on.
    fn random_bits(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let state = op.operands(b)[0];
        let &[next, bits] = op.results(b) else { return Ok(()) };
        let Some(sharding) = self.originals.sharding_if_sharded(b, op, bits)? else { return Ok(()) };
        let axes: Axes = sharding.sharded_axes().collect();
        let seeds: Vec<i64> = Devices::of(b, sharding.mesh.attr)?.pieces(&axes).into_iter().map(scrambled).collect();
        let id = self.runtime.device_id(b)?;
        let ty = state.ty(b);
        let seed = emit::look_up(b, ty.element(b), &seeds, id)?;
        let seed = emit::splat(b, seed, &emit::shape(b, state))?;
        let own = hlo::add(b, state, seed)?;
        b.set_operand(op, 0, own);
        b.remove_attr(op, SHARDING);
        let shared = emit::continue_with(&mut behind(b, op), next, |b| {
            let test = self.leader_test(b, Group { mesh: sharding.mesh, axes: &axes }, Some(id))?;
            let zeros = emit::filled(b, ty, 0)?;
            let first = test.select(b, next, zeros)?;
            self.all_reduce(b, first, Group { mesh: sharding.mesh, axes: &axes }, Combiner::Named(Reduction::Sum))
        })?;
        self.originals.inherit(next, shared);
        Ok(())
    }
}

/// One dimension of a pad whose operand and result are pieces already.
struct PaddedDim {
    first_low: i64,
    /// How much further on in its piece of the result each piece of the input begins than the one before.
    drift: i64,
    /// The two edges of a piece together.
    edges: i64,
    last_piece: i64,
}

impl PaddedDim {
    fn of(ir: &Ir, op: hlo::PadOp, dim: usize, axes: &[Axis]) -> Self {
        let from = emit::shape(ir, op.operand(ir))[dim];
        let to = emit::shape(ir, op.result(ir))[dim];
        let interior = op.interior_padding(ir)[dim];
        Self {
            first_low: op.edge_padding_low(ir)[dim],
            drift: from.saturating_mul(interior.saturating_add(1)) - to,
            edges: to - (from + (from - 1).max(0) * interior),
            last_piece: piece_count(axes) - 1,
        }
    }

    fn low(&self, piece: i64) -> i64 {
        self.drift.saturating_mul(piece).saturating_add(self.first_low)
    }

    fn high(&self, piece: i64) -> i64 {
        self.edges.saturating_sub(self.low(piece))
    }

    /// Whether all devices pad by the same amounts.
    fn is_uniform(&self) -> bool {
        self.low(0) == self.low(self.last_piece)
    }
}

/// Whether `op` combines the partial results that it is given. It may pad them for a reduce-scatter first.
fn finishes_reduction(ir: &Ir, op: Op) -> bool {
    let combines = |op: Op| matches!(OpKind::of(ir, op), Some(OpKind::AllReduce | OpKind::ReduceScatter));
    combines(op)
        || (op.is::<hlo::PadOp>(ir) && op.users(ir).any(|user| OpKind::of(ir, user) == Some(OpKind::ReduceScatter)))
}

/// MurmurHash3's finalizer, with its low half in both halves so that states of any width differ.
fn scrambled(piece: i64) -> i64 {
    let fold = |bits: u64| bits ^ (bits >> 33);
    let bits = fold(fold(fold(piece as u64).wrapping_mul(0xff51_afd7_ed55_8ccd)).wrapping_mul(0xc4ce_b9fe_1a85_ec53));
    ((bits & 0xffff_ffff) * 0x1_0000_0001) as i64
}

//! The ops whose attributes speak of sizes or positions, or whose pieces do not add up by themselves.

use smalti_ir::{Builder, Ir, Mapping, Op, Result, Type, Value, bail, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::collectives::Combiner;
use super::{Localizer, behind, on_leader};
use crate::dialect::{OpKind, Reduction};
use crate::model::MeshRef;
use crate::model::axis::{self, Axes, Axis, piece_count};
use crate::partition::devices::Devices;
use crate::partition::emit;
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
        if computes_with_sizes && !op.operand_types(b).chain(op.result_types(b)).all(|ty| ty.has_static_shape(b)) {
            bail!("this op cannot be cut into pieces while its tensors have an unknown size");
        }
        match kind {
            Hlo::Constant => return self.constant(b, op).map(Some),
            Hlo::Iota => return op.cast(b).map(|op| self.iota(b, op)).transpose(),
            Hlo::Pad => return op.cast(b).map(|op| self.pad(b, op)).transpose(),
            Hlo::Slice => return op.cast(b).map(|op| self.slice(b, op)).transpose(),
            Hlo::DynamicSlice | Hlo::DynamicUpdateSlice => self.dynamic_slice(b, op)?,
            Hlo::Concatenate => self.concatenate(b, op)?,
            Hlo::Convolution => op.cast(b).map_or(Ok(()), |op| self.convolution(b, op))?,
            Hlo::Gather => op.cast(b).map_or(Ok(()), |op| self.gather(b, op))?,
            Hlo::Scatter => op.cast(b).map_or(Ok(()), |op| self.scatter(b, op))?,
            Hlo::Reduce => op.cast(b).map_or(Ok(()), |op| self.reduce(b, op))?,
            Hlo::RngBitGenerator => self.random_bits(b, op)?,
            _ => {}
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
        let (from, to) = (self.axes(b, op, operand)?, self.axes(b, op, op.results(b)[0])?);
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
        let (result, dim) = (op.output(b), op.iota_dimension(b) as usize);
        let (ty, shape) = (result.ty(b), emit::shape(b, result));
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
        let (input, fill, interior) = (op.operand(b), op.padding_value(b), op.interior_padding(b).to_vec());
        let lists = self.common_axes(b, *op, input)?;
        let (from, to, low) = (emit::shape(b, input), emit::shape(b, op.result(b)), op.edge_padding_low(b).to_vec());
        let dims = 0..from.len();
        let spread: Vec<i64> = dims.clone().map(|dim| from[dim] + (from[dim] - 1).max(0) * interior[dim]).collect();
        let drift = |dim: usize| from[dim].saturating_mul(interior[dim].saturating_add(1)) - to[dim];
        let shift = |dim: usize, piece: i64| drift(dim).saturating_mul(piece).saturating_add(low[dim]);
        let shifts = |dim: usize| [shift(dim, 0), shift(dim, piece_count(&lists[dim]) - 1)];
        let rest = |dim: usize, shift: i64| (to[dim] - spread[dim]).saturating_sub(shift);
        let sharding = self
            .originals
            .sharding_if_sharded(b, *op, input)?
            .filter(|_| dims.clone().any(|dim| shifts(dim)[0] != shifts(dim)[1]));
        let Some(sharding) = sharding else {
            return hlo::pad(b, input, fill, &low, &dims.map(|dim| rest(dim, low[dim])).collect::<Vec<_>>(), &interior);
        };
        let most: Vec<i64> = dims.clone().map(|dim| shifts(dim).into_iter().fold(0, i64::max)).collect();
        let high: Vec<i64> =
            dims.clone().map(|dim| shifts(dim).into_iter().map(|it| rest(dim, it)).fold(0, i64::max)).collect();
        let roomy = hlo::pad(b, input, fill, &most, &high, &interior)?;
        let ty = emit::index_type(emit::shape(b, roomy).into_iter().fold(0, i64::max));
        let (id, devices) = (self.runtime.device_id(b)?, Devices::of(b, sharding.mesh.attr)?);
        let start = |dim: usize| {
            let table: Vec<i64> =
                devices.pieces(&lists[dim]).into_iter().map(|it| most[dim] - shift(dim, it)).collect();
            if shifts(dim)[0] == shifts(dim)[1] {
                emit::scalar(b, ty, table[0])
            } else {
                emit::look_up(b, ty, &table, id)
            }
        };
        let starts = dims.clone().map(start).collect::<Result<Vec<_>>>()?;
        hlo::dynamic_slice(b, roomy, &starts, &to)
    }

    fn slice(&self, b: &mut Builder<'_>, op: hlo::SliceOp) -> Result<Value> {
        let input = op.operand(b);
        let [starts, mut limits, strides] =
            [op.start_indices(b), op.limit_indices(b), op.strides(b)].map(<[i64]>::to_vec);
        let (from, to) = (emit::shape(b, input), emit::shape(b, op.result(b)));
        for (dim, _) in self.common_axes(b, *op, input)?.iter().enumerate().filter(|(_, axes)| piece_count(axes) > 1) {
            let is_local = starts[dim] == 0 && to[dim].checked_mul(strides[dim]) == Some(from[dim]);
            ensure!(is_local, "dimension {dim} is sharded, and devices would have to exchange elements along it");
            limits[dim] = from[dim];
        }
        hlo::slice(b, input, &starts, &limits, &strides)
    }

    /// A sharded dimension is taken or replaced whole, so its start index is clamped to 0.
    fn dynamic_slice(&self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let (table, result) = (op.operands(b)[0], op.results(b)[0]);
        let window = if op.is::<hlo::DynamicSliceOp>(b) { result } else { op.operands(b)[1] };
        let (from, to) = (emit::shape(b, table), emit::shape(b, window));
        for (dim, (outer, inner)) in
            self.common_axes(b, op, table)?.into_iter().zip(self.axes(b, op, window)?).enumerate()
        {
            let is_local = outer == inner && (outer.is_empty() || from[dim] == to[dim]);
            ensure!(is_local, "dimension {dim} is sharded, and devices would have to exchange elements along it");
        }
        if window == result {
            let sizes = b.int_array(Type::I64, &to);
            b.set_attr(op, "slice_sizes", sizes);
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
        group: (MeshRef, &[Axis]),
        by: Combiner,
    ) -> Result<()> {
        let &[result] = op.results(b) else {
            bail!("several results can be combined only by a sum, maximum or minimum")
        };
        let axes = axis::canonical_set(group.1.iter().copied());
        let total =
            emit::continue_with(&mut behind(b, op), result, |b| self.all_reduce(b, result, (group.0, &axes), by))?;
        self.originals.inherit(result, total);
        Ok(())
    }

    /// A reduction that no sdy collective can name is finished here.
    fn reduce(&mut self, b: &mut Builder<'_>, op: hlo::ReduceOp) -> Result<()> {
        let Some(sharding) = self.originals.sharding_if_sharded(b, *op, op.inputs(b)[0])? else { return Ok(()) };
        let (results, body) = (op.results(b).to_vec(), op.regions(b)[0]);
        let axes: Axes =
            op.dimensions(b).iter().flat_map(|&dim| sharding.dims[dim as usize].axes.iter().copied()).collect();
        let pending = self.originals.sharding(b, *op, results[0])?.map(|it| it.unreduced).unwrap_or_default();
        let is_finished = op.users(b).any(|user| finishes_reduction(b, user));
        let group = (sharding.mesh, &axis::difference(&axes, &pending)[..]);
        if group.1.is_empty() || is_finished {
            return Ok(());
        } else if results.len() == 1 && body.ops(b).count() == 2 {
            return self.combine_results(b, *op, group, Combiner::Like(body));
        }
        // Each device gathers the partial results of all, and reduces those.
        let uses: Vec<Vec<_>> = results.iter().map(|result| result.uses(b).collect()).collect();
        let (mut operands, b) = (op.operands(b).to_vec(), &mut behind(b, *op));
        let whole = self.originals.shape(b, operands[0]);
        let mut dims = op.dimensions(b).to_vec();
        dims.sort_unstable();
        for (operand, &result) in operands.iter_mut().zip(&results) {
            let mut shape = emit::shape(b, *operand);
            dims.iter().for_each(|&dim| shape[dim as usize] = 1.min(whole[dim as usize]));
            *operand = hlo::reshape(b, result, &shape)?;
            for dim in dims.iter().map(|&dim| dim as usize).filter(|&dim| !sharding.dims[dim].axes.is_empty()) {
                *operand = self.all_gather(b, *operand, (sharding.mesh, &sharding.dims[dim].axes), dim)?;
            }
        }
        let total = b.clone_op_with(op, &mut Mapping::new());
        b.set_operands(total, &operands);
        b.remove_attr(total, SHARDING);
        b.push(total)?;
        for ((old, new), uses) in results.into_iter().zip(total.results(b).to_vec()).zip(uses) {
            self.originals.inherit(old, new);
            uses.into_iter().rev().for_each(|source| b.set_operand(source.op, source.index, new));
        }
        Ok(())
    }

    /// Each piece is drawn from a state of its own, and the first one's is passed on.
    fn random_bits(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let (state, &[next, bits]) = (op.operands(b)[0], op.results(b)) else { return Ok(()) };
        let Some(sharding) = self.originals.sharding_if_sharded(b, op, bits)? else { return Ok(()) };
        let axes: Axes = sharding.sharded_axes().collect();
        let seeds: Vec<i64> = Devices::of(b, sharding.mesh.attr)?.pieces(&axes).into_iter().map(scrambled).collect();
        let (id, ty) = (self.runtime.device_id(b)?, state.ty(b));
        let seed = emit::look_up(b, ty.element(b), &seeds, id)?;
        let seed = emit::splat(b, seed, &emit::shape(b, state))?;
        let own = hlo::add(b, state, seed)?;
        b.set_operand(op, 0, own);
        b.remove_attr(op, SHARDING);
        let shared = emit::continue_with(&mut behind(b, op), next, |b| {
            let test = self.leader_test(b, sharding.mesh, &axes, Some(id))?;
            let zeros = emit::filled(b, ty, 0)?;
            let first = on_leader(b, test, next, zeros)?;
            self.all_reduce(b, first, (sharding.mesh, &axes), Combiner::Named(Reduction::Sum))
        })?;
        self.originals.inherit(next, shared);
        Ok(())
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

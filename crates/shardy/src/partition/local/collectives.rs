//! The sdy collectives as those of StableHLO, which work along one dimension at a time.

use smalti_ir::{Attr, Builder, Op, OpState, OpView, Region, Result, Type, Value, bail};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo, ReplicaGroupMeshAxesAttr};

use super::{Localizer, on_leader};
use crate::dialect::{self as sdy, Reduction};
use crate::model::axis::{self, Axes, Axis, piece_count};
use crate::model::{MeshRef, TensorSharding};
use crate::partition::devices::Devices;
use crate::partition::emit::{self, with};

/// How a collective combines values.
#[derive(Clone, Copy)]
pub(super) enum Combiner {
    Named(Reduction),
    Like(Region),
}

impl Localizer {
    pub(super) fn collective(&mut self, b: &mut Builder<'_>, op: Op) -> Result<Value> {
        let (input, result) = (op.operands(b)[0], op.results(b)[0]);
        let Some(to) = self.originals.sharding(b, op, result)? else { bail!("the result has no sharding") };
        let (mesh, shape) = (to.mesh, emit::shape(b, result));
        if shape.contains(&0) {
            // Nothing has to move, and StableHLO cannot gather along an empty dimension.
            emit::filled(b, result.ty(b), 0)
        } else if let Some(op) = op.cast::<sdy::AllGatherOp>(b) {
            self.gather_dims(b, input, mesh, &mesh.resolve_lists(b, op.gathering_axes(b))?)
        } else if let Some(op) = op.cast::<sdy::AllSliceOp>(b) {
            self.own_part(b, input, mesh, &mesh.resolve_lists(b, op.slicing_axes(b))?, &shape)
        } else if let Some(op) = op.cast::<sdy::AllReduceOp>(b) {
            let axes = mesh.resolve(b, op.reduction_axes(b).axes(b))?;
            self.all_reduce(b, input, (mesh, &axes), Combiner::Named(op.reduction_op(b)))
        } else if let Some(op) = op.cast::<sdy::ReduceScatterOp>(b) {
            let lists = mesh.resolve_lists(b, op.reduce_scatter_axes(b))?;
            self.scatter_dims(b, input, (mesh, &lists), Combiner::Named(op.reduction_op(b)), &shape)
        } else if let Some(op) = op.cast::<sdy::AllToAllOp>(b) {
            self.exchange_dims(b, op, mesh, &shape)
        } else if let Some(op) = op.cast::<sdy::ShardedToUnreducedOp>(b) {
            let (lists, piece) = (mesh.resolve_lists(b, op.axes(b))?, emit::shape(b, input));
            let neutral = neutral(b, result.ty(b), to.reduction)?;
            let starts = self.offsets(b, mesh, &lists, &piece)?;
            hlo::dynamic_update_slice(b, neutral, input, &starts)
        } else if let Some(op) = op.cast::<sdy::ReplicatedToUnreducedOp>(b) {
            let test = self.leader_test(b, mesh, &mesh.resolve(b, op.axes(b).axes(b))?, None)?;
            let neutral = neutral(b, result.ty(b), to.reduction)?;
            on_leader(b, test, input, neutral)
        } else {
            let from = self.originals.sharding(b, op, input)?.unwrap_or_else(|| to.clone());
            self.permute(b, op, &from, &to)
        }
    }

    /// A collective of StableHLO among the devices along `axes`, which still lacks the attributes of its kind.
    fn start<V: OpView>(
        &mut self,
        b: &Builder<'_>,
        input: Value,
        (mesh, axes): (MeshRef, &[Axis]),
        shape: &[i64],
    ) -> Result<OpState> {
        let mut state = OpState::of::<V>(b.current_loc());
        state.operands.push(input);
        state.result_types.push(input.ty(b).with_shape(b, shape));
        state.set_attr(b, "replica_groups", self.groups(b, mesh, axes)?);
        if V::def().slot("use_global_device_ids").is_some() {
            state.set_attr(b, "use_global_device_ids", Attr::UNIT);
            state.set_attr(b, "channel_handle", self.runtime.new_channel(b)?);
        } else if let Some(channel) = self.runtime.partition_channel(b)? {
            state.set_attr(b, "channel_handle", channel);
        }
        Ok(state)
    }

    fn groups(&self, b: &Builder<'_>, mesh: MeshRef, axes: &[Axis]) -> Result<Attr> {
        // XLA takes groups that are named by axes in the natural order of devices, whatever order their mesh has.
        if !self.options.groups_by_axes || !mesh.attr.device_ids(b).is_sorted() {
            return Devices::of(b, mesh.attr)?.group_table(b, axes);
        }
        let name = |&axis: &Axis| {
            let part = (!axis.is_whole()).then(|| hlo::SubAxisInfoAttr::new_unchecked(b, axis.pre_size(), axis.size()));
            hlo::AxisRefAttr::new_unchecked(b, mesh.name(b, axis), part).into()
        };
        // XLA aborts on neighbouring parts of an axis that are not written as one.
        let mut joined = Axes::new();
        axis::append(&mut joined, axes.iter().copied());
        let names: Vec<Attr> = joined.iter().map(name).collect();
        Ok(ReplicaGroupMeshAxesAttr::new_unchecked(b, mesh.reference, &names).into())
    }

    pub(super) fn all_gather(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: (MeshRef, &[Axis]),
        dim: usize,
    ) -> Result<Value> {
        let shape = emit::shape(b, input);
        let size = if shape[dim] < 0 { shape[dim] } else { shape[dim] * piece_count(group.1) };
        let state = self.start::<hlo::AllGatherOp>(b, input, group, &with(&shape, dim, size))?;
        finish(b, state, &[("all_gather_dim", dim as i64)], None)
    }

    pub(super) fn all_reduce(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: (MeshRef, &[Axis]),
        by: Combiner,
    ) -> Result<Value> {
        let state = self.start::<hlo::AllReduceOp>(b, input, group, &emit::shape(b, input))?;
        finish(b, state, &[], Some(by))
    }

    fn reduce_scatter(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: (MeshRef, &[Axis]),
        by: Combiner,
        dim: usize,
    ) -> Result<Value> {
        let shape = emit::shape(b, input);
        let state =
            self.start::<hlo::ReduceScatterOp>(b, input, group, &with(&shape, dim, shape[dim] / piece_count(group.1)))?;
        finish(b, state, &[("scatter_dimension", dim as i64)], Some(by))
    }

    fn all_to_all(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: (MeshRef, &[Axis]),
        [from, to]: [usize; 2],
        shape: &[i64],
    ) -> Result<Value> {
        let state = self.start::<hlo::AllToAllOp>(b, input, group, shape)?;
        let numbers =
            [("concat_dimension", from as i64), ("split_dimension", to as i64), ("split_count", piece_count(group.1))];
        finish(b, state, &numbers, None)
    }

    fn gather_dims(&mut self, b: &mut Builder<'_>, input: Value, mesh: MeshRef, lists: &[Axes]) -> Result<Value> {
        let (cuts, axes) = cuts(lists);
        if cuts.len() < 2 || self.options.gather_per_dim {
            return cuts
                .iter()
                .rev()
                .try_fold(input, |value, &(dim, _)| self.all_gather(b, value, (mesh, &lists[dim]), dim));
        }
        let single = hlo::reshape(b, input, &[&[1], &emit::shape(b, input)[..]].concat())?;
        let stack = self.all_gather(b, single, (mesh, &axes), 0)?;
        unstack(b, stack, &cuts)
    }

    fn scatter_dims(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        (mesh, lists): (MeshRef, &[Axes]),
        by: Combiner,
        shape: &[i64],
    ) -> Result<Value> {
        let (cuts, axes) = cuts(lists);
        match cuts[..] {
            [] => Ok(input),
            [(dim, _)] => self.reduce_scatter(b, input, (mesh, &axes), by, dim),
            _ if self.options.scatter_at_once => {
                let stack = stack(b, input, &cuts)?;
                let single = self.reduce_scatter(b, stack, (mesh, &axes), by, 0)?;
                hlo::reshape(b, single, shape)
            }
            _ => {
                let total = self.all_reduce(b, input, (mesh, &axes), by)?;
                self.own_part(b, total, mesh, lists, shape)
            }
        }
    }

    fn exchange_dims(
        &mut self,
        b: &mut Builder<'_>,
        op: sdy::AllToAllOp,
        mesh: MeshRef,
        shape: &[i64],
    ) -> Result<Value> {
        let step = |step: sdy::AllToAllParamAttr| {
            Ok((step.tgt_dim(b) as usize, step.src_dim(b) as usize, mesh.resolve(b, step.axes(b))?))
        };
        let mut moves = op.params(b).moves(b).iter().map(step).collect::<Result<Vec<_>>>()?;
        let input = op.tensor(b);
        if let [(to, from, axes)] = &moves[..] {
            return self.all_to_all(b, input, (mesh, axes), [*from, *to], shape);
        }
        moves.sort_by_key(|&(to, ..)| to);
        let axes: Axes = moves.iter().flat_map(|(.., axes)| axes.iter().copied()).collect();
        let (split, joined): (Vec<_>, Vec<_>) =
            moves.iter().map(|(to, from, axes)| ((*to, piece_count(axes)), (*from, piece_count(axes)))).unzip();
        let outgoing = stack(b, input, &split)?;
        let incoming = self.all_to_all(b, outgoing, (mesh, &axes), [0, 0], &emit::shape(b, outgoing))?;
        unstack(b, incoming, &joined)
    }

    /// Each piece goes to the device that is to have it. Copies of a piece pair up in the order of the mesh.
    fn permute(&mut self, b: &mut Builder<'_>, op: Op, from: &TensorSharding, to: &TensorSharding) -> Result<Value> {
        let input = op.operands(b)[0];
        // Along the manual axes around the op, devices hold different tensors and no copies, so pieces stay in their place.
        let enclosing = op.ancestors(b).filter_map(|outer| outer.cast::<sdy::ManualComputationOp>(b));
        let manual: Vec<_> = enclosing.flat_map(|outer| outer.manual_axes(b).axes(b)).collect();
        let [held, wanted] = [from, to].map(|sharding| -> Result<Vec<i64>> {
            let devices = Devices::of(b, sharding.mesh.attr)?;
            let mut axes: Axes = sharding.sharded_axes().chain(sharding.unreduced.iter().copied()).collect();
            axes.extend(axis::difference(&sharding.mesh.resolve(b, manual.iter().copied())?, &axes));
            axes.extend(devices.others(&axes));
            Ok(devices.pieces(&axes))
        });
        let (held, wanted) = (held?, wanted?);
        let mut receivers = vec![0; wanted.len()];
        (0..).zip(wanted).for_each(|(id, piece)| receivers[piece as usize] = id);
        let pairs: Vec<[i64; 2]> = (0..).zip(held).map(|(id, piece)| [id, receivers[piece as usize]]).collect();
        self.runtime.send(b, input, &pairs)
    }
}

/// The dimensions that have axes, each with its number of pieces, and all those axes.
fn cuts(lists: &[Axes]) -> (Vec<(usize, i64)>, Axes) {
    let cuts =
        lists.iter().enumerate().filter(|(_, axes)| !axes.is_empty()).map(|(dim, axes)| (dim, piece_count(axes)));
    let mut axes = Axes::new();
    axis::append(&mut axes, lists.iter().flatten().copied());
    (cuts.collect(), axes)
}

/// Cuts `value` into pieces, which a new first dimension counts. `cuts` are in the order of their dimensions.
fn stack(b: &mut Builder<'_>, value: Value, cuts: &[(usize, i64)]) -> Result<Value> {
    let (mut split, mut counting, mut inside, mut piece) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (dim, mut size) in emit::shape(b, value).into_iter().enumerate() {
        if let Some(&(_, pieces)) = cuts.iter().find(|&&(cut, _)| cut == dim) {
            counting.push(split.len() as i64);
            split.push(pieces);
            size /= pieces;
        }
        inside.push(split.len() as i64);
        split.push(size);
        piece.push(size);
    }
    let split = hlo::reshape(b, value, &split)?;
    let sorted = hlo::transpose(b, split, &[counting, inside].concat())?;
    piece.insert(0, cuts.iter().map(|&(_, pieces)| pieces).product());
    hlo::reshape(b, sorted, &piece)
}

/// Joins the pieces that the first dimension of `stack` counts, in the order of `cuts`.
fn unstack(b: &mut Builder<'_>, stack: Value, cuts: &[(usize, i64)]) -> Result<Value> {
    let mut shape = emit::shape(b, stack).split_off(1);
    let counts: Vec<i64> = cuts.iter().map(|&(_, pieces)| pieces).collect();
    let split = hlo::reshape(b, stack, &[&counts[..], &shape].concat())?;
    let mut order = Vec::new();
    for (dim, size) in shape.iter_mut().enumerate() {
        if let Some(index) = cuts.iter().position(|&(cut, _)| cut == dim) {
            order.push(index as i64);
            *size *= counts[index];
        }
        order.push((cuts.len() + dim) as i64);
    }
    let sorted = hlo::transpose(b, split, &order)?;
    hlo::reshape(b, sorted, &shape)
}

fn finish(b: &mut Builder<'_>, mut state: OpState, numbers: &[(&str, i64)], by: Option<Combiner>) -> Result<Value> {
    numbers.iter().for_each(|&(name, number)| state.set_attr(b, name, b.i64_attr(number)));
    let (scalar, loc) = (state.result_types[0].with_shape(b, &[]), state.loc);
    if let Some(by) = by {
        let region = b.create_region();
        state.regions.push(region);
        match by {
            Combiner::Like(body) => b.clone_region_into(body, region, &mut smalti_ir::Mapping::new())?,
            Combiner::Named(reduction) => {
                let block = b.add_block(region, &[scalar; 2], loc);
                let (left, right) = (block.arguments(b)[0], block.arguments(b)[1]);
                let b = &mut b.elsewhere(smalti_ir::Place::End(block));
                let combined = match reduction {
                    Reduction::Sum => hlo::add(b, left, right)?,
                    Reduction::Max => hlo::maximum(b, left, right)?,
                    Reduction::Min => hlo::minimum(b, left, right)?,
                };
                hlo::return_(b, &[combined])?;
            }
        }
    }
    Ok(b.create(state)?.results(b)[0])
}

fn neutral(b: &mut Builder<'_>, ty: Type, reduction: Reduction) -> Result<Value> {
    let kind = match reduction {
        Reduction::Sum => Hlo::Add,
        Reduction::Max => Hlo::Max,
        Reduction::Min => Hlo::Min,
    };
    identity(b, ty, kind)
}

/// A constant of `ty` that the binary op `kind` leaves out of account.
pub(super) fn identity(b: &mut Builder<'_>, ty: Type, kind: Hlo) -> Result<Value> {
    let (element, lowest) = (ty.element(b), kind == Hlo::Max);
    match (kind, element.as_integer(b), element.as_float(b)) {
        (Hlo::Add | Hlo::Or, ..) => emit::filled(b, ty, 0),
        (Hlo::Mul | Hlo::And, ..) => emit::filled(b, ty, 1),
        (_, Some((width @ 1..=64, signedness)), _) => {
            let is_signed = width > 1 && signedness != smalti_ir::Signedness::Unsigned;
            let least = if is_signed { -1 << (width - 1) } else { 0 };
            emit::filled(b, ty, if lowest { least } else { !least })
        }
        (_, _, Some(format)) => {
            let greatest = if format.has_infinity() { f64::INFINITY } else { hlo::largest_finite(format) };
            hlo::full(b, ty, if lowest { -greatest } else { greatest })
        }
        _ => bail!("{} has no least or greatest value", element.display(b)),
    }
}

//! The sdy collectives as those of StableHLO, which work along one dimension at a time.

use smalti_ir::{Attr, Builder, Op, OpState, OpView, Region, Result, Type, Value, bail};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo, ReplicaGroupMeshAxesAttr};

use super::stacking::{Cut, cuts, stack, unstack};
use super::{Group, Localizer};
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
        let input = op.operands(b)[0];
        let result = op.results(b)[0];
        let Some(to) = self.originals.sharding(b, op, result)? else { bail!("the result has no sharding") };
        let mesh = to.mesh;
        let shape = emit::shape(b, result);
        if shape.contains(&0) {
            // Nothing has to move, and StableHLO cannot gather along an empty dimension.
            emit::filled(b, result.ty(b), 0)
        } else if let Some(op) = op.cast::<sdy::AllGatherOp>(b) {
            self.gather_dims(b, input, mesh, &mesh.resolve_lists(b, op.gathering_axes(b))?)
        } else if let Some(op) = op.cast::<sdy::AllSliceOp>(b) {
            self.own_part(b, input, mesh, &mesh.resolve_lists(b, op.slicing_axes(b))?, &shape)
        } else if let Some(op) = op.cast::<sdy::AllReduceOp>(b) {
            let axes = mesh.resolve(b, op.reduction_axes(b).axes(b))?;
            self.all_reduce(b, input, Group { mesh, axes: &axes }, Combiner::Named(op.reduction_op(b)))
        } else if let Some(op) = op.cast::<sdy::ReduceScatterOp>(b) {
            let lists = mesh.resolve_lists(b, op.reduce_scatter_axes(b))?;
            self.scatter_dims(b, input, mesh, &lists, Combiner::Named(op.reduction_op(b)), &shape)
        } else if let Some(op) = op.cast::<sdy::AllToAllOp>(b) {
            self.exchange_dims(b, op, mesh, &shape)
        } else if let Some(op) = op.cast::<sdy::ShardedToUnreducedOp>(b) {
            // Each device puts its piece into a tensor that otherwise adds nothing to the total.
            let lists = mesh.resolve_lists(b, op.axes(b))?;
            let piece = emit::shape(b, input);
            let neutral = neutral(b, result.ty(b), to.reduction)?;
            let starts = self.offsets(b, mesh, &lists, &piece)?;
            hlo::dynamic_update_slice(b, neutral, input, &starts)
        } else if let Some(op) = op.cast::<sdy::ReplicatedToUnreducedOp>(b) {
            // Only one of the copies may count in the total.
            let axes = mesh.resolve(b, op.axes(b).axes(b))?;
            let test = self.leader_test(b, Group { mesh, axes: &axes }, None)?;
            let neutral = neutral(b, result.ty(b), to.reduction)?;
            test.select(b, input, neutral)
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
        Group { mesh, axes }: Group<'_>,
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
        let names: Vec<Attr> = axis::joined(axes.iter().copied()).iter().map(name).collect();
        Ok(ReplicaGroupMeshAxesAttr::new_unchecked(b, mesh.reference, &names).into())
    }

    pub(super) fn all_gather(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: Group<'_>,
        dim: usize,
    ) -> Result<Value> {
        let shape = emit::shape(b, input);
        let size = if shape[dim] < 0 { shape[dim] } else { shape[dim] * group.size() };
        let state = self.start::<hlo::AllGatherOp>(b, input, group, &with(&shape, dim, size))?;
        finish(b, state, &[("all_gather_dim", dim as i64)], None)
    }

    pub(super) fn all_reduce(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: Group<'_>,
        by: Combiner,
    ) -> Result<Value> {
        let state = self.start::<hlo::AllReduceOp>(b, input, group, &emit::shape(b, input))?;
        finish(b, state, &[], Some(by))
    }

    fn reduce_scatter(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: Group<'_>,
        by: Combiner,
        dim: usize,
    ) -> Result<Value> {
        let shape = emit::shape(b, input);
        let state =
            self.start::<hlo::ReduceScatterOp>(b, input, group, &with(&shape, dim, shape[dim] / group.size()))?;
        finish(b, state, &[("scatter_dimension", dim as i64)], Some(by))
    }

    fn all_to_all(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        group: Group<'_>,
        [from, to]: [usize; 2],
        shape: &[i64],
    ) -> Result<Value> {
        let state = self.start::<hlo::AllToAllOp>(b, input, group, shape)?;
        let numbers =
            [("concat_dimension", from as i64), ("split_dimension", to as i64), ("split_count", group.size())];
        finish(b, state, &numbers, None)
    }

    fn gather_dims(&mut self, b: &mut Builder<'_>, input: Value, mesh: MeshRef, lists: &[Axes]) -> Result<Value> {
        let cuts = cuts(lists);
        if cuts.len() < 2 || self.options.gather_per_dim {
            let mut value = input;
            for cut in cuts.iter().rev() {
                value = self.all_gather(b, value, Group { mesh, axes: &lists[cut.dim] }, cut.dim)?;
            }
            return Ok(value);
        }
        // One gather along all axes stacks the pieces, which are then put in their places.
        let axes = axis::joined(lists.iter().flatten().copied());
        let single = hlo::reshape(b, input, &[&[1], &emit::shape(b, input)[..]].concat())?;
        let stack = self.all_gather(b, single, Group { mesh, axes: &axes }, 0)?;
        unstack(b, stack, &cuts)
    }

    fn scatter_dims(
        &mut self,
        b: &mut Builder<'_>,
        input: Value,
        mesh: MeshRef,
        lists: &[Axes],
        by: Combiner,
        shape: &[i64],
    ) -> Result<Value> {
        let cuts = cuts(lists);
        let axes = axis::joined(lists.iter().flatten().copied());
        match cuts[..] {
            [] => Ok(input),
            [Cut { dim, .. }] => self.reduce_scatter(b, input, Group { mesh, axes: &axes }, by, dim),
            _ if self.options.scatter_at_once => {
                let stack = stack(b, input, &cuts)?;
                let single = self.reduce_scatter(b, stack, Group { mesh, axes: &axes }, by, 0)?;
                hlo::reshape(b, single, shape)
            }
            _ => {
                let total = self.all_reduce(b, input, Group { mesh, axes: &axes }, by)?;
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
        struct Move {
            axes: Axes,
            from: usize,
            to: usize,
        }
        let mut moves = Vec::new();
        for param in op.params(b).moves(b) {
            let axes = mesh.resolve(b, param.axes(b))?;
            moves.push(Move { axes, from: param.src_dim(b) as usize, to: param.tgt_dim(b) as usize });
        }
        let input = op.tensor(b);
        if let [Move { axes, from, to }] = &moves[..] {
            return self.all_to_all(b, input, Group { mesh, axes }, [*from, *to], shape);
        }
        // Several moves are one all-to-all on a stack that has a message for each device of the group.
        moves.sort_by_key(|it| it.to);
        let axes: Axes = moves.iter().flat_map(|it| &it.axes).copied().collect();
        let split: Vec<Cut> = moves.iter().map(|it| Cut { dim: it.to, pieces: piece_count(&it.axes) }).collect();
        let joined: Vec<Cut> = moves.iter().map(|it| Cut { dim: it.from, pieces: piece_count(&it.axes) }).collect();
        let outgoing = stack(b, input, &split)?;
        let incoming = self.all_to_all(b, outgoing, Group { mesh, axes: &axes }, [0, 0], &emit::shape(b, outgoing))?;
        unstack(b, incoming, &joined)
    }

    /// Each piece goes to the device that is to have it. Copies of a piece pair up in the order of the mesh.
    fn permute(&mut self, b: &mut Builder<'_>, op: Op, from: &TensorSharding, to: &TensorSharding) -> Result<Value> {
        let input = op.operands(b)[0];
        // Along the manual axes around the op, devices hold different tensors and no copies, so those must not mix.
        let enclosing = op.ancestors(b).filter_map(|outer| outer.cast::<sdy::ManualComputationOp>(b));
        let manual: Vec<_> = enclosing.flat_map(|outer| outer.manual_axes(b).axes(b)).collect();
        // With all axes of the mesh in some order, each device has a number of its own, which says what it holds.
        let numbers = |sharding: &TensorSharding| -> Result<Vec<i64>> {
            let devices = Devices::of(b, sharding.mesh.attr)?;
            let mut axes: Axes = sharding.sharded_axes().chain(sharding.unreduced.iter().copied()).collect();
            axes.extend(axis::difference(&sharding.mesh.resolve(b, manual.iter().copied())?, &axes));
            axes.extend(devices.others(&axes));
            Ok(devices.pieces(&axes))
        };
        let held = numbers(from)?;
        let wanted = numbers(to)?;
        let mut receivers = vec![0; wanted.len()];
        for (id, piece) in (0..).zip(wanted) {
            receivers[piece as usize] = id;
        }
        let pairs: Vec<[i64; 2]> = (0..).zip(held).map(|(id, piece)| [id, receivers[piece as usize]]).collect();
        self.runtime.send(b, input, &pairs)
    }
}

/// Completes what [`Localizer::start`] has begun, with integer attributes and the region that combines values.
fn finish(b: &mut Builder<'_>, mut state: OpState, numbers: &[(&str, i64)], by: Option<Combiner>) -> Result<Value> {
    for &(name, number) in numbers {
        state.set_attr(b, name, b.i64_attr(number));
    }
    let scalar = state.result_types[0].with_shape(b, &[]);
    let loc = state.loc;
    if let Some(by) = by {
        let region = b.create_region();
        state.regions.push(region);
        match by {
            Combiner::Like(body) => b.clone_region_into(body, region, &mut smalti_ir::Mapping::new())?,
            Combiner::Named(reduction) => {
                let block = b.add_block(region, &[scalar; 2], loc);
                let left = block.arguments(b)[0];
                let right = block.arguments(b)[1];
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
    let element = ty.element(b);
    let lowest = kind == Hlo::Max;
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

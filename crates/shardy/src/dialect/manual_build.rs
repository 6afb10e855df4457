//! Builders for what each device does by itself: a manual computation, and collectives along the axes of its mesh.

use smalti_ir::{Attr, Builder, Function, Op, OpView, Result, Type, Value, bail, ensure};
use smalti_stablehlo::stablehlo as hlo;

use super::{
    AxisRefAttr, ManualAxesAttr, ManualComputationOp, Mesh, ShardingPerValueAttr, TensorShardingAttr, return_,
};
use crate::model::axis::{self, Axes};
use crate::partition::devices::Devices;
use crate::shardings;

/// Runs `body` on each device's pieces of the `inputs`, as `jax.shard_map` does, and joins what it returns.
///
/// Only the `manual_axes` cut the pieces, and other axes are left to propagation. The body can use no value from
/// outside.
#[track_caller]
pub fn manual_computation<R: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    manual_axes: &[&str],
    inputs: &[(Value, TensorShardingAttr)],
    out_shardings: &[TensorShardingAttr],
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> Result<Vec<Value>> {
    let (operands, in_shardings): (Vec<Value>, Vec<_>) = inputs.iter().copied().unzip();
    let axes = b.check(&operands).and_then(|()| ManualAxesAttr::named(b, manual_axes));
    let axes = b.preparing::<ManualComputationOp, _>(axes)?;
    let piece_types = inputs.iter().map(|&(whole, sharding)| {
        resized(b, whole.ty(b), sharding, manual_axes, |size, pieces| size.checked_div(pieces))
    });
    let piece_types = b.preparing::<ManualComputationOp, Vec<Type>>(piece_types.collect())?;

    let loc = b.current_loc();
    let [ins, outs] = [&in_shardings, out_shardings].map(|list| ShardingPerValueAttr::new_unchecked(b, list));
    let mut result_types = Vec::new();
    let op = ManualComputationOp::builder(b, &operands, ins, outs, axes).region(&piece_types, |b, pieces| {
        let returned = body(b, pieces)?;
        let returned = returned.as_ref();
        b.use_loc(Some(loc));
        return_(b, returned)?;
        let stated = out_shardings.len();
        let given = returned.len();
        ensure!(stated == given, "the manual computation has {stated} out shardings, but returns {given} values");
        for (piece, &sharding) in returned.iter().zip(out_shardings) {
            result_types.push(resized(b, piece.ty(b), sharding, manual_axes, i64::checked_mul)?);
        }
        Ok(())
    });
    Ok(op.result_types(&result_types).build()?.results(b).to_vec())
}

/// The op in whose region the builder stands, and those around it.
fn enclosing_ops<'a>(b: &'a Builder<'_>) -> impl Iterator<Item = Op> + 'a {
    b.enclosing_op().into_iter().flat_map(|op| std::iter::once(op).chain(op.ancestors(b)))
}

/// `ty` with each size changed by the number of pieces into which the `manual_axes` of `sharding` cut it.
fn resized(
    b: &Builder<'_>,
    ty: Type,
    attr: TensorShardingAttr,
    manual_axes: &[&str],
    resize: fn(i64, i64) -> Option<i64>,
) -> Result<Type> {
    let Some(shape) = ty.shape(b) else { return Ok(ty) };
    let Some(op) = b.enclosing_op() else { bail!("its mesh is found only from a place in a module") };
    let sharding = shardings::decode(b, op, attr)?;
    ensure!(
        sharding.dims.len() == shape.len(),
        "a sharding of rank {} is given for {}",
        sharding.dims.len(),
        ty.display(b)
    );
    let manual = sharding.mesh.resolve(b, manual_axes.iter().map(|name| AxisRefAttr::named(b, name)))?;
    let mut sizes = shape.to_vec();
    for (size, dim) in sizes.iter_mut().zip(&sharding.dims).filter(|(size, _)| **size >= 0) {
        let pieces = axis::piece_count(&axis::intersection(&dim.axes, &manual));
        let Some(changed) = resize(*size, pieces) else { bail!("{pieces} pieces of {} are too large", ty.display(b)) };
        *size = changed;
    }
    Ok(ty.with_shape(b, &sizes))
}

/// Collectives for the body of a [`manual_computation`]. The devices that differ only along `axes` form a group, in
/// which they are counted with the first axis as the major one.
impl Mesh {
    /// Gives each device the `operand`s of its group, combined: with `stablehlo::add` this is `jax.lax.psum`.
    #[track_caller]
    pub fn all_reduce(
        self,
        b: &mut Builder<'_>,
        operand: Value,
        axes: &[&str],
        combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        let (table, _) = self.groups::<hlo::AllReduceOp>(b, axes)?;
        let channel = hlo::device_channel(b);
        hlo::all_reduce_over(b, operand, table, Some(channel), combine)
    }

    /// Gives each device the `operand`s of its group, joined along `dimension`.
    #[track_caller]
    pub fn all_gather(self, b: &mut Builder<'_>, operand: Value, axes: &[&str], dimension: usize) -> Result<Value> {
        let (table, size) = self.groups::<hlo::AllGatherOp>(b, axes)?;
        let ty = scaled(b, operand, dimension, |own| own.checked_mul(size));
        let ty = b.preparing::<hlo::AllGatherOp, _>(ty)?;
        let channel = hlo::device_channel(b);
        hlo::AllGatherOp::builder(b, &[operand], dimension as i64, table)
            .with(hlo::AllGatherOp::CHANNEL_HANDLE, channel)
            .with(hlo::AllGatherOp::USE_GLOBAL_DEVICE_IDS, true)
            .result_types(&[ty])
            .value()
    }

    /// Combines the `operand`s of a group, and gives each device its part of the outcome along `dimension`.
    #[track_caller]
    pub fn reduce_scatter(
        self,
        b: &mut Builder<'_>,
        operand: Value,
        axes: &[&str],
        dimension: usize,
        combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        let (table, size) = self.groups::<hlo::ReduceScatterOp>(b, axes)?;
        let ty = scaled(b, operand, dimension, |own| (own % size == 0).then_some(own / size));
        let ty = b.preparing::<hlo::ReduceScatterOp, _>(ty)?;
        let scalar = b.tensor(&[], ty.element(b));
        let channel = hlo::device_channel(b);
        hlo::ReduceScatterOp::builder(b, operand, dimension as i64, table)
            .with(hlo::ReduceScatterOp::CHANNEL_HANDLE, channel)
            .with(hlo::ReduceScatterOp::USE_GLOBAL_DEVICE_IDS, true)
            .region(&[scalar; 2], hlo::returning(|b, pair| Ok([combine(b, pair[0], pair[1])?])))
            .result_types(&[ty])
            .value()
    }

    /// Splits `operand` along `split`, sends a part to each device of the group, and joins what arrives along `concat`.
    #[track_caller]
    pub fn all_to_all(
        self,
        b: &mut Builder<'_>,
        operand: Value,
        axes: &[&str],
        split: usize,
        concat: usize,
    ) -> Result<Value> {
        let (table, size) = self.groups::<hlo::AllToAllOp>(b, axes)?;
        let channel = hlo::device_channel(b);
        hlo::AllToAllOp::builder(b, &[operand], split as i64, concat as i64, size, table)
            .with(hlo::AllToAllOp::CHANNEL_HANDLE, channel)
            .value()
    }

    /// Sends `operand` from the first device of each of the `pairs` to the second, in every group. The rest get zeros.
    #[track_caller]
    pub fn collective_permute(
        self,
        b: &mut Builder<'_>,
        operand: Value,
        axes: &[&str],
        pairs: &[[i64; 2]],
    ) -> Result<Value> {
        let table = self.devices(b, axes).and_then(|(devices, axes)| {
            let size = axis::piece_count(&axes);
            if let Some(place) = pairs.as_flattened().iter().find(|place| !(0..size).contains(place)) {
                bail!("a group of {size} devices has no device {place}");
            }
            let groups = devices.groups(&axes);
            let in_group =
                |group: &[i64]| pairs.iter().map(|pair| pair.map(|it| group[it as usize])).collect::<Vec<_>>();
            Ok(hlo::id_table(b, &groups.chunks(size as usize).flat_map(in_group).collect::<Vec<_>>()))
        });
        let table = b.preparing::<hlo::CollectivePermuteOp, _>(table)?;
        let channel = hlo::device_channel(b);
        hlo::CollectivePermuteOp::builder(b, operand, table)
            .with(hlo::CollectivePermuteOp::CHANNEL_HANDLE, channel)
            .value()
    }

    /// The place of each device in its group, as a `tensor<i32>`.
    #[track_caller]
    pub fn axis_index(self, b: &mut Builder<'_>, axes: &[&str]) -> Result<Value> {
        let (devices, axes) = b.preparing::<hlo::PartitionIdOp, _>(self.devices(b, axes))?;
        let places: Vec<i32> = devices.pieces(&axes).into_iter().map(|place| place as i32).collect();
        let places = hlo::constant(b, &[devices.count()], &places)?;
        let id = hlo::partition_id(b)?;
        let own = hlo::dynamic_slice(b, places, &[id], &[1])?;
        hlo::reshape(b, own, &[])
    }

    /// The table of the groups for an op of the kind `V`, and the size of each.
    #[track_caller]
    fn groups<V: OpView>(self, b: &Builder<'_>, names: &[&str]) -> Result<(Attr, i64)> {
        let (devices, axes) = b.preparing::<V, _>(self.devices(b, names))?;
        Ok((devices.group_table(b, &axes)?, axis::piece_count(&axes)))
    }

    fn devices(self, b: &Builder<'_>, names: &[&str]) -> Result<(Devices, Axes)> {
        let axes = self.0.resolve(b, names.iter().map(|name| AxisRefAttr::named(b, name)))?;
        self.0.check_lists(b, axes.chunks(1))?;
        require_manual(b, names)?;
        Ok((Devices::of(b, self.0.attr)?, axes))
    }
}

/// Fails if an axis is certainly not manual where the builder stands. In any function but `main` it may be, by a call.
fn require_manual(b: &Builder<'_>, names: &[&str]) -> Result<()> {
    let mut functions = enclosing_ops(b).filter_map(|op| Function::of(b, op));
    if functions.all(|function| function.name(b).as_str(b) != "main") {
        return Ok(());
    }
    let computations = enclosing_ops(b).filter_map(|op| op.cast::<ManualComputationOp>(b));
    let manual: Vec<AxisRefAttr> = computations.flat_map(|op| op.manual_axes(b).axes(b)).collect();
    match names.iter().find(|name| !manual.contains(&AxisRefAttr::named(b, name))) {
        Some(name) => bail!("the axis {name:?} is not manual here: build this in a manual computation over it"),
        None => Ok(()),
    }
}

/// The type of `operand` with a new size along `dimension`.
fn scaled(b: &Builder<'_>, operand: Value, dimension: usize, scale: impl Fn(i64) -> Option<i64>) -> Result<Type> {
    b.check(&[operand])?;
    let ty = operand.ty(b);
    let mut shape = ty.shape(b).unwrap_or_default().to_vec();
    let Some(size) = shape.get_mut(dimension) else { bail!("{} has no dimension {dimension}", ty.display(b)) };
    if *size >= 0 {
        let Some(changed) = scale(*size) else {
            bail!("dimension {dimension} of {} does not fit the size of the group", ty.display(b))
        };
        *size = changed;
    }
    Ok(ty.with_shape(b, &shape))
}

//! The rules of collectives, and of running them asynchronously.

use smalti_ir::{Attr, Context, DYNAMIC, Ir, Op, Region, Result, Type, Types, Value, Verifier, bail, ensure};

use super::{
    AllGatherOp, AllReduceOp, AllToAllOp, AsyncDoneOp, AsyncStartOp, ChannelHandleAttr, CollectiveBroadcastOp,
    CollectivePermuteOp, CollectiveReduceOp, FutureType, OpKind, ReduceScatterOp, ReplicaGroupMeshAxesAttr,
};
use crate::body::Body;
use crate::compat::require_equal_elements;
use crate::constants::dense_ints;
use crate::dim::{axis, sizes_agree};
use crate::tensor::{Inferred, Tensor, one_type, types_of};

/// The id that fills up a group which is shorter than the others.
const FILLER: i64 = -1;

/// A table of process ids.
struct Table {
    rows: i64,
    columns: i64,
    /// Row by row. Of a table that repeats one id, only enough to show that it does.
    ids: Vec<i64>,
}

impl Table {
    /// `None` for groups that are given by mesh axes.
    fn read(cx: &Context, what: &str, attr: Attr) -> Result<Option<Self>> {
        let Some(ids) = dense_ints(cx, attr) else { return Ok(None) };
        let Some(&[rows, columns]) = attr.ty(cx).and_then(|ty| ty.shape(cx)) else { bail!("{what} must have rank 2") };
        let limit = if attr.as_dense(cx).is_some_and(|dense| dense.is_splat()) { 4 } else { usize::MAX };
        Ok(Some(Self { rows, columns, ids: ids.take(limit).collect() }))
    }
}

/// Sorts process ids, and checks that none is negative or comes twice.
fn sorted_ids(what: &str, mut ids: Vec<i64>) -> Result<Vec<i64>> {
    ids.sort_unstable();
    if let Some(id) = ids.first().filter(|&&id| id < 0) {
        bail!("{what} has the negative id {id}");
    }
    match ids.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => bail!("{what} has the id {} twice", pair[0]),
        None => Ok(ids),
    }
}

#[derive(PartialEq)]
enum GroupSizes {
    Any,
    Equal,
    Exactly(i64),
}

/// Checks that the groups have each of the ids from 0 to the largest once.
fn verify_groups(cx: &Context, groups: Attr, sizes: GroupSizes, global_ids: bool) -> Result<()> {
    let Some(Table { rows, columns, mut ids }) = Table::read(cx, "replica_groups", groups)? else { return Ok(()) };
    ensure!(!global_ids || !ids.is_empty(), "with use_global_device_ids, replica_groups cannot be empty");
    match sizes {
        GroupSizes::Any => ids.retain(|&id| id != FILLER),
        GroupSizes::Equal => {}
        GroupSizes::Exactly(size) => {
            ensure!(rows > 0 && columns == size, "each of replica_groups must have {size} ids");
        }
    }
    match (0..).zip(sorted_ids("replica_groups", ids)?).find(|(expected, id)| expected != id) {
        Some((missing, _)) => bail!("replica_groups lacks the id {missing}"),
        None => Ok(()),
    }
}

fn verify_channel(cx: &Context, channel: Option<ChannelHandleAttr>, global_ids: bool, least: i64) -> Result<()> {
    let handle = channel.map_or(0, |channel| channel.handle(cx));
    ensure!(
        !global_ids || handle >= least,
        "with use_global_device_ids, the channel's handle must be at least {least}"
    );
    Ok(())
}

pub(super) fn verify_mesh_symbol(verifier: &Verifier<'_>, op: Op) -> Result<()> {
    let ir = verifier.ir();
    let cx = verifier.ir().context();
    let groups = op.attr(ir, "replica_groups").and_then(|groups| ReplicaGroupMeshAxesAttr::cast(cx, groups));
    let Some(mesh) = groups.and_then(|groups| groups.mesh(cx).as_flat_symbol(cx)) else { return Ok(()) };
    ensure!(verifier.lookup(op, mesh).is_some(), "the mesh @{} of its replica_groups does not exist", mesh.as_str(cx));
    Ok(())
}

/// Checks that there is a result for each operand, with its element type.
pub(super) fn verify_elements_kept(ir: &Ir, op: Op) -> Result<()> {
    ensure!(op.operands(ir).len() == op.results(ir).len(), "needs as many results as operands");
    op.operands(ir)
        .iter()
        .zip(op.results(ir))
        .try_for_each(|(&operand, &result)| require_equal_elements(ir, operand, result))
}

/// Checks that `whole` is some copies of `part` laid end to end along `dimension`.
fn verify_parts(what: &str, dimension: i64, whole: Tensor<'_>, part: Tensor<'_>) -> Result<()> {
    ensure!(whole.rank() == part.rank(), "{whole} and {part} differ in rank");
    let joined = axis(what, dimension, whole.rank())?;
    for (axis, (&all, &one)) in whole.shape.iter().zip(part.shape).enumerate() {
        if axis != joined {
            ensure!(sizes_agree(all, one), "{whole} and {part} disagree in dimension {axis}");
        } else if all != DYNAMIC && one != DYNAMIC {
            ensure!(one != 0 && all % one == 0, "dimension {axis} of {whole} does not split into parts of size {one}");
        }
    }
    Ok(())
}

pub(super) fn verify_all_gather(ir: &Ir, op: AllGatherOp) -> Result<()> {
    let global_ids = op.use_global_device_ids(ir);
    verify_groups(ir, op.replica_groups(ir), GroupSizes::Equal, global_ids)?;
    verify_channel(ir, op.channel_handle(ir), global_ids, 0)?;
    op.operands(ir).iter().zip(op.results(ir)).try_for_each(|(&operand, &result)| {
        verify_parts("all_gather_dim", op.all_gather_dim(ir), Tensor::of(ir, result), Tensor::of(ir, operand))
    })
}

pub(super) fn verify_reduce_scatter(ir: &Ir, op: ReduceScatterOp) -> Result<()> {
    let cx = ir.context();
    let global_ids = op.use_global_device_ids(ir);
    let operand = Tensor::of(ir, op.operand(ir));
    let result = Tensor::of(ir, op.result(ir));
    verify_groups(cx, op.replica_groups(ir), GroupSizes::Equal, global_ids)?;
    verify_channel(cx, op.channel_handle(ir), global_ids, 1)?;
    verify_parts("scatter_dimension", op.scatter_dimension(ir), operand, result)?;
    ensure!(operand.shape[op.scatter_dimension(ir) as usize] != 0, "cannot scatter a dimension of size 0");
    let element = Body::of(ir, "the computation", op.computation(ir))?.scalar_accumulator(operand.element)?;
    ensure!(result.element == element, "the computation returns {}, but the result is {result}", element.display(cx));
    Ok(())
}

fn reduced_types(ir: &Ir, op: Op, operands: &[Value], computation: Region) -> Result<Types> {
    let body = Body::of(ir, "the computation", computation)?;
    let mut results = Inferred::new(ir, op);
    for &operand in operands {
        let operand = Tensor::of(ir, operand);
        results = results.like(operand.ty, body.scalar_accumulator(operand.element)?);
    }
    results.finish()
}

pub(super) fn all_reduce_types(ir: &Ir, op: AllReduceOp) -> Result<Types> {
    let global_ids = op.use_global_device_ids(ir);
    verify_groups(ir, op.replica_groups(ir), GroupSizes::Any, global_ids)?;
    verify_channel(ir, op.channel_handle(ir), global_ids, 1)?;
    reduced_types(ir, *op, op.operands(ir), op.computation(ir))
}

/// The operands that hold data. With a dynamic root, the last names the root for each of them.
fn data_operands(ir: &Ir, op: Op, has_dynamic_root: bool) -> Result<&[Value]> {
    let data = match op.operands(ir).split_last() {
        Some((&roots, data)) if has_dynamic_root => {
            let roots = Tensor::of(ir, roots);
            ensure!(
                matches!(roots.element, Type::I32 | Type::UI32) && roots.shape == [data.len() as i64],
                "with has_dynamic_root, the last operand must be tensor<{}xi32>, but is {roots}",
                data.len()
            );
            data
        }
        _ => op.operands(ir),
    };
    ensure!(!data.is_empty(), "needs at least one operand that holds data");
    Ok(data)
}

pub(super) fn collective_reduce_types(ir: &Ir, op: CollectiveReduceOp) -> Result<Types> {
    let global_ids = op.use_global_device_ids(ir);
    verify_groups(ir, op.replica_groups(ir), GroupSizes::Any, global_ids)?;
    verify_channel(ir, op.channel_handle(ir), global_ids, 1)?;
    reduced_types(ir, *op, data_operands(ir, *op, op.has_dynamic_root(ir))?, op.computation(ir))
}

pub(super) fn broadcast_types(ir: &Ir, op: CollectiveBroadcastOp) -> Result<Types> {
    if let Some(table) = Table::read(ir, "replica_groups", op.replica_groups(ir))? {
        sorted_ids("replica_groups", table.ids)?;
    }
    Ok(types_of(ir, data_operands(ir, *op, op.has_dynamic_root(ir))?))
}

pub(super) fn all_to_all_types(ir: &Ir, op: AllToAllOp) -> Result<Types> {
    let count = op.split_count(ir);
    verify_groups(ir, op.replica_groups(ir), GroupSizes::Exactly(count), false)?;
    let mut results = Inferred::new(ir, *op);
    for &operand in op.operands(ir) {
        let operand = Tensor::of(ir, operand);
        let split = axis("split_dimension", op.split_dimension(ir), operand.rank())?;
        let joined = axis("concat_dimension", op.concat_dimension(ir), operand.rank())?;
        ensure!(
            operand.shape[split] == DYNAMIC || operand.shape[split] % count == 0,
            "dimension {split} of {operand} does not split into {count} parts"
        );
        let mut dims = operand.dims();
        dims[split] = dims[split].map(|size| Some(size / count))?;
        dims[joined] = dims[joined].map(|size| size.checked_mul(count))?;
        results = results.tensor(&dims, operand.element);
    }
    results.finish()
}

pub(super) fn permute_type(ir: &Ir, op: CollectivePermuteOp) -> Result<Types> {
    if let Some(pairs) = Table::read(ir, "source_target_pairs", op.source_target_pairs(ir))? {
        ensure!(pairs.columns == 2, "source_target_pairs must have 2 columns, not {}", pairs.columns);
        for (column, what) in ["the column of sources", "the column of targets"].into_iter().enumerate() {
            sorted_ids(what, pairs.ids.iter().copied().skip(column).step_by(2).collect())?;
        }
    }
    one_type(op.operand(ir).ty(ir))
}

fn may_run_asynchronously(ir: &Ir, op: Op) -> bool {
    use OpKind::{
        AllGather, AllReduce, AllToAll, CollectiveBroadcast, CollectivePermute, CollectiveReduce, DynamicSlice,
        DynamicUpdateSlice, ReduceScatter, Slice,
    };
    matches!(
        OpKind::of(ir, op),
        Some(
            AllGather
                | AllReduce
                | AllToAll
                | CollectiveBroadcast
                | CollectivePermute
                | CollectiveReduce
                | ReduceScatter
                | Slice
                | DynamicSlice
                | DynamicUpdateSlice
        )
    )
}

pub(super) fn future_type(ir: &Ir, op: AsyncStartOp) -> Result<Types> {
    let body = Body::of(ir, "the body", op.body(ir))?;
    let mut ops = op.body(ir).ops(ir);
    ensure!(
        ops.next().is_some_and(|first| may_run_asynchronously(ir, first)) && ops.count() == 1,
        "the body must hold one collective or slice, and a return"
    );
    ensure!(body.arguments == types_of(ir, op.operands(ir)), "the body must take the types of the operands");
    body.require_returned(1)?;
    one_type(FutureType::new(ir, &body.returned)?.into())
}

pub(super) fn awaited_type(ir: &Ir, op: AsyncDoneOp) -> Result<Types> {
    let future = FutureType::cast(ir, op.operand(ir).ty(ir));
    let types: Types = future.into_iter().flat_map(|future| future.types(ir).iter()).collect();
    ensure!(types.len() == 1, "the future must hold one tensor, not {}", types.len());
    Ok(types)
}

//! Builders of collectives over groups that are listed by id.
//!
//! Without a channel the ids are those of replicas. In a manual computation they can only mean the devices of its mesh,
//! so a collective that is built there gets a channel, and global device ids where it has that choice.

use smalti_ir::{Attr, Builder, Context, Result, Type, Value};

use super::{returning, scalar_types};
use crate::stablehlo::{
    AllGatherOp, AllReduceOp, AllToAllOp, ChannelHandleAttr, CollectiveBroadcastOp, CollectivePermuteOp,
};

/// The channel of a collective between the devices of a mesh. As in JAX all share one, since XLA renumbers them.
pub fn device_channel(cx: &Context) -> ChannelHandleAttr {
    const DEVICE_TO_DEVICE: i64 = 1;
    ChannelHandleAttr::new_unchecked(cx, 1, DEVICE_TO_DEVICE)
}

/// The channel that a collective needs where the builder stands.
fn channel_here(b: &Builder<'_>) -> Option<ChannelHandleAttr> {
    let innermost = b.enclosing_op()?;
    let is_manual =
        std::iter::once(innermost).chain(innermost.ancestors(b)).any(|op| op.name(b) == "sdy.manual_computation");
    is_manual.then(|| device_channel(b))
}

/// Combines `operand` over each of `replica_groups`; see [`id_table`](super::id_table).
#[track_caller]
pub fn all_reduce(
    b: &mut Builder<'_>,
    operand: Value,
    replica_groups: Attr,
    combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    all_reduce_over(b, operand, replica_groups, channel_here(b), combine)
}

/// [`all_reduce`] between devices if there is a `channel`, and else between replicas.
#[doc(hidden)]
#[track_caller]
pub fn all_reduce_over(
    b: &mut Builder<'_>,
    operand: Value,
    replica_groups: Attr,
    channel: Option<ChannelHandleAttr>,
    combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let types = b.preparing::<AllReduceOp, _>(scalar_types(b, &[operand; 2]))?;
    AllReduceOp::builder(b, &[operand], replica_groups)
        .with_raw(AllReduceOp::CHANNEL_HANDLE, channel.map(Attr::from))
        .with(AllReduceOp::USE_GLOBAL_DEVICE_IDS, channel.is_some())
        .region(&types, returning(|b, pair| Ok([combine(b, pair[0], pair[1])?])))
        .value()
}

/// Gives each process the `operands` of its whole group, joined along `all_gather_dim`.
#[track_caller]
pub fn all_gather(
    b: &mut Builder<'_>,
    result_types: &[Type],
    operands: &[Value],
    all_gather_dim: i64,
    replica_groups: Attr,
) -> Result<AllGatherOp> {
    let channel = channel_here(b).map(Attr::from);
    AllGatherOp::builder(b, operands, all_gather_dim, replica_groups)
        .with_raw(AllGatherOp::CHANNEL_HANDLE, channel)
        .with(AllGatherOp::USE_GLOBAL_DEVICE_IDS, channel.is_some())
        .result_types(result_types)
        .build()
}

/// Splits each operand, sends one part to each process of the group, and joins the parts that arrive.
#[track_caller]
pub fn all_to_all(
    b: &mut Builder<'_>,
    operands: &[Value],
    split_dimension: i64,
    concat_dimension: i64,
    split_count: i64,
    replica_groups: Attr,
) -> Result<AllToAllOp> {
    let channel = channel_here(b).map(Attr::from);
    AllToAllOp::builder(b, operands, split_dimension, concat_dimension, split_count, replica_groups)
        .with_raw(AllToAllOp::CHANNEL_HANDLE, channel)
        .build()
}

/// Gives each process the `operands` of the first in its group.
#[track_caller]
pub fn collective_broadcast(
    b: &mut Builder<'_>,
    operands: &[Value],
    replica_groups: Attr,
) -> Result<CollectiveBroadcastOp> {
    let channel = channel_here(b).map(Attr::from);
    CollectiveBroadcastOp::builder(b, operands, replica_groups)
        .with_raw(CollectiveBroadcastOp::CHANNEL_HANDLE, channel)
        .build()
}

/// Sends the `operand` of each source to its target. A process that is no target gets zeros.
#[track_caller]
pub fn collective_permute(b: &mut Builder<'_>, operand: Value, source_target_pairs: Attr) -> Result<Value> {
    let channel = channel_here(b).map(Attr::from);
    CollectivePermuteOp::builder(b, operand, source_target_pairs)
        .with_raw(CollectivePermuteOp::CHANNEL_HANDLE, channel)
        .value()
}

//! Where the IR keeps the sharding of each value and function result, and how to read and change it there.
//!
//! Values have no attributes, so a sharding is an item of a [`ShardingList`] on the op that owns the value. Values that
//! must be sharded alike, such as the result of a loop and the arguments of its regions, share that of one [`holder`].

mod all;
mod list;

pub(crate) use all::{distinct, map_all, map_all_attrs};
pub(crate) use list::{ShardingList, ShardingUpdates};
use smallvec::SmallVec;
use smalti_ir::{Definition, Ir, Op, Result, Type, Value, error, symbols};
use smalti_stablehlo::stablehlo::AsyncStartOp;

use crate::dataflow::{self, DataFlowOp};
use crate::dialect::{MeshAttr, MeshOp, TensorShardingAttr};
use crate::model::{MeshRef, TensorSharding};

/// The attribute in which ops of other dialects, and the arguments and results of functions, carry their shardings.
pub const SHARDING: &str = "sdy.sharding";

/// For each of some values, its sharding if it has one.
pub(crate) type ShardingAttrs = SmallVec<[Option<TensorShardingAttr>; 2]>;

/// The sharding of `value`, wherever it is stored. A value that has none is replicated, or yet to be decided.
///
/// An argument of a manual computation's body is sharded only along the axes that are free there.
pub fn sharding_of(ir: &Ir, value: Value) -> Option<TensorShardingAttr> {
    let (list, index) = ShardingList::containing(ir, holder(ir, value))?;
    list.get(ir, index)
}

/// The sharding of the result at `index` of `function`.
pub fn result_sharding(ir: &Ir, function: impl Into<Op>, index: usize) -> Option<TensorShardingAttr> {
    ShardingList::FunctionResults(function.into()).get(ir, index)
}

/// Gives `value` a sharding. The other results of its op, if they have none, get open ones.
pub fn set_sharding(ir: &mut Ir, value: Value, sharding: TensorShardingAttr) -> Result<()> {
    match ShardingList::containing(ir, holder(ir, value)) {
        Some((list, index)) => list.update(ir, [(index, sharding)]),
        None => Err(error!("the arguments of this region cannot have a sharding").at(value.loc(ir).position(ir))),
    }
}

/// Gives the result at `index` of `function` a sharding.
pub fn set_result_sharding(
    ir: &mut Ir,
    function: impl Into<Op>,
    index: usize,
    sharding: TensorShardingAttr,
) -> Result<()> {
    ShardingList::FunctionResults(function.into()).update(ir, [(index, sharding)])
}

/// The mesh of a sharding that is used in or at `op`.
pub fn mesh_of(ir: &Ir, op: impl Into<Op>, sharding: TensorShardingAttr) -> Option<MeshAttr> {
    match sharding.mesh_name(ir) {
        Some(name) => Some(symbols::lookup(ir, op.into(), name)?.cast::<MeshOp>(ir)?.mesh(ir)),
        None => MeshAttr::cast(ir, sharding.mesh_or_ref(ir)),
    }
}

/// The type of each device's piece of a value of type `ty` that is sharded so in or at `op`. Uneven pieces are padded.
pub fn local_type(ir: &Ir, op: impl Into<Op>, ty: Type, sharding: Option<TensorShardingAttr>) -> Result<Type> {
    let (Some(sharding), Some(shape)) = (sharding, ty.shape(ir)) else { return Ok(ty) };
    let mesh = mesh_ref(ir, op.into(), sharding)?;
    Ok(ty.with_shape(ir, &sharding.local_shape(ir, mesh.attr, shape)?))
}

pub(crate) fn mesh_ref(ir: &Ir, op: Op, sharding: TensorShardingAttr) -> Result<MeshRef> {
    let reference = sharding.mesh_or_ref(ir);
    match mesh_of(ir, op, sharding) {
        Some(attr) => Ok(MeshRef { reference, attr }),
        None => Err(op.error(ir, format!("there is no mesh {}", reference.display(ir)))),
    }
}

/// Resolves a sharding that is used in or at `op`.
pub(crate) fn decode(ir: &Ir, op: Op, attr: TensorShardingAttr) -> Result<TensorSharding> {
    TensorSharding::decode(ir, attr, mesh_ref(ir, op, attr)?).map_err(|error| op.blame(ir, error))
}

pub(crate) fn decode_optional(ir: &Ir, op: Op, attr: Option<TensorShardingAttr>) -> Result<Option<TensorSharding>> {
    attr.map(|attr| decode(ir, op, attr)).transpose()
}

/// The sharding of a value that is used in or at `op`, resolved against its mesh.
pub(crate) fn resolved_sharding(ir: &Ir, op: Op, value: Value) -> Result<Option<TensorSharding>> {
    decode_optional(ir, op, sharding_of(ir, value))
}

/// The shardings of the operands and then the results of `op`, which is the order of its rule.
pub(crate) fn resolved_shardings(ir: &Ir, op: Op) -> Result<Vec<Option<TensorSharding>>> {
    op.operands(ir).iter().chain(op.results(ir)).map(|&value| resolved_sharding(ir, op, value)).collect()
}

/// Whatever has no shape is sharded like a scalar.
pub(crate) fn rank(ir: &Ir, ty: Type) -> usize {
    ty.rank(ir).unwrap_or(0)
}

/// The value whose stored sharding counts for `value`.
#[inline]
pub(crate) fn holder(ir: &Ir, value: Value) -> Value {
    match value.definition(ir) {
        Definition::Result(op, _) if DataFlowOp::of(ir, op).is_none() => value,
        _ => holder_across_regions(ir, value),
    }
}

fn holder_across_regions(ir: &Ir, value: Value) -> Value {
    if let Some(owner) = dataflow::owner(ir, value) {
        return dataflow::edge_op(ir, owner).map_or(owner, |edge| edge.result(ir));
    }
    // The body of an asynchronous op sees its operands as they are.
    if let Definition::Argument(block, index) = value.definition(ir)
        && let Some(start) = block.parent_op(ir).filter(|op| op.is::<AsyncStartOp>(ir))
        && let Some(&operand) = start.operands(ir).get(index)
    {
        return holder(ir, operand);
    }
    value
}

/// False for the arguments of regions such as that of a reduction, for which the IR has no place.
pub(crate) fn can_have_sharding(ir: &Ir, value: Value) -> bool {
    ShardingList::containing(ir, holder(ir, value)).is_some()
}

pub(crate) fn is_single_device(ir: &Ir, op: Op, sharding: TensorShardingAttr) -> bool {
    sharding.rank(ir) == 0 && mesh_of(ir, op, sharding).is_some_and(|mesh| mesh.single_device_id(ir).is_some())
}

/// Whether every device holds the same data under both shardings, which are used in or at `op`.
pub(crate) fn equivalent(
    ir: &Ir,
    op: Op,
    first: Option<TensorShardingAttr>,
    second: Option<TensorShardingAttr>,
) -> Result<bool> {
    if first == second {
        return Ok(true);
    }
    let first = decode_optional(ir, op, first)?;
    let second = decode_optional(ir, op, second)?;
    Ok(TensorSharding::equivalent(first.as_ref(), second.as_ref()))
}

//! Inserts the reshards and all-reduces that a partitioner would not find by itself.
//!
//! In full, every op ends up with *compatible* shardings: all its tensors have the same axes along each factor, and no
//! axis shards two factors, so that each device can compute its piece alone. By default only calls and concatenations
//! do, and the rest is limited to unreduced axes, single devices and one pattern of matrix product.
//!
//! | Module | Job |
//! |---|---|
//! | [`operations`] | Makes the tensors of an op compatible, with the axes that [`common_axes`] chooses |
//! | [`uses`] | Takes the value at one use to a given sharding |
//! | [`single_device`], [`dot`] | The two special cases |

mod common_axes;
mod dot;
mod operations;
mod single_device;
mod uses;

use smalti_ir::{Ir, Op, Result, Traits, Use};
use smalti_stablehlo::stablehlo::{ConcatenateOp, OpKind as Hlo};
use smalti_std::func::CallOp;

use self::operations::OpResharder;
pub(crate) use self::operations::reshard_around;
use self::uses::UseConverter;
use crate::calls;
use crate::dataflow::{self, DataFlowOp};
use crate::dialect::{ReshardOp, TensorShardingAttr};
use crate::manual::Crossing;
use crate::shardings::{self, ShardingList, is_single_device, resolved_sharding, result_sharding, sharding_of};

#[derive(Clone, Copy, Default)]
pub(crate) struct ReshardOptions {
    /// Make the tensors of every op compatible.
    pub full: bool,
    /// Say in the sharding of a partial result that it is unreduced.
    pub mark_partial: bool,
    pub location: Location,
}

/// Whose location the ops get that are inserted between a value and its user.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Location {
    /// That of the value, as in Shardy.
    #[default]
    Value,
    /// That of the op that needs them, which tells more in a report.
    User,
}

pub(crate) fn insert_reshards(ir: &mut Ir, function: Op, options: ReshardOptions) -> Result<()> {
    let is_special =
        |&sharding: &TensorShardingAttr| sharding.is_unreduced(ir) || is_single_device(ir, function, sharding);
    let visits_all = options.full || shardings::distinct(ir, function).iter().any(is_special);
    if visits_all {
        single_device::check_signature(ir, function)?;
    }
    let needs_visit = |&op: &Op| match Hlo::of(ir, op) {
        _ if visits_all => op != function && !op.has(ir, Traits::TERMINATOR),
        Some(kind) => matches!(kind, Hlo::Concatenate | Hlo::Dot | Hlo::DotGeneral),
        None => op.is::<CallOp>(ir) || op.is::<ReshardOp>(ir),
    };
    let mut resharder = OpResharder::new(options);
    for op in function.walk_post_order(ir).filter(needs_visit).collect::<Vec<_>>() {
        if let Some(kind) = DataFlowOp::of(ir, op) {
            convert_edge_sources(ir, op, kind, options)?;
            continue;
        }
        if let Some(call) = op.cast::<CallOp>(ir)
            && let Some(module) = function.parent_op(ir)
        {
            let callee = calls::callee(ir, module, call)?;
            convert_arguments(ir, op, callee, options.location)?;
            continue;
        }
        if let Some(reshard) = op.cast::<ReshardOp>(ir)
            && uses::expand_reshard(ir, reshard, options.location)?
        {
            continue;
        }
        // Otherwise nothing in the function is unreduced or on a single device.
        if visits_all {
            uses::reduce_operands(ir, op, options.location)?;
            if single_device::isolate(ir, op)? {
                continue;
            }
        }
        let fully = options.full || is_mixed_concatenation(ir, op);
        resharder.reshard(ir, op, fully)?;
    }
    if visits_all {
        convert_returned_values(ir, function, options)?;
    }
    Ok(())
}

/// Whether `op` joins tensors that are not all sharded like its result.
fn is_mixed_concatenation(ir: &Ir, op: Op) -> bool {
    let differs = |&operand| sharding_of(ir, operand) != sharding_of(ir, op.results(ir)[0]);
    op.is::<ConcatenateOp>(ir) && op.operands(ir).iter().any(differs)
}

/// Gives the sources of each edge of `op` the sharding of that edge.
fn convert_edge_sources(ir: &mut Ir, op: Op, kind: DataFlowOp, options: ReshardOptions) -> Result<()> {
    for owner in [op.results(ir), kind.owning_arguments(ir, op)].concat() {
        let mut target = sharding_of(ir, owner);
        if let Some(crossing) = Crossing::at(ir, owner)?
            && let Some(sharding) = resolved_sharding(ir, op, owner)?
        {
            target = Some(crossing.to_sources(&sharding).encode(ir));
        }
        for source in dataflow::sources(ir, owner) {
            UseConverter::at_definition(ir, source, options.location).convert(ir, target, options.full)?;
        }
    }
    Ok(())
}

/// A callee that says nothing about its arguments takes them replicated.
fn convert_arguments(ir: &mut Ir, call: Op, callee: Op, location: Location) -> Result<()> {
    let replicated = || {
        let mut passed = call.operands(ir).iter().filter_map(|&operand| sharding_of(ir, operand));
        let example = passed.find(|&sharding| !is_single_device(ir, call, sharding))?;
        Some(call.operand_types(ir).map(|ty| example.fully_replicated(ir, shardings::rank(ir, ty))).collect())
    };
    let Some(targets) = ShardingList::Arguments(callee).read_completed(ir).or_else(replicated) else { return Ok(()) };
    for (index, target) in targets.into_iter().enumerate() {
        UseConverter::at_definition(ir, Use { op: call, index }, location).convert_fully(ir, Some(target))?;
    }
    Ok(())
}

fn convert_returned_values(ir: &mut Ir, function: Op, options: ReshardOptions) -> Result<()> {
    let Some(exit) = dataflow::body_terminator(ir, function) else { return Ok(()) };
    for index in 0..exit.operands(ir).len() {
        let target = result_sharding(ir, function, index);
        UseConverter::at_user(Use { op: exit, index }, Location::Value).convert(ir, target, options.full)?;
    }
    Ok(())
}

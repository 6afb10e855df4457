//! Inserts the reshards and all-reduces that a partitioner would not find by itself.
//!
//! In full, every op ends up with shardings under which each device can compute its piece alone. By default only calls
//! and concatenations do, and the rest is limited to unreduced axes, single devices and one pattern of matrix product.

mod agreement;
mod dot;
mod operations;
mod single_device;
mod uses;

use smalti_ir::{Ir, Op, Place, Result, Traits, Use};
use smalti_stablehlo::stablehlo::{ConcatenateOp, OpKind as Hlo};
use smalti_std::func::CallOp;

use self::operations::Operations;
pub(crate) use self::operations::reshard_around;
use self::uses::Converter;
use crate::calls;
use crate::dataflow::{self, Carrier};
use crate::dialect::{ReshardOp, TensorShardingAttr};
use crate::manual::Crossing;
use crate::shardings::{self, List, is_single_device, layout_of, result_sharding, sharding_of};

#[derive(Clone, Copy, Default)]
pub(crate) struct ReshardOptions {
    pub full: bool,
    /// Say in the sharding of a partial result that it is unreduced.
    pub mark_partial: bool,
    /// Give what is inserted for an operand the location of the op that needs it, and not that of the operand.
    pub at_user: bool,
}

pub(crate) fn insert_reshards(ir: &mut Ir, function: Op, options: ReshardOptions) -> Result<()> {
    let ReshardOptions { full, at_user, .. } = options;
    let special = |&sharding: &TensorShardingAttr| {
        !sharding.unreduced_axes(ir).is_empty() || is_single_device(ir, function, sharding)
    };
    let visit_all = full || shardings::distinct(ir, function).iter().any(special);
    if visit_all {
        single_device::check_signature(ir, function)?;
    }
    let is_relevant = |&op: &Op| match Hlo::of(ir, op) {
        _ if visit_all => op != function && !op.has(ir, Traits::TERMINATOR),
        Some(kind) => matches!(kind, Hlo::Concatenate | Hlo::Dot | Hlo::DotGeneral),
        None => op.is::<CallOp>(ir) || op.is::<ReshardOp>(ir),
    };
    let mut operations = Operations::new(options);
    for op in function.walk_post_order(ir).filter(is_relevant).collect::<Vec<_>>() {
        if let Some(carrier) = Carrier::of(ir, op) {
            convert_edge_sources(ir, op, carrier, options)?;
        } else if let Some((call, module)) = op.cast::<CallOp>(ir).zip(function.parent_op(ir)) {
            let callee = calls::callee(ir, module, call)?;
            convert_arguments(ir, op, callee, at_user)?;
        } else if !op.cast(ir).map_or(Ok(false), |reshard| uses::expand_reshard(ir, reshard, at_user))? {
            uses::reduce_operands(ir, op, at_user)?;
            if !single_device::isolate(ir, op)? {
                operations.reconcile(ir, op, full || is_uneven_concatenation(ir, op))?;
            }
        }
    }
    let Some(exit) = dataflow::body_terminator(ir, function).filter(|_| visit_all) else { return Ok(()) };
    for index in 0..exit.operands(ir).len() {
        let target = result_sharding(ir, function, index);
        Converter::new(Use { op: exit, index }, Place::Before(exit)).convert(ir, target, full)?;
    }
    Ok(())
}

fn is_uneven_concatenation(ir: &Ir, op: Op) -> bool {
    let differs = |&operand| sharding_of(ir, operand) != sharding_of(ir, op.results(ir)[0]);
    op.is::<ConcatenateOp>(ir) && op.operands(ir).iter().any(differs)
}

fn convert_edge_sources(ir: &mut Ir, op: Op, carrier: Carrier, options: ReshardOptions) -> Result<()> {
    for owner in [op.results(ir), carrier.owning_arguments(ir, op)].concat() {
        let mut target = sharding_of(ir, owner);
        if let Some((crossing, layout)) = Crossing::at(ir, owner)?.zip(layout_of(ir, op, owner)?) {
            target = Some(crossing.to_sources(&layout).encode(ir));
        }
        for source in dataflow::sources(ir, owner) {
            Converter::at_definition(ir, source).located(options.at_user).convert(ir, target, options.full)?;
        }
    }
    Ok(())
}

/// A callee that says nothing about its arguments takes them replicated.
fn convert_arguments(ir: &mut Ir, call: Op, callee: Op, at_user: bool) -> Result<()> {
    let replicated = || {
        let mut passed = call.operands(ir).iter().filter_map(|&operand| sharding_of(ir, operand));
        let example = passed.find(|&sharding| !is_single_device(ir, call, sharding))?;
        Some(call.operand_types(ir).map(|ty| example.blank(ir, shardings::rank(ir, ty), true)).collect())
    };
    let targets = shardings::signature(ir, List::Arguments(callee)).or_else(replicated);
    for (index, target) in targets.into_iter().flatten().enumerate() {
        Converter::at_definition(ir, Use { op: call, index }).located(at_user).convert(ir, Some(target), true)?;
    }
    Ok(())
}

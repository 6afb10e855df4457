//! Sends elements straight from the device that has them to the one that needs them, however far apart the two are.
//!
//! Shardy's exchanges pass whole pieces from neighbour to neighbour, and gather where that is too much or where they do
//! not know the op. This pass runs before them, and takes the ops for which it has a cheaper way:
//!
//! - [`copies`]: slices and pads that reach beyond a neighbour, and concatenations of slices.
//! - [`sliding`]: convolutions and window reductions, whose devices need a halo.
//! - [`update`]: dynamic updates, for which nothing moves but the update.
//!
//! The first two say which elements each device needs. [`schedule`] arranges those into collective permutes, and
//! [`transfer`] writes the permutes. An op that is not taken stays as it is.

mod copies;
mod overlay;
mod schedule;
mod sliding;
mod transfer;
mod update;

use smalti_ir::{Ir, Op, Result, Value};
use smalti_stablehlo::stablehlo::{ConcatenateOp, OpKind as Hlo};

use super::suits_exchange;
use crate::edit;
use crate::model::TensorSharding;
use crate::partition::devices::Devices;
use crate::partition::runtime::Runtime;
use crate::shardings::resolved_sharding;

/// The devices must be partitions, and the reshards that ops need must be in place.
pub(crate) fn exchange_directly(ir: &mut Ir, module: Op) -> Result<()> {
    let runtime = &mut Runtime::new(ir, module, false);
    let is_concerned = |&op: &Op| {
        use Hlo::{Convolution, DynamicUpdateSlice, Pad, ReduceWindow, Slice};
        matches!(Hlo::of(ir, op), Some(Convolution | DynamicUpdateSlice | Pad | ReduceWindow | Slice))
    };
    // A concatenation reads through the slices that it joins, so it must come before them.
    let mut ops: Vec<Op> = edit::all::<ConcatenateOp>(ir, module).into_iter().map(|op| *op).collect();
    ops.extend(module.walk_post_order(ir).filter(is_concerned));
    for op in ops {
        if ir.contains(op) {
            exchange(ir, runtime, op).map_err(|error| if ir.contains(op) { op.blame(ir, error) } else { error })?;
        }
    }
    Ok(())
}

fn exchange(ir: &mut Ir, runtime: &mut Runtime, op: Op) -> Result<()> {
    let &[result] = op.results(ir) else { return Ok(()) };
    let Some(input) = resolved_sharding(ir, op, op.operands(ir)[0])? else { return Ok(()) };
    let Some(output) = resolved_sharding(ir, op, result)? else { return Ok(()) };
    if input.is_unsharded() || input.mesh != output.mesh || !has_safe_size(ir, result) {
        return Ok(());
    }
    Devices::check_count(ir, input.mesh.attr)?;
    for &operand in op.operands(ir) {
        let is_unreduced = resolved_sharding(ir, op, operand)?.is_some_and(|sharding| !sharding.unreduced.is_empty());
        if is_unreduced || !has_safe_size(ir, operand) {
            return Ok(());
        }
    }
    if let Some(op) = op.cast(ir) {
        return sliding::convolution(ir, runtime, op, &input, &output);
    }
    if !TensorSharding::equivalent(Some(&input), Some(&output)) {
        return Ok(());
    }
    if let Some(op) = op.cast(ir) {
        copies::slice(ir, runtime, op, &input)
    } else if let Some(op) = op.cast(ir) {
        copies::pad(ir, runtime, op, &input)
    } else if let Some(op) = op.cast(ir) {
        copies::concatenate(ir, runtime, op, &input)
    } else if let Some(op) = op.cast(ir) {
        sliding::reduce_window(ir, runtime, op, &input)
    } else if let Some(op) = op.cast(ir) {
        update::update_slice(ir, runtime, op, &input)
    } else {
        Ok(())
    }
}

fn has_safe_size(ir: &Ir, value: Value) -> bool {
    value.ty(ir).shape(ir).is_some() && suits_exchange(ir, value.ty(ir))
}

//! Moves a slice in front of the reshard that feeds it, so that what it cuts off is not sent.
//!
//! The largest elements of sharded rows are such a slice: the sort has whole rows, and its result is resharded.

use smalti_ir::{Ir, Op, Place, Result};
use smalti_stablehlo::stablehlo::SliceOp;

use super::emit;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::TensorSharding;
use crate::shardings::{decode, resolved_sharding, set_sharding, sharding_of};

pub(crate) fn slice_before_reshards(ir: &mut Ir, function: Op) -> Result<()> {
    for slice in edit::all::<SliceOp>(ir, function) {
        let Some(reshard) = slice.operand(ir).producer::<ReshardOp>(ir) else { continue };
        let Some(source) = resolved_sharding(ir, *slice, reshard.input(ir))? else { continue };
        if reshard.result(ir).single_use(ir).is_none() || !can_go_first(ir, slice, &source) {
            continue;
        }
        let result = slice.result(ir);
        let wanted =
            sharding_of(ir, result).unwrap_or_else(|| reshard.sharding(ir).fully_replicated(ir, source.dims.len()));
        let target = decode(ir, *slice, wanted)?;
        if target.mesh != source.mesh || !target.unreduced.is_empty() {
            continue;
        }
        edit::bypass(ir, *reshard)?;
        edit::reshard_uses(ir, Place::After(*slice), result, wanted)?;
        set_sharding(ir, result, source.encode(ir))?;
    }
    Ok(())
}

/// Whether each device can slice its own piece of a tensor that has `sharding`.
fn can_go_first(ir: &Ir, slice: SliceOp, sharding: &TensorSharding) -> bool {
    let from = emit::shape(ir, slice.operand(ir));
    let to = emit::shape(ir, slice.result(ir));
    let is_local = |dim: usize| from[dim] == to[dim] || sharding.dims[dim].axes.is_empty();
    slice.operand(ir).ty(ir).has_static_shape(ir)
        && !sharding.is_unsharded()
        && sharding.unreduced.is_empty()
        && (0..from.len()).all(is_local)
}

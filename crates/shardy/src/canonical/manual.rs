//! Simplifies manual computations.

use smalti_ir::{Op, Result};
use smalti_passes::rewrite::{Outcome, Rewriter};

use crate::dataflow::{body_arguments, inline_body};
use crate::dialect::{ManualComputationOp, ShardingPerValueAttr};
use crate::manual::ManualAxes;
use crate::model::axis;

pub(super) fn drop_unused_operands(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let used: Vec<bool> = body_arguments(rw, op).iter().map(|argument| !argument.is_unused(rw)).collect();
    let (Some(manual), Some(body)) = (op.cast::<ManualComputationOp>(rw), op.regions(rw)[0].entry(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    if !used.contains(&false) {
        return Ok(Outcome::Unchanged);
    }
    let pairs = op.operands(rw).iter().copied().zip(manual.in_shardings(rw).shardings(rw));
    let (operands, shardings): (Vec<_>, Vec<_>) =
        pairs.zip(&used).filter(|&(_, &used)| used).map(|(pair, _)| pair).unzip();
    let shardings = ShardingPerValueAttr::new_unchecked(rw, &shardings);
    rw.set_operands(op, &operands);
    rw.set_attr(op, "in_shardings", shardings);
    rw.erase_arguments(body, |index| !used[index])?;
    Ok(Outcome::Changed)
}

/// Along manual axes that span one device, the body already sees whole tensors.
pub(super) fn inline_if_trivial(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some(manual) = op.cast(rw) else { return Ok(Outcome::Unchanged) };
    if axis::piece_count(&ManualAxes::of(rw, manual)?.axes) != 1 {
        return Ok(Outcome::Unchanged);
    }
    inline_body(rw, op).map(|()| Outcome::Changed)
}

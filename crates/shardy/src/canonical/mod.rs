//! The canonical forms of the ops. The labels let a pipeline pick the patterns for collectives or for reshards.

mod collectives;
mod manual;
mod reshards;

use smalti_ir::{Op, Result, Value};
use smalti_passes::rewrite::{Canonical, Outcome, Pattern, Rewriter};

use self::collectives as c;

const COLLECTIVE: &str = "sdy-collective";

pub(crate) static RESHARD: Canonical = Canonical(&[
    Pattern::new("sdy-reshard", reshards::skip_inner_reshard),
    Pattern::new("reuse-reshard", reshards::reuse_earlier),
]);

pub(crate) static MANUAL_COMPUTATION: Canonical = Canonical(&[
    Pattern::new("drop-unused-operands", manual::drop_unused_operands),
    Pattern::new("inline-trivial-computation", manual::inline_if_trivial),
]);

const NO_AXES: Pattern = Pattern::new(COLLECTIVE, c::drop_if_no_axes);
const OF_IOTA: Pattern = Pattern::new("sdy-iota-collective", c::absorb_into_iota);

pub(crate) static ALL_GATHER: Canonical =
    Canonical(&[NO_AXES, Pattern::new(COLLECTIVE, c::absorb_into_broadcast), OF_IOTA]);

pub(crate) static ALL_SLICE: Canonical = Canonical(&[
    Pattern::new(COLLECTIVE, c::cancel_gather),
    NO_AXES,
    OF_IOTA,
    Pattern::new(COLLECTIVE, c::fuse_into_reduce_scatter),
]);

pub(crate) static ALL_TO_ALL: Canonical =
    Canonical(&[Pattern::new(COLLECTIVE, c::fuse_all_to_alls), Pattern::new(COLLECTIVE, c::drop_if_unused), OF_IOTA]);

pub(crate) static COLLECTIVE_PERMUTE: Canonical = Canonical(&[Pattern::new(COLLECTIVE, c::drop_idle_permute), OF_IOTA]);

pub(crate) static ALL_REDUCE: Canonical = Canonical(&[Pattern::new(COLLECTIVE, c::cancel_unreduction), NO_AXES]);

pub(crate) static REDUCE_SCATTER: Canonical = Canonical(&[NO_AXES]);

/// If `condition` holds, replaces `op` by `value`.
fn replace_if(rw: &mut Rewriter<'_>, condition: bool, op: Op, value: Value) -> Result<Outcome> {
    if !condition {
        return Ok(Outcome::Unchanged);
    }
    rw.replace(op, &[value])?;
    Ok(Outcome::Changed)
}

/// If `condition` holds, replaces `op` by its operand.
fn bypass_if(rw: &mut Rewriter<'_>, condition: bool, op: Op) -> Result<Outcome> {
    let operand = op.operands(rw)[0];
    replace_if(rw, condition, op, operand)
}

//! What `canonicalize` does to the dialect. StableHLO leaves nearly all simplification to the compiler behind it.

use smalti_ir::interfaces::Repair;
use smalti_ir::{OpState, Place, Result};
use smalti_passes::pattern;
use smalti_passes::rewrite::{Canonical, Materialize, Outcome, Rewriter};

use super::{CaseOp, OptimizationBarrierOp, constant_from_attr};
use crate::constants::constant_ints;

pub(super) static CONSTANTS: Materialize = Materialize(|b, value, ty| {
    (value.is_elements(b) && value.ty(b) == Some(ty)).then(|| constant_from_attr(b, value).ok())?
});

/// Sizes that do not fit the op are an error only if it runs, but its verifier refuses them once they are constants.
/// Behind a barrier they are as unknown as before the transform.
pub(super) static HIDE_CONSTANTS: Repair = Repair(|ir, op| {
    for (index, operand) in op.operands(ir).to_vec().into_iter().enumerate() {
        if constant_ints(ir, operand).is_none() {
            continue;
        }
        let mut state = OpState::of::<OptimizationBarrierOp>(op.loc(ir));
        state.operands.push(operand);
        state.result_types.push(operand.ty(ir));
        let barrier = ir.create_op(state)?;
        ir.insert(barrier, Place::Before(op))?;
        ir.set_operand(op, index, barrier.results(ir)[0]);
    }
    Ok(())
});

pub(super) static CASE: Canonical = Canonical(&[pattern!(inline_known_branch)]);

fn inline_known_branch(rw: &mut Rewriter<'_>, case: CaseOp) -> Result<Outcome> {
    let index = constant_ints(rw, case.index(rw)).and_then(|mut index| usize::try_from(index.next()?).ok());
    let branch = index.and_then(|index| case.regions(rw).get(index)?.entry(rw));
    let Some((branch, end)) = branch.and_then(|branch| Some((branch, branch.terminator(rw)?))) else {
        return Ok(Outcome::Unchanged);
    };
    // A user may rely on the declared type, where the branch returns one that is only compatible.
    if !end.operand_types(rw).eq(case.result_types(rw)) {
        return Ok(Outcome::Unchanged);
    }
    let results = end.operands(rw).to_vec();
    rw.erase(end)?;
    rw.inline_block(branch, Place::Before(*case), &[])?;
    rw.replace(case, &results)?;
    Ok(Outcome::Changed)
}

//! What `canonicalize` does to the dialect. StableHLO leaves nearly all simplification to the compiler behind it.

use smalti_ir::{Place, Result};
use smalti_passes::pattern;
use smalti_passes::rewrite::{Canonical, Materialize, Outcome, Rewriter};

use super::{CaseOp, constant_from_attr};
use crate::constants::constant_ints;

pub(super) static CONSTANTS: Materialize = Materialize(|b, value, ty| {
    (value.is_elements(b) && value.ty(b) == Some(ty)).then(|| constant_from_attr(b, value).ok())?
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

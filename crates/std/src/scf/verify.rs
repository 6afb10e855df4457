//! The checks of the sequential ops.

use std::collections::HashSet;

use smalti_ir::{Ir, Op, Result, bail, ensure};

use super::{ConditionOp, ForOp, IfOp, IndexSwitchOp, WhileOp, YieldOp, end_of};
use crate::check::types_match;

pub fn yields_results(ir: &Ir, op: Op) -> Result<()> {
    let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
    blocks.filter_map(|block| block.last_op(ir)).filter(|end| end.is::<YieldOp>(ir)).try_for_each(|end| {
        types_match(ir, ("the yielded values", end.operands(ir)), ("its results", op.results(ir)))
            .map_err(|error| error.with_note(end.note(ir, "they are yielded here")))
    })
}

pub fn has_else_if_needed(ir: &Ir, op: IfOp) -> Result<()> {
    ensure!(op.results(ir).is_empty() || !op.else_region(ir).is_empty(ir), "has results, so it needs an else region");
    Ok(())
}

pub fn index_switch(ir: &Ir, op: IndexSwitchOp) -> Result<()> {
    let cases = op.cases(ir);
    let regions = op.case_regions(ir).len();
    ensure!(cases.len() == regions, "has {} case values but {regions} case regions", cases.len());
    let mut seen = HashSet::new();
    match cases.iter().find(|&&case| !seen.insert(case)) {
        Some(case) => bail!("has two cases for {case}"),
        None => Ok(()),
    }
}

pub fn for_(ir: &Ir, op: ForOp) -> Result<()> {
    types_match(ir, ("its initial values", op.init_args(ir)), ("its results", op.results(ir)))?;
    let wanted = [&[op.lower_bound(ir)], op.init_args(ir)].concat();
    types_match(
        ir,
        ("the arguments of its body", op.region(ir).arguments(ir)),
        ("its counter and initial values", &wanted),
    )
}

pub fn while_(ir: &Ir, op: WhileOp) -> Result<()> {
    let before = op.before(ir);
    let after = op.after(ir);
    let Some(test) = end_of(ir, before).and_then(|end| end.cast::<ConditionOp>(ir)) else {
        bail!("its first region must end with 'scf.condition'")
    };
    let Some(next) = end_of(ir, after).filter(|end| end.is::<YieldOp>(ir)) else {
        bail!("its second region must end with 'scf.yield'")
    };
    let carried = ("the arguments of its first region", before.arguments(ir));
    types_match(ir, ("its initial values", op.inits(ir)), carried)?;
    types_match(ir, ("the yielded values", next.operands(ir)), carried)?;
    let forwarded = ("the values of 'scf.condition'", test.args(ir));
    types_match(ir, forwarded, ("the arguments of its second region", after.arguments(ir)))?;
    types_match(ir, forwarded, ("its results", op.results(ir)))
}

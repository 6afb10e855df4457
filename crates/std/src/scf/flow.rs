//! Where control goes in the sequential ops.

use smalti_ir::effects::Speculation;
use smalti_ir::interfaces::{Loop, RegionFlow, Transfer, Transfers};
use smalti_ir::{Attr, Ir, Op, OpView, Region, Signedness};
use smalti_passes::rewrite::constant_value;

use super::{ForOp, IndexSwitchOp};

pub static LOOP: Loop = Loop(|ir, op| op.regions(ir));

/// Hands on the operands of `from`, but for the first `skipped`.
fn hand_on(ir: &Ir, from: Op, skipped: usize, target: Option<Region>) -> Transfer {
    Transfer { target, operands: skipped..from.operands(ir).len(), first_input: 0 }
}

/// For an op that runs at most one region: the one at `chosen`, or any. An empty one stands for leaving at once.
fn run_one(ir: &Ir, op: Op, from: Op, chosen: Option<usize>) -> Transfers {
    if from != op {
        return Transfers::from_iter([hand_on(ir, from, 0, None)]);
    }
    let regions = op.regions(ir).iter().enumerate().filter(|(index, _)| chosen.is_none_or(|chosen| chosen == *index));
    regions
        .map(|(_, &region)| Transfer {
            target: Some(region).filter(|region| !region.is_empty(ir)),
            operands: 0..0,
            first_input: 0,
        })
        .collect()
}

fn first(constants: Option<&[Option<Attr>]>) -> Option<Attr> {
    *constants?.first()?
}

pub static EXECUTE_REGION: RegionFlow = RegionFlow(|ir, op, from, _| run_one(ir, op, from, None));

pub static IF: RegionFlow = RegionFlow(|ir, op, from, constants| {
    run_one(ir, op, from, first(constants).and_then(Attr::as_bool).map(|holds| usize::from(!holds)))
});

pub static INDEX_SWITCH: RegionFlow = RegionFlow(|ir, op, from, constants| {
    let region_of =
        |value| IndexSwitchOp::wrap(op).cases(ir).iter().position(|&case| case == value).map_or(0, |case| case + 1);
    run_one(ir, op, from, first(constants).and_then(|value| value.as_int(ir)).map(region_of))
});

pub static WHILE: RegionFlow = RegionFlow(|ir, op, from, constants| {
    let &[before, after] = op.regions(ir) else { return Transfers::new() };
    if from == op || from.parent_region(ir) == Some(after) {
        return Transfers::from_iter([hand_on(ir, from, 0, Some(before))]);
    }
    let goes_on = first(constants).and_then(Attr::as_bool);
    let ways =
        [(true, Some(after)), (false, None)].into_iter().filter(|way| goes_on.is_none_or(|known| known == way.0));
    ways.map(|(_, target)| hand_on(ir, from, 1, target)).collect()
});

pub static FOR: RegionFlow = RegionFlow(|ir, op, from, constants| {
    let runs = constants.and_then(|_| trip_count(ir, ForOp::wrap(op)));
    let skipped = if from == op { 3 } else { 0 };
    let (may_enter, may_leave) = match (runs, from == op) {
        (Some(0), true) | (Some(1), false) => (false, true),
        (Some(_), true) => (true, false),
        _ => (true, true),
    };
    let enter = Transfer { first_input: 1, ..hand_on(ir, from, skipped, Some(op.regions(ir)[0])) };
    may_enter.then_some(enter).into_iter().chain(may_leave.then(|| hand_on(ir, from, skipped, None))).collect()
});

/// With a step of one the loop always ends.
pub static FOR_ENDS: Speculation = Speculation(|ir, op| {
    let step = constant_value(ir, ForOp::wrap(op).step(ir)).and_then(|step| step.as_int(ir));
    step == Some(1)
        && op.children(ir).all(|inner| smalti_ir::limits::with_stack(|| smalti_ir::effects::is_speculatable(ir, inner)))
});

/// How often the body runs, if constants decide it.
pub fn trip_count(ir: &Ir, op: ForOp) -> Option<u64> {
    if op.lower_bound(ir) == op.upper_bound(ir) {
        return Some(0);
    }
    let width = op.step(ir).ty(ir).as_integer(ir).unwrap_or((64, Signedness::Signless)).0;
    let number = |value| {
        let unused = 64u32.checked_sub(width).filter(|&unused| unused < 64)?;
        let bits = constant_value(ir, value)?.as_int(ir)? << unused;
        Some(if op.unsigned_cmp(ir) { i128::from(bits as u64 >> unused) } else { i128::from(bits >> unused) })
    };
    let distance = number(op.upper_bound(ir))? - number(op.lower_bound(ir))?;
    if distance <= 0 {
        return Some(0);
    }
    Some((distance as u64).div_ceil(u64::try_from(number(op.step(ir))?).ok().filter(|&step| step > 0)?))
}

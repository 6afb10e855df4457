//! Having conversions work in rounds. In each, an equal part of the elements passes through that much less scratch.
//!
//! A round costs two barriers. So a conversion gets as many as it takes for the kernel to fit at all, but only a few to
//! make room for further workgroups.

use smalti_ir::{Attr, Ir, Op, Result, Type};

use super::allocate::Needs;
use super::budget::Budget;
use super::packing::SMALL_BYTES;
use super::scratch::Move;
use crate::tensors::int_attr;

/// The attribute of a conversion that gives its rounds.
const ROUNDS: &str = "allocation.rounds";
/// So many rounds are worth a further workgroup.
const CHEAP_ROUNDS: i64 = 4;

pub fn rounds_of(ir: &Ir, op: Op) -> i64 {
    int_attr(ir, op, ROUNDS).unwrap_or(1).max(1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Fit,
    Occupancy,
}

/// Makes the scratch of `module` end below `limit` bytes as far as rounds can, and then leave room for more workgroups.
pub fn fit_conversions(ir: &mut Ir, module: Op, limit: u64) -> Result<()> {
    split_conversions(ir, module, limit, Goal::Fit)?;

    let budget = Budget::of(ir, module)?;
    let workgroups = |needs: &Needs| budget.workgroups(needs.tightest_packing().total_bytes());
    let needs = Needs::of(ir, module)?;
    if workgroups(&needs) == budget.workgroups_by_registers {
        return Ok(());
    }

    // A trial with all cheap rounds tells how many workgroups are within reach. Only the rounds for those are then
    // made.
    let saved: Vec<(Op, Option<Attr>)> = needs.owners.iter().map(|&op| (op, op.attr(ir, ROUNDS))).collect();
    split_conversions(ir, module, 0, Goal::Occupancy)?;
    let reachable = workgroups(&Needs::of(ir, module)?).max(1);
    for (op, rounds) in saved {
        if let Some(rounds) = rounds {
            ir.set_attr(op, ROUNDS, rounds);
        } else {
            ir.remove_attr(op, ROUNDS);
        }
    }
    split_conversions(ir, module, budget.arch.lds_for_workgroups(reachable).into(), Goal::Occupancy)
}

/// Doubles the rounds of the conversions that reach past `limit`, again and again.
fn split_conversions(ir: &mut Ir, module: Op, limit: u64, goal: Goal) -> Result<()> {
    loop {
        let needs = Needs::of(ir, module)?;
        let mut has_changed = false;
        for (&op, range) in needs.owners.iter().zip(needs.tightest_packing().0) {
            let rounds = 2 * rounds_of(ir, op);
            let is_large = range.end - range.start > SMALL_BYTES;
            let is_worthwhile = match goal {
                Goal::Fit => is_large || range.start < limit,
                Goal::Occupancy => is_large && rounds <= CHEAP_ROUNDS,
            };
            if range.end > limit && is_worthwhile && Move::of(ir, op)?.is_some_and(|moved| moved.can_work_in(rounds)) {
                ir.set_attr(op, ROUNDS, ir.wrapping_int(Type::I32, rounds));
                has_changed = true;
            }
        }
        if !has_changed {
            return Ok(());
        }
    }
}

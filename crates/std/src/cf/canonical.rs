//! Canonical forms of branches.

use smalti_ir::interfaces::Branch;
use smalti_ir::{Attr, Block, Definition, Ir, Op, Place, Result, Use, Value};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, constant_value, pattern};

use super::{AssertOp, BranchOp, CondBranchOp, SwitchOp};
use crate::arith;

pub static ASSERT: Canonical = Canonical(&[pattern!(drop_true_assert)]);
pub static BRANCH: Canonical = Canonical(&[pattern!(merge_only_successor), pattern!(skip_forwarding_blocks)]);
pub static CONDITIONAL_BRANCH: Canonical = Canonical(&[
    pattern!(take_known_branch),
    pattern!(skip_forwarding_blocks),
    pattern!(select_operands),
    pattern!(repeat_predecessors_choice),
    pattern!(propagate_truth),
]);
pub static SWITCH: Canonical =
    Canonical(&[pattern!(take_known_branch), pattern!(drop_default_cases), pattern!(skip_forwarding_blocks)]);

fn operands_for(ir: &Ir, op: Op, successor: usize) -> &[Value] {
    op.interface::<Branch>(ir).map_or(&[], |branch| &op.operands(ir)[(branch.operands)(ir, op, successor)])
}

fn replace_by_branch(rewriter: &mut Rewriter<'_>, op: Op, operands: &[Value], target: Block) -> Result<Outcome> {
    super::br(&mut rewriter.before(op), operands, target)?;
    rewriter.erase(op).map(|()| Outcome::Changed)
}

fn take_successor(rewriter: &mut Rewriter<'_>, op: Op, index: usize) -> Result<Outcome> {
    let operands = operands_for(rewriter, op, index).to_vec();
    let target = op.successors(rewriter)[index];
    replace_by_branch(rewriter, op, &operands, target)
}

fn drop_true_assert(rewriter: &mut Rewriter<'_>, op: AssertOp) -> Result<Outcome> {
    if constant_value(rewriter, op.arg(rewriter)) != Some(Attr::TRUE) {
        return Ok(Outcome::Unchanged);
    }
    rewriter.erase(op).map(|()| Outcome::Changed)
}

fn is_argument_of(ir: &Ir, value: Value, block: Block) -> bool {
    matches!(value.definition(ir), Definition::Argument(owner, _) if owner == block)
}

fn merge_only_successor(rewriter: &mut Rewriter<'_>, op: BranchOp) -> Result<Outcome> {
    let target = op.dest(rewriter);
    let operands = op.dest_operands(rewriter).to_vec();
    let Some(block) = op.parent_block(rewriter).filter(|&block| block != target && target.branch_count(rewriter) == 1)
    else {
        return Ok(Outcome::Unchanged);
    };
    if operands.iter().any(|&operand| is_argument_of(rewriter, operand, target)) {
        return Ok(Outcome::Unchanged);
    }
    rewriter.erase(op)?;
    rewriter.inline_block(target, Place::End(block), &operands).map(|()| Outcome::Changed)
}

/// The branch that is all of `block`, if nothing else needs the block's arguments.
fn forwarding_branch(ir: &Ir, block: Block) -> Option<BranchOp> {
    let branch: BranchOp = block.first_op(ir)?.cast(ir)?;
    block.arguments(ir).iter().flat_map(|argument| argument.users(ir)).all(|user| user == *branch).then_some(branch)
}

/// Makes `op` go past successors that do nothing but branch on.
fn skip_forwarding_blocks(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let (Some(branch), revision) = (op.interface::<Branch>(rewriter), rewriter.revision()) else {
        return Ok(Outcome::Unchanged);
    };
    for index in 0..op.successors(rewriter).len() {
        let ir = &**rewriter;
        let mut successors = op.successors(rewriter).to_vec();
        let block = successors[index];
        let mut seen = std::collections::HashSet::new();
        let mut chain =
            std::iter::successors(Some(block), |&block| forwarding_branch(ir, block).map(|next| next.dest(ir)));
        let Some(next) = forwarding_branch(ir, block).filter(|_| chain.all(|block| seen.insert(block))) else {
            continue;
        };
        let given = operands_for(ir, op, index);
        let passed_on =
            |&value: &Value| if is_argument_of(ir, value, block) { given[value.position(ir)] } else { value };
        let operands: Vec<Value> = next.dest_operands(ir).iter().map(passed_on).collect();
        successors[index] = next.dest(ir);
        (branch.set_operands)(rewriter, op, index, &operands)?;
        rewriter.set_successors(op, &successors);
    }
    Ok((rewriter.revision() != revision).into())
}

fn take_known_branch(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let constants: Vec<Option<Attr>> =
        op.operands(rewriter).iter().map(|&operand| constant_value(rewriter, operand)).collect();
    match op.interface::<Branch>(rewriter).and_then(|branch| (branch.choose)(rewriter, op, &constants)) {
        Some(index) => take_successor(rewriter, op, index),
        None => Ok(Outcome::Unchanged),
    }
}

/// Both ways lead to one block, so only its arguments depend on the condition.
fn select_operands(rewriter: &mut Rewriter<'_>, op: CondBranchOp) -> Result<Outcome> {
    let target = op.true_dest(rewriter);
    let condition = op.condition(rewriter);
    let on_true = op.true_dest_operands(rewriter).to_vec();
    let on_false = op.false_dest_operands(rewriter).to_vec();
    if target != op.false_dest(rewriter) || on_true != on_false && target.branch_count(rewriter) > 2 {
        return Ok(Outcome::Unchanged);
    }
    let mut builder = rewriter.before(op);
    let select = |(first, second)| {
        if first == second { Ok(first) } else { arith::select(&mut builder, condition, first, second) }
    };
    let operands = on_true.into_iter().zip(on_false).map(select).collect::<Result<Vec<Value>>>()?;
    replace_by_branch(rewriter, *op, &operands, target)
}

fn repeat_predecessors_choice(rewriter: &mut Rewriter<'_>, op: CondBranchOp) -> Result<Outcome> {
    let ir = &**rewriter;
    let block = op.parent_block(ir).filter(|block| block.branch_count(ir) == 1);
    let way_here = |earlier: Use| {
        let branches_on_it = earlier.index == 0 && earlier.op.is::<CondBranchOp>(ir);
        earlier.op.successors(ir).iter().position(|&target| branches_on_it && Some(target) == block)
    };
    let taken = op.condition(ir).uses(ir).find_map(way_here);
    match taken {
        Some(index) => take_successor(rewriter, *op, index),
        None => Ok(Outcome::Unchanged),
    }
}

/// In a block that only one way of the branch leads to, the condition is known.
fn propagate_truth(rewriter: &mut Rewriter<'_>, op: CondBranchOp) -> Result<Outcome> {
    let condition = op.condition(rewriter);
    let revision = rewriter.revision();
    for (target, truth) in [(op.true_dest(rewriter), true), (op.false_dest(rewriter), false)] {
        let is_there = |ir: &Ir, user: Op| user.parent_block(ir) == Some(target);
        if target.branch_count(rewriter) == 1 && condition.users(rewriter).any(|user| is_there(rewriter, user)) {
            let known = crate::scf::boolean(&mut rewriter.before(op), truth)?;
            rewriter.replace_uses_if(condition, known, |ir, used| is_there(ir, used.op));
        }
    }
    Ok((rewriter.revision() != revision).into())
}

fn drop_default_cases(rewriter: &mut Rewriter<'_>, op: SwitchOp) -> Result<Outcome> {
    let flag = op.flag(rewriter);
    let default = op.default_destination(rewriter);
    let operands = op.default_operands(rewriter).to_vec();
    let mut cases = op.cases(rewriter);
    cases.retain(|case| case.destination != default || case.operands != operands);
    if cases.len() == op.case_destinations(rewriter).len() {
        return Ok(Outcome::Unchanged);
    }
    super::switch(&mut rewriter.before(op), flag, default, &operands, &cases)?;
    rewriter.erase(op).map(|()| Outcome::Changed)
}

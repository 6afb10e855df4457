//! The rules of control flow and tuples.

use smalti_ir::{Context, Ir, Op, Result, Type, Types, bail, ensure};

use super::{GetTupleElementOp, WhileOp};
use crate::body::Body;
use crate::compat::{all_compatible, least_specific};
use crate::tensor::{Tensor, one_type, types_of};

fn list(cx: &Context, types: &[Type]) -> String {
    let names: Vec<String> = types.iter().map(|&ty| ty.display(cx).to_string()).collect();
    format!("({})", names.join(", "))
}

pub(super) fn branch_types(ir: &Ir, op: Op) -> Result<Types> {
    let cx = ir.context();
    let selector = Tensor::of(ir, op.operands(ir)[0]);
    ensure!(selector.rank() == 0, "its operand must have rank 0, but is {selector}");
    let mut branches = op.regions(ir).iter().map(|&region| {
        let branch = Body::of(ir, "a branch", region)?;
        branch.require_arguments(0).map(|()| branch.returned)
    });
    let Some(first) = branches.next().transpose()? else { bail!("needs at least one branch") };
    let mut results = first.clone();
    for returned in branches {
        let returned = returned?;
        ensure!(
            all_compatible(cx, &first, &returned),
            "one branch returns {}, but another {}",
            list(cx, &first),
            list(cx, &returned)
        );
        for (result, ty) in results.iter_mut().zip(returned) {
            *result = least_specific(cx, *result, ty)?;
        }
    }
    Ok(results)
}

pub(super) fn operand_types(ir: &Ir, op: Op) -> Result<Types> {
    Ok(types_of(ir, op.operands(ir)))
}

pub(super) fn verify_while(ir: &Ir, op: WhileOp) -> Result<()> {
    let cx = ir.context();
    let carried = types_of(ir, op.operand(ir));
    let cond = Body::of(ir, "cond", op.cond(ir))?;
    let body = Body::of(ir, "the body", op.body(ir))?;
    for (what, types) in
        [("cond takes", &cond.arguments), ("the body takes", &body.arguments), ("the body returns", &body.returned)]
    {
        ensure!(
            all_compatible(cx, &carried, types),
            "the loop carries {}, but {what} {}",
            list(cx, &carried),
            list(cx, types)
        );
    }
    cond.require_predicate()
}

pub(super) fn tuple_type(ir: &Ir, op: Op) -> Result<Types> {
    one_type(ir.tuple(&types_of(ir, op.operands(ir))))
}

pub(super) fn member_type(ir: &Ir, op: GetTupleElementOp) -> Result<Types> {
    let members = op.operand(ir).ty(ir).as_tuple(ir).unwrap_or_default();
    let index = op.index(ir);
    match members.get(index as usize) {
        Some(&member) => one_type(member),
        None => bail!("index {index} is out of range for a tuple of {}", members.len()),
    }
}

//! The interfaces and checks of the simple branches.

use smalti_ir::def::Group;
use smalti_ir::effects::{Effect, EffectKind, Effects};
use smalti_ir::interfaces::Branch;
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, ensure};

pub static WRITES: Effects = Effects(|_, _, effects| effects.push(Effect { kind: EffectKind::Write, on: None }));

pub static BRANCH: Branch = Branch {
    operands: |ir, op, _| 0..op.operands(ir).len(),
    set_operands: |ir, op, _, values| ir.set_group(op, 0, values),
    choose: |_, _, _| Some(0),
};

pub static CONDITIONAL_BRANCH: Branch = Branch {
    operands: |ir, op, index| op.group_range(ir, Group::Operand(1 + index as u8)).unwrap_or(0..0),
    set_operands: |ir, op, index, values| ir.set_group(op, 1 + index as u8, values),
    choose: |_, _, constants| constants[0]?.as_bool().map(|holds| usize::from(!holds)),
};

pub fn is_two_weights(cx: &Context, weights: Attr) -> bool {
    matches!(weights.as_int_array(cx, Type::I32), Some([] | [_, _]))
}

pub fn verify_branch(ir: &Ir, op: Op) -> Result<()> {
    let Some(branch) = op.interface::<Branch>(ir) else { return Ok(()) };
    for (index, target) in op.successors(ir).iter().enumerate() {
        let given = &op.operands(ir)[(branch.operands)(ir, op, index)];
        crate::check::types_match(
            ir,
            (&format!("its operands for successor #{index}"), given),
            ("that block's arguments", target.arguments(ir)),
        )?;
    }
    let weights = op.attr(ir, "branch_weights").and_then(|weights| weights.as_int_array(ir, Type::I32));
    ensure!(weights != Some(&[0, 0]), "its weights cannot both be zero");
    Ok(())
}

//! Which ops have effects, and which may run where the program would not have run them.
//!
//! An op whose dynamic sizes turn out not to fit has undefined behaviour, so it may run early only if they must fit.

use smalti_ir::effects::{Effect, EffectKind, Effects, Speculation};
use smalti_ir::{DYNAMIC, Ir, Op, Traits};

use super::{CustomCallOp, OpKind};
use crate::tensor::Tensor;

fn has_static_operands(ir: &Ir, op: Op) -> bool {
    op.operand_types(ir).all(|ty| ty.has_static_shape(ir))
}

pub(super) static IF_STATIC: Speculation = Speculation(has_static_operands);

/// For ops whose result has a dimension for each of the first operand's.
pub(super) static IF_NO_SIZE_ASSUMED: Speculation = Speculation(|ir, op| {
    op.operands(ir).iter().zip(op.results(ir)).take(1).all(|(&operand, &result)| {
        let mut sizes = Tensor::of(ir, operand).shape.iter().zip(Tensor::of(ir, result).shape);
        sizes.all(|(&given, &claimed)| given != DYNAMIC || claimed == DYNAMIC)
    })
});

/// For ops whose last operands hold sizes.
pub(super) static IF_SIZES_CONSTANT: Speculation = Speculation(|ir, op| {
    let count = if matches!(OpKind::of(ir, op), Some(OpKind::DynamicPad | OpKind::RealDynamicSlice)) { 3 } else { 1 };
    let mut sizes = op.operands(ir).iter().rev().take(count);
    has_static_operands(ir, op)
        && sizes.all(|size| size.defining_op(ir).is_some_and(|source| source.has(ir, Traits::CONSTANT_LIKE)))
});

pub(super) static CUSTOM_CALL: Effects = Effects(|ir, op, effects| {
    if op.cast::<CustomCallOp>(ir).is_some_and(|call| call.has_side_effect(ir)) {
        let kinds = [EffectKind::Read, EffectKind::Write, EffectKind::Allocate, EffectKind::Free];
        effects.extend(kinds.map(|kind| Effect { kind, on: None }));
    }
});

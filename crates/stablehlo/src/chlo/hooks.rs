//! The rules of constants and `top_k`.

use smalti_ir::{DYNAMIC, Ir, Result, Type, Types, bail, ensure};

use super::{ConstantLikeOp, ConstantOp, TopKOp};
use crate::constants::elements_type;
use crate::dim::Dim;
use crate::tensor::{Inferred, Tensor, one_type};

pub(super) fn constant_type(ir: &Ir, op: ConstantOp) -> Result<Types> {
    elements_type(ir, op.value(ir)).and_then(one_type)
}

pub(super) fn constant_like_type(ir: &Ir, op: ConstantLikeOp) -> Result<Types> {
    let Some(element) = op.value(ir).ty(ir) else { bail!("value must have a type") };
    Inferred::new(ir, *op).like(op.operand(ir).ty(ir), element).finish()
}

pub(super) fn top_k_types(ir: &Ir, op: TopKOp) -> Result<Types> {
    let cx = ir.context();
    let ty = op.operand(ir).ty(ir);
    let k = op.k(ir);
    let Some(operand) = Tensor::cast(cx, ty) else {
        return Ok(Types::from_slice(&[ty, cx.unranked_tensor(Type::I32)]));
    };
    let mut dims = operand.dims();
    let Some(last) = dims.last_mut() else { bail!("needs an operand of rank 1 or more") };
    ensure!(k >= 0 && (last.size() == DYNAMIC || k <= last.size()), "cannot take {k} elements from {operand}");
    *last = Dim::Static(k);
    Inferred::new(ir, *op).tensor(&dims, operand.element).tensor(&dims, Type::I32).finish()
}

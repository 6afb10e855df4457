//! The rules of the elementwise ops whose operands and result do not simply share a type.

use smalti_ir::{Ir, Op, Result, Type, Types, bail, ensure};

use super::{AddOp, ClampOp, CompareOp, ComplexOp, SelectOp, UniformDequantizeOp, UniformQuantizeOp};
use crate::compat::{most_specific, require_compatible_elements, require_equal_elements};
use crate::quant::UniformType;
use crate::quantized::expressed;
use crate::tensor::{Inferred, Tensor, one_type};

pub(super) fn real_type(ir: &Ir, op: Op) -> Result<Types> {
    let operand = Tensor::of(ir, op.operands(ir)[0]);
    let part = operand.element.as_complex(ir).unwrap_or(operand.element);
    Inferred::new(ir, op).like(operand.ty, part).finish()
}

pub(super) fn complex_type(ir: &Ir, op: ComplexOp) -> Result<Types> {
    let lhs = Tensor::of(ir, op.lhs(ir));
    Inferred::new(ir, *op).like(lhs.ty, ir.complex(lhs.element)).finish()
}

pub(super) fn compare_type(ir: &Ir, op: CompareOp) -> Result<Types> {
    require_compatible_elements(ir, op.lhs(ir), op.rhs(ir))?;
    Inferred::new(ir, *op).like(op.lhs(ir).ty(ir), Type::I1).finish()
}

pub(super) fn dequantized_type(ir: &Ir, op: UniformDequantizeOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    Inferred::new(ir, *op).like(operand.ty, expressed(ir, operand.element)).finish()
}

pub(super) fn verify_quantize(ir: &Ir, op: UniformQuantizeOp) -> Result<()> {
    let cx = ir.context();
    let [from, to] = [op.operand(ir), op.result(ir)].map(|value| expressed(cx, value.ty(ir).element(cx)));
    ensure!(from == to, "the result must express {}, not {}", from.display(cx), to.display(cx));
    Ok(())
}

pub(super) fn verify_add(ir: &Ir, op: AddOp) -> Result<()> {
    let cx = ir.context();
    let values = [op.lhs(ir), op.rhs(ir), op.result(ir)];
    let types = values.map(|value| value.ty(ir));
    if types[0] == types[1] && types[0] == types[2] {
        return Ok(());
    }
    let [lhs, rhs, result] = match types.map(|ty| UniformType::cast(cx, ty.element(cx))) {
        [None, None, None] => return require_equal_elements(ir, values[0], values[1]),
        [Some(lhs), Some(rhs), Some(result)] => [lhs, rhs, result],
        _ => bail!("its operands and result must all be quantized, or none of them"),
    };
    for operand in [lhs, rhs] {
        ensure!(
            operand.storage(cx) == result.storage(cx) && operand.expressed(cx) == result.expressed(cx),
            "its operands and result must have one storage type and express one type"
        );
        ensure!(
            operand.axis(cx).is_none() || operand.axis(cx) == result.axis(cx),
            "the result must be quantized along the same axis as its operands"
        );
    }
    Ok(())
}

fn require_scalar_or_like(what: &str, given: Tensor<'_>, model: Tensor<'_>) -> Result<()> {
    ensure!(
        given.rank() == 0 || given.agrees_with(model),
        "{what} must be a scalar or have the shape of {model}, but is {given}"
    );
    Ok(())
}

pub(super) fn clamp_type(ir: &Ir, op: ClampOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    require_scalar_or_like("min", Tensor::of(ir, op.min(ir)), operand)?;
    require_scalar_or_like("max", Tensor::of(ir, op.max(ir)), operand)?;
    one_type(operand.ty)
}

pub(super) fn select_type(ir: &Ir, op: SelectOp) -> Result<Types> {
    let on_true = Tensor::of(ir, op.on_true(ir));
    require_equal_elements(ir, op.on_true(ir), op.on_false(ir))?;
    require_scalar_or_like("pred", Tensor::of(ir, op.pred(ir)), on_true)?;
    one_type(most_specific(ir, on_true.ty, op.on_false(ir).ty(ir))?)
}

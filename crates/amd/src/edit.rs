//! Small changes to Triton's IR that several passes make.

use smalti_ir::{Attr, Builder, Ir, Op, Place, Result, Type, Value};
use smalti_std::arith;
use smalti_triton::{tt, ttg};

use crate::tensors::{element, is_tensor, result, with_layout};

/// A builder for a pass: it checks nothing, and gives its ops the location of `like`.
pub fn builder(ir: &mut Ir, place: Place, like: impl Into<Op>) -> Builder<'_> {
    let loc = like.into().loc(ir);
    Builder::at(ir, place).with_loc(loc).unchecked()
}

pub fn before(ir: &mut Ir, op: impl Into<Op>) -> Builder<'_> {
    let op = op.into();
    builder(ir, Place::Before(op), op)
}

pub fn after(ir: &mut Ir, op: impl Into<Op>) -> Builder<'_> {
    let op = op.into();
    builder(ir, Place::After(op), op)
}

/// `scalar` in the shape and layout of `like`.
pub fn splat_like(b: &mut Builder<'_>, scalar: Value, like: Type) -> Result<Value> {
    let ty = like.with_element(b, scalar.ty(b));
    if like.is_tensor(b) { tt::splat(b, ty, scalar) } else { Ok(scalar) }
}

/// `value` as integers of the type `wanted`, with their sign kept.
pub fn resize(b: &mut Builder<'_>, value: Value, wanted: Type) -> Result<Value> {
    let ty = value.ty(b).with_element(b, wanted);
    let from = element(b, value);
    match from.bit_width(b).cmp(&wanted.bit_width(b)) {
        std::cmp::Ordering::Less => arith::extsi(b, ty, value),
        std::cmp::Ordering::Equal => Ok(value),
        std::cmp::Ordering::Greater => arith::trunci(b, ty, value),
    }
}

/// `value` in the layout `wanted`.
pub fn convert(b: &mut Builder<'_>, value: Value, wanted: Attr) -> Result<Value> {
    let ty = with_layout(b, value.ty(b), wanted);
    if ty == value.ty(b) { Ok(value) } else { ttg::convert_layout(b, ty, value) }
}

/// Gives `value` another layout. Its users still see the old one.
pub fn change_layout(ir: &mut Ir, op: Op, value: Value, wanted: Attr) -> Result<()> {
    let old = value.ty(ir);
    let new = with_layout(ir, old, wanted);
    if old != new {
        ir.set_type(value, new);
        let back = ttg::ConvertLayoutOp::builder(&mut after(ir, op), value).result_types(&[old]).build()?;
        ir.replace_all_uses_except(value, result(ir, back), back);
    }
    Ok(())
}

/// Makes `op` work in the layout `wanted`, with conversions around it.
pub fn work_in(ir: &mut Ir, op: Op, wanted: Attr) -> Result<()> {
    for (index, value) in op.operands(ir).to_vec().into_iter().enumerate() {
        if is_tensor(ir, value) {
            let converted = convert(&mut before(ir, op), value, wanted)?;
            ir.set_operand(op, index, converted);
        }
    }
    let results: Vec<Value> = op.results(ir).iter().copied().filter(|&value| is_tensor(ir, value)).collect();
    for value in results {
        change_layout(ir, op, value, wanted)?;
    }
    Ok(())
}

/// A copy of `op` at `place` that takes `operands`.
pub fn copy_with(ir: &mut Ir, op: Op, operands: &[Value], place: Place) -> Result<Op> {
    let copy = ir.clone_op(op);
    ir.insert(copy, place)?;
    ir.set_operands(copy, operands);
    Ok(copy)
}

/// Gives the result of `op` another type, and a constant's value too.
pub fn retype(ir: &mut Ir, op: Op, value: Value, ty: Type) -> Result<()> {
    ir.set_type(value, ty);
    if let Some(dense) = op.cast::<arith::ConstantOp>(ir).and_then(|constant| constant.value(ir).as_dense(ir)) {
        let retyped = ir.dense_from_bytes(ty, dense.bytes())?;
        ir.set_attr(op, "value", retyped);
    }
    Ok(())
}

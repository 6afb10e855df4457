//! When two types may describe one value: a dynamic size agrees with any size within its bound.

use smalti_ir::{Context, Ir, Op, Result, Type, Types, Value, bail, ensure};

use crate::dim::Dim;
use crate::quantized;
use crate::tensor::{Inferred, Tensor, one_type, tensor_type};

/// Whether two element types are equal, up to the scales and zero points of quantized ones.
pub(crate) fn elements_compatible(cx: &Context, a: Type, b: Type) -> bool {
    a == b || quantized::differ_only_in_scale(cx, a, b)
}

pub(crate) fn compatible(cx: &Context, a: Type, b: Type) -> bool {
    if a == b {
        return true;
    }
    let shapes_fit = match (Tensor::cast(cx, a), Tensor::cast(cx, b)) {
        (Some(a), Some(b)) => a.rank() == b.rank() && (0..a.rank()).all(|axis| a.dim(axis).meet(b.dim(axis)).is_some()),
        _ => a.has_compatible_shape(cx, b),
    };
    shapes_fit && elements_compatible(cx, a.element(cx), b.element(cx))
}

pub(crate) fn all_compatible(cx: &Context, a: &[Type], b: &[Type]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| compatible(cx, a, b))
}

pub(crate) fn all_compatible_shapes(cx: &Context, a: &[Type], b: &[Type]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || a.has_compatible_shape(cx, b))
}

pub(crate) fn all_equal(_: &Context, a: &[Type], b: &[Type]) -> bool {
    a == b
}

/// Combines two types dimension by dimension. As in XLA, only the first decides whether the outcome has bounds.
fn combine(cx: &Context, a: Tensor<'_>, b: Tensor<'_>, rule: fn(Dim, Dim) -> Option<Dim>) -> Result<Type> {
    ensure!(a.rank() == b.rank(), "{a} and {b} differ in rank");
    let mut dims = a.dims();
    for (axis, dim) in dims.iter_mut().enumerate() {
        let Some(combined) = rule(*dim, b.dim(axis)) else { bail!("{a} and {b} disagree in dimension {axis}") };
        *dim = if a.has_bounds() { combined } else { Dim::unbounded(combined.size()) };
    }
    Ok(tensor_type(cx, &dims, a.element))
}

/// The type that says all that either says.
pub(crate) fn most_specific(cx: &Context, a: Type, b: Type) -> Result<Type> {
    if a == b {
        return Ok(a);
    }
    match (Tensor::cast(cx, a), Tensor::cast(cx, b)) {
        (Some(a), Some(b)) => combine(cx, a, b, Dim::meet),
        (None, Some(_)) => Ok(b),
        (_, None) => Ok(a),
    }
}

/// The type that says only what both say.
pub(crate) fn least_specific(cx: &Context, a: Type, b: Type) -> Result<Type> {
    if a == b {
        return Ok(a);
    }
    match (Tensor::cast(cx, a), Tensor::cast(cx, b)) {
        (Some(a), Some(b)) => combine(cx, a, b, Dim::join),
        (Some(_), None) => Ok(b),
        (None, _) => Ok(a),
    }
}

fn first_operand(ir: &Ir, op: Op) -> Result<(Type, &[Value])> {
    let Some((first, rest)) = op.operands(ir).split_first() else { bail!("needs an operand") };
    Ok((first.ty(ir), rest))
}

/// The most specific of the operands' types, with the element type of the first.
pub(crate) fn infer_merged_type(ir: &Ir, op: Op) -> Result<Types> {
    let (first, rest) = first_operand(ir, op)?;
    one_type(rest.iter().try_fold(first, |merged, operand| most_specific(ir, merged, operand.ty(ir)))?)
}

/// The most specific of the operands' types, which must be compatible.
pub(crate) fn infer_same_type(ir: &Ir, op: Op) -> Result<Types> {
    let cx = ir.context();
    let (first, rest) = first_operand(ir, op)?;
    for other in rest.iter().map(|operand| operand.ty(ir)) {
        ensure!(
            compatible(cx, first, other),
            "its operands must have compatible types, but are {} and {}",
            first.display(cx),
            other.display(cx)
        );
    }
    infer_merged_type(ir, op)
}

/// Booleans in the shape of the first operand.
pub(crate) fn infer_predicate(ir: &Ir, op: Op) -> Result<Types> {
    Inferred::new(ir, op).like(first_operand(ir, op)?.0, Type::I1).finish()
}

pub(crate) fn require_compatible_elements(ir: &Ir, a: Value, b: Value) -> Result<()> {
    let cx = ir.context();
    let a = a.ty(ir).element(cx);
    let b = b.ty(ir).element(cx);
    ensure!(elements_compatible(cx, a, b), "element types {} and {} are not compatible", a.display(cx), b.display(cx));
    Ok(())
}

pub(crate) fn require_equal_elements(ir: &Ir, a: Value, b: Value) -> Result<()> {
    let cx = ir.context();
    let a = a.ty(ir).element(cx);
    let b = b.ty(ir).element(cx);
    ensure!(a == b, "element types {} and {} must be the same", a.display(cx), b.display(cx));
    Ok(())
}

/// Checks that all operands and results have compatible element types.
pub(crate) fn verify_elements(ir: &Ir, op: Op) -> Result<()> {
    let Some((&first, rest)) = op.operands(ir).split_first() else { return Ok(()) };
    rest.iter().chain(op.results(ir)).try_for_each(|&other| require_compatible_elements(ir, first, other))
}

/// Checks that the first result has exactly the element type of the first operand.
pub(crate) fn verify_element_kept(ir: &Ir, op: Op) -> Result<()> {
    let mut pairs = op.operands(ir).iter().zip(op.results(ir));
    pairs.next().map_or(Ok(()), |(&operand, &result)| require_equal_elements(ir, operand, result))
}

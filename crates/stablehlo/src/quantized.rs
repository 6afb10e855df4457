//! What StableHLO asks of quantized element types.

use smalti_ir::{Context, Result, Signedness, Type, bail, ensure};

use crate::dim::sizes_agree;
use crate::quant::UniformType;
use crate::tensor::Tensor;

/// `ty`, if it is quantized to integers that StableHLO can store, with zero points among them.
fn supported(cx: &Context, ty: Type) -> Option<UniformType> {
    let uniform = UniformType::cast(cx, ty)?;
    let (width, signedness) = uniform.storage(cx).as_integer(cx)?;
    let range = uniform.storage_min(cx)..=uniform.storage_max(cx);
    let holds = matches!(width, 2 | 4 | 8 | 16 | 32)
        && signedness != Signedness::Signed
        && uniform.zero_points(cx).iter().all(|zero_point| range.contains(zero_point));
    holds.then_some(uniform)
}

pub(crate) fn is_per_tensor(cx: &Context, ty: Type) -> bool {
    supported(cx, ty).is_some_and(|uniform| uniform.is_per_tensor(cx))
}

pub(crate) fn is_per_axis(cx: &Context, ty: Type) -> bool {
    supported(cx, ty).is_some_and(|uniform| uniform.axis(cx).is_some())
}

/// `element` and its axis, if it is quantized per axis.
pub(crate) fn per_axis(cx: &Context, element: Type) -> Option<(UniformType, usize)> {
    let uniform = UniformType::cast(cx, element)?;
    Some((uniform, uniform.axis(cx)?))
}

/// Whether a tensor has the axis along which its elements are quantized, with one index for each scale.
pub(crate) fn axis_fits(cx: &Context, ty: Type) -> bool {
    let Some(tensor) = Tensor::cast(cx, ty) else { return true };
    per_axis(cx, tensor.element).is_none_or(|(uniform, axis)| {
        tensor.shape.get(axis).is_some_and(|&size| sizes_agree(size, uniform.zero_points(cx).len() as i64))
    })
}

pub(crate) fn is_quantized(cx: &Context, element: Type) -> bool {
    UniformType::cast(cx, element).is_some()
}

/// The float type that a quantized type stands for; any other type stands for itself.
pub(crate) fn expressed(cx: &Context, element: Type) -> Type {
    UniformType::cast(cx, element).map_or(element, |uniform| uniform.expressed(cx))
}

/// The type in which a quantized type is stored; any other type is stored as itself.
pub(crate) fn storage(cx: &Context, element: Type) -> Type {
    UniformType::cast(cx, element).map_or(element, |uniform| uniform.storage(cx))
}

/// The bits that one element takes.
pub(crate) fn stored_width(cx: &Context, element: Type) -> u32 {
    storage(cx, element).bit_width(cx).unwrap_or(0)
}

pub(crate) fn differ_only_in_scale(cx: &Context, a: Type, b: Type) -> bool {
    let outline = |ty| {
        let uniform = UniformType::cast(cx, ty)?;
        let range = (uniform.storage_min(cx), uniform.storage_max(cx));
        Some((uniform.storage(cx), range, uniform.expressed(cx), uniform.axis(cx).is_some()))
    };
    outline(a).is_some_and(|a| Some(a) == outline(b))
}

/// The scale and zero point of each index.
pub(crate) fn parameters(cx: &Context, uniform: UniformType) -> impl Iterator<Item = (f64, i64)> {
    uniform.scales(cx).iter().zip(uniform.zero_points(cx).iter().copied())
}

/// For ops that only move elements: if both sides are quantized in one way, their scales and zero points are equal.
pub(crate) fn require_same_scales(cx: &Context, operand: Type, result: Type) -> Result<()> {
    let (Some(a), Some(b)) = (UniformType::cast(cx, operand), UniformType::cast(cx, result)) else { return Ok(()) };
    let same = match (a.axis(cx), b.axis(cx)) {
        (None, None) => operand == result,
        (Some(_), Some(_)) => parameters(cx, a).zip(parameters(cx, b)).all(|(a, b)| a == b),
        _ => true,
    };
    ensure!(same, "the operand and the result must have the same scales and zero points");
    Ok(())
}

/// Checks the element types of a product or convolution: nothing is quantized, or only `rhs`, or everything.
pub(crate) fn verify_product(cx: &Context, lhs: Type, rhs: Type, result: Type) -> Result<()> {
    match [lhs, rhs, result].map(|element| UniformType::cast(cx, element)) {
        [None, None, None] => {}
        [None, Some(weights), None] => {
            let float = weights.expressed(cx);
            ensure!(lhs == float && result == float, "lhs and the result must have the type that rhs expresses");
        }
        [Some(lhs), Some(rhs), Some(result)] => {
            ensure!(lhs.storage(cx) == rhs.storage(cx), "lhs and rhs must have one storage type");
            ensure!(
                lhs.expressed(cx) == rhs.expressed(cx) && lhs.expressed(cx) == result.expressed(cx),
                "lhs, rhs and the result must express one type"
            );
            ensure!(
                !rhs.is_per_tensor(cx) || result.is_per_tensor(cx),
                "the result may be quantized per axis only if rhs is"
            );
        }
        _ => bail!("either rhs alone is quantized, or lhs, rhs and the result all are"),
    }
    Ok(())
}

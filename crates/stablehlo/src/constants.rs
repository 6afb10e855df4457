//! Operands whose values are known, and the integers in dense attributes.

use smalti_ir::{Attr, Context, Ir, Result, Shape, Traits, Type, Value, bail, ensure, error};

use crate::dim::{Dim, one_per_dimension};
use crate::tensor::Tensor;

/// A list of sizes is as long as some tensor's rank. A type alone can claim any length, and none is believed past this.
const MAX_RANK: usize = 1 << 16;

/// The elements of a dense attribute of integers or indices. A splat may have more than could ever be visited.
pub(crate) fn dense_ints(cx: &Context, attr: Attr) -> Option<impl Iterator<Item = i64>> {
    attr.as_dense(cx)?.ints()
}

/// The elements of `value`, if a constant of any dialect defines it.
pub(crate) fn constant_ints(ir: &Ir, value: Value) -> Option<impl Iterator<Item = i64>> {
    let op = value.defining_op(ir).filter(|op| op.has(ir, Traits::CONSTANT_LIKE))?;
    // The constant itself may not have been verified yet.
    let elements = op.attr(ir, "value").filter(|elements| elements.ty(ir) == Some(value.ty(ir)))?;
    dense_ints(ir, elements)
}

pub(crate) fn elements_type(cx: &Context, elements: Attr) -> Result<Type> {
    elements.ty(cx).ok_or_else(|| error!("value must have a type"))
}

/// The length of a tensor of rank 1 that holds a size for each dimension of another.
pub(crate) fn shape_length(ir: &Ir, sizes: Value) -> Result<usize> {
    let sizes = Tensor::of(ir, sizes);
    match sizes.shape.first().and_then(|&length| usize::try_from(length).ok()) {
        Some(length) if length <= MAX_RANK => Ok(length),
        _ => bail!("{sizes} does not have an entry for each dimension of a tensor"),
    }
}

/// If `sizes` is a constant, checks that `result` can have that shape, and returns it.
pub(crate) fn require_shape(ir: &Ir, sizes: Value, result: Tensor<'_>) -> Result<Option<Shape>> {
    let Some(known) = constant_ints(ir, sizes) else { return Ok(None) };
    one_per_dimension("the shape operand", shape_length(ir, sizes)?, result.rank())?;
    let shape: Shape = known.collect();
    ensure!(
        shape.iter().enumerate().all(|(axis, &size)| size >= 0 && result.dim(axis).meet(Dim::Static(size)).is_some()),
        "the result {result} cannot have the shape {shape:?}"
    );
    Ok(Some(shape))
}

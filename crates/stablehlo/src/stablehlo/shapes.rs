//! The rules of the ops that rearrange, repeat or reinterpret elements.

use smalti_ir::{Context, DYNAMIC, Ir, Result, Type, Types, Value, bail, ensure};

use super::{
    BitcastConvertOp, BroadcastInDimOp, BroadcastOp, ConcatenateOp, DynamicBroadcastInDimOp, DynamicReshapeOp,
    GetDimensionSizeOp, ReshapeOp, ReverseOp, SetDimensionSizeOp, TransposeOp,
};
use crate::compat::require_compatible_elements;
use crate::constants::{constant_ints, require_shape, shape_length};
use crate::dim::{Dim, Dims, Roles, axis, one_per_dimension, shapes_agree, sizes_agree, volume};
use crate::quantized::{self, is_quantized, per_axis, require_same_scales, stored_width};
use crate::tensor::{Tensor, one_tensor, one_type};

pub(super) fn verify_reshape(ir: &Ir, op: ReshapeOp) -> Result<()> {
    let operand = Tensor::of(ir, op.operand(ir));
    let result = Tensor::of(ir, op.result(ir));
    if !operand.is_static() || !result.is_static() {
        return Ok(());
    }
    require_volume(operand, result.shape)?;
    verify_reshaped_scales(ir, operand, result)
}

pub(super) fn verify_dynamic_reshape(ir: &Ir, op: DynamicReshapeOp) -> Result<()> {
    let operand = Tensor::of(ir, op.operand(ir));
    let result = Tensor::of(ir, op.result(ir));
    require_compatible_plain_elements(ir, op.operand(ir), op.result(ir))?;
    one_per_dimension("output_shape", shape_length(ir, op.output_shape(ir))?, result.rank())?;
    let known = require_shape(ir, op.output_shape(ir), result)?;
    require_volume(operand, known.as_deref().unwrap_or(result.shape))?;
    verify_reshaped_scales(ir, operand, result)
}

/// The dynamic ops leave quantized element types to their own rules.
fn require_compatible_plain_elements(ir: &Ir, operand: Value, result: Value) -> Result<()> {
    let any_quantized = [operand, result].iter().any(|value| is_quantized(ir, value.ty(ir).element(ir)));
    if any_quantized { Ok(()) } else { require_compatible_elements(ir, operand, result) }
}

fn require_volume(operand: Tensor<'_>, shape: &[i64]) -> Result<()> {
    if let (Some(before), Some(after)) = (volume(operand.shape), volume(shape)) {
        let fits = |shape: &[i64]| {
            shape.contains(&0) || shape.iter().try_fold(1i64, |all, &size| all.checked_mul(size)).is_some()
        };
        ensure!(fits(operand.shape) && fits(shape), "a size overflows 64 bits");
        ensure!(before == after, "{operand} has {before} elements, but the shape {shape:?} has {after}");
    }
    Ok(())
}

/// Each element must keep its scale.
fn verify_reshaped_scales(cx: &Context, operand: Tensor<'_>, result: Tensor<'_>) -> Result<()> {
    require_same_scales(cx, operand.element, result.element)?;
    let (Some((_, from)), Some((_, to))) = (per_axis(cx, operand.element), per_axis(cx, result.element)) else {
        return Ok(());
    };
    ensure!(sizes_agree(operand.shape[from], result.shape[to]), "the quantized dimension must keep its size");
    ensure!(
        !operand.is_static() || !result.is_static() || volume(&operand.shape[..from]) == volume(&result.shape[..to]),
        "the dimensions before the quantized one must keep their number of elements"
    );
    Ok(())
}

pub(super) fn broadcast_type(ir: &Ir, op: BroadcastOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let sizes = op.broadcast_sizes(ir);
    ensure!(sizes.iter().all(|&size| size >= 0), "broadcast_sizes cannot be negative, but is {sizes:?}");
    let dims: Dims = sizes.iter().chain(operand.shape).map(|&size| Dim::unbounded(size)).collect();
    one_tensor(ir, *op, &dims, operand.element)
}

/// Checks that each dimension of `operand` has size 1, or `fits` the size of its place in `shape`.
fn verify_placement(operand: Tensor<'_>, places: &[i64], shape: &[i64], fits: fn(i64, i64) -> bool) -> Result<()> {
    one_per_dimension("broadcast_dimensions", places.len(), operand.rank())?;
    Roles::new(shape.len()).assign("broadcast_dimensions", places)?;
    for (axis, (&size, &place)) in operand.shape.iter().zip(places).enumerate() {
        let target = shape[place as usize];
        ensure!(
            size == 1 || size == DYNAMIC || fits(size, target),
            "dimension {axis} of {operand} cannot be broadcast to size {}",
            Dim::unbounded(target)
        );
    }
    Ok(())
}

fn verify_broadcast_scales(cx: &Context, operand: Tensor<'_>, places: &[i64], result: Tensor<'_>) -> Result<()> {
    let Some((after, to)) = per_axis(cx, result.element) else { return Ok(()) };
    let Some((before, from)) = per_axis(cx, operand.element) else {
        bail!("the result may be quantized per axis only if the operand is");
    };
    ensure!(places[from] as usize == to, "the result must be quantized along dimension {}", places[from]);
    let only = quantized::parameters(cx, before).next();
    ensure!(
        operand.shape[from] != 1 || quantized::parameters(cx, after).all(|each| Some(each) == only),
        "the result must repeat the scale and zero point of the operand"
    );
    Ok(())
}

pub(super) fn verify_broadcast_in_dim(ir: &Ir, op: BroadcastInDimOp) -> Result<()> {
    let cx = ir.context();
    let places = op.broadcast_dimensions(ir);
    let operand = Tensor::of(ir, op.operand(ir));
    let result = Tensor::of(ir, op.result(ir));
    verify_placement(operand, places, result.shape, |size, target| size == target)?;
    if per_axis(cx, result.element).is_none() {
        return require_same_scales(cx, operand.element, result.element);
    }
    verify_broadcast_scales(cx, operand, places, result)
}

pub(super) fn verify_dynamic_broadcast_in_dim(ir: &Ir, op: DynamicBroadcastInDimOp) -> Result<()> {
    let places = op.broadcast_dimensions(ir);
    let operand = Tensor::of(ir, op.operand(ir));
    let result = Tensor::of(ir, op.result(ir));
    require_compatible_plain_elements(ir, op.operand(ir), op.result(ir))?;
    let known = require_shape(ir, op.output_dimensions(ir), result)?.filter(|_| operand.is_static());
    verify_placement(operand, places, known.as_deref().unwrap_or(result.shape), sizes_agree)?;
    Roles::new(operand.rank())
        .assign("known_expanding_dimensions", op.known_expanding_dimensions(ir).unwrap_or_default())?
        .assign("known_nonexpanding_dimensions", op.known_nonexpanding_dimensions(ir).unwrap_or_default())?;
    verify_broadcast_scales(ir, operand, places, result)
}

pub(super) fn transpose_type(ir: &Ir, op: TransposeOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let permutation = op.permutation(ir);
    one_per_dimension("permutation", permutation.len(), operand.rank())?;
    Roles::new(operand.rank()).assign("permutation", permutation)?;
    let dims: Dims = permutation.iter().map(|&source| operand.dim(source as usize)).collect();
    let moved = per_axis(ir, operand.element).and_then(|(uniform, from)| {
        uniform.along(ir, permutation.iter().position(|&source| source as usize == from)?).ok().map(Type::from)
    });
    one_tensor(ir, *op, &dims, moved.unwrap_or(operand.element))
}

pub(super) fn verify_transpose(ir: &Ir, op: TransposeOp) -> Result<()> {
    let cx = ir.context();
    let [operand, result] = [op.operand(ir), op.result(ir)].map(|value| value.ty(ir).element(cx));
    require_same_scales(cx, operand, result)?;
    if let (Some((_, from)), Some((_, to))) = (per_axis(cx, operand), per_axis(cx, result)) {
        ensure!(
            op.permutation(ir).get(to) == Some(&(from as i64)),
            "the quantized dimension {from} does not move to {to}"
        );
    }
    Ok(())
}

pub(super) fn reverse_type(ir: &Ir, op: ReverseOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    Roles::new(operand.rank()).assign("dimensions", op.dimensions(ir))?;
    one_type(operand.ty)
}

pub(super) fn concatenate_type(ir: &Ir, op: ConcatenateOp) -> Result<Types> {
    let Some((&first, rest)) = op.inputs(ir).split_first() else { bail!("needs at least one of its inputs") };
    let first = Tensor::of(ir, first);
    let joined = axis("dimension", op.dimension(ir), first.rank())?;
    let mut dims = first.dims();
    for &input in rest {
        let input = Tensor::of(ir, input);
        ensure!(input.rank() == first.rank(), "{first} and {input} differ in rank");
        for (axis, dim) in dims.iter_mut().enumerate() {
            let merged = if axis == joined { Some(dim.plus(input.dim(axis))?) } else { dim.meet(input.dim(axis)) };
            let Some(merged) = merged else { bail!("dimension {axis} of {input} must have size {dim}") };
            *dim = merged;
        }
    }
    one_tensor(ir, *op, &dims, first.element)
}

pub(super) fn verify_bitcast(ir: &Ir, op: BitcastConvertOp) -> Result<()> {
    let cx = ir.context();
    let mut sides = [op.operand(ir), op.result(ir)].map(|value| Tensor::of(ir, value));
    let [from, to] = sides;
    ensure!(
        from.element.as_complex(cx).is_some() == to.element.as_complex(cx).is_some(),
        "cannot convert between real and complex elements"
    );
    sides.sort_by_key(|side| stored_width(cx, side.element));
    let [narrow, wide] = sides;
    let [narrow_bits, wide_bits] = sides.map(|side| i64::from(stored_width(cx, side.element)));
    let outer = match narrow.shape {
        whole if narrow_bits == wide_bits => whole,
        [outer @ .., parts] if *parts == DYNAMIC || parts.checked_mul(narrow_bits) == Some(wide_bits) => outer,
        _ => bail!("the last dimension of {narrow} must make up one element of {wide}"),
    };
    ensure!(shapes_agree(outer, wide.shape), "the shapes of {from} and {to} do not match");
    Ok(())
}

pub(super) fn dimension_size_type(ir: &Ir, op: GetDimensionSizeOp) -> Result<Types> {
    axis("dimension", op.dimension(ir), Tensor::of(ir, op.operand(ir)).rank())?;
    one_tensor(ir, *op, &[], Type::I32)
}

pub(super) fn resized_type(ir: &Ir, op: SetDimensionSizeOp) -> Result<Types> {
    let operand = Tensor::of(ir, op.operand(ir));
    let size = Tensor::of(ir, op.size(ir));
    ensure!(size.rank() == 0, "size must have rank 0, but is {size}");
    let resized = axis("dimension", op.dimension(ir), operand.rank())?;
    let known = constant_ints(ir, op.size(ir)).and_then(|mut sizes| sizes.next());
    let mut dims = operand.dims();
    if let Some(limit) = dims[resized].limit() {
        dims[resized] = if known == Some(limit) { Dim::Static(limit) } else { Dim::AtMost(limit) };
    }
    one_tensor(ir, *op, &dims, operand.element)
}

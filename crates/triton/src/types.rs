//! Types that follow from other types, and checks on shapes that the three dialects share.

use smalti_ir::{Context, Ir, Result, Type, Value, ensure, error};

use crate::tt::PointerType;
use crate::ttg::MemDescType;

/// What a load through `ty` gives: the pointee, in the shape of `ty`.
pub fn pointees(cx: &Context, ty: Type) -> Result<Type> {
    let pointer = PointerType::cast(cx, ty.element(cx));
    let pointer = pointer.ok_or_else(|| error!("{} is no pointer or tensor of pointers", ty.brief(cx)))?;
    Ok(ty.with_element(cx, pointer.pointee(cx)))
}

pub fn bools(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.with_element(cx, Type::I1))
}

pub fn offsets(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.with_element(cx, Type::I32))
}

pub fn element(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.element(cx))
}

/// The shape of a tensor or of a buffer in shared memory. That of a scalar is empty.
pub fn shape(ir: &Ir, value: Value) -> &[i64] {
    let ty = value.ty(ir);
    MemDescType::cast(ir, ty).map_or_else(|| ty.shape(ir).unwrap_or_default(), |buffer| buffer.shape(ir))
}

/// The element type of a tensor or of a buffer in shared memory, or the type of a scalar.
pub fn element_of(ir: &Ir, value: Value) -> Type {
    let ty = value.ty(ir);
    MemDescType::cast(ir, ty).map_or_else(|| ty.element(ir), |buffer| buffer.element(ir))
}

pub fn count(shape: &[i64]) -> Result<i64> {
    let product = shape.iter().try_fold(1i64, |product, &size| product.checked_mul(size));
    product.ok_or_else(|| error!("the shape {shape:?} has too many elements"))
}

/// `axis` as an index into the dimensions of `value`.
pub fn axis_of(ir: &Ir, value: Value, axis: i64) -> Result<usize> {
    let rank = shape(ir, value).len();
    usize::try_from(axis)
        .ok()
        .filter(|&axis| axis < rank)
        .ok_or_else(|| error!("there is no axis {axis} in rank {rank}"))
}

pub fn check_shape(ir: &Ir, value: Value, wanted: &[i64], noun: &str) -> Result<()> {
    let actual = shape(ir, value);
    ensure!(actual == wanted, "{noun} must have the shape {wanted:?}, but has {actual:?}");
    Ok(())
}

pub fn check_same_elements(ir: &Ir, a: Value, b: Value) -> Result<()> {
    let a = element_of(ir, a);
    let b = element_of(ir, b);
    ensure!(a == b, "the element types {} and {} must be the same", a.brief(ir), b.brief(ir));
    Ok(())
}

pub fn is_permutation(order: &[i64]) -> bool {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    sorted.into_iter().eq(0..order.len() as i64)
}

/// Checks that `result` has the dimensions of `source` in this order.
pub fn check_transposed(ir: &Ir, source: Value, order: &[i64], result: Value) -> Result<()> {
    let sizes = shape(ir, source);
    ensure!(order.len() == sizes.len() && is_permutation(order), "'order' must name each of {} axes once", sizes.len());
    check_same_elements(ir, source, result)?;
    check_shape(ir, result, &order.iter().map(|&axis| sizes[axis as usize]).collect::<Vec<_>>(), "the result")
}

/// Checks that `indices` picks elements of `source` along `axis`, and that `picked` has one for each.
pub fn check_picked(ir: &Ir, source: Value, indices: Value, axis: i64, picked: Value) -> Result<()> {
    let axis = axis_of(ir, source, axis)?;
    let mut wanted = shape(ir, source).to_vec();
    wanted[axis] = shape(ir, indices).get(axis).copied().unwrap_or(1);
    check_shape(ir, indices, &wanted, "the tensor of indices")?;
    check_same_elements(ir, source, picked)?;
    check_shape(ir, picked, &wanted, "the tensor of values")
}

/// Checks that `wide` has two elements along `axis` for each byte of `packed`.
pub fn check_nibbles(ir: &Ir, packed: Value, axis: i64, wide: Value) -> Result<()> {
    let axis = axis_of(ir, packed, axis)?;
    let mut wanted = shape(ir, packed).to_vec();
    wanted[axis] = wanted[axis].saturating_mul(2);
    check_shape(ir, wide, &wanted, "the unpacked tensor")
}

/// Checks that a part of the shape of `part`, which starts at `offsets`, lies inside `whole`.
pub fn check_inside(ir: &Ir, whole: Value, offsets: &[i64], part: Value) -> Result<()> {
    let outer = shape(ir, whole);
    let inner = shape(ir, part);
    ensure!(
        offsets.len() == outer.len() && inner.len() == outer.len(),
        "the offsets and the result need rank {}",
        outer.len()
    );
    let fits = |axis: usize| offsets[axis] >= 0 && offsets[axis].saturating_add(inner[axis]) <= outer[axis];
    ensure!((0..outer.len()).all(fits), "a part of {inner:?} at {offsets:?} does not lie inside {outer:?}");
    check_same_elements(ir, whole, part)
}

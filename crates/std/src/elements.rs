//! What vectors and tensors share: being made from their elements, and constants whose elements are rearranged.

use smalti_ir::text::{ParseArgs, Parser, PrintArgs, Printer};
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, ensure};

/// `custom<container>(type($result), type($elements), ref($elements))` reads the type that holds the elements.
pub(crate) fn parse_container(p: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let ty = p.ty()?;
    args.push_type(0, ty);
    for _ in 0..args.operands(2).len() {
        args.push_type(1, ty.element(p));
    }
    Ok(())
}

pub(crate) fn print_container(p: &mut Printer<'_>, args: &PrintArgs<'_>) {
    p.types(args.types(0));
}

pub(crate) fn verify_from_elements(ir: &Ir, op: Op) -> Result<()> {
    let ty = op.results(ir)[0].ty(ir);
    let count = op.operands(ir).len();
    ensure!(ty.element_count(ir) == Some(count as i64), "{count} elements do not make a {}", ty.display(ir));
    let element = ty.element(ir);
    ensure!(op.operand_types(ir).all(|given| given == element), "each element must be {}", element.display(ir));
    Ok(())
}

/// The one element of a splat, or a number itself.
pub(crate) fn only_element(cx: &Context, constant: Attr) -> Option<Attr> {
    match constant.as_dense(cx) {
        Some(dense) => dense.splat_value(cx),
        None => constant.number_bytes(cx).map(|_| constant),
    }
}

/// The constant of type `ty` whose elements all are `element`; for a scalar type, `element`.
pub(crate) fn filled(cx: &Context, ty: Type, element: Attr) -> Option<Attr> {
    if ty.is_shaped(cx) { cx.dense_from_attrs(ty, &[element]).ok() } else { Some(element) }
}

/// The elements of a dense constant, in the shape of `ty`.
pub(crate) fn reshaped(cx: &Context, constant: Attr, ty: Type) -> Option<Attr> {
    cx.dense_from_bytes(ty, constant.as_dense(cx)?.bytes()).ok()
}

/// The row-major index of the element at `position`, or of the first that starts with it, if that is inside `shape`.
pub(crate) fn linear_index(shape: &[i64], position: &[i64]) -> Option<i64> {
    let padded = position.iter().copied().chain(std::iter::repeat(0));
    shape.iter().zip(padded).try_fold(0i64, |index, (&size, at)| {
        (0..size).contains(&at).then_some(())?;
        index.checked_mul(size)?.checked_add(at)
    })
}

/// The opposite of [`linear_index`].
pub(crate) fn position_of(shape: &[i64], mut index: i64) -> smalti_ir::Shape {
    let mut position = smalti_ir::Shape::from(shape);
    for at in position.iter_mut().rev() {
        (index, *at) = (index / (*at).max(1), index % (*at).max(1));
    }
    position
}

/// A constant of type `ty`. `source` gives, for each position, the constant to copy from and the position in it.
pub(crate) fn gathered(
    cx: &Context,
    ty: Type,
    source: &dyn Fn(smalti_ir::Shape) -> (Attr, smalti_ir::Shape),
) -> Option<Attr> {
    let shape = ty.shape(cx).unwrap_or_default();
    let mut bytes = Vec::new();
    for index in 0..if ty.is_shaped(cx) { ty.element_count(cx)? } else { 1 } {
        let (constant, position) = source(position_of(shape, index));
        let Some(dense) = constant.as_dense(cx) else {
            bytes.extend(constant.number_bytes(cx)?);
            continue;
        };
        let at = linear_index(dense.ty().shape(cx)?, &position)? as u64;
        if !ty.is_shaped(cx) {
            return dense.get(cx, at);
        }
        bytes.extend(dense.element_bytes(at)?);
    }
    cx.dense_from_bytes(ty, &bytes).ok()
}

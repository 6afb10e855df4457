//! The primitive type constraints of `.ops` files.

use crate::{Context, Signedness, Type, TypeKind};

/// Any float type.
pub fn float(cx: &Context, ty: Type) -> bool {
    ty.as_float(cx).is_some()
}

/// Any integer type.
pub fn integer(cx: &Context, ty: Type) -> bool {
    ty.as_integer(cx).is_some()
}

/// A signless integer type.
pub fn signless(cx: &Context, ty: Type) -> bool {
    matches!(ty.as_integer(cx), Some((_, Signedness::Signless)))
}

/// A signed integer type.
pub fn signed(cx: &Context, ty: Type) -> bool {
    matches!(ty.as_integer(cx), Some((_, Signedness::Signed)))
}

/// An unsigned integer type.
pub fn unsigned(cx: &Context, ty: Type) -> bool {
    matches!(ty.as_integer(cx), Some((_, Signedness::Unsigned)))
}

/// A function type.
pub fn function(cx: &Context, ty: Type) -> bool {
    ty.as_function(cx).is_some()
}

/// A shaped type whose rank and dimensions are known.
pub fn static_shape(cx: &Context, ty: Type) -> bool {
    ty.has_static_shape(cx)
}

/// An integer or float type of one of these widths.
pub fn width(cx: &Context, ty: Type, widths: &[i64]) -> bool {
    (integer(cx, ty) || float(cx, ty)) && ty.bit_width(cx).is_some_and(|width| widths.contains(&width.into()))
}

/// A shaped type of one of these ranks.
pub fn rank(cx: &Context, ty: Type, ranks: &[i64]) -> bool {
    ty.rank(cx).is_some_and(|rank| ranks.contains(&(rank as i64)))
}

/// A shaped type with one of these numbers of elements.
pub fn count(cx: &Context, ty: Type, counts: &[i64]) -> bool {
    ty.element_count(cx).is_some_and(|count| counts.contains(&count))
}

/// The test of a container's elements.
pub type Test = fn(&Context, Type) -> bool;

/// A complex type.
pub fn complex(cx: &Context, ty: Type, test: Test) -> bool {
    ty.as_complex(cx).is_some_and(|part| test(cx, part))
}

/// A tuple.
pub fn tuple(cx: &Context, ty: Type, test: Test) -> bool {
    ty.as_tuple(cx).is_some_and(|types| types.iter().all(|&member| test(cx, member)))
}

/// A tuple whose leaves, at any depth, pass.
pub fn nested_tuple(cx: &Context, ty: Type, test: Test) -> bool {
    let Some(members) = ty.as_tuple(cx) else { return false };
    let mut pending = members.to_vec();
    let mut seen = hashbrown::HashSet::new();
    while let Some(member) = pending.pop() {
        match member.as_tuple(cx) {
            Some(members) if seen.insert(member) => pending.extend(members),
            None if !test(cx, member) => return false,
            _ => {}
        }
    }
    true
}

/// A tensor, ranked or not.
pub fn tensor(cx: &Context, ty: Type, test: Test) -> bool {
    matches!(ty.kind(cx), TypeKind::Tensor { element, .. } | TypeKind::UnrankedTensor { element } if test(cx, element))
}

/// A ranked tensor.
pub fn ranked_tensor(cx: &Context, ty: Type, test: Test) -> bool {
    matches!(ty.kind(cx), TypeKind::Tensor { element, .. } if test(cx, element))
}

/// A vector.
pub fn vector(cx: &Context, ty: Type, test: Test) -> bool {
    matches!(ty.kind(cx), TypeKind::Vector { element, .. } if test(cx, element))
}

/// A memref, ranked or not.
pub fn memref(cx: &Context, ty: Type, test: Test) -> bool {
    matches!(ty.kind(cx), TypeKind::MemRef { element, .. } | TypeKind::UnrankedMemRef { element, .. } if test(cx, element))
}

/// A ranked memref.
pub fn ranked_memref(cx: &Context, ty: Type, test: Test) -> bool {
    matches!(ty.kind(cx), TypeKind::MemRef { element, .. } if test(cx, element))
}

/// A tensor, vector or memref.
pub fn shaped(cx: &Context, ty: Type, test: Test) -> bool {
    ty.is_shaped(cx) && test(cx, ty.element(cx))
}

/// A type that passes, or a vector or tensor of one.
pub fn like(cx: &Context, ty: Type, test: Test) -> bool {
    test(cx, ty) || vector(cx, ty, test) || tensor(cx, ty, test)
}

/// The number of items in an array or a dense array.
pub fn length(cx: &Context, attr: crate::Attr) -> Option<usize> {
    match attr.kind(cx) {
        crate::AttrKind::Array(items) => Some(items.len()),
        crate::AttrKind::DenseArray { values, .. } => Some(values.len()),
        _ => None,
    }
}

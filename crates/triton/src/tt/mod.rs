//! The tt dialect: Triton IR, in which a program works on blocks of numbers and pointers.

mod arithmetic;
mod calls;
mod descriptors;
mod fold;
mod shapes;
pub(crate) mod syntax;

use smalti_ir::{Context, Ir, Op, Result, Type};

include!(concat!(env!("OUT_DIR"), "/tt.rs"));

/// The type of a pointer to `pointee` in global memory.
pub fn pointer_to(cx: &Context, pointee: Type) -> Result<Type> {
    PointerType::new(cx, pointee, AddressSpace::Global).map(Type::from)
}

/// What `ty`, a pointer or a tensor of pointers, points to: a number, or the tensor of a block pointer.
pub fn pointee(cx: &Context, ty: Type) -> Option<Type> {
    PointerType::cast(cx, ty.element(cx)).map(|pointer| pointer.pointee(cx))
}

/// The cache modifier of a load, store or copy.
pub fn cache_modifier(ir: &Ir, op: Op) -> CacheModifier {
    let policy = op.attr(ir, syntax::CACHE_POLICY).and_then(|policy| CachePolicyAttr::cast(ir, policy));
    policy.map_or(CacheModifier::None, |policy| policy.cache_modifier(ir))
}

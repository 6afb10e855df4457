//! The memory spaces of a GPU, and checks that many ops share.

use smalti_gpu::gpu::{AddressSpace, AddressSpaceAttr};
use smalti_gpu::llvm::PointerType;
use smalti_ir::{Attr, Context, Ir, Op, Result, Type, TypeKind, Value, bail, ensure};

use super::{SmemClusterAttr, TmemAttr};

/// The memory space of shared memory.
pub fn smem(cx: &Context) -> Attr {
    AddressSpaceAttr::new_unchecked(cx, AddressSpace::Workgroup).into()
}

/// The memory space of tensor memory.
pub fn tmem(cx: &Context) -> Attr {
    TmemAttr::new_unchecked(cx).into()
}

/// `None` for global memory, and for a type that is no memref.
pub fn space(cx: &Context, ty: Type) -> Option<Attr> {
    if let TypeKind::MemRef { space, .. } = ty.kind(cx) { space } else { None }
}

pub fn is_smem(cx: &Context, ty: Type) -> bool {
    space(cx, ty) == Some(smem(cx))
}

pub fn is_tmem(cx: &Context, ty: Type) -> bool {
    space(cx, ty) == Some(tmem(cx))
}

pub fn is_fixed_size(cx: &Context, ty: Type) -> bool {
    matches!(ty.kind(cx), TypeKind::Vector { scalable: [], .. })
}

pub fn is_llvm_pointer_to_shared_memory(cx: &Context, ty: Type) -> bool {
    PointerType::cast(cx, ty).is_some_and(|pointer| pointer.address_space(cx) == 3)
}

pub fn in_cluster(cx: &Context, ty: Type) -> Result<Type> {
    let TypeKind::MemRef { shape, element, layout, .. } = ty.kind(cx) else {
        bail!("{} is no ranked memref", ty.brief(cx))
    };
    cx.memref(shape, element, layout, Some(SmemClusterAttr::new_unchecked(cx).into()))
}

pub fn shape(ir: &Ir, value: Value) -> &[i64] {
    value.ty(ir).shape(ir).unwrap_or_default()
}

pub fn element(ir: &Ir, value: Value) -> Type {
    value.ty(ir).element(ir)
}

/// Checks that the first two operands of `op`, its source and destination, have one element type.
pub fn check_same_elements(ir: &Ir, op: Op) -> Result<()> {
    let [source, destination] = [0, 1].map(|index| element(ir, op.operands(ir)[index]));
    ensure!(
        source == destination,
        "its source holds {}, but its destination {}",
        source.brief(ir),
        destination.brief(ir)
    );
    Ok(())
}

pub fn verify_same_shape_and_elements(ir: &Ir, op: Op) -> Result<()> {
    let [source, destination] = [0, 1].map(|index| shape(ir, op.operands(ir)[index]));
    ensure!(source == destination, "its source has the shape {source:?}, but its destination {destination:?}");
    check_same_elements(ir, op)
}

//! `bubble-down-memory-space-casts`

use smalti_ir::{Context, Ir, Op, Result, Type, TypeKind, Value, bail};
use smalti_passes::PassDef;
use smalti_passes::rewrite::{Outcome, Pattern, Rewriter, greedily};

use crate::memref::{self, MemorySpaceCastOp, OpKind as MemRef};
use crate::vector::OpKind as Vector;

/// Has loads, stores and views use a buffer in its own memory space, where they used its cast to the default one.
pub static BUBBLE_DOWN_CASTS: PassDef = PassDef::new(
    "bubble-down-memory-space-casts",
    "Move casts to the default memory space past their users",
    |pass, root| greedily(pass, root, &[Pattern::new("bypass_cast", bypass_cast)]).map(drop),
);

enum User {
    /// It reads or writes its one memref.
    Access,
    /// Its result is another view of its first operand, in the same memory space.
    View,
}

fn user(ir: &Ir, op: Op) -> Option<User> {
    use {MemRef::*, Vector::*};
    match (MemRef::of(ir, op), Vector::of(ir, op)) {
        (Some(MemRef::Load | MemRef::Store | AtomicRmw), _) => Some(User::Access),
        (_, Some(Vector::Load | Vector::Store | TransferRead | TransferWrite | Gather | Scatter)) => Some(User::Access),
        (_, Some(Maskedload | Maskedstore | Expandload | Compressstore)) => Some(User::Access),
        (Some(Subview | CollapseShape | ExpandShape | ReinterpretCast | Reshape | View), _) => Some(User::View),
        (Some(Cast | AssumeAlignment | MemRef::Transpose), _) => Some(User::View),
        _ => None,
    }
}

fn space_of(cx: &Context, ty: Type) -> Option<smalti_ir::Attr> {
    match ty.kind(cx) {
        TypeKind::MemRef { space, .. } | TypeKind::UnrankedMemRef { space, .. } => space,
        _ => None,
    }
}

/// The buffer that `value` is a cast of, if that cast is to the default space.
fn uncast(ir: &Ir, value: Value) -> Option<Value> {
    let cast = value.defining_op(ir)?.cast::<MemorySpaceCastOp>(ir)?;
    space_of(ir, value.ty(ir)).is_none().then(|| cast.source(ir))
}

fn bypass_cast(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let candidates = match user(rw, op) {
        Some(User::Access) => op.operands(rw),
        Some(User::View) => &op.operands(rw)[..1],
        None => return Ok(Outcome::Unchanged),
    };
    // A store may have a memref as its value too, which comes before the buffer.
    let is_buffer =
        |value: &Value| matches!(value.ty(rw).kind(rw), TypeKind::MemRef { .. } | TypeKind::UnrankedMemRef { .. });
    let Some(index) = candidates.iter().rposition(is_buffer) else { return Ok(Outcome::Unchanged) };
    let Some(source) = uncast(rw, candidates[index]) else { return Ok(Outcome::Unchanged) };
    rw.set_operand(op, index, source);

    if let Some(User::View) = user(rw, op) {
        let view = op.results(rw)[0];
        let generic = view.ty(rw);
        let space = space_of(rw, source.ty(rw));
        let specific = match generic.kind(rw) {
            TypeKind::MemRef { shape, element, layout, .. } => rw.memref(shape, element, layout, space)?,
            TypeKind::UnrankedMemRef { element, .. } => rw.intern_type(TypeKind::UnrankedMemRef { element, space }),
            _ => bail!("the view is no memref"),
        };
        rw.set_type(view, specific);
        let cast = memref::memory_space_cast(&mut rw.after(op), generic, view)?;
        let caster = cast.defining_op(rw).expect("it was just built");
        rw.replace_all_uses_except(view, cast, caster);
    }
    Ok(Outcome::Changed)
}

//! The rules and effects of the ops that read and write memory.

use smalti_ir::effects::{Effect, EffectKind, EffectList, Effects};
use smalti_ir::{Attr, Context, Ir, Op, Result, Shape, Type, TypeKind, Types, Value, ensure};

use super::shapes::{dims, dims_of, is_scalable, is_vector, scalar_type};
use super::{OpKind, PrintOp, Punctuation, PunctuationAttr, TypeCastOp};
use crate::memref::{Buffer, Strides};

/// The parts that every access has.
pub struct Access<'a> {
    /// The position of the memref or tensor among the operands.
    pub base_position: usize,
    pub base: Value,
    pub indices: &'a [Value],
    /// The type of the vector that is read or written.
    pub vector: Type,
}

impl<'a> Access<'a> {
    pub fn of(ir: &'a Ir, op: Op) -> Self {
        let kind = OpKind::of(ir, op);
        let operands = op.operands(ir);
        let base_position = usize::from(matches!(kind, Some(OpKind::Store | OpKind::TransferWrite)));
        let vector = match kind {
            Some(OpKind::Store | OpKind::TransferWrite) => operands[0],
            Some(OpKind::Load | OpKind::TransferRead) => op.results(ir)[0],
            _ => operands[operands.len() - 1],
        };
        let indices = op.group(ir, smalti_ir::def::Group::Operand(base_position as u8 + 1));
        Self { base_position, base: operands[base_position], indices, vector: vector.ty(ir) }
    }
}

fn touch(ir: &Ir, op: Op, kind: EffectKind, effects: &mut EffectList) {
    let base = Access::of(ir, op).base;
    if !base.ty(ir).is_tensor(ir) || !op.def(ir).is_in("Transfer") {
        effects.push(Effect { kind, on: Some(base) });
    }
}

pub static READS: Effects = Effects(|ir, op, effects| touch(ir, op, EffectKind::Read, effects));
pub static WRITES: Effects = Effects(|ir, op, effects| touch(ir, op, EffectKind::Write, effects));
pub static PRINTS: Effects = Effects(|_, _, effects| effects.push(Effect { kind: EffectKind::Write, on: None }));

pub fn verify_indices(ir: &Ir, op: Op) -> Result<()> {
    let access = Access::of(ir, op);
    ensure!(access.base.ty(ir).rank(ir) == Some(access.indices.len()), "each dimension needs exactly one index");
    Ok(())
}

fn check_element(ir: &Ir, stored: Type, vector: Type) -> Result<()> {
    ensure!(stored == vector.element(ir), "{} does not hold elements of {}", vector.display(ir), stored.display(ir));
    Ok(())
}

pub fn verify_block(ir: &Ir, op: Op) -> Result<()> {
    let Access { base, vector, indices, .. } = Access::of(ir, op);
    let stored = base.ty(ir).element(ir);
    let is_single = vector.element_count(ir) == Some(1) && !is_scalable(ir, vector);
    let strides = Buffer::of(ir, base.ty(ir)).strides();
    let is_contiguous = strides.is_some_and(|layout| layout.steps.last().is_none_or(|&stride| stride == 1));
    ensure!(is_single || is_contiguous, "the last dimension of the memref must have stride 1");
    if is_vector(ir, stored) {
        ensure!(stored == vector, "the memref holds {}, not {}", stored.display(ir), vector.display(ir));
        return Ok(());
    }
    ensure!(dims(ir, vector).len() <= indices.len(), "the vector must not have a higher rank than the memref");
    check_element(ir, stored, vector)
}

/// The mask of an op that takes it before its last operand.
pub fn mask_of(ir: &Ir, op: Op) -> Value {
    op.operands(ir)[op.operands(ir).len() - 2]
}

pub fn verify_masked(ir: &Ir, op: Op) -> Result<()> {
    let Access { base, vector, .. } = Access::of(ir, op);
    check_element(ir, base.ty(ir).element(ir), vector)?;
    ensure!(mask_of(ir, op).ty(ir).shape(ir) == vector.shape(ir), "the mask must have the shape of the vector");
    Ok(())
}

pub fn verify_scattered(ir: &Ir, op: Op) -> Result<()> {
    let Access { base, vector, indices, .. } = Access::of(ir, op);
    let fits = dims_of(ir, op.operands(ir)[indices.len() + 1])
        .iter()
        .map(|dim| dim.size)
        .eq(dims(ir, vector).iter().map(|dim| dim.size));
    ensure!(fits, "the indices must have the shape of the vector");
    ensure!(!base.ty(ir).is_tensor(ir) || op.attr(ir, "alignment").is_none(), "a tensor has no alignment");
    Ok(())
}

/// Writing to a tensor gives a new one.
pub fn infer_written(ir: &Ir, op: Op) -> Result<Types> {
    Ok(Some(Access::of(ir, op).base.ty(ir)).filter(|ty| ty.is_tensor(ir)).into_iter().collect())
}

pub fn verify_type_cast(ir: &Ir, op: TypeCastOp) -> Result<()> {
    let from = op.memref(ir).ty(ir);
    let to = op.result(ir).ty(ir);
    let is_row_major = Buffer::of(ir, from).strides() == from.shape(ir).map(Strides::row_major);
    ensure!(is_row_major && Buffer::of(ir, to).has_identity_layout(), "both memrefs must have the identity layout");
    let scalars = |ty: Type| {
        let TypeKind::MemRef { shape, element, space, .. } = ty.kind(ir) else { return None };
        let shape: Shape = shape.iter().copied().chain(dims(ir, element).iter().map(|dim| dim.size)).collect();
        Some((shape, scalar_type(ir, element), space))
    };
    ensure!(scalars(from) == scalars(to), "{} and {} must hold the same scalars", from.display(ir), to.display(ir));
    Ok(())
}

pub fn newline(cx: &Context) -> Attr {
    PunctuationAttr::new_unchecked(cx, Punctuation::Newline).into()
}

pub fn verify_print(ir: &Ir, op: PrintOp) -> Result<()> {
    let is_plain = op.source(ir).is_none() && op.punctuation(ir) == Punctuation::Newline;
    ensure!(is_plain || op.string_literal(ir).is_none(), "a string goes with no operand and no punctuation");
    Ok(())
}

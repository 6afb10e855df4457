//! Constants and folders.

use smalti_ir::effects::Speculation;
use smalti_ir::{Attr, Builder, Ir, Op, Type, Value};
use smalti_passes::rewrite::{FixedConstant, Fold, Folded, Materialize, constant_value};

use super::memory::DYNAMIC;
use super::{
    AllocaOp, ExtractvalueOp, GetelementptrOp, IcmpOp, InsertvalueOp, IntPredicate, MlirZeroOp, PoisonAttr, SdivOp,
    ShufflevectorOp, SremOp, UndefAttr, ZeroAttr, types,
};

pub static UNDEF: FixedConstant = FixedConstant(|cx| UndefAttr::new_unchecked(cx).into());
pub static POISON: FixedConstant = FixedConstant(|cx| PoisonAttr::new_unchecked(cx).into());
pub static ZERO: FixedConstant = FixedConstant(|cx| ZeroAttr::new_unchecked(cx).into());
pub static MATERIALIZE: Materialize = Materialize(materialize);

fn materialize(b: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    let built = match value.as_flat_symbol(b) {
        Some(name) => super::mlir_addressof(b, ty, name),
        None if value == UNDEF.0(b) => super::mlir_undef(b, ty),
        None if value == POISON.0(b) => super::mlir_poison(b, ty),
        None if value == ZERO.0(b) => super::mlir_zero(b, ty),
        None if value.ty(b) == Some(ty) && types::is_compatible(b, ty) => super::mlir_constant(b, ty, value),
        None => return None,
    };
    built.ok()
}

/// Division is safe only by a constant that is not 0 and, where signs count, not -1.
pub static DIVISION: Speculation = Speculation(|ir, op| {
    let divisor = constant_value(ir, op.operands(ir)[1]).and_then(|value| value.as_int(ir));
    divisor.is_some_and(|divisor| divisor != 0 && (divisor != -1 || !op.is::<SdivOp>(ir) && !op.is::<SremOp>(ir)))
});

pub static SHL: Fold = Fold(|ir, op, constants| {
    let shifted = || {
        let ty = op.results(ir)[0].ty(ir);
        let amount = u32::try_from(constants[1]?.as_int(ir)?).ok().filter(|&amount| Some(amount) < ty.bit_width(ir))?;
        Some(ir.wrapping_int(ty, constants[0]?.as_int(ir)?.checked_shl(amount)?))
            .filter(|_| ty.bit_width(ir) <= Some(64))
    };
    shifted().into()
});

pub static OR: Fold = Fold(|ir, op, constants| {
    let joined =
        || ir.int(op.results(ir)[0].ty(ir), constants[0]?.as_big_int(ir)? | constants[1]?.as_big_int(ir)?).ok();
    joined().into()
});

pub static ICMP: Fold = Fold(|ir, op, _| op.cast(ir).and_then(|op| compare(ir, op)).unwrap_or_default());

/// Decides equality of a value with itself, and of a stack slot with null.
fn compare(ir: &mut Ir, op: IcmpOp) -> Option<Folded> {
    let lhs = op.lhs(ir);
    let rhs = op.rhs(ir);
    let ty = op.res(ir).ty(ir);
    let predicate = op.predicate(ir);
    let is_slot_and_null =
        |a: Value, b: Value| a.producer::<AllocaOp>(ir).is_some() && b.producer::<MlirZeroOp>(ir).is_some();
    if !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
        || lhs != rhs && !is_slot_and_null(lhs, rhs) && !is_slot_and_null(rhs, lhs)
    {
        return None;
    }
    let answer = i64::from((lhs == rhs) == (predicate == IntPredicate::Eq));
    Some(if ty == Type::I1 { ir.wrapping_int(ty, answer) } else { ir.dense_ints(ty, &[answer]).ok()? }.into())
}

/// A cast to the same type does nothing, and one of a like cast needs only the first operand.
pub static CAST: Fold = Fold(|ir, op, _| {
    let operand = op.operands(ir)[0];
    let ty = op.results(ir)[0].ty(ir);
    let earlier = operand.defining_op(ir).filter(|earlier| earlier.def(ir) == op.def(ir));
    match earlier.map(|earlier| earlier.operands(ir)[0]) {
        _ if operand.ty(ir) == ty => operand.into(),
        Some(source) if source.ty(ir) == ty => source.into(),
        Some(source) => {
            ir.set_operand(op, 0, source);
            Folded::InPlace
        }
        None => Folded::No,
    }
});

pub static SHUFFLE: Fold = Fold(|ir, op, _| {
    let is_identity =
        |op: &ShufflevectorOp| op.mask(ir) == [0] && op.v1(ir).ty(ir) == ir.vector(&[1], op.res(ir).ty(ir).element(ir));
    op.cast(ir).filter(is_identity).map(|op: ShufflevectorOp| op.v1(ir)).into()
});

pub static EXTRACT_VALUE: Fold =
    Fold(|ir, op, constants| op.cast(ir).map_or(Folded::No, |op| extract(ir, op, constants[0])));

fn extract(ir: &mut Ir, op: ExtractvalueOp, constant: Option<Attr>) -> Folded {
    let mut container = op.container(ir);
    let mut path = op.position(ir).to_vec();
    if let Some(outer) = container.producer::<ExtractvalueOp>(ir) {
        (container, path) = (outer.container(ir), [outer.position(ir), &path].concat());
    } else if let Some(constant) = constant {
        return part_of_constant(ir, constant, &path, op.res(ir).ty(ir)).into();
    }
    while let Some(insert) = container.producer::<InsertvalueOp>(ir) {
        let inserted = insert.position(ir);
        match path.strip_prefix(inserted) {
            Some([]) => return insert.value(ir).into(),
            Some(rest) => (container, path) = (insert.value(ir), rest.to_vec()),
            None if inserted.starts_with(&path) => break,
            None => container = insert.container(ir),
        }
    }
    if container == op.container(ir) {
        return Folded::No;
    }
    ir.set_operand(op, 0, container);
    op.set(ir, ExtractvalueOp::POSITION, &path);
    Folded::InPlace
}

fn part_of_constant(ir: &Ir, constant: Attr, path: &[i64], ty: Type) -> Option<Attr> {
    if [&UNDEF, &POISON, &ZERO].iter().any(|fixed| fixed.0(ir) == constant) {
        return Some(constant);
    }
    let &[index] = path else { return None };
    let part = match constant.as_dense(ir) {
        Some(dense) => dense.get(ir, index as u64)?,
        None => *constant.as_array(ir)?.get(index as usize)?,
    };
    (part.ty(ir) == Some(ty)).then_some(part)
}

pub static ADDRESS: Fold =
    Fold(|ir, op, constants| op.cast(ir).map_or(Folded::No, |op| address(ir, op, &constants[1..])));

/// Moves constant indices into the attribute; a lone 0 is the base itself.
fn address(ir: &mut Ir, op: GetelementptrOp, constants: &[Option<Attr>]) -> Folded {
    const LIMIT: i64 = 1 << 28;
    let base = op.base(ir);
    let mut indices = op.raw_constant_indices(ir).to_vec();
    let mut operands = vec![base];
    let dynamic = indices.iter_mut().filter(|index| **index == DYNAMIC).zip(op.dynamic_indices(ir)).zip(constants);
    for ((index, &value), constant) in dynamic {
        match constant.and_then(|constant| constant.as_int(ir)).filter(|value| (-LIMIT..LIMIT).contains(value)) {
            Some(constant) => *index = constant,
            None => operands.push(value),
        }
    }
    if indices == [0] && base.ty(ir) == op.res(ir).ty(ir) && op.inrange(ir).is_none() {
        return base.into();
    }
    if operands.len() == Op::from(op).operands(ir).len() {
        return Folded::No;
    }
    ir.set_operands(op, &operands);
    op.set(ir, GetelementptrOp::RAW_CONSTANT_INDICES, &indices);
    Folded::InPlace
}

//! The folders of `vector.extract` and `vector.insert`.

use smalti_ir::def::Group;
use smalti_ir::{Attr, DYNAMIC, Ir, Op, OpView, Shape, Type, Value};
use smalti_passes::rewrite::{Fold, Folded};

use super::fold::{broadcast_source, overwritten, shifted, slice_offsets, uniform};
use super::shapes::{Dim, POISON_INDEX, dims, dims_of, integers};
use super::*;
use crate::elements::{gathered, linear_index, position_of};
use crate::slices::{Mixed, MixedList};
use crate::ub::{is_poison, poison_attr};

/// The group of operands with the dynamic part of the position. The vector that is indexed is just before it.
fn position_group(ir: &Ir, op: Op) -> u8 {
    if op.is::<InsertOp>(ir) { 2 } else { 1 }
}

pub fn position(ir: &Ir, op: Op) -> MixedList {
    let statics = op.properties(ir)[0].and_then(|statics| statics.as_int_array(ir, Type::I64));
    Mixed::join(statics.unwrap_or_default(), op.group(ir, Group::Operand(position_group(ir, op))))
}

/// The position, if all of it is known and none is poison.
pub fn known_position(ir: &Ir, op: Op) -> Option<Shape> {
    position(ir, op).iter().map(|index| Some(index.extent()).filter(|&index| index >= 0)).collect()
}

/// Makes `op` work on `vector`, at `position`.
fn redirect(ir: &mut Ir, op: Op, vector: Value, position: &[Mixed]) -> Folded {
    let (statics, values) = Mixed::split(position);
    let kept = &op.operands(ir)[..usize::from(position_group(ir, op)) - 1];
    let operands: Vec<Value> = kept.iter().copied().chain([vector]).chain(values).collect();
    let statics = ir.int_array(Type::I64, &statics);
    ir.set_operands(op, &operands);
    ir.set_property(op, 0, Some(statics));
    Folded::InPlace
}

/// Moves constant indices into the attribute, and gives poison for a poison index.
fn fold_indices(ir: &mut Ir, op: Op, vector: Value) -> Option<Folded> {
    let old = position(ir, op);
    if old.contains(&Mixed::Static(POISON_INDEX)) {
        return Some(poison_attr(ir).into());
    }
    let fold = |(index, dim): (&Mixed, Dim)| index.folded(ir, |index| (POISON_INDEX..dim.size).contains(&index));
    let new: MixedList = old.iter().zip(dims_of(ir, vector)).map(fold).collect();
    (new != old).then(|| redirect(ir, op, vector, &new))
}

fn statics(position: &[i64]) -> MixedList {
    position.iter().copied().map(Mixed::Static).collect()
}

pub static EXTRACT: Fold = Fold(|ir, op, constants| {
    let source = op.operands(ir)[0];
    let ty = op.results(ir)[0].ty(ir);
    if source.ty(ir) == ty {
        return source.into();
    }
    if let Some(constant) = uniform(ir, constants[0], ty) {
        return constant.into();
    }
    if let Some(folded) = fold_indices(ir, op, source) {
        return folded;
    }
    if let (Some(constant), Some(at)) = (constants[0], known_position(ir, op)) {
        let part = |inner: Shape| (constant, at.iter().copied().chain(inner).collect());
        return constant.as_dense(ir).and_then(|_| gathered(ir, ty, &part)).into();
    }
    match trace(ir, op, source, ty) {
        Some((whole, _)) if whole.ty(ir) == ty => whole.into(),
        Some((whole, at)) if whole != source => redirect(ir, op, whole, &at),
        _ => Folded::No,
    }
});

/// Where the part of type `ty` that `op` extracts was before `source` was made.
fn trace(ir: &Ir, op: Op, source: Value, ty: Type) -> Option<(Value, MixedList)> {
    let maker = source.defining_op(ir)?;
    let part = dims(ir, ty);
    if let Some(repeated) = broadcast_source(ir, source) {
        let inner = dims_of(ir, repeated);
        let at = position(ir, op);
        let indexed = inner.strip_suffix(&part[..])?;
        let kept = indexed.iter().zip(&at[at.len() - indexed.len()..]);
        return Some((
            repeated,
            kept.map(|(&dim, &at)| if dim == Dim::UNIT { Mixed::Static(0) } else { at }).collect(),
        ));
    }
    let at = known_position(ir, op)?;
    let operands = maker.operands(ir);
    let (whole, at): (Value, Shape) = match OpKind::of(ir, maker)? {
        OpKind::Extract => (operands[0], known_position(ir, maker)?.into_iter().chain(at).collect()),
        OpKind::Insert => {
            let written = known_position(ir, maker)?;
            match at.strip_prefix(&written[..]) {
                Some(inner) => (operands[0], inner.into()),
                None if written.starts_with(&at) => return None,
                None => (operands[1], at),
            }
        }
        OpKind::Transpose => {
            let order = TransposeOp::wrap(maker).permutation(ir);
            (at.len()..order.len()).all(|dim| order[dim] == dim as i64).then_some(())?;
            let mut before = at.clone();
            for (&index, &dim) in at.iter().zip(order) {
                before[dim as usize] = index;
            }
            (operands[0], before)
        }
        OpKind::Shuffle if source.ty(ir).rank(ir) == Some(1) => {
            let index = ShuffleOp::wrap(maker).mask(ir)[at[0] as usize];
            let first = dims_of(ir, operands[0]).first()?.size;
            if index < first { (operands[0], [index][..].into()) } else { (operands[1], [index - first][..].into()) }
        }
        OpKind::ShapeCast => {
            let inner = dims_of(ir, operands[0]);
            let leading = inner.strip_suffix(&part[..]).filter(|dims| dims.iter().all(|dim| !dim.is_scalable))?;
            let index = linear_index(&source.ty(ir).shape(ir)?[..at.len()], &at)?;
            (operands[0], position_of(&integers(leading.iter().map(|dim| dim.size)), index))
        }
        OpKind::ExtractStridedSlice if dims_of(ir, operands[0]).ends_with(&part) => {
            (operands[0], shifted(&at, &slice_offsets(ir, ExtractStridedSliceOp::wrap(maker))))
        }
        OpKind::InsertStridedSlice => through_block(ir, InsertStridedSliceOp::wrap(maker), &at, &part)?,
        OpKind::FromElements if part.is_empty() => {
            (operands[linear_index(source.ty(ir).shape(ir)?, &at)? as usize], Shape::new())
        }
        _ => return None,
    };
    Some((whole, statics(&at)))
}

/// The place in the inserted block of the part at `at`, if all of the part is there.
fn through_block(ir: &Ir, insert: InsertStridedSliceOp, at: &[i64], part: &[Dim]) -> Option<(Value, Shape)> {
    let block = dims_of(ir, insert.value_to_store(ir));
    let offsets = integers(insert.offsets(ir));
    let extra = offsets.len() - block.len();
    let inner = at.iter().zip(&offsets).map(|(at, start)| at - start);
    let sizes = std::iter::repeat_n(1, extra).chain(block.iter().map(|dim| dim.size));
    let is_inside = inner.clone().zip(sizes).all(|(at, size)| (0..size).contains(&at));
    (is_inside && block.ends_with(part)).then(|| (insert.value_to_store(ir), inner.skip(extra).collect()))
}

pub static INSERT: Fold = Fold(|ir, op, constants| {
    let part = op.operands(ir)[0];
    let dest = op.operands(ir)[1];
    if part.ty(ir) == dest.ty(ir) {
        return part.into();
    }
    if let Some(folded) = fold_indices(ir, op, dest) {
        return folded;
    }
    let at = position(ir, op);
    if let Some(earlier) = dest.producer::<InsertOp>(ir).filter(|earlier| position(ir, **earlier) == at) {
        return if *earlier == op { Folded::No } else { redirect(ir, op, earlier.dest(ir), &at) };
    }
    let (Some(new), Some(whole)): (Option<Attr>, Option<Attr>) = (constants[0], constants[1]) else {
        return Folded::No;
    };
    let mut offsets = Mixed::split(&at).0;
    if offsets.contains(&DYNAMIC) || is_poison(ir, new) {
        return Folded::No;
    }
    offsets.resize(dims_of(ir, dest).len(), 0);
    overwritten(ir, dest, [new, whole], &offsets).into()
});

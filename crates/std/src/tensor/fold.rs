//! The folders of the tensor ops.

use smalti_ir::effects::Speculation;
use smalti_ir::{Attr, DYNAMIC, Ir, Op, OpView, Shape, Type, Value};
use smalti_passes::rewrite::{Fold, Folded, constant_value};

use super::verify::{grouping, last_group};
use super::*;
use crate::elements::{filled, linear_index, only_element, reshaped};
use crate::slices::dynamic_count;

fn result_type(ir: &Ir, op: Op) -> Type {
    op.results(ir)[0].ty(ir)
}

/// Whether `precise` knows all about its shape that `vague` does.
pub fn knows_as_much(ir: &Ir, precise: Type, vague: Type) -> bool {
    let shapes = precise.shape(ir).zip(vague.shape(ir)).filter(|_| precise.encoding(ir) == vague.encoding(ir));
    shapes.is_some_and(|(precise, vague)| join_shapes(precise, vague)[..] == *precise)
}

/// What `value` is cast from, if that cast only forgets sizes.
pub fn more_static(ir: &Ir, value: Value) -> Option<Value> {
    Some(value.producer::<CastOp>(ir)?.source(ir)).filter(|source| knows_as_much(ir, source.ty(ir), value.ty(ir)))
}

fn set_source(ir: &mut Ir, op: Op, source: Value) -> Folded {
    ir.set_operand(op, 0, source);
    Folded::InPlace
}

/// The first operand, if it has the type of the result.
fn unchanged(ir: &Ir, op: Op) -> Option<Value> {
    Some(op.operands(ir)[0]).filter(|source| source.ty(ir) == result_type(ir, op))
}

pub static CAST: Fold = Fold(|ir, op, _| unchanged(ir, op).into());

pub static CONCAT: Fold = Fold(|ir, op, constants| unchanged(ir, op).filter(|_| constants.len() == 1).into());

pub static PAD: Fold = Fold(|ir, op, _| {
    let pad = PadOp::wrap(op);
    let adds_nothing = pad.static_low(ir).iter().chain(pad.static_high(ir)).all(|&count| count == 0);
    unchanged(ir, op).filter(|source| adds_nothing && source.ty(ir).has_static_shape(ir) && !pad.nofold(ir)).into()
});

fn fill(ir: &Ir, op: Op, constant: Option<Attr>) -> Option<Attr> {
    filled(ir, result_type(ir, op), only_element(ir, constant?)?)
}

pub static SPLAT: Fold = Fold(|ir, op, constants| fill(ir, op, constants[0]).into());

pub static GATHER: Fold = Fold(|ir, op, constants| fill(ir, op, constants[0]).into());

pub static FROM_ELEMENTS: Fold = Fold(|ir, op, constants| {
    let elements: Option<Vec<Attr>> = constants.iter().copied().collect();
    elements.and_then(|elements| ir.dense_from_attrs(result_type(ir, op), &elements).ok()).into()
});

pub static RANK: Fold =
    Fold(|ir, op, _| op.operands(ir)[0].ty(ir).rank(ir).map(|rank| ir.wrapping_int(Type::INDEX, rank as i64)).into());

/// The dimension that `op` asks for, if it is a constant that the source is known to have.
pub fn known_dim(ir: &Ir, op: DimOp) -> Option<usize> {
    let dim = usize::try_from(constant_value(ir, op.index(ir))?.as_int(ir)?).ok()?;
    (dim < shape_of(ir, op.source(ir)).len()).then_some(dim)
}

pub static IF_IN_RANGE: Speculation = Speculation(|ir, op| known_dim(ir, DimOp::wrap(op)).is_some());

pub static DIM: Fold = Fold(|ir, op, constants| {
    let source = op.operands(ir)[0];
    let dim = constants[1].and_then(|dim| usize::try_from(dim.as_int(ir)?).ok());
    let Some((dim, &size)) = dim.and_then(|dim| Some((dim, shape_of(ir, source).get(dim)?))) else { return Folded::No };
    if size != DYNAMIC {
        return ir.wrapping_int(Type::INDEX, size).into();
    }
    let Some(maker) = source.defining_op(ir) else { return Folded::No };
    match OpKind::of(ir, maker) {
        Some(OpKind::Generate | OpKind::Empty) => {
            last_group(ir, maker)[dynamic_count(&shape_of(ir, source)[..dim])].into()
        }
        Some(OpKind::ExtractSlice) => {
            let dropped = slicing::dropped(ir, maker).unwrap_or_default();
            let mut kept = slicing::window(ir, maker)[1].clone().into_iter().zip(dropped).filter(|(_, gone)| !gone);
            kept.nth(dim).and_then(|(size, _)| size.value()).into()
        }
        _ => more_static(ir, source).map_or(Folded::No, |inner| set_source(ir, op, inner)),
    }
});

pub static EXTRACT: Fold = Fold(|ir, op, constants| extract(ir, ExtractOp::wrap(op), constants).into());

fn extract(ir: &Ir, op: ExtractOp, constants: &[Option<Attr>]) -> Option<Folded> {
    let source = op.tensor(ir);
    if let Some(element) = constants[0].and_then(|constant| only_element(ir, constant)) {
        return Some(element.into());
    }
    let position: Shape = constants[1..].iter().map(|index| (*index)?.as_int(ir)).collect::<Option<_>>()?;
    let index = linear_index(shape_of(ir, source), &position);
    if let Some(made) = source.producer::<FromElementsOp>(ir) {
        return Some(made.operands(ir)[index? as usize].into());
    }
    if let Some(dense) = constants[0].and_then(|constant| constant.as_dense(ir)) {
        return dense.get(ir, index? as u64).map(Folded::from);
    }
    let insert = source.producer::<InsertOp>(ir).filter(|insert| insert.indices(ir) == op.indices(ir))?;
    Some(insert.scalar(ir).into())
}

pub static INSERT: Fold = Fold(|ir, _, constants| {
    constants[1].filter(|&dest| constants[0].is_some() && only_element(ir, dest) == constants[0]).into()
});

pub static RESHAPE: Fold = Fold(|ir, op, constants| {
    let source = op.operands(ir)[0];
    let shape = op.operands(ir)[1];
    let ty = result_type(ir, op);
    if let Some(constant) = constants[0].and_then(|constant| reshaped(ir, constant, ty)) {
        return constant.into();
    }
    if let Some(inner) = source.producer::<ReshapeOp>(ir).map(|inner| inner.source(ir)) {
        return set_source(ir, op, inner);
    }
    let is_own_size = |(dim, &size): (usize, &Value)| match size.producer::<DimOp>(ir) {
        Some(asked) => asked.source(ir) == source && known_dim(ir, asked) == Some(dim),
        None => constant_value(ir, size).and_then(|size| size.as_int(ir)) == shape_of(ir, source).get(dim).copied(),
    };
    let sizes = shape.producer::<FromElementsOp>(ir);
    let has_own_sizes = sizes.is_some_and(|sizes| sizes.operands(ir).iter().enumerate().all(is_own_size));
    unchanged(ir, op).filter(|_| ty.rank(ir).is_some_and(|rank| rank <= 1 || has_own_sizes)).into()
});

pub static REGROUP: Fold = Fold(|ir, op, constants| {
    let source = op.operands(ir)[0];
    let ty = result_type(ir, op);
    if let Some(constant) = constants[0].and_then(|constant| reshaped(ir, constant, ty)) {
        return constant.into();
    }
    unchanged(ir, op).or_else(|| undone(ir, op, source.defining_op(ir)?)).into()
});

/// What `inner` regrouped, if `op` undoes that.
fn undone(ir: &Ir, op: Op, inner: Op) -> Option<Value> {
    let original =
        *inner.operands(ir).first().filter(|_| inner.def(ir).is_in("Regrouping") && inner.def(ir) != op.def(ir))?;
    let shape = shape_of(ir, original);
    let groups = grouping(ir, op).ok()?;
    let is_decided = dynamic_count(shape) < 2
        || groups == grouping(ir, inner).ok()?
            && (op.is::<CollapseShapeOp>(ir) || groups.split(shape).all(|group| dynamic_count(group) < 2));
    (original.ty(ir) == result_type(ir, op) && is_decided).then_some(original)
}

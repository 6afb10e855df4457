//! Folders: views that change nothing, casts that only forget, and what a type already says.

use smalti_ir::{Attr, DYNAMIC, Ir, Op, Type, Value, symbols};
use smalti_passes::rewrite::{Fold, Folded};

use super::layout::Buffer;
use super::memory::constant_index;
use super::verify::allocated_sizes;
use super::views::{buffer, ends, grouping_of, window_parts};
use super::{CastOp, GetGlobalOp, GlobalOp, OpKind, SubviewOp, TransposeOp, views};
use crate::slices::{Mixed, dynamic_count};

/// What `value` is a cast of, if that has a rank.
fn uncast(ir: &Ir, value: Value) -> Option<Value> {
    Some(value.producer::<CastOp>(ir)?.source(ir)).filter(|&source| buffer(ir, source).is_ranked)
}

/// What `value` is a cast of, if the cast only makes sizes, strides or the offset dynamic.
pub(super) fn more_static(ir: &Ir, value: Value) -> Option<Value> {
    let source = uncast(ir, value)?;
    let extents = |buffer: Buffer<'_>| Some([buffer.shape, &buffer.strides()?.all()].concat());
    let old = extents(buffer(ir, source))?;
    let new = extents(buffer(ir, value))?;
    old.iter().zip(new).all(|(&old, new)| old != DYNAMIC || new == DYNAMIC).then_some(source)
}

/// Replaces each operand from `first` on for which `better` has another.
fn improve_operands(ir: &mut Ir, op: Op, first: usize, better: fn(&Ir, Value) -> Option<Value>) -> Folded {
    let mut folded = Folded::No;
    for index in first..op.operands(ir).len() {
        if let Some(value) = better(ir, op.operands(ir)[index]) {
            ir.set_operand(op, index, value);
            folded = Folded::InPlace;
        }
    }
    folded
}

fn skip_casts(ir: &mut Ir, op: Op) -> Folded {
    improve_operands(ir, op, usize::from(op.is::<super::StoreOp>(ir)), uncast)
}

/// The op takes a buffer under any type, so it needs no casts.
#[doc(hidden)]
pub static SKIP_CASTS: Fold = Fold(|ir, op, _| skip_casts(ir, op));

pub(super) static COPY: Fold = Fold(|ir, op, _| improve_operands(ir, op, 0, more_static));

/// The source of a view, if it has the type of the result.
fn unchanged(ir: &Ir, op: Op) -> Option<Value> {
    Some(op.operands(ir)[0]).filter(|source| source.ty(ir) == op.results(ir)[0].ty(ir))
}

/// The op that makes the source of `op`, if it is of the same kind.
fn twin(ir: &Ir, op: Op) -> Option<Op> {
    op.operands(ir)[0].defining_op(ir).filter(|inner| inner.def(ir) == op.def(ir))
}

fn start_from_source_of(ir: &mut Ir, op: Op, inner: Op) -> Folded {
    ir.set_operand(op, 0, inner.operands(ir)[0]);
    Folded::InPlace
}

fn or_else(first: impl Into<Folded>, second: impl FnOnce() -> Folded) -> Folded {
    match first.into() {
        Folded::No => second(),
        folded => folded,
    }
}

pub(super) static CAST: Fold = Fold(|ir, op, _| or_else(skip_casts(ir, op), || unchanged(ir, op).into()));

pub(super) static SPACE_CAST: Fold = Fold(|ir, op, _| match twin(ir, op) {
    Some(inner) => start_from_source_of(ir, op, inner),
    None => unchanged(ir, op).into(),
});

pub(super) static ALIGNMENT: Fold = Fold(|ir, op, _| {
    twin(ir, op).filter(|inner| inner.properties(ir) == op.properties(ir)).map(|inner| inner.results(ir)[0]).into()
});

fn index_attr(ir: &Ir, value: i64) -> Attr {
    ir.wrapping_int(Type::INDEX, value)
}

pub(super) static RANK: Fold =
    Fold(|ir, op, _| op.operands(ir)[0].ty(ir).rank(ir).map(|rank| index_attr(ir, rank as i64)).into());

pub(super) static DIM: Fold = Fold(|ir, op, _| {
    let source = op.operands(ir)[0];
    let index = op.operands(ir)[1];
    let Some(dim) = constant_index(ir, index).filter(|&dim| dim < buffer(ir, source).shape.len()) else {
        return Folded::No;
    };
    match size_of(ir, source, dim) {
        Some(Mixed::Static(size)) => index_attr(ir, size).into(),
        Some(Mixed::Dynamic(size)) => size.into(),
        None => skip_casts(ir, op),
    }
});

/// The size of a dimension, if the type or the op that made `memref` states it.
fn size_of(ir: &Ir, memref: Value, dim: usize) -> Option<Mixed> {
    let shape = buffer(ir, memref).shape;
    if shape[dim] != DYNAMIC {
        return Some(Mixed::Static(shape[dim]));
    }
    let maker = memref.defining_op(ir)?;
    let dynamic_sizes = match OpKind::of(ir, maker)? {
        OpKind::Alloc | OpKind::Alloca => allocated_sizes(ir, maker),
        OpKind::View => &maker.operands(ir)[2..],
        OpKind::Subview => window_parts(ir, maker)[1].1,
        _ => return None,
    };
    dynamic_sizes.get(dynamic_count(&shape[..dim])).copied().map(Mixed::Dynamic)
}

pub(super) static LOAD: Fold =
    Fold(|ir, op, _| or_else(skip_casts(ir, op), || constant_element(ir, op.operands(ir)[0]).into()));

/// The value of every element of `memref`, if it is a constant global that has only one.
fn constant_element(ir: &Ir, memref: Value) -> Option<Attr> {
    let reference = memref.producer::<GetGlobalOp>(ir)?;
    let global = symbols::lookup_ref(ir, reference, reference.attr(ir, "name")?)?.cast::<GlobalOp>(ir)?;
    global.initial_value(ir).filter(|_| global.constant(ir))?.as_dense(ir)?.splat_value(ir)
}

pub(super) fn is_all(ir: &Ir, (statics, values): (&[i64], &[Value]), wanted: i64) -> bool {
    Mixed::join(statics, values).iter().all(|item| item.folded(ir, |_| true) == Mixed::Static(wanted))
}

pub(super) static REINTERPRET_CAST: Fold = Fold(|ir, op, _| {
    let keeps_start = |&inner: &Op| match OpKind::of(ir, inner) {
        Some(OpKind::ReinterpretCast | OpKind::Cast) => true,
        kind => kind == Some(OpKind::Subview) && is_all(ir, window_parts(ir, inner)[0], 0),
    };
    if let Some(inner) = op.operands(ir)[0].defining_op(ir).filter(keeps_start) {
        return start_from_source_of(ir, op, inner);
    }
    let is_fixed = |source: &Value| source.ty(ir).has_static_shape(ir) && window_parts(ir, op)[0].0 == [0];
    unchanged(ir, op).filter(is_fixed).into()
});

pub(super) static SUBVIEW: Fold = Fold(|ir, op, _| {
    let [offsets, sizes, strides] = window_parts(ir, op);
    let is_whole = |source: &Value| {
        let is_static = buffer(ir, *source).strides().is_some_and(|layout| !layout.all().contains(&DYNAMIC));
        let repeats = source.producer::<SubviewOp>(ir).is_some_and(|inner| window_parts(ir, *inner)[1] == sizes);
        (is_static && source.ty(ir).has_static_shape(ir))
            || (repeats && is_all(ir, offsets, 0) && is_all(ir, strides, 1))
    };
    unchanged(ir, op).filter(is_whole).into()
});

pub(super) static VIEW: Fold = Fold(|ir, op, _| {
    let is_whole =
        |source: &Value| source.ty(ir).has_static_shape(ir) && constant_index(ir, op.operands(ir)[1]) == Some(0);
    unchanged(ir, op).filter(is_whole).into()
});

pub(super) static TRANSPOSE: Fold = Fold(|ir, op, _| {
    let map_of = |op: Op| op.cast::<TransposeOp>(ir)?.permutation(ir).as_affine_map(ir);
    let Some(map) = map_of(op) else { return Folded::No };
    if let Some(source) = unchanged(ir, op).filter(|_| map.is_identity()) {
        return source.into();
    }
    let Some((inner, both)) = twin(ir, op).and_then(|inner| Some((inner, map.compose(map_of(inner)?)?))) else {
        return Folded::No;
    };
    ir.set_attr(op, "permutation", ir.affine_map(&both));
    start_from_source_of(ir, op, inner)
});

/// A reshape to the type that its source has, or had before the opposite reshape.
pub(super) static REGROUP: Fold = Fold(|ir, op, _| or_else(unchanged(ir, op), || undone(ir, op).into()));

fn undone(ir: &Ir, op: Op) -> Option<Value> {
    let inner = op.operands(ir)[0]
        .defining_op(ir)
        .filter(|&inner| views::is_regrouping(ir, inner) && twin(ir, op).is_none())?;
    let original = Some(inner.operands(ir)[0]).filter(|original| original.ty(ir) == op.results(ir)[0].ty(ir))?;
    let grouping = grouping_of(ir, op).ok()?;
    let (middle, result) = ends(ir, op);
    // Two dynamic sizes that were merged could be split another way.
    let is_determined =
        middle.shape.len() > result.shape.len() || grouping.split(result.shape).all(|group| dynamic_count(group) < 2);
    (dynamic_count(result.shape) < 2 || (is_determined && grouping == grouping_of(ir, inner).ok()?)).then_some(original)
}

//! The folders of the ops that rearrange elements.

use smalti_ir::{Attr, Ir, Op, OpView, Shape, Type, Value};
use smalti_passes::rewrite::{Fold, FoldResult, Folded};

use super::shapes::{Dim, Dims, POISON_INDEX, broadcasts_to, dims, dims_of, integers, is_scalable, is_vector};
use super::*;
use crate::elements::{filled, gathered, only_element, reshaped};
use crate::ub::{is_poison, poison_attr};

/// The most elements for which a constant is copied to change a part of it, if it has other uses.
const SMALL_CONSTANT: i64 = 256;

/// The operand and the type of the result of a conversion.
fn ends(ir: &Ir, op: Op) -> (Value, Type) {
    (op.operands(ir)[0], op.results(ir)[0].ty(ir))
}

pub fn set_source(ir: &mut Ir, op: Op, source: Value) -> Folded {
    ir.set_operand(op, 0, source);
    Folded::InPlace
}

/// The result of type `ty` that any rearrangement of a constant gives, if its elements are all equal or it is poison.
pub fn uniform(ir: &Ir, constant: Option<Attr>, ty: Type) -> Option<Attr> {
    let constant = constant?;
    if is_poison(ir, constant) { Some(constant) } else { filled(ir, ty, only_element(ir, constant)?) }
}

/// What `value` repeats, if it is a broadcast, or a cast that only adds leading dimensions.
pub fn broadcast_source(ir: &Ir, value: Value) -> Option<Value> {
    let source = *value.defining_op(ir)?.operands(ir).first()?;
    let adds_dims = value.producer::<ShapeCastOp>(ir).is_some() && dims_of(ir, value).ends_with(&dims_of(ir, source));
    (adds_dims || value.producer::<BroadcastOp>(ir).is_some()).then_some(source)
}

/// The scalar that all elements of `value` are.
pub fn splat_source(ir: &Ir, value: Value) -> Option<Value> {
    Some(value.producer::<BroadcastOp>(ir)?.source(ir)).filter(|source| !is_vector(ir, source.ty(ir)))
}

fn without_leading_units(dims: Dims) -> Dims {
    dims.into_iter().skip_while(|&dim| dim == Dim::UNIT).collect()
}

pub static BROADCAST: Fold = Fold(|ir, op, constants| {
    let (source, ty) = ends(ir, op);
    if source.ty(ir) == ty {
        return source.into();
    }
    let significant = |value| without_leading_units(dims_of(ir, value));
    let inner = source.producer::<ShapeCastOp>(ir).map(|cast| cast.source(ir));
    match inner.filter(|&inner| significant(inner) == significant(source)) {
        Some(inner) if broadcasts_to(&dims_of(ir, inner), &dims(ir, ty)) => set_source(ir, op, inner),
        _ => uniform(ir, constants[0], ty).into(),
    }
});

/// Whether a transpose moves only dimensions of size 1, and so no element.
pub fn keeps_order(ir: &Ir, op: TransposeOp) -> bool {
    let source = dims_of(ir, op.vector(ir));
    op.permutation(ir).iter().filter(|&&dim| source[dim as usize] != Dim::UNIT).is_sorted()
}

pub static SHAPE_CAST: Fold = Fold(|ir, op, constants| {
    let (source, ty) = ends(ir, op);
    if source.ty(ir) == ty {
        return source.into();
    }
    let is_cast = source.producer::<ShapeCastOp>(ir).is_some();
    match source.defining_op(ir) {
        Some(inner) if is_cast || inner.cast(ir).is_some_and(|inner| keeps_order(ir, inner)) => {
            set_source(ir, op, inner.operands(ir)[0])
        }
        _ => uniform(ir, constants[0], ty).or_else(|| reshaped(ir, constants[0]?, ty)).into(),
    }
});

pub static BITCAST: Fold = Fold(|ir, op, constants| {
    let (source, ty) = ends(ir, op);
    match source.producer::<BitcastOp>(ir).map(|inner| inner.source(ir)) {
        _ if source.ty(ir) == ty => source.into(),
        Some(inner) if inner.ty(ir) == ty => inner.into(),
        Some(inner) => set_source(ir, op, inner),
        None => constants[0].and_then(|constant| widen_splat(ir, constant, ty)).into(),
    }
});

/// A splat read as wider elements is a splat too.
fn widen_splat(ir: &Ir, constant: Attr, ty: Type) -> Option<Attr> {
    let number = crate::arith::int::Int::of_splat(ir, constant)?;
    let from = constant.ty(ir)?.element(ir);
    let to = ty.element(ir);
    let narrow = number.width();
    let wide = to.bit_width(ir)?;
    let are_ints = from.as_integer(ir).is_some() && to.as_integer(ir).is_some();
    if !(are_ints || (from, to) == (Type::F16, Type::F32)) || narrow >= wide || wide.checked_rem(narrow) != Some(0) {
        return None;
    }
    let one = num_bigint::BigInt::from(1);
    crate::arith::int::splat(ir, ty, number.unsigned() * (((&one << wide) - 1) / ((&one << narrow) - 1)))
}

pub static TRANSPOSE: Fold = Fold(|ir, op, constants| {
    let (source, ty) = ends(ir, op);
    match uniform(ir, constants[0], ty) {
        None if source.ty(ir) == ty && keeps_order(ir, TransposeOp::wrap(op)) => source.into(),
        constant => constant.into(),
    }
});

pub static SHUFFLE: Fold = Fold(|ir, op, constants| {
    let op = ShuffleOp::wrap(op);
    if let Some(folded) = shuffle(ir, op, constants) {
        return folded;
    }
    // An index into a poison operand is the poison index.
    let first = dims_of(ir, op.v1(ir)).first().map_or(1, |dim| dim.size);
    let picks_poison = |index: i64| constants[usize::from(index >= first)].is_some_and(|side| is_poison(ir, side));
    let mask = integers(op.mask(ir).iter().map(|&index| if picks_poison(index) { POISON_INDEX } else { index }));
    if mask[..] == *op.mask(ir) {
        return Folded::No;
    }
    op.set(ir, ShuffleOp::MASK, &mask);
    Folded::InPlace
});

fn shuffle(ir: &Ir, op: ShuffleOp, constants: &[Option<Attr>]) -> Option<Folded> {
    let mask = op.mask(ir);
    let ty = op.vector(ir).ty(ir);
    let first = dims_of(ir, op.v1(ir)).first()?.size;
    let second = dims_of(ir, op.v2(ir)).first()?.size;
    for (whole, start, count) in [(op.v1(ir), 0, first), (op.v2(ir), first, second)] {
        if mask.iter().copied().eq(start..start.saturating_add(count)) {
            return Some(whole.into());
        }
    }
    let sources = [constants[0]?, constants[1]?];
    let Some(&known) = sources.iter().find(|&&source| !is_poison(ir, source)) else {
        return Some(poison_attr(ir).into());
    };
    let pick = |position: Shape| match mask[position[0] as usize] {
        index if index == POISON_INDEX || is_poison(ir, sources[usize::from(index >= first)]) => (known, Shape::new()),
        index if index < first => (sources[0], [index][..].into()),
        index => (sources[1], [index - first][..].into()),
    };
    (ty.rank(ir) == Some(1)).then(|| gathered(ir, ty, &pick))?.map(Folded::from)
}

/// The offset of a block in each dimension of `whole`.
pub fn slice_offsets(ir: &Ir, op: ExtractStridedSliceOp) -> Shape {
    let mut offsets = integers(op.offsets(ir));
    offsets.resize(dims_of(ir, op.source(ir)).len(), 0);
    offsets
}

pub fn shifted(position: &[i64], offsets: &[i64]) -> Shape {
    position.iter().zip(offsets).map(|(at, offset)| at + offset).collect()
}

pub static EXTRACT_SLICE: Fold = Fold(|ir, op, constants| {
    let (source, ty) = ends(ir, op);
    let slice = ExtractStridedSliceOp::wrap(op);
    if source.ty(ir) == ty {
        return source.into();
    }
    let offsets = slice_offsets(ir, slice);
    if let Some((inserted, inner_offsets)) = inserted_block(ir, source, &offsets, &dims(ir, ty)) {
        let count = integers(slice.offsets(ir)).len();
        slice.set(ir, ExtractStridedSliceOp::OFFSETS, &inner_offsets[..count]);
        return set_source(ir, op, inserted);
    }
    let Some(whole) = constants[0].filter(|constant| constant.as_dense(ir).is_some()) else { return Folded::No };
    uniform(ir, Some(whole), ty).or_else(|| gathered(ir, ty, &|position| (whole, shifted(&position, &offsets)))).into()
});

/// The block that was inserted into `vector` and holds all of the part at `offsets`, and the part's offsets in it.
fn inserted_block(ir: &Ir, mut vector: Value, offsets: &[i64], part: &[Dim]) -> Option<(Value, Shape)> {
    loop {
        let insert = vector.producer::<InsertStridedSliceOp>(ir)?;
        let block = Some(dims_of(ir, insert.value_to_store(ir))).filter(|block| block.len() == part.len())?;
        let inner: Shape = offsets.iter().zip(insert.offsets(ir)).map(|(at, start)| at - start).collect();
        let spans = || inner.iter().zip(part).zip(&block).map(|((&at, part), block)| (at, at + part.size, block.size));
        if spans().all(|(start, end, size)| start >= 0 && end <= size) {
            return Some((insert.value_to_store(ir), inner));
        }
        // In a graph region the chain may have no end.
        let is_earlier = insert.dest(ir).defining_op(ir).is_some_and(|next| next.is_before(ir, *insert));
        (is_earlier && spans().any(|(start, end, size)| end <= 0 || start >= size)).then_some(())?;
        vector = insert.dest(ir);
    }
}

/// The constant `whole`, which `dest` is, with the constant `part` at `offsets`.
pub fn overwritten(ir: &Ir, dest: Value, [part, whole]: [Attr; 2], offsets: &[i64]) -> Option<Attr> {
    let ty = dest.ty(ir);
    let part_shape = part.ty(ir)?.shape(ir).unwrap_or_default();
    let count = ty.element_count(ir).filter(|_| !is_scalable(ir, ty) && whole.as_dense(ir).is_some())?;
    // A huge splat must not be spelled out.
    if count > SMALL_CONSTANT && dest.single_use(ir).is_none() || count > 1 << 20 {
        return None;
    }
    let extra = offsets.len().checked_sub(part_shape.len())?;
    gathered(ir, ty, &|position| {
        let inner: Shape = position.iter().zip(offsets).map(|(at, start)| at - start).collect();
        let sizes = std::iter::repeat_n(&1, extra).chain(part_shape);
        let is_inside = inner.iter().zip(sizes).all(|(at, &size)| (0..size).contains(at));
        if is_inside { (part, inner[extra..].into()) } else { (whole, position) }
    })
}

pub static INSERT_SLICE: Fold = Fold(|ir, op, constants| {
    let insert = InsertStridedSliceOp::wrap(op);
    let part = insert.value_to_store(ir);
    let dest = insert.dest(ir);
    let offsets = integers(insert.offsets(ir));
    let taken = part.producer::<ExtractStridedSliceOp>(ir);
    let is_put_back = taken.is_some_and(|taken| taken.source(ir) == dest && slice_offsets(ir, taken) == offsets);
    match constants {
        _ if part.ty(ir) == dest.ty(ir) => part.into(),
        _ if is_put_back || splat_source(ir, part).is_some_and(|all| splat_source(ir, dest) == Some(all)) => {
            dest.into()
        }
        &[Some(part), Some(whole)] => overwritten(ir, dest, [part, whole], &offsets).into(),
        _ => Folded::No,
    }
});

pub static FROM_ELEMENTS: Fold = Fold(|ir, op, constants| {
    let (first, ty) = ends(ir, op);
    let taken = first.producer::<ToElementsOp>(ir).filter(|taken| taken.results(ir) == op.operands(ir));
    if let Some(whole) = taken.map(|taken| taken.source(ir)).filter(|whole| whole.ty(ir) == ty) {
        return whole.into();
    }
    let elements: Option<Vec<Attr>> = constants.iter().copied().collect();
    elements.and_then(|elements| ir.dense_from_attrs(ty, &elements).ok()).into()
});

pub static TO_ELEMENTS: Fold = Fold(|ir, op, _| {
    let source = op.operands(ir)[0];
    if let Some(cast) = source.producer::<ShapeCastOp>(ir) {
        return set_source(ir, op, cast.source(ir));
    }
    match (source.producer::<FromElementsOp>(ir), splat_source(ir, source)) {
        (Some(made), _) => Folded::Into(made.operands(ir).iter().copied().map(FoldResult::Value).collect()),
        (_, Some(all)) => Folded::Into(op.results(ir).iter().map(|_| FoldResult::Value(all)).collect()),
        _ => Folded::No,
    }
});

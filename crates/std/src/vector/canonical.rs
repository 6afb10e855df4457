//! The canonical forms of the vector ops. Each pattern gives the value that replaces its op, if it applies.

use smalti_ir::{Builder, Ir, Op, Shape, Type, Value};

use super::fold::{broadcast_source, keeps_order, shifted, slice_offsets, splat_source};
use super::fold_position::known_position;
use super::masks::is_masked;
use super::shapes::{Dim, broadcasts_to, dims, dims_of, integers, is_scalable, is_vector};
use super::*;
use crate::arith::{self, FastMathAttr};
use crate::elements::{linear_index, position_of};
use crate::rewrite::canonical;
use crate::ub;

canonical! {
    BROADCAST: broadcast_directly, broadcast_as_shape_cast;
    SHAPE_CAST: reshape_broadcast, reshape_elements;
    TRANSPOSE: merge_transposes, keep_splat, transpose_elements, transpose_broadcast, transpose_shape_cast;
    SHUFFLE: keep_splat, shuffle_as_interleave, shuffle_as_broadcast, drop_unpicked_operand;
    EXTRACT: extract_from_broadcast, extract_elements, extract_as_shape_cast;
    INSERT: insert_as_broadcast, insert_into_splat, inserts_as_elements;
    EXTRACT_SLICE: slice_constant_mask, keep_splat, slice_broadcast, slice_as_extract, merge_slices;
    FROM_ELEMENTS: elements_as_broadcast, elements_as_shape_cast;
    REDUCTION: reduce_single_element;
    MULTI_REDUCTION: reduce_unit_dims;
}

fn result_type(ir: &Ir, op: impl Into<Op>) -> Type {
    op.into().results(ir)[0].ty(ir)
}

/// `source` broadcast to the type of `op`, if it can be.
fn broadcast_like(b: &mut Builder<'_>, op: impl Into<Op>, source: Value) -> Option<Value> {
    let ty = result_type(b, op);
    (is_vector(b, ty) && broadcasts_to(&dims_of(b, source), &dims(b, ty))).then(|| broadcast(b, ty, source).ok())?
}

/// `source` in the shape of `op`, if it is a vector of as many elements.
fn reshape_like(b: &mut Builder<'_>, op: impl Into<Op>, source: Value) -> Option<Value> {
    let from = source.ty(b);
    let to = result_type(b, op);
    let measure = |ty: Type| (ty.element_count(b), dims(b, ty).iter().filter(|dim| dim.is_scalable).count());
    (is_vector(b, to) && to.element_count(b).is_some() && measure(from) == measure(to))
        .then(|| shape_cast(b, to, source).ok())?
}

/// Any rearrangement of one scalar is a broadcast of it.
fn keep_splat(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let scalar = splat_source(b, op.operands(b)[0])?;
    op.operands(b).iter().all(|&operand| splat_source(b, operand) == Some(scalar)).then_some(())?;
    broadcast_like(b, op, scalar)
}

fn broadcast_directly(b: &mut Builder<'_>, op: BroadcastOp) -> Option<Value> {
    let source = op.source(b).producer::<BroadcastOp>(b)?.source(b);
    broadcast_like(b, op, source)
}

fn broadcast_as_shape_cast(b: &mut Builder<'_>, op: BroadcastOp) -> Option<Value> {
    let source = op.source(b);
    reshape_like(b, op, source)
}

fn reshape_broadcast(b: &mut Builder<'_>, op: ShapeCastOp) -> Option<Value> {
    let source = op.source(b).producer::<BroadcastOp>(b)?.source(b);
    // The cast must leave alone the dimensions in which elements differ.
    let varying = dims_of(b, source).into_iter().skip_while(|&dim| dim == Dim::UNIT).count();
    let [before, after] = [op.source(b), op.result(b)].map(|value| dims_of(b, value));
    after.ends_with(&before[before.len() - varying..]).then(|| broadcast_like(b, op, source))?
}

/// The vector of the type of `op` with the elements that `from_elements` got, from the places that `source` gives.
fn rearranged(b: &mut Builder<'_>, op: Op, source: &dyn Fn(Shape) -> Shape) -> Option<Value> {
    let whole = op.operands(b)[0];
    let ty = result_type(b, op);
    let elements = whole.producer::<FromElementsOp>(b)?.operands(b);
    let from = whole.ty(b).shape(b)?;
    let to = ty.shape(b)?;
    let element = |index| Some(elements[linear_index(from, &source(position_of(to, index)))? as usize]);
    let chosen: Vec<Value> = (0..ty.element_count(b)?).map(element).collect::<Option<_>>()?;
    from_elements(b, ty, &chosen).ok()
}

fn reshape_elements(b: &mut Builder<'_>, op: ShapeCastOp) -> Option<Value> {
    let elements = op.source(b).producer::<FromElementsOp>(b)?.operands(b).to_vec();
    let ty = result_type(b, op);
    from_elements(b, ty, &elements).ok()
}

fn merge_transposes(b: &mut Builder<'_>, op: TransposeOp) -> Option<Value> {
    let inner = op.vector(b).producer::<TransposeOp>(b)?;
    let order = integers(op.permutation(b).iter().map(|&dim| inner.permutation(b)[dim as usize]));
    let source = inner.vector(b);
    transpose(b, source, &order).ok()
}

fn transpose_elements(b: &mut Builder<'_>, op: TransposeOp) -> Option<Value> {
    let order = Shape::from(op.permutation(b));
    rearranged(b, *op, &|after| {
        let mut before = after.clone();
        for (&index, &dim) in after.iter().zip(&order) {
            before[dim as usize] = index;
        }
        before
    })
}

/// A transpose that leaves in place each dimension in which elements differ only changes the broadcast.
fn transpose_broadcast(b: &mut Builder<'_>, op: TransposeOp) -> Option<Value> {
    let source = op.vector(b).producer::<BroadcastOp>(b)?.source(b);
    let mut moves = (0..).zip(op.permutation(b)).collect::<Vec<(i64, _)>>().into_iter().rev();
    let stays =
        dims_of(b, source).iter().rev().zip(&mut moves).all(|(&dim, (to, &from))| dim == Dim::UNIT || to == from);
    stays.then(|| broadcast_like(b, op, source))?
}

/// A transpose that moves no element joins the cast before it.
fn transpose_shape_cast(b: &mut Builder<'_>, op: TransposeOp) -> Option<Value> {
    let source = op.vector(b).producer::<ShapeCastOp>(b)?.source(b);
    keeps_order(b, op).then(|| reshape_like(b, op, source))?
}

fn shuffle_as_interleave(b: &mut Builder<'_>, op: ShuffleOp) -> Option<Value> {
    let first = op.v1(b);
    let second = op.v2(b);
    let &[length] = first.ty(b).shape(b).filter(|_| first.ty(b) == second.ty(b))? else { return None };
    let alternates = op.mask(b).iter().copied().eq((0..length).flat_map(|index| [index, index + length]));
    alternates.then(|| interleave(b, first, second).ok())?
}

fn shuffle_as_broadcast(b: &mut Builder<'_>, op: ShuffleOp) -> Option<Value> {
    let (&[index], true) = (op.mask(b), dims_of(b, op.v1(b)).is_empty()) else { return None };
    let source = op.operands(b)[usize::from(index != 0)];
    broadcast_like(b, op, source)
}

/// An operand from which nothing is picked may as well be poison.
fn drop_unpicked_operand(b: &mut Builder<'_>, op: ShuffleOp) -> Option<Value> {
    let mask = Shape::from(op.mask(b));
    let mut operands = [op.v1(b), op.v2(b)];
    let first = dims_of(b, operands[0]).first().map_or(1, |dim| dim.size);
    let is_picked = |side: usize| mask.iter().any(|&index| index >= 0 && usize::from(index >= first) == side);
    let unpicked = (0..2).find(|&side| !is_picked(side) && operands[side].producer::<ub::PoisonOp>(b).is_none())?;
    let ty = operands[unpicked].ty(b);
    operands[unpicked] = ub::poison(b, ty).ok()?;
    shuffle(b, operands[0], operands[1], &mask).ok()
}

fn extract_from_broadcast(b: &mut Builder<'_>, op: ExtractOp) -> Option<Value> {
    let source = broadcast_source(b, op.source(b))?;
    broadcast_like(b, op, source)
}

fn extract_elements(b: &mut Builder<'_>, op: ExtractOp) -> Option<Value> {
    let at = known_position(b, *op)?;
    rearranged(b, *op, &|inner| at.iter().copied().chain(inner).collect())
}

fn extract_as_shape_cast(b: &mut Builder<'_>, op: ExtractOp) -> Option<Value> {
    let source = op.source(b);
    known_position(b, *op).and_then(|_| reshape_like(b, op, source))
}

fn insert_as_broadcast(b: &mut Builder<'_>, op: InsertOp) -> Option<Value> {
    let part = op.value_to_store(b);
    let ty = result_type(b, op);
    let fills = part.ty(b).element_count(b)? == ty.element_count(b)?;
    (fills && !is_scalable(b, ty)).then(|| broadcast_like(b, op, part))?
}

fn insert_into_splat(b: &mut Builder<'_>, op: InsertOp) -> Option<Value> {
    let scalar = splat_source(b, op.value_to_store(b)).filter(|&scalar| splat_source(b, op.dest(b)) == Some(scalar))?;
    broadcast_like(b, op, scalar)
}

/// The most elements that a chain of inserts is taken apart into.
const MAX_ELEMENTS: i64 = 1 << 16;

/// A chain of inserts that sets every element is `from_elements`.
fn inserts_as_elements(b: &mut Builder<'_>, op: InsertOp) -> Option<Value> {
    let result = op.result(b);
    let ty = result_type(b, op);
    let goes_on = result.users(b).any(|user| user.cast::<InsertOp>(b).is_some_and(|next| next.dest(b) == result));
    let count = ty.element_count(b).filter(|&count| !goes_on && !is_scalable(b, ty) && count <= MAX_ELEMENTS)? as usize;
    let mut is_set = vec![false; count];
    let mut missing = count;
    let mut chain = Vec::new();
    let mut next = op;
    loop {
        let part = next.value_to_store(b);
        let start = linear_index(ty.shape(b)?, &known_position(b, *next)?)? as usize;
        let length = part.ty(b).element_count(b).unwrap_or(1) as usize;
        missing -= is_set
            .get_mut(start..start + length)?
            .iter_mut()
            .fold(0, |new, set| new + usize::from(!std::mem::replace(set, true)));
        chain.push((part, start));
        if missing == 0 {
            break;
        }
        next = next
            .dest(b)
            .producer::<InsertOp>(b)
            .filter(|&earlier| earlier != op && earlier.result(b).single_use(b).is_some())?;
    }
    let mut elements = vec![result; count];
    for (part, start) in chain.into_iter().rev() {
        let scalars =
            if is_vector(b, part.ty(b)) { to_elements(b, part).ok()?.results(b).to_vec() } else { vec![part] };
        elements[start..][..scalars.len()].copy_from_slice(&scalars);
    }
    from_elements(b, ty, &elements).ok()
}

fn slice_constant_mask(b: &mut Builder<'_>, op: ExtractStridedSliceOp) -> Option<Value> {
    let bounds = op.source(b).producer::<ConstantMaskOp>(b)?.mask_dim_sizes(b);
    let ty = result_type(b, op);
    let spans = bounds.iter().zip(slice_offsets(b, op)).zip(ty.shape(b)?);
    let mut bounds = integers(spans.map(|((bound, offset), &size)| (bound - offset).clamp(0, size)));
    if bounds.contains(&0) {
        bounds.fill(0);
    }
    constant_mask(b, ty, &bounds).ok()
}

fn slice_at(b: &mut Builder<'_>, source: Value, offsets: &[i64], sizes: &[i64]) -> Option<Value> {
    extract_strided_slice(b, source, offsets, sizes, &vec![1; sizes.len()]).ok()
}

/// A slice of a broadcast is a broadcast of a slice.
fn slice_broadcast(b: &mut Builder<'_>, op: ExtractStridedSliceOp) -> Option<Value> {
    let source = op.source(b).producer::<BroadcastOp>(b)?.source(b);
    let inner = dims_of(b, source);
    let part = dims_of(b, op.result(b));
    let offsets = slice_offsets(b, op);
    let extra = part.len() - inner.len();
    let span = |(dim, &size): (usize, &Dim)| match size {
        Dim::UNIT => (0, 1),
        _ => (offsets[extra + dim], part[extra + dim].size),
    };
    let (offsets, sizes): (Shape, Shape) = inner.iter().enumerate().map(span).unzip();
    let source = if broadcasts_to(&inner, &part) { source } else { slice_at(b, source, &offsets, &sizes)? };
    broadcast_like(b, op, source)
}

/// A slice that is one whole part of its source is an extract.
fn slice_as_extract(b: &mut Builder<'_>, op: ExtractStridedSliceOp) -> Option<Value> {
    let source = op.source(b);
    let whole = dims_of(b, op.source(b));
    let part = dims_of(b, op.result(b));
    let listed = integers(op.sizes(b)).len();
    let cut = (0..listed).rposition(|dim| whole[dim] != part[dim]).map(|last| last + 1)?;
    if is_scalable(b, source.ty(b)) || cut == whole.len() || part[..cut].iter().any(|&dim| dim != Dim::UNIT) {
        return None;
    }
    let count = (cut..whole.len() - 1).find(|&dim| part[dim] != Dim::UNIT).unwrap_or(whole.len() - 1);
    let at = slice_offsets(b, op);
    let extracted = extract(b, source, &at[..count]).ok()?;
    reshape_like(b, op, extracted)
}

fn merge_slices(b: &mut Builder<'_>, op: ExtractStridedSliceOp) -> Option<Value> {
    let inner = op.source(b).producer::<ExtractStridedSliceOp>(b)?;
    let count = integers(op.sizes(b)).len().max(integers(inner.sizes(b)).len());
    let offsets = shifted(&slice_offsets(b, op), &slice_offsets(b, inner));
    let sizes = Shape::from(result_type(b, op).shape(b)?);
    let source = inner.source(b);
    slice_at(b, source, &offsets[..count], &sizes[..count])
}

fn elements_as_broadcast(b: &mut Builder<'_>, op: FromElementsOp) -> Option<Value> {
    let first = op.operands(b)[0];
    op.operands(b).iter().all(|&element| element == first).then(|| broadcast_like(b, op, first))?
}

/// All elements of a vector, or of one part of it, in their order, are that part in another shape.
fn elements_as_shape_cast(b: &mut Builder<'_>, op: FromElementsOp) -> Option<Value> {
    let first = op.operands(b)[0].producer::<ExtractOp>(b)?;
    let source = first.source(b);
    let count = op.operands(b).len() as i64;
    let shape = source.ty(b).shape(b).filter(|_| !is_scalable(b, source.ty(b)))?;
    let trailing = |dim: usize| shape[dim..].iter().try_fold(1i64, |product, &size| product.checked_mul(size));
    let leading = (0..=shape.len()).find(|&dim| trailing(dim) == Some(count))?;
    let at = known_position(b, *first)?;
    let start = linear_index(shape, &at[..leading])?;
    let is_in_order = (start..).zip(op.operands(b)).all(|(index, element)| {
        let taken = element.producer::<ExtractOp>(b).filter(|taken| taken.source(b) == source);
        taken.and_then(|taken| linear_index(shape, &known_position(b, *taken)?)) == Some(index)
    });
    let part =
        is_in_order.then(|| if leading == 0 { Some(source) } else { extract(b, source, &at[..leading]).ok() })??;
    reshape_like(b, op, part)
}

/// Combines two scalars or vectors as the reduction `op` does.
fn combine(b: &mut Builder<'_>, op: Op, kind: CombiningKind, operands: [Value; 2]) -> Option<Value> {
    use CombiningKind as From;
    use arith::OpKind as To;
    let ty = operands[0].ty(b);
    let is_float = ty.element(b).as_float(b).is_some();
    let kind = match kind {
        From::Add if is_float => To::Addf,
        From::Mul if is_float => To::Mulf,
        From::Add => To::Addi,
        From::Mul => To::Muli,
        From::Minui => To::Minui,
        From::Minsi => To::Minsi,
        From::Maxui => To::Maxui,
        From::Maxsi => To::Maxsi,
        From::And => To::Andi,
        From::Or => To::Ori,
        From::Xor => To::Xori,
        From::Minnumf => To::Minnumf,
        From::Maxnumf => To::Maxnumf,
        From::Minimumf => To::Minimumf,
        From::Maximumf => To::Maximumf,
        From::Minimumnumf => To::Minimumnumf,
        From::Maximumnumf => To::Maximumnumf,
    };
    let flags = op.attr(b, "fastmath").filter(|&flags| is_float && FastMathAttr::cast(b, flags).is_some());
    arith::canonical::build_with(b, kind, &operands, ty, &[("fastmath", flags)])
}

/// arith takes only signless integers.
fn has_sign(ir: &Ir, vector: Value) -> bool {
    vector.ty(ir).element(ir).as_integer(ir).is_some_and(|(_, sign)| sign != smalti_ir::Signedness::Signless)
}

fn reduce_single_element(b: &mut Builder<'_>, op: ReductionOp) -> Option<Value> {
    let source = op.vector(b);
    let kind = op.kind(b);
    let dims = dims_of(b, op.vector(b));
    if is_masked(b, *op) || (op.acc(b).is_some() && has_sign(b, source)) || dims.iter().any(|&dim| dim != Dim::UNIT) {
        return None;
    }
    let element = extract(b, source, &vec![0; dims.len()]).ok()?;
    op.acc(b).map_or(Some(element), |acc| combine(b, *op, kind, [element, acc]))
}

fn reduce_unit_dims(b: &mut Builder<'_>, op: MultiReductionOp) -> Option<Value> {
    let source = op.source(b);
    let acc = op.acc(b);
    let kind = op.kind(b);
    let dims = dims_of(b, op.source(b));
    if is_masked(b, *op)
        || has_sign(b, source)
        || op.reduction_dims(b).iter().any(|&dim| dims[dim as usize] != Dim::UNIT)
    {
        return None;
    }
    let squeezed = reshape_like(b, op, source).or_else(|| extract(b, source, &vec![0; dims.len()]).ok())?;
    combine(b, *op, kind, [squeezed, acc])
}

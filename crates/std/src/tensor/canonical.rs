//! The canonical forms of the tensor ops. Each pattern gives the value that replaces its op, if it applies.

use smalti_ir::effects::is_effect_free;
use smalti_ir::{Builder, Ir, Mapping, Op, Shape, Type, Value};

use super::fold::{knows_as_much, more_static};
use super::slicing::absorb_cast;
use super::verify::{grouping, infer_concat, last_group, padded_shape};
use super::*;
use crate::rewrite::canonical;
use crate::slices::MixedList;

canonical! {
    CAST: merge_casts, absorb_cast, cast_empty;
    BITCAST: merge_bitcasts;
    EMPTY: use_constant_sizes;
    GENERATE: use_constant_sizes;
    PAD: drop_zero_padding, use_known_padding;
    DIM: skip_cast, dim_of_destination;
    EXTRACT: skip_cast, extract_generated;
    INSERT: insert_before_cast;
    CONCAT: use_known_shape;
    REGROUP: merge_regroupings, regroup_elements, collapse_before_cast;
}

fn result_type(ir: &Ir, op: impl Into<Op>) -> Type {
    op.into().results(ir)[0].ty(ir)
}

/// A copy of `op` with other operands, whose result has the type `ty`.
fn retyped(b: &mut Builder<'_>, op: Op, operands: &[Value], ty: Type) -> Option<Op> {
    let copy = b.clone_op(op);
    b.set_operands(copy, operands);
    let result = copy.results(b)[0];
    b.set_type(result, ty);
    b.push(copy).ok().map(|()| copy)
}

/// The result of `new`, as the type that `old` has.
fn in_place_of(b: &mut Builder<'_>, old: impl Into<Op>, new: Op) -> Option<Value> {
    let result = new.results(b)[0];
    let ty = result_type(b, old);
    cast_to(b, result, ty)
}

/// Two casts are one, if the type between them claims nothing that the others do not.
fn merge_casts(b: &mut Builder<'_>, op: CastOp) -> Option<Value> {
    let source = op.source(b).producer::<CastOp>(b)?.source(b);
    let to = result_type(b, op);
    let known = match (source.ty(b).shape(b), to.shape(b)) {
        (Some(from), Some(to)) => Some(join_shapes(from, to)),
        (from, to) => from.or(to).map(Shape::from),
    };
    let adds_nothing = op
        .source(b)
        .ty(b)
        .shape(b)
        .is_none_or(|middle| known.is_some_and(|known| join_shapes(&known, middle) == known));
    (adds_nothing && source.ty(b).has_compatible_shape(b, to)).then(|| cast(b, to, source).ok())?
}

fn cast_empty(b: &mut Builder<'_>, op: CastOp) -> Option<Value> {
    let made = op.source(b).producer::<EmptyOp>(b)?;
    let ty = result_type(b, op);
    let sizes = Mixed::join(shape_of(b, made.result(b)), made.operands(b));
    let unknown = sizes.iter().zip(ty.shape(b)?).filter(|(_, size)| **size == smalti_ir::DYNAMIC);
    let values: Vec<Value> = unknown.filter_map(|(size, _)| size.value()).collect();
    knows_as_much(b, ty, result_type(b, made)).then(|| empty(b, ty, &values).ok())?
}

fn merge_bitcasts(b: &mut Builder<'_>, op: BitcastOp) -> Option<Value> {
    let source = op.source(b).producer::<BitcastOp>(b)?.source(b);
    let ty = result_type(b, op);
    source.ty(b).has_compatible_shape(b, ty).then(|| bitcast(b, ty, source).ok())?
}

fn folded(ir: &Ir, statics: &[i64], values: &[Value]) -> (Shape, smallvec::SmallVec<[Value; 4]>) {
    let list: MixedList = Mixed::join(statics, values).iter().map(|item| item.folded(ir, |known| known >= 0)).collect();
    Mixed::split(&list)
}

fn use_constant_sizes(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (shape, values) = folded(b, shape_of(b, op.results(b)[0]), last_group(b, op));
    let ty = Some(result_type(b, op).with_shape(b, &shape)).filter(|_| values.len() < op.operands(b).len())?;
    let new = retyped(b, op, &values, ty)?;
    in_place_of(b, op, new)
}

fn drop_zero_padding(b: &mut Builder<'_>, op: PadOp) -> Option<Value> {
    let lists = [folded(b, op.static_low(b), op.low(b)), folded(b, op.static_high(b), op.high(b))];
    let source = op.source(b);
    let ty = result_type(b, op);
    (!op.nofold(b) && lists.iter().flat_map(|list| &list.0).all(|&count| count == 0)).then(|| cast_to(b, source, ty))?
}

/// Constant padding goes into the attributes, and all that is known of the shape into the result's type.
fn use_known_padding(b: &mut Builder<'_>, op: PadOp) -> Option<Value> {
    let low = folded(b, op.static_low(b), op.low(b));
    let high = folded(b, op.static_high(b), op.high(b));
    let source = more_static(b, op.source(b)).unwrap_or(op.source(b));
    let operands: Vec<Value> = [source].iter().chain(&low.1).chain(&high.1).copied().collect();
    let padded = padded_shape(shape_of(b, source), &low.0, &high.0);
    let old = result_type(b, op);
    let is_valid = padded.iter().all(|&size| size >= 0 || size == smalti_ir::DYNAMIC);
    if operands == op.operands(b) || !is_valid || !old.with_shape(b, &padded).has_compatible_shape(b, old) {
        return None;
    }
    let ty = old.with_shape(b, &join_shapes(&padded, old.shape(b)?));
    let new = retyped(b, *op, &operands, ty)?.cast::<PadOp>(b)?;
    new.set(b, PadOp::STATIC_LOW, &low.0);
    new.set(b, PadOp::STATIC_HIGH, &high.0);
    let sizes = b.int_array(Type::I32, &[1, low.1.len() as i64, high.1.len() as i64]);
    b.set_attr(new, "operandSegmentSizes", sizes);
    in_place_of(b, op, *new)
}

/// `op`, on another tensor.
fn with_source(b: &mut Builder<'_>, op: Op, source: Value) -> Option<Value> {
    let mut operands = op.operands(b).to_vec();
    let ty = result_type(b, op);
    operands[0] = source;
    retyped(b, op, &operands, ty).map(|new| new.results(b)[0])
}

fn skip_cast(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let source = op.operands(b)[0].producer::<CastOp>(b)?.source(b);
    let rank = source.ty(b).rank(b);
    (if op.is::<DimOp>(b) { rank != Some(0) } else { rank.is_some() }).then(|| with_source(b, op, source))?
}

fn insert_before_cast(b: &mut Builder<'_>, op: InsertOp) -> Option<Value> {
    let dest = more_static(b, op.dest(b))?;
    let mut operands = op.operands(b).to_vec();
    operands[1] = dest;
    let ty = dest.ty(b);
    let new = retyped(b, *op, &operands, ty)?;
    in_place_of(b, op, new)
}

/// Replacing elements keeps the shape.
fn dim_of_destination(b: &mut Builder<'_>, op: DimOp) -> Option<Value> {
    let maker = op.source(b).defining_op(b).filter(|maker| maker.is::<InsertOp>(b) || maker.is::<InsertSliceOp>(b))?;
    let dest = maker.operands(b)[1];
    with_source(b, *op, dest)
}

/// An element of a generated tensor is computed on its own.
fn extract_generated(b: &mut Builder<'_>, op: ExtractOp) -> Option<Value> {
    let body = op.tensor(b).producer::<GenerateOp>(b).filter(|made| is_effect_free(b, **made))?.body(b);
    let mut mapping = Mapping::new();
    let mut ops = body.ops(b).collect::<Vec<Op>>();
    let end = ops.pop()?;
    mapping.map_all(body.arguments(b), op.indices(b));
    for inner in ops {
        let copy = b.clone_op_with(inner, &mut mapping);
        b.push(copy).ok()?;
    }
    Some(mapping.value(end.operands(b)[0]))
}

/// The inputs and the result of a concatenation share what each knows of the shape.
fn use_known_shape(b: &mut Builder<'_>, op: ConcatOp) -> Option<Value> {
    let known = infer_concat(b, op).ok()?[0];
    let dim = op.dim(b) as usize;
    let old = result_type(b, op);
    let refined = |&input: &Value| {
        let mut shape = Shape::from(known.shape(b).unwrap_or_default());
        shape[dim] = shape_of(b, input)[dim];
        (input, input.ty(b).with_shape(b, &shape))
    };
    let inputs: Vec<(Value, Type)> = op.inputs(b).iter().map(refined).collect();
    let ty = old.with_shape(b, &join_shapes(known.shape(b)?, old.shape(b)?));
    if ty == old && inputs.iter().all(|&(input, ty)| input.ty(b) == ty) {
        return None;
    }
    let inputs: Vec<Value> = inputs.into_iter().map(|(input, ty)| cast_to(b, input, ty)).collect::<Option<_>>()?;
    let new = retyped(b, *op, &inputs, ty)?;
    in_place_of(b, op, new)
}

/// Two regroupings are one, where one can do what both do.
fn merge_regroupings(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let middle = op.operands(b)[0];
    let result = op.results(b)[0];
    let inner =
        middle.defining_op(b).filter(|&inner| OpKind::of(b, inner).is_some() && inner.def(b).is_in("Regrouping"))?;
    let source = inner.operands(b)[0];
    let ty = result.ty(b);
    let first = (grouping(b, inner).ok()?, shape_of(b, source));
    let second = (grouping(b, op).ok()?, shape_of(b, result));
    let expands = first.1.len() < second.1.len();
    let sizes: MixedList = match op.cast::<ExpandShapeOp>(b) {
        _ if first.1.len() == second.1.len() => return None,
        Some(expand) => Mixed::join(expand.static_output_shape(b), expand.output_shape(b)),
        None if expands && !ty.has_static_shape(b) => return None,
        None => Mixed::join(second.1, &[]),
    };
    let (coarse, fine) = if expands { (first, second) } else { (second, first) };
    let groups = Grouping::through(coarse, shape_of(b, middle), fine)?.dims();
    let groups: Vec<&[i64]> = groups.iter().map(Vec::as_slice).collect();
    let merged = if expands { expand_shape(b, source, &groups, &sizes) } else { collapse_shape(b, source, &groups) };
    cast_to(b, merged.ok()?, ty)
}

/// A tensor that is made from scalars is made in the new shape.
fn regroup_elements(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let source = op.operands(b)[0];
    let ty = result_type(b, op);
    let maker = source.defining_op(b).filter(|maker| maker.is::<SplatOp>(b) || maker.is::<FromElementsOp>(b))?;
    let operands = maker.operands(b).to_vec();
    (ty.has_static_shape(b) && source.ty(b).has_static_shape(b)).then_some(())?;
    retyped(b, maker, &operands, ty).map(|new| new.results(b)[0])
}

fn collapse_before_cast(b: &mut Builder<'_>, op: CollapseShapeOp) -> Option<Value> {
    let source = more_static(b, op.src(b))?;
    let ty = result_type(b, op).with_shape(b, &grouping(b, *op).ok()?.collapse(shape_of(b, source)));
    let new = retyped(b, *op, &[source], ty)?;
    in_place_of(b, op, new)
}

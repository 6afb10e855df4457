//! Canonical forms. Most move what is known into types, and keep the old type with a cast that users then absorb.

use smallvec::SmallVec;
use smalti_ir::{Builder, DYNAMIC, Ir, Op, OpState, Place, Result, Traits, Type, Value};
use smalti_passes::rewrite::{Canonical, Outcome, Rewriter, pattern};

use super::fold::{is_all, more_static};
use super::verify::allocated_sizes;
use super::views::{buffer, collapsed_type, dropped_by, ends, expanded_type, grouping_of, is_regrouping, window_parts};
use super::{
    AllocaOp, AllocaScopeOp, CastOp, CopyOp, DeallocOp, DimOp, ExpandShapeOp, ExtractStridedMetadataOp,
    ReinterpretCastOp, ReshapeOp, StoreOp, Strides, SubviewOp, ViewOp,
};
use crate::arith;
use crate::slices::{self, Extents, Grouping, Mixed, MixedList};

pub static ALLOCATION: Canonical = Canonical(&[pattern!(allocate_constant_sizes), pattern!(erase_unread)]);
pub static REALLOC: Canonical = Canonical(&[pattern!(erase_unread)]);
pub static SCOPE: Canonical = Canonical(&[pattern!(inline_scope)]);
pub static COPY: Canonical = Canonical(&[pattern!(erase_idle_copy)]);
pub static DIM: Canonical = Canonical(&[pattern!(load_size_of_reshape)]);
pub static METADATA: Canonical = Canonical(&[pattern!(use_known_metadata)]);
pub static REINTERPRET_CAST: Canonical =
    Canonical(&[pattern!(reinterpret_whole_source), pattern!(reinterpret_with_constants)]);
pub static SUBVIEW: Canonical =
    Canonical(&[pattern!(subview_with_constants), pattern!(subview_before_cast), pattern!(skip_whole_subview)]);
pub static REGROUP: Canonical = Canonical(&[pattern!(merge_regroupings), pattern!(regroup_before_cast)]);
pub static VIEW: Canonical = Canonical(&[pattern!(view_with_constants), pattern!(view_before_cast)]);

/// Replaces the one result of `op` by what `build` makes, cast to the type that it had.
fn replace_cast(
    rw: &mut Rewriter<'_>,
    op: Op,
    build: impl FnOnce(&mut Builder<'_>) -> Result<Value>,
) -> Result<Outcome> {
    let ty = op.results(rw)[0].ty(rw);
    let builder = &mut rw.before(op);
    let value = build(builder)?;
    let value = if value.ty(builder) == ty { value } else { super::cast(builder, ty, value)? };
    rw.replace(op, &[value])?;
    Ok(Outcome::Changed)
}

/// The type of `memref` once the constants among its dynamic `sizes` are in it, with the other sizes.
fn with_constant_sizes(ir: &Ir, memref: Value, sizes: &[Value]) -> Option<(Type, SmallVec<[Value; 4]>)> {
    let (shape, rest) = Mixed::split(&folded(ir, (buffer(ir, memref).shape, sizes), 0));
    (rest.len() < sizes.len()).then(|| (memref.ty(ir).with_shape(ir, &shape), rest))
}

/// A list with its constant operands from `least` up made static.
fn folded(ir: &Ir, (statics, values): (&[i64], &[Value]), least: i64) -> MixedList {
    Mixed::join(statics, values).iter().map(|item| item.folded(ir, |known| known >= least)).collect()
}

fn allocate_constant_sizes(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let sizes = allocated_sizes(rw, op);
    let Some((ty, rest)) = with_constant_sizes(rw, op.results(rw)[0], sizes) else { return Ok(Outcome::Unchanged) };
    let symbols = op.operands(rw)[sizes.len()..].to_vec();
    replace_cast(rw, op, |builder| {
        let mut state = OpState::like(builder, op);
        state.set_attr(
            builder,
            "operandSegmentSizes",
            builder.int_array(Type::I32, &[rest.len() as i64, symbols.len() as i64]),
        );
        (state.operands, state.result_types) = (rest.into_iter().chain(symbols).collect(), [ty][..].into());
        Ok(builder.create(state)?.results(builder)[0])
    })
}

fn erase_unread(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let mut uses = op.results(rw)[0].uses(rw);
    if !uses.all(|it| it.op.is::<DeallocOp>(rw) || (it.op.is::<StoreOp>(rw) && it.index == 1)) {
        return Ok(Outcome::Unchanged);
    }
    op.users(rw).chain([op]).collect::<Vec<_>>().into_iter().try_for_each(|op| rw.erase(op))?;
    Ok(Outcome::Changed)
}

/// A scope is of no use if nothing in it allocates, or if the scope around it ends right after it.
fn inline_scope(rw: &mut Rewriter<'_>, op: AllocaScopeOp) -> Result<Outcome> {
    let is_scope = |op: Op| op.is::<AllocaScopeOp>(rw) || op.has(rw, Traits::FUNCTION);
    let may_allocate = |inner: Op| inner.is::<AllocaOp>(rw) || !smalti_ir::effects::all_effects(rw, inner, |_, _| true);
    let is_last = op.next(rw).is_some_and(|next| next.next(rw).is_none())
        && op.parent_region(rw).is_some_and(|region| region.single_block(rw).is_some())
        && op.parent_op(rw).is_some_and(is_scope);
    let Some(body) = op.body_region(rw).entry(rw).filter(|_| is_last || !op.walk(rw).skip(1).any(may_allocate)) else {
        return Ok(Outcome::Unchanged);
    };
    let Some(exit) = body.last_op(rw) else { return Ok(Outcome::Unchanged) };
    let results = exit.operands(rw).to_vec();
    rw.erase(exit)?;
    rw.inline_block(body, Place::Before(*op), &[])?;
    rw.replace(op, &results)?;
    Ok(Outcome::Changed)
}

fn erase_idle_copy(rw: &mut Rewriter<'_>, op: CopyOp) -> Result<Outcome> {
    let is_idle =
        op.source(rw) == op.target(rw) || op.operands(rw).iter().any(|&end| buffer(rw, end).shape.contains(&0));
    if is_idle {
        rw.erase(op)?;
    }
    Ok(is_idle.into())
}

/// The shape may be overwritten later, so it is read directly after the reshape.
fn load_size_of_reshape(rw: &mut Rewriter<'_>, op: DimOp) -> Result<Outcome> {
    let index = op.index(rw);
    let is_early = |reshape: &ReshapeOp| match index.parent_block(rw) == reshape.parent_block(rw) {
        true => index.defining_op(rw).is_none_or(|maker| maker.is_before(rw, **reshape)),
        false => op.parent_block(rw) == reshape.parent_block(rw),
    };
    let Some(reshape) = op.source(rw).producer::<ReshapeOp>(rw).filter(is_early) else { return Ok(Outcome::Unchanged) };
    let shape = reshape.shape(rw);
    let builder = &mut rw.at(Place::After(*reshape), op);
    let size = super::load(builder, shape, &[index])?;
    let size = if size.ty(builder) == Type::INDEX { size } else { arith::index_cast(builder, Type::INDEX, size)? };
    rw.replace(op, &[size])?;
    Ok(Outcome::Changed)
}

/// The offset, sizes and strides that the type of `memref` states.
fn stated(ir: &Ir, memref: Value) -> Option<Extents> {
    let shape = buffer(ir, memref).shape;
    let layout = buffer(ir, memref).strides()?;
    Some([&[layout.offset], shape, &layout.steps].concat().into())
}

fn use_known_metadata(rw: &mut Rewriter<'_>, op: ExtractStridedMetadataOp) -> Result<Outcome> {
    let known = op.results(rw)[1..].iter().copied().zip(stated(rw, op.source(rw)).unwrap_or_default());
    let known: Vec<_> = known.filter(|&(result, known)| known != DYNAMIC && !result.is_unused(rw)).collect();
    for &(result, known) in &known {
        let constant = arith::constant_index(&mut rw.before(op), known)?;
        rw.replace_all_uses(result, constant);
    }
    let source =
        op.source(rw).producer::<CastOp>(rw).map(|cast| cast.source(rw)).filter(|&source| stated(rw, source).is_some());
    if let Some(source) = source {
        rw.set_operand(op, 0, source);
    }
    Ok((!known.is_empty() || source.is_some()).into())
}

/// Putting a memref together from its own parts gives it back.
fn reinterpret_whole_source(rw: &mut Rewriter<'_>, op: ReinterpretCastOp) -> Result<Outcome> {
    let Some(parts) = op.source(rw).producer::<ExtractStridedMetadataOp>(rw) else { return Ok(Outcome::Unchanged) };
    let refined = |memref: Value, list: MixedList| {
        let list = stated(rw, memref)?.into_iter().zip(list);
        Some(
            list.map(|(known, item)| if known == DYNAMIC { item } else { Mixed::Static(known) }).collect::<MixedList>(),
        )
    };
    let source = parts.source(rw);
    let old = parts.results(rw)[1..].iter().copied().map(Mixed::Dynamic).collect();
    let new = window_parts(rw, *op).into_iter().flat_map(|list| folded(rw, list, i64::MIN)).collect();
    if refined(source, old) == refined(op.result(rw), new) {
        return replace_cast(rw, *op, |_| Ok(source));
    }
    rw.set_operand(op, 0, source);
    Ok(Outcome::Changed)
}

fn window(ir: &Ir, op: Op) -> [MixedList; 3] {
    window_parts(ir, op).map(|(statics, values)| Mixed::join(statics, values))
}

/// The window of `op` with its constants made static, if it has any.
fn constant_window(ir: &Ir, op: Op) -> Option<[MixedList; 3]> {
    let [offsets, sizes, strides] = window_parts(ir, op);
    Some([folded(ir, offsets, 0), folded(ir, sizes, 0), folded(ir, strides, i64::MIN)])
        .filter(|new| *new != window(ir, op))
}

fn reinterpret_with_constants(rw: &mut Rewriter<'_>, op: ReinterpretCastOp) -> Result<Outcome> {
    let (Some([offsets, sizes, strides]), source) = (constant_window(rw, *op), op.source(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    replace_cast(rw, *op, |builder| super::reinterpret_cast(builder, source, [&offsets, &sizes, &strides]))
}

/// Replaces `op` by a view of `source` through `window` that lacks the same dimensions.
fn replace_subview(rw: &mut Rewriter<'_>, op: SubviewOp, source: Value, window: [MixedList; 3]) -> Result<Outcome> {
    let [offsets, sizes, strides] = window.each_ref().map(|list| Mixed::split(list).0);
    let fits = slices::out_of_bounds(buffer(rw, source).shape, &offsets, &sizes, &strides).is_none();
    let (Some(dropped), Some(layout), true) = (dropped_by(rw, op), buffer(rw, source).strides(), fits) else {
        return Ok(Outcome::Unchanged);
    };
    let kept =
        |list: &[i64]| list.iter().zip(&dropped).filter(|(_, gone)| !**gone).map(|(&it, _)| it).collect::<Extents>();
    let full = layout.window(&offsets, &strides);
    let ty = Strides { steps: kept(&full.steps), ..full }.memref(rw, &kept(&sizes), source.ty(rw))?;
    replace_cast(rw, *op, |builder| {
        super::subview_with_type(builder, ty, source, window.each_ref().map(|list| &list[..]))
    })
}

fn subview_with_constants(rw: &mut Rewriter<'_>, op: SubviewOp) -> Result<Outcome> {
    constant_window(rw, *op).map_or(Ok(Outcome::Unchanged), |window| replace_subview(rw, op, op.source(rw), window))
}

fn subview_before_cast(rw: &mut Rewriter<'_>, op: SubviewOp) -> Result<Outcome> {
    more_static(rw, op.source(rw))
        .map_or(Ok(Outcome::Unchanged), |source| replace_subview(rw, op, source, window(rw, *op)))
}

fn skip_whole_subview(rw: &mut Rewriter<'_>, op: SubviewOp) -> Result<Outcome> {
    let [offsets, sizes, strides] = window_parts(rw, *op);
    let (source, result) = ends(rw, *op);
    let value = op.source(rw);
    let has_sizes = folded(rw, sizes, 0).into_iter().eq(source.shape.iter().copied().map(Mixed::Static));
    if has_sizes && source.shape.len() == result.shape.len() && is_all(rw, offsets, 0) && is_all(rw, strides, 1) {
        return replace_cast(rw, *op, |_| Ok(value));
    }
    Ok(Outcome::Unchanged)
}

/// The sizes of the result of an `expand_shape`; for a `collapse_shape` only if they are static.
fn output_shape(ir: &Ir, op: Op) -> Option<MixedList> {
    let fixed = || Some(buffer(ir, op.results(ir)[0]).shape).filter(|shape| !shape.contains(&DYNAMIC));
    let expanded = op.cast::<ExpandShapeOp>(ir).map(|op| Mixed::join(op.static_output_shape(ir), op.output_shape(ir)));
    expanded.or_else(|| Some(Mixed::join(fixed()?, &[])))
}

/// Builds an `expand_shape` to `sizes`, or without them a `collapse_shape`.
fn regroup(
    builder: &mut Builder<'_>,
    ty: Type,
    source: Value,
    grouping: &Grouping,
    sizes: Option<&[Mixed]>,
) -> Result<Value> {
    let groups = grouping.dims();
    let groups: Vec<&[i64]> = groups.iter().map(Vec::as_slice).collect();
    match sizes.map(Mixed::split) {
        Some((statics, values)) => super::expand_shape(builder, ty, source, &groups, &values, &statics),
        None => super::collapse_shape(builder, ty, source, &groups),
    }
}

/// Two reshapes of contiguous buffers in a row are one, if that only splits or only merges.
fn merge_regroupings(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some(inner) = op.operands(rw)[0].defining_op(rw).filter(|&inner| is_regrouping(rw, inner)) else {
        return Ok(Outcome::Unchanged);
    };
    let (first, middle) = ends(rw, inner);
    let (_, last) = ends(rw, op);
    let source = inner.operands(rw)[0];
    let ty = op.results(rw)[0].ty(rw);
    let expands = last.shape.len() > first.shape.len();
    let near_first = (grouping_of(rw, inner)?, first.shape);
    let near_last = (grouping_of(rw, op)?, last.shape);
    let (coarse, fine) = if expands { (near_first, near_last) } else { (near_last, near_first) };
    let grouping = Grouping::through(coarse, middle.shape, fine);
    let sizes = output_shape(rw, op).filter(|_| expands);
    let is_contiguous = [first, middle, last].iter().all(|it| it.has_identity_layout());
    let Some(grouping) =
        grouping.filter(|_| is_contiguous && expands == sizes.is_some() && first.shape.len() != last.shape.len())
    else {
        return Ok(Outcome::Unchanged);
    };
    replace_cast(rw, op, |builder| regroup(builder, ty, source, &grouping, sizes.as_deref()))
}

fn regroup_before_cast(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let (Some(source), grouping) = (more_static(rw, op.operands(rw)[0]), grouping_of(rw, op)?) else {
        return Ok(Outcome::Unchanged);
    };
    let shape = buffer(rw, source).shape;
    let sizes = op.cast::<ExpandShapeOp>(rw).map(|op| folded(rw, (op.static_output_shape(rw), op.output_shape(rw)), 0));
    let ty = match sizes.as_ref().map(|sizes| Mixed::split(sizes).0) {
        Some(expanded) => {
            grouping.check(shape, &expanded).and_then(|()| expanded_type(rw, source.ty(rw), &grouping, &expanded))
        }
        None => collapsed_type(rw, source.ty(rw), &grouping, &grouping.collapse(shape)),
    };
    let Ok(ty) = ty else { return Ok(Outcome::Unchanged) };
    if ty == op.results(rw)[0].ty(rw) && sizes.is_none() {
        rw.set_operand(op, 0, source);
        return Ok(Outcome::Changed);
    }
    replace_cast(rw, op, |builder| regroup(builder, ty, source, &grouping, sizes.as_deref()))
}

fn view_with_constants(rw: &mut Rewriter<'_>, op: ViewOp) -> Result<Outcome> {
    let Some((ty, rest)) = with_constant_sizes(rw, op.result(rw), op.sizes(rw)) else { return Ok(Outcome::Unchanged) };
    let source = op.source(rw);
    let shift = op.byte_shift(rw);
    replace_cast(rw, *op, |builder| super::view(builder, ty, source, shift, &rest))
}

fn view_before_cast(rw: &mut Rewriter<'_>, op: ViewOp) -> Result<Outcome> {
    let source = op.source(rw).producer::<CastOp>(rw).map(|cast| cast.source(rw));
    let source = source.filter(|&source| buffer(rw, source).is_ranked && buffer(rw, source).has_identity_layout());
    if let Some(source) = source {
        rw.set_operand(op, 0, source);
    }
    Ok(source.is_some().into())
}

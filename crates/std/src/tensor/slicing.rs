//! The ops on a block of a tensor.

use smalti_ir::def::Group;
use smalti_ir::{Builder, DYNAMIC, Ir, Op, Result, Shape, Type, Value, bail, ensure};
use smalti_passes::rewrite::{Canonical, Fold, Folded, Outcome, Rewriter, constant_value, pattern};

use super::fold::more_static;
use super::*;
use crate::elements::{filled, only_element};
use crate::memref::Window;
use crate::slices::{MixedList, check_list, check_not_negative, dropped_dims, out_of_bounds};

const LISTS: [(&str, &str); 3] = [("offset", "static_offsets"), ("size", "static_sizes"), ("stride", "static_strides")];

/// The position among the operands of the tensor that the block is a part of.
fn whole_position(ir: &Ir, op: Op) -> usize {
    usize::from(!op.is::<ExtractSliceOp>(ir))
}

fn whole(ir: &Ir, op: Op) -> Value {
    op.operands(ir)[whole_position(ir, op)]
}

fn part(ir: &Ir, op: Op) -> Value {
    if op.is::<ExtractSliceOp>(ir) { op.results(ir)[0] } else { op.operands(ir)[0] }
}

fn list(ir: &Ir, op: Op, index: usize) -> (&[i64], &[Value]) {
    let statics = op.attr(ir, LISTS[index].1).and_then(|attr| attr.as_int_array(ir, Type::I64)).unwrap_or_default();
    (statics, op.group(ir, Group::Operand((whole_position(ir, op) + 1 + index) as u8)))
}

/// The offsets, sizes and strides.
pub fn window(ir: &Ir, op: Op) -> [MixedList; 3] {
    [0, 1, 2].map(|index| list(ir, op, index)).map(|(statics, values)| Mixed::join(statics, values))
}

fn folded_window(ir: &Ir, op: Op) -> [MixedList; 3] {
    let mut lists = window(ir, op);
    for (index, list) in lists.iter_mut().enumerate() {
        for item in list.iter_mut() {
            *item = item.folded(ir, |known| known >= 0 || index == 2);
        }
    }
    lists
}

/// Which sizes the type of the block leaves out.
pub fn dropped(ir: &Ir, op: Op) -> Option<smallvec::SmallVec<[bool; 8]>> {
    dropped_dims(list(ir, op, 1).0, shape_of(ir, part(ir, op)), |&size| size == 1)
}

pub fn verify_slice(ir: &Ir, op: Op) -> Result<()> {
    let shape = shape_of(ir, whole(ir, op));
    let lists = [0, 1, 2].map(|index| list(ir, op, index));
    for ((noun, _), (statics, values)) in LISTS.into_iter().zip(lists) {
        check_list(noun, shape.len(), statics, values)?;
    }
    let [offsets, sizes, strides] = lists.map(|list| list.0);
    check_not_negative("offset", offsets).and(check_not_negative("size", sizes))?;
    let wanted = whole(ir, op).ty(ir).with_shape(ir, sizes);
    let given = part(ir, op).ty(ir);
    let fits = dropped(ir, op).is_some() && wanted.element(ir) == given.element(ir);
    ensure!(fits, "the block must be {}, less any sizes of 1, but is {}", wanted.display(ir), given.display(ir));
    if let Some(dim) = out_of_bounds(shape, offsets, sizes, strides) {
        bail!("the block reaches outside dimension {dim}");
    }
    Ok(())
}

/// Whether the block is all of the tensor.
fn covers_all(ir: &Ir, op: Op) -> bool {
    let [offsets, sizes, strides] = folded_window(ir, op);
    let ty = whole(ir, op).ty(ir);
    let all = |list: &MixedList, known| list.iter().all(|&item| item == Mixed::Static(known));
    let has_all_sizes = ty.has_static_shape(ir) && ty.shape(ir) == Some(&Mixed::split(&sizes).0);
    ty == part(ir, op).ty(ir) && has_all_sizes && all(&offsets, 0) && all(&strides, 1)
}

fn is_same_block(ir: &Ir, first: Op, second: Op) -> bool {
    part(ir, first).ty(ir) == part(ir, second).ty(ir) && window(ir, first) == window(ir, second)
}

pub static FOLD_EXTRACT: Fold = Fold(|ir, op, constants| {
    let source = whole(ir, op);
    let ty = part(ir, op).ty(ir);
    if let Some(splat) = constants[0].and_then(|constant| filled(ir, ty, only_element(ir, constant)?)) {
        return splat.into();
    }
    let insert = source.producer::<InsertSliceOp>(ir).filter(|insert| is_same_block(ir, op, **insert));
    if covers_all(ir, op) { source.into() } else { insert.map(|insert| insert.source(ir)).into() }
});

pub static FOLD_INSERT: Fold = Fold(|ir, op, _| {
    let block = part(ir, op);
    let dest = whole(ir, op);
    if covers_all(ir, op) {
        return block.into();
    }
    let earlier =
        dest.producer::<InsertSliceOp>(ir).filter(|earlier| **earlier != op && is_same_block(ir, op, **earlier));
    if let Some(earlier) = earlier {
        let before = earlier.dest(ir);
        ir.set_operand(op, 1, before);
        return Folded::InPlace;
    }
    let taken = block.producer::<ExtractSliceOp>(ir);
    let is_put_back = taken.is_some_and(|taken| taken.source(ir) == dest && is_same_block(ir, op, *taken));
    let is_empty = folded_window(ir, op)[1].contains(&Mixed::Static(0));
    (is_put_back || is_empty).then_some(dest).into()
});

pub static SLICING: Canonical = Canonical(&[pattern!(use_constants), pattern!(skip_casts)]);

/// Replaces `op` with one like it for other tensors and another window.
fn rebuild(rw: &mut Rewriter<'_>, op: Op, whole: Value, block: Value, lists: &[MixedList; 3]) -> Result<Outcome> {
    let [offsets, sizes, strides] = lists.each_ref().map(|list| Mixed::split(list).0);
    let Some(dropped) = dropped(rw, op) else { return Ok(Outcome::Unchanged) };
    let shape: Shape = sizes.iter().zip(dropped).filter(|(_, dropped)| !dropped).map(|(&size, _)| size).collect();
    let ty = part(rw, op).ty(rw).with_shape(rw, &shape);
    if out_of_bounds(shape_of(rw, whole), &offsets, &sizes, &strides).is_some()
        || !ty.has_compatible_shape(rw, block.ty(rw))
    {
        return Ok(Outcome::Unchanged);
    }
    let window = lists.each_ref().map(|list| &list[..]);
    let result = if op.is::<ExtractSliceOp>(rw) {
        Some(extract_slice_as(&mut rw.before(op), ty, whole, window)?)
    } else {
        // The region that holds a parallel insert has no room for a cast.
        let anchor = op.parent_op(rw).filter(|_| op.is::<ParallelInsertSliceOp>(rw)).unwrap_or(op);
        let block = cast_to(&mut rw.at(smalti_ir::Place::Before(anchor), op), block, ty).unwrap_or(block);
        match anchor == op {
            true => Some(insert_slice(&mut rw.before(op), block, whole, window)?),
            false => parallel_insert_slice(&mut rw.before(op), block, whole, window).map(|_| None)?,
        }
    };
    let wanted = op.result_types(rw).next();
    let result = result.zip(wanted).and_then(|(result, ty)| cast_to(&mut rw.before(op), result, ty));
    rw.replace(op, result.as_slice())?;
    Ok(Outcome::Changed)
}

fn use_constants(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let lists = folded_window(rw, op);
    let whole = whole(rw, op);
    let part = part(rw, op);
    if lists == window(rw, op) { Ok(Outcome::Unchanged) } else { rebuild(rw, op, whole, part, &lists) }
}

/// Puts what `shape` knows of the block into its sizes.
fn with_known_sizes(ir: &Ir, op: Op, shape: &[i64]) -> [MixedList; 3] {
    let mut lists = window(ir, op);
    let dropped = dropped(ir, op).unwrap_or_default();
    let kept = lists[1].iter_mut().zip(dropped).filter(|(_, dropped)| !dropped);
    for ((size, _), &known) in kept.zip(shape).filter(|(_, known)| **known != DYNAMIC) {
        *size = Mixed::Static(known);
    }
    lists
}

fn skip_casts(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let old_whole = whole(rw, op);
    let old_part = part(rw, op);
    let new_whole = more_static(rw, old_whole).unwrap_or(old_whole);
    let new_part = more_static(rw, old_part).unwrap_or(old_part);
    let has_constant =
        op.operands(rw).iter().any(|&value| value.ty(rw) == Type::INDEX && constant_value(rw, value).is_some());
    if (new_whole, new_part) == (old_whole, old_part) || has_constant {
        return Ok(Outcome::Unchanged);
    }
    let lists = with_known_sizes(rw, op, shape_of(rw, new_part));
    rebuild(rw, op, new_whole, new_part, &lists)
}

#[track_caller]
fn extract_slice_as(b: &mut Builder<'_>, ty: Type, source: Value, window: Window<'_>) -> Result<Value> {
    let [offsets, sizes, strides] = window.map(Mixed::split);
    ExtractSliceOp::builder(b, source, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0)
        .result_types(&[ty])
        .value()
}

/// A slice that is only cast to a more static type has that type itself.
pub fn absorb_cast(b: &mut Builder<'_>, cast: CastOp) -> Option<Value> {
    let slice = cast.source(b).producer::<ExtractSliceOp>(b)?;
    let ty = cast.dest(b).ty(b);
    let shape = ty.shape(b).filter(|&shape| shape != shape_of(b, slice.result(b)))?;
    (join_shapes(shape, shape_of(b, slice.result(b)))[..] == *shape).then_some(())?;
    let lists = with_known_sizes(b, *slice, shape);
    let source = slice.source(b);
    let [offsets, sizes, strides] = lists.each_ref().map(|list| Mixed::split(list).0);
    out_of_bounds(shape_of(b, source), &offsets, &sizes, &strides).is_none().then_some(())?;
    extract_slice_as(b, ty, source, lists.each_ref().map(|list| &list[..])).ok()
}

/// Builds the block of `source` in `window`, with all its dimensions.
#[track_caller]
pub fn extract_slice(b: &mut Builder<'_>, source: Value, window: Window<'_>) -> Result<Value> {
    b.check(&[source])?;
    let sizes = Mixed::split(window[1]).0;
    check_not_negative("size", &sizes)?;
    let ty = source.ty(b).with_shape(b, &sizes);
    extract_slice_as(b, ty, source, window)
}

/// Builds `dest` with the block in `window` replaced by `source`.
#[track_caller]
pub fn insert_slice(b: &mut Builder<'_>, source: Value, dest: Value, window: Window<'_>) -> Result<Value> {
    let [offsets, sizes, strides] = window.map(Mixed::split);
    InsertSliceOp::builder(b, source, dest, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0).value()
}

/// Builds `tensor.parallel_insert_slice`, which takes what [`insert_slice`] does.
#[track_caller]
pub fn parallel_insert_slice(
    b: &mut Builder<'_>,
    source: Value,
    dest: Value,
    window: Window<'_>,
) -> Result<ParallelInsertSliceOp> {
    let [offsets, sizes, strides] = window.map(Mixed::split);
    ParallelInsertSliceOp::builder(b, source, dest, &offsets.1, &sizes.1, &strides.1, &offsets.0, &sizes.0, &strides.0)
        .build()
}

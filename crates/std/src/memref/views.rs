//! The types and checks of the ops that give another view of a buffer.

use smallvec::SmallVec;
use smalti_ir::{Context, DYNAMIC, Ir, Op, Result, Type, Types, Value, bail, ensure, error};

use super::layout::{Buffer, Strides, are_alike};
use super::{
    CastOp, CollapseShapeOp, DistinctObjectsOp, ExpandShapeOp, ExtractStridedMetadataOp, MemorySpaceCastOp,
    ReinterpretCastOp, ReshapeOp, SubviewOp, TransposeOp, ViewOp,
};
use crate::slices::{self, Extents, Grouping, check_list, check_not_negative};

pub fn buffer(ir: &Ir, value: Value) -> Buffer<'_> {
    Buffer::of(ir, value.ty(ir))
}

/// The source and the result of a view.
pub fn ends(ir: &Ir, op: Op) -> (Buffer<'_>, Buffer<'_>) {
    (buffer(ir, op.operands(ir)[0]), buffer(ir, op.results(ir)[0]))
}

/// [`ends`], which must be in one memory space and have one element type.
pub fn like_ends(ir: &Ir, op: Op) -> Result<(Buffer<'_>, Buffer<'_>)> {
    let (source, result) = ends(ir, op);
    ensure!(source.space == result.space, "the source and the result must be in one memory space");
    ensure!(source.element == result.element, "the source and the result must have one element type");
    Ok((source, result))
}

fn strides_of(buffer: Buffer<'_>) -> Result<Strides> {
    buffer.strides().ok_or_else(|| error!("the layout of the memref must have strides"))
}

fn check_result(ir: &Ir, op: Op, wanted: Type, is_right: bool) -> Result<()> {
    ensure!(is_right, "the result must be {}, but is {}", wanted.display(ir), op.results(ir)[0].ty(ir).display(ir));
    Ok(())
}

fn agree(first: i64, second: i64) -> bool {
    first == second || first == DYNAMIC || second == DYNAMIC
}

pub fn infer_metadata(ir: &Ir, op: ExtractStridedMetadataOp) -> Result<Types> {
    let source = buffer(ir, op.source(ir));
    let base = ir.memref(&[], source.element, None, source.space)?;
    Ok([base].into_iter().chain(std::iter::repeat_n(Type::INDEX, 1 + 2 * source.shape.len())).collect())
}

pub fn infer_distinct(ir: &Ir, op: DistinctObjectsOp) -> Result<Types> {
    ensure!(op.operand_types(ir).len() > 0, "there must be at least one buffer");
    Ok(op.operand_types(ir).collect())
}

pub fn check_castable(from: Buffer<'_>, to: Buffer<'_>) -> Result<()> {
    ensure!(from.element == to.element && from.space == to.space, "a cast keeps the element type and the memory space");
    if !from.is_ranked || !to.is_ranked {
        return Ok(());
    }
    let same_shape = from.shape.len() == to.shape.len() && from.shape.iter().zip(to.shape).all(|(&a, &b)| agree(a, b));
    ensure!(same_shape, "a cast keeps the shape");
    if from.layout != to.layout {
        let old = strides_of(from)?;
        let new = strides_of(to)?;
        let step_agrees =
            |dim: usize| from.shape[dim] == 1 || to.shape[dim] == 1 || agree(old.steps[dim], new.steps[dim]);
        ensure!(
            agree(old.offset, new.offset) && (0..to.shape.len()).all(step_agrees),
            "a cast keeps the offset and strides"
        );
    }
    Ok(())
}

pub fn verify_cast(ir: &Ir, op: CastOp) -> Result<()> {
    let (source, result) = ends(ir, *op);
    check_castable(source, result)
}

pub fn verify_space_cast(ir: &Ir, op: MemorySpaceCastOp) -> Result<()> {
    let (source, result) = ends(ir, *op);
    let [old, new] = [source, result].map(|it| (it.is_ranked, it.shape, it.element, it.layout));
    ensure!(old == new, "only the memory space may change");
    Ok(())
}

/// Checks the lists of a `subview` or `reinterpret_cast`, and returns their static parts.
fn check_window(ir: &Ir, op: Op, offset_count: usize, rank: usize) -> Result<[&[i64]; 3]> {
    let [offsets, sizes, strides] = window_parts(ir, op);
    check_list("offset", offset_count, offsets.0, offsets.1)?;
    check_list("size", rank, sizes.0, sizes.1)?;
    check_list("stride", rank, strides.0, strides.1)?;
    check_not_negative("offset", offsets.0)?;
    check_not_negative("size", sizes.0)?;
    Ok([offsets.0, sizes.0, strides.0])
}

/// The attribute and the operands that hold the offsets, the sizes and the strides of a `subview` or `reinterpret_cast`.
pub fn window_parts(ir: &Ir, op: Op) -> [(&[i64], &[Value]); 3] {
    macro_rules! parts {
        ($view:ty) => {
            op.cast::<$view>(ir).map(|op| {
                [
                    (op.static_offsets(ir), op.offsets(ir)),
                    (op.static_sizes(ir), op.sizes(ir)),
                    (op.static_strides(ir), op.strides(ir)),
                ]
            })
        };
    }
    parts!(SubviewOp).or_else(|| parts!(ReinterpretCastOp)).unwrap_or_default()
}

pub fn verify_reinterpret_cast(ir: &Ir, op: ReinterpretCastOp) -> Result<()> {
    let (_, result) = like_ends(ir, *op)?;
    let [offsets, sizes, strides] = check_window(ir, *op, 1, result.shape.len())?;
    let layout = strides_of(result)?;
    for (noun, stated, given) in
        [("size", result.shape, sizes), ("offset", &[layout.offset], offsets), ("stride", &layout.steps, strides)]
    {
        ensure!(stated == given, "each {noun} must be the same in the op and in the result type, or dynamic in both");
    }
    Ok(())
}

/// Which dimensions of its source the result of a `subview` lacks.
pub fn dropped_by(ir: &Ir, op: SubviewOp) -> Option<SmallVec<[bool; 8]>> {
    let (source, result) = ends(ir, *op);
    let full = source.strides()?.window(op.static_offsets(ir), op.static_strides(ir));
    let dims = |sizes: &[i64], layout: Strides| sizes.iter().copied().zip(layout.steps).collect::<SmallVec<[_; 6]>>();
    slices::dropped_dims(&dims(op.static_sizes(ir), full), &dims(result.shape, result.strides()?), |&(size, _)| {
        size == 1
    })
}

pub fn verify_subview(ir: &Ir, op: SubviewOp) -> Result<()> {
    let (source, result) = like_ends(ir, *op)?;
    let [offsets, sizes, strides] = check_window(ir, *op, source.shape.len(), source.shape.len())?;
    let full = strides_of(source)?.window(offsets, strides);
    if strides_of(result)?.offset != full.offset || dropped_by(ir, op).is_none() {
        let wanted = full.memref(ir, sizes, op.source(ir).ty(ir))?;
        bail!("the result must be {}, or that without some dimensions of size 1", wanted.display(ir));
    }
    slices::out_of_bounds(source.shape, offsets, sizes, strides)
        .map_or(Ok(()), |dim| Err(error!("the view reaches outside dimension {dim} of the source")))
}

/// The memref of `shape` that reshaping `source` gives. A default layout stays one.
fn reshaped(
    cx: &Context,
    source: Type,
    shape: &[i64],
    layout: impl FnOnce(Strides) -> Option<Strides>,
) -> Result<Type> {
    let buffer = Buffer::of(cx, source);
    if buffer.has_identity_layout() {
        return cx.memref(shape, buffer.element, None, buffer.space);
    }
    layout(strides_of(buffer)?)
        .ok_or_else(|| error!("only contiguous dimensions can be merged"))?
        .memref(cx, shape, source)
}

pub fn expanded_type(cx: &Context, source: Type, grouping: &Grouping, shape: &[i64]) -> Result<Type> {
    reshaped(cx, source, shape, |layout| Some(layout.expanded(grouping, shape)))
}

pub fn collapsed_type(cx: &Context, source: Type, grouping: &Grouping, shape: &[i64]) -> Result<Type> {
    reshaped(cx, source, shape, |layout| layout.collapsed(grouping, Buffer::of(cx, source).shape, false))
}

pub fn grouping_of(ir: &Ir, op: Op) -> Result<Grouping> {
    Grouping::new(ir, op.attr(ir, "reassociation").ok_or_else(|| error!("there is no reassociation"))?)
}

pub fn verify_expand(ir: &Ir, op: ExpandShapeOp) -> Result<()> {
    let (source, result) = ends(ir, *op);
    let grouping = grouping_of(ir, *op)?;
    ensure!(source.shape.len() <= result.shape.len(), "the result cannot have a lower rank than the source");
    grouping.check(source.shape, result.shape)?;
    let wanted = expanded_type(ir, op.src(ir).ty(ir), &grouping, result.shape)?;
    check_result(ir, *op, wanted, wanted == op.result(ir).ty(ir))?;
    let sizes = op.static_output_shape(ir);
    check_list("size", result.shape.len(), sizes, op.output_shape(ir))?;
    let agrees = result.shape.iter().zip(sizes).all(|(&stated, &given)| stated == DYNAMIC || stated == given);
    ensure!(agrees, "the output shape must have the static sizes of the result");
    Ok(())
}

pub fn verify_collapse(ir: &Ir, op: CollapseShapeOp) -> Result<()> {
    let (source, result) = ends(ir, *op);
    let grouping = grouping_of(ir, *op)?;
    ensure!(source.shape.len() >= result.shape.len(), "the result cannot have a higher rank than the source");
    grouping.check(result.shape, source.shape)?;
    let wanted = collapsed_type(ir, op.src(ir).ty(ir), &grouping, result.shape)?;
    check_result(ir, *op, wanted, wanted == op.result(ir).ty(ir))
}

fn check_identity_layouts(source: Buffer<'_>, result: Buffer<'_>) -> Result<()> {
    ensure!(
        source.has_identity_layout() && result.has_identity_layout(),
        "the source and the result must have the default layout"
    );
    Ok(())
}

pub fn verify_reshape(ir: &Ir, op: ReshapeOp) -> Result<()> {
    let (source, result) = ends(ir, *op);
    ensure!(source.element == result.element, "the source and the result must have one element type");
    check_identity_layouts(source, result)?;
    let rank = if result.is_ranked { result.shape.len() as i64 } else { DYNAMIC };
    ensure!(
        buffer(ir, op.shape(ir)).shape == [rank],
        "the length of the shape must be the rank of the result, or both unknown"
    );
    Ok(())
}

pub fn verify_transpose(ir: &Ir, op: TransposeOp) -> Result<()> {
    let source = buffer(ir, op.in_(ir));
    let order =
        op.permutation(ir).as_affine_map(ir).filter(|map| map.is_permutation()).and_then(|map| map.dim_positions());
    let Some(order) = order.filter(|order| order.len() == source.shape.len()) else {
        bail!("the map must be a permutation of {} dimensions", source.shape.len());
    };
    let permuted = |list: &[i64]| order.iter().map(|&dim| list[dim as usize]).collect::<Extents>();
    let layout = strides_of(source)?;
    let wanted =
        Strides { steps: permuted(&layout.steps), ..layout }.memref(ir, &permuted(source.shape), op.in_(ir).ty(ir))?;
    let given = op.result(ir).ty(ir);
    check_result(
        ir,
        *op,
        wanted,
        if Buffer::of(ir, wanted).has_identity_layout() { wanted == given } else { are_alike(ir, wanted, given) },
    )
}

pub fn verify_view(ir: &Ir, op: ViewOp) -> Result<()> {
    let (source, result) = ends(ir, *op);
    check_identity_layouts(source, result)?;
    ensure!(source.space == result.space, "the source and the result must be in one memory space");
    check_list("size", result.shape.len(), result.shape, op.sizes(ir))
}

pub fn is_regrouping(ir: &Ir, op: Op) -> bool {
    op.is::<ExpandShapeOp>(ir) || op.is::<CollapseShapeOp>(ir)
}

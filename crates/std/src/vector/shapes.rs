//! The type rules of the ops that rearrange elements.

use smallvec::{SmallVec, smallvec};
use smalti_ir::{Context, DYNAMIC, Ir, Op, Result, Shape, Type, TypeKind, Types, Value, bail, ensure, error};

use super::*;
use crate::slices::check_list;

/// The index that stands for no element.
pub const POISON_INDEX: i64 = -1;

/// The most results that `vector.to_elements` may have.
const MAX_RESULTS: i64 = 1 << 24;

/// A dimension of a vector.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Dim {
    pub size: i64,
    /// Whether the size is multiplied by `vscale`.
    pub is_scalable: bool,
}

impl Dim {
    pub const UNIT: Self = Self::fixed(1);

    pub const fn fixed(size: i64) -> Self {
        Self { size, is_scalable: false }
    }
}

pub type Dims = SmallVec<[Dim; 4]>;

/// The dimensions of a vector; any other type has none.
pub fn dims(cx: &Context, ty: Type) -> Dims {
    let TypeKind::Vector { shape, scalable, .. } = ty.kind(cx) else { return Dims::new() };
    shape.iter().enumerate().map(|(dim, &size)| Dim { size, is_scalable: scalable.get(dim) == Some(&true) }).collect()
}

pub fn dims_of(ir: &Ir, value: Value) -> Dims {
    dims(ir, value.ty(ir))
}

pub fn vector_type(cx: &Context, dims: &[Dim], element: Type) -> Result<Type> {
    let (shape, scalable): (Shape, SmallVec<[bool; 8]>) = dims.iter().map(|dim| (dim.size, dim.is_scalable)).unzip();
    cx.checked_type(TypeKind::Vector { shape: &shape, scalable: &scalable, element })
}

/// Like [`vector_type`], but no dimensions give the scalar.
pub fn vector_or_scalar(cx: &Context, dims: &[Dim], element: Type) -> Result<Type> {
    if dims.is_empty() { Ok(element) } else { vector_type(cx, dims, element) }
}

pub fn is_vector(cx: &Context, ty: Type) -> bool {
    matches!(ty.kind(cx), TypeKind::Vector { .. })
}

pub fn is_scalable(cx: &Context, ty: Type) -> bool {
    matches!(ty.kind(cx), TypeKind::Vector { scalable: [_, ..], .. })
}

pub fn has_a_byte(cx: &Context, ty: Type) -> bool {
    ty.bit_width(cx) >= Some(8)
}

/// The element type of a vector; any other type is its own.
pub fn scalar_type(cx: &Context, ty: Type) -> Type {
    if is_vector(cx, ty) { ty.element(cx) } else { ty }
}

pub fn element_of(ir: &Ir, value: Value) -> Type {
    scalar_type(ir, value.ty(ir))
}

pub fn integers(list: impl IntoIterator<Item = i64>) -> Shape {
    list.into_iter().collect()
}

pub fn verify_same_element(ir: &Ir, op: Op) -> Result<()> {
    let given = element_of(ir, op.operands(ir)[0]);
    let wanted = element_of(ir, op.results(ir)[0]);
    ensure!(given == wanted, "the element types {} and {} must be equal", given.display(ir), wanted.display(ir));
    Ok(())
}

pub fn broadcasts_to(from: &[Dim], to: &[Dim]) -> bool {
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(|(from, to)| from == to || *from == Dim::UNIT)
}

pub fn verify_broadcast(ir: &Ir, op: BroadcastOp) -> Result<()> {
    let from = op.source(ir).ty(ir);
    let to = op.result(ir).ty(ir);
    let fits = broadcasts_to(&dims(ir, from), &dims(ir, to));
    ensure!(fits, "cannot broadcast {} to {}", from.display(ir), to.display(ir));
    Ok(())
}

pub fn verify_shape_cast(ir: &Ir, op: ShapeCastOp) -> Result<()> {
    let from = op.source(ir).ty(ir);
    let to = op.result(ir).ty(ir);
    let measure = |ty: Type| (ty.element_count(ir), dims(ir, ty).iter().filter(|dim| dim.is_scalable).count());
    ensure!(
        measure(from) == measure(to),
        "{} and {} must have as many elements, and as many scalable dimensions",
        from.display(ir),
        to.display(ir)
    );
    Ok(())
}

pub fn verify_bitcast(ir: &Ir, op: BitcastOp) -> Result<()> {
    let from = op.source(ir).ty(ir);
    let to = op.result(ir).ty(ir);
    let rows = |ty: Type| {
        let shape = ty.shape(ir).unwrap_or_default();
        let (length, leading) = shape.split_last().unwrap_or((&1, &[]));
        (shape.len(), leading, i128::from(*length) * i128::from(ty.element(ir).bit_width(ir).unwrap_or(64)))
    };
    ensure!(
        rows(from) == rows(to),
        "{} and {} must have the same rows, of as many bits",
        from.display(ir),
        to.display(ir)
    );
    Ok(())
}

pub fn infer_transpose(ir: &Ir, op: TransposeOp) -> Result<Types> {
    let source = dims_of(ir, op.vector(ir));
    let order = op.permutation(ir);
    let mut sorted = Shape::from(order);
    sorted.sort_unstable();
    ensure!(sorted.into_iter().eq(0..source.len() as i64), "{order:?} is no order of {} dimensions", source.len());
    let result: Dims = order.iter().map(|&dim| source[dim as usize]).collect();
    Ok(smallvec![vector_type(ir, &result, element_of(ir, op.vector(ir)))?])
}

pub fn infer_shuffle(ir: &Ir, op: ShuffleOp) -> Result<Types> {
    let [first, second] = [op.v1(ir), op.v2(ir)].map(|v| dims_of(ir, v));
    let element = element_of(ir, op.v1(ir));
    let are_alike = first.get(1..) == second.get(1..) && element == element_of(ir, op.v2(ir));
    ensure!(are_alike, "the operands may differ only in their first dimension");
    let count = [&first, &second].map(|dims| dims.first().map_or(1, |dim| dim.size));
    let count = count[0].saturating_add(count[1]);
    let mask = op.mask(ir);
    ensure!(!mask.is_empty(), "the mask must not be empty");
    if let Some(index) = mask.iter().find(|index| !(POISON_INDEX..count).contains(index)) {
        bail!("the index {index} is out of range for {count} entries");
    }
    let result: Dims = [Dim::fixed(mask.len() as i64)].into_iter().chain(first.into_iter().skip(1)).collect();
    Ok(smallvec![vector_type(ir, &result, element)?])
}

pub fn infer_interleave(ir: &Ir, op: InterleaveOp) -> Result<Types> {
    let mut result = dims_of(ir, op.lhs(ir));
    let last = result.pop().unwrap_or(Dim::UNIT);
    result.push(Dim { size: last.size.checked_mul(2).ok_or_else(|| error!("the result is too long"))?, ..last });
    Ok(smallvec![vector_type(ir, &result, element_of(ir, op.lhs(ir)))?])
}

pub fn infer_deinterleave(ir: &Ir, op: DeinterleaveOp) -> Result<Types> {
    let mut result = dims_of(ir, op.source(ir));
    let last = result.pop().unwrap_or(Dim::UNIT);
    ensure!(last.size % 2 == 0, "the last dimension must be even, but is {}", last.size);
    result.push(Dim { size: last.size / 2, ..last });
    Ok(smallvec![vector_type(ir, &result, element_of(ir, op.source(ir)))?; 2])
}

/// The type of what is at a position in `vector`.
fn part_type(ir: &Ir, vector: Value, statics: &[i64], values: &[Value]) -> Result<Type> {
    let whole = dims_of(ir, vector);
    ensure!(statics.len() <= whole.len(), "{} indices are too many for rank {}", statics.len(), whole.len());
    check_list("position", statics.len(), statics, values)?;
    for (&index, dim) in statics.iter().zip(&whole).filter(|(index, _)| **index != DYNAMIC) {
        ensure!((POISON_INDEX..dim.size).contains(&index), "the index {index} is out of range for size {}", dim.size);
    }
    vector_or_scalar(ir, &whole[statics.len()..], element_of(ir, vector))
}

pub fn infer_extract(ir: &Ir, op: ExtractOp) -> Result<Types> {
    Ok(smallvec![part_type(ir, op.source(ir), op.static_position(ir), op.dynamic_position(ir))?])
}

pub fn verify_insert(ir: &Ir, op: InsertOp) -> Result<()> {
    let wanted = part_type(ir, op.dest(ir), op.static_position(ir), op.dynamic_position(ir))?;
    let given = op.value_to_store(ir).ty(ir);
    let is_alike = |given| dims(ir, given).len() == dims(ir, wanted).len() && given.element(ir) == wanted.element(ir);
    let fits = given == wanted || is_vector(ir, wanted) && is_vector(ir, given) && is_alike(given);
    ensure!(fits, "the position holds {}, not {}", wanted.display(ir), given.display(ir));
    Ok(())
}

/// Checks that a block of `part` at `offset` lies inside `whole`.
fn check_block(whole: Dim, part: Dim, offset: i64) -> Result<()> {
    let fits = offset >= 0 && part.size > 0 && offset.saturating_add(part.size) <= whole.size;
    ensure!(fits, "{} elements from {offset} on are not inside a dimension of {}", part.size, whole.size);
    ensure!(whole == part || !whole.is_scalable && !part.is_scalable, "a scalable dimension must be taken whole");
    Ok(())
}

fn check_strides(strides: Shape, count: usize) -> Result<()> {
    ensure!(strides.len() == count, "the number of strides must be {count}, but is {}", strides.len());
    ensure!(strides.iter().all(|&stride| stride == 1), "each stride must be 1");
    Ok(())
}

pub fn infer_extract_slice(ir: &Ir, op: ExtractStridedSliceOp) -> Result<Types> {
    let mut result = dims_of(ir, op.source(ir));
    let offsets = integers(op.offsets(ir));
    let sizes = integers(op.sizes(ir));
    ensure!(offsets.len() <= result.len(), "{} offsets are too many for rank {}", offsets.len(), result.len());
    ensure!(sizes.len() == offsets.len(), "the number of sizes must be {}, but is {}", offsets.len(), sizes.len());
    check_strides(integers(op.strides(ir)), offsets.len())?;
    for ((dim, offset), size) in result.iter_mut().zip(offsets).zip(sizes) {
        check_block(*dim, Dim { size, ..*dim }, offset)?;
        dim.size = size;
    }
    Ok(smallvec![vector_type(ir, &result, element_of(ir, op.source(ir)))?])
}

pub fn verify_insert_slice(ir: &Ir, op: InsertStridedSliceOp) -> Result<()> {
    let part = dims_of(ir, op.value_to_store(ir));
    let whole = dims_of(ir, op.dest(ir));
    let offsets = integers(op.offsets(ir));
    ensure!(offsets.len() == whole.len(), "the number of offsets must be {}, but is {}", whole.len(), offsets.len());
    check_strides(integers(op.strides(ir)), part.len())?;
    let Some(extra) = whole.len().checked_sub(part.len()) else { bail!("the block has too high a rank") };
    let leading = whole[..extra].iter().zip(&offsets);
    leading.into_iter().try_for_each(|(dim, &offset)| check_block(Dim::fixed(dim.size), Dim::UNIT, offset))?;
    (extra..whole.len()).try_for_each(|dim| check_block(whole[dim], part[dim - extra], offsets[dim]))
}

fn check_multiple(ir: &Ir, position: i64, part: Value) -> Result<()> {
    let length = part.ty(ir).element_count(ir).unwrap_or(1).max(1);
    ensure!(position % length == 0, "the position {position} must be a multiple of the part's length, {length}");
    Ok(())
}

pub fn verify_scalable_extract(ir: &Ir, op: ScalableExtractOp) -> Result<()> {
    check_multiple(ir, op.pos(ir), op.result(ir))
}

pub fn verify_scalable_insert(ir: &Ir, op: ScalableInsertOp) -> Result<()> {
    check_multiple(ir, op.pos(ir), op.value_to_store(ir))
}

pub fn infer_to_elements(ir: &Ir, op: ToElementsOp) -> Result<Types> {
    let ty = op.source(ir).ty(ir);
    match ty.element_count(ir) {
        Some(count @ ..=MAX_RESULTS) => Ok(smallvec![ty.element(ir); count as usize]),
        _ => bail!("{} has too many elements to give each as a result", ty.display(ir)),
    }
}

//! The rules of the ops that make and rearrange tensors.

use smalti_ir::{Ir, Op, Result, Value, ensure, error};

use super::{BroadcastOp, CatOp, ExpandDimsOp, GatherOp, JoinOp, MakeRangeOp, ReshapeOp, SplitOp, TransOp};
use crate::ttg::SliceAttr;
use crate::ttg::threads::check_stays_in_thread;
use crate::types::{check_picked, check_same_elements, check_shape, check_transposed, count, shape};

pub fn check_same_layout(ir: &Ir, values: impl IntoIterator<Item = Value>) -> Result<()> {
    let mut layouts = values.into_iter().filter_map(|value| value.ty(ir).encoding(ir));
    let Some(first) = layouts.next() else { return Ok(()) };
    match layouts.find(|&layout| layout != first) {
        Some(other) => Err(error!("the layouts {} and {} must be the same", first.brief(ir), other.brief(ir))),
        None => Ok(()),
    }
}

pub fn verify_same_layout(ir: &Ir, op: Op) -> Result<()> {
    check_same_layout(ir, op.operands(ir).iter().chain(op.results(ir)).copied())
}

/// Checks that `narrow` is `wide` without the axis `axis`, in its shape and in its layout.
pub fn check_sliced(ir: &Ir, wide: Value, axis: usize, narrow: Value) -> Result<()> {
    let mut wanted = shape(ir, wide).to_vec();
    wanted.remove(axis);
    check_shape(ir, narrow, &wanted, "the tensor without the axis")?;
    let (Some(parent), Some(layout)) = (wide.ty(ir).encoding(ir), narrow.ty(ir).encoding(ir)) else { return Ok(()) };
    let is_slice = |slice: SliceAttr| slice.parent(ir) == parent && slice.dim(ir) == axis as i64;
    ensure!(
        SliceAttr::cast(ir, layout).is_none_or(is_slice),
        "the tensor without axis {axis} must have that slice of the other's layout"
    );
    Ok(())
}

pub fn verify_range(ir: &Ir, range: MakeRangeOp) -> Result<()> {
    let start = range.start(ir);
    let end = range.end(ir);
    ensure!(start < end, "the range from {start} to {end} is empty");
    check_shape(ir, range.result(ir), &[end - start], "the result")
}

pub fn verify_expand_dims(ir: &Ir, op: ExpandDimsOp) -> Result<()> {
    let axis = crate::types::axis_of(ir, op.result(ir), op.axis(ir))?;
    ensure!(shape(ir, op.result(ir))[axis] == 1, "axis {axis} of the result must have size 1");
    check_sliced(ir, op.result(ir), axis, op.src(ir))
}

pub fn verify_broadcast(ir: &Ir, op: BroadcastOp) -> Result<()> {
    let from = shape(ir, op.src(ir));
    let to = shape(ir, op.result(ir));
    let fits = from.len() == to.len() && from.iter().zip(to).all(|(&from, &to)| from == 1 || from == to);
    ensure!(fits, "{from:?} cannot be broadcast to {to:?}: only axes of size 1 grow");
    Ok(())
}

pub fn verify_reshape(ir: &Ir, op: ReshapeOp) -> Result<()> {
    let from = shape(ir, op.src(ir));
    let to = shape(ir, op.result(ir));
    ensure!(count(from)? == count(to)?, "{from:?} and {to:?} must have as many elements");
    if op.allow_reorder(ir) {
        Ok(())
    } else {
        check_stays_in_thread(ir, op.src(ir), op.result(ir), |from| from.thread())
    }
}

pub fn verify_trans(ir: &Ir, op: TransOp) -> Result<()> {
    check_transposed(ir, op.src(ir), op.order(ir), op.result(ir))?;
    check_stays_in_thread(ir, op.src(ir), op.result(ir), |from| from.transposed(op.order(ir)).thread())
}

pub fn verify_cat(ir: &Ir, op: CatOp) -> Result<()> {
    let half = count(shape(ir, op.lhs(ir)))?;
    let whole = count(shape(ir, op.result(ir)))?;
    ensure!(half.checked_mul(2) == Some(whole), "the result must have twice {half} elements, but has {whole}");
    Ok(())
}

fn check_paired(ir: &Ir, half: Value, pair: Value) -> Result<()> {
    check_same_elements(ir, half, pair)?;
    check_shape(ir, pair, &[shape(ir, half), &[2]].concat(), "the tensor of pairs")?;
    check_stays_in_thread(ir, half, pair, |half| half.thread().iter().map(|index| index << 1).collect())
}

pub fn verify_join(ir: &Ir, op: JoinOp) -> Result<()> {
    check_paired(ir, op.lhs(ir), op.result(ir))
}

pub fn verify_split(ir: &Ir, op: SplitOp) -> Result<()> {
    check_paired(ir, op.results(ir)[0], op.src(ir))
}

pub fn verify_gather(ir: &Ir, op: GatherOp) -> Result<()> {
    check_picked(ir, op.src(ir), op.indices(ir), op.axis(ir), op.result(ir))?;
    check_same_layout(ir, [op.indices(ir), op.result(ir)])
}

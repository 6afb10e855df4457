//! How the layout of an op's results and that of its operands follow from each other.
//!
//! Under these rules no element changes its thread, so the op itself costs nothing. Most ops keep the layout as it is.
//! `tt.reduce` gives a slice of its operand's layout, and `tt.expand_dims` takes a slice of its result's.

use smalti_ir::{Attr, Context, Ir, Op, Result, Traits, Value};
use smalti_triton::layout::{Distributed, Extents};
use smalti_triton::{tt, ttg};

use crate::analysis::access::Access;
use crate::kind::Kind;
use crate::tensors::{int_attr, result, shape};

/// Whether `layout` is that of a matrix instruction's result, or a slice of it.
pub fn is_matrix(cx: &Context, mut layout: Attr) -> bool {
    while let Some(slice) = ttg::SliceAttr::cast(cx, layout) {
        layout = slice.parent(cx);
    }
    ttg::MfmaAttr::cast(cx, layout).is_some() || ttg::WmmaAttr::cast(cx, layout).is_some()
}

/// Whether [`forward`] and [`backward`] know the op.
pub fn is_known(ir: &Ir, op: Op) -> bool {
    match Kind::of(ir, op) {
        Kind::MakeRange | Kind::Splat | Kind::Unsplat | Kind::Broadcast | Kind::ExpandDims | Kind::Reshape => true,
        Kind::Trans | Kind::Join | Kind::Split | Kind::Reduce | Kind::Scan => true,
        Kind::Select | Kind::MapElementwise | Kind::Print | Kind::Assert => true,
        _ => op.has(ir, Traits::ELEMENTWISE) || op.has(ir, Traits::CONSTANT_LIKE) || Access::of(ir, op).is_some(),
    }
}

fn without_axis(cx: &Context, layout: Attr, axis: i64) -> Result<Option<Attr>> {
    ttg::SliceAttr::new(cx, axis, layout).map(|slice| Some(slice.into()))
}

fn with_axis(cx: &Context, layout: Attr, axis: i64) -> Option<Attr> {
    ttg::SliceAttr::cast(cx, layout).filter(|slice| slice.dim(cx) == axis).map(|slice| slice.parent(cx))
}

fn transposed(ir: &Ir, layout: Attr, from: Value, order: &[i64]) -> Result<Attr> {
    let Some(blocked) = ttg::BlockedAttr::cast(ir, layout) else {
        return Distributed::new(ir, layout, shape(ir, from))?.transposed(order).to_attr(ir);
    };
    let counts = [blocked.size_per_thread(ir), blocked.threads_per_warp(ir), blocked.warps_per_cta(ir)];
    let [sizes, lanes, warps] =
        counts.map(|counts| order.iter().map(|&axis| counts[axis as usize]).collect::<Vec<_>>());
    let places = inverse(order);
    let fastest: Vec<i64> = blocked.order(ir).iter().map(|&axis| places[axis as usize]).collect();
    ttg::BlockedAttr::new(ir, &sizes, &lanes, &warps, &fastest, None).map(Attr::from)
}

/// The permutation that undoes `order`.
pub fn inverse(order: &[i64]) -> Vec<i64> {
    let mut places: Vec<i64> = (0..order.len() as i64).collect();
    places.sort_by_key(|&place| order[place as usize]);
    places
}

/// The layout of `to` in which each thread keeps its elements of `from`. `to` has as many, or is `from` with a last
/// axis of 2 more or less, which must lie in registers.
fn regrouped(ir: &Ir, layout: Attr, from: Value, to: Value) -> Result<Option<Attr>> {
    let old = Distributed::new(ir, layout, shape(ir, from))?;
    let extents = Extents::new(shape(ir, to))?;
    let new = match extents.bits().cmp(&old.extents.bits()) {
        std::cmp::Ordering::Equal => old.mapped(extents, |index| index),
        std::cmp::Ordering::Less if old.run_length(old.extents.sizes().len() - 1) < 2 => return Ok(None),
        std::cmp::Ordering::Less => old.mapped(extents, |index| index >> 1),
        std::cmp::Ordering::Greater => {
            let mut pairs = old.mapped(extents, |index| index << 1);
            pairs.register.insert(0, 1);
            pairs
        }
    };
    new.to_attr(ir).map(Some)
}

/// The layout of the results of `op` if its operands have `layout`; `None` if it cannot take them so.
pub fn forward(ir: &Ir, op: Op, layout: Attr) -> Result<Option<Attr>> {
    let axis = || int_attr(ir, op, "axis").unwrap_or(0);
    match Kind::of(ir, op) {
        Kind::ExpandDims => Ok(with_axis(ir, layout, axis())),
        Kind::Reduce => without_axis(ir, layout, axis()),
        Kind::Reshape | Kind::Join | Kind::Split => regrouped(ir, layout, op.operands(ir)[0], result(ir, op)),
        _ => match op.cast::<tt::TransOp>(ir) {
            Some(trans) => transposed(ir, layout, trans.src(ir), trans.order(ir)).map(Some),
            None => Ok(Some(layout)),
        },
    }
}

/// The layout that the operands of `op` need for its results to have `layout`; `None` if there is none.
pub fn backward(ir: &Ir, op: Op, layout: Attr) -> Result<Option<Attr>> {
    let axis = || int_attr(ir, op, "axis").unwrap_or(0);
    match Kind::of(ir, op) {
        Kind::ExpandDims => without_axis(ir, layout, axis()),
        Kind::Reduce => Ok(with_axis(ir, layout, axis())),
        Kind::Reshape | Kind::Join | Kind::Split => regrouped(ir, layout, result(ir, op), op.operands(ir)[0]),
        _ => match op.cast::<tt::TransOp>(ir) {
            Some(trans) => transposed(ir, layout, result(ir, op), &inverse(trans.order(ir))).map(Some),
            None => Ok(Some(layout)),
        },
    }
}

//! Choosing the layout of each tensor.
//!
//! Accesses to memory and dots are anchors: a pass gives one the layout that suits it, with conversions around it.
//! [`propagate_layouts`] then spreads these layouts over the rest, and keeps as few conversions as it can.

mod coalesce;
mod epilogue;
mod feeds;
mod hoist;
mod matmul;
mod propagate;
mod rules;
mod transpose;

pub use coalesce::coalesce;
pub use epilogue::{converted_from, store_from_matrix_layouts};
pub use feeds::Feed;
pub use hoist::hoist_conversions;
pub use matmul::{MatmulOptions, accelerate_matmul};
pub use propagate::propagate_layouts;
use rules::is_matrix;
use smalti_ir::{Attr, Context, Function, Ir, Op, Result, Type, Value};
use smalti_triton::layout::Extents;
use smalti_triton::{tt, ttg};
pub use transpose::transpose_in_threads;

use crate::edit::{retype, work_in};
use crate::target::Workgroup;
use crate::tensors::{self, is_tensor, with_layout};

/// Has each op work in its layout, and adapts the rest of `root` to that.
pub fn change_anchors(ir: &mut Ir, root: Op, changes: &[(Op, Attr)]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    for &(op, layout) in changes {
        work_in(ir, op, layout)?;
    }
    propagate_layouts(ir, root)
}

/// The blocked layout that gives each thread `per_thread` elements, and spreads threads along the axes in `order`.
fn blocked(cx: &Context, shape: &[i64], per_thread: &[i64], order: &[i64], group: Workgroup) -> Result<Attr> {
    let mut lanes = vec![1; shape.len()];
    let mut warps = vec![1; shape.len()];
    let mut left = group;
    for (position, &axis) in order.iter().enumerate() {
        let axis = axis as usize;
        // The last axis takes all threads that are left, even if they then hold copies.
        let room = if position + 1 == order.len() { i64::MAX } else { (shape[axis] / per_thread[axis]).max(1) };
        lanes[axis] = room.min(left.lanes);
        warps[axis] = (room / lanes[axis]).min(left.warps);
        left = Workgroup { lanes: left.lanes / lanes[axis], warps: left.warps / warps[axis] };
    }
    ttg::BlockedAttr::new(cx, per_thread, &lanes, &warps, order, None).map(Attr::from)
}

fn last_axis_first(rank: usize) -> Vec<i64> {
    (0..rank as i64).rev().collect()
}

/// Lanes go along the last axis. Along the others, a thread's elements are neighbours, so that it can load a column at
/// once.
fn default_layout(cx: &Context, shape: &[i64], group: Workgroup) -> Result<Attr> {
    let order = last_axis_first(shape.len());
    let spread = blocked(cx, shape, &vec![1; shape.len()], &order, group)?;
    let Some(spread) = ttg::BlockedAttr::cast(cx, spread) else { return Ok(spread) };
    let lanes = spread.threads_per_warp(cx);
    let warps = spread.warps_per_cta(cx);
    let own = |axis: usize| if axis + 1 == shape.len() { 1 } else { (shape[axis] / lanes[axis] / warps[axis]).max(1) };
    let per_thread: Vec<i64> = (0..shape.len()).map(own).collect();
    ttg::BlockedAttr::new(cx, &per_thread, lanes, warps, &order, None).map(Attr::from)
}

/// Gives every tensor the default layout. The IR is valid again after [`propagate_layouts`].
pub fn assign_defaults(ir: &mut Ir, module: Op, target: &str, group: Workgroup) -> Result<()> {
    for (name, number) in [(ttg::NUM_CTAS, 1), (ttg::NUM_WARPS, group.warps), (ttg::THREADS_PER_WARP, group.lanes)] {
        ir.set_attr(module, name, ir.wrapping_int(Type::I32, number));
    }
    ir.set_attr(module, ttg::TARGET, ir.string(target));
    for op in module.walk(ir).collect::<Vec<_>>() {
        if let Some(function) = Function::of(ir, op)
            && function.inputs(ir).iter().chain(function.outputs(ir)).any(|ty| ty.is_tensor(ir))
        {
            return Err(op.error(ir, "a kernel cannot take or return a tensor"));
        }
        let arguments = op.regions(ir).iter().flat_map(|region| region.arguments(ir));
        let values: Vec<Value> =
            arguments.chain(op.results(ir)).copied().filter(|&value| is_tensor(ir, value)).collect();
        for value in values {
            let shape = tensors::shape(ir, value);
            if shape.is_empty() {
                return Err(op.error(ir, "a tensor needs at least one axis"));
            }
            let layout = Extents::new(shape)
                .and_then(|_| default_layout(ir, shape, group))
                .map_err(|error| op.blame(ir, error))?;
            retype(ir, op, value, with_layout(ir, value.ty(ir), layout))?;
        }
    }
    for dot in tensors::all::<tt::DotScaledOp>(ir, module) {
        matmul::use_scaled_instruction(ir, dot, group, 0)?;
    }
    for dot in tensors::all::<tt::DotOp>(ir, module) {
        matmul::use_plain_arithmetic(ir, dot, group)?;
    }
    Ok(())
}

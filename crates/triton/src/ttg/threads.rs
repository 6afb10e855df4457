//! The rules about which threads hold the elements of a tensor.

use std::collections::HashSet;

use smalti_ir::{Attr, Context, Ir, NamedAttr, Op, Result, Value, Verifier, ensure, error};

use super::{NUM_WARPS, THREADS_PER_WARP, WarpSpecializePartitionsOp};
use crate::layout::Distributed;

/// The layout of a tensor, unless it has none, or one that the algebra does not cover: one for a cluster, for example.
fn layout_of(ir: &Ir, tensor: Value) -> Option<Distributed> {
    tensor.ty(ir).encoding(ir).and_then(|_| Distributed::of_type(ir, tensor.ty(ir)).ok())
}

/// Checks that each thread of `result` holds what it holds of `source`, once `moved` is applied to that layout.
pub fn check_stays_in_thread(
    ir: &Ir,
    source: Value,
    result: Value,
    moved: impl Fn(Distributed) -> Vec<u32>,
) -> Result<()> {
    let has_layout = |tensor: Value| tensor.ty(ir).encoding(ir).is_some();
    ensure!(has_layout(source) == has_layout(result), "the operand and the result must both have a layout, or neither");
    let layouts = layout_of(ir, source).zip(layout_of(ir, result));
    ensure!(
        layouts.is_none_or(|(source, result)| moved(source) == result.thread()),
        "the layouts of the operand and the result would move elements between threads"
    );
    Ok(())
}

fn count(cx: &Context, attr: Attr) -> Result<u64> {
    let count = attr.as_int(cx).and_then(|count| u64::try_from(count).ok()).filter(|count| count.is_power_of_two());
    count.ok_or_else(|| error!("'{NUM_WARPS}' must be a power of two, not {}", attr.brief(cx)))
}

/// Checks that the tensors which Triton's ops work on inside `root` are laid out for its number of warps.
pub fn verify_attr(verifier: &Verifier<'_>, root: Op, attr: NamedAttr) -> Result<()> {
    let ir = verifier.ir();
    if attr.name.as_str(ir) != NUM_WARPS {
        return Ok(());
    }
    let warps = count(ir, attr.value)?;
    let lanes = root.attr(ir, THREADS_PER_WARP).and_then(|lanes| lanes.as_int(ir));
    let mut walk = root.walk(ir);
    let mut seen = HashSet::new();
    while let Some(op) = walk.next() {
        if op.is::<WarpSpecializePartitionsOp>(ir) || (op != root && op.attr(ir, NUM_WARPS).is_some()) {
            walk.skip_regions();
        } else if matches!(op.def(ir).dialect.name, "tt" | "ttg") {
            let new = op.results(ir).iter().filter(|tensor| seen.insert(tensor.ty(ir)));
            for layout in new.filter_map(|&tensor| layout_of(ir, tensor)) {
                let own_warps = 1u64 << layout.warp.len();
                let own_lanes = 1i64 << layout.lane.len();
                if own_warps != warps || lanes.is_some_and(|lanes| lanes != own_lanes) {
                    let lanes = lanes.unwrap_or(own_lanes);
                    let message =
                        format!("the layout is for {own_warps} warps of {own_lanes}, but there are {warps} of {lanes}");
                    return Err(op.error(ir, message));
                }
            }
        }
    }
    Ok(())
}

//! Storing the result of a dot from its own layout, without a conversion through shared memory.
//!
//! That pays if neighbouring lanes then write neighbouring memory, or if a thread has only one store to make. Otherwise
//! each store touches many cache lines, and a conversion is cheaper, unless the result is larger than shared memory.

use smalti_ir::{Attr, Ir, Op, Result, Traits, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::ttg;

use super::{change_anchors, is_matrix};
use crate::Arch;
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::Alignment;
use crate::tensors::{layout, shape, total_bytes};

pub fn store_from_matrix_layouts(ir: &mut Ir, root: Op) -> Result<()> {
    let alignment = Alignment::of_addresses(ir, root);
    let arch = Arch::around(ir, root)?;
    let mut changes = Vec::new();
    for store in Access::inside(ir, root).into_iter().filter(|access| access.kind == AccessKind::Store) {
        if let Some(layout) = direct_layout(ir, &alignment, store, arch)? {
            changes.push((store.op, layout));
        }
    }
    change_anchors(ir, root, &changes)
}

/// The matrix layout that the value of `store` is converted from, if the store had better use that.
fn direct_layout(ir: &Ir, alignment: &Alignment, store: Access, arch: Arch) -> Result<Option<Attr>> {
    let Some(stored) = store.written(ir) else { return Ok(None) };
    let Some(source) = converted_from(ir, stored) else { return Ok(None) };
    let Some(layout) = layout(ir, source).filter(|&layout| is_matrix(ir, layout)) else { return Ok(None) };
    let from = Distributed::of_type(ir, source.ty(ir))?;
    let rank = from.extents.sizes().len();
    if rank < 2 || rank != shape(ir, store.addresses()).len() {
        return Ok(None);
    }

    let addresses = alignment.of(ir, store.addresses());
    let exceeds_lds = total_bytes(ir, stored) > i64::from(arch.lds_limit());
    let suits = |axis: usize| {
        let neighbours = from.run_length(axis);
        let is_one_store = neighbours == from.register_count();
        let next_lane_follows = from.lane[0] == neighbours << from.extents.shift(axis);
        is_one_store || next_lane_follows || exceeds_lds && neighbours > 1
    };
    let mut contiguous_axes = (0..rank).filter(|&axis| addresses.along(axis).contiguity > 1);
    Ok(contiguous_axes.all(suits).then_some(layout))
}

/// The operand of the conversion that `value` comes from, directly or through casts.
pub fn converted_from(ir: &Ir, mut value: Value) -> Option<Value> {
    loop {
        let op = value.defining_op(ir)?;
        match *op.operands(ir) {
            [source] if op.is::<ttg::ConvertLayoutOp>(ir) => return Some(source),
            [source] if op.has(ir, Traits::ELEMENTWISE) => value = source,
            _ => return None,
        }
    }
}

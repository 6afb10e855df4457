//! Transposing an operand of a dot in each thread's registers, on its way to shared memory.
//!
//! A matrix instruction wants neighbours along K, the axis that is summed over. Where memory has them along the other
//! axis, each thread loads several rows. It then holds a small block, which it can write to shared memory column by
//! column, so that both the writes and the reads there are wide.

use smalti_ir::{Attr, Ir, Op, Result};
use smalti_triton::ttg;

use super::{Feed, blocked, change_anchors};
use crate::Arch;
use crate::analysis::access::WIDEST_BYTES;
use crate::target::Workgroup;
use crate::tensors::{self, bytes, count, element, layout, result};

pub fn transpose_in_threads(ir: &mut Ir, root: Op) -> Result<()> {
    let group = Workgroup::around(ir, root)?;
    let arch = Arch::around(ir, root)?;
    let mut changes = Vec::new();
    for feed in Feed::inside(ir, root) {
        if let Some(layout) = layout_of_blocks(ir, &feed, arch, group)? {
            changes.push((feed.load.op, layout));
        }
    }
    change_anchors(ir, root, &changes)
}

/// A layout for the load of `feed` in which a thread has several rows, if it needs one.
fn layout_of_blocks(ir: &Ir, feed: &Feed, arch: Arch, group: Workgroup) -> Result<Option<Attr>> {
    let loaded = result(ir, feed.load.op);
    let old = layout(ir, loaded).and_then(|layout| ttg::BlockedAttr::cast(ir, layout));
    let (Some(operand), Some(old)) = (feed.operand, old) else { return Ok(None) };
    let element_bytes = bytes(ir, element(ir, loaded));
    // gfx950 transposes such elements as it reads them.
    if arch == Arch::Gfx950 && element_bytes <= 2 {
        return Ok(None);
    }

    let shape = tensors::shape(ir, loaded);
    let k_axis = feed.loaded_axis(ir, shape.len() - 1 - operand.op_idx(ir) as usize);
    let mut per_thread = old.size_per_thread(ir).to_vec();
    let loads_per_thread = count(ir, loaded) / group.threads() / per_thread.iter().product::<i64>();
    let widest = i64::from(WIDEST_BYTES / element_bytes);
    let rows = loads_per_thread.min(operand.k_width(ir)).min(widest).min(shape[k_axis]);
    if old.order(ir)[0] == k_axis as i64 || per_thread[k_axis] != 1 || rows <= 1 {
        return Ok(None);
    }
    per_thread[k_axis] = rows;
    blocked(ir, shape, &per_thread, old.order(ir), group).map(Some)
}

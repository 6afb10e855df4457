//! Copies from global to shared memory that bypass registers.
//!
//! The hardware writes the lanes of a warp one after the other, so the layout of the addresses must follow that of
//! the buffer: with a vector of `width` elements, lane `l` writes at `start + l * width`. A copy whose layout does not
//! fit is still right, but passes through registers.

use smalti_ir::{Ir, Op, Result};
use smalti_triton::layout::{Distributed, Shared};
use smalti_triton::{amdg, ttg};

use crate::Arch;
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::Alignment;
use crate::edit::before;
use crate::layouts::change_anchors;
use crate::lds::view_layout;
use crate::target::Workgroup;
use crate::tensors::{all, bytes, earlier_ops, is_zero, result};

fn copies(ir: &Ir, root: Op) -> Vec<Access> {
    Access::inside(ir, root).into_iter().filter(|access| access.kind == AccessKind::Copy).collect()
}

fn destination_layout(ir: &Ir, copy: Access) -> Option<Shared> {
    view_layout(ir, copy.destination(ir)?).ok()
}

/// The numbers of elements that a lane can copy at once to the start of `shared`, the largest first.
fn possible_widths(ir: &Ir, alignment: &Alignment, copy: Access, shared: &Shared, arch: Arch) -> Vec<u32> {
    let elements = shared.elements();
    let size = bytes(ir, copy.element(ir));
    let along = |axis: usize| {
        let in_order = shared.extents.steps(axis).zip(&elements).take_while(|(step, element)| step == *element).count();
        copy.width(ir, alignment, axis).min(1 << in_order)
    };
    let widest = (0..shared.extents.sizes().len()).map(along).max().unwrap_or(1);
    // No gap may fall among the lanes of one instruction.
    let has_no_gap = |width: &u32| shared.padding.iter().all(|&(every, _)| every >= width * arch.warp_size());
    arch.copy_bytes()
        .iter()
        .map(|bytes| bytes / size)
        .filter(|width| (1..=widest).contains(width))
        .filter(has_no_gap)
        .collect()
}

/// How many elements a lane copies with each instruction, if `copy` can bypass registers.
pub fn direct_copy_width(ir: &Ir, alignment: &Alignment, copy: Access, arch: Arch) -> Option<u32> {
    let shared = destination_layout(ir, copy)?;
    let layout = Distributed::of_type(ir, copy.addresses().ty(ir)).ok()?;
    let in_registers = 1 << shared.vector_bases(&layout, bytes(ir, copy.element(ir))).len();
    possible_widths(ir, alignment, copy, &shared, arch).into_iter().find(|&width| {
        let lanes_follow = (0..).zip(&layout.lane).all(|(bit, &basis)| shared.offset(basis) == width << bit);
        let lane_bits = (width << layout.lane.len()) - width;
        let others_keep_clear =
            layout.register.iter().chain(&layout.warp).all(|&basis| shared.offset(basis) & lane_bits == 0);
        width <= in_registers && lanes_follow && others_keep_clear
    })
}

/// Gives each copy that could bypass registers, but does not yet, the layout of its buffer.
pub fn coalesce_async_copies(ir: &mut Ir, root: Op, arch: Arch) -> Result<()> {
    let group = Workgroup::around(ir, root)?;
    let alignment = Alignment::of_addresses(ir, root);
    let lane_bits = group.lanes.ilog2() as usize;
    let mut changes = Vec::new();
    for copy in copies(ir, root) {
        let Some(shared) = destination_layout(ir, copy) else { continue };
        let elements = shared.elements();
        let is_unswizzled =
            elements.len() == shared.offsets.len() && elements.iter().all(|element| element.is_power_of_two());
        if !is_unswizzled || direct_copy_width(ir, &alignment, copy, arch).is_some() {
            continue;
        }
        let fills_a_warp = |width: &u32| width.ilog2() as usize + lane_bits <= elements.len();
        let widths = possible_widths(ir, &alignment, copy, &shared, arch);
        let Some(width) = widths.into_iter().find(fills_a_warp) else { continue };

        // From the lowest, the bits of an offset go to a lane's vector, the lanes, the warps, and further registers.
        let mut layout = Distributed::of_type(ir, copy.addresses().ty(ir))?;
        let mut rest = elements.into_iter();
        layout.register = rest.by_ref().take(width.ilog2() as usize).collect();
        layout.lane = rest.by_ref().take(lane_bits).collect();
        layout.warp = (0..group.warps.ilog2()).map(|_| rest.next().unwrap_or(0)).collect();
        layout.register.extend(rest);
        changes.push((copy.op, layout.to_attr(ir)?));
    }
    change_anchors(ir, root, &changes)
}

/// The instructions that `copy` is sure to issue. A branch around a masked one may skip it.
fn sure_instructions(ir: &Ir, alignment: &Alignment, copy: Access, arch: Arch) -> i64 {
    let needs_no_branch =
        copy.mask.is_none() || copy.offsets.is_some() && copy.other.is_none_or(|other| is_zero(ir, other));
    if !needs_no_branch {
        return 0;
    }
    let width = direct_copy_width(ir, alignment, copy, arch);
    let layout = Distributed::of_type(ir, copy.addresses().ty(ir)).ok();
    width.zip(layout).map_or(0, |(width, layout)| (layout.register_count() / width).into())
}

/// Turns each wait for groups of copies into one for a number of instructions, which is what the hardware counts.
///
/// The number is a lower bound on the instructions in the groups that may stay under way, so the wait is never too
/// short.
pub fn count_async_instructions(ir: &mut Ir, root: Op, arch: Arch) -> Result<()> {
    let waits = all::<ttg::AsyncWaitOp>(ir, root);
    if waits.is_empty() {
        return Ok(());
    }
    let alignment = Alignment::of_addresses(ir, root);
    let group_size = |commit: ttg::AsyncCommitGroupOp| {
        let own = earlier_ops(ir, *commit)
            .take_while(|op| op.regions(ir).is_empty() && !op.is::<ttg::AsyncCommitGroupOp>(ir));
        let copies = own.filter_map(|op| Access::of(ir, op)).filter(|access| access.kind == AccessKind::Copy);
        copies.map(|copy| sure_instructions(ir, &alignment, copy, arch)).sum::<i64>()
    };
    // Whichever groups are the newest at a wait, none is smaller than this.
    let smallest = all(ir, root).into_iter().map(group_size).min().unwrap_or(0);
    for wait in waits {
        let tokens = wait.operands(ir).to_vec();
        let ty = result(ir, wait).ty(ir);
        let count = smallest * wait.num(ir).max(0);
        let token = amdg::AsyncWaitOp::builder(&mut before(ir, wait), &tokens, count).result_types(&[ty]).value()?;
        ir.replace(wait, &[token])?;
    }
    Ok(())
}

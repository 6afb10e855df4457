//! Layouts in which neighbouring threads reach neighbouring memory, each with its widest instruction.

use std::cmp::Reverse;

use smalti_ir::{Ir, Op, Result};

use super::{blocked, last_axis_first};
use crate::analysis::access::{Access, Kind};
use crate::analysis::axes::Axes;
use crate::target::Workgroup;
use crate::tensors::{self, is_tensor, work_in};

/// What one atomic instruction takes from a lane, unless its element is larger.
const ATOMIC_BYTES: u32 = 4;

/// The layout that suits one access best.
struct Wish {
    op: Op,
    shape: Vec<i64>,
    /// The axes, from the one along which the addresses run furthest.
    order: Vec<i64>,
    is_scattered: bool,
    /// An atomic has no wide form, so in a wider layout each of its instructions would touch every cache line.
    is_adjacent_atomic: bool,
    width: i64,
}

pub fn coalesce(ir: &mut Ir, root: Op) -> Result<()> {
    let (group, axes) = (Workgroup::around(ir, root)?, Axes::new(ir, root));
    let wish = |access: Access| {
        let (facts, shape) = (axes.of(ir, access.addresses()), tensors::shape(ir, access.addresses()).to_vec());
        let mut order = last_axis_first(shape.len());
        order.sort_by_key(|&axis| Reverse(facts.along(axis as usize).run));
        let (fastest, share) = (order[0] as usize, tensors::count(ir, access.addresses()) / group.threads());
        let is_scattered = facts.along(fastest).run == 1;
        let is_adjacent_atomic = access.kind == Kind::Atomic && !is_scattered;
        let mut width = i64::from(access.aligned_run(ir, &axes, fastest)).min(share.max(1));
        if is_adjacent_atomic {
            width = width.min(i64::from(ATOMIC_BYTES / tensors::bytes(ir, access.element(ir))).max(1));
        }
        Wish { op: access.op, shape, order, is_scattered, is_adjacent_atomic, width }
    };
    let has_choice = |access: &Access| access.kind != Kind::Copy && is_tensor(ir, access.addresses());
    let wishes: Vec<Wish> = Access::inside(ir, root).into_iter().filter(has_choice).map(wish).collect();
    for own in &wishes {
        // Accesses that can share a layout do, so that what passes between them needs no conversion.
        let suits = |other: &&Wish| other.shape == own.shape && (own.is_scattered || other.order == own.order);
        let widest = wishes.iter().filter(suits).max_by_key(|other| (other.width, !other.is_scattered));
        let best = if own.is_adjacent_atomic { own } else { widest.unwrap_or(own) };
        let mut per_thread = vec![1; own.shape.len()];
        per_thread[best.order[0] as usize] = best.width;
        work_in(ir, own.op, blocked(ir, &own.shape, &per_thread, &best.order, group)?)?;
    }
    Ok(())
}

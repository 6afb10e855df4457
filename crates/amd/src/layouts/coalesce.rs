//! Layouts in which neighbouring threads reach neighbouring memory, each with its widest instruction.
//!
//! Each access prefers the axis along which its addresses are most contiguous, and as many elements for each thread as
//! one aligned instruction moves. Accesses of one shape then agree on the widest of their layouts, so that what passes
//! between them needs no conversion. A narrower access is still right in that layout: it just takes several
//! instructions.

use std::cmp::Reverse;

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result};

use super::{blocked, last_axis_first};
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::Alignment;
use crate::edit::work_in;
use crate::target::Workgroup;
use crate::tensors::{self, bytes, count, is_tensor};

/// What one atomic instruction takes from a lane, unless its element is larger.
const ATOMIC_BYTES: u32 = 4;

/// The layout that suits one access best.
struct Preference {
    op: Op,
    shape: Vec<i64>,
    /// The axes, from the most contiguous.
    order: Vec<i64>,
    /// The neighbours along the first of them that a thread holds.
    width: i64,
    is_contiguous: bool,
    /// An atomic has no wide form, so in a wider layout each of its instructions would touch every cache line.
    is_contiguous_atomic: bool,
}

impl Preference {
    fn of(ir: &Ir, alignment: &Alignment, access: Access, group: Workgroup) -> Self {
        let facts = alignment.of(ir, access.addresses());
        let shape = tensors::shape(ir, access.addresses()).to_vec();
        let mut order = last_axis_first(shape.len());
        order.sort_by_key(|&axis| Reverse(facts.along(axis as usize).contiguity));
        let fastest = order[0] as usize;
        let is_contiguous = facts.along(fastest).contiguity > 1;
        let is_contiguous_atomic = access.kind == AccessKind::Atomic && is_contiguous;

        let per_thread = (count(ir, access.addresses()) / group.threads()).max(1);
        let mut width = i64::from(access.aligned_width(ir, alignment, fastest)).min(per_thread);
        if is_contiguous_atomic {
            width = width.min(i64::from(ATOMIC_BYTES / bytes(ir, access.element(ir))).max(1));
        }
        Self { op: access.op, shape, order, width, is_contiguous, is_contiguous_atomic }
    }

    /// Accesses of one class can share a layout. Without an order, it has all accesses of the shape.
    fn class(&self, with_order: bool) -> (&[i64], Option<&[i64]>) {
        (&self.shape, with_order.then_some(&self.order))
    }
}

pub fn coalesce(ir: &mut Ir, root: Op) -> Result<()> {
    let group = Workgroup::around(ir, root)?;
    let alignment = Alignment::of_addresses(ir, root);
    let mut accesses = Access::inside(ir, root);
    accesses.retain(|access| access.kind != AccessKind::Copy && is_tensor(ir, access.addresses()));
    let preferences: Vec<Preference> =
        accesses.into_iter().map(|access| Preference::of(ir, &alignment, access, group)).collect();

    let mut widest = HashMap::new();
    for own in &preferences {
        for with_order in [false, true] {
            let best = widest.entry(own.class(with_order)).or_insert(own);
            if (own.width, own.is_contiguous) >= (best.width, best.is_contiguous) {
                *best = own;
            }
        }
    }

    for own in &preferences {
        // To an access that is not contiguous, any order is as good as its own.
        let best = if own.is_contiguous_atomic { own } else { widest[&own.class(own.is_contiguous)] };
        let mut per_thread = vec![1; own.shape.len()];
        per_thread[best.order[0] as usize] = best.width;
        work_in(ir, own.op, blocked(ir, &own.shape, &per_thread, &best.order, group)?)?;
    }
    Ok(())
}

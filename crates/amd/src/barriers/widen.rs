//! Has a barrier for shared memory order global memory too, where it stands between a store and a load.
//!
//! All of Triton's barriers order global memory, so a kernel may store, reduce, and then load what another warp has
//! stored, through any argument. Ours order only shared memory if they can, since on RDNA the others wait for
//! prefetches.

use std::collections::BTreeSet;

use smalti_ir::{Attr, Ir, Op, Result};

use super::shared::has_barrier;
use crate::analysis::access::{Access, AccessKind};
use crate::kind::Kind;
use crate::tensors::later_ops;

/// Marks an op whose barriers order global memory too.
pub const ORDERS_GLOBAL: &str = "amdg.orders_global";

/// A write to global memory that no barrier has ordered yet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write;

fn may_be_followed_by_load(ir: &Ir, op: Op) -> bool {
    let has_load =
        |op: Op| Access::inside(ir, op).iter().any(|access| matches!(access.kind, AccessKind::Load | AccessKind::Copy));
    let mut enclosing = std::iter::once(op).chain(op.ancestors(ir)).take_while(|&op| Kind::of(ir, op) != Kind::Func);
    enclosing.any(|op| Kind::of(ir, op).is_loop() && has_load(op) || later_ops(ir, op).any(has_load))
}

pub fn step(pending: &mut BTreeSet<Write>, ir: &mut Ir, op: Op) -> Result<()> {
    if Access::of(ir, op).is_some_and(Access::is_write) {
        pending.insert(Write);
    }
    if !pending.is_empty() && has_barrier(ir, op) {
        if may_be_followed_by_load(ir, op) {
            ir.set_attr(op, ORDERS_GLOBAL, Attr::UNIT);
        }
        pending.clear();
    }
    Ok(())
}

//! Which global memory an op may write, as far as the arguments of the kernel tell it apart.
//!
//! Different arguments count as different memory. They may overlap all the same, and callers must see to that.

use std::collections::BTreeSet;

use smalti_ir::{Ir, Op, Value};
use smalti_triton::{tt, ttg};

use super::access::{Access, AccessKind};
use super::links;
use super::origins::{Origins, Step};
use crate::kind::Kind;

/// Finds the arguments of the kernel that pointers are derived from.
pub struct Provenance(Origins);

impl Provenance {
    pub fn new() -> Self {
        Self(Origins::new(step_back))
    }

    /// The positions of the arguments that `pointer` may point into; `None` if it may point elsewhere.
    pub fn of(&mut self, ir: &Ir, pointer: Value) -> Option<BTreeSet<usize>> {
        let position = |origin: &Value| origin.defining_op(ir).is_none().then(|| origin.position(ir));
        self.0.of(ir, pointer).iter().map(position).collect()
    }
}

fn step_back(ir: &Ir, pointer: Value) -> Step {
    if let Some(link) = links::behind(ir, pointer) {
        return Step::through(link.sources(ir));
    }
    match pointer.defining_op(ir) {
        Some(op) if !op.is::<tt::IntToPtrOp>(ir) && Access::of(ir, op).is_none() => {
            Step::through(op.operands(ir).iter().copied().filter(|operand| tt::pointee(ir, operand.ty(ir)).is_some()))
        }
        _ => Step::ORIGIN,
    }
}

/// What an op and the ops in it may change, from the point of view of one thread.
pub struct Writes {
    /// Whether any memory may change, also because the writes of other threads become visible.
    is_anywhere: bool,
    /// Otherwise, the arguments that are written through.
    arguments: BTreeSet<usize>,
    has_any: bool,
}

impl Writes {
    pub fn of(ir: &Ir, root: Op, provenance: &mut Provenance) -> Self {
        let mut writes = Self { is_anywhere: false, arguments: BTreeSet::new(), has_any: false };
        for op in root.walk(ir) {
            writes.is_anywhere |= is_synchronizing(ir, op);
            if let Some(access) = Access::of(ir, op).filter(|access| access.is_write()) {
                writes.has_any = true;
                match provenance.of(ir, access.pointer) {
                    Some(arguments) => writes.arguments.extend(arguments),
                    None => writes.is_anywhere = true,
                }
            }
        }
        writes
    }

    /// Whether what `pointer` points to may change.
    pub fn may_change(&self, ir: &Ir, pointer: Value, provenance: &mut Provenance) -> bool {
        if self.is_anywhere || !self.has_any {
            return self.is_anywhere;
        }
        provenance.of(ir, pointer).is_none_or(|read| !read.is_disjoint(&self.arguments))
    }
}

/// Whether `op` itself orders this thread's accesses to global memory with another's, or has effects that are unknown.
pub fn is_synchronizing(ir: &Ir, op: Op) -> bool {
    if let Some(access) = Access::of(ir, op) {
        return access.kind == AccessKind::Atomic && super::access::order_of(ir, op) != tt::MemSemantic::Relaxed;
    }
    if let Some(barrier) = op.cast::<ttg::BarrierOp>(ir) {
        return barrier.addr_space(ir) != ttg::Fence::LOCAL;
    }
    let is_impure = op.attr(ir, "pure").and_then(|flag| flag.as_bool()) == Some(false);
    is_impure || matches!(Kind::of(ir, op), Kind::GpuBarrier | Kind::AtomicPoll | Kind::Call)
}

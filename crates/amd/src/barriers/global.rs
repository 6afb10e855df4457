//! Barriers in global memory, where a program reads what it writes.
//!
//! Which warp has an element is the compiler's choice. So two accesses through one argument keep their order unless the
//! same thread makes both, as it does when they have one layout that gives each element to one warp.
//!
//! Two arguments may be one buffer. A tile that is stored through one and then loaded through another stays with its
//! threads under the usual layouts, so it keeps its order too where the compiler has chosen others, or has moved the
//! tile to other threads to store it.

use std::collections::BTreeSet;

use smalti_ir::{Ir, Op, Result, Type};
use smalti_triton::layout::Distributed;
use smalti_triton::ttg;

use crate::analysis::access::{Access, AccessKind};
use crate::analysis::writes::Provenance;
use crate::edit::before;
use crate::kind::Kind;
use crate::layouts::converted_from;
use crate::tensors::shape;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GlobalAccess {
    /// The position of the argument that it goes through.
    argument: usize,
    kind: AccessKind,
    /// A number that is equal for accesses in which the same warp has each element. `None` if several warps read one.
    owners: Option<usize>,
    /// A number that is equal for accesses of one shape and element type.
    tile: usize,
    /// Whether it writes elements that a conversion has brought to their threads.
    is_converted: bool,
}

impl GlobalAccess {
    fn races_with(self, earlier: Self) -> bool {
        if self.argument != earlier.argument {
            let reads_back =
                self.kind == AccessKind::Load && earlier.kind != AccessKind::Load && self.tile == earlier.tile;
            return reads_back && self.owners.is_some() && (self.owners != earlier.owners || earlier.is_converted);
        }
        let commute = self.kind == earlier.kind && self.kind != AccessKind::Store;
        !commute && (self.owners.is_none() || self.owners != earlier.owners)
    }
}

fn is_global_barrier(ir: &Ir, op: Op) -> bool {
    match op.cast::<ttg::BarrierOp>(ir) {
        Some(barrier) => barrier.addr_space(ir).value() > ttg::Fence::LOCAL.value(),
        None => Kind::of(ir, op) == Kind::GpuBarrier,
    }
}

pub fn step(pending: &mut BTreeSet<GlobalAccess>, ir: &mut Ir, op: Op, provenance: &mut Provenance) -> Result<()> {
    if is_global_barrier(ir, op) {
        pending.clear();
    }
    let Some(access) = Access::of(ir, op) else { return Ok(()) };
    let kind = if access.kind == AccessKind::Copy { AccessKind::Load } else { access.kind };
    let ty = access.addresses().ty(ir);
    // Several warps may read one element, but only the first of them writes it.
    let is_replicated =
        Distributed::of_type(ir, ty).map_or(true, |layout| layout.replica_bits() >> layout.lane.len() != 0);
    let owners = (kind != AccessKind::Load || !is_replicated).then(|| ty.with_element(ir, Type::I1).index());
    let tile = ir.tensor(shape(ir, access.addresses()), access.element(ir)).index();
    let is_converted = access.written(ir).and_then(|value| converted_from(ir, value)).is_some();
    let arguments = provenance.of(ir, access.pointer).unwrap_or_default();
    let own: Vec<GlobalAccess> =
        arguments.into_iter().map(|argument| GlobalAccess { argument, kind, owners, tile, is_converted }).collect();
    if own.iter().any(|access| pending.iter().any(|&earlier| access.races_with(earlier))) {
        ttg::barrier(&mut before(ir, op), ttg::Fence::ALL)?;
        pending.clear();
    }
    pending.extend(own);
    Ok(())
}

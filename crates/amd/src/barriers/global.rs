//! Barriers in global memory, where a program reads what it writes.
//!
//! Which warp has an element is the compiler's choice. So two accesses through one argument keep their order unless the
//! same thread makes both, as it does when they have one layout that gives each element to one warp.
//!
//! Two arguments may be one buffer. A tile that is stored through one and then loaded through another stays with its
//! threads under the usual layouts, so it keeps its order too where the compiler has chosen others, or has moved the tile
//! to other threads to store it.

use std::collections::BTreeSet;

use smalti_ir::{Ir, Op, Result};
use smalti_triton::layout::Distributed;
use smalti_triton::ttg;

use crate::analysis::access::{Access, Kind, roots};
use crate::layouts::converted_from;
use crate::tensors::{before, int_attr, shape};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    /// The position of the argument.
    root: usize,
    kind: Kind,
    /// Equal for accesses in which the same warp has each element. `None` if several warps read one.
    owners: Option<usize>,
    /// Equal for accesses of one shape and element type.
    tile: usize,
    /// Whether it writes elements that a conversion has brought to their threads.
    is_converted: bool,
}

impl Touch {
    fn races_with(self, earlier: Self) -> bool {
        if self.root != earlier.root {
            let reads_back = self.kind == Kind::Load && earlier.kind != Kind::Load && self.tile == earlier.tile;
            return reads_back && self.owners.is_some() && (self.owners != earlier.owners || earlier.is_converted);
        }
        let commute = self.kind == earlier.kind && self.kind != Kind::Store;
        !commute && (self.owners.is_none() || self.owners != earlier.owners)
    }
}

pub fn step(pending: &mut BTreeSet<Touch>, ir: &mut Ir, op: Op) -> Result<()> {
    if op.name(ir) == "gpu.barrier"
        || int_attr(ir, op, "addrSpace").is_some_and(|spaces| spaces > ttg::Fence::LOCAL.value())
    {
        pending.clear();
    }
    let Some(access) = Access::of(ir, op) else { return Ok(()) };
    let (kind, ty) = (if access.kind == Kind::Copy { Kind::Load } else { access.kind }, access.addresses().ty(ir));
    let is_replicated =
        Distributed::of_type(ir, ty).map_or(true, |layout| layout.replica_bits() >> layout.lane.len() != 0);
    let owners = (kind != Kind::Load || !is_replicated).then(|| ty.with_element(ir, smalti_ir::Type::I1).index());
    let tile = ir.tensor(shape(ir, access.addresses()), access.element(ir)).index();
    let is_converted = access.written(ir).and_then(|value| converted_from(ir, value)).is_some();
    let arguments = roots(ir, access.pointer).unwrap_or_default();
    let touches: Vec<Touch> = arguments
        .iter()
        .map(|argument| Touch { root: argument.position(ir), kind, owners, tile, is_converted })
        .collect();
    if touches.iter().any(|touch| pending.iter().any(|&earlier| touch.races_with(earlier))) {
        ttg::barrier(&mut before(ir, op), ttg::Fence::ALL)?;
        pending.clear();
    }
    pending.extend(touches);
    Ok(())
}

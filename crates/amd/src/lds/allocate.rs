//! Finding the buffers and the scratch of a kernel with their lifetimes, and giving them their offsets.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result, Type};
use smalti_triton::ttg;

use super::budget::Budget;
use super::buffers::{allocation_layout, allocations_behind};
use super::packing::{Allocation, KeepApart, Packing};
use super::scratch::scratch_sizes;
use crate::kind::Kind;
use crate::tensors::result;

/// The attribute that gives the first byte of an op's buffer or scratch.
pub const OFFSET: &str = "allocation.offset";
/// The attribute of a module that gives the bytes that a workgroup needs.
const TOTAL: &str = "ttg.shared";
/// Larger buffers count as this, so that no sum overflows. They are refused in any case.
const HUGE_BYTES: u64 = 1 << 40;

/// The bytes that `op` itself owns.
pub fn own_bytes(ir: &Ir, op: Op) -> Result<u64> {
    let bytes = if op.is::<ttg::LocalAllocOp>(ir) {
        allocation_layout(ir, result(ir, op).ty(ir)).map(|(_, bytes)| bytes.min(HUGE_BYTES).next_multiple_of(16))
    } else {
        scratch_sizes(ir, op).map(|sizes| sizes.iter().sum())
    };
    bytes.map_err(|error| op.blame(ir, error))
}

/// The ops that own shared memory, in program order, and at the same index what each needs.
#[derive(Default)]
pub struct Needs {
    pub owners: Vec<Op>,
    pub allocations: Vec<Allocation>,
}

impl Needs {
    pub fn of(ir: &Ir, root: Op) -> Result<Self> {
        let positions: HashMap<Op, usize> = root.walk(ir).zip(0..).collect();
        let mut needs = Self::default();
        let mut scratch_indices = 0..;
        for (position, op) in root.walk(ir).enumerate() {
            let bytes = own_bytes(ir, op)?;
            if bytes > 0 {
                let scratch_index = if op.is::<ttg::LocalAllocOp>(ir) { None } else { scratch_indices.next() };
                needs.owners.push(op);
                needs.allocations.push(Allocation { bytes, lifetime: position..position + 1, scratch_index });
            }
            for buffer in op.operands(ir).iter().flat_map(|&value| allocations_behind(ir, value)) {
                let Some(index) = needs.owners.iter().position(|&owner| owner == buffer) else { continue };
                let whole = extent_of_use(ir, op, buffer);
                let lifetime = &mut needs.allocations[index].lifetime;
                lifetime.start = lifetime.start.min(positions[&whole]);
                lifetime.end = lifetime.end.max(positions[&whole] + whole.walk(ir).count());
            }
        }
        Ok(needs)
    }

    pub fn tightest_packing(&self) -> Packing {
        Packing::new(&self.allocations, KeepApart::Nothing)
    }

    /// The packing that saves the most barriers without costing a workgroup.
    fn best_packing(&self, budget: &Budget) -> Packing {
        let tightest = self.tightest_packing();
        let workgroups = budget.workgroups(tightest.total_bytes());
        for apart in [KeepApart::Neighbours, KeepApart::Small] {
            let packing = Packing::new(&self.allocations, apart);
            let bytes = packing.total_bytes();
            if bytes <= budget.arch.lds_limit().into() && budget.workgroups(bytes) == workgroups {
                return packing;
            }
        }
        tightest
    }
}

/// The op throughout which `user` keeps `buffer` alive. A buffer that a loop uses from outside, or hands to its next
/// iteration, lives as long as the loop.
fn extent_of_use(ir: &Ir, user: Op, buffer: Op) -> Op {
    let outlives_iteration = |loop_op: Op| {
        let is_handed_on = Kind::of(ir, user) == Kind::Yield && user.parent_op(ir) == Some(loop_op);
        is_handed_on || !loop_op.is_ancestor_of(ir, buffer)
    };
    let loops = user.ancestors(ir).filter(|&op| Kind::of(ir, op).is_loop() && outlives_iteration(op));
    loops.last().unwrap_or(user)
}

pub fn bytes_needed(ir: &Ir, module: Op) -> Result<u64> {
    Ok(Needs::of(ir, module)?.best_packing(&Budget::of(ir, module)?).total_bytes())
}

/// Writes the offsets and their total.
pub fn allocate(ir: &mut Ir, module: Op) -> Result<()> {
    let needs = Needs::of(ir, module)?;
    let packing = needs.best_packing(&Budget::of(ir, module)?);
    let number = |ir: &Ir, bytes: u64| ir.wrapping_int(Type::I32, bytes.min(i32::MAX as u64) as i64);
    for (&owner, range) in needs.owners.iter().zip(&packing.0) {
        ir.set_attr(owner, OFFSET, number(ir, range.start));
    }
    ir.set_attr(module, TOTAL, number(ir, packing.total_bytes()));
    Ok(())
}

//! The ops that ask for a position in the grid, that wait, or that only give LLVM a hint.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Attr, Dict, Op, OpView, Result, Type, Value};
use smalti_triton::{amdg, ttg};

use super::fences::Memory;
use super::{CONSTANT, Lowering, unsupported};
use crate::kind::Kind;
use crate::target::Generation;
use crate::tensors::{element, int_attr, result};

/// Where the sizes of the grid, in threads, lie in the packet that starts a kernel.
const GRID_SIZE_WORD: i64 = 3;

impl Lowering<'_> {
    pub fn query(&mut self, op: Op) -> Result<Value> {
        let ir = self.ir();
        let axis = int_attr(ir, op, "axis").unwrap_or(0) as usize;
        match Kind::of(ir, op) {
            Kind::GetProgramId => Ok(self.program_id(axis)),
            Kind::GetNumPrograms => Ok(self.program_count(axis)),
            Kind::WarpId => Ok(self.warp()),
            Kind::RocdlWorkitemIdX if element(ir, result(ir, op)) == Type::I32 => Ok(self.thread),
            _ => Err(unsupported()),
        }
    }

    pub fn program_id(&mut self, axis: usize) -> Value {
        let id = self.e.intrinsic(&format!("llvm.amdgcn.workgroup.id.{}", ["x", "y", "z"][axis]), &[], Type::I32);
        if self.options.arch.generation() == Generation::Rdna4 && axis == 1 {
            // y and z share a register. Where nothing reads z, LLVM takes it for 0, but the grid may have it all the
            // same.
            return self.e.with(Llvm::And, id, 0xFFFF);
        }
        id
    }

    fn program_count(&mut self, axis: usize) -> Value {
        let packet = self.e.intrinsic("llvm.amdgcn.dispatch.ptr", &[], self.e.pointer_type(CONSTANT));
        let word = self.e.i32(GRID_SIZE_WORD + axis as i64);
        let address = self.e.address(packet, Type::I32, word);
        let threads = self.e.load(address, Type::I32, &[("invariant", Attr::UNIT)]);
        // All threads of a workgroup lie along x.
        self.e.with(Llvm::Lshr, threads, if axis == 0 { self.group.threads().ilog2() } else { 0 })
    }

    pub fn wait_or_hint(&mut self, op: Op) -> Result<()> {
        match Kind::of(self.ir(), op) {
            Kind::Barrier => {
                let is_local = ttg::Fence::LOCAL.contains(ttg::BarrierOp::wrap(op).addr_space(self.ir()));
                self.barrier(if is_local { Memory::Lds } else { Memory::All });
            }
            Kind::GpuBarrier => self.barrier(Memory::All),
            Kind::LocalBarrier | Kind::RocdlSBarrier => self.barrier(Memory::Lds),
            Kind::CondBarrier => {
                self.wait_for(Memory::Lds);
                let condition = self.operand(op, 0)[0];
                self.e.only_when(condition, |e| _ = e.intrinsic_effect("llvm.amdgcn.s.barrier", &[], None));
            }
            Kind::AmdgAsyncWait => self.wait_for_copies(amdg::AsyncWaitOp::wrap(op).num_inst(self.ir())),
            Kind::RocdlSSetprio | Kind::RocdlSchedBarrier | Kind::RocdlIglpOpt | Kind::InstructionSchedHint => {
                let copy = self.e.ir.clone_op(op);
                // Such attributes were for the passes before this one.
                self.e.ir.set_discardable_attrs(copy, Dict::EMPTY);
                self.e.adopt(copy)?;
            }
            Kind::Assume => {
                self.e.intrinsic_effect("llvm.assume", &self.operand(op, 0), None);
            }
            Kind::LocalDealloc | Kind::AsyncCommitGroup => {}
            _ => return Err(unsupported()),
        }
        Ok(())
    }

    /// Waits until at most `count` accesses to global memory are under way. Other GPUs have copied through registers.
    fn wait_for_copies(&mut self, count: i64) {
        // In the operand of `s_waitcnt` this counter has the bits 0 to 3, 14 and 15. The others are at their largest.
        const OTHER_COUNTERS: i64 = 0x0F70;
        if self.loads_to_lds {
            let count = count.clamp(0, 63);
            let counters = self.e.i32(count & 0xF | count >> 4 << 14 | OTHER_COUNTERS);
            self.e.intrinsic_effect("llvm.amdgcn.s.waitcnt", &[counters], None);
        }
    }
}

//! Fences and barriers, with the waits that LLVM's memory model for AMD GPUs asks of them.
//!
//! LLVM gives a fence its waits, and then drops those that seem needless. LLVM 22 drops too many: it decides before it
//! has seen a loop's back edge, and it does not count the write-back of a cache. So each fence here also gets its waits
//! as instructions of their own, which LLVM keeps, and merges with what is left of the fence's.
//!
//! ```text
//! fence syncscope("agent") release       buffer_wbl2 sc1
//! call @llvm.amdgcn.s.waitcnt(0x70)      s_waitcnt vmcnt(0) lgkmcnt(0)
//! ```
//!
//! [The check](crate::waits) then looks for them in the machine code.

use smalti_gpu::llir::marks::ONLY_LDS;
use smalti_gpu::llvm::{AtomicOrdering, OpKind as Llvm};
use smalti_ir::{Attr, Type};
use smalti_triton::tt::MemScope;

use super::Lowering;
use crate::target::Generation;

/// Operands of `s_waitcnt` that wait for LDS, and for vector memory too. Other counters are at their largest.
const CDNA_WAIT_FOR_LDS: i64 = 0xC07F;
const CDNA_WAIT_FOR_ALL: i64 = 0x0070;
const GFX11_WAIT_FOR_LDS: i64 = 0xFC07;
const GFX11_WAIT_FOR_ALL: i64 = 0x0007;

/// The memory whose accesses are ordered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Lds,
    All,
}

/// LLVM's name for `scope`. That of the whole system has none.
pub fn scope_name(scope: MemScope) -> &'static str {
    match scope {
        MemScope::Cta => "workgroup",
        MemScope::Gpu => "agent",
        _ => "",
    }
}

impl Lowering<'_> {
    fn fence(&mut self, ordering: AtomicOrdering, scope: MemScope, memory: Memory) {
        let mut attrs = self.e.ordered("ordering", ordering, scope_name(scope));
        if memory == Memory::Lds {
            attrs.push((ONLY_LDS, Attr::UNIT));
        }
        self.e.effect(Llvm::Fence, &[], &attrs, None);
    }

    /// Whether global accesses must be complete before other threads of `scope` are sure to see them.
    ///
    /// On CDNA a workgroup has one vector cache, which serves its accesses in order. On RDNA it has two.
    fn must_complete(&self, scope: MemScope) -> bool {
        scope != MemScope::Cta || !self.options.arch.is_cdna()
    }

    /// Waits until all accesses of this wave to `memory` are complete.
    pub fn wait_for(&mut self, memory: Memory) {
        match (self.options.arch.generation(), memory) {
            (Generation::Rdna4, Memory::Lds) => self.wait("llvm.amdgcn.s.wait.dscnt", Type::I16, 0),
            (Generation::Rdna4, Memory::All) => {
                self.wait("llvm.amdgcn.s.wait.loadcnt", Type::I16, 0);
                self.wait("llvm.amdgcn.s.wait.storecnt", Type::I16, 0);
                self.wait("llvm.amdgcn.s.wait.dscnt", Type::I16, 0);
            }
            (Generation::Rdna3, Memory::Lds) => self.wait("llvm.amdgcn.s.waitcnt", Type::I32, GFX11_WAIT_FOR_LDS),
            (Generation::Rdna3, Memory::All) => {
                self.wait("llvm.amdgcn.s.waitcnt", Type::I32, GFX11_WAIT_FOR_ALL);
                // The counter of stores has no intrinsic.
                let attrs = [
                    ("asm_string", self.ir().string("s_waitcnt_vscnt null, 0x0")),
                    ("constraints", self.ir().string("~{memory}")),
                    ("has_side_effects", Attr::UNIT),
                ];
                self.e.effect(Llvm::InlineAsm, &[], &attrs, None);
            }
            (_, Memory::Lds) => self.wait("llvm.amdgcn.s.waitcnt", Type::I32, CDNA_WAIT_FOR_LDS),
            (_, Memory::All) => self.wait("llvm.amdgcn.s.waitcnt", Type::I32, CDNA_WAIT_FOR_ALL),
        }
    }

    fn wait(&mut self, intrinsic: &str, ty: Type, operand: i64) {
        let operand = self.e.int(ty, operand);
        self.e.intrinsic_effect(intrinsic, &[operand], None);
    }

    fn release(&mut self, scope: MemScope, memory: Memory) {
        // LLVM would have a fence wait for all loads straight to LDS. Those have waits of their own, and pass barriers.
        if !self.loads_to_lds || self.must_complete(scope) {
            self.fence(AtomicOrdering::Release, scope, memory);
        }
        self.wait_for(if self.must_complete(scope) { memory } else { Memory::Lds });
    }

    /// Waits for all threads of the workgroup, and for their accesses to `memory`.
    pub fn barrier(&mut self, memory: Memory) {
        let memory = if self.orders_global { Memory::All } else { memory };
        self.release(MemScope::Cta, memory);
        self.meet(memory);
    }

    /// The second half of a barrier, for a wave that has waited for its own accesses.
    fn meet(&mut self, memory: Memory) {
        self.e.intrinsic_effect("llvm.amdgcn.s.barrier", &[], None);
        self.fence(AtomicOrdering::Acquire, MemScope::Cta, memory);
    }

    /// What comes before a release atomic: the accesses of all threads of the program become visible in `scope`.
    pub fn release_program(&mut self, scope: MemScope) {
        self.release(scope, Memory::All);
        if self.group.warps > 1 {
            self.meet(Memory::All);
        }
        if self.must_complete(scope) {
            // A release atomic is the same instruction as a relaxed one. This sleep of no time marks it for the check.
            self.wait("llvm.amdgcn.s.sleep", Type::I32, 0);
        }
    }

    /// What comes after an acquire atomic: once that is complete, this wave's caches forget what `scope` may have
    /// changed.
    pub fn acquire(&mut self, scope: MemScope) {
        if self.must_complete(scope) {
            self.wait_for(Memory::All);
        }
        self.fence(AtomicOrdering::Acquire, scope, Memory::All);
    }
}

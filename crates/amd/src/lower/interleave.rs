//! Moves reads of shared memory down among the matrix instructions that need them.
//!
//! A dot's operands are lowered whole before the dot. LLVM's scheduler falls back to the order that it is given when
//! its own needs too many registers, and that order would hold all operands at once. So each read waits here until a
//! matrix instruction a few places ahead needs it, or until something comes that it must not pass. With a lead of 1:
//!
//! ```text
//! r0 r1 r2 r3 m0 m1 m2 m3    =>    r0 r1 m0 r2 m1 r3 m2 m3
//! ```

use hashbrown::HashSet;
use smalti_gpu::emit::PURE;
use smalti_gpu::llvm::{CallIntrinsicOp, OpKind as Llvm};
use smalti_ir::{Block, Ir, Op, Place, Result, effects};

/// By so many matrix instructions the reads stay ahead, which covers their latency.
const LEAD: usize = 4;

/// The name of the intrinsic that `op` calls, or nothing.
pub fn intrinsic(ir: &Ir, op: Op) -> &str {
    op.cast::<CallIntrinsicOp>(ir).map_or("", |call| call.intrin(ir))
}

pub fn is_matrix(ir: &Ir, op: Op) -> bool {
    ["llvm.amdgcn.mfma", "llvm.amdgcn.wmma"].iter().any(|family| intrinsic(ir, op).starts_with(family))
}

fn reads_lds(ir: &Ir, op: Op) -> bool {
    let is_read = Llvm::of(ir, op) == Some(Llvm::Load) || intrinsic(ir, op).starts_with("llvm.amdgcn.ds.read");
    is_read && op.operands(ir)[0].ty(ir) == smalti_gpu::llvm::pointer(ir, super::LDS)
}

fn only_regroups(ir: &Ir, op: Op) -> bool {
    matches!(Llvm::of(ir, op), Some(Llvm::Bitcast | Llvm::Extractelement | Llvm::Insertelement))
}

/// Whether `op` has no effect and is no terminator.
pub fn only_computes(ir: &Ir, op: Op) -> bool {
    op.next(ir).is_some() && (op.attr(ir, PURE).is_some() || effects::is_effect_free(ir, op))
}

pub fn interleave_reads(ir: &mut Ir, block: Block) -> Result<()> {
    let ops: Vec<Op> = block.ops(ir).collect();
    let mut stretch = Vec::new();
    for op in ops {
        let reads_global = intrinsic(ir, op) == "llvm.amdgcn.raw.ptr.buffer.load";
        if only_computes(ir, op) || reads_lds(ir, op) || reads_global {
            stretch.push(op);
        } else {
            reorder(ir, &std::mem::take(&mut stretch), op)?;
        }
    }
    Ok(())
}

/// Reorders the `ops` before `end`, none of which writes memory.
fn reorder(ir: &mut Ir, ops: &[Op], end: Op) -> Result<()> {
    let matrices: Vec<Op> = ops.iter().copied().filter(|&op| is_matrix(ir, op)).collect();
    if matrices.len() <= LEAD {
        return Ok(());
    }
    let mut order = Order { reads: HashSet::new(), waiting: HashSet::new(), placed: Vec::new() };
    let mut matrices_done = 0;
    for &op in ops {
        let takes_waiting =
            op.operands(ir).iter().any(|it| it.defining_op(ir).is_some_and(|it| order.waiting.contains(&it)));

        if reads_lds(ir, op) {
            order.reads.insert(op);
        }
        if reads_lds(ir, op) || takes_waiting && only_regroups(ir, op) {
            order.waiting.insert(op);
            continue;
        }
        if is_matrix(ir, op) {
            for &later in matrices.iter().skip(matrices_done).take(LEAD + 1) {
                order.start_reads_for(ir, later);
            }
            matrices_done += 1;
        }
        order.place(ir, op);
    }
    for &op in ops {
        if order.waiting.contains(&op) {
            order.place(ir, op);
        }
    }
    debug_assert_eq!(order.placed.len(), ops.len(), "each op is placed once");
    for op in order.placed {
        ir.insert(op, Place::Before(end))?;
    }
    Ok(())
}

struct Order {
    reads: HashSet<Op>,
    /// The reads that are not placed yet, and the ops that regroup their results.
    waiting: HashSet<Op>,
    placed: Vec<Op>,
}

impl Order {
    /// Places `op` behind all that it waits for.
    fn place(&mut self, ir: &Ir, op: Op) {
        self.waiting.remove(&op);
        for producer in op.operands(ir).iter().filter_map(|value| value.defining_op(ir)) {
            if self.waiting.contains(&producer) {
                smalti_ir::limits::with_stack(|| self.place(ir, producer));
            }
        }
        self.placed.push(op);
    }

    /// Places the waiting reads whose results `op` takes, as they are or regrouped.
    fn start_reads_for(&mut self, ir: &Ir, op: Op) {
        for producer in op.operands(ir).iter().filter_map(|value| value.defining_op(ir)) {
            if self.reads.contains(&producer) && self.waiting.contains(&producer) {
                self.place(ir, producer);
            } else if only_regroups(ir, producer) {
                self.start_reads_for(ir, producer);
            }
        }
    }
}

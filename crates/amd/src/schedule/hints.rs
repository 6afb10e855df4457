//! Hints for LLVM's instruction scheduler.

use smalti_gpu::rocdl;
use smalti_ir::{Builder, Ir, Op, Place, Result};
use smalti_std::scf;
use smalti_triton::amdg::{self, SchedHint};
use smalti_triton::tt;

use crate::Arch;
use crate::edit::{before, builder};
use crate::tensors::all;

/// LLVM's strategies for `iglp_opt`.
const INTERLEAVE_WITH_LDS: i64 = 0;
const INTERLEAVE_WITH_EXP: i64 = 2;

/// No instruction moves across this point.
pub(super) fn fence_scheduler(b: &mut Builder<'_>) -> Result<()> {
    rocdl::sched_barrier(b, rocdl::SchedMask::NONE).map(drop)
}

pub(super) fn set_priority(b: &mut Builder<'_>, priority: i64) -> Result<()> {
    rocdl::s_setprio(b, priority).map(drop)
}

/// Marks each loop whose own body has the dots that `hint` is about: two for attention, and else one.
pub fn insert_hints(ir: &mut Ir, root: Op, hint: SchedHint) -> Result<()> {
    let least_dots = match hint {
        SchedHint::None => return Ok(()),
        SchedHint::Attention => 2,
        _ => 1,
    };
    for for_op in all::<scf::ForOp>(ir, root) {
        let dots: Vec<Op> = for_op.children(ir).filter(|op| op.is::<tt::DotOp>(ir)).collect();
        if dots.len() >= least_dots {
            amdg::instruction_sched_hint(&mut before(ir, dots[0]), hint)?;
        }
    }
    Ok(())
}

/// Replaces the marks, before or after the lowering to LLVM. LLVM has strategies only for MFMA.
pub fn lower_hints(ir: &mut Ir, root: Op, arch: Arch) -> Result<()> {
    for mark in all::<amdg::InstructionSchedHintOp>(ir, root) {
        let hint = mark.variant(ir);
        if arch.is_cdna()
            && hint != SchedHint::None
            && let Some(block) = mark.parent_block(ir)
            && let Some(end) = block.terminator(ir)
        {
            let strategy = if hint == SchedHint::Attention { INTERLEAVE_WITH_EXP } else { INTERLEAVE_WITH_LDS };
            fence_scheduler(&mut builder(ir, Place::Start(block), mark))?;
            rocdl::iglp_opt(&mut before(ir, mark), strategy)?;
            fence_scheduler(&mut before(ir, end))?;
        }
        ir.erase(mark)?;
    }
    Ok(())
}

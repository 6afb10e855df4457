//! Pipelining a loop that writes global memory, through an argument that may overlap those that it loads from.
//!
//! Triton takes no notice of the writes: where it pipelines, loads run at least one iteration ahead, each in its old
//! place among the stores. But it leaves some loops alone, and those are right even if their arguments overlap. To be
//! right wherever Triton is, a loop that writes is pipelined only if Triton's is, and its loads run just one iteration
//! ahead. They then miss only the stores of one iteration, which Triton's miss too. Only in a loop without dots and
//! indirect loads is it certain that Triton's run as far ahead as the stages say, and there ours do too.

use smalti_ir::{Ir, Op};
use smalti_std::scf;
use smalti_triton::tt;

use super::slice::Slice;
use crate::analysis::access::{Access, AccessKind};
use crate::analysis::alignment::Alignment;
use crate::analysis::links;
use crate::kind::Kind;
use crate::tensors::{all, bytes, shape};

/// Triton runs no load ahead that moves less for each thread.
const NARROWEST_BYTES: u32 = 4;
/// With so many stages, Triton has a schedule of its own for several dots, and gives up on most loops.
const CHAINED_STAGES: i64 = 4;

/// Whether a load of the loop depends on another, or on itself in an earlier iteration. Triton then shares the stages
/// out between them.
pub fn has_indirect_loads(ir: &Ir, for_op: scf::ForOp) -> bool {
    let mut loads = Access::inside(ir, *for_op).into_iter().filter(|access| access.kind == AccessKind::Load);
    let mut slice = Slice::new(ir, for_op);
    loads.any(|load| !slice.add(ir, load.op) || slice.needs_result_of(ir, load.op))
}

/// Whether the loop carries a value through an iteration untouched, or in from outside.
fn passes_a_value_on(ir: &Ir, for_op: scf::ForOp) -> bool {
    let is_untouched = |link: &links::Link| link.sources(ir).last().is_some_and(|next| next.defining_op(ir).is_none());
    links::of(ir, *for_op).iter().any(is_untouched)
}

/// Whether Triton is sure to pipeline the loop.
pub fn triton_pipelines(ir: &Ir, for_op: scf::ForOp, stages: i64) -> bool {
    let reports = |op: Op| matches!(Kind::of(ir, op), Kind::Print | Kind::Assert);
    let is_chained = stages >= CHAINED_STAGES && all::<tt::DotOp>(ir, *for_op).len() > 1;
    !for_op.walk(ir).any(reports) && !is_chained && !passes_a_value_on(ir, for_op)
}

/// Whether Triton is sure to run `load` ahead in a loop that it pipelines.
pub fn triton_prefetches(ir: &Ir, alignment: &Alignment, load: Access) -> bool {
    let rank = shape(ir, load.addresses()).len();
    let widest = (0..rank).map(|axis| load.width(ir, alignment, axis)).max().unwrap_or(1);
    widest * bytes(ir, load.element(ir)) >= NARROWEST_BYTES
}

//! The ttg dialect: TritonGPU IR, in which tensors have layouts and buffers lie in shared memory.

pub(crate) mod buffers;
mod fields;
mod layouts;
mod padded;
pub(crate) mod threads;
mod warps;

pub use layouts::layout_rank;
use smalti_ir::interfaces::Inlinable;
use smalti_ir::{Ir, Result};
use smalti_passes::rewrite::Fold;

use crate::tt::{PointerType, RmwKind};

include!(concat!(env!("OUT_DIR"), "/ttg.rs"));

/// The attribute of a module that gives the warps of a block.
pub const NUM_WARPS: &str = "ttg.num-warps";
/// The attribute of a module that gives the threads of a warp.
pub const THREADS_PER_WARP: &str = "ttg.threads-per-warp";
/// The attribute of a module that gives the blocks of a cluster.
pub const NUM_CTAS: &str = "ttg.num-ctas";
/// The attribute of a module that names its GPU, as in `hip:gfx942`.
pub const TARGET: &str = "ttg.target";

static INLINABLE: Inlinable = Inlinable::ALWAYS;

static CONVERT_LAYOUT: Fold = Fold(|ir, op, _| {
    let source = op.operands(ir)[0];
    let ty = op.results(ir)[0].ty(ir);
    let earlier = source.producer::<ConvertLayoutOp>(ir).map(|earlier| earlier.src(ir));
    [source].into_iter().chain(earlier).find(|value| value.ty(ir) == ty).into()
});

fn verify_fp4_to_fp(ir: &Ir, op: Fp4ToFpOp) -> Result<()> {
    crate::types::check_nibbles(ir, op.src(ir), op.axis(ir), op.result(ir))
}

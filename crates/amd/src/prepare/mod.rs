//! Brings Triton IR to the form that the later passes expect: one function of structured control flow that reaches
//! memory through pointers.

mod branches;
mod calls;
mod combine;
mod descriptors;
mod prune;
mod scaled;

pub use combine::fold_true_comparisons;
pub use prune::prune;
pub use scaled::decompose_scaled_dots;
use smalti_gpu::llvm;
use smalti_ir::{Ir, Op, Result, effects};
use smalti_passes::rewrite::{Config, greedily_with};
use smalti_passes::transforms::{erase_dead_symbols, hoist_invariants, merge_equal_ops};
use smalti_triton::tt;

use crate::tensors::all;

/// Inlines all calls, turns branches into `scf.if`, and writes the ops that have no lowering in terms of others.
pub fn flatten(ir: &mut Ir, module: Op) -> Result<()> {
    erase_dead_symbols(ir, module)?;
    for function in all::<tt::FuncOp>(ir, module) {
        branches::structure(ir, *function)?;
    }
    calls::inline_all(ir, module)?;
    erase_dead_symbols(ir, module)?;
    combine::join_concatenations(ir, module)?;
    descriptors::rewrite_to_pointers(ir, module)
}

/// All that is done before layouts are chosen.
pub fn prepare(ir: &mut Ir, module: Op) -> Result<()> {
    flatten(ir, module)?;
    simplify(ir, module)?;
    combine::add_into_dots(ir, module)?;
    hoist_out_of_loops(ir, module)?;
    simplify(ir, module)
}

/// Inner loops come first, so that an op can leave several.
fn hoist_out_of_loops(ir: &mut Ir, root: Op) -> Result<()> {
    let loops: Vec<Op> =
        root.walk_post_order(ir).filter(|&op| !op.regions(ir).is_empty() && !effects::is_pure(ir, op)).collect();
    for op in loops {
        if !forbids_hoisting(ir, op) {
            hoist_invariants(ir, op)?;
        }
    }
    Ok(())
}

/// Whether the loop has `tl.range(disable_licm=True)`.
pub fn forbids_hoisting(ir: &Ir, op: Op) -> bool {
    let annotation = op.attr(ir, "llvm.loop_annotation").and_then(|it| llvm::LoopAnnotationAttr::cast(ir, it));
    let licm = annotation.and_then(|it| it.licm(ir));
    licm.is_some_and(|licm| licm.disable(ir) == Some(true))
}

/// Folds, merges and erases ops.
pub fn simplify(ir: &mut Ir, root: Op) -> Result<()> {
    prune(ir, root)?;
    let mut config = Config::default();
    config.canonical = Some(&|_| true);
    config.top_down = true;
    let _ = greedily_with(ir, root, &config)?;
    for region in root.regions(ir).to_vec() {
        let _ = merge_equal_ops(ir, region)?;
    }
    Ok(())
}

//! Making ops valid again whose verifiers look at what defines their operands.
//!
//! A transform that knows no dialect may replace a value by any equal one. But a collective of sdy demands a sharding of
//! its operand, which is written where that is defined, and `stablehlo.dynamic_reshape` refuses a constant shape that
//! differs from its result's. Asking before each replacement would burden every pattern, so such ops are checked once,
//! after the transform, and those that fail repair themselves.

use smalti_ir::interfaces::Repair;
use smalti_ir::{Ir, Op, Result};

/// Repairs the ops in `root` that implement [`Repair`] and fail their checks.
pub(crate) fn repair_ops(ir: &mut Ir, root: Op) -> Result<()> {
    // One repair can call for another, as when the op that held a sharding goes.
    const MOST_ROUNDS: usize = 4;
    for _ in 0..MOST_ROUNDS {
        let candidates: Vec<Op> = root.walk(ir).skip(1).filter(|op| op.interface::<Repair>(ir).is_some()).collect();
        let revision = ir.revision();
        for op in ir.invalid_among(&candidates) {
            if let Some(Repair(repair)) = op.interface(ir) {
                repair(ir, op)?;
            }
        }
        if ir.revision() == revision {
            break;
        }
    }
    Ok(())
}

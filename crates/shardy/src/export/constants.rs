//! Merges the copies of constants and splats that ended up with the same sharding.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Attr, Ir, Op, Result, Traits};
use smalti_stablehlo::stablehlo::BroadcastInDimOp;

use crate::dialect::ConstantOp;

pub(crate) fn merge_constants(ir: &mut Ir, root: Op) -> Result<()> {
    let is_candidate = |op: &Op| match op.cast::<BroadcastInDimOp>(ir) {
        Some(broadcast) => broadcast.operand(ir).ty(ir).rank(ir) == Some(0),
        None => op.is::<ConstantOp>(ir) || op.has(ir, Traits::CONSTANT_LIKE),
    };
    let mut firsts = HashMap::new();
    for op in root.walk(ir).filter(is_candidate).collect::<Vec<_>>() {
        let &[result] = op.results(ir) else { continue };
        let properties: SmallVec<[Attr; 2]> = op.properties(ir).iter().flatten().copied().collect();
        let key = (
            op.parent_block(ir),
            result.ty(ir),
            op.operands(ir).first().copied(),
            properties,
            op.discardable_attrs(ir),
        );
        let first = *firsts.entry(key).or_insert(result);
        if first != result {
            ir.replace(op, &[first])?;
        }
    }
    Ok(())
}

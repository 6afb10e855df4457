//! Merges the copies of constants and splats that ended up with the same sharding.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};
use smalti_ir::{Ir, Op, Result, Traits};
use smalti_stablehlo::stablehlo::BroadcastInDimOp;

use crate::dialect::ConstantOp;

pub(crate) fn merge_constants(ir: &mut Ir, root: Op) -> Result<()> {
    let hasher = DefaultHashBuilder::default();
    let hash_of = |ir: &Ir, op: Op| {
        let mut state = hasher.build_hasher();
        (op.results(ir)[0].ty(ir), op.operands(ir).first(), op.discardable_attrs(ir), op.parent_block(ir))
            .hash(&mut state);
        op.properties(ir).first().hash(&mut state);
        state.finish()
    };
    // The first op of each kind. A splat comes after its scalar, so it is compared once that is merged.
    let mut firsts: HashTable<(u64, Op)> = HashTable::new();
    for op in root.walk(ir).filter(|&op| is_constant_or_splat(ir, op)).collect::<Vec<_>>() {
        let hash = hash_of(ir, op);
        if let Some(&(_, first)) = firsts.find(hash, |&(_, first)| are_equal(ir, first, op)) {
            ir.replace(op, &[first.results(ir)[0]])?;
        } else {
            firsts.insert_unique(hash, (hash, op), |&(hash, _)| hash);
        }
    }
    Ok(())
}

fn is_constant_or_splat(ir: &Ir, op: Op) -> bool {
    if op.is::<BroadcastInDimOp>(ir) {
        return op.operands(ir)[0].ty(ir).rank(ir) == Some(0);
    }
    (op.is::<ConstantOp>(ir) || op.has(ir, Traits::CONSTANT_LIKE)) && op.results(ir).len() == 1
}

/// The sharding is among the discardable attributes.
fn are_equal(ir: &Ir, first: Op, second: Op) -> bool {
    first.parent_block(ir) == second.parent_block(ir)
        && first.results(ir)[0].ty(ir) == second.results(ir)[0].ty(ir)
        && first.operands(ir) == second.operands(ir)
        && first.properties(ir) == second.properties(ir)
        && first.discardable_attrs(ir) == second.discardable_attrs(ir)
}

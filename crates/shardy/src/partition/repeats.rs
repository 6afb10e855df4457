//! Lets the users of one value share a collective, where each has asked for the same.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result};

use crate::dialect::OpKind;

/// Only collectives of one block are merged, so that no gathered tensor comes to live through a loop for its sake.
pub(crate) fn merge_repeated_collectives(ir: &mut Ir, function: Op) -> Result<()> {
    let mut known = HashMap::new();
    let collectives: Vec<Op> =
        function.walk(ir).filter(|&op| OpKind::of(ir, op).is_some_and(OpKind::is_collective)).collect();
    for op in collectives {
        let kind = std::ptr::from_ref(op.def(ir));
        let key = (op.parent_block(ir), kind, op.operands(ir)[0], op.properties(ir).to_vec());
        let first = *known.entry(key).or_insert(op);
        if first != op {
            ir.replace(op, &[first.results(ir)[0]])?;
        }
    }
    Ok(())
}

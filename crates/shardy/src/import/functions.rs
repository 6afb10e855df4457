//! Prepares functions and calls for propagation.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Op, Place, Result};
use smalti_std::func::CallOp;

use crate::calls::{self, Callees};
use crate::edit;
use crate::shardings::{SHARDING, ShardingAttrs, ShardingList};

/// Gives each call that has no shardings those of its callee's results.
pub(crate) fn copy_result_shardings_to_calls(ir: &mut Ir, module: Op) -> Result<()> {
    let callees = Callees::new(ir, module);
    let mut signatures: HashMap<Op, ShardingAttrs> = HashMap::new();
    for call in edit::all::<CallOp>(ir, module) {
        let results = signatures.entry(callees.of(ir, call)?).or_insert_with_key(|&callee| {
            ShardingList::FunctionResults(callee).read_completed(ir).into_iter().flatten().map(Some).collect()
        });
        if call.attr(ir, SHARDING).is_none() {
            ShardingList::Results(*call).write(ir, results)?;
        }
    }
    Ok(())
}

/// Gives every call a callee of its own, so that each can be sharded differently.
pub(crate) fn flatten_calls(ir: &mut Ir, module: Op) -> Result<()> {
    let mut callees = Callees::new(ir, module);
    let callers = callees.bottom_up(ir)?;
    calls::check_flattening(ir, &callers)?;
    // The first call of a function keeps the original.
    let mut taken = HashSet::new();
    for call in callers.iter().flat_map(|caller| &caller.calls) {
        if !taken.insert(call.callee) {
            callees.specialize(ir, call.op)?;
        }
    }
    Ok(())
}

/// Moves the functions to the end of the module, each before those that it calls.
pub(crate) fn order_callers_first(ir: &mut Ir, module: Op) -> Result<()> {
    for caller in Callees::new(ir, module).bottom_up(ir)?.into_iter().rev() {
        if let Some(body) = caller.function.parent_block(ir) {
            ir.insert(caller.function, Place::End(body))?;
        }
    }
    Ok(())
}

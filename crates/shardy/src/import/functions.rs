//! Prepares functions and calls for propagation.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Op, Place, Result};
use smalti_std::func::CallOp;

use crate::calls::Callees;
use crate::edit;
use crate::shardings::{self, List, SHARDING, Shardings};

/// Gives each call that has no shardings those of its callee's results.
pub(crate) fn copy_result_shardings_to_calls(ir: &mut Ir, module: Op) -> Result<()> {
    let callees = Callees::new(ir, module);
    let mut signatures: HashMap<Op, Shardings> = HashMap::new();
    for call in edit::all::<CallOp>(ir, module) {
        let results = signatures.entry(callees.of(ir, call)?).or_insert_with_key(|&callee| {
            shardings::signature(ir, List::FunctionResults(callee)).into_iter().flatten().map(Some).collect()
        });
        if call.attr(ir, SHARDING).is_none() {
            List::Results(*call).write(ir, results)?;
        }
    }
    Ok(())
}

/// Gives every call a callee of its own, so that each can be sharded differently.
pub(crate) fn flatten_calls(ir: &mut Ir, module: Op) -> Result<()> {
    let mut callees = Callees::new(ir, module);
    let functions = callees.bottom_up(ir)?;
    callees.check_flattening(ir, &functions)?;
    let mut taken = HashSet::new();
    for function in functions {
        for call in edit::all::<CallOp>(ir, function) {
            if !taken.insert(callees.of(ir, call)?) {
                callees.specialize(ir, call)?;
            }
        }
    }
    Ok(())
}

/// Moves the functions to the end of the module, each before those that it calls.
pub(crate) fn order_callers_first(ir: &mut Ir, module: Op) -> Result<()> {
    for function in Callees::new(ir, module).bottom_up(ir)?.into_iter().rev() {
        function.parent_block(ir).map_or(Ok(()), |body| ir.insert(function, Place::End(body)))?;
    }
    Ok(())
}

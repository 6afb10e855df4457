//! Makes functions and calls agree again after each call was propagated through by itself.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Place, Result, symbols};
use smalti_std::func::{CallOp, ReturnOp};

use crate::calls::{self, Callees, ORIGINAL_NAME};
use crate::shardings::{self, List, Shardings, result_sharding, sharding_of};
use crate::{dataflow, edit};

/// Tells apart copies of a function that were called under different manual axes.
const MANUAL_AXES: &str = "sdy.func_manual_axes";

/// Gives the results of each function the shardings of the values that it returns. Entry functions keep those they have.
pub(crate) fn copy_returned_shardings(ir: &mut Ir, module: Op) -> Result<()> {
    let entries = calls::entry_functions(ir, module);
    for function in calls::functions(ir, module).collect::<Vec<_>>() {
        if let Some(exit) = dataflow::body_terminator(ir, function).filter(|op| op.is::<ReturnOp>(ir)) {
            let kept = |index| result_sharding(ir, function, index).filter(|_| entries.contains(&function));
            let own = |value| sharding_of(ir, value).filter(|&own| !shardings::is_single_device(ir, exit, own));
            let returned =
                exit.operands(ir).iter().enumerate().map(|(index, &value)| kept(index).or_else(|| own(value)));
            let returned: Shardings = returned.collect();
            List::FunctionResults(function).write(ir, &returned)?;
        }
    }
    Ok(())
}

/// Points calls back at one copy of their callee for each way in which it is sharded. With `fully`, all get the copy
/// whose shardings most calls have.
pub(crate) fn unflatten_calls(ir: &mut Ir, module: Op, fully: bool) -> Result<()> {
    let callees = Callees::new(ir, module);
    let (mut originals, mut variants) = (HashMap::new(), HashMap::new());
    let mut classes: HashMap<Op, (Op, Op)> = HashMap::new();
    let mut sites = Vec::new();
    for call in edit::all::<CallOp>(ir, module) {
        // Each class goes by the first function of it that is called.
        let callee = callees.of(ir, call)?;
        let class = classes.entry(callee).or_insert_with(|| {
            let original = (calls::original_name(ir, callee), callee.attr(ir, MANUAL_AXES));
            let signature =
                [List::Arguments(callee), List::FunctionResults(callee)].map(|list| shardings::signature(ir, list));
            (*originals.entry(original).or_insert(callee), *variants.entry((original, signature)).or_insert(callee))
        });
        sites.push((call, callee, *class));
    }
    let mut counts: HashMap<Op, usize> = HashMap::new();
    let mut leaders: HashMap<Op, Op> = HashMap::new();
    for &(_, callee, (original, variant)) in &sites {
        *counts.entry(variant).or_default() += 1;
        let leader = leaders.entry(original).or_insert(callee);
        if counts[&variant] > counts[&classes[&*leader].1] {
            *leader = callee;
        }
    }
    for (call, _, (original, variant)) in sites {
        let name = symbols::name(ir, if fully { leaders[&original] } else { variant });
        name.into_iter().for_each(|name| calls::set_callee(ir, call, name));
    }
    for function in calls::functions(ir, module).collect::<Vec<_>>() {
        ir.remove_attr(function, ORIGINAL_NAME);
        ir.remove_attr(function, MANUAL_AXES);
    }
    Ok(())
}

/// Gives each call the shardings of its callee's results, and reshards them into what the call had.
pub(crate) fn reshard_call_results(ir: &mut Ir, module: Op) -> Result<()> {
    let callees = Callees::new(ir, module);
    for call in edit::all::<CallOp>(ir, module) {
        let wanted = List::Results(*call).read(ir);
        let replicated = || wanted.iter().map(|&old| old.map(|old| old.blank(ir, old.rank(ir), true))).collect();
        let given = shardings::signature(ir, List::FunctionResults(callees.of(ir, call)?));
        let mut given: Shardings = given.map_or_else(replicated, |given| given.into_iter().map(Some).collect());
        for (index, (&wanted, given)) in wanted.iter().zip(&mut given).enumerate() {
            let Some(target) = wanted.or_else(|| given.map(|given| given.blank(ir, given.rank(ir), true))) else {
                continue;
            };
            // A reshard neither finishes a reduction nor leaves one pending, so the verifier gets to see the mismatch.
            if given.is_some_and(|given| !given.unreduced_axes(ir).iter().eq(target.unreduced_axes(ir))) {
                *given = Some(target);
            } else if !shardings::equivalent(ir, *call, wanted, *given)? {
                edit::reshard_uses(ir, Place::After(*call), call.results(ir)[index], target)?;
            }
        }
        List::Results(*call).write(ir, &given)?;
    }
    Ok(())
}

//! Makes functions and calls agree again after each call was propagated through by itself.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Place, Result, symbols};
use smalti_std::func::{CallOp, ReturnOp};

use crate::calls::{self, Callees, ORIGINAL_NAME};
use crate::shardings::{self, ShardingAttrs, ShardingList, is_single_device, result_sharding, sharding_of};
use crate::{dataflow, edit};

/// Tells apart copies of a function that were called under different manual axes.
const MANUAL_AXES: &str = "sdy.func_manual_axes";

/// Gives the results of each function the shardings of the values that it returns. Entry functions keep their own.
pub(crate) fn copy_returned_shardings(ir: &mut Ir, module: Op) -> Result<()> {
    let entries = calls::entry_functions(ir, module);
    for function in calls::functions(ir, module).collect::<Vec<_>>() {
        let Some(exit) = dataflow::body_terminator(ir, function).filter(|op| op.is::<ReturnOp>(ir)) else { continue };
        let is_entry = entries.contains(&function);
        let mut results = ShardingAttrs::new();
        for (index, &value) in exit.operands(ir).iter().enumerate() {
            let own = if is_entry { result_sharding(ir, function, index) } else { None };
            results.push(own.or_else(|| sharding_of(ir, value).filter(|&it| !is_single_device(ir, exit, it))));
        }
        ShardingList::FunctionResults(function).write(ir, &results)?;
    }
    Ok(())
}

/// Two classes of a function, each named by the first of its members that is called.
#[derive(Clone, Copy)]
struct Classes {
    /// The copies of the same original.
    copies: Op,
    /// Those among them whose arguments and results are sharded alike.
    alike: Op,
}

/// Points calls back at one copy of their callee for each way in which it is sharded. With `fully`, all get the copy
/// whose shardings most calls have.
pub(crate) fn unflatten_calls(ir: &mut Ir, module: Op, fully: bool) -> Result<()> {
    let callees = Callees::new(ir, module);
    let calls = edit::all::<CallOp>(ir, module);
    let called: Vec<Op> = calls.iter().map(|&call| callees.of(ir, call)).collect::<Result<_>>()?;
    let classes = classify(ir, &called);
    let favourites = most_called(&called, &classes);
    for (call, callee) in calls.into_iter().zip(called) {
        let Classes { copies, alike } = classes[&callee];
        if let Some(name) = symbols::name(ir, if fully { favourites[&copies] } else { alike }) {
            calls::set_callee(ir, call, name);
        }
    }
    for function in calls::functions(ir, module).collect::<Vec<_>>() {
        ir.remove_attr(function, ORIGINAL_NAME);
        ir.remove_attr(function, MANUAL_AXES);
    }
    Ok(())
}

/// `called` has the callee of each call.
fn classify(ir: &Ir, called: &[Op]) -> HashMap<Op, Classes> {
    let mut by_original = HashMap::new();
    let mut by_signature = HashMap::new();
    let mut classes = HashMap::new();
    for &callee in called {
        classes.entry(callee).or_insert_with(|| {
            let original = (calls::original_name(ir, callee), callee.attr(ir, MANUAL_AXES));
            let signature = ShardingList::signature(callee).map(|list| list.read_completed(ir));
            Classes {
                copies: *by_original.entry(original).or_insert(callee),
                alike: *by_signature.entry((original, signature)).or_insert(callee),
            }
        });
    }
    classes
}

/// For each class of copies, one whose shardings most calls have. Of two that tie, that which got there first.
fn most_called(called: &[Op], classes: &HashMap<Op, Classes>) -> HashMap<Op, Op> {
    let mut counts: HashMap<Op, usize> = HashMap::new();
    let mut favourites: HashMap<Op, Op> = HashMap::new();
    for &callee in called {
        let Classes { copies, alike } = classes[&callee];
        *counts.entry(alike).or_default() += 1;
        let favourite = favourites.entry(copies).or_insert(callee);
        if counts[&alike] > counts[&classes[&*favourite].alike] {
            *favourite = callee;
        }
    }
    favourites
}

/// Gives each call the shardings of its callee's results, and reshards them into what the call had.
pub(crate) fn reshard_call_results(ir: &mut Ir, module: Op) -> Result<()> {
    let callees = Callees::new(ir, module);
    for call in edit::all::<CallOp>(ir, module) {
        let expected = ShardingList::Results(*call).read(ir);
        // A callee that says nothing about its results gives them replicated.
        let mut given: ShardingAttrs = match ShardingList::FunctionResults(callees.of(ir, call)?).read_completed(ir) {
            Some(given) => given.into_iter().map(Some).collect(),
            None => expected.iter().map(|&sharding| Some(sharding?.to_replicated(ir))).collect(),
        };
        for (index, (&expected, given)) in expected.iter().zip(&mut given).enumerate() {
            let Some(target) = expected.or_else(|| Some((*given)?.to_replicated(ir))) else { continue };
            // A reshard neither finishes a reduction nor leaves one pending, so the verifier gets to see the mismatch.
            if given.is_some_and(|given| !given.unreduced_axes(ir).iter().eq(target.unreduced_axes(ir))) {
                *given = Some(target);
            } else if !shardings::equivalent(ir, *call, expected, *given)? {
                edit::reshard_uses(ir, Place::After(*call), call.results(ir)[index], target)?;
            }
        }
        ShardingList::Results(*call).write(ir, &given)?;
    }
    Ok(())
}

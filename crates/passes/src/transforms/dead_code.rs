//! `trivial-dce` and `remove-dead-values`

use smalti_ir::interfaces::RegionFlow;
use smalti_ir::{Function, Op, Result, effects};

use super::erase_unreachable_blocks;
use super::liveness::{Links, erase_dead};
use crate::flow::Calls;
use crate::{PassDef, PassOption, PassRun};

/// Erases unused ops without effects, and unreachable blocks.
pub static TRIVIAL_DCE: PassDef = PassDef::new("trivial-dce", "Erase unused ops without effects", trivial)
    .with_options(&[
        PassOption::flag("recursive", true, "Go into nested regions"),
        PassOption::flag("remove-blocks", true, "Erase unreachable blocks"),
    ]);

/// Erases all that no effect depends on: ops, arguments and results of private functions, and values that branches
/// and loops hand on.
pub static REMOVE_DEAD_VALUES: PassDef =
    PassDef::new("remove-dead-values", "Erase ops, arguments and results that no effect depends on", thorough)
        .repairing()
        .with_options(&[PassOption::flag(
            "canonicalize",
            true,
            "Has no effect: ops with regions always lose their dead values",
        )]);

fn trivial(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    let is_recursive = pass.flag("recursive");
    let is_in_reach = |pass: &PassRun<'_>, op: Op| {
        if is_recursive { op != root && root.is_ancestor_of(pass, op) } else { op.parent_op(pass) == Some(root) }
    };
    for region in root.regions(pass).to_vec().into_iter().filter(|_| pass.flag("remove-blocks")).collect::<Vec<_>>() {
        _ = if is_recursive {
            erase_unreachable_blocks(pass, region)
        } else {
            super::regions::erase_own_unreachable_blocks(pass, region)
        }?;
    }
    let mut pending: Vec<Op> = root.walk(pass).filter(|&op| is_in_reach(pass, op)).collect();
    while let Some(op) = pending.pop() {
        if pass.contains(op) && effects::is_trivially_dead(pass, op) {
            let producers =
                op.walk(pass).flat_map(|inner| inner.operands(pass)).filter_map(|operand| operand.defining_op(pass));
            pending.extend(producers.filter(|&producer| is_in_reach(pass, producer)));
            pass.erase(op)?;
        }
    }
    Ok(())
}

fn thorough(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    for region in root.regions(pass).to_vec() {
        let (calls, mut links) = (Calls::of(pass, root), Links::default());
        links.add_branches(pass, region);
        for op in region.walk(pass) {
            let is_plain = |function: &Function| {
                !function.is_declaration(pass) && op.interface::<smalti_ir::function::CustomSignature>(pass).is_none()
            };
            if op.interface::<RegionFlow>(pass).is_some() {
                links.add_region_flow(pass, op);
            } else if let Some(function) = Function::of(pass, op)
                .filter(is_plain)
                .filter(|&function| calls.knows_all_callers(pass, root, function))
            {
                links.add_function(pass, function, &calls);
            }
        }
        _ = erase_dead(pass, region, &links)?;
    }
    Ok(())
}

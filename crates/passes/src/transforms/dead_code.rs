//! `trivial-dce` and `remove-dead-values`

use smalti_ir::function::CustomSignature;
use smalti_ir::interfaces::RegionFlow;
use smalti_ir::{Function, Ir, Op, Region, Result, effects};

use super::liveness::{Links, erase_dead};
use super::regions::{erase_own_unreachable_blocks, erase_unreachable_blocks};
use crate::calls::Calls;
use crate::{Pass, PassDef, PassRun, pass_options};

/// Erases unused ops without effects, and unreachable blocks.
pub static TRIVIAL_DCE: PassDef = PassDef::of::<TrivialDce>("trivial-dce", "Erase unused ops without effects");

/// Erases all that no effect depends on: ops, arguments and results of private functions, and values that branches
/// and loops hand on.
pub static REMOVE_DEAD_VALUES: PassDef =
    PassDef::of::<RemoveDeadValues>("remove-dead-values", "Erase ops, arguments and results that no effect depends on")
        .repairing();

pass_options! {
    struct TrivialDce {
        /// Go into nested regions
        "recursive" => is_recursive: bool = true,
        /// Erase unreachable blocks
        "remove-blocks" => removes_blocks: bool = true,
    }
}

impl TrivialDce {
    fn reaches(&self, ir: &Ir, root: Op, op: Op) -> bool {
        if self.is_recursive { op != root && root.is_ancestor_of(ir, op) } else { op.parent_op(ir) == Some(root) }
    }
}

impl Pass for TrivialDce {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        if self.removes_blocks {
            let erase_blocks = if self.is_recursive { erase_unreachable_blocks } else { erase_own_unreachable_blocks };
            for region in root.regions(pass).to_vec() {
                _ = erase_blocks(pass, region)?;
            }
        }
        let mut worklist: Vec<Op> = root.walk(pass).filter(|&op| self.reaches(pass, root, op)).collect();
        while let Some(op) = worklist.pop() {
            if pass.contains(op) && effects::is_trivially_dead(pass, op) {
                // What only this op uses dies with it.
                let operands = op.walk(pass).flat_map(|inner| inner.operands(pass));
                let producers = operands.filter_map(|operand| operand.defining_op(pass));
                worklist.extend(producers.filter(|&producer| self.reaches(pass, root, producer)));
                pass.erase(op)?;
            }
        }
        Ok(())
    }
}

pass_options! {
    struct RemoveDeadValues {
        /// Has no effect: ops with regions always lose their dead values
        "canonicalize" => canonicalizes: bool = true,
    }
}

impl Pass for RemoveDeadValues {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        for region in root.regions(pass).to_vec() {
            let links = all_links(pass, root, region);
            _ = erase_dead(pass, region, &links)?;
        }
        Ok(())
    }
}

/// What branches, ops with regions and calls hand on in `region`, which is one of `root`.
fn all_links(ir: &Ir, root: Op, region: Region) -> Links {
    let calls = Calls::of(ir, root);
    let may_change_signature = |function: Function| {
        !function.is_declaration(ir)
            && function.interface::<CustomSignature>(ir).is_none()
            && calls.knows_all_callers(ir, root, function)
    };
    let mut links = Links::default();
    links.add_branches(ir, region);
    for op in region.walk(ir) {
        if op.interface::<RegionFlow>(ir).is_some() {
            links.add_region_flow(ir, op);
        } else if let Some(function) = Function::of(ir, op)
            && may_change_signature(function)
        {
            links.add_function(ir, function, &calls);
        }
    }
    links
}

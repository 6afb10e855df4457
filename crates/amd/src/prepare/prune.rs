//! Erasing all that has no effect on the outcome, even where it feeds itself around a loop.

use smalti_ir::{Ir, Op, Result, SideTable, Traits, Value, effects};

use crate::analysis::links;

#[derive(Default)]
struct Liveness {
    ops: SideTable<Op, bool>,
    values: SideTable<Value, bool>,
    pending: Vec<Value>,
}

impl Liveness {
    fn keep(&mut self, ir: &Ir, op: Op) {
        for op in std::iter::once(op).chain(op.ancestors(ir)) {
            if std::mem::replace(&mut self.ops[op], true) {
                return;
            }
            let own = match op.name(ir) {
                "scf.for" => 3,
                "scf.if" | "scf.condition" => 1,
                "scf.while" | "scf.yield" => 0,
                _ => op.operands(ir).len(),
            };
            self.pending.extend(&op.operands(ir)[..own]);
            for end in
                op.regions(ir).iter().flat_map(|region| region.blocks(ir)).filter_map(|block| block.terminator(ir))
            {
                self.keep(ir, end);
            }
        }
    }
}

/// The types of what is erased need not fit any more.
pub fn prune(ir: &mut Ir, root: Op) -> Result<()> {
    let (ops, mut live): (Vec<Op>, _) = (root.walk(ir).collect(), Liveness::default());
    for &op in &ops {
        // A `while` may be waiting for another program.
        let is_needed = op.name(ir) == "scf.while"
            || !links::is_control(ir, op) && !op.has(ir, Traits::TERMINATOR) && !effects::is_dead_if_unused(ir, op);
        if is_needed || op == root || op.has(ir, Traits::SYMBOL) {
            live.keep(ir, op);
        }
    }
    while let Some(value) = live.pending.pop() {
        if std::mem::replace(&mut live.values[value], true) {
            continue;
        }
        value.defining_op(ir).inspect(|&op| live.keep(ir, op));
        if let Some(link) = links::behind(ir, value) {
            live.pending.extend(link.sources(ir).chain(link.outputs.iter().copied()));
        }
    }

    let owners = ops.iter().filter(|&&op| live.ops[op] && !op.regions(ir).is_empty());
    let dead_links: Vec<_> =
        owners.flat_map(|&op| links::of(ir, op)).filter(|link| !live.values[link.outputs[0]]).collect();
    for input in dead_links.iter().rev().flat_map(|link| &link.inputs) {
        ir.erase_operands(input.op, |index| index == input.index)?;
    }
    let is_outermost_dead = |op: &&Op| !live.ops[**op] && op.parent_op(ir).is_some_and(|parent| live.ops[parent]);
    let dead_ops: Vec<Op> = ops.iter().filter(is_outermost_dead).copied().collect();
    ir.erase_all(&dead_ops, &[])?;
    for output in dead_links.into_iter().flat_map(|link| link.outputs) {
        let position = output.position(ir);
        match output.definition(ir) {
            smalti_ir::Definition::Result(op, _) => ir.erase_results(op, |index| index == position)?,
            smalti_ir::Definition::Argument(block, _) => ir.erase_arguments(block, |index| index == position)?,
        }
    }
    Ok(())
}

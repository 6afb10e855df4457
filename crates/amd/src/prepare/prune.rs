//! Erasing all that has no effect on the outcome, even where it feeds itself around a loop.
//!
//! This is mark and sweep. Ops with effects are live, and so is all that a live op needs. A live loop or conditional
//! needs only the operands that steer it. What it hands on is live only if some output of that [link](links) is:
//!
//! ```text
//! scf.for … iter_args(%p = %start) {          scf.for … {
//!   tt.store …                          =>      tt.store …
//!   scf.yield %p + 64                         }
//! }
//! ```

use smalti_ir::interfaces::Loop;
use smalti_ir::{Definition, Ir, Op, Result, SideTable, Traits, Value, effects};
use smalti_passes::flow::{exits, transfers};

use crate::analysis::links::{self, Link};

/// The types of what is erased need not fit any more.
pub fn prune(ir: &mut Ir, root: Op) -> Result<()> {
    let ops: Vec<Op> = root.walk(ir).collect();
    let live = Liveness::of(ir, root, &ops);

    let live_ops = ops.iter().filter(|&&op| live.ops[op]);
    let dead_links: Vec<Link> =
        live_ops.flat_map(|&op| links::of(ir, op)).filter(|link| !live.values[link.outputs[0]]).collect();
    let is_outermost_dead = |op: &Op| !live.ops[*op] && op.parent_op(ir).is_some_and(|parent| live.ops[parent]);
    let dead_ops: Vec<Op> = ops.iter().copied().filter(is_outermost_dead).collect();

    // A dead link's inputs use dead ops, which use its outputs. The last input goes first, so the others keep their
    // places.
    for input in dead_links.iter().rev().flat_map(|link| &link.inputs) {
        ir.erase_operands(input.op, |index| index == input.index)?;
    }
    ir.erase_all(&dead_ops, &[])?;
    for output in dead_links.into_iter().flat_map(|link| link.outputs) {
        debug_assert!(!live.values[output], "the outputs of a link live and die together");
        let position = output.position(ir);
        match output.definition(ir) {
            Definition::Result(op, _) => ir.erase_results(op, |index| index == position)?,
            Definition::Argument(block, _) => ir.erase_arguments(block, |index| index == position)?,
        }
    }
    Ok(())
}

/// The operands that `op` needs for itself, and does not just hand on.
fn own_operands(ir: &Ir, op: Op) -> impl Iterator<Item = Value> {
    let transfers = links::owner(ir, op).and_then(|owner| transfers(ir, owner, op, None)).unwrap_or_default();
    let is_own = move |index: &usize| !transfers.iter().any(|transfer| transfer.operands.contains(index));
    (0..op.operands(ir).len()).filter(is_own).map(move |index| op.operands(ir)[index])
}

/// Whether `op` is live even if nothing uses it.
fn has_effect(ir: &Ir, op: Op) -> bool {
    if links::is_control(ir, op) {
        // A loop whose body decides when it ends may be waiting for another program.
        let is_loop = op.interface::<Loop>(ir).is_some();
        return is_loop && exits(ir, op).any(|exit| own_operands(ir, exit).next().is_some());
    }
    op.has(ir, Traits::SYMBOL) || !op.has(ir, Traits::TERMINATOR) && !effects::is_dead_if_unused(ir, op)
}

#[derive(Default)]
struct Liveness {
    ops: SideTable<Op, bool>,
    values: SideTable<Value, bool>,
    /// Values that are live, but not yet marked.
    pending: Vec<Value>,
}

impl Liveness {
    fn of(ir: &Ir, root: Op, ops: &[Op]) -> Self {
        let mut live = Self::default();
        for &op in ops.iter().filter(|&&op| op == root || has_effect(ir, op)) {
            live.keep(ir, op);
        }
        while let Some(value) = live.pending.pop() {
            if std::mem::replace(&mut live.values[value], true) {
                continue;
            }
            if let Some(op) = value.defining_op(ir) {
                live.keep(ir, op);
            }
            if let Some(link) = links::behind(ir, value) {
                live.pending.extend(link.sources(ir));
                live.pending.extend(&link.outputs);
            }
        }
        live
    }

    /// Marks `op`, the ops around it, and the terminators of their blocks.
    fn keep(&mut self, ir: &Ir, op: Op) {
        for op in std::iter::once(op).chain(op.ancestors(ir)) {
            if std::mem::replace(&mut self.ops[op], true) {
                return;
            }
            self.pending.extend(own_operands(ir, op));
            let blocks = op.regions(ir).iter().flat_map(|region| region.blocks(ir));
            for end in blocks.filter_map(|block| block.terminator(ir)) {
                self.keep(ir, end);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{parse, print};

    fn assert_pruned(body: &str, expected: &str) {
        let kernel =
            |body: &str| parse(&format!("tt.func @f(%n: i32, %c: i1, %p: !tt.ptr<i32>) {{ {body}\n tt.return }}"));
        let (mut ir, module) = kernel(body);
        prune(&mut ir, module).unwrap();
        let (expected_ir, expected_module) = kernel(expected);
        assert_eq!(print(&ir, module), print(&expected_ir, expected_module));
    }

    #[test]
    fn a_value_that_only_feeds_itself_goes_and_one_that_feeds_a_live_link_stays() {
        assert_pruned(
            "%r:3 = scf.for %i = %n to %n step %n iter_args(%a = %n, %dead = %n, %b = %n) -> (i32, i32, i32) : i32 {
               %next = arith.addi %dead, %a : i32
               scf.yield %b, %next, %i : i32, i32, i32
             }
             tt.store %p, %r#0 : !tt.ptr<i32>",
            "%r:2 = scf.for %i = %n to %n step %n iter_args(%a = %n, %b = %n) -> (i32, i32) : i32 {
               scf.yield %b, %i : i32, i32
             }
             tt.store %p, %r#0 : !tt.ptr<i32>",
        );
    }

    #[test]
    fn of_unused_control_flow_only_a_while_loop_stays() {
        assert_pruned(
            "%a = scf.if %c -> i32 { scf.yield %n : i32 } else { scf.yield %n : i32 }
             %b = scf.for %i = %n to %n step %n iter_args(%x = %a) -> i32 : i32 { scf.yield %x : i32 }
             %w = scf.while (%x = %b) : (i32) -> i32 { scf.condition(%c) %x : i32 } do {
             ^body(%y: i32):
               scf.yield %y : i32
             }",
            "scf.while : () -> () { scf.condition(%c) } do { scf.yield }",
        );
    }
}

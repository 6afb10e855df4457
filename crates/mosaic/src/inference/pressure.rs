//! How many registers of a thread hold vectors at once.
//!
//! Ops are numbered in the order of the text. A vector lives from its definition to its last use, and to the end of a
//! loop that uses it without defining it.

use hashbrown::HashMap;
use smalti_ir::interfaces::Loop;
use smalti_ir::{Definition, Ir, Op};

use super::layouts::{Array, Layout, THREADS};
use super::problem::Problem;
use super::search::Solution;
use crate::layout::RegisterLayout;

/// The registers of 32 bits that a thread needs for `array`.
pub fn registers_of(array: &Array, layout: &Layout) -> i64 {
    let elements = match layout {
        Layout::Registers(RegisterLayout::Splat(_)) => 1,
        Layout::Registers(layout) => {
            let copies = layout.on(&array.shape).map_or(1, |map| map.replica_offsets().len() as i64);
            array.elements() * copies / THREADS
        }
        _ => 0,
    };
    (elements * array.bits + 31) / 32
}

/// The most registers that are in use at once, and an op after which they are.
pub fn peak(ir: &Ir, module: Op, problem: &Problem, solution: &Solution) -> (i64, Op) {
    let ops: Vec<Op> = module.walk(ir).collect();
    let starts: HashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    // The number after those of an op and of all in it.
    let mut ends: HashMap<Op, usize> = HashMap::new();
    for (number, &op) in ops.iter().enumerate().rev() {
        let end = *ends.entry(op).or_insert(number + 1);
        if let Some(parent) = op.parent_op(ir) {
            ends.entry(parent).or_insert(end);
        }
    }

    // At each number, by how much the count changes once that op has begun.
    let mut changes = vec![0; ops.len() + 1];
    for (&value, &var) in &problem.of_values {
        let (defined_at, defined_in) = match value.definition(ir) {
            Definition::Result(op, _) => (ends[&op] - 1, op.parent_op(ir)),
            Definition::Argument(block, _) => {
                (block.ops(ir).next().map_or(0, |first| starts[&first] - 1), block.parent_op(ir))
            }
        };
        let last_need = |user: Op| {
            let loops = user
                .ancestors(ir)
                .take_while(|&outer| Some(outer) != defined_in)
                .filter(|outer| outer.interface::<Loop>(ir).is_some());
            loops.last().map_or(starts[&user], |outermost| ends[&outermost] - 1)
        };
        let count = registers_of(problem.array(var), solution.layout(var));
        changes[defined_at] += count;
        changes[value.users(ir).map(last_need).fold(defined_at, usize::max)] -= count;
    }
    let mut in_use = 0;
    let mut peak = (0, module);
    for (&op, change) in ops.iter().zip(changes) {
        in_use += change;
        if in_use > peak.0 {
            peak = (in_use, op);
        }
    }
    peak
}

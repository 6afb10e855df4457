//! Writes a solution into the kernel.

use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Result, Use};

use super::layouts::{Layout, Space};
use super::problem::{Problem, Var};
use super::search::Solution;
use crate::CustomPrimitiveOp;

/// For each space, the attributes that list the layouts of an op's operands and of its results.
const NAMES: [(Space, [&str; 2]); 3] = [
    (Space::Registers, ["in_layouts", "out_layouts"]),
    (Space::Tensor, ["in_tmem_layouts", "out_tmem_layouts"]),
    (Space::Shared, ["in_transforms", "out_transforms"]),
];

pub fn write(ir: &mut Ir, problem: &Problem, solution: &Solution) -> Result<()> {
    let mut attrs: HashMap<&Layout, Attr> = HashMap::new();
    for layout in (0..problem.variables.len()).map(|number| solution.layout(Var(number))) {
        if !attrs.contains_key(layout) {
            attrs.insert(layout, layout.to_attr(ir)?);
        }
    }
    // A custom primitive has stated its own.
    for &op in problem.ops.iter().filter(|op| !op.is::<CustomPrimitiveOp>(ir)).collect::<Vec<_>>() {
        let operands = (0..op.operands(ir).len()).filter_map(|index| problem.of_operands.get(&Use { op, index }));
        let results = op.results(ir).iter().filter_map(|value| problem.of_values.get(value));
        let sides: [Vec<Var>; 2] = [operands.copied().collect(), results.copied().collect()];
        for (space, names) in NAMES {
            for (name, vars) in names.into_iter().zip(&sides) {
                let own = vars.iter().filter(|&&var| problem.array(var).space == space);
                let layouts: Vec<Attr> = own.map(|&var| attrs[solution.layout(var)]).collect();
                if !layouts.is_empty() {
                    ir.set_attr(op, name, ir.array(&layouts));
                }
            }
        }
    }
    Ok(())
}

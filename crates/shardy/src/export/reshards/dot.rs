//! The one pattern of matrix product that XLA's partitioner handles badly when left to itself.
//!
//! In `[{y}, {x}] @ [{x}, {}] -> [{x}, {}]`, the result wants on its rows the very axis that is summed over, and the
//! left operand has another there. XLA would reshard an operand. If the result is the smaller, it is cheaper to compute
//! it as `[{y}, {}]` and to reshard it afterwards, which turns the all-reduce into a reduce-scatter.

use smalti_ir::{Ir, Op, Place, Result};

use super::operations::element_counts;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::axis::{self, Axes};
use crate::model::{FactorKind, MeshRef, Projection};
use crate::shardings::{set_sharding, sharding_of};

const LHS: usize = 0;
const RHS: usize = 1;
const OUT: usize = 2;

/// A factor along which the result differs from the operands.
struct Conflict {
    factor: usize,
    operand_axes: Axes,
}

pub(super) fn expose_reduce_scatter(ir: &mut Ir, op: Op, projection: &mut Projection<'_>, mesh: MeshRef) -> Result<()> {
    let result = op.results(ir)[0];
    let Some(expected) = sharding_of(ir, result) else { return Ok(()) };
    let Some(conflict) = match_pattern(projection, &element_counts(ir, op)) else { return Ok(()) };
    if let Some(sharding) = projection.get_mut(OUT, conflict.factor) {
        sharding.axes = conflict.operand_axes;
    }
    set_sharding(ir, result, projection.sharding(OUT, mesh).encode(ir))?;
    edit::interpose::<ReshardOp>(ir, Place::After(op), op.loc(ir), result, &[("sharding", expected.into())])?;
    Ok(())
}

/// The conflict, if the operands are compatible with each other and the result has only that of the pattern.
fn match_pattern(projection: &Projection<'_>, sizes: &[i64]) -> Option<Conflict> {
    let mut contracted_axes = Axes::new();
    let mut free_axes = Axes::new();
    let mut conflict = None;
    for factor in projection.factors() {
        // The size is that of the operand which XLA would reshard for this factor.
        let (axes, operand_size) = match (projection.axes(LHS, factor), projection.axes(RHS, factor)) {
            (Some(left), Some(right)) if left == right => (left, sizes[LHS].max(sizes[RHS])),
            (Some(left), None) => (left, sizes[LHS]),
            (None, Some(right)) => (right, sizes[RHS]),
            _ => return None,
        };
        let is_on_one_operand = projection.get(LHS, factor).is_none() || projection.get(RHS, factor).is_none();
        if is_on_one_operand {
            if axis::any_overlap(axes, &free_axes) {
                return None;
            }
            free_axes.extend_from_slice(axes);
        }

        if projection.rule.factors[factor].kind == FactorKind::Reduction {
            contracted_axes.extend_from_slice(axes);
        } else if projection.axes(OUT, factor)? != axes {
            if conflict.is_some() || axes.is_empty() || sizes[OUT] > operand_size {
                return None;
            }
            conflict = Some(Conflict { factor, operand_axes: axes.into() });
        }
    }
    let conflict = conflict?;
    let wants_contracted_axes = projection.axes(OUT, conflict.factor) == Some(&contracted_axes);
    (wants_contracted_axes && !contracted_axes.is_empty()).then_some(conflict)
}

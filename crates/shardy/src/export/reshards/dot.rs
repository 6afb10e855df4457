//! The one pattern of matrix product that XLA's partitioner handles badly when left to itself.

use smalti_ir::{Ir, Op, Place, Result};

use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::axis::{self, Axes};
use crate::model::{FactorKind, MeshRef, Projection};
use crate::shardings::{set_sharding, sharding_of};

const LHS: usize = 0;
const RHS: usize = 1;
const OUT: usize = 2;

/// Where a small result wants, along one factor, exactly the axes that are summed over, it is cheaper to compute it as
/// the operands are sharded and to reshard it afterwards than to move an operand.
pub(super) fn expose_reduce_scatter(ir: &mut Ir, op: Op, projection: &mut Projection<'_>, mesh: MeshRef) -> Result<()> {
    let result = op.results(ir)[0];
    let sizes: Vec<i64> =
        op.operand_types(ir).chain([result.ty(ir)]).map(|ty| ty.element_count(ir).unwrap_or(0)).collect();
    let Some((wanted, (factor, axes))) = sharding_of(ir, result).zip(only_conflict(projection, &sizes)) else {
        return Ok(());
    };
    if let Some(share) = projection.share_mut(OUT, factor) {
        share.axes = axes;
    }
    set_sharding(ir, result, projection.layout(OUT, mesh).encode(ir))?;
    edit::interpose::<ReshardOp>(ir, Place::After(op), op.loc(ir), result, &[("sharding", wanted.into())]).map(drop)
}

/// The factor along which the result differs from the operands in that way, and the axes that those have.
fn only_conflict(projection: &Projection<'_>, sizes: &[i64]) -> Option<(usize, Axes)> {
    let (mut summed, mut free) = (Axes::new(), Axes::new());
    let mut conflict = None;
    for factor in projection.factors() {
        let (axes, operand_size) = match (projection.axes(LHS, factor), projection.axes(RHS, factor)) {
            (Some(left), Some(right)) => ((left == right).then_some(left)?, sizes[LHS].max(sizes[RHS])),
            (left, right) => {
                let axes = left.or(right).filter(|axes| !axis::any_overlap(axes, &free))?;
                free.extend_from_slice(axes);
                (axes, sizes[if left.is_some() { LHS } else { RHS }])
            }
        };
        if projection.rule.factors[factor].kind == FactorKind::Reduction {
            summed.extend_from_slice(axes);
        } else if projection.axes(OUT, factor)? != axes
            && (axes.is_empty() || sizes[OUT] > operand_size || conflict.replace((factor, axes.into())).is_some())
        {
            return None;
        }
    }
    conflict.filter(|&(factor, _)| !summed.is_empty() && projection.axes(OUT, factor) == Some(&summed))
}

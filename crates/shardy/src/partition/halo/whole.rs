//! The last resort for an op whose pieces depend on each other along some factors: it is computed whole along those.

use smalti_ir::{Ir, Op, Place, Result};
use smalti_stablehlo::stablehlo::{OpKind as Hlo, ScatterOp};

use super::{Options, convolution, window};
use crate::dialect::{AllReduceOp, ReplicatedToUnreducedOp};
use crate::edit;
use crate::export::{Location, reshard_around};
use crate::model::axis::{self, Axes, Axis};
use crate::model::{FactorKind, MeshRef, Projection, Rule, TensorSharding};
use crate::rules::accumulates;
use crate::shardings::{resolved_sharding, set_sharding};

/// The factors along which the pieces of `op` depend on each other. `shardings` are those of all its tensors.
///
/// A rule is made for propagation, and allows more than a device can do by itself.
pub(super) fn dependent_factors(
    ir: &Ir,
    op: Op,
    projection: &Projection<'_>,
    shardings: &[Option<&TensorSharding>],
    options: Options,
) -> Vec<usize> {
    let rule = projection.rule;
    let is_dependent = |&factor: &usize| {
        let is_in_operands = rule.is_in_any(factor, rule.operands());
        let is_in_results = rule.is_in_any(factor, rule.results());
        let by_kind = match (rule.factors[factor].kind, Hlo::of(ir, op)) {
            (FactorKind::NeedReplication, _) => true,
            // The factors of a pad or slice are numbered as its dimensions.
            (FactorKind::Permutation, _) => !window::stays_in_place(ir, op, factor, shardings),
            (FactorKind::Reduction, _) => false,
            (FactorKind::PassThrough, Some(Hlo::RngBitGenerator)) => !options.split_random,
            // Any device can make any piece of what a broadcast adds.
            (FactorKind::PassThrough, Some(Hlo::BroadcastInDim)) => !is_in_results,
            // A dimension of size 1 that only one side has lies on one device, and all others have padding.
            (FactorKind::PassThrough, _) => !is_in_operands || !is_in_results,
        };
        by_kind
            || convolution::needs_whole_factor(ir, op, projection, factor)
            || scatter_needs_whole_factor(ir, op, rule, factor)
    };
    projection.factors().filter(is_dependent).collect()
}

/// Reshards around `op` so that none of `factors` is sharded.
pub(super) fn compute_whole(
    ir: &mut Ir,
    op: Op,
    mut projection: Projection<'_>,
    factors: &[usize],
    mesh: MeshRef,
) -> Result<()> {
    let mut changed = vec![false; projection.tensors().len()];
    // The axes along which the result will no longer be partial.
    let mut reduced = Axes::new();
    for &factor in factors {
        if projection.rule.factors[factor].kind == FactorKind::Reduction {
            reduced.extend(projection.axes_along(factor).flatten().copied());
        }
        for (tensor, changed) in changed.iter_mut().enumerate() {
            if let Some(sharding) = projection.get_mut(tensor, factor) {
                *changed |= sharding.assign(&[]);
            }
        }
    }
    if !reduced.is_empty() {
        skip_all_reduce(ir, op, &reduced, mesh)?;
    }
    reshard_around(ir, op, &projection, mesh, &changed, Location::Value)
}

/// Whether `op` is a scatter that cannot be shared along `factor`.
fn scatter_needs_whole_factor(ir: &Ir, op: Op, rule: &Rule, factor: usize) -> bool {
    let Some(op) = op.cast::<ScatterOp>(ir) else { return false };
    if rule.factors[factor].kind == FactorKind::Reduction {
        // One all-reduce combines one tensor, unless sdy has a name for the way.
        return op.results(ir).len() > 1 && !matches!(accumulates(ir, *op), Some(Hlo::Add | Hlo::Max | Hlo::Min));
    }
    // With no index for a dimension, every device would take its own first element for the first of all.
    let numbers = op.scatter_dimension_numbers(ir);
    let mut unindexed =
        numbers.inserted_window_dims(ir).iter().filter(|dim| !numbers.scatter_dims_to_operand_dims(ir).contains(dim));
    unindexed.any(|&dim| rule.tensors[0][dim as usize].contains(&factor))
}

/// Lets the users of `op` take its result for what it now is: complete along `axes`.
fn skip_all_reduce(ir: &mut Ir, op: Op, axes: &[Axis], mesh: MeshRef) -> Result<()> {
    let result = op.results(ir)[0];
    if let Some(partial) = resolved_sharding(ir, op, result)? {
        let completed = axis::canonical_set(axis::intersection(&partial.unreduced, axes));
        let complete = TensorSharding { unreduced: axis::difference(&partial.unreduced, axes), ..partial.clone() };
        set_sharding(ir, result, complete.encode(ir))?;
        if !completed.is_empty() && !result.users(ir).all(|user| user.is::<AllReduceOp>(ir)) {
            // The program asks for partial results. So one device keeps the total, and the others get zeros.
            let attrs = [("axes", mesh.list_attr(ir, &completed).into()), ("out_sharding", partial.encode(ir).into())];
            return edit::interpose::<ReplicatedToUnreducedOp>(ir, Place::After(op), op.loc(ir), result, &attrs)
                .map(drop);
        }
    }
    for sum in result.users(ir).filter_map(|user| user.cast::<AllReduceOp>(ir)).collect::<Vec<_>>() {
        let rest = axis::difference(&mesh.resolve(ir, sum.reduction_axes(ir).axes(ir))?, axes);
        if rest.is_empty() {
            edit::bypass(ir, *sum)?;
        } else {
            ir.set_attr(sum, "reduction_axes", mesh.list_attr(ir, &rest));
        }
    }
    Ok(())
}

//! The rules of products, solvers and transforms.

use smalti_ir::Ir;
use smalti_stablehlo::stablehlo::{DotGeneralOp, Transpose, TriangularSolveOp};

use super::shapes::{Shapes, indices, other_dims, size_of};
use crate::model::{Factor, Rule};

const LHS: usize = 0;
const RHS: usize = 1;
const OUT: usize = 2;

pub(super) fn dot(shapes: &Shapes<'_>) -> Rule {
    contraction(shapes, [&[], &[]], [&[shapes.operand(LHS).len() as i64 - 1], &[0]])
}

pub(super) fn dot_general(ir: &Ir, op: DotGeneralOp, shapes: &Shapes<'_>) -> Rule {
    let cx = ir.context();
    let dims = op.dot_dimension_numbers(ir);
    let batch = [dims.lhs_batching_dimensions(cx), dims.rhs_batching_dimensions(cx)];
    contraction(shapes, batch, [dims.lhs_contracting_dimensions(cx), dims.rhs_contracting_dimensions(cx)])
}

/// The result has the batch dimensions, and then the free ones of each operand.
pub fn contraction(shapes: &Shapes<'_>, batch: [&[i64]; 2], summed: [&[i64]; 2]) -> Rule {
    let mut rule = shapes.rule();
    let size = |operand, dim| size_of(shapes.operand(operand), dim);
    for (left, right) in indices(batch[LHS]).zip(indices(batch[RHS])) {
        rule.add(Factor::new(size(LHS, left)), [(LHS, left), (RHS, right), (OUT, rule.factors.len())]);
    }
    for side in [LHS, RHS] {
        for dim in other_dims(shapes.operand(side).len(), [batch[side], summed[side]]) {
            rule.add(Factor::new(size(side, dim)), [(side, dim), (OUT, rule.factors.len())]);
        }
    }
    for (left, right) in indices(summed[LHS]).zip(indices(summed[RHS])) {
        rule.add(Factor::reduction(size(LHS, left)), [(LHS, left), (RHS, right)]);
    }
    rule
}

/// Solving `a x = b` or `x a = b` has the factors of that product, with `x` as the result.
pub(super) fn triangular_solve(ir: &Ir, op: TriangularSolveOp, shapes: &Shapes<'_>) -> Option<Rule> {
    let row = shapes.operand(LHS).len().checked_sub(2)?;
    let column = row + 1;
    let left = op.left_side(ir);
    let transposed = matches!(op.transpose_a(ir), Transpose::Transpose | Transpose::Adjoint);
    let (outer, inner) = if left == transposed { (column, row) } else { (row, column) };
    let (solved, free) = if left { (row, column) } else { (column, row) };
    let mut places = [[(LHS, outer), (RHS, solved)], [(RHS, free), (OUT, free)], [(LHS, inner), (OUT, solved)]];
    if !left {
        places.swap(0, 1);
    }
    let mut rule = shapes.rule();
    rule.add_pointwise(&shapes.operand(LHS)[..row]);
    for pair in places {
        rule.add(Factor::replicated(size_of(shapes.operand(pair[0].0), pair[0].1)), pair);
    }
    Some(rule)
}

/// A real transform halves or doubles its last dimension, and nothing propagates across that.
pub(super) fn fft(shapes: &Shapes<'_>, transformed: usize) -> Rule {
    let mut rule = shapes.batched(transformed);
    if let Some(last) = rule.factors.last_mut() {
        last.blocked = shapes.operand(0).last() != shapes.result(0).last();
    }
    rule
}

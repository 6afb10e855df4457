//! The rules of the custom calls that XLA defines.

use super::shapes::{Shapes, size_of};
use crate::model::{Factor, Rule};

/// A call that does not have the usual operands and results of its target gets no rule.
pub(super) fn rule(target: &str, shapes: &Shapes<'_>) -> Option<Rule> {
    let rank = shapes.operand(0).len();
    let ranks: Vec<usize> = shapes.all.iter().map(|shape| shape.len()).collect();
    let (operands, results) = ranks.split_at(shapes.operand_count);
    let uniform = ranks.iter().all(|&other| other == results[0] || other == 0);
    let matrix_and_vector = [rank, rank.wrapping_sub(1)];
    Some(match target {
        "annotate_device_placement" | "InspectSharding" | "LayoutConstraint" if uniform => shapes.elementwise(),
        "MoveToDevice" | "MoveToHost" | "mhlo.erf" | "xla.megascale.provide_metadata" if uniform => {
            shapes.elementwise()
        }
        "Cholesky" if uniform => shapes.batched(2),
        "mhlo.topk" if uniform => shapes.aligned(shapes.operand(0), |dim, size| {
            if dim + 1 == rank {
                // A row is needed whole even if all its elements are asked for, since they are sorted.
                Factor::replicated(size).blocked_if(true)
            } else {
                Factor::new(size)
            }
        }),
        "ApproxTopK" if uniform => approximate_top_k(shapes),
        "Eigh" if rank >= 2 && operands.len() == 1 && results == matrix_and_vector => {
            factorization(shapes, |row, column| [vec![(0, row), (1, row)], vec![(0, column), (1, column), (2, row)]])
        }
        "Qr" if rank >= 2 && operands.len() == 1 && results == matrix_and_vector => {
            factorization(shapes, |row, column| {
                [vec![(0, row), (1, row)], vec![(0, column), (1, column)], vec![(2, row)]]
            })
        }
        "LuDecomposition" if rank >= 2 && operands.len() == 1 && results == [rank, rank - 1, rank - 1] => {
            factorization(shapes, |row, column| {
                [vec![(0, row), (1, row), (3, row)], vec![(0, column), (1, column)], vec![(2, row)]]
            })
        }
        "ProductOfElementaryHouseholderReflectors"
            if rank >= 2 && operands == matrix_and_vector && results == [rank] =>
        {
            factorization(shapes, |row, column| {
                [vec![(0, row), (2, row)], vec![(0, column), (2, column)], vec![(1, row)]]
            })
        }
        _ => return None,
    })
}

/// A batch of matrix problems. `places` tells where each factor of one problem is, given the dimensions of a matrix.
fn factorization<const N: usize>(
    shapes: &Shapes<'_>,
    places: impl Fn(usize, usize) -> [Vec<(usize, usize)>; N],
) -> Rule {
    let batch = shapes.operand(0).len() - 2;
    let mut rule = shapes.rule();
    rule.add_pointwise(&shapes.operand(0)[..batch]);
    for places in places(batch, batch + 1) {
        let (tensor, dim) = places[0];
        rule.add(Factor::replicated(size_of(shapes.all[tensor], dim)), places);
    }
    rule
}

/// Each device may pick candidates from its own piece, but the winners are not sharded.
fn approximate_top_k(shapes: &Shapes<'_>) -> Rule {
    let mut rule = shapes.rule();
    for (dim, (&searched, &found)) in shapes.operand(0).iter().zip(shapes.result(0)).enumerate() {
        if searched == found {
            rule.add_everywhere(Factor::new(searched), dim);
        } else {
            rule.add_across(Factor::new(searched), rule.operands(), dim);
            rule.add_across(Factor::replicated(found).blocked_if(true), rule.results(), dim);
        }
    }
    rule
}

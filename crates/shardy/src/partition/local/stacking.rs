//! Turns pieces along several dimensions into a stack along one, and back.
//!
//! A collective of StableHLO splits or joins only one dimension. With a stack, one such collective serves for several.

use smalti_ir::{Builder, Result, Value};
use smalti_stablehlo::stablehlo as hlo;

use crate::model::axis::{Axes, piece_count};
use crate::partition::emit;

/// A dimension that is split into, or joined from, some `pieces`.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub dim: usize,
    pub pieces: i64,
}

/// The cuts of the dimensions that have axes.
pub(super) fn cuts(lists: &[Axes]) -> Vec<Cut> {
    let sharded = lists.iter().enumerate().filter(|(_, axes)| !axes.is_empty());
    sharded.map(|(dim, axes)| Cut { dim, pieces: piece_count(axes) }).collect()
}

/// Cuts `value` into pieces, which a new first dimension counts. `cuts` are in the order of their dimensions.
pub(super) fn stack(b: &mut Builder<'_>, value: Value, cuts: &[Cut]) -> Result<Value> {
    // Each dimension that is cut becomes one that counts the pieces and one within a piece.
    let mut split_shape = Vec::new();
    let mut counting_dims = Vec::new();
    let mut inner_dims = Vec::new();
    let mut stack_shape = vec![cuts.iter().map(|cut| cut.pieces).product()];
    for (dim, mut size) in emit::shape(b, value).into_iter().enumerate() {
        if let Some(cut) = cuts.iter().find(|cut| cut.dim == dim) {
            counting_dims.push(split_shape.len() as i64);
            split_shape.push(cut.pieces);
            size /= cut.pieces;
        }
        inner_dims.push(split_shape.len() as i64);
        split_shape.push(size);
        stack_shape.push(size);
    }
    let split = hlo::reshape(b, value, &split_shape)?;
    let sorted = hlo::transpose(b, split, &[counting_dims, inner_dims].concat())?;
    hlo::reshape(b, sorted, &stack_shape)
}

/// Joins the pieces that the first dimension of `stack` counts, in the order of `cuts`.
pub(super) fn unstack(b: &mut Builder<'_>, stack: Value, cuts: &[Cut]) -> Result<Value> {
    let mut shape = emit::shape(b, stack).split_off(1);
    let counts: Vec<i64> = cuts.iter().map(|cut| cut.pieces).collect();
    let split = hlo::reshape(b, stack, &[&counts[..], &shape].concat())?;
    // Each count goes in front of the dimension that it is for.
    let mut order = Vec::new();
    for (dim, size) in shape.iter_mut().enumerate() {
        if let Some(index) = cuts.iter().position(|cut| cut.dim == dim) {
            order.push(index as i64);
            *size *= counts[index];
        }
        order.push((cuts.len() + dim) as i64);
    }
    let sorted = hlo::transpose(b, split, &order)?;
    hlo::reshape(b, sorted, &shape)
}

//! Writes an update into a device's piece, where all, some or none of the update may belong there.
//!
//! `dynamic_update_slice` would push an update that sticks out back inside. So the device reads the box of its piece
//! that is nearest to the update, replaces those elements of the box that the update covers, and writes the box back:
//!
//! ```text
//! piece    a b c d e f
//! update           X Y Z     begins at 4
//! box            d X Y       begins at 3
//! ```
//!
//! The box is no larger than the update, so the work does not grow with the piece.

use smalti_ir::{Builder, Result, Type, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection as Is};

use crate::partition::emit;

/// Where an update lies along one dimension. All three are scalars that count from the start of the piece, and may lie
/// outside it.
pub(super) struct Placement {
    pub dim: usize,
    /// The first element of the update.
    pub origin: Value,
    /// The first element that is to be written, which is one of the update.
    pub begin: Value,
    /// One past the last.
    pub end: Value,
}

/// Along the dimensions that have no placement, all of `update` is written, from `starts` on.
pub(super) fn overlay(
    b: &mut Builder<'_>,
    piece: Value,
    update: Value,
    starts: &[Value],
    placements: &[Placement],
) -> Result<Value> {
    let piece_shape = emit::shape(b, piece);
    let box_shape: Vec<i64> = emit::shape(b, update).into_iter().zip(&piece_shape).map(|(a, &b)| a.min(b)).collect();
    let mut starts = starts.to_vec();
    let mut aligned = update;
    let mut is_covered = emit::filled(b, b.tensor(&box_shape, Type::I1), 1)?;
    for &Placement { dim, origin, begin, end } in placements {
        let start = emit::by_constant(b, hlo::maximum, begin, 0)?;
        let start = emit::by_constant(b, hlo::minimum, start, piece_shape[dim] - box_shape[dim])?;
        starts[dim] = start;

        let skipped = hlo::subtract(b, start, origin)?;
        aligned = shifted(b, aligned, dim, skipped, box_shape[dim])?;

        let positions = hlo::iota(b, start.ty(b).with_shape(b, &box_shape), dim as i64)?;
        for (bound, how) in [(begin, Is::Ge), (end, Is::Lt)] {
            let bound = hlo::subtract(b, bound, start)?;
            let bound = emit::splat(b, bound, &box_shape)?;
            let is_within = hlo::compare(b, positions, bound, how)?;
            is_covered = hlo::and(b, is_covered, is_within)?;
        }
    }
    let old = hlo::dynamic_slice(b, piece, &starts, &box_shape)?;
    let new = hlo::select(b, is_covered, aligned, old)?;
    hlo::dynamic_update_slice(b, piece, new, &starts)
}

/// The `size` elements of `value` along `dim` from `start` on. Those beyond either end may be anything.
fn shifted(b: &mut Builder<'_>, value: Value, dim: usize, start: Value, size: i64) -> Result<Value> {
    let shape = emit::shape(b, value);
    if shape[dim] == 1 {
        return Ok(value);
    }
    let none = vec![0; shape.len()];
    let margin = emit::with(&none, dim, size);
    let fill = emit::zero_like(b, value)?;
    let padded = hlo::pad(b, value, fill, &margin, &margin, &none)?;
    let zeros = vec![emit::zero_like(b, start)?; shape.len()];
    let start = emit::by_constant(b, hlo::add, start, size)?;
    hlo::dynamic_slice(b, padded, &emit::with(&zeros, dim, start), &emit::with(&shape, dim, size))
}

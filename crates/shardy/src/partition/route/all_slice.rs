//! The all-slice, which adds the wanted axes that the tensor does not use yet.
//!
//! Slicing is free and makes all later collectives cheaper, so an axis that has no room in its own dimension is added
//! to another, from which the permute or an all-to-all fetches it. A dimension takes only as many pieces as it lacks
//! of those that it is to have in the end.

use super::Collective;
use super::capacity::{Capacity, Taken};
use super::state::{DimState, Router};
use crate::model::axis::{self, Axes, gcd, piece_count};

impl Router {
    pub(super) fn all_slice(&mut self) {
        let before = self.dims.clone();
        let mut capacities: Vec<Capacity> = self.dims.iter().map(missing_pieces).collect();
        for dim in 0..self.dims.len() {
            self.slice_ahead_of_all_to_all(dim, &mut capacities);
        }

        // Each axis goes to its own dimension as far as it fits there.
        let mut left_over = Axes::new();
        for (dim, capacity) in capacities.iter_mut().enumerate() {
            if !before[dim].nests_with_target() {
                continue;
            }
            let unused: Axes = self.dims[dim].wanted.iter().copied().filter(|&axis| self.is_unused(axis)).collect();
            for axis in unused {
                match capacity.take(axis) {
                    Some(Taken { part, rest }) => {
                        self.dims[dim].current.push(part);
                        left_over.extend(rest);
                    }
                    None => left_over.push(axis),
                }
            }
        }
        for (dim, capacity) in self.dims.iter_mut().zip(&mut capacities) {
            dim.current.extend(capacity.take_any(&mut left_over));
        }

        // A dimension that got only some of its missing pieces may be padded in a way that leads nowhere.
        for (dim, old) in self.dims.iter_mut().zip(&before) {
            if !old.can_pass_through(dim.pieces()) {
                dim.current.clone_from(&old.current);
            }
        }
        self.split_axes_alike();
        self.settle();
        let added = self.dims.iter().zip(&before).map(|(dim, old)| axis::remainder(&dim.axes(), &old.axes()));
        self.record(Collective::AllSlice(added.collect()));
    }

    /// If the last axes of `from` are bound for a dimension in which unused axes are to follow them, adds those to
    /// `from`, so that one all-to-all carries them all.
    ///
    /// From `[{x}, {}]` to `[{}, {x, y}]`, this slices to `[{x, y}, {}]`. From `[{x}, {y}]` it would take a permute.
    fn slice_ahead_of_all_to_all(&mut self, from: usize, capacities: &mut [Capacity]) {
        let source = &self.dims[from];
        let Some(destination) = source.current.last().and_then(|&last| self.destination(last)) else { return };
        let target = &self.dims[destination.dim];
        if !source.wanted.is_empty() || !target.current.is_empty() {
            return;
        }
        let (up_to_last, following) = target.wanted.split_at(destination.index + 1);
        let added: Axes = following.iter().copied().take_while(|&axis| self.is_unused(axis)).collect();
        let in_order = source.current.iter().rev().zip(up_to_last.iter().rev()).take_while(|(a, b)| a == b).count();
        let (staying, leaving) = source.current.split_at(source.current.len() - in_order);

        let needs_permute_anyway = staying.iter().any(|axis| target.wanted.contains(axis));
        let would_pad = source.size % source.pieces().saturating_mul(piece_count(&added)) != 0;
        if added.is_empty() || needs_permute_anyway || would_pad {
            return;
        }
        capacities[destination.dim].0 /= piece_count(leaving) * piece_count(&added);
        self.dims[from].current.extend(added);
    }

    /// Adds all wanted axes, once no current ones are left.
    pub(super) fn slice_wanted(&mut self) {
        let mut added = Vec::new();
        for dim in &mut self.dims {
            debug_assert!(dim.current.is_empty());
            added.push(axis::joined(dim.wanted.iter().copied()));
            dim.settled.append(&mut dim.wanted);
        }
        self.record(Collective::AllSlice(added));
    }
}

/// The factor that the target's number of pieces has and the present one lacks, if padding lets a slice add that.
fn missing_pieces(dim: &DimState) -> Capacity {
    let wanted = piece_count(&dim.wanted);
    let missing = wanted / gcd(piece_count(&dim.current), wanted);
    if dim.can_split_by(missing) { Capacity(missing) } else { Capacity::NONE }
}

//! The all-to-alls, each of which moves the last axes of one dimension to the dimension that wants them.

use super::Collective;
use super::state::Router;
use crate::model::axis::{self, Axes, Axis, piece_count};

/// An all-to-all that is possible from some dimension.
#[derive(Clone, Copy)]
pub(super) struct AllToAll {
    /// The current axes from this position on move.
    pub start: usize,
    pub to: usize,
}

impl Router {
    pub(super) fn all_to_alls(&mut self) {
        // Axes that arrive too early are in the way of those that belong before them. So those that are wanted next
        // go first.
        self.all_to_alls_where(|moved, wanted| moved.iter().zip(wanted).all(|(moved, wanted)| moved == wanted));
        self.all_to_alls_where(|_, _| true);
    }

    /// `accepts` gets the axes that would move, and the wanted axes of the dimension that they would move to.
    fn all_to_alls_where(&mut self, accepts: impl Fn(&[Axis], &[Axis]) -> bool) {
        for from in 0..self.dims.len() {
            while let Some(AllToAll { start, to }) = self.next_all_to_all(from)
                && accepts(&self.dims[from].current[start..], &self.dims[to].wanted)
            {
                let moved: Axes = self.dims[from].current.drain(start..).collect();
                debug_assert!(!moved.is_empty() && from != to, "each all-to-all makes progress");
                self.dims[to].current.extend_from_slice(&moved);
                self.dims[to].settle();
                self.record(Collective::AllToAll { axes: axis::joined(moved), from, to });
            }
        }
    }

    /// The all-to-all that takes the last wanted axes of `from` to their dimension, if there is one.
    pub(super) fn next_all_to_all(&self, from: usize) -> Option<AllToAll> {
        let source = &self.dims[from];
        let last = source.current.iter().rposition(|&axis| self.destination(axis).is_some())?;
        let to = self.destination(source.current[last])?.dim;
        if to == from {
            return None;
        }
        let target = &self.dims[to];
        let end = last + 1;
        let start = end - source.current[..end].iter().rev().take_while(|axis| target.wanted.contains(axis)).count();

        // Unwanted axes behind those have to come along. That is of use only if they are all that is then left to
        // remove from the other dimension.
        let completes_target = target.current.is_empty() && target.wanted[..] == source.current[start..end];
        if end < source.current.len() && !completes_target {
            return None;
        }
        let moved = piece_count(&source.current[start..]);
        let suits_padding = source.nests_with(source.pieces() / moved) && target.can_split_by(moved);
        suits_padding.then_some(AllToAll { start, to })
    }
}

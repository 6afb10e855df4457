//! The all-gather, which ends a round by removing the axes that are of no further use.

use super::Collective;
use super::state::{DimState, Router};
use crate::model::axis::{self, Axis};

impl Router {
    pub(super) fn all_gather(&mut self) {
        let kept: Vec<usize> = (0..self.dims.len()).map(|dim| self.useful_axis_count(dim)).collect();
        self.gather_all_but(&kept);
    }

    pub(super) fn gather_unsettled(&mut self) {
        self.gather_all_but(&vec![0; self.dims.len()]);
    }

    /// `kept` has for each dimension how many of its current axes stay.
    fn gather_all_but(&mut self, kept: &[usize]) {
        let gathered = self.dims.iter_mut().zip(kept).map(|(dim, &kept)| axis::joined(dim.current.drain(kept..)));
        let gathered = gathered.collect();
        self.record(Collective::AllGather(gathered));
    }

    /// How many current axes of `dim` stay for the next round: all up to the last one that it can put in its place.
    fn useful_axis_count(&self, dim: usize) -> usize {
        let has_padding = self.dims.iter().any(DimState::is_padded);
        let is_useful = |&axis: &Axis| {
            let Some(destination) = self.destination(axis) else { return false };
            // With padding a permute is often ruled out, so an axis stays only if an all-to-all can move it.
            let target = &self.dims[destination.dim];
            !has_padding || destination.dim == dim || (target.current.is_empty() && target.can_split_by(axis.size()))
        };
        let state = &self.dims[dim];
        let count = state.current.iter().rposition(is_useful).map_or(0, |last| last + 1);
        if state.can_pass_through(state.pieces_keeping(count)) { count } else { 0 }
    }
}

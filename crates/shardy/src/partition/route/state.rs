//! Where a tensor is on its route, and what is left to do.

use super::{Collective, DeviceOrder, Step};
use crate::model::axis::{self, Axes, Axis, piece_count};

/// One dimension. Its axes are `settled` and then `current`, and are to become `settled` and then `wanted`.
#[derive(Clone)]
pub(super) struct DimState {
    pub size: i64,
    pub settled: Axes,
    pub current: Axes,
    pub wanted: Axes,
}

impl DimState {
    /// The axes that shard it now, in normal form.
    pub fn axes(&self) -> Axes {
        axis::joined(self.settled.iter().chain(&self.current).copied())
    }

    /// How many pieces it would have with only the first `count` of its current axes.
    pub fn pieces_keeping(&self, count: usize) -> i64 {
        piece_count(&self.settled).saturating_mul(piece_count(&self.current[..count]))
    }

    pub fn pieces(&self) -> i64 {
        self.pieces_keeping(self.current.len())
    }

    fn target_pieces(&self) -> i64 {
        piece_count(&self.settled).saturating_mul(piece_count(&self.wanted))
    }

    /// Whether padding lets one collective take it from its present number of pieces to `pieces`, or back.
    pub fn nests_with(&self, pieces: i64) -> bool {
        axis::pieces_nest(self.size, self.pieces(), pieces)
    }

    /// Whether padding lets it have `pieces` next, and go on from there to the target.
    pub fn can_pass_through(&self, pieces: i64) -> bool {
        self.nests_with(pieces) && axis::pieces_nest(self.size, pieces, self.target_pieces())
    }

    /// Whether padding lets it get `factor` times as many pieces on its way.
    pub fn can_split_by(&self, factor: i64) -> bool {
        self.can_pass_through(self.pieces().saturating_mul(factor))
    }

    /// If not, it has to be gathered before it can get the target's pieces.
    pub fn nests_with_target(&self) -> bool {
        self.nests_with(self.target_pieces())
    }

    pub fn is_padded(&self) -> bool {
        self.size > 0 && (self.size % self.pieces() != 0 || self.size % self.target_pieces() != 0)
    }

    /// Settles the first current axes if they are the first wanted ones, as far as padding lets them stay.
    pub fn settle(&mut self) {
        let common = self.current.iter().zip(&self.wanted).take_while(|(current, wanted)| current == wanted).count();
        let count = (1..=common).rfind(|&count| self.can_pass_through(self.pieces_keeping(count))).unwrap_or(0);
        self.wanted.drain(..count);
        self.settled.extend(self.current.drain(..count));
    }
}

/// Where the target has an axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Destination {
    pub dim: usize,
    /// The position among the wanted axes of that dimension.
    pub index: usize,
}

/// The steps so far, and the state after them. Each of the modules beside this one adds a kind of step.
///
/// A current and a wanted axis that align are either equal or disjoint, so that `==` tells where an axis is wanted.
#[derive(Clone)]
pub(super) struct Router {
    pub dims: Vec<DimState>,
    pub steps: Vec<Step>,
    /// Of the present mesh and the target's.
    pub order: DeviceOrder,
}

impl Router {
    pub fn new(shape: &[i64], source: &[Axes], target: &[Axes], order: DeviceOrder) -> Self {
        let mut dims = Vec::new();
        for ((&size, current), wanted) in shape.iter().zip(source).zip(target) {
            dims.push(DimState { size, settled: Axes::new(), current: current.clone(), wanted: wanted.clone() });
        }
        let mut router = Self { dims, steps: Vec::new(), order };
        router.split_axes_alike();
        router.settle();
        router
    }

    pub fn has_arrived(&self) -> bool {
        self.order == DeviceOrder::Same && self.dims.iter().all(|dim| dim.current.is_empty() && dim.wanted.is_empty())
    }

    /// The axes that shard each dimension now.
    pub fn axes_per_dim(&self) -> Vec<Axes> {
        self.dims.iter().map(DimState::axes).collect()
    }

    pub fn all_current(&self) -> Axes {
        self.dims.iter().flat_map(|dim| &dim.current).copied().collect()
    }

    pub fn all_wanted(&self) -> Axes {
        self.dims.iter().flat_map(|dim| &dim.wanted).copied().collect()
    }

    /// Whether a slice could add the wanted axis `axis` now.
    pub fn is_unused(&self, axis: Axis) -> bool {
        self.dims.iter().all(|dim| axis::can_coexist(&dim.current, &[axis]))
    }

    pub fn destination(&self, axis: Axis) -> Option<Destination> {
        self.dims.iter().enumerate().find_map(|(dim, state)| {
            let index = state.wanted.iter().position(|&wanted| wanted == axis)?;
            Some(Destination { dim, index })
        })
    }

    /// Restores the invariant of [`Router`] after a step that may have split axes.
    pub fn split_axes_alike(&mut self) {
        let current = self.all_current();
        let wanted = self.all_wanted();
        for dim in &mut self.dims {
            axis::split_like(&mut dim.current, &wanted);
            axis::split_like(&mut dim.wanted, &current);
        }
    }

    pub fn settle(&mut self) {
        for dim in &mut self.dims {
            dim.settle();
        }
    }

    /// Notes the collective that has brought about the present state, unless it has no axes and so does nothing.
    pub fn record(&mut self, collective: Collective) {
        if let Collective::AllSlice(lists) | Collective::AllGather(lists) = &collective
            && lists.iter().all(Axes::is_empty)
        {
            return;
        }
        self.steps.push(Step { collective, result: self.axes_per_dim() });
    }
}

//! The collective permute, which sends each piece to one other device.
//!
//! It can give a tensor any axes at all, as long as each dimension keeps its number of pieces. So one permute does all
//! the reordering that the other collectives cannot do, since those work only at the end of a dimension. Afterwards a
//! dimension has, from major to minor:
//!
//! 1. as many of its own wanted axes as fit, which are then settled,
//! 2. axes that are not wanted, which only make up the number of pieces until the all-gather removes them,
//! 3. axes that other dimensions want, where an all-to-all can fetch them.

use super::capacity::{Capacity, one_divides_other};
use super::state::{Destination, DimState, Router};
use super::{Collective, DeviceOrder};
use crate::model::axis::{Axes, Axis, piece_count};

impl Router {
    pub(super) fn collective_permute(&mut self) {
        let before = self.axes_per_dim();
        if self.dims.iter().all(DimState::nests_with_target) && self.gains_from_permute() {
            let old = self.dims.clone();
            self.redistribute_axes();
            // With sizes that do not divide each other, a dimension may not have got its number of pieces back.
            if !self.dims.iter().map(DimState::pieces).eq(old.iter().map(DimState::pieces)) {
                self.dims = old;
            }
        }
        if self.axes_per_dim() != before {
            // The same permute serves to change the order of the devices.
            self.order = DeviceOrder::Same;
            self.record(Collective::Permute);
        }
        self.change_device_order();
    }

    /// Moves the tensor to the target's mesh, if it is not there yet.
    pub(super) fn change_device_order(&mut self) {
        if self.order == DeviceOrder::Different {
            self.order = DeviceOrder::Same;
            self.record(Collective::Permute);
        }
    }

    fn gains_from_permute(&self) -> bool {
        let can_swap = |old: Option<&Axis>, new: Option<&Axis>| {
            old.zip(new).is_some_and(|(old, new)| one_divides_other(old.size(), new.size()))
        };
        let can_settle_an_axis = self.dims.iter().any(|dim| can_swap(dim.current.first(), dim.wanted.first()));

        // To swap an axis that must go for one that is missing saves the all-gather of the first.
        let current = self.all_current();
        let wanted = self.all_wanted();
        let surplus = current.iter().rfind(|axis| !wanted.contains(axis));
        let missing = wanted.iter().rfind(|axis| !current.contains(axis));

        can_settle_an_axis || can_swap(surplus, missing) || (0..self.dims.len()).any(|dim| self.is_out_of_order(dim))
    }

    /// Whether the current axes of `dim` are in an order that all-to-alls and an all-gather cannot take apart.
    fn is_out_of_order(&self, dim: usize) -> bool {
        let state = &self.dims[dim];
        let destinations: Vec<_> = state.current.iter().map(|&axis| self.destination(axis)).collect();
        (0..destinations.len()).any(|position| {
            let earlier = &destinations[..position];
            let previous = earlier.last().copied().flatten();
            match destinations[position] {
                // The axes that are bound for one other dimension must be one run, in the order that it wants them in.
                Some(own) => {
                    let starts_run = own.dim != dim && earlier.iter().flatten().all(|other| other.dim != own.dim);
                    let continues_run = previous.is_some_and(|it| own == Destination { index: it.index + 1, ..it });
                    !starts_run && !continues_run
                }
                // An axis that is not wanted blocks a wanted one before it, unless the all-to-all takes both.
                None => {
                    let leaves_too = || self.next_all_to_all(dim).is_some_and(|next| position > next.start);
                    previous.is_some() && state.wanted.is_empty() && !leaves_too()
                }
            }
        })
    }

    /// Gives each dimension the three groups of axes that the top of this file describes.
    fn redistribute_axes(&mut self) {
        let wanted = self.all_wanted();
        let mut capacities = Vec::new();
        let mut fillers: Vec<Axes> = Vec::new();
        for dim in &mut self.dims {
            let mut capacity = Capacity(piece_count(&dim.current));
            let settled = capacity.take_prefix(&mut dim.wanted);
            // The unwanted axes whose place the settled ones take are the last choice to fill up with.
            let mut unwanted: Axes = dim.current.drain(..).filter(|axis| !wanted.contains(axis)).collect();
            let replaced = Capacity(piece_count(&settled)).take_prefix(&mut unwanted);
            unwanted.extend(replaced);
            dim.settled.extend(settled);
            capacities.push(capacity);
            fillers.push(unwanted);
        }

        // The wanted axes that had no room in their own dimension go wherever there is some.
        let mut unplaced = self.all_wanted();
        for ((dim, capacity), own_fillers) in self.dims.iter_mut().zip(&mut capacities).zip(&mut fillers) {
            dim.current = capacity.take_any(&mut unplaced);
            dim.current.insert_many(0, capacity.take_any(own_fillers));
        }

        // A dimension that still lacks pieces fills up with what the others have left.
        let mut spare: Axes = fillers.into_iter().flatten().collect();
        for (dim, capacity) in self.dims.iter_mut().zip(&mut capacities) {
            dim.current.insert_many(0, capacity.take_any(&mut spare));
        }
        self.split_axes_alike();
    }
}

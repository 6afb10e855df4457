//! The places of the arguments and results, and the other buffers that can lie there for a while.

use super::Assigner;
use crate::compile::Role;
use crate::compile::fuse::Class;
use crate::ids;
use crate::partition::InstructionId;
use crate::program::{Kind, NodeId};
use std::cmp::Reverse;
use std::ops::Range;

/// How many places of results a buffer tries, and how many buffers one place takes. This keeps the cost linear.
const MAX_TRIES: usize = 32;

/// The place of a result, which other buffers may use while it holds nothing else.
pub struct Place {
    bytes: u64,
    is_folded: bool,
    /// When it holds something: first the donated argument, then the result, and then each buffer that it is lent to.
    taken: Vec<Range<u32>>,
}

impl Assigner<'_> {
    /// Gives the arguments and results their places.
    pub(super) fn place_ports(&mut self) -> Vec<Place> {
        let problem = self.problem;
        for (port, argument) in problem.standing_arguments() {
            let role = if problem.weights.is_weight[port] { Role::Parameter } else { Role::OtherArgument };
            self.add(self.device.values[argument], role, 0..self.end, problem.copies(argument));
            self.is_placed[self.device.values[argument]] = true;
        }
        let mut donors = vec![None; problem.program.nodes.len()];
        for donation in &self.memory.donations {
            if let Some(result) = donation.result {
                donors[result] = Some(donation.argument);
            }
        }
        let successors = self.successors();
        let mut places = Vec::new();
        for result in problem.nodes().filter(|&id| matches!(problem.program.kind(id), Kind::Result { .. })) {
            let value = self.device.values[result];
            let copies = problem.copies(result);
            if donors[result].is_none() {
                self.add(value, Role::Result, 0..self.end, copies);
            }
            let donated_until = donors[result].map_or(0, |donor| self.occupied_until(donor, value, &successors));
            // An earlier link of the chain that is there while the donor is still needed lies elsewhere, and is copied.
            let mut taken_from = self.lives[value].start;
            for (position, link) in self.chain(value).collect::<Vec<_>>().into_iter().enumerate() {
                let is_last_kernel = position <= 1 && self.fusion.classes[link] == Class::Elementwise;
                if self.lives[link].start >= donated_until || position == 0 || is_last_kernel {
                    self.is_placed[link] = true;
                    taken_from = taken_from.min(self.lives[link].start);
                }
            }
            if !problem.is_on_host[result] {
                let bytes = self.device.instructions[value].bytes;
                places.push(Place {
                    bytes,
                    is_folded: copies > 1,
                    taken: vec![0..donated_until, taken_from..self.end],
                });
            }
        }
        // What takes over the buffer of a donated argument stays there.
        for id in ids::all::<InstructionId>(self.lives.len()) {
            let is_donated = |before: InstructionId| self.is_placed[before];
            self.is_placed[id] |= self.predecessors[id].is_some_and(is_donated);
        }
        places
    }

    /// Puts buffers into the places of results, the largest first, each into the smallest that is free for long enough.
    pub(super) fn lend(&mut self, mut places: Vec<Place>) {
        places.retain(|place| place.taken[0].end < place.taken[1].start);
        places.sort_by_key(|place| place.bytes);
        let Some(largest) = places.last().map(|place| place.bytes) else { return };
        let successors = self.successors();
        let bytes = |id: InstructionId| self.device.instructions[id].bytes;
        let is_worth_it = |&id: &InstructionId| {
            !self.is_placed[id] && successors[id].is_none() && (largest / 256..=largest).contains(&bytes(id))
        };
        let mut borrowers: Vec<InstructionId> = self.stored().filter(is_worth_it).collect();
        borrowers.sort_by_key(|&id| Reverse(bytes(id)));
        for id in borrowers {
            let life = self.chain(id).last().map_or(0, |first| self.lives[first].start)..self.lives[id].end;
            let is_stacked = self.stacked_life(id).is_some();
            let is_free = |place: &&mut Place| {
                let is_apart = |taken: &Range<u32>| taken.end <= life.start || life.end <= taken.start;
                (place.is_folded || !is_stacked) && place.taken.len() < MAX_TRIES && place.taken.iter().all(is_apart)
            };
            let first_fit = places.partition_point(|place| place.bytes < bytes(id));
            if let Some(place) = places[first_fit..].iter_mut().take(MAX_TRIES).find(is_free) {
                place.taken.push(life);
                for link in self.chain(id).collect::<Vec<_>>() {
                    self.is_placed[link] = true;
                }
            }
        }
    }

    /// `id` and the values whose buffer it has taken over, from the last to the first.
    fn chain(&self, id: InstructionId) -> impl Iterator<Item = InstructionId> + use<'_> {
        std::iter::successors(Some(id), |&id| self.predecessors[id])
    }

    /// The value that takes over the buffer of each.
    fn successors(&self) -> Vec<Option<InstructionId>> {
        let mut successors = vec![None; self.lives.len()];
        for id in self.stored() {
            if let Some(before) = self.predecessors[id] {
                successors[before] = Some(id);
            }
        }
        successors
    }

    /// Until when the place of `donor` holds it, or what takes it over without becoming `result`.
    fn occupied_until(&self, donor: NodeId, result: InstructionId, successors: &[Option<InstructionId>]) -> u32 {
        let first = self.device.values[donor];
        let last = std::iter::successors(Some(first), |&id| successors[id]).last().unwrap_or(first);
        self.lives[if last == result { first } else { last }].end
    }
}

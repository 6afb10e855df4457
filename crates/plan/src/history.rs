//! Why an axis cuts a tensor. The search goes back from the step that gave it the axis to the tensor that had it
//! before, and so on to an annotation. Each hop goes back in time, so it ends.

use std::cell::RefCell;

use hashbrown::HashMap;
use smalti_shardy::pure::axis::{self, Axis};
use smalti_shardy::pure::{DimSharding, TensorShardingId};

use crate::ids::Lists;
use crate::problem::Problem;
use crate::program::NodeId;
use crate::propagate::Propagation;

/// Why an axis cuts a tensor.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The argument, result, constraint or end of a `shard_map` that names the axis.
    pub annotation: NodeId,
    /// The ops that passed it on, from there to the tensor.
    pub chain: Vec<NodeId>,
}

/// What propagation did, by tensor.
pub struct History<'a> {
    problem: &'a Problem,
    propagation: &'a Propagation,
    /// For each holder, the steps that changed it: when, and its position among the tensors of the op.
    changes: Lists<(u32, u32)>,
    initial: Vec<Option<(TensorShardingId, NodeId)>>,
    /// Where searches have ended that came by each clue. Many share most of their way.
    ends: RefCell<HashMap<Clue, Option<NodeId>>>,
}

/// A tensor had an axis before some time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Clue {
    holder: NodeId,
    axis: Axis,
    before: u32,
}

enum Hop {
    /// The tensor was annotated with the axis.
    Stated(NodeId),
    /// That op passed it on.
    Passed(NodeId, Clue),
}

impl<'a> History<'a> {
    pub(crate) fn new(problem: &'a Problem, propagation: &'a Propagation) -> Self {
        let changes = propagation.events.iter().zip(0..).flat_map(|(&(tie, step), time)| {
            let slots = problem.ties.slots(&problem.ties.all[tie]);
            let updates = propagation.steps[step].updates.iter();
            updates.map(move |&(position, _)| (slots[position], (time, position as u32)))
        });
        let mut initial = vec![None; propagation.current.len()];
        for &(tensor, sharding, stater) in &propagation.initial {
            initial[tensor] = Some((sharding, stater));
        }
        let changes = Lists::new(propagation.current.len(), changes);
        Self { problem, propagation, changes, initial, ends: RefCell::default() }
    }

    /// Why `axis`, or a part of it, cuts the value `id`.
    pub fn origin(&self, id: NodeId, axis: Axis) -> Option<Origin> {
        let mut clue = self.first_clue(id, axis);
        let mut chain = Vec::new();
        loop {
            match self.hop(clue)? {
                Hop::Stated(annotation) => {
                    chain.reverse();
                    return Some(Origin { annotation, chain });
                }
                Hop::Passed(op, earlier) => {
                    chain.push(op);
                    clue = earlier;
                }
            }
        }
    }

    /// The annotation of that origin alone. All calls together take time in proportion to the program.
    pub(crate) fn cause(&self, id: NodeId, axis: Axis) -> Option<NodeId> {
        let mut ends = self.ends.borrow_mut();
        let mut clue = self.first_clue(id, axis);
        let mut way = Vec::new();
        let end = loop {
            if let Some(&known) = ends.get(&clue) {
                break known;
            }
            way.push(clue);
            match self.hop(clue) {
                None => break None,
                Some(Hop::Stated(annotation)) => break Some(annotation),
                Some(Hop::Passed(_, earlier)) => clue = earlier,
            }
        };
        ends.extend(way.into_iter().map(|clue| (clue, end)));
        end
    }

    /// The annotation of `id` itself, or a closed constraint on it. One that leaves everything open does not count.
    pub(crate) fn annotation(&self, id: NodeId) -> Option<NodeId> {
        let (sharding, stater) = self.initial[self.problem.ties.holders[id]]?;
        self.propagation.shardings[sharding].dims.iter().any(|dim| dim.closed || !dim.axes.is_empty()).then_some(stater)
    }

    fn first_clue(&self, id: NodeId, axis: Axis) -> Clue {
        Clue { holder: self.problem.ties.holders[id], axis, before: u32::MAX }
    }

    fn hop(&self, Clue { holder, axis, before }: Clue) -> Option<Hop> {
        let Propagation { shardings, steps, events, .. } = self.propagation;
        let has_axis = |dim: &DimSharding| dim.axes.iter().any(|own| own.overlaps(axis));
        if let Some((sharding, annotation)) = self.initial[holder]
            && shardings[sharding].dims.iter().any(has_axis)
        {
            return Some(Hop::Stated(annotation));
        }
        self.changes[holder].iter().take_while(|&&(time, _)| time < before).find_map(|&(time, position)| {
            let (tie, step) = events[time as usize];
            let mut transfers = steps[step].transfers.iter();
            let transfer = transfers.find(|it| it.target == position as usize && it.axis.overlaps(axis))?;
            let tie = &self.problem.ties.all[tie];
            let axis = axis::intersection(&[axis], &[transfer.axis]).first().copied().unwrap_or(axis);
            Some(Hop::Passed(
                tie.node,
                Clue { holder: self.problem.ties.slots(tie)[transfer.source], axis, before: time },
            ))
        })
    }
}

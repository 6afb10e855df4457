//! The log from which [`provenance`](super::provenance) works out where an axis came from.
//!
//! It has an *event* for each step that was taken, and a *change* for each sharding that a tensor got. Changes are
//! numbered in the order in which they happened, and those of one tensor are linked from the newest to the oldest.

use smalti_ir::{Ir, Value};

use super::graph::{Graph, Node, Tensor, TensorId};
use super::op_priorities::OpClass;
use super::provenance::{Carrier, Site};
use super::steps::StepId;
use super::table::TensorShardingId;
use crate::dataflow;

pub(super) type ChangeId = u32;

/// How the event of a change reached its tensor.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// The tensor is at `position` among those of the step.
    Step { position: usize },
    /// The step changed `member`, which is in one sharding group with the tensor.
    Group { member: TensorId },
}

pub(super) struct Event {
    pub carrier: Carrier,
    /// Where the tensors of the step begin in [`Graph::slots`].
    pub first_slot: u32,
    pub step: StepId,
}

pub(super) struct Change {
    pub sharding: TensorShardingId,
    pub event: u32,
    pub cause: Cause,
    /// The change to the same tensor before this one.
    previous: Option<ChangeId>,
}

pub(super) struct History {
    /// For each tensor.
    pub sites: Vec<Site>,
    pub events: Vec<Event>,
    pub changes: Vec<Change>,
    /// For each tensor.
    newest: Vec<Option<ChangeId>>,
}

/// An edge op stands for the value that it follows, which outlives it.
pub(super) fn without_edge(ir: &Ir, value: Value) -> Value {
    match value.defining_op(ir) {
        Some(op) if dataflow::is_edge_op(ir, op) => op.operands(ir)[0],
        _ => value,
    }
}

impl History {
    pub fn new(ir: &Ir, graph: &Graph) -> Self {
        let site = |&tensor: &Tensor| match tensor {
            Tensor::Value(value) => {
                let value = without_edge(ir, value);
                Site { tensor: value.into(), loc: value.loc(ir) }
            }
            Tensor::Result { function, .. } => Site { tensor, loc: function.loc(ir) },
        };
        Self {
            sites: graph.tensors.iter().map(site).collect(),
            events: Vec::new(),
            changes: Vec::new(),
            newest: vec![None; graph.tensors.len()],
        }
    }

    pub fn add_event(&mut self, ir: &Ir, node: &Node, step: StepId) {
        // A user knows nothing of edge ops, so the loop, branch or call stands for its edge.
        let op = match node.class {
            OpClass::Edge => dataflow::owning_op(ir, node.op.operands(ir)[0]).unwrap_or(node.op),
            _ => node.op,
        };
        let carrier = Carrier::Op { op, name: op.op_name(ir), loc: op.loc(ir) };
        self.events.push(Event { carrier, first_slot: node.slots.start, step });
    }

    /// Adds a change to the last event.
    pub fn add_change(&mut self, tensor: TensorId, sharding: TensorShardingId, cause: Cause) {
        let previous = self.newest[tensor as usize].replace(self.changes.len() as ChangeId);
        self.changes.push(Change { sharding, event: self.events.len() as u32 - 1, cause, previous });
    }

    /// The changes to `tensor`, the newest first.
    pub fn changes_to(&self, tensor: TensorId) -> impl Iterator<Item = ChangeId> {
        std::iter::successors(self.newest[tensor as usize], |&change| self.changes[change as usize].previous)
    }
}

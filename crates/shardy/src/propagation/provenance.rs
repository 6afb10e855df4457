//! Where each axis of each tensor came from.
//!
//! Propagation only keeps a [`History`] of its steps. To explain an axis, this finds the oldest change that gave it to
//! the tensor, asks that step which tensor it took the axis from, and goes on from there, at that earlier time.

use std::sync::OnceLock;

use hashbrown::HashMap;
use smalti_ir::{Error, Ir, Loc, Op, OpName, Value};

use super::engine::Solution;
use super::graph::{Tensor, TensorId};
use super::history::{Cause, ChangeId, History, without_edge};
use super::table::TensorShardingId;
use crate::dataflow::body_terminator;
use crate::dialect::AxisRefAttr;
use crate::model::axis::{self, Axis};
use crate::shardings;

/// A tensor as it was during propagation. Later passes may have erased it, which [`Ir::contains`] tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The value or function result.
    pub tensor: Tensor,
    /// Its location; for a result, that of its function.
    pub loc: Loc,
}

/// What carried an axis from one tensor to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// An op whose rule ties the two. For a value that crosses into or out of a loop, branch, computation or call,
    /// this is that op; for a result of the program, its function.
    Op {
        /// The op, which later passes may have erased.
        op: Op,
        /// What kind of op it was.
        name: OpName,
        /// Its location.
        loc: Loc,
    },
    /// The two are in one sharding group.
    Group,
    /// The annotation was copied before propagation began: from a constraint or manual computation to its operand.
    Copy,
}

/// One link of an [`Origin`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hop {
    /// What passed the axis on.
    pub carrier: Carrier,
    /// The tensor that received it.
    pub to: Site,
    /// What it received, which may be a part of what the tensor before it had.
    pub axis: AxisRefAttr,
}

/// Why a tensor is sharded along an axis.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The tensor that the program itself shards along the axis.
    pub annotation: Site,
    /// The way from there, ending at the tensor that was asked about. It is empty if that is the annotated one.
    pub hops: Vec<Hop>,
}

/// A sharding that one value took from another before propagation began.
#[derive(Clone, Copy)]
pub(crate) struct CopiedSharding {
    pub from: Value,
    pub to: Value,
}

/// What [`propagate`](crate::propagate) found out besides the shardings, which are in the IR.
pub struct Propagation {
    history: History,
    /// The tensors of all steps, as the graph had them.
    slots: Vec<TensorId>,
    solution: Solution,
    /// For each tensor whose initial sharding was copied, from which and by what.
    copied_from: HashMap<TensorId, (TensorId, Carrier)>,
    warnings: Vec<Error>,
    /// Made for the first question.
    ids: OnceLock<HashMap<Tensor, TensorId>>,
}

/// The question how `tensor` came to have `axis`, before the change `before`.
#[derive(Clone, Copy)]
struct Query {
    tensor: TensorId,
    axis: Axis,
    before: ChangeId,
}

impl Propagation {
    pub(super) fn new(
        history: History,
        slots: Vec<TensorId>,
        solution: Solution,
        copied_from: HashMap<TensorId, (TensorId, Carrier)>,
        warnings: Vec<Error>,
    ) -> Self {
        Self { history, slots, solution, copied_from, warnings, ids: OnceLock::new() }
    }

    /// What was suspicious, but did not stop propagation.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// Why `tensor` is sharded along `axis`, or along an axis that overlaps it.
    ///
    /// There is no answer if propagation left it unsharded along that axis, or if it is the result of a reshard or
    /// collective that was inserted afterwards.
    pub fn origin(&self, ir: &Ir, tensor: impl Into<Tensor>, axis: AxisRefAttr) -> Option<Origin> {
        let tensor = self.id_of(ir, tensor.into())?;
        let mesh = self.solution.shardings[self.solution.current[tensor as usize]?].mesh;
        let mut query = Query { tensor, axis: mesh.resolve(ir, [axis]).ok()?[0], before: ChangeId::MAX };
        let mut hops = Vec::new();
        while let Some((carrier, earlier)) = self.source(query) {
            let to = self.history.sites[query.tensor as usize];
            hops.push(Hop { carrier, to, axis: mesh.axis_ref(ir, query.axis) });
            query = earlier;
            // Only copies can form a cycle: every other hop goes back in time.
            if hops.len() > self.history.changes.len() + self.copied_from.len() {
                return None;
            }
        }
        if hops.is_empty() && !self.has_axis_initially(query) {
            return None;
        }
        hops.reverse();
        Some(Origin { annotation: self.history.sites[query.tensor as usize], hops })
    }

    fn id_of(&self, ir: &Ir, tensor: Tensor) -> Option<TensorId> {
        let tensor = match tensor {
            Tensor::Value(value) if ir.contains(value) => without_edge(ir, shardings::holder(ir, value)).into(),
            // Only the results of an entry function take part; those of others are copied from what they return.
            Tensor::Result { function, index } if ir.contains(function) && !is_entry(ir, function) => {
                let &returned = body_terminator(ir, function)?.operands(ir).get(index)?;
                return self.id_of(ir, returned.into());
            }
            _ => tensor,
        };
        // An edge comes after the value that it stands for, and so replaces it.
        let ids = self.ids.get_or_init(|| self.history.sites.iter().map(|site| site.tensor).zip(0..).collect());
        ids.get(&tensor).copied()
    }

    fn has_axis(&self, sharding: TensorShardingId, axis: Axis) -> bool {
        self.solution.shardings[sharding].sharded_axes().any(|own| own.overlaps(axis))
    }

    fn has_axis_initially(&self, query: Query) -> bool {
        self.solution.initial[query.tensor as usize].is_some_and(|sharding| self.has_axis(sharding, query.axis))
    }

    /// What first brought the axis to the tensor, and the question to ask of the tensor that it came from.
    fn source(&self, query: Query) -> Option<(Carrier, Query)> {
        if self.has_axis_initially(query) {
            let &(tensor, carrier) = self.copied_from.get(&query.tensor)?;
            return Some((carrier, Query { tensor, ..query }));
        }
        let earlier = self.history.changes_to(query.tensor).filter(|&change| change < query.before);
        earlier.filter_map(|change| self.source_in_change(change, query.axis)).last()
    }

    /// The same, if the change `id` brought `axis`.
    fn source_in_change(&self, id: ChangeId, axis: Axis) -> Option<(Carrier, Query)> {
        let change = &self.history.changes[id as usize];
        if !self.has_axis(change.sharding, axis) {
            return None;
        }
        let position = match change.cause {
            Cause::Group { member } => return Some((Carrier::Group, Query { tensor: member, axis, before: id })),
            Cause::Step { position } => position,
        };
        let event = &self.history.events[change.event as usize];
        let transfers = &self.solution.steps[event.step].transfers;
        let transfer = transfers.iter().find(|transfer| transfer.target == position && transfer.axis.overlaps(axis))?;
        let tensor = self.slots[event.first_slot as usize + transfer.source];
        // The step may have brought only a part of the axis.
        let part = axis::intersection(&[axis], &[transfer.axis]).first().copied().unwrap_or(axis);
        Some((event.carrier, Query { tensor, axis: part, before: id }))
    }
}

fn is_entry(ir: &Ir, function: Op) -> bool {
    function.parent_op(ir).is_some_and(|module| crate::entry_functions(ir, module).contains(&function))
}

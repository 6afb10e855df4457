//! Where each axis of each tensor came from.
//!
//! Propagation only logs which step it took at which op. The chain behind an axis is worked out when it is asked for.

use std::ops::Range;
use std::sync::OnceLock;

use hashbrown::HashMap;
use smalti_ir::{Error, Ir, Loc, Op, OpName, Value};

use super::graph::{Graph, Node, Tensor, TensorId};
use super::steps::{LayoutId, Layouts, Step, StepId};
use crate::dataflow::{self, body_terminator};
use crate::dialect::AxisRefAttr;
use crate::model::axis::Axis;
use crate::model::{Layout, MeshRef};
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

#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// The tensor is at `position` among those of an event.
    Step {
        event: u32,
        position: u32,
    },
    Group {
        member: TensorId,
    },
}

struct Event {
    carrier: Carrier,
    slots: Range<u32>,
    step: StepId,
}

struct Change {
    layout: LayoutId,
    cause: Cause,
    /// The change to the same tensor before this one.
    previous: Option<u32>,
}

/// The log that the engine keeps.
#[derive(Default)]
pub(super) struct History {
    sites: Vec<Site>,
    events: Vec<Event>,
    changes: Vec<Change>,
    latest: Vec<Option<u32>>,
}

/// An edge op stands for the value that it follows, which outlives it.
fn without_edge(ir: &Ir, value: Value) -> Value {
    let is_edge = |&op: &Op| dataflow::is_edge_op(ir, op);
    value.defining_op(ir).filter(is_edge).map_or(value, |edge| edge.operands(ir)[0])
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
            latest: vec![None; graph.tensors.len()],
            ..Self::default()
        }
    }

    pub fn add_event(&mut self, ir: &Ir, node: &Node, step: StepId) -> u32 {
        let across =
            (node.class == super::schedule::Class::Edge).then(|| dataflow::owning_op(ir, node.op.operands(ir)[0]));
        let op = across.flatten().unwrap_or(node.op);
        let carrier = Carrier::Op { op, name: op.op_name(ir), loc: op.loc(ir) };
        self.events.push(Event { carrier, slots: node.slots.clone(), step });
        self.events.len() as u32 - 1
    }

    pub fn add_change(&mut self, tensor: TensorId, layout: LayoutId, cause: Cause) {
        let previous = self.latest[tensor as usize].replace(self.changes.len() as u32);
        self.changes.push(Change { layout, cause, previous });
    }
}

/// What [`propagate`](crate::propagate) found out besides the shardings, which are in the IR.
pub struct Propagation {
    pub(super) history: History,
    pub(super) slots: Vec<TensorId>,
    pub(super) steps: Vec<Step>,
    pub(super) layouts: Layouts,
    /// The layout of each tensor at the start.
    pub(super) initial: Vec<Option<LayoutId>>,
    /// The tensors whose first layout was copied from another.
    pub(super) copies: HashMap<TensorId, (TensorId, Carrier)>,
    pub(super) warnings: Vec<Error>,
    pub(super) ids: OnceLock<HashMap<Tensor, TensorId>>,
}

/// A tensor that has an axis, as it was before the change numbered `before`.
#[derive(Clone, Copy)]
struct Holding {
    tensor: TensorId,
    axis: Axis,
    before: u32,
}

impl Propagation {
    /// What was suspicious, but did not stop propagation.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// Why `tensor` is sharded along `axis`, or along an axis that overlaps it.
    ///
    /// There is no answer if propagation left it unsharded along that axis, or if it is the result of a reshard or
    /// collective that was inserted afterwards.
    pub fn origin(&self, ir: &Ir, tensor: impl Into<Tensor>, axis: AxisRefAttr) -> Option<Origin> {
        let id = self.find(ir, tensor.into())?;
        let last = self.history.latest[id as usize].map(|change| self.history.changes[change as usize].layout);
        let mesh = self.layouts[last.or(self.initial[id as usize])?].mesh;
        let mut holding = Holding { tensor: id, axis: mesh.resolve(ir, [axis]).ok()?[0], before: u32::MAX };
        let mut hops = Vec::new();
        while let Some((carrier, source)) = self.source(holding) {
            let to = self.history.sites[holding.tensor as usize];
            hops.push(Hop { carrier, to, axis: MeshRef::axis_ref(mesh, ir, holding.axis) });
            holding = source;
            // Only copies can form a cycle: every other hop goes back in time.
            if hops.len() > self.history.changes.len() + self.copies.len() {
                return None;
            }
        }
        hops.reverse();
        let annotated = !hops.is_empty() || self.starts_with(holding);
        annotated.then(|| Origin { annotation: self.history.sites[holding.tensor as usize], hops })
    }

    fn find(&self, ir: &Ir, tensor: Tensor) -> Option<TensorId> {
        let tensor = match tensor {
            Tensor::Value(value) if ir.contains(value) => without_edge(ir, shardings::holder(ir, value)).into(),
            // Only the results of an entry function take part; those of others are copied from what they return.
            Tensor::Result { function, index } if ir.contains(function) && !self.takes_part(ir, function) => {
                return self.find(ir, (*body_terminator(ir, function)?.operands(ir).get(index)?).into());
            }
            _ => tensor,
        };
        // An edge comes after the value that it stands for, and so replaces it.
        let ids = self.ids.get_or_init(|| self.history.sites.iter().map(|site| site.tensor).zip(0..).collect());
        ids.get(&tensor).copied()
    }

    fn takes_part(&self, ir: &Ir, function: Op) -> bool {
        function.parent_op(ir).is_some_and(|module| crate::entry_functions(ir, module).contains(&function))
    }

    fn starts_with(&self, holding: Holding) -> bool {
        self.initial[holding.tensor as usize].is_some_and(|layout| uses(&self.layouts[layout], holding.axis))
    }

    /// The neighbour from which a tensor first got an axis.
    fn source(&self, holding: Holding) -> Option<(Carrier, Holding)> {
        if self.starts_with(holding) {
            let &(tensor, carrier) = self.copies.get(&holding.tensor)?;
            return Some((carrier, Holding { tensor, ..holding }));
        }
        let changes = &self.history.changes;
        let newest_first = std::iter::successors(self.history.latest[holding.tensor as usize], |&change| {
            changes[change as usize].previous
        });
        let candidates = newest_first.filter(|&change| change < holding.before).filter_map(|before| {
            let change = &changes[before as usize];
            match change.cause {
                _ if !uses(&self.layouts[change.layout], holding.axis) => None,
                Cause::Group { member } => Some((Carrier::Group, Holding { tensor: member, before, ..holding })),
                Cause::Step { event, position } => {
                    let event = &self.history.events[event as usize];
                    let mut transfers = self.steps[event.step as usize].transfers.iter();
                    let transfer =
                        transfers.find(|it| it.target == position as usize && it.axis.overlaps(holding.axis))?;
                    let tensor = self.slots[event.slots.start as usize + transfer.source];
                    let axis = crate::model::axis::intersection(&[holding.axis], &[transfer.axis]).first().copied();
                    Some((event.carrier, Holding { tensor, axis: axis.unwrap_or(holding.axis), before }))
                }
            }
        });
        candidates.last()
    }
}

fn uses(layout: &Layout, axis: Axis) -> bool {
    layout.sharded_axes().any(|own| own.overlaps(axis))
}

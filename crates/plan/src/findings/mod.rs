//! What may be a mistake in a plan.
//!
//! Each check gives a [`Finding`] for every place that it objects to. Those of one kind at one line, or about one
//! argument's pytree, are then merged, and what costs less than a hundredth of the traffic or the peak is dropped.

mod batch;
mod conflicts;
mod donations;
mod gathers;
mod pieces;

use std::cmp::Reverse;
use std::mem::discriminant;

use hashbrown::HashMap;
use smalti_shardy::pure::axis::Axes;

use crate::history::History;
use crate::mesh::AxisId;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::program::{Element, NodeId, PortId};
use crate::sharding::Sharding;
use crate::source::Frame;

/// A cost counts if it is at least one in this many of the whole.
const SIGNIFICANCE: u64 = 100;

/// What may be a mistake.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What is wrong, at the costliest of its places.
    pub kind: FindingKind,
    /// The value that it is about.
    pub tensor: NodeId,
    /// The op whose line it is at.
    pub node: NodeId,
    /// What all its places cost each device.
    pub bytes: u64,
    /// How many tensors it is about.
    pub count: u64,
}

/// The kinds of [`Finding`].
#[derive(Clone, Debug)]
pub enum FindingKind {
    /// Annotations want different shardings of the tensor.
    Conflict {
        /// What it has.
        from: Sharding,
        /// What the op needs.
        to: Sharding,
        /// Whether XLA gathers it whole on the way.
        is_detour: bool,
        /// The arguments, results and constraints that disagree.
        annotations: Vec<NodeId>,
    },
    /// The batch of an argument is cut by axes that the tensor, and the products after it, have elsewhere or not at
    /// all.
    BatchLost {
        /// The argument.
        argument: PortId,
        /// Those axes.
        axes: Axes,
        /// The annotation that takes them away, if one does.
        annotation: Option<NodeId>,
        /// The tensor's sharding with the axes back on its batch.
        better: Sharding,
    },
    /// A loop picks from a sharded dimension of the tensor, and so gathers all of it in every iteration.
    ScannedDimension {
        /// That dimension.
        dim: usize,
        /// The argument that the tensor is, if it has that shape.
        argument: Option<PortId>,
        /// Its sharding with those axes on another dimension, if one has room.
        better: Option<Sharding>,
    },
    /// The tensor is gathered, and only then converted to a smaller type.
    GatherBeforeCast {
        /// That type.
        narrow: Element,
        /// Whether the gather is the program's own, in a `shard_map`.
        is_manual: bool,
    },
    /// A custom call has no sharding rule, so its operands are gathered.
    MissingRule {
        /// What it calls.
        target: String,
    },
    /// A result is an update of an argument that is not donated.
    MissingDonation {
        /// That argument.
        argument: PortId,
    },
    /// No result can take the buffer of a donated argument.
    UnusableDonation {
        /// That argument.
        argument: PortId,
        /// A result of its shape, which has pieces of another size.
        result: Option<PortId>,
    },
    /// Nothing is cut or exchanged along an axis. This is about no tensor or op.
    UnusedAxis(AxisId),
    /// Axes do not divide a dimension of the tensor.
    Uneven {
        /// That dimension.
        dim: usize,
        /// Into how many pieces they would cut it.
        pieces: i64,
        /// The argument or result that loses axes for that. Any other tensor is padded.
        port: Option<PortId>,
        /// The annotation that names them.
        annotation: NodeId,
    },
    /// Every device holds all of a large tensor.
    Replicated {
        /// The argument or result that it is.
        port: Option<PortId>,
        /// A sharding that divides it, if there is one.
        better: Option<Sharding>,
    },
}

impl FindingKind {
    /// If not, it costs memory.
    fn costs_traffic(&self) -> bool {
        matches!(
            self,
            Self::Conflict { .. }
                | Self::BatchLost { .. }
                | Self::ScannedDimension { .. }
                | Self::GatherBeforeCast { .. }
                | Self::MissingRule { .. }
        )
    }

    /// Whether it is worth knowing only if it costs much.
    fn has_threshold(&self) -> bool {
        !matches!(self, Self::BatchLost { .. } | Self::MissingRule { .. } | Self::UnusedAxis(_) | Self::Uneven { .. })
    }
}

/// What findings of one kind have in common if they are merged.
#[derive(PartialEq, Eq, Hash)]
enum Subject<'a> {
    Line(Option<&'a Frame>),
    Pytree(&'a str),
    Axis(AxisId),
    Call(Option<&'a Frame>, String),
}

/// What the checks read.
struct Review<'a> {
    problem: &'a Problem,
    plan: &'a Plan,
    history: History<'a>,
}

impl Plan {
    /// What may be a mistake, the most costly first. `problem` is the one that was solved.
    pub fn findings(&self, problem: &Problem) -> Vec<Finding> {
        let review = Review { problem, plan: self, history: self.history(problem) };
        let uneven = review.uneven_tensors();
        let lost_batch = Vec::from_iter(review.lost_batch());
        let gathers = review.needless_gathers();
        let mut replicated = review.replicated_tensors(&uneven);
        if !lost_batch.is_empty() || gathers.iter().any(|it| matches!(it.kind, FindingKind::ScannedDimension { .. })) {
            // Whole activations only follow from that.
            replicated.retain(|it| matches!(it.kind, FindingKind::Replicated { port: Some(_), .. }));
        }
        let all =
            [review.conflicts(), lost_batch, gathers, review.donations(), review.unused_axes(), replicated, uneven];
        let mut findings = review.merged(all.concat());
        let traffic = self.traffic();
        findings.retain(|finding| {
            let whole = if finding.kind.costs_traffic() { traffic } else { self.memory.peak };
            !finding.kind.has_threshold() || finding.bytes >= (whole / SIGNIFICANCE).max(1)
        });
        findings.sort_by_key(|finding| Reverse(finding.bytes));
        findings
    }
}

impl<'a> Review<'a> {
    fn merged(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.sort_by_key(|finding| Reverse(finding.bytes));
        let mut positions = HashMap::new();
        let mut merged: Vec<Finding> = Vec::new();
        for finding in findings {
            let key = (discriminant(&finding.kind), self.subject(&finding));
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                None => merged.push(finding),
                // Those of a line need not be alive together.
                Some(Finding { kind: FindingKind::Replicated { port: None, .. }, .. }) => {}
                Some(first) => {
                    first.bytes = first.bytes.saturating_add(finding.bytes);
                    first.count = first.count.saturating_add(finding.count);
                }
            }
        }
        merged
    }

    fn subject(&self, finding: &Finding) -> Subject<'a> {
        let line = self.problem.source(finding.node).line();
        match finding.kind {
            FindingKind::UnusedAxis(axis) => Subject::Axis(axis),
            FindingKind::MissingRule { ref target } => Subject::Call(line, target.clone()),
            FindingKind::MissingDonation { argument: port }
            | FindingKind::UnusableDonation { argument: port, .. }
            | FindingKind::Replicated { port: Some(port), .. }
            | FindingKind::Uneven { port: Some(port), .. } => Subject::Pytree(self.problem.port(port).root()),
            _ => Subject::Line(line),
        }
    }

    /// A finding about one value, and the layers that it stands for, at the op that makes it.
    fn about(&self, tensor: NodeId, kind: FindingKind, bytes: u64) -> Finding {
        let count = self.problem.copies(tensor);
        Finding { kind, tensor, node: tensor, bytes: bytes.saturating_mul(count), count }
    }

    /// A device's piece of a value.
    fn piece_bytes(&self, id: NodeId) -> u64 {
        self.plan.sharding(id).local_bytes(self.plan.shape(self.problem, id))
    }
}

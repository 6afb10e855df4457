//! Whether the axes that cut the batch of the input still do so where the model multiplies by its weights.
//!
//! The first dimension of the first input is followed through the factors of each op's rule. In
//!
//! ```text
//! tokens[b, s]  →  embed[tokens]: [b, s, d]  →  x @ w: [b, s, f]
//! ```
//!
//! `b` is in all three. If the table has the batch axis on `d`, propagation gives it to `d` in the activations too.
//! Every device then works on the whole batch, and the products need sums of activations where FSDP would gather
//! weights.

use smalti_shardy::pure::axis::{self, Axes};

use super::{Finding, FindingKind, Review};
use crate::problem::weights::Relation;
use crate::program::{Kind, ManualId, NodeId, Operation, PortId};
use crate::sharding::{Sharding, joined};
use crate::source::Phase;

/// The products without the axes must be at least one in this many of all that have a weight, by their size.
const SIGNIFICANCE: u128 = 10;

/// The dimensions of a tensor that run over the batch, as bits. A reshape can spread it over several.
#[derive(Clone, Copy, Default, PartialEq)]
struct BatchDims(u64);

impl BatchDims {
    fn of(dims: impl Iterator<Item = usize>) -> Self {
        Self(dims.filter(|&dim| dim < 64).fold(0, |bits, dim| bits | 1 << dim))
    }

    fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..64 - self.0.leading_zeros() as usize).filter(move |dim| self.0 >> dim & 1 == 1)
    }

    fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Those of `axes` that `sharding` does not have on these dimensions.
    fn lacking(self, sharding: &Sharding, axes: &Axes) -> Axes {
        let own: Axes = self.iter().filter_map(|dim| sharding.dims.get(dim)).flatten().copied().collect();
        if self.is_empty() { Axes::new() } else { axis::difference(axes, &own) }
    }
}

impl Review<'_> {
    pub(super) fn lost_batch(&self) -> Option<Finding> {
        let (argument, axes) = self.inputs().next()?;
        let batch = self.follow_batch(axes);
        let lacking = |id: NodeId| batch[id].lacking(self.plan.sharding(id), axes);

        let products: Vec<NodeId> =
            self.problem.nodes().filter(|&id| !batch[id].is_empty() && self.applies_weight(id)).collect();
        let lost: Vec<NodeId> =
            products.iter().copied().filter(|&id| !self.spare_axes(id, &lacking(id)).is_empty()).collect();
        let size = |&id: &NodeId| {
            let runs = self.problem.runs(id, self.problem.program.nodes[id].scope);
            u128::from(self.problem.shape(id).count()) * u128::from(runs.count)
        };
        let total = |products: &[NodeId]| products.iter().map(size).fold(0, u128::saturating_add);
        if total(&lost).saturating_mul(SIGNIFICANCE) < total(&products) {
            return None;
        }

        // Going back from the first of those products, the last value that lacks the axes is where they are lost.
        let first = *lost.first()?;
        let axes = self.spare_axes(first, &lacking(first));
        let earlier = |&id: &NodeId| {
            let mut operands = self.problem.program.operands(id).iter().copied();
            operands.find(|&operand| operand < id && axis::any_overlap(&lacking(operand), &axes))
        };
        let way_back: Vec<NodeId> = std::iter::successors(Some(first), earlier).collect();
        if way_back.iter().any(|&id| matches!(self.problem.program.kind(id), Kind::DynamicSlice)) {
            // A scan over the batch has a finding of its own.
            return None;
        }
        // Indices and masks only follow the activations.
        let tensor = way_back.iter().copied().rfind(|&id| self.problem.shape(id).element.is_float).unwrap_or(first);
        let rival = way_back.iter().rev().find_map(|&id| self.history.cause(id, axes[0]));
        let annotation = rival.or_else(|| self.history.annotation(tensor));

        let mut better = Sharding::new(self.plan.sharding(tensor).dims.iter().map(|own| axis::difference(own, &axes)));
        let dim = batch[tensor].iter().find(|&dim| self.problem.shape(tensor).dims[dim] > 1)?;
        better.dims[dim] = joined(&better.dims[dim], &axes);

        let collectives = self.plan.collectives().filter(|collective| {
            let ends = [collective.from, collective.to].map(|sharding| self.plan.sharding_by_id(sharding));
            axis::any_overlap(&collective.axes, &axes)
                && ends.iter().any(|end| !batch[collective.tensor].lacking(end, &axes).is_empty())
        });
        let bytes = collectives.map(|collective| collective.total()).fold(0, u64::saturating_add);
        let kind = FindingKind::BatchLost { argument, axes, annotation, better };
        Some(Finding { kind, tensor, node: tensor, bytes, count: 1 })
    }

    /// The arguments that are neither weights nor state, with the axes of their first dimension if it has some.
    fn inputs(&self) -> impl Iterator<Item = (PortId, &Axes)> {
        let weights = &self.problem.weights;
        let is_input = |&(port, _): &(PortId, NodeId)| !weights.is_weight[port] && weights.updates[port].is_none();
        let first_axes = |(port, node)| Some((port, self.plan.sharding(node).dims.first()?));
        self.problem.standing_arguments().filter(is_input).filter_map(first_axes).filter(|(_, axes)| !axes.is_empty())
    }

    /// Where each value has the batch of the inputs that `axes` cut.
    fn follow_batch(&self, axes: &Axes) -> Vec<BatchDims> {
        let program = &self.problem.program;
        let mut batch = vec![BatchDims::default(); program.nodes.len()];
        for (port, _) in self.inputs().filter(|&(_, own)| own == axes) {
            batch[self.problem.port(port).node] = BatchDims(1);
        }
        for id in program.ids() {
            let operands = program.operands(id);
            if operands.is_empty() || matches!(program.kind(id), Kind::Project(_)) {
                continue;
            }
            let is_opaque = program.kind(id).operation().is_some() && self.problem.rules[id].is_none();
            let is_manual = program.nodes[id].manual != ManualId::default();
            for (index, result) in program.results(id).enumerate() {
                batch[result] = match self.problem.rules[id].map(|rule| program.rules.get(rule)) {
                    // What a kernel or a `shard_map` gives is taken at its word.
                    _ if is_opaque || *program.kind(id) == Kind::LeaveManual => {
                        let dims = &self.plan.sharding(result).dims;
                        BatchDims::of((0..dims.len().min(1)).filter(|&dim| axis::any_overlap(&dims[dim], axes)))
                    }
                    _ if is_manual => BatchDims::default(),
                    Some(rule) => {
                        let mut factors = Vec::<usize>::new();
                        for (&operand, dims) in operands.iter().zip(&rule.tensors) {
                            factors.extend(batch[operand].iter().filter_map(|dim| dims.get(dim)).flatten());
                        }
                        let dims = &rule.tensors[rule.operand_count + index];
                        BatchDims::of(
                            (0..dims.len()).filter(|&dim| dims[dim].iter().any(|factor| factors.contains(factor))),
                        )
                    }
                    None => BatchDims(operands.iter().fold(0, |bits, &operand| bits | batch[operand].0)),
                };
            }
        }
        batch
    }

    /// Whether `id` is a product with a weight in the forward pass. A ragged one cannot be cut along its rows.
    fn applies_weight(&self, id: NodeId) -> bool {
        let program = &self.problem.program;
        let is_weight = |&operand: &NodeId| matches!(self.problem.relation(operand), Some(Relation::Weight(_)));
        let is_product = program.kind(id).is_product() && program.kind(id).operation() != Some(&Operation::RaggedDot);
        is_product && self.problem.sources.phase(id) == Phase::Forward && program.operands(id).iter().any(is_weight)
    }

    /// `lacking` without the axes that the product has on its own batch dimensions, as one over experts does.
    fn spare_axes(&self, product: NodeId, lacking: &Axes) -> Axes {
        let Kind::Dot(dot) = self.problem.program.kind(product) else { return lacking.clone() };
        let on_experts: Axes =
            self.plan.sharding(product).dims[..dot.batch[0].len()].iter().flatten().copied().collect();
        axis::difference(lacking, &on_experts)
    }
}

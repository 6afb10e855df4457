//! Reshards that only happen because annotations disagree.
//!
//! Gathering a tensor for a product and slicing it afterwards is how FSDP and tensor parallelism work, so that alone is
//! no conflict. It takes an axis that moves to another dimension or changes places with another.

use smalti_shardy::pure::axis::{self, Axes};

use super::{Finding, FindingKind, Review};
use crate::collective::{Collective, CollectiveKind, Purpose};
use crate::program::{NodeId, Operation};
use crate::sharding::Sharding;

/// How many operands of an op to ask for their annotations.
const MAX_OPERANDS: usize = 8;

impl Review<'_> {
    pub(super) fn conflicts(&self) -> Vec<Finding> {
        let is_reshard = |collective: &&Collective| {
            matches!(collective.purpose, Purpose::Operand | Purpose::Result)
                && !matches!(collective.kind, CollectiveKind::AllReduce | CollectiveKind::ReduceScatter)
        };
        let collectives: Vec<&Collective> = self.plan.collectives().filter(is_reshard).collect();
        let ends = |collective: &Collective| (collective.node, collective.tensor, collective.from, collective.to);
        let reshards = collectives.chunk_by(|first, second| ends(first) == ends(second));
        reshards.filter_map(|legs| self.conflict(legs)).collect()
    }

    /// `legs` are the collectives of one reshard.
    fn conflict(&self, legs: &[&Collective]) -> Option<Finding> {
        let &Collective { node, tensor, is_detour, .. } = legs[0];
        let from = self.plan.sharding_by_id(legs[0].from);
        let to = self.plan.sharding_by_id(legs[0].to);
        let only_gathers = from.dims.iter().zip(&to.dims).all(|(have, want)| axis::starts_with(have, want));
        if only_gathers || (!is_detour && self.serves_weight(node, tensor)) {
            return None;
        }
        let annotations = self.annotations_around(node, tensor, &moved_axes(from, to));
        if annotations.len() < 2 && !is_detour {
            return None;
        }
        let kind = FindingKind::Conflict { from: from.clone(), to: to.clone(), is_detour, annotations };
        let bytes = legs.iter().map(|leg| leg.total()).fold(0, u64::saturating_add);
        Some(Finding { kind, tensor, node, bytes, count: self.problem.copies(node) })
    }

    /// Whether `tensor` is a weight or its gradient, or `node` looks rows up in one. A weight is meant to be stored
    /// in another way than it is used.
    fn serves_weight(&self, node: NodeId, tensor: NodeId) -> bool {
        let program = &self.problem.program;
        let table = match program.kind(node).operation() {
            Some(Operation::Gather(_)) => program.operands(node)[0],
            Some(Operation::Scatter(_)) => node,
            _ => tensor,
        };
        self.problem.relation(tensor).is_some() || self.problem.relation(table).is_some()
    }

    /// The annotations because of which `axes` cut the tensors of `node`, or do not.
    fn annotations_around(&self, node: NodeId, tensor: NodeId, axes: &Axes) -> Vec<NodeId> {
        let program = &self.problem.program;
        let operands = program.operands(node).iter().copied().take(MAX_OPERANDS);
        let mut annotations = Vec::new();
        for peer in [tensor].into_iter().chain(operands).chain(program.results(node)) {
            let causes = axes.iter().filter_map(|&axis| self.history.cause(peer, axis));
            let stated = if peer == tensor || peer == node { self.history.annotation(peer) } else { None };
            for annotation in causes.chain(stated) {
                if !annotations.contains(&annotation) {
                    annotations.push(annotation);
                }
            }
        }
        annotations
    }
}

/// The axes of either sharding that do not keep their place in the other.
fn moved_axes(from: &Sharding, to: &Sharding) -> Axes {
    let mut moved = Axes::new();
    for (have, want) in from.dims.iter().zip(&to.dims) {
        let kept = axis::common_prefix(have, want);
        moved.extend(axis::remainder(have, &kept));
        moved.extend(axis::remainder(want, &kept));
    }
    moved
}

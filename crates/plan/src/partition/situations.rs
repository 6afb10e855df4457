//! Finds the strategy of each op, once for each way in which its tensors are sharded.

use super::strategy::{self, Reshard, Situation, Strategy};
use super::{Partitioner, Sharded, StrategyKey};
use crate::mesh::MeshId;
use crate::program::{ManualId, NodeId};
use crate::sharding::{Sharding, ShardingId};
use smallvec::SmallVec;
use smalti_shardy::pure::axis::{self, Axes};
use std::rc::Rc;

impl Partitioner<'_> {
    pub(super) fn strategy(&mut self, id: NodeId) -> Rc<Strategy<ShardingId>> {
        let Sharded { problem, sharding_of, .. } = *self.sharded;
        let tensors = problem.program.operands(id).iter().copied().chain(problem.program.results(id));
        let key = StrategyKey {
            signature: problem.signatures[id],
            shardings: tensors.map(|tensor| sharding_of[tensor]).collect(),
        };
        if let Some(known) = self.strategies.get(&key) {
            return known.clone();
        }
        let strategy = Rc::new(match self.choose_strategy(id, &key.shardings) {
            Some(strategy) => self.intern_strategy(strategy),
            None => {
                let operand_count = problem.program.operands(id).len();
                Strategy {
                    operands: vec![SmallVec::new(); operand_count],
                    halos: Vec::new(),
                    results: key.shardings[operand_count..].to_vec(),
                    sums: Vec::new(),
                    gathers_partials: false,
                }
            }
        });
        self.strategies.insert(key, strategy.clone());
        strategy
    }

    /// `None` if no tensor of the op is sharded, so that each device computes it as it stands.
    fn choose_strategy(&self, id: NodeId, shardings: &[ShardingId]) -> Option<Strategy> {
        let problem = self.sharded.problem;
        let program = &problem.program;
        let example = self.sharded.example?;
        let shardings: Vec<&Sharding> = shardings.iter().map(|&sharding| &self.shardings[sharding]).collect();
        if shardings.iter().all(|sharding| sharding.is_whole() && sharding.unreduced.is_empty()) {
            return None;
        }

        // The op runs on the mesh of its last sharded tensor. An operand on another mesh is gathered.
        let mesh = self.free_axes(shardings.iter().rev().copied(), program.nodes[id].manual);
        let is_foreign = |sharding: &Sharding| sharding.axes().any(|own| mesh.iter().all(|it| it.index != own.index));
        let gathered: Vec<_> =
            shardings.iter().map(|it| is_foreign(it).then(|| Sharding::replicated(it.dims.len()))).collect();
        let tensors = program.operands(id).iter().copied().chain(program.results(id));
        Some(strategy::choose(&Situation {
            kind: program.kind(id),
            rule: problem.rules[id].map(|rule| program.rules.get(rule)),
            shapes: tensors.map(|tensor| program.shape(tensor)).collect(),
            shardings: shardings
                .iter()
                .zip(&gathered)
                .map(|(&own, gathered)| gathered.as_ref().unwrap_or(own))
                .collect(),
            operand_count: program.operands(id).len(),
            mesh: &mesh,
            example,
        }))
    }

    fn intern_strategy(&mut self, strategy: Strategy) -> Strategy<ShardingId> {
        let Strategy { operands, halos, results, sums, gathers_partials } = strategy;
        let mut intern =
            |Reshard { sharding, grouping }| Reshard { sharding: self.shardings.intern(sharding), grouping };
        let operands = operands.into_iter().map(|reshards| reshards.into_iter().map(&mut intern).collect()).collect();
        let results = results.into_iter().map(|sharding| self.shardings.intern(sharding)).collect();
        Strategy { operands, halos, results, sums, gathers_partials }
    }

    /// The axes that are not manual, on the mesh of the first of `shardings` that has one.
    pub(super) fn free_axes<'s>(&self, shardings: impl Iterator<Item = &'s Sharding>, manual: ManualId) -> Axes {
        let Sharded { meshes, manual_axes, .. } = *self.sharded;
        let mut axes = shardings.flat_map(|sharding| sharding.axes().chain(sharding.unreduced.iter().copied()));
        let mesh = axes.next().map_or(MeshId::default(), |axis| meshes.mesh_of(axis));
        axis::difference(&meshes.axes_of(mesh), &manual_axes[manual])
    }
}

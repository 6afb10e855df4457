//! Puts each op to its strategy, once for each way in which its tensors are sharded.

use super::strategy::{self, Situation, Stop, Strategy};
use super::{Partitioner, Sharded};
use crate::mesh::MeshId;
use crate::program::{ManualId, NodeId};
use crate::sharding::{Sharding, ShardingId};
use smallvec::SmallVec;
use smalti_shardy::pure::axis::{self, Axes};
use std::rc::Rc;

impl Partitioner<'_> {
    pub(super) fn strategy(&mut self, id: NodeId) -> Rc<Strategy<ShardingId>> {
        let Sharded { problem, sharding_of, .. } = *self.sharded;
        let program = &problem.program;
        let tensors = program.operands(id).iter().copied().chain(program.results(id));
        let key = (problem.signatures[id], tensors.clone().map(|tensor| sharding_of[tensor]).collect());
        if let Some(known) = self.strategies.get(&key) {
            return known.clone();
        }
        let operand_count = program.operands(id).len();
        let shardings: Vec<_> = key.1.iter().map(|&sharding| &self.shardings[sharding]).collect();
        let is_whole = shardings.iter().all(|sharding| sharding.is_whole() && sharding.unreduced.is_empty());
        let strategy = match self.sharded.example {
            Some(example) if !is_whole => {
                let mesh = self.free_axes(shardings.iter().rev().copied(), program.nodes[id].manual);
                let rule = problem.rules[id].map(|rule| program.rules.get(rule));
                let shapes = tensors.map(|tensor| program.shape(tensor)).collect();
                // An operand on another mesh is gathered.
                let is_foreign =
                    |sharding: &Sharding| sharding.axes().any(|own| mesh.iter().all(|it| it.index != own.index));
                let gathered: Vec<_> =
                    shardings.iter().map(|it| is_foreign(it).then(|| Sharding::replicated(it.dims.len()))).collect();
                let shardings =
                    shardings.iter().zip(&gathered).map(|(&own, gathered)| gathered.as_ref().unwrap_or(own)).collect();
                let situation =
                    Situation { kind: program.kind(id), rule, shapes, shardings, operand_count, mesh: &mesh, example };
                Some(strategy::choose(&situation))
            }
            _ => None,
        };
        let strategy = Rc::new(match strategy {
            Some(Strategy { operands, halos, results, sums, gathers_partials }) => {
                let mut intern =
                    |stop: Stop| Stop { sharding: self.shardings.intern(stop.sharding), grouping: stop.grouping };
                let operands = operands.into_iter().map(|stops| stops.into_iter().map(&mut intern).collect()).collect();
                let results = results.into_iter().map(|sharding| self.shardings.intern(sharding)).collect();
                Strategy { operands, halos, results, sums, gathers_partials }
            }
            None => Strategy {
                operands: vec![SmallVec::new(); operand_count],
                halos: Vec::new(),
                results: key.1[operand_count..].to_vec(),
                sums: Vec::new(),
                gathers_partials: false,
            },
        });
        self.strategies.insert(key, strategy.clone());
        strategy
    }

    /// The axes that are not manual, on the mesh of the first of `shardings` that has one.
    pub(super) fn free_axes<'s>(&self, shardings: impl Iterator<Item = &'s Sharding>, manual: ManualId) -> Axes {
        let Sharded { meshes, manual_axes, .. } = *self.sharded;
        let mut axes = shardings.flat_map(|sharding| sharding.axes().chain(sharding.unreduced.iter().copied()));
        let mesh = axes.next().map_or(MeshId::default(), |axis| meshes.mesh_of(axis));
        axis::difference(&meshes.axes_of(mesh), &manual_axes[manual])
    }
}

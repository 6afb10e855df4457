//! Adds the collectives that an op needs: for its operands, its halos and its partial results.

use super::route::{self, ReshardStep, Route};
use super::strategy::{Grouping, Strategy};
use super::{Action, CollectiveId, InstructionId, Need, Operands, Partitioner, Piece, ReshardKey};
use crate::collective::{Collective, CollectiveKind, Purpose};
use crate::ids;
use crate::program::{Kind, ManualId, NodeId};
use crate::sharding::ShardingId;
use smalti_shardy::pure::axis::{self, Axes};
use std::rc::Rc;

impl Partitioner<'_> {
    pub(super) fn reshard(&mut self, node: NodeId, to: ShardingId, need: Need) -> InstructionId {
        self.move_piece(self.piece(node), to, need).value
    }

    /// Adds the steps that take `start` to the sharding `to`, as far as they are not there already.
    pub(super) fn move_piece(&mut self, start: Piece, to: ShardingId, need: Need) -> Piece {
        if start.sharding == to {
            return start;
        }
        let program = &self.sharded.problem.program;
        let route = self.route(start.sharding, to, program.nodes[start.node].manual);
        // A reshape makes no instruction here, but XLA has one, and moves each of two equal ones by itself.
        let reshape = (*program.kind(start.node) == Kind::Reshape).then_some(start.node);
        let mut piece = start;
        for step in &route.steps {
            let key = ReshardKey {
                value: piece.value,
                reshape,
                from: piece.sharding,
                to: step.after,
                scope: need.scope,
                grouping: need.grouping,
            };
            let value = match self.reshards.get(&key) {
                Some(&known) => known,
                None => {
                    let bytes = self.bytes(piece.node, step.after);
                    let action = step.kind.map_or(Action::Slice, |kind| {
                        let moved = bytes.max(self.bytes(piece.node, piece.sharding));
                        let collective = self.collective(kind, step.axes.clone(), moved, start, to, need);
                        self.device.collectives[collective].is_detour = route.is_detour;
                        Action::Collective(collective)
                    });
                    let after = Piece { sharding: step.after, ..piece };
                    let value = self.add(action, smallvec::smallvec![piece.value], after, bytes, need).value;
                    if action == Action::Slice {
                        self.sliced_axes.insert(value, step.axes.clone());
                    }
                    *self.reshards.entry(key).or_insert(value)
                }
            };
            piece = Piece { value, sharding: step.after, ..piece };
        }
        Piece { sharding: to, ..piece }
    }

    fn route(&mut self, from: ShardingId, to: ShardingId, manual: ManualId) -> Rc<Route<ShardingId>> {
        if let Some(known) = self.routes.get(&(from, to, manual)) {
            return known.clone();
        }
        let ends = [&self.shardings[to], &self.shardings[from]];
        // The value that leaves a `shard_map` has its manual axes again.
        let used: Axes = ends.iter().flat_map(|sharding| sharding.axes()).collect();
        let is_outside = axis::any_overlap(&used, &self.sharded.manual_axes[manual]);
        let mesh = self.free_axes(ends.into_iter(), if is_outside { ManualId::default() } else { manual });
        let Route { steps, is_detour } = route::route(ends[1], ends[0], &mesh);
        let steps = steps.into_iter().map(|ReshardStep { kind, axes, after }| ReshardStep {
            kind,
            axes,
            after: self.shardings.intern(after),
        });
        let route = Rc::new(Route { steps: steps.collect(), is_detour });
        self.routes.insert((from, to, manual), route.clone());
        route
    }

    /// Adds the collectives that make a whole value of the partial result `piece`.
    pub(super) fn sum(&mut self, mut piece: Piece, strategy: &Strategy<ShardingId>, need: Need) -> Piece {
        for axes in &strategy.sums {
            let own = self.device.instructions[piece.value].bytes;
            let (kind, bytes) = if strategy.gathers_partials {
                (CollectiveKind::AllGather, own.saturating_mul(axis::piece_count(axes) as u64))
            } else {
                (CollectiveKind::AllReduce, own)
            };
            let collective =
                self.collective(kind, axis::canonical_set(axes.iter().copied()), bytes, piece, piece.sharding, need);
            piece = self.add(Action::Collective(collective), smallvec::smallvec![piece.value], piece, own, need);
        }
        piece
    }

    pub(super) fn exchange_halos(
        &mut self,
        id: NodeId,
        input: InstructionId,
        strategy: &Strategy<ShardingId>,
    ) -> InstructionId {
        let program = &self.sharded.problem.program;
        let need = Need { node: id, scope: program.nodes[id].scope, purpose: Purpose::Halo, grouping: Grouping::Whole };
        let piece = self.piece(program.operands(id)[0]);
        let mut parts: Operands = smallvec::smallvec![input];
        let mut bytes = self.device.instructions[input].bytes;
        for halo in &strategy.halos {
            let axes = axis::canonical_set(halo.axes.iter().copied());
            let collective = self.collective(CollectiveKind::Permute, axes, halo.bytes, piece, piece.sharding, need);
            let edge = self.add(Action::Slice, smallvec::smallvec![input], piece, halo.bytes, need).value;
            parts.push(
                self.add(Action::Collective(collective), smallvec::smallvec![edge], piece, halo.bytes, need).value,
            );
            bytes = bytes.saturating_add(halo.bytes);
        }
        self.add(Action::Join, parts, piece, bytes, need).value
    }

    pub(super) fn collective(
        &mut self,
        kind: CollectiveKind,
        axes: Axes,
        bytes: u64,
        piece: Piece,
        to: ShardingId,
        need: Need,
    ) -> CollectiveId {
        let collective = Collective {
            kind,
            axes,
            bytes,
            runs: self.sharded.problem.runs(need.node, need.scope),
            node: need.node,
            tensor: piece.node,
            purpose: need.purpose,
            from: piece.sharding,
            to,
            is_detour: false,
            is_upper_bound: false,
        };
        ids::push(&mut self.device.collectives, collective)
    }
}

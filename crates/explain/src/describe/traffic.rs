//! The collectives of a plan, with the weights, scopes and lines that they serve.

use std::cmp::Reverse;

use hashbrown::HashMap;
use smalti_plan::{self as plan, Frame, NodeId, Purpose, Relation, axis_id};

use super::Solved;
use crate::bytes::sum;
use crate::names::{distinct, group, without_layers};
use crate::report::by_cost;
use crate::{AxisTraffic, Collective, Mesh, Phase};

/// How many calls up to look for the lines that share a function. Further up, they say little about the op.
const MAX_CALLS: usize = 4;

impl<'a> Solved<'a> {
    /// One for each of the plan's.
    pub(super) fn collectives(&self) -> Vec<Collective> {
        let nodes = distinct(self.plan.collectives().map(|collective| collective.node));
        let callers = self.callers(&nodes);
        let scope = |&node: &NodeId| Some((self.problem.source(node).scope()?, self.problem.copies(node) > 1));
        let scopes = without_layers(nodes.iter().filter_map(scope));

        let describe = |planned: &plan::Collective| Collective {
            caller: callers.get(&planned.node).map(ToString::to_string),
            scope: self.problem.source(planned.node).scope().map(|scope| scopes[scope].clone()),
            ..self.collective(planned)
        };
        self.plan.collectives().map(describe).collect()
    }

    fn collective(&self, planned: &plan::Collective) -> Collective {
        let source = self.problem.source(planned.node);
        let axes = distinct(planned.axes.iter().map(|&axis| axis_id(axis)));
        let weight =
            self.problem.relation(planned.tensor).map(|(Relation::Weight(port) | Relation::Gradient(port))| port);
        let phase = self.phase(planned.node);
        Collective {
            kind: planned.kind.name().to_owned(),
            axes: axes.into_iter().map(|axis| self.problem.meshes().axes[axis].name.clone()).collect(),
            bytes: planned.bytes,
            count: planned.runs.count,
            count_is_exact: planned.runs.is_exact,
            is_upper_bound: planned.is_upper_bound,
            location: self.line(planned.node),
            caller: None,
            scope: None,
            weight: weight.map(|port| self.patterns[&self.problem.port(port).name[..]].clone()),
            manual: planned.purpose == Purpose::Manual,
            op: source.primitive().map(str::to_owned),
            phase,
            backward: phase != Phase::Forward,
            shape: self.shape_text(planned.tensor),
        }
    }

    /// For each of `nodes`, the innermost frame in which the nodes of its line differ, or else that line.
    fn callers(&self, nodes: &[NodeId]) -> HashMap<NodeId, &'a Frame> {
        let stack = |&node: &NodeId| {
            let frames: Vec<&Frame> = self.problem.source(node).own_frames().take(MAX_CALLS + 1).collect();
            Some((*frames.first()?, (node, frames)))
        };
        let mut callers = HashMap::new();
        for same_line in group(nodes.iter().filter_map(stack)) {
            let differ =
                |&depth: &usize| distinct(same_line.iter().filter_map(|(_, frames)| frames.get(depth))).len() > 1;
            let depth = (1..=MAX_CALLS).find(differ).unwrap_or(0);
            callers.extend(same_line.iter().map(|(node, frames)| (*node, *frames.get(depth).unwrap_or(&frames[0]))));
        }
        callers
    }
}

/// One for all that are alike. Those of a line are together, and costly lines come first.
pub fn merged(collectives: &[Collective]) -> Vec<Collective> {
    let merge =
        |alike: Vec<&Collective>| Collective { count: sum(alike.iter().map(|it| it.count)), ..alike[0].clone() };
    let mut merged: Vec<Collective> =
        group(collectives.iter().map(|it| (it.likeness(), it))).into_iter().map(merge).collect();
    merged.sort_by_key(|it| Reverse(it.total()));
    by_cost(merged.iter().map(|it| (&it.location, it))).into_iter().flatten().cloned().collect()
}

/// The axes of the first mesh along which nothing moves come last.
pub fn by_axis(collectives: &[Collective], meshes: &[Mesh]) -> Vec<AxisTraffic> {
    let mut rows = AxisTraffic::of(collectives);
    let is_busy = |name: &String| rows.iter().any(|row| row.axes.contains(name));
    let axes = meshes.iter().take(1).flat_map(|mesh| &mesh.axes);
    let quiet: Vec<_> =
        axes.filter(|axis| axis.size > 1 && !is_busy(&axis.name)).map(|axis| AxisTraffic::none(&axis.name)).collect();
    rows.extend(quiet);
    rows
}

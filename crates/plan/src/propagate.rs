//! Spreads the stated shardings to all tensors, with Shardy's steps and in Shardy's order.
//!
//! A step looks at the tensors of one op. Steps are taken in rounds, of which each lets more kinds of op take part,
//! and each round goes from top to bottom. An op that a change concerns comes first.

use smallvec::SmallVec;
use smalti_ir::{Result, interrupt};
use smalti_shardy::pure::axis::{self, Axes};
use smalti_shardy::pure::{
    Direction, Directions, Policy, Round, ShardingTable, StepId, Steps, TensorSharding, TensorShardingId,
};

use crate::ids::Id;
use crate::mesh::SizedMeshes;
use crate::plan::Choice;
use crate::problem::Problem;
use crate::problem::ties::TieId;
use crate::program::NodeId;

/// The sharding of each holder, and how it got that.
pub struct Propagation {
    pub shardings: ShardingTable,
    pub current: Vec<Option<TensorShardingId>>,
    /// The annotated tensors, each with its sharding and the node that states it.
    pub initial: Vec<(NodeId, TensorShardingId, NodeId)>,
    pub steps: Steps,
    /// Every step that changed something.
    pub events: Vec<(TieId, StepId)>,
}

pub fn propagate(
    problem: &Problem,
    meshes: &SizedMeshes<'_>,
    choice: &Choice,
    manual_axes: &[Axes],
) -> Result<Propagation> {
    let program = &problem.program;
    let mut shardings = ShardingTable::default();
    let specs = program.specs.values().iter().map(|spec| Ok(shardings.intern(meshes.sharding(spec)?)));
    let specs = specs.collect::<Result<Vec<TensorShardingId>>>()?;
    let mut initial: Vec<_> =
        problem.ties.initial.iter().map(|&(tensor, spec, stater)| (tensor, specs[spec], stater)).collect();
    for (port, spec) in choice.shardings() {
        let node = problem.port(*port).node;
        initial.push((problem.ties.holders[node], shardings.intern(meshes.sharding(spec)?), node));
    }
    for (nodes, spec) in &choice.pins {
        let sharding = shardings.intern(meshes.sharding(spec)?);
        initial.extend(nodes.iter().map(|&node| (problem.ties.holders[node], sharding, node)));
    }
    let mut current = vec![None; program.nodes.len()];
    for &(tensor, sharding, _) in &initial {
        current[tensor] = Some(sharding);
    }
    let has_free_axes = |manual: &Axes| {
        manual.first().is_none_or(|&axis| !axis::difference(&meshes.axes_of(meshes.mesh_of(axis)), manual).is_empty())
    };
    let has_free_axes: Vec<bool> = manual_axes.iter().map(has_free_axes).collect();
    let ties = &problem.ties.all;
    let mut engine = Engine {
        problem,
        manual_axes,
        found: Propagation { shardings, current, initial, steps: Steps::default(), events: Vec::new() },
        takes_part: ties.iter().map(|tie| has_free_axes[program.nodes[tie.node].manual]).collect(),
        settled_under: vec![None; ties.len()],
        urgent: Vec::new(),
        is_urgent: vec![false; ties.len()],
        cursor: 0,
    };
    engine.run_by_priority()?;
    Ok(engine.found)
}

struct Engine<'a> {
    problem: &'a Problem,
    manual_axes: &'a [Axes],
    found: Propagation,
    /// There is nothing to propagate in a `shard_map` over all axes.
    takes_part: Vec<bool>,
    /// The directions under which a tie last changed nothing, if none of its tensors has changed since.
    settled_under: Vec<Option<Directions>>,
    urgent: Vec<TieId>,
    is_urgent: Vec<bool>,
    /// The ties from here on have not had their turn in this round, so they are waiting anyway.
    cursor: usize,
}

impl Engine<'_> {
    /// A dimension marked `p1` stays out until everything of priority 0 has spread.
    fn run_by_priority(&mut self) -> Result<()> {
        let has_priority =
            |sharding: TensorShardingId| self.found.shardings[sharding].dims.iter().any(|dim| dim.priority.is_some());
        let waiting: Vec<_> =
            self.found.initial.iter().copied().filter(|&(_, sharding, _)| has_priority(sharding)).collect();
        let mut priorities = std::collections::BTreeSet::new();
        for &(tensor, sharding, _) in &waiting {
            priorities
                .extend(self.found.shardings[sharding].dims.iter().filter_map(|dim| dim.priority).filter(|&it| it > 0));
            let held = self.found.shardings[sharding].without_later_priorities();
            self.found.current[tensor] = Some(self.found.shardings.intern(held));
        }
        self.run()?;
        for priority in priorities {
            for &(tensor, original, _) in &waiting {
                let Propagation { shardings, current, .. } = &mut self.found;
                let with_priority_restored =
                    current[tensor].map(|now| shardings[now].with_priority_restored(&shardings[original], priority));
                current[tensor] = with_priority_restored.map(|sharding| shardings.intern(sharding));
            }
            self.settled_under.fill(None);
            self.run()?;
        }
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        let returns = self.problem.ties.returns.clone();
        for round in Round::ALL {
            interrupt::check()?;
            self.cursor = 0;
            for id in returns.clone() {
                self.visit(TieId::new(id), round);
            }
            while self.cursor < returns.start {
                self.cursor += 1;
                self.visit(TieId::new(self.cursor - 1), round);
                while let Some(id) = self.urgent.pop() {
                    self.is_urgent[id] = false;
                    self.visit(id, round);
                }
            }
            self.cursor = 0;
            for id in returns.clone() {
                self.visit(TieId::new(id), round);
            }
        }
        Ok(())
    }

    fn visit(&mut self, id: TieId, round: Round) {
        let ties = &self.problem.ties;
        let tie = &ties.all[id];
        let directions = tie.class.directions(round, || tie.shares_an_operand);
        let is_return = id.index() >= ties.returns.start;
        let is_settled = self.settled_under[id] == Some(directions) && !is_return;
        if directions.pass_through == Direction::None || !self.takes_part[id] || is_settled {
            return;
        }
        self.settled_under[id] = Some(directions);
        let slots = ties.slots(tie);
        let Propagation { shardings, current, steps, events, .. } = &mut self.found;
        let mut seen: SmallVec<[Option<TensorShardingId>; 6]> = slots.iter().map(|&tensor| current[tensor]).collect();
        if (tie.is_identity || seen[0].is_none()) && tie.outer.is_none() && seen.iter().all(|&other| other == seen[0]) {
            return;
        }
        let manual = &self.manual_axes[self.problem.program.nodes[tie.node].manual];
        let outside = tie.outer.and_then(|position| Some((position, seen[position]?)));
        if let Some((position, whole)) = outside {
            seen[position] = Some(shardings.intern(shardings[whole].without_manual_axes(manual)));
        }
        let policy = Policy { directions, aggressive: true, elementwise: tie.is_elementwise, whole_axes_only: false };
        let common_mesh = |shardings: &[Option<&TensorSharding>]| {
            // A tensor that no axis cuts lies on any mesh.
            let mut meshes = shardings.iter().flatten().filter(|it| !it.is_unsharded()).map(|it| it.mesh);
            let first = meshes.next()?;
            meshes.all(|mesh| mesh == first).then_some(first)
        };
        let Some(step) = steps.find(&self.problem.program.rules, shardings, tie.rule, policy, &seen, common_mesh)
        else {
            return;
        };
        events.push((id, step));
        self.settled_under[id] = None;
        for &(position, mut sharding) in &steps[step].updates {
            if let Some((_, whole)) = outside.filter(|&(outer, _)| outer == position) {
                sharding = shardings.intern(shardings[sharding].with_manual_axes_of(&shardings[whole], manual));
            }
            current[slots[position]] = Some(sharding);
            for &other in &ties.concerned[slots[position]] {
                self.settled_under[other] = None;
                if other != id && other.index() < self.cursor && !std::mem::replace(&mut self.is_urgent[other], true) {
                    self.urgent.push(other);
                }
            }
        }
    }
}

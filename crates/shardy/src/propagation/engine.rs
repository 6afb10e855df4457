//! Takes steps all over the program until nothing changes. The shardings are in a table beside the IR.
//!
//! Each round sweeps over all ops, but most have nothing new to say by then. A step depends only on the policy and on
//! the shardings of the op's tensors, so an op is skipped if it last changed nothing under the same policy, and none of
//! its tensors has changed since. A clock that counts the changes tells that.

use smalti_ir::{Ir, Op, Result, Value, effects, interrupt};

use super::Options;
use super::debug::Recorder;
use super::factors::{Direction, Policy};
use super::graph::{Graph, Node, NodeId, Tensor, TensorId};
use super::groups::Groups;
use super::history::{Cause, History};
use super::op_priorities::{self, OpClass, Round};
use super::steps::{StepId, Steps};
use super::table::{ShardingTable, TensorShardingId};
use super::worklist::Worklist;
use crate::dataflow::body_arguments;
use crate::model::{MeshRef, TensorSharding};
use crate::rules::{RuleId, Rules};
use crate::shardings::{ShardingList, rank};

/// What propagation has found so far.
#[derive(Default)]
pub(super) struct Solution {
    pub shardings: ShardingTable,
    pub steps: Steps,
    /// For each tensor, the sharding that the IR has.
    pub initial: Vec<Option<TensorShardingId>>,
    /// For each tensor, the sharding that it has now.
    pub current: Vec<Option<TensorShardingId>>,
}

/// A number of changes. A tensor that has never had a sharding has the time 0.
type Time = u64;

/// A visit to an op that changed nothing.
#[derive(Clone, Copy)]
struct IdleVisit {
    policy: Policy,
    time: Time,
}

pub(super) struct Engine<'a> {
    ir: &'a mut Ir,
    options: &'a Options,
    graph: &'a Graph,
    groups: &'a Groups,
    rules: &'a Rules,
    pub solution: Solution,
    pub history: Option<&'a mut History>,
    pub recorder: Option<&'a mut Recorder>,
    worklist: Worklist,
    is_first_sweep: bool,
    now: Time,
    /// For each tensor.
    changed_at: Vec<Time>,
    /// For each node.
    last_idle: Vec<Option<IdleVisit>>,
    /// The shardings of the tensors of the op that is being visited.
    visited: Vec<Option<TensorShardingId>>,
}

impl<'a> Engine<'a> {
    pub fn new(
        ir: &'a mut Ir,
        options: &'a Options,
        graph: &'a Graph,
        groups: &'a Groups,
        rules: &'a Rules,
    ) -> Result<Self> {
        let mut solution = Solution::default();
        solution.initial.resize(graph.tensors.len(), None);
        for (initial, tensor) in solution.initial.iter_mut().zip(&graph.tensors) {
            if let Some(attr) = tensor.sharding(ir)
                && let Some(op) = tensor.owning_op(ir)
            {
                *initial = Some(solution.shardings.decode(ir, op, attr)?);
            }
        }
        solution.current = solution.initial.clone();
        Ok(Self {
            ir,
            options,
            graph,
            groups,
            rules,
            history: None,
            recorder: None,
            worklist: Worklist::new(graph.op_count),
            is_first_sweep: true,
            now: 1,
            changed_at: solution.current.iter().map(|sharding| Time::from(sharding.is_some())).collect(),
            last_idle: vec![None; graph.nodes.len()],
            visited: Vec::new(),
            solution,
        })
    }

    /// Propagates to a fixed point, once for each round and strategy.
    pub fn run(&mut self) -> Result<()> {
        let rounds: &[Round] = if self.options.op_priorities { &Round::ALL } else { &[Round::Everything] };
        for &round in rounds {
            for &aggressive in self.options.strategy.sweeps() {
                // The annotations of the program's results come in before the sweep, and its outcome goes out after.
                self.visit_returns(round, aggressive)?;
                self.sweep(round, aggressive)?;
                self.visit_returns(round, aggressive)?;
            }
        }
        Ok(())
    }

    /// Every change to a sharding goes through here, so that the clock sees it.
    pub fn set(&mut self, tensor: TensorId, sharding: TensorShardingId) {
        self.now += 1;
        self.changed_at[tensor as usize] = self.now;
        self.solution.current[tensor as usize] = Some(sharding);
    }

    fn visit_returns(&mut self, round: Round, aggressive: bool) -> Result<()> {
        for id in self.graph.returns() {
            self.visit(id, round, aggressive)?;
        }
        Ok(())
    }

    fn sweep(&mut self, round: Round, aggressive: bool) -> Result<()> {
        self.worklist.start_sweep();
        while let Some(id) = self.worklist.pop() {
            // Shardy runs on MLIR's greedy driver, which erases dead ops as it meets them. Until then they count as
            // users of their operands.
            let op = self.graph.node(id).op;
            if self.is_first_sweep && effects::is_trivially_dead(self.ir, op) {
                self.erase(op)?;
            } else {
                self.visit(id, round, aggressive)?;
            }
        }
        self.is_first_sweep = false;
        Ok(())
    }

    /// Takes the step at a node, unless that is known to change nothing.
    #[inline(always)]
    fn visit(&mut self, id: NodeId, round: Round, aggressive: bool) -> Result<()> {
        let node = self.graph.node(id);
        let Some(rule) = node.rule else { return Ok(()) };

        let mut last_change = 0;
        for &tensor in self.graph.tensors_of(node) {
            last_change = last_change.max(self.changed_at[tensor as usize]);
        }
        if last_change == 0 {
            return Ok(());
        }
        let directions = node.class.directions(round, || op_priorities::shares_an_operand(self.ir, node.op));
        if directions.pass_through == Direction::None {
            return Ok(());
        }
        let whole_axes_only = self.options.conservative && node.class.has_own_rule();
        let policy = Policy { directions, aggressive, elementwise: node.is_elementwise, whole_axes_only };
        if self.last_idle[id as usize].is_some_and(|idle| idle.time >= last_change && idle.policy == policy) {
            debug_assert!(self.find_step(node, rule, policy).is_none(), "a skipped visit would change nothing");
            return Ok(());
        }

        self.step_at(id, rule, policy)
    }

    /// The rarer half of a visit, which stays out of line so that the sweep is a tight loop.
    #[inline(never)]
    fn step_at(&mut self, id: NodeId, rule: RuleId, policy: Policy) -> Result<()> {
        interrupt::check()?;
        let node = self.graph.node(id);
        match self.find_step(node, rule, policy) {
            Some(step) => self.take_step(node, step),
            None => self.last_idle[id as usize] = Some(IdleVisit { policy, time: self.now }),
        }
        Ok(())
    }

    fn find_step(&mut self, node: &Node, rule: RuleId, policy: Policy) -> Option<StepId> {
        let Solution { shardings, steps, current, .. } = &mut self.solution;
        self.visited.clear();
        self.visited.extend(self.graph.tensors_of(node).iter().map(|&tensor| current[tensor as usize]));
        // At the border of a manual computation, the step takes place on the side of the sources.
        if let Some(crossing) = self.graph.crossing(node)
            && let Some(Some(target)) = self.visited.last_mut()
        {
            *target = shardings.intern(crossing.to_sources(&shardings[*target]));
        }
        let common_mesh = |shardings: &[Option<&TensorSharding>]| {
            let mesh = MeshRef::common(self.ir, shardings.iter().flatten().map(|sharding| sharding.mesh))?;
            (!mesh.attr.axes(self.ir).is_empty()).then_some(mesh)
        };
        steps.find(self.rules, shardings, rule, policy, &self.visited, common_mesh)
    }

    fn take_step(&mut self, node: &Node, step: StepId) {
        let crossing = self.graph.crossing(node);
        let tensors = self.graph.tensors_of(node);
        if let Some(history) = &mut self.history {
            history.add_event(self.ir, node, step);
        }
        for index in 0..self.solution.steps[step].updates.len() {
            let (position, sharding) = self.solution.steps[step].updates[index];
            let tensor = tensors[position];
            // As in jaxlib, only the target gets its manual axes back, and not the rest of its group.
            let mut own_sharding = sharding;
            if let Some(crossing) = crossing
                && position + 1 == tensors.len()
            {
                let shardings = &mut self.solution.shardings;
                own_sharding = shardings.intern(crossing.to_target(&shardings[sharding]));
            }
            self.update(node, tensor, own_sharding, Cause::Step { position });
            for member in self.groups.other_members(self.graph, tensor) {
                self.update(node, member, sharding, Cause::Group { member: tensor });
            }
        }
        if let Some(recorder) = &mut self.recorder {
            let step = &self.solution.steps[step];
            recorder.record(self.ir, node.op, &self.graph.values_of(node), step.mesh, &step.transfers);
        }
    }

    /// Gives `tensor` the sharding that a step at `node` has found, and queues the other ops that this concerns.
    fn update(&mut self, node: &Node, tensor: TensorId, sharding: TensorShardingId, cause: Cause) {
        let is_first_sharding = self.solution.current[tensor as usize].is_none();
        self.set(tensor, sharding);
        if let Some(history) = &mut self.history {
            history.add_change(tensor, sharding, cause);
        }
        let Tensor::Value(value) = self.graph.tensors[tensor as usize] else { return };
        if is_first_sharding {
            self.open_siblings(value, sharding);
        }
        // Returns are visited between sweeps, and the next sweep comes to every op anyway.
        if node.class == OpClass::Return {
            return;
        }
        self.graph.for_each_affected_op(self.ir, value, |op| {
            if op != node.op
                && let Some(affected) = self.graph.node_of(op)
            {
                self.worklist.push(self.graph, affected);
            }
        });
    }

    /// The results of an op have their shardings in one attribute. So when one gets its first, the others get open ones
    /// on the same mesh, which decides from then on where they can take axes from.
    fn open_siblings(&mut self, value: Value, example: TensorShardingId) {
        let Some((list, _)) = ShardingList::containing(self.ir, value) else { return };
        let siblings = match list {
            ShardingList::Results(op) => op.results(self.ir),
            _ => body_arguments(self.ir, list.op()),
        };
        if siblings.len() < 2 || !list.is_all_or_none(self.ir) {
            return;
        }
        let mesh = self.solution.shardings[example].mesh;
        let mut opened = Vec::new();
        for &sibling in siblings {
            let Some(tensor) = self.graph.tensor(sibling) else { continue };
            let holds_own_sharding = self.graph.tensors[tensor as usize] == Tensor::Value(sibling);
            if holds_own_sharding && self.solution.current[tensor as usize].is_none() {
                let open = TensorSharding::fully_open(mesh, rank(self.ir, sibling.ty(self.ir)));
                opened.push((tensor, self.solution.shardings.intern(open)));
            }
        }
        for (tensor, open) in opened {
            self.set(tensor, open);
        }
    }

    /// Erases an op from the inside out. As in MLIR, the producer of whatever is left with at most one user is queued.
    fn erase(&mut self, dead: Op) -> Result<()> {
        let ops: Vec<Op> = dead.walk(self.ir).collect();
        for op in ops.into_iter().rev() {
            for operand in op.operands(self.ir) {
                let mut other_users = operand.users(self.ir).filter(|&user| user != op);
                let has_at_most_one = other_users.next().is_none_or(|first| other_users.all(|user| user == first));
                if has_at_most_one
                    && let Some(producer) = operand.defining_op(self.ir)
                    && let Some(node) = self.graph.node_of(producer)
                {
                    self.worklist.push(self.graph, node);
                }
            }
            if let Some(node) = self.graph.node_of(op) {
                self.worklist.erase(node);
            }
            // Any other nested op goes with the op around it.
            if op == dead || (op.is_unused(self.ir) && op.regions(self.ir).is_empty()) {
                self.ir.erase(op)?;
            }
        }
        Ok(())
    }
}

//! Runs steps over the whole program until nothing changes, keeping the layouts in a table beside the IR.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Dict, Ir, Op, Result, Value, effects};

use super::debug::Recorder;
use super::graph::{Graph, Node, NodeId, Tensor, TensorId};
use super::groups::Groups;
use super::provenance::{Cause, History};
use super::schedule::{self, Class, Round};
use super::spread::{Flow, Policy};
use super::steps::{LayoutId, Layouts, StepId, Steps};
use super::worklist::Worklist;
use super::{KeptRules, Options};
use crate::dataflow::body_arguments;
use crate::dialect::OpKind;
use crate::model::{Layout, MeshRef};
use crate::rules::{self, Rules};
use crate::shardings::{Batch, List, rank};

pub(super) struct Engine<'a> {
    ir: &'a mut Ir,
    options: &'a Options,
    graph: &'a Graph,
    groups: &'a Groups,
    rules: Rules,
    pub layouts: Layouts,
    pub steps: Steps,
    /// The layout of each tensor: as the IR has it, and as it is now.
    stored: Vec<Option<LayoutId>>,
    pub current: Vec<Option<LayoutId>>,
    worklist: Worklist,
    /// The first sweep also erases ops that nothing needs.
    has_swept: bool,
    pub history: History,
    pub recorder: Option<Recorder>,
}

impl<'a> Engine<'a> {
    pub fn new(
        ir: &'a mut Ir,
        options: &'a Options,
        graph: &'a Graph,
        groups: &'a Groups,
        rules: Rules,
    ) -> Result<Self> {
        let mut layouts = Layouts::default();
        let mut stored = Vec::with_capacity(graph.tensors.len());
        for tensor in &graph.tensors {
            let sharding = tensor.list(ir).and_then(|(list, index)| Some((list.op(), list.get(ir, index)?)));
            stored.push(sharding.map(|(op, sharding)| layouts.decode(ir, op, sharding)).transpose()?);
        }
        Ok(Self {
            history: History::new(ir, graph),
            ir,
            options,
            graph,
            groups,
            rules,
            layouts,
            steps: Steps::default(),
            current: stored.clone(),
            stored,
            worklist: Worklist::new(graph.nodes.len()),
            has_swept: false,
            recorder: None,
        })
    }

    /// Propagates to a fixed point, once for each round and strategy.
    pub fn run(&mut self) -> Result<()> {
        let rounds: &[Round] = if self.options.op_priorities { &Round::ALL } else { &[Round::Everything] };
        for &round in rounds {
            for &aggressive in self.options.strategy.aggressiveness() {
                self.visit_returns(round, aggressive);
                self.sweep(round, aggressive)?;
                self.visit_returns(round, aggressive);
            }
        }
        Ok(())
    }

    fn visit_returns(&mut self, round: Round, aggressive: bool) {
        for node in &self.graph.returns {
            self.visit(node, round, aggressive);
        }
    }

    fn sweep(&mut self, round: Round, aggressive: bool) -> Result<()> {
        self.worklist.start_sweep();
        while let Some(id) = self.worklist.pop() {
            smalti_ir::interrupt::check()?;
            let node = &self.graph.nodes[id as usize];
            if !self.has_swept && effects::is_trivially_dead(self.ir, node.op) {
                self.erase(node.op)?;
            } else {
                self.visit(node, round, aggressive);
            }
        }
        self.has_swept = true;
        Ok(())
    }

    fn visit(&mut self, node: &Node, round: Round, aggressive: bool) {
        let Some(rule) = node.rule else { return };
        let slots = self.graph.slots_of(node);
        let mut seen: SmallVec<[_; 6]> = slots.iter().map(|&tensor| self.current[tensor as usize]).collect();
        if seen.iter().all(Option::is_none) {
            return;
        }
        let (free, costly) = node.class.flows(round, || schedule::shares_an_operand(self.ir, node.op));
        if free == Flow::None {
            return;
        }
        let crossing = (node.class == Class::Edge).then(|| self.graph.crossings.get(&node.op)).flatten();
        if let (Some(crossing), Some(Some(target))) = (crossing, seen.last_mut()) {
            *target = self.layouts.intern(crossing.to_sources(&self.layouts[*target]));
        }
        let whole_axes_only = self.options.conservative && node.class.has_own_rule();
        let policy = Policy { free, costly, aggressive, elementwise: node.elementwise, whole_axes_only };
        let common_mesh = |layouts: &[Option<&Layout>]| {
            let mesh = MeshRef::common(self.ir, layouts.iter().flatten().map(|layout| layout.mesh))?;
            (!mesh.attr.axes(self.ir).is_empty()).then_some(mesh)
        };
        let Some(step) = self.steps.find(&self.rules, &mut self.layouts, rule, policy, &seen, common_mesh) else {
            return;
        };

        let event = self.history.add_event(self.ir, node, step);
        for index in 0..self.steps.all[step as usize].updates.len() {
            let (position, layout) = self.steps.all[step as usize].updates[index];
            // As in jaxlib, only the target gets its manual axes back, and not the rest of its group.
            let own = match crossing.filter(|_| position + 1 == slots.len()) {
                Some(crossing) => self.layouts.intern(crossing.to_target(&self.layouts[layout])),
                None => layout,
            };
            let tensor = slots[position];
            self.change(node, tensor, own, Cause::Step { event, position: position as u32 });
            for member in self.groups.others(self.graph, tensor) {
                self.change(node, member, layout, Cause::Group { member: tensor });
            }
        }
        self.record(node, step);
    }

    fn change(&mut self, by: &Node, tensor: TensorId, layout: LayoutId, cause: Cause) {
        let old = self.current[tensor as usize].replace(layout);
        self.history.add_change(tensor, layout, cause);
        let Tensor::Value(value) = self.graph.tensors[tensor as usize] else { return };
        if old.is_none() {
            self.open_siblings(value, layout);
        }
        if by.class != Class::Return {
            let (graph, worklist) = (self.graph, &mut self.worklist);
            graph.for_each_concerned(self.ir, value, |op| {
                graph.node_of(op).filter(|_| op != by.op).into_iter().for_each(|node| worklist.push(graph, node));
            });
        }
    }

    /// The results of an op get their shardings together, which puts the others on the same mesh.
    fn open_siblings(&mut self, value: Value, like: LayoutId) {
        let ir = &*self.ir;
        let (list, siblings) = match List::holding(ir, value) {
            Some((list @ List::Results(op), _)) => (list, op.results(ir)),
            Some((list, _)) => (list, body_arguments(ir, list.op())),
            None => return,
        };
        for &sibling in if siblings.len() > 1 && list.is_all_or_none(ir) { siblings } else { &[] } {
            let Some(tensor) = self.graph.tensor(sibling) else { continue };
            if self.current[tensor as usize].is_none() && self.graph.tensors[tensor as usize] == Tensor::Value(sibling)
            {
                let open = Layout::unsharded(self.layouts[like].mesh, rank(ir, sibling.ty(ir)), false);
                self.current[tensor as usize] = Some(self.layouts.intern(open));
            }
        }
    }

    fn record(&mut self, node: &Node, step: StepId) {
        let Some(recorder) = &mut self.recorder else { return };
        let values = self.graph.slots_of(node).iter().scan(None, |last, &tensor| {
            // A function's result goes by the value that is returned for it.
            if let Tensor::Value(value) = self.graph.tensors[tensor as usize] {
                *last = Some(value);
            }
            *last
        });
        let step = &self.steps.all[step as usize];
        recorder.record(self.ir, node.op, &values.collect::<Vec<_>>(), step.mesh, &step.transfers);
    }

    /// Erases an op from the inside out. Whatever is left with at most one user gets another visit.
    fn erase(&mut self, dead: Op) -> Result<()> {
        for op in dead.walk(self.ir).collect::<Vec<_>>().into_iter().rev() {
            for operand in op.operands(self.ir) {
                let mut others = operand.users(self.ir).filter(|&user| user != op);
                let lonely = others.next().is_none_or(|first| others.all(|user| user == first));
                let producer: Option<NodeId> =
                    operand.defining_op(self.ir).and_then(|producer| self.graph.node_of(producer));
                producer.filter(|_| lonely).into_iter().for_each(|node| self.worklist.push(self.graph, node));
            }
            self.graph.node_of(op).into_iter().for_each(|node| self.worklist.erase(node));
            if op == dead || (op.is_unused(self.ir) && op.regions(self.ir).is_empty()) {
                self.ir.erase(op)?;
            }
        }
        Ok(())
    }

    /// Writes the layouts that have changed into the IR.
    pub fn store(&mut self) -> Result<()> {
        let mut batch = Batch::default();
        let mut known_dicts: HashMap<(Dict, LayoutId), Dict> = HashMap::new();
        for (tensor, (&current, &stored)) in self.graph.tensors.iter().zip(self.current.iter().zip(&self.stored)) {
            let Some(layout) = current.filter(|_| current != stored) else { continue };
            let alive = !matches!(*tensor, Tensor::Value(value) if !self.ir.contains(value));
            let Some((list, index)) = alive.then(|| tensor.list(self.ir)).flatten() else { continue };
            let op = list.op();
            if list == List::Results(op) && op.results(self.ir).len() == 1 && OpKind::of(self.ir, op).is_none() {
                let key = (op.discardable_attrs(self.ir), layout);
                if let Some(&dict) = known_dicts.get(&key) {
                    self.ir.set_discardable_attrs(op, dict);
                } else {
                    let sharding = self.layouts.encode(self.ir, layout);
                    list.write(self.ir, &[Some(sharding)])?;
                    known_dicts.insert(key, op.discardable_attrs(self.ir));
                }
            } else {
                batch.set((list, index), self.layouts.encode(self.ir, layout));
            }
        }
        batch.apply(self.ir)
    }

    /// Puts the rules that were used on their ops, as far as the options ask for.
    pub fn store_rules(&mut self) {
        for node in self.graph.nodes.iter().filter(|node| node.class.has_own_rule()) {
            let Some(rule) = node.rule.filter(|_| self.ir.contains(node.op)) else { continue };
            if self.options.kept_rules == KeptRules::All || rules::depends_on_neighbours(self.ir, node.op) {
                self.rules.attach(self.ir, node.op, rule);
            }
        }
    }
}

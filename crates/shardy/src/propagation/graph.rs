//! The program as propagation sees it: numbered tensors, and for each op the rule that ties some of them together.

use std::ops::Range;

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Ir, Op, Result, SideTable, Traits, Use, Value};
use smalti_std::func::{CallOp, ReturnOp};

use super::schedule::Class;
use crate::calls::{self, Callees};
use crate::dataflow::{self, body_arguments, body_terminator};
use crate::dialect::OpKind;
use crate::manual::Crossing;
use crate::rules::{self, RuleId, Rules};
use crate::shardings::{self, List};

/// A sharding that is stored once. All targets of a data-flow edge are one tensor.
pub(super) type TensorId = u32;

/// Ops are numbered in the order of the text, so the ops inside one follow it.
pub(super) type NodeId = u32;

/// What has a sharding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tensor {
    /// A result of an op, or an argument of a function or region.
    Value(Value),
    /// A result of a function, whose sharding may differ from that of the value that is returned.
    Result {
        /// The function.
        function: Op,
        /// The position among its results.
        index: usize,
    },
}

impl From<Value> for Tensor {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Tensor {
    pub(super) fn list(self, ir: &Ir) -> Option<(List, usize)> {
        match self {
            Self::Value(value) => List::holding(ir, value),
            Self::Result { function, index } => Some((List::FunctionResults(function), index)),
        }
    }
}

pub(super) struct Node {
    pub op: Op,
    /// The op around this one, unless that is directly in the module.
    pub parent: Option<NodeId>,
    /// The rule and its tensors, a range of [`Graph::slots`]. Ops without one take no part.
    pub rule: Option<RuleId>,
    pub slots: Range<u32>,
    pub class: Class,
    pub elementwise: bool,
    /// Whether a change to an operand concerns other ops than this one.
    forwards: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub slots: Vec<TensorId>,
    pub tensors: Vec<Tensor>,
    /// Ties between each value that an entry function returns and the result that it becomes.
    pub returns: Vec<Node>,
    /// The edges that enter or leave a manual computation, by their op.
    pub crossings: HashMap<Op, Crossing>,
    node_of: SideTable<Op, Option<NodeId>>,
    tensor_of: SideTable<Value, Option<TensorId>>,
    callers: HashMap<Op, Vec<Op>>,
    callees: HashMap<Op, Op>,
}

impl Graph {
    pub fn new(ir: &Ir, module: Op, rules: &mut Rules) -> Result<Self> {
        let mut graph = Self::default();
        let ops: Vec<Op> = module.walk(ir).skip(1).collect();
        let callees = Callees::new(ir, module);
        for call in ops.iter().filter_map(|op| op.cast::<CallOp>(ir)) {
            let callee = callees.of(ir, call)?;
            graph.callers.entry(callee).or_default().push(*call);
            graph.callees.insert(*call, callee);
        }
        graph.nodes.reserve(ops.len());
        for op in ops {
            graph.node_of[op] = Some(graph.nodes.len() as NodeId);
            let node = graph.node(ir, op, rules)?;
            graph.nodes.push(node);
        }
        let entries = calls::entry_functions(ir, module);
        for function in calls::functions(ir, module) {
            graph.add_results(ir, function, entries.contains(&function), rules);
        }
        Ok(graph)
    }

    fn node(&mut self, ir: &Ir, op: Op, rules: &mut Rules) -> Result<Node> {
        for &value in op.results(ir).iter().chain(body_arguments(ir, op)) {
            self.add_value(ir, value);
        }
        let kind = OpKind::of(ir, op);
        let mut inputs: SmallVec<[Value; 4]> = op.operands(ir).into();
        let rule = if matches!(kind, Some(OpKind::DataFlowEdge | OpKind::FuncDataFlowEdge | OpKind::PropagationBarrier))
        {
            let input = inputs[0];
            if kind == Some(OpKind::DataFlowEdge) {
                inputs =
                    dataflow::sources(ir, input).into_iter().map(|source| dataflow::used_value(ir, source)).collect();
                self.crossings.extend(Crossing::at(ir, input)?.map(|crossing| (op, crossing)));
            } else if kind == Some(OpKind::FuncDataFlowEdge) {
                inputs = self.sources_across_call(ir, input);
            }
            rules.identity(ir, input.ty(ir), inputs.len()).filter(|_| !inputs.is_empty())
        } else {
            rules.of(ir, op)?
        };
        let start = self.slots.len() as u32;
        for &value in inputs.iter().chain(op.results(ir)).filter(|_| rule.is_some()) {
            let tensor = self.add_value(ir, value);
            self.slots.push(tensor);
        }
        let elementwise = rule.is_some() && rules::is_elementwise(ir, op);
        let parent = op.parent_op(ir).and_then(|parent| self.node_of[parent]);
        Ok(Node {
            op,
            parent: parent.filter(|&parent| !self.nodes[parent as usize].op.has(ir, Traits::FUNCTION)),
            rule,
            slots: start..self.slots.len() as u32,
            class: Class::of(ir, op, elementwise),
            elementwise,
            forwards: op.has(ir, Traits::TERMINATOR) || op.is::<CallOp>(ir) || dataflow::Carrier::of(ir, op).is_some(),
        })
    }

    /// What all calls pass for an argument of a function, or what the callee returns for a result of a call.
    fn sources_across_call(&self, ir: &Ir, value: Value) -> SmallVec<[Value; 4]> {
        let operand = |op: &Op| op.operands(ir).get(value.position(ir)).copied();
        match value.defining_op(ir) {
            Some(call) => {
                self.callees.get(&call).and_then(|&callee| returning(ir, callee)).iter().filter_map(operand).collect()
            }
            None => self.callers_of(dataflow::owning_op(ir, value)).iter().filter_map(operand).collect(),
        }
    }

    fn callers_of(&self, function: Option<Op>) -> &[Op] {
        function.and_then(|function| self.callers.get(&function)).map_or(&[], Vec::as_slice)
    }

    fn add_value(&mut self, ir: &Ir, value: Value) -> TensorId {
        if let Some(known) = self.tensor_of[value] {
            return known;
        }
        let holder = shardings::holder(ir, value);
        let tensor = self.tensor_of[holder].unwrap_or_else(|| self.add(Tensor::Value(holder)));
        self.tensor_of[holder] = Some(tensor);
        self.tensor_of[value] = Some(tensor);
        tensor
    }

    fn add(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        self.tensors.len() as TensorId - 1
    }

    fn add_results(&mut self, ir: &Ir, function: Op, is_entry: bool, rules: &mut Rules) {
        let returned = returning(ir, function).filter(|_| is_entry).map_or(&[][..], |op| op.operands(ir));
        for index in 0..List::FunctionResults(function).types(ir).len() {
            let result = self.add(Tensor::Result { function, index });
            let Some(&value) = returned.get(index) else { continue };
            let (start, source) = (self.slots.len() as u32, self.add_value(ir, value));
            self.slots.extend([source, result]);
            self.returns.push(Node {
                op: function,
                parent: None,
                rule: rules.identity(ir, value.ty(ir), 1),
                slots: start..start + 2,
                class: Class::Return,
                elementwise: false,
                forwards: false,
            });
        }
    }

    pub fn tensor(&self, value: Value) -> Option<TensorId> {
        self.tensor_of[value]
    }

    pub fn node_of(&self, op: Op) -> Option<NodeId> {
        self.node_of[op]
    }

    pub fn slots_of(&self, node: &Node) -> &[TensorId] {
        &self.slots[node.slots.start as usize..node.slots.end as usize]
    }

    /// The ops to look at again once the sharding of `value` has changed. Their order decides who wins a conflict.
    pub fn for_each_concerned(&self, ir: &Ir, value: Value, mut visit: impl FnMut(Op)) {
        if let Some(edge) = value.producer::<crate::dialect::DataFlowEdgeOp>(ir) {
            for target in dataflow::other_targets(ir, edge.input(ir)) {
                self.for_each_reader(ir, target, &mut visit);
            }
        }
        dataflow::owning_op(ir, value).into_iter().for_each(&mut visit);
        self.for_each_reader(ir, value, &mut visit);
    }

    /// The ops that read `value`, looking through calls and returns.
    fn for_each_reader(&self, ir: &Ir, value: Value, visit: &mut impl FnMut(Op)) {
        let mut stack: SmallVec<[_; 2]> = smallvec::smallvec![value.uses(ir)];
        let mut followed: Option<hashbrown::HashSet<Value>> = None;
        while let Some(uses) = stack.last_mut() {
            let Some(source) = uses.next() else {
                stack.pop();
                continue;
            };
            if self.node_of[source.op].is_none_or(|node| !self.nodes[node as usize].forwards) {
                visit(source.op);
            } else if let Some(edge) = dataflow::edge_op_fed_by(ir, source) {
                visit(*edge);
            } else if let Some(values) = self.across_call(ir, source) {
                let unseen = values.into_iter().rev().filter(|&value| followed.get_or_insert_default().insert(value));
                stack.extend(unseen.map(|value| value.uses(ir)));
            } else {
                let parent = source.op.parent_op(ir).filter(|_| source.op.has(ir, Traits::TERMINATOR));
                visit(parent.unwrap_or(source.op));
            }
        }
    }

    /// What an operand of a call or return becomes on the other side.
    fn across_call(&self, ir: &Ir, source: Use) -> Option<Vec<Value>> {
        if source.op.is::<ReturnOp>(ir) {
            let calls = self.callers_of(source.op.parent_op(ir));
            return Some(calls.iter().filter_map(|call| call.results(ir).get(source.index).copied()).collect());
        }
        let &callee = self.callees.get(&source.op)?;
        Some(body_arguments(ir, callee).get(source.index).copied().into_iter().collect())
    }
}

fn returning(ir: &Ir, function: Op) -> Option<Op> {
    body_terminator(ir, function).filter(|op| op.is::<ReturnOp>(ir))
}

//! The program as propagation sees it: numbered tensors, and for each op the rule that ties some of them together.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Op, Result, SideTable, Traits, Use, Value};
use smalti_std::func::{CallOp, ReturnOp};

use super::op_priorities::OpClass;
use crate::calls::{self, Callees};
use crate::dataflow::{self, DataFlowOp, body_arguments, body_terminator};
use crate::dialect::{DataFlowEdgeOp, OpKind, TensorShardingAttr};
use crate::manual::Crossing;
use crate::rules::{self, RuleId, Rules};
use crate::shardings::{self, ShardingList};

/// Numbers the shardings that are stored in the IR. All targets of a data-flow edge are one tensor.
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
    /// The list in which its sharding is stored, and its position there.
    pub(super) fn list(self, ir: &Ir) -> Option<(ShardingList, usize)> {
        match self {
            Self::Value(value) => ShardingList::containing(ir, value),
            Self::Result { function, index } => Some((ShardingList::FunctionResults(function), index)),
        }
    }

    pub(super) fn owning_op(self, ir: &Ir) -> Option<Op> {
        self.list(ir).map(|(list, _)| list.op())
    }

    pub(super) fn sharding(self, ir: &Ir) -> Option<TensorShardingAttr> {
        match self {
            Self::Value(value) if is_plainly_unannotated(ir, value) => None,
            _ => self.list(ir).and_then(|(list, index)| list.get(ir, index)),
        }
    }
}

/// An op, or the return of one value from an entry function.
pub(super) struct Node {
    /// For a return, the function.
    pub op: Op,
    /// The op around this one, unless that is a function.
    pub parent: Option<NodeId>,
    /// A node without a rule takes no steps.
    pub rule: Option<RuleId>,
    /// The tensors of the rule, as a range of [`Graph::slots`].
    pub slots: Range<u32>,
    pub class: OpClass,
    pub is_elementwise: bool,
    /// Whether the op hands its operands on, so that a change to one affects other ops in its place.
    forwards_operands: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    /// The ops, and after them the returns.
    pub nodes: Vec<Node>,
    pub op_count: usize,
    /// The tensors of all nodes, end to end.
    pub slots: Vec<TensorId>,
    pub tensors: Vec<Tensor>,
    /// The edges that enter or leave a manual computation, by their op.
    crossings: HashMap<Op, Crossing>,
    node_of: SideTable<Op, Option<NodeId>>,
    tensor_of: SideTable<Value, Option<TensorId>>,
    calls_of: HashMap<Op, Vec<Op>>,
    callee_of: HashMap<Op, Op>,
}

impl Graph {
    pub fn new(ir: &Ir, module: Op, rules: &mut Rules) -> Result<Self> {
        let mut graph = Self::default();
        let callees = Callees::new(ir, module);
        let mut ops = Vec::with_capacity(ir.op_count());
        for op in module.walk(ir).skip(1) {
            ops.push(op);
            if let Some(call) = op.cast::<CallOp>(ir) {
                let callee = callees.of(ir, call)?;
                graph.calls_of.entry(callee).or_default().push(op);
                graph.callee_of.insert(op, callee);
            }
        }
        let entries = calls::entry_functions(ir, module);
        let result_count = |function| ShardingList::FunctionResults(function).len(ir);
        graph.op_count = ops.len();
        graph.nodes.reserve(ops.len() + entries.iter().copied().map(result_count).sum::<usize>());
        // Most ops have one result and up to two operands.
        graph.tensors.reserve(graph.nodes.capacity());
        graph.slots.reserve(3 * ops.len());
        for op in ops {
            graph.add_op(ir, op, rules)?;
        }
        for function in calls::functions(ir, module) {
            // The results of other functions take no part. They are copied from the returned values afterwards.
            let exit = if entries.contains(&function) { return_op(ir, function) } else { None };
            for index in 0..result_count(function) {
                let result = graph.add_tensor(Tensor::Result { function, index });
                if let Some(&value) = exit.and_then(|exit| exit.operands(ir).get(index)) {
                    graph.add_return(ir, function, value, result, rules);
                }
            }
        }
        Ok(graph)
    }

    fn add_op(&mut self, ir: &Ir, op: Op, rules: &mut Rules) -> Result<()> {
        for &value in op.results(ir) {
            self.add_value(ir, value);
        }
        for &value in body_arguments(ir, op) {
            self.add_value(ir, value);
        }
        let start = self.slots.len() as u32;
        let rule = match self.sources_of_identity(ir, op)? {
            Some(sources) if sources.is_empty() => None,
            Some(sources) => {
                let rule = rules.identity(ir, op.operands(ir)[0].ty(ir), sources.len());
                self.add_slots(ir, rule, &sources, op.results(ir))
            }
            None => self.add_slots(ir, rules.of(ir, op)?, op.operands(ir), op.results(ir)),
        };
        let is_elementwise = rule.is_some() && rules::is_elementwise(ir, op);
        let parent = op.parent_op(ir).filter(|parent| !parent.has(ir, Traits::FUNCTION));
        self.node_of[op] = Some(self.nodes.len() as NodeId);
        self.nodes.push(Node {
            op,
            parent: parent.and_then(|parent| self.node_of[parent]),
            rule,
            slots: start..self.slots.len() as u32,
            class: OpClass::of(ir, op, is_elementwise),
            is_elementwise,
            forwards_operands: op.has(ir, Traits::TERMINATOR)
                || op.is::<CallOp>(ir)
                || DataFlowOp::of(ir, op).is_some(),
        });
        Ok(())
    }

    /// If `op` is an edge or a barrier, whose rule is the identity, the values that it ties to its result.
    fn sources_of_identity(&mut self, ir: &Ir, op: Op) -> Result<Option<Vec<Value>>> {
        Ok(match OpKind::of(ir, op) {
            Some(OpKind::DataFlowEdge) => {
                let owner = op.operands(ir)[0];
                if let Some(crossing) = Crossing::at(ir, owner)? {
                    self.crossings.insert(op, crossing);
                }
                Some(dataflow::sources(ir, owner).into_iter().map(|source| dataflow::used_value(ir, source)).collect())
            }
            Some(OpKind::FuncDataFlowEdge) => Some(self.sources_across_call(ir, op.operands(ir)[0])),
            Some(OpKind::PropagationBarrier) => Some(op.operands(ir).to_vec()),
            _ => None,
        })
    }

    /// What all calls pass for an argument of a function, or what the callee returns for a result of a call.
    fn sources_across_call(&self, ir: &Ir, value: Value) -> Vec<Value> {
        let operand = |op: &Op| op.operands(ir).get(value.position(ir)).copied();
        match value.defining_op(ir) {
            Some(call) => {
                let exit = self.callee_of.get(&call).and_then(|&callee| return_op(ir, callee));
                exit.iter().filter_map(operand).collect()
            }
            None => self.calls_of(dataflow::owning_op(ir, value)).iter().filter_map(operand).collect(),
        }
    }

    fn calls_of(&self, function: Option<Op>) -> &[Op] {
        function.and_then(|function| self.calls_of.get(&function)).map_or(&[], Vec::as_slice)
    }

    /// Lists the tensors of `rule`, if there is one, and passes it on.
    fn add_slots(&mut self, ir: &Ir, rule: Option<RuleId>, inputs: &[Value], results: &[Value]) -> Option<RuleId> {
        let rule = rule?;
        for values in [inputs, results] {
            for &value in values {
                let tensor = self.add_value(ir, value);
                self.slots.push(tensor);
            }
        }
        Some(rule)
    }

    fn add_return(&mut self, ir: &Ir, function: Op, value: Value, result: TensorId, rules: &mut Rules) {
        let start = self.slots.len() as u32;
        let source = self.add_value(ir, value);
        self.slots.extend([source, result]);
        self.nodes.push(Node {
            op: function,
            parent: None,
            rule: rules.identity(ir, value.ty(ir), 1),
            slots: start..start + 2,
            class: OpClass::Return,
            is_elementwise: false,
            forwards_operands: false,
        });
    }

    /// The tensor of `value`, which is added if it is new.
    #[inline]
    fn add_value(&mut self, ir: &Ir, value: Value) -> TensorId {
        match self.tensor_of[value] {
            Some(known) => known,
            None => self.add_new_value(ir, value),
        }
    }

    fn add_new_value(&mut self, ir: &Ir, value: Value) -> TensorId {
        let holder = shardings::holder(ir, value);
        let tensor = if holder == value { self.add_tensor(Tensor::Value(value)) } else { self.add_holder(holder) };
        self.tensor_of[value] = Some(tensor);
        tensor
    }

    fn add_holder(&mut self, holder: Value) -> TensorId {
        let tensor = self.tensor_of[holder].unwrap_or_else(|| self.add_tensor(Tensor::Value(holder)));
        self.tensor_of[holder] = Some(tensor);
        tensor
    }

    fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        self.tensors.len() as TensorId - 1
    }

    pub fn tensor(&self, value: Value) -> Option<TensorId> {
        self.tensor_of[value]
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn node_of(&self, op: Op) -> Option<NodeId> {
        self.node_of[op]
    }

    pub fn crossing(&self, node: &Node) -> Option<&Crossing> {
        if node.class == OpClass::Edge { self.crossings.get(&node.op) } else { None }
    }

    pub fn returns(&self) -> Range<NodeId> {
        self.op_count as NodeId..self.nodes.len() as NodeId
    }

    /// The tensors of a node, in the order of its rule.
    #[inline]
    pub fn tensors_of(&self, node: &Node) -> &[TensorId] {
        &self.slots[node.slots.start as usize..node.slots.end as usize]
    }

    /// The same as values. A result of a function goes by the value before it, which is the one that is returned.
    pub fn values_of(&self, node: &Node) -> Vec<Value> {
        let mut values = Vec::new();
        for &tensor in self.tensors_of(node) {
            match self.tensors[tensor as usize] {
                Tensor::Value(value) => values.push(value),
                Tensor::Result { .. } => values.extend(values.last().copied()),
            }
        }
        values
    }

    /// The ops to look at again once the sharding of `value` has changed. Their order decides who wins a conflict.
    pub fn for_each_affected_op(&self, ir: &Ir, value: Value, mut visit: impl FnMut(Op)) {
        if let Some(edge) = value.producer::<DataFlowEdgeOp>(ir) {
            for target in dataflow::other_targets(ir, edge.input(ir)) {
                self.for_each_reader(ir, target, &mut visit);
            }
        }
        if let Some(owner) = dataflow::owning_op(ir, value) {
            visit(owner);
        }
        self.for_each_reader(ir, value, &mut visit);
    }

    /// The ops that read `value`, in the order of its uses. It looks through calls and returns, depth first.
    fn for_each_reader(&self, ir: &Ir, value: Value, visit: &mut impl FnMut(Op)) {
        let mut uses = value.uses(ir);
        // These two stay empty unless the value crosses a call.
        let mut suspended = Vec::new();
        let mut followed: Option<HashSet<Value>> = None;
        loop {
            let Some(source) = uses.next() else {
                let Some(resumed) = suspended.pop() else { return };
                uses = resumed;
                continue;
            };
            if self.node_of[source.op].is_none_or(|node| !self.node(node).forwards_operands) {
                visit(source.op);
            } else if let Some(edge) = dataflow::edge_op_fed_by(ir, source) {
                visit(*edge);
            } else if let Some(values) = self.across_call(ir, source) {
                for value in values.into_iter().rev() {
                    if followed.get_or_insert_default().insert(value) {
                        suspended.push(std::mem::replace(&mut uses, value.uses(ir)));
                    }
                }
            } else if source.op.has(ir, Traits::TERMINATOR) {
                visit(source.op.parent_op(ir).unwrap_or(source.op));
            } else {
                visit(source.op);
            }
        }
    }

    /// What an operand of a call or return becomes on the other side.
    fn across_call(&self, ir: &Ir, source: Use) -> Option<Vec<Value>> {
        if source.op.is::<ReturnOp>(ir) {
            let calls = self.calls_of(source.op.parent_op(ir));
            return Some(calls.iter().filter_map(|call| call.results(ir).get(source.index).copied()).collect());
        }
        let &callee = self.callee_of.get(&source.op)?;
        Some(body_arguments(ir, callee).get(source.index).copied().into_iter().collect())
    }
}

/// Whether `value` is the result of an op that has no attribute for a sharding, as nearly all are at the start.
fn is_plainly_unannotated(ir: &Ir, value: Value) -> bool {
    value.defining_op(ir).is_some_and(|op| op.discardable_attrs(ir).is_empty() && OpKind::of(ir, op).is_none())
}

fn return_op(ir: &Ir, function: Op) -> Option<Op> {
    body_terminator(ir, function).filter(|op| op.is::<ReturnOp>(ir))
}

//! Shardy's debug attributes, which say in the IR itself where axes came from.
//!
//! The *origins* of a value name the annotation behind each of its axes, such as `input: 0` or `constraint_2`. They
//! start at the annotated values, and travel with each axis that a step transfers. The *edges* of an op list those
//! transfers.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Attr, Context, Function, Ir, Op, Result, Value};

use super::steps::Transfer;
use crate::calls;
use crate::dataflow::{body_arguments, body_terminator, returned_values};
use crate::dialect::{
    AxisRefAttr, AxisToPropagationDetailsAttr, EdgeNodeType, EdgeValueRefAttr, ManualComputationOp, OpKind,
    PropagationEdgesAttr, PropagationOneStepAttr, ShardingConstraintOp, TensorShardingAttr,
};
use crate::model::MeshRef;
use crate::shardings::{ShardingList, holder, result_sharding, sharding_of};

pub(crate) const ORIGINS: &str = "sdy.sharding_origins";
pub(crate) const ARGUMENT_ORIGINS: &str = "sdy.block_arg_sharding_origins";
pub(crate) const RESULT_ORIGINS: &str = "sdy.result_sharding_origins";
pub(crate) const EDGES: &str = "sdy.propagation_edges";
pub(crate) const ARGUMENT_EDGES: &str = "sdy.block_arg_propagation_edges";
pub(crate) const RESULT_EDGES: &str = "sdy.result_propagation_edges";
const ORIGIN_NAME: &str = "sdy.sharding_origin_name";

/// Which of the two kinds of attribute are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DebugOptions {
    /// On each value, the annotation behind each of its axes.
    pub origins: bool,
    /// On each op, which axis it passed from where to where in which step.
    pub edges: bool,
}

/// A tensor of an op, by its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Endpoint {
    Operand(usize),
    Result(usize),
}

impl Endpoint {
    fn encode(self, cx: &Context) -> EdgeValueRefAttr {
        match self {
            Self::Operand(index) => EdgeValueRefAttr::new_unchecked(cx, EdgeNodeType::Operand, index as i64),
            Self::Result(index) => EdgeValueRefAttr::new_unchecked(cx, EdgeNodeType::Result, index as i64),
        }
    }
}

struct Edge {
    step: i64,
    axis: AxisRefAttr,
    source: Endpoint,
    target: Endpoint,
}

struct AxisOrigin {
    axis: AxisRefAttr,
    annotation: String,
}

#[derive(Default)]
pub(crate) struct Recorder {
    options: DebugOptions,
    next_step: i64,
    origins: HashMap<Value, Vec<AxisOrigin>>,
    /// The name of a value's own annotation, which is written as `self`.
    own_names: HashMap<Value, String>,
    edges: HashMap<Op, Vec<Edge>>,
}

impl Recorder {
    /// `None` if `options` ask for nothing.
    pub fn start(ir: &mut Ir, module: Op, options: DebugOptions) -> Option<Self> {
        if options == DebugOptions::default() {
            return None;
        }
        // The steps are numbered on from those of an earlier pass.
        let recorded = module.walk(ir).filter_map(|op| PropagationEdgesAttr::cast(ir, op.attr(ir, EDGES)?));
        let last_step = recorded.flat_map(|edges| edges.steps(ir)).map(|step| step.step_index(ir)).max();
        let next_step = last_step.map_or(0, |last| last.saturating_add(1));
        let mut recorder = Self { options, next_step, ..Self::default() };
        if options.origins {
            // Where several annotations fit an axis, the first counts.
            let ops: Vec<Op> = module.walk_post_order(ir).collect();
            recorder.name_constraints(ir, &ops);
            recorder.name_manual_computations(ir, &ops);
            recorder.name_signatures(ir, module);
        }
        Some(recorder)
    }

    fn name_constraints(&mut self, ir: &mut Ir, ops: &[Op]) {
        let constraints: Vec<ShardingConstraintOp> = ops.iter().filter_map(|op| op.cast(ir)).collect();
        for (number, op) in constraints.into_iter().enumerate() {
            let name = format!("constraint_{number}");
            for value in [op.result(ir), op.input(ir)] {
                self.add_origins(ir, value, sharding_of(ir, value), &name);
            }
            ir.set_attr(op, ORIGIN_NAME, ir.string(&name));
            self.own_names.insert(op.result(ir), name);
        }
    }

    fn name_manual_computations(&mut self, ir: &mut Ir, ops: &[Op]) {
        let computations: Vec<ManualComputationOp> = ops.iter().filter_map(|op| op.cast(ir)).collect();
        for (number, op) in computations.into_iter().enumerate() {
            let inputs = op.in_shardings(ir).shardings(ir).iter().zip(body_arguments(ir, *op)).zip(op.tensors(ir));
            for (index, ((sharding, &argument), &operand)) in inputs.enumerate() {
                let name = format!("mc_{number}_input: {index}");
                self.add_origins(ir, argument, Some(sharding), &name);
                self.add_origins(ir, operand, sharding_of(ir, operand), &name);
                self.own_names.insert(holder(ir, argument), name);
            }
            let outputs = op.out_shardings(ir).shardings(ir).iter().zip(op.results(ir));
            for (index, (sharding, &result)) in outputs.enumerate() {
                let name = format!("mc_{number}_output: {index}");
                self.add_origins(ir, result, Some(sharding), &name);
                self.own_names.insert(holder(ir, result), name);
            }
            ir.set_attr(op, ORIGIN_NAME, ir.string(format!("mc_{number}")));
        }
    }

    fn name_signatures(&mut self, ir: &Ir, module: Op) {
        for function in calls::functions(ir, module) {
            for (index, &argument) in body_arguments(ir, function).iter().enumerate() {
                self.add_origins(ir, argument, sharding_of(ir, argument), &format!("input: {index}"));
            }
            for (index, &value) in returned_values(ir, function).iter().enumerate() {
                self.add_origins(ir, value, result_sharding(ir, function, index), &format!("output: {index}"));
            }
        }
    }

    fn add_origins(&mut self, ir: &Ir, value: Value, sharding: Option<TensorShardingAttr>, annotation: &str) {
        let Some(sharding) = sharding else { return };
        for axis in sharding.sharded_axes(ir) {
            self.add_origin(holder(ir, value), axis, annotation.to_owned());
        }
    }

    fn add_origin(&mut self, value: Value, axis: AxisRefAttr, annotation: String) {
        let origins = self.origins.entry(value).or_default();
        if origins.iter().all(|origin| origin.axis != axis) {
            origins.push(AxisOrigin { axis, annotation });
        }
    }

    /// The annotation behind `axis` of `value`, or else behind an axis that overlaps it.
    fn annotation_behind(&self, cx: &Context, value: Value, axis: AxisRefAttr) -> Option<String> {
        let origins = self.origins.get(&value)?;
        let exact = origins.iter().find(|origin| origin.axis == axis);
        let origin = exact.or_else(|| origins.iter().find(|origin| origin.axis.overlaps(cx, axis)))?;
        Some(origin.annotation.clone())
    }

    /// Notes one step at `op`, whose tensors are `values`. If `op` is a function, the step is for one of its results.
    pub fn record(&mut self, ir: &Ir, op: Op, values: &[Value], mesh: MeshRef, transfers: &[Transfer]) {
        let result_count = if Function::of(ir, op).is_some() { 1 } else { op.results(ir).len() };
        let endpoint = |position: usize| match position.checked_sub(values.len() - result_count) {
            Some(index) => Endpoint::Result(index),
            None => Endpoint::Operand(position),
        };
        for &Transfer { source, target, axis } in transfers {
            let axis = mesh.axis_ref(ir, axis);
            if self.options.edges {
                let edge = Edge { step: self.next_step, axis, source: endpoint(source), target: endpoint(target) };
                self.edges.entry(op).or_default().push(edge);
            }
            if let Some(annotation) = self.annotation_behind(ir, values[source], axis) {
                self.add_origin(values[target], axis, annotation);
            }
        }
        self.next_step = self.next_step.saturating_add(1);
    }

    /// Writes the attributes.
    pub fn finish(self, ir: &mut Ir, module: Op) -> Result<()> {
        for op in module.walk(ir).collect::<Vec<_>>() {
            let edges = self.edges.get(&op).map(|edges| edges_attr(ir, edges));
            if Function::of(ir, op).is_some() {
                self.annotate_signature(ir, op, edges)?;
                continue;
            }
            if let Some(edges) = edges {
                ir.set_attr(op, EDGES, edges);
            }
            if let Some(origins) = self.origins_of_results(ir, op) {
                ir.set_attr(op, ORIGINS, origins);
            }
        }
        Ok(())
    }

    fn origins_of_results(&self, ir: &Ir, op: Op) -> Option<Attr> {
        let origins_of = |value: &Value| self.origins_attr(ir, *value, self.own_names.get(value));
        let dicts: Vec<Option<Attr>> = op.results(ir).iter().map(origins_of).collect();
        let &first = dicts.iter().flatten().next()?;
        if matches!(OpKind::of(ir, op), Some(OpKind::ShardingConstraint | OpKind::DataFlowEdge)) {
            return Some(first);
        }
        let all: Vec<Attr> = dicts.iter().map(|dict| dict.unwrap_or(Attr::EMPTY_DICT)).collect();
        Some(ir.array(&all))
    }

    fn annotate_signature(&self, ir: &mut Ir, function: Op, edges: Option<Attr>) -> Result<()> {
        ShardingList::Arguments(function).edit_dicts(ir, |ir, index, mut dict| {
            if let Some(&argument) = body_arguments(ir, function).get(index)
                && let Some(origins) = self.origins_attr(ir, argument, Some(&format!("input: {index}")))
            {
                dict = dict.with(ir, ORIGINS, Some(origins));
            }
            Ok(dict)
        })?;
        ShardingList::FunctionResults(function).edit_dicts(ir, |ir, index, mut dict| {
            // Of several results that return one value, only that of its newest use is annotated.
            let exit = body_terminator(ir, function);
            if let Some(&value) = returned_values(ir, function).get(index)
                && value.uses(ir).find(|source| Some(source.op) == exit).is_some_and(|newest| newest.index == index)
                && let Some(origins) = self.origins_attr(ir, value, Some(&format!("output: {index}")))
            {
                dict = dict.with(ir, ORIGINS, Some(origins));
            }
            // Shardy files the edges of all results under the first.
            if index == 0 && edges.is_some() {
                dict = dict.with(ir, EDGES, edges);
            }
            Ok(dict)
        })
    }

    fn origins_attr(&self, cx: &Context, value: Value, own_name: Option<&String>) -> Option<Attr> {
        let entry = |AxisOrigin { axis, annotation }: &AxisOrigin| {
            let name = if Some(annotation) == own_name { "self" } else { annotation };
            cx.named(&axis.text(cx).replace('"', ""), cx.string(name))
        };
        let entries: Vec<_> = self.origins.get(&value)?.iter().map(entry).collect();
        Some(cx.dict(&entries).into())
    }
}

/// Groups edges by step. An edge that was taken several times counts for its first step.
fn edges_attr(cx: &Context, edges: &[Edge]) -> Attr {
    let mut seen = HashSet::new();
    let mut by_step: BTreeMap<i64, Vec<&Edge>> = BTreeMap::new();
    for edge in edges {
        if seen.insert((edge.axis, edge.source, edge.target)) {
            by_step.entry(edge.step).or_default().push(edge);
        }
    }
    let steps: Vec<_> = by_step.into_iter().map(|(step, edges)| step_attr(cx, step, edges)).collect();
    PropagationEdgesAttr::new_unchecked(cx, &steps).into()
}

/// Groups the edges of one step by axis and source.
fn step_attr(cx: &Context, step: i64, mut edges: Vec<&Edge>) -> PropagationOneStepAttr {
    edges.sort_by_key(|edge| {
        let part = edge.axis.sub_axis_info(cx).map_or((1, i64::MAX), |part| (part.pre_size(cx), part.size(cx)));
        (edge.axis.name(cx).bytes(cx), part, edge.source, edge.target)
    });
    let mut entries = Vec::new();
    for alike in edges.chunk_by(|a, b| a.axis == b.axis && a.source == b.source) {
        let targets: Vec<_> = alike.iter().map(|edge| edge.target.encode(cx)).collect();
        entries.push(AxisToPropagationDetailsAttr::new_unchecked(
            cx,
            alike[0].axis,
            alike[0].source.encode(cx),
            &targets,
        ));
    }
    PropagationOneStepAttr::new_unchecked(cx, step, &entries)
}

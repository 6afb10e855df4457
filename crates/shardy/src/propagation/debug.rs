//! Shardy's debug attributes, which say in the IR itself where axes came from.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smalti_ir::{Attr, Context, Dict, Function, Ir, Op, Result, Value};

use super::spread::Transfer;
use crate::calls;
use crate::dataflow::{self, body_arguments, body_terminator};
use crate::dialect::{
    AxisRefAttr, AxisToPropagationDetailsAttr, EdgeNodeType, EdgeValueRefAttr, ManualComputationOp, OpKind,
    PropagationEdgesAttr, PropagationOneStepAttr, ShardingConstraintOp, TensorShardingAttr,
};
use crate::model::MeshRef;
use crate::shardings::{List, holder, result_sharding, sharding_of};

pub(crate) const ORIGINS: &str = "sdy.sharding_origins";
pub(crate) const ARGUMENT_ORIGINS: &str = "sdy.block_arg_sharding_origins";
pub(crate) const RESULT_ORIGINS: &str = "sdy.result_sharding_origins";
pub(crate) const EDGES: &str = "sdy.propagation_edges";
pub(crate) const ARGUMENT_EDGES: &str = "sdy.block_arg_propagation_edges";
pub(crate) const RESULT_EDGES: &str = "sdy.result_propagation_edges";
const ORIGIN_NAME: &str = "sdy.sharding_origin_name";

/// Which of the two kinds of attribute are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wanted {
    /// On each value, the annotation behind each of its axes.
    pub origins: bool,
    /// On each op, which axis it passed from where to where in which step.
    pub edges: bool,
}

/// An operand or, if true, a result, by position.
type End = (bool, usize);

struct Edge {
    step: i64,
    axis: AxisRefAttr,
    source: End,
    target: End,
}

pub(crate) struct Recorder {
    wanted: Wanted,
    next_step: i64,
    origins: HashMap<Value, Vec<(AxisRefAttr, String)>>,
    /// The name under which a value's own annotation goes.
    own_names: HashMap<Value, String>,
    edges: HashMap<Op, Vec<Edge>>,
}

impl Recorder {
    pub fn start(ir: &mut Ir, module: Op, wanted: Wanted) -> Option<Self> {
        if wanted == Wanted::default() {
            return None;
        }
        let recorded = module.walk(ir).filter_map(|op| PropagationEdgesAttr::cast(ir, op.attr(ir, EDGES)?));
        let last_step = recorded.flat_map(|edges| edges.steps(ir)).map(|step| step.step_index(ir)).max();
        let next_step = last_step.map_or(0, |last| last.saturating_add(1));
        let mut recorder =
            Self { wanted, next_step, origins: HashMap::new(), own_names: HashMap::new(), edges: HashMap::new() };
        if wanted.origins {
            recorder.name_annotations(ir, module);
        }
        Some(recorder)
    }

    /// Where several annotations fit an axis, constraints come first, then manual computations, then signatures.
    fn name_annotations(&mut self, ir: &mut Ir, module: Op) {
        let ops: Vec<Op> = module.walk_post_order(ir).collect();
        let constraints: Vec<ShardingConstraintOp> = ops.iter().filter_map(|op| op.cast(ir)).collect();
        for (number, op) in constraints.into_iter().enumerate() {
            let name = format!("constraint_{number}");
            for value in [op.result(ir), op.input(ir)] {
                self.credit(ir, value, sharding_of(ir, value), &name);
            }
            ir.set_attr(op, ORIGIN_NAME, ir.string(&name));
            self.own_names.insert(op.result(ir), name);
        }
        let computations: Vec<ManualComputationOp> = ops.iter().filter_map(|op| op.cast(ir)).collect();
        for (number, op) in computations.into_iter().enumerate() {
            let sides = [
                ("input", op.in_shardings(ir), body_arguments(ir, *op)),
                ("output", op.out_shardings(ir), op.results(ir)),
            ];
            for (side, shardings, values) in sides {
                for (index, (sharding, &value)) in shardings.shardings(ir).iter().zip(values).enumerate() {
                    let name = format!("mc_{number}_{side}: {index}");
                    self.credit(ir, value, Some(sharding), &name);
                    if let Some(&operand) = op.tensors(ir).get(index).filter(|_| side == "input") {
                        self.credit(ir, operand, sharding_of(ir, operand), &name);
                    }
                    self.own_names.insert(holder(ir, value), name);
                }
            }
            ir.set_attr(op, ORIGIN_NAME, ir.string(format!("mc_{number}")));
        }
        for function in calls::functions(ir, module) {
            for (index, &argument) in body_arguments(ir, function).iter().enumerate() {
                self.credit(ir, argument, sharding_of(ir, argument), &format!("input: {index}"));
            }
            for (index, &value) in returned(ir, function).iter().enumerate() {
                self.credit(ir, value, result_sharding(ir, function, index), &format!("output: {index}"));
            }
        }
    }

    fn credit(&mut self, ir: &Ir, value: Value, sharding: Option<TensorShardingAttr>, name: &str) {
        for axis in sharding.into_iter().flat_map(|sharding| sharding.sharded_axes(ir)) {
            self.add_origin(holder(ir, value), axis, name);
        }
    }

    fn add_origin(&mut self, value: Value, axis: AxisRefAttr, name: &str) {
        let origins = self.origins.entry(value).or_default();
        if origins.iter().all(|&(known, _)| known != axis) {
            origins.push((axis, name.to_owned()));
        }
    }

    /// Notes one step at `op`, whose tensors are `values`.
    pub fn record(&mut self, ir: &Ir, op: Op, values: &[Value], mesh: MeshRef, transfers: &[Transfer]) {
        let result_count = if Function::of(ir, op).is_some() { 1 } else { op.results(ir).len() };
        let end = |position: usize| {
            position.checked_sub(values.len() - result_count).map_or((false, position), |index| (true, index))
        };
        for transfer in transfers {
            let axis = mesh.axis_ref(ir, transfer.axis);
            if self.wanted.edges {
                let edge =
                    Edge { step: self.next_step, axis, source: end(transfer.source), target: end(transfer.target) };
                self.edges.entry(op).or_default().push(edge);
            }
            let known = self.origins.get(&values[transfer.source]).map_or(&[][..], Vec::as_slice);
            let exact = known.iter().find(|&&(other, _)| other == axis);
            if let Some((_, name)) = exact.or_else(|| known.iter().find(|(other, _)| other.overlaps(ir, axis))).cloned()
            {
                self.add_origin(values[transfer.target], axis, &name);
            }
        }
        self.next_step = self.next_step.saturating_add(1);
    }

    pub fn finish(self, ir: &mut Ir, module: Op) -> Result<()> {
        for op in module.walk(ir).collect::<Vec<_>>() {
            let edges = self.edges.get(&op).map(|edges| edges_attr(ir, edges));
            if Function::of(ir, op).is_some() {
                self.annotate_signature(ir, op, edges)?;
                continue;
            }
            edges.into_iter().for_each(|edges| ir.set_attr(op, EDGES, edges));
            let dicts: Vec<_> =
                op.results(ir).iter().map(|value| self.origins_attr(ir, *value, self.own_names.get(value))).collect();
            let Some(&first) = dicts.iter().flatten().next() else { continue };
            let alone = matches!(OpKind::of(ir, op), Some(OpKind::ShardingConstraint | OpKind::DataFlowEdge));
            let all: Vec<Attr> = dicts.iter().map(|dict| dict.unwrap_or(Attr::EMPTY_DICT)).collect();
            ir.set_attr(op, ORIGINS, if alone { first } else { ir.array(&all) });
        }
        Ok(())
    }

    fn annotate_signature(&self, ir: &mut Ir, function: Op, edges: Option<Attr>) -> Result<()> {
        let with = |ir: &Ir, dict: Dict, name, attr: Option<Attr>| attr.map_or(dict, |_| dict.with(ir, name, attr));
        List::Arguments(function).edit_dicts(ir, |ir, index, dict| {
            let own = format!("input: {index}");
            let origins =
                body_arguments(ir, function).get(index).and_then(|&value| self.origins_attr(ir, value, Some(&own)));
            Ok(with(ir, dict, ORIGINS, origins))
        })?;
        List::FunctionResults(function).edit_dicts(ir, |ir, index, dict| {
            let own = format!("output: {index}");
            // Of several results that return one value, only that of its newest use is annotated.
            let is_newest = |value: &&Value| {
                let mut returns = value.uses(ir).filter(|source| Some(source.op) == body_terminator(ir, function));
                returns.next().is_some_and(|source| source.index == index)
            };
            let origins = returned(ir, function)
                .get(index)
                .filter(is_newest)
                .and_then(|&value| self.origins_attr(ir, value, Some(&own)));
            // Shardy files the edges of all results under the first.
            Ok(with(ir, with(ir, dict, ORIGINS, origins), EDGES, edges.filter(|_| index == 0)))
        })
    }

    fn origins_attr(&self, cx: &Context, value: Value, own_name: Option<&String>) -> Option<Attr> {
        let entry = |(axis, name): &(AxisRefAttr, String)| {
            cx.named(&axis.text(cx).replace('"', ""), cx.string(if Some(name) == own_name { "self" } else { name }))
        };
        Some(cx.dict(&self.origins.get(&value)?.iter().map(entry).collect::<Vec<_>>()).into())
    }
}

fn returned(ir: &Ir, function: Op) -> &[Value] {
    dataflow::body_terminator(ir, function).map_or(&[], |op| op.operands(ir))
}

/// Groups edges by step, axis and source. An edge that was taken several times counts for its first step.
fn edges_attr(cx: &Context, edges: &[Edge]) -> Attr {
    let mut seen = hashbrown::HashSet::new();
    let mut steps: BTreeMap<i64, BTreeMap<_, (AxisRefAttr, Vec<End>)>> = BTreeMap::new();
    for edge in edges.iter().filter(|edge| seen.insert((edge.axis, edge.source, edge.target))) {
        let part = edge.axis.sub_axis_info(cx).map_or((1, i64::MAX), |part| (part.pre_size(cx), part.size(cx)));
        let key = (edge.axis.name(cx).bytes(cx), part, edge.source);
        steps.entry(edge.step).or_default().entry(key).or_insert((edge.axis, Vec::new())).1.push(edge.target);
    }
    let end = |(is_result, index): End| {
        EdgeValueRefAttr::new_unchecked(
            cx,
            if is_result { EdgeNodeType::Result } else { EdgeNodeType::Operand },
            index as i64,
        )
    };
    let step = |(index, copies): (i64, BTreeMap<_, (AxisRefAttr, Vec<End>)>)| {
        let copies = copies.into_iter().map(|((_, _, source), (axis, mut targets))| {
            targets.sort_unstable();
            AxisToPropagationDetailsAttr::new_unchecked(
                cx,
                axis,
                end(source),
                &targets.into_iter().map(end).collect::<Vec<_>>(),
            )
        });
        PropagationOneStepAttr::new_unchecked(cx, index, &copies.collect::<Vec<_>>())
    };
    PropagationEdgesAttr::new_unchecked(cx, &steps.into_iter().map(step).collect::<Vec<_>>()).into()
}

//! What may be a mistake, with its cost.

use std::cmp::Reverse;

use smalti_ir::{Function, Ir, Op, Traits, Value};
use smalti_shardy as sdy;
use smalti_stablehlo::stablehlo::{CustomCallOp, OpKind as Hlo, WhileOp};
use smalti_std::func::CallOp;

use super::annotations::Annotation;
use super::collectives::{before_collectives, is_collective, is_reshuffle, moved_axes, moved_bytes};
use super::run::{Buffer, Run, Step};
use super::{Study, group, signature, trips};
use crate::show::{counted, shape};
use crate::{Tensor, Warning, WarningKind, bytes};

/// Replicated tensors of this size are worth a warning, if together they are a hundredth of the peak.
const LARGE: u64 = 1 << 20;

/// How many ops back to look for the argument that a value is made from.
const MAX_STEPS_BACK: usize = 16;

/// How many tensors of an op to ask for their annotations.
const MAX_PEERS: usize = 8;

const RULE_ADVICE: &str = "Call it in a shard_map, or give it a rule with custom_partitioning; --rule tries one.";

impl Study<'_> {
    pub(super) fn warnings(&self, run: &Run, peak: u64, has_devices: bool) -> Vec<Warning> {
        let mut replicated = self.replicated(run);
        replicated.retain(|warning| has_devices && warning.bytes >= peak / 100);
        let mut warnings = [self.conflicts(run), self.missing_rules(run), self.uneven(), replicated].concat();
        warnings.sort_by_key(|warning| Reverse(warning.bytes));
        warnings
    }

    fn conflicts(&self, run: &Run) -> Vec<Warning> {
        let ir = self.ir;
        let steps = run.steps.iter().filter(|step| is_reshuffle(ir, step.op) && run.scopes[step.scope].count > 0);
        let keyed = steps.filter_map(|&step| {
            let parties = Some(self.parties(step.op)).filter(|parties| parties.len() > 1)?;
            let line = run.line(ir, step);
            Some((line.clone(), (line, step, parties)))
        });
        let warn = |found: Vec<(Option<String>, Step, Vec<Annotation>)>| {
            let cost = |step: &Step| moved_bytes(ir, step.op).saturating_mul(run.scopes[step.scope].count);
            let (line, step, parties) = found.iter().min_by_key(|(_, step, _)| Reverse(cost(step)))?;
            let mut locations = Vec::from_iter(line.clone());
            locations.extend(parties.iter().flat_map(|party| &party.line).cloned());
            let locations =
                group(locations.into_iter().map(|it| (it.clone(), it))).iter().map(|it| it[0].clone()).collect();
            let tensor = signature::shape_text(ir, step.op.operands(ir)[0].ty(ir));
            Some(Warning {
                kind: WarningKind::Conflict,
                message: format!("Annotations conflict, so {tensor} is resharded"),
                locations,
                bytes: bytes::sum(found.iter().map(|(_, step, _)| cost(step))),
                details: parties.iter().map(Annotation::text).collect(),
            })
        };
        group(keyed).into_iter().filter_map(warn).collect()
    }

    /// The annotations that want different things of the tensor that `op` moves.
    fn parties(&self, op: Op) -> Vec<Annotation> {
        let ir = self.ir;
        let source = before_collectives(ir, op.operands(ir)[0]);
        let next = |value: &Value| Some(value.users(ir).find(|&user| is_collective(ir, user))?.results(ir)[0]);
        let target = std::iter::successors(Some(op.results(ir)[0]), next).last().unwrap_or(source);
        // That is how fully sharded parameters are meant to work.
        if op.is::<sdy::AllGatherOp>(ir) && source == op.operands(ir)[0] && is_parameter(ir, source) {
            return Vec::new();
        }
        let (mut tensors, mut stated) = (vec![source], Vec::from_iter(self.annotations.at(op.loc(ir))));
        let axes = moved_axes(ir, [source, target].map(|value| sdy::sharding_of(ir, value)));
        // The op that makes it may have needed another sharding than propagation gave it.
        let is_explained = axes.iter().any(|&axis| self.cause(source.into(), axis).is_some());
        let maker = source.defining_op(ir).filter(|maker| maker.loc(ir) == op.loc(ir) || !is_explained);
        tensors.extend(maker.iter().flat_map(|maker| maker.operands(ir).iter().take(MAX_PEERS)));
        for source in target.uses(ir) {
            let (user, parent) = (source.op, source.op.parent_op(ir).filter(|_| source.op.has(ir, Traits::TERMINATOR)));
            match parent {
                Some(function) if Function::of(ir, function).is_some() => {
                    stated.extend(self.annotations.of_port(sdy::Tensor::Result { function, index: source.index }));
                }
                Some(parent) => tensors.extend(parent.results(ir).get(source.index)),
                None if user.loc(ir) != op.loc(ir) => {}
                None if user.is::<WhileOp>(ir) => tensors.push(user.results(ir)[source.index]),
                None => tensors.extend(user.operands(ir).iter().chain(user.results(ir)).take(MAX_PEERS)),
            }
        }
        let tensors = tensors.into_iter().map(|value| before_collectives(ir, value));
        let causes = tensors.flat_map(|value| axes.iter().filter_map(move |&axis| self.cause(value.into(), axis)));
        let all = causes.chain(stated.into_iter().cloned()).map(|party| (party.text(), party));
        group(all).into_iter().filter_map(|same| same.into_iter().next()).collect()
    }

    fn missing_rules(&self, run: &Run) -> Vec<Warning> {
        let ir = self.ir;
        let keyed = run.steps.iter().filter_map(|&step| {
            let call = step.op.cast::<CustomCallOp>(ir).filter(|&call| !sdy::has_rule(ir, call))?;
            let is_cut =
                |&&value: &&Value| sdy::sharding_of(ir, value).is_some_and(|it| it.sharded_axes(ir).next().is_some());
            let sizes: Vec<_> =
                call.operands(ir).iter().filter(is_cut).map(|it| bytes::size_of(ir, it.ty(ir))).collect();
            let cost = bytes::sum(sizes.iter().flatten().copied()).saturating_mul(run.scopes[step.scope].count);
            let key = (call.call_target_name(ir).as_str(ir), run.line(ir, step));
            (!sizes.is_empty()).then(|| (key.clone(), (key, cost)))
        });
        let warn = |calls: Vec<((&str, Option<String>), u64)>| {
            let (target, line) = &calls[0].0;
            Warning {
                kind: WarningKind::MissingRule,
                message: format!("The custom call {target} has no sharding rule, so XLA will gather its operands"),
                locations: Vec::from_iter(line.clone()),
                bytes: bytes::sum(calls.iter().map(|(_, cost)| *cost)),
                details: Vec::from_iter((!target.contains("callback")).then(|| RULE_ADVICE.to_owned())),
            }
        };
        group(keyed).into_iter().map(warn).collect()
    }

    fn uneven(&self) -> Vec<Warning> {
        let ports = self.ports.iter().zip(&self.annotations.ports).filter_map(|(port, annotation)| {
            let annotation = annotation.as_ref().filter(|it| it.tensor.as_ref().and_then(misfit).is_some())?;
            Some((
                (Some(port.root()), None),
                (annotation, port.describe(self.ir).ok()?.bytes_per_device, "less sharded"),
            ))
        });
        let ops = self.annotations.ops.iter().filter_map(|annotation| {
            let tensor = annotation.tensor.as_ref().filter(|tensor| misfit(tensor).is_some())?;
            Some(((None, Some(&annotation.subject)), (annotation, tensor.bytes_per_device, "padded")))
        });
        let warn = |found: Vec<(&Annotation, Option<u64>, &str)>| {
            let cost = |&(annotation, actual, _): &(&Annotation, Option<u64>, &str)| {
                let tensor = annotation.tensor.as_ref()?;
                Some(actual?.saturating_sub(tensor.bytes? / pieces(tensor.dims.iter().flatten()).unsigned_abs()))
            };
            let &(annotation, _, outcome) = found.iter().min_by_key(|it| Reverse(cost(it)))?;
            let tensor = annotation.tensor.as_ref()?;
            let (dim, pieces) = misfit(tensor)?;
            let more = (found.len() > 1).then(|| format!("and {}", counted(found.len() as u64 - 1, "other tensor")));
            let shape = shape(&tensor.dtype, &tensor.shape);
            Some(Warning {
                kind: WarningKind::Uneven,
                message: format!("Dimension {dim} of {shape} does not divide into {pieces} pieces, so it is {outcome}"),
                locations: Vec::from_iter(annotation.line.clone()),
                bytes: bytes::sum(found.iter().filter_map(cost)),
                details: std::iter::once(annotation.text()).chain(more).collect(),
            })
        };
        group(ports.chain(ops)).into_iter().filter_map(warn).collect()
    }

    fn replicated(&self, run: &Run) -> Vec<Warning> {
        let ir = self.ir;
        let is_replicated = |buffer: &&Buffer| {
            let (value, step) = (buffer.value, run.steps[buffer.first]);
            // A collective's own tensors are short-lived, and are listed with it.
            let is_passing = is_reshuffle(ir, step.op) || value.users(ir).any(|user| is_collective(ir, user));
            let is_argument = Function::of(ir, step.op).is_some();
            buffer.bytes >= LARGE
                && buffer.local_type == value.ty(ir)
                && run.scopes[step.scope].manual.is_none()
                && (is_argument || !is_passing)
        };
        let holdings = self.holdings(run, run.buffers.iter().filter(is_replicated));
        let warn = |(holding, largest): (crate::Holding, &Buffer)| {
            let shape = &holding.largest;
            let (tensors, bytes) =
                match (&holding.argument, self.ports.iter().find(|it| it.argument(ir) == Some(largest.value))) {
                    (Some(root), _) if holding.count > 1 => {
                        (format!("{} tensors of {root}, up to {shape}", holding.count), holding.bytes)
                    }
                    (_, Some(port)) => (format!("{}, {shape}", port.name), holding.bytes),
                    _ => (shape.clone(), largest.bytes),
                };
            let message = format!("Every device holds all of {tensors}");
            Warning {
                kind: WarningKind::Replicated,
                message,
                locations: Vec::from_iter(holding.location),
                bytes,
                details: Vec::new(),
            }
        };
        holdings.into_iter().map(warn).collect()
    }
}

fn pieces<'a>(axes: impl IntoIterator<Item = &'a crate::Axis>) -> i64 {
    axes.into_iter().fold(1, |count: i64, axis| count.saturating_mul(axis.size.max(1)))
}

/// A dimension that its axes do not divide, and into how many pieces they cut it.
fn misfit(tensor: &Tensor) -> Option<(usize, i64)> {
    let counts = tensor.dims.iter().map(pieces).enumerate();
    counts.zip(&tensor.shape).find(|((_, count), size)| size.is_some_and(|size| size % count != 0)).map(|(it, _)| it)
}

/// Whether `value` is an argument of its function, at most converted, rearranged or picked from a stack.
fn is_parameter(ir: &Ir, value: Value) -> bool {
    use Hlo::{BroadcastInDim, Convert, DynamicSlice, OptimizationBarrier, ReducePrecision, Reshape, Slice, Transpose};
    let earlier = |&value: &Value| {
        let Some(op) = value.defining_op(ir) else {
            let (op, index) = (value.parent_block(ir)?.parent_op(ir)?.cast::<WhileOp>(ir)?, value.position(ir));
            return Some(op.operands(ir)[index]).filter(|_| trips::yielded(ir, op.body(ir))[index] == value);
        };
        let picks =
            op.is::<CallOp>(ir) && op.attr(ir, "callee")?.as_flat_symbol(ir)?.as_str(ir).starts_with("dynamic_index");
        match Hlo::of(ir, op) {
            Some(OptimizationBarrier) => Some(op.operands(ir)[value.position(ir)]),
            Some(BroadcastInDim | Convert | DynamicSlice | ReducePrecision | Reshape | Slice | Transpose) => {
                Some(op.operands(ir)[0])
            }
            _ => op.operands(ir).first().copied().filter(|_| picks),
        }
    };
    let root = std::iter::successors(Some(value), earlier)
        .take(MAX_STEPS_BACK)
        .last()
        .filter(|it| it.defining_op(ir).is_none());
    root.and_then(|root| Function::of(ir, root.parent_block(ir)?.parent_op(ir)?)).is_some()
}

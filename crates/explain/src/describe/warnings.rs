//! Words each finding of a plan: what is wrong, its cause, and the fix.

use smalti_plan::{Axes, AxisId, Element, Finding, FindingKind, NodeId, PortId, Sharding};

use super::Solved;
use super::language::Language;
use crate::names::distinct;
use crate::partition_spec::{AxisName, listed};
use crate::show::counted;
use crate::{Warning, WarningKind};

struct Wording {
    kind: WarningKind,
    message: String,
    /// The annotations involved.
    annotations: Vec<NodeId>,
    advice: Vec<String>,
}

impl Wording {
    fn new(kind: WarningKind, message: String, advice: impl IntoIterator<Item = String>) -> Self {
        Self { kind, message, annotations: Vec::new(), advice: advice.into_iter().collect() }
    }

    fn involving(self, annotations: impl IntoIterator<Item = NodeId>) -> Self {
        Self { annotations: annotations.into_iter().collect(), ..self }
    }
}

impl Solved<'_> {
    pub(super) fn warnings(&self) -> Vec<Warning> {
        self.plan.findings(self.problem).iter().map(|finding| self.warning(finding)).collect()
    }

    fn warning(&self, finding: &Finding) -> Warning {
        let Wording { kind, message, annotations, advice } = self.wording(finding);
        let own_line = match finding.kind {
            FindingKind::UnusedAxis(_) => None,
            FindingKind::Uneven { .. } => self.annotation_line(finding.node),
            _ => self.line(finding.node),
        };
        let lines = annotations.iter().filter_map(|&annotation| self.annotation_line(annotation));
        let causes = distinct(annotations.iter().map(|&annotation| self.annotation_text(annotation)));
        Warning {
            kind,
            message,
            locations: distinct(own_line.into_iter().chain(lines)),
            bytes: finding.bytes,
            cost: if kind.costs_traffic() { "traffic" } else { "memory" },
            details: [causes, advice].concat(),
        }
    }

    fn wording(&self, finding: &Finding) -> Wording {
        match finding.kind {
            FindingKind::Conflict { ref from, ref to, is_detour, ref annotations } => {
                self.conflict(finding, [from, to], is_detour, annotations)
            }
            FindingKind::BatchLost { argument, ref axes, annotation, ref better } => {
                self.batch_lost(finding, argument, axes, better).involving(annotation)
            }
            FindingKind::ScannedDimension { dim, argument, ref better } => {
                self.scanned(finding, dim, argument, better.as_ref())
            }
            FindingKind::GatherBeforeCast { narrow, is_manual } => self.gather_before_cast(finding, narrow, is_manual),
            FindingKind::MissingRule { ref target } => missing_rule(target, self.language()),
            FindingKind::MissingDonation { argument } => self.missing_donation(finding, argument),
            FindingKind::UnusableDonation { argument, result } => self.unusable_donation(finding, argument, result),
            FindingKind::UnusedAxis(axis) => self.unused_axis(axis),
            FindingKind::Uneven { dim, pieces, port, annotation } => {
                self.uneven(finding, dim, pieces, port).involving([annotation])
            }
            FindingKind::Replicated { port, ref better } => self.replicated(finding, port, better.as_ref()),
        }
    }

    fn conflict(&self, finding: &Finding, ends: [&Sharding; 2], is_detour: bool, annotations: &[NodeId]) -> Wording {
        let tensor = self.shape_text(finding.tensor);
        let [from, to] = ends.map(|sharding| self.spec_text(sharding));
        let message = match is_detour {
            true => format!("Annotations conflict, and XLA gathers all of {tensor} to get from {from} to {to}"),
            false => format!("Annotations conflict, so {tensor} moves from {from} to {to}"),
        };
        let is_argument = |annotation: &NodeId| self.ports.get(annotation).is_some_and(|port| !port.is_result);
        let fix = if annotations.iter().all(is_argument) {
            "Fix: shard these arguments so that each axis stays on one dimension of the activations.".to_owned()
        } else if is_detour {
            format!(
                "Fix: use one spec on both sides, or move one axis at a time with {}.",
                self.language().constraint_function()
            )
        } else {
            format!("Fix, unless the exchange is meant: use {from} on both sides, or {to}.")
        };
        Wording::new(WarningKind::Conflict, message, [fix]).involving(annotations.iter().copied())
    }

    fn batch_lost(&self, finding: &Finding, argument: PortId, axes: &Axes, better: &Sharding) -> Wording {
        let axes: Vec<AxisName> = axes.iter().map(|&axis| AxisName::from(&self.axis(axis))).collect();
        let message = format!(
            "The batch axis {} of {} is lost at {}, which is {}",
            listed(&axes),
            self.name(argument),
            self.shape_text(finding.tensor),
            self.spec_text(self.plan.sharding(finding.tensor)),
        );
        Wording::new(
            WarningKind::BatchLost,
            message,
            [format!("Fix: {}", self.language().constrain("x", "x", &self.spec_text(better)))],
        )
    }

    fn scanned(&self, finding: &Finding, dim: usize, argument: Option<PortId>, better: Option<&Sharding>) -> Wording {
        let stack = self.subject(finding.tensor, argument);
        let message =
            format!("The scanned dimension {dim} of {stack} is sharded, so every iteration gathers all of it");
        let fix = match (better.map(|better| self.spec_text(better)), argument) {
            (Some(spec), Some(argument)) => format!("Fix: shard {} as {spec}.", self.name(argument)),
            (Some(spec), None) => format!("Fix, before the loop: {}", self.language().constrain("xs", "xs", &spec)),
            (None, _) => format!("Fix: leave dimension {dim} out of its spec."),
        };
        Wording::new(WarningKind::ScannedDimension, message, [fix])
    }

    fn gather_before_cast(&self, finding: &Finding, narrow: Element, is_manual: bool) -> Wording {
        let narrow = self.problem.element_name(narrow);
        let message = format!("{} is gathered before it is cast to {narrow}", self.shape_text(finding.tensor));
        let language = self.language();
        let cast = language.cast(narrow);
        let fix = if is_manual {
            format!("Fix: {}", language.all_gather(&cast))
        } else {
            let spec = self.spec_text(self.plan.sharding(finding.tensor));
            format!("Fix, before the gather: {}", language.constrain("w", &cast, &spec))
        };
        let caveat = "XLA may swap the two when it compiles for GPUs. The report counts the wider gather.".to_owned();
        Wording::new(WarningKind::GatherBeforeCast, message, [caveat, fix])
    }

    fn missing_donation(&self, finding: &Finding, argument: PortId) -> Wording {
        let message = format!("A result updates {}, but that is not donated", self.leaves(finding, argument));
        let fix = format!("Fix: {}", self.language().donate(self.problem.port(argument).root()));
        Wording::new(WarningKind::MissingDonation, message, [fix])
    }

    fn unusable_donation(&self, finding: &Finding, argument: PortId, result: Option<PortId>) -> Wording {
        let message = format!("No result can take the buffer of {}, which is donated", self.leaves(finding, argument));
        let spec = |port: PortId| self.spec_text(self.plan.sharding(self.problem.port(port).node));
        let how = self.language().result_shardings();
        let advice = match result.map(|result| (self.name(result), spec(result))) {
            Some((result, other)) if other != spec(argument) => vec![
                format!("{} is {}, but {result} is {other}.", self.name(argument), spec(argument)),
                format!("Fix: shard the argument as {other}, or give the result {} {how}.", spec(argument)),
            ],
            _ => vec!["Fix: return a result of its shape, type and sharding, or do not donate it.".to_owned()],
        };
        Wording::new(WarningKind::UnusableDonation, message, advice)
    }

    fn unused_axis(&self, id: AxisId) -> Wording {
        let axis = &self.problem.meshes().axes[id];
        let name = AxisName { name: axis.name.clone(), part: None };
        let message = format!("Nothing uses the axis {name}, so {} devices repeat the same work", self.plan.size(id));
        let mut advice = Vec::new();
        if axis.size == 1 {
            advice.push(
                "It was traced with size 1, and frameworks such as MaxText leave such axes out of their specs."
                    .to_owned(),
            );
            advice.push(format!(
                "Fix: lower the function on the new mesh, or name {name} in the spec of a weight or the batch."
            ));
        } else {
            advice.push(format!(
                "Fix: name {name} in the spec of a weight or the batch, as in P({name}), or give it size 1."
            ));
        }
        Wording::new(WarningKind::UnusedAxis, message, advice)
    }

    fn uneven(&self, finding: &Finding, dim: usize, pieces: i64, port: Option<PortId>) -> Wording {
        let sharding = self.plan.sharding(finding.tensor);
        let outcome = match pieces / sharding.pieces()[dim] {
            _ if port.is_none() => "padded".to_owned(),
            factor if sharding.is_whole() => format!("replicated, at {factor} times the memory"),
            factor => format!("only {}, at {factor} times the memory", self.spec_text(sharding)),
        };
        let tensor = self.subject(finding.tensor, port);
        let message = format!("Dimension {dim} of {tensor} does not divide into {pieces} pieces, so it is {outcome}");
        let size = self.plan.shape(self.problem, finding.tensor).dims[dim];
        let padded = size.unsigned_abs().checked_next_multiple_of(pieces.unsigned_abs()).unwrap_or(u64::MAX);
        let others =
            (finding.count > 1).then(|| format!("The same goes for {}.", counted(finding.count - 1, "other tensor")));
        let pad = self.language().pad_function();
        let fix = format!("Fix: make that size {padded}, as with {pad}, or shard another dimension.");
        Wording::new(WarningKind::Uneven, message, others.into_iter().chain([fix]))
    }

    fn replicated(&self, finding: &Finding, port: Option<PortId>, better: Option<&Sharding>) -> Wording {
        let tensors = port.map_or_else(|| self.shape_text(finding.tensor), |port| self.leaves(finding, port));
        let fix = better.map(|better| self.spec_text(better)).map(|spec| match port {
            Some(port) if self.problem.port(port).is_result => {
                format!("Fix, for example: give {} {spec} {}.", self.name(port), self.language().result_shardings())
            }
            Some(port) => format!("Fix, for example: shard {} as {spec}.", self.name(port)),
            None => format!("Fix, for example: {}", self.language().constrain("x", "x", &spec)),
        });
        Wording::new(WarningKind::Replicated, format!("Every device holds all of {tensors}"), fix)
    }

    fn language(&self) -> Language {
        if self.problem.is_built_in_rust() { Language::Rust } else { Language::Python }
    }

    fn name(&self, port: PortId) -> &str {
        self.port_name(self.problem.port(port))
    }

    /// `w (f32[4,4])`, or only the shape.
    fn subject(&self, tensor: NodeId, port: Option<PortId>) -> String {
        let shape = self.shape_text(tensor);
        port.map_or_else(|| shape.clone(), |port| format!("{} ({shape})", self.name(port)))
    }

    /// `argument`, or `12 tensors of params` if the finding is about more of its pytree.
    fn leaves(&self, finding: &Finding, argument: PortId) -> String {
        match finding.count {
            1 => self.subject(finding.tensor, Some(argument)),
            count => format!(
                "{count} tensors of {} (up to {})",
                self.problem.port(argument).root(),
                self.shape_text(finding.tensor)
            ),
        }
    }
}

fn missing_rule(target: &str, language: Language) -> Wording {
    let message = format!("The custom call {target} has no sharding rule, so XLA gathers its operands");
    let fix = format!("Fix: {}; --rule tries one.", language.give_rule());
    Wording::new(WarningKind::MissingRule, message, (!target.contains("callback")).then_some(fix))
}

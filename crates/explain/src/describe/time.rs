//! The time of a plan, summed up for the rows of a report.

use std::hash::Hash;

use hashbrown::HashMap;
use smalti_plan::{Activity, Bound, Clock, Machine, NodeId, Span, Timing};

use super::Solved;
use crate::names::{distinct, group};
use crate::{
    Collective, KernelTime, MachineSummary, Moment, Phase, Resource, ResourceTime, RowTime, ShardReport, Time,
};

/// Into how many parts the timeline cuts a step.
const MOMENTS: usize = 240;

impl From<&Machine> for MachineSummary {
    fn from(machine: &Machine) -> Self {
        Self {
            chip: machine.chip.name.clone(),
            devices: machine.devices,
            slices: machine.slices,
            topology: machine.topology.clone(),
            memory: machine.chip.device_memory(),
            description: machine.to_string(),
        }
    }
}

fn resource(span: &Span) -> Resource {
    match span.activity {
        Activity::Compute(Bound::Matrix) => Resource::Matrix,
        Activity::Compute(Bound::Memory) => Resource::Memory,
        Activity::Compute(Bound::Latency) => Resource::Latency,
        Activity::Collective(_) => Resource::Communication,
        Activity::Host => Resource::Host,
    }
}

fn total(spans: &[&Span]) -> RowTime {
    let add = |sum: RowTime, span: &&Span| RowTime {
        seconds: sum.seconds + span.seconds,
        exposed: sum.exposed + span.exposed,
    };
    spans.iter().fold(RowTime::default(), add)
}

/// For each of `rows`, the time of the spans that have it as their key.
fn times_of<'a, K: Eq + Hash>(
    rows: impl Iterator<Item = K>,
    keyed: impl Iterator<Item = (K, &'a Span)>,
) -> Vec<RowTime> {
    let mut spans: HashMap<K, Vec<&Span>> = HashMap::new();
    for (key, span) in keyed {
        spans.entry(key).or_default().push(span);
    }
    rows.map(|row| spans.get(&row).map(|spans| total(spans)).unwrap_or_default()).collect()
}

impl Solved<'_> {
    /// `planned` has the collectives of the plan, one by one, and `report` the rows that they make.
    pub(super) fn time(
        &self,
        clock: &Clock<'_>,
        machine: &Machine,
        planned: &[Collective],
        report: &ShardReport,
    ) -> Time {
        let timing = clock.time(self.plan);
        let exchanges = timing.spans.iter().filter_map(|span| match span.activity {
            Activity::Collective(position) => Some((&planned[position], span)),
            _ => None,
        });
        let by_resource = group(timing.spans.iter().map(|span| (resource(span), span)));
        let mut resources: Vec<ResourceTime> =
            by_resource.iter().map(|spans| ResourceTime { resource: resource(spans[0]), time: total(spans) }).collect();
        resources.sort_by(|a, b| b.time.exposed.total_cmp(&a.time.exposed));

        Time {
            machine: machine.into(),
            step: timing.step,
            compute: timing.compute,
            communication: timing.communication,
            exposed: timing.exposed,
            utilisation: if timing.step > 0.0 { timing.at_peak / timing.step } else { 0.0 },
            bound: resources.first().map_or(Resource::Latency, |most| most.resource),
            fits: report.memory.peak <= machine.chip.device_memory(),
            resources,
            axes: times_of(
                report.axes.iter().map(|row| &row.axes),
                exchanges.clone().map(|(it, span)| (&it.axes, span)),
            ),
            groups: times_of(
                report.groups.iter().map(|row| (&row.name[..], &row.kind, &row.axes)),
                exchanges.clone().map(|(it, span)| ((it.name(report.by), &it.kind, &it.axes), span)),
            ),
            collectives: times_of(
                report.collectives.iter().map(Collective::likeness),
                exchanges.map(|(it, span)| (it.likeness(), span)),
            ),
            kernels: self.kernel_times(&timing),
            timeline: self.timeline(&timing),
        }
    }

    fn kernel_times(&self, timing: &Timing) -> Vec<KernelTime> {
        let kernels = timing.spans.iter().filter(|span| matches!(span.activity, Activity::Compute(_)));
        let row = |spans: Vec<&Span>| {
            let slowest = spans.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap_or(&spans[0]);
            let during = |phase: Phase| {
                let own = spans.iter().filter(|span| self.phase(span.node) == phase);
                own.fold(0.0, |sum, span| sum + span.seconds)
            };
            KernelTime {
                location: self.line(slowest.node),
                op: self.kernel_name(slowest.node).to_owned(),
                bound: resource(slowest),
                seconds: total(&spans).seconds,
                forward: during(Phase::Forward),
                recomputed: during(Phase::Recomputed),
                backward: during(Phase::Backward),
            }
        };
        let by_line = group(kernels.map(|span| (self.problem.source(span.node).line(), span)));
        let mut rows: Vec<KernelTime> = by_line.into_iter().map(row).collect();
        rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        rows
    }

    fn kernel_name(&self, id: NodeId) -> &str {
        let source = self.problem.source(id);
        let primitive = if self.problem.is_dot(id) { Some("dot_general") } else { source.primitive() };
        self.problem.kernel_names(id).next().or(primitive).unwrap_or(source.op())
    }

    /// Lays the exposed times end to end. What a collective hides goes behind the kernels that follow its start.
    fn timeline(&self, timing: &Timing) -> Vec<Moment> {
        let mut moments = vec![Moment::default(); MOMENTS];
        let mut longest = vec![0.0; MOMENTS];
        let scale = if timing.step > 0.0 { MOMENTS as f64 / timing.step } else { 0.0 };
        let (mut start, mut backlog) = (0.0, 0.0);
        for span in &timing.spans {
            let end = start + span.exposed * scale;
            backlog += (span.seconds - span.exposed) * scale;
            for index in start as usize..MOMENTS.min(end.ceil() as usize) {
                let share = end.min(index as f64 + 1.0) - start.max(index as f64);
                let moment = &mut moments[index];
                if let Activity::Compute(bound) = span.activity {
                    *if bound == Bound::Matrix { &mut moment.matrix } else { &mut moment.other } += share;
                    moment.hidden += share.min(backlog);
                    backlog -= share.min(backlog);
                }
                if share > longest[index] {
                    longest[index] = share;
                    moment.location = self.line(span.node);
                    moment.phase = self.phase(span.node);
                }
            }
            start = end;
        }
        // In a loop, what starts last hides behind the next iteration, which is drawn before it.
        for moment in moments.iter_mut().rev() {
            let room = (moment.matrix + moment.other - moment.hidden).min(backlog);
            moment.hidden += room;
            backlog -= room;
        }
        moments
    }

    /// What the time assumes.
    pub(super) fn time_notes(&self, clock: &Clock<'_>) -> Vec<String> {
        let named = clock.unknown_kernels().filter_map(|node| Some((self.problem.kernel_names(node).next()?, node)));
        let unknown = group(named.map(|call| (call.0, call)));
        let mut notes = Vec::from_iter(unknown.first().map(|first| {
            let names = distinct(unknown.iter().map(|calls| calls[0].0)).join(", ");
            let places = self.places(unknown.iter().flatten().map(|&(_, node)| node));
            let advice = format!("Give its work as in --cost {}=2TFLOP.", first[0].0);
            format!("The work of {names}{places} is not known, so its time is that of reading and writing. {advice}")
        }));
        let guessed: Vec<_> = clock.attention_taken_for_causal().collect();
        if !guessed.is_empty() {
            notes.push(format!("The mask of the attention{} is taken to be causal.", self.places(guessed)));
        }
        notes
    }
}

//! The report as one page that needs no other file. `page.html` is its template, which escapes all text from the
//! program.

use std::cmp::Reverse;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::picture::picture;
use super::table::Table;
use super::time::duration;
use super::{INEXACT, place, shape};
use crate::bytes::readable;
use crate::names::group;
use crate::{Moment, PlanReport, Sample, ShardReport, Tensor, Time, Warning};

/// What the template shows.
#[derive(Serialize)]
struct Page<'a> {
    name: &'a str,
    facts: Vec<(&'static str, String)>,
    notes: &'a [String],
    plan: Option<PlanSection<'a>>,
    time: Option<TimeSection>,
    diff: Option<Changes>,
    reasons: Vec<String>,
    warnings: Vec<(&'a Warning, String)>,
    inexact: Option<&'static str>,
    axes: Table,
    by: &'static str,
    groups: Table,
    collectives: Table,
    peak: String,
    peak_place: String,
    curve: Vec<Bar>,
    roles: Table,
    holdings: Table,
    tensors: Table,
    choices: Vec<Choice>,
    /// The choice that is drawn first.
    largest: Option<usize>,
    /// SVG, in which all text is escaped.
    figures: Vec<String>,
    style: &'static str,
    script: &'static str,
}

#[derive(Serialize)]
struct Changes {
    facts: Vec<(&'static str, String)>,
    tables: Vec<(String, Table)>,
}

#[derive(Serialize)]
struct PlanSection<'a> {
    facts: Vec<(&'static str, String)>,
    obstacle: Option<String>,
    title: String,
    candidates: Table,
    python: &'a str,
}

#[derive(Serialize)]
struct TimeSection {
    step: String,
    timeline: Vec<Column>,
    resources: Table,
    kernels: Table,
}

/// A moment of the timeline. The heights are in hundredths.
#[derive(Serialize)]
struct Column {
    matrix: f64,
    compute: f64,
    hidden: f64,
    title: String,
}

/// A sample of the memory curve.
#[derive(Serialize)]
struct Bar {
    /// In hundredths of the peak.
    height: f64,
    is_peak: bool,
    title: String,
}

/// A tensor in the list of those that can be drawn.
#[derive(Clone, Default, Serialize)]
struct Choice {
    text: String,
    figure: usize,
}

impl Page<'_> {
    fn render(self) -> String {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // The ending of the name turns escaping on.
        let page = environment.render_named_str("page.html", include_str!("page.html"), Serde(self));
        page.expect("the template uses only what a page has") + "\n"
    }
}

impl PlanReport {
    /// The page of its [`report`](Self::report), with the plan at the top.
    pub fn to_html(&self) -> String {
        let plan = PlanSection {
            facts: self.summary(),
            obstacle: self.obstacle(),
            title: self.candidates_title(),
            candidates: self.candidate_table(),
            python: &self.python,
        };
        Page { plan: Some(plan), ..self.report.page() }.render()
    }
}

impl Time {
    fn section(&self) -> TimeSection {
        let column = |(index, moment): (usize, &Moment)| {
            let start = duration(self.step * index as f64 / self.timeline.len() as f64);
            let shares = [moment.matrix, moment.matrix + moment.other, moment.hidden];
            let [matrix, compute, hidden] = shares.map(|share| (100.0 * share).round());
            let title = format!("{start}: {}, {}", place(moment.location.as_deref()), moment.phase.title());
            Column { matrix, compute, hidden, title }
        };
        TimeSection {
            step: duration(self.step),
            timeline: self.timeline.iter().enumerate().map(column).collect(),
            resources: self.resource_table(),
            kernels: self.kernel_table(),
        }
    }
}

impl ShardReport {
    /// The report as an HTML page.
    pub fn to_html(&self) -> String {
        self.page().render()
    }

    fn page(&self) -> Page<'_> {
        let tensors: Vec<&Tensor> = self.arguments.iter().chain(&self.results).collect();
        let (choices, figures) = self.figures(&tensors);
        Page {
            name: &self.name,
            facts: self.summary(),
            notes: &self.notes,
            plan: None,
            time: self.time.as_ref().map(Time::section),
            diff: self
                .diff
                .as_ref()
                .map(|diff| Changes { facts: self.diff_summary(diff), tables: self.diff_tables(diff) }),
            reasons: self.explanations.iter().map(|it| self.explanation(it)).collect(),
            warnings: self.warnings.iter().map(|warning| (warning, warning.cost_text())).collect(),
            inexact: (!self.is_exact()).then_some(INEXACT),
            axes: self.axis_table(),
            by: self.by.title(),
            groups: self.group_table(),
            collectives: self.collective_table(),
            peak: readable(self.memory.peak),
            peak_place: self.peak_place(),
            curve: self.memory.curve.iter().map(|sample| self.bar(sample)).collect(),
            roles: self.role_table(),
            holdings: self.holding_table(),
            tensors: self.tensor_table(&tensors.iter().map(|&tensor| vec![tensor]).collect::<Vec<_>>()),
            choices,
            largest: (0..tensors.len()).min_by_key(|&index| Reverse(tensors[index].bytes)),
            figures,
            style: include_str!("page.css"),
            script: include_str!("page.js"),
        }
    }

    fn bar(&self, sample: &Sample) -> Bar {
        Bar {
            height: (1000.0 * sample.bytes as f64 / self.memory.peak.max(1) as f64).round() / 10.0,
            is_peak: sample.bytes == self.memory.peak,
            title: format!("{} at {}", readable(sample.bytes), place(sample.location.as_deref())),
        }
    }

    /// Tensors that are sharded alike share a figure.
    fn figures(&self, tensors: &[&Tensor]) -> (Vec<Choice>, Vec<String>) {
        let mut choices = vec![Choice::default(); tensors.len()];
        let mut figures = Vec::new();
        for alike in group(tensors.iter().enumerate().map(|(index, tensor)| ((&tensor.mesh, &tensor.dims), index))) {
            for &index in &alike {
                let tensor = tensors[index];
                let [whole, piece] = [&tensor.shape, &tensor.local_shape].map(|sizes| shape(&tensor.dtype, sizes));
                choices[index] =
                    Choice { text: format!("{}: {whole} in pieces of {piece}", tensor.name), figure: figures.len() };
            }
            let first = tensors[alike[0]];
            let own = self.meshes.iter().find(|mesh| Some(&mesh.name) == first.mesh.as_ref());
            figures.push(own.or(self.meshes.first()).map(|mesh| picture(mesh, first).svg()).unwrap_or_default());
        }
        (choices, figures)
    }
}

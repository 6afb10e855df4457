//! The report as text, which fits a screen. The alternate form, `{:#}`, leaves nothing out.

use std::cmp::Reverse;
use std::fmt::{self, Formatter};

use hashbrown::HashSet;

use super::screen::{Body, Screen, Section};
use super::table::{Cell, Table};
use super::{INEXACT, shape};
use crate::bytes::{readable, sum};
use crate::names::{group, printable, tail};
use crate::partition_spec::AxisName;
use crate::{Diff, Explanation, Link, ShardReport, Tensor, Warning};

/// The width of the titles in the summary.
pub const TITLE_WIDTH: usize = 10;

/// Of more arguments or results than this, those that are alike share a row.
const MAX_LISTED: usize = 12;

impl fmt::Display for ShardReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let writer = Writer {
            report: self,
            screen: if f.alternate() { Screen::UNLIMITED } else { Screen::USUAL },
            is_whole: f.alternate(),
        };
        let mut answers: Vec<String> = self.diff.iter().map(|diff| writer.diff(diff)).collect();
        answers.extend(self.explanations.iter().map(|it| self.explanation(it)));
        f.write_str(&if answers.is_empty() { writer.report() } else { answers.join("\n") })
    }
}

struct Writer<'a> {
    report: &'a ShardReport,
    screen: Screen,
    /// Whether to leave nothing out.
    is_whole: bool,
}

impl<'a> Writer<'a> {
    fn report(&self) -> String {
        let report = self.report;
        let mut sections = vec![self.summary(report.summary())];
        if let Some(time) = &report.time {
            sections.push(self.table("Time per step", time.resource_table(), 5));
            sections.push(self.table("Compute, by line", time.kernel_table(), 2));
        }
        if !report.collectives.is_empty() {
            sections.extend([self.axes(), self.groups()]);
        }
        if self.is_whole {
            sections.push(self.table("Collectives", report.collective_table().without_repeats(), 1));
        }
        sections.push(self.table(
            &format!("Memory per device at the peak{}", report.peak_place()),
            report.role_table(),
            6,
        ));
        if self.is_whole {
            sections.push(self.table("Alive at the peak", report.holding_table(), 1));
        }
        let warnings = report.warnings.iter().map(|warning| self.warning(warning)).collect();
        sections.push(Section::new(self.heading("Warnings, with their cost per device"), Body::Blocks(warnings), 1));
        sections.push(self.tensors("Arguments", report.arguments.iter().collect(), self.merges(&report.arguments)));
        sections.push(self.results());
        self.screen.show(sections)
    }

    fn diff(&self, diff: &Diff) -> String {
        let tables = self.report.diff_tables(diff).into_iter().map(|(title, table)| self.table(&title, table, 2));
        self.screen.show([self.summary(self.report.diff_summary(diff))].into_iter().chain(tables).collect())
    }

    fn summary(&self, facts: Vec<(&str, String)>) -> Section<'a> {
        let notes = self.report.notes.iter().map(|note| ("Note", note.clone()));
        let block =
            |(title, text): (&str, String)| self.screen.wrap(&format!("{title:TITLE_WIDTH$}"), TITLE_WIDTH, &text);
        Section::new(Vec::new(), Body::Blocks(facts.into_iter().chain(notes).map(block).collect()), 10)
    }

    fn heading(&self, title: &str) -> Vec<String> {
        vec![String::new(), tail(&printable(title), self.screen.columns)]
    }

    fn table(&self, title: &str, table: Table, share: usize) -> Section<'a> {
        Section::new(self.heading(title), Body::Table(table), share)
    }

    fn axes(&self) -> Section<'a> {
        let footnotes = if self.report.is_exact() { Vec::new() } else { self.screen.wrap("  ", 2, INEXACT) };
        Section { footnotes, ..self.table("Traffic per device, by mesh axis", self.report.axis_table(), 4) }
    }

    fn groups(&self) -> Section<'a> {
        let report = self.report;
        let describe_rest = Box::new(|first: usize| {
            format!(" of {} in all", readable(sum(report.groups[first..].iter().map(|it| it.traffic.bytes))))
        });
        let title = format!("Traffic per device, by {}", report.by.title());
        Section { describe_rest, ..self.table(&title, report.group_table().without_repeats(), 3) }
    }

    fn warning(&self, warning: &Warning) -> Vec<String> {
        let place = warning.locations.first().map(|line| format!("{line}: ")).unwrap_or_default();
        let mut lines = self.screen.wrap("  ", 4, &format!("{place}{} ({})", warning.message, warning.cost_text()));
        lines.extend(warning.details.iter().flat_map(|detail| self.screen.wrap("      ", 8, detail)));
        lines
    }

    /// Most results of a train step are updates of its arguments, and need no rows of their own.
    fn results(&self) -> Section<'a> {
        let ShardReport { arguments, results, .. } = self.report;
        let known: HashSet<_> = arguments.iter().map(likeness).collect();
        let others: Vec<&Tensor> = results.iter().filter(|result| !known.contains(&likeness(result))).collect();
        let familiar = results.len() - others.len();
        if !self.merges(results) || familiar == 0 {
            return self.tensors("Results", results.iter().collect(), self.merges(results));
        }
        let remark = format!("{familiar} with the shape and the sharding of an argument");
        if others.is_empty() {
            return Section::new(self.heading("Results"), Body::Blocks(vec![vec![format!("  {remark}")]]), 1);
        }
        self.tensors(&format!("Results, besides {remark}"), others, true)
    }

    /// Whether those of `tensors` that are alike share a row.
    fn merges(&self, tensors: &[Tensor]) -> bool {
        !self.is_whole && tensors.len() > MAX_LISTED
    }

    fn tensors(&self, title: &str, tensors: Vec<&Tensor>, merges: bool) -> Section<'a> {
        let rows = if merges {
            let mut rows = group(tensors.into_iter().map(|tensor| (likeness(tensor), tensor)));
            rows.sort_by_cached_key(|alike| Reverse(sum(alike.iter().filter_map(|tensor| tensor.bytes_per_device))));
            rows
        } else {
            tensors.into_iter().map(|tensor| vec![tensor]).collect()
        };
        self.table(title, self.report.tensor_table(&rows), 1)
    }
}

/// What tensors that share a row have in common.
fn likeness(tensor: &Tensor) -> impl Eq + std::hash::Hash {
    (&tensor.dtype, &tensor.shape, &tensor.spec, &tensor.memory_kind)
}

impl ShardReport {
    pub(super) fn explanation(&self, explanation: &Explanation) -> String {
        let Explanation { tensor, location, causes } = explanation;
        let place = location.as_ref().map(|line| format!(" at {line}")).unwrap_or_default();
        let mut lines = vec![format!(
            "{}{place}: {} {}",
            tensor.name,
            shape(&tensor.dtype, &tensor.shape),
            self.sharding_text(tensor)
        )];
        if causes.is_empty() {
            lines.push("  No axis cuts it: none reaches it, or an annotation keeps it whole.".to_owned());
        }
        for cause in causes {
            lines.push(format!(
                "  {} on dimension {} comes from {}",
                AxisName::from(&cause.axis),
                cause.dim,
                cause.annotation
            ));
            let row = |links: &[Link]| {
                let ops: Vec<&str> = links.iter().map(|link| link.op.as_str()).collect();
                [Cell::text(links[0].location.as_deref().unwrap_or("")), Cell::text(ops.join(", "))]
            };
            let table =
                Table::new(["", ""], cause.chain.chunk_by(|first, second| first.location == second.location).map(row));
            lines.extend(table.lines(usize::MAX).into_iter().skip(1).map(|line| format!("  {line}")));
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}

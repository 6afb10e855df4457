//! The tables of a [`Diff`].

use super::mesh_texts;
use super::table::{Cell, Table};
use super::time::duration;
use crate::bytes::readable;
use crate::{Change, Diff, ShardReport, TensorChange, TimeChange, WarningSummary};

impl ShardReport {
    /// The meshes and the totals, each with what it was before if it has changed.
    pub(super) fn diff_summary(&self, diff: &Diff) -> Vec<(&'static str, String)> {
        let [before, after] = [&diff.meshes, &self.meshes].map(|meshes| mesh_texts(meshes).join("; "));
        let mesh =
            if diff.meshes == self.meshes { format!("{after}, as before") } else { format!("{before} -> {after}") };
        let total = |change: &Change| match change.before == change.after {
            true => format!("{}, as before", readable(change.after)),
            false => format!("{} -> {}, {}", readable(change.before), readable(change.after), difference(change).text),
        };
        let mut lines = vec![("Mesh", mesh), ("Traffic", total(&diff.traffic)), ("Memory", total(&diff.peak))];
        if diff.host.before > 0 || diff.host.after > 0 {
            lines.push(("Host", total(&diff.host)));
        }
        lines.extend(diff.step.map(|TimeChange { before, after }| {
            let change = 100.0 * (after - before) / before.max(f64::MIN_POSITIVE);
            ("Time", format!("{} -> {} per step, {change:+.1}%", duration(before), duration(after)))
        }));
        let [new, gone] = [&diff.new_warnings, &diff.gone_warnings].map(Vec::len);
        lines.push(("Warnings", format!("{}: {new} new, {gone} gone", self.warnings.len())));
        lines
    }

    /// Each table that has rows, with its title.
    pub(super) fn diff_tables(&self, diff: &Diff) -> Vec<(String, Table)> {
        let warning = |(state, it): (&str, &WarningSummary)| {
            let line = it.locations.first().map_or("", String::as_str);
            [state, line, &it.message].map(Cell::text)
        };
        let warnings =
            diff.new_warnings.iter().map(|it| ("new", it)).chain(diff.gone_warnings.iter().map(|it| ("gone", it)));
        let tensor = |it: &TensorChange| {
            let [before, after] = [&it.before, &it.after].map(|text| text.as_deref().unwrap_or("(none)"));
            [&it.name, before, after].map(Cell::text)
        };
        let tables = [
            ("Traffic that changed, by mesh axis".to_owned(), change_table("Axes", &diff.axes)),
            (format!("Traffic that changed, by {}", self.by.title()), change_table("For", &diff.groups)),
            ("Memory that changed, by role".to_owned(), change_table("Role", &diff.roles)),
            ("Warnings that changed".to_owned(), Table::new(["Now", "Line", "Warning"], warnings.map(warning))),
            (
                "Arguments and results that changed".to_owned(),
                Table::new(["Name", "Before", "After"], diff.tensors.iter().map(tensor)),
            ),
        ];
        tables.into_iter().filter(|(_, table)| !table.rows.is_empty()).collect()
    }
}

fn change_table(title: &'static str, changes: &[Change]) -> Table {
    let row = |it: &Change| [Cell::text(&it.name), Cell::bytes(it.before), Cell::bytes(it.after), difference(it)];
    Table::new([title, "Before", "After", "Change"], changes.iter().map(row))
}

/// `+1.00 KiB (+25%)`
fn difference(&Change { before, after, .. }: &Change) -> Cell {
    let signed = i128::from(after) - i128::from(before);
    let size = format!("{}{}", if signed < 0 { '-' } else { '+' }, readable(after.abs_diff(before)));
    let text = if before == 0 { size } else { format!("{size} ({:+.1}%)", 100.0 * signed as f64 / before as f64) };
    Cell::number(text, signed)
}

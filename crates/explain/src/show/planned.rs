//! A [`PlanReport`] as text. All of it is Python, so that it can be saved as a module.

use std::fmt::{self, Formatter};

use super::counted;
use super::screen::Screen;
use super::table::{Cell, Table};
use super::text::TITLE_WIDTH;
use super::time::{duration, seconds_cell};
use crate::bytes::readable;
use crate::planning::TIE;
use crate::{Candidate, Parallelism, PlanReport, PlannedAxis, Storage};

/// What is left of a screen after `# `.
const COMMENTS: Screen = Screen { columns: Screen::USUAL.columns - 2, ..Screen::UNLIMITED };

impl PlannedAxis {
    /// `fsdp cuts the batch, and stores the weights in pieces`
    fn purpose(&self) -> Option<String> {
        let cuts = match self.parallelism? {
            Parallelism::Data => "cuts the batch",
            Parallelism::Expert => "cuts the experts",
            Parallelism::Sequence => "cuts the sequence",
            Parallelism::Tensor => return Some(format!("{} cuts the weights and their products", self.name)),
            Parallelism::None => return Some(format!("{} only repeats the work", self.name)),
        };
        let stores = match self.storage? {
            Storage::Replicated => "",
            Storage::State => " and stores the optimizer's state in pieces",
            Storage::Everything => " and stores the weights in pieces",
        };
        Some(format!("{} {cuts}{stores}", self.name))
    }
}

impl Candidate {
    fn used_axes(&self) -> impl Iterator<Item = &PlannedAxis> {
        self.axes.iter().filter(|axis| axis.size > 1)
    }

    fn mesh_text(&self) -> String {
        let axes: Vec<String> = self.used_axes().map(|axis| format!("{}={}", axis.name, axis.size)).collect();
        if axes.is_empty() { "one device".to_owned() } else { axes.join(", ") }
    }
}

impl PlanReport {
    /// Why no plan fits, and what would, if that is so.
    pub fn obstacle(&self) -> Option<String> {
        if self.fits {
            return None;
        }
        let memory = &self.report.memory;
        let shares = memory.roles.iter().filter(|share| share.bytes >= memory.peak / 20);
        let mut shares: Vec<_> = shares.collect();
        shares.sort_by_key(|share| std::cmp::Reverse(share.bytes));
        let shares: Vec<String> =
            shares.iter().map(|share| format!("{} ({})", share.role.title(), readable(share.bytes))).collect();
        let most = memory.alive.iter().max_by_key(|holding| holding.bytes);
        let most = most.map(|it| {
            format!(" The most is {} from {}, in pieces such as {}.", readable(it.bytes), it.source(), it.largest)
        });
        let remedy = match self.enough_devices {
            Some(devices) => format!("It would fit on {devices} devices."),
            None => "More devices would not help.".to_owned(),
        };
        Some(format!(
            "nothing fits in {} on {}. The least is {} per device, with {}: {}.{} {remedy}",
            readable(self.max_memory),
            counted(self.machine.devices.unsigned_abs(), "device"),
            readable(memory.peak),
            self.candidates[0].mesh_text(),
            shares.join(", "),
            most.unwrap_or_default(),
        ))
    }

    /// The few lines that a plan begins with.
    pub(super) fn summary(&self) -> Vec<(&'static str, String)> {
        let best = &self.candidates[0];
        let purposes = best.used_axes().filter_map(PlannedAxis::purpose);
        let own = best.keeps_annotations.then(|| "the program's own annotations are the best".to_owned());
        let mesh: Vec<String> = [best.mesh_text()].into_iter().chain(purposes).chain(own).collect();
        let mut lines = vec![("Machine", self.machine.description.clone()), ("Mesh", mesh.join("; "))];
        lines.extend(self.report.time.iter().flat_map(|time| time.summary(best.peak).into_iter().skip(1)));
        let [peak, limit] = [best.peak, self.max_memory].map(readable);
        lines.push(("Memory", format!("about {peak} per device at the peak, of at most {limit}")));
        lines
    }

    pub(super) fn candidates_title(&self) -> String {
        format!(
            "The best meshes of {} tried. A gap of up to {}% is a tie.",
            counted(self.tried as u64, "sharding"),
            100.0 * TIE
        )
    }

    pub(super) fn candidate_table(&self) -> Table {
        let best = &self.candidates[0];
        let row = |(it, what): (&Candidate, &str)| {
            let percent = 100.0 * (it.step / best.step.max(f64::MIN_POSITIVE) - 1.0);
            let is_best = std::ptr::eq(it, best);
            let gap =
                Cell::number(if is_best { String::new() } else { format!("{percent:+.1}%") }, (1e3 * percent) as i128);
            let verdict = match it {
                _ if it.peak > self.max_memory => "does not fit",
                _ if is_best => "best",
                Candidate { is_tie: true, .. } => "tie",
                _ => "slower",
            };
            let step = Cell { text: duration(it.step), ..seconds_cell(it.step) };
            [Cell::text(it.mesh_text()), step, gap, Cell::bytes(it.peak), Cell::text(verdict), Cell::text(what)]
        };
        let has_own = self.as_annotated.is_some() || self.candidates.iter().any(|it| it.keeps_annotations);
        let found = self.candidates.iter().map(|it| match it.keeps_annotations {
            true => (it, "the program's own"),
            false => (it, if has_own { "new" } else { "" }),
        });
        let given = self.as_annotated.iter().map(|it| (it, "the program as it is"));
        Table::new(["Mesh", "Step", "Gap", "Memory", "Verdict", "Annotations"], found.chain(given).map(row))
    }
}

impl fmt::Display for PlanReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let notes = self.report.notes.iter().map(|note| ("Note", note.clone()));
        let wrapped =
            |(title, text): (&str, String)| COMMENTS.wrap(&format!("{title:TITLE_WIDTH$}"), TITLE_WIDTH, &text);
        let mut lines: Vec<String> = self.summary().into_iter().chain(notes).flat_map(wrapped).collect();
        lines.extend([String::new(), self.candidates_title()]);
        lines.extend(self.candidate_table().lines(COMMENTS.columns));
        for line in lines {
            writeln!(f, "{}", format!("# {line}").trim_end())?;
        }
        if self.fits { write!(f, "\n{}", self.python) } else { Ok(()) }
    }
}

//! The report as text. The alternate form, `{:#}`, leaves nothing out.

use std::fmt::{self, Formatter};

use super::table::{Cell, Table, printable};
use super::{INEXACT, PLAN, collective_table, counted, holding_table, shape};
use crate::bytes::{readable, sum};
use crate::study::group;
use crate::{Collective, Explanation, ShardReport, Tensor};

const MAX_COLLECTIVES: usize = 25;
const MAX_HOLDINGS: usize = 8;
const MAX_WARNINGS: usize = 8;
/// Beyond this, tensors whose names differ only in numbers share a row.
const MAX_TENSORS: usize = 80;

fn split<'a, T>(f: &Formatter<'_>, items: &'a [T], limit: usize) -> (&'a [T], &'a [T]) {
    items.split_at(if f.alternate() || items.len() <= limit + 1 { items.len() } else { limit })
}

impl fmt::Display for ShardReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.explanations.is_empty() {
            let texts: Vec<String> = self.explanations.iter().map(|it| self.explanation(it)).collect();
            return f.write_str(&texts.join("\n"));
        }
        for (title, text) in self.summary().into_iter().chain(self.notes.iter().map(|note| ("Note", note.clone()))) {
            writeln!(f, "{title:10}{}", printable(&text))?;
        }
        self.write_collectives(f)?;
        self.write_memory(f)?;
        self.write_warnings(f)?;
        for (heading, tensors) in [("Arguments", &self.arguments), ("Results", &self.results)] {
            let folded = if f.alternate() || tensors.len() <= MAX_TENSORS { tensors.clone() } else { fold(tensors) };
            if !folded.is_empty() {
                write!(f, "\n{heading}\n{}", self.tensor_table(&folded))?;
            }
        }
        Ok(())
    }
}

impl ShardReport {
    fn write_collectives(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.collectives.is_empty() {
            return Ok(());
        }
        let (shown, rest) = split(f, &self.collectives, MAX_COLLECTIVES);
        let mut table = collective_table(shown);
        for (row, pair) in table.rows.iter_mut().skip(1).zip(shown.windows(2)) {
            if pair[0].location == pair[1].location {
                row[0] = Cell::text("");
            }
        }
        write!(f, "\nCollectives, per device: {PLAN}\n{table}")?;
        if !rest.is_empty() {
            let total = readable(sum(rest.iter().map(Collective::total)));
            writeln!(f, "  and {} of {total} in all, which --all shows", counted(rest.len() as u64, "more row"))?;
        }
        if shown.iter().all(|it| it.count_is_exact) { Ok(()) } else { writeln!(f, "  {INEXACT}") }
    }

    fn write_memory(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.memory.alive.is_empty() {
            return Ok(());
        }
        let (shown, rest) = split(f, &self.memory.alive, MAX_HOLDINGS);
        write!(
            f,
            "\nMemory, per device: alive at the estimated peak{}\n{}",
            printable(&self.peak_place()),
            holding_table(shown)
        )?;
        let total = readable(sum(rest.iter().map(|it| it.bytes)));
        if rest.is_empty() {
            Ok(())
        } else {
            writeln!(f, "  and {} of {total} in all", counted(rest.len() as u64, "more row"))
        }
    }

    fn write_warnings(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (shown, rest) = split(f, &self.warnings, MAX_WARNINGS);
        if !shown.is_empty() {
            writeln!(f, "\nWarnings, with their cost per device")?;
        }
        for warning in shown {
            let place = warning.locations.first().map(|line| format!("{line}: ")).unwrap_or_default();
            writeln!(f, "  {} ({})", printable(&format!("{place}{}", warning.message)), warning.cost())?;
            warning.details.iter().try_for_each(|detail| writeln!(f, "      {}", printable(detail)))?;
        }
        if rest.is_empty() { Ok(()) } else { writeln!(f, "  and {} more, which --all shows", rest.len()) }
    }

    pub(super) fn explanation(&self, explanation: &Explanation) -> String {
        let Explanation { tensor, location, causes } = explanation;
        let place = location.as_ref().map(|line| format!(" at {line}")).unwrap_or_default();
        let head =
            format!("{}{place}: {} {}", tensor.name, shape(&tensor.dtype, &tensor.shape), self.sharding_text(tensor));
        let mut text = printable(&head) + "\n";
        if causes.is_empty() {
            text += "  No axis cuts it: none reaches it, or an annotation keeps it whole.\n";
        }
        for cause in causes {
            text += &printable(&format!("  {} on dimension {} comes from {}", cause.axis, cause.dim, cause.annotation));
            let lines = cause.chain.chunk_by(|first, second| first.location == second.location);
            let row = |links: &[crate::Link]| {
                let ops: Vec<&str> = links.iter().map(|link| link.op.as_str()).collect();
                [Cell::text(links[0].location.as_deref().unwrap_or("")), Cell::Text(ops.join(", "))]
            };
            let table = Table::new(["", ""], lines.map(row)).to_string();
            text.extend(
                table.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") }),
            );
        }
        text
    }
}

/// Merges tensors that are alike and whose names differ only in numbers, such as the layers of a model.
fn fold(tensors: &[Tensor]) -> Vec<Tensor> {
    let parts = |name: &str| {
        let characters: Vec<char> = name.chars().collect();
        characters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter).collect::<Vec<_>>()
    };
    let keyed = tensors.iter().map(|tensor| {
        let stem = tensor.name.replace(|it: char| it.is_ascii_digit(), "");
        (
            (
                stem,
                parts(&tensor.name).len(),
                &tensor.dtype,
                &tensor.shape,
                &tensor.dims,
                &tensor.unreduced,
                &tensor.mesh,
            ),
            tensor,
        )
    });
    let merge = |alike: Vec<&Tensor>| {
        let mut name = parts(&alike[0].name);
        for other in &alike {
            name.iter_mut()
                .zip(parts(&other.name))
                .filter(|(own, other)| *own != other)
                .for_each(|(own, _)| "*".clone_into(own));
        }
        let times = if alike.len() > 1 { format!(" ({} times)", alike.len()) } else { String::new() };
        Tensor { name: name.concat() + &times, ..alike[0].clone() }
    };
    group(keyed).into_iter().map(merge).collect()
}

//! The report as one page that needs no other file. Text from the program is always escaped, and is never in a script.

use super::table::{Cell, Table};
use super::{INEXACT, PLAN, collective_table, holding_table, picture::picture, place, shape};
use crate::bytes::readable;
use crate::study::group;
use crate::{Memory, ShardReport, Tensor, Warning};

fn escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    entities.iter().fold(text.to_owned(), |text, (character, entity)| text.replace(*character, entity))
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escaped(text))
}

fn section(id: &str, title: &str, lead: &str, body: &str) -> String {
    format!("<section id=\"{id}\">{}{}\n{body}</section>\n", element("h2", title), element("p", lead))
}

impl ShardReport {
    /// The report as an HTML page.
    pub fn to_html(&self) -> String {
        let fact =
            |(title, text): &(&str, String)| format!("<div>{}{}</div>", element("dt", title), element("dd", text));
        let facts: String = self.summary().iter().map(fact).collect();
        let notes: String = self.notes.iter().map(|note| element("aside", note)).collect();
        let reasons: String = self.explanations.iter().map(|it| element("pre", &self.explanation(it))).collect();
        let inexact = if self.collectives.iter().all(|it| it.count_is_exact) { "" } else { INEXACT };
        let memory = curve(&self.memory) + &table(&holding_table(&self.memory.alive));
        let warnings: String = self.warnings.iter().map(warning).collect();
        let sections = [
            (&reasons, section("why", "Why", "Where each axis comes from.", &reasons)),
            (
                &facts,
                section(
                    "collectives",
                    "Collectives",
                    &format!("Per device. This is {PLAN}. {inexact}"),
                    &table(&collective_table(&self.collectives)),
                ),
            ),
            (
                &facts,
                section(
                    "memory",
                    "Memory",
                    &format!(
                        "Per device, as estimated. The table lists what is alive at the peak{}.",
                        self.peak_place()
                    ),
                    &memory,
                ),
            ),
            (&warnings, section("warnings", "Warnings", "Costs are per device.", &format!("<ul>{warnings}</ul>"))),
            (
                &facts,
                section(
                    "tensors",
                    "Arguments and results",
                    "Choose one to see how it lies on the mesh.",
                    &self.tensors(),
                ),
            ),
        ];
        let sections: String =
            sections.into_iter().filter(|(content, _)| !content.is_empty()).map(|(_, it)| it).collect();
        format!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
             <title>Sharding of {name}</title>\n<style>\n{}</style></head>\n\
             <body><h1>Sharding of {name}</h1>\n<dl>{facts}</dl>{notes}\n{sections}<script>\n{}</script></body></html>\n",
            include_str!("page.css"),
            include_str!("page.js"),
            name = escaped(&self.name),
        )
    }

    /// Tensors that are sharded alike share a picture.
    fn tensors(&self) -> String {
        let tensors: Vec<Tensor> = [&self.arguments[..], &self.results].concat();
        let (mut figures, mut options) = (String::new(), vec![String::new(); tensors.len()]);
        let alike = group(tensors.iter().enumerate().map(|(index, it)| ((&it.mesh, &it.dims), (index, it))));
        for (number, members) in alike.iter().enumerate() {
            let own = self.meshes.iter().find(|mesh| Some(&mesh.name) == members[0].1.mesh.as_ref());
            let drawing = own.or(self.meshes.first()).map(|mesh| picture(mesh, members[0].1).svg());
            figures += &format!("<figure hidden>{}</figure>\n", drawing.unwrap_or_default());
            for &(index, it) in members {
                let [whole, piece] = [&it.shape, &it.local_shape].map(|sizes| shape(&it.dtype, sizes));
                let text = escaped(&format!("{}: {whole} in pieces of {piece}", it.name));
                options[index] = format!("<option data-figure=\"{number}\">{text}</option>\n");
            }
        }
        let (options, table) = (options.concat(), table(&self.tensor_table(&tensors)));
        format!("<select aria-label=\"Tensor\">{options}</select>\n{figures}{table}")
    }
}

fn table(table: &Table) -> String {
    if table.rows.is_empty() {
        return element("p", "There are none.");
    }
    let title = |(column, title): (usize, &&str)| {
        let class = if table.has_numbers(column) { " class=\"number\"" } else { "" };
        format!("<th{class}>{}</th>", element("button", title))
    };
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) => element("td", text),
        Cell::Number(text, value) => format!("<td class=\"number\" data-value=\"{value}\">{}</td>", escaped(text)),
    };
    let head: String = table.titles.iter().enumerate().map(title).collect();
    let rows = table.rows.iter().map(|row| format!("<tr>{}</tr>\n", row.iter().map(cell).collect::<String>()));
    format!(
        "<div class=\"scroll\"><table><thead><tr>{head}</tr></thead>\n<tbody>{}</tbody></table></div>",
        rows.collect::<String>()
    )
}

fn warning(warning: &Warning) -> String {
    let line = warning.locations.first().map(|line| element("code", line) + " ").unwrap_or_default();
    let details: String = warning.details.iter().map(|detail| element("small", detail)).collect();
    format!("<li>{line}{} ({}){details}</li>\n", escaped(&warning.message), element("b", &warning.cost()))
}

/// A bar for each sample, which tells its line when pointed at.
fn curve(memory: &Memory) -> String {
    let bar = |(index, sample): (usize, &crate::Sample)| {
        let height = 100.0 * sample.bytes as f64 / memory.peak.max(1) as f64;
        let class = if sample.bytes == memory.peak { " class=\"peak\"" } else { "" };
        let title = element("title", &format!("{} at {}", readable(sample.bytes), place(sample.location.as_deref())));
        format!(
            "<rect{class} x=\"{index}\" y=\"{:.1}\" width=\"1\" height=\"{height:.1}\">{title}</rect>",
            100.0 - height
        )
    };
    format!(
        "<div class=\"curve\"><span>{}</span><svg role=\"img\" aria-label=\"Memory from the start to the end\" \
         viewBox=\"0 0 {} 100\" preserveAspectRatio=\"none\">{}</svg><span>start</span><span>end</span></div>\n",
        readable(memory.peak),
        memory.curve.len(),
        memory.curve.iter().enumerate().map(bar).collect::<String>(),
    )
}

//! The forms of a report. The text and the page show the same tables.

mod changes;
mod page;
mod picture;
mod planned;
mod screen;
mod table;
mod text;
pub mod time;

use self::table::{Cell, Table};
use self::time::time_cells;
use crate::bytes::{readable, sum};
use crate::{Collective, GroupBy, Holding, Mesh, Phase, RowTime, ShardReport, Share, Tensor, Traffic, Warning};

const INEXACT: &str =
    "~ is not exact: a branch, or a loop of unknown length, counts as one run, and a ragged op with its buffers.";

/// A mesh with more axes of size 1 than this only counts them.
const MAX_IDLE_AXES: usize = 3;

/// `f32[16,32]`, as JAX writes a shape.
pub fn shape(dtype: &str, sizes: &[Option<i64>]) -> String {
    let sizes: Vec<String> =
        sizes.iter().map(|size| size.map_or_else(|| "?".to_owned(), |it| it.to_string())).collect();
    format!("{dtype}[{}]", sizes.join(","))
}

/// `1 device`, `2 devices`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `sharding`, and where the tensor is if that is not the device.
pub fn placed(sharding: &str, memory_kind: Option<&str>) -> String {
    match memory_kind {
        None | Some("device") => sharding.to_owned(),
        Some(kind) => format!("{sharding} in {kind}"),
    }
}

fn place(location: Option<&str>) -> &str {
    location.unwrap_or("(no line)")
}

/// A line for each mesh. They are named if there are several.
fn mesh_texts(meshes: &[Mesh]) -> Vec<String> {
    let text = |mesh: &Mesh| {
        let idle = mesh.axes.iter().filter(|axis| axis.size == 1).count();
        let shown = mesh.axes.iter().filter(|axis| axis.size > 1 || idle <= MAX_IDLE_AXES);
        let mut axes: Vec<String> = shown.map(|axis| format!("{}={}", axis.name, axis.size)).collect();
        if idle > MAX_IDLE_AXES {
            axes.push(format!("{idle} axes of size 1"));
        }
        let name = if meshes.len() > 1 { format!("@{} ", mesh.name) } else { String::new() };
        format!("{name}{} ({})", axes.join(", "), counted(mesh.devices.unsigned_abs(), "device"))
    };
    meshes.iter().map(text).collect()
}

impl GroupBy {
    /// What the rows stand for, with what they fall back on.
    fn title(self) -> &'static str {
        match self {
            Self::Weight => "weight, or else by scope or caller",
            Self::Scope => "scope, or else by caller",
            Self::Caller => "caller",
            Self::Line => "line",
        }
    }
}

impl Phase {
    fn title(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Recomputed => "recomputed",
            Self::Backward => "backward",
        }
    }
}

impl Warning {
    fn cost_text(&self) -> String {
        format!("{} of {}", readable(self.bytes), self.cost)
    }
}

impl Traffic {
    /// The three phases are blank unless `has_phases`.
    fn cells(&self, has_phases: bool) -> [Cell; 4] {
        let [forward, recomputed, backward] = [self.forward, self.recomputed, self.backward]
            .map(|bytes| Cell::some_bytes(if has_phases { bytes } else { 0 }));
        let total = format!("{}{}", if self.is_exact { "" } else { "~" }, readable(self.bytes));
        [forward, recomputed, backward, Cell::number(total, self.bytes)]
    }
}

/// A row of the traffic by axis or by group. A column that is blank in every row is not shown.
struct TrafficRow<'a> {
    labels: [String; 3],
    traffic: &'a Traffic,
    line: &'a str,
}

impl Holding {
    fn source(&self) -> String {
        self.argument
            .as_ref()
            .map_or_else(|| place(self.location.as_deref()).to_owned(), |name| format!("argument {name}"))
    }
}

impl ShardReport {
    /// The few lines that a report begins with.
    fn summary(&self) -> Vec<(&'static str, String)> {
        let mut lines: Vec<_> = mesh_texts(&self.meshes).into_iter().map(|text| ("Mesh", text)).collect();
        let runs = counted(sum(self.collectives.iter().map(|it| it.count)), "collective");
        lines.push(("Traffic", format!("{} per device, in {runs}", readable(self.traffic))));
        let [peak, arguments, results] = [self.memory.peak, self.memory.arguments, self.memory.results].map(readable);
        lines
            .push(("Memory", format!("about {peak} per device at the peak; arguments {arguments}, results {results}")));
        if self.memory.host > 0 {
            lines.push((
                "Host",
                format!("{} more for each device, in the memory of its host", readable(self.memory.host)),
            ));
        }
        lines.extend(self.time.iter().flat_map(|time| time.summary(self.memory.peak)));
        lines.push((
            "Warnings",
            if self.warnings.is_empty() { "none".to_owned() } else { self.warnings.len().to_string() },
        ));
        lines
    }

    fn peak_place(&self) -> String {
        self.memory.peak_location.as_ref().map(|line| format!(", at {line}")).unwrap_or_default()
    }

    fn has_phases(&self) -> bool {
        self.collectives.iter().any(|it| it.phase != Phase::Forward)
    }

    fn is_exact(&self) -> bool {
        self.axes.iter().all(|it| it.traffic.is_exact)
    }

    fn axis_table(&self) -> Table {
        let times = self.time.as_ref().map(|time| &time.axes);
        let rows = self.axes.iter().map(|it| TrafficRow {
            labels: [it.axes.join(", "), it.kinds.join(", "), String::new()],
            traffic: &it.traffic,
            line: "",
        });
        self.traffic_table(["Axes", "Kinds", ""], rows, times)
    }

    fn group_table(&self) -> Table {
        let times = self.time.as_ref().map(|time| &time.groups);
        let rows = self.groups.iter().map(|it| TrafficRow {
            labels: [it.name.clone(), it.kind.clone(), it.axes.join(", ")],
            traffic: &it.traffic,
            line: it.locations.first().filter(|&line| *line != it.name).map_or("", String::as_str),
        });
        self.traffic_table(["For", "Kind", "Axes"], rows, times)
    }

    /// `titles` are those of the labels of the rows, and `times` has an item for each row.
    fn traffic_table<'a>(
        &self,
        titles: [&'static str; 3],
        rows: impl Iterator<Item = TrafficRow<'a>>,
        times: Option<&Vec<RowTime>>,
    ) -> Table {
        let has_phases = self.has_phases();
        let cells = |(index, row): (usize, TrafficRow<'_>)| {
            let [first, second, third] = row.labels.map(Cell::text);
            let [forward, recomputed, backward, total] = row.traffic.cells(has_phases);
            let [time, exposed] = time_cells(times, index);
            [first, second, third, forward, recomputed, backward, total, time, exposed, Cell::text(row.line)]
        };
        let [first, second, third] = titles;
        let titles = [first, second, third, "Forward", "Recomputed", "Backward", "Total", "Time", "Exposed", "Line"];
        let table = Table::new(titles, rows.enumerate().map(cells)).with_optional(&["Line"]);
        // Where there is no room for both, the times take the place of the phases.
        if times.is_some() { table.with_optional(&["Forward", "Recomputed", "Backward"]) } else { table }
    }

    fn collective_table(&self) -> Table {
        let row = |(index, it): (usize, &Collective)| {
            let [time, exposed] = time_cells(self.time.as_ref().map(|time| &time.collectives), index);
            let kind = if it.manual { format!("{} (manual)", it.kind) } else { it.kind.clone() };
            let phase = (it.phase != Phase::Forward).then(|| it.phase.title());
            let purpose = it.op.as_deref().into_iter().chain(phase).collect::<Vec<_>>().join(", ");
            let texts = [
                place(it.location.as_deref()),
                &kind,
                &it.axes.join(", "),
                &it.shape,
                &purpose,
                it.weight.as_deref().unwrap_or(""),
            ];
            let [line, kind, axes, shape, purpose, weight] = texts.map(Cell::text);
            let bytes =
                Cell::number(format!("{}{}", if it.is_upper_bound { "~" } else { "" }, readable(it.bytes)), it.bytes);
            let count = Cell::number(format!("{}{}", if it.count_is_exact { "" } else { "~" }, it.count), it.count);
            [line, kind, axes, shape, bytes, count, Cell::bytes(it.total()), time, exposed, purpose, weight]
        };
        let titles = ["Line", "Kind", "Axes", "Tensor", "Bytes", "Count", "Total", "Time", "Exposed", "For", "Weight"];
        Table::new(titles, self.collectives.iter().enumerate().map(row))
    }

    fn role_table(&self) -> Table {
        let row = |share: &Share| {
            let most = self.memory.alive.iter().find(|holding| holding.role == share.role)?;
            let percent = (100.0 * share.bytes as f64 / self.memory.peak as f64).round();
            let percent = Cell::number(format!("{percent}%"), share.bytes);
            Some([
                Cell::text(share.role.title()),
                Cell::bytes(share.bytes),
                percent,
                Cell::text(most.source()),
                Cell::text(&most.largest),
            ])
        };
        Table::new(
            ["Role", "Bytes", "Share", "Most from", "Largest piece there"],
            self.memory.roles.iter().filter_map(row),
        )
    }

    fn holding_table(&self) -> Table {
        let row = |it: &Holding| {
            [
                Cell::text(it.source()),
                Cell::text(it.role.title()),
                Cell::count(it.count),
                Cell::text(&it.largest),
                Cell::bytes(it.bytes),
            ]
        };
        Table::new(["From", "Role", "Tensors", "Largest piece", "Bytes"], self.memory.alive.iter().map(row))
    }

    fn sharding_text(&self, tensor: &Tensor) -> String {
        let spec = match &tensor.mesh {
            Some(mesh) if self.meshes.len() > 1 => format!("{} on @{mesh}", tensor.spec),
            _ => tensor.spec.clone(),
        };
        placed(&spec, tensor.memory_kind.as_deref())
    }

    /// Each row is for tensors that are alike, and has the name of the first.
    fn tensor_table(&self, rows: &[Vec<&Tensor>]) -> Table {
        let is_merged = rows.iter().any(|alike| alike.len() > 1);
        let row = |alike: &Vec<&Tensor>| {
            let tensor = alike[0];
            let [whole, piece] =
                [&tensor.shape, &tensor.local_shape].map(|sizes| Cell::text(shape(&tensor.dtype, sizes)));
            let count = if is_merged { Cell::count(alike.len() as u64) } else { Cell::default() };
            [
                Cell::text(&tensor.name),
                whole,
                Cell::text(self.sharding_text(tensor)),
                piece,
                Cell::bytes(tensor.bytes_per_device),
                count,
            ]
        };
        Table::new(["Name", "Shape", "Sharding", "Per device", "Bytes", "Alike"], rows.iter().map(row))
            .with_optional(&["Per device"])
    }
}

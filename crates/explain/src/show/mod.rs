//! The forms of a report. The text and the page show the same tables.

mod html;
mod json;
mod picture;
mod table;
mod text;

pub use self::table::printable;
use self::table::{Cell, Table};
use crate::bytes::{readable, sum};
use crate::{Axis, Collective, Holding, Mesh, ShardReport, Tensor, Warning};

const PLAN: &str = "Shardy's plan, which XLA may still merge or rewrite";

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

impl std::fmt::Display for Axis {
    /// `"data"`, or `"data":(2)4` for a part, as sdy writes it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.name)?;
        self.pre_size.map_or(Ok(()), |pre_size| write!(f, ":({pre_size}){}", self.size))
    }
}

impl Tensor {
    /// `[{"data"}, {}]`, as sdy writes it.
    pub fn sharding(&self) -> String {
        let set = |axes: &Vec<Axis>| format!("{{{}}}", axes.iter().map(Axis::to_string).collect::<Vec<_>>().join(", "));
        let dims = format!("[{}]", self.dims.iter().map(set).collect::<Vec<_>>().join(", "));
        if self.unreduced.is_empty() { dims } else { format!("{dims}, unreduced={}", set(&self.unreduced)) }
    }

    fn is_replicated(&self) -> bool {
        self.unreduced.is_empty() && self.dims.iter().all(Vec::is_empty)
    }
}

impl Mesh {
    fn text(&self) -> String {
        let axes: Vec<String> = self.axes.iter().map(|axis| format!("{}={}", axis.name, axis.size)).collect();
        format!("{} ({})", axes.join(", "), counted(self.devices.unsigned_abs(), "device"))
    }
}

impl Warning {
    fn cost(&self) -> String {
        format!("{} of {}", readable(self.bytes), if self.kind.costs_traffic() { "traffic" } else { "memory" })
    }
}

impl Collective {
    fn kind_text(&self) -> String {
        if self.manual { format!("{} (manual)", self.kind) } else { self.kind.clone() }
    }

    /// What is done for it: `dot_general`, or `dot_general, backward`.
    fn purpose(&self) -> String {
        let words = self.op.as_deref().into_iter().chain(self.backward.then_some("backward"));
        words.collect::<Vec<_>>().join(", ")
    }

    fn count_cell(&self) -> Cell {
        Cell::Number(format!("{}{}", if self.count_is_exact { "" } else { "~" }, self.count), self.count)
    }
}

const INEXACT: &str = "~ is within a branch, or a loop of unknown length, which counts as one run.";

fn place(location: Option<&str>) -> &str {
    location.unwrap_or("(no line)")
}

impl ShardReport {
    /// The few lines that a report begins with.
    fn summary(&self) -> Vec<(&'static str, String)> {
        let named =
            |mesh: &Mesh| if self.meshes.len() > 1 { format!("@{} {}", mesh.name, mesh.text()) } else { mesh.text() };
        let mut lines: Vec<_> = self.meshes.iter().map(|mesh| ("Mesh", named(mesh))).collect();
        let runs = counted(sum(self.collectives.iter().map(|it| it.count)), "collective");
        let [peak, arguments, results] = [self.memory.peak, self.memory.arguments, self.memory.results].map(readable);
        lines.extend([
            ("Traffic", format!("{} per device, in {runs}", readable(self.traffic()))),
            ("Memory", format!("about {peak} per device at the peak; arguments {arguments}, results {results}")),
            ("Warnings", if self.warnings.is_empty() { "none".to_owned() } else { self.warnings.len().to_string() }),
        ]);
        lines
    }

    fn peak_place(&self) -> String {
        self.memory.peak_location.as_ref().map(|line| format!(", at {line}")).unwrap_or_default()
    }

    fn sharding_text(&self, tensor: &Tensor) -> String {
        let text = if tensor.is_replicated() { "replicated".to_owned() } else { tensor.sharding() };
        match &tensor.mesh {
            Some(mesh) if self.meshes.len() > 1 => format!("{text} on @{mesh}"),
            _ => text,
        }
    }

    fn tensor_table(&self, tensors: &[Tensor]) -> Table {
        let row = |tensor: &Tensor| {
            let [whole, piece] =
                [&tensor.shape, &tensor.local_shape].map(|sizes| Cell::Text(shape(&tensor.dtype, sizes)));
            [
                Cell::text(&tensor.name),
                whole,
                Cell::Text(self.sharding_text(tensor)),
                piece,
                Cell::bytes(tensor.bytes_per_device),
            ]
        };
        Table::new(["Name", "Shape", "Sharding", "Per device", "Bytes"], tensors.iter().map(row))
    }
}

fn collective_table(collectives: &[Collective]) -> Table {
    let row = |it: &Collective| {
        let texts = [place(it.location.as_deref()), &it.kind_text(), &it.axes.join(", "), &it.shape, &it.purpose()];
        let [line, kind, axes, shape, purpose] = texts.map(Cell::text);
        [line, kind, axes, shape, Cell::bytes(it.bytes), it.count_cell(), Cell::bytes(it.total()), purpose]
    };
    Table::new(["Line", "Kind", "Axes", "Tensor", "Bytes", "Count", "Total", "For"], collectives.iter().map(row))
}

fn holding_table(holdings: &[Holding]) -> Table {
    let row = |it: &Holding| {
        let source = it
            .argument
            .as_ref()
            .map_or_else(|| place(it.location.as_deref()).to_owned(), |name| format!("argument {name}"));
        [Cell::Text(source), Cell::count(it.count), Cell::text(&it.largest), Cell::bytes(it.bytes)]
    };
    Table::new(["From", "Tensors", "Largest piece", "Bytes"], holdings.iter().map(row))
}

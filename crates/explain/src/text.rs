//! The report as text.

use std::fmt;

use smalti_ir::{Context, DYNAMIC, Type};
use smalti_shardy::{AxisRefAttr, TensorShardingAttr};

use crate::bytes::readable;
use crate::table::{Align, Table};
use crate::{MeshReport, ShardReport, TensorReport, Total};

/// `f32[16,32]`, as JAX writes a shape.
pub fn shape(cx: &Context, ty: Type) -> String {
    let Some(sizes) = ty.shape(cx) else { return ty.brief(cx) };
    let sizes: Vec<String> =
        sizes.iter().map(|&size| if size == DYNAMIC { "?".to_owned() } else { size.to_string() }).collect();
    format!("{}[{}]", ty.element(cx).brief(cx), sizes.join(","))
}

/// `[{"data"}, {}]`, as sdy writes the dimensions.
pub fn sharding(cx: &Context, sharding: Option<TensorShardingAttr>, names_mesh: bool) -> String {
    let Some(sharding) = sharding else { return "replicated".to_owned() };
    let axes = |axes: &mut dyn Iterator<Item = AxisRefAttr>| {
        format!("{{{}}}", axes.map(|axis| axis.text(cx)).collect::<Vec<_>>().join(", "))
    };
    let mut text = match sharding.sharded_axes(cx).next() {
        Some(_) => format!(
            "[{}]",
            sharding.dim_shardings(cx).iter().map(|dim| axes(&mut dim.axes(cx).iter())).collect::<Vec<_>>().join(", ")
        ),
        None => "replicated".to_owned(),
    };
    if !sharding.unreduced_axes(cx).is_empty() {
        text += &format!(", unreduced={}", axes(&mut sharding.unreduced_axes(cx).iter()));
    }
    match sharding.mesh_name(cx).filter(|_| names_mesh) {
        Some(mesh) => format!("{text} on @{}", mesh.as_str(cx)),
        None => text,
    }
}

fn mesh_line(mesh: &MeshReport) -> String {
    let axes: Vec<String> = mesh.axes.iter().map(|(name, size)| format!("{}={size}", name.escape_debug())).collect();
    let plural = if mesh.devices == 1 { "" } else { "s" };
    format!("Mesh @{}: {} ({} device{plural})", mesh.name.escape_debug(), axes.join(", "), mesh.devices)
}

fn tensor_table(title: &str, tensors: &[TensorReport]) -> Table<5> {
    let mut table = Table::new([Align::Left, Align::Left, Align::Left, Align::Left, Align::Right]);
    table.push([title, "Shape", "Sharding", "Per device", "Bytes per device"].map(str::to_owned));
    for tensor in tensors {
        let [whole, piece, sharding] = tensor.cells.clone();
        table.push([
            tensor.name.clone(),
            whole,
            sharding,
            piece,
            tensor.bytes_per_device.map_or_else(|| "?".to_owned(), readable),
        ]);
    }
    table
}

fn totals_table(rows: [(&str, Total); 3]) -> Table<4> {
    let mut table = Table::new([Align::Left, Align::Right, Align::Right, Align::Left]);
    table.push(["Total", "Per device", "Unsharded", ""].map(str::to_owned));
    for (name, total) in rows {
        let remark =
            if total.unknown > 0 { format!("without {} of unknown size", total.unknown) } else { String::new() };
        table.push([name.to_owned(), readable(total.bytes_per_device), readable(total.bytes), remark]);
    }
    table
}

impl fmt::Display for ShardReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.meshes.iter().try_for_each(|mesh| writeln!(f, "{}", mesh_line(mesh)))?;
        for function in &self.functions {
            if self.functions.len() > 1 {
                writeln!(f, "\nFunction @{}", function.name.escape_debug())?;
            }
            let (arguments, results) = (&function.arguments, &function.results);
            for (title, tensors) in [("Argument", arguments), ("Result", results)] {
                if !tensors.is_empty() {
                    write!(f, "\n{}", tensor_table(title, tensors))?;
                }
            }
            let both = Total::of(arguments.iter().chain(results));
            write!(
                f,
                "\n{}",
                totals_table([("Arguments", Total::of(arguments)), ("Results", Total::of(results)), ("Both", both)])
            )?;
        }
        Ok(())
    }
}

//! The report as JSON. Keys may be added, but none is renamed or changes its meaning.

use serde_json::{Value, json};

use crate::{Axis, Cause, Collective, Explanation, Holding, Memory, Mesh, ShardReport, Tensor, Warning};

impl ShardReport {
    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        let report = json!({
            "name": self.name,
            "meshes": list(&self.meshes, mesh),
            "traffic": self.traffic(),
            "collectives": list(&self.collectives, collective),
            "memory": memory(&self.memory),
            "warnings": list(&self.warnings, warning),
            "arguments": list(&self.arguments, tensor),
            "results": list(&self.results, tensor),
            "why": list(&self.explanations, explanation),
            "notes": self.notes,
        });
        format!("{report:#}\n")
    }
}

fn list<T>(items: &[T], each: fn(&T) -> Value) -> Value {
    items.iter().map(each).collect()
}

fn mesh(it: &Mesh) -> Value {
    json!({"name": it.name, "axes": list(&it.axes, |axis| json!({"name": axis.name, "size": axis.size})), "devices": it.devices})
}

/// `data`, or `data:(2)4` for a part.
fn axis(it: &Axis) -> Value {
    it.pre_size.map_or_else(|| it.name.clone(), |pre_size| format!("{}:({pre_size}){}", it.name, it.size)).into()
}

fn collective(it: &Collective) -> Value {
    json!({
        "kind": it.kind,
        "axes": it.axes,
        "bytes": it.bytes,
        "count": it.count,
        "count_is_exact": it.count_is_exact,
        "location": it.location,
        "manual": it.manual,
        "op": it.op,
        "backward": it.backward,
        "shape": it.shape,
    })
}

fn memory(it: &Memory) -> Value {
    let holding = |it: &Holding| json!({"location": it.location, "argument": it.argument, "count": it.count, "bytes": it.bytes, "largest": it.largest});
    json!({
        "arguments": it.arguments,
        "results": it.results,
        "peak": it.peak,
        "peak_location": it.peak_location,
        "alive": list(&it.alive, holding),
    })
}

fn warning(it: &Warning) -> Value {
    json!({
        "kind": it.kind.name(),
        "message": it.message,
        "locations": it.locations,
        "bytes": it.bytes,
        "cost": if it.kind.costs_traffic() { "traffic" } else { "memory" },
        "details": it.details,
    })
}

fn tensor(it: &Tensor) -> Value {
    json!({
        "name": it.name,
        "dtype": it.dtype,
        "shape": it.shape,
        "local_shape": it.local_shape,
        "mesh": it.mesh,
        "sharding": it.sharding(),
        "dims": list(&it.dims, |axes| list(axes, axis)),
        "unreduced": list(&it.unreduced, axis),
        "bytes": it.bytes,
        "bytes_per_device": it.bytes_per_device,
    })
}

fn explanation(it: &Explanation) -> Value {
    let cause = |it: &Cause| {
        let chain = list(&it.chain, |link| json!({"op": link.op, "location": link.location}));
        json!({"axis": axis(&it.axis), "dim": it.dim, "annotation": it.annotation, "chain": chain})
    };
    json!({"tensor": tensor(&it.tensor), "location": it.location, "causes": list(&it.causes, cause)})
}

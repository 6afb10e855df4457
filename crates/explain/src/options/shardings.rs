//! Gives an argument or result another sharding.

use smalti_ir::{Attr, Error, Function, Ir, Op, Result, ensure, error};
use smalti_shardy::{self as sdy, TensorShardingAttr};

use super::meshes;
use crate::names;
use crate::partition_spec::{AxisName, Entry, PartitionSpec};

/// An argument or result in the IR.
pub struct Port {
    pub name: String,
    function: Function,
    index: usize,
    is_result: bool,
}

impl Port {
    fn rank(&self, ir: &Ir) -> usize {
        let types = if self.is_result { self.function.outputs(ir) } else { self.function.inputs(ir) };
        types[self.index].rank(ir).unwrap_or(0)
    }

    pub fn sharding(&self, ir: &Ir) -> Option<TensorShardingAttr> {
        match self.is_result {
            true => sdy::result_sharding(ir, self.function, self.index),
            false => sdy::sharding_of(ir, self.function.arguments(ir)[self.index]),
        }
    }
}

pub fn ports(ir: &Ir, module: Op) -> Vec<Port> {
    let functions = smalti_plan::entries(ir, module);
    let mut ports = Vec::new();
    for &function in &functions {
        let argument_count = function.arguments(ir).len();
        for (position, name) in smalti_plan::port_names(ir, function, functions.len() > 1).into_iter().enumerate() {
            let result = position.checked_sub(argument_count);
            ports.push(Port { name, function, index: result.unwrap_or(position), is_result: result.is_some() });
        }
    }
    ports
}

/// Whether the sharding `text` has the axis `name`.
pub fn names_axis(text: &str, name: &str) -> bool {
    match PartitionSpec::parse(text) {
        Ok(spec) => spec.axes().any(|axis| axis.name == name),
        Err(_) => text.contains(name),
    }
}

/// Gives the sharding `text` to all arguments and results that `pattern` names.
pub fn set(ir: &mut Ir, module: Op, pattern: &str, text: &str) -> Result<()> {
    let ports = ports(ir, module);
    let names: Vec<&str> = ports.iter().map(|port| &port.name[..]).collect();
    for position in names::matching(&names, pattern)? {
        let port = &ports[position];
        let sharding = Some(read(ir, module, port, text)?.into());
        match port.is_result {
            true => Function::set_result_attr(port.function, ir, port.index, sdy::SHARDING, sharding),
            false => port.function.set_argument_attr(ir, port.index, sdy::SHARDING, sharding),
        }
    }
    Ok(())
}

/// The sharding is on the mesh that `port` has, or else on the first.
fn read(ir: &Ir, module: Op, port: &Port, text: &str) -> Result<TensorShardingAttr> {
    let advice = || Error::new("give each dimension its axes, as in P('data', None)");
    let unreadable = |why: Error| error!("cannot read the sharding {text}: {}", why.message()).with_note(advice());
    let in_sdy = match PartitionSpec::begins(text) {
        true => sdy_text(ir, PartitionSpec::parse(text).map_err(unreadable)?, port.rank(ir)),
        false => text.to_owned(),
    };
    let all = meshes::with_axes(ir, module);
    let own = port.sharding(ir).and_then(|sharding| sharding.mesh_name(ir));
    let mesh = all.iter().find(|mesh| Some(mesh.sym_name(ir)) == own).or(all.first());
    let mesh = mesh.ok_or_else(|| error!("the program has no mesh with axes"))?;
    let parsed = ir.parse_attr(format!("#sdy.sharding<{}, {in_sdy}>", ir.symbol(mesh.sym_name(ir)).display(ir)));
    let sharding = TensorShardingAttr::cast(ir, parsed.map_err(unreadable)?).ok_or_else(advice)?;

    let rank = port.rank(ir);
    ensure!(
        rank == sharding.rank(ir),
        "{} has {rank} dimensions, but its new sharding has {}",
        port.name,
        sharding.rank(ir)
    );
    let known: Vec<&str> = meshes::axes(ir, mesh.mesh(ir)).map(|(name, _)| name).collect();
    for name in sharding.axis_refs(ir).map(|axis| axis.name(ir).as_str(ir)) {
        ensure!(known.contains(&name), "the mesh has no axis {name:?}; it has {}", known.join(", "));
    }
    Ok(sharding)
}

/// Like JAX, this pads a spec that is shorter than `rank`.
fn sdy_text(ir: &Ir, mut spec: PartitionSpec, rank: usize) -> String {
    spec.entries.resize(rank.max(spec.entries.len()), Entry::default());
    let axis = |axis: &AxisName| {
        let part = axis.part.map(|(pre_size, size)| format!(":({pre_size}){size}")).unwrap_or_default();
        format!("{}{part}", Attr::from(ir.intern(&axis.name)).display(ir))
    };
    let set = |axes: &[AxisName]| format!("{{{}}}", axes.iter().map(axis).collect::<Vec<_>>().join(", "));
    let dim = |entry: &Entry| if entry.is_open { "{?}".to_owned() } else { set(&entry.axes) };
    let dims = spec.entries.iter().map(dim).collect::<Vec<_>>().join(", ");
    if spec.unreduced.is_empty() {
        format!("[{dims}]")
    } else {
        format!("[{dims}], unreduced={}", set(&spec.unreduced))
    }
}

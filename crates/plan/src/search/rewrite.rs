//! Replaces the annotations of a program, in a copy of its IR.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Attr, Builder, Context, Dict, Function, Ir, Op, Place, Replacer, Result, Type, error};
use smalti_shardy::{self as sdy, ManualComputationOp, MeshAttr, MeshOp, OpKind as Sdy, TensorShardingAttr};

use super::sites::{Position, Site, Use};
use crate::program::import::{SITE_NUMBER, entries};

/// The names of the axes that cut each dimension.
pub type NamedCuts = Vec<Vec<String>>;

/// The annotations that stay: those of arguments and results by their position, and constraints.
#[derive(Default)]
pub struct Kept {
    pub ports: HashSet<usize>,
    pub constraints: HashSet<Position>,
    /// Whether an axis of the mesh stays.
    pub has_axes: bool,
}

/// What becomes of a site.
pub enum Wrapping {
    Nothing,
    /// A constraint that says nothing yet, and that a search can fill in.
    Placeholder,
    Constraint(NamedCuts),
}

/// The annotations that a program is to have.
pub struct Annotations<'a> {
    pub mesh: Vec<(String, i64)>,
    pub kept: &'a Kept,
    /// For each argument and then each result. `None` leaves it to propagation.
    pub ports: Vec<Option<NamedCuts>>,
    pub sites: Vec<(&'a Site, Wrapping)>,
}

/// What stands in the way of a new mesh.
pub enum Fixed {
    Nothing,
    /// A `shard_map` or a kept annotation names axes of this mesh. More can be added unless a `shard_map` takes all.
    Axes {
        mesh: Vec<(String, i64)>,
        can_grow: bool,
    },
    /// The program has several meshes, or collectives of sdy.
    Everything,
}

fn meshes_with_axes(ir: &Ir, module: Op) -> impl Iterator<Item = MeshOp> {
    module.children(ir).filter_map(|op| op.cast::<MeshOp>(ir)).filter(|op| !op.mesh(ir).axes(ir).is_empty())
}

pub fn fixed(ir: &Ir, module: Op, kept: &Kept) -> Fixed {
    let mut maps = Vec::new();
    for op in module.walk(ir) {
        match Sdy::of(ir, op) {
            Some(Sdy::ManualComputation) => maps.extend(op.cast::<ManualComputationOp>(ir)),
            Some(
                Sdy::AllGather
                | Sdy::AllReduce
                | Sdy::AllSlice
                | Sdy::AllToAll
                | Sdy::ReduceScatter
                | Sdy::CollectivePermute,
            ) => {
                return Fixed::Everything;
            }
            _ => {}
        }
    }
    let meshes: HashSet<MeshAttr> = meshes_with_axes(ir, module).map(|op| op.mesh(ir)).collect();
    let names_axes = !maps.is_empty() || kept.has_axes || !kept.ports.is_empty() || !kept.constraints.is_empty();
    match meshes.into_iter().collect::<Vec<_>>()[..] {
        _ if !names_axes => Fixed::Nothing,
        [] => Fixed::Nothing,
        [mesh] => Fixed::Axes {
            mesh: mesh.axes(ir).iter().map(|axis| (axis.name(ir).as_str(ir).to_owned(), axis.size(ir))).collect(),
            can_grow: maps.iter().all(|map| map.manual_axes(ir).axes(ir).len() < mesh.axes(ir).len()),
        },
        _ => Fixed::Everything,
    }
}

/// A copy of `module` with these annotations in place of its own.
pub fn annotated(ir: &mut Ir, module: Op, annotations: &Annotations<'_>) -> Result<Op> {
    let copy = ir.clone_op(module);
    match annotate(ir, copy, annotations) {
        Ok(()) => Ok(copy),
        Err(error) => ir.erase(copy).and(Err(error)),
    }
}

fn annotate(ir: &mut Ir, module: Op, annotations: &Annotations<'_>) -> Result<()> {
    let ops: Vec<Op> = module.walk(ir).collect();
    let mesh = replace_mesh(ir, module, &ops, &annotations.mesh)?;
    let mut writer = Writer { mesh, known: HashMap::new() };
    for (number, (site, wrapping)) in annotations.sites.iter().enumerate() {
        let sharding = match wrapping {
            Wrapping::Nothing => continue,
            Wrapping::Placeholder => writer.parse(ir, vec!["{?}".to_owned(); site.dims.len()])?,
            Wrapping::Constraint(cuts) => writer.sharding(ir, cuts)?,
        };
        for &place in &site.uses {
            let constraint = constrain(ir, &ops, place, sharding)?;
            if matches!(wrapping, Wrapping::Placeholder) {
                ir.set_attr(constraint, SITE_NUMBER, ir.i64_attr(number as i64));
            }
        }
    }

    let entries = entries(ir, module);
    for (position, &op) in ops.iter().enumerate() {
        if !annotations.kept.constraints.contains(&position) && !entries.iter().any(|&entry| Op::from(entry) == op) {
            strip(ir, op)?;
        }
    }
    let mut port = 0;
    for function in entries {
        edit_ports(ir, function, |ir, attrs| {
            let position = port;
            port += 1;
            if annotations.kept.ports.contains(&position) {
                return Ok(unpaired(ir, attrs));
            }
            let cuts = annotations.ports.get(position).and_then(Option::as_ref);
            let sharding = cuts.map(|cuts| writer.sharding(ir, cuts)).transpose()?;
            Ok(with_sharding(ir, unpaired(ir, attrs), sharding))
        })?;
    }
    Ok(())
}

/// Gives every mesh with axes the `axes`, or adds one. Gives the name of the first.
fn replace_mesh(ir: &mut Ir, module: Op, ops: &[Op], axes: &[(String, i64)]) -> Result<String> {
    let axes: Vec<(&str, i64)> = axes.iter().map(|(name, size)| (&name[..], *size)).collect();
    let new = MeshAttr::with_axes(ir, &axes)?;
    let devices = new.device_count(ir);
    ir.set_attr(module, "mhlo.num_partitions", ir.wrapping_int(Type::I32, devices));

    let old: Vec<MeshOp> = meshes_with_axes(ir, module).collect();
    let Some(first) = old.first() else {
        let is_free = |name: &String| {
            module.children(ir).all(|op| smalti_ir::symbols::name(ir, op).is_none_or(|it| it.as_str(ir) != name))
        };
        let name = (0..).map(|count| format!("mesh{}", "_".repeat(count))).find(is_free).unwrap_or_default();
        let first = module.children(ir).next().ok_or_else(|| error!("the program is empty"))?;
        sdy::mesh(&mut Builder::at(ir, Place::Before(first)), &name, &axes)?;
        return Ok(name);
    };
    let name = first.sym_name(ir).as_str(ir).to_owned();
    let replaced: Vec<Attr> = old.iter().map(|op| op.mesh(ir).into()).collect();
    let mut replacer = Replacer::new(|_: &Context, attr| replaced.contains(&attr).then_some(new.into()));
    for &op in ops {
        replacer.replace_in_op(ir, op);
    }
    for op in old {
        ir.remove_attr(op, "stablehlo.mesh");
    }
    Ok(name)
}

struct Writer {
    mesh: String,
    known: HashMap<Vec<String>, TensorShardingAttr>,
}

impl Writer {
    fn sharding(&mut self, ir: &Ir, cuts: &NamedCuts) -> Result<TensorShardingAttr> {
        let quoted = |name: &String| Attr::from(ir.intern(name)).display(ir).to_string();
        let dim = |axes: &Vec<String>| format!("{{{}}}", axes.iter().map(quoted).collect::<Vec<_>>().join(", "));
        self.parse(ir, cuts.iter().map(dim).collect())
    }

    fn parse(&mut self, ir: &Ir, dims: Vec<String>) -> Result<TensorShardingAttr> {
        if let Some(&known) = self.known.get(&dims) {
            return Ok(known);
        }
        let text = format!("#sdy.sharding<{}, [{}]>", ir.symbol(ir.intern(&self.mesh)).display(ir), dims.join(", "));
        let sharding =
            TensorShardingAttr::cast(ir, ir.parse_attr(&text)?).ok_or_else(|| error!("{text} is no sharding"))?;
        Ok(*self.known.entry(dims).or_insert(sharding))
    }
}

fn constrain(ir: &mut Ir, ops: &[Op], place: Use, sharding: TensorShardingAttr) -> Result<Op> {
    let (Use::Result(position) | Use::Operand(position, _)) = place;
    let op = ops[position];
    let (value, spot) = match place {
        Use::Result(_) => (op.results(ir)[0], Place::After(op)),
        Use::Operand(_, index) => (op.operands(ir)[index], Place::Before(op)),
    };
    let loc = op.loc(ir);
    let constrained = sdy::sharding_constraint(&mut Builder::at(ir, spot).with_loc(loc), value, sharding)?;
    let constraint = constrained.defining_op(ir).ok_or_else(|| error!("a constraint has no op"))?;
    match place {
        Use::Result(_) => {
            ir.replace_all_uses(value, constrained);
            ir.set_operand(constraint, 0, value);
        }
        Use::Operand(_, index) => ir.set_operand(op, index, constrained),
    }
    Ok(constraint)
}

/// Passes the attributes of each argument and then of each result through `edit`.
fn edit_ports(ir: &mut Ir, function: Function, mut edit: impl FnMut(&Ir, Dict) -> Result<Dict>) -> Result<()> {
    let arguments = (0..function.inputs(ir).len()).map(|index| edit(ir, function.argument_attrs(ir, index)));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let results = (0..function.outputs(ir).len()).map(|index| edit(ir, function.result_attrs(ir, index)));
    let results = results.collect::<Result<Vec<_>>>()?;
    function.set_argument_attrs(ir, &arguments);
    function.set_result_attrs(ir, &results);
    Ok(())
}

/// The annotation of GSPMD goes too, which JAX writes for a program on one device.
fn with_sharding(ir: &Ir, attrs: Dict, sharding: Option<TensorShardingAttr>) -> Dict {
    attrs.with(ir, "mhlo.sharding", None).with(ir, sdy::SHARDING, sharding.map(Attr::from))
}

/// JAX pairs a donated argument with a result of its shape, which may now be cut differently. XLA is left to pair them.
fn unpaired(ir: &Ir, attrs: Dict) -> Dict {
    match attrs.get(ir, "tf.aliasing_output") {
        Some(_) => attrs.with(ir, "tf.aliasing_output", None).with(ir, "jax.buffer_donor", Some(Attr::TRUE)),
        None => attrs,
    }
}

fn strip(ir: &mut Ir, op: Op) -> Result<()> {
    if let Some(function) = Function::of(ir, op) {
        return edit_ports(ir, function, |ir, attrs| Ok(with_sharding(ir, attrs, None)));
    }
    let names: &[&str] = match Sdy::of(ir, op) {
        Some(Sdy::ShardingConstraint | Sdy::Reshard | Sdy::DataFlowEdge) => {
            ir.replace_all_uses(op.results(ir)[0], op.operands(ir)[0]);
            return ir.erase(op);
        }
        Some(Sdy::NamedComputation) => &["in_shardings", "out_shardings"],
        // A sharding without dimensions names the device of a callback.
        _ if op.results(ir).iter().any(|result| result.ty(ir).rank(ir) > Some(0)) => &[sdy::SHARDING],
        _ => &[],
    };
    for name in names {
        ir.remove_attr(op, name);
    }
    Ok(())
}

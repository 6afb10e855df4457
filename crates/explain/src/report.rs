//! What the report says, gathered from a propagated module.

use smalti_ir::{Dict, Error, Function, Ir, LocKind, Op, Result, Type, Value, ensure, error};
use smalti_shardy as sdy;
use smalti_shardy::{MeshOp, TensorShardingAttr};

use crate::bytes;

/// How the arguments and results of a program lie on its devices. `Display` gives the table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardReport {
    /// The meshes that have axes.
    pub meshes: Vec<MeshReport>,
    /// The function `main`, or else each public one.
    pub functions: Vec<FunctionReport>,
}

/// A device mesh.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MeshReport {
    /// Its name.
    pub name: String,
    /// The name and size of each axis, from major to minor.
    pub axes: Vec<(String, i64)>,
    /// The number of its devices.
    pub devices: i64,
}

/// A function that the program is entered by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Its name.
    pub name: String,
    /// Its arguments.
    pub arguments: Vec<TensorReport>,
    /// Its results.
    pub results: Vec<TensorReport>,
}

/// An argument or a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorReport {
    /// Its name in JAX, such as `params['embed']`; else `%arg0` or `result[0]`.
    pub name: String,
    /// Its whole type.
    pub ty: Type,
    /// The type of each device's piece.
    pub local_type: Type,
    /// Its sharding; `None` if it is replicated for want of any.
    pub sharding: Option<TensorShardingAttr>,
    /// The bytes of the whole tensor, if its shape is static.
    pub bytes: Option<u64>,
    /// The bytes of each device's piece, if its shape is static.
    pub bytes_per_device: Option<u64>,
    /// The whole shape, the piece's shape and the sharding, as the table shows them.
    pub(crate) cells: [String; 3],
}

/// The sizes of some tensors together.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Total {
    /// The bytes of the whole tensors.
    pub bytes: u64,
    /// The bytes on each device.
    pub bytes_per_device: u64,
    /// How many tensors are left out because their size is not known.
    pub unknown: usize,
}

impl Total {
    /// The sum over `tensors`.
    pub fn of<'a>(tensors: impl IntoIterator<Item = &'a TensorReport>) -> Self {
        tensors.into_iter().fold(Self::default(), |total, tensor| match tensor.bytes.zip(tensor.bytes_per_device) {
            Some((whole, piece)) => Self {
                bytes: total.bytes.saturating_add(whole),
                bytes_per_device: total.bytes_per_device.saturating_add(piece),
                ..total
            },
            None => Self { unknown: total.unknown + 1, ..total },
        })
    }
}

/// Propagates the shardings of `module`, in place, and reports on it.
pub fn shard(ir: &mut Ir, module: impl Into<Op>) -> Result<ShardReport> {
    let module: Op = module.into();
    ir.verify(module)?;
    sdy::propagate(ir, module)?;
    let meshes: Vec<MeshOp> = module.children(ir).filter_map(|op| op.cast(ir)).collect();
    if meshes.is_empty() {
        let advice = "give jax.jit arguments or out_shardings that have a NamedSharding, \
                      and save jax.jit(f).lower(...).as_text(debug_info=True)";
        return Err(error!("the program has no sdy.mesh, so nothing in it is sharded")
            .at(module.position(ir))
            .with_note(Error::new(advice)));
    }
    let meshes: Vec<MeshReport> =
        meshes.into_iter().map(|mesh| mesh_report(ir, mesh)).filter(|mesh| !mesh.axes.is_empty()).collect();
    let entries = sdy::entry_functions(ir, module).into_iter().filter_map(|op| Function::of(ir, op));
    let functions = entries.filter(|function| !function.is_declaration(ir));
    let functions = functions
        .map(|function| Gatherer { ir, function, names_meshes: meshes.len() > 1 }.function())
        .collect::<Result<Vec<_>>>()?;
    ensure!(!functions.is_empty(), "the program has no public function to report on");
    Ok(ShardReport { meshes, functions })
}

fn mesh_report(ir: &Ir, op: MeshOp) -> MeshReport {
    let mesh = op.mesh(ir);
    let axes = mesh.axes(ir).iter().map(|axis| (axis.name(ir).as_str(ir).to_owned(), axis.size(ir))).collect();
    MeshReport { name: op.sym_name(ir).as_str(ir).to_owned(), axes, devices: mesh.device_count(ir) }
}

struct Gatherer<'a> {
    ir: &'a Ir,
    function: Function,
    /// Whether a sharding must say which mesh it is on.
    names_meshes: bool,
}

impl Gatherer<'_> {
    fn function(&self) -> Result<FunctionReport> {
        let Self { ir, function, .. } = *self;
        let argument = |(index, &value): (usize, &Value)| {
            let name =
                self.jax_name(function.argument_attrs(ir, index), "jax.arg_info").or_else(|| self.located_name(value));
            self.tensor(name.unwrap_or_else(|| format!("%arg{index}")), value.ty(ir), sdy::sharding_of(ir, value))
        };
        let result = |(index, &ty): (usize, &Type)| {
            let name = self.jax_name(function.result_attrs(ir, index), "jax.result_info");
            self.tensor(
                name.unwrap_or_else(|| format!("result[{index}]")),
                ty,
                sdy::result_sharding(ir, function, index),
            )
        };
        Ok(FunctionReport {
            name: function.name(ir).as_str(ir).to_owned(),
            arguments: function.arguments(ir).iter().enumerate().map(argument).collect::<Result<_>>()?,
            results: function.outputs(ir).iter().enumerate().map(result).collect::<Result<_>>()?,
        })
    }

    fn jax_name(&self, attrs: Dict, key: &str) -> Option<String> {
        attrs.get(self.ir, key)?.as_str(self.ir).filter(|name| !name.is_empty()).map(str::to_owned)
    }

    /// JAX writes the name of an argument as its location.
    fn located_name(&self, argument: Value) -> Option<String> {
        let LocKind::Name { name, .. } = argument.loc(self.ir).kind(self.ir) else { return None };
        Some(name.as_str(self.ir).to_owned())
    }

    fn tensor(&self, name: String, ty: Type, sharding: Option<TensorShardingAttr>) -> Result<TensorReport> {
        let ir = self.ir;
        let local_type = sdy::local_type(ir, self.function, ty, sharding)?;
        let cells = [
            crate::text::shape(ir, ty),
            crate::text::shape(ir, local_type),
            crate::text::sharding(ir, sharding, self.names_meshes),
        ];
        Ok(TensorReport {
            name,
            ty,
            local_type,
            sharding,
            bytes: bytes::size_of(ir, ty),
            bytes_per_device: bytes::size_of(ir, local_type),
            cells,
        })
    }
}

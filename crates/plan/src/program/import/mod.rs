//! Reads the IR into a [`Program`], with a copy of a function for each call.

mod annotations;
mod calls;
mod control;
mod ops;
mod ruled;

use hashbrown::HashMap;
use smalti_ir::{Dict, Function, Ir, Loc, LocKind, Op, Region, Result, SideTable, Traits, Type, Value, ensure};
use smalti_ir::{interrupt, limits};
use smalti_shardy::{self as sdy, MeshAttr, TensorShardingAttr};
use smalti_stablehlo::quant::UniformType;

use super::{
    Element, Kind, ManualId, Node, NodeId, Operands, Port, Program, Scope, ScopeId, ScopeKind, Shape, ShapeId, Site,
    SiteId, SpecId,
};
use crate::ids::{self, Id};
use crate::mesh::MeshId;

/// The attribute that makes a constraint a placeholder of a search.
pub const SITE_NUMBER: &str = "smalti.site";

pub fn import(ir: &Ir, module: Op) -> Result<Program> {
    import_with_origins(ir, module).map(|(program, _)| program)
}

/// Also gives, for each node that is the result of an op, that op.
pub fn import_with_origins(ir: &Ir, module: Op) -> Result<(Program, Vec<Option<Op>>)> {
    let entries = entries(ir, module);
    ensure!(!entries.is_empty(), "the program has no public function to report on");
    let mut importer = Importer {
        ir,
        program: Program::default(),
        callees: calls::Callees::new(ir, module, &entries)?,
        nodes: SideTable::default(),
        origins: Vec::new(),
        shapes: HashMap::new(),
        specs: HashMap::new(),
        meshes: HashMap::new(),
        groups: HashMap::new(),
        place: Place::default(),
        manual_mesh: None,
    };
    let program = &mut importer.program;
    program.scopes.push(Scope { kind: ScopeKind::Entry, parent: ScopeId::default(), control: None });
    program.manuals.intern(Vec::new());
    program.sites.intern(Site { loc: Loc::UNKNOWN, parent: SiteId::default(), name: None });
    importer.declare_meshes(module);
    for &function in &entries {
        importer.entry(function, entries.len() > 1)?;
    }
    Ok((importer.program, importer.origins))
}

/// The functions whose arguments and results are those of the program.
pub fn entries(ir: &Ir, module: Op) -> Vec<Function> {
    let functions = sdy::entry_functions(ir, module).into_iter().filter_map(|op| Function::of(ir, op));
    functions.filter(|function| !function.is_declaration(ir)).collect()
}

/// The names that JAX gives to the arguments of `function`, and then those of its results.
pub fn port_names(ir: &Ir, function: Function, is_one_of_several: bool) -> Vec<String> {
    let prefix = if is_one_of_several { format!("{}:", function.name(ir).as_str(ir)) } else { String::new() };
    let named = |name: Option<&str>, fallback: String| {
        format!("{prefix}{}", name.filter(|name| !name.is_empty()).unwrap_or(&fallback))
    };
    let arguments = function.arguments(ir).iter().enumerate().map(|(index, argument)| {
        let located = match argument.loc(ir).kind(ir) {
            LocKind::Name { name, .. } => Some(name.as_str(ir)),
            _ => None,
        };
        let info = function.argument_attrs(ir, index).get(ir, "jax.arg_info").and_then(|info| info.as_str(ir));
        named(info.or(located), format!("%arg{index}"))
    });
    let results = (0..function.outputs(ir).len()).map(|index| {
        let info = function.result_attrs(ir, index).get(ir, "jax.result_info").and_then(|info| info.as_str(ir));
        named(info, format!("result[{index}]"))
    });
    arguments.chain(results).collect()
}

/// Where new nodes go.
#[derive(Clone, Copy, Default)]
struct Place {
    scope: ScopeId,
    manual: ManualId,
    site: SiteId,
}

struct Importer<'a> {
    ir: &'a Ir,
    program: Program,
    callees: calls::Callees,
    /// The node of each value, in the call that is being read.
    nodes: SideTable<Value, NodeId>,
    origins: Vec<Option<Op>>,
    shapes: HashMap<Type, ShapeId>,
    specs: HashMap<TensorShardingAttr, Option<SpecId>>,
    meshes: HashMap<MeshAttr, MeshId>,
    /// The position of each sharding group in the program's list.
    groups: HashMap<i64, usize>,
    place: Place,
    /// The mesh of the innermost `shard_map`.
    manual_mesh: Option<MeshId>,
}

impl Importer<'_> {
    fn entry(&mut self, function: Function, is_one_of_several: bool) -> Result<()> {
        let ir = self.ir;
        let op = Op::from(function);
        let memory_kind = |attrs: Dict| attrs.get(ir, "mhlo.memory_kind").and_then(|kind| kind.as_str(ir));
        let is_on_host = |attrs: Dict| memory_kind(attrs).is_some_and(|kind| kind.ends_with("_host"));
        let mut nodes = Vec::new();
        self.place = Place::default();
        for (index, &argument) in function.arguments(ir).iter().enumerate() {
            let attrs = function.argument_attrs(ir, index);
            let is_donor = attrs.get(ir, "jax.buffer_donor").is_some_and(|flag| flag.as_bool() != Some(false));
            let is_donated = is_donor || attrs.get(ir, "tf.aliasing_output").is_some();
            let shape = self.shape(op, argument.ty(ir))?;
            let node = self.add(Kind::Argument { is_donated, is_on_host: is_on_host(attrs) }, [], shape);
            self.program.nodes[node].spec = self.spec(op, sdy::sharding_of(ir, argument))?;
            self.nodes[argument] = node;
            nodes.push(node);
        }
        for (index, value) in self.body(function)?.into_iter().enumerate() {
            self.place.site = self.program.nodes[value].site;
            let node = self.add_like(Kind::Result { is_on_host: is_on_host(function.result_attrs(ir, index)) }, value);
            self.program.nodes[node].spec = self.spec(op, sdy::result_sharding(ir, function, index))?;
            nodes.push(node);
        }
        let argument_count = function.arguments(ir).len();
        for (index, (name, node)) in port_names(ir, function, is_one_of_several).into_iter().zip(nodes).enumerate() {
            let attrs = match index.checked_sub(argument_count) {
                Some(index) => function.result_attrs(ir, index),
                None => function.argument_attrs(ir, index),
            };
            let memory_kind = memory_kind(attrs).map(str::to_owned);
            self.program.ports.push(Port { name, is_result: index >= argument_count, memory_kind, node });
        }
        Ok(())
    }

    /// Reads the ops of `region`, whose arguments have their nodes, and gives what it yields.
    fn region(&mut self, region: Region) -> Result<Vec<NodeId>> {
        let ir = self.ir;
        let outer = self.place.site;
        let mut yielded = Vec::new();
        for op in region.ops(ir) {
            interrupt::check()?;
            if op.has(ir, Traits::TERMINATOR) {
                if !op.successors(ir).is_empty() {
                    return Err(op.error(ir, "a function with branches between blocks cannot be sharded"));
                }
                yielded = self.operands(op).to_vec();
                break;
            }
            let site = Site { loc: op.loc(ir), parent: outer, name: Some(op.op_name(ir)) };
            self.place.site = self.program.sites.intern(site);
            let first_new: NodeId = Id::new(self.origins.len());
            let results = limits::with_stack(|| self.op(op))?;
            for (&value, node) in op.results(ir).iter().zip(results) {
                if node >= first_new {
                    self.origins[node].get_or_insert(op);
                }
                self.nodes[value] = self.annotated(op, value, node)?;
            }
        }
        self.place.site = outer;
        Ok(yielded)
    }

    fn operands(&self, op: Op) -> Operands {
        op.operands(self.ir).iter().map(|&value| self.nodes[value]).collect()
    }

    fn add(&mut self, kind: Kind, operands: impl IntoIterator<Item = NodeId>, shape: ShapeId) -> NodeId {
        let Place { scope, manual, site } = self.place;
        let kind = self.program.kinds.intern(kind);
        let node =
            Node { kind, shape, operands: operands.into_iter().collect(), scope, manual, site, ..Node::default() };
        self.origins.push(None);
        ids::push(&mut self.program.nodes, node)
    }

    /// Adds a node that has the shape of its only operand.
    fn add_like(&mut self, kind: Kind, operand: NodeId) -> NodeId {
        self.add(kind, [operand], self.program.nodes[operand].shape)
    }

    /// The shape of a value of `op`.
    fn shape(&mut self, op: Op, ty: Type) -> Result<ShapeId> {
        if let Some(&known) = self.shapes.get(&ty) {
            return Ok(known);
        }
        let ir = self.ir;
        if (ty.is_shaped(ir) && !ty.has_static_shape(ir)) || ty.as_tuple(ir).is_some() {
            let message =
                format!("shardings propagate only through static shapes without tuples, not {}", ty.brief(ir));
            return Err(op.error(ir, message));
        }
        let shape = Shape { dims: ty.shape(ir).unwrap_or_default().into(), element: element(ir, ty.element(ir)) };
        if shape.count() > i64::MAX as u64 || shape.bytes() == u64::MAX {
            return Err(op.error(ir, format!("the size of {} overflows", ty.brief(ir))));
        }
        self.program.has_unknown_sizes |= shape.element.bits == 0 && ty.is_shaped(ir);
        let id = self.program.shapes.intern(shape);
        self.shapes.insert(ty, id);
        Ok(id)
    }
}

fn element(ir: &Ir, ty: Type) -> Element {
    let stored = UniformType::cast(ir, ty).map_or(ty, |quantized| quantized.storage(ir));
    let bits = match stored.bit_width(ir) {
        Some(1) => 8,
        bits => bits.and_then(u32::checked_next_power_of_two).unwrap_or(0),
    };
    Element { ty, bits, is_float: ty.as_complex(ir).unwrap_or(ty).as_float(ir).is_some() }
}

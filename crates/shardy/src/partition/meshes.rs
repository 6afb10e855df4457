//! Gets rid of named meshes, by writing them out where they are used or by dropping all shardings.

use smalti_ir::{Attr, Ir, Op, Result, Type, symbols};
use smalti_stablehlo::stablehlo::{self as hlo, ReplicaGroupMeshAxesAttr};

use crate::dialect::{MeshAttr, MeshOp, ShardingPerValueAttr};
use crate::edit;
use crate::model::{MeshRef, TensorSharding};
use crate::replica_groups::{REPLICA_GROUPS, groups_by_axes};
use crate::shardings::{self, SHARDING, ShardingList};

pub(crate) fn inline_meshes(ir: &mut Ir, module: Op) -> Result<()> {
    shardings::map_all(ir, module, |mut sharding| {
        sharding.mesh = MeshRef::inline(sharding.mesh.attr);
        sharding
    })?;
    erase_meshes(ir, module)
}

/// The attributes in which a module remembers how the arguments and results of its `main` are sharded.
const SIGNATURE: [&str; 2] = ["sdy.parameters_shardings", "sdy.output_shardings"];

pub(super) fn note_signature(ir: &mut Ir, module: Op) -> Result<()> {
    let Some(main) = symbols::lookup_in(ir, module, ir.intern("main")) else { return Ok(()) };
    let lists = ShardingList::signature(main);
    let example = lists.iter().flat_map(|list| list.read(ir)).flatten().next();
    let mesh = example.map(|attr| shardings::mesh_ref(ir, main, attr)).transpose()?;
    let Some(mesh) = mesh.or_else(|| program_mesh(ir, main)) else { return Ok(()) };
    for (name, list) in SIGNATURE.into_iter().zip(lists) {
        let mut all = Vec::new();
        for (attr, ty) in list.read(ir).into_iter().zip(list.types(ir)) {
            let replicated = || Ok(TensorSharding::fully_replicated(mesh, shardings::rank(ir, ty)));
            let sharding = attr.map_or_else(replicated, |attr| shardings::decode(ir, main, attr))?;
            all.push(TensorSharding { mesh: MeshRef::inline(sharding.mesh.attr), ..sharding }.encode(ir));
        }
        ir.set_attr(module, name, ShardingPerValueAttr::new_unchecked(ir, &all));
    }
    Ok(())
}

/// A mesh stays as long as a StableHLO collective names it.
pub(crate) fn drop_shardings(ir: &mut Ir, module: Op, keep_signature: bool) -> Result<()> {
    if !keep_signature {
        for name in SIGNATURE {
            ir.remove_attr(module, name);
        }
    }
    edit::remove_everywhere(ir, module, &[SHARDING])?;
    erase_unused_meshes(ir, module)
}

fn erase_unused_meshes(ir: &mut Ir, module: Op) -> Result<()> {
    let groups = module.walk(ir).filter_map(|op| groups_by_axes(ir, op));
    let shardings = shardings::distinct(ir, module).into_iter().map(|sharding| sharding.mesh_or_ref(ir));
    let used: hashbrown::HashSet<Attr> = groups.map(|groups| groups.mesh(ir)).chain(shardings).collect();
    for mesh in edit::all::<MeshOp>(ir, module) {
        if !used.contains(&ir.symbol(mesh.sym_name(ir))) {
            ir.erase(mesh)?;
        }
    }
    Ok(())
}

/// Erases the meshes, once the StableHLO collectives that name one have a copy of it.
fn erase_meshes(ir: &mut Ir, module: Op) -> Result<()> {
    let named = |op: Op| {
        let groups = groups_by_axes(ir, op)?;
        let mesh = match groups.mesh(ir).as_flat_symbol(ir) {
            Some(name) => symbols::lookup(ir, op, name)?.cast::<MeshOp>(ir)?.mesh(ir),
            None => MeshAttr::cast(ir, groups.mesh(ir))?,
        };
        Some((op, groups, mesh))
    };
    for (op, groups, mesh) in module.walk(ir).filter_map(named).collect::<Vec<_>>() {
        let groups = ReplicaGroupMeshAxesAttr::new_unchecked(ir, stablehlo_mesh(ir, mesh)?, groups.axes(ir));
        ir.set_attr(op, REPLICA_GROUPS, groups);
    }
    for mesh in edit::all::<MeshOp>(ir, module) {
        ir.erase(mesh)?;
    }
    Ok(())
}

fn stablehlo_mesh(ir: &Ir, mesh: MeshAttr) -> Result<Attr> {
    let axes = mesh.axes(ir).iter().map(|axis| hlo::MeshAxisAttr::new_unchecked(ir, axis.name(ir), axis.size(ir)));
    let ids = Some(mesh.device_ids(ir)).filter(|ids| !ids.is_empty());
    let ids = ids.map(|ids| ir.dense_ints(ir.tensor(&[ids.len() as i64], Type::I64), ids)).transpose()?;
    Ok(hlo::MeshAttr::new_unchecked(ir, &axes.collect::<Vec<_>>(), ids).into())
}

/// The first mesh of the module that has axes.
pub(crate) fn program_mesh(ir: &Ir, op: Op) -> Option<MeshRef> {
    let meshes = symbols::nearest_table(ir, op)?.children(ir).filter_map(|op| op.cast::<MeshOp>(ir));
    let mut meshes = meshes.map(|op| MeshRef { reference: ir.symbol(op.sym_name(ir)), attr: op.mesh(ir) });
    meshes.find(|mesh| !mesh.attr.axes(ir).is_empty())
}

/// The mesh of `module` that equals `mesh`. If there is none, one is added whose name begins with `name`.
pub(super) fn named_mesh(ir: &mut Ir, module: Op, mesh: MeshAttr, name: &str) -> Result<MeshRef> {
    let known = module.children(ir).filter_map(|op| op.cast::<MeshOp>(ir)).find(|op| op.mesh(ir) == mesh);
    let name = match known {
        Some(op) => op.sym_name(ir),
        None => {
            let mut state = smalti_ir::OpState::of::<MeshOp>(module.loc(ir));
            state.set_attr(ir, "sym_name", ir.intern(name));
            state.set_attr(ir, "mesh", mesh);
            let op = ir.create_op(state)?;
            let first = module.children(ir).next();
            symbols::SymbolTable::new(ir, module).insert(ir, op, first.map(smalti_ir::Place::Before))?
        }
    };
    Ok(MeshRef { reference: ir.symbol(name), attr: mesh })
}

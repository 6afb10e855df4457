//! Brings meshes, and the axes that shardings name, into the form that propagation expects.

use hashbrown::HashMap;
use smalti_ir::symbols::SymbolTable;
use smalti_ir::{Attr, Context, Ir, Loc, Name, Op, OpState, Place, Result, Type};
use smalti_stablehlo::stablehlo::{self as hlo, ReplicaGroupMeshAxesAttr};

use crate::dialect::{
    ManualAxesAttr, ManualComputationOp, MeshAttr, MeshAxisAttr, MeshOp, ShardingPerValueAttr, TensorShardingAttr,
};
use crate::manual::ManualAxes;
use crate::model::axis::{self, Axes};
use crate::replica_groups::{REPLICA_GROUPS, groups_by_axes, sdy_mesh};
use crate::{dataflow, edit, shardings};

/// The attribute in which a mesh op repeats its mesh for tools that know only StableHLO.
const PORTABLE_MESH: &str = "stablehlo.mesh";

fn mesh_ops(ir: &Ir, module: Op) -> Vec<MeshOp> {
    module.children(ir).filter_map(|op| op.cast(ir)).collect()
}

/// Leaves one `sdy.mesh` for each distinct mesh, and makes all shardings refer to those by name.
pub(crate) fn lift_meshes(ir: &mut Ir, module: Op, single_device_names: bool) -> Result<()> {
    let Some(body) = module.regions(ir).first().and_then(|region| region.entry(ir)) else { return Ok(()) };
    let symbols = SymbolTable::new(ir, module);
    let mut lifter = Lifter { symbols, names: HashMap::new(), place: Place::Start(body), single_device_names };
    for op in mesh_ops(ir, module) {
        let name = op.sym_name(ir);
        let first = *lifter.names.entry(op.mesh(ir).into()).or_insert(name);
        if first == name {
            lifter.place = Place::After(*op);
        } else {
            lifter.names.insert(ir.symbol(name), first);
            lifter.symbols.erase(ir, *op)?;
        }
    }
    let mut renames = false;
    for sharding in shardings::distinct(ir, module) {
        renames |= lifter.lift(ir, sharding.mesh_or_ref(ir), module.loc(ir))?.is_some();
    }
    if renames {
        shardings::map_all_attrs(ir, module, |ir, _, sharding| {
            Ok(lifter.names.get(&sharding.mesh_or_ref(ir)).map_or(sharding, |&name| on_mesh(ir, sharding, name)))
        })?;
    }
    lifter.lift_replica_groups(ir, module)?;
    for op in mesh_ops(ir, module) {
        if op.attr(ir, PORTABLE_MESH).is_none() {
            ir.set_attr(op, PORTABLE_MESH, portable_mesh(ir, op.mesh(ir))?);
        }
    }
    Ok(())
}

struct Lifter {
    symbols: SymbolTable,
    /// The name that replaces an inline mesh, or the symbol of a duplicate.
    names: HashMap<Attr, Name>,
    place: Place,
    single_device_names: bool,
}

impl Lifter {
    /// Lifts the meshes that StableHLO's collectives name.
    fn lift_replica_groups(&mut self, ir: &mut Ir, module: Op) -> Result<()> {
        if !hlo::DIALECT.ops.iter().any(|def| def.is_in("Grouped") && ir.may_contain(def)) {
            return Ok(());
        }
        for op in module.walk(ir).filter(|op| op.def(ir).is_in("Grouped")).collect::<Vec<_>>() {
            if let Some(groups) = groups_by_axes(ir, op)
                && let Some(name) = self.lift(ir, groups.mesh(ir), op.loc(ir))?
            {
                let lifted = ReplicaGroupMeshAxesAttr::new_unchecked(ir, ir.symbol(name), groups.axes(ir));
                ir.set_attr(op, REPLICA_GROUPS, lifted);
            }
        }
        Ok(())
    }
    /// The name to use instead of `reference`, unless it is fine as it is.
    fn lift(&mut self, ir: &mut Ir, reference: Attr, loc: Loc) -> Result<Option<Name>> {
        if let Some(&name) = self.names.get(&reference) {
            return Ok(Some(name));
        }
        let Some(mesh) = sdy_mesh(ir, reference)? else { return Ok(None) };
        let preferred = match mesh.single_device_id(ir) {
            Some(id) if self.single_device_names => format!("single_device_{id}"),
            Some(id) => format!("maximal_mesh_{id}"),
            None => (if mesh.is_empty(ir) { "empty_mesh" } else { "mesh" }).to_owned(),
        };
        let mut state = OpState::of::<MeshOp>(loc);
        state.set_attr(ir, "sym_name", ir.string(preferred));
        state.set_attr(ir, "mesh", mesh);
        let op = ir.create_op(state)?;
        let name = self.symbols.insert(ir, op, Some(self.place))?;
        self.place = Place::After(op);
        self.names.insert(reference, name);
        Ok(Some(name))
    }
}

fn on_mesh(cx: &Context, sharding: TensorShardingAttr, name: Name) -> TensorShardingAttr {
    let dims: Vec<_> = sharding.dim_shardings(cx).iter().collect();
    let [replicated, unreduced] =
        [sharding.replicated_axes(cx), sharding.unreduced_axes(cx)].map(|axes| axes.iter().collect::<Vec<_>>());
    TensorShardingAttr::new_unchecked(cx, cx.symbol(name), &dims, &replicated, &unreduced, sharding.reduction_op(cx))
}

fn portable_mesh(cx: &Context, mesh: MeshAttr) -> Result<Attr> {
    let axis = |axis: MeshAxisAttr| {
        cx.dict(&[cx.named("name", axis.name(cx)), cx.named("size", cx.i64_attr(axis.size(cx)))]).into()
    };
    let mut entries = vec![cx.named("axes", cx.array(&mesh.axes(cx).iter().map(axis).collect::<Vec<Attr>>()))];
    let ids = mesh.device_ids(cx);
    if !ids.is_empty() {
        entries.push(cx.named("device_ids", cx.dense_ints(cx.tensor(&[ids.len() as i64], Type::I64), ids)?));
    }
    Ok(cx.dict(&entries).into())
}

/// An axis of size 1 cuts nothing, but would still cause conflicts.
pub(crate) fn remove_size_one_axes(ir: &mut Ir, module: Op) -> Result<()> {
    if !mesh_ops(ir, module).iter().flat_map(|op| op.mesh(ir).axes(ir)).any(|axis| axis.size(ir) == 1) {
        return Ok(());
    }
    shardings::map_all(ir, module, |mut sharding| {
        for dim in &mut sharding.dims {
            // The parts of another axis on both sides of one that goes may now be neighbours.
            let kept = std::mem::take(&mut dim.axes).into_iter().filter(|axis| axis.size() > 1);
            axis::append(&mut dim.axes, kept);
            dim.drop_priority_if_replicated();
        }
        sharding.replicated.retain(|axis| axis.size() > 1);
        sharding.unreduced.retain(|axis| axis.size() > 1);
        sharding
    })
}

/// Sorts manual axes, and lists each as replicated in the shardings that omit it, so that propagation keeps off it.
pub(crate) fn complete_manual_axes(ir: &mut Ir, module: Op) -> Result<()> {
    for op in edit::all::<ManualComputationOp>(ir, module) {
        let ManualAxes { mesh, mut axes } = ManualAxes::of(ir, op)?;
        let Some(mesh) = mesh else {
            let is_empty = dataflow::body_terminator(ir, *op).is_none_or(|last| last.previous(ir).is_none());
            if is_empty || op.manual_axes(ir).axes(ir).is_empty() {
                continue;
            }
            return Err(op.error(ir, "without any sharding, nothing tells which mesh the manual axes belong to"));
        };
        axes.sort_unstable();
        ir.set_attr(op, "manual_axes", ManualAxesAttr::new_unchecked(ir, &mesh.axis_refs(ir, &axes)));
        let complete = |ir: &Ir, (attr, ty): (TensorShardingAttr, Type)| {
            let mut sharding = shardings::decode(ir, *op, attr)?;
            let missing: Axes = axis::difference(&axes, &sharding.all_axes());
            if missing.is_empty() || !ty.is_shaped(ir) {
                return Ok(attr);
            }
            sharding.replicated = axis::canonical_set(sharding.replicated.into_iter().chain(missing));
            sharding.mesh = mesh;
            Ok(sharding.encode(ir))
        };
        let side = |ir: &Ir, list: ShardingPerValueAttr, values| -> Result<_> {
            let all = list.shardings(ir).iter().zip(ir.types_of(values)).map(|pair| complete(ir, pair));
            Ok(ShardingPerValueAttr::new_unchecked(ir, &all.collect::<Result<Vec<_>>>()?))
        };
        let inputs = side(ir, op.in_shardings(ir), op.tensors(ir))?;
        let outputs = side(ir, op.out_shardings(ir), op.results(ir))?;
        ir.set_attr(op, "in_shardings", inputs);
        ir.set_attr(op, "out_shardings", outputs);
    }
    Ok(())
}

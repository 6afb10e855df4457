//! The groups of a StableHLO collective that are named by the axes of a mesh.

use smalti_ir::{Attr, Context, Ir, Op, Result, bail, error, symbols};
use smalti_stablehlo::stablehlo::{self as hlo, ReplicaGroupMeshAxesAttr};

use crate::dialect::{AxisRefAttr, MeshAttr, MeshAxisAttr, SubAxisInfoAttr};
use crate::model::MeshRef;
use crate::partition::devices::Devices;

pub(crate) const REPLICA_GROUPS: &str = "replica_groups";

/// The groups of `op`, if it is a collective that names them so.
pub(crate) fn groups_by_axes(ir: &Ir, op: Op) -> Option<ReplicaGroupMeshAxesAttr> {
    ReplicaGroupMeshAxesAttr::cast(ir, op.attr(ir, REPLICA_GROUPS)?)
}

/// Turns such groups in `module` into tables of devices, which every version of StableHLO has.
pub fn list_replica_groups(ir: &mut Ir, module: Op) -> Result<()> {
    let by_axes = |op: Op| Some((op, groups_by_axes(ir, op)?));
    for (op, groups) in module.walk(ir).filter_map(by_axes).collect::<Vec<_>>() {
        let table = table_of(ir, op, groups).map_err(|error| op.blame(ir, error))?;
        ir.set_attr(op, REPLICA_GROUPS, table);
    }
    Ok(())
}

fn table_of(ir: &Ir, op: Op, groups: ReplicaGroupMeshAxesAttr) -> Result<Attr> {
    let definition = groups.mesh(ir).as_flat_symbol(ir).and_then(|name| symbols::lookup(ir, op, name));
    let written = definition.and_then(|definition| definition.attr(ir, "mesh")).unwrap_or(groups.mesh(ir));
    let mesh = sdy_mesh(ir, written)?.ok_or_else(|| error!("{} is no mesh", written.brief(ir)))?;

    let mut names = Vec::new();
    for &axis in groups.axes(ir) {
        let Some(axis) = hlo::AxisRefAttr::cast(ir, axis) else { bail!("{} is no axis", axis.brief(ir)) };
        let part = axis.sub_axis_info(ir).map(|part| SubAxisInfoAttr::new(ir, part.pre_size(ir), part.size(ir)));
        names.push(AxisRefAttr::new(ir, axis.name(ir), part.transpose()?)?);
    }
    let axes = MeshRef::inline(mesh).resolve(ir, names)?;
    MeshRef::inline(mesh).check_lists(ir, axes.chunks(1))?;
    Devices::of(ir, mesh)?.group_table(ir, &axes)
}

/// The mesh that `attr` is, in sdy's form or in StableHLO's.
pub(crate) fn sdy_mesh(cx: &Context, attr: Attr) -> Result<Option<MeshAttr>> {
    let Some(foreign) = hlo::MeshAttr::cast(cx, attr) else { return Ok(MeshAttr::cast(cx, attr)) };
    let axes = foreign.axes(cx).iter().map(|axis| MeshAxisAttr::new(cx, axis.name(cx), axis.size(cx)));
    let ids = foreign.device_ids(cx).and_then(|ids| ids.as_dense(cx)?.ints());
    let ids: Vec<i64> = ids.into_iter().flatten().collect();
    MeshAttr::new(cx, &axes.collect::<Result<Vec<_>>>()?, &ids).map(Some)
}

//! Rewrites what a plugin's version of StableHLO lacks, where an older form means exactly the same.

use smalti_ir::{Ir, Op, Result, Type};
use smalti_stablehlo::stablehlo::ReplicaGroupMeshAxesAttr;
use smalti_vhlo::Version;

const GROUPS_BY_AXES: Version = Version::new(1, 16, 0);
const GROUPS: &str = "replica_groups";

pub fn rewrite_for(ir: &mut Ir, module: Op, version: Version) -> Result<()> {
    if version < GROUPS_BY_AXES {
        for op in module.walk(ir).collect::<Vec<_>>() {
            list_groups(ir, op)?;
        }
    }
    Ok(())
}

/// Turns the groups of a collective from axes of a mesh into a table of devices.
fn list_groups(ir: &mut Ir, op: Op) -> Result<()> {
    let Some(by_axes) = op.attr(ir, GROUPS).filter(|&attr| ReplicaGroupMeshAxesAttr::cast(ir, attr).is_some()) else {
        return Ok(());
    };
    let groups = smalti_eval::replica_groups(ir, op, by_axes)?;
    let ty = ir.tensor(&[groups.len() as i64, groups[0].len() as i64], Type::I64);
    let bytes: Vec<u8> = groups.iter().flatten().flat_map(|&device| (device as i64).to_le_bytes()).collect();
    let table = ir.dense_from_bytes(ty, &bytes)?;
    ir.set_attr(op, GROUPS, table);
    Ok(())
}

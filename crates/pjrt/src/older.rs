//! Says in older words what a plugin's version of StableHLO lacks.

use smalti_ir::{Builder, Ir, Op, Place, Result, Type};
use smalti_stablehlo::stablehlo::{self as hlo, ReplicaGroupMeshAxesAttr};
use smalti_vhlo::Version;

const GROUPS_BY_AXES: Version = Version::new(1, 16, 0);
const FMA: Version = Version::new(1, 24, 0);
const GROUPS: &str = "replica_groups";

pub fn rewrite_for(ir: &mut Ir, module: Op, version: Version) -> Result<()> {
    for op in module.walk(ir).collect::<Vec<_>>() {
        if version < FMA && op.is::<hlo::FmaOp>(ir) {
            split_fma(ir, op)?;
        } else if version < GROUPS_BY_AXES {
            list_groups(ir, op)?;
        }
    }
    Ok(())
}

/// XLA may fuse the two again, and else rounds the product too.
fn split_fma(ir: &mut Ir, fma: Op) -> Result<()> {
    let &[left, right, addend] = fma.operands(ir) else { return Ok(()) };
    let loc = fma.loc(ir);
    let b = &mut Builder::at(ir, Place::Before(fma));
    b.use_loc(Some(loc));
    let product = hlo::multiply(b, left, right)?;
    let sum = hlo::add(b, product, addend)?;
    if let Some(sharding) = smalti_shardy::sharding_of(ir, fma.results(ir)[0]) {
        smalti_shardy::set_sharding(ir, sum, sharding)?;
    }
    ir.replace(fma, &[sum])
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

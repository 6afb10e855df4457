//! Ops that run on one device. Their tensors come and go by way of being replicated on the program's mesh.

use smalti_ir::{Ir, Op, Place, Result, Use, Value};

use super::Location;
use super::uses::UseConverter;
use crate::dialect::{ReshardOp, TensorShardingAttr};
use crate::edit;
use crate::model::{MeshRef, TensorSharding};
use crate::partition::program_mesh;
use crate::shardings::{self, ShardingList, is_single_device, mesh_ref, resolved_sharding, sharding_of};

pub(super) fn check_signature(ir: &Ir, function: Op) -> Result<()> {
    let is_on_one = |sharding: &Option<_>| sharding.is_some_and(|it| is_single_device(ir, function, it));
    for (what, list) in ["argument", "result"].into_iter().zip(ShardingList::signature(function)) {
        if let Some(index) = list.read(ir).iter().position(is_on_one) {
            return Err(function.error(ir, format!("{what} {index} cannot be on a single device; only ops can")));
        }
    }
    Ok(())
}

/// Surrounds `op` with reshards if it runs on a single device, and tells whether it does.
pub(super) fn isolate(ir: &mut Ir, op: Op) -> Result<bool> {
    let Some(device) = device_of(ir, op)? else { return Ok(false) };
    if let Some(mesh) = program_mesh(ir, op) {
        bring_operands(ir, op, mesh, device)?;
        spread_results(ir, op, mesh, device)?;
    }
    Ok(true)
}

/// The single device that the results of `op` are on, as a mesh.
fn device_of(ir: &Ir, op: Op) -> Result<Option<MeshRef>> {
    let mut device: Option<MeshRef> = None;
    for sharding in op.results(ir).iter().filter_map(|&result| sharding_of(ir, result)) {
        if !is_single_device(ir, op, sharding) {
            continue;
        }
        let own = mesh_ref(ir, op, sharding)?;
        if device.is_some_and(|other| other.attr != own.attr) {
            return Err(op.error(ir, "the results are on different single devices"));
        }
        device = Some(own);
    }
    Ok(device)
}

fn replicated(ir: &Ir, mesh: MeshRef, value: Value) -> TensorShardingAttr {
    TensorSharding::fully_replicated(mesh, shardings::rank(ir, value.ty(ir))).encode(ir)
}

/// A sharding on a single device has no dimensions, whatever the rank of its tensor.
fn on_device(ir: &Ir, device: MeshRef) -> TensorShardingAttr {
    TensorSharding::fully_replicated(device, 0).encode(ir)
}

fn bring_operands(ir: &mut Ir, op: Op, mesh: MeshRef, device: MeshRef) -> Result<()> {
    for (index, operand) in op.operands(ir).to_vec().into_iter().enumerate() {
        let sharding = resolved_sharding(ir, op, operand)?;
        if !operand.ty(ir).is_tensor(ir) || sharding.as_ref().is_some_and(|sharding| sharding.mesh == device) {
            continue;
        }
        let mut converter = UseConverter::at_user(Use { op, index }, Location::Value);
        if sharding.is_some_and(|sharding| sharding.mesh != mesh || !sharding.is_unsharded()) {
            converter.reshard(ir, replicated(ir, mesh, operand))?;
        }
        converter.reshard(ir, on_device(ir, device))?;
    }
    Ok(())
}

/// Puts all tensors that `op` makes on the device. Their users get them replicated, or sharded as they were.
fn spread_results(ir: &mut Ir, op: Op, mesh: MeshRef, device: MeshRef) -> Result<()> {
    let mut stored = ShardingList::Results(op).read(ir);
    let mut last = op;
    for (result, sharding) in op.results(ir).to_vec().into_iter().zip(&mut stored) {
        if !result.ty(ir).is_tensor(ir) {
            continue;
        }
        let mut targets = vec![replicated(ir, mesh, result)];
        if let Some(old) = *sharding
            && !is_single_device(ir, op, old)
            && old != targets[0]
        {
            targets.push(old);
        }
        *sharding = Some(on_device(ir, device));

        let mut value = result;
        for target in targets {
            let attrs = [("sharding", target.into())];
            last = edit::interpose::<ReshardOp>(ir, Place::After(last), op.loc(ir), value, &attrs)?;
            value = last.results(ir)[0];
        }
    }
    ShardingList::Results(op).write(ir, &stored)
}

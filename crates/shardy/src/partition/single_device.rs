//! Makes an op that runs on one device into one that all devices run: the others skip it, and all then sum the results.

use smalti_ir::{Builder, Ir, Op, Result, Type, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection, IfOp};

use super::devices::Devices;
use super::emit;
use super::meshes::program_mesh;
use super::runtime::Runtime;
use crate::dialect::{OpKind, ReshardOp};
use crate::edit;
use crate::model::{MeshRef, TensorSharding};
use crate::shardings::{self, SHARDING, is_single_device, mesh_of, sharding_of};

pub(crate) fn guard_single_device_ops(ir: &mut Ir, function: Op, replicas: bool) -> Result<()> {
    let Some(mesh) = program_mesh(ir, function) else { return Ok(()) };

    let runtime = Runtime::new(ir, function, replicas);
    let pinned: Vec<_> = function.walk_post_order(ir).filter_map(|op| Some((op, device_of(ir, op)?))).collect();
    for (op, device) in pinned {
        guard(ir, &runtime, op, device, mesh).map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
}

/// The id of the one device on which `op` computes. The ops of sdy only move values.
fn device_of(ir: &Ir, op: Op) -> Option<i64> {
    if OpKind::of(ir, op).is_some() {
        return None;
    }
    let mut tensors = op.results(ir).iter().filter(|result| result.ty(ir).is_tensor(ir));
    tensors.find_map(|&result| mesh_of(ir, op, sharding_of(ir, result)?)?.single_device_id(ir))
}

fn guard(ir: &mut Ir, runtime: &Runtime, op: Op, device: i64, mesh: MeshRef) -> Result<()> {
    // Each operand is replicated before it is resharded to the device, so that reshard can simply go.
    for (index, operand) in op.operands(ir).to_vec().into_iter().enumerate() {
        let pinning = operand.producer::<ReshardOp>(ir).filter(|it| is_single_device(ir, op, it.sharding(ir)));
        if let Some(reshard) = pinning {
            ir.set_operand(op, index, reshard.input(ir));
            if reshard.is_unused(ir) {
                ir.erase(reshard)?;
            }
        }
    }
    let types: Vec<Type> = op.result_types(ir).collect();
    let b = &mut emit::before(ir, op);
    let id = runtime.device_id(b)?;
    let is_chosen = emit::compare_to(b, id, ComparisonDirection::Eq, device)?;
    let run = |b: &mut Builder<'_>, _: &[Value]| {
        let copy = b.clone_op(op);
        b.remove_attr(copy, SHARDING);
        b.push(copy)?;
        let results = copy.results(b).to_vec();
        hlo::return_(b, &results).map(drop)
    };
    let skip = |b: &mut Builder<'_>, _: &[Value]| {
        let nothing = |&ty: &Type| if ty.is_tensor(b) { emit::filled(b, ty, 0) } else { hlo::create_token(b) };
        let results = types.iter().map(nothing).collect::<Result<Vec<_>>>()?;
        hlo::return_(b, &results).map(drop)
    };
    let branch = IfOp::builder(b, is_chosen).result_types(&types).region(&[], run).region(&[], skip).build()?;

    let axes = Devices::of(ir, mesh.attr)?.others(&[]);
    for (old, mut new) in op.results(ir).to_vec().into_iter().zip(branch.results(ir).to_vec()) {
        if new.ty(ir).is_tensor(ir) {
            let sharding = TensorSharding::fully_replicated(mesh, shardings::rank(ir, new.ty(ir)));
            new = edit::all_reduce_before(ir, op, new, &axes, &sharding)?;
            // The sum is replicated already.
            let reshards = old.users(ir).filter_map(|user| user.cast::<ReshardOp>(ir));
            for reshard in reshards.filter(|reshard| reshard.sharding(ir) == sharding.encode(ir)).collect::<Vec<_>>() {
                ir.replace(reshard, &[new])?;
            }
        }
        ir.replace_all_uses(old, new);
    }
    ir.erase(op)
}

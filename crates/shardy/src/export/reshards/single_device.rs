//! Ops that run on one device. Their tensors come and go by way of being replicated on the program's mesh.

use smalti_ir::{Ir, Op, Place, Result, Use, Value};

use super::uses::Converter;
use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::Layout;
use crate::partition::program_mesh;
use crate::shardings::{self, List, is_single_device, layout_of, mesh_ref, sharding_of};

pub(super) fn check_signature(ir: &Ir, function: Op) -> Result<()> {
    for (what, list) in [("argument", List::Arguments(function)), ("result", List::FunctionResults(function))] {
        let pinned =
            list.read(ir).iter().position(|sharding| sharding.is_some_and(|it| is_single_device(ir, function, it)));
        if let Some(index) = pinned {
            return Err(function.error(ir, format!("{what} {index} cannot be on a single device; only ops can")));
        }
    }
    Ok(())
}

/// Surrounds `op` with reshards if it runs on a single device, and tells whether it does.
pub(super) fn isolate(ir: &mut Ir, op: Op) -> Result<bool> {
    let results = op.results(ir).iter().filter_map(|&result| sharding_of(ir, result));
    let pinned =
        results.filter(|&sharding| is_single_device(ir, op, sharding)).map(|sharding| mesh_ref(ir, op, sharding));
    let pinned = pinned.collect::<Result<Vec<_>>>()?;
    let Some(&device) = pinned.last() else { return Ok(false) };
    if pinned.iter().any(|other| other.attr != device.attr) {
        return Err(op.error(ir, "the results are on different single devices"));
    }
    let Some(mesh) = program_mesh(ir, op) else { return Ok(true) };
    let on_device = Layout::unsharded(device, 0, true).encode(ir);
    let replicated =
        |ir: &Ir, value: Value| Layout::unsharded(mesh, shardings::rank(ir, value.ty(ir)), true).encode(ir);

    for (index, operand) in op.operands(ir).to_vec().into_iter().enumerate() {
        let layout = layout_of(ir, op, operand)?.unwrap_or_else(|| Layout::unsharded(mesh, 0, true));
        if !operand.ty(ir).is_tensor(ir) || layout.mesh == device {
            continue;
        }
        let mut converter = Converter::new(Use { op, index }, Place::Before(op));
        if layout.mesh != mesh || !layout.is_unsharded() {
            converter.reshard(ir, replicated(ir, operand))?;
        }
        converter.reshard(ir, on_device)?;
    }

    let mut stored = List::Results(op).read(ir);
    let mut last = op;
    for (result, sharding) in op.results(ir).to_vec().into_iter().zip(&mut stored) {
        if !result.ty(ir).is_tensor(ir) {
            continue;
        }
        let wanted =
            sharding.replace(on_device).filter(|&old| !is_single_device(ir, op, old) && old != replicated(ir, result));
        let mut value = result;
        for step in [replicated(ir, result)].into_iter().chain(wanted) {
            last =
                edit::interpose::<ReshardOp>(ir, Place::After(last), op.loc(ir), value, &[("sharding", step.into())])?;
            value = last.results(ir)[0];
        }
    }
    List::Results(op).write(ir, &stored)?;
    Ok(true)
}

//! The static types of an op's results, once its operands have theirs.

use smalti_ir::{DYNAMIC, Ir, Op, Result, Type, Value, bail, ensure, error, symbols};
use smalti_shardy::MeshAttr;
use smalti_stablehlo::stablehlo::{AxisRefAttr, OpKind as Hlo, ReplicaGroupMeshAxesAttr};

/// Whether `ty` is or holds a tensor of unknown size.
pub fn is_dynamic(ir: &Ir, ty: Type) -> bool {
    match ty.as_tuple(ir) {
        Some(members) => members.iter().any(|&member| smalti_ir::limits::with_stack(|| is_dynamic(ir, member))),
        None => ty.is_tensor(ir) && !ty.has_static_shape(ir),
    }
}

pub fn shape_of(ir: &Ir, value: Value) -> Vec<i64> {
    value.ty(ir).shape(ir).unwrap_or_default().to_vec()
}

pub fn set_shape(ir: &mut Ir, value: Value, shape: &[i64]) -> Result<()> {
    ensure!(shape.iter().all(|&size| size >= 0), "with these sizes, a tensor would have the shape {shape:?}");
    ir.set_type(value, ir.tensor(shape, value.ty(ir).element(ir)));
    Ok(())
}

/// Makes the results of `op` static, or fails.
pub fn refine_results(ir: &mut Ir, op: Op) -> Result<()> {
    if op.result_types(ir).any(|ty| is_dynamic(ir, ty)) {
        infer(ir, op).map_err(|error| op.blame(ir, error))?;
    }
    match op.result_types(ir).find(|&ty| is_dynamic(ir, ty)) {
        Some(ty) => {
            Err(op.error(ir, format!("the size of {} does not follow from the arguments' sizes", ty.brief(ir))))
        }
        None => Ok(()),
    }
}

fn infer(ir: &mut Ir, op: Op) -> Result<()> {
    match Hlo::of(ir, op) {
        Some(Hlo::Convert | Hlo::BitcastConvert | Hlo::UniformQuantize) => follow_first_operand(ir, op),
        Some(Hlo::AllGather) => resize_by_group(ir, op, "all_gather_dim", i64::checked_mul),
        Some(Hlo::ReduceScatter) => resize_by_group(ir, op, "scatter_dimension", i64::checked_div),
        _ if op.def(ir).infers_results() => {
            for (result, inferred) in op.results(ir).to_vec().into_iter().zip(ir.infer_results(op)?) {
                // Some ops leave their element type free.
                let element = result.ty(ir).element(ir);
                ir.set_type(result, if inferred.is_tensor(ir) { inferred.with_element(ir, element) } else { inferred });
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Gives each dynamic dimension of the results the size that it has in the first operand.
pub fn follow_first_operand(ir: &mut Ir, op: Op) -> Result<()> {
    let Some(&operand) = op.operands(ir).first() else { return Ok(()) };
    let sizes = shape_of(ir, operand);
    for result in op.results(ir).to_vec() {
        let mut shape = shape_of(ir, result);
        for (size, &known) in shape.iter_mut().zip(&sizes).filter(|(size, _)| **size == DYNAMIC) {
            *size = known;
        }
        if result.ty(ir).rank(ir).is_some() && !shape.contains(&DYNAMIC) {
            set_shape(ir, result, &shape)?;
        }
    }
    Ok(())
}

/// For a collective whose results are its operands, but for the size of the dimension in the attribute `key`.
fn resize_by_group(ir: &mut Ir, op: Op, key: &str, resize: fn(i64, i64) -> Option<i64>) -> Result<()> {
    let axis = op.attr(ir, key).and_then(|axis| axis.as_int(ir)).unwrap_or_default() as usize;
    let Some(devices) = group_size(ir, op) else { bail!("the size of its replica groups is not known") };
    for (operand, result) in op.operands(ir).to_vec().into_iter().zip(op.results(ir).to_vec()) {
        let mut shape = shape_of(ir, operand);
        let Some(size) = shape.get_mut(axis) else { continue };
        *size = resize(*size, devices).ok_or_else(|| error!("dimension {axis} overflows"))?;
        set_shape(ir, result, &shape)?;
    }
    Ok(())
}

fn group_size(ir: &Ir, op: Op) -> Option<i64> {
    let groups = op.attr(ir, "replica_groups")?;
    let Some(by_axes) = ReplicaGroupMeshAxesAttr::cast(ir, groups) else {
        return groups.ty(ir)?.shape(ir)?.last().copied().filter(|&size| size > 0);
    };
    let definition = symbols::lookup(ir, op, by_axes.mesh(ir).as_flat_symbol(ir)?)?;
    let mesh = MeshAttr::cast(ir, definition.attr(ir, "mesh")?)?;
    let mut devices: i64 = 1;
    for &axis in by_axes.axes(ir) {
        let axis = AxisRefAttr::cast(ir, axis)?;
        let size = match axis.sub_axis_info(ir) {
            Some(part) => part.size(ir),
            None => mesh.axis_size(ir, axis.name(ir).as_str(ir))?,
        };
        devices = devices.checked_mul(size)?;
    }
    Some(devices)
}

//! Checks manual and named computations against their bodies.

use smalti_ir::{Ir, Op, Result, Type, Value, Verifier, ensure};

use super::annotations::check_shardings;
use crate::dataflow::{body_arguments, returned_values};
use crate::dialect::{AxisRefAttr, ManualComputationOp, NamedComputationOp};
use crate::manual::{ManualAxes, boundary_shardings};
use crate::model::{MeshRef, TensorSharding, axis};
use crate::shardings::{decode, mesh_ref};

/// Checks that no manual computation around `op` has taken any of `axes`.
pub fn check_free(ir: &Ir, op: Op, axes: impl IntoIterator<Item = AxisRefAttr>) -> Result<()> {
    for axis in axes {
        for outer in op.ancestors(ir).filter_map(|outer| outer.cast::<ManualComputationOp>(ir)) {
            if outer.manual_axes(ir).axes(ir).iter().any(|manual| manual.overlaps(ir, axis)) {
                let error = smalti_ir::error!("axis {} is already manual here", axis.text(ir));
                return Err(error.with_note(outer.note(ir, "this computation makes it manual")));
            }
        }
    }
    Ok(())
}

pub fn manual_nesting(ir: &Ir, op: ManualComputationOp) -> Result<()> {
    check_free(ir, *op, op.manual_axes(ir).axes(ir))
}

pub fn manual_computation(v: &Verifier<'_>, op: ManualComputationOp) -> Result<()> {
    let sides = [
        ("operand", op.in_shardings(v), op.tensors(v), body_arguments(v, *op)),
        ("result", op.out_shardings(v), op.results(v), returned_values(v, *op)),
    ];
    for (what, shardings, outside, inside) in sides {
        check_shardings(v, *op, shardings, outside, what)?;
        ensure!(
            outside.len() == inside.len(),
            "there are {} {what}s, but the body has {}",
            outside.len(),
            inside.len()
        );
    }
    let meshes = boundary_shardings(v, op).map(|sharding| mesh_ref(v, *op, sharding)).collect::<Result<Vec<_>>>()?;
    let agreed = op.manual_axes(v).axes(v).is_empty() || meshes.is_empty() || MeshRef::common(v, meshes).is_some();
    ensure!(agreed, "all shardings of a manual computation must lie on one mesh");
    let manual = ManualAxes::of(v, op)?;
    if let Some(mesh) = manual.mesh {
        let mut sorted = manual.axes.clone();
        sorted.sort_unstable();
        mesh.check_lists(v, [&sorted[..]])?;
    }
    for (what, list, outside, inside) in sides {
        for (index, (sharding, (whole, piece))) in list.shardings(v).iter().zip(outside.iter().zip(inside)).enumerate()
        {
            check_piece(v, &decode(v, *op, sharding)?, &manual, whole.ty(v), piece.ty(v))
                .map_err(|error| error.about(format_args!("{what} {index}")))?;
        }
    }
    Ok(())
}

/// Checks that the body sees the piece of a value of type `whole` that the manual axes cut out.
fn check_piece(ir: &Ir, sharding: &TensorSharding, manual: &ManualAxes, whole: Type, piece: Type) -> Result<()> {
    let Some(shape) = whole.shape(ir) else { return Ok(()) };
    let mut local = shape.to_vec();
    for (position, (size, dim)) in local.iter_mut().zip(&sharding.dims).enumerate() {
        let cuts = axis::intersection(&dim.axes, &manual.axes);
        ensure!(axis::starts_with(&dim.axes, &cuts), "in dimension {position}, a manual axis follows a free one");
        if *size >= 0 {
            let count = axis::piece_count(&cuts);
            ensure!(*size % count == 0, "the manual axes cut dimension {position} of size {size} into {count} pieces");
            *size /= count;
        }
    }
    let expected = ir.tensor(&local, whole.element(ir));
    ensure!(piece == expected, "the body should see {}, but has {}", expected.display(ir), piece.display(ir));
    Ok(())
}

fn check_same_types(ir: &Ir, what: &str, outside: &[Value], inside: &[Value]) -> Result<()> {
    ensure!(outside.len() == inside.len(), "there are {} {what}s, but the body has {}", outside.len(), inside.len());
    for (index, (outer, inner)) in ir.types_of(outside).zip(ir.types_of(inside)).enumerate() {
        ensure!(outer == inner, "{what} {index} is {}, but in the body it is {}", outer.display(ir), inner.display(ir));
    }
    Ok(())
}

pub fn named_computation_results(ir: &Ir, op: Op) -> Result<()> {
    check_same_types(ir, "result", op.results(ir), returned_values(ir, op))
}

pub fn named_computation(v: &Verifier<'_>, op: NamedComputationOp) -> Result<()> {
    check_same_types(v, "operand", op.inputs(v), body_arguments(v, *op))?;
    if let Some(shardings) = op.in_shardings(v) {
        check_shardings(v, *op, shardings, op.inputs(v), "operand")?;
    }
    if let Some(shardings) = op.out_shardings(v) {
        check_shardings(v, *op, shardings, op.results(v), "result")?;
    }
    Ok(())
}

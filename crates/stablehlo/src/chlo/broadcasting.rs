//! The result types of ops that broadcast their operands.

use smalti_ir::{Ir, Op, Result, Type, Types, Value, ensure};

use super::BroadcastSelectOp;
use crate::compat::{require_compatible_elements, require_equal_elements};
use crate::dim::{Dim, Dims};
use crate::tensor::{Tensor, one_tensor, one_type};

/// The size to which two sizes stretch. Bounds count as sizes, and do not mix with them.
fn stretch(a: Dim, b: Dim) -> Option<Dim> {
    match (a, b) {
        (Dim::Static(1), other) | (other, Dim::Static(1)) => Some(other),
        (Dim::AtMost(1), other) | (other, Dim::AtMost(1)) => Some(other),
        (Dim::Unknown, Dim::Static(0)) | (Dim::Static(0), Dim::Unknown) => Some(Dim::Unknown),
        (Dim::Unknown, other) | (other, Dim::Unknown) => Some(other),
        _ => (a == b).then_some(a),
    }
}

/// Stretches `dims` by `other`, whose dimensions go to `places`.
fn stretch_at(dims: &mut Dims, other: &[Dim], places: impl Iterator<Item = usize>) -> Option<()> {
    other.iter().zip(places).try_for_each(|(&dim, place)| {
        let slot = dims.get_mut(place)?;
        stretch(*slot, dim).map(|stretched| *slot = stretched)
    })
}

fn without_bounds(tensor: Tensor<'_>) -> Dims {
    tensor.shape.iter().map(|&size| Dim::unbounded(size)).collect()
}

/// Lines the shapes up at their last dimensions.
fn numpy_dims(operands: &[Tensor<'_>]) -> Option<Dims> {
    let keep_bounds = operands.iter().all(|operand| operand.is_static() || operand.has_bounds());
    let rank = operands.iter().map(|operand| operand.rank()).max()?;
    let mut dims = Dims::from_elem(Dim::Static(1), rank);
    for &operand in operands {
        let own = if keep_bounds { operand.dims() } else { without_bounds(operand) };
        stretch_at(&mut dims, &own, rank - own.len()..)?;
    }
    Some(dims)
}

/// Puts the dimensions of the operand of lower rank at `places` among those of the other.
fn placed_dims(lhs: Tensor<'_>, rhs: Tensor<'_>, places: &[i64]) -> Option<Dims> {
    let (small, large) = if lhs.rank() <= rhs.rank() { (lhs, rhs) } else { (rhs, lhs) };
    let mut dims = without_bounds(large);
    (places.len() == small.rank()).then_some(())?;
    stretch_at(&mut dims, &without_bounds(small), places.iter().map(|&place| place as usize))?;
    Some(dims)
}

fn broadcast_type(ir: &Ir, op: Op, places: Option<&[i64]>, element: Type) -> Result<Types> {
    let cast = |operand: &Value| Tensor::cast(ir, operand.ty(ir));
    let operands: Option<smallvec::SmallVec<[Tensor<'_>; 3]>> = op.operands(ir).iter().map(cast).collect();
    let dims = operands.as_deref().and_then(|operands| match (operands, places) {
        (&[lhs, rhs], Some(places)) => placed_dims(lhs, rhs, places),
        _ => numpy_dims(operands),
    });
    if let Some(dims) = dims {
        return one_tensor(ir, op, &dims, element);
    }
    // XLA reads such an op with any result shape and refuses it only when it lowers it. A builder can refuse now.
    ensure!(operands.is_none() || !op.results(ir).is_empty(), "its operands cannot be broadcast to one shape");
    one_type(ir.unranked_tensor(element))
}

fn binary(ir: &Ir, op: Op, element: impl FnOnce(Type) -> Type) -> Result<Types> {
    let cx = ir.context();
    let lhs = op.operands(ir)[0];
    require_compatible_elements(ir, lhs, op.operands(ir)[1])?;
    let places = op.attr(ir, "broadcast_dimensions").and_then(|places| places.as_int_array(cx, Type::I64));
    broadcast_type(ir, op, places, element(lhs.ty(ir).element(cx)))
}

pub(super) fn binary_type(ir: &Ir, op: Op) -> Result<Types> {
    binary(ir, op, |element| element)
}

pub(super) fn complex_type(ir: &Ir, op: Op) -> Result<Types> {
    binary(ir, op, |part| ir.complex(part))
}

pub(super) fn compare_type(ir: &Ir, op: Op) -> Result<Types> {
    binary(ir, op, |_| Type::I1)
}

pub(super) fn select_type(ir: &Ir, op: BroadcastSelectOp) -> Result<Types> {
    require_equal_elements(ir, op.on_true(ir), op.on_false(ir))?;
    broadcast_type(ir, *op, None, op.on_true(ir).ty(ir).element(ir))
}

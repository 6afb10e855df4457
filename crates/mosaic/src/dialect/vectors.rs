//! The checks and result types of the ops on registers.

use smalti_ir::{Context, FloatFormat, Ir, Op, Result, Shape, Type, TypeKind, Types, bail, ensure, error};

use super::spaces::{element, shape, space};
use super::{BroadcastInDimOp, MultimemLoadReduceOp, MultimemLoadReductionType, VectorConcatOp, VectorStoreOp};

/// The vector that holds all of the memref `ty`.
pub fn registers_for(cx: &Context, ty: Type) -> Result<Type> {
    cx.checked_type(TypeKind::Vector {
        shape: ty.shape(cx).unwrap_or_default(),
        scalable: &[],
        element: ty.element(cx),
    })
}

pub fn operand_types(ir: &Ir, op: Op) -> Result<Types> {
    ensure!(!op.operands(ir).is_empty(), "needs at least one operand");
    Ok(op.operand_types(ir).collect())
}

pub fn verify_store(ir: &Ir, op: VectorStoreOp) -> Result<()> {
    ensure!(
        !op.multimem(ir) || space(ir, op.destination(ir).ty(ir)).is_none(),
        "with 'multimem', its destination must be in global memory"
    );
    Ok(())
}

pub fn verify_multimem_load(ir: &Ir, op: MultimemLoadReduceOp) -> Result<()> {
    use MultimemLoadReductionType::{Add, Max, Min};
    ensure!(space(ir, op.source(ir).ty(ir)).is_none(), "its source must be in global memory");
    let element = element(ir, op.source(ir));
    let reduction = op.reduction_type(ir);
    let is_supported = match element.kind(ir) {
        TypeKind::Integer { width: 32 | 64, .. } => !matches!(reduction, Min | Max),
        TypeKind::Float(FloatFormat::F32) => reduction == Add,
        TypeKind::Float(FloatFormat::F16 | FloatFormat::BF16 | FloatFormat::F8E4M3FN | FloatFormat::F8E5M2) => {
            matches!(reduction, Add | Min | Max)
        }
        _ => false,
    };
    ensure!(is_supported, "the hardware has no '{reduction}' of {}", element.brief(ir));
    Ok(())
}

pub fn verify_broadcast(ir: &Ir, op: BroadcastInDimOp) -> Result<()> {
    let source = shape(ir, op.operand(ir));
    let result = shape(ir, op.result(ir));
    let dimensions = op.broadcast_dimensions(ir);
    ensure!(
        dimensions.len() == source.len(),
        "'broadcast_dimensions' must have an entry for each of the operand's {} dimensions",
        source.len()
    );
    ensure!(dimensions.is_sorted_by(|a, b| a < b), "'broadcast_dimensions' must be increasing");
    for (&size, &dimension) in source.iter().zip(dimensions) {
        let wanted = result[checked_dimension(dimension, result)?];
        ensure!(size == 1 || size == wanted, "a size of {size} cannot become the {wanted} of dimension {dimension}");
    }
    Ok(())
}

fn checked_dimension(dimension: i64, shape: &[i64]) -> Result<usize> {
    usize::try_from(dimension)
        .ok()
        .filter(|&index| index < shape.len())
        .ok_or_else(|| error!("the shape {shape:?} has no dimension {dimension}"))
}

pub fn verify_dimension(ir: &Ir, op: Op) -> Result<()> {
    let dimension = op.attr(ir, "dimension").and_then(|attr| attr.as_int(ir)).unwrap_or_default();
    checked_dimension(dimension, shape(ir, op.results(ir)[0])).map(drop)
}

pub fn concatenated_type(ir: &Ir, op: VectorConcatOp) -> Result<Types> {
    let Some((&first, rest)) = op.operands(ir).split_first() else { bail!("needs at least one operand") };
    let mut joined = Shape::from(shape(ir, first));
    let along = checked_dimension(op.dimension(ir), &joined)?;
    for &next in rest {
        let sizes = shape(ir, next);
        let fits = sizes.len() == joined.len()
            && (0..sizes.len()).all(|index| index == along || sizes[index] == joined[index]);
        ensure!(
            fits && element(ir, next) == element(ir, first),
            "{} cannot be joined to {}",
            next.ty(ir).brief(ir),
            first.ty(ir).brief(ir)
        );
        joined[along] =
            joined[along].checked_add(sizes[along]).ok_or_else(|| error!("the result would be too long"))?;
    }
    Ok(Types::from_slice(&[ir.vector(&joined, element(ir, first))]))
}

//! The canonical forms of the shape ops. Each pattern gives the value that replaces its op, if it applies.

use smalti_ir::{Builder, DYNAMIC, Ir, Op, OpState, Shape, Type, Value};
use smalti_passes::rewrite::constant_value;

use super::fold::{CONSTANTS, broadcast_all};
use super::hooks::{is_shape, sizes};
use super::*;
use crate::rewrite::canonical;
use crate::tensor;

canonical! {
    CONST_SHAPE: use_static_rank;
    SHAPE_OF: skip_tensor_cast, shape_of_reshape, shape_from_type;
    RANK: rank_from_type;
    BROADCAST: broadcast_with_rank, merge_constant_shapes, forward_only_shape, skip_extent_casts, drop_repeated,
        drop_scalar_shapes;
    DISTINCT: drop_repeated;
    CSTR_BROADCASTABLE: skip_extent_casts, pass_for_one_shape, drop_repeated, drop_scalar_shapes;
    ASSUMING_ALL: flatten_checks, drop_repeated;
}

fn result_type(ir: &Ir, op: Op) -> Type {
    op.results(ir)[0].ty(ir)
}

/// An op like `op`, with other operands and a result of type `ty`.
fn rebuilt_as(b: &mut Builder<'_>, op: Op, operands: &[Value], ty: Type) -> Option<Value> {
    let mut state = OpState::like(b, op);
    (state.operands, state.result_types) = (operands.into(), [ty][..].into());
    b.create(state).ok().map(|new| new.results(b)[0])
}

/// An op like `op` with these operands, if they are others.
fn with_operands(b: &mut Builder<'_>, op: Op, operands: &[Value]) -> Option<Value> {
    let ty = result_type(b, op);
    (operands != op.operands(b)).then(|| rebuilt_as(b, op, operands, ty))?
}

/// A tensor of sizes as the type of the result of `op`.
fn as_result_of(b: &mut Builder<'_>, op: Op, shape: Value) -> Option<Value> {
    let ty = result_type(b, op);
    if is_shape(b, ty) && ty != shape.ty(b) { from_extent_tensor(b, shape).ok() } else { tensor::cast_to(b, shape, ty) }
}

/// The rank that a shape has by its type.
fn static_rank(ir: &Ir, ty: Type) -> Option<i64> {
    ty.shape(ir)?.first().copied().filter(|&rank| rank != DYNAMIC)
}

/// A constant that is only ever cast to the type with its rank has that type.
fn use_static_rank(b: &mut Builder<'_>, op: ConstShapeOp) -> Option<Value> {
    let sizes = op.shape(b);
    let result = op.result(b);
    let is_cast = |user: Op| user.is::<tensor::CastOp>(b) && Some(result_type(b, user)) == sizes.ty(b);
    if result.ty(b).shape(b) != Some(&[DYNAMIC]) || !result.users(b).all(is_cast) {
        return None;
    }
    let exact = const_shape(b, sizes).ok()?;
    as_result_of(b, *op, exact)
}

fn skip_tensor_cast(b: &mut Builder<'_>, op: ShapeOfOp) -> Option<Value> {
    let source = op.arg(b).producer::<tensor::CastOp>(b)?.source(b);
    let rank = source.ty(b).rank(b).map(|rank| rank as i64);
    rank.zip(static_rank(b, result_type(b, *op)))
        .is_none_or(|(a, b)| a == b)
        .then(|| with_operands(b, *op, &[source]))?
}

fn shape_of_reshape(b: &mut Builder<'_>, op: ShapeOfOp) -> Option<Value> {
    let shape = op.arg(b).producer::<tensor::ReshapeOp>(b)?.shape(b);
    let ty = result_type(b, *op);
    let fits = shape.ty(b).element(b) == Type::INDEX && shape.ty(b).has_compatible_shape(b, ty);
    fits.then(|| as_result_of(b, *op, shape))?
}

fn shape_from_type(b: &mut Builder<'_>, op: ShapeOfOp) -> Option<Value> {
    let sizes = Shape::from(op.arg(b).ty(b).shape(b).filter(|sizes| !sizes.contains(&DYNAMIC))?);
    let known = constant(b, &sizes).ok()?;
    as_result_of(b, *op, known)
}

fn rank_from_type(b: &mut Builder<'_>, op: RankOp) -> Option<Value> {
    let rank = op.shape(b).producer::<ShapeOfOp>(b)?.arg(b).ty(b).rank(b)?;
    let rank = b.wrapping_int(Type::INDEX, rank as i64);
    let ty = result_type(b, *op);
    CONSTANTS.0(b, rank, ty)
}

/// The result has the highest rank of any operand.
fn broadcast_with_rank(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    (result_type(b, op).shape(b)? == [DYNAMIC]).then_some(())?;
    let rank = op.operand_types(b).try_fold(0, |highest, ty| Some(static_rank(b, ty)?.max(highest)))?;
    let operands = op.operands(b).to_vec();
    let ty = extents_type(b, rank);
    let exact = rebuilt_as(b, op, &operands, ty)?;
    as_result_of(b, op, exact)
}

fn constant_sizes(ir: &Ir, shape: Value) -> Option<Shape> {
    sizes(ir, constant_value(ir, shape)?)
}

fn merge_constant_shapes(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let known: Vec<Shape> = op.operands(b).iter().filter_map(|&shape| constant_sizes(b, shape)).collect();
    let merged = broadcast_all(&known).filter(|_| known.len() >= 2)?;
    let mut operands: Vec<Value> = op.operands(b).to_vec();
    operands.retain(|&shape| constant_sizes(b, shape).is_none());
    operands.push(constant(b, &merged).ok()?);
    with_operands(b, op, &operands)
}

fn forward_only_shape(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let (&[only], ty) = (op.operands(b), result_type(b, op)) else { return None };
    (is_shape(b, ty) || only.ty(b).has_compatible_shape(b, ty)).then(|| as_result_of(b, op, only))?
}

/// An operand need not forget its rank.
fn skip_extent_casts(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let uncast = |&shape: &Value| {
        let source = shape.producer::<tensor::CastOp>(b).map(|cast| cast.source(b));
        source.filter(|source| static_rank(b, shape.ty(b)).is_none() && source.ty(b).rank(b).is_some()).unwrap_or(shape)
    };
    let operands: Vec<Value> = op.operands(b).iter().map(uncast).collect();
    with_operands(b, op, &operands)
}

fn drop_repeated(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let mut seen = std::collections::HashSet::new();
    let operands: Vec<Value> = op.operands(b).iter().copied().filter(|&operand| seen.insert(operand)).collect();
    with_operands(b, op, &operands)
}

fn pass_for_one_shape(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    op.operands(b).windows(2).all(|pair| pair[0] == pair[1]).then(|| const_witness(b, true).ok())?
}

/// A shape of rank 0 broadcasts to any other.
fn drop_scalar_shapes(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let is_scalar = |shape: Value| {
        static_rank(b, shape.ty(b)) == Some(0) || constant_sizes(b, shape).is_some_and(|sizes| sizes.is_empty())
    };
    let operands: Vec<Value> = op.operands(b).iter().copied().filter(|&shape| !is_scalar(shape)).collect();
    match operands.len() {
        0 | 1 if op.is::<CstrBroadcastableOp>(b) => const_witness(b, true).ok(),
        0 => {
            let scalar = extents_attr(b, &[]).ok()?;
            let ty = result_type(b, op);
            CONSTANTS.0(b, scalar, ty)
        }
        _ => with_operands(b, op, &operands),
    }
}

fn flatten_checks(b: &mut Builder<'_>, op: Op) -> Option<Value> {
    let parts =
        |witness: &Value| witness.producer::<AssumingAllOp>(b).map_or(vec![*witness], |all| all.operands(b).to_vec());
    let operands: Vec<Value> = op.operands(b).iter().flat_map(parts).collect();
    with_operands(b, op, &operands)
}

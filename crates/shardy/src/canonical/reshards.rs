//! Avoids resharding the same data twice.

use smalti_ir::{Ir, Loc, LocKind, Mapping, Op, OpState, Place, Result, Type, Value};
use smalti_passes::rewrite::{Outcome, Rewriter};
use smalti_stablehlo::stablehlo::{ReshapeOp, TransposeOp};

use crate::dialect::ReshardOp;
use crate::edit;
use crate::model::TensorSharding;
use crate::model::axis::{self, Axis};
use crate::shardings::{decode, is_single_device, sharding_of};

/// Each step along a chain of reshards would copy the list of all places so far.
const MAX_PLACES: usize = 64;

pub(super) fn skip_inner_reshard(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let input = op.operands(rw)[0];
    let (Some(inner), Some(outer)) = (input.producer::<ReshardOp>(rw), op.cast::<ReshardOp>(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    if input.single_use(rw).is_none() {
        return Ok(Outcome::Unchanged);
    }
    // The way to or from a single device leads through the replicated tensor.
    if sharding_of(rw, inner.input(rw)).into_iter().chain([outer.sharding(rw)]).any(|end| is_single_device(rw, op, end))
    {
        return Ok(Outcome::Unchanged);
    }
    // So does the way to a mesh with other axes.
    let mut meshes = Vec::new();
    for sharding in sharding_of(rw, inner.input(rw)).into_iter().chain([outer.sharding(rw)]) {
        meshes.push(decode(rw, op, sharding)?.mesh);
    }
    if !meshes.iter().all(|mesh| mesh.has_axes_of(rw, meshes[0])) {
        return Ok(Outcome::Unchanged);
    }
    let source = inner.input(rw);
    let attrs = [("sharding", outer.sharding(rw).into())];
    let places = [op.loc(rw), inner.loc(rw)];
    let is_full = |loc: &Loc| matches!(loc.kind(rw), LocKind::Fused { locs, .. } if locs.len() >= MAX_PLACES);
    let loc = places.into_iter().find(is_full).unwrap_or_else(|| rw.fused_loc(&places, None));
    let direct = edit::replace_with::<ReshardOp>(rw, op, source, &attrs)?;
    rw.set_loc(direct, loc);
    Ok(Outcome::Changed)
}

/// Reshapes and transposes move no data between devices, so a reshard behind them can start from an earlier reshard of
/// the same tensor that already puts each element on the right device.
pub(super) fn reuse_earlier(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some(reshard) = op.cast::<ReshardOp>(rw) else { return Ok(Outcome::Unchanged) };
    let view_of = |value: Value| value.defining_op(rw).filter(|op| op.is::<ReshapeOp>(rw) || op.is::<TransposeOp>(rw));
    let views = std::iter::successors(view_of(reshard.input(rw)), |view| view_of(view.operands(rw)[0]));
    let views: Vec<Op> = views.take(rw.op_count()).collect();
    let root = views.last().unwrap_or(&op).operands(rw)[0];

    let mut wanted = decode(rw, op, reshard.sharding(rw))?;
    let keeps_rank = |view: &&Op| view.operands(rw)[0].ty(rw).rank(rw) == view.results(rw)[0].ty(rw).rank(rw);
    for transpose in views.iter().take_while(keeps_rank).filter_map(|view| view.cast::<TransposeOp>(rw)) {
        let mut dims: Vec<_> = transpose.permutation(rw).iter().zip(wanted.dims).collect();
        dims.sort_by_key(|&(source, _)| source);
        wanted.dims = dims.into_iter().map(|(_, dim)| dim).collect();
    }
    let earlier = find_earlier(rw, op, root, &wanted)?;
    // No reshape can give a shape that is not known.
    let earlier = earlier.filter(|value| value.ty(rw) == root.ty(rw) || root.ty(rw).has_static_shape(rw));
    let Some(mut value) = earlier else { return Ok(Outcome::Unchanged) };

    if value.ty(rw) != root.ty(rw) {
        let mut state = OpState::of::<ReshapeOp>(op.loc(rw));
        state.operands.push(value);
        state.result_types.push(root.ty(rw));
        let reshape = rw.create_op(state)?;
        value = insert_after(rw, reshape, value)?;
    }
    for view in views.into_iter().rev() {
        let mut mapping = Mapping::new();
        mapping.map(view.operands(rw)[0], value);
        let copy = rw.clone_op_with(view, &mut mapping);
        value = insert_after(rw, copy, value)?;
    }
    rw.replace(op, &[value])?;
    Ok(Outcome::Changed)
}

fn insert_after(ir: &mut Ir, op: Op, value: Value) -> Result<Value> {
    ir.insert(op, Place::after_value(ir, value))?;
    Ok(op.results(ir)[0])
}

/// Searches `root` and its reshapes for a reshard before `op` that places elements as `wanted` does.
fn find_earlier(ir: &Ir, op: Op, root: Value, wanted: &TensorSharding) -> Result<Option<Value>> {
    let ty = op.results(ir)[0].ty(ir);
    let mut pending = vec![root];
    let mut seen = hashbrown::HashSet::<Value>::from([root]);
    while let Some(value) = pending.pop() {
        for user in value.users(ir) {
            if user.is::<ReshapeOp>(ir) && seen.insert(user.results(ir)[0]) {
                pending.push(user.results(ir)[0]);
            }
            let Some(earlier) = user.cast::<ReshardOp>(ir).filter(|earlier| earlier.is_before(ir, op)) else {
                continue;
            };
            let sharding = decode(ir, op, earlier.sharding(ir))?;
            let result = earlier.result(ir);
            let comparable = TensorSharding { dims: wanted.dims.clone(), ..sharding.clone() } == *wanted;
            let alike =
                || strides(ir, &sharding, result.ty(ir)).is_some_and(|own| Some(own) == strides(ir, wanted, ty));
            if (sharding == *wanted && result.ty(ir) == ty) || (comparable && alike()) {
                return Ok(Some(result));
            }
        }
    }
    Ok(None)
}

/// The [`axis::strides`] of a tensor, if it has no padding.
fn strides(ir: &Ir, sharding: &TensorSharding, ty: Type) -> Option<Vec<(i64, Axis)>> {
    let shape = ty.shape(ir).filter(|shape| shape.len() == sharding.dims.len())?;
    let dims = shape.iter().zip(&sharding.dims).map(|(&size, dim)| (size, &dim.axes[..]));
    let is_even = dims.clone().all(|(size, axes)| size % axis::piece_count(axes) == 0);
    if is_even && ty.has_static_shape(ir) && ty.encoding(ir).is_none() { axis::strides(dims) } else { None }
}

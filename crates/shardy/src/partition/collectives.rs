//! Replaces reshards by the collectives that carry them out.

use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Op, OpState, OpView, Place, Result, Value};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::route::{self, Leg, Move};
use crate::dialect::{
    AllGatherOp, AllSliceOp, AllToAllOp, AllToAllParamAttr, AllToAllParamListAttr, CollectivePermuteOp,
    ReduceScatterOp, ReshardOp, TensorShardingAttr,
};
use crate::edit;
use crate::model::axis::Axes;
use crate::model::{Dim, Layout};
use crate::shardings::{self, decode, is_single_device, set_sharding, sharding_of};

/// A collective that only lacks its operand.
#[derive(Clone)]
pub(super) struct Collective {
    def: &'static smalti_ir::def::OpDef,
    axes: Option<(&'static str, Attr)>,
    sharding: TensorShardingAttr,
}

impl Collective {
    /// `like` gives all of the result's layout but the axes of its dimensions.
    pub fn new(ir: &Ir, (step, dims): &Leg, like: &Layout) -> Self {
        let mesh = like.mesh;
        let (def, axes) = match step {
            Move::Slice(lists) => (AllSliceOp::def(), Some(("slicing_axes", mesh.lists_attr(ir, lists).into()))),
            Move::Gather(lists) => (AllGatherOp::def(), Some(("gathering_axes", mesh.lists_attr(ir, lists).into()))),
            Move::Permute => (CollectivePermuteOp::def(), None),
            Move::AllToAll { axes, from, to } => {
                let param = AllToAllParamAttr::new_unchecked(ir, &mesh.axis_refs(ir, axes), *from as i64, *to as i64);
                (AllToAllOp::def(), Some(("params", AllToAllParamListAttr::new_unchecked(ir, &[param]).into())))
            }
        };
        let dims = dims.iter().map(|axes| Dim { axes: axes.clone(), ..Dim::unsharded(true) }).collect();
        Self { def, axes, sharding: Layout { dims, replicated: Axes::new(), ..like.clone() }.encode(ir) }
    }

    /// Applies it to `input`, in front of `op` and at its location.
    pub fn insert(&self, ir: &mut Ir, op: Op, input: Value) -> Result<Value> {
        let mut state = OpState::new(self.def, op.loc(ir));
        state.operands.push(input);
        state.result_types.push(input.ty(ir));
        for (name, attr) in self.axes.into_iter().chain([("out_sharding", self.sharding.into())]) {
            state.set_attr(ir, name, attr);
        }
        let collective = ir.create_op(state)?;
        ir.insert(collective, Place::Before(op))?;
        Ok(collective.results(ir)[0])
    }
}

pub(crate) fn reshards_to_collectives(ir: &mut Ir, function: Op, keep_redundant: bool) -> Result<()> {
    let mut known = HashMap::new();
    for reshard in edit::all::<ReshardOp>(ir, function) {
        let (op, value) = (*reshard, reshard.input(ir));
        let key @ (from, to, _) = (sharding_of(ir, value), reshard.sharding(ir), value.ty(ir));
        if keep_redundant && shardings::equivalent(ir, op, from, Some(to))? {
            continue;
        }
        if !known.contains_key(&key) {
            known.insert(key, collectives(ir, op, from, to)?);
        }
        let Some(steps) = &known[&key] else { continue };
        let result = steps.iter().try_fold(value, |value, step| step.insert(ir, op, value))?;
        ir.replace(op, &[result])?;
    }
    Ok(())
}

/// `None` for a reshard that no collective can do: to or from a single device, or between unlike meshes.
fn collectives(
    ir: &Ir,
    op: Op,
    from: Option<TensorShardingAttr>,
    to: TensorShardingAttr,
) -> Result<Option<Vec<Collective>>> {
    if from.into_iter().chain([to]).any(|sharding| is_single_device(ir, op, sharding)) {
        return Ok(None);
    }
    let mut to = decode(ir, op, to)?;
    let mut from = from.map_or_else(|| Ok(Layout::unsharded(to.mesh, to.dims.len(), true)), |it| decode(ir, op, it))?;
    if from.is_replicated() && to.is_replicated() && !from.mesh.has_axes_of(ir, to.mesh) {
        return Ok(None);
    } else if from.is_replicated() {
        from.mesh = to.mesh;
    } else if to.is_replicated() {
        to.mesh = from.mesh;
    }
    if !from.mesh.has_axes_of(ir, to.mesh) {
        return Ok(None);
    }
    let shape = op.results(ir)[0].ty(ir).shape(ir).unwrap_or_default();
    let legs = route::plan(shape, &from.axes_per_dim(), &to.axes_per_dim(), from.mesh.attr != to.mesh.attr);
    let legs = legs.ok_or_else(|| op.error(ir, "found no collectives that lead to this sharding"))?;
    let mut like = Layout { mesh: from.mesh, ..to.clone() };
    let collective = |leg: &Leg| {
        if leg.0 == Move::Permute {
            like.mesh = to.mesh;
        }
        Collective::new(ir, leg, &like)
    };
    Ok(Some(legs.iter().map(collective).collect()))
}

/// XLA overlaps a matrix product with the gather before it or the reduce-scatter after it only if it gets to insert
/// that collective itself.
pub(crate) fn leave_matmul_collectives(ir: &mut Ir, function: Op) -> Result<()> {
    let is_dot = |&op: &Op| matches!(Hlo::of(ir, op), Some(Hlo::Dot | Hlo::DotGeneral));
    for dot in function.walk(ir).filter(is_dot).collect::<Vec<_>>() {
        let private = dot.operands(ir).iter().filter(|operand| operand.single_use(ir).is_some());
        let mut removed: Vec<Op> = private.filter_map(|operand| Some(*operand.producer::<AllGatherOp>(ir)?)).collect();
        let result = dot.results(ir)[0];
        let is_reduced = sharding_of(ir, result).is_none_or(|sharding| sharding.unreduced_axes(ir).is_empty());
        let scatter = result.single_use(ir).and_then(|source| source.op.cast::<ReduceScatterOp>(ir));
        if let Some(scatter) = scatter.filter(|_| removed.is_empty() && is_reduced) {
            set_sharding(ir, result, scatter.out_sharding(ir))?;
            removed.push(*scatter);
        }
        removed.into_iter().try_for_each(|op| edit::bypass(ir, op))?;
    }
    Ok(())
}

//! Replaces reshards by the collectives that carry them out.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use smalti_ir::def::OpDef;
use smalti_ir::{Attr, Ir, Op, OpState, OpView, Place, Result, Value};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::route::{self, Collective, DeviceOrder, Step};
use crate::dialect::{
    AllGatherOp, AllSliceOp, AllToAllOp, AllToAllParamAttr, AllToAllParamListAttr, CollectivePermuteOp,
    ReduceScatterOp, ReshardOp, TensorShardingAttr,
};
use crate::edit;
use crate::model::axis::Axes;
use crate::model::{DimSharding, TensorSharding};
use crate::shardings::{self, decode, is_single_device, set_sharding, sharding_of};

/// The op for a step of a route, which only lacks its operand.
pub(super) struct CollectiveTemplate {
    def: &'static OpDef,
    attrs: Vec<(&'static str, Attr)>,
}

impl CollectiveTemplate {
    /// `like` gives the mesh and the unreduced axes of the result.
    pub fn new(ir: &Ir, step: &Step, like: &TensorSharding) -> Self {
        let mesh = like.mesh;
        let (def, mut attrs) = match &step.collective {
            Collective::AllSlice(lists) => {
                (AllSliceOp::def(), vec![("slicing_axes", mesh.lists_attr(ir, lists).into())])
            }
            Collective::AllGather(lists) => {
                (AllGatherOp::def(), vec![("gathering_axes", mesh.lists_attr(ir, lists).into())])
            }
            Collective::Permute => (CollectivePermuteOp::def(), Vec::new()),
            Collective::AllToAll { axes, from, to } => {
                let param = AllToAllParamAttr::new_unchecked(ir, &mesh.axis_refs(ir, axes), *from as i64, *to as i64);
                (AllToAllOp::def(), vec![("params", AllToAllParamListAttr::new_unchecked(ir, &[param]).into())])
            }
        };
        let dims = step.result.iter().cloned().map(DimSharding::closed).collect();
        let result = TensorSharding { dims, replicated: Axes::new(), ..like.clone() };
        attrs.push(("out_sharding", result.encode(ir).into()));
        Self { def, attrs }
    }

    /// Applies it to `input`, in front of `op` and at its location.
    pub fn insert(&self, ir: &mut Ir, op: Op, input: Value) -> Result<Value> {
        let mut state = OpState::new(self.def, op.loc(ir));
        state.operands.push(input);
        state.result_types.push(input.ty(ir));
        for &(name, attr) in &self.attrs {
            state.set_attr(ir, name, attr);
        }
        let collective = ir.create_op(state)?;
        ir.insert(collective, Place::Before(op))?;
        Ok(collective.results(ir)[0])
    }
}

pub(crate) fn reshards_to_collectives(ir: &mut Ir, function: Op, keep_redundant: bool) -> Result<()> {
    // The layers of a model repeat their reshards, so each route is searched once.
    let mut known = HashMap::new();
    for reshard in edit::all::<ReshardOp>(ir, function) {
        let op = *reshard;
        let mut value = reshard.input(ir);
        let from = sharding_of(ir, value);
        let to = reshard.sharding(ir);
        if keep_redundant && shardings::equivalent(ir, op, from, Some(to))? {
            continue;
        }
        let route = match known.entry((from, to, value.ty(ir))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(collectives(ir, op, from, to)?),
        };
        let Some(route) = route else { continue };
        for collective in route.iter() {
            value = collective.insert(ir, op, value)?;
        }
        ir.replace(op, &[value])?;
    }
    Ok(())
}

/// `None` for a reshard that no collective can do: to or from a single device, or between unlike meshes.
fn collectives(
    ir: &Ir,
    op: Op,
    from: Option<TensorShardingAttr>,
    to: TensorShardingAttr,
) -> Result<Option<Vec<CollectiveTemplate>>> {
    if from.is_some_and(|from| is_single_device(ir, op, from)) || is_single_device(ir, op, to) {
        return Ok(None);
    }
    let mut from = decode(ir, op, from.unwrap_or_else(|| to.to_replicated(ir)))?;
    let mut to = decode(ir, op, to)?;
    // A replicated tensor lies on any mesh, so it takes that of the other side. Between two such, a reshard to a mesh
    // with other axes stays, since the ops after it need a value on that mesh.
    match (from.is_replicated(), to.is_replicated()) {
        (true, true) if !from.mesh.has_axes_of(ir, to.mesh) => return Ok(None),
        (true, _) => from.mesh = to.mesh,
        (false, true) => to.mesh = from.mesh,
        (false, false) => {}
    }
    if !from.mesh.has_axes_of(ir, to.mesh) {
        return Ok(None);
    }

    let shape = op.results(ir)[0].ty(ir).shape(ir).unwrap_or_default();
    let order = if from.mesh.attr == to.mesh.attr { DeviceOrder::Same } else { DeviceOrder::Different };
    let steps = route::find(shape, &from.axes_per_dim(), &to.axes_per_dim(), order);
    let mut like = TensorSharding { mesh: from.mesh, ..to.clone() };
    let mut templates = Vec::new();
    for step in &steps {
        if step.collective == Collective::Permute {
            like.mesh = to.mesh;
        }
        templates.push(CollectiveTemplate::new(ir, step, &like));
    }
    Ok(Some(templates))
}

/// XLA overlaps a matrix product with the gather before it or the reduce-scatter after it only if it gets to insert
/// that collective itself.
pub(crate) fn leave_matmul_collectives(ir: &mut Ir, function: Op) -> Result<()> {
    let is_dot = |&op: &Op| matches!(Hlo::of(ir, op), Some(Hlo::Dot | Hlo::DotGeneral));
    for dot in function.walk(ir).filter(is_dot).collect::<Vec<_>>() {
        let unshared = dot.operands(ir).iter().filter(|operand| operand.single_use(ir).is_some());
        let gathers: Vec<AllGatherOp> = unshared.filter_map(|operand| operand.producer(ir)).collect();
        for gather in &gathers {
            edit::bypass(ir, **gather)?;
        }
        let result = dot.results(ir)[0];
        if gathers.is_empty()
            && !sharding_of(ir, result).is_some_and(|sharding| sharding.is_unreduced(ir))
            && let Some(scatter) = result.single_use(ir).and_then(|source| source.op.cast::<ReduceScatterOp>(ir))
        {
            set_sharding(ir, result, scatter.out_sharding(ir))?;
            edit::bypass(ir, *scatter)?;
        }
    }
    Ok(())
}

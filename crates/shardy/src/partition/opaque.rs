//! Readies the ops that Shardy leaves to XLA, which is not there to partition them in a per-device program.
//!
//! Reshards are inserted by an op's sharding rule, on one mesh. Afterwards every op has what that takes: a rule that
//! binds the partitioner or else only whole tensors, and no two meshes with different axes.

use smalti_ir::{Ir, Op, Place, Result, Traits, Type, Value};
use smalti_stablehlo::stablehlo::{ConstantOp, IotaOp};
use smalti_std::func::CallOp;

use crate::dataflow::DataFlowOp;
use crate::dialect::OpKind;
use crate::edit;
use crate::model::{FactorKind, MeshRef, Rule, TensorSharding, axis};
use crate::rules::{RULE, Rules};
use crate::shardings::{self, resolved_sharding, set_sharding};

pub(crate) fn bind_opaque_ops(ir: &mut Ir, function: Op) -> Result<()> {
    shardings::map_all(ir, function, without_misaligned_axes)?;
    let mut rules = Rules::default();
    for op in function.walk(ir).filter(|&op| op != function && computes_on_tensors(ir, op)).collect::<Vec<_>>() {
        let Some(mesh) = mesh_of_first_cut(ir, op)? else { continue };
        let rule = match rules.of(ir, op)?.map(|id| rules.get(id)) {
            Some(rule) if rule.custom => Some(binding(rule)),
            Some(_) => None,
            None if is_elementwise(ir, op) => Some(elementwise_rule(ir, op)),
            None => {
                make_whole(ir, op, mesh, |sharding| !sharding.is_unsharded())?;
                continue;
            }
        };
        if let Some(rule) = rule {
            ir.set_attr(op, RULE, rule.encode(ir));
        }
        let cx = ir.context().clone();
        make_whole(ir, op, mesh, |sharding| !sharding.mesh.has_axes_of(&cx, mesh))?;
    }
    Ok(())
}

/// Propagation can bring together parts from two ways to split an axis, as `"a":(1)2` and `"a":(3)2` of six devices. No
/// groups of devices hold each piece of such a tensor once, so a dimension ends before the part that does not fit.
fn without_misaligned_axes(mut sharding: TensorSharding) -> TensorSharding {
    let mut taken = sharding.unreduced.clone();
    for dim in &mut sharding.dims {
        dim.axes = axis::admitted_prefix(&dim.axes, |axis, _| {
            let kept = axis.avoiding(taken.iter().copied());
            taken.extend(kept);
            kept
        });
        dim.drop_priority_if_replicated();
    }
    sharding
}

/// Fails if an op has pieces for tensors, and no rule says that it can work on those.
pub(super) fn check_none_is_cut(ir: &Ir, module: Op) -> Result<()> {
    let mut rules = Rules::default();
    for op in module.walk(ir).filter(|&op| computes_on_tensors(ir, op) && !is_elementwise(ir, op)) {
        if mesh_of_first_cut(ir, op)?.is_some() && rules.of(ir, op)?.is_none() {
            let is_dynamic = |ty: Type| ty.is_shaped(ir) && !ty.has_static_shape(ir);
            let cause = if op.operand_types(ir).chain(op.result_types(ir)).any(is_dynamic) {
                "cannot be cut into pieces while its tensors have an unknown size"
            } else {
                "has sharded tensors and no sharding rule; sdy-bind-opaque-ops would gather them"
            };
            return Err(op.error(ir, cause));
        }
    }
    Ok(())
}

/// Whether `op` needs a rule to be partitioned. Ops that only pass values on, or that the partitioner writes anew, do
/// not.
fn computes_on_tensors(ir: &Ir, op: Op) -> bool {
    let passes_on = op.has(ir, Traits::TERMINATOR) || op.is::<CallOp>(ir) || DataFlowOp::of(ir, op).is_some();
    let is_written_anew = OpKind::of(ir, op).is_some() || op.is::<ConstantOp>(ir) || op.is::<IotaOp>(ir);
    !passes_on && !is_written_anew
}

/// Whether all tensors of `op` have one static shape, and an element of the result depends only on those in its place.
fn is_elementwise(ir: &Ir, op: Op) -> bool {
    let &[result] = op.results(ir) else { return false };
    let shape = result.ty(ir).shape(ir);
    op.has(ir, Traits::ELEMENTWISE)
        && result.ty(ir).has_static_shape(ir)
        && op.operand_types(ir).all(|ty| ty.shape(ir) == shape)
}

fn elementwise_rule(ir: &Ir, op: Op) -> Rule {
    Rule::identity(op.results(ir)[0].ty(ir).shape(ir).unwrap_or_default(), op.operands(ir).len())
}

/// The mesh of the first result, or else the first operand, that is cut into pieces.
fn mesh_of_first_cut(ir: &Ir, op: Op) -> Result<Option<MeshRef>> {
    for &value in op.results(ir).iter().chain(op.operands(ir)) {
        if let Some(sharding) = resolved_sharding(ir, op, value)?.filter(|sharding| !sharding.is_unsharded()) {
            return Ok(Some(sharding.mesh));
        }
    }
    Ok(None)
}

/// A custom rule only guides propagation. To bind the partitioner, it must keep whole what just one side has.
fn binding(rule: &Rule) -> Rule {
    let mut binding = Rule { custom: false, ..rule.clone() };
    for (index, factor) in binding.factors.iter_mut().enumerate() {
        let is_on_both = rule.is_in_any(index, rule.operands()) && rule.is_in_any(index, rule.results());
        if factor.kind == FactorKind::Permutation || (factor.kind == FactorKind::PassThrough && !is_on_both) {
            factor.kind = FactorKind::NeedReplication;
        }
    }
    binding
}

/// Lets `op` see the `chosen` ones of its tensors whole, on `mesh`: such operands are gathered, and such results cut
/// afterwards.
fn make_whole(ir: &mut Ir, op: Op, mesh: MeshRef, chosen: impl Fn(&TensorSharding) -> bool) -> Result<()> {
    let chosen_sharding = |ir: &Ir, value: Value| -> Result<Option<TensorSharding>> {
        // A tensor on a single device, or on a mesh that is yet to be chosen, has nothing to gather.
        Ok(resolved_sharding(ir, op, value)?
            .filter(|sharding| !sharding.mesh.attr.axes(ir).is_empty() && chosen(sharding)))
    };
    let whole =
        |ir: &Ir, sharding: &TensorSharding| TensorSharding::fully_replicated(mesh, sharding.dims.len()).encode(ir);
    for (index, operand) in op.operands(ir).to_vec().into_iter().enumerate() {
        let Some(sharding) = chosen_sharding(ir, operand)? else { continue };
        edit::reshard_operand(ir, op, index, whole(ir, &sharding))?;
    }
    for result in op.results(ir).to_vec() {
        let Some(sharding) = chosen_sharding(ir, result)? else { continue };
        edit::reshard_uses(ir, Place::After(op), result, sharding.encode(ir))?;
        set_sharding(ir, result, whole(ir, &sharding))?;
    }
    Ok(())
}

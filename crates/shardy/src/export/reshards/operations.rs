//! Reshards the operands and results of an op until they agree along its factors, and adds its all-reduce.
//!
//! The rest of the program sees no change: an operand is resharded for this use only, and a result is resharded back
//! to what it had.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Context, Ir, Op, Place, Result, Traits, Use};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::uses::UseConverter;
use super::{Location, ReshardOptions, common_axes, dot};
use crate::dialect::{AllReduceOp, Reduction, TensorShardingAttr};
use crate::edit;
use crate::export::unreduced::body_reduction;
use crate::model::axis::{self, Axes};
use crate::model::{FactorKind, MeshRef, Projection, TensorSharding};
use crate::rules::{RuleId, Rules};
use crate::shardings::{self, ShardingAttrs, ShardingList, decode, resolved_sharding, resolved_shardings, sharding_of};

/// All that decides what an op without regions needs.
#[derive(PartialEq, Eq, Hash)]
struct Situation {
    rule: RuleId,
    fully: bool,
    shardings: Vec<Option<TensorShardingAttr>>,
}

pub(super) struct OpResharder {
    options: ReshardOptions,
    rules: Rules,
    needs_nothing: HashSet<Situation>,
}

impl OpResharder {
    pub fn new(options: ReshardOptions) -> Self {
        Self { options, rules: Rules::default(), needs_nothing: HashSet::new() }
    }

    /// Only if `fully` are the tensors of `op` made compatible.
    pub fn reshard(&mut self, ir: &mut Ir, op: Op, fully: bool) -> Result<()> {
        let Some(rule) = self.rules.binding_rule_of(ir, op)? else { return Ok(()) };
        let values = op.operands(ir).iter().chain(op.results(ir));
        let situation = Situation { rule, fully, shardings: values.map(|&value| sharding_of(ir, value)).collect() };
        if self.needs_nothing.contains(&situation) {
            return Ok(());
        }
        let shardings = resolved_shardings(ir, op)?;
        let shardings: Vec<_> = shardings.iter().map(Option::as_ref).collect();
        let Some(mesh) = prevailing_mesh(ir, &shardings) else { return Ok(()) };

        let revision = ir.revision();
        let mut projection = Projection::closed(self.rules.get(rule), &shardings);
        if fully {
            let changed = make_compatible(ir, op, &mut projection, &shardings, mesh);
            reshard_around(ir, op, &projection, mesh, &changed, self.options.location)?;
        } else if matches!(Hlo::of(ir, op), Some(Hlo::Dot | Hlo::DotGeneral)) {
            dot::expose_reduce_scatter(ir, op, &mut projection, mesh)?;
        }
        // By default the all-reduce is left to the partitioner, unless that would have to tell the axes that are
        // reduced from those that stay unreduced.
        if fully || sharding_of(ir, op.results(ir)[0]).is_some_and(|result| result.is_unreduced(ir)) {
            self.reduce_results(ir, op, &projection, mesh)?;
        }
        if ir.revision() == revision && op.regions(ir).is_empty() {
            self.needs_nothing.insert(situation);
        }
        Ok(())
    }

    /// Follows each result with an all-reduce along the axes of the reduced factors, but for those it leaves unreduced.
    fn reduce_results(&self, ir: &mut Ir, op: Op, projection: &Projection<'_>, mesh: MeshRef) -> Result<()> {
        let mut reduced = Axes::new();
        for factor in projection.rule.factors_of_kind(FactorKind::Reduction) {
            let Some(axes) = common_axes::unanimous(projection, factor) else {
                let message = "the result is unreduced, so the operands must be sharded alike where they are reduced";
                return Err(op.error(ir, message));
            };
            reduced.extend_from_slice(axes);
        }
        let pending = resolved_sharding(ir, op, op.results(ir)[0])?.map(|result| result.unreduced).unwrap_or_default();
        let axes = axis::canonical_set(axis::difference(&reduced, &pending));
        if axes.is_empty() {
            return Ok(());
        }
        let has_body = matches!(Hlo::of(ir, op), Some(Hlo::Reduce | Hlo::Scatter));
        let reduction = if has_body { body_reduction(ir, op.regions(ir)[0]) } else { Some(Reduction::Sum) };
        // Other reductions have no all-reduce in sdy, and are left to whoever writes the per-device program.
        let Some(reduction) = reduction else { return Ok(()) };

        let mut last = op;
        let mut partial_shardings = ShardingAttrs::new();
        for result in op.results(ir).to_vec() {
            let replicated = || TensorSharding::fully_replicated(mesh, shardings::rank(ir, result.ty(ir)));
            let total = TensorSharding { reduction, ..resolved_sharding(ir, op, result)?.unwrap_or_else(replicated) };
            let attrs = edit::all_reduce_attrs(ir, &axes, &total);
            last = edit::interpose::<AllReduceOp>(ir, Place::After(last), result.loc(ir), result, &attrs)?;

            let unreduced = axis::canonical_set(total.unreduced.iter().chain(&axes).copied());
            let replicated = axis::difference(&total.replicated, &axes);
            partial_shardings.push(Some(TensorSharding { unreduced, replicated, ..total }.encode(ir)));
        }
        if self.options.mark_partial {
            ShardingList::Results(op).write(ir, &partial_shardings)?;
        }
        Ok(())
    }
}

/// The mesh that most sharded tensors are on, if their meshes differ at most in the order of their devices.
fn prevailing_mesh(cx: &Context, shardings: &[Option<&TensorSharding>]) -> Option<MeshRef> {
    let shardings = || shardings.iter().flatten();
    let has_axes = |mesh: &MeshRef| !mesh.attr.axes(cx).is_empty();
    let are_alike = |meshes: &[MeshRef]| meshes.iter().all(|mesh| mesh.has_axes_of(cx, meshes[0]));

    let mut meshes: Vec<_> = shardings().map(|sharding| sharding.mesh).filter(|mesh| !mesh.attr.is_empty(cx)).collect();
    if !are_alike(&meshes) && meshes.iter().all(has_axes) {
        // A replicated tensor is the same on any mesh, so only the others count.
        meshes = shardings().filter(|sharding| !sharding.is_replicated()).map(|sharding| sharding.mesh).collect();
    }
    if !meshes.first().is_some_and(has_axes) || !are_alike(&meshes) {
        return None;
    }

    // If no tensor is sharded, a mesh with its devices in their natural order is preferred.
    let mut best = *meshes.iter().rfind(|mesh| mesh.attr.device_ids(cx).is_empty()).unwrap_or(&meshes[0]);
    let mut best_count = 0;
    let mut counts = HashMap::new();
    for sharding in shardings().filter(|sharding| !sharding.is_unsharded()) {
        let count = counts.entry(sharding.mesh).or_insert(0);
        *count += 1;
        if *count > best_count {
            best = sharding.mesh;
            best_count = *count;
        }
    }
    Some(best)
}

/// Gives all tensors the same axes along each factor, and tells for each whether that is a change.
fn make_compatible(
    ir: &Ir,
    op: Op,
    projection: &mut Projection<'_>,
    shardings: &[Option<&TensorSharding>],
    mesh: MeshRef,
) -> Vec<bool> {
    let overflows = projection.tensors().any(|tensor| projection.overflows(tensor));
    let axes = if overflows && Hlo::of(ir, op) == Some(Hlo::Reshape) {
        common_axes::for_uneven_reshape(projection, mesh)
    } else {
        common_axes::choose(ir, projection, &element_counts(ir, op), mesh)
    };
    let mut changed = Vec::new();
    for (tensor, sharding) in shardings.iter().enumerate() {
        let changes_mesh = sharding.is_some_and(|own| !own.is_unsharded() && own.mesh.attr != mesh.attr);
        let changes_axes = projection.assign(tensor, &axes);
        changed.push(changes_axes || changes_mesh);
    }
    changed
}

/// The number of elements of each operand and result.
pub(super) fn element_counts(ir: &Ir, op: Op) -> Vec<i64> {
    op.operand_types(ir).chain(op.result_types(ir)).map(|ty| ty.element_count(ir).unwrap_or(0)).collect()
}

/// Lets `op` compute with the `changed` tensors sharded as in `projection`, and keeps that from all other ops.
pub(crate) fn reshard_around(
    ir: &mut Ir,
    op: Op,
    projection: &Projection<'_>,
    mesh: MeshRef,
    changed: &[bool],
    location: Location,
) -> Result<()> {
    let rule = projection.rule;
    for index in rule.operands().filter(|&tensor| changed[tensor]) {
        let needed = projection.sharding(index, mesh).encode(ir);
        UseConverter::at_user(Use { op, index }, location).reshard(ir, needed)?;
    }
    let results = ShardingList::Results(op);
    let mut last = op;
    for tensor in rule.results().filter(|&tensor| changed[tensor]) {
        let index = tensor - rule.operand_count;
        let computed = projection.sharding(tensor, mesh).encode(ir);
        let expected = results.get(ir, index).unwrap_or_else(|| computed.to_replicated(ir));
        last = edit::reshard_uses(ir, Place::After(last), op.results(ir)[index], expected)?;
        results.update(ir, [(index, computed)])?;
        // A gather is there for the sake of the first op that needs the whole tensor.
        if location == Location::User
            && is_gather(&decode(ir, op, computed)?, &decode(ir, op, expected)?)
            && let Some(user) = first_user(ir, last)
        {
            ir.set_loc(last, user.loc(ir));
        }
    }
    Ok(())
}

fn is_gather(from: &TensorSharding, to: &TensorSharding) -> bool {
    from.dims.iter().zip(&to.dims).all(|(from, to)| axis::starts_with(&from.axes, &to.axes))
}

/// Terminators do not count.
fn first_user(ir: &Ir, op: Op) -> Option<Op> {
    let users = op.users(ir).filter(|user| !user.has(ir, Traits::TERMINATOR));
    users.reduce(|first, next| if next.is_before(ir, first) { next } else { first })
}

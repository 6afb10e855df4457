//! Reshards the operands and results of an op until they agree along its factors, and adds its all-reduce.

use hashbrown::HashSet;
use smalti_ir::{Context, Ir, Op, Place, Result, Traits, Use};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::uses::Converter;
use super::{ReshardOptions, agreement, dot};
use crate::dialect::{AllReduceOp, Reduction};
use crate::edit;
use crate::export::unreduced::body_reduction;
use crate::model::axis::{self, Axes};
use crate::model::{FactorKind, Layout, MeshRef, Projection};
use crate::rules::{RuleId, Rules};
use crate::shardings::{self, List, Shardings, decode, layout_of, sharding_of};

pub(super) struct Operations {
    options: ReshardOptions,
    rules: Rules,
    /// Situations that are known to need nothing.
    settled: HashSet<(RuleId, bool, Shardings)>,
}

impl Operations {
    pub fn new(options: ReshardOptions) -> Self {
        Self { options, rules: Rules::default(), settled: HashSet::new() }
    }

    pub fn reconcile(&mut self, ir: &mut Ir, op: Op, fully: bool) -> Result<()> {
        let Some(rule_id) = self.rules.of(ir, op)?.filter(|&id| !self.rules.get(id).custom) else { return Ok(()) };
        let values = op.operands(ir).iter().chain(op.results(ir));
        let situation = (rule_id, fully, values.map(|&value| sharding_of(ir, value)).collect());
        if self.settled.contains(&situation) {
            return Ok(());
        }
        let layouts = situation.2.iter().map(|sharding| sharding.map(|sharding| decode(ir, op, sharding)).transpose());
        let layouts = layouts.collect::<Result<Vec<_>>>()?;
        let layouts: Vec<_> = layouts.iter().map(Option::as_ref).collect();
        let Some(mesh) = prevailing_mesh(ir, &layouts) else { return Ok(()) };

        let revision = ir.revision();
        let mut projection = Projection::new(self.rules.get(rule_id), &layouts, true);
        if fully {
            let changed = agree(ir, op, &mut projection, &layouts, mesh);
            reshard_around(ir, op, &projection, mesh, &changed, self.options.at_user)?;
        } else if matches!(Hlo::of(ir, op), Some(Hlo::Dot | Hlo::DotGeneral)) {
            dot::expose_reduce_scatter(ir, op, &mut projection, mesh)?;
        }
        reduce_results(ir, op, &projection, mesh, fully, self.options.mark_partial)?;
        if ir.revision() == revision && op.regions(ir).is_empty() {
            self.settled.insert(situation);
        }
        Ok(())
    }
}

/// The mesh that most sharded tensors are on, if their meshes differ at most in the order of their devices.
fn prevailing_mesh(cx: &Context, layouts: &[Option<&Layout>]) -> Option<MeshRef> {
    let mut meshes: Vec<MeshRef> =
        layouts.iter().flatten().map(|layout| layout.mesh).filter(|mesh| !mesh.attr.is_empty(cx)).collect();
    let are_alike = |meshes: &[MeshRef]| meshes.iter().all(|mesh| mesh.has_axes_of(cx, meshes[0]));
    if !are_alike(&meshes) && meshes.iter().all(|mesh| !mesh.attr.axes(cx).is_empty()) {
        // A replicated tensor is the same on any mesh, so only the others count.
        meshes = layouts.iter().flatten().filter(|layout| !layout.is_replicated()).map(|layout| layout.mesh).collect();
    }
    let &first = meshes.first().filter(|mesh| !mesh.attr.axes(cx).is_empty())?;
    if !are_alike(&meshes) {
        return None;
    }
    let mut best = (0, meshes.iter().rfind(|mesh| mesh.attr.device_ids(cx).is_empty()).map_or(first, |&mesh| mesh));
    let mut votes = hashbrown::HashMap::new();
    for layout in layouts.iter().flatten().filter(|layout| !layout.is_unsharded()) {
        let count = votes.entry(layout.mesh).or_insert(0);
        *count += 1;
        if *count > best.0 {
            best = (*count, layout.mesh);
        }
    }
    Some(best.1)
}

/// Gives all tensors the same axes along each factor, and tells for each whether that is a change.
fn agree(ir: &Ir, op: Op, projection: &mut Projection<'_>, layouts: &[Option<&Layout>], mesh: MeshRef) -> Vec<bool> {
    let sizes: Vec<i64> =
        op.operand_types(ir).chain(op.result_types(ir)).map(|ty| ty.element_count(ir).unwrap_or(0)).collect();
    let common =
        if Hlo::of(ir, op) == Some(Hlo::Reshape) && projection.tensors().any(|tensor| projection.overflows(tensor)) {
            agreement::across_uneven_reshape(projection, mesh)
        } else {
            agreement::common_axes(ir, projection, &sizes, mesh)
        };
    let reordered = |layout: &Layout| !layout.is_unsharded() && layout.mesh.attr != mesh.attr;
    projection
        .tensors()
        .map(|tensor| projection.assign(tensor, &common) || layouts[tensor].is_some_and(reordered))
        .collect()
}

/// Lets `op` compute with the `changed` tensors sharded as in `projection`, and keeps that from the rest of the program.
pub(crate) fn reshard_around(
    ir: &mut Ir,
    op: Op,
    projection: &Projection<'_>,
    mesh: MeshRef,
    changed: &[bool],
    at_user: bool,
) -> Result<()> {
    let mut results = List::Results(op).read(ir);
    let mut last = op;
    for tensor in projection.tensors().filter(|&tensor| changed[tensor]) {
        let agreed = projection.layout(tensor, mesh).encode(ir);
        match tensor.checked_sub(projection.rule.operand_count) {
            None => {
                Converter::new(Use { op, index: tensor }, Place::Before(op)).located(at_user).reshard(ir, agreed)?
            }
            Some(index) => {
                let wanted = results[index].replace(agreed).unwrap_or_else(|| agreed.blank(ir, agreed.rank(ir), true));
                last = edit::reshard_uses(ir, Place::After(last), op.results(ir)[index], wanted)?;
                let is_gather = |(from, to): (Layout, Layout)| {
                    from.dims.iter().zip(&to.dims).all(|(from, to)| axis::starts_with(&from.axes, &to.axes))
                };
                if at_user && is_gather((decode(ir, op, agreed)?, decode(ir, op, wanted)?)) {
                    let users = last.users(ir).filter(|user| !user.has(ir, Traits::TERMINATOR));
                    let first = users.reduce(|first, next| if next.is_before(ir, first) { next } else { first });
                    first.into_iter().for_each(|user| ir.set_loc(last, user.loc(ir)));
                }
                List::Results(op).write(ir, &results)?;
                results = List::Results(op).read(ir);
            }
        }
    }
    Ok(())
}

/// Sums over the axes of reduced factors, but for those that the results leave unreduced. By default that is left to
/// the partitioner, unless it would have to tell the two kinds of axis apart.
fn reduce_results(
    ir: &mut Ir,
    op: Op,
    projection: &Projection<'_>,
    mesh: MeshRef,
    fully: bool,
    mark: bool,
) -> Result<()> {
    let pending = layout_of(ir, op, op.results(ir)[0])?.map(|layout| layout.unreduced).unwrap_or_default();
    if !fully && pending.is_empty() {
        return Ok(());
    }
    let mut summed = Axes::new();
    for factor in projection.rule.factors_of_kind(FactorKind::Reduction) {
        let Some(axes) = agreement::unanimous(projection, factor) else {
            return Err(
                op.error(ir, "the result is unreduced, so the operands must be sharded alike where they are reduced")
            );
        };
        summed.extend_from_slice(axes);
    }
    let axes = axis::canonical_set(axis::difference(&summed, &pending));
    let has_body = matches!(Hlo::of(ir, op), Some(Hlo::Reduce | Hlo::Scatter));
    let reduction = if has_body { body_reduction(ir, op.regions(ir)[0]) } else { Some(Reduction::Sum) };
    // The other reductions have no all-reduce in sdy, and are left to whoever writes the per-device program.
    let Some(reduction) = reduction.filter(|_| !axes.is_empty()) else { return Ok(()) };
    let (mut last, mut partials) = (op, Shardings::new());
    for result in op.results(ir).to_vec() {
        let replicated = || Layout::unsharded(mesh, shardings::rank(ir, result.ty(ir)), true);
        let mut layout = Layout { reduction, ..layout_of(ir, op, result)?.unwrap_or_else(replicated) };
        let attrs = edit::all_reduce_attrs(ir, &axes, &layout);
        last = edit::interpose::<AllReduceOp>(ir, Place::After(last), result.loc(ir), result, &attrs)?;
        layout.unreduced = axis::canonical_set(layout.unreduced.iter().chain(&axes).copied());
        layout.replicated = axis::difference(&layout.replicated, &axes);
        partials.push(Some(layout.encode(ir)));
    }
    if mark { List::Results(op).write(ir, &partials) } else { Ok(()) }
}

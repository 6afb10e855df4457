//! Ops that move elements along a sharded dimension, so that a device needs some of what its neighbours hold.
//!
//! Each becomes a manual computation that exchanges those elements, or else is computed whole along that dimension.

mod convolution;
mod direct;
mod manual_region;
mod reshape;
mod rotation;
mod window;

pub(crate) use direct::exchange_directly;
use smalti_ir::{Ir, Op, Place, Result, Traits};
use smalti_stablehlo::stablehlo::{OpKind as Hlo, ScatterOp};

use super::emit::Runtime;
use crate::dialect::{AllReduceOp, ReplicatedToUnreducedOp};
use crate::edit;
use crate::export::{Location, reshard_around};
use crate::model::axis::{self, Axes, Axis};
use crate::model::{FactorKind, MeshRef, Projection, Rule, TensorSharding};
use crate::rules::{Rules, accumulates};
use crate::shardings::{decode, resolved_sharding, set_sharding};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// If not, all such ops are computed whole.
    pub exchange: bool,
    /// Whether each device may draw its own random bits, which then depend on the sharding.
    pub split_random: bool,
    pub replicas: bool,
}

/// Sizes up to this leave room for the arithmetic on offsets.
const MAX_EXTENT: u64 = 1 << 40;

pub(crate) fn resolve_permutations(ir: &mut Ir, module: Op, options: Options) -> Result<()> {
    let mut resolver =
        Resolver { options, runtime: Runtime::new(ir, module, options.replicas), rules: Rules::default() };
    let is_concerned = |&op: &Op| Hlo::of(ir, op).is_some() && !op.has(ir, Traits::ELEMENTWISE);
    for op in module.walk_post_order(ir).filter(is_concerned).collect::<Vec<_>>() {
        resolver.resolve(ir, op).map_err(|error| if ir.contains(op) { op.blame(ir, error) } else { error })?;
    }
    Ok(())
}

struct Resolver {
    options: Options,
    runtime: Runtime,
    rules: Rules,
}

impl Resolver {
    fn resolve(&mut self, ir: &mut Ir, op: Op) -> Result<()> {
        let values = op.operands(ir).iter().chain(op.results(ir));
        let shardings = values.map(|&value| resolved_sharding(ir, op, value)).collect::<Result<Vec<_>>>()?;
        let Some(mesh) =
            shardings.iter().flatten().find(|sharding| !sharding.is_unsharded()).map(|sharding| sharding.mesh)
        else {
            return Ok(());
        };
        let types = || op.operand_types(ir).chain(op.result_types(ir));
        let has_safe_size =
            types().flat_map(|ty| ty.shape(ir).unwrap_or_default()).all(|&size| size as u64 <= MAX_EXTENT);
        let exchange = self.options.exchange && has_safe_size && types().all(|ty| ty.element_count(ir) != Some(0));
        if let Some(reshape) = op.cast(ir) {
            return reshape::resolve(ir, &mut self.runtime, reshape, mesh, exchange);
        }
        let Some(rule) = self.rules.of(ir, op)?.filter(|&rule| !self.rules.get(rule).custom) else { return Ok(()) };
        let rule = self.rules.get(rule).clone();
        let borrowed: Vec<_> = shardings.iter().map(Option::as_ref).collect();
        let projection = Projection::closed(&rule, &borrowed);
        // An exchange settles only the factors along which elements move. Any other tie takes a gather anyway.
        let needs_gather = |factor: usize| {
            let is_sharded =
                projection.tensors().filter_map(|tensor| projection.axes(tensor, factor)).any(|axes| !axes.is_empty());
            let is_moving = rule.factors[factor].kind == FactorKind::Permutation;
            is_sharded && !is_moving && self.ties_pieces(ir, op, &projection, factor, &borrowed)
        };
        if exchange && !projection.factors().any(needs_gather) && self.exchange(ir, op, &shardings)? {
            return Ok(());
        }
        self.compute_whole(ir, op, projection, &borrowed, mesh)
    }

    /// Tells whether `op` needs nothing more.
    fn exchange(&mut self, ir: &mut Ir, op: Op, shardings: &[Option<TensorSharding>]) -> Result<bool> {
        let (Some(Some(input)), Some(Some(output))) = (shardings.first(), shardings.last()) else { return Ok(false) };
        if !input.is_sharded_like(output) {
            return Ok(false);
        }
        let runtime = &mut self.runtime;
        if let Some(op) = op.cast(ir) {
            window::pad(ir, runtime, op, input)
        } else if let Some(op) = op.cast(ir) {
            Ok(rotation::is_part(ir, op)? || window::slice(ir, runtime, op, input)?)
        } else if let Some(op) = op.cast(ir) {
            rotation::reverse(ir, runtime, op, input, output).map(|()| true)
        } else if let Some(op) = op.cast(ir) {
            rotation::roll(ir, runtime, op)
        } else if let Some(op) = op.cast(ir) {
            convolution::resolve(ir, runtime, op, input, shardings[1].as_ref(), output)
        } else {
            Ok(false)
        }
    }

    /// Reshards around `op` so that no factor is sharded along which its pieces depend on each other.
    fn compute_whole(
        &self,
        ir: &mut Ir,
        op: Op,
        mut projection: Projection<'_>,
        shardings: &[Option<&TensorSharding>],
        mesh: MeshRef,
    ) -> Result<()> {
        let mut changed = vec![false; shardings.len()];
        // The axes along which the result will no longer be partial.
        let mut summed = Axes::new();
        for factor in projection.factors() {
            let is_tied = self.ties_pieces(ir, op, &projection, factor, shardings);
            if is_tied && projection.rule.factors[factor].kind == FactorKind::Reduction {
                summed.extend(
                    projection.tensors().filter_map(|tensor| projection.axes(tensor, factor)).flatten().copied(),
                );
            }
            for tensor in projection.tensors().filter(|_| is_tied) {
                if let Some(share) = projection.get_mut(tensor, factor) {
                    changed[tensor] |= !share.axes.is_empty() || !share.overflow.is_empty();
                    share.axes.clear();
                    share.overflow.clear();
                }
            }
        }
        if !summed.is_empty() {
            skip_sum(ir, op, &summed, mesh)?;
        }
        reshard_around(ir, op, &projection, mesh, &changed, Location::Value)
    }

    /// Whether the pieces along `factor` depend on each other in a way that no exchange has settled.
    ///
    /// A rule is made for propagation, and allows more than a device can do by itself.
    fn ties_pieces(
        &self,
        ir: &Ir,
        op: Op,
        projection: &Projection<'_>,
        factor: usize,
        shardings: &[Option<&TensorSharding>],
    ) -> bool {
        let rule = projection.rule;
        let is_on =
            |tensors: std::ops::Range<usize>| rule.tensors[tensors].iter().flatten().any(|dim| dim.contains(&factor));
        let by_kind = match (rule.factors[factor].kind, Hlo::of(ir, op)) {
            (FactorKind::NeedReplication, _) => true,
            (FactorKind::Permutation, _) => !window::stays_in_place(ir, op, factor, shardings),
            (FactorKind::Reduction, _) => false,
            (FactorKind::PassThrough, Some(Hlo::RngBitGenerator)) => !self.options.split_random,
            // Any device can make any piece of what a broadcast adds.
            (FactorKind::PassThrough, Some(Hlo::BroadcastInDim)) => !is_on(rule.results()),
            // A dimension of size 1 that only one side has lies on one device, and all others have padding.
            (FactorKind::PassThrough, _) => !is_on(rule.operands()) || !is_on(rule.results()),
        };
        by_kind || convolution::ties_pieces(ir, op, projection, factor) || scatter_ties_pieces(ir, op, rule, factor)
    }
}

/// Whether `op` is a scatter that cannot be shared along `factor`.
fn scatter_ties_pieces(ir: &Ir, op: Op, rule: &Rule, factor: usize) -> bool {
    let Some(op) = op.cast::<ScatterOp>(ir) else { return false };
    if rule.factors[factor].kind == FactorKind::Reduction {
        // One all-reduce combines one tensor, unless sdy has a name for the way.
        return op.results(ir).len() > 1 && !matches!(accumulates(ir, *op), Some(Hlo::Add | Hlo::Max | Hlo::Min));
    }
    // With no index for a dimension, every device would take its own first element for the first of all.
    let numbers = op.scatter_dimension_numbers(ir);
    let mut unindexed =
        numbers.inserted_window_dims(ir).iter().filter(|dim| !numbers.scatter_dims_to_operand_dims(ir).contains(dim));
    unindexed.any(|&dim| rule.tensors[0][dim as usize].contains(&factor))
}

/// Lets the users of `op` take its result for what it now is: complete along `axes`.
fn skip_sum(ir: &mut Ir, op: Op, axes: &[Axis], mesh: MeshRef) -> Result<()> {
    let result = op.results(ir)[0];
    if let Some(partial) = resolved_sharding(ir, op, result)? {
        let completed = axis::canonical_set(axis::intersection(&partial.unreduced, axes));
        let complete = TensorSharding { unreduced: axis::difference(&partial.unreduced, axes), ..partial.clone() };
        set_sharding(ir, result, complete.encode(ir))?;
        if !completed.is_empty() && !result.users(ir).all(|user| user.is::<AllReduceOp>(ir)) {
            // The program asks for partial results. So one device keeps the total, and the others get zeros.
            let attrs = [("axes", mesh.list_attr(ir, &completed).into()), ("out_sharding", partial.encode(ir).into())];
            return edit::interpose::<ReplicatedToUnreducedOp>(ir, Place::After(op), op.loc(ir), result, &attrs)
                .map(drop);
        }
    }
    for sum in result.users(ir).filter_map(|user| user.cast::<AllReduceOp>(ir)).collect::<Vec<_>>() {
        let rest = axis::difference(&mesh.resolve(ir, sum.reduction_axes(ir).axes(ir))?, axes);
        if rest.is_empty() {
            edit::bypass(ir, *sum)?;
        } else {
            let [(name, rest), ..] = edit::all_reduce_attrs(ir, &rest, &decode(ir, *sum, sum.out_sharding(ir))?);
            ir.set_attr(sum, name, rest);
        }
    }
    Ok(())
}

//! Ops that move elements along a sharded dimension, so that a device needs some of what its neighbours hold.
//!
//! Each becomes a manual computation that exchanges those elements, or else is computed whole along that dimension.

mod convolution;
mod frame;
mod reshape;
mod rotation;
mod window;

use smalti_ir::{Ir, Op, Result, Traits};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::emit::Runtime;
use crate::dialect::AllReduceOp;
use crate::edit;
use crate::export::reshard_around;
use crate::model::axis::{self, Axes, Axis};
use crate::model::{FactorKind, Layout, MeshRef, Projection};
use crate::rules::Rules;
use crate::shardings::{decode, layout_of, set_sharding};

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
        let layouts = values.map(|&value| layout_of(ir, op, value)).collect::<Result<Vec<_>>>()?;
        let Some(mesh) = layouts.iter().flatten().find(|layout| !layout.is_unsharded()).map(|layout| layout.mesh)
        else {
            return Ok(());
        };
        let types = || op.operand_types(ir).chain(op.result_types(ir));
        let is_modest = types().flat_map(|ty| ty.shape(ir).unwrap_or_default()).all(|&size| size as u64 <= MAX_EXTENT);
        let exchange = self.options.exchange && is_modest && types().all(|ty| ty.element_count(ir) != Some(0));
        if let Some(reshape) = op.cast(ir) {
            return reshape::resolve(ir, &mut self.runtime, reshape, mesh, exchange);
        }
        let Some(rule) = self.rules.of(ir, op)?.filter(|&rule| !self.rules.get(rule).custom) else { return Ok(()) };
        if exchange && self.exchange(ir, op, &layouts)? {
            return Ok(());
        }
        let layouts: Vec<_> = layouts.iter().map(Option::as_ref).collect();
        self.compute_whole(ir, op, Projection::new(self.rules.get(rule), &layouts, true), &layouts, mesh)
    }

    /// Tells whether `op` needs nothing more.
    fn exchange(&mut self, ir: &mut Ir, op: Op, layouts: &[Option<Layout>]) -> Result<bool> {
        let (Some(Some(input)), Some(Some(output))) = (layouts.first(), layouts.last()) else { return Ok(false) };
        if !input.cuts_like(output) {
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
            convolution::resolve(ir, runtime, op, input, layouts[1].as_ref(), output)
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
        layouts: &[Option<&Layout>],
        mesh: MeshRef,
    ) -> Result<()> {
        let is_random = !self.options.split_random && Hlo::of(ir, op) == Some(Hlo::RngBitGenerator);
        let (mut changed, mut summed) = (vec![false; layouts.len()], Axes::new());
        for factor in projection.factors() {
            let is_tied = is_random
                || convolution::ties_pieces(ir, op, &projection, factor)
                || (projection.rule.factors[factor].kind == FactorKind::Permutation
                    && !window::stays_in_place(ir, op, factor, layouts));
            if is_tied && projection.rule.factors[factor].kind == FactorKind::Reduction {
                summed.extend(
                    projection.tensors().find_map(|it| projection.axes(it, factor)).into_iter().flatten().copied(),
                );
            }
            for tensor in projection.tensors().filter(|_| is_tied) {
                if let Some(share) = projection.share_mut(tensor, factor) {
                    changed[tensor] |= !share.axes.is_empty() || !share.overflow.is_empty();
                    share.axes.clear();
                    share.overflow.clear();
                }
            }
        }
        if !summed.is_empty() {
            skip_sum(ir, op, &summed, mesh)?;
        }
        reshard_around(ir, op, &projection, mesh, &changed, false)
    }
}

/// Takes `axes` out of the all-reduces after `op`, whose result is no longer partial along them.
fn skip_sum(ir: &mut Ir, op: Op, axes: &[Axis], mesh: MeshRef) -> Result<()> {
    let result = op.results(ir)[0];
    if let Some(mut layout) = layout_of(ir, op, result)? {
        layout.unreduced = axis::difference(&layout.unreduced, axes);
        set_sharding(ir, result, layout.encode(ir))?;
    }
    for user in result.uses(ir).map(|source| source.op).collect::<Vec<_>>() {
        let sum = user.cast::<AllReduceOp>(ir);
        let sum = sum.ok_or_else(|| op.error(ir, "cannot leave its result unreduced along a window"))?;
        let rest = axis::difference(&mesh.resolve(ir, sum.reduction_axes(ir).axes(ir))?, axes);
        if rest.is_empty() {
            edit::bypass(ir, user)?;
        } else {
            let [(name, rest), ..] = edit::all_reduce_attrs(ir, &rest, &decode(ir, user, sum.out_sharding(ir))?);
            ir.set_attr(user, name, rest);
        }
    }
    Ok(())
}

//! Ops that move elements along a sharded dimension, so that a device needs some of what its neighbours hold.
//!
//! Each becomes a [`manual_region`] that exchanges those elements, or else is computed [`whole`] along that dimension.
//! Afterwards every op that is left can be computed piece by piece.

mod convolution;
mod direct;
mod exchange;
mod manual_region;
mod pad_and_slice;
mod reshape;
mod reverse;
mod roll;
mod whole;
mod window;

pub(crate) use direct::exchange_directly;
use smalti_ir::{Ir, Op, Result, Traits, Type};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::runtime::Runtime;
use crate::model::{FactorKind, Projection, TensorSharding};
use crate::rules::Rules;
use crate::shardings::resolved_shardings;

#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// If not, all such ops are computed whole.
    pub exchange: bool,
    /// Whether each device may draw its own random bits, which then depend on the sharding.
    pub split_random: bool,
    /// Whether the devices are replicas, and not partitions.
    pub replicas: bool,
}

/// Sizes and numbers of pieces up to these leave room for the arithmetic on offsets.
const MAX_EXTENT: u64 = 1 << 40;
const MAX_PIECES: i64 = 1 << 20;

/// What has come of trying an exchange.
#[derive(PartialEq)]
enum Outcome {
    /// The op is replaced, or has turned out to need nothing.
    Resolved,
    /// The op is as it was.
    Declined,
}

pub(crate) fn resolve_permutations(ir: &mut Ir, module: Op, options: Options) -> Result<()> {
    let mut runtime = Runtime::new(ir, module, options.replicas);
    let mut rules = Rules::default();
    let may_move_elements = |&op: &Op| Hlo::of(ir, op).is_some() && !op.has(ir, Traits::ELEMENTWISE);
    for op in module.walk_post_order(ir).filter(may_move_elements).collect::<Vec<_>>() {
        let outcome = resolve(ir, &mut runtime, &mut rules, op, options);
        outcome.map_err(|error| if ir.contains(op) { op.blame(ir, error) } else { error })?;
    }
    Ok(())
}

fn resolve(ir: &mut Ir, runtime: &mut Runtime, rules: &mut Rules, op: Op, options: Options) -> Result<()> {
    let shardings = resolved_shardings(ir, op)?;
    let shardings: Vec<_> = shardings.iter().map(Option::as_ref).collect();
    let Some(sharded) = shardings.iter().flatten().find(|sharding| !sharding.is_unsharded()) else { return Ok(()) };
    let has_fit_sizes = op.operand_types(ir).chain(op.result_types(ir)).all(|ty| suits_exchange(ir, ty));
    let may_exchange = options.exchange && has_fit_sizes;
    if let Some(reshape) = op.cast(ir) {
        return reshape::resolve(ir, runtime, reshape, sharded.mesh, may_exchange);
    }

    let Some(rule) = rules.binding_rule_of(ir, op)? else { return Ok(()) };
    let projection = Projection::closed(rules.get(rule), &shardings);
    let dependent = whole::dependent_factors(ir, op, &projection, &shardings, options);
    // An exchange settles only the factors along which elements move. Any other takes a gather anyway.
    let needs_gather = dependent.iter().any(|&factor| {
        projection.rule.factors[factor].kind != FactorKind::Permutation
            && projection.axes_along(factor).any(|axes| !axes.is_empty())
    });
    if may_exchange && !needs_gather && try_exchange(ir, runtime, op, &shardings)? == Outcome::Resolved {
        return Ok(());
    }
    whole::compute_whole(ir, op, projection, &dependent, sharded.mesh)
}

/// Whether a tensor has elements, and sizes that are known and leave room for arithmetic.
fn suits_exchange(ir: &Ir, ty: Type) -> bool {
    ty.shape(ir).unwrap_or_default().iter().all(|size| (1..=MAX_EXTENT as i64).contains(size))
}

fn try_exchange(ir: &mut Ir, runtime: &mut Runtime, op: Op, shardings: &[Option<&TensorSharding>]) -> Result<Outcome> {
    let [Some(input), .., Some(output)] = *shardings else { return Ok(Outcome::Declined) };
    if !input.is_sharded_like(output) {
        return Ok(Outcome::Declined);
    }
    if let Some(op) = op.cast(ir) {
        pad_and_slice::pad(ir, runtime, op, input)
    } else if let Some(op) = op.cast(ir) {
        if roll::is_part_of_rolls(ir, op)? {
            return Ok(Outcome::Resolved);
        }
        pad_and_slice::slice(ir, runtime, op, input)
    } else if let Some(op) = op.cast(ir) {
        reverse::resolve(ir, runtime, op, input, output)?;
        Ok(Outcome::Resolved)
    } else if let Some(op) = op.cast(ir) {
        roll::resolve(ir, runtime, op)
    } else if let Some(op) = op.cast(ir) {
        convolution::resolve(ir, runtime, op, input, shardings[1], output)
    } else {
        Ok(Outcome::Declined)
    }
}

//! Chooses, for each factor of an op, the axes that all its tensors are to have, so that little data has to move.
//!
//! In general this is a vote. Each prefix of the axes that some tensor has along a factor is a *candidate*, and each
//! tensor that has it already supports it with its number of elements. The best candidate is adopted, the others lose
//! the axes that it has taken, and so on until none is left. For a product of a large `[{x}, {}]` and a small
//! `[{}, {x}]`, the rows get `x`, and so it is the small operand that is gathered.
//!
//! No axis is chosen for two factors.

use smalti_ir::Context;

use crate::model::axis::{self, Axes, Axis, gcd};
use crate::model::{FactorKind, MeshRef, Projection, Rule};

/// The axes along `factor`, if all tensors that have it agree.
pub(super) fn unanimous<'a>(projection: &'a Projection<'_>, factor: usize) -> Option<&'a [Axis]> {
    let mut all = projection.axes_along(factor);
    let first = all.next().unwrap_or_default();
    all.all(|axes| axes == first).then_some(first)
}

/// The axes of each factor. `sizes` has the number of elements of each tensor.
pub(super) fn choose(cx: &Context, projection: &Projection<'_>, sizes: &[i64], mesh: MeshRef) -> Vec<Axes> {
    if let Some(axes) = already_compatible(projection) {
        return axes;
    }
    let rule = projection.rule;
    let non_scalars: Vec<usize> = projection.tensors().filter(|&tensor| !rule.tensors[tensor].is_empty()).collect();
    let needs_replication = rule.factors_of_kind(FactorKind::NeedReplication).next().is_some();
    let has_compound_dims = rule.tensors.iter().flatten().any(|factors| factors.len() != 1);
    if let [first, second] = non_scalars[..]
        && !needs_replication
        && !has_compound_dims
    {
        return keep_one_of_two(projection, sizes, first, second);
    }

    let mut chosen = vote(cx, projection, sizes, mesh);
    for factor in rule.factors_of_kind(FactorKind::NeedReplication) {
        let evicted = std::mem::take(&mut chosen[factor]);
        if rule.is_everywhere(factor) {
            move_to_batch_factors(rule, &mut chosen, evicted);
        }
    }
    debug_assert!((0..chosen.len()).all(|it| chosen[..it].iter().all(|other| !axis::any_overlap(other, &chosen[it]))));
    chosen
}

fn already_compatible(projection: &Projection<'_>) -> Option<Vec<Axes>> {
    let mut chosen = Vec::new();
    let mut used = Axes::new();
    for factor in projection.factors() {
        let axes = unanimous(projection, factor)?;
        let needs_replication = projection.rule.factors[factor].kind == FactorKind::NeedReplication;
        if !axis::can_coexist(axes, &used) || (needs_replication && !axes.is_empty()) {
            return None;
        }
        used.extend_from_slice(axes);
        chosen.push(axes.into());
    }
    Some(chosen)
}

/// With only two tensors, one stays as it is: one that needs no halos, else the larger, else that with more pieces.
fn keep_one_of_two(projection: &Projection<'_>, sizes: &[i64], first: usize, second: usize) -> Vec<Axes> {
    let preference = |tensor| {
        let is_sharded = |factor| projection.axes(tensor, factor).is_some_and(|axes| !axes.is_empty());
        let needs_halos = projection.rule.factors_of_kind(FactorKind::Permutation).any(is_sharded);
        (!needs_halos, sizes[tensor], projection.piece_count(tensor))
    };
    let (kept, other) = if preference(first) >= preference(second) { (first, second) } else { (second, first) };
    let taken: Axes = projection.factor_shardings(kept).flat_map(|(_, sharding)| &sharding.axes).copied().collect();
    let axes_along = |factor| match projection.axes(kept, factor) {
        Some(axes) => axes.into(),
        None => axis::prefix_avoiding(projection.axes(other, factor).unwrap_or_default(), &taken),
    };
    projection.factors().map(axes_along).collect()
}

/// Axes that a factor could get.
struct Candidate {
    factor: usize,
    axes: Axes,
    /// The elements of all tensors that have these axes already.
    support: i64,
    /// By what factor they would raise the number of pieces.
    gain: i64,
}

impl Candidate {
    /// The greatest wins. All after the gain only breaks ties, in the way that Shardy does.
    fn rank<'a>(&self, cx: &'a Context, rule: &Rule, mesh: MeshRef) -> impl Ord + use<'a> {
        let cheapness = match rule.factors[self.factor].kind {
            FactorKind::PassThrough => 3,
            FactorKind::Reduction => 2,
            FactorKind::Permutation => 1,
            FactorKind::NeedReplication => 0,
        };
        let names: Vec<_> = self.axes.iter().map(|&axis| (mesh.name(cx, axis).bytes(cx), axis)).collect();
        (self.support, cheapness, self.gain, self.factor, names.len(), names)
    }
}

fn vote(cx: &Context, projection: &Projection<'_>, sizes: &[i64], mesh: MeshRef) -> Vec<Axes> {
    let rule = projection.rule;
    let mut chosen = vec![Axes::new(); rule.factors.len()];
    let mut is_complete = vec![false; rule.factors.len()];
    let mut candidates = candidates(projection, sizes);
    loop {
        // A factor can be sharded only once the one before it in each dimension is sharded completely.
        let is_eligible = |candidate: &&Candidate| {
            let mut neighbours = rule.tensors.iter().flatten().flat_map(|factors| factors.windows(2));
            neighbours.all(|pair| pair[1] != candidate.factor || is_complete[pair[0]])
        };
        let Some(best) = candidates.iter().filter(is_eligible).max_by_key(|it| it.rank(cx, rule, mesh)) else {
            return chosen;
        };
        let winner = best.factor;
        chosen[winner].clone_from(&best.axes);
        is_complete[winner] |= axis::piece_count(&best.axes) == rule.factors[winner].size;

        for candidate in &mut candidates {
            let mut is_affected = candidate.factor == winner;
            if candidate.factor != winner {
                let rest = axis::prefix_avoiding(&candidate.axes, &chosen[winner]);
                is_affected = rest != candidate.axes;
                candidate.axes = rest;
            }
            // Only the candidates that this choice affects count their gain from what their factor has by now.
            let base = if is_affected { axis::piece_count(&chosen[candidate.factor]) } else { 1 };
            candidate.gain = axis::piece_count(&candidate.axes) / base;
        }
        // A factor can only get more axes after those that it has. That also removes the winner, so the loop ends.
        candidates.retain(|candidate| axis::extends(&candidate.axes, &chosen[candidate.factor]));
    }
}

/// Every prefix of what any tensor has.
fn candidates(projection: &Projection<'_>, sizes: &[i64]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for (factor, sharding) in projection.tensors().flat_map(|tensor| projection.factor_shardings(tensor)) {
        for length in 1..=sharding.axes.len() {
            let axes = &sharding.axes[..length];
            if candidates.iter().any(|known| known.factor == factor && known.axes[..] == *axes) {
                continue;
            }
            let supporters = projection.tensors().filter(|&tensor| projection.has_prefix(tensor, factor, axes));
            let support = supporters.map(|tensor| sizes[tensor]).fold(0, i64::saturating_add);
            candidates.push(Candidate { factor, axes: axes.into(), support, gain: axis::piece_count(axes) });
        }
    }
    candidates
}

/// Hands axes that a factor cannot keep to those that every tensor has, so that no device computes more than it must.
fn move_to_batch_factors(rule: &Rule, chosen: &mut [Axes], mut evicted: Axes) {
    // A stack, with the most major axis on top.
    evicted.reverse();
    // An axis is split only if no factor takes it whole, and then only so that its part completes one.
    for may_split in [false, true] {
        for factor in rule.factors_of_kind(FactorKind::PassThrough).filter(|&factor| rule.is_everywhere(factor)) {
            let size = rule.factors[factor].size;
            let axes = &mut chosen[factor];
            while let Some(&axis) = evicted.last()
                && size > 0
                && size % axis::piece_count(axes) == 0
            {
                let unsharded_size = size / axis::piece_count(axes);
                let taken = gcd(unsharded_size, axis.size());
                let completes_factor = taken == unsharded_size && taken > 1;
                if taken != axis.size() && !(may_split && completes_factor) {
                    break;
                }
                axis::append(axes, [axis.major(taken)]);
                evicted.pop();
                evicted.extend(axis.minor(taken));
            }
        }
    }
}

/// The axes of each factor of a reshape whose axes do not divide its factors.
///
/// The axes of the side with more pieces are fitted into the factors of each side. A factor keeps what both then have.
pub(super) fn for_uneven_reshape(projection: &Projection<'_>, mesh: MeshRef) -> Vec<Axes> {
    const OPERAND: usize = 0;
    const RESULT: usize = 1;
    let rule = projection.rule;
    let finer = if projection.piece_count(OPERAND) < projection.piece_count(RESULT) { RESULT } else { OPERAND };
    let axes: Axes = projection.factor_shardings(finer).flat_map(|(_, sharding)| sharding.all_axes()).collect();

    // Going to a sharding and back drops the axes that would give a device a strided piece.
    let mut fitted = projection.clone();
    let shardings = [OPERAND, RESULT].map(|tensor| {
        fitted.assign(tensor, &first_fit(rule, tensor, &axes));
        fitted.sharding(tensor, mesh)
    });
    let shardings = shardings.each_ref().map(Some);
    let sides = Projection::open(rule, &shardings);

    let common = |factor: usize| match (sides.axes(OPERAND, factor), sides.axes(RESULT, factor)) {
        _ if rule.factors[factor].kind == FactorKind::NeedReplication => Axes::new(),
        (Some(from), Some(to)) => axis::common_prefix(from, to),
        (from, to) => from.or(to).unwrap_or_default().into(),
    };
    projection.factors().map(common).collect()
}

/// Gives each axis, or each part of it, to the first factor of `tensor` that it divides, until one fits nowhere.
fn first_fit(rule: &Rule, tensor: usize, axes: &[Axis]) -> Vec<Axes> {
    let mut per_factor = vec![Axes::new(); rule.factors.len()];
    let mut remaining: Axes = axes.iter().rev().copied().collect();
    while let Some(axis) = remaining.pop() {
        let dividing_size = |factor: usize| {
            let unsharded_size = rule.factors[factor].size / axis::piece_count(&per_factor[factor]);
            gcd(unsharded_size, axis.size())
        };
        let Some(&factor) = rule.tensors[tensor].iter().flatten().find(|&&factor| dividing_size(factor) > 1) else {
            break;
        };
        let size = dividing_size(factor);
        axis::append(&mut per_factor[factor], [axis.major(size)]);
        remaining.extend(axis.minor(size));
    }
    per_factor
}

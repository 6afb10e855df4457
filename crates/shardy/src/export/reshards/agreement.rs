//! Chooses, for each factor of an op, the axes that all its tensors are to have, so that little data has to move.

use smalti_ir::Context;

use crate::model::axis::{self, Axes, Axis, gcd};
use crate::model::{FactorKind, MeshRef, Projection, Rule};

/// The axes along `factor`, if all tensors that have it agree.
pub(super) fn unanimous<'a>(projection: &'a Projection<'_>, factor: usize) -> Option<&'a [Axis]> {
    let mut all = projection.tensors().filter_map(|tensor| projection.axes(tensor, factor));
    let first = all.next().unwrap_or_default();
    all.all(|axes| axes == first).then_some(first)
}

/// `sizes` has the number of elements of each tensor.
pub(super) fn common_axes(cx: &Context, projection: &Projection<'_>, sizes: &[i64], mesh: MeshRef) -> Vec<Axes> {
    let rule = projection.rule;
    if let Some(axes) = as_they_are(projection) {
        return axes;
    }
    let shaped: Vec<usize> = projection.tensors().filter(|&tensor| !rule.tensors[tensor].is_empty()).collect();
    let is_plain = rule.factors_of_kind(FactorKind::NeedReplication).next().is_none()
        && rule.tensors.iter().flatten().all(|factors| factors.len() == 1);
    if let (&[first, second], true) = (&shaped[..], is_plain) {
        return follow_one(projection, sizes, first, second);
    }
    let mut axes = elect(cx, projection, sizes, mesh);
    for factor in rule.factors_of_kind(FactorKind::NeedReplication) {
        let evicted = std::mem::take(&mut axes[factor]);
        if rule.is_everywhere(factor) {
            move_to_batch(rule, &mut axes, evicted);
        }
    }
    axes
}

fn as_they_are(projection: &Projection<'_>) -> Option<Vec<Axes>> {
    let mut used = Axes::new();
    let keep = |factor| {
        let axes = unanimous(projection, factor).filter(|axes| axis::can_coexist(axes, &used))?;
        used.extend_from_slice(axes);
        (axes.is_empty() || projection.rule.factors[factor].kind != FactorKind::NeedReplication).then(|| axes.into())
    };
    projection.factors().map(keep).collect()
}

/// With only two tensors, one stays as it is: one that needs no halos, else the larger, else the more finely cut.
fn follow_one(projection: &Projection<'_>, sizes: &[i64], first: usize, second: usize) -> Vec<Axes> {
    let merit = |tensor| {
        let permuted = |factor| projection.axes(tensor, factor).is_some_and(|axes| !axes.is_empty());
        (
            !projection.rule.factors_of_kind(FactorKind::Permutation).any(permuted),
            sizes[tensor],
            projection.piece_count(tensor),
        )
    };
    let (leader, follower) = if merit(first) >= merit(second) { (first, second) } else { (second, first) };
    let taken: Axes = projection.shares_of(leader).flat_map(|(_, share)| share.axes.iter().copied()).collect();
    let own = |factor| axis::prefix_avoiding(projection.axes(follower, factor).unwrap_or_default(), &taken);
    projection.factors().map(|factor| projection.axes(leader, factor).map_or_else(|| own(factor), Axes::from)).collect()
}

/// Axes that a factor could get.
struct Candidate {
    factor: usize,
    axes: Axes,
    /// The elements of all tensors that have these axes already.
    support: i64,
    /// How much finer they would cut the factor.
    gain: i64,
}

/// Repeatedly adopts the best candidate, and cuts back those that it rules out.
fn elect(cx: &Context, projection: &Projection<'_>, sizes: &[i64], mesh: MeshRef) -> Vec<Axes> {
    let rule = projection.rule;
    let mut chosen = vec![Axes::new(); rule.factors.len()];
    let mut full = vec![false; rule.factors.len()];
    let mut candidates = candidates(projection, sizes);
    loop {
        // A factor can be sharded only once the one before it in a dimension is sharded completely.
        let pairs = || rule.tensors.iter().flatten().flat_map(|factors| factors.windows(2));
        let eligible =
            candidates.iter().filter(|candidate| pairs().all(|pair| pair[1] != candidate.factor || full[pair[0]]));
        let Some(best) = eligible.max_by_key(|candidate| {
            let names: Vec<_> = candidate.axes.iter().map(|&axis| (mesh.name(cx, axis).bytes(cx), axis)).collect();
            let cheapness = cheapness(rule.factors[candidate.factor].kind);
            (candidate.support, cheapness, candidate.gain, candidate.factor, names.len(), names)
        }) else {
            return chosen;
        };
        let (factor, axes) = (best.factor, best.axes.clone());
        full[factor] |= axis::piece_count(&axes) == rule.factors[factor].size;
        chosen[factor].clone_from(&axes);
        candidates.retain_mut(|candidate| {
            let base = &chosen[candidate.factor];
            let rest = if candidate.factor == factor {
                candidate.axes.clone()
            } else {
                axis::prefix_avoiding(&candidate.axes, &axes)
            };
            let affected = candidate.factor == factor || rest != candidate.axes;
            candidate.gain = axis::piece_count(&rest) / if affected { axis::piece_count(base) } else { 1 };
            candidate.axes = rest;
            axis::extends(&candidate.axes, base)
        });
    }
}

fn cheapness(kind: FactorKind) -> u8 {
    match kind {
        FactorKind::PassThrough => 3,
        FactorKind::Reduction => 2,
        FactorKind::Permutation => 1,
        FactorKind::NeedReplication => 0,
    }
}

/// Every prefix of what any tensor has.
fn candidates(projection: &Projection<'_>, sizes: &[i64]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for (factor, share) in projection.tensors().flat_map(|tensor| projection.shares_of(tensor)) {
        for axes in (1..=share.axes.len()).map(|length| &share.axes[..length]) {
            if !candidates.iter().any(|known| known.factor == factor && known.axes[..] == *axes) {
                let has =
                    |&tensor: &usize| projection.axes(tensor, factor).is_some_and(|own| axis::starts_with(own, axes));
                let support = projection.tensors().filter(has).map(|tensor| sizes[tensor]).fold(0, i64::saturating_add);
                candidates.push(Candidate { factor, axes: axes.into(), support, gain: axis::piece_count(axes) });
            }
        }
    }
    candidates
}

/// Hands axes that a factor cannot keep to those that every tensor has, so that no device computes more than it must.
fn move_to_batch(rule: &Rule, chosen: &mut [Axes], mut evicted: Axes) {
    evicted.reverse();
    let batch = || rule.factors_of_kind(FactorKind::PassThrough).filter(|&factor| rule.is_everywhere(factor));
    // An axis is split only if no factor takes it whole, and the part fills one.
    for (may_split, factor) in [false, true].into_iter().flat_map(|may_split| batch().map(move |it| (may_split, it))) {
        let (size, axes) = (rule.factors[factor].size, &mut chosen[factor]);
        while let Some(&axis) = evicted.last().filter(|_| size > 0 && size % axis::piece_count(axes) == 0) {
            let room = size / axis::piece_count(axes);
            let fit = gcd(room, axis.size());
            if fit != axis.size() && (!may_split || fit != room || room == 1) {
                break;
            }
            axis::append(axes, [axis.major(fit)]);
            evicted.pop();
            evicted.extend(axis.minor(fit));
        }
    }
}

/// For a reshape whose axes do not divide its factors: spreads the axes of the more finely cut side over both sides,
/// and keeps what the two then have in common.
pub(super) fn across_uneven_reshape(projection: &Projection<'_>, mesh: MeshRef) -> Vec<Axes> {
    let rule = projection.rule;
    let finer = usize::from(projection.piece_count(0) < projection.piece_count(1));
    let axes: Axes =
        projection.shares_of(finer).flat_map(|(_, share)| share.axes.iter().chain(&share.overflow).copied()).collect();
    let mut spread = projection.clone();
    let layouts = [0, 1].map(|tensor| {
        spread.assign(tensor, &first_fit(rule, tensor, &axes));
        spread.layout(tensor, mesh)
    });
    let layouts = layouts.each_ref().map(Some);
    let sides = Projection::new(rule, &layouts, false);
    let common = |factor: usize| match (sides.axes(0, factor), sides.axes(1, factor)) {
        _ if rule.factors[factor].kind == FactorKind::NeedReplication => Axes::new(),
        (Some(from), Some(to)) => axis::common_prefix(from, to),
        (from, to) => from.or(to).unwrap_or_default().into(),
    };
    projection.factors().map(common).collect()
}

/// Gives each axis, or each part of it, to the first factor of `tensor` that it divides, until one fits nowhere.
fn first_fit(rule: &Rule, tensor: usize, axes: &[Axis]) -> Vec<Axes> {
    let mut dealt = vec![Axes::new(); rule.factors.len()];
    let mut undealt: Axes = axes.iter().rev().copied().collect();
    while let Some(axis) = undealt.pop() {
        let fit =
            |&factor: &usize| (factor, gcd(rule.factors[factor].size / axis::piece_count(&dealt[factor]), axis.size()));
        let Some((factor, size)) = rule.tensors[tensor].iter().flatten().map(fit).find(|&(_, size)| size > 1) else {
            break;
        };
        axis::append(&mut dealt[factor], [axis.major(size)]);
        undealt.extend(axis.minor(size));
    }
    dealt
}

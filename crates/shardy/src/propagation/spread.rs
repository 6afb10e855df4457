//! One step of propagation: spreading axes between the tensors of one op, along its factors.
//!
//! A step is a pure function of the rule, the policy and the tensors' layouts, so the engine computes each only once.

use std::cmp::Reverse;
use std::ops::Range;

use crate::model::axis::{self, Axes, Axis, gcd};
use crate::model::{FactorKind, Projection};

/// Which way axes may travel through an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    None,
    Forward,
    Backward,
    Both,
}

/// Everything besides the rule and the layouts that decides a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Policy {
    /// The flow along pass-through factors.
    pub free: Flow,
    /// The flow along all other factors.
    pub costly: Flow,
    /// Settle conflicts tensor by tensor, instead of withholding a contested axis from all.
    pub aggressive: bool,
    pub elementwise: bool,
    /// Never split an axis.
    pub whole_axes_only: bool,
}

impl Policy {
    pub fn bits(self) -> u32 {
        let flags = [self.aggressive, self.elementwise, self.whole_axes_only];
        flags.iter().fold(self.free as u32 * 4 + self.costly as u32, |bits, &flag| bits * 2 + u32::from(flag))
    }
}

/// Extends the shares of `projection` as far as `policy` allows.
pub(crate) fn spread(projection: &mut Projection<'_>, policy: Policy) {
    let mut step = Step { projection, policy };
    if policy.aggressive { step.tensor_by_tensor() } else { step.all_or_none() }
}

struct Step<'a, 'p> {
    projection: &'a mut Projection<'p>,
    policy: Policy,
}

impl Step<'_, '_> {
    /// Gives each factor the axes that every tensor can take.
    fn all_or_none(&mut self) {
        for factor in self.projection.factors() {
            let agreed = self.admitted(&self.offer(factor), |axis, pieces| {
                self.projection.tensors().try_fold(axis, |axis, tensor| {
                    let free = self.unused_by_other_factors(tensor, factor, axis)?;
                    self.fitting(tensor, factor, free, pieces)
                })
            });
            for tensor in self.projection.tensors() {
                self.grow(tensor, factor, &agreed);
            }
        }
    }

    /// Lets each tensor take what it can. Where two factors want one axis, the stronger factor gets it.
    fn tensor_by_tensor(&mut self) {
        let offers: Vec<Axes> = self.projection.factors().map(|factor| self.offer(factor)).collect();
        let lacks_offer = |projection: &Projection<'_>, tensor: usize, factor: usize| {
            projection.axes(tensor, factor).is_some_and(|has| !axis::starts_with(has, &offers[factor]))
        };
        let is_wanted = |&factor: &usize| self.projection.tensors().any(|it| lacks_offer(self.projection, it, factor));
        let mut order: Vec<usize> = self.projection.factors().filter(is_wanted).collect();
        order.sort_by_cached_key(|&factor| Reverse(self.strength(factor, &offers[factor])));
        let rule = self.projection.rule;
        for tensor in rule.results().chain(rule.operands()) {
            for &factor in &order {
                if !lacks_offer(self.projection, tensor, factor) {
                    continue;
                }
                let fitting = self.admitted(&offers[factor], |axis, pieces| self.fitting(tensor, factor, axis, pieces));
                let mut axes = self.admitted(&fitting, |axis, _| self.unused_by_other_factors(tensor, factor, axis));
                if self.policy.elementwise && tensor < rule.operand_count {
                    // An operand sharded further than the result would have to be gathered again.
                    for taken in rule.results().filter_map(|result| self.projection.axes(result, factor)) {
                        if axis::extends(&axes, taken) {
                            axes = taken.into();
                        }
                    }
                }
                self.grow(tensor, factor, &axes);
            }
        }
    }

    /// A factor is as strong as the largest tensor that already has its axes, since that is dearest to move.
    fn strength(&self, factor: usize, offer: &[Axis]) -> impl Ord + use<> {
        let projection = &*self.projection;
        let has_offer =
            |&tensor: &usize| projection.axes(tensor, factor).is_some_and(|has| axis::starts_with(has, offer));
        let element_count = |tensor| {
            let sizes = projection.shares_of(tensor).map(|(factor, _)| projection.rule.factors[factor].size);
            sizes.fold(1, i64::saturating_mul)
        };
        let holder =
            projection.tensors().filter(has_offer).map(|tensor| (element_count(tensor), Reverse(tensor))).max();
        let pieces = if self.policy.elementwise { axis::piece_count(offer) } else { 0 };
        (holder.map(|(size, _)| size), pieces, holder.map(|(_, position)| position))
    }

    /// The longest axes along `factor` that contradict no tensor, drawn from the side that the flow starts at.
    fn offer(&self, factor: usize) -> Axes {
        let rule = self.projection.rule;
        let flow = match rule.factors[factor] {
            description if description.blocked => Flow::None,
            description if description.kind == FactorKind::PassThrough => self.policy.free,
            _ => self.policy.costly,
        };
        let (givers, takers): (Range<usize>, Range<usize>) = match flow {
            Flow::None => return Axes::new(),
            Flow::Forward => (rule.operands(), rule.results()),
            Flow::Backward => (rule.results(), rule.operands()),
            Flow::Both => (self.projection.tensors(), 0..0),
        };
        let mut offer = Axes::new();
        let mut contested = false;
        for tensor in givers.clone().chain(takers) {
            let Some(axes) = self.projection.axes(tensor, factor) else { continue };
            if axis::starts_with(axes, &offer) {
                if !contested && givers.contains(&tensor) {
                    offer = axes.into();
                }
            } else if !axis::starts_with(&offer, axes) {
                offer = axis::common_prefix(&offer, axes);
                contested = true;
            }
        }
        offer
    }

    fn admitted(&self, axes: &[Axis], admit: impl Fn(Axis, i64) -> Option<Axis>) -> Axes {
        axis::admitted_prefix(axes, |axis, pieces| {
            admit(axis, pieces).filter(|part| part.is_whole() || !self.policy.whole_axes_only)
        })
    }

    fn unused_by_other_factors(&self, tensor: usize, factor: usize, axis: Axis) -> Option<Axis> {
        let others = self.projection.shares_of(tensor).filter(|&(other, _)| other != factor);
        axis.avoiding(others.flat_map(|(_, share)| share.overflow.iter().chain(&share.axes).copied()))
    }

    /// The part of `axis` that a tensor has or could take along `factor`, once that is cut into `pieces`.
    fn fitting(&self, tensor: usize, factor: usize, axis: Axis, pieces: i64) -> Option<Axis> {
        let Some(share) = self.projection.share(tensor, factor) else { return Some(axis) };
        let axis = axis.avoiding(self.projection.reserved(tensor))?;
        let open = !share.closed && share.overflow.is_empty();
        if (open && share.last) || share.axes.iter().any(|held| held.contains(axis)) {
            return Some(axis);
        }
        let size = self.projection.rule.factors[factor].size;
        if open && size % pieces == 0 {
            let fit = gcd(size / pieces, axis.size()).abs();
            if fit > 1 || axis.size() == 1 {
                return Some(axis.major(fit));
            }
        }
        share.axes.last().copied().filter(|&held| axis.starts_with(held))
    }

    fn grow(&mut self, tensor: usize, factor: usize, axes: &[Axis]) {
        if let Some(share) = self.projection.share_mut(tensor, factor).filter(|share| axis::extends(axes, &share.axes))
        {
            share.axes = axes.into();
        }
    }
}

/// An axis that a step copied from one of its tensors to another.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub source: usize,
    pub target: usize,
    pub axis: Axis,
}

/// Explains the difference between two projections of one op.
pub(crate) fn transfers(before: &Projection<'_>, after: &Projection<'_>) -> Vec<Transfer> {
    let mut transfers: Vec<Transfer> = Vec::new();
    for (target, dims) in before.rule.tensors.iter().enumerate() {
        for factors in dims {
            let dim_start = transfers.len();
            for &factor in factors {
                let (Some(old), Some(new)) = (before.axes(target, factor), after.axes(target, factor)) else {
                    continue;
                };
                let holds =
                    |&tensor: &usize| before.axes(tensor, factor).is_some_and(|has| axis::starts_with(has, new));
                let Some(source) = before.tensors().find(holds) else { continue };
                for (_, &axis) in new.iter().enumerate().filter(|&(position, axis)| old.get(position) != Some(axis)) {
                    let joined = transfers[dim_start..].last().and_then(|previous| previous.axis.joined(axis));
                    transfers.truncate(transfers.len() - usize::from(joined.is_some()));
                    transfers.push(Transfer { source, target, axis: joined.unwrap_or(axis) });
                }
            }
        }
    }
    transfers
}

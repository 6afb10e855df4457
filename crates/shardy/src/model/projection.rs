//! Shardings seen through a rule: axes per factor instead of axes per dimension.

use super::axis::{self, Axes, Axis, gcd};
use super::rule::Rule;
use super::{Dim, Layout, MeshRef};

/// How one tensor is sharded along one factor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub axes: Axes,
    /// Further axes of the dimension that do not divide this factor, and so belong to no factor.
    pub overflow: Axes,
    pub closed: bool,
    /// The last factor of a dimension takes any axis, whether or not it divides.
    pub last: bool,
}

/// The shares of all tensors of an op.
#[derive(Clone)]
pub struct Projection<'a> {
    pub rule: &'a Rule,
    layouts: &'a [Option<&'a Layout>],
    /// A row per tensor and a column per factor.
    shares: Vec<Option<Share>>,
}

impl<'a> Projection<'a> {
    /// A tensor without a layout counts as having no axes, in dimensions that are `closed_by_default` or open.
    pub fn new(rule: &'a Rule, layouts: &'a [Option<&'a Layout>], closed_by_default: bool) -> Self {
        let mut projection = Self { rule, layouts, shares: vec![None; rule.tensors.len() * rule.factors.len()] };
        let unsharded = Dim::unsharded(closed_by_default);
        for (tensor, dims) in rule.tensors.iter().enumerate() {
            for (position, factors) in dims.iter().enumerate() {
                let dim = layouts[tensor].and_then(|layout| layout.dims.get(position));
                projection.deal(tensor, factors, dim.unwrap_or(&unsharded));
            }
        }
        projection
    }

    /// Deals the axes of a dimension out to its factors, major to minor, splitting an axis where a factor fills up.
    fn deal(&mut self, tensor: usize, factors: &[usize], dim: &Dim) {
        let mut undealt: Axes = dim.axes.iter().rev().copied().collect();
        let mut jammed = false;
        for (position, &factor) in factors.iter().enumerate() {
            let last = position + 1 == factors.len();
            let mut share = Share { closed: dim.closed || jammed, last, ..Share::default() };
            let mut room = self.rule.factors[factor].size;
            while let Some(axis) = undealt.pop() {
                let fit = if last { axis.size() } else { gcd(room, axis.size()).abs() };
                if fit == 1 && axis.size() > 1 {
                    undealt.push(axis);
                    break;
                }
                share.axes.push(axis.major(fit));
                undealt.extend(axis.minor(fit));
                room /= fit;
            }
            if room > 1 {
                share.overflow = undealt.drain(..).rev().collect();
            }
            let was_jammed = std::mem::replace(&mut jammed, !share.overflow.is_empty());
            self.shares[tensor * self.rule.factors.len() + factor] = Some(share);
            if was_jammed {
                break;
            }
        }
    }

    pub fn tensors(&self) -> std::ops::Range<usize> {
        0..self.rule.tensors.len()
    }

    pub fn factors(&self) -> std::ops::Range<usize> {
        0..self.rule.factors.len()
    }

    pub fn share(&self, tensor: usize, factor: usize) -> Option<&Share> {
        self.shares[tensor * self.rule.factors.len() + factor].as_ref()
    }

    pub fn share_mut(&mut self, tensor: usize, factor: usize) -> Option<&mut Share> {
        self.shares[tensor * self.rule.factors.len() + factor].as_mut()
    }

    pub fn axes(&self, tensor: usize, factor: usize) -> Option<&[Axis]> {
        self.share(tensor, factor).map(|share| &share.axes[..])
    }

    /// The factors of a tensor with their shares.
    pub fn shares_of(&self, tensor: usize) -> impl Iterator<Item = (usize, &Share)> {
        self.factors().filter_map(move |factor| Some((factor, self.share(tensor, factor)?)))
    }

    /// Gives a tensor exactly the axes that `chosen` lists for each of its factors, and tells whether that is a change.
    pub fn assign(&mut self, tensor: usize, chosen: &[Axes]) -> bool {
        let mut changed = false;
        for (factor, axes) in chosen.iter().enumerate() {
            if let Some(share) = self.share_mut(tensor, factor) {
                changed |= share.axes != *axes || !share.overflow.is_empty();
                share.overflow.clear();
                share.axes.clone_from(axes);
            }
        }
        changed
    }

    /// The axes that a tensor declares replicated or unreduced, and so can never be sharded on.
    pub fn reserved(&self, tensor: usize) -> impl Iterator<Item = Axis> {
        self.layouts[tensor].into_iter().flat_map(|layout| layout.replicated.iter().chain(&layout.unreduced).copied())
    }

    /// Into how many pieces a tensor is cut.
    pub fn piece_count(&self, tensor: usize) -> i64 {
        let lists = self.shares_of(tensor).flat_map(|(_, share)| [&share.axes, &share.overflow]);
        lists.fold(1, |count, axes| count.saturating_mul(axis::piece_count(axes)))
    }

    pub fn overflows(&self, tensor: usize) -> bool {
        self.shares_of(tensor).any(|(_, share)| !share.overflow.is_empty())
    }

    /// The layout that a tensor's shares amount to. A factor counts only once the more major ones of its dimension
    /// are fully sharded: otherwise a device would hold a strided piece.
    pub fn layout(&self, tensor: usize, mesh: MeshRef) -> Layout {
        let mut layout = self.layouts[tensor].map_or_else(|| Layout::unsharded(mesh, 0, false), Layout::clone);
        layout.mesh = mesh;
        layout.dims = self.rule.tensors[tensor].iter().map(|factors| self.dim(tensor, factors)).collect();
        layout
    }

    fn dim(&self, tensor: usize, factors: &[usize]) -> Dim {
        let mut dim = Dim::unsharded(false);
        for &factor in factors {
            let Some(share) = self.share(tensor, factor) else { break };
            dim.closed |= share.closed;
            axis::append(&mut dim.axes, share.axes.iter().chain(&share.overflow).copied());
            if !share.overflow.is_empty() || axis::piece_count(&share.axes) < self.rule.factors[factor].size {
                break;
            }
        }
        dim
    }
}

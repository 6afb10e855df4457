//! Shardings seen through a rule: axes for each factor instead of axes for each dimension.
//!
//! The tensors of an op have different dimensions but the same factors, so only in this form can their shardings be
//! compared. A reshape of 8 elements to 2 x 4 has the rule `([ij])->([i, j]) {i=2, j=4}`. If `"x"=4` shards its
//! operand, then `"x":(1)2` shards `i` and `"x":(2)2` shards `j`, which tells how the result can be sharded.
//!
//! Projecting loses no axis: [`Projection::sharding`] gives back the axes that [`Projection::new`] was given.

use std::ops::Range;

use super::axis::{self, Axes, Axis, gcd};
use super::rule::Rule;
use super::{DimSharding, MeshRef, TensorSharding};

/// How one tensor is sharded along one factor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FactorSharding {
    pub axes: Axes,
    /// Further axes of the dimension that do not divide this factor, and so belong to no factor.
    pub overflow: Axes,
    pub closed: bool,
    /// The minor-most factor of a dimension takes any axis, whether or not it divides, since padding can follow it.
    pub is_minor_most: bool,
}

impl FactorSharding {
    /// Its own axes, and then those that overflow.
    pub fn all_axes(&self) -> impl Iterator<Item = Axis> {
        self.axes.iter().chain(&self.overflow).copied()
    }

    /// Gives it exactly `axes`, and tells whether that is a change.
    pub fn assign(&mut self, axes: &[Axis]) -> bool {
        let is_change = self.axes[..] != *axes || !self.overflow.is_empty();
        self.axes = axes.into();
        self.overflow.clear();
        is_change
    }
}

/// The factor shardings of all tensors of an op, which are numbered as in its rule.
#[derive(Clone)]
pub struct Projection<'a> {
    pub rule: &'a Rule,
    shardings: &'a [Option<&'a TensorSharding>],
    /// A row for each tensor and a column for each factor. It has `None` where a tensor does not have the factor.
    table: Vec<Option<FactorSharding>>,
}

impl<'a> Projection<'a> {
    /// For propagation, to which a tensor without a sharding is open.
    pub fn open(rule: &'a Rule, shardings: &'a [Option<&'a TensorSharding>]) -> Self {
        Self::new(rule, shardings, &DimSharding::open(Axes::new()))
    }

    /// For partitioning, to which a tensor without a sharding is replicated.
    pub fn closed(rule: &'a Rule, shardings: &'a [Option<&'a TensorSharding>]) -> Self {
        Self::new(rule, shardings, &DimSharding::closed(Axes::new()))
    }

    fn new(rule: &'a Rule, shardings: &'a [Option<&'a TensorSharding>], default: &DimSharding) -> Self {
        let mut projection = Self { rule, shardings, table: vec![None; rule.tensors.len() * rule.factors.len()] };
        for (tensor, dims) in rule.tensors.iter().enumerate() {
            for (position, factors) in dims.iter().enumerate() {
                let dim = shardings[tensor].and_then(|sharding| sharding.dims.get(position));
                projection.project_dim(tensor, factors, dim.unwrap_or(default));
            }
        }
        projection
    }

    /// Hands the axes of a dimension to its factors, from major to minor, and splits an axis where a factor is full.
    fn project_dim(&mut self, tensor: usize, factors: &[usize], dim: &DimSharding) {
        // A stack, with the most major axis on top.
        let mut remaining: Axes = dim.axes.iter().rev().copied().collect();
        let mut follows_overflow = false;
        for (position, &factor) in factors.iter().enumerate() {
            let is_minor_most = position + 1 == factors.len();
            let closed = dim.closed || follows_overflow;
            let mut sharding = FactorSharding { closed, is_minor_most, ..FactorSharding::default() };
            let mut unsharded_size = self.rule.factors[factor].size;
            while let Some(&axis) = remaining.last() {
                let taken = if is_minor_most { axis.size() } else { gcd(unsharded_size, axis.size()).abs() };
                if taken == 1 && axis.size() > 1 {
                    break;
                }
                remaining.pop();
                remaining.extend(axis.minor(taken));
                sharding.axes.push(axis.major(taken));
                unsharded_size /= taken;
            }
            // The next factor can be sharded only once this one is sharded completely.
            if unsharded_size > 1 {
                sharding.overflow = remaining.drain(..).rev().collect();
            }
            let overflows = !sharding.overflow.is_empty();
            self.table[tensor * self.rule.factors.len() + factor] = Some(sharding);
            // One closed factor after an overflow keeps propagation out of the rest of the dimension.
            if follows_overflow {
                break;
            }
            follows_overflow = overflows;
        }
        debug_assert!(remaining.is_empty() || factors.is_empty(), "the minor-most factor takes all that is left");
    }

    pub fn tensors(&self) -> Range<usize> {
        0..self.rule.tensors.len()
    }

    pub fn factors(&self) -> Range<usize> {
        0..self.rule.factors.len()
    }

    pub fn get(&self, tensor: usize, factor: usize) -> Option<&FactorSharding> {
        self.table[tensor * self.rule.factors.len() + factor].as_ref()
    }

    pub fn get_mut(&mut self, tensor: usize, factor: usize) -> Option<&mut FactorSharding> {
        self.table[tensor * self.rule.factors.len() + factor].as_mut()
    }

    /// The axes of `tensor` along `factor`, if it has that factor.
    pub fn axes(&self, tensor: usize, factor: usize) -> Option<&[Axis]> {
        self.get(tensor, factor).map(|sharding| &sharding.axes[..])
    }

    /// The axes along `factor` of each tensor that has it.
    pub fn axes_along(&self, factor: usize) -> impl Iterator<Item = &[Axis]> {
        self.tensors().filter_map(move |tensor| self.axes(tensor, factor))
    }

    /// Whether `tensor` has `factor`, and along it axes that begin with `prefix`.
    pub fn has_prefix(&self, tensor: usize, factor: usize, prefix: &[Axis]) -> bool {
        self.axes(tensor, factor).is_some_and(|axes| axis::starts_with(axes, prefix))
    }

    /// The factors of a tensor, each with its sharding.
    pub fn factor_shardings(&self, tensor: usize) -> impl Iterator<Item = (usize, &FactorSharding)> {
        self.factors().filter_map(move |factor| Some((factor, self.get(tensor, factor)?)))
    }

    /// Gives a tensor exactly the axes that `chosen` lists for each of its factors, and tells whether that is a change.
    pub fn assign(&mut self, tensor: usize, chosen: &[Axes]) -> bool {
        let mut is_change = false;
        for (factor, axes) in chosen.iter().enumerate() {
            if let Some(sharding) = self.get_mut(tensor, factor) {
                is_change |= sharding.assign(axes);
            }
        }
        is_change
    }

    /// The axes that a tensor declares replicated or unreduced, and so can never be sharded on.
    pub fn reserved_axes(&self, tensor: usize) -> impl Iterator<Item = Axis> {
        let sharding = self.shardings[tensor];
        sharding.into_iter().flat_map(|sharding| sharding.replicated.iter().chain(&sharding.unreduced).copied())
    }

    /// Into how many pieces a tensor is cut.
    pub fn piece_count(&self, tensor: usize) -> i64 {
        let axes = self.factor_shardings(tensor).flat_map(|(_, sharding)| sharding.all_axes());
        axes.fold(1, |count, axis| count.saturating_mul(axis.size()))
    }

    pub fn overflows(&self, tensor: usize) -> bool {
        self.factor_shardings(tensor).any(|(_, sharding)| !sharding.overflow.is_empty())
    }

    /// The sharding that the factor shardings of a tensor amount to.
    pub fn sharding(&self, tensor: usize, mesh: MeshRef) -> TensorSharding {
        let dims = self.rule.tensors[tensor].iter().map(|factors| self.dim_sharding(tensor, factors)).collect();
        match self.shardings[tensor] {
            Some(original) => TensorSharding { mesh, dims, ..original.clone() },
            None => TensorSharding::new(mesh, dims),
        }
    }

    fn dim_sharding(&self, tensor: usize, factors: &[usize]) -> DimSharding {
        let mut dim = DimSharding::open(Axes::new());
        for &factor in factors {
            let Some(sharding) = self.get(tensor, factor) else { break };
            dim.closed |= sharding.closed;
            axis::append(&mut dim.axes, sharding.all_axes());
            // Behind a factor that is not sharded completely, more axes would give each device a strided piece.
            let is_complete = axis::piece_count(&sharding.axes) >= self.rule.factors[factor].size;
            if !is_complete || !sharding.overflow.is_empty() {
                break;
            }
        }
        dim
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Factor;
    use crate::model::testing::{open_sharding, random_dims, random_mesh};

    /// The rule of a reshape from one dimension to `shape`.
    fn splitting(shape: &[i64]) -> Rule {
        let mut rule = Rule::new([1, shape.len()], 1);
        for (dim, &size) in shape.iter().enumerate() {
            rule.add(Factor::new(size), [(0, 0), (1, dim)]);
        }
        rule
    }

    #[test]
    fn an_axis_is_split_where_a_factor_is_full() {
        let x = Axis::whole(0, 4);
        let rule = splitting(&[2, 4]);
        let operand = open_sharding([axis::joined([x])]);
        let shardings = [Some(&operand), None];
        let projection = Projection::open(&rule, &shardings);
        assert_eq!(projection.axes(0, 0).unwrap(), [x.major(2)]);
        assert_eq!(projection.axes(0, 1).unwrap(), [x.minor(2).unwrap()]);
    }

    #[test]
    fn an_axis_that_does_not_divide_overflows_and_closes_the_next_factor() {
        let x = Axis::whole(0, 2);
        let rule = splitting(&[3, 4]);
        let operand = open_sharding([axis::joined([x])]);
        let shardings = [Some(&operand), None];
        let projection = Projection::open(&rule, &shardings);
        assert_eq!(projection.get(0, 0).unwrap().overflow[..], [x]);
        assert!(projection.get(0, 1).unwrap().closed);
    }

    #[test]
    fn projecting_loses_no_axis() {
        let random = &mut fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let shape: Vec<i64> = (0..random.usize(1..4)).map(|_| random.i64(2..13)).collect();
            let rule = splitting(&shape);
            let mesh = random_mesh(random);
            let operand = open_sharding(random_dims(random, &mesh, 1));
            let result = open_sharding(random_dims(random, &mesh, shape.len()));
            let shardings = [Some(&operand), Some(&result)];
            let projection = Projection::open(&rule, &shardings);
            assert_eq!(projection.sharding(0, operand.mesh), operand, "{shape:?}");
            assert_eq!(projection.sharding(1, result.mesh), result, "{shape:?}");
        }
    }
}

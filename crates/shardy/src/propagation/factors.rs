//! One step of propagation: passing axes between the tensors of one op, along its factors.
//!
//! For each factor, the *compatible axes* are the longest list that contradicts no tensor, in the sense that either of
//! the two is a prefix of the other. Each tensor is then extended towards that list, as far as it can take the axes.
//!
//! ```text
//!           i         j
//! lhs       {a, b}    {c, d}
//! rhs       {a}       {c, e}
//! result    {}        {}         becomes {a, b}, {c}; and rhs gets b
//! ```
//!
//! A tensor cannot take an axis along a closed factor, or one that it declares replicated, or one that it has along
//! another factor. The *basic* strategy then gives that axis to no tensor. The *aggressive* one gives it to all that
//! can take it, and lets the factors choose in the order of their [`Strength`].
//!
//! Either way a step only appends axes, and leaves each tensor with a valid sharding.

use std::cmp::Reverse;

use crate::model::axis::{self, Axes, Axis, gcd};
use crate::model::{FactorKind, Projection};

/// Which way axes may travel through an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    None,
    /// From operands to results.
    Forward,
    Backward,
    Both,
}

/// The direction along each kind of factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Directions {
    pub pass_through: Direction,
    /// For the factors that take communication if they are sharded.
    pub other: Direction,
}

impl Directions {
    pub fn all(direction: Direction) -> Self {
        Self { pass_through: direction, other: direction }
    }
}

/// Everything besides the rule and the shardings that decides a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub directions: Directions,
    /// The aggressive strategy, and not the basic one.
    pub aggressive: bool,
    /// Whether the op is elementwise.
    pub elementwise: bool,
    /// Never split an axis.
    pub whole_axes_only: bool,
}

impl Policy {
    /// A number that tells all policies apart.
    pub(super) fn to_bits(self) -> u32 {
        let Self { directions, aggressive, elementwise, whole_axes_only } = self;
        let flags = u8::from(aggressive) | u8::from(elementwise) << 1 | u8::from(whole_axes_only) << 2;
        u32::from_le_bytes([directions.pass_through as u8, directions.other as u8, flags, 0])
    }
}

/// Extends the factor shardings of `projection` as far as `policy` allows.
pub(super) fn propagate(projection: &mut Projection<'_>, policy: Policy) {
    let mut propagator = Propagator { projection, policy };
    if policy.aggressive { propagator.aggressive() } else { propagator.basic() }
}

/// Of two factors that want one axis, the stronger gets it. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Strength {
    /// The number of elements of the largest tensor that has the axes already, which would be the dearest to reshard.
    source_size: Option<i64>,
    /// For an elementwise op, whose tensors all have one size, into how many pieces the axes cut.
    pieces: i64,
    /// The number of that tensor.
    source: Option<Reverse<usize>>,
}

struct Propagator<'a, 'p> {
    projection: &'a mut Projection<'p>,
    policy: Policy,
}

impl Propagator<'_, '_> {
    /// Gives each factor the axes that every tensor can take.
    fn basic(&mut self) {
        for factor in self.projection.factors() {
            let axes = self.admitted_prefix(&self.compatible_axes(factor), |mut axis, pieces| {
                for tensor in self.projection.tensors() {
                    axis = self.part_free_of_other_factors(tensor, factor, axis)?;
                    axis = self.part_that_fits(tensor, factor, axis, pieces)?;
                }
                Some(axis)
            });
            for tensor in self.projection.tensors() {
                self.extend(tensor, factor, &axes);
            }
        }
    }

    /// Lets each tensor take what it can.
    fn aggressive(&mut self) {
        let compatible: Vec<Axes> = self.projection.factors().map(|factor| self.compatible_axes(factor)).collect();
        let mut factors: Vec<usize> = self.projection.factors().collect();
        factors
            .retain(|&factor| self.projection.tensors().any(|tensor| self.lacks(tensor, factor, &compatible[factor])));
        factors.sort_by_cached_key(|&factor| Reverse(self.strength(factor, &compatible[factor])));

        // The results come first, since what they take limits the operands of an elementwise op.
        let rule = self.projection.rule;
        for tensor in rule.results().chain(rule.operands()) {
            for &factor in &factors {
                if self.lacks(tensor, factor, &compatible[factor]) {
                    let axes = self.prefix_for(tensor, factor, &compatible[factor]);
                    self.extend(tensor, factor, &axes);
                }
            }
        }
    }

    fn lacks(&self, tensor: usize, factor: usize, axes: &[Axis]) -> bool {
        self.projection.axes(tensor, factor).is_some_and(|own| !axis::starts_with(own, axes))
    }

    /// As much of `axes` as `tensor` can have along `factor`.
    fn prefix_for(&self, tensor: usize, factor: usize, axes: &[Axis]) -> Axes {
        let fitting = self.admitted_prefix(axes, |axis, pieces| self.part_that_fits(tensor, factor, axis, pieces));
        let mut prefix =
            self.admitted_prefix(&fitting, |axis, _| self.part_free_of_other_factors(tensor, factor, axis));
        let rule = self.projection.rule;
        if self.policy.elementwise && tensor < rule.operand_count {
            // An operand that is sharded further than the result would have to be gathered again.
            for result_axes in rule.results().filter_map(|result| self.projection.axes(result, factor)) {
                if axis::extends(&prefix, result_axes) {
                    prefix = result_axes.into();
                }
            }
        }
        prefix
    }

    fn strength(&self, factor: usize, axes: &[Axis]) -> Strength {
        let projection = &*self.projection;
        let element_count = |tensor| {
            let sizes = projection.factor_shardings(tensor).map(|(factor, _)| projection.rule.factors[factor].size);
            sizes.fold(1, i64::saturating_mul)
        };
        let sources = projection.tensors().filter(|&tensor| projection.has_prefix(tensor, factor, axes));
        let source = sources.max_by_key(|&tensor| (element_count(tensor), Reverse(tensor)));
        Strength {
            source_size: source.map(element_count),
            pieces: if self.policy.elementwise { axis::piece_count(axes) } else { 0 },
            source: source.map(Reverse),
        }
    }

    fn direction(&self, factor: usize) -> Direction {
        let factor = self.projection.rule.factors[factor];
        if factor.blocked {
            Direction::None
        } else if factor.kind == FactorKind::PassThrough {
            self.policy.directions.pass_through
        } else {
            self.policy.directions.other
        }
    }

    /// The longest axes along `factor` that contradict no tensor, drawn from the side that the direction starts at.
    fn compatible_axes(&self, factor: usize) -> Axes {
        let rule = self.projection.rule;
        let (sources, others) = match self.direction(factor) {
            Direction::None => return Axes::new(),
            Direction::Forward => (rule.operands(), rule.results()),
            Direction::Backward => (rule.results(), rule.operands()),
            Direction::Both => (self.projection.tensors(), 0..0),
        };
        let mut compatible = Axes::new();
        // Once two tensors have diverged, any longer list would contradict one of them.
        let mut can_grow = true;
        for tensor in sources.clone().chain(others) {
            let Some(axes) = self.projection.axes(tensor, factor) else { continue };
            if axis::starts_with(axes, &compatible) {
                if can_grow && sources.contains(&tensor) {
                    compatible = axes.into();
                }
            } else if !axis::starts_with(&compatible, axes) {
                compatible = axis::common_prefix(&compatible, axes);
                can_grow = false;
            }
        }
        compatible
    }

    /// [`axis::admitted_prefix`], which ends before a sub-axis if the policy allows none.
    fn admitted_prefix(&self, axes: &[Axis], admit: impl Fn(Axis, i64) -> Option<Axis>) -> Axes {
        axis::admitted_prefix(axes, |axis, pieces| {
            admit(axis, pieces).filter(|part| part.is_whole() || !self.policy.whole_axes_only)
        })
    }

    /// The major part of `axis` that `tensor` does not use along any factor but `factor`.
    fn part_free_of_other_factors(&self, tensor: usize, factor: usize, axis: Axis) -> Option<Axis> {
        let others = self.projection.factor_shardings(tensor).filter(|&(other, _)| other != factor);
        axis.avoiding(others.flat_map(|(_, sharding)| sharding.overflow.iter().chain(&sharding.axes).copied()))
    }

    /// The major part of `axis` that `tensor` has or could take along `factor`, after axes that cut that into `pieces`.
    fn part_that_fits(&self, tensor: usize, factor: usize, axis: Axis, pieces: i64) -> Option<Axis> {
        let Some(sharding) = self.projection.get(tensor, factor) else { return Some(axis) };
        let axis = axis.avoiding(self.projection.reserved_axes(tensor))?;
        let is_open = !sharding.closed && sharding.overflow.is_empty();
        let has_it_already = sharding.axes.iter().any(|own| own.contains(axis));
        if has_it_already || (is_open && sharding.is_minor_most) {
            return Some(axis);
        }
        // A factor with others after it cannot be padded, so it takes only what divides it.
        let size = self.projection.rule.factors[factor].size;
        if is_open && size % pieces == 0 {
            let dividing = gcd(size / pieces, axis.size()).abs();
            if dividing > 1 || axis.size() == 1 {
                return Some(axis.major(dividing));
            }
        }
        // It can take nothing new, but it may have a major part of the axis.
        sharding.axes.last().copied().filter(|&own| axis.starts_with(own))
    }

    /// Gives `tensor` the `axes` along `factor`, if they begin with those that it has.
    fn extend(&mut self, tensor: usize, factor: usize, axes: &[Axis]) {
        if let Some(sharding) = self.projection.get_mut(tensor, factor)
            && axis::extends(axes, &sharding.axes)
        {
            debug_assert!(!sharding.closed, "a closed factor takes no axes");
            sharding.axes = axes.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::model::testing::{open_sharding, random_dims, random_mesh};
    use crate::model::{Factor, Rule, TensorSharding};

    const BASIC: Policy = Policy {
        directions: Directions { pass_through: Direction::Both, other: Direction::Both },
        aggressive: false,
        elementwise: false,
        whole_axes_only: false,
    };
    const AGGRESSIVE: Policy = Policy { aggressive: true, ..BASIC };

    fn step(rule: &Rule, policy: Policy, shardings: &[TensorSharding]) -> Vec<TensorSharding> {
        let before: Vec<_> = shardings.iter().map(Some).collect();
        let mut projection = Projection::open(rule, &before);
        propagate(&mut projection, policy);
        projection.tensors().map(|tensor| projection.sharding(tensor, shardings[0].mesh)).collect()
    }

    fn open(dims: [&[Axis]; 2]) -> TensorSharding {
        open_sharding(dims.map(Axes::from))
    }

    /// `([i, k], [k, j])->([i, j])`
    fn product(rows: i64, columns: i64) -> Rule {
        let mut rule = Rule::new([2; 3], 2);
        rule.add(Factor::new(rows), [(0, 0), (2, 0)]);
        rule.add(Factor::new(columns), [(1, 1), (2, 1)]);
        rule.add(Factor::reduction(8), [(0, 1), (1, 0)]);
        rule
    }

    #[test]
    fn each_tensor_grows_to_the_compatible_axes() {
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|index| Axis::whole(index, 2));
        let before = [open([&[a, b], &[c, d]]), open([&[a], &[c, e]]), open([&[], &[]])];
        let after = [open([&[a, b], &[c, d]]), open([&[a, b], &[c, e]]), open([&[a, b], &[c]])];
        assert_eq!(step(&Rule::identity(&[8, 8], 2), BASIC, &before), after);
    }

    #[test]
    fn a_contested_axis_goes_to_no_factor_or_to_that_of_the_larger_tensor() {
        let x = Axis::whole(0, 2);
        let before = [open([&[x], &[]]), open([&[], &[x]]), open([&[], &[]])];
        assert_eq!(step(&product(4, 16), BASIC, &before), before);
        assert_eq!(step(&product(4, 16), AGGRESSIVE, &before)[2], open([&[], &[x]]));
        assert_eq!(step(&product(16, 4), AGGRESSIVE, &before)[2], open([&[x], &[]]));
    }

    fn random_rule(random: &mut Rng) -> Rule {
        let [first, second] = [(); 2].map(|()| random.i64(2..13));
        match random.u8(..3) {
            0 => Rule::identity(&[first, second], 2),
            1 => product(first, second),
            _ => {
                let mut reshape = Rule::new([1, 2], 1);
                reshape.add(Factor::new(first), [(0, 0), (1, 0)]);
                reshape.add(Factor::new(second), [(0, 0), (1, 1)]);
                reshape
            }
        }
    }

    fn random_sharding(random: &mut Rng, mesh: &[Axis], rank: usize) -> TensorSharding {
        let mut dims = random_dims(random, mesh, rank + 1);
        let replicated = axis::canonical_set(dims.remove(rank).into_iter().take(random.usize(..2)));
        let mut sharding = TensorSharding { replicated, ..open_sharding(dims) };
        for dim in &mut sharding.dims {
            dim.axes.truncate(random.usize(..4));
            dim.closed = random.u8(..4) == 0;
        }
        sharding
    }

    #[test]
    fn a_step_only_appends_axes_that_a_tensor_can_take() {
        let random = &mut Rng::with_seed(3);
        let mut changes = 0;
        for _ in 0..10_000 {
            let rule = random_rule(random);
            let mesh = random_mesh(random);
            let before: Vec<_> = rule.tensors.iter().map(|dims| random_sharding(random, &mesh, dims.len())).collect();
            let direction = [Direction::Forward, Direction::Backward, Direction::Both][random.usize(..3)];
            let policy = Policy { directions: Directions::all(direction), aggressive: random.bool(), ..BASIC };
            let offered: Axes = before.iter().flat_map(TensorSharding::sharded_axes).collect();

            for (old, new) in before.iter().zip(step(&rule, policy, &before)) {
                let case = format!("{rule:?} {policy:?} {before:#?} {new:#?}");
                for (old, new) in old.dims.iter().zip(&new.dims) {
                    assert!(axis::starts_with(&new.axes, &old.axes), "{case}");
                    assert!(!old.closed || new.axes == old.axes, "{case}");
                    assert!(axis::difference(&new.axes, &offered).is_empty(), "{case}");
                    changes += usize::from(new.axes != old.axes);
                }
                let used = new.all_axes();
                assert!((0..used.len()).all(|index| !axis::any_overlap(&used[..index], &[used[index]])), "{case}");
            }
        }
        assert!(changes > 1000, "the cases are too tame");
    }
}

//! How XLA cuts a product of two tensors.
//!
//! A product has three kinds of factor: batch factors are in all three tensors, free ones in one operand and the
//! result, and contracted ones in both operands. Axes are *settled* on factors a group at a time, in this order:
//!
//! 1. the batch axes of the result, if an operand has as many;
//! 2. the free axes that an operand shares with the result.
//!    The other operand gives them up, which is the gather of FSDP;
//! 3. the contracted axes that the operands share. The result is summed over them, which is tensor parallelism;
//! 4. whatever else the result has.
//!
//! Each choice is first tried where the axes are the same, and only then where just their sizes are, at the price of a
//! permute. After every choice the search begins again, for the axes that are left.
//!
//! Take `x[B, K] @ w[K, N]` with `B` on `data` in `x` and in the result, and with `K` of `w` stored on `data` too.
//! There is no batch factor. Step 2 settles `data` on `B`, which takes it away from `w`: an all-gather. No axis is
//! left.
//!
//! A tensor's sharding along a factor is always the settled axes, which all tensors with that factor share, followed by
//! its own open ones. At the end nothing is open, so the three agree, and each device can multiply its pieces.

use smallvec::SmallVec;
use smalti_shardy::FactorKind;
use smalti_shardy::pure::axis::{self, Axes, Axis};

use super::strategy::{Grouping, Reshard, Situation, Strategy};
use crate::sharding::{Sharding, joined, replaced};

/// The three tensors are called *sides*. The operands are 0 and 1, so `1 - side` is the other one. This is the result.
pub const OUT: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Batch,
    /// In the operand on that side.
    Free(usize),
    Contracted,
    /// No device can do without any part of it.
    Whole,
}

struct Factor {
    role: Role,
    /// Its dimension in each operand and in the result.
    dims: [Option<usize>; 3],
    settled: Axes,
    /// The further axes that each tensor has along it.
    open: [Axes; 3],
}

/// How alike two shardings must be for a choice to be made.
#[derive(Clone, Copy, PartialEq)]
enum Match {
    Axes,
    Sizes,
}

/// For an op whose rule gives each dimension one factor.
pub fn by_rule(situation: &Situation<'_>) -> Strategy {
    let Some(rule) = situation.rule else { return situation.replicated() };
    let factors = rule.factors.iter().enumerate().map(|(factor, description)| {
        let dims = [0, 1, rule.operand_count].map(|tensor| rule.tensors[tensor].iter().position(|it| it[0] == factor));
        let role = match dims {
            _ if description.kind == FactorKind::NeedReplication => Role::Whole,
            [Some(_), Some(_), Some(_)] => Role::Batch,
            [Some(_), None, Some(_)] => Role::Free(0),
            [None, Some(_), Some(_)] => Role::Free(1),
            [Some(_), Some(_), None] => Role::Contracted,
            _ => Role::Whole,
        };
        (role, dims)
    });
    choose(situation, factors)
}

/// Each of `factors` comes with its dimension in each operand and in the result.
pub fn choose(situation: &Situation<'_>, factors: impl IntoIterator<Item = (Role, [Option<usize>; 3])>) -> Strategy {
    Product::new(situation, factors).plan()
}

struct Product<'a> {
    situation: &'a Situation<'a>,
    factors: Vec<Factor>,
    /// The axes that are not settled.
    mesh: Axes,
    reshards: [SmallVec<[Reshard; 1]>; 2],
    sums: Vec<Axes>,
    /// The axes that are summed over only once the result has its own.
    unreduced: Axes,
}

impl<'a> Product<'a> {
    fn new(situation: &'a Situation<'a>, factors: impl IntoIterator<Item = (Role, [Option<usize>; 3])>) -> Self {
        let factor = |(role, dims): (Role, [Option<usize>; 3])| {
            let own = |side: usize| match dims[side] {
                Some(dim) if role != Role::Whole => situation.shardings[tensor(situation, side)].dims[dim].clone(),
                _ => Axes::new(),
            };
            Factor { role, dims, settled: Axes::new(), open: [0, 1, OUT].map(own) }
        };
        let factors = factors.into_iter().map(factor).collect();
        Self {
            situation,
            factors,
            mesh: situation.mesh.into(),
            reshards: Default::default(),
            sums: Vec::new(),
            unreduced: Axes::new(),
        }
    }

    fn plan(mut self) -> Strategy {
        self.reshard_operands();
        while self.choose(Match::Axes) || self.choose(Match::Sizes) {}
        self.follow_result();
        debug_assert!(self.factors.iter().all(|factor| factor.open.iter().all(Axes::is_empty)));

        let mut strategy = self.situation.replicated();
        strategy.results[0] = Sharding { unreduced: axis::canonical_set(self.unreduced.clone()), ..self.sharding(OUT) };
        let [left, right] = self.reshards;
        strategy.operands[0] = left;
        strategy.operands[1] = right;
        strategy.sums = self.sums;
        strategy
    }

    /// Settles one more group of axes, and gives whether there was one.
    fn choose(&mut self, strictness: Match) -> bool {
        self.choose_batch(strictness)
            || self.choose_free(strictness)
            || self.choose_contracted(strictness)
            || self.choose_simple()
    }

    /// The operand with the larger pieces, or else the second. It is the one that should not move.
    fn larger_operand(&self) -> usize {
        usize::from(self.local_bytes(0) <= self.local_bytes(1))
    }

    fn sharding(&self, side: usize) -> Sharding {
        let mut sharding = Sharding::replicated(self.situation.shapes[tensor(self.situation, side)].dims.len());
        for factor in &self.factors {
            if let Some(dim) = factor.dims[side] {
                sharding.dims[dim] = joined(&factor.settled, &factor.open[side]);
            }
        }
        sharding
    }

    /// Notes the shardings that the operands now have.
    fn reshard_operands(&mut self) {
        let grouping = if self.mesh[..] == *self.situation.mesh { Grouping::Whole } else { Grouping::Nested };
        for side in [0, 1] {
            let sharding = self.sharding(side);
            if self.reshards[side].last().is_none_or(|last| last.sharding != sharding) {
                self.reshards[side].push(Reshard { sharding, grouping });
            }
        }
    }

    fn with_role(&self, role: Role) -> SmallVec<[usize; 4]> {
        (0..self.factors.len()).filter(|&factor| self.factors[factor].role == role).collect()
    }

    /// The open axes of a tensor along `factors`.
    fn axes(&self, side: usize, factors: &[usize]) -> Axes {
        factors.iter().flat_map(|&factor| self.factors[factor].open[side].iter().copied()).collect()
    }

    fn all_axes(&self, side: usize) -> Axes {
        self.factors.iter().flat_map(|factor| factor.open[side].iter().copied()).collect()
    }

    fn pieces(&self, side: usize, factors: &[usize]) -> i64 {
        axis::piece_count(&self.axes(side, factors))
    }

    fn agree(&self, first: usize, second: usize, factors: &[usize]) -> bool {
        factors.iter().all(|&factor| self.factors[factor].open[first] == self.factors[factor].open[second])
    }

    fn local_bytes(&self, side: usize) -> u64 {
        self.sharding(side).local_bytes(self.situation.shapes[tensor(self.situation, side)])
    }

    /// Gives `side` the axes that `leader` has along `factors`. Where it had those, it gets the ones that it gives up.
    fn align(&mut self, side: usize, leader: usize, factors: &[usize]) {
        let wanted = self.axes(leader, factors);
        let mut freed = axis::difference(&self.axes(side, factors), &wanted);
        for factor in 0..self.factors.len() {
            let factor_is_aligned = factors.contains(&factor);
            let Factor { open, dims, .. } = &mut self.factors[factor];
            if factor_is_aligned && dims[side].is_some() {
                open[side] = open[leader].clone();
            } else {
                open[side] = replaced(&open[side], &wanted, &mut freed);
            }
        }
    }

    /// Settles the axes that `leader` has along `factors`. No other factor keeps them.
    fn settle(&mut self, leader: usize, factors: &[usize]) {
        let axes = self.axes(leader, factors);
        if leader != OUT {
            for factor in &mut self.factors {
                factor.open[OUT] = axis::difference(&factor.open[OUT], &axes);
            }
        }
        self.reshard_operands();
        for &factor in factors {
            let Factor { settled, open, .. } = &mut self.factors[factor];
            *settled = joined(settled, &open[leader]);
            *open = Default::default();
        }
        self.mesh = axis::difference(&self.mesh, &axes);
    }

    fn choose_batch(&mut self, strictness: Match) -> bool {
        let batch = self.with_role(Role::Batch);
        let [left, right, out] = [0, 1, OUT].map(|side| self.pieces(side, &batch));
        if out == 1 || (left != out && right != out) || !self.can_free_axes(0, out) || !self.can_free_axes(1, out) {
            return false;
        }
        // Operands that agree stay as they are, and it is the result that moves.
        let are_alike = batch.iter().all(|&factor| self.pieces(0, &[factor]) == self.pieces(1, &[factor]));
        let operands_agree = self.agree(0, 1, &batch) || (are_alike && strictness == Match::Sizes);
        let leader = if operands_agree { self.larger_operand() } else { OUT };
        let is_ready = |side: usize| self.agree(side, leader, &batch) || self.all_axes(side).is_empty();
        if strictness == Match::Axes && !(is_ready(0) && is_ready(1)) {
            return false;
        }
        for side in [0, 1, OUT].into_iter().filter(|&side| side != leader) {
            self.align(side, leader, &batch);
        }
        self.settle(OUT, &batch);
        true
    }

    /// Whether an operand can make room for `wanted` batch pieces: from its copies, or by giving up all its free axes
    /// or all its contracted ones.
    fn can_free_axes(&self, side: usize, wanted: i64) -> bool {
        let own = self.pieces(side, &self.with_role(Role::Batch));
        let copies = axis::piece_count(&self.mesh) / axis::piece_count(&self.all_axes(side));
        if wanted <= own || (own * copies) % wanted == 0 {
            return true;
        }
        [Role::Free(side), Role::Contracted]
            .into_iter()
            .any(|role| own * self.pieces(side, &self.with_role(role)) == wanted)
    }

    fn choose_free(&mut self, strictness: Match) -> bool {
        let free = [0, 1].map(|side| self.with_role(Role::Free(side)));
        let pieces = [0, 1].map(|side| self.pieces(side, &free[side]));
        let wanted = [0, 1].map(|side| self.pieces(OUT, &free[side]));
        let side = match [0, 1].map(|side| pieces[side] > 1 && pieces[side] == wanted[side]) {
            // The other operand is gathered, so that should be the smaller.
            [true, true] => {
                let gathered = |side: usize| u128::from(self.local_bytes(1 - side)) * pieces[side] as u128;
                usize::from(gathered(0) >= gathered(1))
            }
            [true, false] => 0,
            [false, true] => 1,
            [false, false] => match [0, 1].into_iter().find(|&side| pieces[side] > 1 && wanted[side] > 1) {
                Some(side) => side,
                None => return false,
            },
        };
        // If the counts differ in all, the factors in which they agree can still be settled.
        let mut factors = free[side].clone();
        if pieces[side] != wanted[side] {
            factors.retain(|factor| self.pieces(side, &[*factor]) == self.pieces(OUT, &[*factor]));
        }
        if self.pieces(OUT, &factors) == 1 || (strictness == Match::Axes && !self.agree(side, OUT, &factors)) {
            return false;
        }
        self.take_away(1 - side, &self.axes(OUT, &factors));
        self.align(side, OUT, &factors);
        self.settle(OUT, &factors);
        true
    }

    /// Takes `group` away from the operand on `side`.
    fn take_away(&mut self, side: usize, group: &[Axis]) {
        let own = self.all_axes(side);
        if !axis::any_overlap(&own, group) {
            return;
        }
        let size = axis::piece_count(group);
        let has_group = |axes: &Axes| axis::any_overlap(axes, group);
        let fills_dims = self
            .factors
            .iter()
            .all(|it| !has_group(&it.open[side]) || axis::difference(&it.open[side], group).is_empty());
        let spare = axis::difference(&self.mesh, &own);
        let beyond = axis::difference(group, &own);
        let contracted = self.with_role(Role::Contracted);
        let free = self.with_role(Role::Free(side));
        let given_up = if axis::piece_count(&spare) % size == 0 {
            // It has enough copies, on the wrong devices. They change places with the group.
            if let Some(factor) = self.factors.iter_mut().find(|factor| factor.open[side][..] == *group) {
                factor.open[side] = spare;
                return;
            }
            spare
        } else if fills_dims && (beyond.is_empty() || axis::difference(&spare, &beyond).is_empty()) {
            // The group is made of whole dimensions, and perhaps of all the copies.
            Axes::new()
        } else if self.pieces(side, &contracted) == size && self.pieces(side, &free) == self.pieces(OUT, &free) {
            // Gathering its contracted dimensions, or below its free ones, makes just as many copies as the group
            // needs.
            self.clear(side, &contracted)
        } else if self.pieces(side, &free) == size && self.pieces(0, &contracted) == self.pieces(1, &contracted) {
            self.clear(side, &free)
        } else {
            // Nothing fits. It is resharded to match the other two tensors, as far as that avoids the group.
            for factor in self.factors.iter_mut().filter(|factor| factor.dims[side].is_some()) {
                let model = if factor.role == Role::Contracted { 1 - side } else { OUT };
                factor.open[side] = axis::prefix_avoiding(&factor.open[model], group);
            }
            let in_result = self.all_axes(OUT);
            for &factor in &contracted {
                self.factors[factor].open[side] = axis::prefix_avoiding(&self.factors[factor].open[side], &in_result);
            }
            Axes::new()
        };
        let mut spare = axis::difference(&given_up, group);
        for factor in &mut self.factors {
            factor.open[side] = replaced(&factor.open[side], group, &mut spare);
        }
    }

    /// Removes the open axes of `side` along `factors`, and gives them.
    fn clear(&mut self, side: usize, factors: &[usize]) -> Axes {
        let axes = self.axes(side, factors);
        for &factor in factors {
            self.factors[factor].open[side].clear();
        }
        axes
    }

    fn choose_contracted(&mut self, strictness: Match) -> bool {
        let mut factors = self.with_role(Role::Contracted);
        if self.pieces(0, &factors) != self.pieces(1, &factors) {
            factors.retain(|factor| self.pieces(0, &[*factor]) == self.pieces(1, &[*factor]));
        }
        let takes_all = self.pieces(0, &factors) == axis::piece_count(&self.mesh);
        if self.pieces(0, &factors) == 1 || (strictness == Match::Axes && !takes_all && !self.agree(0, 1, &factors)) {
            return false;
        }
        let larger = self.larger_operand();
        self.align(1 - larger, larger, &factors);
        self.contract(larger, &factors);
        true
    }

    /// Settles the contracted `factors`, and decides how the result is summed over their axes.
    fn contract(&mut self, leader: usize, factors: &[usize]) {
        let group = self.axes(leader, factors);
        let in_result = self.all_axes(OUT);
        let mut copies = axis::difference(&self.mesh, &in_result);
        let sharing =
            || self.factors.iter().map(|factor| &factor.open[OUT]).filter(|axes| axis::any_overlap(axes, &group));
        let beyond = axis::difference(&group, &in_result);
        if axis::piece_count(&copies) % axis::piece_count(&group) == 0 {
            // The copies of the result take the sum, and a permute puts them in their places.
            self.sums.push(group.clone());
            copies = axis::difference(&copies, &group);
            for factor in &mut self.factors {
                factor.open[OUT] = replaced(&factor.open[OUT], &group, &mut copies);
            }
        } else if sharing().all(|axes| axis::difference(axes, &group).is_empty())
            && (beyond.is_empty() || axis::difference(&copies, &beyond).is_empty())
        {
            // Each dimension of the result gets a reduce-scatter. What is left is summed on the smaller pieces.
            let scattered: Vec<Axes> = sharing().cloned().collect();
            self.sums.extend(scattered);
            self.unreduced.extend(beyond);
        } else {
            // The result keeps only what an operand has too.
            self.sums.push(group.clone());
            for Factor { open: [left, right, result], .. } in &mut self.factors {
                let offered = if left.is_empty() { right } else { left };
                *result = axis::prefix_avoiding(&axis::common_prefix(result, offered), &group);
            }
        }
        self.settle(leader, factors);
    }

    /// If the result uses all that is left on one kind of factor, it leads. If it uses nothing, and one operand is cut
    /// along what is contracted, a sum is cheaper than a gather where the result is the smaller.
    fn choose_simple(&mut self) -> bool {
        let devices = axis::piece_count(&self.mesh);
        if devices == 1 {
            return false;
        }
        if [Role::Batch, Role::Free(0), Role::Free(1)]
            .into_iter()
            .any(|role| self.pieces(OUT, &self.with_role(role)) == devices)
        {
            self.follow_result();
            return true;
        }
        let contracted = self.with_role(Role::Contracted);
        let elements = |side: usize| {
            let settled =
                self.factors.iter().filter(|it| it.dims[side].is_some()).map(|it| axis::piece_count(&it.settled));
            self.situation.shapes[tensor(self.situation, side)].count() / settled.product::<i64>() as u64
        };
        let leads = |&side: &usize| {
            self.pieces(side, &contracted) == devices
                && self.all_axes(1 - side).is_empty()
                && elements(side) > elements(OUT)
        };
        if !self.all_axes(OUT).is_empty() {
            return false;
        }
        let Some(leader) = [1, 0].into_iter().find(leads) else { return false };
        self.align(1 - leader, leader, &contracted);
        self.contract(leader, &contracted);
        true
    }

    /// Gives the operands the axes that the result still has, and settles those.
    fn follow_result(&mut self) {
        for factor in &mut self.factors {
            for side in [0, 1] {
                factor.open[side] = if factor.dims[side].is_some() { factor.open[OUT].clone() } else { Axes::new() };
            }
        }
        self.settle(OUT, &(0..self.factors.len()).collect::<Vec<_>>());
    }
}

/// The position of an operand, or of the result, among all tensors of the op.
fn tensor(situation: &Situation<'_>, side: usize) -> usize {
    if side == OUT { situation.operand_count } else { side }
}

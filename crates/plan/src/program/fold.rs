//! Leaves a few of many equal layers, so that an unrolled model is about as small as a scanned one.
//!
//! A *family* is a list of nodes, one for each layer, that do the same. The search starts from weights that look
//! alike, and spreads along operands and users to all that belongs to a layer: its forward pass, its backward pass and
//! its share of the optimizer. In a *regular* layer each operand is either shared by all layers, or is a member of a
//! family at the same distance as in the middle layer.
//!
//! A run of regular layers is then cut out, and the ends are joined. The layer before the cut stands for it too:
//!
//! ```text
//! embed → L0 → L1 → L2 → L3 → L4 → L5 → head     becomes     embed → L0 → L1 (4 copies) → L5 → head
//! ```
//!
//! Each node is in at most one family, and in one layer of it. So a node of a removed layer has a counterpart to stand
//! in for it. `Problem::unfolded` skips all this, and the tests check that it gives the same plan.
//!
//! The layers on both sides stay, because the peak of memory is at the first or last of a run, and because they show
//! which buffers pile up from layer to layer.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::ops::RangeInclusive;

use hashbrown::{DefaultHashBuilder, HashMap};

use super::{Folded, Kind, NodeId, Program, order};
use crate::ids::{Id, Interner, Lists, ids};

/// Fewer layers are not worth a search.
const MIN_LAYERS: usize = 7;

/// Weights that look alike may alternate, as those of keys and values do, or belong to layers of several kinds.
const STRIDES: [usize; 6] = [1, 2, 3, 4, 6, 8];

/// How far apart two layers may be of which one uses a value of the other.
const MAX_REACH: usize = 3;

/// How often the search may go over the whole program, with all its failures.
const MAX_PASSES: usize = 8;

ids! {
    /// What a node does, apart from what may differ between layers.
    Label;
}

/// The program must be in order, and stays so.
pub fn fold(program: &mut Program) {
    let mut budget = MAX_PASSES * program.nodes.len();
    while fold_one_stack(program, &mut budget) {}
}

/// Tries each list of weights as the first family, until one leads to layers that can be cut. Gives whether one has.
fn fold_one_stack(program: &mut Program, budget: &mut usize) -> bool {
    let labels = labels(program);
    let users = program.users();
    let mut memberships = vec![None; program.nodes.len()];
    let lists = look_alikes(program, &labels, &users);
    // The middle layer is the model for the others. If that one is odd, the first half has another.
    let halves = lists.iter().map(|weights| &weights[..weights.len() / 2]);
    for weights in lists.iter().map(Vec::as_slice).chain(halves) {
        for stride in STRIDES.into_iter().filter(|stride| weights.len() / stride >= MIN_LAYERS) {
            let anchor: Vec<_> = weights.iter().copied().step_by(stride).map(Some).collect();
            let mut search = Search::new(program, &labels, &users, &mut memberships, anchor.len());
            let found = search.run(anchor, budget);
            let families = search.families;
            if let Some(run) = found
                && cut(program, &families, &memberships, run)
            {
                return true;
            }
            if *budget == 0 {
                return false;
            }
            // The table is as large as the program, so it is cleared for the next attempt and not made anew.
            for &member in families.iter().flatten().flatten() {
                memberships[member] = None;
            }
        }
    }
    false
}

/// What was folded before, and its neighbours, has no label.
fn labels(program: &Program) -> Vec<Option<Label>> {
    let mut interner = Interner::default();
    let mut label = |id: NodeId| {
        let node = &program.nodes[id];
        let kind = program.kind(id);
        // A layer may know its own number, as a constant or as an offset into a stack of weights.
        let is_numbered = matches!(kind, Kind::Constant(_) | Kind::Slice { .. } | Kind::Pad { .. });
        let details = (!is_numbered).then_some(node.kind);
        let scope = [node.scope, node.inner].map(|scope| program.scopes[scope].kind);
        Some(interner.intern((
            std::mem::discriminant(kind),
            details,
            node.shape,
            node.spec,
            node.manual,
            node.operands.len(),
            scope,
        )))
    };
    let mut labels: Vec<Option<Label>> = program.ids().map(&mut label).collect();
    for id in program.ids() {
        if let Some(Folded { neighbours: [before, after], .. }) = program.nodes[id].folded {
            for taken in [before, id, after] {
                labels[taken] = None;
            }
        }
    }
    labels
}

/// Lists of arguments, or slices of them, that are used alike. Lists and members are in the order of their first use.
fn look_alikes(program: &Program, labels: &[Option<Label>], users: &Lists<NodeId>) -> Vec<Vec<NodeId>> {
    let hasher = DefaultHashBuilder::default();
    let is_argument = |id: NodeId| matches!(program.kind(id), Kind::Argument { .. });
    let mut classes: HashMap<_, Vec<NodeId>> = HashMap::new();
    for id in program.ids().filter(|&id| labels[id].is_some() && !program.is_scalar(id) && !users[id].is_empty()) {
        if is_argument(id) || (matches!(program.kind(id), Kind::Slice { .. }) && is_argument(program.operands(id)[0])) {
            // Two weights look alike if their users do, and the users of those.
            let two_levels = |&user: &NodeId| {
                let next_users = users[user].iter().take(8).map(|&next| labels[next]);
                (labels[user], unordered(&hasher, next_users))
            };
            let uses = unordered(&hasher, users[id].iter().map(two_levels));
            classes.entry((labels[id], uses)).or_default().push(id);
        }
    }
    let mut classes: Vec<Vec<NodeId>> = classes.into_values().filter(|class| class.len() >= MIN_LAYERS).collect();
    for class in &mut classes {
        class.sort_by_key(|&id| (users[id][0], id));
    }
    classes.sort_by_key(|class| (users[class[0]][0], class[0]));
    classes
}

/// A hash that does not depend on the order of `items`.
fn unordered(hasher: &DefaultHashBuilder, items: impl Iterator<Item: Hash>) -> u64 {
    items.fold(0, |sum, item| sum.wrapping_add(hasher.hash_one(item)))
}

/// A member for each layer that has one.
type Family = Vec<Option<NodeId>>;

#[derive(Clone, Copy, PartialEq)]
struct Membership {
    family: usize,
    layer: usize,
}

/// Regular layers in a row, for all of which the first can stand.
struct Run {
    layers: RangeInclusive<usize>,
    /// How far apart two layers are at most, of which one uses a value of the other.
    reach: usize,
}

struct Search<'a> {
    program: &'a Program,
    labels: &'a [Option<Label>],
    users: &'a Lists<NodeId>,
    memberships: &'a mut Vec<Option<Membership>>,
    families: Vec<Family>,
    /// The families whose operands and users have not been followed yet.
    pending: VecDeque<usize>,
    /// The layer that the others are compared with.
    middle: usize,
    /// For each layer, whether every family has a member in it, and whether it has been regular so far.
    has_all_members: Vec<bool>,
    is_regular: Vec<bool>,
    reach: usize,
}

impl<'a> Search<'a> {
    fn new(
        program: &'a Program,
        labels: &'a [Option<Label>],
        users: &'a Lists<NodeId>,
        memberships: &'a mut Vec<Option<Membership>>,
        layers: usize,
    ) -> Self {
        Self {
            program,
            labels,
            users,
            memberships,
            families: Vec::new(),
            pending: VecDeque::new(),
            middle: layers / 2,
            has_all_members: vec![true; layers],
            is_regular: vec![true; layers],
            reach: 1,
        }
    }

    /// Grows the families from `anchor`, and gives the longest run around the middle layer.
    fn run(&mut self, anchor: Family, budget: &mut usize) -> Option<Run> {
        self.add(anchor);
        while let Some(family) = self.pending.pop_front() {
            *budget = budget.saturating_sub(self.is_regular.len());
            self.follow_operands(family)?;
            self.follow_users(family);
            if *budget == 0 || !self.is_removable(self.middle) {
                return None;
            }
        }
        let first = (0..=self.middle).rev().take_while(|&layer| self.is_removable(layer)).last()?;
        let last = (self.middle..self.is_regular.len()).take_while(|&layer| self.is_removable(layer)).last()?;
        (last - first >= 2).then_some(Run { layers: first..=last, reach: self.reach })
    }

    /// Whether `layer` is regular, and the layers within reach are complete.
    fn is_removable(&self, layer: usize) -> bool {
        let around =
            layer.checked_sub(self.reach).and_then(|first| self.has_all_members.get(first..=layer + self.reach));
        self.is_regular[layer] && around.is_some_and(|around| !around.contains(&false))
    }

    /// Makes a family of those `candidates` that are free and do what the middle one does.
    fn add(&mut self, mut candidates: Family) {
        let label = candidates[self.middle].and_then(|id| self.labels[id]);
        for (layer, candidate) in candidates.iter_mut().enumerate() {
            candidate.take_if(|id| label.is_none() || self.labels[*id] != label || self.memberships[*id].is_some());
            match *candidate {
                Some(id) => self.memberships[id] = Some(Membership { family: self.families.len(), layer }),
                None => self.has_all_members[layer] = false,
            }
        }
        self.pending.push_back(self.families.len());
        self.families.push(candidates);
    }

    /// Makes families of the operands of `family`, and notes the layers whose operands differ from the middle one's.
    /// `None` if the middle layer itself cannot be a model.
    fn follow_operands(&mut self, family: usize) -> Option<()> {
        let model = self.families[family][self.middle]?;
        for (index, &operand) in self.program.operands(model).iter().enumerate() {
            let operands: Family =
                self.families[family].iter().map(|it| Some(self.program.operands((*it)?)[index])).collect();
            // What two layers share, such as a mask, all must share.
            if operands[self.middle + 1] == Some(operand) {
                for (layer, &other) in operands.iter().enumerate() {
                    self.is_regular[layer] &= other == Some(operand);
                }
                continue;
            }
            if self.memberships[operand].is_none() {
                self.add(operands.clone());
            }
            let membership = self.memberships[operand]?;
            self.reach = self.reach.max(membership.layer.abs_diff(self.middle));
            if self.reach > MAX_REACH {
                return None;
            }
            // Each layer must take it from the same family, and from as many layers away.
            for (layer, &other) in operands.iter().enumerate() {
                let expected =
                    (layer + membership.layer).checked_sub(self.middle).map(|layer| Membership { layer, ..membership });
                self.is_regular[layer] &= other.is_some_and(|other| self.memberships[other] == expected);
            }
        }
        Some(())
    }

    /// Makes families of the users of `family`.
    /// The n-th user of some kind goes with the n-th of that kind in each layer.
    ///
    /// Sums of scalars are left out: a norm of all gradients adds them in the order of their names.
    fn follow_users(&mut self, family: usize) {
        let Some(model) = self.families[family][self.middle] else { return };
        for (position, &user) in self.users[model].iter().enumerate() {
            let is_projection = matches!(self.program.kind(user), Kind::Project(_));
            let is_scalar_sum = self.program.is_scalar(model) && self.program.is_scalar(user) && !is_projection;
            if self.memberships[user].is_some() || is_scalar_sum {
                continue;
            }
            let is_alike = |other: &&NodeId| self.labels[**other] == self.labels[user];
            let rank = self.users[model][..position].iter().filter(is_alike).count();
            let counterpart =
                |member: &Option<NodeId>| self.users[(*member)?].iter().filter(is_alike).nth(rank).copied();
            let users: Family = self.families[family].iter().map(counterpart).collect();
            if users[self.middle + 1].is_some_and(|next| next != user) {
                self.add(users);
            }
        }
    }
}

/// Lets the first layer of `run` stand for all of it. Fails, and changes nothing, if that would make a cycle.
fn cut(program: &mut Program, families: &[Family], memberships: &[Option<Membership>], run: Run) -> bool {
    let Run { layers, reach } = run;
    let (kept, last) = layers.into_inner();
    let removed = last - kept;
    let is_removed =
        |id: NodeId| memberships[id].is_some_and(|membership| kept < membership.layer && membership.layer <= last);
    // What replaces `id` as an operand of `user`. The layers on the two sides of the cut become neighbours, so a use
    // across one edge of the cut goes to as far beyond the other edge.
    let stand_in = |id: NodeId, user: Option<Membership>| {
        let Some(Membership { family, layer }) = memberships[id] else { return id };
        if !is_removed(id) {
            return id;
        }
        let layer = match user {
            Some(user) if user.layer <= kept && layer <= kept + reach => layer + removed,
            Some(user) if user.layer > last && layer + reach > last => layer - removed,
            _ => kept,
        };
        families[family][layer].unwrap_or(id)
    };
    let before = (program.nodes.clone(), program.scopes.clone(), program.ports.clone(), program.groups.clone());
    let unused = program.kinds.intern(Kind::Reshape);
    let mut bypasses: Vec<NodeId> = program.ids().collect();
    for id in program.ids() {
        if is_removed(id) {
            // An argument is kept even if it is dead, so the node gets a kind that is not.
            program.nodes[id].kind = unused;
            bypasses[id] = stand_in(id, None);
            continue;
        }
        // A sum over all layers just loses the terms of those that are removed.
        let is_sum =
            memberships[id].is_none() && program.is_scalar(id) && matches!(program.kind(id), Kind::Elementwise(_));
        match *program.operands(id) {
            [total, term] if is_sum && is_removed(term) => bypasses[id] = bypasses[total],
            _ => {
                for operand in &mut program.nodes[id].operands {
                    *operand = stand_in(*operand, memberships[id]);
                }
            }
        }
    }
    for family in families {
        if let (Some(before), Some(id), Some(after)) = (family[kept - 1], family[kept], family[last + 1]) {
            program.nodes[id].folded = Some(Folded { copies: removed as u32 + 1, neighbours: [before, after] });
        }
    }
    program.redirect(|id| bypasses[id]);
    order::tidy(program);
    // The nodes are now in post-order, so an operand after its user means a cycle.
    let is_in_order = |id: NodeId| {
        *program.kind(id) == Kind::Carried || program.operands(id).iter().all(|it| it.index() < id.index())
    };
    let is_sound = program.ids().all(is_in_order);
    if !is_sound {
        (program.nodes, program.scopes, program.ports, program.groups) = before;
    }
    is_sound
}

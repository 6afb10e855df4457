//! Steps by number. A step is a pure function of a rule, a policy and some shardings, and the layers of a model repeat
//! those, so even a large model has only a few thousand distinct steps.

use std::ops::Index;

use hashbrown::HashMap;

use super::factors::{self, Policy};
use super::table::{ShardingTable, TensorShardingId};
use crate::model::axis::{self, Axis};
use crate::model::{MeshRef, Projection, Rule, TensorSharding};
use crate::rules::{RuleId, Rules};

/// What a visit to an op changes. Tensors are numbered as in the op's rule.
pub struct Step {
    pub mesh: MeshRef,
    /// The tensors that change, each with its new sharding.
    pub updates: Vec<(usize, TensorShardingId)>,
    /// Where the new axes come from.
    pub transfers: Vec<Transfer>,
}

/// An axis that a step copied from one of its tensors to another.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub source: usize,
    pub target: usize,
    pub axis: Axis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepId(u32);

#[derive(Default)]
pub struct Steps {
    all: Vec<Step>,
    /// By the numbers of the rule, the policy and the shardings. `None` stands for a step that changes nothing.
    known: HashMap<Box<[u32]>, Option<StepId>>,
    /// The key of the last lookup, whose memory the next one uses.
    key: Vec<u32>,
}

impl Steps {
    /// The step that an op takes when its tensors have the shardings `current`, unless it changes nothing.
    ///
    /// Axes travel only between tensors on one mesh, which `common_mesh` gives. It must be a pure function too.
    pub fn find(
        &mut self,
        rules: &Rules,
        shardings: &mut ShardingTable,
        rule: RuleId,
        policy: Policy,
        current: &[Option<TensorShardingId>],
        common_mesh: impl FnOnce(&[Option<&TensorSharding>]) -> Option<MeshRef>,
    ) -> Option<StepId> {
        // This is what becomes of most elementwise ops, and it is faster to see than to look up.
        if current.iter().all(|&id| id == current[0]) && rules.is_identity(rule) {
            return None;
        }
        self.key.clear();
        self.key.extend([rule.0, policy.to_bits()]);
        self.key.extend(current.iter().map(|&id| TensorShardingId::to_bits(id)));
        if let Some(&known) = self.known.get(&self.key[..]) {
            return known;
        }
        let mut id = None;
        if let Some(step) = compute(rules.get(rule), shardings, policy, current, common_mesh) {
            id = Some(StepId(self.all.len() as u32));
            self.all.push(step);
        }
        self.known.insert(self.key[..].into(), id);
        id
    }
}

impl Index<StepId> for Steps {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.all[id.0 as usize]
    }
}

fn compute(
    rule: &Rule,
    shardings: &mut ShardingTable,
    policy: Policy,
    current: &[Option<TensorShardingId>],
    common_mesh: impl FnOnce(&[Option<&TensorSharding>]) -> Option<MeshRef>,
) -> Option<Step> {
    let old: Vec<Option<&TensorSharding>> = current.iter().map(|id| id.map(|id| &shardings[id])).collect();
    let mesh = common_mesh(&old)?;
    let before = Projection::open(rule, &old);
    let mut after = before.clone();
    factors::propagate(&mut after, policy);

    let mut changed = Vec::new();
    for tensor in after.tensors() {
        if after.factor_shardings(tensor).eq(before.factor_shardings(tensor)) {
            continue;
        }
        // Axes on a factor do not show in the sharding while a more major factor of its dimension is incomplete.
        let new = after.sharding(tensor, mesh);
        if old[tensor].map_or(!new.is_unsharded(), |old| *old != new) {
            changed.push((tensor, new));
        }
    }
    if changed.is_empty() {
        return None;
    }
    let transfers = transfers(&before, &after);
    let updates = changed.into_iter().map(|(tensor, sharding)| (tensor, shardings.intern(sharding))).collect();
    Some(Step { mesh, updates, transfers })
}

/// Explains the difference between two projections of one op.
fn transfers(before: &Projection<'_>, after: &Projection<'_>) -> Vec<Transfer> {
    let mut transfers = Vec::new();
    for (target, dims) in before.rule.tensors.iter().enumerate() {
        for factors in dims {
            transfers.extend(transfers_to_dim(before, after, target, factors));
        }
    }
    transfers
}

fn transfers_to_dim(
    before: &Projection<'_>,
    after: &Projection<'_>,
    target: usize,
    factors: &[usize],
) -> Vec<Transfer> {
    let mut transfers: Vec<Transfer> = Vec::new();
    for &factor in factors {
        let (Some(old), Some(new)) = (before.axes(target, factor), after.axes(target, factor)) else { continue };
        debug_assert!(axis::starts_with(new, old), "a step only appends axes");
        // The first tensor that had all the new axes counts as their source.
        let Some(source) = before.tensors().find(|&tensor| before.has_prefix(tensor, factor, new)) else { continue };
        for (position, &axis) in new.iter().enumerate() {
            if old.get(position) == Some(&axis) {
                continue;
            }
            // Parts of an axis that reach one dimension through two factors are one axis there.
            if let Some(previous) = transfers.last_mut()
                && let Some(joined) = previous.axis.joined(axis)
            {
                *previous = Transfer { source, target, axis: joined };
            } else {
                transfers.push(Transfer { source, target, axis });
            }
        }
    }
    transfers
}

//! Layouts and steps by number. A large model has a few dozen layouts and a few thousand distinct steps.

use std::ops::Index;

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Context, Ir, Op, Result};

use super::spread::{self, Policy, Transfer};
use crate::dialect::TensorShardingAttr;
use crate::model::{Layout, MeshRef, Projection, Rule};
use crate::rules::{RuleId, Rules};
use crate::shardings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutId(std::num::NonZeroU32);

impl LayoutId {
    /// Ids are dense, from 0.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub struct Layouts {
    all: Vec<(Layout, Option<TensorShardingAttr>)>,
    ids: HashMap<Layout, LayoutId>,
    by_attr: HashMap<TensorShardingAttr, LayoutId>,
}

impl Layouts {
    pub fn intern(&mut self, layout: Layout) -> LayoutId {
        *self.ids.entry(layout).or_insert_with_key(|layout| {
            self.all.push((layout.clone(), None));
            LayoutId(std::num::NonZeroU32::MIN.saturating_add(self.all.len() as u32 - 1))
        })
    }

    pub fn decode(&mut self, ir: &Ir, op: Op, sharding: TensorShardingAttr) -> Result<LayoutId> {
        if let Some(&id) = self.by_attr.get(&sharding) {
            return Ok(id);
        }
        let id = self.intern(shardings::decode(ir, op, sharding)?);
        self.by_attr.insert(sharding, id);
        Ok(id)
    }

    pub fn encode(&mut self, cx: &Context, id: LayoutId) -> TensorShardingAttr {
        let (layout, attr) = &mut self.all[id.index()];
        *attr.get_or_insert_with(|| layout.encode(cx))
    }
}

impl Index<LayoutId> for Layouts {
    type Output = Layout;

    fn index(&self, id: LayoutId) -> &Layout {
        &self.all[id.index()].0
    }
}

/// What a visit to an op changes.
pub struct Step {
    pub mesh: MeshRef,
    /// New layouts, by position among the op's tensors.
    pub updates: Vec<(usize, LayoutId)>,
    pub transfers: Vec<Transfer>,
}

pub type StepId = u32;

#[derive(Default)]
pub struct Steps {
    pub all: Vec<Step>,
    known: HashMap<Box<[u32]>, Option<StepId>>,
}

impl Steps {
    /// The step that an op takes when its tensors have the layouts `current`, unless it changes nothing.
    ///
    /// Axes travel only between tensors on one mesh, which `common_mesh` gives.
    pub fn find(
        &mut self,
        rules: &Rules,
        layouts: &mut Layouts,
        rule: RuleId,
        policy: Policy,
        current: &[Option<LayoutId>],
        common_mesh: impl FnOnce(&[Option<&Layout>]) -> Option<MeshRef>,
    ) -> Option<StepId> {
        let mut key: SmallVec<[u32; 8]> = smallvec::smallvec![rule.0, policy.bits()];
        key.extend(current.iter().map(|id| id.map_or(0, |id| id.0.get())));
        if let Some(&known) = self.known.get(&key[..]) {
            return known;
        }
        let id = compute(rules.get(rule), layouts, policy, current, common_mesh).map(|step| {
            self.all.push(step);
            self.all.len() as StepId - 1
        });
        self.known.insert(key[..].into(), id);
        id
    }
}

fn compute(
    rule: &Rule,
    layouts: &mut Layouts,
    policy: Policy,
    current: &[Option<LayoutId>],
    common_mesh: impl FnOnce(&[Option<&Layout>]) -> Option<MeshRef>,
) -> Option<Step> {
    let old: Vec<Option<&Layout>> = current.iter().map(|id| id.map(|id| &layouts[id])).collect();
    let mesh = common_mesh(&old)?;
    let before = Projection::new(rule, &old, false);
    let mut after = before.clone();
    spread::spread(&mut after, policy);
    let grown = after.tensors().filter(|&tensor| !after.shares_of(tensor).eq(before.shares_of(tensor)));
    let changed: Vec<(usize, Layout)> = grown
        .map(|tensor| (tensor, after.layout(tensor, mesh)))
        .filter(|(tensor, new)| old[*tensor].map_or(!new.is_unsharded(), |old| old != new))
        .collect();
    if changed.is_empty() {
        return None;
    }
    let transfers = spread::transfers(&before, &after);
    let updates = changed.into_iter().map(|(tensor, layout)| (tensor, layouts.intern(layout))).collect();
    Some(Step { mesh, updates, transfers })
}

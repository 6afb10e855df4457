//! Shardings by number. A large model has only a few dozen, so they are compared and hashed as their ids.

use std::num::NonZeroU32;
use std::ops::Index;

use hashbrown::HashMap;
use smalti_ir::{Context, Ir, Op, Result};

use crate::dialect::TensorShardingAttr;
use crate::model::TensorSharding;
use crate::shardings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TensorShardingId(NonZeroU32);

impl TensorShardingId {
    /// Ids are dense, from 0.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// A number that tells all ids apart, and from none.
    pub(super) fn to_bits(id: Option<Self>) -> u32 {
        id.map_or(0, |id| id.0.get())
    }
}

struct Entry {
    sharding: TensorSharding,
    /// Made when it is first asked for.
    attr: Option<TensorShardingAttr>,
}

#[derive(Default)]
pub struct ShardingTable {
    entries: Vec<Entry>,
    ids: HashMap<TensorSharding, TensorShardingId>,
    by_attr: HashMap<TensorShardingAttr, TensorShardingId>,
}

impl ShardingTable {
    pub fn intern(&mut self, sharding: TensorSharding) -> TensorShardingId {
        *self.ids.entry(sharding).or_insert_with_key(|sharding| {
            let id = TensorShardingId(NonZeroU32::MIN.saturating_add(self.entries.len() as u32));
            self.entries.push(Entry { sharding: sharding.clone(), attr: None });
            id
        })
    }

    /// The id of a sharding that is used in or at `op`.
    pub(super) fn decode(&mut self, ir: &Ir, op: Op, attr: TensorShardingAttr) -> Result<TensorShardingId> {
        if let Some(&id) = self.by_attr.get(&attr) {
            return Ok(id);
        }
        let id = self.intern(shardings::decode(ir, op, attr)?);
        self.by_attr.insert(attr, id);
        Ok(id)
    }

    pub(super) fn encode(&mut self, cx: &Context, id: TensorShardingId) -> TensorShardingAttr {
        let Entry { sharding, attr } = &mut self.entries[id.index()];
        *attr.get_or_insert_with(|| sharding.encode(cx))
    }
}

impl Index<TensorShardingId> for ShardingTable {
    type Output = TensorSharding;

    fn index(&self, id: TensorShardingId) -> &TensorSharding {
        &self.entries[id.index()].sharding
    }
}

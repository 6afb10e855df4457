//! An append-only table that gives equal values one id. Reads take no lock.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::id::Id;

/// Threads that intern at once rarely meet on one of this many locks.
const SHARDS: usize = 16;

#[derive(Clone, Copy)]
struct Entry {
    id: Id,
    /// Kept so that growing the table and most mismatches never touch the value.
    hash: u32,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

pub(crate) struct Interner<T> {
    values: boxcar::Vec<T>,
    shards: [Mutex<HashTable<Entry>>; SHARDS],
    hasher: RandomState,
    /// The context's tag.
    tag: u32,
    /// How many of the first values are the same in every context.
    constant_count: usize,
}

impl<T> Interner<T> {
    pub fn new(tag: u32, constant_count: usize) -> Self {
        let hasher = RandomState::default();
        Self { values: boxcar::Vec::new(), shards: Default::default(), hasher, tag, constant_count }
    }

    /// `None` for an id of another context.
    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        if id.fits(self.tag) { self.values.get(id.index() - 1) } else { None }
    }

    /// False if the tag of `id` shows that another context made it. This reads no value.
    #[inline]
    pub fn may_own(&self, id: Id) -> bool {
        id.fits(self.tag)
    }

    /// Makes room for about this many values in all.
    pub fn reserve(&self, count: usize) {
        for shard in &self.shards {
            let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
            let missing = (count / SHARDS).saturating_sub(table.len());
            table.reserve(missing, |entry| spread(entry.hash));
        }
    }

    /// The id of the value that `matches`, which `store` makes if there is none.
    #[inline]
    pub fn intern(&self, key: impl Hash, matches: impl Fn(&T) -> bool, store: impl FnOnce() -> T) -> Id {
        let full_hash = self.hasher.hash_one(key);
        let hash = full_hash as u32;
        let shard = &self.shards[(full_hash >> 32) as usize % SHARDS];
        let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |entry: &Entry| entry.hash == hash && matches(&self.values[entry.id.index() - 1]);
        if let Some(entry) = table.find(spread(hash), is_same) {
            return entry.id;
        }
        let index = self.values.push(store()) + 1;
        let id = Id::new(if index <= self.constant_count { 0 } else { self.tag }, index);
        table.insert_unique(spread(hash), Entry { id, hash }, |entry| spread(entry.hash));
        id
    }
}

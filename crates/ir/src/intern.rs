//! An append-only table that gives equal values one id. Reads take no lock.

use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Threads that intern at once rarely meet on one of this many locks.
const SHARDS: usize = 16;

#[derive(Clone, Copy)]
struct Entry {
    id: NonZeroU32,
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
}

impl<T> Interner<T> {
    pub fn new() -> Self {
        Self { values: boxcar::Vec::new(), shards: Default::default(), hasher: RandomState::default() }
    }

    #[inline]
    pub fn get(&self, id: NonZeroU32) -> &T {
        match self.values.get(id.get() as usize - 1) {
            Some(value) => value,
            None => panic!("this type, attribute or location belongs to another context"),
        }
    }

    /// The id of the value that `matches`, which `store` makes if there is none.
    #[inline]
    pub fn intern(&self, key: impl Hash, matches: impl Fn(&T) -> bool, store: impl FnOnce() -> T) -> NonZeroU32 {
        let full_hash = self.hasher.hash_one(key);
        let hash = full_hash as u32;
        let shard = &self.shards[(full_hash >> 32) as usize % SHARDS];
        let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = table.find(spread(hash), |entry| entry.hash == hash && matches(self.get(entry.id))) {
            return entry.id;
        }
        let count = u32::try_from(self.values.push(store()) + 1).ok();
        let id = count.and_then(NonZeroU32::new).expect("a context holds fewer than 2^32 values");
        table.insert_unique(spread(hash), Entry { id, hash }, |entry| spread(entry.hash));
        id
    }
}

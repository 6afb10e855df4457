//! Data that a pass keeps per op, block, region or value, without hashing.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::Handle;

/// A value for every handle, stored by its index. An entry outlives its handle, so one that is made later may
/// inherit it: reset entries of what you erase.
#[derive(Clone, Debug)]
pub struct SideTable<H, T> {
    entries: Vec<T>,
    default: T,
    handle: PhantomData<H>,
}

impl<H: Handle, T: Clone> SideTable<H, T> {
    /// A table in which every handle has `default`.
    pub fn new(default: T) -> Self {
        Self { entries: Vec::new(), default, handle: PhantomData }
    }
}

impl<H: Handle, T: Clone + Default> Default for SideTable<H, T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<H: Handle, T> Index<H> for SideTable<H, T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        self.entries.get(handle.index()).unwrap_or(&self.default)
    }
}

impl<H: Handle, T: Clone> IndexMut<H> for SideTable<H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        let index = handle.index();
        if index >= self.entries.len() {
            self.entries.resize((index + 1).next_power_of_two(), self.default.clone());
        }
        &mut self.entries[index]
    }
}

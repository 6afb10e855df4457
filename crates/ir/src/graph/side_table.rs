//! Data that a pass keeps per op, block, region or value, without hashing.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::Handle;

/// Entries come in pages, so that a table for one function costs little in a module of thousands.
const PAGE: usize = 256;

/// A value for every handle, stored by its index. An entry outlives its handle, so one that is made later may
/// inherit it: reset entries of what you erase.
#[derive(Clone, Debug)]
pub struct SideTable<H, T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
    default: T,
    handle: PhantomData<H>,
}

impl<H: Handle, T: Clone> SideTable<H, T> {
    /// A table in which every handle has `default`.
    pub fn new(default: T) -> Self {
        Self { pages: Vec::new(), default, handle: PhantomData }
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
        let page = self.pages.get(handle.index() / PAGE).and_then(Option::as_ref);
        page.map_or(&self.default, |page| &page[handle.index() % PAGE])
    }
}

impl<H: Handle, T: Clone> IndexMut<H> for SideTable<H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        let page = handle.index() / PAGE;
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || None);
        }
        &mut self.pages[page].get_or_insert_with(|| new_page(&self.default))[handle.index() % PAGE]
    }
}

#[cold]
fn new_page<T: Clone>(default: &T) -> Box<[T; PAGE]> {
    Box::new(std::array::from_fn(|_| default.clone()))
}

//! Typed indices, and tables that keep each distinct value once.

use std::hash::Hash;
use std::ops::Index;

use hashbrown::HashMap;

/// A position in a list of one kind of thing.
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $crate::ids::Id for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl<T> std::ops::Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> std::ops::Index<$name> for [T] {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> std::ops::IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    )*};
}

pub(crate) use ids;

/// The ids of a list of `count` things.
pub fn all<I: Id>(count: usize) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone {
    (0..count).map(I::new)
}

/// Appends `item` to `list`, and gives its id.
pub fn push<I: Id, T>(list: &mut Vec<T>, item: T) -> I {
    list.push(item);
    I::new(list.len() - 1)
}

/// Gives equal values one id.
#[derive(Clone, Debug)]
pub struct Interner<I, T> {
    values: Vec<T>,
    ids: HashMap<T, I>,
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: HashMap::new() }
    }
}

impl<I: Id, T: Clone + Eq + Hash> Interner<I, T> {
    pub fn intern(&mut self, value: T) -> I {
        *self.ids.entry(value).or_insert_with_key(|value| push(&mut self.values, value.clone()))
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }
}

impl<I: Id, T> Index<I> for Interner<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.values[id.index()]
    }
}

/// A list for each id, all in one allocation.
#[derive(Clone, Debug)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// `pairs` has the id of a list and an item of it. Each list keeps their order.
    pub fn new<I: Id>(count: usize, pairs: impl Iterator<Item = (I, T)> + Clone) -> Self {
        let mut starts = vec![0u32; count + 2];
        for (id, _) in pairs.clone() {
            starts[id.index() + 2] += 1;
        }
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        // While a list is filled, the entry after its own is where its next item goes. That ends up as its end.
        let mut items = vec![T::default(); starts[count + 1] as usize];
        for (id, item) in pairs {
            let next = &mut starts[id.index() + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Self { starts, items }
    }
}

impl<I: Id, T> Index<I> for Lists<T> {
    type Output = [T];

    fn index(&self, id: I) -> &[T] {
        &self.items[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }
}

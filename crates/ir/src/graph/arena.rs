//! Storage for ops, blocks, regions and values: slots that are reused, and stamps that tell.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

/// The absence of a link.
pub(super) const NIL: u32 = u32::MAX;

struct Slot<T> {
    /// Changes whenever the slot is freed, and differs between `Ir`s.
    stamp: u32,
    data: T,
}

pub(super) struct Arena<T> {
    slots: Vec<Slot<T>>,
    free: Vec<u32>,
    first_stamp: u32,
}

impl<T> Arena<T> {
    pub fn new(first_stamp: u32) -> Self {
        Self { slots: Vec::new(), free: Vec::new(), first_stamp }
    }

    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    pub fn reserve(&mut self, additional: usize) {
        self.slots.reserve(additional);
    }

    pub fn live_count(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    #[inline(always)]
    pub fn alloc(&mut self, data: T) -> u32 {
        if let Some(index) = self.free.pop() {
            self.slots[index as usize].data = data;
            return index;
        }
        let index = u32::try_from(self.slots.len()).ok().filter(|&index| index != NIL);
        if self.slots.len() == self.slots.capacity() {
            self.grow();
        }
        self.slots.push(Slot { stamp: self.first_stamp, data });
        index.expect("an Ir holds fewer than 2^32 of each entity")
    }

    /// Growing fourfold copies a third as much as doubling does. Room that is never touched takes no memory.
    #[cold]
    fn grow(&mut self) {
        self.slots.reserve(3 * self.slots.len());
    }

    pub fn free(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        slot.stamp = slot.stamp.wrapping_add(1);
        self.free.push(index);
    }

    #[inline]
    pub fn stamp(&self, index: u32) -> u32 {
        self.slots[index as usize].stamp
    }

    #[inline]
    pub fn get(&self, index: u32, stamp: u32) -> Option<&T> {
        self.slots.get(index as usize).filter(|slot| slot.stamp == stamp).map(|slot| &slot.data)
    }
}

impl<T> Index<u32> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.slots[index as usize].data
    }
}

impl<T> IndexMut<u32> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.slots[index as usize].data
    }
}

/// A list in a [`Pool`].
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Lists of up to this many items take exactly their room; longer ones a power of two.
const EXACT: usize = 8;

/// Many short lists in one allocation.
pub(super) struct Pool<T> {
    pub items: Vec<T>,
    /// The starts of freed lists, by size class.
    free: Vec<Vec<u32>>,
}

fn room_and_class(len: usize) -> (usize, usize) {
    if len <= EXACT {
        return (len, len);
    }
    let room = len.next_power_of_two();
    (room, EXACT + room.ilog2() as usize)
}

impl<T: Copy> Pool<T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), free: Vec::new() }
    }

    #[inline(always)]
    pub fn alloc(&mut self, items: &[T]) -> Span {
        let start = self.items.len() as u32;
        // Most lists are this short, and most programs have freed none while they are read.
        match *items {
            [] => return Span::default(),
            [only] if self.free.is_empty() => self.items.push(only),
            [first, second] if self.free.is_empty() => self.items.extend([first, second]),
            _ => return self.alloc_any(items),
        }
        self.check_size();
        Span { start, len: items.len() as u32 }
    }

    /// A new list with the items of `span`.
    #[inline(always)]
    pub fn duplicate(&mut self, span: Span) -> Span {
        match self[span] {
            [] => Span::default(),
            [only] => self.alloc(&[only]),
            [first, second] => self.alloc(&[first, second]),
            ref items => self.alloc_any(&SmallVec::<[T; EXACT]>::from_slice(items)),
        }
    }

    fn alloc_any(&mut self, items: &[T]) -> Span {
        let (room, class) = room_and_class(items.len());
        let len = items.len() as u32;
        if let Some(start) = self.free.get_mut(class).and_then(Vec::pop) {
            let span = Span { start, len };
            self.items[span.range()].copy_from_slice(items);
            return span;
        }
        let start = self.items.len();
        self.items.extend_from_slice(items);
        self.items.resize(start + room, items[0]);
        self.check_size();
        Span { start: start as u32, len }
    }

    #[inline]
    fn check_size(&self) {
        assert!(self.items.len() < NIL as usize, "an Ir holds fewer than 2^32 operands, results and properties");
    }

    pub fn free(&mut self, span: Span) {
        if span.len > 0 {
            let (_, class) = room_and_class(span.len as usize);
            if self.free.len() <= class {
                self.free.resize_with(class + 1, Vec::new);
            }
            self.free[class].push(span.start);
        }
    }
}

impl<T> Index<Span> for Pool<T> {
    type Output = [T];

    #[inline]
    fn index(&self, span: Span) -> &[T] {
        &self.items[span.range()]
    }
}

impl<T> IndexMut<Span> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, span: Span) -> &mut [T] {
        &mut self.items[span.range()]
    }
}

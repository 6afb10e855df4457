//! The ids of types and attributes. An id names its context, so that no other context takes it for one of its own.
//!
//! Ids stay at 32 bits, since every op holds several. The top bit says how the rest is read:
//!
//! ```text
//! 0 ttttttttttt iiiiiiiiiiiiiiiiiiii    the context's tag, and an index below 2^20
//! 1 iiiiiiiiiiiiiiiiiiiiiiiiiiiiiii     a larger index, which leaves no room for a tag
//! ```
//!
//! Tag 0 marks the constants, such as `f32`, which have one id in every context.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

const INDEX_BITS: u32 = 20;
const LARGE: u32 = 1 << 31;
const TAG_COUNT: u32 = LARGE >> INDEX_BITS;

/// The id of an interned value. Indices count from 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id(NonZeroU32);

impl Id {
    /// The id of a value that every context has at this index.
    pub const fn constant(index: u32) -> Self {
        Self(NonZeroU32::new(index).expect("indices count from 1"))
    }

    pub fn new(tag: u32, index: usize) -> Self {
        assert!(index < LARGE as usize, "a context holds fewer than 2^31 types and as many attributes");
        let index = index as u32;
        let prefix = if index < 1 << INDEX_BITS { tag << INDEX_BITS } else { LARGE };
        Self::constant(prefix | index)
    }

    /// A number that no other id has, of any context, and that is not zero.
    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn index(self) -> usize {
        let bits = self.0.get();
        let mask = if bits < LARGE { (1 << INDEX_BITS) - 1 } else { LARGE - 1 };
        (bits & mask) as usize
    }

    /// False if a context with another tag made it.
    #[inline]
    pub fn fits(self, tag: u32) -> bool {
        let own = self.0.get() >> INDEX_BITS;
        (own == tag) | (own == 0) | (own >= TAG_COUNT)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.index().fmt(f)
    }
}

static IS_TAKEN: [AtomicBool; TAG_COUNT as usize] = [const { AtomicBool::new(false) }; TAG_COUNT as usize];

/// A context's hold on a tag.
pub(crate) struct Tag {
    pub number: u32,
    /// False if all tags were taken, so that it shares one with another context.
    is_exclusive: bool,
}

impl Tag {
    /// Tags are handed out in turn, so the ids of a dropped context stay recognisable for as long as possible.
    pub fn take() -> Self {
        static TURN: AtomicU32 = AtomicU32::new(0);
        let next = || TURN.fetch_add(1, Ordering::Relaxed) % (TAG_COUNT - 1) + 1;
        for _ in 1..TAG_COUNT {
            let number = next();
            if !IS_TAKEN[number as usize].swap(true, Ordering::Relaxed) {
                return Self { number, is_exclusive: true };
            }
        }
        Self { number: next(), is_exclusive: false }
    }
}

impl Drop for Tag {
    fn drop(&mut self) {
        if self.is_exclusive {
            IS_TAKEN[self.number as usize].store(false, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_keeps_its_index_on_both_sides_of_the_last_tagged_one() {
        for index in [1, (1 << INDEX_BITS) - 1, 1 << INDEX_BITS, LARGE as usize - 1] {
            let id = Id::new(TAG_COUNT - 1, index);
            assert_eq!(id.index(), index);
            assert!(id.fits(TAG_COUNT - 1));
            assert_eq!(id.fits(1), index >= 1 << INDEX_BITS);
        }
    }

    #[test]
    fn a_tag_in_use_is_not_handed_out_again() {
        let held = Tag::take();
        assert!((0..2 * TAG_COUNT).all(|_| Tag::take().number != held.number));
    }
}

//! Dictionaries: attributes by name, sorted by the names' bytes.

use smallvec::SmallVec;

use super::{Attr, AttrKind, Name, StoredAttr};
use crate::Context;

/// An entry of a dictionary.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct NamedAttr {
    /// The key.
    pub name: Name,
    /// The value.
    pub value: Attr,
}

/// A dictionary attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Dict(pub(crate) Attr);

type Entries = SmallVec<[NamedAttr; 8]>;

impl Context {
    /// The dictionary of these entries. Of two with one name, the later counts.
    pub fn dict(&self, entries: &[NamedAttr]) -> Dict {
        if entries.is_empty() {
            return Dict::EMPTY;
        }
        if entries.is_sorted_by(|a, b| a.name.bytes(self) < b.name.bytes(self)) {
            return Dict(self.intern_attr(AttrKind::Dict(entries)));
        }
        let mut sorted: Entries = entries.iter().rev().copied().collect();
        sorted.sort_by_key(|entry| entry.name.bytes(self));
        sorted.dedup_by_key(|entry| entry.name);
        Dict(self.intern_attr(AttrKind::Dict(&sorted)))
    }

    /// The entry `name = value`.
    pub fn named(&self, name: &str, value: impl Into<Attr>) -> NamedAttr {
        NamedAttr { name: self.intern(name), value: value.into() }
    }
}

impl Dict {
    /// `{}`
    pub const EMPTY: Dict = Dict(Attr::EMPTY_DICT);

    /// The entries, sorted by name.
    #[inline]
    pub fn entries(self, cx: &Context) -> &[NamedAttr] {
        if self.is_empty() {
            return &[];
        }
        match cx.0.attrs.get(self.0.0) {
            Some(StoredAttr::Dict(entries)) => entries,
            _ => &[],
        }
    }

    /// Whether there is no entry.
    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// The value under `name`.
    #[inline]
    pub fn get(self, cx: &Context, name: &str) -> Option<Attr> {
        let found = self.entries(cx).iter().find(|entry| entry.name.bytes(cx) == name.as_bytes());
        found.map(|entry| entry.value)
    }

    /// This dictionary with `name` set to `value`, or without `name` if that is `None`.
    #[must_use]
    pub fn with(self, cx: &Context, name: &str, value: Option<Attr>) -> Dict {
        // One of another context stays, for the verifier to refuse.
        let AttrKind::Dict(old) = self.0.kind(cx) else { return self };
        let place = old.binary_search_by_key(&name.as_bytes(), |entry| entry.name.bytes(cx));
        if place.ok().map(|index| old[index].value) == value {
            return self;
        }
        let mut entries = Entries::from_slice(old);
        match (place, value) {
            (Ok(index), Some(value)) => entries[index].value = value,
            (Ok(index), None) => drop(entries.remove(index)),
            (Err(index), Some(value)) => entries.insert(index, cx.named(name, value)),
            (Err(_), None) => {}
        }
        Dict(cx.intern_attr(AttrKind::Dict(&entries)))
    }
}

impl Default for Dict {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl From<Dict> for Attr {
    fn from(dict: Dict) -> Self {
        dict.0
    }
}

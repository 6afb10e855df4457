//! The named values in which a plugin describes itself and takes its options.

use super::api::{slice, text};
use super::calls::NamedValue;

/// The value of an option of a client, or of an attribute of a plugin.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// A string.
    Text(String),
    /// An integer.
    Int(i64),
    /// A list of integers.
    Ints(Vec<i64>),
    /// A float.
    Float(f32),
    /// A boolean.
    Bool(bool),
}

impl Setting {
    /// The C form, which borrows from `name` and `self`. Its union is one little-endian word.
    pub(super) fn named(&self, name: &str) -> NamedValue {
        let mut named = NamedValue::default();
        named.name = name.as_ptr();
        named.name_size = name.len();
        (named.kind, named.value, named.value_size) = match self {
            Self::Text(text) => (0, text.as_ptr().expose_provenance() as u64, text.len()),
            Self::Int(number) => (1, number.cast_unsigned(), 1),
            Self::Ints(numbers) => (2, numbers.as_ptr().expose_provenance() as u64, numbers.len()),
            Self::Float(number) => (3, number.to_bits().into(), 1),
            Self::Bool(flag) => (4, (*flag).into(), 1),
        };
        named
    }

    /// `None` for a kind of value that is newer than this interface.
    ///
    /// # Safety
    /// `named` must come from a plugin.
    pub(super) unsafe fn read(named: &NamedValue) -> Option<(String, Self)> {
        let start = std::ptr::with_exposed_provenance::<u8>(named.value as usize);
        // SAFETY: the kind says what the union holds.
        unsafe {
            let value = match named.kind {
                0 => Self::Text(text(start, named.value_size)),
                1 => Self::Int(named.value.cast_signed()),
                2 => Self::Ints(slice(start.cast(), named.value_size).to_vec()),
                3 => Self::Float(f32::from_bits(named.value as u32)),
                4 => Self::Bool(named.value as u8 != 0),
                _ => return None,
            };
            Some((text(named.name, named.name_size), value))
        }
    }
}

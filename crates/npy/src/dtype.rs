//! Element types, and NumPy's descriptors for them, such as `<f4`.

use std::fmt;
use std::str::FromStr;

use smalti_ir::{Error, Result, bail};

/// What an element is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Kind {
    /// A byte that is 0 or 1.
    Bool,
    /// A signed integer.
    Int,
    /// An unsigned integer.
    Uint,
    /// An IEEE float. That of one byte is `float8_e5m2` of ml_dtypes.
    Float,
    /// Two floats, the real part first.
    Complex,
    /// Bits whose meaning the file does not record. NumPy saves the other types of ml_dtypes so.
    Void,
}

/// The type of an array's elements. It displays as NumPy's name for it, such as `float32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct DType {
    /// What an element is.
    pub kind: Kind,
    /// The bytes of an element.
    pub size: usize,
}

/// A type as a file describes it.
pub(crate) struct Descriptor {
    pub dtype: DType,
    pub is_big_endian: bool,
}

impl Descriptor {
    /// `None` unless `text` describes numbers.
    pub fn parse(text: &str) -> Option<Self> {
        let (letter, size) = text.strip_prefix(['<', '>', '|', '='])?.split_at_checked(1)?;
        let size = size.parse().ok()?;
        let kind = match (letter, size) {
            ("b", 1) => Kind::Bool,
            ("i", 1 | 2 | 4 | 8) => Kind::Int,
            ("u", 1 | 2 | 4 | 8) => Kind::Uint,
            ("f", 1 | 2 | 4 | 8) => Kind::Float,
            ("c", 8 | 16) => Kind::Complex,
            ("V", 1 | 2 | 4 | 8) => Kind::Void,
            _ => return None,
        };
        Some(Self { dtype: DType::new(kind, size), is_big_endian: text.starts_with('>') })
    }
}

impl DType {
    /// Elements of `size` bytes.
    pub const fn new(kind: Kind, size: usize) -> Self {
        Self { kind, size }
    }

    /// The little-endian descriptor.
    pub(crate) fn descriptor(self) -> String {
        let letter = match self.kind {
            Kind::Bool => 'b',
            Kind::Int => 'i',
            Kind::Uint => 'u',
            // NumPy saves `<f1` for float8_e5m2, but cannot load it.
            Kind::Float if self.size == 1 => 'V',
            Kind::Float => 'f',
            Kind::Complex => 'c',
            Kind::Void => 'V',
        };
        let has_byte_order = self.size > 1 && self.kind != Kind::Void;
        let byte_order = if has_byte_order { '<' } else { '|' };
        format!("{byte_order}{letter}{}", self.size)
    }

    /// The bytes of each number in an element.
    pub(crate) fn number_size(self) -> usize {
        if self.kind == Kind::Complex { self.size / 2 } else { self.size }
    }
}

impl FromStr for DType {
    type Err = Error;

    /// Reads the `dtype.str` of an array in memory, such as `<f4`, which must be little-endian.
    fn from_str(text: &str) -> Result<Self> {
        match Descriptor::parse(text) {
            Some(Descriptor { dtype, is_big_endian: false }) => Ok(dtype),
            _ => bail!("its elements, '{text}', are no little-endian numbers of up to 64 bits: convert it with astype"),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.size * 8;
        match self.kind {
            Kind::Bool => write!(f, "bool"),
            Kind::Int => write!(f, "int{bits}"),
            Kind::Uint => write!(f, "uint{bits}"),
            Kind::Float if bits == 8 => write!(f, "float8_e5m2"),
            Kind::Float => write!(f, "float{bits}"),
            Kind::Complex => write!(f, "complex{bits}"),
            Kind::Void => write!(f, "void{bits}"),
        }
    }
}

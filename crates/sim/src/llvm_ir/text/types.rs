//! LLVM's types, and their layout in memory on AMD's GPUs.

use std::sync::Arc;

use smalti_ir::{Result, bail, ensure, error};

use super::{Cursor, Outline};
use crate::float::Format;
use crate::machine::space;

pub const MAX_DEPTH: usize = 24;
const MAX_BYTES: u64 = 1 << 28;
const MAX_LEAVES: u64 = 1 << 20;

#[derive(Clone, PartialEq, Debug)]
pub enum Type {
    Void,
    Int(u32),
    Float(Format),
    Pointer(u32),
    Vector(u32, Arc<Type>),
    Array(u32, Arc<Type>),
    Struct { fields: Arc<[Type]>, is_packed: bool },
}

/// Where one of the leaves lies, as which a value is held.
#[derive(Clone, Copy)]
pub struct LeafLayout {
    pub bits: u32,
    /// Where it starts in memory, in bits.
    pub start: u64,
}

impl Type {
    pub fn is_start(token: &str) -> bool {
        matches!(token, "void" | "half" | "bfloat" | "float" | "double" | "ptr" | "metadata")
            || token.strip_prefix('i').is_some_and(|digits| digits.starts_with(|first: char| first.is_ascii_digit()))
    }

    /// Reads a type, and steps over the flags and attributes before it.
    pub fn parse(cursor: &mut Cursor<'_>, outline: &Outline<'_>) -> Result<Self> {
        cursor.skip_words(Self::is_start);
        Self::nested(cursor, outline, 0, &mut 0)
    }

    /// `parts` counts all that has been read for one type. Named types that use each other could else take for ever.
    fn nested(cursor: &mut Cursor<'_>, outline: &Outline<'_>, depth: usize, parts: &mut u32) -> Result<Self> {
        *parts += 1;
        ensure!(depth < MAX_DEPTH && *parts < 1 << 16, "this type is too large");
        let mut inner = |cursor: &mut Cursor<'_>| Self::nested(cursor, outline, depth + 1, parts);
        let start = *cursor;
        let ty = match cursor.take() {
            "void" | "metadata" => Self::Void,
            "half" => Self::Float(Format::F16),
            "bfloat" => Self::Float(Format::BF16),
            "float" => Self::Float(Format::F32),
            "double" => Self::Float(Format::F64),
            "ptr" => Self::Pointer(address_space(cursor)?),
            "{" => Self::Struct { fields: cursor.list("}", inner)?.into(), is_packed: false },
            "<" if cursor.eat("{") => {
                let fields = cursor.list("}", inner)?.into();
                cursor.expect(">")?;
                Self::Struct { fields, is_packed: true }
            }
            opener @ ("<" | "[") => {
                let count = cursor.number()?;
                cursor.expect("x")?;
                let element = Arc::new(inner(cursor)?);
                cursor.expect(if opener == "<" { ">" } else { "]" })?;
                let is_scalar = matches!(*element, Self::Int(_) | Self::Float(_) | Self::Pointer(_));
                ensure!(opener == "[" || (is_scalar && count > 0), "a vector needs one or more numbers or pointers");
                if opener == "<" { Self::Vector(count, element) } else { Self::Array(count, element) }
            }
            name if name.starts_with('%') => {
                let mut definition = *outline.types.get(name).ok_or_else(|| error!("{name} is no type"))?;
                inner(&mut definition)?
            }
            word => match word.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
                Some(bits @ 1..=4096) => Self::Int(bits),
                _ => return Err(start.expected("a type that the simulator has")),
            },
        };
        ensure!(ty.size() <= MAX_BYTES, "this type is too large");
        Ok(ty)
    }

    /// The element type of a vector, or else the type itself.
    pub fn scalar(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    /// This vector or scalar type with other elements.
    pub fn with_scalar(&self, scalar: Self) -> Self {
        if let Self::Vector(count, _) = self { Self::Vector(*count, Arc::new(scalar)) } else { scalar }
    }

    /// The width of a scalar, or of a vector's elements.
    pub fn scalar_bits(&self) -> u32 {
        match *self.scalar() {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
            Self::Pointer(space::LDS | space::PRIVATE | space::CONSTANT_32_BIT) => 32,
            Self::Pointer(space::RESOURCE) => 128,
            Self::Pointer(_) => 64,
            _ => 0,
        }
    }

    pub fn float(&self) -> Result<Format> {
        if let Self::Float(format) = *self.scalar() { Ok(format) } else { bail!("expected a float") }
    }

    /// The width of integer or pointer elements that fit one leaf.
    pub fn narrow_bits(&self) -> Result<u32> {
        ensure!((1..=64).contains(&self.scalar_bits()), "the simulator does this only on numbers of up to 64 bits");
        Ok(self.scalar_bits())
    }

    pub fn address_space(&self) -> Result<u32> {
        if let Self::Pointer(space) = *self.scalar() { Ok(space) } else { bail!("expected a pointer") }
    }

    /// The bytes that a load or store touches.
    pub fn stored_size(&self) -> u64 {
        match self {
            Self::Vector(count, element) => (u64::from(*count) * u64::from(element.scalar_bits())).div_ceil(8),
            Self::Array(..) | Self::Struct { .. } => self.size(),
            _ => u64::from(self.scalar_bits()).div_ceil(8),
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Array(_, element) => element.alignment(),
            Self::Struct { is_packed: true, .. } => 1,
            Self::Struct { fields, .. } => fields.iter().map(Self::alignment).max().unwrap_or(1),
            Self::Int(_) => self.stored_size().next_power_of_two().min(8),
            _ => self.stored_size().next_power_of_two(),
        }
    }

    /// The distance between neighbours in an array.
    pub fn size(&self) -> u64 {
        match self {
            Self::Array(count, element) => u64::from(*count) * element.size(),
            Self::Struct { .. } => self.offsets().last().copied().unwrap_or(0).next_multiple_of(self.alignment()),
            _ => self.stored_size().next_multiple_of(self.alignment()),
        }
    }

    /// Where each field of a struct starts, and where the last ends.
    pub fn offsets(&self) -> Vec<u64> {
        let Self::Struct { fields, is_packed } = self else { return Vec::new() };
        let mut offsets = Vec::new();
        let mut end = 0u64;
        for field in fields.iter() {
            let start = end.next_multiple_of(if *is_packed { 1 } else { field.alignment() });
            offsets.push(start);
            end = start + field.size();
        }
        offsets.push(end);
        offsets
    }

    /// The type of a member, and the number of leaves before it.
    pub fn member(&self, index: u64) -> Result<(&Self, usize)> {
        match self {
            Self::Vector(count, element) | Self::Array(count, element) if index < u64::from(*count) => {
                Ok((element, (index * element.leaf_count()) as usize))
            }
            Self::Struct { fields, .. } if index < fields.len() as u64 => {
                let (before, rest) = fields.split_at(index as usize);
                Ok((&rest[0], before.iter().map(Self::leaf_count).sum::<u64>() as usize))
            }
            _ => bail!("this type has no member {index}"),
        }
    }

    pub fn leaf_count(&self) -> u64 {
        match self {
            Self::Vector(count, element) | Self::Array(count, element) => u64::from(*count) * element.leaf_count(),
            Self::Struct { fields, .. } => fields.iter().map(Self::leaf_count).sum(),
            _ => self.scalar_bits().div_ceil(64).into(),
        }
    }

    pub fn check_leaf_count(&self) -> Result<()> {
        ensure!(self.leaf_count() <= MAX_LEAVES, "a value of this type is too large");
        Ok(())
    }

    /// The leaves of a value, in the order of their bits.
    pub fn leaf_layouts(&self) -> Result<Vec<LeafLayout>> {
        self.check_leaf_count()?;
        let mut leaves = Vec::new();
        self.add_layouts(0, &mut leaves);
        Ok(leaves)
    }

    fn add_layouts(&self, start: u64, leaves: &mut Vec<LeafLayout>) {
        match self {
            _ if self.leaf_count() == 0 => {}
            Self::Vector(count, element) | Self::Array(count, element) => {
                // The elements of a vector have no padding.
                let step =
                    if matches!(self, Self::Array(..)) { element.size() * 8 } else { element.scalar_bits().into() };
                for index in 0..u64::from(*count) {
                    element.add_layouts(start + index * step, leaves);
                }
            }
            Self::Struct { fields, .. } => {
                for (field, offset) in fields.iter().zip(self.offsets()) {
                    field.add_layouts(start + offset * 8, leaves);
                }
            }
            _ => {
                let bits = self.scalar_bits();
                for done in (0..bits).step_by(64) {
                    leaves.push(LeafLayout { bits: (bits - done).min(64), start: start + u64::from(done) });
                }
            }
        }
    }
}

/// Reads `addrspace(N)`, if that is next.
pub fn address_space(cursor: &mut Cursor<'_>) -> Result<u32> {
    use crate::machine::space::*;
    if !cursor.eat("addrspace") {
        return Ok(FLAT);
    }
    cursor.expect("(")?;
    let space = cursor.number()?;
    let is_known = matches!(space, FLAT | GLOBAL | LDS | CONSTANT | PRIVATE | CONSTANT_32_BIT | RESOURCE);
    ensure!(is_known, "the simulator does not have the address space {space}");
    cursor.expect(")")?;
    Ok(space)
}

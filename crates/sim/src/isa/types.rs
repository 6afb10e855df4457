//! The types at the end of an instruction's name, as in `v_cvt_f32_u32`.

use crate::arch::Arch;
use crate::bits::mask;
use crate::bits::sign_extend;
use crate::float::Format;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Type {
    /// The names `b32` and `u32` both mean this.
    Unsigned(u32),
    Signed(u32),
    Float(Format),
    /// A float that is not decoded.
    FloatBits(Format),
    /// A bit for each lane, in scalar registers.
    Mask,
}

pub const U16: Type = Type::Unsigned(16);
pub const U32: Type = Type::Unsigned(32);
pub const U64: Type = Type::Unsigned(64);
pub const I32: Type = Type::Signed(32);
pub const F16: Type = Type::Float(Format::F16);
pub const F32: Type = Type::Float(Format::F32);

impl Type {
    pub fn named(name: &str, arch: Arch) -> Option<Self> {
        if let Some(format) = arch.float_named(name) {
            return Some(Self::Float(format));
        }
        let (kind, bits) = name.split_at_checked(1)?;
        let bits = bits.parse().ok().filter(|bits| matches!(bits, 4 | 8 | 16 | 24 | 32 | 64))?;
        match kind {
            "b" | "u" => Some(Self::Unsigned(bits)),
            "i" => Some(Self::Signed(bits)),
            _ => None,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(format) | Self::FloatBits(format) => format.bits(),
            Self::Mask => 1,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    pub fn float(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    /// The low bits of `value` that this type has, extended to 64 as its sign says.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        match self {
            Self::Signed(bits) => sign_extend(value, bits) as u64,
            _ => value & mask(self.bits()),
        }
    }

    /// The number that an extended value stands for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        if self.is_signed() { (value as i64).into() } else { value.into() }
    }
}

/// Splits `mad_u64_u32` into `mad` and its two types.
pub fn split_types(name: &str, arch: Arch) -> (&str, Vec<Type>) {
    let mut stem = name;
    let mut types = Vec::new();
    while let Some((rest, last)) = stem.rsplit_once('_')
        && let Some(ty) = Type::named(last, arch)
    {
        types.insert(0, ty);
        stem = rest;
    }
    (stem, types)
}

//! Integers and floats of any width, as attributes and as little-endian bytes.

use num_bigint::{BigInt, BigUint, Sign};
use smallvec::SmallVec;

use super::{Attr, AttrKind};
use crate::{Context, FloatFormat, Result, Signedness, Type, TypeKind, error};

/// How the bits of an integer, index or float type are read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    /// An integer. `index` is a signed one of 64 bits.
    Int {
        /// Its number of bits.
        width: u32,
        /// How it reads its top bit.
        signedness: Signedness,
    },
    /// A float.
    Float(FloatFormat),
}

impl Scalar {
    /// The scalar that `ty` is, if it is one.
    #[inline]
    pub fn of(cx: &Context, ty: Type) -> Option<Self> {
        match ty.kind(cx) {
            TypeKind::Integer { width, signedness } => Some(Self::Int { width, signedness }),
            TypeKind::Index => Some(Self::Int { width: 64, signedness: Signedness::Signed }),
            TypeKind::Float(format) => Some(Self::Float(format)),
            _ => None,
        }
    }

    pub(crate) fn require(cx: &Context, ty: Type) -> Result<Self> {
        Self::of(cx, ty).ok_or_else(|| error!("{} is not an integer, index or float type", ty.brief(cx)))
    }

    /// Its number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Int { width, .. } => width,
            Self::Float(format) => format.width(),
        }
    }

    /// The number of whole bytes that store it.
    #[inline]
    pub fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// Whether its top bit counts as negative. That of `i1` does not: `true` is 1.
    fn extends_sign(self) -> bool {
        match self {
            Self::Int { signedness: Signedness::Signed, .. } => true,
            Self::Int { width, signedness: Signedness::Signless } => width > 1,
            _ => false,
        }
    }

    /// Cuts `value` to the width, and extends it again as [`AttrKind::Integer`] holds it.
    #[inline]
    pub(crate) fn wrap(self, value: i64) -> i64 {
        match 64u32.saturating_sub(self.width()) {
            64 => 0,
            unused if self.extends_sign() => value << unused >> unused,
            unused => ((value as u64) << unused >> unused) as i64,
        }
    }

    /// The low 64 bits of the value that `bytes` store, extended as by [`wrap`](Self::wrap).
    #[inline]
    pub(crate) fn read_word(self, bytes: &[u8]) -> i64 {
        self.wrap(read_bits(bytes) as i64)
    }

    /// The bits that `bytes` store, for a width of up to 128.
    #[inline]
    pub(crate) fn read_bits(self, bytes: &[u8]) -> u128 {
        read_bits(bytes) & u128::MAX.checked_shr(128u32.saturating_sub(self.width())).unwrap_or(0)
    }

    /// The integer that `bytes` store.
    pub(crate) fn read_big(self, bytes: &[u8]) -> BigInt {
        let width = u64::from(self.width());
        let mut bits = BigUint::from_bytes_le(bytes);
        while bits.bits() > width {
            bits.set_bit(bits.bits() - 1, false);
        }
        let is_negative = self.extends_sign() && width > 0 && bits.bit(width - 1);
        if is_negative { BigInt::from(bits) - (BigInt::from(1) << width) } else { bits.into() }
    }

    /// Appends the two's complement number in `bytes`, cut or extended to the width, with unused bits clear.
    #[inline]
    pub(crate) fn write(self, bytes: &[u8], is_negative: bool, out: &mut Vec<u8>) {
        let end = out.len() + self.size();
        out.extend_from_slice(&bytes[..bytes.len().min(self.size())]);
        out.resize(end, if is_negative { 0xFF } else { 0 });
        if let used @ 1.. = self.width() % 8 {
            out[end - 1] &= (1 << used) - 1;
        }
    }
}

#[inline]
fn read_bits(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

impl Context {
    /// `value : ty`, wrapped to the width of `ty`, which is an integer type or `index`.
    pub fn wrapping_int(&self, ty: Type, value: i64) -> Attr {
        match Scalar::of(self, ty) {
            Some(scalar @ Scalar::Int { width: 65.., .. }) => {
                let mut bytes = Vec::new();
                scalar.write(&value.to_le_bytes(), value < 0, &mut bytes);
                self.scalar_attr(ty, scalar, &bytes)
            }
            Some(scalar @ Scalar::Int { .. }) => self.intern_attr(AttrKind::Integer { ty, value: scalar.wrap(value) }),
            // The verifier must get to see it.
            None if ty.kind(self) == TypeKind::Foreign => self.intern_attr(AttrKind::Integer { ty, value }),
            _ => self.i64_attr(value),
        }
    }

    /// `value : ty`, or an error if `ty` is no integer or index type, or cannot hold `value`.
    /// A signless type holds both its signed and its unsigned values.
    pub fn int(&self, ty: Type, value: impl Into<BigInt>) -> Result<Attr> {
        let value = value.into();
        let scalar = Scalar::require(self, ty)?;
        let mut bytes = Vec::new();
        if !scalar.write_exact(&value, &mut bytes) {
            return Err(error!("{value} is not a value of {}", ty.brief(self)));
        }
        Ok(self.scalar_attr(ty, scalar, &bytes))
    }

    /// The integer or float of type `ty` with these little-endian bits. Missing bits are zero; excess ones are ignored.
    pub fn number_from_bytes(&self, ty: Type, bytes: &[u8]) -> Result<Attr> {
        Ok(self.scalar_attr(ty, Scalar::require(self, ty)?, bytes))
    }

    pub(crate) fn scalar_attr(&self, ty: Type, scalar: Scalar, bytes: &[u8]) -> Attr {
        let width = match scalar {
            Scalar::Float(_) => return self.intern_attr(AttrKind::Float { ty, bits: scalar.read_bits(bytes) }),
            Scalar::Int { width: ..=64, .. } => {
                return self.intern_attr(AttrKind::Integer { ty, value: scalar.read_word(bytes) });
            }
            Scalar::Int { width, .. } => width as usize,
        };
        let mut words: SmallVec<[u64; 4]> =
            bytes.chunks(8).take(width.div_ceil(64)).map(|word| read_bits(word) as u64).collect();
        if let Some(partial) = words.get_mut(width / 64) {
            *partial &= (1 << (width % 64)) - 1;
        }
        let used = words.iter().rposition(|&word| word != 0).map_or(0, |top| top + 1);
        self.intern_attr(AttrKind::WideInteger { ty, words: &words[..used] })
    }
}

impl Scalar {
    /// Whether this is an integer type with a value of that sign whose two's complement, sign bit aside, takes `bits`.
    pub(crate) fn holds(self, is_negative: bool, bits: u64) -> bool {
        let Self::Int { width, signedness } = self else { return false };
        let needs_sign_bit = is_negative || signedness == Signedness::Signed && bits > 0;
        bits + u64::from(needs_sign_bit) <= width.into() && !(is_negative && signedness == Signedness::Unsigned)
    }

    /// Appends `value` if this type holds it, and tells whether it does.
    pub(crate) fn write_exact(self, value: &BigInt, out: &mut Vec<u8>) -> bool {
        let is_negative = value.sign() == Sign::Minus;
        let fits = self.holds(is_negative, if is_negative { (!value).bits() } else { value.bits() });
        if fits {
            self.write(&value.to_signed_bytes_le(), is_negative, out);
        }
        fits
    }
}

impl Attr {
    /// The value of an integer of any width.
    pub fn as_big_int(self, cx: &Context) -> Option<BigInt> {
        let scalar = Scalar::of(cx, self.ty(cx)?).filter(|scalar| matches!(scalar, Scalar::Int { .. }))?;
        Some(scalar.read_big(&self.number_bytes(cx)?))
    }

    /// The little-endian bits of an integer or a float, in as many whole bytes as its type needs.
    pub fn number_bytes(self, cx: &Context) -> Option<Vec<u8>> {
        let (ty, bits): (_, SmallVec<[u8; 16]>) = match self.kind(cx) {
            AttrKind::Integer { ty, value } => (ty, value.to_le_bytes()[..].into()),
            AttrKind::Float { ty, bits } => (ty, bits.to_le_bytes().into()),
            AttrKind::WideInteger { ty, words } => (ty, words.iter().flat_map(|word| word.to_le_bytes()).collect()),
            _ => return None,
        };
        let mut bytes = Vec::new();
        Scalar::of(cx, ty)?.write(&bits, false, &mut bytes);
        Some(bytes)
    }
}

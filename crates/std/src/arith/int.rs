//! Numbers of any width, as the folders compute with them.

use num_bigint::{BigInt, Sign};
use num_traits::{One, Zero};
use smallvec::SmallVec;
use smalti_ir::{Attr, Context, Dense, Ir, Scalar, Type, Value};
use smalti_passes::rewrite::constant_value;

use crate::ub;

/// The bits of a number of some width, which may be read as signed, as unsigned or as a float.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Int {
    /// The unsigned reading.
    bits: BigInt,
    width: u32,
}

impl Int {
    /// The low `width` bits of `value`.
    pub fn wrapping(value: impl Into<BigInt>, width: u32) -> Self {
        let value: BigInt = value.into();
        let fits = value.sign() != Sign::Minus && value.bits() <= width.into();
        Self { bits: if fits { value } else { value & ((BigInt::one() << width) - 1) }, width }
    }

    fn from_bytes(bytes: &[u8], width: u32) -> Self {
        Self::wrapping(BigInt::from_bytes_le(Sign::Plus, bytes), width)
    }

    /// The number that `attr` is, or that all its elements are.
    pub fn of_splat(cx: &Context, attr: Attr) -> Option<Self> {
        match Elements::of(cx, attr)? {
            Elements::Same(number) => Some(number),
            Elements::Each(_) => None,
        }
    }

    /// The same, for the constant that `value` is.
    pub fn of_value(ir: &Ir, value: Value) -> Option<Self> {
        Self::of_splat(ir, constant_value(ir, value)?)
    }

    /// The least or the greatest number of this width.
    pub fn extreme(width: u32, is_signed: bool, is_greatest: bool) -> Self {
        let least = if is_signed { BigInt::one() << width.saturating_sub(1) } else { BigInt::ZERO };
        Self::wrapping(least - u8::from(is_greatest), width)
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn unsigned(&self) -> &BigInt {
        &self.bits
    }

    pub fn signed(&self) -> BigInt {
        if self.bits.bits() == self.width.into() && !self.is_zero() {
            &self.bits - (BigInt::one() << self.width)
        } else {
            self.bits.clone()
        }
    }

    pub fn read(&self, is_signed: bool) -> BigInt {
        if is_signed { self.signed() } else { self.bits.clone() }
    }

    /// The bits of a float.
    pub fn float_bits(&self) -> u128 {
        u128::try_from(&self.bits).unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        self.bits.is_zero()
    }

    pub fn is_one(&self) -> bool {
        self.bits.is_one()
    }

    pub fn is_all_ones(&self) -> bool {
        self.bits.magnitude().count_ones() == u64::from(self.width)
    }

    fn append_to(&self, bytes: &mut Vec<u8>) {
        let end = bytes.len() + self.width.div_ceil(8) as usize;
        bytes.extend(self.bits.magnitude().iter_u64_digits().flat_map(u64::to_le_bytes));
        bytes.resize(end, 0);
    }
}

/// The numbers in a constant.
enum Elements<'a> {
    Same(Int),
    Each(Dense<'a>),
}

impl<'a> Elements<'a> {
    fn of(cx: &'a Context, attr: Attr) -> Option<Self> {
        Some(match attr.as_dense(cx) {
            Some(dense) if dense.is_complex() => return None,
            Some(dense) if dense.is_splat() => Self::Same(Int::from_bytes(dense.bytes(), dense.scalar().width())),
            Some(dense) => Self::Each(dense),
            None => Self::Same(Int::from_bytes(&attr.number_bytes(cx)?, Scalar::of(cx, attr.ty(cx)?)?.width())),
        })
    }

    fn get(&self, index: u64) -> Option<Int> {
        match self {
            Self::Same(number) => Some(number.clone()),
            Self::Each(dense) => Some(Int::from_bytes(dense.element_bytes(index)?, dense.scalar().width())),
        }
    }
}

fn constant_from_bytes(cx: &Context, ty: Type, bytes: &[u8]) -> Option<Attr> {
    if ty.is_shaped(cx) { cx.dense_from_bytes(ty, bytes).ok() } else { cx.number_from_bytes(ty, bytes).ok() }
}

/// The number of bits in an element of `ty`.
pub(crate) fn element_width(cx: &Context, ty: Type) -> u32 {
    ty.element(cx).bit_width(cx).unwrap_or(0)
}

/// The constant of type `ty` whose elements all have the low bits of `bits`. It needs a static shape.
pub(crate) fn splat(cx: &Context, ty: Type, bits: impl Into<BigInt>) -> Option<Attr> {
    let mut bytes = Vec::new();
    Int::wrapping(bits, element_width(cx, ty)).append_to(&mut bytes);
    constant_from_bytes(cx, ty, &bytes)
}

/// The constant of type `ty` whose elements are the low bits of what `compute` makes of the operands' elements.
/// There is none unless all operands are numbers and `compute` always has an answer.
pub(crate) fn map_numbers(
    cx: &Context,
    ty: Type,
    operands: &[Option<Attr>],
    compute: &dyn Fn(&[Int]) -> Option<BigInt>,
) -> Option<Attr> {
    if operands.contains(&None) {
        return None;
    }
    let sources: SmallVec<[_; 3]> = operands.iter().map(|&attr| Elements::of(cx, attr?)).collect::<Option<_>>()?;
    let is_splat = sources.iter().all(|source| matches!(source, Elements::Same(_)));
    let count = if is_splat { 1 } else { ty.element_count(cx)? as u64 };
    let width = element_width(cx, ty);
    let mut bytes = Vec::new();
    for index in 0..count {
        let numbers: SmallVec<[Int; 3]> = sources.iter().map(|source| source.get(index)).collect::<Option<_>>()?;
        Int::wrapping(compute(&numbers)?, width).append_to(&mut bytes);
    }
    constant_from_bytes(cx, ty, &bytes)
}

/// Like [`map_numbers`], and poison if any operand is.
pub(crate) fn map_constants(
    cx: &Context,
    ty: Type,
    operands: &[Option<Attr>],
    compute: &dyn Fn(&[Int]) -> Option<BigInt>,
) -> Option<Attr> {
    let poison = operands.iter().flatten().copied().find(|&operand| ub::is_poison(cx, operand));
    poison.or_else(|| map_numbers(cx, ty, operands, compute))
}

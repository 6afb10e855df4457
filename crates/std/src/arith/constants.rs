//! `arith.constant`: its rules, its names, and making one from a Rust number.

use num_bigint::BigInt;
use smalti_ir::text::Namer;
use smalti_ir::{
    Attr, AttrKind, Builder, Context, FloatFormat, Ir, Result, Scalar, Signedness, Type, TypeKind, Value, bail, ensure,
};
use smalti_passes::rewrite::Materialize;

use super::ConstantOp;
use crate::ub;

/// A Rust value that [`constant_of`] takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    /// `true` or `false`.
    Bool(bool),
    /// An integer that fits 64 signed bits.
    Int(i64),
    /// Any integer.
    BigInt(BigInt),
    /// A float.
    Float(f64),
}

macro_rules! numbers {
    ($($($source:ty),* => $make:expr;)*) => {$($(
        impl From<$source> for Number {
            #[inline]
            fn from(value: $source) -> Self {
                $make(value.into())
            }
        }
    )*)*};
}

numbers! {
    bool => Number::Bool;
    i8, i16, i32, i64, u8, u16, u32 => Number::Int;
    u64, usize, i128, u128, BigInt => Number::BigInt;
    f32, f64 => Number::Float;
}

impl Number {
    /// This number as an attribute of `ty`, or as every element of `ty` if that is a vector or tensor type.
    ///
    /// An integer must fit the type, where signless types and `index` hold both their signed and unsigned values.
    /// For a float type any number is rounded to the nearest.
    pub fn to_attr(&self, cx: &Context, ty: Type) -> Result<Attr> {
        let element = ty.element(cx);
        let number = match Scalar::of(cx, element) {
            Some(Scalar::Float(format)) => self.to_float(cx, element, format)?,
            Some(scalar) => self.to_int(cx, element, scalar.width())?,
            None => bail!("a number cannot have the type {}", ty.display(cx)),
        };
        if element == ty { Ok(number) } else { cx.dense_from_attrs(ty, &[number]) }
    }

    fn to_int(&self, cx: &Context, ty: Type, width: u32) -> Result<Attr> {
        match *self {
            Self::Bool(value) => Self::Int(value.into()).to_int(cx, ty, width),
            // It fits whatever the signedness.
            Self::Int(value) if value >= 0 && i64::BITS - value.leading_zeros() < width => {
                Ok(cx.wrapping_int(ty, value))
            }
            Self::Int(value) => cx.int(ty, value),
            Self::BigInt(ref value) => match u64::try_from(value) {
                Ok(bits) if ty == Type::INDEX => Ok(cx.wrapping_int(ty, bits as i64)),
                _ => cx.int(ty, value.clone()),
            },
            Self::Float(value) => bail!("the float {value:?} is not a value of {}", ty.display(cx)),
        }
    }

    fn to_float(&self, cx: &Context, ty: Type, format: FloatFormat) -> Result<Attr> {
        let bits = match *self {
            Self::Bool(value) => format.from_integer(false, value.into()),
            Self::Int(value) => format.from_integer(value < 0, value.unsigned_abs().into()),
            Self::BigInt(ref value) => match u128::try_from(value.magnitude()) {
                Ok(magnitude) => format.from_integer(*value < BigInt::ZERO, magnitude),
                Err(_) => bail!("{value} has too many bits to convert to {}", ty.display(cx)),
            },
            Self::Float(value) => format.from_f64(value),
        };
        Ok(cx.intern_attr(AttrKind::Float { ty, bits }))
    }
}

/// Builds the constant `value` of type `ty`, by the rules of [`Number::to_attr`].
#[track_caller]
pub fn constant_of(b: &mut Builder<'_>, value: impl Into<Number>, ty: Type) -> Result<Value> {
    let value = value.into().to_attr(b, ty)?;
    super::constant(b, value)
}

/// Builds a constant of type `index`.
#[track_caller]
pub fn constant_index(b: &mut Builder<'_>, value: i64) -> Result<Value> {
    let value = b.wrapping_int(Type::INDEX, value);
    super::constant(b, value)
}

fn check_value(cx: &Context, value: Attr, ty: Type) -> Result<()> {
    let is_signless = ty.element(cx).as_integer(cx).is_none_or(|(_, signedness)| signedness == Signedness::Signless);
    ensure!(is_signless, "the integers of a constant must be signless, but its type is {}", ty.display(cx));
    let is_number =
        matches!(value.kind(cx), AttrKind::Integer { .. } | AttrKind::WideInteger { .. } | AttrKind::Float { .. });
    ensure!(is_number || value.is_elements(cx), "the value must be an integer, a float or elements");
    let is_scalable = matches!(ty.kind(cx), TypeKind::Vector { scalable: [_, ..], .. });
    ensure!(
        !is_scalable || value.as_dense(cx).is_some_and(|dense| dense.is_splat()),
        "all elements of a scalable vector must be equal"
    );
    Ok(())
}

pub(super) fn verify_constant(ir: &Ir, op: ConstantOp) -> Result<()> {
    check_value(ir, op.value(ir), op.result(ir).ty(ir))
}

/// Builds `arith.constant`, or `ub.poison` for poison. Dialects that fold to such constants implement it.
#[doc(hidden)]
pub static CONSTANTS: Materialize = Materialize(|b, value, ty| match ub::is_poison(b, value) {
    true => ub::poison(b, ty).ok(),
    false if value.ty(b) == Some(ty) && check_value(b, value, ty).is_ok() => super::constant(b, value).ok(),
    false => None,
});

pub(super) fn name_constant(ir: &Ir, op: ConstantOp, namer: &mut Namer) {
    let (Some(value), &[result]) = (op.get(ir, ConstantOp::VALUE), op.results(ir)) else { return };
    match (value.as_bool(), value.kind(ir)) {
        (Some(truth), _) => namer.name(result, if truth { "true" } else { "false" }),
        (_, AttrKind::Integer { ty, value }) => namer.name(result, &integer_name(ir, value, ty)),
        (_, AttrKind::WideInteger { ty, .. }) => {
            namer.name(result, &integer_name(ir, value.as_big_int(ir).unwrap_or_default(), ty));
        }
        _ => namer.name(result, "cst"),
    }
}

fn integer_name(cx: &Context, value: impl std::fmt::Display, ty: Type) -> String {
    match ty.as_integer(cx) {
        Some((width, _)) => format!("c{value}_i{width}"),
        None => format!("c{value}"),
    }
}

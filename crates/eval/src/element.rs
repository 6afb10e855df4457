//! Element types, and the way between an element's bits and the number that they stand for.

use std::fmt;

use num_complex::Complex64;
use smalti_ir::{Context, FloatFormat, Result, Signedness, Type, TypeKind, bail};
use smalti_stablehlo::quant::UniformType;

/// One element, in the low bits. A complex number has its real part below its imaginary part.
pub(crate) type Bits = u128;

/// The type of a tensor's elements. A quantized tensor has the type in which it is stored.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Element {
    /// `i1`
    Bool,
    /// An integer of up to 64 bits. StableHLO reads `i32` and its like as signed.
    Int { width: u32, signed: bool },
    /// A float of up to 64 bits.
    Float(FloatFormat),
    /// A pair of floats.
    Complex(FloatFormat),
}

/// The value of an element of any type.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    /// An integer, or a boolean as 0 or 1.
    Int(i128),
    /// A float, which `f64` holds exactly.
    Float(f64),
    /// A complex number.
    Complex(Complex64),
}

impl Number {
    /// The nearest `f64`; of a complex number, the real part.
    pub fn to_f64(self) -> f64 {
        self.to_complex().re
    }

    /// The nearest complex number.
    pub fn to_complex(self) -> Complex64 {
        match self {
            Self::Int(value) => (value as f64).into(),
            Self::Float(value) => value.into(),
            Self::Complex(value) => value,
        }
    }
}

impl Element {
    /// `i32`
    pub const I32: Self = Self::Int { width: 32, signed: true };
    /// `f32`
    pub const F32: Self = Self::Float(FloatFormat::F32);

    /// The elements of the tensor type `ty`, or `ty` itself if it is no tensor.
    pub fn of(cx: &Context, ty: Type) -> Result<Self> {
        let ty = ty.element(cx);
        if let Some(quantized) = UniformType::cast(cx, ty) {
            return Ok(match Self::of(cx, quantized.storage(cx))? {
                Self::Int { width, .. } => Self::Int { width, signed: quantized.signed(cx) },
                other => other,
            });
        }
        Ok(match ty.kind(cx) {
            TypeKind::Integer { width: 1, .. } => Self::Bool,
            TypeKind::Integer { width: width @ 2..=64, signedness } => {
                Self::Int { width, signed: signedness != Signedness::Unsigned }
            }
            TypeKind::Index => Self::Int { width: 64, signed: true },
            TypeKind::Float(format) if format.width() <= 64 => Self::Float(format),
            TypeKind::Complex(part @ (Type::F32 | Type::F64)) => {
                Self::Complex(if part == Type::F32 { FloatFormat::F32 } else { FloatFormat::F64 })
            }
            _ => bail!("elements of type {} cannot be evaluated", ty.display(cx)),
        })
    }

    /// This type in the IR.
    pub fn to_type(self, cx: &Context) -> Type {
        match self {
            Self::Bool => Type::I1,
            Self::Int { width, signed: true } => cx.int_type(width),
            Self::Int { width, signed: false } => cx.integer_type(width, Signedness::Unsigned),
            Self::Float(format) => cx.float_type(format),
            Self::Complex(format) => cx.complex(cx.float_type(format)),
        }
    }

    /// The number of bits in an element.
    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int { width, .. } => width,
            Self::Float(format) => format.width(),
            Self::Complex(format) => 2 * format.width(),
        }
    }

    /// The number of bytes in which an element is stored.
    pub fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// The bits that an element has.
    pub(crate) fn mask(self) -> Bits {
        Bits::MAX >> (Bits::BITS - self.width())
    }

    #[inline]
    pub(crate) fn decode(self, bits: Bits) -> Number {
        match self {
            Self::Bool | Self::Int { .. } => Number::Int(self.decode_int(bits)),
            Self::Float(format) => Number::Float(decode_float(format, bits)),
            Self::Complex(format) => Number::Complex(decode_complex(format, bits)),
        }
    }

    /// `bits` as an integer of this type's width and signedness.
    #[inline]
    pub(crate) fn decode_int(self, bits: Bits) -> i128 {
        match self {
            Self::Int { width, signed: true } => sign_extend(bits, width),
            _ => bits as i128,
        }
    }

    /// The bits of `number`, converted as XLA does: an integer wraps, and a float saturates in an integer type.
    #[inline]
    pub(crate) fn encode(self, number: Number) -> Bits {
        match (self, number) {
            (Self::Bool, _) => (number.to_f64() != 0.0).into(),
            (Self::Int { .. }, Number::Int(value)) => value as Bits & self.mask(),
            (Self::Int { width, signed }, _) => {
                let least = if signed { -1 << (width - 1) } else { 0 };
                let greatest = least + self.mask() as i128;
                (number.to_f64() as i128).clamp(least, greatest) as Bits & self.mask()
            }
            // By way of `f64`, a large integer would be rounded twice.
            (Self::Float(format) | Self::Complex(format), Number::Int(value)) => {
                format.from_integer(value < 0, value.unsigned_abs())
            }
            (Self::Float(format), _) => encode_float(format, number.to_f64()),
            (Self::Complex(format), _) => encode_complex(format, number.to_complex()),
        }
    }

    /// The element that stands for zero. It has no bit set, which `f8E8M0FNU` alone reads as its least value.
    pub(crate) const ZERO: Bits = 0;
}

#[inline]
pub(crate) fn sign_extend(bits: Bits, width: u32) -> i128 {
    let unused = Bits::BITS - width;
    (bits << unused) as i128 >> unused
}

#[inline]
pub(crate) fn decode_float(format: FloatFormat, bits: Bits) -> f64 {
    match format {
        FloatFormat::F64 => f64::from_bits(bits as u64),
        FloatFormat::F32 => f32::from_bits(bits as u32).into(),
        _ => format.to_f64(bits),
    }
}

#[inline]
pub(crate) fn encode_float(format: FloatFormat, value: f64) -> Bits {
    match format {
        FloatFormat::F64 => value.to_bits().into(),
        FloatFormat::F32 => (value as f32).to_bits().into(),
        // This format has neither a sign nor a zero.
        FloatFormat::F8E8M0FNU if value <= 0.0 => format.from_f64(f64::NAN),
        _ => format.from_f64(value),
    }
}

pub(crate) fn decode_complex(format: FloatFormat, bits: Bits) -> Complex64 {
    let real = bits & Element::Float(format).mask();
    Complex64::new(decode_float(format, real), decode_float(format, bits >> format.width()))
}

pub(crate) fn encode_complex(format: FloatFormat, value: Complex64) -> Bits {
    encode_float(format, value.re) | encode_float(format, value.im) << format.width()
}

/// `value`, rounded to the nearest number of `format`.
pub(crate) fn round_to(format: FloatFormat, value: f64) -> f64 {
    decode_float(format, encode_float(format, value))
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "i1"),
            Self::Int { width, signed: true } => write!(f, "i{width}"),
            Self::Int { width, signed: false } => write!(f, "ui{width}"),
            Self::Float(format) => write!(f, "{format}"),
            Self::Complex(format) => write!(f, "complex<{format}>"),
        }
    }
}

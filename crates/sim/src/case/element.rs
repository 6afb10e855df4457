//! The type of a buffer's elements, and whether a kernel can take it.

use std::fmt;

use smalti_ir::{Result, bail, ensure, error};
use smalti_npy::{DType, Kind};

use crate::bits::read_le;
use crate::bits::sign_extend;
use crate::float::Format;

const FORMATS: [(&str, Format); 8] = [
    ("f64", Format::F64),
    ("f32", Format::F32),
    ("f16", Format::F16),
    ("bf16", Format::BF16),
    ("f8E4M3FN", Format::E4M3),
    ("f8E5M2", Format::E5M2),
    ("f8E4M3FNUZ", Format::E4M3_FNUZ),
    ("f8E5M2FNUZ", Format::E5M2_FNUZ),
];

fn format_named(name: &str) -> Result<Format> {
    let known = FORMATS.iter().find(|known| known.0 == name).map(|known| known.1);
    known.ok_or_else(|| error!("'{name}' is no dtype: there are {}", FORMATS.map(|known| known.0).join(", ")))
}

/// An integer holds its width in bits.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Element {
    Float(Format),
    Signed(u32),
    Unsigned(u32),
    /// Of a type that the file does not record. They compare as unsigned integers.
    Bits(u32),
}

impl Element {
    /// The type that NumPy's `stored` stands for. With a `dtype` such as `bf16`, it holds the bits of those floats.
    pub fn new(stored: DType, dtype: Option<&str>) -> Result<Self> {
        let bits = stored.size as u32 * 8;
        if let Some(name) = dtype {
            let format = format_named(name)?;
            ensure!(format.bits() == bits, "its elements, {stored}, do not have the size of {name}");
            return Ok(Self::Float(format));
        }
        Ok(match (stored.kind, bits) {
            (Kind::Float, 8) => Self::Float(Format::E5M2),
            (Kind::Float, 16) => Self::Float(Format::F16),
            (Kind::Float, 32) => Self::Float(Format::F32),
            (Kind::Float, _) => Self::Float(Format::F64),
            (Kind::Int, _) => Self::Signed(bits),
            (Kind::Uint | Kind::Bool, _) => Self::Unsigned(bits),
            (Kind::Void, _) => Self::Bits(bits),
            (Kind::Complex, _) => bail!("its elements are {stored}, which no kernel takes: view them as floats"),
        })
    }

    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize / 8,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Bits(bits) => bits as usize / 8,
        }
    }

    /// This type, or `other` if this one is only bits of the same size.
    pub fn or(self, other: Self) -> Self {
        if matches!(self, Self::Bits(_)) && self.size() == other.size() { other } else { self }
    }

    /// Checks that a kernel can take the elements as its type `pointee`, such as `f16`.
    pub fn check_pointee(self, pointee: &str) -> Result<()> {
        let fits = match (self, format_named(pointee)) {
            (Self::Float(own), wanted) => wanted == Ok(own),
            (_, Ok(Format::F16 | Format::F32 | Format::F64)) => false,
            // What NumPy has no type for may be given as its bits.
            (_, Ok(wanted)) => self.size() * 8 == wanted.bits() as usize,
            (_, Err(_)) => {
                let width = pointee.strip_prefix('i').and_then(|digits| digits.parse::<usize>().ok());
                width.is_none_or(|width| width.div_ceil(8) == self.size())
            }
        };
        ensure!(fits, "holds {self}, but the kernel takes a pointer to {pointee}");
        Ok(())
    }

    /// The element in `bytes`. An integer of more than 53 bits is rounded.
    pub fn value(self, bytes: &[u8]) -> f64 {
        match self {
            Self::Float(format) => format.decode(read_le(bytes)),
            Self::Signed(width) => sign_extend(read_le(bytes), width) as f64,
            Self::Unsigned(_) | Self::Bits(_) => read_le(bytes) as f64,
        }
    }

    /// The element in `bytes` exactly, if it is an integer.
    pub fn integer(self, bytes: &[u8]) -> Option<i128> {
        match self {
            Self::Float(_) => None,
            Self::Signed(width) => Some(sign_extend(read_le(bytes), width).into()),
            Self::Unsigned(_) | Self::Bits(_) => Some(read_le(bytes).into()),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Float(format) => f.write_str(FORMATS.iter().find(|known| known.1 == format).map_or("", |it| it.0)),
            Self::Signed(bits) => write!(f, "i{bits}"),
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Bits(bits) => write!(f, "{bits} bits of an unknown type"),
        }
    }
}

/// Checks that a kernel whose parameter points to `pointee`, such as `f16`, can take an array of `stored`.
///
/// With a `dtype` such as `bf16`, the array holds the bits of those floats.
pub fn check_elements(stored: DType, dtype: Option<&str>, pointee: &str) -> Result<()> {
    Element::new(stored, dtype)?.check_pointee(pointee)
}

/// Checks that the argument `index` is a multiple of `divisor`, as the kernel assumes.
pub fn check_multiple(index: usize, value: i64, divisor: i64) -> Result<()> {
    ensure!(
        divisor < 1 || value % divisor == 0,
        "argument {index} is {value}, but the kernel was specialised for a multiple of {divisor}"
    );
    Ok(())
}

/// Checks that the argument `index`, which points `offset` bytes into its memory, has the `alignment` that the kernel
/// assumes.
pub fn check_alignment(index: usize, offset: usize, alignment: i64) -> Result<()> {
    ensure!(
        alignment < 1 || offset.is_multiple_of(alignment as usize),
        "argument {index} starts {offset} bytes into its buffer, but the kernel was specialised for a multiple of {alignment}"
    );
    Ok(())
}

//! The arguments of a kernel, and the bits that its parameters get for them.

use smalti_ir::{Result, bail, error};

use crate::bits::mask;
use crate::float::Format;

/// An argument of a kernel.
///
/// A number is converted to the type of its parameter. A code object records only the size of that, so there an integer
/// stays an integer and a float a float, unless the type [is declared](crate::Kernel::declare).
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// Global memory, for a pointer to its start.
    Buffer(&'a mut [u8]),
    /// The same pointer as the earlier argument of this index, which is a [`Buffer`](Self::Buffer).
    SameBuffer(usize),
    /// A pointer into one of the memories that [`Kernel::run_in`](crate::Kernel::run_in) is given.
    View {
        /// The index of the memory.
        memory: usize,
        /// In bytes.
        offset: usize,
    },
    /// An integer. For a pointer, 0 is null.
    Int(i64),
    /// A float.
    Float(f64),
    /// A float that is a bf16, and no f16, if its parameter has two bytes and no known type.
    Bf16(f64),
}

/// Global memory to which any number of arguments point.
#[derive(Debug)]
#[non_exhaustive]
pub struct Memory<'a> {
    /// What a fault calls it.
    pub name: String,
    /// Its contents.
    pub bytes: &'a mut [u8],
    /// Where it must lie, for a kernel that finds its address in memory or among its integers.
    /// It is below 2^38, or from 2^46 to 2^48.
    pub address: Option<u64>,
}

impl<'a> Memory<'a> {
    /// One that lies far from all others, so that no access can miss it and hit another.
    pub fn new(name: impl Into<String>, bytes: &'a mut [u8]) -> Self {
        Self { name: name.into(), bytes, address: None }
    }
}

/// What a kernel takes. Numbers have their width in bits.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Pointer,
    Int(u32),
    Float(Format),
    /// An integer or a float.
    Number(u32),
    /// A vector, a structure, or a pointer to LDS. It can only be left null.
    Other {
        is_pointer: bool,
    },
}

fn float_of(bits: u32) -> Option<Format> {
    [Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.bits() == bits)
}

impl Parameter {
    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer | Self::Other { is_pointer: true })
    }

    /// A number of the type that MLIR calls `name`, if this is a number of that size.
    pub fn declared(self, name: &str) -> Option<Self> {
        let Self::Number(bits) = self else { return None };
        let format = match name.split_at_checked(1)? {
            ("i", digits) => {
                // An `i1` is passed as a byte.
                let width: u32 = digits.parse().ok()?;
                return (width.checked_next_multiple_of(8) == Some(bits)).then_some(Self::Int(width));
            }
            ("f", digits) => float_of(digits.parse().ok()?)?,
            _ if name == "bf16" => Format::BF16,
            _ => return None,
        };
        (format.bits() == bits).then_some(Self::Float(format))
    }

    /// The bits for the argument numbered `index`, which is a number.
    pub fn encode(self, argument: &Argument<'_>, index: usize) -> Result<u64> {
        // An integer may be given as signed or as unsigned.
        let fits = |value: i64, bits: u32| bits >= 64 || (-(1 << (bits - 1))..=mask(bits) as i64).contains(&value);
        Ok(match (argument, self) {
            (Argument::Int(0), _) if self.is_pointer() => 0,
            (&Argument::Int(value), Self::Int(bits) | Self::Number(bits)) if fits(value, bits) => {
                value as u64 & mask(bits)
            }
            (&Argument::Int(value), Self::Float(format)) => format.encode_integer(value.into()),
            (&(Argument::Float(value) | Argument::Bf16(value)), Self::Float(format)) => format.encode(value),
            (&Argument::Bf16(value), Self::Number(16)) => Format::BF16.encode(value),
            (&(Argument::Float(value) | Argument::Bf16(value)), Self::Number(bits)) => float_of(bits)
                .ok_or_else(|| error!("argument {index} must be an integer of {bits} bits"))?
                .encode(value),
            (_, Self::Pointer) => bail!("argument {index} must be a buffer"),
            (_, Self::Int(bits)) => bail!("argument {index} must be an integer of {bits} bits"),
            (_, Self::Float(_)) => bail!("argument {index} must be a float"),
            (_, Self::Number(bits)) => bail!("argument {index} must be a number of {bits} bits"),
            (_, Self::Other { .. }) => bail!("argument {index} has a type that the simulator cannot pass"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_integer_must_have_the_width_of_its_parameter() {
        assert!(Parameter::Number(8).declared("i1") == Some(Parameter::Int(1)));
        assert!(Parameter::Number(32).declared("i64").is_none());
        assert!(Parameter::Number(32).declared("i4294967295").is_none());
    }
}

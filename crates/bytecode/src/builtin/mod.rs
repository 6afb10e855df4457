//! The binary forms of the builtin attributes, locations and types.
//!
//! Version 1 of the dialect gave codes to affine maps, layouts and the small floats, which were text before.

mod affine;
mod attrs;
mod types;

pub(crate) use attrs::{read_attr, write_attr};
pub(crate) use types::{read_type, write_type};

pub(crate) const NAME: &str = "builtin";

/// Declares an enum of codes that can be read from and written to a file.
macro_rules! codes {
    ($name:ident $noun:literal { $($variant:ident = $code:literal,)* }) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        enum $name {
            $($variant = $code,)*
        }

        impl $name {
            fn of(code: u64) -> smalti_ir::Result<Self> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err(smalti_ir::error!("{code} is not the code of {}", $noun)),
                }
            }

            fn write<'e, 'c>(self, encoder: &'e mut crate::Encoder<'c>) -> &'e mut crate::Encoder<'c> {
                encoder.varint(self as u64);
                encoder
            }
        }
    };
}
use codes;

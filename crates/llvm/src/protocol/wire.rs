//! How values travel between the host and the worker.
//!
//! A number is little-endian. Text and lists start with their length, a struct is its fields in order, and an enum is
//! the name of its variant and then its fields. A message is the length of one such value, and the value.
//!
//! Both ends are compiled from this file in one build, so there are no versions. It stands in for serde, which the
//! worker cannot use.

use std::io::{self, Read, Write};

/// A value that can be sent.
pub trait Wire: Sized {
    fn put(&self, output: &mut Vec<u8>);

    /// Takes a value from the front of `input`.
    fn take(input: &mut &[u8]) -> Option<Self>;
}

pub fn send(channel: &mut impl Write, value: &impl Wire) -> io::Result<()> {
    const HEADER: usize = size_of::<u64>();
    let mut message = vec![0; HEADER];
    value.put(&mut message);
    let length = (message.len() - HEADER) as u64;
    message[..HEADER].copy_from_slice(&length.to_le_bytes());
    channel.write_all(&message)
}

pub fn receive<T: Wire>(channel: &mut impl Read) -> io::Result<T> {
    let mut header = [0; size_of::<u64>()];
    channel.read_exact(&mut header)?;
    let length = u64::from_le_bytes(header);

    let mut message = Vec::new();
    message.try_reserve_exact(length as usize)?;
    if channel.take(length).read_to_end(&mut message)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut rest = message.as_slice();
    match T::take(&mut rest) {
        Some(value) if rest.is_empty() => Ok(value),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "a message is garbled")),
    }
}

/// Defines a struct or an enum that can be sent.
macro_rules! wire {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $ty:ty,)* }) => {
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $ty,)* }

        impl Wire for $name {
            fn put(&self, output: &mut Vec<u8>) {
                $(self.$field.put(output);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(input)?,)* })
            }
        }
    };
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident $({ $($field:ident: $ty:ty),* })?,)*
    }) => {
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* $variant $({ $($field: $ty),* })?,)* }

        impl Wire for $name {
            fn put(&self, output: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        stringify!($variant).to_owned().put(output);
                        $($($field.put(output);)*)?
                    })*
                }
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                match String::take(input)?.as_str() {
                    $(stringify!($variant) => Some(Self::$variant $({ $($field: Wire::take(input)?),* })?),)*
                    _ => None,
                }
            }
        }
    };
}
pub(super) use wire;

impl Wire for () {
    fn put(&self, _: &mut Vec<u8>) {}

    fn take(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

impl Wire for u64 {
    fn put(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(&self.to_le_bytes());
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let (bytes, rest) = input.split_first_chunk()?;
        *input = rest;
        Some(Self::from_le_bytes(*bytes))
    }
}

impl Wire for u32 {
    fn put(&self, output: &mut Vec<u8>) {
        u64::from(*self).put(output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u64::take(input)?.try_into().ok()
    }
}

impl Wire for bool {
    fn put(&self, output: &mut Vec<u8>) {
        u64::from(*self).put(output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(u64::take(input)? != 0)
    }
}

fn put_bytes(bytes: &[u8], output: &mut Vec<u8>) {
    (bytes.len() as u64).put(output);
    output.extend_from_slice(bytes);
}

impl Wire for Vec<u8> {
    fn put(&self, output: &mut Vec<u8>) {
        put_bytes(self, output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let length = u64::take(input)?.try_into().ok()?;
        Some(input.split_off(..length)?.to_vec())
    }
}

impl Wire for String {
    fn put(&self, output: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Wire::take(input)?).ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, output: &mut Vec<u8>) {
        (self.len() as u64).put(output);
        for item in self {
            item.put(output);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..u64::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, output: &mut Vec<u8>) {
        self.0.put(output);
        self.1.put(output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some((A::take(input)?, B::take(input)?))
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn put(&self, output: &mut Vec<u8>) {
        self.is_ok().put(output);
        match self {
            Ok(value) => value.put(output),
            Err(failure) => failure.put(output),
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let is_ok = bool::take(input)?;
        if is_ok { T::take(input).map(Ok) } else { E::take(input).map(Err) }
    }
}

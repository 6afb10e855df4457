//! MLIR bytecode, versions 0 to 6, in both directions.
//!
//! [`read`] and [`write()`] handle any dialect. One whose attributes and types have a binary form describes it with a
//! [`Codec`]; the others travel as text. `docs/bytecode.md` is the manual.

#![warn(missing_docs)]

mod builtin;
mod codec;
mod format;
mod properties;
mod read;
mod write;

pub use codec::{Codec, Encoding, Params, Wire};
pub use format::NEWEST_VERSION;
pub use read::{Cursor, Decoder, Header, is_bytecode, read, read_unverified};
pub use write::{Encoded, Encoder, WriteOptions, encode, write};

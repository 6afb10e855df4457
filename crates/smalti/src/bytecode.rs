//! MLIR's bytecode, versions 0 to 6, in both directions.
//!
//! [`read()`] and [`write()`] handle any dialect. One whose attributes and types have a binary form describes it with a
//! [`Codec`], and the others travel as text.
//!
//! ```
//! use smalti::bytecode::{self, WriteOptions};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! let bytes = bytecode::write(&ir, module, &WriteOptions::default())?;
//! let copy = bytecode::read(&mut ir, &bytes)?;
//! assert_eq!(ir.display(copy).to_string(), ir.display(module).to_string());
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_bytecode::{
    Encoded, Header, NEWEST_VERSION, WriteOptions, encode, is_bytecode, read, read_unverified, write,
};

// The binary forms of a dialect
pub use smalti_bytecode::{Codec, Cursor, Decoder, Encoder, Encoding, Params, Wire};

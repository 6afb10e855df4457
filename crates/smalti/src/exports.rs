//! Makes a program of `jax.export` an ordinary one, for one platform and with static shapes.
//!
//! ```
//! use smalti::exports::{Choices, specialize};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! let mut choices = Choices::default();
//! choices.dims.push(("batch".to_owned(), 8));
//!
//! // This program has no symbolic size.
//! assert!(specialize(&mut ir, module, &choices).is_err());
//! specialize(&mut ir, module, &Choices::default())?;
//! # Ok::<(), smalti::Error>(())
//! ```

pub use smalti_exports::{Choices, Specialization, specialize};

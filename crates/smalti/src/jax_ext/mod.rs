//! What a tracing front end such as JAX needs beyond the dialects: inlined calls and locations from stack frames.
//!
//! The rest of JAX's MLIR extension is [`Registry`](crate::Registry), the checked constants of [`arith`](crate::arith)
//! and [`Context::enter_multi_threaded_execution`](crate::Context::enter_multi_threaded_execution).
//!
//! ```
//! use smalti::{Ir, Type, func, jax_ext, stablehlo};
//!
//! let mut ir = Ir::new(&smalti::context());
//! let vector = ir.tensor(&[8], Type::F32);
//! let module = ir.module(|b| {
//!     let square = func::define(b, "square", [vector], |b, [x]| Ok([stablehlo::multiply(b, x, x)?]))?;
//!     func::define(b, "main", [vector], |b, [x]| jax_ext::inlined_call(b, square, &[x]))
//! })?;
//! assert_eq!(ir.display(module).to_string().matches("stablehlo.multiply").count(), 2);
//! # Ok::<(), smalti::Error>(())
//! ```

mod inlined_call;
mod traceback;

pub use inlined_call::{Inliner, inlined_call};
pub use traceback::{Frame, StackFrame, TracebackCache};

//! What a tracing front end such as JAX needs beyond the dialects: inlined calls and locations from stack frames.
//!
//! The rest of JAX's MLIR extension is [`Registry`](crate::Registry), the checked constants of [`arith`](crate::arith)
//! and [`Context::enter_multi_threaded_execution`](crate::Context::enter_multi_threaded_execution).

mod inlined_call;
mod traceback;

pub use inlined_call::{Inliner, inlined_call};
pub use traceback::{Frame, StackFrame, TracebackCache};

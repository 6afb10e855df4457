//! The pass manager, the rewriter, and the transforms that need no particular dialect.

mod equivalence;
mod flow;
mod manager;
mod options;
mod pass;
mod pipeline;
mod repair;
pub mod rewrite;
pub mod transforms;

pub use manager::{Observer, PassManager, PrintIrAfterAll, Report, Timing, Verification};
pub use options::{Options, PassOption};
pub use pass::{PassDef, PassRun};
pub use pipeline::{PassRegistry, Pipeline};

//! The pass manager, the rewriter, and the transforms that need no particular dialect.

mod brackets;
mod calls;
mod equivalence;
pub mod flow;
mod manager;
mod options;
mod pass;
mod pipeline;
mod repair;
pub mod rewrite;
pub mod transforms;

pub use manager::{Observer, PassManager, PrintIrAfterAll, Report, Timing, Verification};
#[doc(hidden)]
pub use options::{ChoiceResult, choose};
pub use options::{OptionHelp, OptionValue, PassOption, PassOptions};
pub use pass::{NamedPipeline, Pass, PassDef, PassRun};
pub use pipeline::{PassRegistry, Pipeline};

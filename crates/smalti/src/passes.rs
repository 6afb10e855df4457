//! The pass manager, the rewriter, and the transforms that need no particular dialect.
//!
//! A [`Pipeline`] is read from MLIR's text or put together pass by pass, and a [`PassManager`] runs it. [`PassDef`] and
//! [`Pass`] define a pass of your own.
//!
//! ```
//! use smalti::passes::{PassManager, Pipeline};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @five() -> i32 {
//!        %two = arith.constant 2 : i32
//!        %three = arith.constant 3 : i32
//!        %sum = arith.addi %two, %three : i32
//!        return %sum : i32
//!      }",
//! )?;
//! let pipeline = Pipeline::parse(&smalti::pass_registry(), "canonicalize,cse")?;
//! PassManager::new(pipeline).run(&mut ir, module)?;
//! assert!(ir.display(module).to_string().contains("arith.constant 5"));
//! # Ok::<(), smalti::Error>(())
//! ```

// Running passes
pub use smalti_passes::{
    Observer, OptionHelp, PassManager, PassRegistry, Pipeline, PrintIrAfterAll, Report, Timing, Verification,
    transforms,
};

// Writing them
pub use smalti_passes::{
    NamedPipeline, OptionValue, Pass, PassDef, PassOption, PassOptions, PassRun, option_choices, pass_options, pattern,
    rewrite,
};

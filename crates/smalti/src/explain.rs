//! How a program is sharded and what that costs, and the search for a faster way.
//!
//! [`shard()`] gives the report of `smalti shard`, and [`plan()`] the answer of `smalti plan`. Neither needs a device.
//!
//! ```
//! use smalti::explain::{Chip, Hardware, PlanOptions};
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     r#"sdy.mesh @mesh = <["x"=4]>
//!        func.func @main(%a: tensor<8x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>},
//!                        %b: tensor<64x8xf32>) -> tensor<8x8xf32> {
//!          %c = stablehlo.dot %a, %b : (tensor<8x64xf32>, tensor<64x8xf32>) -> tensor<8x8xf32>
//!          return %c : tensor<8x8xf32>
//!        }"#,
//! )?;
//! let report = smalti::shard(&mut ir, module)?;
//! assert_eq!(report.collectives.len(), 1);
//! assert!(report.to_string().contains("all_reduce"));
//!
//! let options = PlanOptions::new(Hardware::new(Chip::named("v5e")?), 4);
//! let planned = smalti::plan(&mut ir, module, &options)?;
//! let annotated = planned.module(&mut ir)?;
//! assert!(smalti::shard(&mut ir, annotated)?.traffic() <= report.traffic());
//! # Ok::<(), smalti::Error>(())
//! ```

// Asking
pub use smalti_explain::{Baseline, GroupBy, ShardOptions, shard, shard_with};

// The report
pub use smalti_explain::{
    Axis, AxisTraffic, Cause, Collective, Explanation, Group, Holding, Link, Memory, Mesh, Phase, Role, Sample,
    ShardReport, Share, Tensor, Traffic, Warning, WarningKind,
};

// Its times, and the machine that they are for
pub use smalti_explain::{
    Chip, Cost, Fabric, Hardware, KernelTime, MachineSummary, Moment, Resource, ResourceTime, RowTime, Time,
};

// What differs from another report
pub use smalti_explain::{Change, Diff, TensorChange, TimeChange, WarningSummary};

// Planning
pub use smalti_explain::{
    Candidate, Constraint, Parallelism, Pattern, PlanOptions, PlanReport, Planned, PlannedAxis, Progress, Storage,
    plan, plan_with_progress,
};

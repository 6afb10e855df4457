//! Passes that work through traits and interfaces, and so on any dialect.

mod canonicalize;
mod cse;
mod dead_code;
mod fixed_point;
mod inline;
pub(crate) mod liveness;
mod metadata;
mod motion;
mod regions;
mod reports;
mod sccp;
mod sink;
mod slots;
mod symbol_dce;

pub use canonicalize::{CANONICALIZE, Canonicalize, RegionSimplify};
pub use cse::{CSE, merge_equal_ops};
pub use dead_code::{REMOVE_DEAD_VALUES, TRIVIAL_DCE};
pub use fixed_point::COMPOSITE_FIXED_POINT;
pub use inline::{AcceptsCallee, INLINE};
pub use metadata::{SNAPSHOT_OP_LOCATIONS, STRIP_DEBUGINFO, SYMBOL_PRIVATIZE, Snapshot};
pub use motion::{LOOP_INVARIANT_CODE_MOTION, TOPOLOGICAL_SORT, hoist_invariants, sort_topologically};
pub use regions::{erase_unreachable_blocks, simplify_regions};
pub use reports::{PRINT_IR, PRINT_OP_STATS, VIEW_OP_GRAPH};
pub use sccp::SCCP;
pub use sink::CONTROL_FLOW_SINK;
pub use slots::{MEM2REG, SROA};
pub use symbol_dce::{SYMBOL_DCE, erase_dead_symbols};

use crate::PassDef;

/// All of them.
pub static PASSES: &[&PassDef] = &[
    &CANONICALIZE,
    &COMPOSITE_FIXED_POINT,
    &CONTROL_FLOW_SINK,
    &CSE,
    &INLINE,
    &LOOP_INVARIANT_CODE_MOTION,
    &MEM2REG,
    &PRINT_IR,
    &PRINT_OP_STATS,
    &REMOVE_DEAD_VALUES,
    &SCCP,
    &SNAPSHOT_OP_LOCATIONS,
    &SROA,
    &STRIP_DEBUGINFO,
    &SYMBOL_DCE,
    &SYMBOL_PRIVATIZE,
    &TOPOLOGICAL_SORT,
    &TRIVIAL_DCE,
    &VIEW_OP_GRAPH,
];

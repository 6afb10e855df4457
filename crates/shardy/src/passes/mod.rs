//! The passes and pipelines under Shardy's names, with their options.

mod partition;
mod partitioner;

pub use partitioner::{Partitioner, has_rule};

use smalti_ir::{Ir, Op, Result, ensure};
use smalti_passes::transforms::{CANONICALIZE, SYMBOL_DCE};
use smalti_passes::{PassDef, PassManager, PassOption, PassRun, Pipeline, Verification};

use crate::propagation::debug::Wanted;
use crate::propagation::{self, KeptRules, Options, Propagation, Strategy};
use crate::rules::Rules;
use crate::{export, import};

/// Every pass and pipeline of this crate.
pub static PASSES: &[&PassDef] = &[
    &ADD_DATA_FLOW_EDGES,
    &ADD_FUNC_DATA_FLOW_EDGES,
    &AGGRESSIVE_PROPAGATE,
    &APPLY_SHARDING_CONSTRAINTS,
    &BASIC_PROPAGATE,
    &CLOSE_SHARDINGS,
    &CONSTANT_MERGER,
    &CONSTANT_SPLITTER,
    &CONSTRAINT_TO_RESHARD,
    &DROP_SHARDING_RULES,
    &FLATTEN_CALL_GRAPH,
    &FUNC_TO_CALL,
    &GROUP_IMPORT,
    &IMPORT_PIPELINE,
    &INSERT_CALL_RESHARDS,
    &INSERT_EXPLICIT_RESHARDS,
    &LIFT_INLINED_MESHES,
    &MANUAL_AXES_CLEANUP,
    &OP_PRIORITY_PROPAGATE,
    &POPULATE_RULES,
    &PRE_ORDER_FUNCS,
    &PROPAGATION_PIPELINE,
    &REMOVE_BARRIERS,
    &REMOVE_GROUPS,
    &REMOVE_SIZE_ONE_AXES,
    &REMOVE_SUB_AXES,
    &SINK_DATA_FLOW_EDGES,
    &SINK_FUNC_DATA_FLOW_EDGES,
    &TO_FUNC_RESULTS,
    &UNFLATTEN_CALL_GRAPH,
    &UPDATE_NON_DIVISIBLE,
    &USER_PRIORITY_PROPAGATE,
    &VERIFY_UNREDUCED_AXES,
    &EXPLICIT_BATCHING,
    &IMPORT_FRONTEND_ATTRS,
    &REMOVE_DEBUG_INFO,
    &partition::BIND_OPAQUE_OPS,
    &partition::DROP_SHARDINGS,
    &partition::EXPORT_PIPELINE,
    &partition::INLINE_MESHES,
    &partition::LEAVE_MATMUL_COLLECTIVES,
    &partition::OPTIMIZE,
    &partition::PAD,
    &partition::PER_OP,
    &partition::RESOLVE_PERMUTATIONS,
    &partition::RESOLVE_SINGLE_DEVICE,
    &partition::TO_COLLECTIVES,
    &partition::TO_LOCAL,
];

const MODULE: &str = "builtin.module";
const FUNCTION: &str = "func.func";

/// Defines passes that have no options.
macro_rules! plain_passes {
    ($($def:ident $name:literal on $anchor:ident $run:path, $summary:literal;)*) => {$(
        static $def: PassDef = PassDef::new($name, $summary, |pass, op| $run(pass, op)).on($anchor);
    )*};
}

plain_passes! {
    REMOVE_SIZE_ONE_AXES "sdy-remove-size-one-axes" on MODULE import::remove_size_one_axes,
        "Removes axes of size 1 from all shardings";
    FUNC_TO_CALL "sdy-propagate-sharding-from-func-to-call" on MODULE import::copy_result_shardings_to_calls,
        "Gives each call without shardings those of its callee's results";
    CONSTANT_SPLITTER "sdy-constant-or-scalar-splitter" on MODULE import::split_constants,
        "Gives each use of a constant expression or splat its own copy";
    MANUAL_AXES_CLEANUP "sdy-manual-axes-cleanup" on MODULE import::complete_manual_axes,
        "Sorts manual axes, and lists them as replicated where a sharding omits them";
    ADD_DATA_FLOW_EDGES "sdy-add-data-flow-edges" on MODULE import::add_data_flow_edges,
        "Adds an edge op for each value that a loop, branch or computation passes along";
    FLATTEN_CALL_GRAPH "sdy-flatten-call-graph" on MODULE import::flatten_calls,
        "Gives every call a callee of its own";
    ADD_FUNC_DATA_FLOW_EDGES "sdy-add-func-data-flow-edges" on MODULE import::add_function_edges,
        "Adds an edge op for each argument of a called function and each result of a call";
    GROUP_IMPORT "sdy-sharding-group-import" on MODULE import::merge_groups,
        "Merges sharding groups that share a value, and renumbers them";
    PRE_ORDER_FUNCS "sdy-pre-order-funcs" on MODULE import::order_callers_first,
        "Puts each function before those that it calls";
    SINK_FUNC_DATA_FLOW_EDGES "sdy-sink-func-data-flow-edges" on FUNCTION export::sink_function_edges,
        "Moves the shardings of function edges to arguments and calls, and erases the edges";
    TO_FUNC_RESULTS "sdy-propagate-to-func-results" on MODULE export::copy_returned_shardings,
        "Gives the results of functions the shardings of what they return";
    INSERT_CALL_RESHARDS "sdy-insert-func-call-reshards" on MODULE export::reshard_call_results,
        "Reshards the results of calls that disagree with their callee";
    CONSTANT_MERGER "sdy-constant-or-scalar-merger" on FUNCTION export::merge_constants,
        "Merges equal constants and splats that have the same sharding";
    REMOVE_GROUPS "sdy-remove-sharding-groups" on MODULE export::remove_groups,
        "Erases sharding groups";
    REMOVE_BARRIERS "sdy-remove-propagation-barriers" on MODULE export::remove_barriers,
        "Erases propagation barriers";
    CONSTRAINT_TO_RESHARD "sdy-sharding-constraint-to-reshard" on FUNCTION export::constraints_to_reshards,
        "Turns sharding constraints into reshards";
    UPDATE_NON_DIVISIBLE "sdy-update-non-divisible-input-output-shardings" on MODULE export::even_out_boundaries,
        "Cuts back the shardings of arguments and results until they divide their dimensions";
    REMOVE_SUB_AXES "sdy-remove-sub-axes-in-input-output-shardings" on MODULE export::remove_boundary_sub_axes,
        "Removes sub-axes from the open dimensions of the program's arguments and results";
    CLOSE_SHARDINGS "sdy-close-shardings" on MODULE export::close_shardings,
        "Closes every dimension, and drops the lists of replicated axes";
    VERIFY_UNREDUCED_AXES "sdy-verify-unreduced-axes" on FUNCTION export::verify_unreduced_axes,
        "Checks that no op treats partial results as final";
    DROP_SHARDING_RULES "sdy-drop-sharding-rules" on FUNCTION export::drop_rules,
        "Removes all sharding rules but custom ones";
    REMOVE_DEBUG_INFO "sdy-remove-propagation-debug-info" on MODULE export::remove_debug_info,
        "Removes the notes of where axes came from";
    EXPLICIT_BATCHING "sdy-explicit-gather-scatter-batching" on FUNCTION import::make_batching_explicit,
        "Turns indices that only count along a dimension into batching dimensions";
    IMPORT_FRONTEND_ATTRS "xla-sdy-round-trip-import-shardy-attrs" on MODULE import::restore_from_frontend_attrs,
        "Restores the meshes, shardings and rules that XLA carries as text in frontend attributes";
}

static LIFT_INLINED_MESHES: PassDef =
    PassDef::new("sdy-lift-inlined-meshes", "Leaves one named mesh for each distinct mesh", |pass, module| {
        let single_device_names = pass.flag("use-single-device-mesh-names");
        import::lift_meshes(pass, module, single_device_names)
    })
    .on(MODULE)
    .with_options(&[PassOption::flag(
        "use-single-device-mesh-names",
        true,
        "Name them single_device_N, not maximal_mesh_N",
    )]);

const DEBUG_ORIGINS: PassOption =
    PassOption::flag("debug-sharding-origins", false, "Note on each value the annotation behind each axis");
const DEBUG_EDGES: PassOption =
    PassOption::flag("debug-propagation-edge-sharding", false, "Note on each op which axes it passed on");

fn wanted_debug(pass: &PassRun<'_>, prefix: &str) -> Wanted {
    let flag = |option: &PassOption| pass.flag(&format!("{prefix}{}", option.name()));
    Wanted { origins: flag(&DEBUG_ORIGINS), edges: flag(&DEBUG_EDGES) }
}

static APPLY_SHARDING_CONSTRAINTS: PassDef = PassDef::new(
    "sdy-apply-sharding-constraints",
    "Copies closed constraints to operands that have no sharding",
    |pass, module| {
        let debug = wanted_debug(pass, "");
        import::apply_constraints(pass, module, debug).map(drop)
    },
)
.on(MODULE)
.with_options(&[DEBUG_EDGES, DEBUG_ORIGINS]);

const CONSERVATIVE: PassOption =
    PassOption::flag("conservative-propagation", false, "Never split an axis or shard what needs a halo");
const DEVICE_CODE: PassOption =
    PassOption::flag("shardy-generates-device-code", false, "Changes no rule; accepted as jaxlib does");

static POPULATE_RULES: PassDef =
    PassDef::new("sdy-populate-op-sharding-rules", "Puts each op's sharding rule on it", |pass, function| {
        let mut rules = Rules::new(pass.flag(CONSERVATIVE.name()));
        for op in function.walk(pass).collect::<Vec<_>>() {
            rules.of(pass, op)?.into_iter().for_each(|rule| rules.attach(pass, op, rule));
        }
        Ok(())
    })
    .on(FUNCTION)
    .with_options(&[CONSERVATIVE, DEVICE_CODE]);

/// The simpler propagation passes have a prefix of these.
static PROPAGATION_OPTIONS: [PassOption; 8] = [
    CONSERVATIVE,
    DEBUG_EDGES,
    DEBUG_ORIGINS,
    PassOption::flag("keep-sharding-rules", false, "Leave each op's rule on it"),
    PassOption::text("module-dump-directory", "", "Must be empty: --mlir-print-ir-after-all shows the stages"),
    DEVICE_CODE,
    PassOption::choice("propagation-strategy", &["aggressive", "basic", "basic-then-aggressive"], "How conflicts end"),
    PassOption::flag("run-op-priority-propagation", true, "Propagate through cheap ops first"),
];

/// How much a propagation pass does. Each level adds to the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Basic,
    Aggressive,
    OpPriority,
    UserPriority,
}

fn run_propagation(pass: &mut PassRun<'_>, module: Op, level: Level) -> Result<()> {
    ensure!(
        pass.text("module-dump-directory").is_empty(),
        "module-dump-directory is not supported; try --mlir-print-ir-after-all"
    );
    let options = Options {
        strategy: match if level >= Level::Aggressive { pass.text("propagation-strategy") } else { "basic" } {
            "basic" => Strategy::Basic,
            "aggressive" => Strategy::Aggressive,
            _ => Strategy::BasicThenAggressive,
        },
        op_priorities: level >= Level::OpPriority && pass.flag("run-op-priority-propagation"),
        user_priorities: level == Level::UserPriority,
        conservative: pass.flag(CONSERVATIVE.name()),
        kept_rules: if pass.flag("keep-sharding-rules") { KeptRules::All } else { KeptRules::None },
        debug: wanted_debug(pass, ""),
    };
    propagate_and_warn(pass, module, &options)
}

fn propagate_and_warn(pass: &mut PassRun<'_>, module: Op, options: &Options) -> Result<()> {
    let propagation = propagation::run(pass, module, options, &[])?;
    propagation.warnings().iter().for_each(|warning| pass.warn(warning.clone()));
    Ok(())
}

macro_rules! propagation_passes {
    ($($def:ident $name:literal $level:ident $option_count:literal $summary:literal;)*) => {$(
        static $def: PassDef = PassDef::new($name, $summary, |pass, module| run_propagation(pass, module, Level::$level))
            .on(MODULE)
            .with_options(PROPAGATION_OPTIONS.split_at($option_count).0);
    )*};
}

propagation_passes! {
    BASIC_PROPAGATE "sdy-basic-propagate" Basic 6 "Propagates the axes that nothing contests";
    AGGRESSIVE_PROPAGATE "sdy-aggressive-propagate" Aggressive 7 "Propagates shardings, settling conflicts tensor by tensor";
    OP_PRIORITY_PROPAGATE "sdy-op-priority-propagate" OpPriority 8 "Propagates shardings, through cheap ops first";
    USER_PRIORITY_PROPAGATE "sdy-user-priority-propagate" UserPriority 8 "Propagates shardings in the order of their priorities";
}

/// The pipeline's own form of the pass, which writes only the rules that its later passes read.
static PIPELINE_PROPAGATE: PassDef =
    PassDef::new("sdy-user-priority-propagate", "", |pass, module| propagate_and_warn(pass, module, &Options::FULL))
        .on(MODULE);

const DEDUP_FULLY: PassOption =
    PassOption::flag("dedup-functions-fully", false, "Keep one copy of each function, however its calls are sharded");

static UNFLATTEN_CALL_GRAPH: PassDef = PassDef::new(
    "sdy-unflatten-call-graph",
    "Lets calls share the copies of a function that are sharded alike",
    |pass, module| {
        let fully = pass.flag(DEDUP_FULLY.name());
        export::unflatten_calls(pass, module, fully)
    },
)
.on(MODULE)
.with_options(&[DEDUP_FULLY]);

static SINK_DATA_FLOW_EDGES: PassDef = PassDef::new(
    "sdy-sink-data-flow-edges",
    "Moves the shardings of edge ops to their owners, and erases the edges",
    |pass, function| {
        let debug = wanted_debug(pass, "sink-");
        export::sink_data_flow_edges(pass, function, debug)
    },
)
.on(FUNCTION)
.with_options(&[
    PassOption::flag("sink-debug-propagation-edge-sharding", false, "Also move the notes of which axes were passed on"),
    PassOption::flag("sink-debug-sharding-origins", false, "Also move the notes of where axes came from"),
]);

static INSERT_EXPLICIT_RESHARDS: PassDef = PassDef::new(
    "sdy-insert-explicit-reshards",
    "Inserts the reshards and all-reduces that ops need",
    |pass, function| {
        let (full, mark_partial) =
            (pass.flag("enable-full-version"), pass.flag("mark-partial-result-with-unreduced-axes"));
        export::insert_reshards(pass, function, export::ReshardOptions { full, mark_partial, at_user: false })
    },
)
.on(FUNCTION)
.with_options(&[
    PassOption::flag("enable-full-version", false, "Make the tensors of every op agree"),
    PassOption::flag("mark-partial-result-with-unreduced-axes", false, "Say which results await an all-reduce"),
    PassOption::flag("shardy-generates-device-code", true, "Changes no rule; accepted as jaxlib does"),
]);

/// Passes, each with its options.
type Stage<'a> = [(&'static PassDef, &'a str)];

static IMPORT: &Stage<'_> = &[
    (&SYMBOL_DCE, ""),
    (&LIFT_INLINED_MESHES, ""),
    (&REMOVE_SIZE_ONE_AXES, ""),
    (&FUNC_TO_CALL, ""),
    (&CONSTANT_SPLITTER, ""),
    (&SYMBOL_DCE, ""),
    (&MANUAL_AXES_CLEANUP, ""),
    (&ADD_DATA_FLOW_EDGES, ""),
];
static FLATTEN: &Stage<'_> = &[(&FLATTEN_CALL_GRAPH, ""), (&SYMBOL_DCE, "")];
static CONNECT_CALLS: &Stage<'_> = &[(&ADD_FUNC_DATA_FLOW_EDGES, "")];
static PREPARE: &Stage<'_> = &[(&GROUP_IMPORT, ""), (&PRE_ORDER_FUNCS, "")];
static RESTORE_CALLS: &Stage<'_> = &[
    (&SINK_FUNC_DATA_FLOW_EDGES, ""),
    (&TO_FUNC_RESULTS, ""),
    (&UNFLATTEN_CALL_GRAPH, ""),
    (&SYMBOL_DCE, ""),
    (&INSERT_CALL_RESHARDS, ""),
];
static SINK: &Stage<'_> = &[(&CONSTANT_MERGER, ""), (&SINK_DATA_FLOW_EDGES, "")];
static TO_RESHARDS: &Stage<'_> = &[(&REMOVE_GROUPS, ""), (&REMOVE_BARRIERS, ""), (&CONSTRAINT_TO_RESHARD, "")];
static EVEN_OUT: &Stage<'_> = &[(&UPDATE_NON_DIVISIBLE, ""), (&REMOVE_SUB_AXES, "")];
static CLOSE: &Stage<'_> = &[(&CLOSE_SHARDINGS, ""), (&VERIFY_UNREDUCED_AXES, "")];
static TIDY_COLLECTIVES: &Stage<'_> = &[(&CANONICALIZE, "enable-patterns=sdy-collective region-simplify=disabled")];
static DROP_RULES: &Stage<'_> = &[(&DROP_SHARDING_RULES, "")];
static FEW_RESHARDS: &Stage<'_> = &[(&INSERT_EXPLICIT_RESHARDS, "shardy-generates-device-code=false")];

/// What follows propagation, up to the choice of how much to partition.
static EXPORT: [&Stage<'_>; 5] = [RESTORE_CALLS, SINK, TO_RESHARDS, EVEN_OUT, CLOSE];

fn add(pipeline: &mut Pipeline, stages: &[&Stage<'_>]) -> Result<()> {
    stages.iter().copied().flatten().try_for_each(|&(pass, options)| pipeline.add(pass, options))
}

static IMPORT_PIPELINE: PassDef =
    PassDef::pipeline("sdy-import-pipeline", "Prepares a program for propagation", |_, pipeline| {
        add(pipeline, &[IMPORT])
    });

static PROPAGATION_PIPELINE: PassDef = PassDef::pipeline(
    "sdy-propagation-pipeline",
    "Gives every tensor of a program its sharding",
    |options, pipeline| {
        let flatten = if options.flag(DEDUP_FULLY.name()) { &[] } else { FLATTEN };
        let (constrain, propagate) = ([(&APPLY_SHARDING_CONSTRAINTS, "")], [(&PIPELINE_PROPAGATE, "")]);
        add(pipeline, &[IMPORT, flatten, CONNECT_CALLS, &constrain, PREPARE, &propagate])?;
        add(pipeline, &EXPORT)?;
        add(pipeline, &[FEW_RESHARDS, TIDY_COLLECTIVES, DROP_RULES])
    },
)
.with_options(&[DEDUP_FULLY]);

/// Gives every tensor of `module` its sharding, as `sdy-propagation-pipeline` does, and returns where each came from.
///
/// The module is verified before and after. If this fails, the module may be left half done.
pub fn propagate(ir: &mut Ir, module: impl Into<Op>) -> Result<Propagation> {
    let module = module.into();
    ir.verify(module)?;
    crate::rules::attach_chlo_rules(ir, module);
    let propagation = propagate_only(ir, module)?;
    resume(ir, module, &EXPORT)?;
    resume(ir, module, &[FEW_RESHARDS, TIDY_COLLECTIVES, DROP_RULES])?;
    ir.verify(module)?;
    Ok(propagation)
}

/// All up to the export.
fn propagate_only(ir: &mut Ir, module: Op) -> Result<Propagation> {
    ir.verify(module)?;
    run(ir, module, &[IMPORT, FLATTEN, CONNECT_CALLS])?;
    let copies = import::apply_constraints(ir, module, Wanted::default())?;
    resume(ir, module, &[PREPARE])?;
    propagation::run(ir, module, &Options::FULL, &copies)
}

fn pipeline_of(stages: &[&Stage<'_>]) -> Result<Pipeline> {
    let mut pipeline = Pipeline::new();
    add(&mut pipeline, stages).map(|()| pipeline)
}

fn run(ir: &mut Ir, module: Op, stages: &[&Stage<'_>]) -> Result<()> {
    run_unverified(ir, module, pipeline_of(stages)?)
}

/// Goes on without verifying, as `sdy-propagation-pipeline` does between these stages.
fn resume(ir: &mut Ir, module: Op, stages: &[&Stage<'_>]) -> Result<()> {
    PassManager::new(pipeline_of(stages)?).verifying(Verification::Never).resume(ir, module).map(drop)
}

fn run_unverified(ir: &mut Ir, module: Op, pipeline: Pipeline) -> Result<()> {
    PassManager::new(pipeline).verifying(Verification::Never).run(ir, module).map(drop)
}

//! The stages from a program's annotations to its propagated shardings, and the pipelines that consist of them.

use smalti_ir::{Ir, Op, Result};
use smalti_passes::transforms::{CANONICALIZE, Canonicalize, RegionSimplify, SYMBOL_DCE};
use smalti_passes::{NamedPipeline, PassDef, PassManager, PassOptions, Pipeline, Verification, pass_options};

use super::import_export::*;
use super::propagation::{APPLY_SHARDING_CONSTRAINTS, PIPELINE_PROPAGATE};
use crate::import;
use crate::propagation::debug::DebugOptions;
use crate::propagation::{self, Options, Propagation};

/// Passes that run in a row, with their default options.
pub(super) type Stage = &'static [&'static PassDef];

static IMPORT: Stage = &[
    &SYMBOL_DCE,
    &LIFT_INLINED_MESHES,
    &REMOVE_SIZE_ONE_AXES,
    &FUNC_TO_CALL,
    &CONSTANT_SPLITTER,
    &SYMBOL_DCE,
    &MANUAL_AXES_CLEANUP,
    &ADD_DATA_FLOW_EDGES,
];
static FLATTEN: Stage = &[&FLATTEN_CALL_GRAPH, &SYMBOL_DCE];
static CONNECT_CALLS: Stage = &[&ADD_FUNC_DATA_FLOW_EDGES];
static PREPARE: Stage = &[&GROUP_IMPORT, &PRE_ORDER_FUNCS];
pub(super) static RESTORE_CALLS: Stage =
    &[&SINK_FUNC_DATA_FLOW_EDGES, &TO_FUNC_RESULTS, &UNFLATTEN_CALL_GRAPH, &SYMBOL_DCE, &INSERT_CALL_RESHARDS];
pub(super) static SINK: Stage = &[&CONSTANT_MERGER, &SINK_DATA_FLOW_EDGES];
pub(super) static TO_RESHARDS: Stage = &[&REMOVE_GROUPS, &REMOVE_BARRIERS, &CONSTRAINT_TO_RESHARD];
pub(super) static EVEN_OUT: Stage = &[&UPDATE_NON_DIVISIBLE, &REMOVE_SUB_AXES];
pub(super) static CLOSE: Stage = &[&CLOSE_SHARDINGS, &VERIFY_UNREDUCED_AXES];

pub(super) fn pipeline_of(stages: &[&[&'static PassDef]]) -> Result<Pipeline> {
    let mut pipeline = Pipeline::new();
    pipeline.add_all(&stages.concat())?;
    Ok(pipeline)
}

/// Adds `canonicalize` with only the patterns that have these labels.
pub(super) fn add_patterns(pipeline: &mut Pipeline, labels: &[&str]) {
    let pass = Canonicalize {
        enabled_patterns: labels.iter().map(|&label| label.to_owned()).collect(),
        region_simplify: RegionSimplify::Disabled,
        ..Canonicalize::default()
    };
    pipeline.add_with(&CANONICALIZE, pass);
}

pub(super) fn tidy_collectives(pipeline: &mut Pipeline) {
    add_patterns(pipeline, &["sdy-collective"]);
}

/// Adds the reshards that XLA's own partitioner would not choose well.
pub(super) fn add_few_reshards(pipeline: &mut Pipeline) {
    let pass = InsertReshards { generates_device_code: false, ..InsertReshards::default() };
    pipeline.add_with(&INSERT_EXPLICIT_RESHARDS, pass);
    tidy_collectives(pipeline);
}

/// Adds all that follows propagation.
fn add_export(pipeline: &mut Pipeline) -> Result<()> {
    pipeline.add_all(&[RESTORE_CALLS, SINK, TO_RESHARDS, EVEN_OUT, CLOSE].concat())?;
    add_few_reshards(pipeline);
    pipeline.add_all(&[&DROP_SHARDING_RULES])
}

pub(super) static IMPORT_PIPELINE: PassDef =
    PassDef::pipeline::<ImportPipeline>("sdy-import-pipeline", "Prepares a program for propagation");

#[derive(Default)]
struct ImportPipeline;

impl PassOptions for ImportPipeline {}

impl NamedPipeline for ImportPipeline {
    fn expand(&self, pipeline: &mut Pipeline) -> Result<()> {
        pipeline.add_all(IMPORT)
    }
}

pub(super) static PROPAGATION_PIPELINE: PassDef = PassDef::pipeline::<PropagationPipeline>(
    "sdy-propagation-pipeline",
    "Gives every tensor of a program its sharding",
);

pass_options! {
    struct PropagationPipeline {
        /// Keep one copy of each function, however its calls are sharded
        "dedup-functions-fully" => dedups_fully: bool = false,
    }
}

impl NamedPipeline for PropagationPipeline {
    fn expand(&self, pipeline: &mut Pipeline) -> Result<()> {
        pipeline.add_all(IMPORT)?;
        if !self.dedups_fully {
            pipeline.add_all(FLATTEN)?;
        }
        pipeline.add_all(&[CONNECT_CALLS, &[&APPLY_SHARDING_CONSTRAINTS], PREPARE, &[&PIPELINE_PROPAGATE]].concat())?;
        add_export(pipeline)
    }
}

/// Gives every tensor of `module` its sharding, as `sdy-propagation-pipeline` does, and returns where each came from.
///
/// The module is verified before and after. If this fails, the module may be left half done.
pub fn propagate(ir: &mut Ir, module: impl Into<Op>) -> Result<Propagation> {
    let module = module.into();
    ir.verify(module)?;
    crate::rules::attach_chlo_rules(ir, module);
    let propagation = propagate_only(ir, module)?;
    let mut export = Pipeline::new();
    add_export(&mut export)?;
    resume(ir, module, export)?;
    ir.verify(module)?;
    Ok(propagation)
}

/// Runs all stages before the export.
pub(super) fn propagate_only(ir: &mut Ir, module: Op) -> Result<Propagation> {
    run(ir, module, pipeline_of(&[IMPORT, FLATTEN, CONNECT_CALLS])?)?;
    let copies = import::apply_constraints(ir, module, DebugOptions::default())?;
    resume(ir, module, pipeline_of(&[PREPARE])?)?;
    propagation::run_with_provenance(ir, module, &Options::FULL, &copies)
}

/// Verifies `module`, and runs `pipeline` on it. The caller verifies the result.
pub(super) fn run(ir: &mut Ir, module: Op, pipeline: Pipeline) -> Result<()> {
    ir.verify(module)?;
    resume(ir, module, pipeline)
}

/// Goes on without verifying, as `sdy-propagation-pipeline` does between its stages.
pub(super) fn resume(ir: &mut Ir, module: Op, pipeline: Pipeline) -> Result<()> {
    PassManager::new(pipeline).verifying(Verification::Never).resume(ir, module).map(drop)
}

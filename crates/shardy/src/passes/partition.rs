//! The passes that lead from shardings to the per-device program, and the pipeline that ends propagation with them.

use smalti_ir::{Ir, Op, Result, ensure};
use smalti_passes::rewrite::{self, Config};
use smalti_passes::transforms::CANONICALIZE;
use smalti_passes::{Options, PassDef, PassOption, Pipeline};

use super::{
    CLOSE, CLOSE_SHARDINGS, CONSTANT_MERGER, DROP_RULES, EVEN_OUT, FUNCTION, INSERT_EXPLICIT_RESHARDS, MODULE,
    REMOVE_DEBUG_INFO, SINK_DATA_FLOW_EDGES, Stage, TIDY_COLLECTIVES, TO_RESHARDS, add, run,
};
use crate::partition::{self, halo, local};

pub(super) static INLINE_MESHES: PassDef =
    PassDef::new("sdy-inline-meshes", "Writes each mesh out where it is used", |pass, module| {
        partition::inline_meshes(pass, module)
    })
    .on(MODULE);

pub(super) static BIND_OPAQUE_OPS: PassDef = PassDef::new(
    "sdy-bind-opaque-ops",
    "Gives each op a rule that the partitioner must follow, or else whole tensors",
    |pass, function| partition::bind_opaque_ops(pass, function),
)
.on(FUNCTION);

pub(super) static OPTIMIZE: PassDef =
    PassDef::new("sdy-optimize-collectives", "Saves permutes in front of all-to-alls", |pass, function| {
        partition::optimize_collectives(pass, function)
    })
    .on(FUNCTION);

pub(super) static PAD: PassDef =
    PassDef::new("sdy-pad-for-divisibility", "Pads each tensor until its axes divide it", |pass, module| {
        partition::pad_for_divisibility(pass, module)
    })
    .on(MODULE);

pub(super) static LEAVE_MATMUL_COLLECTIVES: PassDef = PassDef::new(
    "sdy-remove-all-gather-reduce-scatter-for-cmv1",
    "Removes the collectives that XLA can overlap with a matrix product",
    |pass, function| partition::leave_matmul_collectives(pass, function),
)
.on(FUNCTION);

const KEEP_REDUNDANT: PassOption =
    PassOption::flag("keep-redundant-reshards", false, "Leave reshards that change nothing");

pub(super) static TO_COLLECTIVES: PassDef =
    PassDef::new("sdy-reshard-to-collectives", "Replaces reshards by collectives", |pass, function| {
        let keep = pass.flag(KEEP_REDUNDANT.name());
        partition::reshards_to_collectives(pass, function, keep)
    })
    .on(FUNCTION)
    .with_options(&[KEEP_REDUNDANT]);

const KEEP_SIGNATURE: PassOption = PassOption::flag(
    "keep-module-sharding-metadata",
    false,
    "Note on the module how arguments and results are sharded",
);

pub(super) static DROP_SHARDINGS: PassDef =
    PassDef::new("sdy-drop-sharding-and-mesh", "Removes all shardings and meshes", |pass, module| {
        let keep = pass.flag(KEEP_SIGNATURE.name());
        partition::drop_shardings(pass, module, keep)
    })
    .on(MODULE)
    .with_options(&[KEEP_SIGNATURE]);

const PARTITIONS: PassOption = PassOption::int("partition-count", 1, "The number of devices, if they are partitions");
const REPLICAS: PassOption = PassOption::int("replica-count", 1, "The number of devices, if they are replicas");
const HALOS: PassOption =
    PassOption::flag("enable-halo-exchange", true, "Exchange with neighbours instead of gathering");
const SPLIT_RANDOM: PassOption =
    PassOption::flag("rng-bit-generator-unsafe", true, "Let each device draw its own bits, which changes them");

/// Whether the devices are replicas.
fn replicas(options: &Options) -> Result<bool> {
    let [partitions, replicas] = [&PARTITIONS, &REPLICAS].map(|count| options.int(count.name()) > 1);
    ensure!(!(partitions && replicas), "only one of partition-count and replica-count can be above 1");
    Ok(replicas)
}

/// The options of `from` that are among `which`, as text for another pass.
fn forward(from: &Options, which: &[PassOption]) -> String {
    which.iter().map(|option| format!("{}={} ", option.name(), from.text(option.name()))).collect()
}

pub(super) static RESOLVE_PERMUTATIONS: PassDef = PassDef::new(
    "sdy-resolve-permutation-factors",
    "Exchanges elements for the ops that move them along a sharded dimension",
    |pass, module| {
        let (exchange, split_random) = (pass.flag(HALOS.name()), pass.flag(SPLIT_RANDOM.name()));
        let options = halo::Options { exchange, split_random, replicas: replicas(pass.options())? };
        halo::resolve_permutations(pass, module, options)
    },
)
.on(MODULE)
.with_options(&[
    HALOS,
    PARTITIONS,
    REPLICAS,
    SPLIT_RANDOM,
    PassOption::flag("shardy-generates-device-code", true, "Changes nothing; accepted as jaxlib does"),
]);

pub(super) static RESOLVE_SINGLE_DEVICE: PassDef = PassDef::new(
    "sdy-resolve-single-device-sharding",
    "Lets all devices skip an op but the one that it is for",
    |pass, function| {
        let replicas = replicas(pass.options())?;
        partition::guard_single_device_ops(pass, function, replicas)
    },
)
.on(FUNCTION)
.with_options(&[PARTITIONS, REPLICAS]);

const SCATTER_AT_ONCE: PassOption = PassOption::flag(
    "combine-multi-dimension-reduce-scatter",
    false,
    "One reduce-scatter, not an all-reduce and a slice",
);
const GROUPS_BY_AXES: PassOption = PassOption::flag("enable-rgv3", true, "Name groups of devices by their mesh axes");
const GATHER_PER_DIM: PassOption = PassOption::flag("per-dim-all-gather", false, "Gather one dimension at a time");

pub(super) static TO_LOCAL: PassDef =
    PassDef::new("sdy-convert-global-to-local", "Writes the program that each device runs", |pass, module| {
        let options = local::Options {
            replicas: replicas(pass.options())?,
            groups_by_axes: pass.flag(GROUPS_BY_AXES.name()),
            gather_per_dim: pass.flag(GATHER_PER_DIM.name()),
            scatter_at_once: pass.flag(SCATTER_AT_ONCE.name()),
        };
        local::convert_to_local(pass, module, options)
    })
    .on(MODULE)
    .with_options(&[SCATTER_AT_ONCE, GROUPS_BY_AXES, PARTITIONS, GATHER_PER_DIM, REPLICAS]);

pub(super) static TIDY_RESHARDS: &Stage<'_> =
    &[(&CANONICALIZE, "enable-patterns=sdy-reshard region-simplify=disabled")];
pub(super) static COLLECTIVES: &Stage<'_> = &[(&TO_COLLECTIVES, ""), (&OPTIMIZE, "")];
static TIDY_FOR_DEVICES: &Stage<'_> =
    &[(&CANONICALIZE, "enable-patterns=sdy-collective,sdy-iota-collective region-simplify=disabled")];
pub(super) static BIND: &Stage<'_> = &[(&BIND_OPAQUE_OPS, "")];
pub(super) static ALL_RESHARDS: &Stage<'_> =
    &[(&INSERT_EXPLICIT_RESHARDS, "enable-full-version=true mark-partial-result-with-unreduced-axes=true")];

/// `canonicalize` without its folding, which leaves each table next to its lookup.
static SWEEP: PassDef = PassDef::new("canonicalize", "", |pass, root| {
    let mut config = Config::default();
    (config.top_down, config.folds) = (true, false);
    rewrite::greedily_with(pass, root, &config).map(drop)
});

/// Passes to run between those of Shardy.
#[derive(Default)]
pub(super) struct Extras {
    pub before_halos: &'static Stage<'static>,
    pub before_collectives: &'static Stage<'static>,
    pub after_collectives: &'static Stage<'static>,
}

/// Adds all that follows the reshards on the way to the per-device program.
pub(super) fn add_per_device(
    pipeline: &mut Pipeline,
    counts: &str,
    [resolve, local, drop]: [&str; 3],
    extras: &Extras,
) -> Result<()> {
    let resolve = [(&RESOLVE_PERMUTATIONS, &*format!("{counts} {resolve}"))];
    let local = format!("{counts} {local}");
    let localize = [(&PAD, ""), (&RESOLVE_SINGLE_DEVICE, counts), (&TO_LOCAL, &local), (&DROP_SHARDINGS, drop)];
    add(pipeline, &[TIDY_RESHARDS, extras.before_halos, &resolve])?;
    add(pipeline, &[TIDY_RESHARDS, extras.before_collectives, COLLECTIVES, TIDY_FOR_DEVICES])?;
    add(pipeline, &[extras.after_collectives, &localize, &[(&SWEEP, "")]])
}

pub(super) static PER_OP: PassDef = PassDef::new(
    "sdy-per-instruction-partitioning",
    "Partitions chosen ops, each into a manual computation",
    |pass, module| {
        let options = pass.options();
        let (counts, resolve) = (forward(options, &[PARTITIONS, REPLICAS]), forward(options, &[HALOS, SPLIT_RANDOM]));
        let partition = |ir: &mut Ir, scratch: Op| {
            run(ir, scratch, &[BIND, ALL_RESHARDS])?;
            let mut pipeline = Pipeline::new();
            add_per_device(&mut pipeline, &counts, [&resolve, "", ""], &Extras::default())?;
            super::run_unverified(ir, scratch, pipeline)
        };
        partition::partition_ops(pass, module, options.text("filter"), partition)
    },
)
.on(MODULE)
.with_options(&[
    HALOS,
    PassOption::text("filter", "", "Parts of op names, selectLow=N and selectHigh=N, with commas between"),
    PARTITIONS,
    REPLICAS,
    SPLIT_RANDOM,
]);

const STAGES: [&str; 6] = [
    "unspecified",
    "resolve-permutation-factors",
    "reshard-to-collectives",
    "optimize-collectives",
    "pad-for-divisibility",
    "convert-global-to-local",
];

pub(super) static EXPORT_PIPELINE: PassDef = PassDef::pipeline(
    "sdy-export-pipeline",
    "Ends propagation, and partitions as far as asked",
    export,
)
.with_options(&[
    PassOption::flag("avoid-export-for-partitioning", false, "Keep constraints and groups, and insert nothing"),
    PassOption::flag("avoid-reshards-on-calls", false, "Changes nothing; accepted as jaxlib does"),
    PassOption::text("dump-directory", "", "Must be empty: --mlir-print-ir-after-all shows the stages"),
    PassOption::flag("dump-propagation-edges", false, "Carry the notes of which axes were passed on to the end"),
    PassOption::flag("dump-sharding-origins", false, "Carry the notes of where axes came from to the end"),
    PassOption::flag("enable-insert-explicit-collectives", false, "Insert every collective"),
    PassOption::flag("enable-per-instruction-partitioning", false, "Partition op by op"),
    PassOption::flag("inline-meshes", true, "Write each mesh out where it is used"),
    PassOption::flag("keep-sharding-rules", false, "Leave each op's rule on it"),
    PARTITIONS,
    PassOption::choice("partitioner-stage", &STAGES, "The last pass of the partitioner to run"),
    PassOption::text("per-instruction-partitioning-filter", "", "Which ops to partition"),
    PassOption::flag("remove-all-gather-reduce-scatter-for-cmv1", false, "Leave those around matrix products to XLA"),
    REPLICAS,
    SPLIT_RANDOM,
    PassOption::flag("update-non-divisible-input-output-shardings", true, "Make arguments and results divide"),
]);

fn export(options: &Options, pipeline: &mut Pipeline) -> Result<()> {
    ensure!(
        options.text("dump-directory").is_empty(),
        "dump-directory is not supported; try --mlir-print-ir-after-all"
    );
    let when = |condition: bool, stage: &'static Stage<'static>| if condition { stage } else { &[] };
    let partitions = !options.flag("avoid-export-for-partitioning");
    let [origins, edges] = ["dump-sharding-origins", "dump-propagation-edges"].map(|name| options.flag(name));
    let sink = format!("sink-debug-sharding-origins={origins} sink-debug-propagation-edge-sharding={edges}");
    let even_out = when(options.flag("update-non-divisible-input-output-shardings"), EVEN_OUT);
    add(
        pipeline,
        &[&[(&CONSTANT_MERGER, ""), (&SINK_DATA_FLOW_EDGES, &sink)], when(partitions, TO_RESHARDS), even_out],
    )?;
    if partitions {
        add(pipeline, &[CLOSE])?;
        add_partitioner(options, pipeline)?;
    } else {
        pipeline.add(&CLOSE_SHARDINGS, "")?;
    }
    if origins || edges {
        pipeline.add(&REMOVE_DEBUG_INFO, "")?;
    }
    add(pipeline, &[when(!options.flag("keep-sharding-rules"), DROP_RULES)])?;
    if partitions && options.flag("inline-meshes") { pipeline.add(&INLINE_MESHES, "") } else { Ok(()) }
}

fn add_partitioner(options: &Options, pipeline: &mut Pipeline) -> Result<()> {
    let stage = STAGES.iter().position(|&name| name == options.text("partitioner-stage")).unwrap_or(0);
    let (counts, random) = (forward(options, &[PARTITIONS, REPLICAS]), forward(options, &[SPLIT_RANDOM]));
    let is_last = stage + 1 == STAGES.len();
    if options.flag("enable-per-instruction-partitioning") {
        ensure!(is_last, "enable-per-instruction-partitioning needs partitioner-stage=convert-global-to-local");
        let filter = options.text("per-instruction-partitioning-filter");
        add(
            pipeline,
            &[BIND, ALL_RESHARDS, &[(&PER_OP, &format!("{counts} {random} filter={{{filter}}}"))], TIDY_COLLECTIVES],
        )
    } else if is_last {
        add(pipeline, &[BIND, ALL_RESHARDS])?;
        add_per_device(pipeline, &counts, [&random, "", "keep-module-sharding-metadata=true"], &Extras::default())
    } else if stage > 0 {
        let resolve = [(&RESOLVE_PERMUTATIONS, &*format!("{counts} {random}"))];
        let stages: [&[&Stage<'_>]; 4] = [
            &[ALL_RESHARDS, TIDY_RESHARDS, &resolve],
            &[TIDY_RESHARDS, &COLLECTIVES[..1]],
            &[&COLLECTIVES[1..], TIDY_COLLECTIVES],
            &[&[(&PAD, "")]],
        ];
        add(pipeline, &stages[..stage].concat())?;
        add(pipeline, &[TIDY_COLLECTIVES])
    } else if options.flag("enable-insert-explicit-collectives") {
        let reshards = [(&INSERT_EXPLICIT_RESHARDS, "enable-full-version=true")];
        add(pipeline, &[&reshards, TIDY_RESHARDS, COLLECTIVES, TIDY_COLLECTIVES])?;
        let leaves_some = options.flag("remove-all-gather-reduce-scatter-for-cmv1");
        if leaves_some { pipeline.add(&LEAVE_MATMUL_COLLECTIVES, "") } else { Ok(()) }
    } else {
        add(pipeline, &[super::FEW_RESHARDS, TIDY_COLLECTIVES])
    }
}

//! The passes that lead from shardings to the per-device program, and the order in which they run.

use smalti_ir::{Ir, Op, Result, ensure};
use smalti_passes::rewrite::{self, Config};
use smalti_passes::{Pass, PassDef, PassRun, Pipeline, pass_options};

use super::import_export::{INSERT_EXPLICIT_RESHARDS, InsertReshards};
use super::pipelines::{Stage, add_patterns, pipeline_of, run};
use super::{FUNCTION, MODULE};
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

pub(super) static TO_COLLECTIVES: PassDef =
    PassDef::of::<ToCollectives>("sdy-reshard-to-collectives", "Replaces reshards by collectives").on(FUNCTION);

pass_options! {
    struct ToCollectives {
        /// Leave reshards that change nothing
        "keep-redundant-reshards" => keeps_redundant: bool = false,
    }
}

impl Pass for ToCollectives {
    fn run(&self, pass: &mut PassRun<'_>, function: Op) -> Result<()> {
        partition::reshards_to_collectives(pass, function, self.keeps_redundant)
    }
}

pub(super) static DROP_SHARDINGS: PassDef =
    PassDef::of::<DropShardings>("sdy-drop-sharding-and-mesh", "Removes all shardings and meshes").on(MODULE);

pass_options! {
    struct DropShardings {
        /// Note on the module how arguments and results are sharded
        "keep-module-sharding-metadata" => keeps_signature: bool = false,
    }
}

impl Pass for DropShardings {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        partition::drop_shardings(pass, module, self.keeps_signature)
    }
}

/// Whether the devices are replicas, and not partitions.
fn are_replicas(partitions: i64, replicas: i64) -> Result<bool> {
    ensure!(partitions <= 1 || replicas <= 1, "only one of partition-count and replica-count can be above 1");
    Ok(replicas > 1)
}

pub(super) static RESOLVE_PERMUTATIONS: PassDef = PassDef::of::<ResolvePermutations>(
    "sdy-resolve-permutation-factors",
    "Exchanges elements for the ops that move them along a sharded dimension",
)
.on(MODULE);

pass_options! {
    pub(super) struct ResolvePermutations {
        /// Exchange with neighbours instead of gathering
        "enable-halo-exchange" => exchanges_halos: bool = true,
        /// The number of devices, if they are partitions
        "partition-count" => partitions: i64 = 1,
        /// The number of devices, if they are replicas
        "replica-count" => replicas: i64 = 1,
        /// Let each device draw its own bits, which changes them
        "rng-bit-generator-unsafe" => splits_random: bool = true,
        /// Changes nothing; accepted as jaxlib does
        "shardy-generates-device-code" => generates_device_code: bool = true,
    }
}

impl Pass for ResolvePermutations {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        let replicas = are_replicas(self.partitions, self.replicas)?;
        let options = halo::Options { exchange: self.exchanges_halos, split_random: self.splits_random, replicas };
        halo::resolve_permutations(pass, module, options)
    }
}

pub(super) static RESOLVE_SINGLE_DEVICE: PassDef = PassDef::of::<ResolveSingleDevice>(
    "sdy-resolve-single-device-sharding",
    "Lets all devices skip an op but the one that it is for",
)
.on(FUNCTION);

pass_options! {
    struct ResolveSingleDevice {
        /// The number of devices, if they are partitions
        "partition-count" => partitions: i64 = 1,
        /// The number of devices, if they are replicas
        "replica-count" => replicas: i64 = 1,
    }
}

impl Pass for ResolveSingleDevice {
    fn run(&self, pass: &mut PassRun<'_>, function: Op) -> Result<()> {
        let replicas = are_replicas(self.partitions, self.replicas)?;
        partition::guard_single_device_ops(pass, function, replicas)
    }
}

pub(super) static TO_LOCAL: PassDef =
    PassDef::of::<ToLocal>("sdy-convert-global-to-local", "Writes the program that each device runs").on(MODULE);

pass_options! {
    struct ToLocal {
        /// One reduce-scatter, not an all-reduce and a slice
        "combine-multi-dimension-reduce-scatter" => scatter_at_once: bool = false,
        /// Name groups of devices by their mesh axes
        "enable-rgv3" => groups_by_axes: bool = true,
        /// The number of devices, if they are partitions
        "partition-count" => partitions: i64 = 1,
        /// Gather one dimension at a time
        "per-dim-all-gather" => gather_per_dim: bool = false,
        /// The number of devices, if they are replicas
        "replica-count" => replicas: i64 = 1,
    }
}

impl Pass for ToLocal {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        let replicas = are_replicas(self.partitions, self.replicas)?;
        let Self { groups_by_axes, gather_per_dim, scatter_at_once, .. } = *self;
        local::convert_to_local(
            pass,
            module,
            local::Options { replicas, groups_by_axes, gather_per_dim, scatter_at_once },
        )
    }
}

pub(super) static PER_OP: PassDef =
    PassDef::of::<PerOp>("sdy-per-instruction-partitioning", "Partitions chosen ops, each into a manual computation")
        .on(MODULE);

pass_options! {
    pub(super) struct PerOp {
        /// Exchange with neighbours instead of gathering
        "enable-halo-exchange" => exchanges_halos: bool = true,
        /// Parts of op names, selectLow=N and selectHigh=N, with commas between
        "filter" => filter: String = String::new(),
        /// The number of devices, if they are partitions
        "partition-count" => partitions: i64 = 1,
        /// The number of devices, if they are replicas
        "replica-count" => replicas: i64 = 1,
        /// Let each device draw its own bits, which changes them
        "rng-bit-generator-unsafe" => splits_random: bool = true,
    }
}

impl Pass for PerOp {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        let Self { exchanges_halos, partitions, replicas, splits_random, .. } = *self;
        let permutations =
            ResolvePermutations { exchanges_halos, partitions, replicas, splits_random, ..Default::default() };
        let mut reshards = pipeline_of(&[&[&BIND_OPAQUE_OPS]])?;
        add_all_reshards(&mut reshards);
        let mut per_device = Pipeline::new();
        PerDevice { permutations, ..PerDevice::default() }.add_to(&mut per_device)?;

        let partition = |ir: &mut Ir, scratch: Op| {
            run(ir, scratch, reshards.clone())?;
            run(ir, scratch, per_device.clone())
        };
        partition::partition_ops(pass, module, &self.filter, partition)
    }
}

/// `canonicalize` without its folding, which leaves each table next to its lookup.
static SWEEP: PassDef = PassDef::new("canonicalize", "", |pass, root| {
    let mut config = Config::default();
    config.top_down = true;
    config.folds = false;
    rewrite::greedily_with(pass, root, &config).map(drop)
});

pub(super) static COLLECTIVES: Stage = &[&TO_COLLECTIVES, &OPTIMIZE];

pub(super) fn tidy_reshards(pipeline: &mut Pipeline) {
    add_patterns(pipeline, &["sdy-reshard"]);
}

/// Adds the pass after which the tensors of every op agree, and partial results are marked.
pub(super) fn add_all_reshards(pipeline: &mut Pipeline) {
    let pass = InsertReshards { full: true, mark_partial: true, ..InsertReshards::default() };
    pipeline.add_with(&INSERT_EXPLICIT_RESHARDS, pass);
}

/// All that follows the reshards on the way to the per-device program.
#[derive(Default)]
pub(super) struct PerDevice {
    /// Its counts of devices hold for the later passes too.
    pub permutations: ResolvePermutations,
    /// Whether the module gets a note of how its arguments and results are sharded.
    pub keeps_signature: bool,
    /// Further passes, to run between those of Shardy.
    pub before_halos: Stage,
    pub before_collectives: Stage,
    pub after_collectives: Stage,
}

impl PerDevice {
    pub fn add_to(self, pipeline: &mut Pipeline) -> Result<()> {
        let ResolvePermutations { partitions, replicas, .. } = self.permutations;
        tidy_reshards(pipeline);
        pipeline.add_all(self.before_halos)?;
        pipeline.add_with(&RESOLVE_PERMUTATIONS, self.permutations);

        tidy_reshards(pipeline);
        pipeline.add_all(self.before_collectives)?;
        pipeline.add_all(COLLECTIVES)?;
        add_patterns(pipeline, &["sdy-collective", "sdy-iota-collective"]);
        pipeline.add_all(self.after_collectives)?;

        pipeline.add_all(&[&PAD])?;
        pipeline.add_with(&RESOLVE_SINGLE_DEVICE, ResolveSingleDevice { partitions, replicas });
        pipeline.add_with(&TO_LOCAL, ToLocal { partitions, replicas, ..ToLocal::default() });
        pipeline.add_with(&DROP_SHARDINGS, DropShardings { keeps_signature: self.keeps_signature });
        pipeline.add_all(&[&SWEEP])
    }
}

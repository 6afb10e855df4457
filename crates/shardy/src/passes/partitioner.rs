//! The way from annotations to the per-device program, in steps between which the caller can look at the IR.

use smalti_ir::{Ir, Op, Result, Type};
use smalti_passes::{PassDef, Pipeline};

use super::import_export::{DROP_SHARDING_RULES, REMOVE_SUB_AXES};
use super::partition::{BIND_OPAQUE_OPS, COLLECTIVES, PerDevice, ResolvePermutations, tidy_reshards};
use super::pipelines::{
    CLOSE, RESTORE_CALLS, SINK, Stage, TO_RESHARDS, pipeline_of, propagate_only, resume, run, tidy_collectives,
};
use super::{FUNCTION, MODULE};
use crate::dialect::{MeshOp, OpKind};
use crate::export::{Location, ReshardOptions, insert_reshards};
use crate::rules::Rules;
use crate::{Propagation, calls, edit, export, import, partition};

// Shardy leaves these steps to XLA, so they are in none of its pipelines, and no user can name them.

static EVEN_OUT: PassDef =
    PassDef::new("even-out-outer-boundaries", "", |pass, module| export::even_out_outer_boundaries(pass, module))
        .on(MODULE);

static KEEP_OPERANDS_SHARDED: PassDef = PassDef::new("keep-indexed-operands-sharded", "", |pass, function| {
    partition::keep_indexed_operands_sharded(pass, function)
})
.on(FUNCTION);

static SLICE_EARLY: PassDef =
    PassDef::new("slice-before-reshards", "", |pass, function| partition::slice_before_reshards(pass, function))
        .on(FUNCTION);

static EXCHANGE_DIRECTLY: PassDef =
    PassDef::new("exchange-directly", "", |pass, module| partition::halo::exchange_directly(pass, module)).on(MODULE);

static REDUCE_UNIT_DIMS: PassDef =
    PassDef::new("reduce-unit-dims", "", |pass, function| partition::reduce_unit_dims(pass, function)).on(FUNCTION);

static MERGE_COLLECTIVES: PassDef = PassDef::new("merge-repeated-collectives", "", |pass, function| {
    partition::merge_repeated_collectives(pass, function)
})
.on(FUNCTION);

static BEFORE_HALOS: Stage = &[&SLICE_EARLY, &EXCHANGE_DIRECTLY];
static BEFORE_COLLECTIVES: Stage = &[&REDUCE_UNIT_DIMS];
static AFTER_COLLECTIVES: Stage = &[&MERGE_COLLECTIVES];

/// A module whose shardings are propagated, and which has no CHLO ops. If a step fails, it may be left half done.
#[derive(Debug)]
#[must_use]
pub struct Partitioner {
    module: Op,
}

impl Partitioner {
    /// Prepares the program as XLA does, gives every tensor its sharding, and tells where each came from.
    pub fn new(ir: &mut Ir, module: impl Into<Op>) -> Result<(Self, Propagation)> {
        let module = module.into();
        ir.verify(module)?;
        smalti_stablehlo::chlo::legalize(ir, module)?;
        import::reshape_unit_broadcasts(ir, module)?;
        let propagation = propagate_only(ir, module)?;
        let even_out = [&EVEN_OUT, &REMOVE_SUB_AXES];
        resume(ir, module, pipeline_of(&[RESTORE_CALLS, SINK, TO_RESHARDS, &even_out, CLOSE])?)?;
        Ok((Self { module }, propagation))
    }

    /// Inserts the sdy collectives that ops need, on whole tensors. Each has the location of the op that needs it.
    pub fn insert_collectives(self, ir: &mut Ir) -> Result<()> {
        self.insert_reshards(ir, false)?;
        let mut pipeline = Pipeline::new();
        tidy_reshards(&mut pipeline);
        pipeline.add_all(COLLECTIVES)?;
        tidy_collectives(&mut pipeline);
        run(ir, self.module, pipeline)
    }

    /// Makes the module the program that each device runs, with local shapes and StableHLO collectives.
    ///
    /// Unlike `sdy-export-pipeline` by default, this draws the same random bits on any mesh.
    pub fn localize(self, ir: &mut Ir) -> Result<()> {
        let module = self.module;
        run(ir, module, pipeline_of(&[&[&KEEP_OPERANDS_SHARDED, &BIND_OPAQUE_OPS]])?)?;
        self.insert_reshards(ir, true)?;
        let devices = edit::all::<MeshOp>(ir, module).iter().map(|op| op.mesh(ir).device_count(ir)).fold(1, i64::max);
        let per_device = PerDevice {
            permutations: ResolvePermutations { partitions: devices, splits_random: false, ..Default::default() },
            keeps_signature: true,
            before_halos: BEFORE_HALOS,
            before_collectives: BEFORE_COLLECTIVES,
            after_collectives: AFTER_COLLECTIVES,
        };
        let mut pipeline = Pipeline::new();
        per_device.add_to(&mut pipeline)?;
        pipeline.add_all(&[&DROP_SHARDING_RULES])?;
        run(ir, module, pipeline)?;
        ir.set_attr(module, "mhlo.num_partitions", ir.wrapping_int(Type::I32, devices));
        ir.verify(module)
    }

    fn insert_reshards(&self, ir: &mut Ir, mark_partial: bool) -> Result<()> {
        let options = ReshardOptions { full: true, mark_partial, location: Location::User };
        let functions: Vec<Op> = calls::functions(ir, self.module).collect();
        functions.into_iter().try_for_each(|function| insert_reshards(ir, function, options))
    }
}

/// Whether Shardy knows how the tensors of `op` can be sharded together.
pub fn has_rule(ir: &Ir, op: impl Into<Op>) -> bool {
    let op = op.into();
    OpKind::of(ir, op).is_some() || Rules::default().of(ir, op).is_ok_and(|rule| rule.is_some())
}

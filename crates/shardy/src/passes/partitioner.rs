//! The way from annotations to the per-device program, in steps between which the caller can look at the IR.

use smalti_ir::{Ir, Op, Place, Result, Type, Value};
use smalti_passes::Pipeline;
use smalti_stablehlo::stablehlo::{CustomCallOp, ReverseOp};

use super::partition::{COLLECTIVES, TIDY_RESHARDS, add_per_device};
use super::{DROP_RULES, EXPORT, TIDY_COLLECTIVES, propagate_only, resume, run, run_unverified};
use crate::dialect::{MeshOp, OpKind, ReshardOp};
use crate::export::{ReshardOptions, insert_reshards};
use crate::model::{FactorKind, Rule};
use crate::rules::{RULE, Rules};
use crate::shardings::{set_sharding, sharding_of};
use crate::{Propagation, calls, edit};

/// A module whose shardings are propagated, and which has no CHLO ops. If a step fails, it may be left half done.
#[derive(Debug)]
#[must_use]
pub struct Partitioner {
    module: Op,
}

impl Partitioner {
    /// Legalises CHLO as XLA does, gives every tensor its sharding, and tells where each came from.
    pub fn new(ir: &mut Ir, module: impl Into<Op>) -> Result<(Self, Propagation)> {
        let module = module.into();
        ir.verify(module)?;
        smalti_stablehlo::chlo::legalize(ir, module)?;
        let propagation = propagate_only(ir, module)?;
        resume(ir, module, &EXPORT)?;
        Ok((Self { module }, propagation))
    }

    /// Inserts the sdy collectives that ops need, on whole tensors. Each has the location of the op that needs it.
    pub fn insert_collectives(self, ir: &mut Ir) -> Result<()> {
        self.insert_reshards(ir, false)?;
        run(ir, self.module, &[TIDY_RESHARDS, COLLECTIVES, TIDY_COLLECTIVES])
    }

    /// Makes the module the program that each device runs, with local shapes and StableHLO collectives.
    ///
    /// Unlike `sdy-export-pipeline`, this also reshards around custom calls, and draws the same random bits on any mesh.
    pub fn localize(self, ir: &mut Ir) -> Result<()> {
        let module = self.module;
        let mut rules = Rules::default();
        for call in edit::all::<CustomCallOp>(ir, module) {
            match rules.of(ir, *call)?.map(|id| rules.get(id)) {
                Some(rule) if rule.custom => ir.set_attr(call, RULE, binding(rule).encode(ir)),
                Some(_) => {}
                None => run_on_whole_tensors(ir, *call)?,
            }
        }
        self.insert_reshards(ir, true)?;
        let devices = edit::all::<MeshOp>(ir, module).iter().map(|op| op.mesh(ir).device_count(ir)).fold(1, i64::max);
        let mut pipeline = Pipeline::new();
        let counts = format!("partition-count={devices}");
        // XLA takes groups that are named by axes in the plain order of devices, which a reversal leaves.
        let is_reordered = |op: Op| {
            op.is::<ReverseOp>(ir) || op.cast::<MeshOp>(ir).is_some_and(|it| it.mesh(ir).device_ids(ir).len() > 1)
        };
        let groups = format!("enable-rgv3={}", !module.walk(ir).any(is_reordered));
        let options = ["rng-bit-generator-unsafe=false", &groups, "keep-module-sharding-metadata=true"];
        add_per_device(&mut pipeline, &counts, options)?;
        super::add(&mut pipeline, &[DROP_RULES])?;
        run_unverified(ir, module, pipeline)?;
        ir.set_attr(module, "mhlo.num_partitions", ir.wrapping_int(Type::I32, devices));
        ir.verify(module)
    }

    fn insert_reshards(&self, ir: &mut Ir, mark_partial: bool) -> Result<()> {
        let options = ReshardOptions { full: true, mark_partial, at_user: true };
        let functions: Vec<Op> = calls::functions(ir, self.module).collect();
        functions.into_iter().try_for_each(|function| insert_reshards(ir, function, options))
    }
}

/// Whether Shardy knows how the tensors of `op` can be sharded together.
#[doc(hidden)]
pub fn has_rule(ir: &Ir, op: impl Into<Op>) -> bool {
    let op = op.into();
    OpKind::of(ir, op).is_some() || Rules::default().of(ir, op).is_ok_and(|rule| rule.is_some())
}

/// A custom rule only guides propagation. To bind the partitioner, it must keep whole what just one side has.
fn binding(rule: &Rule) -> Rule {
    let mut rule = Rule { custom: false, ..rule.clone() };
    let (operands, results) = rule.tensors.split_at(rule.operand_count);
    for (index, factor) in rule.factors.iter_mut().enumerate() {
        let is_on_both = [operands, results].iter().all(|side| side.iter().flatten().any(|dim| dim.contains(&index)));
        if factor.kind == FactorKind::Permutation || (factor.kind == FactorKind::PassThrough && !is_on_both) {
            factor.kind = FactorKind::NeedReplication;
        }
    }
    rule
}

/// Gathers the operands of `op`, and cuts its results afterwards.
fn run_on_whole_tensors(ir: &mut Ir, op: Op) -> Result<()> {
    let cut = |ir: &Ir, value: Value| {
        let sharding = sharding_of(ir, value).filter(|sharding| sharding.sharded_axes(ir).next().is_some())?;
        Some((sharding, sharding.blank(ir, sharding.rank(ir), true)))
    };
    for (index, operand) in op.operands(ir).to_vec().into_iter().enumerate() {
        let Some((_, whole)) = cut(ir, operand) else { continue };
        let gather =
            edit::unary::<ReshardOp>(ir, Place::Before(op), op.loc(ir), operand, &[("sharding", whole.into())])?;
        ir.set_operand(op, index, gather.results(ir)[0]);
    }
    for result in op.results(ir).to_vec() {
        let Some((wanted, whole)) = cut(ir, result) else { continue };
        edit::reshard_uses(ir, Place::After(op), result, wanted)?;
        set_sharding(ir, result, whole)?;
    }
    Ok(())
}

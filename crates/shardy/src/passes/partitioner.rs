//! The way from annotations to the per-device program, in steps between which the caller can look at the IR.

use smalti_ir::{Ir, Op, Result, Type};
use smalti_passes::Pipeline;
use smalti_stablehlo::stablehlo::CustomCallOp;

use super::partition::{COLLECTIVES, TIDY_RESHARDS, add_per_device};
use super::{DROP_RULES, EXPORT, TIDY_COLLECTIVES, propagate_only, run, run_unverified};
use crate::dialect::{MeshOp, OpKind};
use crate::export::{ReshardOptions, insert_reshards};
use crate::model::{Factor, FactorKind, Rule};
use crate::rules::{RULE, Rules};
use crate::shardings::rank;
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
        run(ir, module, &EXPORT)?;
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
            let rule = match rules.of(ir, *call)? {
                Some(id) => Some(rules.get(id)).filter(|rule| rule.custom).map(binding),
                None => whole_tensors(ir, *call),
            };
            rule.into_iter().for_each(|rule| ir.set_attr(call, RULE, rule.encode(ir)));
        }
        self.insert_reshards(ir, true)?;
        let devices = edit::all::<MeshOp>(ir, module).iter().map(|op| op.mesh(ir).device_count(ir)).fold(1, i64::max);
        let mut pipeline = Pipeline::new();
        let counts = format!("partition-count={devices}");
        add_per_device(&mut pipeline, &counts, "rng-bit-generator-unsafe=false", "keep-module-sharding-metadata=true")?;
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

/// The rule of an op that needs all of its tensors whole.
fn whole_tensors(ir: &Ir, op: Op) -> Option<Rule> {
    let types: Vec<Type> = op.operand_types(ir).chain(op.result_types(ir)).collect();
    let mut rule = Rule::new(types.iter().map(|&ty| rank(ir, ty)), op.operands(ir).len());
    for (tensor, ty) in types.iter().enumerate() {
        for (dim, &size) in ty.shape(ir).unwrap_or_default().iter().enumerate() {
            rule.add(Factor::replicated(Some(size).filter(|&size| size >= 0)?), [(tensor, dim)]);
        }
    }
    Some(rule).filter(|rule| !rule.factors.is_empty())
}

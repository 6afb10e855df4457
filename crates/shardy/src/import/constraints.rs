//! Applies closed constraints to their operands up front.
//!
//! Propagation only ever adds axes, so it could not by itself keep a constrained value from getting more of them.

use smalti_ir::{Ir, Op, OpView, Place, Result, Use, Value};
use smalti_std::func::ReturnOp;

use crate::dataflow::{self, body_arguments};
use crate::dialect::{ManualComputationOp, ShardingConstraintOp, TensorShardingAttr};
use crate::edit;
use crate::model::TensorSharding;
use crate::propagation::CopiedSharding;
use crate::propagation::debug::{DebugOptions, Recorder};
use crate::propagation::steps::Transfer;
use crate::rules::Rules;
use crate::shardings::{self, can_have_sharding, holder, set_sharding, sharding_of};

/// Returns the shardings that were copied.
pub(crate) fn apply_constraints(ir: &mut Ir, module: Op, debug: DebugOptions) -> Result<Vec<CopiedSharding>> {
    let mut pass = Pass { recorder: Recorder::start(ir, module, debug), rules: Rules::default(), copies: Vec::new() };
    let mut ops = Vec::new();
    if ir.may_contain(ShardingConstraintOp::def()) || ir.may_contain(ManualComputationOp::def()) {
        ops.extend(module.walk_post_order(ir).filter(|&op| is_demanding(ir, op)));
    }
    for op in ops {
        if let Some(constraint) = op.cast(ir) {
            extend_chain(ir, constraint);
        }
        for index in 0..op.operands(ir).len() {
            pass.apply(ir, Use { op, index })?;
        }
    }
    if let Some(recorder) = pass.recorder {
        recorder.finish(ir, module)?;
    }
    Ok(pass.copies)
}

fn is_demanding(ir: &Ir, op: Op) -> bool {
    op.is::<ShardingConstraintOp>(ir) || op.is::<ManualComputationOp>(ir)
}

/// Whether `value` has no sharding, or one that says nothing.
fn is_undecided(ir: &Ir, value: Value) -> bool {
    let rank = shardings::rank(ir, value.ty(ir));
    sharding_of(ir, value).is_none_or(|sharding| sharding == sharding.fully_open(ir, rank))
}

/// The sharding that a use asks of its value.
fn demand(ir: &Ir, source: Use) -> Option<TensorShardingAttr> {
    match source.op.cast::<ManualComputationOp>(ir) {
        Some(manual) => manual.in_shardings(ir).shardings(ir).get(source.index),
        None => Some(source.op.cast::<ShardingConstraintOp>(ir)?.sharding(ir)),
    }
}

/// Several constraints in a row on an unannotated value spell out how to reshard it. Later uses get the outcome.
fn extend_chain(ir: &mut Ir, head: ShardingConstraintOp) {
    let input = head.input(ir);
    let is_head = input.producer::<ShardingConstraintOp>(ir).is_none()
        && is_undecided(ir, input)
        && input.users(ir).all(|user| user == *head || !is_demanding(ir, user));
    if !is_head {
        return;
    }
    let next = |link: &ShardingConstraintOp| link.result(ir).single_use(ir)?.op.cast(ir);
    let Some(tail) = std::iter::successors(next(&head), next).last() else { return };
    if !tail.users(ir).any(|user| is_demanding(ir, user)) {
        ir.replace_uses_if(input, tail.result(ir), |ir, source| {
            tail.is_before(ir, source.op) && !source.op.is::<ReturnOp>(ir)
        });
    }
}

struct Pass {
    recorder: Option<Recorder>,
    rules: Rules,
    copies: Vec<CopiedSharding>,
}

impl Pass {
    fn apply(&mut self, ir: &mut Ir, source: Use) -> Result<()> {
        let op = source.op;
        let input = dataflow::used_value(ir, source);
        let Some(attr) = demand(ir, source) else { return Ok(()) };
        let applies = attr.dim_shardings(ir).iter().all(|dim| dim.is_closed(ir))
            && is_undecided(ir, input)
            && can_have_sharding(ir, input)
            && input.uses(ir).filter_map(|other| demand(ir, other)).all(|other| other == attr);
        if !applies {
            return Ok(());
        }
        let follows_edge = input.defining_op(ir).is_some_and(|producer| dataflow::is_edge_op(ir, producer));
        if follows_edge || dataflow::edge_op(ir, input).is_some() {
            return constrain_uses(ir, op, input, attr);
        }
        set_sharding(ir, input, attr)?;
        let Some(constraint) = op.cast::<ShardingConstraintOp>(ir) else {
            self.copies
                .extend(body_arguments(ir, op).get(source.index).map(|&from| CopiedSharding { from, to: input }));
            return Ok(());
        };
        self.copies.push(CopiedSharding { from: constraint.result(ir), to: input });
        // To the debug attributes, this is a step backward through the constraint.
        let Some(rule) = self.rules.of(ir, op)? else { return Ok(()) };
        self.rules.attach(ir, op, rule);
        if let Some(recorder) = &mut self.recorder {
            let sharding = shardings::decode(ir, op, attr)?;
            let transfers: Vec<_> =
                sharding.sharded_axes().map(|axis| Transfer { source: 1, target: 0, axis }).collect();
            if attr.rank(ir) > 0 {
                recorder.record(ir, op, &[holder(ir, input), constraint.result(ir)], sharding.mesh, &transfers);
            }
        }
        Ok(())
    }
}

/// The sharding of an edge belongs to all its targets, so only the uses of `input` are constrained.
fn constrain_uses(ir: &mut Ir, op: Op, input: Value, sharding: TensorShardingAttr) -> Result<()> {
    let place = Place::after_value(ir, input);
    if let Some(constraint) = op.cast::<ShardingConstraintOp>(ir) {
        ir.insert(op, place)?;
        ir.replace_all_uses_except(input, constraint.result(ir), op);
    } else {
        edit::interpose::<ShardingConstraintOp>(ir, place, op.loc(ir), input, &[("sharding", sharding.into())])?;
    }
    if sharding.unreduced_axes(ir).is_empty() {
        return Ok(());
    }
    // Unreduced axes do not propagate, and they hold for the whole edge.
    let TensorSharding { mesh, dims, unreduced, reduction, .. } = shardings::decode(ir, op, sharding)?;
    set_sharding(
        ir,
        input,
        TensorSharding { unreduced, reduction, ..TensorSharding::fully_open(mesh, dims.len()) }.encode(ir),
    )
}

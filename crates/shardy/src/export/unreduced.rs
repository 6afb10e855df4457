//! Checks that no op treats partial results as if they were final.
//!
//! An axis may become unreduced only at an op that leaves partial results, and stop being so only at one that combines
//! them. Across the border of a function, loop or computation, the unreduced axes must stay as they are.

use smalti_ir::{Function, Ir, Op, Region, Result, Traits, Value, ensure};
use smalti_stablehlo::stablehlo::OpKind as Hlo;
use smalti_std::func::CallOp;

use crate::calls;
use crate::dataflow::{DataFlowOp, body_arguments};
use crate::dialect::{ManualComputationOp, NamedComputationOp, OpKind, Reduction, TensorShardingAttr};
use crate::manual::ManualAxes;
use crate::model::{TensorSharding, axis};
use crate::rules::combining_op;
use crate::shardings::{self, ShardingList, decode, decode_optional, resolved_sharding, result_sharding, sharding_of};
use crate::unreduced::{Allowed, check_transition};

pub(crate) fn verify_unreduced_axes(ir: &Ir, function: Op) -> Result<()> {
    let has_unreduced = shardings::distinct(ir, function).iter().any(|sharding| sharding.is_unreduced(ir));
    // A call needs a check in any case, since its callee may have unreduced axes.
    let needs_check = |&op: &Op| has_unreduced || op.is::<CallOp>(ir) || finishes_reduction(ir, op);
    for op in function.walk_post_order(ir).filter(needs_check) {
        let checker = Checker { ir, op };
        let verdict = match (op.cast::<CallOp>(ir), function.parent_op(ir)) {
            (Some(call), Some(module)) => checker.call(calls::callee(ir, module, call)?),
            _ => checker.other_op(),
        };
        verdict.map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
}

fn finishes_reduction(ir: &Ir, op: Op) -> bool {
    matches!(OpKind::of(ir, op), Some(OpKind::AllReduce | OpKind::ReduceScatter))
}

/// A reshard says what is to happen to unreduced axes, so its result may go anywhere.
fn is_reshard(ir: &Ir, op: Op) -> bool {
    matches!(OpKind::of(ir, op), Some(OpKind::Reshard | OpKind::ShardingConstraint))
}

struct Checker<'a> {
    ir: &'a Ir,
    op: Op,
}

impl Checker<'_> {
    fn sharding(&self, value: Value) -> Result<Option<TensorSharding>> {
        resolved_sharding(self.ir, self.op, value)
    }

    /// The shardings of those of `values` that have one.
    fn shardings(&self, values: impl IntoIterator<Item = Value>) -> Result<Vec<TensorSharding>> {
        values.into_iter().filter_map(|value| self.sharding(value).transpose()).collect()
    }

    /// The operands that do not come from a reshard, with their positions.
    fn inputs(&self) -> impl Iterator<Item = (usize, Value)> {
        let operands = self.op.operands(self.ir).iter().copied().enumerate();
        operands.filter(|(_, value)| !value.defining_op(self.ir).is_some_and(|op| is_reshard(self.ir, op)))
    }

    fn input_shardings(&self) -> Result<Vec<TensorSharding>> {
        self.shardings(self.inputs().map(|(_, value)| value))
    }

    fn result_shardings(&self) -> Result<Vec<TensorSharding>> {
        self.shardings(self.op.results(self.ir).iter().copied())
    }

    fn other_op(&self) -> Result<()> {
        let Self { ir, op } = *self;
        if finishes_reduction(ir, op) {
            // The verifier of the op has checked its axes.
            ensure!(sharding_of(ir, op.operands(ir)[0]).is_some(), "the operand has no sharding");
            Ok(())
        } else if is_reshard(ir, op) {
            Ok(())
        } else if op.has(ir, Traits::TERMINATOR) {
            op.parent_op(ir).map_or(Ok(()), |parent| self.terminator(parent))
        } else if let Some(computation) = op.cast(ir) {
            self.manual_computation(computation)
        } else {
            self.computing_op()
        }
    }

    fn computing_op(&self) -> Result<()> {
        let Self { ir, op } = *self;
        let results = op.results(ir);
        let from = self.input_shardings()?;
        let to = self.result_shardings()?;
        let may_leave = |gained| Allowed { gained, lost: None };
        match Hlo::of(ir, op) {
            Some(Hlo::Reduce) => {
                let without_initial_values = self.inputs().filter(|&(index, _)| index < results.len());
                let from = self.shardings(without_initial_values.map(|(_, value)| value))?;
                check_transition(ir, &from, &to, may_leave(body_reduction(ir, op.regions(ir)[0])))
            }
            Some(Hlo::Dot | Hlo::DotGeneral) => check_transition(ir, &from, &to, may_leave(Some(Reduction::Sum))),
            Some(Hlo::AllReduce | Hlo::ReduceScatter) => {
                let from = self.shardings(op.operands(ir).first().copied())?;
                let to = self.shardings(results.first().copied())?;
                check_transition(ir, &from, &to, Allowed { gained: None, lost: body_reduction(ir, op.regions(ir)[0]) })
            }
            Some(Hlo::While) => {
                for (index, value) in self.inputs() {
                    let from = self.shardings([value])?;
                    let to = self.shardings(results.get(index).copied())?;
                    check_transition(ir, &from, &to, Allowed::default())?;
                }
                Ok(())
            }
            // The operand chooses the branch, so it must be final. The terminators answer for the results.
            Some(Hlo::Case | Hlo::If) => check_transition(ir, &from, &[], Allowed::default()),
            _ => {
                let mut pending =
                    to.iter().filter(|result| !result.unreduced.is_empty()).map(|result| result.reduction);
                let gained = pending.next();
                ensure!(pending.all(|other| Some(other) == gained), "the results are unreduced in different ways");
                check_transition(ir, &from, &to, may_leave(gained))
            }
        }
    }

    fn call(&self, callee: Op) -> Result<()> {
        let Self { ir, op } = *self;
        let if_unreduced =
            |attr: Option<TensorShardingAttr>| decode_optional(ir, op, attr.filter(|it| it.is_unreduced(ir)));
        for (index, value) in self.inputs() {
            let passed = if_unreduced(sharding_of(ir, value))?;
            let taken = if_unreduced(ShardingList::Arguments(callee).get(ir, index))?;
            self.check_unchanged("argument", index, passed, taken)?;
        }
        for (index, &value) in op.results(ir).iter().enumerate() {
            let returned = if_unreduced(result_sharding(ir, callee, index))?;
            let taken = if_unreduced(sharding_of(ir, value))?;
            self.check_unchanged("result", index, returned, taken)?;
        }
        Ok(())
    }

    fn terminator(&self, parent: Op) -> Result<()> {
        let Self { ir, op } = *self;
        let kind = DataFlowOp::of(ir, parent);
        if kind == Some(DataFlowOp::Loop) && op.parent_region(ir) == parent.regions(ir).first().copied() {
            let condition = self.shardings(op.operands(ir).first().copied())?.pop();
            return self.check_unchanged("the condition, operand", 0, condition, None);
        }
        let becomes_result = kind.is_some() && !parent.is::<NamedComputationOp>(ir);
        let manual = parent.cast(ir).map(|computation| ManualAxes::of(ir, computation)).transpose()?;
        for (index, value) in self.inputs() {
            let mut outside = match (result_sharding(ir, parent, index), parent.results(ir).get(index)) {
                (Some(sharding), _) if Function::of(ir, parent).is_some() => Some(decode(ir, op, sharding)?),
                (_, Some(&result)) if becomes_result => self.sharding(result)?,
                _ => continue,
            };
            if let Some(manual) = &manual {
                outside = outside.map(|outside| outside.without_manual_axes(&manual.axes));
            }
            self.check_unchanged("returned value", index, self.sharding(value)?, outside)?;
        }
        Ok(())
    }

    /// Free axes must pass into the body as they are. Along manual ones the body may leave, but not finish, reductions.
    fn manual_computation(&self, computation: ManualComputationOp) -> Result<()> {
        let Self { ir, op } = *self;
        let manual = ManualAxes::of(ir, computation)?.axes;
        for (index, value) in self.inputs() {
            let inside = self.sharding(body_arguments(ir, op)[index])?;
            let outside = self.sharding(value)?.map(|outside| outside.without_manual_axes(&manual));
            self.check_unchanged("operand", index, outside, inside)?;
        }
        let from = self.input_shardings()?;
        let to = self.result_shardings()?;
        for reduction in [Reduction::Sum, Reduction::Max, Reduction::Min] {
            let along_manual_axes = |shardings: &[TensorSharding]| {
                let mut parts = Vec::new();
                for sharding in shardings.iter().filter(|sharding| sharding.reduction == reduction) {
                    let unreduced = axis::intersection(&sharding.unreduced, &manual);
                    if !unreduced.is_empty() {
                        parts.push(TensorSharding { unreduced, ..sharding.clone() });
                    }
                }
                parts
            };
            let allowed = Allowed { gained: Some(reduction), lost: None };
            check_transition(ir, &along_manual_axes(&from), &along_manual_axes(&to), allowed)?;
        }
        Ok(())
    }

    /// The two sides are compared by the names of their axes, since they may lie on different meshes.
    fn check_unchanged(
        &self,
        what: &str,
        index: usize,
        from: Option<TensorSharding>,
        to: Option<TensorSharding>,
    ) -> Result<()> {
        let describe = |sharding: Option<TensorSharding>| match sharding {
            Some(TensorSharding { mesh, unreduced, reduction, .. }) if !unreduced.is_empty() => {
                format!("an unreduced {} along {}", reduction.keyword(), mesh.text(self.ir, &unreduced))
            }
            _ => "fully reduced".to_owned(),
        };
        let from = describe(from);
        let to = describe(to);
        ensure!(
            from == to,
            "{what} {index} is {from} on one side and {to} on the other; only a reshard may change that"
        );
        Ok(())
    }
}

/// The one reduction that a region computes for all its results, each from its own two arguments.
pub(super) fn body_reduction(ir: &Ir, body: Region) -> Option<Reduction> {
    match combining_op(ir, body)? {
        Hlo::Add => Some(Reduction::Sum),
        Hlo::Max => Some(Reduction::Max),
        Hlo::Min => Some(Reduction::Min),
        _ => None,
    }
}

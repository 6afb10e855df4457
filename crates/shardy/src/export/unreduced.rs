//! Checks that no op treats partial results as if they were final.

use smalti_ir::{Function, Ir, Op, Region, Result, Traits, Value, bail, ensure};
use smalti_stablehlo::stablehlo::OpKind as Hlo;
use smalti_std::func::CallOp;

use crate::calls;
use crate::dataflow::{Carrier, body_arguments};
use crate::dialect::{ManualComputationOp, OpKind, Reduction};
use crate::manual::ManualAxes;
use crate::model::{Layout, axis};
use crate::rules::combining_op;
use crate::shardings::{self, decode, layout_of, result_sharding, sharding_of};
use crate::unreduced::{Allowed, check_transition};

pub(crate) fn verify_unreduced_axes(ir: &Ir, function: Op) -> Result<()> {
    let has_unreduced =
        shardings::distinct(ir, function).iter().any(|sharding| !sharding.unreduced_axes(ir).is_empty());
    for op in function.walk_post_order(ir) {
        let checker = Checker { ir, op };
        let verdict = if let Some((call, module)) =
            op.cast::<CallOp>(ir).and_then(|call| Some((call, function.parent_op(ir)?)))
        {
            checker.call(calls::callee(ir, module, call)?)
        } else if matches!(OpKind::of(ir, op), Some(OpKind::AllReduce | OpKind::ReduceScatter)) {
            sharding_of(ir, op.operands(ir)[0])
                .map(drop)
                .ok_or_else(|| smalti_ir::error!("the operand has no sharding"))
        } else if has_unreduced {
            checker.any_op()
        } else {
            Ok(())
        };
        verdict.map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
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
    fn layouts(&self, values: impl IntoIterator<Item = Value>) -> Result<Vec<Layout>> {
        values.into_iter().filter_map(|value| layout_of(self.ir, self.op, value).transpose()).collect()
    }

    /// The operands that do not come from a reshard, with their positions.
    fn inputs(&self) -> impl Iterator<Item = (usize, Value)> {
        let operands = self.op.operands(self.ir).iter().copied().enumerate();
        operands.filter(|(_, value)| !value.defining_op(self.ir).is_some_and(|op| is_reshard(self.ir, op)))
    }

    fn any_op(&self) -> Result<()> {
        let Self { ir, op } = *self;
        if is_reshard(ir, op) {
            return Ok(());
        } else if op.has(ir, Traits::TERMINATOR) {
            return op.parent_op(ir).map_or(Ok(()), |parent| self.terminator(parent));
        } else if let Some(manual) = op.cast(ir) {
            return self.manual_computation(manual);
        }
        let results = op.results(ir);
        let (from, to) = (self.layouts(self.inputs().map(|(_, value)| value))?, self.layouts(results.iter().copied())?);
        let gaining = |gained| Allowed { gained, lost: None };
        match Hlo::of(ir, op) {
            Some(Hlo::Reduce) => {
                let from =
                    self.layouts(self.inputs().filter(|&(index, _)| index < results.len()).map(|(_, value)| value))?;
                check_transition(ir, &from, &to, gaining(body_reduction(ir, op.regions(ir)[0])))
            }
            Some(Hlo::Dot | Hlo::DotGeneral) => check_transition(ir, &from, &to, gaining(Some(Reduction::Sum))),
            Some(Hlo::AllReduce | Hlo::ReduceScatter) => {
                let [from, to] = [op.operands(ir), results].map(|values| self.layouts(values.first().copied()));
                check_transition(
                    ir,
                    &from?,
                    &to?,
                    Allowed { gained: None, lost: body_reduction(ir, op.regions(ir)[0]) },
                )
            }
            Some(Hlo::While) => self.inputs().try_for_each(|(index, value)| {
                check_transition(
                    ir,
                    &self.layouts([value])?,
                    &self.layouts(results.get(index).copied())?,
                    Allowed::default(),
                )
            }),
            Some(Hlo::Case | Hlo::If) => check_transition(ir, &from, &[], Allowed::default()),
            _ => {
                let mut pending =
                    to.iter().filter(|layout| !layout.unreduced.is_empty()).map(|layout| layout.reduction);
                let gained = pending.next();
                ensure!(pending.all(|other| Some(other) == gained), "the results are unreduced in different ways");
                check_transition(ir, &from, &to, gaining(gained))
            }
        }
    }

    fn call(&self, callee: Op) -> Result<()> {
        let Self { ir, op } = *self;
        let passed = self.inputs().map(|(index, value)| {
            ("argument", index, sharding_of(ir, value), shardings::List::Arguments(callee).get(ir, index))
        });
        let results = op.results(ir).iter().enumerate();
        let returned = results
            .map(|(index, &value)| ("result", index, result_sharding(ir, callee, index), sharding_of(ir, value)));
        for (what, index, from, to) in passed.chain(returned) {
            let unreduced = |sharding: Option<crate::TensorShardingAttr>| {
                sharding
                    .filter(|sharding| !sharding.unreduced_axes(ir).is_empty())
                    .map(|sharding| decode(ir, op, sharding))
                    .transpose()
            };
            self.same(what, index, unreduced(from)?, unreduced(to)?)?;
        }
        Ok(())
    }

    fn terminator(&self, parent: Op) -> Result<()> {
        let Self { ir, op } = *self;
        let carrier = Carrier::of(ir, parent).filter(|_| !parent.is::<crate::NamedComputationOp>(ir));
        if carrier == Some(Carrier::Loop) && op.parent_region(ir) == parent.regions(ir).first().copied() {
            return self.same("the condition, operand", 0, self.layouts(op.operands(ir).first().copied())?.pop(), None);
        }
        let manual = parent.cast(ir).map(|manual| ManualAxes::of(ir, manual)).transpose()?;
        for (index, value) in self.inputs() {
            let to = match (result_sharding(ir, parent, index), parent.results(ir).get(index)) {
                (Some(sharding), _) if Function::of(ir, parent).is_some() => Some(decode(ir, op, sharding)?),
                (_, Some(&result)) if carrier.is_some() => layout_of(ir, op, result)?,
                _ => continue,
            };
            let to = to.map(|to| manual.as_ref().map_or_else(|| to.clone(), |manual| manual.hide(&to)));
            self.same("returned value", index, layout_of(ir, op, value)?, to)?;
        }
        Ok(())
    }

    /// Free axes must pass into the body as they are. Along manual ones the body may leave, but not finish, reductions.
    fn manual_computation(&self, manual: ManualComputationOp) -> Result<()> {
        let Self { ir, op } = *self;
        let manual = ManualAxes::of(ir, manual)?;
        for (index, value) in self.inputs() {
            let inner = layout_of(ir, op, body_arguments(ir, op)[index])?;
            self.same("operand", index, layout_of(ir, op, value)?.map(|outer| manual.hide(&outer)), inner)?;
        }
        let (from, to) =
            (self.layouts(self.inputs().map(|(_, value)| value))?, self.layouts(op.results(ir).iter().copied())?);
        [Reduction::Sum, Reduction::Max, Reduction::Min].into_iter().try_for_each(|reduction| {
            let [from, to] = [&from, &to].map(|layouts| {
                let manual_part = |layout: &Layout| Layout {
                    unreduced: axis::intersection(&layout.unreduced, &manual.axes),
                    ..layout.clone()
                };
                let parts = layouts.iter().filter(|layout| layout.reduction == reduction).map(manual_part);
                parts.filter(|layout| !layout.unreduced.is_empty()).collect::<Vec<_>>()
            });
            check_transition(ir, &from, &to, Allowed { gained: Some(reduction), lost: None })
        })
    }

    fn same(&self, what: &str, index: usize, from: Option<Layout>, to: Option<Layout>) -> Result<()> {
        let [from, to] = [from, to].map(|layout| match layout.filter(|layout| !layout.unreduced.is_empty()) {
            Some(it) => {
                format!("an unreduced {} along {}", it.reduction.keyword(), it.mesh.text(self.ir, &it.unreduced))
            }
            None => "fully reduced".to_owned(),
        });
        if from != to {
            bail!("{what} {index} is {from} on one side and {to} on the other; only a reshard may change that");
        }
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

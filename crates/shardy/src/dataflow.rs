//! Ops that pass values along unchanged: loops, branches, barriers and computations with a body.
//!
//! Each passed value is an *edge*, from one or more source uses to one or more targets. All targets have one sharding,
//! which is stored with the target that *owns* the edge, or in the `sdy.data_flow_edge` that follows that owner.
//!
//! ```text
//! %r = while(%init) cond(%a) { ... } body(%b) { ... return %next }
//! ```
//!
//! has one edge. Its sources are the uses of `%init` and `%next`, its owner is `%r`, and `%a` and `%b` are its other
//! targets.

use smallvec::SmallVec;
use smalti_ir::{Definition, Ir, Op, OpView, Place, Region, Result, Traits, Use, Value};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use crate::dialect::{DataFlowEdgeOp, ManualComputationOp, NamedComputationOp, OpKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DataFlowOp {
    /// A result also owns the arguments of both regions, and comes from an operand or from the body.
    Loop,
    /// A result comes from any region.
    Branch,
    /// A result is an operand.
    Barrier,
    /// An argument of the body is an operand, and a result comes from the body.
    Body,
}

impl DataFlowOp {
    #[inline]
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        match Hlo::of(ir, op) {
            Some(Hlo::While) => Some(Self::Loop),
            Some(Hlo::Case | Hlo::If) => Some(Self::Branch),
            Some(Hlo::OptimizationBarrier) => Some(Self::Barrier),
            Some(_) => None,
            None => matches!(OpKind::of(ir, op)?, OpKind::ManualComputation | OpKind::NamedComputation)
                .then_some(Self::Body),
        }
    }

    /// False if there is no need to look for such ops.
    pub fn may_be_in(ir: &Ir) -> bool {
        let computations = [ManualComputationOp::def(), NamedComputationOp::def()];
        let control = [hlo::WhileOp::def(), hlo::CaseOp::def(), hlo::IfOp::def(), hlo::OptimizationBarrierOp::def()];
        control.into_iter().chain(computations).any(|def| ir.may_contain(def))
    }

    /// The block arguments of `op` that own an edge. Its results all do.
    pub fn owning_arguments(self, ir: &Ir, op: Op) -> &[Value] {
        if self == Self::Body { body_arguments(ir, op) } else { &[] }
    }
}

pub(crate) fn body_arguments(ir: &Ir, op: Op) -> &[Value] {
    op.regions(ir).first().map_or(&[], |region| region.arguments(ir))
}

/// The op that ends the first region of `op`.
pub(crate) fn body_terminator(ir: &Ir, op: Op) -> Option<Op> {
    op.regions(ir).first()?.entry(ir)?.terminator(ir)
}

/// The operands of [`body_terminator`].
pub(crate) fn returned_values(ir: &Ir, op: Op) -> &[Value] {
    body_terminator(ir, op).map_or(&[], |terminator| terminator.operands(ir))
}

/// The op whose result or whose block's argument `value` is.
pub(crate) fn owning_op(ir: &Ir, value: Value) -> Option<Op> {
    match value.definition(ir) {
        Definition::Result(op, _) => Some(op),
        Definition::Argument(block, _) => block.parent_op(ir),
    }
}

/// The owner of the edge that `value` is a target of.
pub(crate) fn owner(ir: &Ir, value: Value) -> Option<Value> {
    let op = owning_op(ir, value)?;
    match DataFlowOp::of(ir, op)? {
        DataFlowOp::Loop => op.results(ir).get(value.position(ir)).copied(),
        _ => Some(value),
    }
}

/// Whether `op` holds the sharding of an edge, within a function or between two.
pub(crate) fn is_edge_op(ir: &Ir, op: Op) -> bool {
    matches!(OpKind::of(ir, op), Some(OpKind::DataFlowEdge | OpKind::FuncDataFlowEdge))
}

/// The op that holds the sharding of the edge that `value` is a target of.
pub(crate) fn edge_op(ir: &Ir, value: Value) -> Option<DataFlowEdgeOp> {
    owner(ir, value)?.single_use(ir)?.op.cast(ir)
}

/// The edge op that a change at `source` concerns.
pub(crate) fn edge_op_fed_by(ir: &Ir, source: Use) -> Option<DataFlowEdgeOp> {
    let returns = source.op.has(ir, Traits::TERMINATOR);
    let op = if returns { source.op.parent_op(ir)? } else { source.op };
    // An operand of a computation feeds an argument of its body, and not a result.
    if DataFlowOp::of(ir, op)? == DataFlowOp::Body && !returns {
        return None;
    }
    edge_op(ir, *op.results(ir).get(source.index)?)
}

/// The uses that feed the edge of `owner`.
pub(crate) fn sources(ir: &Ir, owner: Value) -> SmallVec<[Use; 2]> {
    let Some(op) = owning_op(ir, owner) else { return SmallVec::new() };
    let returns_of =
        |regions: &[Region]| regions.iter().filter_map(|region| region.entry(ir)?.last_op(ir)).collect::<Vec<_>>();
    let users = match DataFlowOp::of(ir, op) {
        None => Vec::new(),
        // The first region of a loop is its condition, which passes nothing on.
        Some(DataFlowOp::Loop) => [vec![op], returns_of(op.regions(ir).get(1..).unwrap_or_default())].concat(),
        Some(DataFlowOp::Barrier) => vec![op],
        Some(DataFlowOp::Body) if owner.defining_op(ir).is_none() => vec![op],
        Some(DataFlowOp::Body | DataFlowOp::Branch) => returns_of(op.regions(ir)),
    };
    let index = owner.position(ir);
    users.into_iter().filter(|user| index < user.operands(ir).len()).map(|op| Use { op, index }).collect()
}

/// The targets of the edge of `owner`, besides itself.
pub(crate) fn other_targets(ir: &Ir, owner: Value) -> impl Iterator<Item = Value> {
    let looping = owner.defining_op(ir).filter(|&op| DataFlowOp::of(ir, op) == Some(DataFlowOp::Loop));
    let regions = looping.map_or(&[][..], |op| op.regions(ir));
    regions.iter().filter_map(move |region| region.arguments(ir).get(owner.position(ir)).copied())
}

pub(crate) fn used_value(ir: &Ir, source: Use) -> Value {
    source.op.operands(ir)[source.index]
}

/// Replaces a computation by its body.
pub(crate) fn inline_body(ir: &mut Ir, op: Op) -> Result<()> {
    let Some((exit, body)) = body_terminator(ir, op).zip(op.regions(ir)[0].entry(ir)) else { return Ok(()) };
    let operands = op.operands(ir).to_vec();
    ir.inline_block(body, Place::Before(op), &operands)?;
    let results = exit.operands(ir).to_vec();
    ir.erase(exit)?;
    ir.replace(op, &results)
}

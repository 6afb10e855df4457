//! Which ops may pass shardings on in which round. Cheap, unambiguous ops go first, so that they win conflicts.

use smalti_ir::{Ir, Op};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::spread::Flow;
use crate::dataflow::is_edge_op;
use crate::dialect::{PropagationBarrierOp, PropagationDirection};
use crate::rules::custom_call_target;

/// Each round allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round {
    /// Ops that keep or rearrange elements, where they are the only user of their operands.
    Chains,
    /// All such ops.
    Rearrangements,
    /// The pass-through factors of all ops. Broadcasts only go backward.
    FreeFactors,
    /// All factors.
    AllFactors,
    /// Broadcasts also go forward.
    Everything,
}

impl Round {
    pub const ALL: [Self; 5] =
        [Self::Chains, Self::Rearrangements, Self::FreeFactors, Self::AllFactors, Self::Everything];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Rearranging,
    Edge,
    DynamicSlice,
    Broadcast,
    Barrier(Flow),
    /// Stands for a result of an entry function.
    Return,
    Other,
}

impl Class {
    pub fn of(ir: &Ir, op: Op, elementwise: bool) -> Self {
        if let Some(barrier) = op.cast::<PropagationBarrierOp>(ir) {
            return Self::Barrier(match barrier.allowed_direction(ir) {
                PropagationDirection::None => Flow::None,
                PropagationDirection::Forward => Flow::Forward,
                PropagationDirection::Backward => Flow::Backward,
                PropagationDirection::Both => Flow::Both,
            });
        }
        match Hlo::of(ir, op) {
            _ if elementwise => Self::Rearranging,
            Some(Hlo::Reshape | Hlo::Transpose) => Self::Rearranging,
            Some(Hlo::CustomCall) if matches!(custom_call_target(ir, op), Some("MoveToDevice" | "MoveToHost")) => {
                Self::Rearranging
            }
            Some(Hlo::DynamicSlice | Hlo::DynamicUpdateSlice) => Self::DynamicSlice,
            Some(Hlo::BroadcastInDim) => Self::Broadcast,
            None if is_edge_op(ir, op) => Self::Edge,
            _ => Self::Other,
        }
    }

    /// Whether the op's rule is its own, rather than the identity between the two ends of something.
    pub fn has_own_rule(self) -> bool {
        !matches!(self, Self::Edge | Self::Barrier(_) | Self::Return)
    }

    /// The flows along the pass-through factors of an op and along its others.
    pub fn flows(self, round: Round, shares_an_operand: impl FnOnce() -> bool) -> (Flow, Flow) {
        let early = match self {
            Self::Barrier(flow) => return (flow, flow),
            Self::Return => return (Flow::Both, Flow::Both),
            Self::Rearranging | Self::Edge => Flow::Both,
            Self::DynamicSlice => Flow::Forward,
            Self::Broadcast | Self::Other => Flow::None,
        };
        let late = if self == Self::Broadcast { Flow::Backward } else { Flow::Both };
        match round {
            Round::Chains if early != Flow::None && shares_an_operand() => (Flow::None, Flow::None),
            Round::Chains | Round::Rearrangements => (early, early),
            Round::FreeFactors => (late, early),
            Round::AllFactors => (late, late),
            Round::Everything => (Flow::Both, Flow::Both),
        }
    }
}

pub(super) fn shares_an_operand(ir: &Ir, op: Op) -> bool {
    op.operands(ir).iter().any(|operand| operand.single_use(ir).is_none() && operand.ty(ir).rank(ir) != Some(0))
}

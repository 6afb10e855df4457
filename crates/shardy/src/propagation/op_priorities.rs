//! Which ops may pass shardings on in which round. Cheap, unambiguous ops go first, so that they win conflicts.

use smalti_ir::{Ir, Op};
use smalti_stablehlo::stablehlo::OpKind as Hlo;

use super::factors::{Direction, Directions};
use crate::dataflow::is_edge_op;
use crate::dialect::{PropagationBarrierOp, PropagationDirection};
use crate::rules::custom_call_target;

/// Each round allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round {
    /// Ops that keep or rearrange elements, where they are the only user of their operands.
    SingleUse,
    /// All such ops.
    Rearrangements,
    /// The pass-through factors of all ops. Broadcasts only go backward.
    PassThroughFactors,
    /// All factors.
    AllFactors,
    /// Broadcasts also go forward.
    Everything,
}

impl Round {
    pub const ALL: [Self; 5] =
        [Self::SingleUse, Self::Rearrangements, Self::PassThroughFactors, Self::AllFactors, Self::Everything];
}

/// The kinds of op that the rounds tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpClass {
    /// An elementwise op, a reshape or a transpose. Its tensors can always agree for free.
    Rearranging,
    /// A data-flow edge.
    Edge,
    /// A dynamic slice or update. Its result follows the operand before it follows its users.
    DynamicSlice,
    /// It goes backward first, since it can make a result of any sharding for free.
    Broadcast,
    /// A propagation barrier, with the direction that it allows.
    Barrier(Direction),
    /// Stands for a result of an entry function.
    Return,
    Other,
}

impl OpClass {
    pub fn of(ir: &Ir, op: Op, elementwise: bool) -> Self {
        if let Some(barrier) = op.cast::<PropagationBarrierOp>(ir) {
            return Self::Barrier(match barrier.allowed_direction(ir) {
                PropagationDirection::None => Direction::None,
                PropagationDirection::Forward => Direction::Forward,
                PropagationDirection::Backward => Direction::Backward,
                PropagationDirection::Both => Direction::Both,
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

    /// The directions in `round`. Where there is none along the pass-through factors, there is none at all.
    #[inline]
    pub fn directions(self, round: Round, shares_an_operand: impl FnOnce() -> bool) -> Directions {
        let early = match self {
            Self::Barrier(direction) => return Directions::all(direction),
            Self::Return => return Directions::all(Direction::Both),
            Self::Rearranging | Self::Edge => Direction::Both,
            Self::DynamicSlice => Direction::Forward,
            Self::Broadcast | Self::Other => Direction::None,
        };
        let late = if self == Self::Broadcast { Direction::Backward } else { Direction::Both };
        match round {
            Round::SingleUse if early != Direction::None && shares_an_operand() => Directions::all(Direction::None),
            Round::SingleUse | Round::Rearrangements => Directions::all(early),
            Round::PassThroughFactors => Directions { pass_through: late, other: early },
            Round::AllFactors => Directions::all(late),
            Round::Everything => Directions::all(Direction::Both),
        }
    }
}

/// Whether an operand of `op` has another use, which may want it sharded otherwise. A scalar has no sharding to
/// contest.
pub(super) fn shares_an_operand(ir: &Ir, op: Op) -> bool {
    op.operands(ir).iter().any(|operand| operand.single_use(ir).is_none() && operand.ty(ir).rank(ir) != Some(0))
}

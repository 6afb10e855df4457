//! The exchanges between devices that a plan has.

use smalti_shardy::pure::axis::Axes;

use crate::problem::Runs;
use crate::program::NodeId;
use crate::sharding::ShardingId;

/// The kinds of [`Collective`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CollectiveKind {
    /// Every device gets all pieces.
    AllGather,
    /// Every device gets the sum.
    AllReduce,
    /// Every device gets a piece of the sum.
    ReduceScatter,
    /// Every device sends a part of its piece to each other.
    AllToAll,
    /// Every device sends to one other.
    Permute,
    /// One device sends to all.
    Broadcast,
}

impl CollectiveKind {
    /// The name of its op in StableHLO.
    pub fn name(self) -> &'static str {
        match self {
            Self::AllGather => "all_gather",
            Self::AllReduce => "all_reduce",
            Self::ReduceScatter => "reduce_scatter",
            Self::AllToAll => "all_to_all",
            Self::Permute => "collective_permute",
            Self::Broadcast => "collective_broadcast",
        }
    }
}

/// Why an op needs a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// It needs an operand with another sharding.
    Operand,
    /// Each device computes only a partial result.
    Sum,
    /// It computes its result with another sharding than propagation gave that.
    Result,
    /// A device needs elements that its neighbours have.
    Halo,
    /// The op is a collective, in a `shard_map`.
    Manual,
}

/// An exchange between devices.
#[derive(Clone, Debug)]
pub struct Collective {
    /// What it does.
    pub kind: CollectiveKind,
    /// The axes along which data moves, in the order of the mesh.
    pub axes: Axes,
    /// The larger of what one device puts in and gets out, each time.
    pub bytes: u64,
    /// How often it runs.
    pub runs: Runs,
    /// The op that needs it.
    pub node: NodeId,
    /// The value that it moves.
    pub tensor: NodeId,
    /// Why the op needs it.
    pub purpose: Purpose,
    /// The sharding of the value before the reshard that this is a part of.
    pub from: ShardingId,
    /// Its sharding after that reshard.
    pub to: ShardingId,
    /// Whether XLA finds no way between those two but to gather the whole value.
    pub is_detour: bool,
    /// Whether it may send only a part of its buffers.
    pub is_upper_bound: bool,
}

impl Collective {
    pub(crate) fn is_running(&self) -> bool {
        self.runs.count > 0 && self.bytes > 0
    }

    /// The bytes of all its runs.
    pub fn total(&self) -> u64 {
        self.bytes.saturating_mul(self.runs.count)
    }
}

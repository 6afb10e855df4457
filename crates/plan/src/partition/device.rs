//! The program of one device, with only the sizes of its values.

use smallvec::SmallVec;

use crate::collective::Collective;
use crate::ids::ids;
use crate::problem::work::Work;
use crate::program::{NodeId, ScopeId};
use crate::sharding::ShardingId;

ids! {
    InstructionId;
    /// A collective of a plan.
    CollectiveId;
}

/// A value on a device.
pub struct Instruction {
    /// The node that it computes, or that needs it.
    pub node: NodeId,
    pub action: Action,
    pub operands: SmallVec<[InstructionId; 4]>,
    pub scope: ScopeId,
    /// The value that it holds a piece of, and how that is cut.
    pub tensor: NodeId,
    pub sharding: ShardingId,
    pub bytes: u64,
    /// What it computes, if its time depends on more than the sizes of its values.
    pub work: Option<Box<Work>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// What its node does, with that many multiplications and additions if it is a product.
    Compute {
        flops: u64,
    },
    /// Takes a smaller piece out of its operand.
    Slice,
    /// Joins its first operand and the halos that are the others.
    Join,
    Collective(CollectiveId),
    /// Nothing uses it.
    Dead,
}

pub struct DeviceProgram {
    /// Each comes after its operands, but for the next value of what a loop carries.
    pub instructions: Vec<Instruction>,
    pub collectives: Vec<Collective>,
    /// The piece of each node.
    pub values: Vec<InstructionId>,
}

//! What is to be done for each op of a block, worked out once however often the block runs.

use hashbrown::HashMap;
use smalti_ir::symbols::SymbolTable;
use smalti_ir::{Block, Function, Ir, Name, Op, Region, Result, Value, bail, error};
use smalti_shardy as sdy;
use smalti_stablehlo::stablehlo::{CompositeOp, OpKind};
use smalti_std::func::CallOp;

use crate::limits::steps_of;

/// The functions of a module.
pub(crate) struct Functions(SymbolTable);

impl Functions {
    pub fn new(ir: &Ir, module: Op) -> Self {
        Self(SymbolTable::new(ir, module))
    }

    pub fn body(&self, ir: &Ir, name: Name) -> Result<Region> {
        let function = self.0.get(name).and_then(|op| Function::of(ir, op));
        match function {
            Some(function) if !function.is_declaration(ir) => Ok(function.body(ir)),
            _ => bail!("the function @{} has no body", name.as_str(ir).escape_debug()),
        }
    }
}

/// How an op is run.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    /// Each device computes tensors from its own.
    Compute(OpKind),
    /// The devices of a group exchange tensors.
    Collective(OpKind),
    /// A tensor goes to or comes from the host or another device.
    Transfer(OpKind),
    /// `if` or `case`.
    Branch,
    While,
    /// Runs a function, whose values are its own.
    Call(Region),
    /// Runs the op's one region on its operands.
    Inline,
    ManualComputation,
    /// The results are the operands.
    /// Shardy's reshards and collectives are such: they move a tensor, which stays the same.
    Forward,
    /// There is no result. So it is for a sharding group.
    Skip,
    SdyConstant,
    Tuple,
    TupleElement,
    Token,
    PartitionId,
    ReplicaId,
}

impl Action {
    pub fn of(ir: &Ir, functions: &Functions, op: Op) -> Result<Self> {
        if let Some(call) = op.cast::<CallOp>(ir) {
            return functions.body(ir, call.callee(ir)).map(Self::Call);
        }
        if let Some(composite) = op.cast::<CompositeOp>(ir) {
            return functions.body(ir, composite.decomposition(ir)).map(Self::Call);
        }
        if let Some(kind) = sdy::OpKind::of(ir, op) {
            return Ok(match kind {
                sdy::OpKind::Constant => Self::SdyConstant,
                sdy::OpKind::ManualComputation => Self::ManualComputation,
                sdy::OpKind::NamedComputation => Self::Inline,
                sdy::OpKind::ShardingGroup | sdy::OpKind::Mesh => Self::Skip,
                _ => Self::Forward,
            });
        }
        let unknown = || error!("cannot be evaluated: only StableHLO, CHLO, sdy and calls can");
        let kind = OpKind::of(ir, op).ok_or_else(unknown)?;
        Ok(match kind {
            OpKind::AllGather
            | OpKind::AllReduce
            | OpKind::AllToAll
            | OpKind::CollectiveBroadcast
            | OpKind::CollectivePermute
            | OpKind::CollectiveReduce
            | OpKind::CrossReplicaSum
            | OpKind::ReduceScatter => Self::Collective(kind),
            OpKind::Infeed | OpKind::Outfeed | OpKind::Send | OpKind::Recv => Self::Transfer(kind),
            OpKind::If | OpKind::Case => Self::Branch,
            OpKind::While => Self::While,
            // A future holds its tensor from the start.
            OpKind::AsyncStart => Self::Inline,
            OpKind::AsyncDone | OpKind::OptimizationBarrier => Self::Forward,
            OpKind::Tuple => Self::Tuple,
            OpKind::GetTupleElement => Self::TupleElement,
            OpKind::AfterAll | OpKind::CreateToken => Self::Token,
            OpKind::PartitionId => Self::PartitionId,
            OpKind::ReplicaId => Self::ReplicaId,
            _ => Self::Compute(kind),
        })
    }
}

pub(super) struct Instruction {
    pub op: Op,
    pub action: Action,
    pub steps: u64,
    /// The values of the block that nothing needs once this op has run.
    pub last_uses: Vec<Value>,
}

pub(super) struct Schedule {
    pub block: Block,
    pub instructions: Vec<Instruction>,
    pub terminator: Op,
}

impl Schedule {
    pub fn new(ir: &Ir, functions: &Functions, region: Region) -> Result<Self> {
        let block = region.single_block(ir).ok_or_else(|| error!("a region of several blocks cannot be evaluated"))?;
        let terminator = block.last_op(ir).ok_or_else(|| error!("an empty block cannot be evaluated"))?;
        let mut instructions = Vec::new();
        for op in block.ops(ir).filter(|&op| op != terminator) {
            let action = Action::of(ir, functions, op).map_err(|error| op.blame(ir, error))?;
            instructions.push(Instruction { op, action, steps: steps_of(ir, op), last_uses: Vec::new() });
        }

        let positions: HashMap<Op, usize> = block.ops(ir).zip(0..).collect();
        let results = block.ops(ir).flat_map(|op| op.results(ir));
        for &value in block.arguments(ir).iter().chain(results) {
            // A use inside a region counts as one by the op that holds the region.
            let users = value.users(ir).filter_map(|user| block.ancestor_of(ir, user));
            let last = users.chain(value.defining_op(ir)).map(|op| positions[&op]).max().unwrap_or(0);
            // What the terminator uses has no instruction to end at.
            if let Some(instruction) = instructions.get_mut(last) {
                instruction.last_uses.push(value);
            }
        }
        Ok(Self { block, instructions, terminator })
    }
}

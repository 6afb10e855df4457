//! Makes the program that each device runs, as XLA's partitioner does, but only with the sizes of its values.
//!
//! The nodes are visited in order. For each op, a [`strategy`] says how its operands must be sharded and how its
//! results then come out. A [`route`] takes each operand there, and each result on to the sharding that propagation
//! gave it.
//!
//! Take `x[B, K] @ w[K, N]`, where `K` is sharded on `model` in both and the result is to be replicated. The strategy
//! leaves the operands as they are, and says that the result is a partial sum over `model`. That adds an all-reduce.
//!
//! After a node has been visited, its value on the device has exactly the sharding that propagation gave the node, so
//! its users need not know how it was computed. Strategies and routes are worked out once for each distinct case. A
//! reshard that was made before in the same scope is used again, and so is an op.

mod convolution;
mod device;
mod exchanges;
mod halo;
mod lookup;
mod merge;
mod product;
mod route;
mod situations;
mod strategy;

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Result, interrupt};
use smalti_shardy::pure::TensorSharding;
use smalti_shardy::pure::axis::{self, Axes};

pub use self::device::{Action, CollectiveId, DeviceProgram, Instruction, InstructionId};
use self::route::Route;
use self::strategy::{Grouping, Strategy};
use crate::collective::Purpose;
use crate::ids::{self, Id, Interner};
use crate::mesh::SizedMeshes;
use crate::problem::work::Pieces;
use crate::problem::{Problem, SignatureId};
use crate::program::{Kind, ManualId, NodeId, Operation, ScopeId, ScopeKind, Shape};
use crate::sharding::{Sharding, ShardingId};

/// What the partitioner is given.
pub struct Sharded<'a> {
    pub problem: &'a Problem,
    pub meshes: &'a SizedMeshes<'a>,
    pub manual_axes: &'a [Axes],
    pub shapes: &'a [&'a Shape],
    pub sharding_of: &'a [ShardingId],
    /// Any sharding of the program.
    pub example: Option<&'a TensorSharding>,
}

pub fn partition(sharded: &Sharded<'_>, shardings: &mut Interner<ShardingId, Sharding>) -> Result<DeviceProgram> {
    let program = &sharded.problem.program;
    let mut partitioner = Partitioner {
        sharded,
        shardings,
        device: DeviceProgram {
            instructions: Vec::with_capacity(program.nodes.len()),
            collectives: Vec::new(),
            values: vec![InstructionId::default(); program.nodes.len()],
        },
        strategies: HashMap::new(),
        routes: HashMap::new(),
        reshards: HashMap::new(),
        computed: HashMap::new(),
        sliced_axes: HashMap::new(),
    };
    for id in program.ids() {
        if id.index() % 4096 == 0 {
            interrupt::check()?;
        }
        partitioner.node(id)?;
    }
    let Partitioner { mut device, sliced_axes, .. } = partitioner;
    merge::merge_collectives(sharded.problem, &mut device, &sliced_axes);
    Ok(device)
}

/// A piece of the value of a node.
#[derive(Clone, Copy)]
struct Piece {
    node: NodeId,
    value: InstructionId,
    sharding: ShardingId,
}

/// For what a piece is resharded.
#[derive(Clone, Copy)]
struct Need {
    node: NodeId,
    scope: ScopeId,
    purpose: Purpose,
    grouping: Grouping,
}

type Operands = SmallVec<[InstructionId; 4]>;

/// All that decides the strategy of an op.
#[derive(PartialEq, Eq, Hash)]
struct StrategyKey {
    signature: SignatureId,
    /// Those of the operands, and then of the results.
    shardings: SmallVec<[ShardingId; 4]>,
}

/// All that must be equal for XLA to use one step of a reshard twice.
#[derive(PartialEq, Eq, Hash)]
struct ReshardKey {
    value: InstructionId,
    /// The reshape through which the value is seen.
    reshape: Option<NodeId>,
    from: ShardingId,
    to: ShardingId,
    scope: ScopeId,
    grouping: Grouping,
}

struct Partitioner<'a> {
    sharded: &'a Sharded<'a>,
    shardings: &'a mut Interner<ShardingId, Sharding>,
    device: DeviceProgram,
    strategies: HashMap<StrategyKey, Rc<Strategy<ShardingId>>>,
    routes: HashMap<(ShardingId, ShardingId, ManualId), Rc<Route<ShardingId>>>,
    reshards: HashMap<ReshardKey, InstructionId>,
    /// For common subexpressions: the first node that computed something, by its class of equal ops, the sharding of
    /// its result, and its operands.
    computed: HashMap<(NodeId, ShardingId, Operands), NodeId>,
    /// The axes that each slice of a reshard adds.
    sliced_axes: HashMap<InstructionId, Axes>,
}

impl Partitioner<'_> {
    fn node(&mut self, id: NodeId) -> Result<()> {
        let program = &self.sharded.problem.program;
        let node = &program.nodes[id];
        let own = self.sharded.sharding_of[id];
        let need = Need { node: id, scope: node.scope, purpose: Purpose::Operand, grouping: Grouping::Whole };
        self.device.values[id] = match program.kind(id) {
            // It has got its value with its op.
            Kind::Project(_) => return Ok(()),
            Kind::Constraint | Kind::Reshard | Kind::PropagationBarrier(_) => self.reshard(node.operands[0], own, need),
            Kind::EnterManual => {
                let outside = self.sharded.sharding_of[node.operands[0]];
                let piece = Piece {
                    sharding: self.without_manual(outside, node.manual),
                    node: id,
                    ..self.piece(node.operands[0])
                };
                self.move_piece(piece, own, need).value
            }
            Kind::LeaveManual => {
                let inside = self.without_manual(own, node.manual);
                self.reshard(node.operands[0], inside, need)
            }
            Kind::Carried => {
                let first =
                    self.reshard(node.operands[0], own, Need { scope: program.scopes[node.scope].parent, ..need });
                self.compute(id, smallvec::smallvec![first], own)
            }
            Kind::Exit => self.exit(id, need),
            Kind::Argument { .. }
            | Kind::Constant(_)
            | Kind::Iota(_)
            | Kind::Elementwise(_)
            | Kind::Result { .. }
            | Kind::Transfer { .. }
                if self.shardings[own].unreduced.is_empty() =>
            {
                // These need no strategy: all operands but scalars are sharded as the result is.
                let operands = node.operands.iter().map(|&operand| {
                    let sharding = if program.is_scalar(operand) { ShardingId::default() } else { own };
                    self.reshard(operand, sharding, need)
                });
                let operands = operands.collect();
                match self.computed_before(id, own, &operands) {
                    Some(earlier) => self.device.values[earlier],
                    None => self.compute(id, operands, own),
                }
            }
            _ => return self.op(id, need),
        };
        Ok(())
    }

    fn exit(&mut self, id: NodeId, need: Need) -> InstructionId {
        let program = &self.sharded.problem.program;
        let node = &program.nodes[id];
        let own = self.sharded.sharding_of[id];
        let operands = match program.scopes[node.inner].kind {
            ScopeKind::Loop { .. } => {
                // Only now is the body partitioned, so the back edge of the carried value is added here.
                let carried = node.operands[0];
                let next = self.reshard(program.operands(carried)[1], own, Need { scope: node.inner, ..need });
                let carried = self.device.values[carried];
                self.device.instructions[carried].operands.push(next);
                smallvec::smallvec![carried]
            }
            _ => node
                .operands
                .iter()
                .map(|&it| self.reshard(it, own, Need { scope: self.scope_of_exit(id, it), ..need }))
                .collect(),
        };
        self.compute(id, operands, own)
    }

    /// What an arm yields is resharded in that arm.
    fn scope_of_exit(&self, exit: NodeId, operand: NodeId) -> ScopeId {
        let program = &self.sharded.problem.program;
        let is_conditional = program.scopes[program.nodes[exit].inner].kind == ScopeKind::Conditional;
        program.nodes[if is_conditional { operand } else { exit }].scope
    }

    /// Reshards the operands of an op as its strategy says, computes it, and brings each result to its own sharding.
    fn op(&mut self, id: NodeId, need: Need) -> Result<()> {
        let program = &self.sharded.problem.program;
        let strategy = self.strategy(id);
        let mut operands = Operands::new();
        let mut shardings = SmallVec::<[ShardingId; 4]>::new();
        for (&operand, reshards) in program.operands(id).iter().zip(&strategy.operands) {
            let mut piece = self.piece(operand);
            for reshard in reshards {
                piece = self.move_piece(piece, reshard.sharding, Need { grouping: reshard.grouping, ..need });
            }
            operands.push(piece.value);
            shardings.push(piece.sharding);
        }
        let first_result = program.results(id).next().unwrap_or(id);
        if let Some(earlier) = self.computed_before(id, self.sharded.sharding_of[first_result], &operands) {
            for (result, same) in program.results(id).zip(program.results(earlier)) {
                let piece = Piece { node: result, ..self.piece(same) };
                self.device.values[result] = self.move_piece(piece, self.sharded.sharding_of[result], need).value;
            }
            return Ok(());
        }
        if matches!(program.kind(id), Kind::DynamicUpdateSlice)
            || matches!(program.kind(id).operation(), Some(Operation::Scatter(_)))
        {
            operands[0] = self.own_copy(operands[0]);
        }
        if !strategy.halos.is_empty() {
            operands[0] = self.exchange_halos(id, operands[0], &strategy);
        }
        let whole = match program.kind(id) {
            Kind::Reshape => operands[0],
            // An op with several results is no tensor itself.
            _ if first_result != id => self.compute(id, operands, ShardingId::default()),
            _ => self.compute(id, operands, strategy.results[0]),
        };
        self.describe(id, whole, &shardings, strategy.results[0])?;
        self.device.values[id] = whole;
        // All projections come straight after the op, before the collectives of any of them.
        let pieces = program.results(id).zip(&strategy.results).map(|(node, &sharding)| {
            let value = if node == id { whole } else { self.compute(node, smallvec::smallvec![whole], sharding) };
            Piece { node, value, sharding }
        });
        for piece in pieces.collect::<SmallVec<[_; 2]>>() {
            let need = Need { purpose: Purpose::Sum, ..need };
            let piece = self.sum(piece, &strategy, need);
            let wanted = self.sharded.sharding_of[piece.node];
            self.device.values[piece.node] =
                self.move_piece(piece, wanted, Need { purpose: Purpose::Result, ..need }).value;
        }
        Ok(())
    }

    /// An op that overwrites a tensor full of one value gets its own, since that is cheaper to make than to copy.
    fn own_copy(&mut self, value: InstructionId) -> InstructionId {
        let Instruction { node, action, ref operands, sharding, .. } = self.device.instructions[value];
        let is_fill = matches!(self.sharded.problem.program.kind(node), Kind::Broadcast(places) if places.is_empty());
        match action {
            Action::Compute { .. } if is_fill => self.compute(node, operands.clone(), sharding),
            _ => value,
        }
    }

    /// Notes the work of a product or a kernel, or that `instruction` is a collective of the program's own.
    fn describe(
        &mut self,
        id: NodeId,
        instruction: InstructionId,
        operands: &[ShardingId],
        result: ShardingId,
    ) -> Result<()> {
        let Sharded { problem, shapes, .. } = *self.sharded;
        let program = &problem.program;
        let kind = program.kind(id);
        if !kind.is_product()
            && !matches!(kind.operation(), Some(Operation::CustomCall(_) | Operation::Collective { .. }))
        {
            return Ok(());
        }
        let local = |tensor: NodeId, sharding: ShardingId| self.shardings[sharding].local_dims(&shapes[tensor].dims);
        let pieces = Pieces {
            operand: &|index| local(program.operands(id)[index], operands[index]),
            first_result: local(program.results(id).next().unwrap_or(id), result),
            whole: &|tensor| &shapes[tensor].dims,
        };
        if let Some(work) = problem.work(id, &pieces) {
            let described = &mut self.device.instructions[instruction];
            described.action = Action::Compute { flops: if kind.is_product() { work.flops as u64 } else { 0 } };
            described.work = Some(Box::new(work));
        }
        self.own_collective(id, instruction, result)
    }

    /// Makes `instruction` a collective if the op `id` is one.
    fn own_collective(&mut self, id: NodeId, instruction: InstructionId, result: ShardingId) -> Result<()> {
        let program = &self.sharded.problem.program;
        let Some(&Operation::Collective { kind, ref axes, is_ragged }) = program.kind(id).operation() else {
            return Ok(());
        };
        let axes = axis::canonical_set(self.sharded.meshes.resolve(axes.iter().copied())?);
        let sent = if is_ragged { &program.operands(id)[..1] } else { program.operands(id) };
        let bytes = |tensor: NodeId| self.bytes(tensor, self.sharded.sharding_of[tensor]);
        let put_in = sent.iter().map(|&it| bytes(it)).fold(0, u64::saturating_add);
        let taken_out = program.results(id).map(bytes).fold(0, u64::saturating_add);
        let is_among_one = axes.is_empty() && program.nodes[id].manual != ManualId::default();
        if !is_among_one && let Some(&tensor) = sent.first() {
            let scope = program.nodes[id].scope;
            let need = Need { node: id, scope, purpose: Purpose::Manual, grouping: Grouping::Whole };
            let collective = self.collective(kind, axes, put_in.max(taken_out), self.piece(tensor), result, need);
            self.device.collectives[collective].is_upper_bound = is_ragged;
            self.device.instructions[instruction].action = Action::Collective(collective);
        }
        Ok(())
    }

    fn without_manual(&mut self, sharding: ShardingId, manual: ManualId) -> ShardingId {
        let without = |axes: &Axes| axis::difference(axes, &self.sharded.manual_axes[manual]);
        let Sharding { dims, unreduced } = &self.shardings[sharding];
        let inside = Sharding { dims: dims.iter().map(without).collect(), unreduced: without(unreduced) };
        self.shardings.intern(inside)
    }

    fn piece(&self, node: NodeId) -> Piece {
        Piece { node, value: self.device.values[node], sharding: self.sharded.sharding_of[node] }
    }

    fn bytes(&self, node: NodeId, sharding: ShardingId) -> u64 {
        self.shardings[sharding].local_bytes(self.sharded.shapes[node])
    }

    /// Adds an instruction that gives `bytes` of the value of `piece`, and gives that new piece.
    fn add(&mut self, action: Action, operands: Operands, piece: Piece, bytes: u64, need: Need) -> Piece {
        let Need { node, scope, .. } = need;
        let instruction = Instruction {
            node,
            action,
            operands,
            scope,
            tensor: piece.node,
            sharding: piece.sharding,
            bytes,
            work: None,
        };
        Piece { value: ids::push(&mut self.device.instructions, instruction), ..piece }
    }

    fn compute(&mut self, id: NodeId, operands: Operands, sharding: ShardingId) -> InstructionId {
        let scope = self.sharded.problem.program.nodes[id].scope;
        let bytes = self.bytes(id, sharding);
        let instruction = Instruction {
            node: id,
            action: Action::Compute { flops: 0 },
            operands,
            scope,
            tensor: id,
            sharding,
            bytes,
            work: None,
        };
        ids::push(&mut self.device.instructions, instruction)
    }

    /// An earlier node that does the same with the same pieces.
    fn computed_before(&mut self, id: NodeId, sharding: ShardingId, operands: &Operands) -> Option<NodeId> {
        let first = *self.computed.entry((self.sharded.problem.leaders[id]?, sharding, operands.clone())).or_insert(id);
        (first != id).then_some(first)
    }
}

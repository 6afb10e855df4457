//! The program as propagation sees it: for each op, the rule that ties the shardings of its tensors together.

use std::ops::Range;

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_shardy::pure::{OpClass, Rule, RuleId};

use crate::ids::{self, Lists, ids};
use crate::program::{Kind, NodeId, Program, ScopeKind, SpecId, prepare};

ids! {
    /// Ties are numbered in the order in which Shardy visits their ops.
    TieId;
}

/// The size of every factor of an elementwise rule. Any would do, and with one, far fewer steps differ.
const ANY_SIZE: i64 = 1 << 20;

pub struct Tie {
    pub node: NodeId,
    pub rule: RuleId,
    slots: Range<u32>,
    pub class: OpClass,
    pub is_elementwise: bool,
    /// Whether its rule gives all its tensors the same sharding.
    pub is_identity: bool,
    pub shares_an_operand: bool,
    /// At the border of a `shard_map`, the position of the tensor that is outside.
    pub outer: Option<usize>,
}

pub struct Ties {
    /// The node that holds the sharding of each node. The ends of a loop share one, and so do the members of a group.
    pub holders: Vec<NodeId>,
    pub all: Vec<Tie>,
    /// Between each result of the program and the value that is returned for it.
    pub returns: Range<usize>,
    slots: Vec<NodeId>,
    /// The ties to look at again once a sharding has changed. Their order decides who wins a conflict.
    pub concerned: Lists<TieId>,
    /// The shardings before propagation, each with the node that states it.
    pub initial: Vec<(NodeId, SpecId, NodeId)>,
}

impl Ties {
    pub fn new(program: &mut Program, rules: &[Option<RuleId>], users: &Lists<NodeId>) -> Self {
        let holders = holders(program);
        let mut all = Vec::new();
        let mut slots = Vec::new();
        let mut identities = HashMap::new();
        let (results, others): (Vec<NodeId>, Vec<NodeId>) =
            program.ids().partition(|&id| matches!(program.kind(id), Kind::Result { .. }));
        let mut first_return = 0;
        for (is_return, ids) in [(false, others), (true, results)] {
            first_return = if is_return { all.len() } else { first_return };
            for node in ids {
                let Some((class, mut tensors)) = class_and_tensors(program, node, rules[node].is_some()) else {
                    continue;
                };
                let is_identity = rules[node].is_none();
                if tensors.iter().all(|&tensor| program.is_scalar(tensor)) {
                    continue;
                }
                if is_identity {
                    tensors.retain(|tensor| !program.is_scalar(*tensor));
                }
                let operands = &tensors[..tensors.len() - program.results(node).count()];
                let rank = program.dims(node).len();
                let rule = rules[node].unwrap_or_else(|| {
                    let identity = || Rule::identity(&vec![ANY_SIZE; rank], operands.len());
                    *identities.entry((rank, operands.len())).or_insert_with(|| program.rules.intern(identity()))
                });
                let kind = program.kind(node);
                all.push(Tie {
                    node,
                    rule,
                    slots: slots.len() as u32..(slots.len() + tensors.len()) as u32,
                    class,
                    is_elementwise: matches!(
                        kind,
                        Kind::Elementwise(_) | Kind::Constraint | Kind::PropagationBarrier(_)
                    ),
                    is_identity,
                    shares_an_operand: operands.iter().any(|&it| users[it].len() > 1 && !program.is_scalar(it)),
                    outer: match kind {
                        Kind::EnterManual => Some(0),
                        Kind::LeaveManual => Some(1),
                        _ => None,
                    },
                });
                slots.extend(tensors.iter().map(|&tensor| holders[tensor]));
            }
        }
        // MLIR lists the latest use of a value first.
        let tensors_of =
            |id: TieId| slots[all[id].slots.start as usize..all[id].slots.end as usize].iter().map(move |&it| (it, id));
        let ordinary = ids::all::<TieId>(first_return);
        let is_maker =
            |&(tensor, id): &(NodeId, TieId)| tensors_of(id).next_back().is_some_and(|(last, _)| last == tensor);
        let makers = ordinary.clone().flat_map(tensors_of).filter(is_maker);
        let readers = ordinary.rev().flat_map(tensors_of).filter(|pair| !is_maker(pair));
        let concerned = Lists::new(program.nodes.len(), makers.chain(readers));
        let initial = initial(program, &holders, users);
        Self { holders, returns: first_return..all.len(), all, slots, concerned, initial }
    }

    /// The holders of the operands and then the results of `tie`.
    pub fn slots(&self, tie: &Tie) -> &[NodeId] {
        &self.slots[tie.slots.start as usize..tie.slots.end as usize]
    }
}

fn class_and_tensors(program: &Program, id: NodeId, has_rule: bool) -> Option<(OpClass, SmallVec<[NodeId; 4]>)> {
    let mut operands = program.operands(id);
    let class = match program.kind(id) {
        Kind::Elementwise(_) | Kind::Constraint | Kind::Transfer { .. } => OpClass::Rearranging,
        Kind::EnterManual | Kind::LeaveManual => OpClass::Edge,
        Kind::Exit => {
            if is_loop_exit(program, id) {
                operands = program.operands(operands[0]);
            }
            OpClass::Edge
        }
        &Kind::PropagationBarrier(direction) => OpClass::Barrier(direction),
        Kind::Result { .. } => OpClass::Return,
        _ if !has_rule => return None,
        Kind::Reshape | Kind::Transpose(_) => OpClass::Rearranging,
        Kind::DynamicSlice | Kind::DynamicUpdateSlice => OpClass::DynamicSlice,
        // A broadcast of a scalar ties nothing.
        Kind::Broadcast(places) if places.is_empty() => return None,
        Kind::Broadcast(_) => OpClass::Broadcast,
        _ => OpClass::Other,
    };
    Some((class, operands.iter().copied().chain(program.results(id)).collect()))
}

fn is_loop_exit(program: &Program, id: NodeId) -> bool {
    *program.kind(id) == Kind::Exit && matches!(program.scopes[program.nodes[id].inner].kind, ScopeKind::Loop { .. })
}

fn holders(program: &Program) -> Vec<NodeId> {
    let mut holders: Vec<NodeId> = program.ids().collect();
    let root = |holders: &[NodeId], mut id: NodeId| {
        while holders[id] != id {
            id = holders[id];
        }
        id
    };
    for id in program.ids().filter(|&id| is_loop_exit(program, id)) {
        holders[id] = program.operands(id)[0];
    }
    // A member with an annotation of its own keeps it, unless it is the first.
    for group in &program.groups {
        let is_annotated = |member: &&NodeId| program.nodes[**member].spec.is_some();
        let Some(&leader) = group.iter().find(is_annotated).or(group.first()) else { continue };
        let leader = root(&holders, leader);
        for &member in group {
            let member = root(&holders, member);
            if program.nodes[member].spec.is_none() && program.dims(member) == program.dims(leader) {
                holders[member] = leader;
            }
        }
    }
    program.ids().map(|id| root(&holders, id)).collect()
}

/// A closed constraint is copied to its operand, since propagation could not keep that from getting more axes.
fn initial(program: &Program, holders: &[NodeId], users: &Lists<NodeId>) -> Vec<(NodeId, SpecId, NodeId)> {
    let mut initial = Vec::new();
    for id in program.ids().filter(|&id| holders[id] == id) {
        let own = program.nodes[id].spec;
        let says_nothing =
            own.is_none_or(|spec| program.specs[spec].dims.iter().all(|dim| dim.is_open && dim.axes.is_empty()));
        let is_edge = matches!(program.kind(id), Kind::Carried | Kind::Exit | Kind::EnterManual);
        let stater = match prepare::sole_demand(program, &users[id]) {
            Some(constraint) if says_nothing && !is_edge && (own.is_none() || !program.is_scalar(id)) => constraint,
            _ => id,
        };
        initial.extend(program.nodes[stater].spec.map(|spec| (id, spec, stater)));
    }
    initial
}

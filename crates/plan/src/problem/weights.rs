//! Which arguments are the weights of a model, and which values are those weights or their gradients.
//!
//! Nothing in a program says so. An argument is taken for a weight if the model computes with it, and
//!
//! - a result is made from it element by element, as an optimizer's update is; or
//! - it is the matrix of a product in the forward pass, or the table of a lookup; or
//! - another leaf of its pytree is one of those.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::ids::{self, Lists};
use crate::program::{Kind, NodeId, Operation, PortId, Program};
use crate::source::{Phase, Sources};

/// How many arguments to keep track of that a value is made from element by element.
const MAX_BLENDED: usize = 6;

/// How many weights of its shape a result is compared with, which keeps the search for gradients linear.
const MAX_ALIKE: usize = 256;

/// What a value is to a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// The weight itself, at most converted, scaled, rearranged or picked from a stack.
    Weight(PortId),
    /// Its gradient, or its update.
    Gradient(PortId),
}

pub struct Weights {
    /// The argument that each value is, at most converted, scaled, rearranged or picked from a stack.
    pub viewed: Vec<Option<PortId>>,
    pub relations: Vec<Option<Relation>>,
    pub is_weight: Vec<bool>,
    /// For each argument, the result of its shape that is made from it element by element or in place.
    pub updates: Vec<Option<PortId>>,
}

impl Weights {
    pub fn new(program: &Program, sources: &Sources, users: &Lists<NodeId>) -> Self {
        let viewed = viewed(program);
        let updates = updates(program, &viewed);
        let is_weight = choose(program, sources, users, &viewed, &updates);
        let weight = |id: NodeId| {
            let port = viewed[id]?;
            // A gain that is broadcast over a batch is no longer the weight.
            let is_no_larger = program.shape(id).count() <= program.shape(program.ports[port].node).count();
            (is_weight[port] && is_no_larger).then_some(Relation::Weight(port))
        };
        let relations = program.ids().map(weight).collect();
        let mut weights = Self { relations, viewed, is_weight, updates };
        weights.mark_gradients(program, sources);
        weights
    }

    /// Goes back from each result that belongs to a weight, as far as the products that make its gradient.
    fn mark_gradients(&mut self, program: &Program, sources: &Sources) {
        let ports = || ids::all::<PortId>(program.ports.len());
        let path = |port: PortId| &program.ports[port].name[program.ports[port].root().len()..];
        let mut by_shape: HashMap<_, Vec<PortId>> = HashMap::new();
        let mut pending = Vec::new();
        for port in ports().filter(|&port| self.is_weight[port] && self.viewed[program.ports[port].node] == Some(port))
        {
            match self.updates[port] {
                Some(result) => pending.push((program.ports[result].node, port)),
                None => by_shape.entry(program.dims(program.ports[port].node)).or_default().push(port),
            }
        }
        // What `jax.grad` returns has the shapes and the paths of the weights.
        for result in ports().filter(|&port| program.ports[port].is_result) {
            let node = program.ports[result].node;
            if sources.phase(node) != Phase::Backward {
                continue;
            }
            let Some(alike) = by_shape.get(program.dims(node)) else { continue };
            let weight = alike.iter().take(MAX_ALIKE).find(|&&weight| path(result).ends_with(path(weight)));
            pending.extend(weight.map(|&weight| (node, weight)));
        }
        while let Some((id, weight)) = pending.pop() {
            if self.viewed[id].is_some() || self.relations[id].is_some() || program.is_scalar(id) {
                continue;
            }
            self.relations[id] = Some(Relation::Gradient(weight));
            let passes_on = match program.kind(id) {
                Kind::Elementwise(_) | Kind::DynamicUpdateSlice | Kind::Carried | Kind::Exit | Kind::Result { .. } => {
                    true
                }
                Kind::Pad { .. } | Kind::Concatenate(_) => true,
                kind => kind.keeps_elements() || matches!(kind.operation(), Some(Operation::Collective { .. })),
            };
            if passes_on {
                pending.extend(program.operands(id).iter().map(|&operand| (operand, weight)));
            }
        }
    }
}

/// Computes [`Weights::viewed`].
fn viewed(program: &Program) -> Vec<Option<PortId>> {
    let mut viewed = vec![None; program.nodes.len()];
    // A node that stands for several layers goes by the first of them.
    for port in ids::all::<PortId>(program.ports.len()).rev().filter(|&port| !program.ports[port].is_result) {
        viewed[program.ports[port].node] = Some(port);
    }
    for id in program.ids() {
        let mut tensors = program.operands(id).iter().filter(|&&operand| !program.is_scalar(operand));
        let (Some(&only), None) = (tensors.next(), tensors.next()) else { continue };
        let is_view = match program.kind(id) {
            Kind::Elementwise(_) | Kind::Slice { .. } | Kind::DynamicSlice | Kind::Broadcast(_) | Kind::Pad { .. } => {
                true
            }
            Kind::Exit | Kind::Reverse(_) => true,
            kind => kind.keeps_elements() || matches!(kind.operation(), Some(Operation::Collective { .. })),
        };
        if is_view {
            viewed[id] = viewed[only];
        }
    }
    viewed
}

/// Computes [`Weights::updates`].
fn updates(program: &Program, viewed: &[Option<PortId>]) -> Vec<Option<PortId>> {
    // The arguments that each value is made from, the nearest first.
    let mut blends: Vec<SmallVec<[PortId; MAX_BLENDED]>> = Vec::with_capacity(program.nodes.len());
    for id in program.ids() {
        let operands = match program.kind(id) {
            Kind::Elementwise(_) | Kind::Exit | Kind::Result { .. } => program.operands(id),
            Kind::DynamicUpdateSlice | Kind::Carried => &program.operands(id)[..1],
            kind if kind.keeps_elements() || matches!(kind.operation(), Some(Operation::Scatter(_))) => {
                &program.operands(id)[..1]
            }
            _ => &[],
        };
        let mut blend = SmallVec::new();
        if matches!(program.kind(id), Kind::Argument { .. }) {
            blend.extend(viewed[id]);
        }
        let tensors = operands.iter().filter(|&&operand| !program.is_scalar(operand));
        for &port in tensors.flat_map(|&operand| &blends[operand]) {
            if blend.len() < MAX_BLENDED && !blend.contains(&port) {
                blend.push(port);
            }
        }
        blends.push(blend);
    }
    // A weight's update is also made from the optimizer's state, so results that are made from fewer choose first.
    let mut results: Vec<PortId> =
        ids::all::<PortId>(program.ports.len()).filter(|&port| program.ports[port].is_result).collect();
    results.sort_by_key(|&result| blends[program.ports[result].node].len());
    let mut updates = vec![None; program.ports.len()];
    let mut taken = HashSet::new();
    for result in results {
        let node = program.ports[result].node;
        let fits = |&&port: &&PortId| {
            updates[port].is_none() && program.shape(program.ports[port].node) == program.shape(node)
        };
        // A value that is returned twice updates only one argument.
        if let Some(&argument) = blends[node].iter().find(fits)
            && taken.insert(node)
        {
            updates[argument] = Some(result);
        }
    }
    updates
}

/// Whether each port is a weight, by the three rules at the top of this file.
fn choose(
    program: &Program,
    sources: &Sources,
    users: &Lists<NodeId>,
    viewed: &[Option<PortId>],
    updates: &[Option<PortId>],
) -> Vec<bool> {
    let is_leaf = |port: PortId| program.ports[port].root() != program.ports[port].name;
    let has_backward = program.ids().any(|id| sources.phase(id) == Phase::Backward);
    let mut is_used = vec![false; program.ports.len()];
    let mut is_weight = vec![false; program.ports.len()];
    for id in program.ids().filter(|&id| sources.phase(id) == Phase::Forward) {
        let Some(port) = viewed[id].filter(|&port| program.shape(program.ports[port].node).element.is_float) else {
            continue;
        };
        for &user in users[id].iter().filter(|&&user| sources.phase(user) == Phase::Forward) {
            let kind = program.kind(user);
            let operands = program.operands(user);
            let is_table = matches!(kind.operation(), Some(Operation::Gather(_))) && operands[0] == id;
            let is_matrix = kind.is_product() && !matches!(kind, Kind::Dot(dot) if !dot.batch[0].is_empty()) && {
                // Of two arguments, the one in a pytree is more likely the weight, and else the second.
                let rival = viewed[operands[usize::from(operands[0] == id)]];
                rival.is_none_or(|rival| (is_leaf(port), operands[1] == id) > (is_leaf(rival), operands[0] == id))
            };
            is_used[port] |=
                is_table || kind.is_product() || matches!(kind, Kind::Broadcast(_)) || kind.custom_call().is_some();
            is_weight[port] |= is_table || is_matrix || (is_used[port] && has_backward && updates[port].is_some());
        }
    }
    let ports = || ids::all::<PortId>(program.ports.len());
    let trees: HashSet<&str> = ports().filter(|&port| is_weight[port]).map(|port| program.ports[port].root()).collect();
    // A port in a folded layer is what the one that stands for it is.
    let decide = |port: PortId| {
        if program.ports[port].is_result {
            return false;
        }
        let standing = viewed[program.ports[port].node];
        standing.is_some_and(|it| is_weight[it] || (is_used[it] && trees.contains(program.ports[it].root())))
    };
    ports().map(decide).collect()
}

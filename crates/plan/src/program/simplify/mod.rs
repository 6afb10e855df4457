//! The rewrites that XLA makes before it propagates shardings, as far as they change shardings or memory.
//!
//! One pass goes through the nodes in order. A rewrite adds nodes at the end, each of which is simplified in turn, and
//! names the one that replaces the old. Like XLA's, it does not look across the border of a loop or conditional, and
//! merges no equal ops: that comes only after partitioning.

mod elementwise;
mod products;
mod slices;
mod views;

use super::{Constant, Dims, Element, Kind, Node, NodeId, Operation, Program, Shape};
use crate::ids::{self, Id};

/// The program must be in order, and is left for [`tidy`](super::order::tidy).
pub fn simplify(program: &mut Program) {
    let mut uses = vec![0; program.nodes.len()];
    for &operand in program.nodes.iter().flat_map(|node| &node.operands) {
        uses[operand] += 1;
    }
    let mut replacements: Vec<NodeId> = program.ids().collect();
    let mut simplifier = Simplifier { program, uses, current: NodeId::default() };
    for id in ids::all::<NodeId>(replacements.len()) {
        for operand in &mut simplifier.program.nodes[id].operands {
            *operand = replacements[*operand];
        }
        simplifier.current = id;
        if let Some(new) = simplifier.rewrite(id) {
            // A new node has only the users of the old. Any other loses the old one's use, but keeps the rest.
            let is_new = new.index() >= replacements.len() && simplifier.uses[new] == 0;
            let other_uses = if is_new { 0 } else { simplifier.uses[new].saturating_sub(1) };
            simplifier.uses[new] = simplifier.uses[id] + other_uses;
            replacements[id] = new;
        }
    }
    program.redirect(|id| replacements.get(id.index()).copied().unwrap_or(id));
}

struct Simplifier<'a> {
    program: &'a mut Program,
    /// How many operands refer to each node. Some rewrites apply only to a node with one user.
    uses: Vec<u32>,
    /// The node being rewritten, whose place and source the new ones get.
    current: NodeId,
}

impl Simplifier<'_> {
    /// A simpler node with the value of `id`, whose operands are simplified.
    fn rewrite(&mut self, id: NodeId) -> Option<NodeId> {
        match self.program.kind(id).clone() {
            Kind::Elementwise(function) => self.elementwise(id, &function),
            Kind::Broadcast(places) => self.simplify_broadcast(id, &places),
            Kind::Reshape => self.simplify_reshape(id),
            Kind::Transpose(order) => self.simplify_transpose(id, &order),
            Kind::Slice { starts, strides } => self.simplify_slice(id, &starts, &strides),
            Kind::Concatenate(dim) => self.simplify_concatenate(id, dim),
            Kind::Pad { low, high, interior } => {
                low.iter().chain(&high).chain(&interior).all(|&amount| amount == 0).then(|| self.operand(id, 0))
            }
            Kind::DynamicSlice => self.simplify_dynamic_slice(id),
            Kind::DynamicUpdateSlice => self.simplify_update(id),
            Kind::Dot(dot) => self.simplify_dot(id, &dot),
            Kind::Reduce { dims, .. } => self.simplify_reduce(id, &dims),
            Kind::Ruled(ruled) => match &ruled.op {
                Operation::Gather(lookup) => self.expand_gather(id, lookup),
                Operation::Scatter(lookup) => self.expand_scatter(id, lookup),
                _ => None,
            },
            _ => None,
        }
    }

    /// Adds a node, and gives what it simplifies to.
    fn add(&mut self, kind: Kind, operands: &[NodeId], dims: &[i64], element: Element) -> NodeId {
        let Node { scope, manual, site, .. } = self.program.nodes[self.current];
        let kind = self.program.kinds.intern(kind);
        let shape = self.program.shapes.intern(Shape { dims: dims.into(), element });
        let node = Node { kind, shape, operands: operands.into(), scope, manual, site, ..Node::default() };
        let id = ids::push(&mut self.program.nodes, node);
        self.uses.push(0);
        smalti_ir::limits::with_stack(|| self.rewrite(id)).unwrap_or(id)
    }

    /// Adds a node whose elements have the type of its first operand's.
    fn add_view(&mut self, kind: Kind, operands: &[NodeId], dims: &[i64]) -> NodeId {
        self.add(kind, operands, dims, self.element(operands[0]))
    }

    fn reshape(&mut self, operand: NodeId, dims: &[i64]) -> NodeId {
        self.add_view(Kind::Reshape, &[operand], dims)
    }

    fn broadcast(&mut self, operand: NodeId, places: &[i64], dims: &[i64]) -> NodeId {
        self.add_view(Kind::Broadcast(places.into()), &[operand], dims)
    }

    fn transpose(&mut self, operand: NodeId, order: &[i64]) -> NodeId {
        let dims = picked(&self.dims(operand), order);
        self.add_view(Kind::Transpose(order.into()), &[operand], &dims)
    }

    fn operand(&self, id: NodeId, index: usize) -> NodeId {
        self.program.operands(id)[index]
    }

    fn dims(&self, id: NodeId) -> Dims {
        self.program.dims(id).clone()
    }

    fn element(&self, id: NodeId) -> Element {
        self.program.shape(id).element
    }

    /// What makes `id`, if XLA can see that from the node being rewritten.
    fn producer(&self, id: NodeId) -> Option<&Kind> {
        let is_near = self.program.nodes[id].scope == self.program.nodes[self.current].scope;
        is_near.then(|| self.program.kind(id))
    }

    /// The scalar that `id` is full of.
    fn splat(&self, id: NodeId) -> Option<NodeId> {
        match self.producer(id) {
            _ if self.program.is_scalar(id) => Some(id),
            Some(Kind::Broadcast(places)) if places.is_empty() => Some(self.operand(id, 0)),
            _ => None,
        }
    }

    /// The constant that `id` is full of.
    fn number(&self, id: NodeId) -> Option<f64> {
        match *self.program.kind(self.splat(id)?) {
            Kind::Constant(Constant::Integer(number)) => Some(number as f64),
            Kind::Constant(Constant::Float(bits)) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// Whether the node being rewritten is the only one that needs `id`.
    fn has_one_use(&self, id: NodeId) -> bool {
        self.uses[id] <= 1
    }
}

/// The items of `list` at `positions`.
fn picked(list: &[i64], positions: &[i64]) -> Dims {
    positions.iter().map(|&position| list[position as usize]).collect()
}

/// The dimensions whose size is not 1.
fn non_unit_dims(sizes: &[i64]) -> Dims {
    (0..).zip(sizes).filter(|&(_, &size)| size != 1).map(|(dim, _)| dim).collect()
}

//! A program as XLA has it when it propagates shardings: one graph of values, with no calls.
//!
//! Every node is one value. An op with several results is a node without a tensor, followed by a [`Kind::Project`]
//! for each. Loops and conditionals are *scopes*: their nodes use values from outside directly, and others see only
//! their [`Kind::Exit`] nodes. The body of a `shard_map` is no scope, since XLA moves ops across its border.
//!
//! [`import`] makes the graph, [`simplify`] rewrites it as XLA does, [`order`] drops what is dead and sorts the rest,
//! and [`fold`] leaves a few of many equal layers.

pub(crate) mod fold;
pub(crate) mod import;
mod kind;
pub(crate) mod order;
pub(crate) mod prepare;
pub(crate) mod simplify;

pub use kind::*;
use smallvec::SmallVec;
use smalti_ir::{Loc, Type};
use smalti_shardy::pure::Rules;

use crate::ids::{self, Id, Interner, Lists, ids};
use crate::mesh::{AxisId, Meshes, Spec};

ids! {
    /// A value of the program, and the op that makes it.
    NodeId;
    KindId;
    ShapeId;
    SpecId;
    /// A loop, conditional or barrier. The first scope is the program itself.
    ScopeId;
    /// A set of manual axes. The first is empty.
    ManualId;
    /// An op of the IR as one chain of calls reaches it. The first is unknown.
    SiteId;
    /// An argument or result of the program.
    PortId;
}

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub(crate) ty: Type,
    /// What one takes in memory: 8 for a boolean, and 0 if that is not known.
    pub bits: u32,
    /// Whether it is a real or complex float.
    pub is_float: bool,
}

/// The type of a tensor. Whatever is no tensor has no dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The size of each dimension.
    pub dims: Dims,
    /// The type of the elements.
    pub element: Element,
}

impl Shape {
    /// The number of its elements.
    pub fn count(&self) -> u64 {
        count(&self.dims)
    }

    /// The size of the whole tensor.
    pub fn bytes(&self) -> u64 {
        self.element.bytes(self.count())
    }
}

impl Element {
    /// The size of `count` elements, which are packed if they have fewer than 8 bits.
    pub fn bytes(self, count: u64) -> u64 {
        u64::try_from((u128::from(count) * u128::from(self.bits)).div_ceil(8)).unwrap_or(u64::MAX)
    }
}

pub fn count(dims: &[i64]) -> u64 {
    dims.iter().fold(1, |count, size| count.saturating_mul(size.unsigned_abs()))
}

pub type Operands = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub kind: KindId,
    pub shape: ShapeId,
    pub operands: Operands,
    /// The sharding that the program states for the value.
    pub spec: Option<SpecId>,
    pub scope: ScopeId,
    /// For an exit, the scope that it leaves.
    pub inner: ScopeId,
    /// The axes of the `shard_map`s around it. Both ends of a `shard_map` count as inside.
    pub manual: ManualId,
    pub site: SiteId,
    /// Set if the node also stands for its counterparts in layers that were folded away.
    pub folded: Option<Folded>,
}

#[derive(Clone, Copy, Debug)]
pub struct Folded {
    /// For how many nodes it stands, with itself.
    pub copies: u32,
    /// Its counterparts in the layers before and after those.
    pub neighbours: [NodeId; 2],
}

#[derive(Clone, Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: ScopeId,
    /// Whether a loop goes on, or which arm a conditional takes.
    pub control: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScopeKind {
    Entry,
    /// The condition and the body together.
    Loop {
        iterations: Option<u64>,
    },
    /// It has no nodes, but a scope for each arm.
    Conditional,
    Arm,
    /// It has no nodes. No exit is there before the operands of all are.
    Barrier,
}

/// An argument or result of the program.
#[derive(Clone, Debug)]
pub struct Port {
    /// Its name in JAX, such as `params['embed']`; else `%arg0` or `result[0]`.
    pub name: String,
    /// Whether it is a result.
    pub is_result: bool,
    /// Where JAX keeps it, such as `pinned_host`, if the program says.
    pub memory_kind: Option<String>,
    /// Its node, which in a folded layer it shares with others.
    pub node: NodeId,
}

impl Port {
    /// `params` for `params['embed']`.
    pub fn root(&self) -> &str {
        self.name.split(['[', '.']).next().filter(|root| !root.is_empty()).unwrap_or(&self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub loc: Loc,
    /// The call, loop or computation that the op is in.
    pub parent: SiteId,
    pub name: Option<smalti_ir::OpName>,
}

/// Whose compile the plan follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// XLA's whole pipeline for NVIDIA GPUs.
    #[default]
    Gpu,
    /// The program has a kernel for TPUs. Of that pipeline only the partitioner is public, so the rewrites that belong
    /// to the GPU's are left out.
    Tpu,
}

#[derive(Default)]
pub struct Program {
    pub nodes: Vec<Node>,
    pub scopes: Vec<Scope>,
    pub ports: Vec<Port>,
    /// The values of each `shard_alike`.
    pub groups: Vec<Vec<NodeId>>,
    pub meshes: Meshes,
    pub backend: Backend,
    pub kinds: Interner<KindId, Kind>,
    pub shapes: Interner<ShapeId, Shape>,
    pub specs: Interner<SpecId, Spec>,
    pub manuals: Interner<ManualId, Vec<AxisId>>,
    pub sites: Interner<SiteId, Site>,
    pub rules: Rules,
    /// Whether a tensor has elements of a size that is not known.
    pub has_unknown_sizes: bool,
}

impl Program {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        ids::all(self.nodes.len())
    }

    pub fn kind(&self, id: NodeId) -> &Kind {
        &self.kinds[self.nodes[id].kind]
    }

    pub fn shape(&self, id: NodeId) -> &Shape {
        &self.shapes[self.nodes[id].shape]
    }

    pub fn dims(&self, id: NodeId) -> &Dims {
        &self.shape(id).dims
    }

    pub fn operands(&self, id: NodeId) -> &[NodeId] {
        &self.nodes[id].operands
    }

    pub fn is_scalar(&self, id: NodeId) -> bool {
        self.dims(id).is_empty()
    }

    /// The values that the op `id` gives, once the nodes are in order: its projections, or else itself.
    pub fn results(&self, id: NodeId) -> impl Iterator<Item = NodeId> + Clone + use<> {
        let after = (id.index() + 1..self.nodes.len()).map(NodeId::new);
        let is_own = |&next: &NodeId| matches!(self.kind(next), Kind::Project(_)) && self.operands(next)[0] == id;
        let count = after.take_while(is_own).count();
        let first = id.index() + count.min(1);
        (first..=id.index() + count).map(NodeId::new)
    }

    /// The nodes that use each node, once for each use.
    pub fn users(&self) -> Lists<NodeId> {
        let uses = self.ids().flat_map(|user| self.operands(user).iter().map(move |&operand| (operand, user)));
        Lists::new(self.nodes.len(), uses)
    }

    /// `scope` and those around it, from the inside out.
    pub fn scopes_around(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + '_ {
        std::iter::successors(Some(scope), |&scope| (scope != ScopeId::default()).then(|| self.scopes[scope].parent))
    }

    /// The scope directly in `outer` that is `inner` or has it inside.
    pub fn child_toward(&self, outer: ScopeId, inner: ScopeId) -> Option<ScopeId> {
        self.scopes_around(inner).take_while(|&scope| scope != outer).find(|&scope| self.scopes[scope].parent == outer)
    }

    /// Whether `id` runs even if nothing uses it.
    pub fn is_root(&self, id: NodeId) -> bool {
        match self.kind(id) {
            Kind::Argument { .. } | Kind::Result { .. } => true,
            Kind::Ruled(ruled) => ruled.has_effects,
            _ => false,
        }
    }

    /// Passes every reference to a node through `new`.
    pub fn redirect(&mut self, new: impl Fn(NodeId) -> NodeId) {
        let operands = self.nodes.iter_mut().flat_map(|node| {
            node.operands.iter_mut().chain(node.folded.iter_mut().flat_map(|folded| &mut folded.neighbours))
        });
        let controls = self.scopes.iter_mut().flat_map(|scope| &mut scope.control);
        let ports = self.ports.iter_mut().map(|port| &mut port.node);
        for reference in operands.chain(controls).chain(ports).chain(self.groups.iter_mut().flatten()) {
            *reference = new(*reference);
        }
    }
}

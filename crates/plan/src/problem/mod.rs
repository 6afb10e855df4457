//! All that is known about a program before a mesh is chosen.

mod host;
mod kernels;
mod rules;
pub(crate) mod stretch;
pub(crate) mod ties;
pub(crate) mod weights;
pub(crate) mod work;

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Ir, Op, Position, Result, Type, interrupt};
use smalti_shardy::pure::RuleId;

pub use self::kernels::Opacity;
use self::stretch::Stretch;
use self::ties::Ties;
use self::weights::{Relation, Weights};
use self::work::Kernels;
use crate::ids::{self, Interner, Lists, ids};
use crate::mesh::{AxisId, Meshes, Spec};
use crate::program::{Backend, Element, Kind, NodeId, Operation, Port, PortId, Program, ScopeId, ScopeKind, Shape};
use crate::program::{fold, import, order, prepare, simplify};
use crate::source::{Source, Sources};

ids! {
    /// An op with the shapes of its tensors. Ops that share one are partitioned alike, if they are sharded alike.
    SignatureId;
}

/// How often something runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runs {
    /// With the iterations of the loops around it, and with the layers that it stands for.
    pub count: u64,
    /// False within a branch, or a loop whose length is not known. Either counts as one run.
    pub is_exact: bool,
}

/// A program, ready to be solved for any mesh and annotations. It does not refer to the IR, and never changes.
pub struct Problem {
    pub(crate) program: Program,
    pub(crate) sources: Sources,
    pub(crate) users: Lists<NodeId>,
    pub(crate) rules: Vec<Option<RuleId>>,
    pub(crate) signatures: Vec<SignatureId>,
    pub(crate) ties: Ties,
    /// For a node that computes the same as others, the first of them, which leads their congruence class.
    pub(crate) leaders: Vec<Option<NodeId>>,
    pub(crate) is_on_host: Vec<bool>,
    pub(crate) weights: Weights,
    pub(crate) kernels: Kernels,
    pub(crate) stretches: Vec<Stretch>,
    /// Each value that enters a `shard_map`, with where that stands.
    pub(crate) entrances: Vec<(NodeId, Option<Position>)>,
    scope_runs: Vec<Runs>,
    element_names: HashMap<Type, String>,
}

impl Problem {
    /// Reads `module`, which must be valid, and folds its equal layers.
    pub fn new(ir: &Ir, module: Op) -> Result<Self> {
        Self::build(ir, module, fold::fold)
    }

    /// The same problem with all its layers, against which folding can be checked.
    pub fn unfolded(ir: &Ir, module: Op) -> Result<Self> {
        Self::build(ir, module, |_| {})
    }

    fn build(ir: &Ir, module: Op, fold: fn(&mut Program)) -> Result<Self> {
        let mut program = import::import(ir, module)?;
        // XLA simplifies until nothing changes. A second pass finds what only the first has left with one user.
        let passes: [fn(&mut Program); 4] =
            [simplify::simplify, simplify::simplify, prepare::constrain_uses, prepare::open_captures];
        for pass in passes {
            interrupt::check()?;
            order::tidy(&mut program);
            pass(&mut program);
        }
        order::tidy(&mut program);
        fold(&mut program);
        prepare::merge_scalars(&mut program);
        prepare::split_constants(&mut program);
        order::tidy(&mut program);

        let users = program.users();
        let signatures = signatures(&program);
        let rules = rules::of_nodes(&mut program, &signatures);
        let sources = Sources::new(ir, &program);
        let elements = program.shapes.values().iter().map(|shape| shape.element.ty);
        let entrances = program.ids().filter(|&id| *program.kind(id) == Kind::EnterManual);
        let position = |id: NodeId| (id, program.sites[program.nodes[id].site].loc.position(ir));
        Ok(Self {
            leaders: congruence_leaders(&program),
            is_on_host: host::find(&program),
            weights: Weights::new(&program, &sources, &users),
            kernels: Kernels::new(ir, &program, &sources),
            stretches: stretch::find(&program, &rules),
            entrances: entrances.map(position).collect(),
            scope_runs: scope_runs(&program),
            element_names: elements.map(|ty| (ty, ty.brief(ir))).collect(),
            ties: Ties::new(&mut program, &rules, &users),
            program,
            sources,
            users,
            rules,
            signatures,
        })
    }

    /// The meshes, with the sizes that the program was traced for.
    pub fn meshes(&self) -> &Meshes {
        &self.program.meshes
    }

    /// The arguments and results.
    pub fn ports(&self) -> impl Iterator<Item = (PortId, &Port)> + Clone {
        ids::all(self.program.ports.len()).zip(&self.program.ports)
    }

    /// One of them.
    pub fn port(&self, id: PortId) -> &Port {
        &self.program.ports[id]
    }

    /// Each argument with its node, but of those that share one in a folded layer only the first.
    pub(crate) fn standing_arguments(&self) -> impl Iterator<Item = (PortId, NodeId)> + Clone {
        let arguments = self.ports().filter(|(_, port)| !port.is_result).map(|(id, port)| (id, port.node));
        arguments.filter(|&(id, node)| self.weights.viewed[node] == Some(id))
    }

    /// Every value that is left after rewriting and folding, in order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        self.program.ids()
    }

    /// The whole tensor; in a `shard_map`, the piece that the function was traced for.
    pub fn shape(&self, id: NodeId) -> &Shape {
        self.program.shape(id)
    }

    /// The name of an element type in MLIR.
    pub fn element_name(&self, element: Element) -> &str {
        self.element_names.get(&element.ty).map_or("?", String::as_str)
    }

    /// The sharding that the program states for a value.
    pub fn spec(&self, id: NodeId) -> Option<&Spec> {
        self.program.nodes[id].spec.map(|spec| &self.program.specs[spec])
    }

    /// Where a value comes from.
    pub fn source(&self, id: NodeId) -> Source<'_> {
        self.sources.of(id)
    }

    /// Whether any op has a line of Python.
    pub fn has_python_lines(&self) -> bool {
        self.sources.has_python()
    }

    /// Whether its ops have lines of Rust, and none of Python.
    pub fn is_built_in_rust(&self) -> bool {
        self.sources.has_rust() && !self.sources.has_python()
    }

    /// Whose compile a plan follows.
    pub fn backend(&self) -> Backend {
        self.program.backend
    }

    /// Whether a value is in the memory of the host.
    pub fn is_on_host(&self, id: NodeId) -> bool {
        self.is_on_host[id]
    }

    /// Whether a tensor has elements whose size is not known. They count as 0 bytes.
    pub fn has_unknown_sizes(&self) -> bool {
        self.program.has_unknown_sizes
    }

    /// Whether a `shard_map` was traced for the size of `axis`.
    pub fn is_manual(&self, axis: AxisId) -> bool {
        self.program.manuals.values().iter().any(|axes| axes.contains(&axis))
    }

    /// What a value is to a weight of the model.
    pub fn relation(&self, id: NodeId) -> Option<Relation> {
        self.weights.relations[id]
    }

    /// For how many values of the program a node stands.
    pub fn copies(&self, id: NodeId) -> u64 {
        self.program.nodes[id].folded.map_or(1, |folded| folded.copies.into())
    }

    /// How often something runs that `id` needs in `scope`.
    pub(crate) fn runs(&self, id: NodeId, scope: ScopeId) -> Runs {
        let runs = self.scope_runs[scope];
        Runs { count: runs.count.saturating_mul(self.copies(id)), ..runs }
    }
}

fn scope_runs(program: &Program) -> Vec<Runs> {
    let mut runs: Vec<Runs> = Vec::with_capacity(program.scopes.len());
    for scope in &program.scopes {
        runs.push(match scope.kind {
            ScopeKind::Entry => Runs { count: 1, is_exact: true },
            ScopeKind::Loop { iterations: Some(iterations) } => {
                Runs { count: runs[scope.parent].count.saturating_mul(iterations), ..runs[scope.parent] }
            }
            ScopeKind::Loop { iterations: None } | ScopeKind::Arm => Runs { is_exact: false, ..runs[scope.parent] },
            ScopeKind::Conditional | ScopeKind::Barrier => runs[scope.parent],
        });
    }
    runs
}

fn signatures(program: &Program) -> Vec<SignatureId> {
    let mut interner = Interner::default();
    let signature = |id: NodeId| {
        let tensors = program.operands(id).iter().copied().chain(program.results(id));
        let shapes: SmallVec<[_; 4]> = tensors.map(|tensor| program.nodes[tensor].shape).collect();
        interner.intern((program.nodes[id].kind, program.nodes[id].manual, shapes))
    };
    program.ids().map(signature).collect()
}

/// Finds the common subexpressions by value numbering, as XLA does once the program is partitioned.
fn congruence_leaders(program: &Program) -> Vec<Option<NodeId>> {
    let mut leaders: Vec<Option<NodeId>> = vec![None; program.nodes.len()];
    let mut firsts = HashMap::new();
    // A constraint may turn out to change nothing, so values are compared without theirs.
    let mut numbers: Vec<NodeId> = program.ids().collect();
    for id in program.ids() {
        let node = &program.nodes[id];
        match program.kind(id) {
            Kind::Constraint | Kind::Reshard | Kind::EnterManual | Kind::LeaveManual => {
                numbers[id] = numbers[node.operands[0]]
            }
            Kind::Carried | Kind::Exit => {}
            // Two draws of `rng` differ.
            Kind::Ruled(ruled) if ruled.rule.is_none() && ruled.op == Operation::Other => {}
            _ if program.is_root(id) => {}
            _ => {
                let operands: SmallVec<[_; 4]> = node.operands.iter().map(|&operand| numbers[operand]).collect();
                let first = *firsts.entry((node.kind, node.shape, node.scope, operands)).or_insert(id);
                if first != id {
                    numbers[id] = first;
                    leaders[id] = Some(first);
                    leaders[first] = Some(first);
                }
            }
        }
    }
    leaders
}

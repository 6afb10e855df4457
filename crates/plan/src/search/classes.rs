//! Which dimensions of which tensors are the same dimension of the model.
//!
//! The sharding rule of an op says which dimensions of its tensors move together. Joined over all ops, that leaves a
//! few *classes*, such as the batch, the sequence, the width and the heads. A dimension that is made of several belongs
//! to the class of its major part, since an axis cuts that first.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::ids::{Id, ids};
use crate::problem::Problem;
use crate::problem::work::Recipe;
use crate::program::{Kind, NodeId, Port};

ids! {
    ClassId;
}

/// Up to this many numbers in one place of a name tell weights apart. More count layers.
const MAX_DISTINCT: usize = 3;

pub type ClassList = SmallVec<[ClassId; 6]>;

pub struct Classes {
    /// For each node, the position of its first dimension.
    starts: Vec<usize>,
    /// A union-find forest over all dimensions. A parent comes no later than its child, and in the end it is the root.
    parents: Vec<usize>,
    /// The classes along which a loop or a slice takes a tensor apart, and which so must stay whole.
    stacked: Vec<ClassId>,
}

impl Classes {
    /// The values of each of `alike` are taken for one.
    pub fn new(problem: &Problem, alike: &[Vec<NodeId>]) -> Self {
        let program = &problem.program;
        let mut starts = vec![0];
        for id in program.ids() {
            starts.push(starts[id.index()] + program.dims(id).len());
        }
        let parents = (0..starts[program.nodes.len()]).collect();
        let mut classes = Self { starts, parents, stacked: Vec::new() };

        for id in program.ids() {
            classes.join_tensors(problem, [id, problem.ties.holders[id]]);
            if *program.kind(id) == Kind::Reshard {
                classes.join_tensors(problem, [id, program.operands(id)[0]]);
            }
        }
        classes.join_by_rules(problem);
        classes.join_attention(problem);
        for nodes in alike.iter().chain(&layers(problem)) {
            for pair in nodes.windows(2) {
                classes.join_tensors(problem, [pair[0], pair[1]]);
            }
        }
        // Parents come first, so one pass points every dimension at its root.
        for dim in 0..classes.parents.len() {
            classes.parents[dim] = classes.parents[classes.parents[dim]];
        }

        for id in program.ids().filter(|&id| matches!(program.kind(id), Kind::DynamicSlice | Kind::Slice { .. })) {
            let whole = program.operands(id)[0];
            let sizes = program.dims(whole).iter().zip(program.dims(id));
            let taken = sizes.zip(classes.of(whole)).filter(|&((&all, &part), _)| part == 1 && all > 1);
            classes.stacked.extend(taken.map(|(_, class)| class));
        }
        classes
    }

    /// The class of each dimension of a value.
    pub fn of(&self, id: NodeId) -> ClassList {
        self.parents[self.starts[id.index()]..self.starts[id.index() + 1]]
            .iter()
            .map(|&root| ClassId::new(root))
            .collect()
    }

    pub fn is_stacked(&self, class: ClassId) -> bool {
        self.stacked.contains(&class)
    }

    fn root(&mut self, mut dim: usize) -> usize {
        while self.parents[dim] != dim {
            self.parents[dim] = self.parents[self.parents[dim]];
            dim = self.parents[dim];
        }
        dim
    }

    fn join(&mut self, dims: [(NodeId, usize); 2]) {
        let [a, b] = dims.map(|(id, dim)| self.root(self.starts[id.index()] + dim));
        self.parents[a.max(b)] = a.min(b);
    }

    fn join_tensors(&mut self, problem: &Problem, [a, b]: [NodeId; 2]) {
        if problem.program.dims(a).len() == problem.program.dims(b).len() {
            for dim in 0..problem.program.dims(a).len() {
                self.join([(a, dim), (b, dim)]);
            }
        }
    }

    fn join_by_rules(&mut self, problem: &Problem) {
        let program = &problem.program;
        for tie in &problem.ties.all {
            let rule = program.rules.get(tie.rule);
            let mut firsts = vec![None; rule.factors.len()];
            let is_at_border = tie.outer.is_some();
            for (&tensor, dims) in problem.ties.slots(tie).iter().zip(&rule.tensors) {
                for (dim, factors) in dims.iter().enumerate() {
                    // A dimension of size 1 may be broadcast to any other. In a `shard_map` it may be a piece.
                    let is_real = program.dims(tensor)[dim] > 1 || is_at_border;
                    let major = factors.iter().copied().find(|&factor| rule.factors[factor].size > 1);
                    if let Some(factor) = major.filter(|&factor| is_real && !rule.factors[factor].blocked) {
                        let first = *firsts[factor].get_or_insert((tensor, dim));
                        self.join([first, (tensor, dim)]);
                    }
                }
            }
        }
    }

    /// The rules of attention kernels do not say that queries, keys and values have the same batch and heads.
    fn join_attention(&mut self, problem: &Problem) {
        let program = &problem.program;
        for id in program.ids() {
            if let Some(Recipe::Attention(attention)) = problem.kernels.recipes.get(&id) {
                let [queries, keys, values] = attention.tensors.map(|position| program.operands(id)[position]);
                self.join_tensors(problem, [queries, keys]);
                self.join_tensors(problem, [keys, values]);
            }
        }
    }
}

/// The arguments whose names differ only in the number of their layer.
fn layers(problem: &Problem) -> Vec<Vec<NodeId>> {
    let is_named_argument = |port: &&Port| !port.is_result && !port.name.starts_with('%');
    let mut layers: Vec<Vec<NodeId>> = Vec::new();
    let mut positions = HashMap::new();
    for port in problem.program.ports.iter().filter(is_named_argument) {
        // Only the first number counts layers, so that `w1` and `w2` of a layer stay apart.
        let (before, rest) = port.name.split_at(port.name.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        let after = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let position = *positions.entry((before, after, problem.program.dims(port.node))).or_insert(layers.len());
        if position == layers.len() {
            layers.push(Vec::new());
        }
        layers[position].push(port.node);
    }
    layers.retain(|nodes| nodes.len() > MAX_DISTINCT);
    layers
}

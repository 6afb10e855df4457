//! What an axis of the mesh can do for a program.
//!
//! An axis divides the work if it cuts one dimension of every product. A *role* is a list of classes that does so. The
//! batch alone is one, since every product has it. The hidden width of an MLP is only in some, so it takes the heads
//! and the vocabulary along. Each role starts from one class, and adds one for every product that is left, as long as
//! no product then has two.

use hashbrown::{HashMap, HashSet};

use super::classes::{ClassId, Classes};
use crate::mesh::AxisId;
use crate::problem::Problem;
use crate::problem::weights::Relation;
use crate::problem::work::Recipe;
use crate::program::{Kind, NodeId, Operation};

/// A class that is in less of the work than this starts no role.
const MIN_SHARE: f64 = 0.02;

/// The usual name for what an axis does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Parallelism {
    /// It cuts the batch.
    Data,
    /// It cuts a dimension of weights that each have their own products, and the batch elsewhere.
    Expert,
    /// It cuts another dimension that no weight has.
    Sequence,
    /// It cuts dimensions of the weights, which stay where they are.
    Tensor,
    /// It cuts nothing.
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    pub parallelism: Parallelism,
    /// Of two that a tensor has, the axis cuts the earlier.
    pub classes: Vec<ClassId>,
}

/// A product, with all its runs.
struct Product {
    work: f64,
    classes: Vec<ClassId>,
    /// Those along which it sums, and the size of its results.
    summed: Vec<ClassId>,
    results: f64,
}

pub struct Roles {
    /// The largest first.
    products: Vec<Product>,
    of_weights: HashSet<ClassId>,
    experts: Vec<ClassId>,
    /// Those of no weight, in the order in which the arguments have them.
    of_data: Vec<ClassId>,
    /// The first of those, unless the batch is of one.
    batch: Option<ClassId>,
    /// The classes of each border of a `shard_map` and each kept annotation that an axis cuts.
    named: HashMap<AxisId, Vec<ClassId>>,
}

fn product(problem: &Problem, classes: &Classes, id: NodeId, tensors: &[NodeId]) -> Product {
    let program = &problem.program;
    let mut sizes: Vec<(ClassId, i64)> = Vec::new();
    for &tensor in tensors {
        let dims = classes.of(tensor).into_iter().zip(program.dims(tensor).iter().copied());
        for (class, size) in dims.filter(|&(class, size)| size > 1 && !classes.is_stacked(class)) {
            if sizes.iter().all(|&(known, _)| known != class) {
                sizes.push((class, size));
            }
        }
    }
    let result = program.results(id).next().unwrap_or(id);
    let runs = problem.runs(id, program.nodes[id].scope).count as f64;
    let all: Vec<ClassId> = sizes.iter().map(|&(class, _)| class).collect();
    let kept = classes.of(result);
    Product {
        work: runs * sizes.iter().map(|&(_, size)| size as f64).product::<f64>(),
        summed: all.iter().copied().filter(|class| !kept.contains(class)).collect(),
        classes: all,
        results: runs * program.shape(result).count() as f64,
    }
}

impl Roles {
    pub fn new(problem: &Problem, classes: &Classes) -> Self {
        let program = &problem.program;
        let is_weight = |id: NodeId| matches!(problem.relation(id), Some(Relation::Weight(_)));
        let mut products = Vec::new();
        let mut experts = Vec::new();
        for id in program.ids() {
            let operands = program.operands(id);
            match (program.kind(id), problem.kernels.recipes.get(&id)) {
                (_, Some(Recipe::Attention(attention))) => {
                    products.push(product(problem, classes, id, &[operands[attention.tensors[0]]]))
                }
                (kind, _) if kind.is_product() => {
                    products.push(product(problem, classes, id, &[operands[0], operands[1], id]))
                }
                _ => {}
            }
            for side in (0..2).filter(|&side| operands.get(side).is_some_and(|&operand| is_weight(operand))) {
                let own = classes.of(operands[side]);
                match program.kind(id) {
                    Kind::Dot(dot) => experts.extend(dot.batch[side].iter().map(|&dim| own[dim as usize])),
                    kind if kind.operation() == Some(&Operation::RaggedDot) && own.len() == 3 => experts.push(own[0]),
                    _ => {}
                }
            }
        }
        let arguments = || problem.standing_arguments().map(|(_, node)| node);
        if products.is_empty() {
            products.extend(arguments().map(|id| product(problem, classes, id, &[id])));
        }
        products.sort_by(|a, b| b.work.total_cmp(&a.work));

        let weights = problem.standing_arguments().filter(|&(port, _)| problem.weights.is_weight[port]);
        let of_weights: HashSet<ClassId> = weights.flat_map(|(_, node)| classes.of(node)).collect();
        let mut of_data = Vec::new();
        for class in
            arguments().flat_map(|id| classes.of(id)).chain(products.iter().flat_map(|product| product.classes.clone()))
        {
            if !of_weights.contains(&class)
                && !of_data.contains(&class)
                && products.iter().any(|product| product.classes.contains(&class))
            {
                of_data.push(class);
            }
        }
        // In an argument of shape [1, sequence], the first class of any size is no batch.
        let follows_a_one = |&class: &ClassId| {
            let mut positions =
                arguments().filter_map(|id| Some((id, classes.of(id).iter().position(|&it| it == class)?)));
            positions.next().is_some_and(|(id, position)| program.dims(id)[..position].contains(&1))
        };
        let batch = of_data.first().copied().filter(|first| !follows_a_one(first));
        Self { products, of_weights, experts, of_data, batch, named: named_classes(problem, classes) }
    }

    fn work_with(&self, class: ClassId) -> f64 {
        self.products.iter().filter(|product| product.classes.contains(&class)).map(|product| product.work).sum()
    }

    /// What must be added up between devices if `classes` are cut.
    fn sums(&self, classes: &[ClassId]) -> f64 {
        self.products
            .iter()
            .filter(|product| product.summed.iter().any(|class| classes.contains(class)))
            .map(|product| product.results)
            .sum()
    }

    fn parallelism(&self, class: ClassId) -> Parallelism {
        match class {
            _ if self.batch == Some(class) => Parallelism::Data,
            _ if self.of_data.contains(&class) => Parallelism::Sequence,
            _ if self.experts.contains(&class) => Parallelism::Expert,
            _ => Parallelism::Tensor,
        }
    }

    /// The role that starts with `classes`.
    fn completed(&self, mut classes: Vec<ClassId>) -> Role {
        let parallelism = classes.iter().map(|&class| self.parallelism(class)).max().unwrap_or(Parallelism::None);
        if parallelism == Parallelism::Expert {
            classes.extend(self.of_data.first().filter(|&batch| !classes.contains(batch)));
        }
        for product in &self.products {
            let has_one = |product: &Product| product.classes.iter().any(|class| classes.contains(class));
            let meets_one =
                |class: &ClassId| self.products.iter().any(|other| other.classes.contains(class) && has_one(other));
            let is_of_same_kind =
                |class: &ClassId| self.of_weights.contains(class) == (parallelism == Parallelism::Tensor);
            let offers = product.classes.iter().copied().filter(|class| is_of_same_kind(class) && !meets_one(class));
            let cheapest = offers.min_by(|&a, &b| self.sums(&[a]).total_cmp(&self.sums(&[b])));
            classes.extend(cheapest);
        }
        Role { parallelism, classes }
    }

    /// Up to `most` roles, in the order that their axes should have in a mesh: the one that communicates most comes
    /// last.
    pub fn found(&self, most: usize) -> Vec<Role> {
        let all: f64 = self.products.iter().map(|product| product.work).sum();
        let mut seeds: Vec<ClassId> = self.products.iter().flat_map(|product| product.classes.clone()).collect();
        seeds.sort();
        seeds.dedup();
        let mut roles: Vec<Role> = Vec::new();
        for seed in seeds.into_iter().filter(|&seed| self.work_with(seed) >= MIN_SHARE * all) {
            let role = self.completed(vec![seed]);
            if !roles.iter().any(|known| role.classes.iter().all(|class| known.classes.contains(class))) {
                roles.push(role);
            }
        }
        // One that leaves much work undivided, or has much to add up, is the least likely to be of use.
        let undivided = |role: &Role| {
            let left = self
                .products
                .iter()
                .filter(|product| !product.classes.iter().any(|class| role.classes.contains(class)));
            (10.0 * left.map(|product| product.work).sum::<f64>() / all.max(1.0)).round()
        };
        let cost = |role: &Role| (role.parallelism, undivided(role), self.sums(&role.classes));
        roles.sort_by(|a, b| cost(a).partial_cmp(&cost(b)).unwrap_or(std::cmp::Ordering::Equal));
        roles.truncate(most);
        roles
    }

    /// The role of an axis that the program names in a `shard_map` or a kept annotation, if it does.
    pub fn of_named(&self, axis: AxisId) -> Option<Role> {
        let is_of_a_product = |class: &ClassId| self.experts.contains(class) || self.work_with(*class) > 0.0;
        let mut classes: Vec<ClassId> = self.named.get(&axis)?.iter().copied().filter(is_of_a_product).collect();
        classes.sort_by_key(|&class| (self.parallelism(class), class));
        classes.dedup();
        // An axis that cuts the batch too only stores the weights.
        if classes.iter().any(|class| self.of_data.contains(class)) {
            classes.retain(|&class| self.parallelism(class) != Parallelism::Tensor);
        }
        Some(self.completed(classes))
    }
}

fn named_classes(problem: &Problem, classes: &Classes) -> HashMap<AxisId, Vec<ClassId>> {
    let mut named: HashMap<AxisId, Vec<ClassId>> = HashMap::new();
    for (id, spec) in problem.nodes().filter_map(|id| Some((id, problem.spec(id)?))) {
        for (dim, class) in spec.dims.iter().zip(classes.of(id)) {
            // JAX stacks what varies between devices along all axes, which says nothing about any of them.
            let is_stack = dim.axes.len() > 2 && dim.axes.len() == problem.meshes().meshes[spec.mesh].axes().count();
            if is_stack {
                continue;
            }
            for axis in &dim.axes {
                named.entry(axis.axis).or_default().push(class);
            }
        }
    }
    named
}

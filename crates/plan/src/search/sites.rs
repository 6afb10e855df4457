//! The places in the Python source at which a constraint could be put.
//!
//! A *site* is an expression that gives the result of a product or a lookup. A `with_sharding_constraint` around it is
//! traced for every layer, again where the backward pass recomputes it, and transposed for its cotangent. To foresee
//! that, a site has all those values. They are found by their call stacks, which JAX gives to derived ops too.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Result};

use crate::ids::Lists;
use crate::program::{Dims, Kind, ManualId, NodeId, Operation, Program, import};
use crate::source::{Call, Phase, Sources};

/// The ops of a module by their position in a walk, which holds for its copies too.
pub type Position = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Use {
    /// The one result of an op.
    Result(Position),
    Operand(Position, usize),
}

pub struct Site {
    /// The user's own calls that lead to it, from the innermost.
    pub calls: Vec<Call>,
    pub dims: Dims,
    pub uses: Vec<Use>,
}

/// What a program offers to a search, and what it has of its own.
pub struct Survey {
    pub sites: Vec<Site>,
    /// Each constraint that it has, with the calls that lead to it.
    pub constraints: Vec<(Position, Vec<Call>)>,
    /// How many values it has with its calls inlined, which tells how long it takes to read.
    pub size: usize,
}

struct Finder<'a> {
    ir: &'a Ir,
    program: &'a Program,
    origins: &'a [Option<Op>],
    sources: &'a Sources,
    users: Lists<NodeId>,
    positions: HashMap<Op, Position>,
}

pub fn survey(ir: &Ir, module: Op) -> Result<Survey> {
    let (program, origins) = &import::import_with_origins(ir, module)?;
    let sources = &Sources::new(ir, program);
    let positions = module.walk(ir).zip(0..).collect();
    let finder = Finder { ir, program, origins, sources, users: program.users(), positions };

    let mut expressions: Vec<(Vec<Call>, Vec<NodeId>)> = Vec::new();
    let mut known = HashMap::new();
    let mut constraints = Vec::new();
    for id in program.ids().filter(|&id| program.nodes[id].manual == ManualId::default()) {
        let kind = program.kind(id);
        if kind.is_product() || matches!(kind.operation(), Some(Operation::Gather(_) | Operation::Scatter(_))) {
            let calls = sources.of(id).own_calls();
            let index = *known.entry(calls.clone()).or_insert(expressions.len());
            if index == expressions.len() {
                expressions.push((calls, Vec::new()));
            }
            expressions[index].1.push(id);
        } else if *kind == Kind::Constraint {
            constraints.extend(finder.position(id).map(|position| (position, sources.of(id).own_calls())));
        }
    }
    let mut sites: Vec<Site> =
        expressions.iter().filter_map(|(calls, nodes)| finder.site(calls.clone(), nodes)).collect();
    drop_shared(&mut sites);
    shorten_calls(&mut sites, expressions.iter().map(|(calls, _)| &calls[..]).collect());
    Ok(Survey { sites, constraints, size: program.nodes.len() })
}

/// A function that two expressions call cannot have a constraint for only one of them.
fn drop_shared(sites: &mut Vec<Site>) {
    let mut owners: HashMap<Use, usize> = HashMap::new();
    for &place in sites.iter().flat_map(|site| &site.uses) {
        *owners.entry(place).or_default() += 1;
    }
    sites.retain(|site| site.uses.iter().all(|place| owners[place] == 1));
}

/// Leaves each site the calls that tell it from `all` other expressions.
fn shorten_calls(sites: &mut [Site], all: Vec<&[Call]>) {
    let mut sharers: HashMap<&[Call], usize> = HashMap::new();
    for prefix in all.into_iter().flat_map(|calls| (1..=calls.len()).map(move |depth| &calls[..depth])) {
        *sharers.entry(prefix).or_default() += 1;
    }
    for site in sites {
        let depth = (1..site.calls.len()).find(|&depth| sharers[&site.calls[..depth]] == 1);
        site.calls.truncate(depth.unwrap_or(usize::MAX));
    }
}

impl Finder<'_> {
    fn position(&self, id: NodeId) -> Option<Position> {
        self.positions.get(&self.origins[id]?).copied()
    }

    /// `None` if the expression has several products, whose results differ.
    fn site(&self, calls: Vec<Call>, nodes: &[NodeId]) -> Option<Site> {
        let program = self.program;
        let is_scatter = |id: NodeId| matches!(program.kind(id).operation(), Some(Operation::Scatter(_)));
        let (backward, forward): (Vec<NodeId>, Vec<NodeId>) =
            nodes.iter().partition(|&&id| self.sources.phase(id) == Phase::Backward);
        let values: Vec<NodeId> =
            forward.into_iter().filter(|&id| !is_scatter(id)).map(|id| self.last_step(id, &calls)).collect();
        let dims = program.dims(*values.first()?);
        let is_tensor = |&id: &NodeId| program.dims(id) == dims && program.shape(id).element.is_float;
        if calls.is_empty() || dims.is_empty() || !values.iter().all(is_tensor) {
            return None;
        }

        let mut uses = values.iter().map(|&id| self.position(id).map(Use::Result)).collect::<Option<Vec<_>>>()?;
        for id in backward {
            // JAX gives the cotangent to a transposed product as its left operand, and to a scatter as its updates.
            let (user, index) = self.first_step(id, if is_scatter(id) { 2 } else { 0 }, &calls);
            if program.operands(user).get(index).is_some_and(is_tensor) {
                uses.extend(self.position(user).map(|position| Use::Operand(position, index)));
            }
        }
        uses.sort();
        uses.dedup();
        Some(Site { calls, dims: dims.clone(), uses })
    }

    /// Whether `id` only rearranges or converts a value, as a part of the expression at `calls`.
    fn is_step_of(&self, id: NodeId, calls: &[Call]) -> bool {
        let is_step = matches!(
            self.program.kind(id),
            Kind::Transpose(_) | Kind::Reshape | Kind::Elementwise(crate::program::Function::Convert)
        );
        let has_own_op = self.origins[id].is_some_and(|op| op.results(self.ir).len() == 1);
        is_step && has_own_op && self.sources.of(id).own_calls() == calls
    }

    /// What the expression gives for the product `id`.
    fn last_step(&self, mut id: NodeId, calls: &[Call]) -> NodeId {
        while let &[user] = &self.users[id]
            && self.is_step_of(user, calls)
            && self.sources.phase(user) != Phase::Backward
        {
            id = user;
        }
        id
    }

    /// Where the operand `index` of `id` enters the expression.
    fn first_step(&self, mut id: NodeId, mut index: usize, calls: &[Call]) -> (NodeId, usize) {
        while let Some(&operand) = self.program.operands(id).get(index)
            && self.is_step_of(operand, calls)
            && self.sources.phase(operand) == Phase::Backward
        {
            id = operand;
            index = 0;
        }
        (id, index)
    }
}

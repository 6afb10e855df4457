//! Drops the nodes that nothing needs, and puts the others in XLA's post-order.
//!
//! That order decides which annotation wins a conflict. It is a depth-first search from the results, in which a scope
//! counts as one op: first comes all that it takes from outside, then its own nodes, then all its exits.

use smalti_ir::limits;

use super::{Kind, NodeId, Program, ScopeId};
use crate::ids::{self, Id, Lists};

/// What has a place in the order of one scope.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Node(NodeId),
    Scope(ScopeId),
}

impl Default for Unit {
    fn default() -> Self {
        Self::Node(NodeId::default())
    }
}

/// Leaves only the live nodes, and numbers them in post-order.
pub fn tidy(program: &mut Program) {
    let is_live = find_live(program);
    let mut sorter = Sorter::new(program, &is_live);
    sorter.sort(ScopeId::default());
    let order = sorter.order;
    renumber(program, &order);
}

/// Keeps the nodes in `order`, which nothing else may refer to.
pub fn renumber(program: &mut Program, order: &[NodeId]) {
    let mut new_ids = vec![None; program.nodes.len()];
    for (index, &old) in order.iter().enumerate() {
        new_ids[old] = Some(NodeId::new(index));
    }
    program.nodes = order.iter().map(|&old| std::mem::take(&mut program.nodes[old])).collect();
    for group in &mut program.groups {
        group.retain(|&member| new_ids[member].is_some());
    }
    for scope in &mut program.scopes {
        scope.control.take_if(|control| new_ids[*control].is_none());
    }
    program.redirect(|old| new_ids[old].unwrap_or_default());
}

/// The projections of each op, and the exit of each carried value. They live and die with it.
fn companions(program: &Program) -> Lists<NodeId> {
    let pairs = program.ids().filter_map(|id| {
        let &owner = program.operands(id).first()?;
        let belongs = match program.kind(id) {
            Kind::Project(_) => true,
            Kind::Exit => {
                *program.kind(owner) == Kind::Carried && program.nodes[owner].scope == program.nodes[id].inner
            }
            _ => false,
        };
        belongs.then_some((owner, id))
    });
    Lists::new(program.nodes.len(), pairs)
}

/// Marks what the roots need. A node also needs what steers the loops and conditionals around it.
fn find_live(program: &Program) -> Vec<bool> {
    let companions = companions(program);
    let mut is_live = vec![false; program.nodes.len()];
    let mut is_entered = vec![false; program.scopes.len()];
    let mut pending: Vec<NodeId> = program.ids().filter(|&id| program.is_root(id)).collect();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_live[id], true) {
            continue;
        }
        let node = &program.nodes[id];
        pending.extend(node.operands.iter().chain(&companions[id]));
        for innermost in [node.scope, node.inner] {
            for scope in program.scopes_around(innermost) {
                if std::mem::replace(&mut is_entered[scope], true) {
                    break;
                }
                pending.extend(program.scopes[scope].control);
            }
        }
    }
    is_live
}

struct Sorter<'a> {
    program: &'a Program,
    companions: Lists<NodeId>,
    /// What each scope takes from the scope around it.
    inputs: Lists<NodeId>,
    /// Where the search within each scope starts.
    roots: Lists<Unit>,
    exits: Lists<NodeId>,
    is_node_seen: Vec<bool>,
    is_scope_seen: Vec<bool>,
    order: Vec<NodeId>,
}

impl<'a> Sorter<'a> {
    fn new(program: &'a Program, is_live: &[bool]) -> Self {
        let mut inputs = Vec::new();
        // Arguments and carried values come before all else in their scope, as parameters do in XLA.
        let mut first_roots = Vec::new();
        let mut roots = Vec::new();
        let mut exits = Vec::new();
        let mut is_entered = vec![false; program.scopes.len()];
        // `value` is needed in `scope`. It is an input of the outermost scope that it comes from outside of.
        let mut need = |scope: ScopeId, value: NodeId, roots: &mut Vec<(ScopeId, Unit)>| {
            let home = program.nodes[value].scope;
            match program.child_toward(home, scope) {
                Some(outermost) => inputs.push((outermost, value)),
                None => roots.push((home, Unit::Node(value))),
            }
        };
        for id in program.ids().filter(|&id| is_live[id]) {
            let node = &program.nodes[id];
            match program.kind(id) {
                Kind::Exit => {
                    exits.push((node.inner, id));
                    for &operand in &node.operands {
                        need(node.inner, operand, &mut roots);
                    }
                }
                Kind::Carried => {
                    first_roots.push((node.scope, Unit::Node(id)));
                    for &operand in &node.operands {
                        need(node.scope, operand, &mut roots);
                    }
                }
                Kind::Argument { .. } => first_roots.push((node.scope, Unit::Node(id))),
                _ => {
                    for &operand in node.operands.iter().filter(|&&it| program.nodes[it].scope != node.scope) {
                        need(node.scope, operand, &mut roots);
                    }
                    if program.is_root(id) {
                        roots.push((node.scope, Unit::Node(id)));
                    }
                }
            }
            for innermost in [node.scope, node.inner] {
                for scope in program.scopes_around(innermost) {
                    if std::mem::replace(&mut is_entered[scope], true) {
                        break;
                    }
                }
            }
        }
        // Most scopes are reached through their exits. That leaves arms, and scopes that only have effects.
        for scope in ids::all::<ScopeId>(program.scopes.len()).skip(1).filter(|&scope| is_entered[scope]) {
            if let Some(control) = program.scopes[scope].control {
                need(scope, control, &mut roots);
            }
            roots.push((program.scopes[scope].parent, Unit::Scope(scope)));
        }
        let count = program.scopes.len();
        Self {
            program,
            companions: companions(program),
            inputs: Lists::new(count, inputs.into_iter()),
            roots: Lists::new(count, first_roots.into_iter().chain(roots)),
            exits: Lists::new(count, exits.into_iter()),
            is_node_seen: vec![false; program.nodes.len()],
            is_scope_seen: vec![false; count],
            order: Vec::new(),
        }
    }

    /// The unit that gives `value`.
    fn unit_of(&self, value: NodeId) -> Unit {
        match self.program.kind(value) {
            Kind::Exit => Unit::Scope(self.program.nodes[value].inner),
            Kind::Project(_) => Unit::Node(self.program.operands(value)[0]),
            _ => Unit::Node(value),
        }
    }

    /// What must come before `unit`. A carried value needs nothing, which cuts the cycle through its loop.
    fn needs(&self, unit: Unit) -> &[NodeId] {
        match unit {
            Unit::Node(id) if *self.program.kind(id) == Kind::Carried => &[],
            Unit::Node(id) => self.program.operands(id),
            Unit::Scope(scope) => &self.inputs[scope],
        }
    }

    /// Marks `unit` as seen, and tells whether it was new.
    fn mark(&mut self, unit: Unit) -> bool {
        let is_seen = match unit {
            Unit::Node(id) => &mut self.is_node_seen[id],
            Unit::Scope(scope) => &mut self.is_scope_seen[scope],
        };
        !std::mem::replace(is_seen, true)
    }

    /// Appends the nodes of `scope` to the order.
    fn sort(&mut self, scope: ScopeId) {
        // The stack of the depth-first search: each unit with the position of the next value that it needs.
        let mut path: Vec<(Unit, usize)> = Vec::new();
        for index in 0..self.roots[scope].len() {
            let root = match self.roots[scope][index] {
                Unit::Node(value) => self.unit_of(value),
                inner => inner,
            };
            if self.mark(root) {
                path.push((root, 0));
            }
            while let Some((unit, next)) = path.pop() {
                let Some(&needed) = self.needs(unit).get(next) else {
                    self.emit(unit);
                    continue;
                };
                path.push((unit, next + 1));
                let needed = self.unit_of(needed);
                if self.mark(needed) {
                    path.push((needed, 0));
                }
            }
        }
    }

    fn emit(&mut self, unit: Unit) {
        match unit {
            Unit::Node(id) => {
                self.order.push(id);
                if *self.program.kind(id) != Kind::Carried {
                    self.order.extend(&self.companions[id]);
                }
            }
            Unit::Scope(scope) => {
                limits::with_stack(|| self.sort(scope));
                self.order.extend(&self.exits[scope]);
            }
        }
    }
}

//! The changes that Shardy makes to the graph before it propagates.

use hashbrown::HashMap;

use super::{Kind, Node, NodeId, Operands, Program, ScopeId, ScopeKind, SpecId};
use crate::ids;
use crate::mesh::{DimSpec, Spec};

/// A larger expression stays shared, so that copies cannot multiply the size of a program.
const MAX_COPIED: u32 = 64;

/// Makes equal constants and ops on scalars one. They have no sharding, so that only leaves less to solve.
pub fn merge_scalars(program: &mut Program) {
    let mut firsts = HashMap::new();
    let mut merged: Vec<NodeId> = program.ids().collect();
    for id in program.ids().filter(|&id| program.is_scalar(id) && program.nodes[id].spec.is_none()) {
        let node = &program.nodes[id];
        if !matches!(program.kind(id), Kind::Constant(_) | Kind::Elementwise(_)) {
            continue;
        }
        let operands: Operands = node.operands.iter().map(|&operand| merged[operand]).collect();
        merged[id] = *firsts.entry((node.kind, node.shape, node.scope, operands)).or_insert(id);
    }
    program.redirect(|id| merged[id]);
}

/// Gives each use of a constant expression its own copy, so that two ops that share one are not sharded alike.
pub fn split_constants(program: &mut Program) {
    // The number of nodes behind each constant expression. Scalars have no sharding, and count as none.
    let mut sizes: Vec<Option<u32>> = Vec::with_capacity(program.nodes.len());
    for id in program.ids() {
        let behind = || program.operands(id).iter().try_fold(1, |size, &operand| Some(size + sizes[operand]?));
        let size = match program.kind(id) {
            Kind::Constant(_) | Kind::Iota(_) => Some(1),
            Kind::Broadcast(dims) if dims.is_empty() => Some(1),
            Kind::Broadcast(_) | Kind::Reshape | Kind::Slice { .. } | Kind::Elementwise(_) | Kind::Constraint => {
                behind()
            }
            _ => None,
        };
        sizes.push(size.filter(|&size| size <= MAX_COPIED).map(|size| if program.is_scalar(id) { 0 } else { size }));
    }
    for &member in program.groups.iter().flatten() {
        sizes[member] = None;
    }
    let mut copies = HashMap::new();
    for user in program.ids().filter(|&id| sizes[id].is_none()) {
        for index in 0..program.operands(user).len() {
            let operand = program.operands(user)[index];
            if sizes[operand].is_some_and(|size| size > 0) {
                copies.clear();
                program.nodes[user].operands[index] = copy(program, operand, &sizes, &mut copies);
            }
        }
    }
}

/// Copies the expression `id`, but for its scalars. `copies` keeps what is shared within it shared.
fn copy(program: &mut Program, id: NodeId, sizes: &[Option<u32>], copies: &mut HashMap<NodeId, NodeId>) -> NodeId {
    if sizes[id].is_none_or(|size| size == 0) {
        return id;
    }
    if let Some(&known) = copies.get(&id) {
        return known;
    }
    let mut node = program.nodes[id].clone();
    for operand in &mut node.operands {
        *operand = copy(program, *operand, sizes, copies);
    }
    let new = ids::push(&mut program.nodes, node);
    copies.insert(id, new);
    new
}

/// Lets a loop see an annotated value from outside with more axes than it has there, through an open constraint.
pub fn open_captures(program: &mut Program) {
    let mut opened = HashMap::new();
    for user in program.ids() {
        // The first value of what a loop carries is an operand of the loop, and not a capture.
        let first_captured = match program.kind(user) {
            Kind::Exit => continue,
            Kind::Carried => 1,
            _ => 0,
        };
        for index in first_captured..program.operands(user).len() {
            let value = program.operands(user)[index];
            let Node { spec: Some(spec), scope: home, .. } = program.nodes[value] else { continue };
            let crossed = program.scopes_around(program.nodes[user].scope).take_while(|&scope| scope != home);
            let is_loop = |&scope: &ScopeId| matches!(program.scopes[scope].kind, ScopeKind::Loop { .. });
            let Some(entered) = crossed.filter(is_loop).last() else { continue };
            if !program.is_scalar(value) {
                let open = opened.entry((entered, value)).or_insert_with(|| open_constraint(program, value, spec));
                program.nodes[user].operands[index] = *open;
            }
        }
    }
}

fn open_constraint(program: &mut Program, value: NodeId, spec: SpecId) -> NodeId {
    let Spec { mesh, dims, unreduced, .. } = program.specs[spec].clone();
    let dims = vec![DimSpec { is_open: true, ..DimSpec::default() }; dims.len()];
    let node = Node {
        kind: program.kinds.intern(Kind::Constraint),
        operands: smallvec::smallvec![value],
        spec: Some(program.specs.intern(Spec { mesh, dims, unreduced, ..Spec::default() })),
        inner: ScopeId::default(),
        ..program.nodes[value].clone()
    };
    ids::push(&mut program.nodes, node)
}

/// The sharding of what passes through a loop or barrier belongs to all its ends, so a closed constraint is not copied
/// to it. The other users get the constrained value instead.
pub fn constrain_uses(program: &mut Program) {
    let users = program.users();
    for value in program.ids().filter(|&id| !program.is_scalar(id)).collect::<Vec<_>>() {
        if !matches!(program.kind(value), Kind::Carried | Kind::Exit) || program.nodes[value].spec.is_some() {
            continue;
        }
        let Some(constraint) = sole_demand(program, &users[value]) else { continue };
        program.nodes[constraint].scope = program.nodes[value].scope;
        for &user in &users[value] {
            let is_own_exit =
                *program.kind(user) == Kind::Exit && program.nodes[user].inner == program.nodes[value].scope;
            if user != constraint && !is_own_exit {
                for operand in program.nodes[user].operands.iter_mut().filter(|operand| **operand == value) {
                    *operand = constraint;
                }
            }
        }
    }
}

/// The first constraint among `users`, if it is closed and the others agree with it.
pub fn sole_demand(program: &Program, users: &[NodeId]) -> Option<NodeId> {
    let is_constraint = |&user: &NodeId| *program.kind(user) == Kind::Constraint && program.nodes[user].spec.is_some();
    let mut constraints = users.iter().copied().filter(is_constraint);
    let first = constraints.next()?;
    let spec = program.nodes[first].spec?;
    let is_agreed = constraints.all(|other| program.nodes[other].spec == Some(spec));
    (is_agreed && program.specs[spec].is_closed()).then_some(first)
}

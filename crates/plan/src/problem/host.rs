//! Which values are in the memory of the host.
//!
//! A value stays there from an argument or a transfer until the next transfer, through ops that only pick or rearrange
//! elements. The stack that a loop fills with such values is there too, from its allocation on.

use crate::program::{Kind, NodeId, Program};

pub fn find(program: &Program) -> Vec<bool> {
    let mut is_on_host = vec![false; program.nodes.len()];
    let is_source = |id: &NodeId| {
        matches!(
            program.kind(*id),
            Kind::Argument { is_on_host: true, .. }
                | Kind::Result { is_on_host: true }
                | Kind::Transfer { to_host: true }
        )
    };
    let mut pending: Vec<NodeId> = program.ids().filter(is_source).collect();
    if pending.is_empty() {
        return is_on_host;
    }
    let users = program.users();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut is_on_host[id], true) {
            continue;
        }
        let stays = |user: &&NodeId| match program.kind(**user) {
            Kind::Transfer { .. } => false,
            Kind::Slice { .. } | Kind::DynamicSlice => program.operands(**user)[0] == id,
            Kind::DynamicUpdateSlice => program.operands(**user)[..2].contains(&id),
            Kind::Carried | Kind::Exit => true,
            kind => kind.keeps_elements(),
        };
        pending.extend(users[id].iter().filter(stays));
        if matches!(program.kind(id), Kind::DynamicUpdateSlice | Kind::Carried | Kind::Constraint) {
            let before = program.operands(id)[0];
            if !matches!(program.kind(before), Kind::Argument { .. }) {
                pending.push(before);
            }
        }
    }
    is_on_host
}

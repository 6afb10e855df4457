//! The sharding rule of each node. They are Shardy's, for ops that may be in no IR.

use hashbrown::HashMap;
use smalti_shardy::Factor;
use smalti_shardy::pure::{self, Rule, RuleId, Shapes};

use super::SignatureId;
use crate::program::{Kind, NodeId, Program};

/// Elementwise ops, and those that only pass a value on, get none.
pub fn of_nodes(program: &mut Program, signatures: &[SignatureId]) -> Vec<Option<RuleId>> {
    let mut known = HashMap::new();
    let mut rule_of = |id: NodeId| {
        *known.entry(signatures[id]).or_insert_with(|| match program.kind(id) {
            Kind::Ruled(ruled) => ruled.rule,
            _ => derive(program, id).map(|rule| program.rules.intern(rule.completed())),
        })
    };
    crate::ids::all(signatures.len()).map(&mut rule_of).collect()
}

fn derive(program: &Program, id: NodeId) -> Option<Rule> {
    let tensors = program.operands(id).iter().copied().chain(program.results(id));
    let all = tensors.map(|tensor| &program.dims(tensor)[..]).collect();
    let shapes = Shapes { all, operand_count: program.operands(id).len() };
    Some(match program.kind(id) {
        Kind::Broadcast(places) => pure::broadcast(&shapes, places),
        Kind::Reshape => pure::reshape(&shapes)?,
        Kind::Transpose(order) => pure::transpose(&shapes, order),
        Kind::Reverse(dims) => pure::reverse(&shapes, dims),
        &Kind::Rotate { dim, .. } => pure::reverse(&shapes, &[dim as i64]),
        Kind::Slice { .. } => shapes.resizing(Factor::permutation),
        Kind::Pad { low, high, interior } => {
            pure::padding(&shapes, |dim| [low, high, interior].iter().any(|amounts| amounts[dim] != 0), false)
        }
        &Kind::Concatenate(joined) => {
            shapes.aligned(
                shapes.result(0),
                |dim, size| if dim == joined { Factor::replicated(size) } else { Factor::new(size) },
            )
        }
        Kind::DynamicSlice => shapes.resizing(|size| Factor::replicated(size).blocked_if(true)),
        Kind::DynamicUpdateSlice => pure::update_slice(&shapes),
        Kind::Dot(dot) => {
            pure::contraction(&shapes, [&dot.batch[0], &dot.batch[1]], [&dot.contracting[0], &dot.contracting[1]])
        }
        Kind::Reduce { dims, .. } => pure::reduce(&shapes, dims),
        _ => return None,
    })
}

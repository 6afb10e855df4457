//! How the shapes in a `shard_map` would change with the sizes of its axes.
//!
//! The body was traced for one size of each piece. A dimension that a manual axis cuts at the border shrinks as that
//! axis grows, and so does every dimension that an op's rule ties to it. A collective changes that: after an
//! all-gather the dimension is whole again. A kernel has no rule, so its results are assumed to follow the dimensions
//! of its operands that have their size.

use smallvec::SmallVec;
use smalti_shardy::pure::RuleId;

use crate::mesh::AxisId;
use crate::program::{Kind, ManualId, NodeId, Operation, Program};

/// A dimension's size is proportional to that of `axis`, raised to `power`.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub node: NodeId,
    pub dim: usize,
    pub axis: AxisId,
    pub power: i32,
}

type Powers = SmallVec<[(AxisId, i32); 2]>;

/// Dimension `from` of an operand becomes dimension `to` of a result.
struct Link {
    from: (NodeId, usize),
    to: (NodeId, usize),
    /// What the op itself adds.
    change: Powers,
}

pub fn find(program: &Program, rules: &[Option<RuleId>]) -> Vec<Stretch> {
    let inside = || program.ids().filter(|&id| program.nodes[id].manual != ManualId::default());
    let links: Vec<Link> = inside().flat_map(|id| links(program, id, rules[id])).collect();
    if links.is_empty() {
        return Vec::new();
    }
    let mut powers: Vec<Vec<Powers>> = program.ids().map(|id| vec![Powers::new(); program.dims(id).len()]).collect();
    let forward = |powers: &mut Vec<Vec<Powers>>| {
        for Link { from, to, change } in &links {
            let reached = sum(&powers[from.0][from.1], change, 1);
            let known = &mut powers[to.0][to.1];
            let new: Powers = reached.into_iter().filter(|(axis, _)| known.iter().all(|it| it.0 != *axis)).collect();
            if *program.kind(to.0) != Kind::LeaveManual {
                known.extend(new);
            }
        }
    };
    forward(&mut powers);
    // What is made from nothing, such as zeros, follows what it is used with.
    for Link { from, to, change } in links.iter().rev() {
        if powers[from.0][from.1].is_empty() && *program.kind(to.0) != Kind::EnterManual {
            powers[from.0][from.1] = sum(&powers[to.0][to.1], change, -1);
        }
    }
    forward(&mut powers);
    let of_node = |node: NodeId| {
        let dims = powers[node].iter().enumerate();
        dims.flat_map(move |(dim, powers)| powers.iter().map(move |&(axis, power)| Stretch { node, dim, axis, power }))
    };
    inside().flat_map(of_node).collect()
}

fn sum(first: &Powers, second: &Powers, sign: i32) -> Powers {
    let mut total = first.clone();
    for &(axis, power) in second {
        match total.iter_mut().find(|it| it.0 == axis) {
            Some(known) => known.1 += sign * power,
            None => total.push((axis, sign * power)),
        }
    }
    total.retain(|it| it.1 != 0);
    total
}

fn links(program: &Program, id: NodeId, rule: Option<RuleId>) -> Vec<Link> {
    let operands = program.operands(id);
    let rank = program.dims(id).len();
    let plain = |from, to| Link { from, to, change: Powers::new() };
    let across = |operand: NodeId, change: &dyn Fn(usize) -> Powers| {
        (0..rank).map(|dim| Link { from: (operand, dim), to: (id, dim), change: change(dim) }).collect()
    };
    let border = |whole: NodeId, power: i32| {
        let Some(spec) = program.nodes[whole].spec else { return Vec::new() };
        let manual = &program.manuals[program.nodes[id].manual];
        across(operands[0], &|dim| {
            let axes = program.specs[spec].dims[dim].axes.iter().filter(|it| manual.contains(&it.axis));
            axes.map(|it| (it.axis, power)).collect()
        })
    };
    match (program.kind(id), rule) {
        (Kind::EnterManual, _) => border(operands[0], -1),
        (Kind::LeaveManual, _) => border(id, 1),
        (Kind::Project(_), _) => Vec::new(),
        (Kind::Ruled(ruled), _) if rank > 0 && matches!(ruled.op, Operation::Collective { is_ragged: false, .. }) => {
            let Operation::Collective { axes, .. } = &ruled.op else { return Vec::new() };
            across(operands[0], &|dim| {
                let power = program.dims(id)[dim].cmp(&program.dims(operands[0])[dim]) as i32;
                axes.iter().filter(|_| power != 0).map(|it| (it.axis, power)).collect()
            })
        }
        (kind, Some(rule)) => {
            let rule = program.rules.get(rule);
            let mut links = Vec::new();
            for (result, result_dims) in program.results(id).zip(&rule.tensors[operands.len()..]) {
                for (&operand, dims) in operands.iter().zip(&rule.tensors) {
                    for (dim, factors) in dims.iter().enumerate() {
                        let to = result_dims.iter().position(|others| others.contains(&factors[0]));
                        // A reshape may drop a dimension of size 1, such as a batch of one for each device.
                        let to = to.or((*kind == Kind::Reshape && rank > 0).then_some(0));
                        links.extend(to.map(|to| plain((operand, dim), (result, to))));
                    }
                }
            }
            links
        }
        (_, None) => {
            let mut links = Vec::new();
            for result in program.results(id) {
                let dims = program.dims(result);
                for (dim, size) in dims.iter().enumerate() {
                    let same_rank = operands.iter().filter(|&&operand| program.dims(operand).len() == dims.len());
                    let in_place: Vec<_> =
                        same_rank.filter(|&&it| program.dims(it)[dim] == *size).map(|&it| (it, dim)).collect();
                    let anywhere =
                        |&operand: &NodeId| Some((operand, program.dims(operand).iter().position(|it| it == size)?));
                    let sources = match program.kind(id) {
                        Kind::Ruled(_) => {
                            Vec::from_iter(in_place.first().copied().or_else(|| operands.iter().find_map(anywhere)))
                        }
                        _ => in_place,
                    };
                    links.extend(sources.into_iter().map(|from| plain(from, (result, dim))));
                }
            }
            links
        }
    }
}

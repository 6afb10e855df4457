//! How the shapes in a `shard_map` would change with the sizes of its axes.
//!
//! The body was traced for one size of each piece. A dimension that a manual axis cuts at the border shrinks as that
//! axis grows, and so does every dimension that an op's rule ties to it. A collective changes that: after an
//! all-gather the dimension is whole again. A kernel has no rule, so its results are assumed to follow the dimensions
//! of its operands that have their size.

use std::cmp::Ordering;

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

/// The size of a dimension as a product of powers of the sizes of axes: each axis with its exponent, which is not 0.
type Powers = SmallVec<[(AxisId, i32); 2]>;

/// A dimension of a value.
#[derive(Clone, Copy)]
struct Dim {
    node: NodeId,
    dim: usize,
}

/// Dimension `from` of an operand becomes dimension `to` of a result.
struct Link {
    from: Dim,
    to: Dim,
    /// What the op itself adds.
    change: Powers,
}

/// Carries the powers along the links forwards, backwards to what has no operands, and forwards again.
pub fn find(program: &Program, rules: &[Option<RuleId>]) -> Vec<Stretch> {
    let inside = || program.ids().filter(|&id| program.nodes[id].manual != ManualId::default());
    let links: Vec<Link> = inside().flat_map(|id| links(program, id, rules[id])).collect();
    if links.is_empty() {
        return Vec::new();
    }
    let mut powers: Vec<Vec<Powers>> = program.ids().map(|id| vec![Powers::new(); program.dims(id).len()]).collect();
    let forward = |powers: &mut Vec<Vec<Powers>>| {
        for Link { from, to, change } in &links {
            let reached = sum(&powers[from.node][from.dim], change, 1);
            let known = &mut powers[to.node][to.dim];
            let is_new = |&(axis, _): &(AxisId, i32)| known.iter().all(|&(other, _)| other != axis);
            let new: Powers = reached.into_iter().filter(is_new).collect();
            // Outside the body a value is whole, whatever the mesh.
            if *program.kind(to.node) != Kind::LeaveManual {
                known.extend(new);
            }
        }
    };
    forward(&mut powers);
    // What is made from nothing, such as zeros, follows what it is used with.
    for Link { from, to, change } in links.iter().rev() {
        if powers[from.node][from.dim].is_empty() && *program.kind(to.node) != Kind::EnterManual {
            powers[from.node][from.dim] = sum(&powers[to.node][to.dim], change, -1);
        }
    }
    forward(&mut powers);
    let of_node = |node: NodeId| {
        let dims = powers[node].iter().enumerate();
        dims.flat_map(move |(dim, powers)| powers.iter().map(move |&(axis, power)| Stretch { node, dim, axis, power }))
    };
    inside().flat_map(of_node).collect()
}

/// The powers of `first * second^sign`.
fn sum(first: &Powers, second: &Powers, sign: i32) -> Powers {
    let mut total = first.clone();
    for &(axis, power) in second {
        match total.iter_mut().find(|(other, _)| *other == axis) {
            Some((_, known)) => *known += sign * power,
            None => total.push((axis, sign * power)),
        }
    }
    total.retain(|(_, power)| *power != 0);
    total
}

fn links(program: &Program, id: NodeId, rule: Option<RuleId>) -> Vec<Link> {
    let operands = program.operands(id);
    let rank = program.dims(id).len();
    let plain = |from: Dim, to: Dim| Link { from, to, change: Powers::new() };
    let across = |operand: NodeId, change: &dyn Fn(usize) -> Powers| {
        let link = |dim| Link { from: Dim { node: operand, dim }, to: Dim { node: id, dim }, change: change(dim) };
        (0..rank).map(link).collect()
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
                // A gather multiplies a dimension by the sizes of its axes, and a scatter divides it.
                let power = match program.dims(id)[dim].cmp(&program.dims(operands[0])[dim]) {
                    Ordering::Greater => 1,
                    Ordering::Less => -1,
                    Ordering::Equal => return Powers::new(),
                };
                axes.iter().map(|it| (it.axis, power)).collect()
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
                        links.extend(to.map(|to| plain(Dim { node: operand, dim }, Dim { node: result, dim: to })));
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
                    // The operands with this size in the same place, or else the first with this size anywhere.
                    let same_rank = operands.iter().filter(|&&operand| program.dims(operand).len() == dims.len());
                    let same_size = same_rank.filter(|&&operand| program.dims(operand)[dim] == *size);
                    let in_place: Vec<Dim> = same_size.map(|&node| Dim { node, dim }).collect();
                    let anywhere =
                        |&node: &NodeId| Some(Dim { node, dim: program.dims(node).iter().position(|it| it == size)? });
                    let sources = match program.kind(id) {
                        Kind::Ruled(_) => {
                            Vec::from_iter(in_place.first().copied().or_else(|| operands.iter().find_map(anywhere)))
                        }
                        _ => in_place,
                    };
                    links.extend(sources.into_iter().map(|from| plain(from, Dim { node: result, dim })));
                }
            }
            links
        }
    }
}

//! The rules of CHLO's ops. Shardy has none, since XLA rewrites these ops before it propagates.

use smalti_ir::{Ir, Op, Type};
use smalti_stablehlo::chlo::{self, OpKind as Chlo};

use super::{RULE, has_static_shapes};
use crate::model::{Factor, Rule};

/// Stores its rule on each op of CHLO in `module` that has none yet, so that shardings pass through as they do in XLA.
pub(crate) fn attach_chlo_rules(ir: &mut Ir, module: Op) {
    if !chlo::DIALECT.ops.iter().any(|def| ir.may_contain(def)) {
        return;
    }
    let rules: Vec<(Op, Rule)> = module.walk(ir).filter_map(|op| Some((op, chlo_rule(ir, op)?))).collect();
    for (op, rule) in rules {
        if has_static_shapes(ir, op) && op.attr(ir, RULE).is_none() {
            ir.set_attr(op, RULE, rule.completed().encode(ir));
        }
    }
}

/// The rule of `op`, if it is of CHLO and has one.
pub fn chlo_rule(ir: &Ir, op: Op) -> Option<Rule> {
    let kind = Chlo::of(ir, op)?;
    let shapes: Vec<&[i64]> =
        op.operand_types(ir).chain(op.result_types(ir)).map(|ty| ty.shape(ir)).collect::<Option<_>>()?;
    let mut rule = Rule::new(shapes.iter().map(|shape| shape.len()), op.operands(ir).len());
    match kind {
        Chlo::TopK => {
            let (&row, batch) = shapes[0].split_last()?;
            rule.add_pointwise(batch);
            rule.add_everywhere(Factor::replicated(row).blocked_if(true), batch.len());
        }
        Chlo::Scan => {
            let scanned = usize::try_from(op.attr(ir, "dimension")?.as_int(ir)?).ok()?;
            let rank = shapes[0].len();
            for (dim, &size) in shapes[0].iter().enumerate() {
                // A carry lacks the scanned dimension.
                let place = |(tensor, shape): (usize, &&[i64])| {
                    if shape.len() == rank {
                        Some((tensor, dim))
                    } else {
                        (dim != scanned).then(|| (tensor, dim - usize::from(dim > scanned)))
                    }
                };
                let factor = if dim == scanned { Factor::replicated(size) } else { Factor::new(size) };
                rule.add(factor, shapes.iter().enumerate().filter_map(place));
            }
        }
        Chlo::RaggedDot => add_ragged_dot(&mut rule, ir, op.cast(ir)?, &shapes),
        _ if super::is_elementwise(ir, op) || op.def(ir).is_in("Binary") => {
            add_elementwise(&mut rule, ir, op, &shapes)?
        }
        _ => return None,
    }
    Some(rule)
}

/// Each dimension of the result is shared with the operands that are not broadcast along it.
fn add_elementwise(rule: &mut Rule, ir: &Ir, op: Op, shapes: &[&[i64]]) -> Option<()> {
    let result = *shapes.last()?;
    let stated = op.attr(ir, "broadcast_dimensions").and_then(|dims| dims.as_int_array(ir, Type::I64));
    for (dim, &size) in result.iter().enumerate() {
        let place = |(tensor, shape): (usize, &&[i64])| {
            let own = match stated {
                Some(dims) if shape.len() < result.len() => dims.iter().position(|&it| it == dim as i64)?,
                _ => (dim + shape.len()).checked_sub(result.len())?,
            };
            (shape.get(own) == Some(&size)).then_some((tensor, own))
        };
        rule.add(Factor::new(size), shapes.iter().enumerate().filter_map(place));
    }
    Some(())
}

/// It is a product in which no device can do without any part of the ragged dimension or of the groups.
fn add_ragged_dot(rule: &mut Rule, ir: &Ir, op: chlo::RaggedDotOp, shapes: &[&[i64]]) {
    const OUT: usize = 3;
    let dims = op.ragged_dot_dimension_numbers(ir);
    let batch = [dims.lhs_batching_dimensions(ir), dims.rhs_batching_dimensions(ir)];
    let contracting = [dims.lhs_contracting_dimensions(ir), dims.rhs_contracting_dimensions(ir)];
    let ragged = dims.lhs_ragged_dimensions(ir);
    let unless_ragged =
        |dim: i64, factor: Factor| if ragged.contains(&dim) { Factor::replicated(factor.size) } else { factor };
    // If the ragged dimension is summed over, the result begins with the groups.
    let mut next = usize::from(contracting[0].iter().any(|dim| ragged.contains(dim)))..;
    for ((&left, &right), out) in batch[0].iter().zip(batch[1]).zip(&mut next) {
        let factor = unless_ragged(left, Factor::new(shapes[0][left as usize]));
        rule.add(factor, [(0, left as usize), (1, right as usize), (OUT, out)]);
    }
    for side in [0, 1] {
        for (dim, &size) in (0..).zip(shapes[side]) {
            if side == 1 && dims.rhs_group_dimensions(ir).contains(&dim) {
                rule.add(Factor::replicated(size), [(1, dim as usize)]);
            } else if !batch[side].contains(&dim) && !contracting[side].contains(&dim) {
                let factor = if side == 0 { unless_ragged(dim, Factor::new(size)) } else { Factor::new(size) };
                rule.add(factor, [(side, dim as usize), (OUT, next.next().unwrap_or_default())]);
            }
        }
    }
    for (&left, &right) in contracting[0].iter().zip(contracting[1]) {
        let factor = unless_ragged(left, Factor::reduction(shapes[0][left as usize]));
        rule.add(factor, [(0, left as usize), (1, right as usize)]);
    }
}

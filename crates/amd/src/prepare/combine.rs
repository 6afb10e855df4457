//! Rewrites that the dialects' own folders do not make.

use smalti_ir::{Ir, Op, Place, Result};
use smalti_std::arith;
use smalti_triton::tt;

use crate::analysis::ranges::Ranges;
use crate::edit::before;
use crate::kind::Kind;
use crate::tensors::{all, count, is_dot, is_zero, layout, result};

/// Turns `dot(a, b, 0) + c` into `dot(a, b, c)`.
pub fn add_into_dots(ir: &mut Ir, root: Op) -> Result<()> {
    let dots: Vec<Op> = root.walk(ir).filter(|&op| is_dot(ir, op)).collect();
    for dot in dots {
        let product = result(ir, dot);
        let Some(used) = product.single_use(ir) else { continue };
        let starts_from_zero = is_zero(ir, dot.operands(ir)[2]);
        if starts_from_zero && matches!(Kind::of(ir, used.op), Kind::Addf | Kind::Addi) && dot.is_before(ir, used.op) {
            ir.set_operand(dot, 2, used.op.operands(ir)[1 - used.index]);
            ir.insert(dot, Place::Before(used.op))?;
            ir.replace(used.op, &[product])?;
        }
    }
    Ok(())
}

/// Turns `tt.cat`, which may give its elements in any order, into the join that keeps their order.
pub fn join_concatenations(ir: &mut Ir, root: Op) -> Result<()> {
    let mut cats = all::<tt::CatOp>(ir, root);
    cats.retain(|&cat| layout(ir, result(ir, cat)).is_none());
    for cat in cats {
        let ty = result(ir, cat).ty(ir);
        let halves = [cat.lhs(ir), cat.rhs(ir)];
        let size = count(ir, halves[0]);
        let [line, pairs, rows] = [&[size][..], &[size, 2], &[2, size]].map(|shape| ty.with_shape(ir, shape));
        let b = &mut before(ir, cat);
        let lhs = tt::reshape(b, line, halves[0])?;
        let rhs = tt::reshape(b, line, halves[1])?;
        let joined = tt::join(b, pairs, lhs, rhs)?;
        let joined = tt::trans(b, rows, joined, &[1, 0])?;
        let joined = tt::reshape(b, ty, joined)?;
        ir.replace(cat, &[joined])?;
    }
    Ok(())
}

/// Replaces the comparisons whose outcome is certain, but for those that state an assumption.
pub fn fold_true_comparisons(ir: &mut Ir, root: Op) -> Result<()> {
    let ranges = Ranges::new(ir, root);
    let decided: Vec<_> =
        all::<arith::CmpiOp>(ir, root).into_iter().filter_map(|op| Some((op, ranges.decide(ir, op)?))).collect();
    for (compare, outcome) in decided {
        let value = result(ir, compare);
        let ty = value.ty(ir);
        let constant = arith::constant_of(&mut before(ir, compare), outcome, ty)?;
        ir.replace_uses_if(value, constant, |ir, used| Kind::of(ir, used.op) != Kind::Assume);
    }
    super::prune(ir, root)
}

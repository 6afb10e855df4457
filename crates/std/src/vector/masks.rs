//! Making masks, and ops under a mask.

use smalti_ir::text::{Delimiter, Parser, Printer};
use smalti_ir::{Builder, Ir, Op, OpState, Place, Result, Shape, Type, Value, bail, ensure};
use smalti_passes::rewrite::{Canonical, Fold, Folded, Outcome, Rewriter, constant_value, pattern};

use super::memory::{Access, mask_of};
use super::shapes::{Dim, dims_of, is_vector};
use super::*;
use crate::arith::int::{Int, splat};
use crate::rewrite::canonical;

/// A vector of rank 0 has one bound, like a row of one element.
fn bounded_dims(ir: &Ir, op: Op) -> shapes::Dims {
    let dims = dims_of(ir, op.results(ir)[0]);
    if dims.is_empty() { [Dim::UNIT][..].into() } else { dims }
}

fn check_bound_count(ir: &Ir, op: Op, count: usize) -> Result<()> {
    let wanted = bounded_dims(ir, op).len();
    ensure!(count == wanted, "the number of bounds must be {wanted}, but is {count}");
    Ok(())
}

pub fn verify_create_mask(ir: &Ir, op: Op) -> Result<()> {
    check_bound_count(ir, op, op.operands(ir).len())
}

pub fn verify_constant_mask(ir: &Ir, op: ConstantMaskOp) -> Result<()> {
    let bounds = op.mask_dim_sizes(ir);
    check_bound_count(ir, *op, bounds.len())?;
    for (&bound, dim) in bounds.iter().zip(bounded_dims(ir, *op)) {
        ensure!((0..=dim.size).contains(&bound), "the bound {bound} is out of range for size {}", dim.size);
        ensure!(!dim.is_scalable || bound % dim.size == 0, "a scalable dimension must be all true or all false");
    }
    ensure!(!bounds.contains(&0) || bounds.iter().all(|&bound| bound == 0), "if one bound is 0, all must be");
    Ok(())
}

/// The value of all elements of a mask, if they are known to be equal.
pub fn uniform_mask(ir: &Ir, mask: Value) -> Option<bool> {
    if let Some(made) = mask.producer::<ConstantMaskOp>(ir) {
        let is_full =
            made.mask_dim_sizes(ir).iter().zip(bounded_dims(ir, *made)).all(|(&bound, dim)| bound == dim.size);
        return (is_full || made.mask_dim_sizes(ir).contains(&0)).then_some(is_full);
    }
    if let Some(made) = mask.producer::<CreateMaskOp>(ir) {
        let mut bounds = made.operands(ir).iter().filter_map(|&bound| constant_value(ir, bound)?.as_int(ir));
        return bounds.any(|bound| bound <= 0).then_some(false);
    }
    Int::of_value(ir, mask).map(|all| all.is_one())
}

pub static FOLD_CONSTANT_MASK: Fold = Fold(|ir, op, _| {
    let mask = op.results(ir)[0];
    Folded::from(uniform_mask(ir, mask).and_then(|all| splat(ir, mask.ty(ir), all)))
});

canonical! { CREATE_MASK: use_constant_bounds; }

/// The factor of `vscale` that `value` is.
fn vscale_multiple(ir: &Ir, value: Value) -> Option<i64> {
    let is_vscale = |value: Value| value.producer::<VscaleOp>(ir).is_some();
    let Some(product) = value.producer::<crate::arith::MuliOp>(ir) else { return is_vscale(value).then_some(1) };
    constant_value(ir, product.rhs(ir)).filter(|_| is_vscale(product.lhs(ir)))?.as_int(ir)
}

fn use_constant_bounds(b: &mut Builder<'_>, op: CreateMaskOp) -> Option<Value> {
    let known = |(&bound, dim): (&Value, Dim)| match constant_value(b, bound) {
        Some(bound) => bound.as_int(b).filter(|&bound| bound <= 0 || !dim.is_scalable).map(|n| n.clamp(0, dim.size)),
        None => (vscale_multiple(b, bound)? >= dim.size).then_some(dim.size),
    };
    let mut bounds: Shape = op.operands(b).iter().zip(bounded_dims(b, *op)).map(known).collect::<Option<_>>()?;
    if bounds.contains(&0) {
        bounds.fill(0);
    }
    let ty = op.result(b).ty(b);
    constant_mask(b, ty, &bounds).ok()
}

pub static MASKED_ACCESS: Canonical = Canonical(&[pattern!(drop_uniform_mask)]);

/// An access under a mask that is all false does nothing; under one that is all true it is a plain one.
fn drop_uniform_mask(rw: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Access { base, indices, vector, .. } = Access::of(rw, op);
    let indices = indices.to_vec();
    let last = op.operands(rw)[op.operands(rw).len() - 1];
    let result = match (uniform_mask(rw, mask_of(rw, op)), OpKind::of(rw, op)) {
        (Some(false), Some(OpKind::Scatter)) => op.results(rw).first().map(|_| base),
        (Some(false), _) => op.results(rw).first().map(|_| last),
        (Some(true), Some(OpKind::Maskedload | OpKind::Expandload)) => {
            Some(load(&mut rw.before(op), vector, base, &indices)?)
        }
        (Some(true), Some(OpKind::Maskedstore | OpKind::Compressstore)) => {
            store(&mut rw.before(op), last, base, &indices)?;
            None
        }
        _ => return Ok(Outcome::Unchanged),
    };
    rw.replace(op, result.as_slice())?;
    Ok(Outcome::Changed)
}

/// Whether `op` is under `vector.mask`, whose region has room for no other op.
pub fn is_masked(ir: &Ir, op: Op) -> bool {
    op.parent_op(ir).is_some_and(|parent| parent.is::<MaskOp>(ir))
}

pub fn parse_mask(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let operands = p.operands(Delimiter::None)?;
    let region = p.region(&[])?;
    let loc = state.loc;
    state.regions.push(region);
    let ir = p.ir_mut();
    let block = region.entry(ir).unwrap_or_else(|| ir.add_block(region, &[], loc));
    if block.terminator(ir).is_none() {
        let results = block.last_op(ir).map(|masked| masked.results(ir).to_vec()).unwrap_or_default();
        yield_(&mut Builder::at(ir, Place::End(block)).with_loc(loc).unchecked(), &results)?;
    }
    p.attr_dict(state)?;
    let mut types = vec![p.colon_type()?];
    state.result_types = p.optional_arrow_types()?;
    types.extend(state.result_types.first().filter(|_| operands.len() > 1));
    p.resolve_all(&operands, &types, &mut state.operands)
}

/// The text shows only the first op of the region, and only one type for the mask and the passthru.
pub fn hides_something(ir: &Ir, op: MaskOp) -> bool {
    let region = op.mask_region(ir);
    let hides_attrs = region.ops(ir).skip(1).any(|end| !end.discardable_attrs(ir).is_empty());
    let hides_type = op.passthru(ir).is_some_and(|passthru| op.result_types(ir).next() != Some(passthru.ty(ir)));
    hides_attrs || hides_type || !region.arguments(ir).is_empty()
}

pub fn print_mask(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    p.write(" ");
    p.values(op.operands(ir));
    p.write(" { ");
    if let Some(first) = op.regions(ir)[0].ops(ir).next() {
        p.op_without_results(first);
    }
    p.write(" }");
    p.attr_dict(op, &[]);
    p.write(" : ");
    p.types(op.operand_types(ir).take(1));
    if !op.results(ir).is_empty() {
        p.write(" -> ");
        p.types(op.result_types(ir));
    }
}

fn wanted_mask_type(ir: &Ir, masked: Op) -> Result<Type> {
    let like = |value: Value| Ok(value.ty(ir).with_element(ir, Type::I1));
    match (OpKind::of(ir, masked), masked.cast::<ContractOp>(ir)) {
        (_, Some(contract)) => contract::mask_type(ir, contract),
        (Some(OpKind::TransferRead | OpKind::TransferWrite), _) => transfer::mask_type(ir, masked),
        (Some(OpKind::Reduction | OpKind::MultiReduction), _) => like(masked.operands(ir)[0]),
        (Some(OpKind::Gather | OpKind::Outerproduct), _) => like(masked.results(ir)[0]),
        _ => bail!("'{}' cannot be masked", masked.name(ir)),
    }
}

pub fn verify_mask(ir: &Ir, op: MaskOp) -> Result<()> {
    let ops: Vec<Op> = op.mask_region(ir).ops(ir).take(3).collect();
    let Some((end, masked @ ([] | [_]))) = ops.split_last().filter(|(end, _)| end.is::<YieldOp>(ir)) else {
        bail!("the region must hold at most one op, and then 'vector.yield'");
    };
    crate::check::types_match(ir, ("the yielded values", end.operands(ir)), ("the results", op.results(ir)))?;
    let &[masked] = masked else { return Ok(()) };
    let wanted = wanted_mask_type(ir, masked)?;
    ensure!(masked.results(ir) == end.operands(ir), "the region must yield the results of the masked op");
    ensure!(op.mask(ir).ty(ir) == wanted, "the mask must be {}", wanted.display(ir));
    if let Some(passthru) = op.passthru(ir) {
        let takes_one = masked.is::<TransferReadOp>(ir) && is_vector(ir, passthru.ty(ir));
        ensure!(takes_one, "'{}' takes no such `passthru`", masked.name(ir));
        crate::check::types_match(ir, ("`passthru`", &[passthru]), ("the results", op.results(ir)))?;
    }
    Ok(())
}

pub static MASK: Canonical = Canonical(&[pattern!(unmask)]);

/// A mask that is all true, or that has no op to act on, can go.
fn unmask(rw: &mut Rewriter<'_>, op: MaskOp) -> Result<Outcome> {
    let mask = op.mask(rw);
    let region = op.mask_region(rw);
    let (Some(first), Some(end)) = (region.ops(rw).next(), region.ops(rw).next_back()) else {
        return Ok(Outcome::Unchanged);
    };
    let mut results = end.operands(rw).to_vec();
    if first != end {
        if uniform_mask(rw, mask) != Some(true) {
            return Ok(Outcome::Unchanged);
        }
        rw.insert(first, Place::Before(*op))?;
    } else if let (Some(passthru), [result]) = (op.passthru(rw), &mut results[..]) {
        *result = crate::arith::select(&mut rw.before(op), mask, *result, passthru)?;
    }
    rw.replace(op, &results)?;
    Ok(Outcome::Changed)
}

//! Folders and canonical forms.

use smalti_ir::{Attr, Ir, Op, Result, Type, Value};
use smalti_passes::rewrite::{Canonical, Fold, Folded, Outcome, Rewriter, constant_value, pattern};
use smalti_std::arith;

use super::{LoadOp, SplatOp, StoreOp, TransOp};

/// The one value of a constant scalar, or of all elements of a constant tensor.
fn uniform(ir: &Ir, constant: Attr) -> Option<Attr> {
    constant.as_dense(ir).map_or(Some(constant), |dense| dense.splat_value(ir))
}

fn result_type(ir: &Ir, op: Op) -> Type {
    op.results(ir)[0].ty(ir)
}

/// The result of `op` if it only spreads its first operand, which is the same constant everywhere.
fn spread(ir: &Ir, op: Op, operands: &[Option<Attr>]) -> Option<Attr> {
    ir.dense_from_attrs(result_type(ir, op), &[uniform(ir, operands[0]?)?]).ok()
}

/// The first operand of `op`, if it has the type of the result.
fn unchanged(ir: &Ir, op: Op) -> Option<Value> {
    Some(op.operands(ir)[0]).filter(|source| source.ty(ir) == result_type(ir, op))
}

pub static SPLAT: Fold = Fold(|ir, op, operands| spread(ir, op, operands).into());
pub static BITCAST: Fold = Fold(|ir, op, _| unchanged(ir, op).into());

pub static REARRANGE: Fold = Fold(|ir, op, operands| {
    let moves_elements = op.cast::<TransOp>(ir).is_some_and(|trans| !trans.order(ir).is_sorted());
    match unchanged(ir, op) {
        Some(source) if !moves_elements => Folded::from(source),
        _ => spread(ir, op, operands).into(),
    }
});

pub static ADD_POINTER: Fold = Fold(|ir, op, operands| {
    let is_zero = operands[1].and_then(|offset| uniform(ir, offset)?.as_int(ir)) == Some(0);
    is_zero.then(|| op.operands(ir)[0]).into()
});

pub static REARRANGE_SPLAT: Canonical = Canonical(&[pattern!(splat_directly)]);

fn splat_directly(rewriter: &mut Rewriter<'_>, op: Op) -> Result<Outcome> {
    let Some(splat) = op.operands(rewriter)[0].producer::<SplatOp>(rewriter) else { return Ok(Outcome::Unchanged) };
    let ty = result_type(rewriter, op);
    let scalar = splat.src(rewriter);
    let direct = super::splat(&mut rewriter.before(op), ty, scalar)?;
    rewriter.replace(op, &[direct])?;
    Ok(Outcome::Changed)
}

fn constant_mask(ir: &Ir, mask: Option<Value>) -> Option<bool> {
    uniform(ir, constant_value(ir, mask?)?)?.as_bool()
}

pub static LOAD: Canonical = Canonical(&[pattern!(load_with_constant_mask)]);

fn load_with_constant_mask(rewriter: &mut Rewriter<'_>, load: LoadOp) -> Result<Outcome> {
    match constant_mask(rewriter, load.mask(rewriter)) {
        None => return Ok(Outcome::Unchanged),
        Some(true) => rewriter.erase_operands(load, |index| index > 0)?,
        Some(false) => {
            let ty = result_type(rewriter, *load);
            let other = match load.other(rewriter) {
                Some(other) => other,
                None => arith::constant_of(&mut rewriter.before(load), 0, ty)?,
            };
            rewriter.replace(load, &[other])?;
        }
    }
    Ok(Outcome::Changed)
}

pub static STORE: Canonical = Canonical(&[pattern!(store_with_constant_mask)]);

fn store_with_constant_mask(rewriter: &mut Rewriter<'_>, store: StoreOp) -> Result<Outcome> {
    match constant_mask(rewriter, store.mask(rewriter)) {
        None => return Ok(Outcome::Unchanged),
        Some(true) => rewriter.erase_operands(store, |index| index > 1)?,
        Some(false) => rewriter.replace(store, &[])?,
    }
    Ok(Outcome::Changed)
}

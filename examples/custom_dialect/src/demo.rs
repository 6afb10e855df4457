//! The demo dialect: what `demo.ops` generates, and the hooks that it names.

// Generated code calls the IR crate by this name.
use smalti::ir as smalti_ir;
use smalti::ir::interfaces::Inlinable;
use smalti::ir::{OpView, Shape, Types, bail, error};
use smalti::passes::rewrite::{Canonical, Fold, Outcome, Rewriter, pattern};
use smalti::{Ir, Result};

include!(concat!(env!("OUT_DIR"), "/demo.rs"));

fn repeat_type(ir: &Ir, op: RepeatOp) -> Result<Types> {
    let (input, axis) = (op.input(ir).ty(ir), op.axis(ir));
    let mut shape = Shape::from(input.shape(ir).unwrap_or_default());
    let Some(size) = shape.get_mut(axis as usize) else {
        bail!("{} has no axis {axis}", input.display(ir));
    };
    *size = size.checked_mul(op.count(ir)).ok_or_else(|| error!("axis {axis} would be too long"))?;
    Ok(Types::from_slice(&[input.with_shape(ir, &shape)]))
}

static INLINABLE: Inlinable = Inlinable::ALWAYS;

/// Repeating once changes nothing.
static FOLD_ONCE: Fold = Fold(|ir, op, _| {
    let op = RepeatOp::wrap(op);
    (op.count(ir) == 1).then(|| op.input(ir)).into()
});

static MERGE_REPEATS: Canonical = Canonical(&[pattern!(merge_repeats)]);

/// Turns two repeats along one axis into one.
fn merge_repeats(rw: &mut Rewriter<'_>, outer: RepeatOp) -> Result<Outcome> {
    let axis = outer.axis(rw);
    let Some(inner) = outer.input(rw).producer::<RepeatOp>(rw).filter(|inner| inner.axis(rw) == axis) else {
        return Ok(Outcome::Unchanged);
    };
    let Some(count) = inner.count(rw).checked_mul(outer.count(rw)) else {
        return Ok(Outcome::Unchanged);
    };
    let input = inner.input(rw);

    let merged = RepeatOp::builder(&mut rw.before(outer), input, axis).with(RepeatOp::COUNT, count).value()?;
    rw.replace(outer, &[merged])?;
    Ok(Outcome::Changed)
}

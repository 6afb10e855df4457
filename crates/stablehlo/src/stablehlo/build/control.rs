//! Builders of loops and branches. Each takes arrays of values, or in its form `_with` slices of any length.

use smalti_ir::{Builder, Place, Result, Type, Value, bail, ensure};

use super::{array, broadcast_to, full, reshape, returning, scalar, tensor};
use crate::stablehlo::{CaseOp, ComparisonDirection, IfOp, WhileOp, add, compare, dynamic_slice, dynamic_update_slice};
use crate::tensor::types_of;

/// Passes `inits` through `body` for as long as `cond` holds for them.
#[track_caller]
pub fn while_<const N: usize>(
    b: &mut Builder<'_>,
    inits: [Value; N],
    cond: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Result<Value>,
    body: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Result<[Value; N]>,
) -> Result<[Value; N]> {
    let results = while_with(b, &inits, |b, carried| cond(b, array(carried)), |b, carried| body(b, array(carried)))?;
    Ok(array(&results))
}

/// Like [`while_`], for a number of values that is known only at run time.
#[track_caller]
pub fn while_with<R: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    inits: &[Value],
    cond: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<Value>,
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> Result<Vec<Value>> {
    Ok(while_op(b, inits, cond, body)?.results(b).to_vec())
}

#[track_caller]
fn while_op<R: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    inits: &[Value],
    cond: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<Value>,
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<R>,
) -> Result<WhileOp> {
    b.preparing::<WhileOp, _>(b.check(inits))?;
    let types = types_of(b, inits);
    WhileOp::builder(b, inits)
        .region(&types, returning(|b, carried| Ok([cond(b, carried)?])))
        .region(&types, returning(body))
        .build()
}

/// The values of `on_true` or of `on_false`, only one of which runs.
#[track_caller]
pub fn if_<const N: usize>(
    b: &mut Builder<'_>,
    pred: Value,
    on_true: impl FnOnce(&mut Builder<'_>) -> Result<[Value; N]>,
    on_false: impl FnOnce(&mut Builder<'_>) -> Result<[Value; N]>,
) -> Result<[Value; N]> {
    Ok(array(&if_with(b, pred, on_true, on_false)?))
}

/// Like [`if_`], for a number of values that is known only at run time.
#[track_caller]
pub fn if_with<T: AsRef<[Value]>, F: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    pred: Value,
    on_true: impl FnOnce(&mut Builder<'_>) -> Result<T>,
    on_false: impl FnOnce(&mut Builder<'_>) -> Result<F>,
) -> Result<Vec<Value>> {
    let op = IfOp::builder(b, pred).region(&[], returning(|b, _| on_true(b)));
    Ok(op.region(&[], returning(|b, _| on_false(b))).build()?.results(b).to_vec())
}

/// The values of the one of `count` branches that `index` chooses, or of the last if it is out of range. `branch` is
/// called with the number of each.
#[track_caller]
pub fn case_with<R: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    index: Value,
    count: usize,
    mut branch: impl FnMut(&mut Builder<'_>, usize) -> Result<R>,
) -> Result<Vec<Value>> {
    let mut op = CaseOp::builder(b, index);
    for number in 0..count {
        op = op.region(&[], returning(|b, _| branch(b, number)));
    }
    Ok(op.build()?.results(b).to_vec())
}

/// A loop over the first dimension of the tensors `stacked`, as `jax.lax.scan` is over the layers of a model.
///
/// `body` takes the carried values, which start as `inits`, and one entry of each stacked tensor. It gives the next
/// carried values and any outputs. The results are the last carried values, and each output stacked.
#[track_caller]
pub fn scan<C: AsRef<[Value]>, O: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    inits: &[Value],
    stacked: &[Value],
    body: impl FnOnce(&mut Builder<'_>, &[Value], &[Value]) -> Result<(C, O)>,
) -> Result<(Vec<Value>, Vec<Value>)> {
    let length = b.preparing::<WhileOp, _>(scan_length(b, stacked))?;
    // The ops that only drive the loop get the line of the scan, and those of `body` their own.
    let loc = b.current_loc();
    let start = scalar(b, 0i32)?;
    let mut outputs = Vec::new();
    let goes_on = |b: &mut Builder<'_>, carried: &[Value]| {
        b.use_loc(Some(loc));
        let end = scalar(b, length)?;
        compare(b, carried[0], end, ComparisonDirection::Lt)
    };
    let iteration = |b: &mut Builder<'_>, carried: &[Value]| {
        let index = carried[0];
        let entries =
            b.located(loc, |b| stacked.iter().map(|&stack| entry(b, stack, index)).collect::<Result<Vec<_>>>())?;
        let (next, given) = body(b, &carried[1..], &entries)?;
        b.use_loc(Some(loc));
        for &output in given.as_ref() {
            outputs.push(reshape(b, output, &[&[1], &static_shape(b, output)?[..]].concat())?);
        }
        let one = scalar(b, 1i32)?;
        Ok([&[add(b, index, one)?], next.as_ref()].concat())
    };
    let op = while_op(b, &[&[start], inits].concat(), goes_on, iteration)?;

    // Only now are the types of the outputs known.
    for output in outputs {
        b.located(loc, |b| carry_stack(b, op, output, length))?;
    }
    let (carried, stacks) = op.results(b)[1..].split_at(inits.len());
    Ok((carried.to_vec(), stacks.to_vec()))
}

fn static_shape(b: &Builder<'_>, value: Value) -> Result<Vec<i64>> {
    let ty = tensor(b, value)?.ty;
    match ty.shape(b) {
        Some(shape) if ty.has_static_shape(b) => Ok(shape.to_vec()),
        _ => bail!("a scan needs tensors of known sizes, not {}", ty.display(b)),
    }
}

fn scan_length(b: &Builder<'_>, stacked: &[Value]) -> Result<i32> {
    let mut lengths = Vec::new();
    for &stack in stacked {
        let Some(&length) = static_shape(b, stack)?.first() else { bail!("a scalar cannot be scanned") };
        lengths.push(length);
    }
    let Some(&length) = lengths.first() else { bail!("a scan needs a tensor to go over") };
    ensure!(lengths.iter().all(|&other| other == length), "the scanned tensors have different lengths: {lengths:?}");
    match i32::try_from(length) {
        Ok(length) if length > 0 => Ok(length),
        _ => bail!("a scan has from 1 to {} iterations, not {length}", i32::MAX),
    }
}

/// Where the entry at `index` of a stack of this `rank` starts.
fn entry_start(b: &mut Builder<'_>, index: Value, rank: usize) -> Result<Vec<Value>> {
    let mut start = vec![scalar(b, 0i32)?; rank];
    start[0] = index;
    Ok(start)
}

fn entry(b: &mut Builder<'_>, stack: Value, index: Value) -> Result<Value> {
    let mut sizes = static_shape(b, stack)?;
    sizes[0] = 1;
    let start = entry_start(b, index, sizes.len())?;
    let slice = dynamic_slice(b, stack, &start, &sizes)?;
    reshape(b, slice, &sizes[1..])
}

/// Has the loop `op` carry one more tensor, of `length` entries, into which each iteration writes its `entry`.
fn carry_stack(b: &mut Builder<'_>, op: WhileOp, entry: Value, length: i32) -> Result<()> {
    let mut shape = static_shape(b, entry)?;
    shape[0] = length.into();
    let before = &mut b.elsewhere(Place::Before(*op));
    let scalar_type = before.tensor(&[], entry.ty(before).element(before));
    let zero = full(before, scalar_type, 0.0)?;
    let empty = broadcast_to(before, zero, &shape)?;

    let ty: Type = empty.ty(b);
    let loc = op.loc(b);
    let operands = [op.operands(b), &[empty]].concat();
    b.set_operands(op, &operands);
    b.add_results(op, &[ty]);
    let (Some(cond), Some(body)) = (op.cond(b).entry(b), op.body(b).entry(b)) else { bail!("the loop has no body") };
    let Some(end) = body.terminator(b) else { bail!("the body of the loop does not return") };
    b.add_argument(cond, ty, loc);
    let stack = b.add_argument(body, ty, loc);

    let inside = &mut b.elsewhere(Place::Before(end));
    let index = body.arguments(inside)[0];
    let start = entry_start(inside, index, shape.len())?;
    let written = dynamic_update_slice(inside, stack, entry, &start)?;
    let returned = [end.operands(b), &[written]].concat();
    b.set_operands(end, &returned);
    Ok(())
}

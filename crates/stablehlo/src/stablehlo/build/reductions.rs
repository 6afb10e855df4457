//! Builders of the ops whose region combines or compares single elements.

use smalti_ir::{Builder, Result, Types, Value, error};

use super::{array, returning, scalar_types};
use crate::stablehlo::{ComparisonDirection, ReduceOp, SortOp, compare};

/// Folds away `dimensions` of `input`, starting from `init`. `combine` takes the total so far and an element.
#[track_caller]
pub fn reduce(
    b: &mut Builder<'_>,
    input: Value,
    init: Value,
    dimensions: &[i64],
    combine: impl FnOnce(&mut Builder<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let [result] = reduce_many(b, [input], [init], dimensions, |b, [total], [next]| Ok([combine(b, total, next)?]))?;
    Ok(result)
}

/// [`reduce`] of several tensors side by side, as an argmax needs.
#[track_caller]
pub fn reduce_many<const N: usize>(
    b: &mut Builder<'_>,
    inputs: [Value; N],
    inits: [Value; N],
    dimensions: &[i64],
    combine: impl FnOnce(&mut Builder<'_>, [Value; N], [Value; N]) -> Result<[Value; N]>,
) -> Result<[Value; N]> {
    let results =
        reduce_with(b, &inputs, &inits, dimensions, |b, totals, next| combine(b, array(totals), array(next)))?;
    Ok(array(&results))
}

/// Like [`reduce_many`], for a number of tensors that is known only at run time.
#[track_caller]
pub fn reduce_with<R: AsRef<[Value]>>(
    b: &mut Builder<'_>,
    inputs: &[Value],
    inits: &[Value],
    dimensions: &[i64],
    combine: impl FnOnce(&mut Builder<'_>, &[Value], &[Value]) -> Result<R>,
) -> Result<Vec<Value>> {
    let types = b.preparing::<ReduceOp, _>(scalar_types(b, inits))?.repeat(2);
    let body = returning(|b, arguments| {
        let (totals, next) = arguments.split_at(inits.len());
        combine(b, totals, next)
    });
    Ok(ReduceOp::builder(b, inputs, inits, dimensions).region(&types, body).build()?.results(b).to_vec())
}

/// Sorts `inputs` stably along `dimension`, so that `direction` holds between successive elements of the first.
#[track_caller]
pub fn sort<const N: usize>(
    b: &mut Builder<'_>,
    inputs: [Value; N],
    dimension: i64,
    direction: ComparisonDirection,
) -> Result<[Value; N]> {
    let scalars = if N == 0 { Err(error!("cannot sort no tensors")) } else { scalar_types(b, &inputs) };
    let types: Types = b.preparing::<SortOp, _>(scalars)?.iter().flat_map(|&ty| [ty; 2]).collect();
    let loc = b.current_loc();
    let comparator = returning(|b, arguments| {
        b.use_loc(Some(loc));
        Ok([compare(b, arguments[0], arguments[1], direction)?])
    });
    let op = SortOp::builder(b, &inputs).with(SortOp::DIMENSION, dimension).with(SortOp::IS_STABLE, true);
    let op = op.region(&types, comparator).build()?;
    Ok(array(op.results(b)))
}

//! The CHLO ops that are no functions of single elements.

use smalti_ir::{Builder, Mapping, Op, OpState, Result, Type, Value, bail, ensure, error};

use super::terms::filled_like;
use crate::chlo::{BroadcastCompareOp, RaggedDotOp, ScanOp, TopKOp};
use crate::stablehlo::{self as hlo, ComparisonDirection, ComparisonType};

fn static_shape(b: &Builder<'_>, value: Value) -> Result<Vec<i64>> {
    let shape = value.ty(b).shape(b).filter(|_| value.ty(b).has_static_shape(b));
    shape
        .map(<[i64]>::to_vec)
        .ok_or_else(|| error!("rewriting this op as StableHLO is supported only for static shapes"))
}

fn filled(b: &mut Builder<'_>, shape: &[i64], element: Type, value: f64) -> Result<Value> {
    hlo::full(b, b.tensor(shape, element), value)
}

/// `value[.., start..end, ..]`
fn slice_dim(b: &mut Builder<'_>, value: Value, dim: usize, start: i64, end: i64) -> Result<Value> {
    let mut limits = static_shape(b, value)?;
    let mut starts = vec![0; limits.len()];
    (starts[dim], limits[dim]) = (start, end);
    hlo::slice(b, value, &starts, &limits, &vec![1; limits.len()])
}

fn without(shape: &[i64], dim: usize) -> Vec<i64> {
    [&shape[..dim], &shape[dim + 1..]].concat()
}

/// `value[.., index, ..]`
fn take(b: &mut Builder<'_>, value: Value, dim: usize, index: i64) -> Result<Value> {
    let slice = slice_dim(b, value, dim, index, index + 1)?;
    let shape = static_shape(b, value)?;
    hlo::reshape(b, slice, &without(&shape, dim))
}

pub(super) fn constant(b: &mut Builder<'_>, op: Op) -> Result<Value> {
    let Some(value) = op.attr(b, "value") else { bail!("the constant has no value") };
    let element = op.results(b)[0].ty(b).element(b);
    match op.operands(b).first() {
        Some(&like) => filled_like(b, like, |ir, shape| ir.dense_from_attrs(ir.tensor(shape, element), &[value])),
        None => hlo::constant_from_attr(b, value),
    }
}

/// The operands of a broadcasting op, in the shape of its result.
pub(super) fn broadcast_operands(b: &mut Builder<'_>, op: Op) -> Result<Vec<Value>> {
    let operands = op.operands(b).to_vec();
    let result = op.results(b)[0];
    let given =
        op.attr(b, "broadcast_dimensions").and_then(|dims| dims.as_int_array(b, Type::I64)).map(<[i64]>::to_vec);
    let shape = static_shape(b, result)?;
    let broadcast = |operand: Value| {
        let own = static_shape(b, operand)?;
        let last: Vec<i64> = (shape.len().saturating_sub(own.len()) as i64..shape.len() as i64).collect();
        let dims = given.as_ref().filter(|dims| dims.len() == own.len() && own.len() < shape.len()).unwrap_or(&last);
        if own == shape { Ok(operand) } else { hlo::broadcast_in_dim(b, operand, &shape, dims) }
    };
    operands.into_iter().map(broadcast).collect()
}

/// The op of StableHLO that a broadcasting one stands for, if there is one.
pub(super) fn plain_form(b: &mut Builder<'_>, op: Op, operands: &[Value]) -> Result<Option<Value>> {
    if let Some(op) = op.cast::<BroadcastCompareOp>(b) {
        let direction = ComparisonDirection::from_keyword(op.comparison_direction(b).keyword());
        let order = op.compare_type(b).and_then(|order| ComparisonType::from_keyword(order.keyword()));
        return direction.map(|direction| compare(b, [operands[0], operands[1]], direction, order)).transpose();
    }
    let name = op.name(b).strip_prefix("chlo.broadcast_");
    let Some(def) = name.and_then(|name| b.op_def(&format!("stablehlo.{name}"))) else { return Ok(None) };
    let mut state = OpState::new(def, op.loc(b));
    state.operands.extend_from_slice(operands);
    state.result_types.extend(op.result_types(b));
    Ok(Some(b.create(state)?.results(b)[0]))
}

fn compare(
    b: &mut Builder<'_>,
    [lhs, rhs]: [Value; 2],
    how: ComparisonDirection,
    order: Option<ComparisonType>,
) -> Result<Value> {
    let op = hlo::CompareOp::builder(b, lhs, rhs, how);
    order.into_iter().fold(op, |op, order| op.with(hlo::CompareOp::COMPARE_TYPE, order)).value()
}

/// Sorts the elements with their positions, and keeps the first.
pub(super) fn top_k(b: &mut Builder<'_>, op: TopKOp) -> Result<Vec<Value>> {
    let input = op.operand(b);
    let k = op.k(b);
    let shape = static_shape(b, input)?;
    let element = input.ty(b).element(b);
    let last = shape.len() - 1;
    let is_stable = op.attr(b, "is_stable").and_then(|it| it.as_bool()).unwrap_or(true);
    let positions = hlo::iota(b, b.tensor(&shape, Type::I32), last as i64)?;
    let types = [element, element, Type::I32, Type::I32].map(|element| b.tensor(&[], element));
    let order = element.as_float(b).map(|_| ComparisonType::TotalOrder);
    let sort = hlo::SortOp::builder(b, &[input, positions]).with(hlo::SortOp::DIMENSION, last as i64);
    let sort = sort.with(hlo::SortOp::IS_STABLE, is_stable).region(&types, |b, pair| {
        let is_greater = compare(b, [pair[0], pair[1]], ComparisonDirection::Gt, order)?;
        hlo::return_(b, &[is_greater]).map(drop)
    });
    let sorted = sort.build()?.results(b).to_vec();
    sorted.into_iter().map(|value| slice_dim(b, value, last, 0, k)).collect()
}

/// One product for each group, in which the other groups are zeros.
pub(super) fn ragged_dot(b: &mut Builder<'_>, op: RaggedDotOp) -> Result<Value> {
    let lhs = op.lhs(b);
    let rhs = op.rhs(b);
    let sizes = op.group_sizes(b);
    let dims = op.ragged_dot_dimension_numbers(b);
    let shape = static_shape(b, lhs)?;
    let groups = static_shape(b, sizes)?;
    let mut result_shape = static_shape(b, op.result(b))?;
    let ragged = dims.lhs_ragged_dimensions(b)[0];
    let group_dim = dims.rhs_group_dimensions(b).first().copied();
    let renumbered = |list: &[i64]| {
        list.iter().map(|&dim| dim - i64::from(group_dim.is_some_and(|it| it < dim))).collect::<Vec<_>>()
    };
    let batch = dims.lhs_batching_dimensions(b).to_vec();
    let summed = dims.lhs_contracting_dimensions(b).to_vec();
    let numbers = hlo::DotDimensionNumbersAttr::new(
        b,
        &batch,
        &renumbered(dims.rhs_batching_dimensions(b)),
        &summed,
        &renumbered(dims.rhs_contracting_dimensions(b)),
    )?;
    let stacks = summed.contains(&ragged);
    result_shape.drain(..usize::from(stacks));
    let ty = op.result(b).ty(b).with_shape(b, &result_shape);
    let precision = op
        .precision_config(b)
        .map(|list| list.iter().filter_map(|it| hlo::Precision::from_keyword(it.keyword())).collect::<Vec<_>>());
    let multiply = |b: &mut Builder<'_>, lhs, rhs| {
        let dot = hlo::DotGeneralOp::builder(b, lhs, rhs, numbers).result_types(&[ty]);
        precision.iter().fold(dot, |dot, list| dot.with(hlo::DotGeneralOp::PRECISION_CONFIG, list)).value()
    };
    let (&count, varying) =
        groups.split_last().ok_or_else(|| error!("the sizes of the groups must be a vector at least"))?;
    if batch.contains(&ragged) {
        return multiply(b, lhs, rhs);
    }
    ensure!((1..=1 << 16).contains(&count), "rewriting is supported for 1 to 65536 groups, not {count}");
    // The sizes may vary along the batch, and then along the earlier dimensions of the ragged one's kind.
    let alike: Vec<i64> = if stacks {
        summed.clone()
    } else {
        (0..shape.len() as i64).filter(|dim| !batch.contains(dim) && !summed.contains(dim)).collect()
    };
    let along: Vec<i64> = batch.iter().chain(&alike).copied().take(varying.len()).collect();

    let mut start = filled(b, varying, Type::I64, 0.0)?;
    let column: Vec<i64> = (0..).zip(&shape).map(|(dim, &size)| if dim == ragged { size } else { 1 }).collect();
    let positions = hlo::iota(b, b.tensor(&column, Type::I64), ragged)?;
    let zeros = filled(b, &shape, lhs.ty(b).element(b), 0.0)?;
    let mut products: Vec<Value> = Vec::new();
    for group in 0..count {
        let size = take(b, sizes, varying.len(), group)?;
        let size = if size.ty(b).element(b) == Type::I64 { size } else { hlo::convert(b, size, Type::I64)? };
        let end = hlo::add(b, start, size)?;
        let first = hlo::broadcast_in_dim(b, start, &shape, &along)?;
        let limit = hlo::broadcast_in_dim(b, end, &shape, &along)?;
        let position = hlo::broadcast_in_dim(b, positions, &shape, &(0..shape.len() as i64).collect::<Vec<_>>())?;
        let has_begun = hlo::compare(b, position, first, ComparisonDirection::Ge)?;
        let goes_on = hlo::compare(b, position, limit, ComparisonDirection::Lt)?;
        let is_inside = hlo::and(b, has_begun, goes_on)?;
        let masked = hlo::select(b, is_inside, lhs, zeros)?;
        let weights = group_dim.map_or(Ok(rhs), |dim| take(b, rhs, dim as usize, group))?;
        let product = multiply(b, masked, weights)?;
        let product = match products.pop_if(|_| !stacks) {
            Some(sum) => hlo::add(b, sum, product)?,
            None if stacks => hlo::reshape(b, product, &[&[1], &result_shape[..]].concat())?,
            None => product,
        };
        products.push(product);
        start = end;
    }
    if stacks { hlo::concatenate(b, &products, 0) } else { Ok(products[0]) }
}

/// A loop that carries a counter, the carries and the outputs.
pub(super) fn scan(b: &mut Builder<'_>, op: ScanOp) -> Result<Vec<Value>> {
    let inputs = op.inputs(b).to_vec();
    let outputs = op.outputs(b).to_vec();
    let dim = op.dimension(b) as usize;
    let Some(&example) = inputs.iter().chain(&outputs).next() else { bail!("a scan needs an input or an output") };
    let length = static_shape(b, example)?[dim];
    let reverse = op.attr(b, "is_reverse").and_then(|it| it.as_bool()) == Some(true);
    let mut state = vec![hlo::scalar(b, 0i64)?];
    state.extend_from_slice(op.inits(b));
    let first_output = state.len();
    for &output in &outputs {
        let shape = static_shape(b, output)?;
        state.push(filled(b, &shape, output.ty(b).element(b), 0.0)?);
    }
    let types: Vec<Type> = b.types_of(&state).collect();
    let goes_on = |b: &mut Builder<'_>, state: &[Value]| {
        let length = hlo::scalar(b, length)?;
        let goes_on = hlo::compare(b, state[0], length, ComparisonDirection::Lt)?;
        hlo::return_(b, &[goes_on]).map(drop)
    };
    let step = |b: &mut Builder<'_>, state: &[Value]| {
        let zero = hlo::scalar(b, 0i64)?;
        let one = hlo::scalar(b, 1i64)?;
        let last = hlo::scalar(b, length - 1)?;
        let index = if reverse { hlo::subtract(b, last, state[0])? } else { state[0] };
        let place = |b: &Builder<'_>, whole: Value| -> Result<(Vec<Value>, Vec<i64>)> {
            let sizes = static_shape(b, whole)?.into_iter().enumerate();
            Ok(sizes.map(|(other, size)| if other == dim { (index, 1) } else { (zero, size) }).unzip())
        };
        let mut arguments = Vec::new();
        for &input in &inputs {
            let (starts, sizes) = place(b, input)?;
            let slice = hlo::dynamic_slice(b, input, &starts, &sizes)?;
            arguments.push(hlo::reshape(b, slice, &without(&sizes, dim))?);
        }
        arguments.extend_from_slice(&state[1..first_output]);
        let mut elements = inline(b, op, &arguments)?;
        let mut next = [vec![hlo::add(b, state[0], one)?], elements.split_off(outputs.len())].concat();
        for (element, &output) in elements.into_iter().zip(&state[first_output..]) {
            let (starts, sizes) = place(b, output)?;
            let element = hlo::reshape(b, element, &sizes)?;
            next.push(hlo::dynamic_update_slice(b, output, element, &starts)?);
        }
        hlo::return_(b, &next).map(drop)
    };
    if length > 0 {
        let looped = hlo::WhileOp::builder(b, &state)
            .result_types(&types)
            .region(&types, goes_on)
            .region(&types, step)
            .build()?;
        state = looped.results(b).to_vec();
    }
    Ok([&state[first_output..], &state[1..first_output]].concat())
}

/// Copies the body of `op`, and returns what it would.
fn inline(b: &mut Builder<'_>, op: ScanOp, arguments: &[Value]) -> Result<Vec<Value>> {
    let body = op.regions(b)[0];
    let mut mapping = Mapping::new();
    mapping.map_all(body.arguments(b), arguments);
    let mut ops: Vec<Op> = body.ops(b).collect();
    let Some(exit) = ops.pop() else { bail!("the body is empty") };
    for op in ops {
        let copy = b.clone_op_with(op, &mut mapping);
        b.push(copy)?;
    }
    Ok(exit.operands(b).iter().map(|&value| mapping.value(value)).collect())
}

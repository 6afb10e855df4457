//! The rules of the ops that apply a function of scalars across tensors.

use smalti_ir::{Ir, Op, Region, Result, Shape, Types, Value, ensure};

use super::window::{Window, read_padding};
use super::{MapOp, ReduceOp, ReduceWindowOp, SelectAndScatterOp, SortOp};
use crate::body::{Body, equal_up_to_precision};
use crate::dim::{Dim, Dims, Roles, one_per_dimension, sizes_agree};
use crate::tensor::{Inferred, Tensor, one_tensor, types_of};

/// The results of folding each of `inputs` from its initial value, into a tensor whose dimensions `dims` tells.
fn folded_types(
    ir: &Ir,
    op: Op,
    (inputs, starts, region): (&[Value], &[Value], Region),
    kept: &[i64],
    dims: impl Fn(Tensor<'_>) -> Result<Dims>,
) -> Result<Types> {
    ensure!(inputs.len() == starts.len(), "needs as many initial values as inputs");
    let body = Body::of(ir, "the body", region)?;
    body.require_reducer(inputs.len())?;
    let mut results = Inferred::new(ir, op);
    for (index, (&input, &start)) in inputs.iter().zip(starts).enumerate() {
        let input = Tensor::of(ir, input);
        let start = Tensor::of(ir, start);
        let element = body.accumulator(index, input.element, (start.shape, start.element), kept)?;
        results = results.tensor(&dims(input)?, element);
    }
    results.finish()
}

pub(super) fn reduce_types(ir: &Ir, op: ReduceOp) -> Result<Types> {
    let first = Tensor::common(ir, "inputs", op.inputs(ir))?;
    let reduced = Roles::new(first.rank()).assign("dimensions", op.dimensions(ir))?;
    let kept: Shape = reduced.rest().map(|axis| first.shape[axis]).collect();
    folded_types(ir, *op, (op.inputs(ir), op.init_values(ir), op.body(ir)), &kept, |_| {
        Ok(reduced.rest().map(|axis| first.dim(axis)).collect())
    })
}

pub(super) fn reduce_window_types(ir: &Ir, op: ReduceWindowOp) -> Result<Types> {
    let rank = Tensor::common(ir, "inputs", op.inputs(ir))?.rank();
    one_per_dimension("window_dimensions", op.window_dimensions(ir).len(), rank)?;
    let window = Window {
        sizes: op.window_dimensions(ir),
        strides: op.window_strides(ir).unwrap_or_default(),
        padding: &read_padding(ir, op.padding(ir), rank)?,
        base_dilations: op.base_dilations(ir).unwrap_or_default(),
        window_dilations: op.window_dilations(ir).unwrap_or_default(),
    };
    window.verify()?;
    folded_types(ir, *op, (op.inputs(ir), op.init_values(ir), op.body(ir)), window.sizes, |input| {
        (0..rank).map(|axis| window.places(axis, input.dim(axis))).collect()
    })
}

pub(super) fn select_and_scatter_type(ir: &Ir, op: SelectAndScatterOp) -> Result<Types> {
    let cx = ir.context();
    let [operand, source, start] = [op.operand(ir), op.source(ir), op.init_value(ir)].map(|v| Tensor::of(ir, v));
    let is_like_operand = |element| equal_up_to_precision(cx, operand.element, element);
    let select = Body::of(ir, "select", op.select(ir))?;
    select.require_arguments(2)?;
    (0..2).try_for_each(|index| select.require_scalar(index, operand.element, is_like_operand))?;
    select.require_predicate()?;

    let window = Window {
        sizes: op.window_dimensions(ir).unwrap_or_default(),
        strides: op.window_strides(ir).unwrap_or_default(),
        padding: &read_padding(cx, op.padding(ir), operand.rank())?,
        ..Window::default()
    };
    one_per_dimension("window_dimensions", window.sizes.len(), operand.rank())?;
    window.verify()?;
    ensure!(
        source.rank() == operand.rank() && is_like_operand(source.element),
        "the source {source} must have the rank and element type of {operand}"
    );
    for (axis, &size) in source.shape.iter().enumerate() {
        let places = window.places(axis, operand.dim(axis))?;
        ensure!(sizes_agree(size, places.size()), "dimension {axis} of the source {source} must have size {places}");
    }

    let scatter = Body::of(ir, "scatter", op.scatter(ir))?;
    scatter.require_reducer(1)?;
    let element = scatter.accumulator(0, source.element, (start.shape, start.element), &[])?;
    Inferred::new(ir, *op).like(operand.ty, element).finish()
}

pub(super) fn map_type(ir: &Ir, op: MapOp) -> Result<Types> {
    let inputs = op.inputs(ir);
    let dimensions = op.dimensions(ir);
    let first = Tensor::common(ir, "inputs", inputs)?;
    ensure!(
        dimensions.iter().copied().eq(0..first.rank() as i64),
        "dimensions must list those of {first} in order, but is {dimensions:?}"
    );
    let body = Body::of(ir, "the computation", op.computation(ir))?;
    body.require_arguments(inputs.len())?;
    for (index, &input) in inputs.iter().enumerate() {
        let element = Tensor::of(ir, input).element;
        body.require_scalar(index, element, |taken| taken == element)?;
    }
    let dims: Dims = first.shape.iter().map(|&size| Dim::unbounded(size)).collect();
    one_tensor(ir, *op, &dims, body.returned_scalar()?)
}

pub(super) fn sort_types(ir: &Ir, op: SortOp) -> Result<Types> {
    let inputs = op.inputs(ir);
    let dimension = op.dimension(ir);
    let rank = Tensor::common(ir, "inputs", inputs)?.rank() as i64;
    ensure!((-rank..rank).contains(&dimension), "dimension {dimension} is out of range for rank {rank}");
    let body = Body::of(ir, "the comparator", op.comparator(ir))?;
    body.require_arguments(2 * inputs.len())?;
    for index in 0..body.arguments.len() {
        let element = Tensor::of(ir, inputs[index / 2]).element;
        body.require_scalar(index, element, |taken| taken == element)?;
    }
    body.require_predicate()?;
    Ok(types_of(ir, inputs))
}

//! Slices, pads and concatenations, whose result along a dimension is the line of a [`Schedule`].
//!
//! A slice or pad gives up only the dimensions that are better done here. The op stays for the others, on the side
//! where the tensor is larger, so that what it cuts off or adds is not sent.

use smalti_ir::{Ir, Result, Value};
use smalti_stablehlo::stablehlo::{self as hlo, ConcatenateOp, PadOp, SliceOp};

use super::has_safe_size;
use super::schedule::{Run, Schedule, Windows};
use super::transfer::{Exchange, whole_run};
use crate::model::TensorSharding;
use crate::partition::emit::{self, annotate, ceil_div, with};
use crate::partition::halo::roll;
use crate::partition::runtime::Runtime;
use crate::shardings::resolved_sharding;

/// The dimensions that `sharding` cuts, each with its number of pieces.
fn sharded_dims(sharding: &TensorSharding) -> impl Iterator<Item = (usize, i64)> {
    sharding.dims.iter().map(|dim| dim.piece_count()).enumerate().filter(|&(_, pieces)| pieces > 1)
}

/// The windows for a result of `size` elements, which lie `stride` apart on the line.
fn result_windows(size: i64, pieces: i64, stride: i64) -> Windows {
    let step = ceil_div(size, pieces) * stride;
    Windows { count: pieces, step, span: step, end: (size - 1) * stride + 1 }
}

pub(super) fn slice(ir: &mut Ir, runtime: &mut Runtime, op: SliceOp, sharding: &TensorSharding) -> Result<()> {
    if roll::is_part_of_rolls(ir, op)? {
        return Ok(());
    }
    let input_shape = emit::shape(ir, op.operand(ir));
    let shape = emit::shape(ir, op.result(ir));
    let mut starts = op.start_indices(ir).to_vec();
    let mut limits = op.limit_indices(ir).to_vec();
    let mut strides = op.strides(ir).to_vec();
    let mut exchanges = Vec::new();
    for (dim, pieces) in sharded_dims(sharding) {
        if shape[dim] == input_shape[dim] {
            continue;
        }
        let stride = if shape[dim] == 1 { 1 } else { strides[dim] };
        let Some(run) = whole_run(ir, op.operand(ir), dim, pieces, -starts[dim], 1) else { continue };
        let Some(schedule) = Schedule::new(&[run], result_windows(shape[dim], pieces, stride)) else { continue };
        if schedule.passes_a_neighbour() && schedule.beats_gather(run.piece_size * pieces) {
            exchanges.push((Exchange { dim, dilation: 1, schedule }, stride));
            starts[dim] = 0;
            limits[dim] = input_shape[dim];
            strides[dim] = 1;
        }
    }
    if exchanges.is_empty() {
        return Ok(());
    }

    let b = &mut emit::before(ir, *op);
    let attr = sharding.encode(b);
    let zeros = vec![0; shape.len()];
    let ones = vec![1; shape.len()];
    let mut value = op.operand(b);
    if starts != zeros || limits != input_shape || strides != ones {
        value = hlo::slice(b, value, &starts, &limits, &strides)?;
        annotate(b, value, attr);
    }
    let fill = emit::zero_like(b, value)?;
    for (exchange, stride) in exchanges {
        value = exchange.windows(b, runtime, sharding, &[value], fill)?;
        let limits = with(&emit::shape(b, value), exchange.dim, exchange.schedule.windows.end);
        if limits != emit::shape(b, value) {
            value = hlo::slice(b, value, &zeros, &limits, &with(&ones, exchange.dim, stride))?;
            annotate(b, value, attr);
        }
    }
    ir.replace(op, &[value])
}

pub(super) fn pad(ir: &mut Ir, runtime: &mut Runtime, op: PadOp, sharding: &TensorSharding) -> Result<()> {
    let shape = emit::shape(ir, op.result(ir));
    let mut low = op.edge_padding_low(ir).to_vec();
    let mut high = op.edge_padding_high(ir).to_vec();
    let mut interior = op.interior_padding(ir).to_vec();
    let mut exchanges = Vec::new();
    for (dim, pieces) in sharded_dims(sharding) {
        if [low[dim], high[dim], interior[dim]] == [0; 3] {
            continue;
        }
        let dilation = interior[dim].saturating_add(1);
        let Some(run) = whole_run(ir, op.operand(ir), dim, pieces, low[dim], dilation) else { continue };
        let Some(schedule) = Schedule::new(&[run], result_windows(shape[dim], pieces, 1)) else { continue };
        let is_plain_halo = dilation == 1 && !schedule.passes_a_neighbour();
        if !is_plain_halo && schedule.beats_gather(run.piece_size / dilation * pieces) {
            exchanges.push(Exchange { dim, dilation, schedule });
            low[dim] = 0;
            high[dim] = 0;
            interior[dim] = 0;
        }
    }
    if exchanges.is_empty() {
        return Ok(());
    }

    let b = &mut emit::before(ir, *op);
    let attr = sharding.encode(b);
    let fill = op.padding_value(b);
    let mut value = op.operand(b);
    for exchange in exchanges {
        value = exchange.windows(b, runtime, sharding, &[value], fill)?;
        value = emit::trim(b, value, &with(&emit::shape(b, value), exchange.dim, shape[exchange.dim]), Some(attr))?;
    }
    if low.iter().chain(&high).chain(&interior).any(|&amount| amount != 0) {
        value = hlo::pad(b, value, fill, &low, &high, &interior)?;
        annotate(b, value, attr);
    }
    ir.replace(op, &[value])
}

pub(super) fn concatenate(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ConcatenateOp,
    sharding: &TensorSharding,
) -> Result<()> {
    let dim = op.dimension(ir) as usize;
    let pieces = sharding.dims[dim].piece_count();
    if pieces == 1 || roll::is_roll(ir, op)? {
        return Ok(());
    }
    let inputs = op.inputs(ir).to_vec();
    let has_sharding =
        |value| resolved_sharding(ir, *op, value).map(|own| TensorSharding::equivalent(own.as_ref(), Some(sharding)));
    let mut sources = Vec::new();
    let mut runs = Vec::new();
    let mut position = 0;
    for &input in &inputs {
        if !has_sharding(input)? {
            return Ok(());
        }
        let (value, start) = match range_of(ir, input, dim) {
            Some(slice) if has_sharding(slice.operand(ir))? => (slice.operand(ir), slice.start_indices(ir)[dim]),
            _ => (input, 0),
        };
        let source = sources.iter().position(|&known| known == value).unwrap_or(sources.len());
        if source == sources.len() {
            sources.push(value);
        }
        let piece_size = ceil_div(emit::shape(ir, value)[dim], pieces);
        let length = emit::shape(ir, input)[dim];
        runs.push(Run { source, piece_size, start, position, length });
        position += length;
    }
    let shape = emit::shape(ir, op.result(ir));
    let windows = result_windows(shape[dim], pieces, 1);
    let Some(schedule) = Schedule::new(&runs, windows) else { return Ok(()) };
    if !schedule.beats_gather(windows.step * pieces) {
        return Ok(());
    }

    let b = &mut emit::before(ir, *op);
    let fill = emit::zero_like(b, sources[0])?;
    let joined = Exchange { dim, dilation: 1, schedule }.windows(b, runtime, sharding, &sources, fill)?;
    let joined = emit::trim(b, joined, &shape, Some(sharding.encode(b)))?;
    let slices: Vec<SliceOp> = inputs.iter().filter_map(|input| input.producer(ir)).collect();
    ir.replace(op, &[joined])?;
    for slice in slices {
        if ir.contains(*slice) && slice.is_unused(ir) {
            ir.erase(slice)?;
        }
    }
    Ok(())
}

/// The slice that makes `value`, if it takes consecutive elements along `dim` and everything along the others.
fn range_of(ir: &Ir, value: Value, dim: usize) -> Option<SliceOp> {
    let slice = value.producer::<SliceOp>(ir)?;
    let shape = emit::shape(ir, value);
    let is_range = has_safe_size(ir, slice.operand(ir))
        && slice.strides(ir)[dim] == 1
        && with(&emit::shape(ir, slice.operand(ir)), dim, shape[dim]) == shape;
    is_range.then_some(slice)
}

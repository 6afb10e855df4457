//! Ops that rearrange, repeat, cut or reinterpret elements.

use smalti_ir::{Result, ensure, error};

use crate::element::{Bits, Element, Number};
use crate::limits::element_count;
use crate::offsets::{self, OUTSIDE, Shape, sizes_at, strides, sums, table};
use crate::tensor::Tensor;

pub(crate) fn transpose(operand: &Tensor, permutation: &[usize]) -> Result<Tensor> {
    operand.take(&sizes_at(operand.shape(), permutation), &offsets::along(operand.shape(), permutation))
}

/// Repeats `operand`, whose dimensions become `dims` of `shape`.
pub(crate) fn broadcast(operand: &Tensor, dims: &[usize], shape: &[usize]) -> Result<Tensor> {
    element_count(shape)?;
    let mut steps = Shape::from_elem(0, shape.len());
    for ((&dim, &size), stride) in dims.iter().zip(operand.shape()).zip(strides(operand.shape())) {
        ensure!(size == 1 || size == shape[dim], "{} cannot be broadcast to {shape:?}", operand.type_name());
        steps[dim] = if size == 1 { 0 } else { stride };
    }
    operand.take(shape, &sums(shape.iter().zip(steps).map(|(&size, step)| table(size, step))))
}

pub(crate) fn reverse(operand: &Tensor, dims: &[usize]) -> Result<Tensor> {
    let shape = operand.shape();
    let mut tables: Vec<_> = shape.iter().zip(strides(shape)).map(|(&size, stride)| table(size, stride)).collect();
    for &dim in dims {
        tables[dim].reverse();
    }
    operand.take(shape, &sums(tables))
}

pub(crate) fn slice(operand: &Tensor, start: &[usize], limit: &[usize], step: &[usize]) -> Result<Tensor> {
    let lengths = [start.len(), limit.len(), step.len()];
    ensure!(lengths == [operand.rank(); 3], "needs a start, a limit and a stride for each dimension");
    let mut tables = Vec::new();
    for (dim, stride) in strides(operand.shape()).into_iter().enumerate() {
        let fits = start[dim] <= limit[dim] && limit[dim] <= operand.shape()[dim] && step[dim] > 0;
        ensure!(
            fits,
            "{}:{}:{} is no slice of dimension {dim} of {}",
            start[dim],
            limit[dim],
            step[dim],
            operand.type_name()
        );
        tables.push((start[dim]..limit[dim]).step_by(step[dim]).map(|index| index * stride).collect::<Vec<_>>());
    }
    let shape: Shape = tables.iter().map(Vec::len).collect();
    operand.take(&shape, &sums(tables))
}

/// The offsets of the box of `sizes` that begins as near to `start` as it can without leaving `operand`.
fn clamped_box(operand: &Tensor, start: &[Tensor], sizes: &[usize]) -> Result<Vec<usize>> {
    let mut corner = Shape::new();
    for ((start, &size), &whole) in start.iter().zip(sizes).zip(operand.shape()) {
        ensure!(size <= whole, "a box of {sizes:?} does not fit into {}", operand.type_name());
        corner.push(start.int(0).clamp(0, (whole - size) as i128) as usize);
    }
    Ok(offsets::of_box(operand.shape(), &corner, sizes))
}

pub(super) fn dynamic_slice(operand: &Tensor, start: &[Tensor], sizes: &[usize]) -> Result<Tensor> {
    operand.take(sizes, &clamped_box(operand, start, sizes)?)
}

pub(super) fn dynamic_update_slice(operand: &Tensor, update: &Tensor, start: &[Tensor]) -> Result<Tensor> {
    let mut result = operand.clone();
    result.put(&clamped_box(operand, start, update.shape())?, update);
    Ok(result)
}

/// The padding of one dimension. Negative padding at an edge cuts elements off.
#[derive(Clone, Copy, Default)]
pub(crate) struct Padding {
    pub low: i128,
    pub high: i128,
    pub interior: i128,
}

impl Padding {
    /// What becomes of a dimension of `size`. It is negative if too much is cut off.
    pub fn padded_size(self, size: usize) -> i128 {
        let gaps = size.saturating_sub(1) as i128;
        self.low + size as i128 + gaps * self.interior + self.high
    }

    /// The term in the offset of what stands at `index` once a dimension of `size` and `stride` is padded.
    pub fn source(self, index: i128, size: usize, stride: usize) -> usize {
        let position = index - self.low;
        let (original, is_element) = match self.interior {
            0 => (position, true),
            gap => (position / (gap + 1), position % (gap + 1) == 0),
        };
        if is_element && (0..size as i128).contains(&original) { original as usize * stride } else { OUTSIDE }
    }
}

pub(crate) fn pad(operand: &Tensor, value: Bits, paddings: &[Padding]) -> Result<Tensor> {
    let mut shape = Shape::new();
    for (padding, &size) in paddings.iter().zip(operand.shape()) {
        ensure!(padding.interior >= 0, "the interior padding {} is negative", padding.interior);
        let padded = padding.padded_size(size);
        shape.push(padded.try_into().map_err(|_| error!("the padding leaves a dimension of size {padded}"))?);
    }
    element_count(&shape)?;
    let strides = strides(operand.shape());
    let table = |dim: usize| {
        let source = |index| paddings[dim].source(index, operand.shape()[dim], strides[dim]);
        (0..shape[dim] as i128).map(source).collect()
    };
    operand.take_padded(&shape, &sums((0..shape.len()).map(table)), value)
}

pub(crate) fn concatenate(inputs: &[Tensor], dim: usize) -> Result<Tensor> {
    let mut shape = Shape::from(inputs[0].shape());
    shape[dim] = inputs.iter().map(|input| input.shape()[dim]).sum();
    let mut result = Tensor::filled(inputs[0].element(), &shape, Element::ZERO)?;
    let mut corner = Shape::from_elem(0, shape.len());
    for input in inputs {
        let fits = (0..shape.len()).all(|other| other == dim || input.shape()[other] == shape[other]);
        ensure!(fits, "{} and {} cannot be joined along dimension {dim}", inputs[0].type_name(), input.type_name());
        result.put(&offsets::of_box(&shape, &corner, input.shape()), input);
        corner[dim] += input.shape()[dim];
    }
    Ok(result)
}

/// `operand` cut into `count` equal parts along `dim`.
pub(crate) fn split(operand: &Tensor, dim: usize, count: usize) -> Result<Vec<Tensor>> {
    let mut sizes = Shape::from(operand.shape());
    ensure!(sizes[dim] % count == 0, "dimension {dim} of {} does not split into {count} parts", operand.type_name());
    sizes[dim] /= count;
    let mut corner = Shape::from_elem(0, sizes.len());
    let part = |index: usize| {
        corner[dim] = index * sizes[dim];
        operand.take(&sizes, &offsets::of_box(operand.shape(), &corner, &sizes))
    };
    (0..count).map(part).collect()
}

pub(super) fn iota(element: Element, shape: &[usize], dim: usize) -> Result<Tensor> {
    let indices = (0..shape[dim] as i128).map(Number::Int);
    broadcast(&Tensor::from_numbers(element, &[shape[dim]], indices)?, &[dim], shape)
}

/// The bits of `operand` as other elements. Those of a wider element are split with the least significant first.
pub(super) fn bitcast(operand: &Tensor, element: Element) -> Result<Tensor> {
    let from = operand.element().width() as usize;
    let to = element.width() as usize;
    let mut shape = Shape::from(operand.shape());
    if from > to {
        shape.push(from / to);
        let parts = |bits: Bits| (0..from / to).map(move |part| bits >> (part * to) & element.mask());
        return Tensor::from_bits(element, &shape, operand.all_bits().flat_map(parts));
    }
    let count = to / from;
    if count > 1 {
        ensure!(shape.pop() == Some(count), "the last dimension of {} must have size {count}", operand.type_name());
    }
    let joined = |offset: usize| (0..count).map(|part| operand.bits(offset * count + part) << (part * from)).sum();
    Tensor::from_bits(element, &shape, (0..operand.len() / count).map(joined))
}

/// `operand` with another size in one dimension. What that adds is undefined, and zero here.
pub(super) fn resize(operand: &Tensor, dim: usize, size: i128) -> Result<Tensor> {
    let mut paddings = vec![Padding::default(); operand.rank()];
    paddings[dim].high = size - operand.shape()[dim] as i128;
    pad(operand, Element::ZERO, &paddings)
}

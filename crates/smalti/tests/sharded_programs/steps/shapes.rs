//! Steps that move elements to places that are known beforehand.

use crate::generator::{F32, Generator, Value, array, with_size};

pub fn reshard(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    Some(g.constrain(x))
}

pub fn reshape(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    // Some dimensions in a row are merged, and split again in other places.
    let (start, end) = if g.chance(0.5) { (0, x.rank()) } else { (dim, g.rng.usize(dim + 1..=x.rank())) };
    let mut left: usize = x.shape[start..end].iter().product();
    let mut sizes = Vec::new();
    for _ in 0..g.rng.usize(..3) {
        let divisors: Vec<usize> = (1..=left).filter(|&size| left.is_multiple_of(size)).collect();
        sizes.push(g.pick(&divisors));
        left /= sizes[sizes.len() - 1];
    }
    sizes.push(left);
    g.rng.shuffle(&mut sizes);
    Some(g.moved("reshape", &[x], "", &[&x.shape[..start], &sizes, &x.shape[end..]].concat()))
}

pub fn transpose(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let permutation = g.permutation(x.rank());
    Some(transposed(g, x, &permutation))
}

pub fn transposed(g: &mut Generator, x: &Value, permutation: &[usize]) -> Value {
    let shape: Vec<usize> = permutation.iter().map(|&dim| x.shape[dim]).collect();
    g.moved("transpose", &[x], &format!("permutation = {}", array(permutation)), &shape)
}

pub fn broadcast(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let mut shape: Vec<usize> = x.shape.iter().map(|&size| if size == 1 { g.size() } else { size }).collect();
    shape.insert(dim, if g.chance(0.25) { 1 } else { g.size() });
    let dims = (0..shape.len()).filter(|&other| other != dim);
    Some(g.moved("broadcast_in_dim", &[x], &format!("broadcast_dimensions = {}", array(dims)), &shape))
}

/// The start, the limit and the stride of a slice along one dimension.
type Range = [usize; 3];

fn sliced(g: &mut Generator, x: &Value, ranges: &[Range]) -> Value {
    let shape: Vec<usize> = ranges.iter().map(|[start, limit, stride]| (limit - start).div_ceil(*stride)).collect();
    let [starts, limits, strides] = [0, 1, 2].map(|part| array(ranges.iter().map(|range| range[part])));
    g.moved("slice", &[x], &format!("start_indices = {starts}, limit_indices = {limits}, strides = {strides}"), &shape)
}

pub fn sliced_along(g: &mut Generator, x: &Value, dim: usize, start: usize, limit: usize) -> Value {
    let mut ranges: Vec<Range> = x.shape.iter().map(|&size| [0, size, 1]).collect();
    ranges[dim] = [start, limit, 1];
    sliced(g, x, &ranges)
}

pub fn slice(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let mut ranges: Vec<Range> = x.shape.iter().map(|&size| [0, size, 1]).collect();
    for dim in g.some_dims(x, dim) {
        let start = if g.chance(0.3) { 0 } else { g.rng.usize(..x.shape[dim]) };
        let limit = if g.chance(0.3) { x.shape[dim] } else { g.rng.usize(start + 1..=x.shape[dim]) };
        ranges[dim] = [start, limit, g.pick(&[1, 1, 1, 2, 3])];
    }
    Some(sliced(g, x, &ranges))
}

pub fn pad(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let mut amounts = vec![[0i64; 3]; x.rank()];
    for dim in g.some_dims(x, dim) {
        amounts[dim] =
            [g.pick(&[-2, -1, 0, 0, 0, 1, 2, 3, 5]), g.pick(&[-2, -1, 0, 0, 1, 2, 3, 5]), g.pick(&[0, 0, 0, 1, 2])];
    }
    let size = |(&size, [low, high, interior]): (&usize, &[i64; 3])| {
        usize::try_from(low + size as i64 + (size as i64 - 1) * interior + high).ok()
    };
    let shape = x.shape.iter().zip(&amounts).map(size).collect::<Option<Vec<_>>>()?;
    let is_quantized = x.element.starts_with('!');
    let fill = if is_quantized || g.chance(0.4) { g.input(&[], x.element) } else { g.full(&[], x.element, 0) };
    let [low, high, interior] = [0, 1, 2].map(|part| array(amounts.iter().map(|amounts| amounts[part])));
    let attrs = format!("edge_padding_low = {low}, edge_padding_high = {high}, interior_padding = {interior}");
    Some(g.moved("pad", &[x, &fill], &attrs, &shape))
}

pub fn reverse(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let attrs = format!("dimensions = {}", array(g.some_dims(x, dim)));
    Some(g.moved("reverse", &[x], &attrs, &x.shape))
}

fn concatenated(g: &mut Generator, parts: &[&Value], dim: usize) -> Value {
    let shape = with_size(&parts[0].shape, dim, parts.iter().map(|part| part.shape[dim]).sum());
    g.moved("concatenate", parts, &format!("dimension = {dim}"), &shape)
}

pub fn roll(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let size = x.shape[dim];
    let split = g.rng.usize(..=size);
    let tail = sliced_along(g, x, dim, split, size);
    let head = sliced_along(g, x, dim, 0, split);
    // With the whole in the middle, this is the padding of a periodic signal.
    Some(if g.chance(0.8) { concatenated(g, &[&tail, &head], dim) } else { concatenated(g, &[&tail, x, &head], dim) })
}

pub fn concatenate(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let size = g.size();
    let y = g.input(&with_size(&x.shape, dim, size), x.element);
    let orders: [&[&Value]; 3] = [&[x, &y], &[&y, x], &[x, &y, x]];
    let parts = g.pick(&orders);
    Some(concatenated(g, parts, dim))
}

/// Joins ranges of one or two tensors.
pub fn splice(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let size = g.size();
    let other = if g.chance(0.5) { g.input(&with_size(&x.shape, dim, size), x.element) } else { x.clone() };
    let mut parts = Vec::new();
    for source in [x, &other, x].into_iter().take(g.rng.usize(2..=3)) {
        let start = g.rng.usize(..source.shape[dim]);
        let limit = g.rng.usize(start + 1..=source.shape[dim]);
        parts.push(sliced_along(g, source, dim, start, limit));
    }
    Some(concatenated(g, &parts.iter().collect::<Vec<_>>(), dim))
}

/// Moves the elements while they are quantized.
pub fn quantized(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let x = g.small(x, F32);
    let element = g.pick(&["!quant.uniform<i8:f32, 0.5:3>", "!quant.uniform<u8:f32, 0.25:128>"]);
    let stored = g.op("uniform_quantize", &[&x], "", &x.shape, element);
    let stored = g.constrain(&stored);
    let steps: [super::Step; 8] =
        [reshard, reshape, slice, pad, reverse, roll, super::indexing::gather, super::indexing::dynamic_update_slice];
    let step = g.pick(&steps);
    let moved = step(g, &stored, dim)?;
    Some(g.op("uniform_dequantize", &[&moved], "", &moved.shape, F32))
}

//! Matrix products, convolutions, and the rest of linear algebra.

use super::reductions::{Slide, padding_attr};
use crate::generator::{COMPLEX, F32, Generator, I32, Value, array, join};

pub fn dot(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    // Narrow floats are multiplied as they are, and summed in f32.
    let is_narrow = matches!(x.element, "bf16" | "f16" | "f8E4M3FN" | "f8E5M2");
    let lhs = if is_narrow { g.small(x, x.element) } else { g.summable(x) };
    let contracted = g.some_dims(x, dim);
    let batch: Vec<usize> = (0..x.rank()).filter(|dim| !contracted.contains(dim) && g.chance(0.3)).collect();
    let free = (0..x.rank()).filter(|dim| !contracted.contains(dim) && !batch.contains(dim));
    let added = g.pick(&[0, 1, 1, 1]);
    let added = g.shape(added);

    let sizes: Vec<usize> =
        batch.iter().chain(&contracted).map(|&dim| x.shape[dim]).chain(added.iter().copied()).collect();
    let places = g.permutation(sizes.len());
    let rhs = g.input(&arranged(&sizes, &places), lhs.element);
    let shape: Vec<usize> = batch.iter().copied().chain(free).map(|dim| x.shape[dim]).chain(added).collect();
    let attrs = format!(
        "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {batch:?}, rhs_batching_dimensions = {:?}, \
         lhs_contracting_dimensions = {contracted:?}, rhs_contracting_dimensions = {:?}>",
        &places[..batch.len()],
        &places[batch.len()..][..contracted.len()],
    );
    Some(g.op("dot_general", &[&lhs, &rhs], &attrs, &shape, if is_narrow { F32 } else { lhs.element }))
}

/// The shape that has each of `sizes` in its entry of `places`.
fn arranged(sizes: &[usize], places: &[usize]) -> Vec<usize> {
    let mut shape = sizes.to_vec();
    for (&size, &place) in sizes.iter().zip(places) {
        shape[place] = size;
    }
    shape
}

/// A convolution. Each layout has the places of the dimensions: the batch or the output features, then the features or
/// the input features, then the spatial ones.
#[derive(Clone)]
struct Convolution {
    input_layout: Vec<usize>,
    kernel_layout: Vec<usize>,
    output_layout: Vec<usize>,
    slides: Vec<Slide>,
    reversed: Vec<bool>,
    feature_groups: usize,
    batch_groups: usize,
}

impl Convolution {
    /// A convolution that takes `x` as its input, with the shape of its kernel.
    fn random(g: &mut Generator, x: &Value) -> (Self, Vec<usize>) {
        let layout = |g: &mut Generator| if g.chance(0.5) { (0..x.rank()).collect() } else { g.permutation(x.rank()) };
        let input_layout = layout(g);
        let [batch, features] = [0, 1].map(|role| x.shape[input_layout[role]]);
        let mut divisor =
            |size: usize| g.pick(&(1..=size.min(8)).filter(|&it| size.is_multiple_of(it)).collect::<Vec<_>>());
        let (feature_groups, batch_groups) = (divisor(features), divisor(batch));
        let (feature_groups, batch_groups) = g.pick(&[(1, 1), (1, 1), (1, 1), (feature_groups, 1), (1, batch_groups)]);
        let slides: Vec<Slide> = (2..x.rank()).map(|_| Slide::random(g)).collect();
        let filters = feature_groups * batch_groups * g.pick(&[1, 1, 2, 3, 4]);
        let sizes: Vec<usize> =
            [filters, features / feature_groups].into_iter().chain(slides.iter().map(|it| it.size)).collect();
        let convolution = Self {
            input_layout,
            kernel_layout: layout(g),
            output_layout: layout(g),
            reversed: slides.iter().map(|_| g.chance(0.1)).collect(),
            slides,
            feature_groups,
            batch_groups,
        };
        let kernel_shape = arranged(&sizes, &convolution.kernel_layout);
        (convolution, kernel_shape)
    }

    fn output_shape(&self, input: &[usize], kernel: &[usize]) -> Option<Vec<usize>> {
        let mut sizes = vec![input[self.input_layout[0]] / self.batch_groups, kernel[self.kernel_layout[0]]];
        for (slide, &dim) in self.slides.iter().zip(&self.input_layout[2..]) {
            sizes.push(slide.positions(input[dim])?);
        }
        Some(arranged(&sizes, &self.output_layout)).filter(|shape| shape.iter().product::<usize>() <= 3000)
    }

    fn write(&self, g: &mut Generator, input: &Value, kernel: &Value) -> Option<Value> {
        let spell = |layout: &[usize], roles: [&str; 2]| {
            let role = |place: usize| layout.iter().position(|&it| it == place).unwrap();
            join(
                (0..layout.len())
                    .map(role)
                    .map(|role| roles.get(role).map_or_else(|| (role - 2).to_string(), |it| it.to_string())),
            )
        };
        let list = |entry: fn(&Slide) -> usize| array(self.slides.iter().map(entry));
        let attrs = [
            format!(
                "dimension_numbers = #stablehlo.conv<[{}]x[{}]->[{}]>",
                spell(&self.input_layout, ["b", "f"]),
                spell(&self.kernel_layout, ["o", "i"]),
                spell(&self.output_layout, ["b", "f"]),
            ),
            format!("feature_group_count = {}, batch_group_count = {}", self.feature_groups, self.batch_groups),
            format!("window_strides = {}", list(|it| it.stride)),
            format!("lhs_dilation = {}, rhs_dilation = {}", list(|it| it.base_dilation), list(|it| it.window_dilation)),
            format!("window_reversal = {}", array(&self.reversed).replace("i64", "i1")),
            padding_attr(&self.slides),
        ];
        let shape = self.output_shape(&input.shape, &kernel.shape)?;
        Some(g.op("convolution", &[input, kernel], &join(attrs), &shape, input.element))
    }
}

/// `x` with room for a batch, features and a spatial dimension.
fn as_images(g: &mut Generator, x: &Value) -> Value {
    let x = g.summable(x);
    let mut shape = x.shape.clone();
    while shape.len() < 3 {
        shape.insert(0, 1);
    }
    if shape == x.shape { x } else { g.moved("reshape", &[&x], "", &shape) }
}

pub fn convolution(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let x = as_images(g, x);
    let (convolution, kernel_shape) = Convolution::random(g, &x);
    let kernel = g.input(&kernel_shape, x.element);
    convolution.write(g, &x, &kernel)
}

/// The gradient of a convolution's kernel or input, each of which is a convolution with the roles changed.
pub fn convolution_gradient(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let x = as_images(g, x);
    let (forward, kernel_shape) = Convolution::random(g, &x);
    let output = g.input(&forward.output_shape(&x.shape, &kernel_shape)?, x.element);
    let swapped = |layout: &[usize]| [&[layout[1], layout[0]], &layout[2..]].concat();
    let of_kernel = forward.feature_groups > 1 || g.chance(0.5);
    if forward.batch_groups > 1 {
        return None;
    }

    let mut slides = Vec::new();
    for (index, slide) in forward.slides.iter().enumerate() {
        let positions = output.shape[forward.output_layout[index + 2]];
        let input_extent = ((x.shape[forward.input_layout[index + 2]] - 1) * slide.base_dilation + 1) as i64;
        let output_extent = ((positions - 1) * slide.stride + 1) as i64;
        let low = if of_kernel { slide.padding[0] } else { slide.extent() - 1 - slide.padding[0] };
        slides.push(if of_kernel {
            let padding = [low, output_extent + slide.extent() - 1 - input_extent - low];
            Slide { size: positions, stride: slide.window_dilation, padding, window_dilation: slide.stride, ..*slide }
        } else {
            let padding = [low, input_extent + slide.extent() - 1 - output_extent - low];
            Slide { stride: slide.base_dilation, padding, base_dilation: slide.stride, ..*slide }
        });
    }
    if of_kernel {
        let backward = Convolution {
            input_layout: swapped(&forward.input_layout),
            kernel_layout: swapped(&forward.output_layout),
            output_layout: swapped(&forward.kernel_layout),
            slides,
            feature_groups: 1,
            batch_groups: forward.feature_groups,
            ..forward
        };
        return backward.write(g, &x, &output);
    }
    let kernel = g.input(&kernel_shape, x.element);
    let flipped =
        g.moved("reverse", &[&kernel], &format!("dimensions = {}", array(&forward.kernel_layout[2..])), &kernel_shape);
    let backward = Convolution {
        input_layout: forward.output_layout.clone(),
        kernel_layout: swapped(&forward.kernel_layout),
        output_layout: forward.input_layout.clone(),
        slides,
        ..forward
    };
    let gradient = backward.write(g, &output, &flipped)?;
    Some(g.pointwise("add", &[&gradient, &x]))
}

/// Ops that take a row or a matrix at a time, and ops that have no sharding rule.
pub fn rare(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let shape = &x.shape;
    let last = x.rank() - 1;
    let result = match g.rng.usize(..7) {
        0 => {
            let x = g.small(x, COMPLEX);
            let lengths = array(&shape[dim.max(shape.len().saturating_sub(3))..]);
            g.op("fft", &[&x], &format!("fft_type = #stablehlo<fft_type FFT>, fft_length = {lengths}"), shape, COMPLEX)
        }
        1 => {
            let x = g.small(x, F32);
            let attrs = format!("fft_type = #stablehlo<fft_type RFFT>, fft_length = {}", array([shape[last]]));
            g.op("fft", &[&x], &attrs, &[&shape[..last], &[shape[last] / 2 + 1]].concat(), COMPLEX)
        }
        2 if x.rank() >= 2 && shape[last] <= 8 => {
            let b = g.small(x, F32);
            let a = g.input(&[&shape[..last - 1], &[shape[last]; 2]].concat(), F32);
            let attrs = "left_side = false, lower = true, unit_diagonal = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>";
            g.op("triangular_solve", &[&a, &b], attrs, shape, F32)
        }
        3 => {
            let x = g.small(x, F32);
            let scale = g.input(&[shape[dim]], F32);
            let results = [&shape[..], &[shape[dim]], &[shape[dim]]].map(|shape| g.value(shape, F32));
            let attrs = format!("epsilon = 1.0 : f32, feature_index = {dim}");
            g.write("stablehlo.batch_norm_training", &[&x, &scale, &scale], &attrs, &[], &results);
            g.rng.choice(results)?
        }
        4 if x.rank() == 2 => {
            let x = g.summable(x);
            let y = g.input(&[shape[1], 4], x.element);
            let (name, attrs) = g.pick(&[("dot", ""), ("einsum", r#"einsum_config = "ab,bc->ac""#)]);
            g.op(name, &[&x, &y], attrs, &[shape[0], 4], x.element)
        }
        5 => g.moved("broadcast", &[x], &format!("broadcast_sizes = {}", array([2])), &[&[2], &shape[..]].concat()),
        6 => {
            let x = g.convert(x, I32);
            let size = g.op("get_dimension_size", &[&x], &format!("dimension = {dim}"), &[], I32);
            let sizes = g.moved("broadcast_in_dim", &[&size], "broadcast_dimensions = array<i64>", shape);
            g.pointwise("add", &[&x, &sizes])
        }
        _ => return None,
    };
    Some(result)
}

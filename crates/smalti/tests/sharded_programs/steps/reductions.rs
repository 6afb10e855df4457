//! Steps that combine or order the elements along a dimension.

use super::shapes::sliced_along;
use crate::generator::{F32, Generator, I32, Value, array, with_size};

/// A reduction: its operand, the name of its op and its initial value.
struct Fold {
    operand: Value,
    name: &'static str,
    initial: Value,
}

impl Fold {
    fn random(g: &mut Generator, x: &Value) -> Self {
        let name = g.pick(&["add", "add", "add", "maximum", "minimum", "multiply", "and", "or", "xor"]);
        let operand = match name {
            "add" => g.summable(x),
            "maximum" | "minimum" => g.ordered(x),
            _ if x.is_integer() => x.clone(),
            _ => g.convert(x, I32),
        };
        let element = operand.element;
        // The initial value may count any number of times, so it is the identity unless the op is idempotent.
        let initial = match name {
            "maximum" if element == F32 && g.chance(0.6) => g.constant(&[], F32, "0xFF800000"),
            "minimum" if element == F32 && g.chance(0.6) => g.constant(&[], F32, "0x7F800000"),
            "maximum" | "minimum" | "and" | "or" => g.input(&[], element),
            _ => g.full(&[], element, (name == "multiply").into()),
        };
        Self { operand, name, initial }
    }

    fn write(&self, g: &mut Generator, op: &str, attrs: &str, shape: &[usize]) -> Value {
        let element = self.operand.element;
        let region = if self.name == "add" && element == I32 && g.chance(0.1) {
            // `a + b + ab` is associative and has the identity 0. It ends in an addition, but is no sum.
            let [a, b] = [(); 2].map(|()| g.value(&[], I32));
            g.region(&[a.clone(), b.clone()], "stablehlo.return", |g| {
                let [sum, product] = ["add", "multiply"].map(|name| g.pointwise(name, &[&a, &b]));
                vec![g.pointwise("add", &[&sum, &product])]
            })
        } else {
            g.combiner(self.name, element)
        };
        let result = g.value(shape, self.operand.element);
        g.write(op, &[&self.operand, &self.initial], attrs, &[region], std::slice::from_ref(&result));
        result
    }
}

fn without(shape: &[usize], dims: &[usize]) -> Vec<usize> {
    (0..shape.len()).filter(|dim| !dims.contains(dim)).map(|dim| shape[dim]).collect()
}

/// A step must leave a dimension.
fn with_a_dimension(g: &mut Generator, x: Value) -> Value {
    if x.rank() == 0 { g.moved("reshape", &[&x], "", &[1]) } else { x }
}

pub fn reduce(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let dims = g.some_dims(x, dim);
    let total = Fold::random(g, x).write(
        g,
        "stablehlo.reduce",
        &format!("dimensions = {}", array(&dims)),
        &without(&x.shape, &dims),
    );
    Some(with_a_dimension(g, total))
}

fn iota(g: &mut Generator, shape: &[usize], dim: usize) -> Value {
    g.op("iota", &[], &format!("iota_dimension = {dim}"), shape, I32)
}

/// A reduction of two operands at once: the greatest element and its first index, or two sums.
pub fn arg_max(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let x = g.convert(x, I32);
    let positions = iota(g, &x.shape, dim);
    let sums = g.chance(0.2);
    let initial = [g.full(&[], I32, if sums { 0 } else { i32::MIN.into() }), g.full(&[], I32, 0)];
    let scalars = [(); 4].map(|()| g.value(&[], I32));
    let [a, a_index, b, b_index] = &scalars;
    let region = g.region(&scalars, "stablehlo.return", |g| {
        if sums {
            return vec![g.pointwise("add", &[a, b]), g.pointwise("add", &[a_index, b_index])];
        }
        let is_greater = g.compare(a, "GT", b);
        let is_equal = g.compare(a, "EQ", b);
        let is_earlier = g.compare(a_index, "LT", b_index);
        let wins_tie = g.pointwise("and", &[&is_equal, &is_earlier]);
        let wins = g.pointwise("or", &[&is_greater, &wins_tie]);
        vec![g.pointwise("select", &[&wins, a, b]), g.pointwise("select", &[&wins, a_index, b_index])]
    });
    let dims = g.some_dims(&x, dim);
    let results = [(); 2].map(|()| g.value(&without(&x.shape, &dims), I32));
    let attrs = format!("dimensions = {}", array(&dims));
    g.write("stablehlo.reduce", &[&x, &positions, &initial[0], &initial[1]], &attrs, &[region], &results);
    let result = g.rng.choice(results)?;
    Some(with_a_dimension(g, result))
}

/// A window along one dimension.
#[derive(Clone, Copy)]
pub struct Slide {
    pub size: usize,
    pub stride: usize,
    pub padding: [i64; 2],
    pub base_dilation: usize,
    pub window_dilation: usize,
}

impl Slide {
    pub const NONE: Self = Self { size: 1, stride: 1, padding: [0, 0], base_dilation: 1, window_dilation: 1 };

    pub fn random(g: &mut Generator) -> Self {
        let size = g.rng.usize(1..=4);
        // The most common window keeps the size of the operand.
        if g.chance(0.3) {
            return Self { size, padding: [(size as i64 - 1) / 2, size as i64 / 2], ..Self::NONE };
        }
        let [stride, base_dilation, window_dilation] = [(); 3].map(|()| g.pick(&[1, 1, 1, 1, 2, 2, 3]));
        Self {
            size,
            stride,
            padding: [(); 2].map(|()| g.pick(&[-1, 0, 0, 0, 1, 1, 2, 3])),
            base_dilation,
            window_dilation,
        }
    }

    pub fn extent(self) -> i64 {
        ((self.size - 1) * self.window_dilation + 1) as i64
    }

    /// How many positions the window takes along a dimension of `size`, if any.
    pub fn positions(self, size: usize) -> Option<usize> {
        let padded = ((size - 1) * self.base_dilation + 1) as i64 + self.padding[0] + self.padding[1];
        Some(usize::try_from(padded - self.extent()).ok()? / self.stride + 1)
    }
}

pub fn padding_attr(slides: &[Slide]) -> String {
    let padding: Vec<[i64; 2]> = slides.iter().map(|slide| slide.padding).collect();
    let literal = if slides.is_empty() { String::new() } else { format!("{padding:?}") };
    format!("padding = dense<{literal}> : tensor<{}x2xi64>", slides.len())
}

fn window_attrs(slides: &[Slide]) -> String {
    let sizes = array(slides.iter().map(|slide| slide.size));
    let strides = array(slides.iter().map(|slide| slide.stride));
    format!("window_dimensions = {sizes}, window_strides = {strides}, {}", padding_attr(slides))
}

fn positions(slides: &[Slide], shape: &[usize]) -> Option<Vec<usize>> {
    slides.iter().zip(shape).map(|(slide, &size)| slide.positions(size)).collect()
}

fn slides(g: &mut Generator, x: &Value, dim: usize) -> Vec<Slide> {
    let mut slides = vec![Slide::NONE; x.rank()];
    for dim in g.some_dims(x, dim) {
        slides[dim] = Slide::random(g);
    }
    slides
}

fn windowed(g: &mut Generator, x: &Value, slides: &[Slide]) -> Option<Value> {
    let base = array(slides.iter().map(|slide| slide.base_dilation));
    let window = array(slides.iter().map(|slide| slide.window_dilation));
    let attrs = format!("{}, base_dilations = {base}, window_dilations = {window}", window_attrs(slides));
    let shape = positions(slides, &x.shape)?;
    Some(Fold::random(g, x).write(g, "stablehlo.reduce_window", &attrs, &shape))
}

pub fn reduce_window(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let slides = slides(g, x, dim);
    windowed(g, x, &slides)
}

/// A cumulative sum, maximum and so on, as JAX writes it.
pub fn cumulative(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let size = x.shape[dim];
    let mut slides = vec![Slide::NONE; x.rank()];
    slides[dim].size = size;
    slides[dim].padding[g.rng.usize(..2)] = size as i64 - 1;
    if size > 64 { None } else { windowed(g, x, &slides) }
}

pub fn pooling_gradient(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let x = g.small(x, F32);
    let undilated = |slide| Slide { base_dilation: 1, window_dilation: 1, ..slide };
    let slides: Vec<Slide> = slides(g, &x, dim).into_iter().map(undilated).collect();
    let source = g.input(&positions(&slides, &x.shape)?, F32);
    let zero = g.full(&[], F32, 0);
    let pair = [(); 2].map(|()| g.value(&[], F32));
    let regions =
        [g.region(&pair, "stablehlo.return", |g| vec![g.compare(&pair[0], "GE", &pair[1])]), g.combiner("add", F32)];
    let result = g.value(&x.shape, F32);
    g.write(
        "stablehlo.select_and_scatter",
        &[&x, &source, &zero],
        &window_attrs(&slides),
        &regions,
        std::slice::from_ref(&result),
    );
    Some(result)
}

pub fn sort(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let x = g.ordered(x);
    let positions = iota(g, &x.shape, dim);
    let scalars = [x.element, x.element, I32, I32].map(|element| g.value(&[], element));
    let direction = g.pick(&["LT", "GT"]);
    let region = g.region(&scalars, "stablehlo.return", |g| vec![g.compare(&scalars[0], direction, &scalars[1])]);
    let results = [g.value(&x.shape, x.element).small_if(x.is_small), g.value(&x.shape, I32)];
    // A dimension may be counted from the end.
    let counted = if g.chance(0.2) { dim as i64 - x.rank() as i64 } else { dim as i64 };
    g.write(
        "stablehlo.sort",
        &[&x, &positions],
        &format!("dimension = {counted}, is_stable = true"),
        &[region],
        &results,
    );
    let sorted = g.rng.choice(results)?;
    let kept = g.rng.usize(1..=x.shape[dim]);
    Some(if g.chance(0.2) { sliced_along(g, &sorted, dim, 0, kept) } else { sorted })
}

pub fn top_k(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    // Integers, since floats are compared by their bits here, and a sum of zeros may lose a sign.
    let x = g.convert(x, I32);
    let last = x.rank() - 1;
    let k = g.rng.usize(1..=x.shape[last]);
    let results = [(); 2].map(|()| g.value(&with_size(&x.shape, last, k), I32));
    if g.chance(0.7) {
        g.write("chlo.top_k", &[&x], &format!("k = {k}"), &[], &results);
    } else {
        g.write("stablehlo.custom_call", &[&x], r#"call_target_name = "mhlo.topk""#, &[], &results);
    }
    g.rng.choice(results)
}

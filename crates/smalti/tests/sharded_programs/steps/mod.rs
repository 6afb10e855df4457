//! The steps of a random program. Each takes a value and one of its dimensions, and gives `None` if they do not suit it.

mod annotations;
mod control;
mod elementwise;
mod indexing;
mod products;
mod reductions;
mod shapes;

use crate::generator::{Generator, Value};

pub type Step = fn(&mut Generator, &Value, usize) -> Option<Value>;

/// A step that is listed twice is taken twice as often.
pub const STEPS: &[Step] = &[
    elementwise::arithmetic,
    elementwise::quotient,
    elementwise::convert,
    elementwise::infinities,
    elementwise::iota_or_table,
    elementwise::rare,
    shapes::reshard,
    annotations::partial_sums,
    annotations::rare,
    shapes::reshape,
    shapes::reshape,
    shapes::transpose,
    shapes::broadcast,
    shapes::slice,
    shapes::pad,
    shapes::reverse,
    shapes::roll,
    shapes::concatenate,
    shapes::splice,
    shapes::quantized,
    indexing::dynamic_slice,
    indexing::dynamic_update_slice,
    indexing::gather,
    indexing::gather,
    indexing::scatter,
    indexing::scatter,
    reductions::reduce,
    reductions::arg_max,
    reductions::reduce_window,
    reductions::cumulative,
    reductions::pooling_gradient,
    reductions::sort,
    reductions::top_k,
    products::dot,
    products::convolution,
    products::convolution,
    products::convolution_gradient,
    products::rare,
    control::repeat,
    control::scan,
    control::branch,
    control::call,
    control::manual_computation,
];

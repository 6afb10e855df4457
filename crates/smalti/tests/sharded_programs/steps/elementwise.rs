//! Steps that leave each element in its place.

use crate::generator::{COMPLEX, F32, Generator, I32, Value};

pub fn arithmetic(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    if g.chance(0.5) {
        let x = g.summable(x);
        let y = g.input(&x.shape, x.element);
        let name = g.pick(&["add", "subtract", "multiply"]);
        return Some(g.pointwise(name, &[&x, &y]));
    }
    let x = g.ordered(x);
    let y = g.input(&x.shape, x.element);
    let result = match g.rng.usize(..3) {
        0 => g.pointwise("maximum", &[&x, &y]),
        1 => {
            let bound = g.input(&[], x.element);
            g.op("clamp", &[&bound, &x, &y], "", &x.shape, x.element)
        }
        _ => {
            let is_greater = g.compare(&x, "GT", &y);
            g.pointwise("select", &[&is_greater, &y, &x])
        }
    };
    Some(result.small_if(x.is_small))
}

/// Multiplies by `y / y`. That is 1, but NaN in the padding of a piece, from where it must not get into a result.
pub fn quotient(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let x = g.small(x, F32);
    let y = g.input(&x.shape, F32);
    let one = g.pointwise("divide", &[&y, &y]);
    Some(g.pointwise("multiply", &[&x, &one]).small_if(true))
}

pub fn convert(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let element = g.element();
    Some(g.small(x, element))
}

/// Most elements become infinite, and so lie beyond the largest finite number.
pub fn infinities(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let x = g.small(x, F32);
    let bound = g.full(&x.shape, F32, 3);
    let is_less = g.compare(&x, "LT", &bound);
    let literal = g.pick(&["0xFF800000", "0x7F800000"]);
    let infinity = g.constant(&x.shape, F32, literal);
    Some(g.pointwise("select", &[&is_less, &infinity, &x]))
}

pub fn iota_or_table(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let x = g.summable(x);
    let term = if g.chance(0.5) {
        // A narrow integer would wrap.
        let element = if x.is_integer() { I32 } else { x.element };
        g.op("iota", &[], &format!("iota_dimension = {dim}"), &x.shape, element)
    } else {
        g.table(&x.shape, -9..10)
    };
    let term = if g.chance(0.3) { g.constrain(&term) } else { term };
    let term = g.convert(&term, x.element);
    Some(g.pointwise("add", &[&x, &term]))
}

pub fn rare(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let shape = &x.shape;
    Some(match g.rng.usize(..7) {
        0 => {
            let x = g.small(x, F32);
            let name = g.pick(&["chlo.erf", "chlo.square", "chlo.sinh"]);
            g.pointwise(name, &[&x])
        }
        1 => {
            let x = g.convert(x, I32);
            let row = g.input(&shape[shape.len() - 1..], I32);
            g.op("chlo.broadcast_add", &[&x, &row], "", shape, I32)
        }
        2 => {
            let x = g.convert(x, I32);
            g.op("bitcast_convert", &[&x], "", &[shape, &[4][..]].concat(), "ui8")
        }
        3 if shape.last() == Some(&4) => {
            let x = g.convert(x, "i8");
            g.op("bitcast_convert", &[&x], "", &shape[..shape.len() - 1], I32)
        }
        4 => {
            let state = g.input(&[2], "ui64");
            let results = [g.value(&[2], "ui64"), g.value(shape, "ui32")];
            g.write(
                "stablehlo.rng_bit_generator",
                &[&state],
                "rng_algorithm = #stablehlo<rng_algorithm PHILOX>",
                &[],
                &results,
            );
            let x = g.convert(x, "ui32");
            g.pointwise("xor", &[&x, &results[1]])
        }
        5 => {
            let real = g.small(x, F32);
            let imaginary = g.input(shape, F32);
            g.op("complex", &[&real, &imaginary], "", shape, COMPLEX).small_if(true)
        }
        _ => g.moved("optimization_barrier", &[x], "", shape),
    })
}

//! Steps that hold other steps: loops, branches, calls and manual computations.

use super::shapes;
use crate::generator::{Generator, I32, Scope, Value, array, declarations, join, with_size};
use crate::meshes::Mesh;

const MAX_DEPTH: usize = 2;

fn inner_step(g: &mut Generator, x: &Value) -> Value {
    if g.depth >= MAX_DEPTH {
        return g.constrain(x);
    }
    g.depth += 1;
    let y = g.step(x);
    g.depth -= 1;
    y
}

/// A step whose result is brought back to the type of `x`.
fn step_in_place(g: &mut Generator, x: &Value) -> Value {
    let mut y = inner_step(g, x);
    if y.element != x.element {
        y = g.small(&y, x.element);
    }
    if y.shape == x.shape {
        return y;
    }
    let [wanted, count] = [x, &y].map(|value| value.shape.iter().product::<usize>());
    let mut flat = g.moved("reshape", &[&y], "", &[count]);
    if count > wanted {
        flat = shapes::sliced_along(g, &flat, 0, 0, wanted);
    } else if count < wanted {
        let one = g.full(&[], x.element, 1);
        let [none, missing] = [0, wanted - count].map(|amount| array([amount]));
        let attrs = format!("edge_padding_low = {none}, edge_padding_high = {missing}, interior_padding = {none}");
        flat = g.moved("pad", &[&flat, &one], &attrs, &[wanted]);
    }
    g.moved("reshape", &[&flat], "", &x.shape)
}

/// A loop of `count` iterations over `initial`. `body` is given the counter and the carried values.
fn counted_loop(
    g: &mut Generator,
    count: usize,
    initial: &[&Value],
    body: impl FnOnce(&mut Generator, &Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let zero = g.full(&[], I32, 0);
    let operands: Vec<&Value> = [&zero].into_iter().chain(initial.iter().copied()).collect();
    let fresh = |g: &mut Generator| operands.iter().map(|it| g.value(&it.shape, it.element)).collect::<Vec<_>>();
    let tested = fresh(g);
    let condition = g.region(&tested, "stablehlo.return", |g| {
        let limit = g.full(&[], I32, count as i64);
        vec![g.compare(&tested[0], "LT", &limit)]
    });
    let carried = fresh(g);
    let body = g.region(&carried, "stablehlo.return", |g| {
        let one = g.full(&[], I32, 1);
        let next = g.pointwise("add", &[&carried[0], &one]);
        [vec![next], body(g, &carried[0], &carried[1..])].concat()
    });
    let results = fresh(g);
    g.write("stablehlo.while", &operands, "", &[condition, body], &results);
    results[1..].to_vec()
}

pub fn repeat(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let count = g.rng.usize(..3);
    counted_loop(g, count, &[x], |g, _, carried| vec![step_in_place(g, &carried[0])]).pop()
}

/// A running sum over the slices along `dim`, as `jax.lax.scan` writes it.
pub fn scan(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    if x.shape[dim] > 10 {
        return None;
    }
    let x = g.convert(x, I32);
    let slice_shape = with_size(&x.shape, dim, 1);
    let carry = g.input(&slice_shape, I32);
    let stacked = g.full(&x.shape, I32, 0);
    let results = counted_loop(g, x.shape[dim], &[&x, &carry, &stacked], |g, counter, carried| {
        let zero = g.full(&[], I32, 0);
        let starts: Vec<&Value> = (0..x.rank()).map(|other| if other == dim { counter } else { &zero }).collect();
        let attrs = format!("slice_sizes = {}", array(&slice_shape));
        let slice = g.moved("dynamic_slice", &[&[&carried[0]], &starts[..]].concat(), &attrs, &slice_shape);
        let sum = g.pointwise("add", &[&carried[1], &slice]);
        let sum = if g.chance(0.5) { g.constrain(&sum) } else { sum };
        let stacked = g.moved("dynamic_update_slice", &[&[&carried[2], &sum], &starts[..]].concat(), "", &x.shape);
        vec![carried[0].clone(), sum, stacked]
    });
    g.rng.choice(&results[1..]).cloned()
}

pub fn branch(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let (name, selector) = g.pick(&[("stablehlo.case", I32), ("stablehlo.if", "i1")]);
    let selector = g.input(&[], selector);
    let branches = [(); 2].map(|()| g.region(&[], "stablehlo.return", |g| vec![step_in_place(g, x)]));
    let result = g.value(&x.shape, x.element);
    g.write(name, &[&selector], "", &branches, std::slice::from_ref(&result));
    Some(result)
}

/// `x`, and an input for each further argument of `scope`.
fn operands_for(g: &mut Generator, x: &Value, scope: &Scope) -> Vec<Value> {
    let further = scope.arguments[1..].iter().map(|it| g.input(&it.shape, it.element));
    [x.clone()].into_iter().chain(further).collect()
}

pub fn call(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    let (scope, returned) = g.isolated(x, inner_step);
    let name = format!("@f{}", g.number());
    let ty = returned.ty();
    let signature = format!("{name}({}) -> {ty}", declarations(&scope.arguments));
    g.functions += &format!("func.func private {signature} {{\n{}return {} : {ty}\n}}\n", scope.body, returned.name);

    let mut operands = operands_for(g, x, &scope);
    let call = |g: &mut Generator, operands: &[Value]| {
        let operands: Vec<&Value> = operands.iter().collect();
        g.op("func.call", &operands, &format!("callee = {name}"), &returned.shape, returned.element)
    };
    let first = call(g, &operands);
    if g.chance(0.6) {
        return Some(first);
    }
    // A second call, whose operand is sharded in another way.
    operands[0] = g.input(&x.shape, x.element);
    let second = call(g, &operands);
    let selector = g.input(&returned.shape, "i1");
    Some(g.pointwise("select", &[&selector, &first, &second]))
}

/// `shard_map` along one axis, with a step on the free axes and a collective.
pub fn manual_computation(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let axis = g.rng.usize(..g.mesh.sizes.len());
    let pieces = g.mesh.sizes[axis];
    if g.manual_axes.contains(&axis) || !x.shape[dim].is_multiple_of(pieces) {
        return None;
    }
    let piece = Value { shape: with_size(&x.shape, dim, x.shape[dim] / pieces), ..x.clone() };
    g.manual_axes.push(axis);
    let (scope, returned) = g.isolated(&piece, |g, piece| {
        let y = inner_step(g, piece);
        collective(g, &y, axis)
    });
    g.manual_axes.pop();

    let name = Mesh::axis_name(axis);
    let sharding = |g: &mut Generator, rank: usize, cut: Option<usize>| {
        let open = g.pick(&[true, true, false]).then_some("?");
        let dims = (0..rank)
            .map(|dim| format!("{{{}}}", join((Some(dim) == cut).then_some(&name[..]).into_iter().chain(open))));
        format!("<@mesh, [{}]>", join(dims))
    };
    let operands = operands_for(g, x, &scope);
    let inputs =
        join(operands.iter().enumerate().map(|(index, it)| sharding(g, it.rank(), (index == 0).then_some(dim))));
    let joined = g.rng.usize(..returned.rank());
    let attrs = format!(
        "in_shardings = #sdy.sharding_per_value<[{inputs}]>, out_shardings = #sdy.sharding_per_value<[{}]>, \
         manual_axes = #sdy<manual_axes{{{name}}}>",
        sharding(g, returned.rank(), Some(joined))
    );
    let arguments = declarations(&scope.arguments);
    let body = format!("{{\n^bb0({arguments}):\n{}sdy.return {} : {}\n}}", scope.body, returned.name, returned.ty());
    let result = g.value(&with_size(&returned.shape, joined, returned.shape[joined] * pieces), returned.element);
    g.write(
        "sdy.manual_computation",
        &operands.iter().collect::<Vec<_>>(),
        &attrs,
        &[body],
        std::slice::from_ref(&result),
    );
    Some(result)
}

fn collective(g: &mut Generator, x: &Value, axis: usize) -> Value {
    let groups = g.mesh.groups(axis);
    let size = g.mesh.sizes[axis];
    let channel = format!("channel_handle = #stablehlo.channel_handle<handle = {}, type = 1>", g.number());
    let grouped = format!("{channel}, replica_groups = dense<{groups:?}> : tensor<{}x{size}xi64>", groups.len());
    let global = format!("{grouped}, use_global_device_ids");
    let dim = g.rng.usize(..x.rank());
    let divides = x.shape[dim].is_multiple_of(size);
    let summed = |g: &mut Generator, name: &str, attrs: &str, shape: &[usize]| {
        let x = g.summable(x);
        let region = g.combiner("add", x.element);
        let result = g.value(shape, x.element);
        g.write(name, &[&x], attrs, &[region], std::slice::from_ref(&result));
        result
    };
    match g.rng.usize(..6) {
        0 => summed(g, "stablehlo.all_reduce", &global, &x.shape),
        1 => {
            let shape = with_size(&x.shape, dim, x.shape[dim] * size);
            g.moved("all_gather", &[x], &format!("{global}, all_gather_dim = {dim}"), &shape)
        }
        2 if divides => {
            let shape = with_size(&x.shape, dim, x.shape[dim] / size);
            summed(g, "stablehlo.reduce_scatter", &format!("{global}, scatter_dimension = {dim}"), &shape)
        }
        3 if divides => {
            let joined = g.rng.usize(..x.rank());
            let mut shape = with_size(&x.shape, dim, x.shape[dim] / size);
            shape[joined] *= size;
            let attrs =
                format!("{grouped}, split_dimension = {dim}, concat_dimension = {joined}, split_count = {size}");
            g.moved("all_to_all", &[x], &attrs, &shape)
        }
        4 => {
            let ring = |group: &Vec<usize>| {
                (0..size).map(|index| [group[index], group[(index + 1) % size]]).collect::<Vec<_>>()
            };
            let pairs: Vec<[usize; 2]> = groups.iter().flat_map(ring).collect();
            let attrs = format!("{channel}, source_target_pairs = dense<{pairs:?}> : tensor<{}x2xi64>", pairs.len());
            g.moved("collective_permute", &[x], &attrs, &x.shape)
        }
        _ => x.clone(),
    }
}

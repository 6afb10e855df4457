//! Steps that use the less common annotations of Shardy.

use crate::generator::{Generator, I32, Value, array};
use crate::meshes::Mesh;

fn resharded(g: &mut Generator, x: &Value, sharding: &str) -> Value {
    g.moved("sdy.reshard", &[x], &format!("sharding = #sdy.sharding{sharding}"), &x.shape)
}

fn result_sharding(sharding: &str) -> String {
    format!("sdy.sharding = #sdy.sharding_per_value<[{sharding}]>")
}

/// Leaves a sum unreduced along one axis, adds another such tensor to it, and then finishes both.
pub fn partial_sums(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let axis = g.rng.usize(..g.mesh.sizes.len());
    if x.rank() < 2 || g.manual_axes.contains(&axis) || g.mesh.sizes[axis] == 1 || g.other_mesh.is_some() {
        return None;
    }
    let taken = [&g.manual_axes[..], &[axis]].concat();
    let reduced = g.mesh.sharding(&mut g.rng, x.rank() - 1, &taken).replace(", ?", "").replace('?', "");
    let unreduced = reduced.replace("]>", &format!("], unreduced={{{}}}>", Mesh::axis_name(axis)));
    let mut shape = x.shape.clone();
    shape.remove(dim);

    let x = g.convert(x, I32);
    let cut = g.mesh.cut_along(axis, x.rank(), dim);
    let x = resharded(g, &x, &cut);
    let zero = g.full(&[], I32, 0);
    let region = g.combiner("add", I32);
    let sum = g.value(&shape, I32);
    let attrs = format!("dimensions = {}, {}", array([dim]), result_sharding(&unreduced));
    g.write("stablehlo.reduce", &[&x, &zero], &attrs, &[region], std::slice::from_ref(&sum));

    let other = g.input(&shape, I32);
    let other = g.constrain(&other);
    let other = resharded(g, &other, &unreduced);
    let both = g.op("add", &[&sum, &other], &result_sharding(&unreduced), &shape, I32);
    Some(g.constrain(&both))
}

pub fn rare(g: &mut Generator, x: &Value, _: usize) -> Option<Value> {
    Some(match g.rng.usize(..4) {
        0 => {
            let direction = g.rng.usize(..3);
            g.moved("sdy.propagation_barrier", &[x], &format!("allowed_direction = {direction} : i32"), &x.shape)
        }
        1 => {
            let x = g.convert(x, I32);
            let y = g.input(&x.shape, I32);
            let negated = g.pointwise("negate", &[&y]);
            let sum = g.pointwise("add", &[&x, &negated]);
            let group = format!("group_id = {}", g.number());
            for member in [&negated, &sum] {
                g.write("sdy.sharding_group", &[member], &group, &[], &[]);
            }
            sum
        }
        // An op with a sharding of its own, which its operand need not have.
        2 => {
            let x = g.convert(x, I32);
            let sharding = g.sharding(x.rank());
            g.op("negate", &[&x], &result_sharding(&sharding), &x.shape, I32)
        }
        // An op that one device runs alone.
        _ if g.manual_axes.is_empty() => {
            let x = g.convert(x, I32);
            let device = g.rng.usize(..g.mesh.device_count());
            let alone = g.op(
                "negate",
                &[&x],
                &result_sharding(&format!("<mesh<[], device_ids=[{device}]>, []>")),
                &x.shape,
                I32,
            );
            g.constrain(&alone)
        }
        _ => return None,
    })
}

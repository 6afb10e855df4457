//! What the builders for frameworks make computes what they promise, on both engines.

use smalti::eval::Tensor;
use smalti::stablehlo::{self as hlo, ComparisonDirection};
use smalti::{Builder, Ir, Result, Type, Value, chlo, func, sdy};

use crate::{refusal, run_on_both};

/// Builds `body` on the numbers from 0 in this `shape`, on a mesh of 2 x 2 devices.
fn build(
    shape: &[i64],
    body: impl FnOnce(&mut Builder<'_>, sdy::Mesh, Value) -> Result<Vec<Value>>,
) -> Result<(Ir, smalti::Op)> {
    let mut ir = Ir::new(&smalti::context());
    let ty = ir.tensor(shape, Type::F32);
    let module = ir.module(|b| {
        let mesh = sdy::mesh(b, "mesh", &[("x", 2), ("y", 2)])?;
        func::define(b, "main", [ty], |b, [x]| body(b, mesh, x))
    })?;
    Ok((ir, module))
}

fn results(
    shape: &[i64],
    body: impl FnOnce(&mut Builder<'_>, sdy::Mesh, Value) -> Result<Vec<Value>>,
) -> Vec<Vec<f32>> {
    let (mut ir, module) = build(shape, body).unwrap();
    let sizes: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
    let numbers: Vec<f32> = (0..sizes.iter().product()).map(|index: usize| index as f32).collect();
    let tensors = run_on_both(&mut ir, module, &[Tensor::new(&sizes, &numbers).unwrap()]);
    tensors.iter().map(|tensor| tensor.to_vec().unwrap()).collect()
}

/// What the four devices have after `body`, in their order, if they start with [0, 1], [2, 3], [4, 5] and [6, 7].
fn on_pieces(body: impl FnOnce(&mut Builder<'_>, sdy::Mesh, Value) -> Result<Value>) -> Vec<f32> {
    let manual = |b: &mut Builder<'_>, mesh: sdy::Mesh, x| {
        let cut = mesh.sharding().dim(&["x", "y"]).build(b)?;
        sdy::manual_computation(b, &["x", "y"], &[(x, cut)], &[cut], |b, pieces| Ok([body(b, mesh, pieces[0])?]))
    };
    results(&[8], manual).remove(0)
}

#[test]
fn collectives_go_along_named_axes() {
    assert_eq!(on_pieces(|b, mesh, x| mesh.all_reduce(b, x, &["x"], hlo::add)), [4., 6., 8., 10., 4., 6., 8., 10.]);
    assert_eq!(on_pieces(|b, mesh, x| mesh.all_gather(b, x, &["y", "x"], 0))[..8], [0., 1., 4., 5., 2., 3., 6., 7.]);
    assert_eq!(on_pieces(|b, mesh, x| mesh.reduce_scatter(b, x, &["y"], 0, hlo::add)), [2., 4., 10., 12.]);
    assert_eq!(on_pieces(|b, mesh, x| mesh.all_to_all(b, x, &["x"], 0, 0)), [0., 4., 2., 6., 1., 5., 3., 7.]);
    assert_eq!(
        on_pieces(|b, mesh, x| mesh.collective_permute(b, x, &["x"], &[[0, 1]])),
        [0., 0., 0., 0., 0., 1., 2., 3.]
    );
    let place = |b: &mut Builder<'_>, mesh: sdy::Mesh, _| {
        let index = mesh.axis_index(b, &["y", "x"])?;
        let index = hlo::convert(b, index, Type::F32)?;
        hlo::reshape(b, index, &[1])
    };
    assert_eq!(on_pieces(place), [0., 2., 1., 3.]);
}

#[test]
fn ids_in_a_manual_computation_are_those_of_devices() {
    let pairs = |b: &Builder<'_>| hlo::id_table(b, &[[0, 1], [2, 3]]);
    assert_eq!(on_pieces(|b, _, x| hlo::all_reduce(b, x, pairs(b), hlo::add)), [2., 4., 2., 4., 10., 12., 10., 12.]);
    assert_eq!(on_pieces(|b, _, x| hlo::collective_permute(b, x, pairs(b))), [0., 0., 0., 1., 0., 0., 4., 5.]);
    let exchanged = on_pieces(|b, _, x| Ok(hlo::all_to_all(b, &[x], 0, 0, 2, pairs(b))?.results(b)[0]));
    assert_eq!(exchanged, [0., 2., 1., 3., 4., 6., 5., 7.]);
    let gathered =
        on_pieces(|b, _, x| Ok(hlo::all_gather(b, &[b.tensor(&[4], Type::F32)], &[x], 0, pairs(b))?.results(b)[0]));
    assert_eq!(gathered[4..12], [0., 1., 2., 3., 4., 5., 6., 7.]);
}

#[test]
fn a_free_axis_stays_with_propagation() {
    let sums = results(&[4, 2], |b, mesh, x| {
        let cut = mesh.sharding().dim(&["x", "y"]).dim(&[]).build(b)?;
        let joined = mesh.sharding().dim(&["y"]).dim(&[]).build(b)?;
        sdy::manual_computation(b, &["x"], &[(x, cut)], &[joined], |b, pieces| {
            Ok([mesh.all_reduce(b, pieces[0], &["x"], hlo::add)?])
        })
    });
    assert_eq!(sums, [[4., 6., 8., 10.]]);
}

#[test]
fn a_scan_carries_values_and_stacks_outputs() {
    let found = results(&[3, 2], |b, _, rows| {
        let zeros = hlo::constant(b, &[2], &[0f32])?;
        let (totals, stacks) = hlo::scan(b, &[zeros], &[rows], |b, total, row| {
            let next = hlo::add(b, total[0], row[0])?;
            Ok(([next], [total[0], next]))
        })?;
        Ok([totals, stacks].concat())
    });
    assert_eq!(found, [&[6., 9.][..], &[0., 0., 0., 1., 2., 4.], &[0., 1., 2., 4., 6., 9.]]);
}

#[test]
fn loops_and_branches_take_slices() {
    let found = results(&[], |b, _, zero| {
        let [one, ten] = [hlo::scalar(b, 1f32)?, hlo::scalar(b, 10f32)?];
        let is_small = |b: &mut Builder<'_>, pair: &[Value]| hlo::compare(b, pair[1], ten, ComparisonDirection::Lt);
        let pair =
            hlo::while_with(b, &[zero, one], is_small, |b, pair| Ok(vec![pair[1], hlo::add(b, pair[0], pair[1])?]))?;
        let small = is_small(b, &pair)?;
        let swapped = hlo::if_with(b, small, |_| Ok(&pair), |_| Ok([pair[1], pair[0]]))?;
        let index = hlo::scalar(b, 1i32)?;
        let chosen = hlo::case_with(b, index, 2, |_, number| Ok([swapped[number]]))?;
        Ok([swapped, chosen].concat())
    });
    assert_eq!(found, [[13.], [8.], [8.]]);
}

#[test]
fn a_mistake_names_its_op_and_line() {
    let mistake = |body: &dyn Fn(&mut Builder<'_>, sdy::Mesh, Value) -> Result<Value>, line: u32, cause: &str| {
        let message = refusal(build(&[4], |b, mesh, x| Ok(vec![body(b, mesh, x)?])));
        assert!(message.contains(&format!("builders.rs:{line}:")) && message.contains(cause), "{message}");
        assert!(!message.contains("func.func"), "{message}");
    };
    mistake(&|b, _, x| hlo::reshape(b, x, &[-1]), line!(), "'stablehlo.reshape': the shape [-1]");
    mistake(&|b, _, x| hlo::broadcast_to(b, x, &[]), line!(), "'stablehlo.broadcast_in_dim': cannot broadcast");
    mistake(&|b, _, _| hlo::constant(b, &[3], &[1, 2]), line!(), "'stablehlo.constant'");
    mistake(&|b, mesh, x| mesh.all_gather(b, x, &["x"], 0), line!(), "the axis \"x\" is not manual here");
    mistake(&|b, mesh, x| mesh.all_gather(b, x, &["z"], 0), line!(), "the mesh has no axis \"z\"");
    mistake(&|b, mesh, x| mesh.sharding().dim(&["z"]).build(b).map(|_| x), line!(), "no axis \"z\"");

    let escape = build(&[], |b, _, x| {
        let mut kept = x;
        let keep = |b: &mut Builder<'_>, [x]: [Value; 1]| {
            kept = hlo::negate(b, x)?;
            Ok([kept])
        };
        hlo::while_(b, [x], |b, _| hlo::scalar(b, false), keep)?;
        Ok(vec![hlo::negate(b, kept)?])
    });
    assert!(refusal(escape).contains("is defined in a region of 'stablehlo.while'"));
}

#[test]
fn propagation_passes_through_chlo() {
    let (mut ir, module) = build(&[4, 8], |b, mesh, x| {
        let sharding = mesh.sharding().dim(&["x"]).dim(&["y"]).build(b)?;
        sdy::set_sharding(b, x, sharding)?;
        let column = hlo::constant(b, &[4, 1], &[1f32, 2.0, 3.0, 4.0])?;
        let x = chlo::erf(b, x)?;
        Ok(vec![chlo::broadcast_add(b, column, x)?])
    })
    .unwrap();
    sdy::propagate(&mut ir, module).unwrap();
    let text = ir.display(module).to_string();
    assert!(text.contains(r#"-> (tensor<4x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y"}]>})"#), "{text}");
    assert!(text.contains("chlo.erf") && !text.contains("sharding_rule"));
}

#[test]
fn names_are_text_and_a_natural_order_is_dropped() {
    let cx = smalti::context();
    let axes = [sdy::MeshAxisAttr::new(&cx, "a", 2).unwrap()];
    assert_eq!(sdy::MeshAttr::new(&cx, &axes, &[0, 1]).unwrap(), sdy::MeshAttr::new(&cx, &axes, &[]).unwrap());
    assert_eq!(sdy::MeshAttr::new(&cx, &axes, &[1, 0]).unwrap().device_ids(&cx), [1, 0]);
}

#[test]
fn a_program_of_rust_gets_advice_in_rust() {
    let (mut ir, module) = build(&[4096, 4096], |b, mesh, x| {
        func::name_argument(b, x, "state");
        let sharding = mesh.sharding().dim(&["x"]).dim(&[]).build(b)?;
        sdy::set_sharding(b, x, sharding)?;
        let small = hlo::slice(b, x, &[0, 0], &[4095, 4096], &[1, 1])?;
        Ok(vec![hlo::negate(b, x)?, sdy::sharding_constraint(b, small, sharding)?])
    })
    .unwrap();
    let report = smalti::shard(&mut ir, module).unwrap().to_string();
    assert!(report.contains("state") && report.contains("stablehlo::pad"), "{report}");
    let options = smalti::explain::PlanOptions::new(
        smalti::explain::Hardware::new(smalti::explain::Chip::named("v5e").unwrap()),
        4,
    );
    let plan = smalti::plan(&mut ir, module, &options).unwrap().report.to_string();
    for text in [report, plan] {
        assert!(!text.contains("jax") && !text.contains("jnp"), "{text}");
    }
}

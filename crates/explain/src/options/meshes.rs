//! Gives the axes of a program's meshes other sizes.

use smalti_ir::{Attr, Context, Error, Function, Ir, Op, Replacer, Result, Type, ensure, error};
use smalti_plan::{Choice, Problem};
use smalti_shardy::{self as sdy, ManualComputationOp, MeshAttr, MeshOp};
use smalti_stablehlo::stablehlo::{CollectivePermuteOp, PartitionIdOp};

const NO_MESH: &str = "the program has no sdy.mesh, so nothing in it is sharded";

/// Whether any op, argument or result has the attribute `key`.
fn has(ir: &Ir, module: Op, key: &str) -> bool {
    let in_signature = |function: Function| {
        let arguments = (0..function.inputs(ir).len()).map(|index| function.argument_attrs(ir, index));
        let results = (0..function.outputs(ir).len()).map(|index| function.result_attrs(ir, index));
        arguments.chain(results).any(|attrs| attrs.get(ir, key).is_some())
    };
    module.walk(ir).any(|op| op.attr(ir, key).is_some() || Function::of(ir, op).is_some_and(in_signature))
}

/// Whether it has the annotations of GSPMD, which Shardy has replaced.
pub fn has_older_shardings(ir: &Ir, module: Op) -> bool {
    has(ir, module, "mhlo.sharding")
}

/// Says how to get a program that Shardy can work on, if this is none.
pub fn expect_one(ir: &Ir, module: Op) -> Result<()> {
    if module.children(ir).any(|op| op.is::<MeshOp>(ir)) || has(ir, module, sdy::SHARDING) {
        return Ok(());
    }
    if module.loc(ir).position(ir).is_some_and(|position| position.file.ends_with(".rs")) {
        let advice = error!("define a mesh with sdy::mesh, and shard an argument on it with sdy::set_sharding");
        return Err(Error::new(NO_MESH).at(module.position(ir)).with_note(advice));
    }
    let (problem, advice) = if has_older_shardings(ir, module) {
        (
            "the program has the older mhlo.sharding annotations, not Shardy's",
            r#"call jax.config.update("jax_use_shardy_partitioner", True)"#,
        )
    } else {
        (NO_MESH, "give jax.jit arguments or out_shardings that have a NamedSharding")
    };
    let advice = error!("{advice}, and save jax.jit(f).lower(...).as_text(debug_info=True)");
    Err(Error::new(problem).at(module.position(ir)).with_note(advice))
}

/// The meshes of `module` that have axes.
pub fn with_axes(ir: &Ir, module: Op) -> Vec<MeshOp> {
    let meshes = module.children(ir).filter_map(|op| op.cast::<MeshOp>(ir));
    meshes.filter(|op| !op.mesh(ir).axes(ir).is_empty()).collect()
}

/// Whether a mesh of `module` has an axis of that `name`.
pub fn has_axis(ir: &Ir, module: Op, name: &str) -> bool {
    with_axes(ir, module).into_iter().flat_map(|op| axes(ir, op.mesh(ir))).any(|(own, _)| own == name)
}

/// The name and the size of each axis.
pub fn axes(cx: &Context, mesh: MeshAttr) -> impl Iterator<Item = (&str, i64)> {
    mesh.axes(cx).iter().map(|axis| (axis.name(cx).as_str(cx), axis.size(cx)))
}

/// Checks `sizes`, and gives the axes among them that no mesh has. Each must be named by a new sharding.
pub fn new_axes<'s>(
    ir: &Ir,
    module: Op,
    sizes: &'s [(String, i64)],
    is_named: impl Fn(&str) -> bool,
) -> Result<Vec<&'s str>> {
    let known: Vec<&str> =
        with_axes(ir, module).into_iter().flat_map(|op| axes(ir, op.mesh(ir))).map(|(name, _)| name).collect();
    let mut added = Vec::new();
    for (index, (name, size)) in sizes.iter().enumerate() {
        ensure!(*size >= 1, "the axis {name:?} needs a size of 1 or more");
        ensure!(sizes[..index].iter().all(|(other, _)| other != name), "the axis {name:?} is given twice");
        if !known.contains(&name.as_str()) {
            ensure!(is_named(name), "the mesh has no axis {name:?}; it has {}", known.join(", "));
            added.push(name.as_str());
        }
    }
    Ok(added)
}

/// Gives axes their `sizes` in the IR. Every mesh gets those that are `added`.
pub fn resize(ir: &mut Ir, module: Op, sizes: &[(&str, i64)], added: &[&str]) -> Result<()> {
    if sizes.is_empty() {
        return Ok(());
    }
    let ops = with_axes(ir, module);
    let mut changes = Vec::new();
    for old in ops.iter().map(|op| op.mesh(ir)) {
        let mut all: Vec<(&str, i64)> = axes(ir, old).chain(added.iter().map(|&name| (name, 1))).collect();
        for (name, size) in &mut all {
            if let Some(&(_, new)) = sizes.iter().find(|&&(other, new)| other == *name && new != *size) {
                expect_free(ir, module, name)?;
                *size = new;
            }
        }
        let is_same = axes(ir, old).eq(all.iter().copied());
        changes.push((Attr::from(old), if is_same { old } else { MeshAttr::with_axes(ir, &all)? }));
    }
    let mut replacer = Replacer::new(|_: &Context, attr| Some(changes.iter().find(|it| it.0 == attr)?.1.into()));
    for op in module.walk(ir).collect::<Vec<_>>() {
        replacer.replace_in_op(ir, op);
    }
    for op in ops {
        ir.remove_attr(op, "stablehlo.mesh");
    }
    let devices = changes.iter().map(|(_, mesh)| mesh.device_count(ir)).fold(1, i64::max);
    check_device_count(devices)?;
    ir.set_attr(module, "mhlo.num_partitions", ir.wrapping_int(Type::I32, devices));
    Ok(())
}

/// The trace fixed the shapes in a `shard_map`, and the devices that its collectives list.
fn expect_free(ir: &Ir, module: Op, axis: &str) -> Result<()> {
    let fixes = |&op: &Op| match op.cast::<ManualComputationOp>(ir) {
        Some(op) => op.manual_axes(ir).axes(ir).iter().any(|it| it.name(ir).as_str(ir) == axis),
        None => op.is::<CollectivePermuteOp>(ir) || op.is::<PartitionIdOp>(ir),
    };
    let Some(op) = module.walk(ir).find(fixes) else { return Ok(()) };
    let message =
        format!("the program cannot be written with another size of {axis:?}, because a shard_map was traced for it");
    Err(Error::new(message).at(op.position(ir)).with_note(Error::new("lower the function again on the new mesh")))
}

fn check_device_count(devices: i64) -> Result<()> {
    ensure!(i32::try_from(devices).is_ok(), "a mesh cannot have {devices} devices");
    Ok(())
}

/// The choice in which every axis that has a name in `sizes` has that size.
pub fn choose(problem: &Problem, sizes: &[(String, i64)]) -> Result<Choice> {
    let meshes = problem.meshes();
    let mut choice = Choice::as_traced(problem);
    let mut first = None;
    for mesh in meshes.meshes.iter().filter(|_| !sizes.is_empty()) {
        let mut devices = 1i64;
        for id in mesh.axes() {
            let axis = &meshes.axes[id];
            let size = sizes.iter().find(|(name, _)| *name == axis.name).map_or(axis.size, |&(_, size)| size);
            choice.resize(id, size);
            devices = devices.saturating_mul(size);
        }
        check_device_count(devices)?;
        let (name, expected) = *first.get_or_insert((&mesh.name, devices));
        if devices != expected {
            let error = error!("the meshes @{name} and @{} would have {expected} and {devices} devices", mesh.name);
            return Err(error.with_note(error!("give sizes to the axes of both")));
        }
    }
    Ok(choice)
}

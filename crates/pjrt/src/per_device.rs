//! Makes a per-device program one of whole tensors: a new `main` calls it in a manual computation over the whole mesh.

use smalti_ir::{Builder, Function, Ir, Op, Place, Result, Type, Value, ensure, error, symbols};
use smalti_shardy::{self as sdy, MeshAttr, ShardingPerValueAttr, TensorShardingAttr};
use smalti_stablehlo::stablehlo::ReplicaIdOp;
use smalti_std::func;

/// The attributes in which such a program says how its arguments and results are sharded.
const SIGNATURE: [&str; 2] = ["sdy.parameters_shardings", "sdy.output_shardings"];

fn signature(ir: &Ir, module: Op) -> Option<[Vec<TensorShardingAttr>; 2]> {
    let list = |name| Some(ShardingPerValueAttr::cast(ir, module.attr(ir, name)?)?.shardings(ir).iter().collect());
    Some([list(SIGNATURE[0])?, list(SIGNATURE[1])?])
}

/// The mesh of `module`, if it is a per-device program.
pub fn mesh(ir: &Ir, module: Op) -> Option<MeshAttr> {
    let shardings = signature(ir, module)?.concat();
    let meshes = shardings.into_iter().filter_map(|sharding| MeshAttr::cast(ir, sharding.mesh_or_ref(ir)));
    meshes.max_by_key(|mesh| mesh.device_count(ir))
}

/// Does nothing to any other program.
pub fn wrap(ir: &mut Ir, module: Op, main: Function) -> Result<()> {
    let (Some([ins, outs]), Some(mesh)) = (signature(ir, module), mesh(ir, module)) else { return Ok(()) };
    ensure!(!is_for_replicas(ir, module), "a per-device program for replicas cannot be run on a plugin");
    let inputs = main.inputs(ir).to_vec();
    ensure!(ins.len() == inputs.len(), "{} has {} shardings for {} values", SIGNATURE[0], ins.len(), inputs.len());
    let whole_types = ins.iter().zip(inputs).map(|(&sharding, ty)| whole_type(ir, mesh, sharding, ty));
    let whole_types = whole_types.collect::<Result<Vec<_>>>()?;
    let names: Vec<String> = mesh.axes(ir).iter().map(|axis| axis.name(ir).as_str(ir).to_owned()).collect();
    let axes: Vec<&str> = names.iter().map(String::as_str).collect();

    let op = Op::from(main);
    let callee: func::FuncOp = op.cast(ir).ok_or_else(|| error!("@main is no func.func"))?;
    let argument_attrs: Vec<_> = (0..ins.len()).map(|index| main.argument_attrs(ir, index)).collect();
    let mut name = "per_device_main".to_owned();
    while symbols::lookup_in(ir, module, ir.intern(&name)).is_some() {
        name.push('_');
    }
    ir.set_attr(op, "sym_name", ir.intern(&name));
    ir.set_attr(op, "sym_visibility", ir.intern("private"));
    ir.remove_attr(op, "arg_attrs");
    for name in SIGNATURE {
        ir.remove_attr(module, name);
    }

    let loc = op.loc(ir);
    let b = &mut Builder::at(ir, Place::After(op)).with_loc(loc);
    let outer = func::define_with(b, "main", &whole_types, |b, arguments| {
        let inputs: Vec<(Value, _)> = arguments.iter().copied().zip(ins.iter().copied()).collect();
        sdy::manual_computation(b, &axes, &inputs, &outs, |b, pieces| func::call(b, callee, pieces))
    })?;

    // The new arguments take over names and donations.
    let outer = Function::of(ir, outer).ok_or_else(|| error!("@main has no body"))?;
    outer.set_argument_attrs(ir, &argument_attrs);
    for (index, &sharding) in ins.iter().enumerate() {
        let argument = outer.arguments(ir)[index];
        ir.set_value_loc(argument, main.arguments(ir)[index].loc(ir));
        sdy::set_sharding(ir, argument, sharding)?;
    }
    for (index, &sharding) in outs.iter().enumerate() {
        sdy::set_result_sharding(ir, outer, index, sharding)?;
    }
    Ok(())
}

/// The collectives of such a program have no channel.
fn is_for_replicas(ir: &Ir, module: Op) -> bool {
    module.walk(ir).any(|op| {
        let is_collective = op.attr(ir, "replica_groups").or(op.attr(ir, "source_target_pairs")).is_some();
        op.is::<ReplicaIdOp>(ir) || (is_collective && op.attr(ir, "channel_handle").is_none())
    })
}

fn whole_type(ir: &Ir, mesh: MeshAttr, sharding: TensorShardingAttr, piece: Type) -> Result<Type> {
    let Some(shape) = piece.shape(ir) else { return Ok(piece) };
    if !piece.has_static_shape(ir) {
        return Ok(piece);
    }
    let mut sizes = shape.to_vec();
    for (size, dim) in sizes.iter_mut().zip(sharding.dim_shardings(ir)) {
        for axis in dim.axes(ir) {
            let pieces = axis.size(ir, mesh).ok_or_else(|| error!("the mesh has no axis {}", axis.text(ir)))?;
            *size =
                size.checked_mul(pieces).ok_or_else(|| error!("the whole of {} is too large", piece.display(ir)))?;
        }
    }
    Ok(piece.with_shape(ir, &sizes))
}

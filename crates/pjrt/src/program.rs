//! A module as a plugin takes it, and where the pieces of its arguments and results lie.
//!
//! A plugin does not tell which shardings it has chosen, so it gets no choice: smalti propagates on a copy, and writes
//! what the arguments and results get there into the module that the plugin compiles.

use std::sync::Arc;

use smalti_eval::{Element, Placement};
use smalti_ir::{Function, Ir, LocKind, Op, Result, Type, bail, ensure, error};
use smalti_shardy::{self as sdy, TensorShardingAttr};
use smalti_stablehlo::chlo;
use smalti_vhlo::Version;

use crate::layout::Layout;

const PARTITIONS: &str = "mhlo.num_partitions";
/// Far more than a machine has, so that a wrong mesh is refused before anything is made for each device.
const MAX_DEVICES: i64 = 1 << 12;
const FIRST_WITH_FMA: Version = Version::new(1, 24, 0);

pub struct Program {
    pub artifact: Vec<u8>,
    pub device_count: usize,
    /// Each with the name in its location.
    pub arguments: Vec<(Option<String>, Arc<Layout>)>,
    pub results: Vec<Arc<Layout>>,
}

impl Program {
    pub fn new(ir: &mut Ir, module: Op, version: Version) -> Result<Self> {
        ir.verify(module)?;
        let replicas = module.attr(ir, "mhlo.num_replicas").and_then(|count| count.as_int(ir));
        ensure!(replicas.is_none_or(|count| count == 1), "a program for several replicas cannot be run on a plugin");
        let copy = ir.clone_op(module);
        let program = Self::of_copy(ir, copy, version);
        ir.erase(copy)?;
        program
    }

    fn of_copy(ir: &mut Ir, module: Op, version: Version) -> Result<Self> {
        sdy::import_from_xla(ir, module)?;
        chlo::legalize(ir, module)?;
        let device_count = device_count(ir, module)?;
        crate::per_device::wrap(ir, module, main_of(ir, module)?)?;
        ir.set_attr(module, PARTITIONS, ir.wrapping_int(Type::I32, device_count as i64));
        let main = main_of(ir, module)?;
        fix_shardings(ir, module, main)?;

        let layout = |ty: Type, sharding| layout_of(ir, main.into(), ty, sharding, device_count).map(Arc::new);
        let mut arguments = Vec::new();
        for (index, &argument) in main.arguments(ir).iter().enumerate() {
            let name = match argument.loc(ir).kind(ir) {
                LocKind::Name { name, .. } => Some(name.as_str(ir).to_owned()),
                _ => None,
            };
            let layout = layout(argument.ty(ir), sdy::sharding_of(ir, argument));
            arguments.push((name, layout.map_err(|error| error.about(format_args!("argument {index}")))?));
        }
        let mut results = Vec::new();
        for (index, &ty) in main.outputs(ir).iter().enumerate() {
            let layout = layout(ty, sdy::result_sharding(ir, main, index));
            results.push(layout.map_err(|error| error.about(format_args!("result {index}")))?);
        }
        if version < FIRST_WITH_FMA {
            chlo::expand_fma(ir, module)?;
        }
        let artifact = smalti_vhlo::serialize(ir, module, version)
            .map_err(|error| error.with_note(error!("the plugin reads StableHLO up to {version}")))?;
        Ok(Self { artifact, device_count, arguments, results })
    }
}

fn main_of(ir: &Ir, module: Op) -> Result<Function> {
    let mut functions = module.children(ir).filter_map(|op| Function::of(ir, op));
    let main = functions.find(|function| function.name(ir).as_str(ir) == "main" && !function.is_declaration(ir));
    main.ok_or_else(|| error!("the module has no function @main"))
}

/// As many devices as the module declares, or as its largest mesh has.
pub fn device_count(ir: &Ir, module: Op) -> Result<usize> {
    let declared = module.attr(ir, PARTITIONS).and_then(|count| count.as_int(ir)).unwrap_or(1);
    let meshes = module.children(ir).filter_map(|op| sdy::MeshAttr::cast(ir, op.attr(ir, "mesh")?));
    let meshes = meshes.chain(crate::per_device::mesh(ir, module));
    let count = meshes.map(|mesh| mesh.device_count(ir)).fold(declared.max(1), i64::max);
    ensure!(count <= MAX_DEVICES, "the program is for {count} devices, and at most {MAX_DEVICES} can be run");
    Ok(count as usize)
}

/// Gives the arguments and results of `main` the shardings that propagation finds for them.
fn fix_shardings(ir: &mut Ir, module: Op, main: Function) -> Result<()> {
    let copy = ir.clone_op(module);
    let found = sdy::propagate(ir, copy).and_then(|_| main_of(ir, copy)).map(|propagated| {
        let arguments: Vec<_> = propagated.arguments(ir).iter().map(|&value| sdy::sharding_of(ir, value)).collect();
        let results = (0..propagated.outputs(ir).len()).map(|index| sdy::result_sharding(ir, propagated, index));
        (arguments, results.collect::<Vec<_>>())
    });
    ir.erase(copy)?;
    let (arguments, results) = found?;

    // Propagation gives a name to a mesh that has none, and only the copy knows that name.
    let is_known = |ir: &Ir, sharding: TensorShardingAttr| sdy::mesh_of(ir, main, sharding).is_some();
    for (index, sharding) in arguments.into_iter().enumerate() {
        if let Some(sharding) = sharding.filter(|&sharding| is_known(ir, sharding)) {
            sdy::set_sharding(ir, main.arguments(ir)[index], sharding)?;
        }
    }
    for (index, sharding) in results.into_iter().enumerate() {
        if let Some(sharding) = sharding.filter(|&sharding| is_known(ir, sharding)) {
            sdy::set_result_sharding(ir, main, index, sharding)?;
        }
    }
    Ok(())
}

fn layout_of(ir: &Ir, main: Op, ty: Type, sharding: Option<TensorShardingAttr>, devices: usize) -> Result<Layout> {
    let sizes = ty.shape(ir).and_then(|sizes| sizes.iter().map(|&size| size.try_into().ok()).collect());
    let Some(shape): Option<Vec<usize>> = sizes else {
        bail!("a plugin takes and gives only tensors of known sizes, and not {}", ty.display(ir))
    };
    let element = Element::of(ir, ty)?;
    let Some(sharding) = sharding else { return Layout::new(element, shape, None, devices) };
    Layout::new(element, shape, Some(Placement::new(ir, main, ty, sharding, |_| true)?), devices)
}

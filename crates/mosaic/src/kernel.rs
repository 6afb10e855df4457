//! Finding kernels, and what a kernel's module says about itself.

use smalti_gpu::gpu::LaunchOp;
use smalti_ir::{Ir, Name, Op, Result};
use smalti_passes::rewrite::constant_value;
use smalti_passes::{PassDef, PassManager, Pipeline, Verification};

use crate::serde::{deserialize, is_serialized};

/// The kernels of `module`, as new modules that are not serialized. It may be a kernel itself, a payload, or a program
/// of JAX. Of a kernel that a program calls several times there is one.
pub fn kernels(ir: &mut Ir, module: impl Into<Op>) -> Result<Vec<Op>> {
    let module = module.into();
    let mut seen = hashbrown::HashSet::new();
    let calls = module.walk(ir).filter_map(|op| Some((op, payload_of(ir, op)?)));
    let calls: Vec<(Op, Name)> = calls.filter(|&(_, payload)| seen.insert(payload)).collect();
    if calls.is_empty() {
        if !is_kernel(ir, module) && !module.walk(ir).any(|op| op.is::<LaunchOp>(ir)) {
            return Err(module.error(ir, "is no Mosaic GPU kernel, and calls none"));
        }
        let copy = ir.clone_op(module);
        return Ok(vec![opened(ir, copy)?]);
    }
    let open = |(call, payload): (Op, Name)| {
        let bytes = payload.bytes(ir).to_vec();
        let kernel = smalti_bytecode::read(ir, &bytes).map_err(|error| call.blame(ir, error.about("its kernel")))?;
        opened(ir, kernel)
    };
    calls.into_iter().map(open).collect()
}

/// The payload of `op`, if it is JAX's call of a kernel.
fn payload_of(ir: &Ir, op: Op) -> Option<Name> {
    op.attr(ir, "call_target_name")?.as_str(ir).filter(|target| target.starts_with("mosaic_gpu"))?;
    let settings =
        ["mhlo.backend_config", "backend_config"].into_iter().find_map(|name| op.attr(ir, name)?.as_dict(ir));
    settings?.get(ir, "module")?.as_name(ir)
}

fn opened(ir: &mut Ir, kernel: Op) -> Result<Op> {
    if is_serialized(ir, kernel) {
        deserialize(ir, kernel)?;
    }
    ir.verify(kernel)?;
    Ok(kernel)
}

/// Whether `module` has an op or an attribute of Mosaic GPU, serialized or not.
pub fn is_kernel(ir: &Ir, module: impl Into<Op>) -> bool {
    let is_mosaic = |name: &str| name.trim_start_matches("stable_").starts_with("mosaic_gpu.");
    let module: Op = module.into();
    module.discardable_attrs(ir).entries(ir).iter().any(|attr| is_mosaic(attr.name.as_str(ir)))
        || module.walk(ir).any(|op| is_mosaic(op.name(ir)))
}

/// The compute capability for which JAX has built `module`, such as 9.0.
pub fn architecture(ir: &Ir, module: Op) -> Option<(i64, i64)> {
    let part = |name| module.attr(ir, name)?.as_int(ir);
    part("mosaic_gpu.arch_major").zip(part("mosaic_gpu.arch_minor"))
}

/// The bytes of shared memory that the launch in `module` asks for, if that is a constant.
pub fn shared_memory_bytes(ir: &Ir, module: Op) -> Option<i64> {
    let launch = module.walk(ir).find_map(|op| op.cast::<LaunchOp>(ir))?;
    launch.dynamic_shared_memory_size(ir).map_or(Some(0), |size| constant_value(ir, size)?.as_int(ir))
}

/// Runs `passes` on the verified `module`, with their default options.
#[doc(hidden)]
pub fn run_passes(ir: &mut Ir, module: Op, passes: &[&'static PassDef]) -> Result<()> {
    let mut pipeline = Pipeline::new();
    for pass in passes {
        pipeline.add(pass, "")?;
    }
    PassManager::new(pipeline).verifying(Verification::Never).run(ir, module).map(drop)
}

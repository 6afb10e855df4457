//! What a kernel's module says about itself.

use smalti_gpu::gpu::LaunchOp;
use smalti_ir::{Ir, Op};
use smalti_passes::rewrite::constant_value;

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

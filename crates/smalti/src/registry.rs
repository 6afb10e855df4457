//! Everything that this build knows.

use smalti_ir::Context;
use smalti_ir::def::Dialect;
use smalti_passes::PassRegistry;

static DIALECTS: &[&Dialect] = &[
    &smalti_std::arith::DIALECT,
    &smalti_std::func::DIALECT,
    &smalti_std::math::DIALECT,
    &smalti_std::ub::DIALECT,
    &smalti_stablehlo::stablehlo::DIALECT,
    &smalti_stablehlo::chlo::DIALECT,
    &smalti_stablehlo::quant::DIALECT,
    &smalti_shardy::DIALECT,
    &smalti_vhlo::vhlo::DIALECT,
];

/// A new context in which all dialects are registered.
pub fn context() -> Context {
    let cx = Context::new();
    for dialect in DIALECTS {
        cx.register(dialect).expect("our dialects have distinct names");
    }
    cx
}

/// All passes and pipelines.
pub fn pass_registry() -> PassRegistry {
    let mut registry = PassRegistry::new();
    registry.register(smalti_passes::transforms::PASSES);
    registry.register(smalti_shardy::PASSES);
    registry
}

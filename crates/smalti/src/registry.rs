//! Everything that this build knows.

use smalti_ir::def::Dialect;
use smalti_ir::{Context, Result};
use smalti_passes::{PassDef, PassRegistry};

static DIALECTS: &[&Dialect] = &[
    &smalti_std::arith::DIALECT,
    &smalti_std::cf::DIALECT,
    &smalti_std::scf::DIALECT,
    &smalti_std::func::DIALECT,
    &smalti_std::math::DIALECT,
    &smalti_std::complex::DIALECT,
    &smalti_std::shape::DIALECT,
    &smalti_std::tensor::DIALECT,
    &smalti_std::ub::DIALECT,
    &smalti_std::vector::DIALECT,
    &smalti_std::memref::DIALECT,
    #[cfg(feature = "gpu")]
    &smalti_gpu::llvm::DIALECT,
    #[cfg(feature = "gpu")]
    &smalti_gpu::nvgpu::DIALECT,
    #[cfg(feature = "gpu")]
    &smalti_gpu::nvvm::DIALECT,
    #[cfg(feature = "gpu")]
    &smalti_gpu::rocdl::DIALECT,
    &smalti_stablehlo::stablehlo::DIALECT,
    &smalti_stablehlo::chlo::DIALECT,
    &smalti_stablehlo::quant::DIALECT,
    #[cfg(feature = "gpu")]
    &smalti_gpu::gpu::DIALECT,
    #[cfg(feature = "mosaic")]
    &smalti_mosaic::DIALECT,
    #[cfg(feature = "mosaic")]
    &smalti_mosaic::SERIALIZED_DIALECT,
    &smalti_shardy::DIALECT,
    &smalti_vhlo::vhlo::DIALECT,
    #[cfg(feature = "triton")]
    &smalti_triton::tt::DIALECT,
    #[cfg(feature = "triton")]
    &smalti_triton::ttg::DIALECT,
    #[cfg(feature = "triton")]
    &smalti_triton::amdg::DIALECT,
];

/// A set of dialects and passes, from which contexts are made.
#[derive(Clone, Default, Debug)]
pub struct Registry {
    dialects: Vec<&'static Dialect>,
    passes: PassRegistry,
}

impl Registry {
    /// A registry with no dialect but builtin, and no pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// A registry with all of smalti's dialects, and no pass.
    pub fn with_all_dialects() -> Self {
        Self { dialects: DIALECTS.to_vec(), passes: PassRegistry::new() }
    }

    /// A registry with all of smalti's dialects and passes.
    pub fn with_everything() -> Self {
        Self { passes: pass_registry(), ..Self::with_all_dialects() }
    }

    /// Adds a dialect.
    pub fn add_dialect(&mut self, dialect: &'static Dialect) {
        if !self.dialects.contains(&dialect) {
            self.dialects.push(dialect);
        }
    }

    /// Adds passes. One replaces an earlier pass of its name.
    pub fn add_passes(&mut self, passes: &[&'static PassDef]) {
        self.passes.register(passes);
    }

    /// The dialects.
    pub fn dialects(&self) -> &[&'static Dialect] {
        &self.dialects
    }

    /// The passes, for [`Pipeline::parse`](smalti_passes::Pipeline::parse).
    pub fn passes(&self) -> &PassRegistry {
        &self.passes
    }

    /// Registers the dialects in `cx`.
    pub fn load_into(&self, cx: &Context) -> Result<()> {
        self.dialects.iter().try_for_each(|dialect| cx.register(dialect))
    }

    /// A new context with these dialects. Fails if two have one name.
    pub fn context(&self) -> Result<Context> {
        let cx = Context::new();
        self.load_into(&cx).map(|()| cx)
    }
}

/// A new context in which all dialects are registered.
pub fn context() -> Context {
    Registry::with_all_dialects().context().expect("our dialects have distinct names")
}

/// All passes and pipelines.
pub fn pass_registry() -> PassRegistry {
    let mut registry = PassRegistry::new();
    registry.register(smalti_passes::transforms::PASSES);
    registry.register(smalti_std::PASSES);
    #[cfg(feature = "amd")]
    registry.register(smalti_amd::passes::REQUIRED);
    #[cfg(feature = "amd")]
    registry.register(smalti_amd::passes::OPTIONAL);
    #[cfg(feature = "mosaic")]
    registry.register(smalti_mosaic::PASSES);
    registry.register(smalti_stablehlo::chlo::PASSES);
    registry.register(smalti_shardy::PASSES);
    registry
}

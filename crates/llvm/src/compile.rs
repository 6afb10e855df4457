//! From a kernel's LLVM IR to its code object, in one job of a worker.

use std::path::PathBuf;
use std::time::Duration;

use smalti_ir::{Result, bail};

use crate::protocol::FileKind;
use crate::steps::{self, OpenModule, with_module};
use crate::worker::Needs;
use crate::{Resources, Target, device_library, link, newer_text};

/// ocml may call ockl, but not the other way round.
const LIBRARIES: [&str; 2] = ["ocml", "ockl"];

/// Version 5 of the code object.
const ABI_VERSION: u32 = 500;

/// How [`compile`] works, and what it makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The folder of `ocml.bc` and `ockl.bc`. Without it they are searched for, if the kernel calls them.
    pub device_libs: Option<PathBuf>,
    /// Further files of bitcode, which are linked before those.
    pub extern_libs: Vec<PathBuf>,
    /// Whether the device libraries may flush denormal f32 to zero.
    pub ftz: bool,
    /// The passes, written as for `opt -passes`. Empty for none.
    pub pipeline: String,
    /// Options of LLVM, as on the command line of `llc`.
    pub llvm_flags: Vec<String>,
    /// How long each step of LLVM may take. Without it, the seconds in `SMALTI_LLVM_TIMEOUT`, or else ten minutes.
    pub time_limit: Option<Duration>,
    /// Whether to make [`Artifacts::llvm_ir`].
    pub llvm_ir: bool,
    /// Whether to make [`Artifacts::assembly`].
    pub assembly: bool,
    /// Whether to make [`Artifacts::hsaco`].
    pub hsaco: bool,
    /// Whether to make [`Artifacts::resources`].
    pub resources: bool,
}

impl Default for Options {
    /// Optimises fully, and makes nothing.
    fn default() -> Self {
        Self {
            device_libs: None,
            extern_libs: Vec::new(),
            ftz: false,
            pipeline: "default<O3>".to_owned(),
            llvm_flags: Vec::new(),
            time_limit: None,
            llvm_ir: false,
            assembly: false,
            hsaco: false,
            resources: false,
        }
    }
}

/// What [`compile`] was asked to make.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Artifacts {
    /// The optimised LLVM IR.
    pub llvm_ir: Option<String>,
    /// The AMDGCN assembly.
    pub assembly: Option<String>,
    /// The linked code object.
    pub hsaco: Option<Vec<u8>>,
    /// What the kernel uses of the GPU.
    pub resources: Option<Resources>,
}

/// Links the device libraries that the IR `text` calls, optimises it, and generates code of version 5 for `target`.
/// Errors in the text name it `name`.
pub fn compile(text: &str, name: &str, target: &Target, options: &Options) -> Result<Artifacts> {
    let needs = Needs { flags: Some(&options.llvm_flags), time_limit: options.time_limit };
    let mut artifacts = Artifacts::default();
    let object = with_module(&newer_text::downgrade(text), name, needs, |mut module| {
        link_and_optimize(&mut module, target, options)?;
        if options.llvm_ir {
            artifacts.llvm_ir = Some(module.text()?);
        }
        if options.assembly {
            let assembly = module.emit_copy(&target.machine(), FileKind::Assembly)?;
            artifacts.assembly = Some(String::from_utf8_lossy(&assembly).into_owned());
        }
        if options.hsaco || options.resources {
            module.emit(&target.machine(), FileKind::Object)
        } else {
            Ok(Vec::new())
        }
    })?;
    if options.hsaco {
        artifacts.hsaco = Some(link::link_within(&object, options.time_limit)?);
    }
    if options.resources {
        artifacts.resources = Some(Resources::of(&object)?);
    }
    Ok(artifacts)
}

fn link_and_optimize(module: &mut OpenModule<'_>, target: &Target, options: &Options) -> Result<()> {
    module.set_target(&target.machine())?;
    module.set_code_object_version(ABI_VERSION)?;
    for path in &options.extern_libs {
        module.link(path)?;
    }
    link_device_libraries(module, target, options)?;
    if !options.pipeline.is_empty() {
        module.run_passes(&target.machine(), &options.pipeline)?;
    }
    if let Some(function) = steps::undefined(&module.functions()?).next() {
        steps::refuse_cuda(function)?;
        bail!("the kernel calls {function}, which no device library defines");
    }
    Ok(())
}

fn link_device_libraries(module: &mut OpenModule<'_>, target: &Target, options: &Options) -> Result<()> {
    let mut functions = module.functions()?;
    let mut is_linked = false;
    for name in LIBRARIES {
        if steps::needs_library(&functions, name)? {
            module.link(&device_library(name, options.device_libs.as_deref())?)?;
            functions = module.functions()?;
            is_linked = true;
        }
    }
    if !is_linked {
        return Ok(());
    }
    module.set_isa_version(target)?;
    module.set_abi_version(ABI_VERSION)?;
    for (name, enable) in [
        ("__oclc_finite_only_opt", false),
        ("__oclc_unsafe_math_opt", false),
        ("__oclc_correctly_rounded_sqrt32", true),
        ("__oclc_daz_opt", options.ftz),
        ("__oclc_wavefrontsize64", target.wave_size() == 64),
    ] {
        module.set_control_constant(name, enable)?;
    }
    module.erase_library_metadata()?;
    module.disable_print_inline()
}

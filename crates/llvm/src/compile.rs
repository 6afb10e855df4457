//! From a kernel's LLVM IR to its code object, in one run of LLVM.

use std::path::PathBuf;

use rmpv::Value;
use smalti_ir::{Result, bail};

use crate::steps::{self, Library};
use crate::sys::{self, FileKind, ModuleRef, Session};
use crate::{Resources, Target, device_library, link_hsaco, newer_text};

/// ocml may call ockl, but not the other way round.
const LIBRARIES: [&str; 2] = ["ocml", "ockl"];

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
    let text = newer_text::downgrade(text);
    let extras = options.extern_libs.iter().map(|path| Library::read(path)).collect::<Result<Vec<_>>>()?;
    // The child must not search. A library that is missing is an error only once it turns out to be needed.
    let may_call = !extras.is_empty() || LIBRARIES.iter().any(|name| text.contains(&format!("__{name}_")));
    let read = |name| Library::read(&device_library(name, options.device_libs.as_deref())?);
    let libraries: Vec<_> = LIBRARIES.into_iter().filter(|_| may_call).map(|name| (name, read(name))).collect();

    let answer = sys::isolated(&options.llvm_flags, |session| {
        let mut module = session.parse(&text, name)?;
        module.set_target(target)?;
        module.add_flag(steps::CODE_OBJECT_VERSION, 500);
        extras.iter().try_for_each(|library| library.link_into(session, &mut module))?;
        link_device_libraries(session, &mut module, &libraries, target, options.ftz)?;
        if !options.pipeline.is_empty() {
            module.run_passes(target, &options.pipeline)?;
        }
        if let Some(function) = undefined(&module).first() {
            steps::needs_library([function], "\0")?;
            bail!("the kernel calls {function}, which no device library defines");
        }
        emit(module, target, options)
    })?;

    let text = |index: usize| answer[index].as_slice().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let object = answer[2].as_slice().unwrap_or_default();
    Ok(Artifacts {
        llvm_ir: text(0),
        assembly: text(1),
        hsaco: options.hsaco.then(|| link_hsaco(object)).transpose()?,
        resources: options.resources.then(|| Resources::of(object)).transpose()?,
    })
}

fn undefined(module: &ModuleRef<'_>) -> Vec<String> {
    let declared = module.functions().filter(|function| function.is_declaration()).map(|function| function.name());
    declared.filter(|name| !name.starts_with("llvm.")).collect()
}

fn link_device_libraries<'s>(
    session: &'s Session,
    module: &mut ModuleRef<'s>,
    libraries: &[(&str, Result<Library>)],
    target: &Target,
    ftz: bool,
) -> Result<()> {
    let mut is_linked = false;
    for (name, library) in libraries {
        if steps::needs_library(undefined(module), name)? {
            library.as_ref().map_err(Clone::clone)?.link_into(session, module)?;
            is_linked = true;
        }
    }
    if !is_linked {
        return Ok(());
    }
    steps::set_isa_version(module, target.isa_version())?;
    steps::set_abi_version(module, 500)?;
    for (name, enable) in [
        ("finite_only_opt", false),
        ("unsafe_math_opt", false),
        ("correctly_rounded_sqrt32", true),
        ("daz_opt", ftz),
        ("wavefrontsize64", target.wave_size() == 64),
    ] {
        module.define_constant(&format!("__oclc_{name}"), 8, enable.into())?;
    }
    steps::erase_library_metadata(module);
    steps::disable_print_inline(module);
    Ok(())
}

/// The IR, the assembly and the object, each if it is needed.
fn emit(module: ModuleRef<'_>, target: &Target, options: &Options) -> Result<Value> {
    let ir = options.llvm_ir.then(|| module.text().into_bytes());
    let assembly = options.assembly.then(|| module.copy().emit(target, FileKind::Assembly)).transpose()?;
    let object = (options.hsaco || options.resources).then(|| module.emit(target, FileKind::Object)).transpose()?;
    Ok([ir, assembly, object].into_iter().map(|part| part.map_or(Value::Nil, Value::Binary)).collect())
}

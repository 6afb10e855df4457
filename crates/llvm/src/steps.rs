//! The steps from a kernel's IR to its code, as they run in the child process.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use smalti_ir::{Result, bail, error};

use crate::sys::{Linkage, ModuleRef, Session};

/// The flag of a module that gives the version of its code object, times 100.
pub const CODE_OBJECT_VERSION: &str = "amdhsa_code_object_version";

/// A file of bitcode.
pub struct Library {
    path: PathBuf,
    bitcode: Vec<u8>,
}

impl Library {
    pub fn read(path: &Path) -> Result<Self> {
        let bitcode = std::fs::read(path).map_err(|fault| error!("cannot read {}: {fault}", path.display()))?;
        Ok(Self { path: path.to_owned(), bitcode })
    }

    /// Links what `module` needs of this library into it, as its own private functions and variables.
    pub fn link_into<'s>(&self, session: &'s Session, module: &mut ModuleRef<'s>) -> Result<()> {
        let blame = |error: smalti_ir::Error| error!("cannot link {}: {}", self.path.display(), error.message());
        let library = session.read_lazily(&self.bitcode).map_err(blame)?;
        let is_offered = |global: &crate::sys::Global<'_>| {
            let is_local = global.has_linkage(Linkage::Internal) || global.has_linkage(Linkage::Private);
            !global.is_declaration() && !is_local && !global.name().starts_with("llvm.")
        };
        let own: HashSet<String> = module.globals().filter(is_offered).map(|global| global.name()).collect();
        // The linker takes only what is used among the definitions that may be left out.
        library.globals().filter(is_offered).for_each(|global| global.set_linkage(Linkage::LinkOnceOdr));
        module.link(library).map_err(blame)?;
        let added = module.globals().filter(is_offered).filter(|global| !own.contains(&global.name()));
        added.for_each(|global| global.set_linkage(Linkage::Internal));
        Ok(())
    }
}

/// Whether one of the functions that are declared but not defined belongs to the library `name`.
pub fn needs_library(undefined: impl IntoIterator<Item = impl AsRef<str>>, name: &str) -> Result<bool> {
    for function in undefined {
        let function = function.as_ref();
        if function.contains(name) {
            return Ok(true);
        }
        if function.contains("__nv_") {
            bail!(
                "{function} is a function of CUDA's libdevice, which AMD's GPUs lack: call it through \
                 triton.language.extra.libdevice, not triton.language.extra.cuda"
            );
        }
    }
    Ok(false)
}

pub fn set_abi_version(module: &mut ModuleRef<'_>, version: u32) -> Result<()> {
    module.add_flag(CODE_OBJECT_VERSION, version);
    module.define_constant("__oclc_ABI_version", 32, version)
}

pub fn set_isa_version(module: &mut ModuleRef<'_>, version: u32) -> Result<()> {
    module.define_constant("__oclc_ISA_version", 32, version)
}

pub fn erase_library_metadata(module: &ModuleRef<'_>) {
    module.erase_metadata("llvm.ident");
    module.erase_metadata("opencl.ocl.version");
}

pub fn disable_print_inline(module: &ModuleRef<'_>) {
    for function in module.functions() {
        if ["__ockl_fprintf", "__ockl_printf"].iter().any(|prefix| function.name().starts_with(prefix)) {
            function.remove_attribute("alwaysinline");
            function.add_attribute("noinline", "");
        }
    }
}

//! The steps from a kernel's IR to its code. [`compile`](crate::compile) takes many on one open module, and each method
//! of [`Module`](crate::Module) takes one.

use std::fs;
use std::path::Path;

use smalti_ir::{Result, ensure, error};

use crate::protocol::{Edit, FileKind, FunctionEdit, Job, Machine, Step};
use crate::worker::{Needs, Worker, with_worker};
use crate::{Function, Target};

/// A module that a worker holds.
pub struct OpenModule<'w> {
    worker: &'w mut Worker,
}

/// Has a worker read and verify the LLVM IR `text`, which errors call `name`, and runs `work` on it.
pub fn with_module<T>(
    text: &str,
    name: &str,
    needs: Needs<'_>,
    work: impl FnOnce(OpenModule<'_>) -> Result<T>,
) -> Result<T> {
    with_worker(needs, |worker| {
        worker.ask::<()>(&Job::Open { text: text.to_owned(), name: name.to_owned() })?;
        let result = work(OpenModule { worker })?;
        worker.tell(&Step::Close)?;
        Ok(result)
    })
}

impl OpenModule<'_> {
    fn edit(&mut self, edit: Edit) -> Result<()> {
        self.worker.ask(&Step::Edit { edit })
    }

    pub fn edit_function(&mut self, name: &str, edit: FunctionEdit) -> Result<()> {
        self.edit(Edit::Function { name: name.to_owned(), edit })
    }

    pub fn verify(&mut self) -> Result<()> {
        self.worker.ask(&Step::Verify)
    }

    pub fn text(&mut self) -> Result<String> {
        self.worker.ask(&Step::Print)
    }

    pub fn functions(&mut self) -> Result<Vec<Function>> {
        self.worker.ask(&Step::ListFunctions)
    }

    pub fn set_triple(&mut self) -> Result<()> {
        self.edit(Edit::SetTriple)
    }

    /// Sets the triple and the data layout.
    pub fn set_target(&mut self, machine: &Machine) -> Result<()> {
        self.edit(Edit::SetTarget { machine: machine.clone() })
    }

    pub fn set_assembly(&mut self, assembly: String) -> Result<()> {
        self.edit(Edit::SetAssembly { assembly })
    }

    /// Tells LLVM the version of the code object, times 100, unless the module names one.
    pub fn set_code_object_version(&mut self, version: u32) -> Result<()> {
        self.edit(Edit::AddFlag { name: "amdhsa_code_object_version".to_owned(), value: version })
    }

    /// Tells that version to the device libraries too.
    pub fn set_abi_version(&mut self, version: u32) -> Result<()> {
        self.set_code_object_version(version)?;
        self.define_constant("__oclc_ABI_version", 32, version)
    }

    pub fn set_isa_version(&mut self, target: &Target) -> Result<()> {
        self.define_constant("__oclc_ISA_version", 32, target.isa_version())
    }

    pub fn set_control_constant(&mut self, name: &str, enable: bool) -> Result<()> {
        self.define_constant(name, 8, enable.into())
    }

    fn define_constant(&mut self, name: &str, bits: u32, value: u32) -> Result<()> {
        self.edit(Edit::DefineConstant { name: name.to_owned(), bits, value })
    }

    /// Links what the module needs from a file of bitcode.
    pub fn link(&mut self, path: &Path) -> Result<()> {
        let bitcode = fs::read(path).map_err(|fault| error!("cannot read {}: {fault}", path.display()))?;
        self.edit(Edit::Link { bitcode }).map_err(|error| error.about(format_args!("cannot link {}", path.display())))
    }

    pub fn erase_library_metadata(&mut self) -> Result<()> {
        for name in ["llvm.ident", "opencl.ocl.version"] {
            self.edit(Edit::EraseMetadata { name: name.to_owned() })?;
        }
        Ok(())
    }

    pub fn disable_print_inline(&mut self) -> Result<()> {
        for Function { name, .. } in self.functions()? {
            if name.starts_with("__ockl_fprintf") || name.starts_with("__ockl_printf") {
                let allow_calls = FunctionEdit::RemoveAttribute { name: "alwaysinline".to_owned() };
                let keep_calls = FunctionEdit::AddAttribute { name: "noinline".to_owned(), value: String::new() };
                self.edit_function(&name, allow_calls)?;
                self.edit_function(&name, keep_calls)?;
            }
        }
        Ok(())
    }

    pub fn run_passes(&mut self, machine: &Machine, pipeline: &str) -> Result<()> {
        self.edit(Edit::RunPasses { machine: machine.clone(), pipeline: pipeline.to_owned() })
    }

    /// Generates code, which uses the module up.
    pub fn emit(self, machine: &Machine, kind: FileKind) -> Result<Vec<u8>> {
        self.worker.ask(&Step::Emit { machine: machine.clone(), kind, on_copy: false })
    }

    /// Generates code from a copy of the module.
    pub fn emit_copy(&mut self, machine: &Machine, kind: FileKind) -> Result<Vec<u8>> {
        self.worker.ask(&Step::Emit { machine: machine.clone(), kind, on_copy: true })
    }
}

/// The names of the functions that are declared but not defined, without LLVM's intrinsics.
pub fn undefined(functions: &[Function]) -> impl Iterator<Item = &str> {
    let declared = functions.iter().filter(|function| function.is_declaration);
    declared.map(|function| function.name.as_str()).filter(|name| !name.starts_with("llvm."))
}

/// Whether one of the functions that are not defined belongs to the library `name`.
pub fn needs_library(functions: &[Function], name: &str) -> Result<bool> {
    for function in undefined(functions) {
        if function.contains(name) {
            return Ok(true);
        }
        refuse_cuda(function)?;
    }
    Ok(false)
}

pub fn refuse_cuda(function: &str) -> Result<()> {
    ensure!(
        !function.contains("__nv_"),
        "{function} is a function of CUDA's libdevice, which AMD's GPUs lack: call it through \
         triton.language.extra.libdevice, not triton.language.extra.cuda"
    );
    Ok(())
}

//! An LLVM module, and the single steps that prepare it for an AMD GPU.

use std::fmt;
use std::path::Path;

use smalti_ir::{Result, ensure};

use crate::protocol::{FileKind, FunctionEdit};
use crate::steps::{self, OpenModule, with_module};
use crate::worker::Needs;
use crate::{Function, Target, newer_text};

/// A valid module of LLVM IR. It is plain data: each method that changes it hands it to LLVM and takes it back, and
/// leaves it as it was on an error.
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    text: String,
    functions: Vec<Function>,
}

impl Module {
    /// Reads LLVM IR, also that which Triton 3.9.0's newer LLVM prints. Errors name it `name`.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let mut module = Self { name: name.to_owned(), text: newer_text::downgrade(text), functions: Vec::new() };
        module.edit(|_| Ok(()))?;
        Ok(module)
    }

    fn open<T>(&self, work: impl FnOnce(OpenModule<'_>) -> Result<T>) -> Result<T> {
        with_module(&self.text, &self.name, Needs::NO_FLAGS, work)
    }

    fn edit(&mut self, change: impl FnOnce(&mut OpenModule<'_>) -> Result<()>) -> Result<()> {
        (self.text, self.functions) = self.open(|mut module| {
            change(&mut module)?;
            module.verify()?;
            Ok((module.text()?, module.functions()?))
        })?;
        Ok(())
    }

    fn edit_function(&mut self, name: &str, edit: FunctionEdit) -> Result<()> {
        self.edit(|module| module.edit_function(name, edit))
    }

    /// The functions, in the order of the text.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The function of this name.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// Sets the calling convention of a function, to [`CALLING_CONV_AMDGPU_KERNEL`](crate::CALLING_CONV_AMDGPU_KERNEL)
    /// for a kernel.
    pub fn set_calling_conv(&mut self, function: &str, convention: u32) -> Result<()> {
        ensure!(convention < 1024, "there is no calling convention {convention}");
        self.edit_function(function, FunctionEdit::SetCallingConvention { convention })
    }

    /// Gives a function the attribute `"name"="value"`. With an empty value, a keyword such as `noinline` is added as
    /// such.
    pub fn add_fn_attr(&mut self, function: &str, name: &str, value: &str) -> Result<()> {
        self.edit_function(function, FunctionEdit::AddAttribute { name: name.to_owned(), value: value.to_owned() })
    }

    /// Takes an attribute from a function, if it has it.
    pub fn remove_fn_attr(&mut self, function: &str, name: &str) -> Result<()> {
        self.edit_function(function, FunctionEdit::RemoveAttribute { name: name.to_owned() })
    }

    /// Marks the arguments of a function `inreg`, but for those that are `byref` or `nest`. Where the GPU can, it then
    /// preloads a kernel's arguments into registers.
    pub fn set_all_fn_arg_inreg(&mut self, function: &str) -> Result<()> {
        self.edit_function(function, FunctionEdit::PassArgumentsInRegisters)
    }

    /// Sets the triple to [`TARGET_TRIPLE`](crate::TARGET_TRIPLE).
    pub fn attach_target_triple(&mut self) -> Result<()> {
        self.edit(|module| module.set_triple())
    }

    /// Sets the triple and the data layout of `target`.
    pub fn attach_datalayout(&mut self, target: &Target) -> Result<()> {
        self.edit(|module| module.set_target(&target.machine()))
    }

    /// Defines `__oclc_ISA_version`, from which the device libraries learn the architecture.
    pub fn set_isa_version(&mut self, arch: &str) -> Result<()> {
        let target = Target::new(arch)?;
        self.edit(|module| module.set_isa_version(&target))
    }

    /// Sets the version of the code object, 500 for version 5: for the device libraries, and for LLVM unless the module
    /// already names one.
    pub fn set_abi_version(&mut self, version: u32) -> Result<()> {
        self.edit(|module| module.set_abi_version(version))
    }

    /// Defines a switch of the device libraries, such as `__oclc_finite_only_opt`.
    pub fn set_bool_control_constant(&mut self, name: &str, enable: bool) -> Result<()> {
        self.edit(|module| module.set_control_constant(name, enable))
    }

    /// Whether the module calls a function of the device library `name`. A call of CUDA's libdevice is an error.
    pub fn need_extern_lib(&self, name: &str) -> Result<bool> {
        steps::needs_library(&self.functions, name)
    }

    /// Links what the module needs from these files of bitcode, in order.
    pub fn link_extern_libs(&mut self, paths: &[impl AsRef<Path>]) -> Result<()> {
        self.edit(|module| {
            for path in paths {
                module.link(path.as_ref())?;
            }
            Ok(())
        })
    }

    /// Drops the versions of Clang and OpenCL that linking a device library leaves behind.
    pub fn cleanup_bitcode_metadata(&mut self) -> Result<()> {
        self.edit(|module| module.erase_library_metadata())
    }

    /// Keeps ockl's large functions for printing from being inlined.
    pub fn disable_print_inline(&mut self) -> Result<()> {
        self.edit(|module| module.disable_print_inline())
    }

    /// Runs a pipeline that is written as for `opt -passes`, such as `default<O3>`.
    pub fn optimize(&mut self, target: &Target, pipeline: &str) -> Result<()> {
        self.edit(|module| {
            module.set_target(&target.machine())?;
            module.run_passes(&target.machine(), pipeline)
        })
    }

    fn emit(&self, target: &Target, kind: FileKind, flags: &[String]) -> Result<Vec<u8>> {
        with_module(&self.text, &self.name, Needs { flags: Some(flags), time_limit: None }, |mut module| {
            module.set_target(&target.machine())?;
            module.emit(&target.machine(), kind)
        })
    }

    /// The module as AMDGCN assembly.
    pub fn emit_assembly(&self, target: &Target) -> Result<String> {
        self.emit_assembly_with(target, &[])
    }

    /// Like [`emit_assembly`](Self::emit_assembly), with options of LLVM as on the command line of `llc`.
    pub fn emit_assembly_with(&self, target: &Target, flags: &[String]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.emit(target, FileKind::Assembly, flags)?).into_owned())
    }

    /// The module as a relocatable object, for [`link_hsaco`](crate::link_hsaco).
    pub fn emit_object(&self, target: &Target) -> Result<Vec<u8>> {
        self.emit(target, FileKind::Object, &[])
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

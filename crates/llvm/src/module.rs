//! An LLVM module, and the single steps that prepare it for an AMD GPU.

use std::fmt;
use std::path::Path;

use rmpv::Value;
use smalti_ir::{Result, error};

use crate::steps::{self, Library};
use crate::sys::{self, FileKind, Global, Linkage, ModuleRef, Session};
use crate::{Target, newer_text};

/// A valid module of LLVM IR. It is plain data: each method that changes it hands it to LLVM and takes it back, and
/// leaves it as it was on an error.
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    text: String,
    functions: Vec<Function>,
}

/// What a [`Module`] says of one of its functions.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Function {
    /// The name, without `@`.
    pub name: String,
    /// Whether it has no body.
    pub is_declaration: bool,
    /// Whether it has external linkage.
    pub is_external: bool,
    /// LLVM's number for its calling convention.
    pub calling_convention: u32,
    /// Its attributes of the form `"name"="value"`, sorted by name.
    pub attributes: Vec<(String, String)>,
}

fn describe(function: Global<'_>) -> Value {
    let attributes = function.attributes().into_iter().map(|(name, value)| (name.into(), value.into()));
    Value::Array(vec![
        function.name().into(),
        function.is_declaration().into(),
        function.has_linkage(Linkage::External).into(),
        function.calling_convention().into(),
        Value::Map(attributes.collect()),
    ])
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Function {
    fn described(value: &Value) -> Self {
        Self {
            name: text_of(&value[0]),
            is_declaration: value[1].as_bool() == Some(true),
            is_external: value[2].as_bool() == Some(true),
            calling_convention: value[3].as_u64().unwrap_or(0) as u32,
            attributes: value[4]
                .as_map()
                .into_iter()
                .flatten()
                .map(|(name, value)| (text_of(name), text_of(value)))
                .collect(),
        }
    }
}

impl Module {
    /// Reads LLVM IR, also that which Triton 3.9.0's newer LLVM prints. Errors name it `name`.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let mut module = Self { name: name.to_owned(), text: newer_text::downgrade(text), functions: Vec::new() };
        module.edit(|_, _| Ok(())).map(|()| module)
    }

    fn edit(&mut self, change: impl for<'s> FnOnce(&'s Session, &mut ModuleRef<'s>) -> Result<()>) -> Result<()> {
        let answer = sys::isolated(&[], |session| {
            let mut module = session.parse(&self.text, &self.name)?;
            change(session, &mut module)?;
            module.verify()?;
            Ok(Value::Array(vec![module.text().into(), module.functions().map(describe).collect()]))
        })?;
        self.text = text_of(&answer[0]);
        self.functions = answer[1].as_array().into_iter().flatten().map(Function::described).collect();
        Ok(())
    }

    fn edit_function(&mut self, name: &str, change: impl FnOnce(Global<'_>)) -> Result<()> {
        self.edit(|_, module| {
            let function = module.functions().find(|function| function.name() == name);
            function.map(change).ok_or_else(|| error!("there is no function @{name}"))
        })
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
        smalti_ir::ensure!(convention < 1024, "there is no calling convention {convention}");
        self.edit_function(function, |function| function.set_calling_convention(convention))
    }

    /// Gives a function the attribute `"name"="value"`. With an empty value, a keyword such as `noinline` is added as such.
    pub fn add_fn_attr(&mut self, function: &str, name: &str, value: &str) -> Result<()> {
        self.edit_function(function, |function| function.add_attribute(name, value))
    }

    /// Takes an attribute from a function, if it has it.
    pub fn remove_fn_attr(&mut self, function: &str, name: &str) -> Result<()> {
        self.edit_function(function, |function| function.remove_attribute(name))
    }

    /// Marks the arguments of a function `inreg`, but for those that are `byref` or `nest`. Where the GPU can, it then
    /// preloads a kernel's arguments into registers.
    pub fn set_all_fn_arg_inreg(&mut self, function: &str) -> Result<()> {
        self.edit_function(function, |function| function.add_to_arguments("inreg", &["byref", "nest"]))
    }

    /// Sets the triple to [`TARGET_TRIPLE`](crate::TARGET_TRIPLE).
    pub fn attach_target_triple(&mut self) -> Result<()> {
        self.edit(|_, module| module.set_triple())
    }

    /// Sets the triple and the data layout of `target`.
    pub fn attach_datalayout(&mut self, target: &Target) -> Result<()> {
        self.edit(|_, module| module.set_target(target))
    }

    /// Defines `__oclc_ISA_version`, from which the device libraries learn the architecture.
    pub fn set_isa_version(&mut self, arch: &str) -> Result<()> {
        let version = Target::new(arch)?.isa_version();
        self.edit(|_, module| steps::set_isa_version(module, version))
    }

    /// Sets the version of the code object, 500 for version 5: for the device libraries, and for LLVM unless the module
    /// already names one.
    pub fn set_abi_version(&mut self, version: u32) -> Result<()> {
        self.edit(|_, module| steps::set_abi_version(module, version))
    }

    /// Defines a switch of the device libraries, such as `__oclc_finite_only_opt`.
    pub fn set_bool_control_constant(&mut self, name: &str, enable: bool) -> Result<()> {
        self.edit(|_, module| module.define_constant(name, 8, enable.into()))
    }

    /// Whether the module calls a function of the device library `name`. A call of CUDA's libdevice is an error.
    pub fn need_extern_lib(&self, name: &str) -> Result<bool> {
        let undefined = self.functions.iter().filter(|function| function.is_declaration && function.is_external);
        steps::needs_library(undefined.map(|function| &function.name), name)
    }

    /// Links what the module needs from these files of bitcode, in order.
    pub fn link_extern_libs(&mut self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let libraries = paths.iter().map(|path| Library::read(path.as_ref())).collect::<Result<Vec<_>>>()?;
        self.edit(|session, module| libraries.iter().try_for_each(|library| library.link_into(session, module)))
    }

    /// Drops the versions of Clang and OpenCL that linking a device library leaves behind.
    pub fn cleanup_bitcode_metadata(&mut self) -> Result<()> {
        self.edit(|_, module| {
            steps::erase_library_metadata(module);
            Ok(())
        })
    }

    /// Keeps ockl's large functions for printing from being inlined.
    pub fn disable_print_inline(&mut self) -> Result<()> {
        self.edit(|_, module| {
            steps::disable_print_inline(module);
            Ok(())
        })
    }

    /// Runs a pipeline that is written as for `opt -passes`, such as `default<O3>`.
    pub fn optimize(&mut self, target: &Target, pipeline: &str) -> Result<()> {
        self.edit(|_, module| module.set_target(target).and_then(|()| module.run_passes(target, pipeline)))
    }

    fn emit(&self, target: &Target, kind: FileKind) -> Result<Vec<u8>> {
        let answer = sys::isolated(&[], |session| {
            let module = session.parse(&self.text, &self.name)?;
            module.set_target(target)?;
            module.emit(target, kind).map(Value::from)
        })?;
        Ok(answer.as_slice().unwrap_or_default().to_vec())
    }

    /// The module as AMDGCN assembly.
    pub fn emit_assembly(&self, target: &Target) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.emit(target, FileKind::Assembly)?).into_owned())
    }

    /// The module as a relocatable object, for [`link_hsaco`](crate::link_hsaco).
    pub fn emit_object(&self, target: &Target) -> Result<Vec<u8>> {
        self.emit(target, FileKind::Object)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
